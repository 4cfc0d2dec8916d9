"""Moves that change the kernel's family."""

from collections.abc import Iterator
from functools import reduce
from operator import mul

from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Constant, Exponential, Gaussian, Linear, Matern, Polynomial
from kernelfit.search.request import Scope

# The kernel that is built input by input costs one evaluation for each.
_MOST_SEPARATE_INPUTS = 16
# Beyond this a cubic has more coefficients than a table of that many inputs usually has rows.
_MOST_CUBIC_INPUTS = 3


def try_input_by_input(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """Π (1 + aⱼ kⱼ): each input's own effect, and interactions that fade with their order."""
    kit = scope.kit
    if 1 < len(kit.numeric) + len(kit.categorical) <= _MOST_SEPARATE_INPUTS:
        singles = [kit.over(Matern(nu=2.5), [j], stretch=1.5) for j in kit.numeric]
        singles += [kit.category(j, stretch=0.3) for j in kit.categorical]
        share = min(2 / len(singles), 0.5)
        yield leader.proposal.with_kernel(reduce(mul, (1 + share * single for single in singles)))


def try_smoother(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    yield leader.proposal.with_kernel(scope.kit.joint(Gaussian()))


def try_rougher(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    for family in (Matern(nu=1.5), Exponential()):
        yield leader.proposal.with_kernel(scope.kit.joint(family))


def try_scale_for_each_level(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    yield leader.proposal.with_kernel(scope.kit.joint(Matern(nu=2.5), by_level=True))


def try_polynomials(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    kit, proposal = scope.kit, leader.proposal
    # A polynomial cannot pass through every point, as a ridge of zero asks.
    if not kit.numeric or not proposal.likelihood.reading:
        return
    if len(kit.numeric) == 1 and not kit.categorical:
        # With a single input, it should be a polynomial in the user's own x.
        proposal = proposal.with_values(kernel=proposal.kernel.core)
    yield proposal.with_kernel(sum((kit.category(j) for j in kit.categorical), kit.over(Linear())))
    for degree in (2, 3) if len(kit.numeric) <= _MOST_CUBIC_INPUTS else (2,):
        yield proposal.with_kernel(kit.joint(Polynomial(degree=degree)))


def try_two_scales(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """A line under a curve, and fine detail over a smooth one."""
    kit = scope.kit
    if kit.numeric:
        yield leader.proposal.with_kernel(kit.joint(Matern(nu=2.5)) + 1.0 * kit.over(Linear()))
        yield leader.proposal.with_kernel(kit.joint(Gaussian(), 1.5) + 0.1 * kit.joint(Matern(nu=1.5), 0.2))


def try_the_mean_alone(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """A constant has no variance of its own for a stated ridge to be a share of."""
    if not scope.request.keeps_noise:
        yield scope.baseline.proposal.with_values(kernel=Constant(1.0))
