"""An approximate answer through centres (Nyström), whose number doubles until cross-validated error stops improving."""

from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.linalg import solve_triangular

from kernelfit import engines
from kernelfit.arrays import EPSILON, Array
from kernelfit.kernels import Kernel
from kernelfit.solvers import lapack
from kernelfit.solvers.features import Basis, FeaturePosterior, Sums
from kernelfit.solvers.interface import Budget, Cost, Declined, Posterior, Problem, Solver
from kernelfit.solvers.pivots import PivotedCholesky

_FIRST_RANK, MOST_RANK = 256, 4096
# The rows from which centres are drawn, and those on which each rank is fitted and judged.
_CANDIDATES, _TRIAL_ROWS = 8000, 40_000
# The fall in squared error, over the last quarter of the centres, that is worth doubling them for.
_WORTHWHILE, _ROUNDING = 0.003, 1e-10


@dataclass(frozen=True, eq=False)
class Centres(Basis):
    """φ(x) = L⁻¹ k(centres, x), where L Lᵀ is the kernel among the centres."""

    tag: ClassVar[str] = "low_rank"
    exact: ClassVar[bool] = False

    kernel: Kernel
    centres: Array = field(repr=False)
    root: Array = field(repr=False)

    @classmethod
    def of(cls, kernel: Kernel, points: Array, pivoted: PivotedCholesky) -> "Centres":
        return cls(kernel, points[pivoted.pivots], np.tril(pivoted.rows(pivoted.pivots)))

    @property
    def size(self) -> int:
        return len(self.centres)

    def __call__(self, points: Array) -> Array:
        return lapack.whiten(self.root, self.raw(points))

    def raw(self, points: Array) -> Array:
        return engines.engine_for(self.kernel, 10 * len(points) * self.size).block(self.kernel, points, self.centres)

    def combine(self, points: Array, weights: Array) -> Array:
        return engines.product(
            self.kernel, points, self.centres, solve_triangular(self.root, weights, trans=1, lower=True)
        )


class LowRank(Solver):
    name = "low_rank"
    on_cluster = True
    takes_batches = True
    exact = False

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        rank = _most_rank(problem, budget)
        return Cost(flops=2 * problem.n_rows * rank**2, memory=_memory(rank))

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        order = np.random.default_rng(0).permutation(len(problem.inputs))
        trial = problem if problem.is_local and len(order) <= _TRIAL_ROWS else problem.part(order[:_TRIAL_ROWS])
        candidates = problem.inputs[order[:_CANDIDATES]]
        pivoted, most = (PivotedCholesky(problem.kernel, candidates), min(_most_rank(problem, budget), len(candidates)))
        rank = most if budget.is_sweep else min(_FIRST_RANK, most)
        while pivoted.grow(rank) and rank < most:
            basis = Centres.of(problem.kernel, candidates, pivoted)
            if not _still_improving(sums := _sums(trial, basis), trial.n_rows):
                return FeaturePosterior.of(problem, basis, sums if trial is problem else _sums(problem, basis))
            rank = min(2 * rank, most)
        basis = Centres.of(problem.kernel, candidates, pivoted)
        return FeaturePosterior.of(problem, basis, _sums(problem, basis))


def _memory(rank: int) -> float:
    return 8.0 * rank * (_CANDIDATES + 12 * rank)


def _most_rank(problem: Problem, budget: Budget) -> int:
    affordable = 0 if budget.is_sweep else int((budget.pass_flops / problem.n_rows) ** 0.5)
    rank = min(MOST_RANK, problem.n_rows, max(affordable, 2 * _FIRST_RANK))
    while rank > _FIRST_RANK and _memory(rank) > budget.memory:
        rank //= 2
    return rank


def _block_sums(basis: Centres, lead: int, part: Problem) -> Sums:
    """With the first `lead` features whitened, and taken out of the others."""
    features = basis.raw(part.inputs)
    features[:, :lead] = first = lapack.whiten(basis.root[:lead, :lead].copy(), features[:, :lead])
    features[:, lead:] -= first @ basis.root[lead:, :lead].T
    return Sums.of(features, part)


def _sums(problem: Problem, basis: Centres) -> Sums:
    """Whitening once at the end halves the work, but magnifies rounding by the largest pivot over the smallest.

    So the leading features, which hold the large pivots, are whitened row by row.
    """
    pivots = basis.root.diagonal() ** 2
    rounding = EPSILON * problem.n_rows * np.mean(1 / problem.noise) * basis.size**0.5 * problem.scale
    lead = min(int(np.flatnonzero(rounding * pivots > 0.003 * pivots.min()).max(initial=0)) + 1, basis.size)
    sums = problem.total(partial(_block_sums, basis, lead), basis.block_rows)
    root = np.eye(basis.size)
    root[lead:, lead:] = basis.root[lead:, lead:]
    gram = lapack.whiten(root, lapack.whiten(root, sums.gram + np.tril(sums.gram, -1).T).T)
    return Sums(gram, lapack.whiten(root, sums.projections.T).T, sums.squares, sums.log_noise)


def _still_improving(sums: Sums, n_rows: int) -> bool:
    """By generalised cross-validation. The features are nested, so the first so many are the model of that rank."""

    def error(size: int) -> float:
        factor, columns = sums.solve(size)
        weights = columns[:, 0]
        squares = sums.squares[0, 0] - weights @ (sums.projections[:size, 0] + weights)
        return float(squares / max(n_rows - size + lapack.inverse_diagonal(factor).sum(), 1.0) ** 2)

    # A difference of sums has no digits for an error below this.
    least = _ROUNDING * sums.squares[0, 0] / n_rows**2
    return error(len(sums.gram)) < max((1 - _WORTHWHILE) * error(3 * len(sums.gram) // 4), least)
