import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge as Original
from sklearn.metrics.pairwise import PAIRWISE_KERNEL_FUNCTIONS
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import assert_close, rounding

from kernelfit.kernels import Matern
from kernelfit.sklearn import GaussianProcessRegressor, KernelRegressor, KernelRidge, KernelRidgeCV, ridge
from kernelfit.solvers import refinement

pytestmark = pytest.mark.filterwarnings("ignore:Singular matrix")


@parametrize_with_checks(
    [KernelRidge(), KernelRidge(kernel="rbf"), KernelRidgeCV(), KernelRegressor(), GaussianProcessRegressor()]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def overlap(a, b, scale):
    return scale * np.minimum(a, b).sum()


@pytest.mark.parametrize("alpha", [0.3, [0.1, 2.0]])
@pytest.mark.parametrize("kernel", [*PAIRWISE_KERNEL_FUNCTIONS, "precomputed", overlap, "sparse"])
def test_kernel_ridge_is_a_drop_in(rng, kernel, alpha):
    X, y, new, weights = rng.random((30, 3)), rng.random((30, 2)), rng.random((5, 3)), rng.random(30)
    if kernel == "additive_chi2":
        # It is not positive definite, and with several alphas scikit-learn gives up.
        alpha = 0.3
    if kernel == "precomputed":
        X, new = X @ X.T, new @ X.T
    if kernel == "sparse":
        X, new, kernel = sparse.csr_matrix(X), sparse.csr_matrix(new), "rbf"
    arguments = {"kernel": kernel, "gamma": 0.7, "degree": 2, "kernel_params": {"scale": 2}}
    ours, theirs = (kind(alpha, **arguments).fit(X.copy(), y, weights) for kind in (KernelRidge, Original))
    assert_close(ours.dual_coef_, theirs.dual_coef_, 1e-9)
    assert_close(ours.predict(new), theirs.predict(new), 1e-9)


def test_defaults_and_types_are_scikit_learns(rng):
    assert KernelRidge().get_params() == Original().get_params()
    X, y = rng.random((20, 4), dtype=np.float32), rng.random(20, dtype=np.float32)
    ours, theirs = (kind(kernel="rbf").fit(X, y).predict(X) for kind in (KernelRidge, Original))
    assert_allclose(ours, theirs, rtol=1e-4, strict=True)


def test_our_own_kernels_serve_too(rng):
    X, y = rng.random((20, 2)), rng.random(20)
    expected = Original(kernel="precomputed").fit(Matern()(X), y).predict(Matern()(X))
    assert_close(KernelRidge(kernel=Matern()).fit(X, y).predict(X), expected, rounding(Matern()(X) + np.eye(20)))


def test_tuning_equals_a_leave_one_out_search(rng):
    X = rng.random((20, 2))
    y, alphas, gammas = np.sin(4 * X[:, 0]) + rng.normal(0, 0.1, 20), [1e-3, 0.03, 1], [0.1, 2, 30]
    ours = KernelRidgeCV(alphas=alphas, gammas=gammas).fit(X, y)
    grid = {"alpha": alphas, "gamma": gammas}
    theirs = GridSearchCV(Original(kernel="rbf"), grid, cv=LeaveOneOut(), scoring="neg_mean_squared_error").fit(X, y)
    assert {"alpha": ours.alpha_, "gamma": ours.gamma_} == theirs.best_params_
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert_close(ours.predict(X), theirs.predict(X), 1e-9)


def test_the_regressor_gives_error_bars_in_a_pipeline(rng):
    X = rng.random((40, 2))
    pipeline = make_pipeline(StandardScaler(), KernelRegressor()).fit(X, X[:, 0] + rng.normal(0, 0.02, 40))
    mean, sd = pipeline.predict([[0.5, 0.5]], return_std=True)
    assert abs(mean - 0.5) < 3 * sd < 0.05


@pytest.mark.parametrize("way", ["refined", "no matrix"])
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "linear"])
def test_a_large_kernel_ridge_needs_no_full_factor(rng, monkeypatch, kernel, way):
    X, y, new, weights = rng.random((1100, 2)), rng.random((1100, 2)), rng.random((5, 2)), rng.random(1100)
    weights[::50] = 0.0
    theirs = Original([0.1, 2.0], kernel=kernel, gamma=3).fit(X, y, weights)
    monkeypatch.setattr(refinement, "_PAYING", 1)
    monkeypatch.setattr(ridge, "solve_ridge", None)
    monkeypatch.setattr(ridge, "_has_room", lambda n_rows: way == "refined")
    ours = KernelRidge([0.1, 2.0], kernel=kernel, gamma=3).fit(X, y, weights)
    assert_close(ours.dual_coef_, theirs.dual_coef_, 1e-7)
    assert_close(ours.predict(new), theirs.predict(new), 1e-7)
