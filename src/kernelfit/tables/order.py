"""Whether one run of rows goes on from another, judged by the column that runs in order."""

from enum import Enum, auto

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.tables.cells import Kind
from kernelfit.tables.grid import Grid

_JUDGED_ROWS, _JUDGED_COLUMNS = 200, 20


class Sequel(Enum):
    CONTINUES = auto()
    RESTARTS = auto()
    UNLIKE = auto()  # In no column do the values overlap, or the first has none.
    UNKNOWN = auto()


def sequel(grid: Grid, columns: Indices, before: Indices, after: Indices) -> Sequel:
    """Runs that a column tells apart, as a sample's name does, are one long table however their x runs."""
    before, after = _thinned(before), _thinned(after)
    is_long = min(len(before), len(after)) >= 3
    if is_long and _told_apart(grid, before, after):
        return Sequel.CONTINUES
    pairs = [[_known(grid.values[j, rows]) for rows in (before, after)] for j in columns[:_JUDGED_COLUMNS]]
    if len(pairs[0][0]) and not len(pairs[0][1]):
        return Sequel.UNLIKE
    pairs = [[first, second] for first, second in pairs if len(first) and len(second)]
    for first, second in pairs:
        directions = {_direction(values) for values in (first, second) if len(values) >= 3}
        if len(directions) != 1 or not (direction := directions.pop()):
            continue
        if _direction(np.concatenate([first, second])) == direction:
            return Sequel.CONTINUES
        # A new trace starts where the first did. Points that were added later do not, and one stray row is no trace.
        near = max(0.02 * np.ptp(first), 0.3 * np.abs(np.diff(first[:2])).sum())
        if (
            is_long
            and len(second) > 1
            and abs(second[0] - first[0]) <= near
            and direction * (first[-1] - second[1]) >= 0
        ):
            return Sequel.RESTARTS
        break
    disjoint = [second.max() < first.min() or second.min() > first.max() for first, second in pairs]
    return Sequel.UNLIKE if len(before) >= 5 and len(disjoint) > 1 and all(disjoint) else Sequel.UNKNOWN


def _known(values: Array) -> Array:
    return values[np.isfinite(values)]


def _thinned(rows: Indices) -> Indices:
    return np.unique(np.r_[rows[:3], rows[:: len(rows) // _JUDGED_ROWS + 1], rows[-1]])


def _direction(values: Array) -> int:
    """1 if the values only rise, -1 if they only fall, and else 0."""
    steps = np.diff(values)
    return int((steps >= 0).all()) - int((steps <= 0).all())


def _told_apart(grid: Grid, before: Indices, after: Indices) -> bool:
    for column in range(min(len(grid.kinds), _JUDGED_COLUMNS)):
        if (grid.kinds[column, np.r_[before, after]] == Kind.EMPTY).any():
            continue
        first, second = set(grid.fetch(column, before)), set(grid.fetch(column, after))
        if len(first) == len(second) == 1 and first != second and len(grid.kinds) > 2:
            return True
    return False
