import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor as Original
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    ExpSineSquared,
    Matern,
    PairwiseKernel,
    RationalQuadratic,
    WhiteKernel,
)

from kernelfit.sklearn import GaussianProcessRegressor, gaussian_process
from kernelfit.sklearn.translation import translated

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class Doubled(RBF):
    def __call__(self, X, Y=None, eval_gradient=False):
        return super().__call__(2 * X, None if Y is None else 2 * Y, eval_gradient)


OURS = [
    (2.0 * RBF([0.5, 1, 2]) + WhiteKernel(0.1), 3),
    (WhiteKernel(0.1, "fixed") + Matern(0.7, nu=0.5) * ConstantKernel(2, "fixed") + WhiteKernel(0.2) + 0.5, 3),
    (ConstantKernel(2) * ConstantKernel(3) * (Matern([1, 2], nu=1.5) + DotProduct(0.3)) + Matern(nu=np.inf), 2),
    (RationalQuadratic(0.6, 1.7) * RBF(3.0, "fixed") + RationalQuadratic(alpha_bounds="fixed"), 2),
    (ExpSineSquared(0.8, 0.4) * RBF(2.0) + DotProduct() * DotProduct(2.0), 1),
]
THEIRS = [(RBF() * WhiteKernel() + RBF(), 2), (Doubled() + 1, 2), (RBF() ** 2, 2), (PairwiseKernel(metric="rbf"), 2)]


@pytest.mark.parametrize("n_targets", [None, 1, 2])
@pytest.mark.parametrize(("kernel", "n_inputs"), OURS + THEIRS, ids=range(len(OURS + THEIRS)))
def test_likelihoods_gradients_and_predictions_are_scikit_learns(rng, monkeypatch, kernel, n_inputs, n_targets):
    monkeypatch.setattr(gaussian_process, "_LEAST_ROWS", 0)
    monkeypatch.setattr(gaussian_process, "_LEAST_PAIRS", 0)
    assert (translated(kernel, n_inputs) is not None) == any(kernel is each for each, _ in OURS)
    X, new, y = (
        rng.random((40, n_inputs)),
        rng.random((7, n_inputs)),
        rng.normal(5, 3, (40, n_targets) if n_targets else 40),
    )
    arguments = {"alpha": rng.uniform(0.05, 0.1, 40), "optimizer": None, "normalize_y": True}
    ours, theirs = (kind(kernel, **arguments).fit(X, y) for kind in (GaussianProcessRegressor, Original))
    theta = kernel.theta + 0.1
    for ask in (
        lambda model: model.log_marginal_likelihood(theta, eval_gradient=True),
        lambda model: model.predict(new, return_std=True),
        lambda model: model.predict(new, return_cov=True),
        lambda model: [model.predict(new), model.sample_y(new, 2), model.log_marginal_likelihood_value_],
    ):
        for found, expected in zip(ask(ours), ask(theirs), strict=True):
            assert np.shape(found) == np.shape(expected)
            assert_allclose(found, expected, rtol=1e-6, atol=1e-7)
    assert_allclose(ours.kernel_.theta, kernel.theta)


def test_the_gradient_keeps_its_digits_across_a_wide_gap(rng):
    X, y = (rng.random(100) + 1e7 * (np.arange(100) % 2))[:, None], rng.normal(size=100)
    kernel = 1.0 * RBF(0.1) + WhiteKernel(0.1)
    found, expected = (
        kind(kernel, optimizer=None).fit(X, y).log_marginal_likelihood(kernel.theta, eval_gradient=True)[1]
        for kind in (GaussianProcessRegressor, Original)
    )
    assert_allclose(found, expected, rtol=1e-5)


def test_learning_ends_where_scikit_learns_does(rng):
    X = pd.DataFrame(rng.random((150, 3)), columns=list("abc"))
    y, kernel = np.sin(5 * X["a"]) + X["b"] + rng.normal(0, 0.1, 150), 1.0 * Matern([1, 1, 1], nu=2.5) + WhiteKernel()
    ours, theirs = (kind(kernel).fit(X, y) for kind in (GaussianProcessRegressor, Original))
    assert_allclose(ours.predict(X, return_std=True), theirs.predict(X, return_std=True), atol=1e-4)
    with pytest.raises(ValueError, match="feature names"):
        ours.predict(X[["b", "a", "c"]])


@pytest.mark.parametrize("kernel", [RBF() + WhiteKernel(), Doubled() + WhiteKernel()], ids=["ours", "theirs"])
def test_many_rows_are_predicted_in_bounded_memory(rng, kernel):
    X, new = rng.random((300, 2)), rng.random((100_000, 2))
    model = GaussianProcessRegressor(kernel, optimizer=None).fit(X, X.sum(axis=1))
    model.predict(new[:50_000], return_std=True)
    tracemalloc.start()
    try:
        mean, deviation = model.predict(new, return_std=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 300 * 100_000 / 3
    assert_allclose([mean[::999], deviation[::999]], Original.predict(model, new[::999], return_std=True))


def test_scikit_learns_own_tests_pass(tmp_path):
    (tmp_path / "swap.py").write_text(
        "import sklearn.gaussian_process, kernelfit.sklearn\n"
        "sklearn.gaussian_process.GaussianProcessRegressor = kernelfit.sklearn.GaussianProcessRegressor\n"
    )
    command = [sys.executable, "-m", "pytest", "-q", "-p", "swap", "-p", "no:cacheprovider", "--pyargs"]
    run = subprocess.run(
        [*command, "sklearn.gaussian_process.tests.test_gpr"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0 and " passed" in run.stdout, run.stdout[-3000:]
