"""The primal form: linear and polynomial kernels through their monomials, when those are fewer than the rows."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from kernelfit.arrays import Array
from kernelfit.kernels import Kernel
from kernelfit.solvers import features
from kernelfit.solvers.features import Basis, FeaturePosterior, Sums
from kernelfit.solvers.interface import Budget, Cost, Declined, Objective, Posterior, Problem, Solver

_MONOMIAL_FLOPS = 400


class Primal(Solver):
    name = "primal"
    on_cluster = True
    takes_batches = True

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        size = problem.kernel.n_monomials(problem.n_inputs)
        if size is None:
            return Declined("declined_primal")
        if size > problem.n_rows:
            return Declined("declined_features", count=size)
        return Cost(flops=problem.n_rows * (size**2 + 100 * size) + size**3 / 3, memory=8 * 24 * size**2 + 1e8)

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        basis = Monomials(problem.kernel, problem.n_inputs)
        sums = problem.total(lambda part: Sums.of(basis(part.inputs), part), basis.block_rows)
        return FeaturePosterior.of(problem, basis, sums)

    def learning_flops(self, problem: Problem) -> float | None:
        size = problem.kernel.n_monomials(problem.n_inputs)
        return None if size is None else features.learning_flops(problem, size, _MONOMIAL_FLOPS)

    def objective(self, template: Problem) -> Objective:
        return partial(features.likelihood_terms, basis_of=partial(Monomials, n_inputs=template.n_inputs))


@dataclass(frozen=True)
class Monomials(Basis):
    tag: ClassVar[str] = "primal"

    kernel: Kernel
    n_inputs: int

    @property
    def size(self) -> int:
        return self.kernel.n_monomials(self.n_inputs) or 0

    def __call__(self, points: Array) -> Array:
        return self.kernel.monomials(points)
