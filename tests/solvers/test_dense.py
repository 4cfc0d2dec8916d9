import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import assert_close, rounding, textbook

import kernelfit
from kernelfit import InputError
from kernelfit.memory import container_headroom


def test_the_worked_example():
    model = kernelfit.solve([1, 2, 3], [2.1, 3.9, 5.8], "gaussian(width=1)", 0.1)
    assert_allclose(model.coefficients, [1.32289, 1.51664, 4.74348], rtol=5e-6)
    assert (model.ridge, model.diagnostics.solver) == (0.1, "dense")
    assert model.diagnostics.residual < 1e-14


@pytest.mark.parametrize("text", ["gaussian", "2 * matern(nu=1.2) + linear", "periodic * polynomial"])
def test_means_deviations_and_likelihood_match_the_textbook(rng, text):
    X, y, new, kernel = rng.random((40, 2)), rng.normal(size=40), rng.random((9, 2)), kernelfit.kernel(text)
    mean, covariance, likelihood = textbook(kernel, X, y, 0.3, new)
    model = kernelfit.solve(X, y, kernel, 0.3)
    allowed = rounding(kernel(X) + 0.3 * np.eye(40))
    assert_close(model.predict(new, return_std=True), [mean, np.sqrt(covariance.diagonal())], allowed)
    sd = np.sqrt(covariance.diagonal() + 0.3)
    assert_close(model.predict(new, return_std=True, noise=True)[1], sd, allowed)
    assert_close(model.interval(new, 0.9), [mean - 1.644853626951473 * sd, mean + 1.644853626951473 * sd], allowed)
    assert model.log_likelihood == pytest.approx(likelihood, rel=allowed)
    assert_allclose(np.cov(model.sample(new, 40_000).T), covariance, atol=0.04 * covariance.max())


def test_leave_one_out_equals_refitting_with_replicates_left_out_together(rng):
    x, y, kernel = rng.integers(0, 14, 25) / 5, rng.normal(size=25), kernelfit.kernel("matern")
    expected = [textbook(kernel, x[x != at], y[x != at], 0.2, [at])[0][0] for at in x]
    assert_close(kernelfit.solve(x, y, kernel, 0.2).validation.mean, expected, rounding(kernel(x) + 0.2 * np.eye(25)))


def test_a_singular_system_gives_the_minimum_norm_answer_and_says_so():
    x, y, kernel = [0.0, 1, 1, 2], [1.0, 2, 4, 0], kernelfit.kernel("gaussian")
    model = kernelfit.solve(x, y, kernel, 0)
    assert_close(model.coefficients, np.linalg.pinv(kernel(x)) @ y, 1e-12)
    assert "minimum-norm" in model.diagnostics.notes[0]
    assert np.isfinite(model.cv.rmse)


def test_changing_the_callers_arrays_does_not_change_the_model(rng):
    X, y = rng.random((9, 2)), rng.random(9)
    model = kernelfit.solve(X, y, "gaussian", 0.1)
    before = model.predict([[0.5, 0.5]]), model.log_likelihood
    X[:], y[:] = 0, 0
    assert (model.predict([[0.5, 0.5]]), model.log_likelihood) == before


@pytest.mark.parametrize(
    ("X", "y", "ridge", "message"),
    [
        ([], [], 0.1, "no rows"),
        ([1, np.nan], [1, 2], 0.1, r"nan at index \[1\]"),
        ([1, 2], [1, np.inf], 0.1, "'y' holds inf"),
        ([1, 2, 3], [1, 2], 0.1, "X has 3 rows and y has 2"),
        ([[1, 2], [3]], [1, 2], 0.1, "differ in length"),
        (np.ones((2, 2, 2)), [1, 2], 0.1, "shape"),
        ([1j, 2], [1, 2], 0.1, "real numbers"),
        ([1, 2, 3], ["a", "b", "c"], 0.1, "where numbers are needed"),
        ([1, 2], ["a", "b"], 0.1, "two outcomes"),
        ([1, 2], [1, 2], -1, "ridge must be zero or a positive number, not -1"),
        (np.zeros(10**6), np.zeros(10**6), 0.1, r"1,000,000 rows need 8,000\.0 GB"),
    ],
)
def test_bad_input_gets_one_clear_message(X, y, ridge, message):
    with pytest.raises(InputError, match=message):
        kernelfit.solve(X, y, "gaussian", ridge, solver="dense")


def test_free_memory_heeds_the_container(tmp_path):
    files = {"memory.max": "1000", "memory.current": "700", "memory.stat": "anon 500\ninactive_file 200"}
    (group := tmp_path / "sys/fs/cgroup/job").joinpath("step").mkdir(parents=True)
    (group / "step/memory.max").write_text("max")
    for name, text in files.items():
        (group / name).write_text(text)
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/job/step\n")
    assert list(container_headroom(tmp_path)) == [500]
