"""The principal components of a table's inputs, or of steps along them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices, blocks
from kernelfit.data.columns import Column

# A component below this share of the first is mostly rounding.
_LEAST_SIZE = 1e-6
# About Gavish and Donoho's threshold, for a table that is a few times as wide as it is long.
_ABOVE_NOISE = 2.0
_MOST_COMPONENTS, _MOST_ROWS = 400, 1200
# An input of two values, or a level of a category, is scaled as if either were about equally common.
_SWITCH_SPREAD = 0.7
_STEPS = 12
_BLOCK_ENTRIES = 4_000_000


class Features(NamedTuple):
    """Each is one input held between two limits, or says whether it is one level of a category."""

    inputs: Indices
    levels: Array  # NaN for a number.
    lows: Array
    highs: Array

    @classmethod
    def whole(cls, columns: Sequence[Column]) -> "Features":
        varying = [(j, column) for j, column in enumerate(columns) if column.span > 0]
        pairs = [(j, level) for j, column in varying for level in range(len(column.levels)) or [np.nan]]
        inputs, levels = np.array(pairs).T
        return cls(inputs.astype(np.int64), levels, np.full(len(levels), -np.inf), np.full(len(levels), np.inf))

    def in_steps(self, points: Array) -> tuple["Features", Array]:
        """With each number cut at its quantiles, and weights that make squared distances add up along it.

        The Gaussian kernel on these is exp(-Σ |uⱼ - uⱼ'|), for u halfway between an input's rank and its value. That
        is the chance that random cuts, as a Mondrian tree makes them, leave two points in one cell.
        """
        rows = []
        for j, level, *_ in zip(*self, strict=True):
            values = np.sort(points[:, j])
            knots = np.unique(values[np.linspace(0, len(values) - 1, _STEPS + 1).round().astype(np.int64)])
            if not np.isnan(level) or len(knots) < 2:
                rows.append([[j, level, -np.inf, np.inf, float(len(knots) > 1)]])
                continue
            ranks = (np.searchsorted(values, knots) + np.searchsorted(values, knots, "right")) / (2 * len(values))
            weights = np.sqrt(np.diff(ranks + knots / np.ptp(knots)) / 2) / np.diff(knots)
            rows.append(np.column_stack(np.broadcast_arrays(j, level, knots[:-1], knots[1:], weights)).tolist())
        inputs, levels, lows, highs, weights = np.vstack(rows).T
        return Features(inputs.astype(np.int64), levels, lows, highs), weights

    def of(self, points: Array) -> Array:
        values = points[:, self.inputs].clip(self.lows, self.highs)
        return values if np.isnan(self.levels).all() else np.where(np.isnan(self.levels), values, values == self.levels)


class View(NamedTuple):
    """Inputs in one unit, as a spectrum's are, may do better on their own scales than `standardised`."""

    standardised: bool = True
    denoised: bool = False
    in_steps: bool = False


@dataclass(frozen=True, eq=False)
class Components:
    """`sizes` are their standard deviations, as shares of the first's."""

    view: View
    features: Features
    centre: Array
    directions: Array
    sizes: Array
    # The points that they were found from, and their scores, which learning asks for at every step.
    _own: list[Array] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def of(cls, columns: Sequence[Column], points: Array, view: View) -> "Components":
        some, features = points[:: len(points) // (_MOST_ROWS + 1) + 1], Features.whole(columns)
        features, weights = features.in_steps(some) if view.in_steps else (features, np.ones(len(features.inputs)))
        rows = features.of(some)
        if view.standardised and not view.in_steps:
            lows, highs = rows.min(axis=0), rows.max(axis=0)
            is_switch = ((rows == lows) | (rows == highs)).all(axis=0)
            spreads = np.where(is_switch, _SWITCH_SPREAD * (highs - lows), rows.std(axis=0))
            weights = np.divide(1, spreads, out=np.zeros(len(spreads)), where=highs > lows)
        centre = rows.mean(axis=0)
        sizes, directions = _singular((rows - centre) * weights / np.sqrt(len(rows)))
        found = cls(view, features, centre, directions * weights[:, None] / sizes[0], sizes / sizes[0])
        found._own.extend([points, found.scores(points)])
        return found

    def above_the_noise(self) -> "Components":
        """Noise in the inputs makes many components of nearly one size, and then the median one is among them."""
        count = max(int(np.count_nonzero(self.sizes > _ABOVE_NOISE * np.median(self.sizes))), 1)
        found = replace(
            self,
            view=self.view._replace(denoised=True),
            directions=self.directions[:, :count].copy(),
            sizes=self.sizes[:count],
        )
        found._own.extend([self._own[0], self._own[1][:, :count]])
        return found

    def scores(self, points: Array) -> Array:
        if self._own and points is self._own[0]:
            return self._own[1]
        parts = blocks(len(points), _BLOCK_ENTRIES // len(self.centre))
        scores = ((self.features.of(points[rows]) - self.centre) @ self.directions for rows in parts)
        return np.vstack([self.directions[:0], *scores])


def _singular(rows: Array) -> tuple[Array, Array]:
    """Singular values and right vectors, through the smaller of the two Gram matrices."""
    is_wide = rows.shape[1] > len(rows)
    squares, vectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    kept = np.flatnonzero(squares > _LEAST_SIZE**2 * squares[-1])[::-1][:_MOST_COMPONENTS]
    if not len(kept):
        return np.ones(1), np.zeros((rows.shape[1], 1))
    sizes = np.sqrt(squares[kept])
    return sizes, rows.T @ (vectors[:, kept] / sizes) if is_wide else vectors[:, kept]
