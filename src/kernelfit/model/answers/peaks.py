"""The position, height, width and area of each peak and dip that the posterior is sure of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.model.answers import profiles
from kernelfit.model.answers.section import Section
from kernelfit.model.answers.turns import Feature, crossings, features
from kernelfit.model.estimate import Estimate, sure_score, tail_of

# In half widths: how far a peak is followed, how far a neighbour's core reaches, and where places lie close together.
_REACH, _NEIGHBOUR_REACH, _CORE = 9.0, 4.0, 2.5
_EVEN_PLACES, _CORE_PLACES, _NEIGHBOUR_PLACES, _MOST_NEIGHBOURS = 50, 41, 15, 6
# The curve is back on its baseline within so many standard deviations, and the peak ends this much farther out.
_ON_BASELINE, _PAST_THE_FOOT = 2.5, 1.3
# A profile is at most this many times as high as the curve shows, and a height at least so many standard deviations.
_UNSEEN, _CLEAR = 1.25, 3.0
# Of its prominence. A turn that is less than this above its baseline is only the corner of a jump.
_LEAST_SHARE = 0.25


@dataclass(frozen=True)
class Peak:
    """Above its local baseline. The width is at half height. A dip has a negative height and area.

    `by` is "profile" if it was measured through pseudo-Voigt profiles, whose area includes the wings, or "outline".
    """

    position: Estimate
    height: Estimate
    width: Estimate
    area: Estimate
    by: str


def features_of(section: Section) -> list[Feature]:
    return features(section.outline, sure_score(section.ensemble.freedom))


def peaks(section: Section, level: float, most: int | None = None) -> list[Peak]:
    """By position. With `most`, only the most prominent."""
    tail_of(level)
    found = features_of(section)
    chosen = sorted(sorted(found, key=lambda each: -each.prominence)[:most])
    return list(filter(None, (_measured(section, each, found, level) for each in chosen)))


def _measured(section: Section, own: Feature, found: Sequence[Feature], level: float) -> Peak | None:
    low, high = _span(own, _REACH)
    # A band that is wider than the whole window is part of the baseline.
    near = [each for each in found if each is not own and each.width < high - low]
    near = [each for each in near if _span(each, _CORE)[0] < high and _span(each, _CORE)[1] > low]
    near = sorted(near, key=lambda each: abs(each.place - own.place))[:_MOST_NEIGHBOURS]
    ends = np.array([(low, high), *(_span(each, _NEIGHBOUR_REACH) for each in near)])
    low, high = max(ends.min(), section.column.low), min(ends.max(), section.column.high)
    # The window stops short of the features that it does not take in.
    for other in (each for each in found if each is not own and each not in near and each.width < np.ptp(ends[0])):
        if other.place < own.place:
            low = max(low, min(_span(other, _NEIGHBOUR_REACH)[1], _span(min([own, *near]), 1)[0]))
        else:
            high = min(high, max(_span(other, _NEIGHBOUR_REACH)[0], _span(max([own, *near]), 1)[1]))
    cores = [
        np.linspace(*_span(own, _CORE), _CORE_PLACES),
        *(np.linspace(*_span(each, _CORE), _NEIGHBOUR_PLACES) for each in near),
    ]
    x = np.unique(np.concatenate([np.linspace(low, high, _EVEN_PLACES), *cores]).clip(low, high))
    curves = section.curves(x)
    noise = np.maximum(section.predictive(x).std(noise=True), 1e-9 * own.prominence)
    weights = np.gradient(x) / noise**2
    values, by = profiles.measured(x, curves, weights / weights.mean(), [own, *near]), "profile"
    top = int(np.abs(x - own.place).argmin().clip(1, len(x) - 2))
    seen = own.sign * curves[0, top] - _lowest_chord(x, own.sign * curves[0], top)[top]
    # Where the baseline is out of sight, profiles and a polynomial can cancel each other at any size.
    if values is None or abs(values[1, 0]) > _UNSEEN * seen:
        values, by = _by_outline(x, own.sign * curves, own, near, section.column), "outline"
    position, height, width, area = (Estimate.of(each[1:], level, each[0]) for each in values)
    is_sure = own.sign * height.value > max(_CLEAR * values[1, 1:].std(), _LEAST_SHARE * own.prominence)
    return Peak(position.along(section.column), height, width, area, by) if is_sure else None


def _span(feature: Feature, half_widths: float) -> tuple[float, float]:
    return feature.place - half_widths * feature.left, feature.place + half_widths * feature.right


def _by_outline(x: Array, curves: Array, own: Feature, near: Sequence[Feature], column: Column) -> Array:
    """Above a straight baseline that touches the curve on both sides. Overlapping peaks are parted at their valley."""
    is_kept = np.ones(len(x), dtype=bool)
    for other in (each for each in near if each.sign != own.sign):
        between, (start, end) = (own.place + other.place) / 2, _span(other, _NEIGHBOUR_REACH)
        is_kept &= x >= min(end, between) if other.place < own.place else x <= max(start, between)
    x, curves = x[is_kept], curves[:, is_kept]
    top = int(np.abs(x - own.place).argmin().clip(1, len(x) - 2))
    is_level = (
        curves[0] - _lowest_chord(x, curves[0], top) <= _ON_BASELINE * curves[1:].std(axis=0) + 1e-9 * own.prominence
    )
    sides, flanks, cut_off = [], list[int](), list[int]()
    for way in (np.arange(top, -1, -1), np.arange(top, len(x))):
        level, distances = way[1:][is_level[way[1:]]], np.abs(x - x[top])
        reach = min(_PAST_THE_FOOT * distances[level[0]], distances[level[-1]])
        is_cut_off = (
            x[way[-1]] in (column.low, column.high) and _PAST_THE_FOOT * distances[level[0]] > distances[way[-1]]
        )
        (cut_off if is_cut_off else flanks).extend(level[distances[level] >= reach].tolist())
        side = way[distances[way] <= reach]
        ahead = [abs(each.place - x[top]) for each in near if (each.place - x[top]) * (x[way[1]] - x[top]) > 0]
        if min(ahead, default=np.inf) < reach:
            side = side[distances[side] < min(ahead)]
            side = side[: max(curves[0, side].argmin(), 1) + 1]
        sides.append(side)
    # Where the data ends before the curve has come down, nothing shows a slope of the baseline.
    flanks = flanks or [max(cut_off, key=lambda place: curves[0, place])]
    design = ((x - x[top]) / own.width)[:, None] ** np.arange(1 if cut_off else 2)
    roots = np.sqrt(np.gradient(x))[flanks, None]
    above = curves - (curves[:, flanks] * roots.T) @ np.linalg.pinv(design[flanks] * roots).T @ design.T
    whole = np.arange(sides[0][-1], sides[1][-1] + 1)
    top = int(whole[above[0, whole].argmax()])
    left, right = np.arange(top, whole[0] - 1, -1), np.arange(top, whole[-1] + 1)
    halves = [np.abs(crossings(x[side], above[:, side], above[:, top] / 2) - x[top]) for side in (left, right)]
    # A side that runs into a neighbour above half height is taken to be like the other.
    clear = [half for half, side in zip(halves, (left, right), strict=True) if above[0, side].min() < above[0, top] / 2]
    width, area = (
        2 * np.mean(clear or halves, axis=0),
        np.trapezoid(above[:, whole] * (above[0, whole] > 0 if cut_off else 1), x[whole]),
    )
    return np.array([_summits(x[whole], above[:, whole]), own.sign * above[:, top], width, own.sign * area])


def _lowest_chord(x: Array, values: Array, top: int) -> Array:
    """Of the lines through a point on each side of the top, the one that passes lowest under it."""
    slopes = (values[top + 1 :] - values[:top, None]) / (x[top + 1 :] - x[:top, None])
    first, second = np.unravel_index((values[:top, None] + slopes * (x[top] - x[:top, None])).argmin(), slopes.shape)
    return np.asarray(values[first] + slopes[first, second] * (x - x[first]))


def _summits(x: Array, curves: Array) -> Array:
    """Of the parabola through each curve's highest place and the two beside it."""
    if len(x) < 3:
        return np.asarray(x[curves.argmax(axis=1)])
    places = curves.argmax(axis=1).clip(1, len(x) - 2)[:, None] + [-1, 0, 1]
    near, slopes = x[places], np.diff(np.take_along_axis(curves, places, axis=1)) / np.diff(x[places])
    fall = slopes[:, 0] - slopes[:, 1]
    share = np.clip(slopes[:, 0] / np.where(fall > 0, fall, np.inf), 0, 1)
    return np.asarray((near[:, 0] + near[:, 1] + share * (near[:, 2] - near[:, 0])) / 2)
