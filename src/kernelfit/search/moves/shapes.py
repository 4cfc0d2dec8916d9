"""Moves that keep the kernel, and change the inputs, the noise or the target's scale."""

from collections.abc import Iterator

from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.likelihoods.profile import NoiseProfile
from kernelfit.search.request import Scope


def try_warp(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """Or try without, where uneven inputs gave the baseline one."""
    kernel = leader.proposal.kernel
    if leader.data.n_sites >= scope.policy.warp_sites:
        other = scope.kit.warp(kernel, leader.data) if kernel is kernel.core else kernel.core
        if other is not None:
            yield leader.proposal.with_values(kernel=other)


def try_varying_noise(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    if not scope.request.keeps_noise and leader.data.n_readings >= scope.policy.varying_noise_readings:
        yield leader.proposal.with_likelihood(profile=NoiseProfile.flat(leader.data, scope.policy.n_knots(leader.data)))


def try_other_transforms(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """A transform that lost with the baseline's kernel may win with the leader's."""
    is_law = set(leader.spec.kernel.traits()) - {"warp"} or leader.spec.likelihood.transform.is_unlimited
    if leader.proposal.kernel.core != scope.baseline.proposal.kernel.core and not is_law:
        for baseline in scope.baselines[1:]:
            yield leader.proposal.with_likelihood(transform=baseline.spec.likelihood.transform)
