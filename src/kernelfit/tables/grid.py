"""A sheet of cells, each classified, in arrays that the search for the table can scan at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import Array, Indices
from kernelfit.tables.cells import Kind, as_text, classify
from kernelfit.tables.options import MOST_CELLS, MOST_COLUMNS, Options, check_limit, column_letters
from kernelfit.words import Remark

Kinds = NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Grid:
    """`kinds` and `values` have one row for each column of the sheet, so that a column is contiguous."""

    kinds: Kinds
    values: Array
    fetch: Callable[[int, Indices], list[Any]]  # The cells as they were stored, of one column at some rows.
    row_numbers: Indices
    first_column: int = 1
    sheet: str | None = None
    other_sheets: tuple[str, ...] = ()
    delimiter: str | None = None
    header_rows: int | None = None  # Where the format itself says.
    widths: Sequence[int] = ()  # How many fields the lines of a text file have; of a large one, the first lines.
    notes: tuple[Remark, ...] = field(default=())

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]], row_numbers: Sequence[int] | None = None, **more: Any) -> "Grid":
        width = max(map(len, rows), default=0)
        check_size(len(rows), width)
        columns = list(zip_longest(*rows, fillvalue=""))
        kinds, values = np.empty((width, len(rows)), dtype=np.int8), np.empty((width, len(rows)))
        for j, column in enumerate(columns):
            kinds[j], values[j] = classify_all(column)
        numbers = np.arange(1, len(rows) + 1) if row_numbers is None else np.array(row_numbers, dtype=np.int64)
        return cls(kinds, values, lambda j, at: [columns[j][i] for i in at.tolist()], numbers, **more)

    @property
    def n_rows(self) -> int:
        return len(self.row_numbers)

    def texts(self, row: int, columns: Sequence[int] | Indices) -> list[str]:
        return [as_text(self.fetch(j, np.array([row]))[0]) for j in columns]

    def address(self, row: int, column: int) -> str:
        return f"{column_letters(self.first_column + column)}{self.row_numbers[row]}"

    def within(self, options: Options) -> "Grid":
        """The part in the user's range."""
        if options.range is None:
            return self
        top, left, bottom, right = options.corners()
        first, last = (int(np.searchsorted(self.row_numbers, edge)) for edge in (top, bottom + 1))
        skipped = max(left - self.first_column, 0)
        window = np.s_[skipped : max(int(right) - self.first_column + 1, 0), first:last]
        return replace(
            self,
            kinds=self.kinds[window],
            values=self.values[window],
            fetch=lambda j, at: self.fetch(j + skipped, at + first),
            row_numbers=self.row_numbers[first:last],
            first_column=self.first_column + skipped,
            header_rows=None if first else self.header_rows,
            widths=[int(min(width, right)) - skipped for width in self.widths[first:last]],
        )

    def without(self, columns: Indices) -> "Grid":
        """As if those columns were empty."""
        kinds, dropped = self.kinds.copy(), set(columns.tolist())
        kinds[columns] = Kind.EMPTY
        return replace(self, kinds=kinds, fetch=lambda j, at: [""] * len(at) if j in dropped else self.fetch(j, at))


def check_size(n_rows: int, n_columns: int) -> None:
    check_limit(n_columns, MOST_COLUMNS, "limit_columns")
    check_limit(n_rows * n_columns, MOST_CELLS, "limit_cells")


def classify_all(cells: Sequence[Any]) -> tuple[Kinds, Array]:
    values = np.array([cell if type(cell) is float else np.nan for cell in cells], dtype=np.float64)
    kinds = np.full(len(cells), Kind.NUMBER, dtype=np.int8)
    of_text = cache(classify)
    others = np.flatnonzero(~np.isfinite(values))
    found = [of_text(cell) if type(cell := cells[i]) is str else classify(cell) for i in others.tolist()]
    if found:
        kinds[others], values[others] = zip(*found, strict=True)
    return kinds, values
