"""The textbook model, (K + ridge I) c = y, in which nothing is learned, centred or scaled."""

import math
import numbers

import numpy as np

from kernelfit.arrays import Array, number_rows
from kernelfit.errors import InputError
from kernelfit.kernels import Kernel
from kernelfit.model.blend import Blend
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
