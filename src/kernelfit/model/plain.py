"""The textbook model, (K + ridge I) c = y, in which nothing is learned, centred or scaled."""

import math
import numbers
from dataclasses import replace
from functools import partial

import numpy as np

from kernelfit.arguments import shown
from kernelfit.arrays import Array, number_rows
from kernelfit.data.stream import Stream
from kernelfit.errors import InputError
from kernelfit.gp.process import GaussianProcess
from kernelfit.kernels import Kernel
from kernelfit.likelihoods import GaussianNoise
from kernelfit.likelihoods.sites import Remainder
from kernelfit.model.predictive import PredictiveDistribution
from kernelfit.model.validation import Validation, hold_out, score
from kernelfit.solvers import planner
from kernelfit.solvers.interface import Problem
from kernelfit.solvers.scattered import Scattered


def checked_ridge(ridge: object) -> float:
    if not isinstance(ridge, numbers.Real) or not 0 <= float(ridge) < math.inf:
        raise InputError("bad_ridge", value=shown(ridge))
    return float(ridge)


def solve(
    kernel: Kernel, ridge: float, rows: tuple[Array, Array] | Stream, solver: str, tolerance: float
) -> GaussianProcess:
    problem = _problem(kernel, ridge, rows)
    posterior = planner.condition(problem, solver, tolerance, needs_factor=False)
    return GaussianProcess(kernel, GaussianNoise(reading=ridge), posterior, Remainder(problem.n_rows))


def cross_validate(
    process: GaussianProcess, points: Array, measured: Array, stream: Stream | None = None
) -> Validation:
    """Exact leave-one-out from the dense solver, or else one part held out. Equal inputs are left out together."""
    sites, ridge, posterior = number_rows(points), process.likelihood.ridge, process.posterior
    if posterior.leaves_out_groups:
        rows = np.arange(len(points))
        residuals, variances = posterior.held_out(process.problem(points, measured), rows, False, sites)
        expected = process.likelihood.predictive(points, measured - residuals, variances - ridge, 1.0)
    else:
        held = hold_out(sites)
        rest = (points[~held], measured[~held]) if stream is None else stream.without(points[held])
        # Fewer rows may no longer suit an exact solver, and any exact solver gives the same answer.
        solver = posterior.solver if posterior.solver in planner.APPROXIMATE else "auto"
        again = replace(process, posterior=planner.condition(_problem(process.kernel, ridge, rest), solver))
        rows, expected = np.flatnonzero(held), again.predictive(points[held])
    predicted = PredictiveDistribution([expected], np.ones(1)).with_interval()
    return Validation.of(len(points), rows, predicted, score(measured[rows], predicted))


def _problem(kernel: Kernel, ridge: float, rows: tuple[Array, Array] | Stream) -> Problem:
    if isinstance(rows, Stream):
        return Scattered.of(rows, partial(_problem_of_rows, kernel, ridge))
    return _problem_of_rows(kernel, ridge, *rows)


def _problem_of_rows(kernel: Kernel, ridge: float, points: Array, measured: Array) -> Problem:
    return Problem(kernel.core, kernel.embed(points), measured[:, None], np.array([ridge]))
