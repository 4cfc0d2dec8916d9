"""Estimators for scikit-learn. Needs the `sklearn` extra."""

from kernelfit.sklearn.regressor import KernelRegressor
from kernelfit.sklearn.ridge import KernelRidge, KernelRidgeCV

__all__ = ["KernelRegressor", "KernelRidge", "KernelRidgeCV"]
