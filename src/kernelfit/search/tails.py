"""Carrying a curve on beyond its data, by what its own course shows.

From every place along the curve we ask how much of the slope there carried on over each distance, and what that
missed by. So a line goes on, a curve that has been levelling off does so, and a rough one stays where it is.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.extrapolation import Edge, Tail
from kernelfit.model.insight import slope_deviation

# The curve is taken at so many even steps, and its slopes over each of these windows.
_STEPS, _WINDOWS = 256, np.array([3, 12, 48])
# In those steps: the distances that the curve itself can show, the one by which rules are judged, and those beyond.
_SEEN, _JUDGED = np.array([0, 1, 2, 4, 8, 16, 32, 48, 64, 96, 128]), 6
_AHEAD = np.append(_SEEN, 128 * 1.25 ** np.arange(1, 28))
# A place counts by this power of its nearness to the edge.
_NEARNESS = 3
# However well the rule held within the data, the move that it predicts may be off by this share.
_DOUBT = 0.25
# Unless the leader is on the log scale, that must leave this much less unexplained. With proportional scatter, the
# plain scale must.
_LOG_ADVANTAGE = 0.25
# The leader's own log scale stays if it leaves less than this.
_WELL = 0.05
# Over a smaller ratio of its values, a curve cannot show that it is an exponential.
_LOG_RANGE = 5.0
# The least chance that a floor which was only guessed is none, and its height as a share of the curve's lowest value.
_NO_FLOOR, _FLOOR_SHARE, _SURE = 0.25, 0.01, 0.95
# Members are followed until they have grown this unsure, as a share of the curve's range.
_UNSURE = 0.01
_TINY, _MOST_LOGS = 1e-300, 200.0


class _Course(NamedTuple):
    """The move to each distance ahead and its variance, and the share of the curve's own moves that the rule missed."""

    moves: Array
    variances: Array
    unexplained: float


def tails(
    ensemble: Ensemble, low: float, high: float, stated: TargetTransform, floor_is_guess: bool, is_proportional: bool
) -> list[Tail]:
    """`stated` is the target's own scale within the user's bounds, or the log scale if they asked for that.

    Scatter that `is_proportional` to the readings shows a floor, as long as the curve keeps to the log scale.
    """
    leader, grid = ensemble.members[0].transform, np.linspace(low, high, _STEPS + 1)[:, None]
    if not np.ptp(typical := ensemble.typical(grid)):
        return []
    floor = stated.lower
    if floor is None and (leader.lower is not None or leader.is_logarithm):
        floor = _FLOOR_SHARE * max(float(typical.min()), 0.0)
    found = []
    for side in (-1, 1):
        end = _End(ensemble, Edge(float(grid[::side][-1, 0]), side), grid[::side], typical[::side])
        free, unexplained = end.tail(stated)
        best = replace(free, transform=replace(stated, lower=floor))
        if 0 < _LOG_RANGE * typical.min() < typical.max() and not stated.is_logarithm:
            scale = replace(stated, kind="log", unit=float(typical.max())).unlimited()
            logarithmic, less = end.tail(scale)
            advantage = (1 / _LOG_ADVANTAGE if is_proportional else 1) if leader.is_logarithm else _LOG_ADVANTAGE
            best = logarithmic if less < max(unexplained * advantage, _WELL * leader.is_logarithm) else best
        is_shown = best.transform.is_logarithm and is_proportional
        if (
            not floor_is_guess
            or is_shown
            or floor == stated.lower
            or stated.is_logarithm
            or best.means[-1] > best.means[0]
        ):
            found.append(best)
        else:
            # It is the less likely, the more surely the curve is heading through it.
            chance = max(float(ndtr(-free.means / (free.deviations + _TINY)).max()), _NO_FLOOR)
            found += [replace(best, weight=1 - chance), replace(free, weight=chance)] if chance < _SURE else [free]
    return found


def tails_of_law(ensemble: Ensemble, data: Dataset) -> list[Tail]:
    """A line on log scales goes on straight. It is as unsure as the bend that its readings cannot rule out."""
    leader, ends = ensemble.members[0], data.sites[[0, -1]]
    low, high = leader.kernel.embed(ends)[:, 0]
    # Along the law's own axis, with the data between 0 and 1.
    along = (leader.kernel.embed(data.points(data.is_exact))[:, 0] - low) / (high - low)
    bend, readings = 0.0, leader.transform.forward(data.measured[data.is_exact])
    if len(np.unique(along)) > 3:
        coefficients, covariance = np.polyfit(
            along, readings, 2, w=np.sqrt(data.reading_weights[data.is_exact]), cov=True
        )
        bend = float(np.sqrt(coefficients[0] ** 2 + covariance[0, 0]))
    first, last = leader.transform.forward(ensemble.typical(ends))
    is_logarithmic = "logarithm" in leader.kernel.traits()
    step = float(np.ptp(np.log(ends) if is_logarithmic else ends)) / _STEPS
    found = []
    for side, end, start in ((-1, ends[0], first), (1, ends[1], last)):
        away = side * step * _AHEAD[:, None]
        places = end * np.exp(away.clip(-_MOST_LOGS, _MOST_LOGS)) if is_logarithmic else end + away
        spans = np.abs(leader.kernel.embed(places) - leader.kernel.embed(end[None]))[:, 0] / abs(high - low)
        moves, there = side * spans * (last - first), leader.predictive(end[None])
        # A bend may slow the law, but is not taken to turn it round. A logarithm is seldom more than a fair stand-in.
        missed = np.minimum(bend * spans * (spans + 1), np.abs(moves) / 2)
        missed = missed if leader.transform.is_unlimited else np.maximum(missed, np.abs(moves) / 2)
        deviations = np.sqrt(there.curve_variance * (1 + 2 * spans) ** 2 + missed**2)
        course = step * _AHEAD, start + moves, deviations, float(there.noise_variance[0])
        edge = Edge(float(end[0]), side, is_logarithmic)
        if not leader.transform.is_unlimited or first > last:
            # The law has no value at zero, as for the blank of a dose and response. The curve there is only a guess.
            edge = replace(edge, to_zero=step * _SEEN[_JUDGED])
        found.append(Tail(edge, 1.0, step, leader.transform, *course))
    return found


class _End:
    """The points, and the curve's values at them, run toward the edge."""

    def __init__(self, ensemble: Ensemble, edge: Edge, points: Array, curve: Array) -> None:
        self._edge, self._curve, self._step = edge, curve, abs(float(points[1, 0] - points[0, 0]))
        self._there = ensemble.predictive(points[-1:])
        ends = np.repeat(points[-1:], len(_WINDOWS), axis=0)
        self._doubts = slope_deviation(ensemble, points[-1 - _WINDOWS], ends, _WINDOWS.astype(np.float64))
        # An adaptive member stands still beyond its knots, so it is not followed at all.
        self._fade = self._step / 10
        if all(member.kernel.core.diffusion is None for member in ensemble.members):
            deviations = ensemble.predictive(edge.place + edge.side * self._step * _SEEN[:, None]).std(noise=False)
            growth = np.maximum.accumulate(deviations - deviations[0])
            self._fade = self._step * float(np.interp(_UNSURE * np.ptp(curve), growth, _SEEN).clip(1, _SEEN[_JUDGED]))

    def tail(self, scale: TargetTransform) -> tuple[Tail, float]:
        curve, gain = scale.forward(self._curve), 1 / float(self._curve[-1]) if scale.is_logarithm else 1.0
        windows = zip(_WINDOWS.tolist(), (gain * self._doubts).tolist(), strict=True)
        course = min((_course(curve, *each) for each in windows), key=lambda each: float(each.variances[_JUDGED]))
        own, noisy = (float(gain * self._there.std(noise)[0]) ** 2 for noise in (False, True))
        means = (curve[-1] if scale.is_logarithm else self._there.mean[0]) + course.moves
        along = self._step * _AHEAD, means, np.sqrt(own + course.variances), max(noisy - own, 0.0)
        return Tail(self._edge, 1.0, self._fade, scale, *along), course.unexplained


def _course(curve: Array, window: int, doubt: float) -> _Course:
    """`doubt` is the standard deviation of the last slope."""
    slopes = (curve[window:] - curve[:-window]) / window
    # A slope that the data leaves in doubt is drawn toward none.
    slope = slopes[-1] * max(1 - doubt**2 / (slopes[-1] ** 2 + _TINY), 0.0)
    reaches, misses, unexplained = np.zeros((3, len(_SEEN)))
    for place, ahead in enumerate(_SEEN[1:].tolist(), start=1):
        before, changes = slopes[:-ahead], curve[window + ahead :] - curve[window:-ahead]
        nearness = np.linspace(0, 1, len(before) + 1)[1:] ** _NEARNESS
        # A steep stretch counts for no more than a gentle one.
        sizes = before**2 + slopes[-1] ** 2 + doubt**2
        weights = nearness / (sizes / (sizes.max() + _TINY) + 1e-12)
        reach = (weights * before) @ changes / ((weights * before) @ before + _TINY)
        reaches[place] = np.clip(reach, reaches[place - 1], reaches[place - 1] + ahead - _SEEN[place - 1])
        squares = (changes - reaches[place] * before) ** 2
        misses[place] = min(np.average(squares, weights=nearness), np.average(changes**2, weights=nearness))
        unexplained[place] = min(weights @ squares / (weights @ changes**2 + _TINY), 1.0)
    # Farther on, the reach grows or tapers as it last did, and misses add up as a random walk's steps do.
    rates = np.diff(reaches[-3:]) / np.diff(_SEEN[-3:])
    taper = min(rates[1] / (rates[0] + _TINY), 1.0) ** (
        (_AHEAD[len(_SEEN) :] - _SEEN[-2]) / (_SEEN[-1] - _SEEN[-2]) - 1
    )
    reaches = np.append(reaches, reaches[-1] + np.cumsum(rates[1] * taper * np.diff(_AHEAD[len(_SEEN) - 1 :])))
    misses = np.append(misses, misses.max() * _AHEAD[len(_SEEN) :] / _SEEN[-1])
    doubted = np.maximum(np.interp(_AHEAD, _SEEN, unexplained), _DOUBT**2) * (reaches * slope) ** 2
    # A curve that was still moving lately may not be levelling off as soon as it seems to.
    doubted += (_DOUBT * (curve[-1] - curve[-1 - _WINDOWS[-1]]) / _WINDOWS[-1] * np.minimum(_AHEAD, _STEPS)) ** 2
    variances = np.maximum.accumulate(misses + (reaches * doubt) ** 2 + doubted)
    return _Course(reaches * slope, variances, float(unexplained[_JUDGED:].mean()))
