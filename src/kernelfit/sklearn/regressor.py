"""The automatic model as an estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from kernelfit import api
from kernelfit.data.frames import bounds_of, has_names


class KernelRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`kernelfit.fit` as an estimator. Frames pass through whole, so their text columns are categories.

    Parameters
    ----------
    kernel, ridge, solver, seed, bounds, likelihood, monotone, log, keep_all, blank
        As for `kernelfit.fit`. The method `fit` takes its `groups`, `errors` and `censored`.

    Attributes
    ----------
    model_ : Model

    Examples
    --------
    >>> from kernelfit.sklearn import KernelRegressor
    >>> estimator = KernelRegressor("linear").fit([[1], [2], [3], [4]], [2.1, 3.9, 5.9, 8.1])
    >>> estimator.predict([[2.5]]).round(1).tolist()
    [5.0]
    """

    def __init__(
        self,
        kernel: Any = "auto",
        ridge: float | None = None,
        solver: str = "auto",
        seed: int = 0,
        bounds: tuple[float | None, float | None] | None = None,
        likelihood: Any = "gaussian",
        monotone: Any = None,
        log: Any = None,
        keep_all: bool = False,
        blank: Any = None,
    ) -> None:
        self.kernel, self.ridge, self.solver, self.seed, self.bounds = kernel, ridge, solver, seed, bounds
        self.likelihood, self.monotone, self.log, self.keep_all = likelihood, monotone, log, keep_all
        self.blank = blank

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, errors: Any = None, censored: Any = None) -> Self:
        censored, name = bounds_of(y) if censored is None else censored, getattr(y, "name", None) or "y"
        if has_names(X):
            validate_data(self, X, y, skip_check_array=True)
            y = column_or_1d(y, warn=True)
        else:
            X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=3, ensure_all_finite="allow-nan")
        self.model_ = api.fit(
            X, {name: np.asarray(y)}, **self.get_params(), groups=groups, errors=errors, censored=censored
        )
        return self

    def predict(self, X: Any, return_std: bool = False, noise: bool = False) -> Any:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, skip_check_array=has_names(X), ensure_all_finite="allow-nan")
        return self.model_.predict(X, True, noise) if return_std else self.model_.predict(X)
