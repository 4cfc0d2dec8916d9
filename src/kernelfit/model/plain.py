"""The textbook model, (K + ridge I) c = y, in which nothing is learned, centred or scaled."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import mul

import numpy as np

from kernelfit.arrays import Array, number_rows
from kernelfit.errors import InputError
from kernelfit.kernels import Category, Family, Kernel
from kernelfit.model.blend import Blend
from kernelfit.model.columns import Column
from kernelfit.model.forecast import Forecast
from kernelfit.model.member import Latent, Member
from kernelfit.model.noise import Noise
from kernelfit.model.validation import Validation, validate
from kernelfit.solvers import planner
from kernelfit.solvers.dense import DensePosterior
from kernelfit.solvers.interface import Problem


def checked_ridge(ridge: object) -> float:
    if not isinstance(ridge, numbers.Real) or not 0 <= float(ridge) < math.inf:
        raise InputError(f"The ridge must be zero or a positive number, not {ridge}.")
    return float(ridge)


def with_categories(kernel: Kernel, columns: Sequence[Column]) -> Kernel:
    """A user's kernel, kept to the numeric inputs and multiplied by a kernel for each column of categories."""
    numeric = tuple(j for j, column in enumerate(columns, start=1) if column.kind != "category")
    if len(numeric) == len(columns) or any(isinstance(leaf, Category) for leaf in kernel.leaves()):
        return kernel

    def restrict(leaf: Kernel) -> Kernel:
        return replace(leaf, inputs=numeric) if isinstance(leaf, Family) and leaf.inputs is None else leaf

    factors = [
        Category(levels=len(c.levels), inputs=(j,))
        for j, c in enumerate(columns, start=1)
        if j not in numeric
    ]
    return reduce(mul, [kernel.map_leaves(restrict), *factors] if numeric else factors)


def solve(kernel: Kernel, points: Array, measured: Array, ridge: float, solver: str) -> Blend:
    problem = Problem(kernel, points, measured[:, None], np.array([checked_ridge(ridge)]))
    return Blend((Member(kernel, Noise(float(ridge)), planner.condition(problem, solver)),), np.ones(1))


def cross_validate(member: Member, problem: Problem) -> Validation:
    """Exact leave-one-out, with repeated inputs left out together."""
    assert isinstance(member.posterior, DensePosterior)
    residuals, variances = member.posterior.held_out(number_rows(problem.inputs), free_constant=False)
    measured = problem.targets[:, 0]
    latent = Latent(measured - residuals, variances, np.zeros(1))
    return validate(measured, Forecast([member.transform], [latent], np.ones(1)))
