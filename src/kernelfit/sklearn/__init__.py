"""Estimators for scikit-learn. Needs the `sklearn` extra."""

from kernelfit.sklearn.gaussian_process import GaussianProcessRegressor
from kernelfit.sklearn.regressor import KernelRegressor
from kernelfit.sklearn.ridge import KernelRidge, KernelRidgeCV

__all__ = ["GaussianProcessRegressor", "KernelRegressor", "KernelRidge", "KernelRidgeCV"]
