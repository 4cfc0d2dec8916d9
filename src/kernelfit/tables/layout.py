"""How the rows of a sheet look, and from that where each table starts and ends, and which rows head it."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Indices
from kernelfit.tables.asides import COUNTER, names_summary
from kernelfit.tables.cells import Kind, has_letters
from kernelfit.tables.grid import Grid
from kernelfit.tables.header import header_rows, is_units
from kernelfit.tables.order import Sequel, sequel

_MOST_BREAKS = 1000
# So many lines of text between two runs of numbers are the settings of another measurement, not a remark.
_SETTINGS_LINES = 3
_ANNOUNCES_DATA = re.compile(r"begin|start|data|values|データ", re.IGNORECASE)


class _Gap(NamedTuple):
    """What lies between two runs of data."""

    titled: bool
    lines: int
    has_blank: bool


def _parts(gap: _Gap, relation: Sequel, header: list[int]) -> bool:
    """Rows under a header have its word that they are one table, so it takes more to part them."""
    if relation is Sequel.RESTARTS or not gap.titled:
        return relation is Sequel.RESTARTS
    has_settings = gap.lines >= _SETTINGS_LINES
    if not header:
        return has_settings or relation is not Sequel.CONTINUES
    return relation is not Sequel.CONTINUES and (has_settings or (gap.has_blank and relation is Sequel.UNLIKE))


def core_columns(grid: Grid) -> Indices:
    """The columns that hold values in the commonest kind of row. Rows of many values outvote metadata."""
    valued = grid.kinds[:, :: grid.n_rows // 3000 + 1] >= Kind.NUMBER
    patterns, counts = np.unique(np.packbits(valued, axis=0), axis=1, return_counts=True)
    patterns = np.unpackbits(patterns, axis=0, count=len(valued))
    width = patterns.sum(axis=0, dtype=np.int64)
    return np.flatnonzero(patterns[:, (counts**1.5 * width**2.0).argmax()])


class Layout:
    """How each row looks in the core columns."""

    def __init__(self, grid: Grid, core: Indices) -> None:
        self.grid, self.core = grid, core
        kinds = grid.kinds[core]
        self.cells = (grid.kinds != Kind.EMPTY).view(np.int8).sum(axis=0, dtype=np.int16)
        self.valued = (kinds >= Kind.NUMBER).view(np.int8).sum(axis=0, dtype=np.int16)
        self.worded = (kinds == Kind.TEXT).view(np.int8).sum(axis=0, dtype=np.int16)
        self.present = (kinds != Kind.EMPTY).view(np.int8).sum(axis=0, dtype=np.int16)
        self.least = min(2, int(np.median(self.cells[self.valued == len(core)][:3000])))
        answered = self.present - self.worded
        self.data = (self.valued > 0) & (answered > len(core) // 2) & (self.cells >= self.least)

    def tables(self, whole: bool) -> list[Indices]:
        """The rows of data of each table, from the top. With `whole`, only a new header starts another."""
        rows = np.flatnonzero(self.data)
        parts = np.split(rows, np.searchsorted(rows, self._new_headers(rows, whole)))
        parts = [part for part in parts if len(part)]
        return parts if whole else [table for part in parts for table in self._apart(part)]

    def end(self, last: int) -> int:
        """Rows with gaps, such as experiments that are still to be run, belong to the table that they adjoin."""
        end = last
        while end + 1 < len(self.cells) and self._adjoins(end + 1):
            if self.data[end + 1]:
                # Another table starts, and what lies between is its title.
                return last
            end += 1
        return end

    def _new_headers(self, rows: Indices, whole: bool) -> list[int]:
        names_in_all = min(2, len(self.core))
        titles = np.flatnonzero((self.valued == 0) & (self.worded >= names_in_all) & (self.cells >= self.least))
        known = {tuple(self.grid.texts(row, self.core)) for row in titles[titles < rows[0]][-4:]}
        cuts = []
        for row in titles[(titles > rows[0]) & (titles < rows[-1])][:_MOST_BREAKS]:
            names = tuple(self.grid.texts(row, self.core))
            # The same header again, with no gap or title above it, is a page break. One word
            # in every cell is a remark.
            distinct = len(set(names) - {""}) >= names_in_all
            new = names not in known or (not whole and self.cells[row - 1] < self.least)
            if new and distinct and (len(self.core) > 1 or not self.cells[row - 1]):
                cuts.append(int(row))
                known.add(names)
        return cuts

    def _apart(self, rows: Indices) -> list[Indices]:
        """Splits rows where a title or a gap lies between two runs that do not go on from one another."""
        if rows[-1] - rows[0] == len(rows) - 1:
            return [rows]
        places = np.flatnonzero(np.diff(rows) > 1)[:_MOST_BREAKS] + 1
        gaps = {int(place): self._gap(rows[place - 1] + 1, rows[place]) for place in places}
        gaps = {place: gap for place, gap in gaps.items() if gap.titled or not gap.lines}
        if not gaps:
            return [rows]
        header = self.head(int(rows[0]), None)[0]
        # A column that numbers the rows starts again at every turn of a sweep, and says nothing.
        numbered = len(self.core) > 2 and any(COUNTER.match(self.grid.texts(row, self.core[:1])[0]) for row in header)
        runs, cuts = np.split(rows, list(gaps)), []
        for (place, gap), (before, after) in zip(gaps.items(), pairwise(runs), strict=True):
            # Two rows on either side of a title are too few to be tables of their own.
            if (header and not gap.titled) or max(len(before), len(after)) < 3:
                continue
            if _parts(gap, sequel(self.grid, self.core[numbered:], before, after), header):
                cuts.append(place)
        return np.split(rows, cuts)

    def _gap(self, start: int, stop: int) -> _Gap:
        # A row with a number in its first column is a measurement, and one that sums up a group is no title.
        lead = self.grid.kinds[self.core[0], start:stop]
        worded = (self.grid.kinds[:, start:stop] == Kind.TEXT).any(axis=0)
        candidates = start + np.flatnonzero(
            worded & (lead < Kind.ABSENT) & ((lead == Kind.TEXT) | (self.valued[start:stop] == 0))
        )
        titled = any(not names_summary(self.grid.texts(row, self.core[:1])[0]) for row in candidates[:20])
        lines = int(np.count_nonzero(self.cells[start:stop]))
        return _Gap(titled, lines, lines < stop - start)

    def head(self, first: int, stated: int | None) -> tuple[list[int], int]:
        """The header rows, and the first row of data, which may have gaps or a word in it."""
        row, doubtful = first - 1, 0
        while row >= 0 and doubtful < 2 and not self._is_header(row):
            if self.data[row]:
                # The table above ends here.
                doubtful = 2
            elif self.worded[row] and self.valued[row]:
                doubtful += 1 if self.data[row + 1] else 2
            elif self.worded[row] and first - row > 3:
                doubtful = 2
            row -= 1
        if doubtful > 1 and (top := self._opening_header(first)) is not None:
            row, doubtful = top, 0
        if row >= 0 and stated is None and self._is_metadata(row, first):
            doubtful = 2
        if stated is not None:
            if row < 0 or doubtful > 1 or not stated:
                start = first - (first > 0 and doubtful > 0 and stated > 0)
                return list(range(start, start + stated)), start + stated
            return list(range(max(row - stated + 1, 0), row + 1)), row + 1
        if row >= 0 and doubtful < 2:
            return header_rows(self.grid, row, self.core), row + 1
        while first > 0 and self.present[first - 1] and not (self.worded[first - 1] or self.data[first - 1]):
            first -= 1
        # A header may name its columns with numbers, as in "time, 25, 50, 75".
        if self.worded[first] or self._has_only_units(first):
            return [first], first + 1
        named = first == 1 and self.present[0] == len(self.core) and not self._is_metadata(0, first)
        return [0] if named else [], first

    def _opening_header(self, first: int) -> int | None:
        """A header that opens an unbroken run of rows is theirs, however many of them have a word for a number."""
        row = first - 1
        while row > 0 and self.valued[row] and not self.data[row] and self.present[row] == len(self.core):
            row -= 1
        return row if self._is_header(row) and (row == 0 or self.cells[row - 1] < self.least) else None

    def _is_header(self, row: int) -> bool:
        kinds = self.grid.kinds[self.core, row]
        # Names such as "400 nm" look like values, and "x" or "NA" like their absence.
        names = np.isin(kinds, (Kind.TEXT, Kind.ABSENT)) | ((kinds == Kind.QUANTITY) & (self.worded[row] > 0))
        if (kinds[~names] != Kind.EMPTY).any() or self.cells[row] < self.least or 2 * names.sum() < len(kinds):
            return False
        # Under a header, a row such as "RT, n.d." is a measurement that has no numbers.
        is_result = row > 0 and (kinds == Kind.ABSENT).any() and not is_units(self.grid.texts(row, self.core))
        if (
            is_result
            and len(self.core) > 1
            and self.worded[row - 1] == len(self.core)
            and self.cells[row - 1] >= self.cells[row]
        ):
            return False
        return bool(self.worded[row]) or not (self.cells[:row].any() and self.present[row - 1])

    def _has_only_units(self, row: int) -> bool:
        """Such as 1 mM, 2 mM, 5 mM over bare numbers."""
        own, below = self.grid.kinds[self.core, row], self.grid.kinds[self.core, row + 1 : row + 2]
        return bool(self.valued[row] == np.count_nonzero(own == Kind.QUANTITY) > 1 and (below != Kind.QUANTITY).all())

    def _is_metadata(self, row: int, first: int) -> bool:
        """A line of words that is no header, since it is a key with its value, or is cut off from the data."""
        names = self.grid.texts(row, self.core)
        if len(names) > 1 and names[0].endswith((":", "=")) and not names[-1].endswith((":", "=")):
            return True
        between = [each for each in range(row + 1, min(first, row + 5)) if self.cells[each] == self.worded[each] == 1]
        lines = ["".join(self.grid.texts(each, self.core)) for each in between]
        cut_off = sum(map(has_letters, lines)) > 1 or any(map(_ANNOUNCES_DATA.search, lines))
        return cut_off and (len(names) == 2 or not all(names[1:]))

    def _adjoins(self, row: int) -> bool:
        return bool(self.cells[row]) and bool((self.grid.kinds[:, row] >= Kind.ABSENT).any() or not self.present[row])
