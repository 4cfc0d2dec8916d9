"""scikit-learn's Gaussian process regressor, with its likelihood and its predictions on our engines."""

import copy
import math
import warnings
from typing import Any

import numpy as np
from sklearn import gaussian_process
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import validate_data

from kernelfit import engines
from kernelfit.arrays import Array, blocks
from kernelfit.sklearn.translation import Translation, translated
from kernelfit.solvers import dense, lapack
from kernelfit.solvers.interface import EVALUATIONS, Problem
from kernelfit.threads import single_threaded_blas

_CHUNK_ENTRIES = 2_000_000
# With less to do, scikit-learn's own code is done before a kernel has been translated.
_LEAST_ROWS, _LEAST_PAIRS = 64, 100_000


class GaussianProcessRegressor(gaussian_process.GaussianProcessRegressor):  # type: ignore[misc]
    """A drop-in for `sklearn.gaussian_process.GaussianProcessRegressor`, which predicts in bounded memory.

    Parameters
    ----------
    kernel, alpha, optimizer, n_restarts_optimizer, normalize_y, copy_X_train, n_targets, random_state
        As in scikit-learn, whose kernel objects it takes. A kernel that has no form here is evaluated by its own code.

    Examples
    --------
    >>> from sklearn.gaussian_process.kernels import RBF
    >>> from kernelfit.sklearn import GaussianProcessRegressor
    >>> model = GaussianProcessRegressor(RBF(1.0, "fixed")).fit([[0], [1]], [1, 1])
    >>> [each.round(2).item() for each in model.predict([[0.5]], return_std=True)]
    [1.1, 0.17]
    """

    def log_marginal_likelihood(self, theta: Any = None, eval_gradient: bool = False, clone_kernel: bool = True) -> Any:
        if theta is None or len(self.X_train_) < _LEAST_ROWS:
            return super().log_marginal_likelihood(theta, eval_gradient, clone_kernel)
        kernel = copy.deepcopy(self.kernel_) if clone_kernel else self.kernel_
        kernel.theta = theta
        if (ours := self._translated(kernel)) is None:
            return super().log_marginal_likelihood(theta, eval_gradient, clone_kernel)
        inputs = np.asarray(self.X_train_, dtype=np.float64)
        targets = np.asarray(self.y_train_, dtype=np.float64).reshape(len(inputs), -1)
        (n_rows, count), noise = targets.shape, np.ravel(self.alpha) + sum(ours.whites)
        engine = engines.engine_for(ours.kernel, EVALUATIONS * n_rows**2)
        with single_threaded_blas(n_rows < lapack.THREADED_ROWS), np.errstate(under="ignore"):
            try:
                terms = dense.likelihood_terms(Problem(ours.kernel, inputs, targets, noise), engine)
            except np.linalg.LinAlgError:
                return (-np.inf, np.zeros_like(theta)) if eval_gradient else -np.inf
            value = -(terms.quadratic.trace() + count * (terms.log_determinant + n_rows * math.log(2 * math.pi))) / 2
            if not eval_gradient:
                return value
            assert terms.gradient is not None
            # Every target has the determinant, and the solver counts it once.
            by = terms.gradient(np.eye(count) / math.sqrt(count))
        return value, count * ours.gradient(by.parameters, float(by.noise.sum()))

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        if return_cov or not hasattr(self, "X_train_") or not self.kernel_.requires_vector_input:
            return super().predict(X, return_std, return_cov)
        if hasattr(X, "shape") and X.shape and X.shape[0] * len(self.X_train_) < _LEAST_PAIRS:
            return super().predict(X, return_std)
        points = validate_data(self, X, reset=False)
        if (ours := self._translated(self.kernel_)) is None:
            own, chunks = super().predict, blocks(len(points), _CHUNK_ENTRIES // len(self.X_train_))
            parts = [own(_safe_indexing(X, rows), return_std) for rows in chunks]
            return tuple(map(np.concatenate, zip(*parts, strict=True))) if return_std else np.concatenate(parts)
        inputs, points = np.asarray(self.X_train_, dtype=np.float64), np.asarray(points, dtype=np.float64)
        with np.errstate(under="ignore"):
            mean = engines.product(ours.kernel, points, inputs, self.alpha_.reshape(len(inputs), -1))
            mean = self._y_train_std * mean + self._y_train_mean
            if not return_std:
                return _squeezed(mean)
            root = dense.Cholesky(np.ascontiguousarray(self.L_, dtype=np.float64))
            variance = self.kernel_.diag(points) - dense.explained_variance(ours.kernel, inputs, root, points)
        if (variance < 0).any():
            warnings.warn("Predicted variances smaller than 0. Setting those variances to 0.", stacklevel=2)
        return _squeezed(mean), _squeezed(np.outer(np.sqrt(variance.clip(0)), np.abs(self._y_train_std)))

    def _translated(self, kernel: Any) -> Translation | None:
        return translated(kernel, self.X_train_.shape[1]) if kernel.requires_vector_input else None


def _squeezed(columns: Array) -> Array:
    return columns[:, 0] if columns.shape[1] == 1 else columns
