"""Keeping a stated direction: the curve and each edge of its bands become the nearest ones that keep it.

That projection keeps the order of curves, and brings none farther from a true curve of that direction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelfit.arrays import Array, Indices, members_of, number_rows
from kernelfit.model.predictive import PredictiveDistribution, mixed

_EVEN_PLACES = 1000
# Distances beyond either end, as multiples of the range.
_BEYOND = np.geomspace(1e-3, 1e3, 200)


@dataclass(frozen=True, eq=False)
class Direction:
    """Along the one numeric input, for each setting of any categories. The sign is 1 for increasing."""

    sign: float
    column: int
    places: Array  # Ascending, from one end of the data to the other.

    @classmethod
    def over(cls, sign: float, column: int, values: Array, sharp: Array) -> "Direction":
        """With places that are even, that follow the data, and at which the curve is sharp."""
        shares = np.linspace(0, 1, _EVEN_PLACES)
        even = values.min() + shares * np.ptp(values)
        crowded = np.quantile(values, shares, method="nearest")
        return cls(sign, column, np.unique(np.concatenate([even[:-1], crowded, sharp])))

    @cached_property
    def _grid(self) -> Array:
        low, high = self.places[[0, -1]]
        return np.concatenate([low - (high - low) * _BEYOND[::-1], self.places, high + (high - low) * _BEYOND])

    def lines(self, points: Array) -> tuple[Array, list[Indices]]:
        """The grid for each setting of the categories among the points, end to end, and which points lie on each."""
        others = points.copy()
        others[:, self.column] = 0.0
        groups = members_of(number_rows(others)) if len(points) else []
        lines = np.repeat(others[[group[0] for group in groups]], len(self._grid), axis=0)
        lines[:, self.column] = np.tile(self._grid, len(groups))
        return lines, groups

    def projected(self, points: Array, groups: list[Indices], on_lines: Array) -> Array:
        found, margin = np.empty(len(points)), len(_BEYOND)
        for group, values in zip(groups, self.sign * on_lines.reshape(len(groups), len(self._grid)), strict=True):
            # What lies beyond the data has no say within it.
            values[margin:-margin] = _rising(values[margin:-margin])
            values[-margin - 1 :] = np.maximum.accumulate(values[-margin - 1 :])
            values[margin::-1] = np.minimum.accumulate(values[margin::-1])
            found[group] = self.sign * np.interp(points[group, self.column], self._grid, values)
        return found

    def ordered(self, points: Array, curves: Array) -> Array:
        """Draws, each projected on the points that it was drawn at."""
        for group in self.lines(points)[1]:
            order = group[np.argsort(points[group, self.column])]
            curves[:, order] = [self.sign * _rising(self.sign * each) for each in curves[:, order]]
        return curves


@dataclass(frozen=True, eq=False, kw_only=True)
class MonotoneDistribution(PredictiveDistribution):
    """Standard deviations stay those of the free curve."""

    on_lines: PredictiveDistribution
    project: Callable[[Array], Array]

    @cached_property
    def mean(self) -> Array:
        return self.project(self.on_lines.mean)

    def chance(self, low: Array | float, high: Array | float) -> Array:
        shift = self.mean - mixed(self._moments[:, 0], self.weights)
        return super().chance(low - shift, high - shift)

    def quantile(self, score: float, noise: bool) -> Array:
        return self.project(self.on_lines.quantile(score, noise))


def _rising(values: Array) -> Array:
    from scipy.optimize import isotonic_regression

    return np.asarray(isotonic_regression(values).x)
