import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import assert_close

import kernelfit
from kernelfit import InputError


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    rng = np.random.default_rng(0)
    X = {
        "量": 10 ** rng.uniform(0, 4, 50),
        "lot": rng.choice(["a", "b"], 50),
        "day": np.datetime64("2024-01-01") + np.arange(50),
    }
    model = kernelfit.fit(X, np.sqrt(X["量"]) * rng.lognormal(0, 0.1, 50), groups=np.arange(50) // 5)
    model.save(path := tmp_path_factory.mktemp("models") / "model.kfit")
    return X, model, path


def test_a_model_opens_whole(saved):
    X, model, path = saved
    loaded = kernelfit.load(path)
    assert_array_equal(loaded.predict(X, return_std=True, noise=True), model.predict(X, return_std=True, noise=True))
    assert_array_equal(loaded.interval(X), model.interval(X))
    assert_array_equal(loaded.coefficients, model.coefficients)
    for name in ("kernel", "ridge", "cv", "ranking", "inputs", "diagnostics", "log_likelihood"):
        assert getattr(loaded, name) == getattr(model, name)


def test_a_singular_plain_model_opens(tmp_path):
    model = kernelfit.solve([0, 1, 1], [1, 2, 3], "matern(nu=inf)", 0)
    model.save(tmp_path / "a.kfit")
    assert kernelfit.load(tmp_path / "a.kfit").predict([1]) == pytest.approx(2.5)


def test_every_truncation_is_refused(saved, tmp_path):
    content = saved[2].read_bytes()
    for size in np.linspace(0, len(content) - 1, 25, dtype=int):
        (tmp_path / "cut.kfit").write_bytes(content[:size])
        with pytest.raises(InputError, match="cut short or damaged"):
            kernelfit.load(tmp_path / "cut.kfit")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "version 99.*Upgrade"),
        ({"format": "other"}, "not a kernelfit model"),
        ({"models": [{}]}, "damaged"),
        ({"models": []}, "damaged"),
    ],
)
def test_newer_and_foreign_files_are_refused(saved, tmp_path, change, message):
    with zipfile.ZipFile(saved[2]) as source, zipfile.ZipFile(tmp_path / "other.kfit", "w") as copy:
        copy.writestr("model.json", json.dumps({**json.loads(source.read("model.json")), **change}))
    with pytest.raises(InputError, match=message):
        kernelfit.load(tmp_path / "other.kfit")


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("version-*/*.kfit")), ids=lambda path: path.stem)
def test_files_of_every_released_version_still_predict_as_they_did(path):
    recorded, model = json.loads(path.with_suffix(".json").read_text()), kernelfit.load(path)
    found = [*model.predict(recorded["X"], return_std=True), *model.interval(recorded["X"])]
    for values, expected in zip(found, recorded["mean, std, lower, upper"], strict=True):
        assert_close(values, expected, 1e-6)
    assert model.cv.rmse == pytest.approx(recorded["rmse"], rel=1e-6)
