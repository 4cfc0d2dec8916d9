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
    UNKNOWN = auto()


def sequel(grid: Grid, core: Indices, before: Indices, after: Indices) -> Sequel:
    """Runs that a column tells apart, as a sample's name does, are one long table however their x runs."""
    before, after = _thinned(before), _thinned(after)
    if min(len(before), len(after)) >= 3 and _told_apart(grid, before, after):
        return Sequel.CONTINUES
    for column in core[:_JUDGED_COLUMNS]:
        first, second = (
            values[np.isfinite(values)] for values in (grid.values[column, rows] for rows in (before, after))
        )
        # A column that numbers the rows starts again at the turn of a sweep, too.
        if not (len(first) and len(second)) or (len(core) > 2 and first[0] == second[0] == 1):
            continue
        directions = {_direction(values) for values in (first, second) if len(values) >= 3}
        if len(directions) != 1 or not (direction := directions.pop()):
            continue
        if _direction(np.concatenate([first, second])) == direction:
            return Sequel.CONTINUES
        if min(len(first), len(second)) < 3:
            return Sequel.UNKNOWN
        # One stray row is no new start.
        goes_back = direction * (first[-1] - second[0]) > np.ptp(first) / 2 and direction * (first[-1] - second[1]) >= 0
        return Sequel.RESTARTS if goes_back else Sequel.UNKNOWN
    return Sequel.UNKNOWN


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
