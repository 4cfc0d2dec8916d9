"""The position, height, width and area of each peak and dip that the posterior is sure of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.model.answers import profiles
from kernelfit.model.answers.section import Section
from kernelfit.model.answers.turns import Feature, crossings, features
from kernelfit.model.estimate import Estimate, sure_score, tail_of

# In half widths: how far a peak is followed, how far a neighbour's core reaches, and where places lie close together.
_REACH, _NEIGHBOUR_REACH, _CORE = 9.0, 4.0, 2.5
# With less than this of it in the data's range, it is cut off.
_WHOLE = 2.0
_EVEN_PLACES, _CORE_PLACES, _NEIGHBOUR_PLACES, _MOST_NEIGHBOURS = 50, 41, 15, 11
# Readings for each profile, and for the baseline.
_SITES_FOR_EACH = 5
# As a share of the height.
_TOP, _LEAST_TOP_PLACES = 0.8, 6
# The curve is back on its baseline within so many standard deviations, and the peak ends this much farther out.
_ON_BASELINE, _PAST_THE_FOOT = 2.5, 1.3
# A profile is at most this many times as high as the curve shows, and a height at least so many standard deviations.
_UNSEEN, _CLEAR = 1.25, 3.0
# A height is between these multiples of the prominence, or else the turn is only the corner of a step.
_LEAST_SHARE, _MOST_SHARE = 0.25, 1.8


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
    near = _neighbours(own, found)
    x = _places(section.column, own, near, found)
    # Between the readings, the curve of a narrow peak has the kernel's shape and not the peak's.
    sites = section.sites[np.unique(np.interp(x, section.sites, np.arange(len(section.sites))).round().astype(int))]
    values, by = _by_profiles(section, sites, own, near), "profile"
    is_whole = section.column.low < _span(own, _WHOLE)[0] and _span(own, _WHOLE)[1] < section.column.high
    if values is None:
        values, by = _by_outline(x, own.sign * section.curves(x), own, near, section.column), "outline"
        # A slight turn at the edge of a step stands high above any line that passes under both.
        if is_whole and not near and abs(values[1, 0]) > _MOST_SHARE * own.prominence:
            return None
    position, height, width, area = (Estimate.of(each[1:], level, each[0]) for each in values)
    area = replace(area, note="cut_off") if by == "outline" and not is_whole else area
    is_sure = own.sign * height.value > max(_CLEAR * values[1, 1:].std(), _LEAST_SHARE * own.prominence)
    return Peak(position.along(section.column), height, width, area, by) if is_sure else None


def _neighbours(own: Feature, found: Sequence[Feature]) -> list[Feature]:
    """Those within its reach, and those that overlap them in turn. A band that is wider than that reach is baseline."""
    (low, high), near = _span(own, _REACH), list[Feature]()
    others = [each for each in found if each is not own and each.width < high - low]
    for other in sorted(others, key=lambda each: abs(each.place - own.place))[:_MOST_NEIGHBOURS]:
        (start, end), (first, last) = _span(other, _CORE), _span(other, _NEIGHBOUR_REACH)
        if start < high and end > low:
            near.append(other)
            low, high = min(low, first), max(high, last)
    return near


def _places(column: Column, own: Feature, near: Sequence[Feature], found: Sequence[Feature]) -> Array:
    ends = np.array([_span(own, _REACH), *(_span(each, _NEIGHBOUR_REACH) for each in near)])
    low, high = max(ends.min(), column.low), min(ends.max(), column.high)
    # They stop short of the features that they do not take in.
    for other in (each for each in found if each is not own and each not in near and each.width < np.ptp(ends[0])):
        if other.place < own.place:
            low = max(low, min(_span(other, _NEIGHBOUR_REACH)[1], _span(min([own, *near]), 1)[0]))
        else:
            high = min(high, max(_span(other, _NEIGHBOUR_REACH)[0], _span(max([own, *near]), 1)[1]))
    cores = (
        np.linspace(*_span(each, _CORE), _CORE_PLACES if each is own else _NEIGHBOUR_PLACES) for each in (own, *near)
    )
    return np.unique(np.concatenate([np.linspace(low, high, _EVEN_PLACES), *cores]).clip(low, high))


def _by_profiles(section: Section, x: Array, own: Feature, near: Sequence[Feature]) -> Array | None:
    if len(x) < _SITES_FOR_EACH * (1 + len(near)) + _SITES_FOR_EACH:
        return None
    # The curve is a little smoother than its readings, which would blunt a weak and narrow peak.
    curves, weights = section.about_readings(x)
    top = int(np.abs(x - own.place).argmin().clip(1, len(x) - 2))
    values = profiles.measured(x, curves, weights / weights.mean(), [own, *near])
    seen = own.sign * section.mean(np.array([own.place]))[0] - _lowest_chord(x, own.sign * section.mean(x), top)[top]
    if near and all(each.sign != own.sign for each in near):
        seen = min(seen, own.prominence)
    # Where the baseline is out of sight, profiles and a polynomial can cancel each other at any size.
    return None if values is None or abs(values[1, 0]) > _UNSEEN * seen else values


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
    return np.array([_summits(*_tops(x[whole], above[:, whole])), own.sign * above[:, top], width, own.sign * area])


def _lowest_chord(x: Array, values: Array, top: int) -> Array:
    """Of the lines through a point on each side of the top, the one that passes lowest under it."""
    slopes = (values[top + 1 :] - values[:top, None]) / (x[top + 1 :] - x[:top, None])
    first, second = np.unravel_index((values[:top, None] + slopes * (x[top] - x[:top, None])).argmin(), slopes.shape)
    return np.asarray(values[first] + slopes[first, second] * (x - x[first]))


def _tops(x: Array, curves: Array) -> tuple[Array, Array]:
    """The top of each as a cubic, if places enough lie there. The highest place of a rough draw is mostly chance."""
    is_top = curves[0] > _TOP * curves[0].max()
    if is_top.sum() < _LEAST_TOP_PLACES:
        return x, curves
    basis = np.linalg.qr(np.vander((x[is_top] - x[is_top].mean()) / np.ptp(x[is_top]), 4))[0]
    return x[is_top], curves[:, is_top] @ basis @ basis.T


def _summits(x: Array, curves: Array) -> Array:
    """Of the parabola through each curve's highest place and the two beside it."""
    if len(x) < 3:
        return np.asarray(x[curves.argmax(axis=1)])
    places = curves.argmax(axis=1).clip(1, len(x) - 2)[:, None] + [-1, 0, 1]
    near, slopes = x[places], np.diff(np.take_along_axis(curves, places, axis=1)) / np.diff(x[places])
    fall = slopes[:, 0] - slopes[:, 1]
    share = np.clip(slopes[:, 0] / np.where(fall > 0, fall, np.inf), 0, 1)
    return np.asarray((near[:, 0] + near[:, 1] + share * (near[:, 2] - near[:, 0])) / 2)
