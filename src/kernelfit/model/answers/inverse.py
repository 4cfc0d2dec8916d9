"""From a new reading back to the input: every value whose prediction interval holds it, and a calibration's limits."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.errors import InputError
from kernelfit.model.answers.section import Section
from kernelfit.model.answers.turns import crossings, turns
from kernelfit.model.estimate import Estimate, score_of, sure_score
from kernelfit.words import Remark

# An interval is followed this share of the range beyond the data. One that goes on there has no end.
_BEYOND, _PLACES_BEYOND = 0.25, 100
# Between two solutions the curve leaves the reading by so many standard deviations.
_APART = 2.0
# On a plateau an interval is so many times as wide as is usual along the curve, and at least this share of the range.
_PLATEAU, _PLATEAU_SHARE = 5.0, 0.1
# The chance of a false alarm, and of a miss at the detection limit. And the relative error at the quantitation limit.
_RISK, _RELATIVE_ERROR = 0.05, 0.1
# A calibration's lowest standard is at most this share of its highest. On a log scale, the second share of it is blank.
_NEAR_BLANK, _AS_BLANK = 0.25, 1e-3


class Inverse:
    """Called with a reading, it gives an estimate for each solution, and none for a reading that is off the curve.

    Notes are "plateau" where the curve is too flat to tell, "beyond" past the data, and "grazes" where none is exact.
    """

    def __init__(self, section: Section, level: float) -> None:
        self._column, grid = section.column, section.grid
        self._to_axis: Callable[[Any], Array] = np.log if section.is_logarithmic else np.asarray
        (low, high), (below, above) = self._to_axis(grid[[0, -1]]), section.beyond(_BEYOND, _PLACES_BEYOND)
        self._x = np.concatenate([below, grid, above])
        predictive, within = section.predictive(self._x), slice(_PLACES_BEYOND, -_PLACES_BEYOND)
        self._mean, self._std = predictive.mean, predictive.std(noise=False)
        self._lower, self._upper = predictive.interval(level)
        self._range = [section.model.target.show(end(self._mean[within]), 4) for end in (np.min, np.max)]
        section.model.require_numbers()
        # How much of the range an interval takes, if the curve is as steep as it is on the whole.
        travel = np.abs(np.diff(self._mean[within])).sum()
        usual = np.median((self._upper - self._lower)[within]) / (travel or math.inf)
        self._plateau_width = (high - low) * max(_PLATEAU * usual, _PLATEAU_SHARE)

    def __call__(self, reading: float) -> list[Estimate]:
        sides = (self._lower > reading).astype(int) - (self._upper < reading)
        # A stretch starts at the last place whose interval misses the reading, and ends at the next such place.
        misses = np.union1d(np.flatnonzero(sides), [0, len(sides) - 1])
        first, last = misses[:-1], misses[1:]
        holds = (last - first > 1) | (sides[first] != sides[last])
        holds &= (last > _PLACES_BEYOND) & (first < len(sides) - 1 - _PLACES_BEYOND)
        found: list[Estimate] = []
        for start, stop in zip(first[holds].tolist(), last[holds].tolist(), strict=True):
            lower, upper = self._end(reading, start, 1, sides[start]), self._end(reading, stop, -1, sides[stop])
            if lower <= self._column.high and upper >= self._column.low:
                found += self._solutions(reading, np.arange(start, stop + 1), lower, upper)
        return [each.along(self._column) for each in found]

    def missed(self) -> Remark:
        """Why a reading has no solution."""
        return Remark("inverse_off", low=self._range[0], high=self._range[1])

    def _end(self, reading: float, outside: int, inward: int, side: int) -> float:
        if not side:
            return -inward * math.inf
        pair, edge = [outside, outside + inward], self._lower if side > 0 else self._upper
        return float(crossings(self._x[pair], side * edge[None, pair], np.array([side * reading]))[0])

    def _solutions(self, reading: float, places: Indices, lower: float, upper: float) -> Iterator[Estimate]:
        x, excess = self._x[places], self._mean[places] - reading
        is_within = (x >= self._column.low) & (x <= self._column.high)
        steps = np.flatnonzero((excess[:-1] > 0) != (excess[1:] > 0))
        roots = x[steps] + (x[steps + 1] - x[steps]) * excess[steps] / (excess[steps] - excess[steps + 1])
        if (inner := is_within[steps] & is_within[steps + 1]).any():
            steps, roots = steps[inner], roots[inner]
        if not len(roots):
            nearest = x[np.where(is_within, np.abs(excess), np.inf).argmin()]
            yield self._noted(float(np.clip(nearest, lower, upper)), lower, upper, "grazes")
            return
        departures, cuts = np.abs(excess) / (self._std[places] + 1e-300), []
        for before, after in pairwise(steps.tolist()):
            if departures[farthest := before + 1 + departures[before + 1 : after + 1].argmax()] > _APART:
                cuts.append(float(x[farthest]))
        for low, high in pairwise([lower, *cuts, upper]):
            own = roots[(roots >= low) & (roots <= high)] if cuts else roots
            value = float(own[len(own) // 2])
            note = "" if self._column.low <= value <= self._column.high else "beyond"
            yield self._noted(value, min(low, value), max(high, value), note)

    def _noted(self, value: float, lower: float, upper: float, note: str) -> Estimate:
        is_flat = math.isinf(upper - lower) or np.ptp(self._to_axis([lower, upper])) > self._plateau_width
        return Estimate(value, lower, upper, "plateau" if is_flat else note)


@dataclass(frozen=True)
class Limits:
    """Of a calibration. A limit that no standard reaches is infinite.

    A blank passes the `critical` reading 5 times in 100. A sample at the `detection` limit passes it 95 times in 100.
    At the `quantitation` limit, the standard deviation of the value that is found is a tenth of that value.
    """

    critical: float
    detection: float
    quantitation: float


def is_calibration(section: Section) -> bool:
    """Whether the curve surely goes one way, from standards near a blank."""
    column, (_, mean, std) = section.column, section.outline
    is_near = column.kind == "number" and 0 <= column.low <= _NEAR_BLANK * column.high
    return is_near and len(turns(mean, sure_score(section.ensemble.freedom) * std)) == 2


def limits(section: Section) -> Limits:
    """As Hubaux and Vos have them, so that they take in the doubt about the curve too."""
    if not is_calibration(section):
        raise InputError("not_calibration", name=section.column.name)
    column = section.column
    blank = _AS_BLANK * column.low if section.along in section.model.findings.log_inputs else 0.0
    least = blank or min(1e-6 * column.high, _AS_BLANK * (column.low or math.inf))
    x = np.union1d([blank], np.geomspace(least, column.high, 200))
    predictive = section.predictive(x)
    way = np.sign(predictive.mean[-1] - predictive.mean[0])
    # Below the lowest standard, nothing shows that the noise goes on falling.
    lowest = section.predictive(np.array([column.low]))
    least_noise = np.sqrt((lowest.std(noise=True) ** 2 - lowest.std(noise=False) ** 2).clip(0))
    mean, least_reach = way * predictive.mean, score_of(_RISK, section.ensemble.freedom) * least_noise
    lower, upper = np.sort(way * np.array(predictive.interval(1 - 2 * _RISK)), axis=0)
    critical, lower = max(upper[0], mean[0] + least_reach[0]), np.minimum(lower, mean - least_reach)
    spare = _RELATIVE_ERROR * x * np.gradient(mean, x) - np.maximum(predictive.std(noise=True), least_noise)
    return Limits(float(way * critical), _first_positive(x, lower - critical), _first_positive(x, spare))


def _first_positive(x: Array, values: Array) -> float:
    return float(crossings(x, -values[None], np.zeros(1))[0]) if (values > 0).any() else math.inf
