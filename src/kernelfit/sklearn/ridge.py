"""Kernel ridge regression with scikit-learn's arguments, defaults and results."""

import warnings
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.kernel_ridge import KernelRidge as Original
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from kernelfit import engines
from kernelfit.arrays import Array, Mask, blocks, number_rows
from kernelfit.errors import InputError
from kernelfit.kernels import Exponential, Gaussian, Kernel, Linear, Polynomial, Product
from kernelfit.memory import ALWAYS_FREE, free_memory, require_memory
from kernelfit.solvers import planner
from kernelfit.solvers.interface import Posterior, Problem
from kernelfit.solvers.refinement import refined
from kernelfit.solvers.ridge_path import leave_one_out_errors, solve_ridge
from kernelfit.threads import spread
from kernelfit.words import Remark

_CHUNK_ENTRIES = 4_000_000
# The relative residual without a matrix.
_TOLERANCE = 1e-8


def _has_room(n_rows: int) -> bool:
    return 8 * n_rows**2 < ALWAYS_FREE or 9 * n_rows**2 < free_memory()


class _KernelModel(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """What the two estimators share: scikit-learn's kernel arguments, fitting at given values, and prediction."""

    kernel: Any
    degree: float
    coef0: float
    kernel_params: dict[str, Any] | None
    dual_coef_: Any
    # Where there was no room for a matrix: the targets of each alpha, and what predicts them.
    _posteriors: list[tuple[Mask, Posterior]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse=("csr", "csc"), reset=False)
        if self._posteriors:
            means = np.empty((X.shape[0], self.dual_coef_.size // len(self.X_fit_)))
            for chosen, posterior in self._posteriors:
                means[:, chosen] = posterior.mean(
                    np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)
                )
            return means.reshape(-1, *self.dual_coef_.shape[1:]).astype(
                np.result_type(X.dtype, self.dual_coef_), copy=False
            )
        if (kernel := self._own_kernel(self._gamma, X, self.X_fit_)) is None:
            chunks = blocks(X.shape[0], _CHUNK_ENTRIES // self.X_fit_.shape[0])
            return np.concatenate(
                [self._matrix(self._gamma, X[rows], self.X_fit_) @ self.dual_coef_ for rows in chunks]
            )
        vectors = self.dual_coef_.reshape(len(self.X_fit_), -1).astype(np.float64)
        result = engines.product(kernel, X.astype(np.float64, copy=False), self.X_fit_.astype(np.float64), vectors)
        return result.reshape(len(X), *self.dual_coef_.shape[1:]).astype(np.result_type(X, self.dual_coef_), copy=False)

    def _validated(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Array, Array | None]:
        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse=("csr", "csc"), multi_output=True, y_numeric=True)
        return X, y, None if sample_weight is None else _check_sample_weight(sample_weight, X)

    def _own_kernel(self, gamma: float | None, X: Any, Z: Any) -> Kernel | None:
        """The kernel as one of ours, where that is the faster way to evaluate it."""
        if sparse.issparse(X) or sparse.issparse(Z):
            return None
        if isinstance(self.kernel, Kernel):
            return self.kernel
        if self.kernel == "rbf" and gamma != 0:
            return Gaussian(length_scale=(2 * (gamma or 1 / X.shape[1])) ** -0.5)
        return None

    def _any_own_kernel(self, gamma: float | None, X: Any) -> Kernel | None:
        """Also where scikit-learn fills a matrix as fast, since only ours can do without one."""
        if (kernel := self._own_kernel(gamma, X, X)) is not None or sparse.issparse(X) or gamma == 0:
            return kernel
        scale = 1 / (gamma or 1 / X.shape[1])
        if self.kernel in ("poly", "polynomial") and self.degree >= 1 and self.degree % 1 == 0 and self.coef0 >= 0:
            return Polynomial(degree=int(self.degree), offset=self.coef0, length_scale=scale**0.5)
        if self.kernel == "laplacian":
            return Product.of([Exponential(length_scale=scale, inputs=(j + 1,)) for j in range(X.shape[1])])
        return Linear() if self.kernel == "linear" else None

    def _matrix(self, gamma: float | None, X: Any, Z: Any = None) -> Array:
        if isinstance(self.kernel, Kernel):
            return self.kernel(*(part.toarray() if sparse.issparse(part) else part for part in (X, Z)))
        named = {"gamma": gamma, "degree": self.degree, "coef0": self.coef0}
        if self.kernel == "chi2" and gamma is None:
            del named["gamma"]
        parameters = (self.kernel_params or {}) if callable(self.kernel) else named
        matrix = pairwise_kernels(X, Z, metric=self.kernel, filter_params=True, **parameters)
        return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)

    def _weighted_matrix(self, gamma: float | None, X: Any, roots: Array | None, whole: bool = False) -> Array:
        """A new matrix, of which at least the lower triangle is set."""
        if not whole and (kernel := self._own_kernel(gamma, X, X)) is not None:
            engine = engines.engine_for(kernel, len(X) ** 2)
            matrix = engine.gram(kernel, X.astype(np.float64, copy=False)).lower()
        else:
            copy = True if self.kernel == "precomputed" else None
            matrix = np.array(self._matrix(gamma, X), dtype=np.float64, order="C", copy=copy)
        if roots is not None:
            matrix *= roots
            matrix *= roots[:, None]
        return matrix

    def _fit_at(self, X: Any, y: Array, weights: Array | None, alpha: Any, gamma: float | None) -> Self:
        targets, alphas = y.reshape(len(y), -1).astype(np.float64), np.ravel(alpha).astype(np.float64)
        if len(alphas) not in (1, targets.shape[1]):
            raise InputError("alphas_count", count=len(alphas), targets=targets.shape[1])
        coefficients, self._posteriors = np.zeros(targets.shape), []
        kernel, shares = self._any_own_kernel(gamma, X), np.ones(len(y)) if weights is None else weights
        # A weight of zero is infinite noise.
        counted, has_room = np.flatnonzero(shares > 0), _has_room(len(y))
        for value in np.unique(alphas):
            chosen = np.broadcast_to(alphas == value, targets.shape[1])
            places, problem = np.ix_(counted, chosen), None
            if kernel is not None and alphas.min() > 0 and shares.min() >= 0:
                problem = Problem(kernel, X[counted].astype(np.float64), targets[places], value / shares[counted])
            if problem is not None and not has_room:
                self._posteriors.append((chosen, posterior := planner.condition(problem, "auto", _TOLERANCE)))
                coefficients[places] = posterior.row_coefficients(problem, np.arange(len(counted)))
            elif problem is not None and (found := refined(problem)) is not None:
                coefficients[places] = found.coefficients
            else:
                coefficients[:, chosen] = self._by_matrix(X, targets[:, chosen], weights, value, gamma)
        # scikit-learn works out these distances in float64, whatever it is given.
        single = X.dtype == y.dtype == np.float32 and self.kernel != "laplacian"
        self.dual_coef_ = coefficients.reshape(y.shape).astype(np.float32 if single else np.float64, copy=False)
        self.X_fit_, self._gamma = X, gamma
        return self

    def _by_matrix(self, X: Any, targets: Array, weights: Array | None, alpha: float, gamma: float | None) -> Array:
        require_memory(8 * len(targets) ** 2, Remark("work_estimator", rows=len(targets)))
        roots = None if weights is None else np.sqrt(weights)
        column = 1.0 if roots is None else roots[:, None]
        try:
            return solve_ridge(self._weighted_matrix(gamma, X, roots), targets * column, alpha) * column
        except np.linalg.LinAlgError:
            warnings.warn(
                "Singular matrix in solving dual problem. Using least-squares solution instead.", stacklevel=4
            )
            matrix = self._weighted_matrix(gamma, X, roots, whole=True)
            matrix.ravel()[:: len(matrix) + 1] += alpha
            return np.asarray(linalg.lstsq(matrix, targets * column, overwrite_a=True)[0] * column)


class KernelRidge(_KernelModel):
    """A drop-in for `sklearn.kernel_ridge.KernelRidge`.

    Parameters
    ----------
    alpha, kernel, gamma, degree, coef0, kernel_params
        As in scikit-learn. `kernel` may also be a kernelfit kernel.

    Examples
    --------
    >>> from kernelfit.sklearn import KernelRidge
    >>> KernelRidge(alpha=5).fit([[1], [2]], [1, 2]).predict([[4]]).round(3).tolist()
    [2.0]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = Original._parameter_constraints

    def __init__(
        self,
        alpha: Any = 1,
        *,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
    ) -> None:
        self.alpha, self.kernel, self.gamma = alpha, kernel, gamma
        self.degree, self.coef0, self.kernel_params = degree, coef0, kernel_params

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit_at(*self._validated(X, y, sample_weight), self.alpha, self.gamma)


class KernelRidgeCV(_KernelModel):
    """`KernelRidge` with the `alphas` and `gammas` that give the least exact leave-one-out error.

    Parameters
    ----------
    alphas, gammas : array-like, optional
        The values to try. Left out, they are ranges that suit the data.
    kernel, degree, coef0, kernel_params
        As for `KernelRidge`.

    Attributes
    ----------
    alpha_, gamma_ : float
        The best values.
    best_score_ : float
        Minus their mean squared error.
    loo_errors_ : ndarray
        That error for each gamma and alpha.

    Examples
    --------
    >>> from kernelfit.sklearn import KernelRidgeCV
    >>> X = np.linspace(0, 3, 20)[:, None]
    >>> float(KernelRidgeCV(alphas=[1e-6, 10], kernel="rbf").fit(X, np.sin(X[:, 0])).alpha_)
    1e-06
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{name: rule for name, rule in Original._parameter_constraints.items() if name not in ("alpha", "gamma")},
        "alphas": ["array-like", Real, None],
        "gammas": ["array-like", Real, None],
    }

    def __init__(
        self,
        alphas: Any = None,
        gammas: Any = None,
        *,
        kernel: Any = "rbf",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
    ) -> None:
        self.alphas, self.gammas, self.kernel = alphas, gammas, kernel
        self.degree, self.coef0, self.kernel_params = degree, coef0, kernel_params

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y, weights = self._validated(X, y, sample_weight)
        shares = np.ones(len(y)) if weights is None else weights
        alphas = np.logspace(-8, 2, 21) if self.alphas is None else np.ravel(self.alphas).astype(np.float64)
        gammas = self._default_gammas(X, shares) if self.gammas is None else np.ravel(self.gammas).tolist()
        if not len(alphas) or not gammas or not all(0 <= value < np.inf for value in [*alphas, *filter(None, gammas)]):
            raise InputError("alphas_negative", alphas=str(alphas), gammas=str(gammas))
        distinct, targets, roots = self._without_copies(X, y.reshape(len(y), -1), shares)

        def errors(gamma: float | None) -> Array:
            residuals = leave_one_out_errors(self._weighted_matrix(gamma, distinct, roots), targets, alphas)
            return np.asarray(np.square(residuals).mean(axis=2).sum(axis=1) / shares.sum())

        require_memory(24 * len(y) ** 2, Remark("work_tuning", rows=len(y)))
        # Each decomposition holds three matrices, so only modest ones run side by side.
        self.loo_errors_ = np.array(list(spread(errors, gammas, len(gammas) > 1 and 100 < len(y) <= 4000)))
        best_gamma, best_alpha = np.unravel_index(np.nanargmin(self.loo_errors_), self.loo_errors_.shape)
        self.alpha_, self.gamma_ = float(alphas[best_alpha]), gammas[best_gamma]
        self.best_score_ = -float(self.loo_errors_[best_gamma, best_alpha])
        return self._fit_at(X, y, weights, self.alpha_, self.gamma_)

    def _without_copies(self, X: Any, y: Array, shares: Array) -> tuple[Any, Array, Array]:
        """A copy would give away the row that is left out, so copies become one row with their joint weight."""
        keys = X @ np.random.default_rng(0).normal(size=(X.shape[1], 2)) if sparse.issparse(X) else X
        numbers = number_rows(np.column_stack([keys, y]))
        first, roots = np.unique(numbers, return_index=True)[1], np.sqrt(np.bincount(numbers, shares))
        distinct = X[first][:, first] if self.kernel == "precomputed" else X[first]
        return distinct, y[first] * roots[:, None], roots

    def _default_gammas(self, X: Any, shares: Array) -> list[Any]:
        if self.kernel not in ("rbf", "laplacian"):
            return [None]
        squares = X.multiply(X) if sparse.issparse(X) else np.square(X - X[0], dtype=np.float64)
        plain = X if sparse.issparse(X) else X - X[0]
        variances = squares.T @ shares / shares.sum() - (plain.T @ shares / shares.sum()) ** 2
        scale = variances.sum() if self.kernel == "rbf" else np.sqrt(variances.clip(0)).sum()
        return list((np.logspace(-2, 2, 9) / (scale or 1.0)).tolist())
