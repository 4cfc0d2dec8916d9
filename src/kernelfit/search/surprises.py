"""What becomes of a reading that is far from the rest.

It is set aside only on positive evidence: its replicates contradict it, a slipped point or sign puts it on the curve,
or it is a spike in a dense scan. Otherwise an adaptive curve goes through it. Where there is none, or where wild
readings are common, it counts as far out in a heavy tail.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data.dataset import Dataset
from kernelfit.gp.process import GaussianProcess
from kernelfit.likelihoods.sites import stated_variances, summarise
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.search.hits import isolation
from kernelfit.search.periods import periods, series
from kernelfit.search.request import Scope
from kernelfit.search.scan import FAR, RAISED, Scan

# Errors of the curve count less than noise does, since a real peak surprises a smooth model too.
_CURVE_ALLOWANCE = 6.0
# A slipped sign or decimal point, which is taken as the cause if it brings a reading within so many deviations of
# the curve, and within this share of it.
_SLIPS, _MENDED, _NEAR = np.array([-1, 1e-3, 1e-2, 0.1, 10, 100, 1000]), 4, 0.35
# With no neighbour to vouch for the curve, those deviations must span less than this share of it.
_PINNED = 1.5
# A wild reading has the weight that Student's t with this ν gives it.
_FREEDOM, _WILDEST = 4.0, 1e6
# Tails are heavy if readings stand out, but not far, more often than at this rate and beyond this chance.
_ORDINARY_RATE, _CHANCE = 0.005, 1e-3
# Or if so many stand far out. Either way both sides must have their share, since lines all point one way.
_SEVERAL, _LESSER_SIDE = 3, 0.2
# With fewer turns than this, an adaptive curve follows a cycle as well as a periodic one does.
_MANY_TURNS = 4


class Surprise(NamedTuple):
    """Some readings, against a process that they did not bend."""

    errors: Array  # In the user's units.
    scores: Array  # In standard deviations, with their signs.
    is_slip: Mask
    is_pinned: Mask  # Whether the process is so sure there that a slip would hardly fit by chance.

    @classmethod
    def of(cls, process: GaussianProcess, data: Dataset, readings: Indices) -> "Surprise":
        points, values, forward = data.points(readings), data.measured[readings], process.transform.forward
        median = process.median(points)
        # A stated error is taken where the curve is, as a slipped value would misplace it on the model's scale.
        expected = process.predictive(points, stated_variances(data, process.transform, readings, at=median))
        certainty = np.ones(len(readings)) if data.certainty is None else data.certainty[readings]
        deviations = np.sqrt(expected.noise_variance / certainty + _CURVE_ALLOWANCE * expected.curve_variance + 1e-300)
        low, high = process.transform.backward(expected.mean + _MENDED * np.outer([-1, 1], deviations))
        scores, is_pinned = (forward(values) - expected.mean) / deviations, high - low < _PINNED * np.abs(median)
        if process.transform.kind == "sqrt":
            # Noise takes a small value below zero, where a scale that was learned without it cannot follow.
            scores = np.where(np.isfinite(scores), scores, _MENDED * (values - median) / (high - median + 1e-300))
        # Where a blank matters more than the noise does, it is likelier to have been guessed wrongly.
        return cls(values - median, scores, _are_slips(values, median, low, high) & (certainty > 1 / 2), is_pinned)


def _are_slips(values: Array, curve: Array, low: Array, high: Array) -> Mask:
    """Whether a slip would put each between its limits, and so near the curve that this is unlikely to be chance."""
    mended = values * _SLIPS[:, None]
    return np.asarray(((low < mended) & (mended < high) & (np.abs(mended - curve) < _NEAR * np.abs(curve))).any(axis=0))


def slipped_ends(data: Dataset) -> Indices:
    """The readings at either end of a curve that a slip would put on the line through the next two sites."""
    inward = np.array([[0, 1, 2], [-1, -2, -3]]).T
    x, means = data.sites[inward, 0], summarise(data, TargetTransform()).means[inward]
    line = means[1] + (means[2] - means[1]) * (x[0] - x[1]) / (x[2] - x[1])
    ends = inward[0, _are_slips(means[0], line, np.full(2, -np.inf), np.full(2, np.inf))] % data.n_sites
    return np.flatnonzero(np.isin(data.site_of, ends) & (data.counts[data.site_of] == 1))


def judged(scope: Scope, far: Mask, process: GaussianProcess, without: Callable[[Mask], GaussianProcess]) -> Dataset:
    """The table less what is set aside, with marks on what is wild or lone. `without` learns on fewer rows."""
    table, readings = scope.data, np.flatnonzero(far)
    (aside, is_backed), scores = np.zeros((2, table.n_readings), dtype=bool), np.zeros(table.n_readings)
    is_scan, is_dense, is_heavy = scope.is_curve and table.stream is None, scope.policy.is_dense(table), False
    may_slip = np.ones(table.n_readings, dtype=bool)
    if is_scan and table.n_sites >= scope.policy.scan_sites:
        aside, scores, spikes, may_slip = _by_scanning(table, process.transform, len(readings) > 0)
        is_heavy = scope.request.is_pooled or _are_common(scores * ~aside)
        is_dense = is_dense and spikes is not None and not is_heavy
        aside = aside | spikes if is_dense and spikes is not None else aside
    if len(readings):
        surprise, sites = Surprise.of(process, table, readings), table.site_of[readings]
        is_spike = np.full(len(readings), is_dense)
        if is_scan:
            is_spike &= ~np.isin(sites, [0, table.n_sites - 1]) & (scores[readings] != 0)
            is_backed[readings] = _have_shoulders(table, far, np.sign(surprise.scores), without)
            is_backed[readings] |= _lie_between(table, sites)
        may_slip[readings] &= surprise.is_pinned | (isolation(scope, sites) == 0)
        is_outvoted = 2 * np.bincount(table.site_of, far)[sites] <= table.counts[sites]
        aside[readings] |= is_outvoted | ((is_spike | (surprise.is_slip & may_slip[readings])) & ~is_backed[readings])
        # On a log scale that was learned without it, a reading of zero is infinitely far off.
        scores[readings] = surprise.scores.clip(-_WILDEST, _WILDEST)
    if not scope.may_adapt:
        # A smooth kernel has only its own verdict to go by.
        return _with_heavy_tails(table, scores * far * ~aside).keep_readings(~aside)
    scores[is_backed] = 0.0
    # At either end the curve may really leave, as it does at a breakdown, and the models can follow that unaided.
    is_far = (np.abs(scores) > FAR) & (table.site_of > 0) & (table.site_of < table.n_sites - 1)
    if not (is_lone := is_far & ~aside).any() and not is_heavy:
        return table.keep_readings(~aside)
    if is_heavy or _on_both_sides(scores[is_far], _SEVERAL) or _has_cycle(scope, scores):
        return _with_heavy_tails(table, scores * ~aside).keep_readings(~aside)
    return replace(table, lone=tuple(table.points(is_lone)[:, 0].tolist())).keep_readings(~aside)


def _with_heavy_tails(table: Dataset, scores: Array) -> Dataset:
    weights = table.reading_weights * np.minimum((_FREEDOM + 1) / (_FREEDOM + scores**2), 1.0)
    return replace(table, weights=weights) if scores.any() else table


def _by_scanning(table: Dataset, transform: TargetTransform, has_far: bool) -> tuple[Mask, Array, Mask | None, Mask]:
    """For each reading: whether it has slipped, its score if it stands alone, whether it is a spike, and may be a slip.

    Skewed noise makes readings stand out that on the model's scale do not, so both scales must agree.
    """
    holds_all = np.isfinite(transform.forward(table.measured)).all()
    scales = [TargetTransform(), transform] if holds_all else [TargetTransform()]
    scans = [Scan(summarise(table, each).means) for each in dict.fromkeys(scales)]
    own, is_single = scans[0], table.counts == 1
    is_lone = np.logical_and.reduce([is_single, *(scan.is_lone for scan in scans)])
    scores = is_lone * np.sign(own.scores) * np.min([np.abs(scan.scores) for scan in scans], axis=0)
    scores *= FAR / own.far
    slipped, places = np.zeros(table.n_sites, dtype=bool), np.flatnonzero(np.abs(own.scores) > FAR)
    reach, level = _MENDED * own.noise[places], own.level[places]
    slipped[places] = _are_slips(own.values[places], level, level - reach, level + reach)
    may_slip, is_like_slip = np.ones(table.n_sites, dtype=bool), np.zeros(table.n_sites, dtype=bool)
    is_like_slip[places] = _are_slips(own.values[places], level, level - np.inf, level + np.inf)
    for side in (-1, 1) if len(places) else ():
        # Among lines of all heights, one that is ten times the background is chance.
        may_slip[side * own.scores > 0] = not own.has_lines(side, is_like_slip)
    slipped &= may_slip & (np.abs(scores) > FAR)
    spikes = own.spikes() if has_far or (np.abs(own.scores) > own.far).any() else None
    spikes = None if spikes is None else spikes & is_single & (np.abs(scans[-1].scores) > RAISED)
    sites = table.site_of
    return slipped[sites], scores[sites], None if spikes is None else spikes[sites], may_slip[sites]


def _lie_between(table: Dataset, sites: Indices) -> Mask:
    """A reading between the values on either side of it is on a slope that is too steep for the model."""
    before, own, after = summarise(table, TargetTransform()).means.take([sites - 1, sites, sites + 1], mode="clip")
    return np.asarray((own - before) * (after - own) > 0)


def _has_cycle(scope: Scope, scores: Array) -> bool:
    """No adaptive curve has cycles, so a series that does cannot go through one reading and leave the rest alone."""
    ordinary = scope.data.keep_readings(np.abs(scores) <= FAR)
    x, means = series(ordinary, TargetTransform(), scope.policy)
    return any(min(guess) < np.ptp(x) / _MANY_TURNS for guess in periods(x[:, 0], means, scope.policy)[:1])


def _are_common(scores: Array) -> bool:
    """A rough curve has readings that just stand out, but hardly any that stand well out."""
    moderate = scores[(scores != 0) & (np.abs(scores) <= FAR)]
    if not _on_both_sides(moderate, _SEVERAL) or np.count_nonzero(np.abs(scores) > (RAISED + FAR) / 2) < _SEVERAL:
        return False
    return bool(pdtrc(len(moderate) - 1, _ORDINARY_RATE * len(scores)) < _CHANCE)


def _on_both_sides(scores: Array, least: int) -> bool:
    return len(scores) >= least and bool(_LESSER_SIDE <= np.mean(scores > 0) <= 1 - _LESSER_SIDE)


def _have_shoulders(table: Dataset, far: Mask, sides: Array, without: Callable[[Mask], GaussianProcess]) -> Mask:
    """For each far reading, whether a site beside it leans its way, seen by a process that has neither."""
    beside = table.site_of[far, None] + np.array([-1, 1])
    is_beside = np.isin(table.site_of, beside) & ~far
    readings = np.flatnonzero(is_beside)
    process = without(far | is_beside)
    expected = process.predictive(table.points(readings), stated_variances(table, process.transform, readings))
    leans = np.sign(process.transform.forward(table.measured[readings]) - expected.mean)
    leans *= expected.normal_scores(table.measured[readings])
    totals, counts = (np.bincount(table.site_of[readings] + 1, each, table.n_sites + 2) for each in (leans, None))
    lean = (sides[:, None] * totals[beside + 1] / np.maximum(counts[beside + 1], 1)).max(axis=1)
    # A neighbour that is itself far on that side is the plainest shoulder. Only the scan can tell a pair of spikes.
    far_sides = np.bincount(table.site_of[far] + 1, sides, table.n_sites + 2)
    return np.asarray((lean > RAISED) | (sides[:, None] * far_sides[beside + 1] > 0).any(axis=1))
