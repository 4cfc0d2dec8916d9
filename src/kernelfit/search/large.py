"""Members for a large table of several inputs, learned on all its rows: a local model, and rivals for smooth data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import mul
from typing import Any

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import spans_of
from kernelfit.data.dataset import Dataset
from kernelfit.gp import stochastic
from kernelfit.gp.learning import FittedGP, scan, space_for
from kernelfit.gp.spec import ParameterSpace
from kernelfit.kernels import Exponential, Kernel, Matern, Metric
from kernelfit.kernels.parameters import Role, one_or_each
from kernelfit.likelihoods.profile import NoiseProfile
from kernelfit.search.baseline import WORTHWHILE
from kernelfit.search.members import BaseLearner, solvers_for
from kernelfit.search.probes import Probe, keeps_up, promising
from kernelfit.search.request import Scope
from kernelfit.search.tailored import projections
from kernelfit.solvers.interface import PASS_FLOPS

# Where learning starts: the length scales in standard deviations times √inputs, and the rough term's share.
_FIRST_SCALE, _ROUGH_SHARE = 1.4, 0.1
_SCAN_STEP, _SCANNED_NOISE = 0.7, (0.02, 0.3)
# A warp matters if it adds this share to the most length scales that fit into any input's range.
_WARPED = 0.3
_FOR_ANY_KERNEL = ("auto", "dense", "cg", "low_rank", "neighbours")
# In evidence.
_MARGIN = 30.0


def takes(scope: Scope) -> bool:
    return scope.is_table and bool(scope.kit.numeric) and not scope.is_wide and scope.request.likelihood.is_conjugate


def members_of_table(ranked: Sequence[FittedGP], finalists: Sequence[FittedGP], scope: Scope) -> list[BaseLearner]:
    generator = np.random.default_rng(scope.request.seed)
    if scope.request.kernel is not None or scope.request.along or scope.request.solver not in _FOR_ANY_KERNEL:
        chosen = finalists[: scope.policy.n_members(scope.data)]
        rows = _learned_rows(scope, max(len(fit.best.vector) for fit in chosen), generator)
        fits = [_on_all_rows(fit, rows, scope) for fit in chosen]
        return promising(_members(fits, scope), Probe.of(scope, rows, generator))
    space = space_for(replace(scope.baseline.proposal, kernel=_local_kernel(scope)), scope.data)
    rows = _learned_rows(scope, len(space.centre), generator)
    local = stochastic.learn_from_groups(space, rows, _starts(space, rows), stochastic.LOCAL, scope.request.seed)
    plain = next(fit for fit in [*ranked, scope.baseline] if _is_plain(fit))
    others = [_with_scales_of(local, plain), *_structured(ranked, finalists[0], scope)]
    rivals = [_members([_on_all_rows(fit, rows, scope)], scope)[0] for fit in others]
    probe = Probe.of(scope, rows, generator)
    members = promising([*_members([local] if local.is_learned else [], scope), *rivals], probe)
    own = [each for each in members if each.fit is local]
    fits = _variations(own[-1], ranked[0], probe) if own else []
    return [
        *(replace(each, fit=fit) if fit is not local else each for each in own for fit in fits),
        *(each for each in members if each not in own),
    ]


def _structured(ranked: Sequence[FittedGP], finalist: FittedGP, scope: Scope) -> list[FittedGP]:
    """The first finalist. And if they are near the lead, the best formula and the best on principal components."""
    leader, kinds = ranked[0], [[fit for fit in ranked if fit.spec.kernel.core.n_monomials(len(scope.data.columns))]]
    if scope.has_many_inputs and scope.may_tailor:
        kinds.append(list(projections.steady(leader, replace(scope, learning=leader.data))))
    best = (max(fits, key=lambda fit: fit.evidence) for fits in kinds if fits)
    near = (fit for fit in best if fit.evidence > leader.evidence - _MARGIN)
    return [fit for fit in dict.fromkeys([finalist, *near]) if not _is_plain(fit)]


def _members(fits: Sequence[FittedGP], scope: Scope) -> list[BaseLearner]:
    flops = scope.policy.rival_flops if scope.request.solver == "auto" else PASS_FLOPS
    return [BaseLearner(fit, solver, scope, flops) for fit in fits for solver in solvers_for(fit, scope)]


def _variations(local: BaseLearner, leader: FittedGP, probe: Probe) -> list[FittedGP]:
    """With varying noise if that pays. And on the target's own scale too, where likelihood and error often disagree."""
    fit, scope = local.fit, local.scope

    def continued(**noise: Any) -> BaseLearner:
        space = space_for(fit.proposal.with_likelihood(**noise), scope.data)
        start, seed = fit.starts_for(space)[0], scope.request.seed
        further = stochastic.learn_from_groups(space, fit.data, [start], stochastic.FURTHER, seed)
        return replace(local, fit=further) if further.is_learned else local

    # The search's few rows take fine structure for noise, which may hide how the real noise varies.
    profile = leader.proposal.likelihood.profile or NoiseProfile.flat(leader.data, scope.policy.n_knots(scope.data))
    varying = local if scope.request.keeps_noise else continued(profile=profile)
    found = [varying if probe.log_density(varying) > probe.log_density(local) + WORTHWHILE else local]
    kept, own_scale = found[0].fit.proposal.likelihood.profile, scope.plain_spec.likelihood.transform
    if own_scale != fit.proposal.likelihood.transform:
        plain = continued(transform=own_scale, profile=kept)
        found += [plain] if keeps_up(plain, found[0], probe) else []
    return [each.fit for each in found]


def _local_kernel(scope: Scope) -> Kernel:
    """A smooth term and a rough one, in one learned metric."""
    kit, data = scope.kit, scope.data
    count, terms = (
        len(kit.numeric),
        [kit.over(each).with_values(length_scale=1.0) for each in (Matern(nu=2.5), Exponential())],
    )
    inner = reduce(mul, map(kit.category, kit.categorical), terms[0] + _ROUGH_SHARE * terms[1])
    sample = scope.baseline.data
    warp = kit.warp(inner, sample)
    evened = (sample.sites if warp is None else warp.transform_all(sample.sites))[:, kit.numeric]
    # An input that is nearly always the same has next to no deviation.
    deviations = np.maximum(evened.std(axis=0), [data.columns[j].span / 100 for j in kit.numeric])
    metric = Metric(
        inner,
        inputs=terms[0].inputs,
        length_scale=one_or_each(_FIRST_SCALE * np.sqrt(count) * deviations),
        centre=one_or_each(evened.mean(axis=0)),
        mixing=(0.0,) * count**2 if scope.policy.mixes(data, count) else None,
    )
    return (metric if warp is None else warp.with_values(inner=metric)).freed()


def _starts(space: ParameterSpace, rows: Dataset) -> list[Array]:
    """Down to the rows' spacing. From long length scales alone, fine structure would pass for noise."""
    places = next(slot.place for slot in reversed(space.slots) if slot.parameter.role is Role.DISTANCE)
    count, starts = places.stop - places.start, []
    for shift in np.arange(0.0, -np.log(rows.n_sites * count ** (count / 2)) / count - 1, -_SCAN_STEP):
        for noise in _SCANNED_NOISE:
            starts.append(space.with_value("reading", noise, space.centre))
            starts[-1][places] += shift
    return starts


def _learned_rows(scope: Scope, n_parameters: int, generator: np.random.Generator) -> Dataset:
    """All, unless so many parameters would flatter the scores. Then some that nothing has seen are kept for those."""
    data = scope.data
    if not scope.policy.learning_flatters(data, n_parameters):
        return data
    unseen = np.unique(data.site_of[~data.among(scope.learning or data)])
    kept = generator.permutation(unseen)[: scope.policy.unlearned_sites]
    return data.keep_sites(~np.isin(np.arange(data.n_sites), kept))


def _is_plain(fit: FittedGP) -> bool:
    """One radial family with a length scale for each input, whatever the categories."""
    kernel = fit.spec.kernel
    first, *others = kernel.core.leaves()
    is_alone = all(leaf.reads == "categories" for leaf in others) and not kernel.is_on_components
    return first.is_radial and first.reads == "numbers" and is_alone and not kernel.n_periods


def _with_scales_of(local: FittedGP, plain: FittedGP) -> FittedGP:
    """The search's few rows may not have shown which inputs matter, and may have asked for a warp by chance."""
    data, kernel = local.data, local.spec.kernel
    smooth, *others = kernel.leaves()
    metric, unlimited = next(leaf for leaf in others if leaf.core is not leaf), np.full(len(data.columns), np.inf)
    scales, warped = (
        metric.with_core(smooth).finest_scales(unlimited),
        kernel.with_core(smooth).finest_scales(unlimited),
    )
    is_numeric, spans = np.isfinite(scales), spans_of(data.columns)
    # How many more length scales the warp fits into each input's range, at its quick end.
    is_warped = (spans / warped - spans / scales).max() > _WARPED * (spans / scales).max()
    space = (
        plain.space if is_warped else space_for(replace(plain.proposal, kernel=plain.proposal.kernel.core), plain.data)
    )
    vector = plain.starts_for(space)[0]
    if len(places := space.places(Role.DISTANCE)) == is_numeric.sum():
        vector[places] = np.log(scales[is_numeric])
    return FittedGP(space, plain.data, plain.best._replace(vector=vector, curvature=None))


def _on_all_rows(fit: FittedGP, rows: Dataset, scope: Scope) -> FittedGP:
    """A formula has no neighbours, and few parameters. A period needs small steps."""
    kernel = fit.spec.kernel
    if kernel.n_periods or not any(leaf.is_radial and leaf.reads == "numbers" for leaf in kernel.leaves()):
        return fit.relearned_on(scope.learning or rows)
    # No local model looks for fine structure on behalf of a kernel that the user named.
    starts = [fit.best.vector, *(scan(fit.space, rows, fit.best.vector) if scope.request.kernel is not None else ())]
    further = stochastic.learn_from_groups(fit.space, rows, starts, stochastic.BROAD, scope.request.seed)
    return further if further.is_learned else fit
