"""Estimators for scikit-learn. Needs the `sklearn` extra."""

from kernelfit.sklearn.ridge import KernelRidge, KernelRidgeCV

__all__ = ["KernelRidge", "KernelRidgeCV"]
