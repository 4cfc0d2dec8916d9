"""Where a curve surely turns, and which of those turns are peaks or dips and not the ground between them."""

import math
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array
from kernelfit.model.answers.section import Outline

# In half widths: where a feature's surroundings lie.
_AROUND = np.linspace(3, 9, 25)
# A feature on a slope, which has no summit of its own, is at most this share of the range wide.
_NARROW = 0.1
# One that has is taken as it looks without the slope, if it is then so many times as prominent.
_CLEARER = 1.2
# A ripple is under this share of the curve's range, and under so many times the usual bend at these distances, which
# are in its own widths. Those of smoothed noise reach about eight times.
_SLIGHT, _RIPPLE_SIZE, _RIPPLES = 0.05, 12.0, np.linspace(-12, 12, 97)


class Feature(NamedTuple):
    """A first look at a peak, whose sign is 1, or a dip. The half widths are those at half of its prominence."""

    place: float
    sign: float
    prominence: float
    left: float
    right: float

    @property
    def width(self) -> float:
        return self.left + self.right


def turns(values: Array, margins: Array) -> list[int]:
    """The ends of each rise and fall that is larger than the margins. All but the first and last are sure extremes."""
    found, way, high, low = [], 0, 0, 0
    heights, slack = values.tolist(), margins.tolist()
    for i, value in enumerate(heights):
        high = i if way >= 0 and value > heights[high] else high
        low = i if way <= 0 and value < heights[low] else low
        if way >= 0 and heights[high] - value > math.hypot(slack[high], slack[i]):
            found.append(high)
            way, low = -1, i
        elif way <= 0 and value - heights[low] > math.hypot(slack[low], slack[i]):
            found.append(low)
            way, high = 1, i
    return [*found, high if way > 0 else low] if way else []


def features(outline: Outline, score: float) -> list[Feature]:
    """By position. One that stands alone counts whichever way it points, and a crowded one if it points as most do."""
    x, mean, std = outline
    extremes = _extremes(x, mean, score * std)
    is_alone = [_stands_alone(each, x, mean) for each in extremes]
    # A run of peaks has one more summit than valleys.
    balance = sum(each.sign * each.prominence for each in extremes)
    usual = -1.0 if balance < -max((each.prominence for each in extremes), default=0.0) / 2 else 1.0
    found = [
        each
        for k, each in enumerate(extremes)
        if is_alone[k] or (each.sign == usual and not any(is_alone[max(k - 1, 0) : k + 2]))
    ]
    level = mean - usual_slope(x, mean) * (x - x[0])
    for each in _extremes(x, level, score * std):
        same = [other for other in found if abs(each.place - other.place) < min(each.width, other.width)]
        is_clearer = all(other.sign == each.sign and each.prominence > _CLEARER * other.prominence for other in same)
        if is_clearer and each.width < _NARROW * np.ptp(x) and _stands_alone(each, x, level):
            found = [*(other for other in found if other not in same), each]
    return sorted(each for each in found if not is_ripple(outline, each.place, each.width, each.prominence))


def is_ripple(outline: Outline, place: float, width: float, size: float) -> bool:
    """Whether it is slight, and much like the rest of the curve around it. Noise that was smoothed passes for curve."""
    x, mean, std = outline
    around = place + width * _RIPPLES
    around = around[(around - width >= x[0]) & (around + width <= x[-1])]
    if size > _SLIGHT * np.ptp(mean) or len(around) < len(_RIPPLES) / 4:
        return False
    before, middle, after = (np.interp(around + side * width, x, mean) for side in (-1, 0, 1))
    # Ripples bend both ways, and the wings of other peaks only one way.
    bend = (np.quantile(middle - (before + after) / 2, [0.25, 0.75]) * [-1, 1]).min()
    # Bends within the band are white noise, which the band has allowed for.
    return bool(size < _RIPPLE_SIZE * bend and bend > np.median(np.interp(around, x, std)))


def usual_slope(x: Array, values: Array) -> float:
    even = np.linspace(x[0], x[-1], 200)
    return float(np.median(np.diff(np.interp(even, x, values)) / np.diff(even)))


def _extremes(x: Array, values: Array, margins: Array) -> list[Feature]:
    places, found = turns(values, margins), []
    for k in range(1, len(places) - 1):
        before, top, after = places[k - 1 : k + 2]
        sign = 1.0 if values[top] > values[before] else -1.0
        heights = sign * values[places]
        higher = np.flatnonzero(heights > heights[k])
        first, last = higher[higher < k].max(initial=0), higher[higher > k].min(initial=len(places))
        prominence = float(heights[k] - max(heights[first:k].min(), heights[k:last].min()))
        half = heights[k] - prominence / 2
        left, right = (
            abs(float(crossings(x[side], sign * values[side][None], np.array([half]))[0]) - x[top])
            for side in (np.arange(top, before - 1, -1), np.arange(top, after + 1))
        )
        found.append(Feature(float(x[top]), sign, prominence, left, right))
    return found


def crossings(x: Array, curves: Array, levels: Array) -> Array:
    """For each curve, where it first falls below its level on the way along x. The last place, if it never does."""
    is_below = curves < levels[:, None]
    after, rows = np.maximum(is_below.argmax(axis=1), 1).clip(max=len(x) - 1), np.arange(len(curves))
    high, low = curves[rows, after - 1], curves[rows, after]
    share = np.clip((high - levels) / np.where(high > low, high - low, np.inf), 0, 1)
    return np.asarray(np.where(is_below.any(axis=1), x[after - 1] + share * (x[after] - x[after - 1]), x[-1]))


def _stands_alone(feature: Feature, x: Array, values: Array) -> bool:
    """Whether most of its surroundings lie below half of its height."""
    around = feature.place + np.concatenate([-feature.left * _AROUND, feature.right * _AROUND])
    around = around[(around >= x[0]) & (around <= x[-1])]
    if not (around < feature.place).any() or not (around > feature.place).any():
        return False
    top, *others = feature.sign * np.interp([feature.place, *around], x, values)
    return bool(top - np.quantile(others, 0.75) > feature.prominence / 2)
