"""From a file to its typed columns, before any is an input or a target."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kernelfit.arrays import Indices
from kernelfit.data.labels import tidy
from kernelfit.errors import InputError, unknown_name
from kernelfit.memory import polars_addresses, require_memory
from kernelfit.tables.block import Block, find_block
from kernelfit.tables.cells import Kind
from kernelfit.tables.fields import Field, FieldReader
from kernelfit.tables.grid import Grid
from kernelfit.tables.header import headings, settings_above
from kernelfit.tables.options import Options, column_number
from kernelfit.tables.text import read_text
from kernelfit.tables.workbook import COMPOUND, ZIP, read_sheets
from kernelfit.threads import fork
from kernelfit.words import Remark

Wanted = str | int

_LEAST_NUMBERS = 3
_STATED_COUNT = re.compile(r"\W*(n ?points|(number|no\.?) of (data )?points|data points|データ点?数)\W*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Sheet:
    source: str
    grid: Grid
    block: Block
    fields: list[Field]
    reader: FieldReader
    options: Options
    # What the user left out, by row number: the columns in the grid, or None for the whole row.
    left_out: frozenset[tuple[int, int | None]] = frozenset()

    @property
    def area(self) -> str:
        rows, columns = [*self.block.header, self.block.rows[0], self.block.rows[-1]], self.block.columns
        return f"{self.grid.address(rows[0], columns[0])}:{self.grid.address(rows[-1], columns[-1])}"

    @cached_property
    def row_numbers(self) -> Indices:
        """Of its rows of data, as the file counts them."""
        return self.grid.row_numbers[self.block.rows]

    @property
    def notes(self) -> list[Remark]:
        notes, block = [*self.grid.notes], self.block
        if block.others:
            notes.append(Remark("read_apart", areas=[*block.others]))
        if below := (self.grid.kinds[:, max([block.rows[-1], *block.aside]) + 1 :] != 0).any(axis=0).sum():
            notes.append(Remark("read_below", count=int(below)))
        for key, value in settings_above(self.grid, int(block.rows[0])).items():
            if _STATED_COUNT.fullmatch(key) and value.isdecimal() and int(value) != len(block.rows):
                notes.append(Remark("read_count", key=key, stated=int(value), rows=len(block.rows)))
        return notes

    @property
    def is_table(self) -> bool:
        """Whether it has rows of measurements. A cover sheet has a list of settings, or scattered numbers."""
        measured = sum(not field.is_text and field.readable.mean() > 0.5 for field in self.fields)
        if measured >= 2:
            return bool(self.block.header) or len(self.block.rows) >= 3
        return bool(measured and self.block.header and len(self.block.rows) >= 8 and not self.is_list)

    @property
    def is_list(self) -> bool:
        """Whether each row has a name of its own, and one number at the most."""
        names = self.fields[0].values[self.fields[0].readable]
        has_one_value = sum(not field.is_text for field in self.fields) <= 1
        return has_one_value and self.fields[0].is_text and len(np.unique(names)) > 0.8 * len(names)

    def has(self, names: Sequence[str]) -> bool:
        return all(any(field.heading.answers_to(name) for field in self.fields) for name in names)

    def missing(self, name: str) -> InputError:
        error = unknown_name(Remark("a_column_in", source=self.source), name, (field.name for field in self.fields))
        if not self.grid.other_sheets:
            return error
        return InputError(
            "in_this_sheet", message=error.remark, sheet=self.grid.sheet, others=[*self.grid.other_sheets]
        )

    def with_fields(self, changed: Iterable[Field]) -> "Sheet":
        """With some of its columns read in another way."""
        by_column = {field.column: field for field in changed}
        return replace(self, fields=[by_column.get(field.column, field) for field in self.fields])

    def with_short_columns(self) -> "Sheet":
        """Also those with no header and few numbers, which are otherwise taken for remarks beside the table."""
        counts = (self.grid.kinds[:, self.block.rows] >= Kind.NUMBER).sum(axis=1)
        columns = np.union1d(self.block.columns, np.flatnonzero(counts >= _LEAST_NUMBERS))
        if self.block.header or len(columns) == len(self.block.columns):
            return self
        wider = _sheet_with(replace(self.block, columns=columns), self.grid, self.source, self.options)
        return replace(wider, left_out=self.left_out)

    def with_categories(self, wanted: Sequence[Wanted]) -> "Sheet":
        labels = (self.reader.as_labels(field.heading, field.column) for field in self.find(wanted))
        return self.with_fields(replace(field, is_stated=True) for field in labels)

    def leaving_out(self, places: Iterable[str | int]) -> "Sheet":
        """Rows by their numbers, and cells by addresses such as B12."""
        found = set()
        for place in places:
            parts = re.fullmatch(r"([A-Z]{1,3})?(\d{1,9})", tidy(str(place)).upper())
            column = column_number(parts[1]) - self.grid.first_column if parts and parts[1] else None
            is_in_table = column is None or 0 <= column < len(self.grid.kinds)
            if not (parts and is_in_table and int(parts[2]) in self.row_numbers):
                raise InputError("bad_leave_out", value=place, area=self.area)
            found.add((int(parts[2]), column))
        return replace(self, left_out=frozenset(found))

    def less_left_out(self, field: Field) -> Field:
        rows = [row for row, column in self.left_out if column in (None, field.column)]
        return replace(field, readable=field.readable & ~np.isin(self.row_numbers, rows)) if rows else field

    def is_left_out(self, row_number: int, field: Field) -> bool:
        return not self.left_out.isdisjoint([(row_number, None), (row_number, field.column)])

    def named(self, wanted: str) -> Field | None:
        exact = [field for field in self.fields if field.name == wanted]
        matches = exact or [field for field in self.fields if field.heading.answers_to(wanted)]
        if len(matches) > 1:
            raise InputError("ambiguous_column", wanted=wanted, names=[f"'{field.name}'" for field in matches[:4]])
        return matches[0] if matches else None

    def find(self, wanted: Sequence[Wanted]) -> list[Field]:
        """Columns by header, by position from 1, or by the sheet's own letters."""
        named = [self.named(each) if isinstance(each, str) else None for each in wanted]
        places = [str(each) for each, field in zip(wanted, named, strict=True) if field is None]
        positions = [int(place) for place in places if place.isdecimal()]
        by_number = {self.grid.first_column + field.column: field for field in self.fields}
        in_table = dict(enumerate(self.fields, start=1))
        if self.options.range is not None:
            in_table = {number - self.options.corners()[1] + 1: field for number, field in by_number.items()}
        # People count from the table's first column or from column A. The second is meant if only it finds data.
        counted = by_number if _hold_data(by_number, positions) and not _hold_data(in_table, positions) else in_table

        def at(place: str) -> Field:
            lettered = (
                by_number.get(column_number(place))
                if re.fullmatch("[A-Z]{1,2}", place) and len(self.fields) > 2
                else None
            )
            if (field := counted.get(int(place)) if place.isdecimal() else lettered) is None:
                raise self.missing(place)
            return field

        return [field or at(str(each)) for each, field in zip(wanted, named, strict=True)]


def _hold_data(fields: dict[int, Field], positions: Iterable[int]) -> bool:
    return all(position in fields and fields[position].readable.mean() >= 0.5 for position in positions)


class NoRows(InputError):
    """The file has at most a header."""


def parse_sheet(content: bytes, name: str, options: Options, wanted: Sequence[Wanted] = ()) -> Sheet:
    """Of a workbook, the first sheet that has the `wanted` columns, or else the first that holds a table."""
    if not content or content.isspace():
        raise NoRows("file_empty", source=name)
    names = [each for each in wanted if isinstance(each, str) and not each.isdecimal()]
    found: list[Sheet] = []
    # A sheet that cannot be read is passed over only for one that has the columns asked for.
    first: Sheet | InputError | None = None
    for grid in grids(content, name, options):
        try:
            sheet = _sheet_of(grid.within(options), name, options)
        except InputError as refusal:
            if not names:
                raise
            first = first or refusal
            continue
        if sheet is None:
            continue
        if sheet.has(names) and (sheet.is_table or (names and not sheet.is_list)):
            return sheet
        found.append(sheet)
        first = first or (sheet if sheet.is_table else None)
    if names and (named := [sheet for sheet in found if sheet.has(names)]):
        return named[0]
    if isinstance(first, InputError):
        raise first
    if not found:
        raise (
            NoRows("no_rows_in_range", source=name, range=options.range)
            if options.range
            else NoRows("no_rows", source=name)
        )
    return first or max(
        found, key=lambda sheet: sum(field.readable.sum() for field in sheet.fields if not field.is_text)
    )


def _sheet_of(grid: Grid, name: str, options: Options) -> Sheet | None:
    if (block := find_block(grid, options.header, options.range is not None)) is None:
        return None
    return _sheet_with(block, grid, name, options)


def _sheet_with(block: Block, grid: Grid, name: str, options: Options) -> Sheet:
    reader = FieldReader(grid, block.rows, block.columns, options)
    names = headings(grid, block.header, block.columns, int(block.rows[0]), options.language)
    fields = [reader.read(heading, j) for heading, j in zip(names, block.columns.tolist(), strict=True)]
    return Sheet(name, grid, block, fields, reader, options)


def grids(content: bytes, name: str, options: Options) -> Iterator[Grid]:
    """By what the file holds. Instruments write text under any extension, .xls included."""
    if content.startswith((ZIP, COMPOUND)):
        yield from read_sheets(content, name, options.sheet)
    elif options.sheet is not None:
        raise InputError("not_workbook", source=name, sheet=options.sheet)
    elif content.startswith(b"PAR1"):
        require_memory(0, Remark("work_opening", path=name), polars_addresses(len(content)))
        from kernelfit.tables.bulk import parquet_as_text, read_parquet

        if fork.lost_polars:
            grid = read_text(parquet_as_text(content, name), name, Options(delimiter=",", encoding="utf-8"))
            yield replace(grid, header_rows=1, delimiter=None)
        else:
            yield read_parquet(content, name)
    else:
        yield read_text(content, name, options)
