import dataclasses
import inspect
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import assert_close

import kernelfit
from kernelfit import InputError
from kernelfit.model.validation import Scores
from kernelfit.solvers.features import Basis
from kernelfit.solvers.interface import Posterior
from kernelfit.solvers.neighbours import ScatteredNeighbours
from kernelfit.storage import schema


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


def test_the_schema_lists_every_field_of_every_posterior_and_basis():
    def concrete(base):
        for kind in base.__subclasses__():
            yield from concrete(kind)
            if not inspect.isabstract(kind):
                yield kind

    assert {*concrete(Posterior), *concrete(Basis)} <= {*schema.RECORDS, ScatteredNeighbours}
    for kind, keys in schema.RECORDS.items():
        names = getattr(kind, "_fields", None) or [field.name for field in dataclasses.fields(kind) if field.init]
        assert set(keys.values()) == set(names)


def test_the_schema_and_not_the_class_names_the_keys(saved, tmp_path, monkeypatch):
    keys = {"typical_error" if key == "rmse" else key: field for key, field in schema.RECORDS[Scores].items()}
    monkeypatch.setitem(schema.RECORDS, Scores, keys)
    saved[1].save(tmp_path / "a.kfit")
    document = json.loads(zipfile.ZipFile(tmp_path / "a.kfit").read("model.json"))
    assert document["models"][0]["findings"]["validation"]["scores"]["typical_error"] == saved[1].cv.rmse
    assert kernelfit.load(tmp_path / "a.kfit").cv == saved[1].cv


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


# Written by the release itself, each beside a record of what it answered then.
RELEASED = {
    1: [
        *("dense", "cg", "fourier", "low_rank", "neighbours", "primal", "state_space"),
        *("blend", "suspects", "warp_and_varying_noise", "replicates_and_batches", "errors_and_bounds"),
        *("large", "abridged"),
    ]
}


def assert_answers_as_recorded(loaded, X, recorded):
    models = loaded if isinstance(loaded, kernelfit.Models) else {loaded.target.name: loaded}
    assert list(models) == list(recorded)
    for model, expected in zip(models.values(), recorded.values(), strict=True):
        numbers = {
            **dict(zip(("mean", "std"), model.predict(X, return_std=True), strict=True)),
            **dict(zip(("lower", "upper"), model.interval(X), strict=True)),
            "noisy_std": model.predict(X, return_std=True, noise=True)[1],
            "scores": [model.cv.rmse, model.cv.r2, model.cv.coverage],
            "ridge": model.ridge,
            "level": model.leader.level,
            "amplitude": model.leader.amplitude,
            "log_likelihood": model.log_likelihood,
            "coefficients": model.coefficients[:5],
        }
        for name, values in numbers.items():
            assert_close(values, expected[name], 1e-6)
        assert [[str(line.kernel), line.weight, line.rmse] for line in model.ranking] == expected["ranking"]
        assert (model.suspects, str(model.kernel)) == (expected["suspects"], expected["kernel"])
        assert model.diagnostics.solver == expected["solver"]


@pytest.mark.parametrize(("version", "name"), [(version, name) for version in RELEASED for name in RELEASED[version]])
def test_files_of_every_released_version_answer_as_they_did_and_still_do_once_saved_again(version, name, tmp_path):
    path = Path(__file__).parent / f"version-{version}" / f"{name}.kfit"
    recorded, loaded = json.loads(path.with_suffix(".json").read_text(encoding="utf-8")), kernelfit.load(path)
    assert_answers_as_recorded(loaded, recorded["X"], recorded["models"])
    loaded.save(tmp_path / "again.kfit")
    assert_answers_as_recorded(kernelfit.load(tmp_path / "again.kfit"), recorded["X"], recorded["models"])


def test_an_old_model_with_suspects_has_scores_with_them():
    model = kernelfit.load(Path(__file__).parent / "version-1/suspects.kfit")
    assert model.cv_all.rmse == pytest.approx(np.sqrt(np.mean((model.validation.mean - model.measured) ** 2)))
    assert model.cv_all.rmse > model.cv.rmse
