"""The dense answer without a full-precision factor: conjugate gradients in float64, on a rough and cheap one."""

import math
from typing import NamedTuple

import numpy as np

from kernelfit import engines
from kernelfit.arrays import EPSILON, Array
from kernelfit.errors import InputError
from kernelfit.solvers import lapack
from kernelfit.solvers.conjugate import Operator, conjugate_gradients
from kernelfit.solvers.interface import Problem
from kernelfit.solvers.pivots import PivotedCholesky
from kernelfit.threads import single_threaded_blas

# A pair of rows in a product takes as long as this many operations in a factorisation, and so many more for each input.
_PAIR_FLOPS, _INPUT_FLOPS = 100, 3
# Refining pays from as many rows as this many times that.
_PAYING = 20
_MOST_STEPS, _MOST_TARGETS = 40, 8
# Of trace(K) over the noise, which bounds the condition number: for float32, and for any refinement.
_SINGLE_CONDITION, _MOST_CONDITION = 5e7, 1e10
# The relative residual that is sought. Rounding leaves this share of the bound on the condition number, times ε.
_RESIDUAL, _ROUNDING = 1e-11, 0.3
# As shares of the noise, what low rank may miss of k(x, x): for a dozen steps, and for three or four.
_MISSED, _NEXT_TO_NOTHING = 0.05, 0.002
# Beyond this share of the rows, low rank costs more than float32.
_FIRST_RANK, _RANK_SHARE = 128, 1 / 8
# Added to every entry, as a share of k(x, x). Processors are many times slower on numbers that nearly underflow.
_LIFT = 1e-9


class Refined(NamedTuple):
    coefficients: Array
    note: str


def refined(problem: Problem) -> Refined | None:
    """None where the plain factor is as quick, or the system too ill-conditioned for anything less."""
    n_families = max(sum(leaf.reads != "nothing" for leaf in problem.kernel.leaves()), 1)
    pays = problem.n_rows > _PAYING * n_families * (_PAIR_FLOPS + _INPUT_FLOPS * problem.n_inputs)
    if not pays or problem.batches is not None or problem.targets.shape[1] > _MOST_TARGETS or problem.noise.min() <= 0:
        return None
    with np.errstate(over="ignore"):
        condition = float(problem.kernel.diagonal(problem.inputs).sum() / problem.noise.min())
    if not 0 < condition < _MOST_CONDITION:
        return None
    gram = engines.compiled_engine().gram(problem.kernel, problem.inputs)

    def apply(vectors: Array) -> Array:
        return gram.product(vectors) + problem.noise[:, None] * vectors

    try:
        if (pivoted := _low_rank(problem)) is not None:
            with single_threaded_blas():
                precondition, kind = pivoted.inverse_with(problem.noise[:, None]), f"{pivoted.rank:,} pivoted columns"
        elif condition < _SINGLE_CONDITION:
            precondition, kind = _single_precision(problem, gram), "a float32 factor"
        else:
            return None
        tolerance, count = max(_RESIDUAL, _ROUNDING * EPSILON * condition), problem.targets.shape[1]
        # Idle BLAS threads spin, and would take the cores from the product's own.
        with single_threaded_blas():
            found = conjugate_gradients(apply, precondition, problem.targets, count, tolerance, _MOST_STEPS)
    except (np.linalg.LinAlgError, InputError):
        return None
    return Refined(found.vectors, f"Refined from {kind} in {len(found.steps)} steps of conjugate gradients.")


def _low_rank(problem: Problem) -> PivotedCholesky | None:
    """The rank doubles for as long as what it misses falls fast enough, or faster, to be small in time."""
    pivoted, most = PivotedCholesky(problem.kernel, problem.inputs), int(_RANK_SHARE * problem.n_rows)
    rank, before = _FIRST_RANK, math.inf
    while True:
        can_grow = pivoted.grow(rank)
        missed = float(np.mean(pivoted.missed / problem.noise))
        if missed < _NEXT_TO_NOTHING or rank >= most or not can_grow:
            return pivoted if missed < _MISSED else None
        if missed * (missed / before) ** (1.5 * math.log2(most / rank)) > _MISSED:
            return None
        rank, before = min(2 * rank, most), missed


def _single_precision(problem: Problem, gram: engines.Gram) -> Operator:
    scale = problem.scale
    matrix = gram.single_precision(1 / scale, _LIFT)
    matrix.ravel()[:: problem.n_rows + 1] += problem.noise / scale
    with single_threaded_blas(wanted=False):
        solve = lapack.single_precision_solver(matrix)

    def precondition(vectors: Array) -> Array:
        sizes = np.abs(vectors).max(axis=0) + 1e-300
        return np.asarray(solve(vectors / sizes) * (sizes / scale))

    return precondition
