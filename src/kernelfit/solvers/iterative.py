"""The full answer with no n × n matrix: conjugate gradients on the fused product, with a low-rank preconditioner."""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add
from typing import ClassVar

import numpy as np

from kernelfit import engines
from kernelfit.arrays import Array, Indices, blocks
from kernelfit.solvers.cells import CellPosterior
from kernelfit.solvers.conjugate import conjugate_gradients
from kernelfit.solvers.features import Basis, FeaturePosterior, Sums
from kernelfit.solvers.interface import Budget, Cost, Declined, Diagnostics, LikelihoodTerms, Posterior, Problem, Solver
from kernelfit.solvers.low_rank import MOST_RANK, Centres
from kernelfit.solvers.pivots import PivotedCholesky

_PROBES = 3
_MOST_STEPS, _TYPICAL_STEPS = 3000, 60
_PRECONDITIONER_BYTES = 1.0e9
# A pair of rows in the fused product takes as long as this many operations in a factorisation.
_PAIR_FLOPS = 120


class Iterative(Solver):
    name = "cg"

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        rank, families = _rank(problem, budget), _n_radial(problem)
        flops = _TYPICAL_STEPS * _PAIR_FLOPS * max(families, 1) * problem.n_rows**2 + 3 * problem.n_rows * rank**2
        return Cost(flops, 8 * problem.n_rows * (rank + 500) + 40 * rank**2)

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        pivoted, noise = PivotedCholesky(problem.kernel, problem.inputs), problem.noise[:, None]
        # Once what is missed is no more than a few noise variances in all, iterations are few.
        pivoted.grow(_rank(problem, budget), enough=10 * float(noise.min()))
        sums = reduce(add, (Sums.of(pivoted.rows(rows), problem.part(rows)) for rows in blocks(problem.n_rows, 3000)))
        rough = FeaturePosterior.of(problem, Centres.of(problem.kernel, problem.inputs, pivoted), sums)
        precondition = pivoted.inverse_with(noise, rough.factor)
        gram = engines.engine_for(problem.kernel, _TYPICAL_STEPS * problem.n_rows**2).gram(
            problem.kernel, problem.inputs
        )

        def apply(vectors: Array) -> Array:
            return gram.product(vectors) + noise * vectors

        generator = np.random.default_rng(0)
        probes = pivoted.times(generator.standard_normal((pivoted.rank, _PROBES)))
        probes += np.sqrt(noise) * generator.standard_normal(probes.shape)
        watched = problem.targets.shape[1]
        found = conjugate_gradients(
            apply, precondition, np.hstack([problem.targets, probes]), watched, budget.tolerance, _MOST_STEPS
        )
        # Stochastic Lanczos quadrature estimates what the preconditioner misses of the log determinant.
        missed = problem.n_rows * np.mean([found.log_quadrature(watched + probe) for probe in range(_PROBES)])
        faithful = np.mean(pivoted.missed / problem.noise) < 0.5 or not _n_radial(problem)
        quadratic, log_determinant = problem.targets.T @ found.vectors, rough.log_determinant + float(missed)
        summary = quadratic, log_determinant, found.residual, len(found.steps)
        return IterativePosterior(problem, None, found.vectors, *summary, rough if faithful else None)


def _n_radial(problem: Problem) -> int:
    return sum(leaf.is_radial for leaf in problem.kernel.leaves())


def _rank(problem: Problem, budget: Budget) -> int:
    affordable = min(_PRECONDITIONER_BYTES, budget.memory / 2) / (8 * problem.n_rows)
    return int(max(min(affordable, (budget.memory / 160) ** 0.5, MOST_RANK, problem.n_rows / 2), 1))


@dataclass(frozen=True, eq=False)
class IterativePosterior(Posterior):
    """An exact mean, on a basis or else on the rows, with variances estimated by low rank or from neighbours."""

    tag: ClassVar[str] = "iterative"

    problem: Problem = field(repr=False)
    basis: Basis | None
    weights: Array = field(repr=False)
    quadratic: Array
    log_determinant: float | None
    residual: float
    iterations: int
    low_rank: FeaturePosterior | None = None

    @property
    def solver(self) -> str:
        return Iterative.name if self.basis is None else self.basis.tag

    @cached_property
    def _estimates(self) -> list[Posterior]:
        neighbours = CellPosterior(self.problem) if _n_radial(self.problem) else None
        return [each for each in (self.low_rank, neighbours) if each is not None]

    def mean(self, points: Array) -> Array:
        if self.basis is not None:
            return self.basis.combine(points, self.weights)
        return engines.product(self.problem.kernel, points, self.problem.inputs, self.weights)

    def variance(self, points: Array) -> Array:
        """Neighbours leave data out, and so err on the high side. Low rank is closer where it is kept, either way."""
        return np.asarray(np.min([each.variance(points) for each in self._estimates], axis=0))

    def covariance(self, left: Array, right: Array) -> Array:
        return self._estimates[0].covariance(left, right)

    def likelihood_terms(self) -> LikelihoodTerms:
        known = self.log_determinant
        return LikelihoodTerms(
            self.quadratic, self._estimates[0].likelihood_terms().log_determinant if known is None else known
        )

    def quadratic_form(self) -> Array:
        return self.quadratic

    def row_coefficients(self, problem: Problem, rows: Indices) -> Array:
        return self.weights[rows] if self.basis is None else super().row_coefficients(problem, rows)

    def leave_one_out(self, problem: Problem, rows: Indices) -> tuple[Array, Array]:
        """Neighbours alone predict a row less well than all rows do, so the errors come out on the high side."""
        return self.row_coefficients(problem, rows), self._estimates[-1].leave_one_out(problem, rows)[1]

    def diagnostics(self) -> Diagnostics:
        source = "a low-rank model or neighbouring rows" if self.low_rank else "neighbouring rows"
        notes = (f"{self.iterations:,} iterations of conjugate gradients. Variances come from {source}.",)
        return Diagnostics(self.solver, self.residual, variance="estimate", likelihood="estimate", notes=notes)
