"""Predictions of rows that the members were not given, nor their parameters either wherever that would flatter."""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array, Indices, Mask
from kernelfit.errors import InputError
from kernelfit.gp.adaptation import AdaptedGP
from kernelfit.gp.learning import FittedGP, TailoredGP, learn, space_for
from kernelfit.gp.solution import Solution
from kernelfit.kernels import Constant
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.search.leaderboard import evidence_of
from kernelfit.search.members import BaseLearner
from kernelfit.search.request import Scope
from kernelfit.search.stacking import OutOfFoldPredictions, Prior
from kernelfit.search.subsets import Scored, assign_folds, scored_readings
from kernelfit.threads import spread

_FOLDS = 5
# Beforehand, beside 1 for each tailored rival.
_FINALISTS_WEIGHT, _MEANS_WEIGHT = 2.0, 0.4
# Where a fold takes a solve of its own and units are many, it is one of this many, so that the rest is nearly all.
_SMALL_FOLDS = 10
# Steps without a fold: for a baseline from scratch, and for a finalist from there or from its own values.
_BASELINE_STEPS, _FOLD_STEPS = 16, 9
# In evidence, for each parameter. By chance it is about a half.
_PLAIN_GAIN = 5.0


class HeldOut(NamedTuple):
    """The members' evidence is that of all rows, and then that without each of the scored readings' folds."""

    predictions: OutOfFoldPredictions
    evidence: Array
    folds: Indices
    evidence_without: Sequence[Array]

    def keeping(self, members: list[bool]) -> "HeldOut":
        without = [each[members] for each in self.evidence_without]
        return HeldOut(self.predictions.keeping(members), self.evidence[members], self.folds, without)


def by_relearning(members: Sequence[BaseLearner], scope: Scope, baseline: FittedGP) -> HeldOut:
    """Leave-one-out with parameters that were learned on all rows has already seen the row that it leaves out.

    So they are learned again without each fold. Each row of the fold is then predicted from all other rows with those
    parameters, and the score is neither flattered nor that of a smaller table.
    """
    fits, generator = [member.fit for member in members], np.random.default_rng(scope.request.seed)
    data = fits[0].data
    folds, everything = assign_folds(data, scope.policy.n_folds(data), generator), np.ones(data.n_readings, dtype=bool)
    scored = scored_readings(everything, everything, scope.misses, scope.policy.scored_readings, generator)
    fold_of = folds[data.site_of[scored.readings]]
    # A table that was searched whole can settle on a pattern in its noise, which a fold would never leave.
    starts_afresh = baseline.data is data and not _is_plain_to_see(baseline, scope)

    def without(fold: int) -> tuple[Array, list[Distribution]]:
        rest = data.keep_sites(folds != fold)
        fresh = cache(partial(learn, baseline.space, rest, steps=_BASELINE_STEPS))

        def relearned(fit: FittedGP) -> FittedGP:
            if isinstance(fit, TailoredGP):
                return fit.recipe(rest)
            if not starts_afresh:
                return fit.continued(rest, _FOLD_STEPS)
            return (
                fresh()
                if fit.space is baseline.space
                else learn(fit.space, rest, fresh().starts_for(fit.space), _FOLD_STEPS, like=fit)
            )

        again = list(map(relearned, fits))
        readings = scored.readings[fold_of == fold]
        return evidence_of(again), [_solved(*pair).held_out(readings) for pair in zip(again, fits, strict=True)]

    count = int(folds.max()) + 1
    results = spread(without, range(count), scope.policy.is_threaded(data))
    evidence, by_fold = zip(*progress.track("validate", results, count), strict=True)
    distributions = [Distribution.joined(parts, fold_of) for parts in zip(*by_fold, strict=True)]
    return HeldOut(_gathered(fits, scope, scored, distributions), evidence_of(fits), fold_of, evidence)


def _solved(again: FittedGP, fit: FittedGP) -> Solution:
    """On all the rows. A user's own shape may end just past its valid range, which a fold need not show."""
    try:
        return again.solve(fit.data, rescale=False)
    except InputError as error:
        if error.remark.key != "kernel_indefinite":
            raise
        return fit.solve(fit.data, rescale=False)


def _is_plain_to_see(baseline: FittedGP, scope: Scope) -> bool:
    """Whether the rows are many, and the plainest model gains far more over their mean than its parameters could."""
    data = baseline.data
    if data.n_units < scope.policy.balance_sites:
        return False
    flat = learn(space_for(baseline.proposal.with_values(kernel=Constant(1.0)), data), data, steps=_FOLD_STEPS)
    return baseline.evidence - flat.evidence > _PLAIN_GAIN * len(baseline.best.vector)


def by_solving(members: Sequence[BaseLearner], scope: Scope) -> HeldOut:
    """With the parameters as they are, by each solver's own leave-one-out, or else by a solve without each fold.

    An adaptive kernel has a parameter for every few rows, so it is always learned again without each fold.
    """
    data, policy, generator = scope.data, scope.policy, np.random.default_rng(scope.request.seed)
    is_direct = data.stream is None and (data.batches is None or all(each.solver == "dense" for each in members))
    count = _FOLDS if is_direct or data.n_units <= _SMALL_FOLDS * policy.scored_units else _SMALL_FOLDS
    folds = assign_folds(data, count, generator)
    needed = count if is_direct else min(math.ceil(count * policy.scored_units / data.n_units), folds.max() + 1)
    wanted: Mask = (folds < needed)[data.site_of]
    fixed = [each.fit for each in members if not isinstance(each.fit, AdaptedGP)]
    flatters = policy.learning_flatters(data, max((len(fit.best.vector) for fit in fixed), default=0))
    learned = [scope.learning or data, *(fit.data for fit in fixed)]
    fair = ~np.any([data.among(part) for part in learned], axis=0) if flatters else wanted
    by_neighbours = any(each.solver == "neighbours" for each in members)
    most = min(policy.scored_readings, policy.readings_scored_by_neighbours if by_neighbours else data.n_readings)
    scored = scored_readings(wanted, fair, scope.misses, most, generator)
    fold_of = folds[data.site_of[scored.readings]]

    def by_adapting(fit: AdaptedGP, fold: int) -> Distribution:
        again = fit.recipe(data.keep_sites(folds != fold))
        return again.solve(data, rescale=False).held_out(scored.readings[fold_of == fold])

    def held_out(member: BaseLearner) -> Distribution:
        if isinstance(member.fit, AdaptedGP):
            return Distribution.joined(list(spread(partial(by_adapting, member.fit), range(needed), True)), fold_of)
        if is_direct:
            return member.solution.held_out(scored.readings)
        solutions = ((fold, member.solve(data.without_sites(folds == fold))) for fold in range(needed))
        return Distribution.joined(
            [each.predict(data, scored.readings[fold_of == fold]) for fold, each in solutions], fold_of
        )

    distributions = list(progress.track("validate", map(held_out, members), len(members)))
    predictions = _gathered([each.fit for each in members], scope, scored, distributions)
    if not fixed:
        evidence = evidence_of([each.fit for each in members])
        return HeldOut(predictions, evidence, fold_of, [evidence] * needed)
    # Members were learned on different rows, so their held-out densities stand for their evidence.
    densities = predictions.log_densities(predictions.calibration()) * predictions.shares
    without = [densities[:, fold_of != fold].sum(axis=1) for fold in range(needed)]
    return HeldOut(predictions, densities.sum(axis=1), fold_of, without)


def _gathered(
    fits: Sequence[FittedGP], scope: Scope, scored: Scored, members: list[Distribution]
) -> OutOfFoldPredictions:
    is_stated = fits[0].spec.is_stated("amplitude")
    is_sharp = any(isinstance(fit, AdaptedGP) and (fit.gain > 0 or fit.data.lone) for fit in fits)
    prior = _prior(fits) if scope.may_tailor and scope.policy.is_nested(scope.data) else None
    return OutOfFoldPredictions(scope.data, scored, members, scope.policy, is_stated, is_sharp, prior)


def _prior(fits: Sequence[FittedGP]) -> Prior:
    """The search's finalists are variations on one model, so they share one weight. The mean is not one of those."""
    is_tailored = np.array([isinstance(fit, TailoredGP) for fit in fits])
    weights = np.where(is_tailored, 1.0, _FINALISTS_WEIGHT / max((~is_tailored).sum(), 1))
    weights = np.where([fit.spec.kernel.is_constant for fit in fits], np.minimum(weights, _MEANS_WEIGHT), weights)
    return Prior(weights, np.array([isinstance(fit, TailoredGP) and fit.is_steady for fit in fits]))
