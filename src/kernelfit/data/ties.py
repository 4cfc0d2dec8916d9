"""Inputs that are not free of one another: the parts of a mixture, and one quantity given in two units."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array, Mask
from kernelfit.data.columns import Column

# A range with no step gets a round one that is at most this share of it.
FINEST = 1e-3
# A total may be missed by this share of it, and by the second of what its least varied part spans.
_TOTAL_SLACK, _PART_SLACK = 0.015, 0.1
# This share of the rows may miss it all the same, by a slip of the hand.
_ODD_SHARE = 0.1
# Among more columns than the first, parts must stand side by side. No recipe has more than the second.
_ANY_SUBSET, _MOST_PARTS = 12, 120
# Ties are sought in so many rows, and up to so many are then checked in all.
_SCREENED_ROWS, _MOST_CHECKED = 64, 500
# Two inputs lie on a line by chance in fewer rows than the first. Past the second, a projection deals with copies.
_LEAST_COPIED_ROWS, _MOST_COPIED_COLUMNS = 5, 100
# However coarse the rounding, a copy is within this share of its range.
_COPY_SLACK = 0.01


class Mixture(NamedTuple):
    parts: tuple[int, ...]
    total: float
    slack: float

    def missed(self, points: Array) -> Mask:
        return np.asarray(np.abs(points[:, self.parts].sum(axis=1) - self.total) > self.slack)

    def text(self, names: Sequence[str]) -> str:
        return f"{' + '.join(names[j] for j in self.parts)} = {self.total:g}"


class Copy(NamedTuple):
    """column = intercept + slope · source, to within the slack."""

    column: int
    source: int
    slope: float
    intercept: float
    slack: float

    def expected(self, points: Array) -> Array:
        return self.intercept + self.slope * points[:, self.source]


@dataclass(frozen=True)
class Ties:
    mixtures: tuple[Mixture, ...] = ()
    copies: tuple[Copy, ...] = ()

    @classmethod
    def of(cls, columns: Sequence[Column], points: Array) -> "Ties":
        """A row with a blank says nothing about the ties that it would be part of."""
        varying = [j for j, column in enumerate(columns) if column.kind != "category" and column.span > 0]
        if len(varying) < 2:
            return cls()
        amounts = [j for j in varying if columns[j].kind == "number" and columns[j].low >= 0]
        return cls(_mixtures(points, amounts), _copies(points, varying))

    @property
    def copied(self) -> list[int]:
        return [copy.column for copy in self.copies]

    def broken(self, points: Array) -> Mask:
        """Which points have parts that do not add up, or a copy that disagrees."""
        misses = [mixture.missed(points) for mixture in self.mixtures]
        misses += [np.abs(points[:, copy.column] - copy.expected(points)) > copy.slack for copy in self.copies]
        return np.asarray(np.any([np.zeros(len(points), dtype=bool), *misses], axis=0))

    def kept(self, points: Array, held: Sequence[int] = ()) -> Array:
        """With the parts that are not held scaled to fill their total, and each copy set from its source."""
        points = points.copy()
        for parts, total, _ in self.mixtures:
            fixed, free = [j for j in parts if j in held], [j for j in parts if j not in held]
            if free and (fixed or not held):
                room = np.maximum(total - points[:, fixed].sum(axis=1, keepdims=True), 0.0)
                # Where they are all zero, they share the room equally.
                shares = points[:, free] + 1e-12 * total
                points[:, free] = room * shares / shares.sum(axis=1, keepdims=True)
        for copy in self.copies:
            points[:, copy.column] = copy.expected(points)
        return points

    def completed(self, points: Array) -> Array:
        """With each blank filled that a tie settles."""
        points = points.copy()
        for copy in self.copies:
            own, source = points[:, copy.column], points[:, copy.source]
            np.copyto(source, (own - copy.intercept) / copy.slope, where=np.isnan(source))
            np.copyto(own, copy.expected(points), where=np.isnan(own))
        for parts, total, _ in self.mixtures:
            amounts = points[:, parts]
            is_last = np.isnan(amounts) & (np.isnan(amounts).sum(axis=1, keepdims=True) == 1)
            points[:, parts] = np.where(is_last, (total - np.nansum(amounts, axis=1, keepdims=True)).clip(0), amounts)
        return points


def precision(values: Array) -> float:
    """The coarsest round step that all values sit on, but leaving ten steps in the range if they are whole."""
    span = float(np.ptp(values)) or 1.0
    finest = math.floor(math.log10(FINEST * span))
    steps = [float(f"{digit}e{power}") for power in range(finest + 4, finest - 1, -1) for digit in (5, 1)]
    fitting = (step for step in steps if _sit_on(values, step))
    return next((step for step in fitting if step <= span / 10 or (step <= 1 and math.log10(step) % 1 == 0)), steps[-1])


def _sit_on(values: Array, step: float) -> bool:
    return bool(np.allclose(values / step, np.rint(values / step), rtol=0, atol=1e-4))


def _complete(points: Array, chosen: Sequence[int]) -> Array:
    values = points[:, chosen]
    return np.asarray(values[~np.isnan(values).any(axis=1)])


def _screened(points: Array, chosen: Sequence[int]) -> Array:
    return _complete(points[:: len(points) // (4 * _SCREENED_ROWS) + 1], chosen)[:_SCREENED_ROWS]


def _mixtures(points: Array, amounts: list[int]) -> tuple[Mixture, ...]:
    """Those that fewer rows miss come first, or the rows with a rare ingredient would pass for slips."""
    sets = islice(_level_sums(_screened(points, amounts)), _MOST_CHECKED)
    possible = filter(None, (_mixture(points, tuple(amounts[place] for place in places)) for places in sets))
    found: list[Mixture] = []
    for mixture in sorted(possible, key=lambda each: int(each.missed(points).sum())):
        if not any(set(mixture.parts) & set(earlier.parts) for earlier in found):
            found.append(mixture)
    return tuple(found)


def _level_sums(rows: Array) -> Iterator[Sequence[int]]:
    """Sets of columns whose sum hardly varies in these rows, smallest first."""
    count = rows.shape[1]
    running = np.cumsum(np.pad(rows, ((0, 0), (1, 0))), axis=1)
    for size in range(2, min(count, _MOST_PARTS) + 1) if len(rows) >= 3 else ():
        if count <= _ANY_SUBSET:
            subsets = np.array(list(combinations(range(count), size)))
            totals = rows[:, subsets].sum(axis=2)
        else:
            subsets = np.arange(count - size + 1)[:, None] + np.arange(size)
            totals = running[:, size:] - running[:, :-size]
        slack = np.minimum(_TOTAL_SLACK * totals.max(axis=0), np.ptp(rows, axis=0)[subsets].max(axis=1) * _PART_SLACK)
        misses = np.abs(totals - np.median(totals, axis=0)) > 2 * slack
        yield from subsets[misses.mean(axis=0) <= 2 * _ODD_SHARE].tolist()


def _mixture(points: Array, parts: tuple[int, ...]) -> Mixture | None:
    amounts = _complete(points, parts)
    totals = amounts.sum(axis=1)
    middle = float(np.median(totals))
    total = next((each for each in (1.0, 100.0) if abs(middle - each) < _TOTAL_SLACK * each), float(f"{middle:.10g}"))
    # Thirds written as 0.33 miss the total by their rounding, which is far less than any part varies.
    misses, slack = np.abs(totals - total), min(_TOTAL_SLACK * total, _PART_SLACK * np.ptp(amounts, axis=0).min())
    if np.mean(misses > slack) > _ODD_SHARE:
        return None
    slack = min(slack, sum(map(precision, amounts.T)))
    usual = amounts[misses <= slack]
    is_enough = len(np.unique(usual[:2000], axis=0)) >= (3 if total in (1, 100) else len(parts) + 3)
    is_whole = len(usual) == len(amounts) or (
        len(usual) >= (1 - _ODD_SHARE) * len(amounts) and np.ptp(usual, axis=0).all()
    )
    return Mixture(parts, total, float(slack)) if is_enough and is_whole else None


def _copies(points: Array, varying: list[int]) -> tuple[Copy, ...]:
    if len(varying) > _MOST_COPIED_COLUMNS or len(rows := _screened(points, varying)) < _LEAST_COPIED_ROWS:
        return ()
    centred = rows - rows.mean(axis=0)
    units = centred / (np.linalg.norm(centred, axis=0) + 1e-300)
    found: dict[int, Copy] = {}
    for first, second in np.argwhere(np.triu(np.abs(units.T @ units) > 1 - 10 * _COPY_SLACK**2, 1)).tolist():
        source, column = varying[first], varying[second]
        if source not in found and column not in found and (copy := _copy(points, source, column)):
            found[column] = copy
    return tuple(found.values())


def _copy(points: Array, source: int, column: int) -> Copy | None:
    """Only rounding may set them apart. A mass before and after are nearly alike, and their difference is the point."""
    x, own = _complete(points, [source, column]).T
    centred = x - x.mean()
    slope = float(centred @ (own - own.mean()) / (centred @ centred))
    intercept = float(own.mean() - slope * x.mean())
    slack = min(_last_digit(own) + abs(slope) * _last_digit(x), _COPY_SLACK * float(np.ptp(own)))
    is_copy = np.abs(intercept + slope * x - own).max() <= slack
    return Copy(column, source, slope, intercept, slack) if is_copy else None


def _last_digit(values: Array) -> float:
    top = math.floor(math.log10(np.ptp(values)))
    steps = [10.0**power for power in range(top - 1, top - 7, -1)]
    return next((step for step in steps if _sit_on(values - values[0], step)), steps[-1])
