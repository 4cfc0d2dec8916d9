"""Carrying a curve on beyond its data, by what its own course shows.

From every place along the curve we ask how much of the slope there carried on over each distance, and what that
missed by. So a line goes on, a curve that has been levelling off does so, and a rough one stays where it is.
"""

from dataclasses import replace

import numpy as np

from kernelfit.arrays import Array
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.extrapolation import Edge, Tail
from kernelfit.model.insight import slope_deviation

# The curve is taken at so many even steps. Slopes are over each of the windows, and looked ahead by each distance.
_STEPS, _WINDOWS = 256, np.array([3, 12, 48])
_AHEAD = np.array([0, 1, 2, 4, 8, 16, 32, 48, 64, 96, 128])
_JUDGED = 32
# However well the rule held within the data, the move that it predicts may be off by this share.
_DOUBT = 0.25
# The chance that a floor which was only guessed is none, and its height as a share of the curve's lowest value.
_NO_FLOOR, _FLOOR_SHARE = 0.25, 0.01
# Members are followed until they have grown this unsure, as a share of the curve's range.
_UNSURE = 0.01


def tails(ensemble: Ensemble, low: float, high: float, stated: TargetTransform, floor_is_guess: bool) -> list[Tail]:
    """`stated` is the target's own scale within the user's bounds, or the log scale if they asked for that."""
    leader, grid = ensemble.members[0].transform, np.linspace(low, high, _STEPS + 1)[:, None]
    if not np.ptp(typical := ensemble.typical(grid)):
        return []
    scales = [stated]
    if leader.is_logarithm and not stated.is_logarithm and typical.min() > 0:
        scales.append(leader.unlimited())
    floor = stated.lower
    if floor is None and (leader.lower is not None or leader.is_logarithm):
        floor = _FLOOR_SHARE * max(float(typical.min()), 0.0)
    found = []
    for side, points in ((-1.0, grid[::-1]), (1.0, grid)):
        options = [_tail(ensemble, Edge(float(points[-1, 0]), side), points, scale) for scale in scales]
        # The better scale is the one that is surer of what lies a little way on.
        best = min(options, key=lambda tail: float(np.ptp(_span(tail))))
        if not best.transform.is_logarithm:
            best = replace(best, transform=replace(best.transform, lower=floor))
        if floor_is_guess and floor != stated.lower and not stated.is_logarithm:
            found += [replace(best, weight=1 - _NO_FLOOR), replace(options[0], weight=_NO_FLOOR)]
        else:
            found.append(best)
    return found


def _span(tail: Tail) -> Array:
    place = int(np.searchsorted(_AHEAD, _JUDGED))
    return tail.transform.backward(tail.means[place] + np.array([-1, 1]) * tail.deviations[place])


def _tail(ensemble: Ensemble, edge: Edge, points: Array, scale: TargetTransform) -> Tail:
    """The points run toward the edge."""
    typical, there = ensemble.typical(points), ensemble.predictive(points[-1:])
    curve, step = (
        scale.forward(np.maximum(typical, 1e-300) if scale.is_logarithm else typical),
        abs(points[1, 0] - points[0, 0]),
    )
    gain = 1 / typical[-1] if scale.is_logarithm else 1.0
    ends = np.repeat(points[-1:], len(_WINDOWS), axis=0)
    doubts = gain * slope_deviation(ensemble, points[-1 - _WINDOWS], ends, _WINDOWS.astype(np.float64))
    courses = [_course(curve, window, doubt) for window, doubt in zip(_WINDOWS.tolist(), doubts.tolist(), strict=True)]
    moves, variances = min(courses, key=lambda course: course[1][np.searchsorted(_AHEAD, _JUDGED)])
    own, noisy = (float(gain * there.std(noise)[0]) ** 2 for noise in (False, True))
    start = curve[-1] if scale.is_logarithm else there.mean[0]
    deviations = np.sqrt(own + variances)
    return Tail(
        edge, 1.0, _fade(ensemble, edge, step, typical), scale, step * _AHEAD, start + moves, deviations, noisy - own
    )


def _course(curve: Array, window: int, doubt: float) -> tuple[Array, Array]:
    """The move to each distance ahead, and its variance. `doubt` is the standard deviation of the last slope."""
    slopes = (curve[window:] - curve[:-window]) / window
    # A slope that the data leaves in doubt is drawn toward none.
    slope = slopes[-1] * max(1 - doubt**2 / (slopes[-1] ** 2 + 1e-300), 0.0)
    reaches, misses = np.zeros((2, len(_AHEAD)))
    for place, ahead in enumerate(_AHEAD[1:].tolist(), start=1):
        before, changes = slopes[:-ahead], curve[window + ahead :] - curve[window:-ahead]
        # Places count more as they are nearer the edge, and a steep stretch no more than a gentle one.
        nearness = np.linspace(0, 1, len(before) + 1)[1:] ** 2
        weights = nearness / (before**2 + slopes[-1] ** 2 + doubt**2 + 1e-300)
        reach = (weights * before) @ changes / ((weights * before) @ before + 1e-300)
        reaches[place] = np.clip(reach, reaches[place - 1], reaches[place - 1] + ahead - _AHEAD[place - 1])
        by_rule = np.average((changes - reaches[place] * before) ** 2, weights=nearness)
        misses[place] = min(by_rule, np.average(changes**2, weights=nearness))
    moves = reaches * slope
    variances = np.maximum.accumulate(misses + (reaches * doubt) ** 2 + (_DOUBT * moves) ** 2)
    # Far out, doubt keeps growing at least as a random walk's does.
    variances[-1] = max(variances[-1], variances[-2] * _AHEAD[-1] / _AHEAD[-2])
    return moves, variances


def _fade(ensemble: Ensemble, edge: Edge, step: float, curve: Array) -> float:
    """An adaptive member stands still beyond its knots, so it is not followed at all."""
    if any(member.kernel.core.diffusion is not None for member in ensemble.members):
        return step / 10
    deviations = ensemble.predictive(edge.place + edge.side * step * _AHEAD[:, None]).std(noise=False)
    growth = np.maximum.accumulate(deviations - deviations[0])
    return step * float(np.interp(_UNSURE * np.ptp(curve), growth, _AHEAD).clip(1, _JUDGED))
