"""The textbook model, (K + ridge I) c = y, in which nothing is learned, centred or scaled."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from operator import mul

import numpy as np

from kernelfit.arguments import shown
from kernelfit.arrays import Array, Mask, number_rows
from kernelfit.errors import InputError
from kernelfit.kernels import Category, Family, Kernel
from kernelfit.model.blend import Blend
from kernelfit.model.columns import Column
from kernelfit.model.forecast import Forecast
from kernelfit.model.member import Latent, Member
from kernelfit.model.noise import Noise
from kernelfit.model.stream import Stream
from kernelfit.model.validation import Validation, hold_out, score
from kernelfit.solvers import planner
from kernelfit.solvers.dense import DensePosterior
from kernelfit.solvers.interface import Problem
from kernelfit.solvers.planner import APPROXIMATE


def checked_ridge(ridge: object) -> float:
    if not isinstance(ridge, numbers.Real) or not 0 <= float(ridge) < math.inf:
        raise InputError("bad_ridge", value=shown(ridge))
    return float(ridge)


def with_categories(kernel: Kernel, columns: Sequence[Column]) -> Kernel:
    """A user's kernel, kept to the numeric inputs and multiplied by a kernel for each column of categories."""
    numeric = tuple(j for j, column in enumerate(columns, start=1) if column.kind != "category")
    if len(numeric) == len(columns) or any(isinstance(leaf, Category) for leaf in kernel.leaves()):
        return kernel

    def restrict(leaf: Kernel) -> Kernel:
        return replace(leaf, inputs=numeric) if isinstance(leaf, Family) and leaf.inputs is None else leaf

    factors = [Category(levels=len(c.levels), inputs=(j,)) for j, c in enumerate(columns, start=1) if j not in numeric]
    return reduce(mul, [kernel.map_leaves(restrict), *factors] if numeric else factors)


def solve(problem: Problem, solver: str, tolerance: float) -> Blend:
    member = Member(problem.kernel, Noise(float(problem.noise[0])), planner.condition(problem, solver, tolerance))
    return Blend((member,), np.ones(1))


def cross_validate(member: Member, problem: Problem) -> Validation:
    """Exact leave-one-out from the dense solver, or else one part held out. Equal inputs are left out together."""
    measured, sites = problem.targets[:, 0], number_rows(problem.inputs)
    if isinstance(member.posterior, DensePosterior):
        residuals, variances = member.posterior.held_out(sites, free_constant=False)
        return _scored(
            member, measured, np.ones(len(measured), dtype=bool), Latent(measured - residuals, variances, np.zeros(1))
        )
    held = hold_out(sites, seed=0)
    return _scored(
        member, measured, held, _again(member, problem.part(np.flatnonzero(~held))).latent(problem.inputs[held])
    )


def validate_stream(member: Member, stream: Stream, make: Callable[[Array, Array], Problem]) -> Validation:
    points = stream.survey.points
    held = hold_out(number_rows(points), seed=0)
    return _scored(
        member,
        stream.survey.measured,
        held,
        _again(member, stream.without(points[held]).problem(make)).latent(points[held]),
    )


def _again(member: Member, problem: Problem) -> Member:
    """Fewer rows may no longer suit an exact solver, and any exact solver gives the same answer."""
    solver = member.posterior.solver
    return replace(member, posterior=planner.condition(problem, solver if solver in APPROXIMATE else "auto"))


def _scored(member: Member, measured: Array, held: Mask, latent: Latent) -> Validation:
    forecast, parts = Forecast([member.transform], [latent], np.ones(1)), np.full((3, len(measured)), np.nan)
    parts[:, held] = forecast.mean, *forecast.interval(0.95)
    return score(measured, parts[0], parts[1], parts[2], held)
