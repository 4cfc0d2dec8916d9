"""Formulas and parameters."""

from kernelfit.kernels.base import Constant, Kernel, Product, Sum
from kernelfit.kernels.category import Category
from kernelfit.kernels.dot import Dot, Linear, Polynomial
from kernelfit.kernels.family import Family, Radial
from kernelfit.kernels.gaussian import Gaussian
from kernelfit.kernels.grammar import kernel
from kernelfit.kernels.matern import Exponential, Matern
from kernelfit.kernels.periodic import Periodic

__all__ = [
    "Category",
    "Constant",
    "Dot",
    "Exponential",
    "Family",
    "Gaussian",
    "Kernel",
    "Linear",
    "Matern",
    "Periodic",
    "Polynomial",
    "Product",
    "Radial",
    "Sum",
    "kernel",
]
