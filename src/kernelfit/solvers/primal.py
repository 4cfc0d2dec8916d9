"""The primal form: linear and polynomial kernels through their monomials, when those are fewer than the rows."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import ClassVar

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels import Constant, Dot, Kernel, Polynomial, Sum
from kernelfit.solvers.features import Basis, FeaturePosterior, Sums
from kernelfit.solvers.interface import Budget, Cost, Declined, Posterior, Problem, Solver


class Primal(Solver):
    name = "primal"
    by_sums = True

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        if not all(isinstance(leaf, Dot | Constant) for leaf in problem.kernel.leaves()):
            return Declined("declined_primal")
        size = _count(problem.kernel, problem.n_inputs)
        if size > problem.n_rows:
            return Declined("declined_features", count=size)
        return Cost(flops=problem.n_rows * (size**2 + 100 * size) + size**3 / 3, memory=8 * 24 * size**2 + 1e8)

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        basis = Monomials(problem.kernel, problem.n_inputs)
        sums = problem.total(lambda part: Sums.of(basis(part.inputs), part), basis.block_rows)
        return FeaturePosterior.of(problem, basis, sums)


@dataclass(frozen=True)
class Monomials(Basis):
    tag: ClassVar[str] = "primal"

    kernel: Kernel
    n_inputs: int

    @property
    def size(self) -> int:
        return _count(self.kernel, self.n_inputs)

    def __call__(self, points: Array) -> Array:
        return _features(self.kernel, points)


def _count(kernel: Kernel, n_inputs: int) -> int:
    if isinstance(kernel, Constant):
        return 1
    if isinstance(kernel, Dot):
        kernel.check(n_inputs)
        seen = len(kernel.columns(n_inputs))
        return math.comb(seen + kernel.power, seen) if isinstance(kernel, Polynomial) else seen
    if isinstance(kernel, Sum):
        return sum(_count(term, n_inputs) for term in kernel.terms)
    return math.prod(_count(factor, n_inputs) for factor in kernel.factors)


def _features(kernel: Kernel, points: Array) -> Array:
    if isinstance(kernel, Constant):
        return np.full((len(points), 1), math.sqrt(kernel.value))
    if isinstance(kernel, Dot):
        base = kernel.features(kernel.seen(points), np.zeros(1))
        if not isinstance(kernel, Polynomial):
            return base
        # The multinomial expansion of (u · u')^d.
        choices = list(combinations_with_replacement(range(base.shape[1]), kernel.power))
        ways = [
            math.factorial(kernel.power) / math.prod(map(math.factorial, Counter(each).values())) for each in choices
        ]
        return np.ascontiguousarray(math.prod((base[:, column] for column in np.array(choices).T), start=np.sqrt(ways)))
    if isinstance(kernel, Sum):
        return np.hstack([_features(term, points) for term in kernel.terms])
    product = np.ones((len(points), 1))
    for factor in kernel.factors:
        product = (product[:, :, None] * _features(factor, points)[:, None, :]).reshape(len(points), -1)
    return product
