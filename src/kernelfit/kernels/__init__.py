"""Formulas, parameters, and transforms of the inputs."""

from kernelfit.kernels.adaptive import Adaptive
from kernelfit.kernels.base import Kernel
from kernelfit.kernels.category import Category
from kernelfit.kernels.cliff import Cliff
from kernelfit.kernels.combination import Constant, Product, Sum
from kernelfit.kernels.dot import Dot, Linear, Polynomial
from kernelfit.kernels.family import Family, Radial
from kernelfit.kernels.gaussian import Gaussian
from kernelfit.kernels.grammar import kernel
from kernelfit.kernels.logarithm import Logarithm
from kernelfit.kernels.matern import Exponential, Matern
from kernelfit.kernels.metric import Metric
from kernelfit.kernels.parameters import Constraint, Role, learnable
from kernelfit.kernels.periodic import Periodic
from kernelfit.kernels.priors import Prior
from kernelfit.kernels.saturating import Reciprocal, Relaxation
from kernelfit.kernels.transformed import Transformed
from kernelfit.kernels.warp import Warp

__all__ = [
    "Adaptive",
    "Category",
    "Cliff",
    "Constant",
    "Constraint",
    "Dot",
    "Exponential",
    "Family",
    "Gaussian",
    "Kernel",
    "Linear",
    "Logarithm",
    "Matern",
    "Metric",
    "Periodic",
    "Polynomial",
    "Prior",
    "Product",
    "Radial",
    "Reciprocal",
    "Relaxation",
    "Role",
    "Sum",
    "Transformed",
    "Warp",
    "kernel",
    "learnable",
]
