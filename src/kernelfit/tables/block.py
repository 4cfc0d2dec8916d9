"""Finding the table in a sheet: which rows are its header, which are data, and which are neither."""

import re
from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Indices, Mask
from kernelfit.errors import InputError
from kernelfit.tables.cells import Kind
from kernelfit.tables.grid import Grid
from kernelfit.tables.header import header_rows

_SUMMARY = re.compile(
    r"\W*((grand |sub-?)?totals?|sum(me)?|averages?|ave?g?|mean|gesamt|mittelwert)( \S+)?\W*"
    r"|.{0,8}(合計|平均値?|小計|総計)\W*|計",
    re.IGNORECASE,
)
# These can be categories too, so they count only in the rows at the foot of the table.
_STATISTIC = re.compile(
    r"\W*(median|max(imum)?|min(imum)?|count|n|range|var(iance)?|s\.?[de]\.?m?|r?sd|cv|σ"
    r"|st(an)?d?(ard)?\.? ?(dev(iation)?|error)?"
    r"|標準(偏差|誤差)|中央値|最[大小]値?|分散|変動係数|個数|件数)\W*",
    re.IGNORECASE,
)
_FOOT_ROWS = 12


@dataclass(frozen=True, eq=False)
class Block:
    """Positions in the grid. `aside` holds the rows among the data that are not measurements, with the reason."""

    header: list[int]
    rows: Indices
    columns: Indices
    aside: dict[int, str]


def find_block(grid: Grid, stated_header: int | None, whole: bool) -> Block | None:
    """With `whole`, the user gave the range, so a stated header is its first rows."""
    filled = grid.kinds != Kind.EMPTY
    used = np.flatnonzero(filled.any(axis=0))
    if not len(used):
        return None
    core = _core_columns(grid)
    if grid.header_rows is not None or (whole and stated_header is not None) or not len(core):
        count = next(count for count in (stated_header, grid.header_rows, 1) if count is not None)
        if len(used) <= count:
            return None
        return _finish(grid, used[:count].tolist(), int(used[count]), int(used[-1]), core)
    shape = _Shape(grid, core, filled)
    first, last = shape.extent(whole)
    header, first = shape.head(first, stated_header)
    if whole and header and header[-1] - used[0] < 3 and shape.present[used[0] : header[-1]].min(initial=2) > 1:
        header = list(range(used[0], header[-1] + 1))
    return _finish(grid, header, first, last, core)


def _core_columns(grid: Grid) -> Indices:
    """The columns that hold values in the commonest kind of row. Rows of many values outvote metadata."""
    valued = grid.kinds[:, :: grid.n_rows // 3000 + 1] >= Kind.NUMBER
    patterns, counts = np.unique(np.packbits(valued, axis=0), axis=1, return_counts=True)
    patterns = np.unpackbits(patterns, axis=0, count=len(valued))
    width = patterns.sum(axis=0, dtype=np.int64)
    return np.flatnonzero(patterns[:, (counts**1.5 * width**2.0).argmax()])


class _Shape:
    """How each row looks in the core columns."""

    def __init__(self, grid: Grid, core: Indices, filled: Mask) -> None:
        self.grid, self.core = grid, core
        kinds = grid.kinds[core]
        self.cells = filled.view(np.int8).sum(axis=0, dtype=np.int16)
        self.valued = (kinds >= Kind.NUMBER).view(np.int8).sum(axis=0, dtype=np.int16)
        self.worded = (kinds == Kind.TEXT).view(np.int8).sum(axis=0, dtype=np.int16)
        self.present = (kinds != Kind.EMPTY).view(np.int8).sum(axis=0, dtype=np.int16)
        self.least = min(2, int(np.median(self.cells[self.valued == len(core)][:3000])))
        answered = self.present - self.worded
        self.data = (self.valued > 0) & (answered > len(core) // 2) & (self.cells >= self.least)

    def extent(self, whole: bool) -> tuple[int, int]:
        """The first and last row of the data, refusing to choose between two tables."""
        rows = np.flatnonzero(self.data)
        titles = np.flatnonzero(
            (self.valued == 0) & (self.worded >= min(2, len(self.core))) & (self.cells >= self.least)
        )
        above = titles[titles < rows[0]]
        known = {tuple(self.grid.texts(row, self.core)) for row in above[-4:]}
        cuts = []
        for row in titles[(titles > rows[0]) & (titles < rows[-1])][:1000]:
            names = tuple(self.grid.texts(row, self.core))
            # The same header again, with no gap or title above it, is a page break. One word
            # in every cell is a remark.
            distinct = len(set(names) - {""}) >= min(2, len(self.core))
            new = names not in known or (not whole and self.cells[row - 1] < self.least)
            if new and distinct and (len(self.core) > 1 or not self.cells[row - 1]):
                cuts.append(row)
                known.add(names)
        tables = sorted((part for part in np.split(rows, np.searchsorted(rows, cuts)) if len(part)), key=len)
        if len(tables) > 1 and len(tables[-2]) >= max(3, len(tables[-1]) / 10):
            places = " and ".join(self._range(part) for part in sorted(tables[-2:], key=lambda part: part[0]))
            raise InputError(f"There are several tables here, such as {places}. Pick one with --range.")
        last = int(tables[-1][-1])
        # Rows with gaps, such as experiments that are still to be run, belong to the table that they adjoin.
        while last + 1 < len(self.cells) and self._adjoins(last + 1):
            last += 1
        return int(tables[-1][0]), last

    def head(self, first: int, stated: int | None) -> tuple[list[int], int]:
        """The header rows, and the first row of data, which may have gaps or a word in it."""
        row, doubtful = first - 1, 0
        while row >= 0 and doubtful < 2 and not self._is_header(row):
            if self.worded[row] and self.valued[row]:
                doubtful += 1 if self.data[row + 1] else 2
            elif self.worded[row] and first - row > 3:
                doubtful = 2
            row -= 1
        if doubtful > 1 and (top := self._opening_header(first)) is not None:
            row, doubtful = top, 0
        if stated is not None:
            if row < 0 or doubtful > 1 or not stated:
                start = first - (first > 0 and doubtful > 0 and stated > 0)
                return list(range(start, start + stated)), start + stated
            return list(range(max(row - stated + 1, 0), row + 1)), row + 1
        if row >= 0 and doubtful < 2:
            return header_rows(self.grid, row, self.core), row + 1
        while first > 0 and self.present[first - 1] and not self.worded[first - 1]:
            first -= 1
        # A header may name its columns with numbers, as in "time, 25, 50, 75".
        if self.worded[first]:
            return [first], first + 1
        named = first == 1 and self.present[0] == len(self.core)
        return [0] * bool(named), first

    def _opening_header(self, first: int) -> int | None:
        """A header that opens an unbroken run of rows is theirs, however many of them have a word for a number."""
        row = first - 1
        while row > 0 and self.valued[row] and self.present[row] == len(self.core):
            row -= 1
        return row if self._is_header(row) and (row == 0 or self.cells[row - 1] < self.least) else None

    def _is_header(self, row: int) -> bool:
        kinds = self.grid.kinds[self.core, row]
        # Names such as "400 nm" look like values, and "x" or "NA" like their absence.
        names = np.isin(kinds, (Kind.TEXT, Kind.ABSENT)) | ((kinds == Kind.QUANTITY) & (self.worded[row] > 0))
        if (kinds[~names] != Kind.EMPTY).any() or self.cells[row] < self.least or 2 * names.sum() < len(kinds):
            return False
        return bool(self.worded[row]) or not (self.cells[:row].any() and self.present[row - 1])

    def _adjoins(self, row: int) -> bool:
        return bool(self.cells[row]) and bool((self.grid.kinds[:, row] >= Kind.ABSENT).any() or not self.present[row])

    def _range(self, rows: Indices) -> str:
        header, first = self.head(int(rows[0]), None)
        columns = np.flatnonzero((self.grid.kinds[:, rows] != Kind.EMPTY).any(axis=1))
        return f"{self.grid.address([*header, first][0], columns[0])}:{self.grid.address(rows[-1], columns[-1])}"


def _finish(grid: Grid, header: list[int], first: int, last: int, core: Indices) -> Block | None:
    kinds = grid.kinds[:, first : last + 1]
    filled = kinds != Kind.EMPTY
    counts, cells = np.count_nonzero(filled, axis=1), filled.view(np.int8).sum(axis=0, dtype=np.int16)
    named = (grid.kinds[:, header] != Kind.EMPTY).any(axis=1)
    columns = np.flatnonzero(named | (2 * counts > np.count_nonzero(cells)))
    aside: dict[int, str] = {}
    if len(core) and grid.header_rows is None:
        wordy = ~(kinds >= Kind.ABSENT).any(axis=0) & (cells > 0)
        wordy &= (kinds[core] == Kind.TEXT).any(axis=0) | (cells == 1)
        aside = dict.fromkeys((first + np.flatnonzero(wordy)).tolist(), "skip_text")
        aside |= dict.fromkeys(_overlong(grid, header, first, last), "skip_overlong")
        aside |= dict.fromkeys(_summaries(grid, first, last, core), "skip_summary")
    kept = cells > 0
    kept[[row - first for row in aside]] = False
    return Block(header, first + np.flatnonzero(kept), columns, aside) if kept.any() and len(columns) else None


def _overlong(grid: Grid, header: list[int], first: int, last: int) -> list[int]:
    """Lines with more numbers than the header has fields: an unquoted 1,234 has shifted their columns."""
    if not header or header[-1] >= len(grid.widths) or grid.delimiter not in (",", " "):
        return []
    width = grid.widths[header[-1]]
    if (grid.kinds[0, first : last + 1] == Kind.TEXT).all() and width + 1 == len(grid.kinds):
        return []
    rows = first + np.flatnonzero((grid.kinds[width:, first : last + 1] >= Kind.NUMBER).any(axis=0))
    if len(rows) > max(1, 0.1 * (last - first)):
        raise InputError(
            f"Row {grid.row_numbers[rows[0]]} has more fields than the {width} in the header. If its numbers hold "
            "commas, save the file with semicolons or quotes. Or else give --delimiter, or --header 0."
        )
    return [int(row) for row in rows]


def _summaries(grid: Grid, first: int, last: int, core: Indices) -> list[int]:
    found = []
    for column in range(len(grid.kinds)):
        rows = first + np.flatnonzero(grid.kinds[column, first : last + 1] == Kind.TEXT)
        labels = grid.fetch(column, rows)
        # To the right of the numbers, a word is a remark on that row.
        if column > core[0] and len(rows) < (last - first) / 2 and column not in core:
            continue
        totals = {label for label in set(labels) if isinstance(label, str) and _SUMMARY.fullmatch(label)}
        matches = [int(row) for row, label in zip(rows, labels, strict=True) if label in totals] if totals else []
        # A word that names a good part of the rows, and more than a sum would, is a category.
        if len(matches) <= max(2, (last - first) / 4):
            found += matches
        for row, label in reversed(list(zip(rows[-_FOOT_ROWS:], labels[-_FOOT_ROWS:], strict=True))):
            once = labels.count(label) == 1 and len(label := str(label)) > (len(labels) > 5)
            if row not in found and not (once and _STATISTIC.fullmatch(label) and row > last - _FOOT_ROWS):
                break
            found.append(int(row))
    return found + [last] * _sums_the_rest(grid, first, last, core)


def _sums_the_rest(grid: Grid, first: int, last: int, core: Indices) -> bool:
    """A total or an average with no label gives itself away in every column at once."""
    if last - first < 4 or len(core) < 2 or (grid.kinds[core, last] >= Kind.QUANTITY).any():
        return False
    for column in core:
        above, foot = grid.values[column, first:last], grid.values[column, last]
        total, count = np.nansum(above), np.isfinite(above).sum()
        if not count or not np.isclose(foot, [total, total / count], rtol=1e-5, atol=0).any():
            return False
    return bool(np.ptp(grid.values[core, first : last + 1], axis=1).all())
