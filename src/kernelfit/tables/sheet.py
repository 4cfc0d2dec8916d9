"""From a file to its typed columns, before any is an input or a target."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kernelfit.errors import InputError, unknown_name
from kernelfit.tables.block import Block, find_block
from kernelfit.tables.fields import Field, FieldReader
from kernelfit.tables.grid import Grid
from kernelfit.tables.header import headings
from kernelfit.tables.options import MOST_FILE_BYTES, Options, check_limit, column_number
from kernelfit.tables.text import read_text
from kernelfit.tables.workbook import COMPOUND, ZIP, read_sheets
from kernelfit.words import Remark

Wanted = str | int


@dataclass(frozen=True, eq=False)
class Sheet:
    source: str
    grid: Grid
    block: Block
    fields: list[Field]
    reader: FieldReader
    options: Options

    @property
    def area(self) -> str:
        rows, columns = [*self.block.header, self.block.rows[0], self.block.rows[-1]], self.block.columns
        return f"{self.grid.address(rows[0], columns[0])}:{self.grid.address(rows[-1], columns[-1])}"

    @property
    def notes(self) -> list[Remark]:
        below = (self.grid.kinds[:, max([self.block.rows[-1], *self.block.aside]) + 1 :] != 0).any(axis=0).sum()
        return [*self.grid.notes, *([Remark("read_below", count=int(below))] if below else [])]

    def named(self, wanted: str) -> Field | None:
        exact = [field for field in self.fields if field.name == wanted]
        matches = exact or [field for field in self.fields if field.heading.answers_to(wanted)]
        if len(matches) > 1:
            names = " and ".join(f"'{field.name}'" for field in matches[:4])
            raise InputError(f"'{wanted}' could be {names}. Give the whole name, or the column's position.")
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
                raise unknown_name("column", place, (field.name for field in self.fields))
            return field

        return [field or at(str(each)) for each, field in zip(wanted, named, strict=True)]


def _hold_data(fields: dict[int, Field], positions: Iterable[int]) -> bool:
    return all(position in fields and fields[position].readable.mean() >= 0.5 for position in positions)


class NoRows(InputError):
    """The file has at most a header."""


def open_sheet(source: Path, options: Options) -> Sheet:
    return parse_sheet(read_bytes(source), "standard input" if str(source) == "-" else str(source), options)


def read_bytes(source: Path) -> bytes:
    """The path "-" is standard input."""
    way_out, piped = "Split it into a folder of Parquet files.", str(source) == "-"
    try:
        check_limit(0 if piped else source.stat().st_size, MOST_FILE_BYTES, "file's size in bytes", way_out)
        content = sys.stdin.buffer.read(MOST_FILE_BYTES + 1) if piped else source.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from None
    check_limit(len(content), MOST_FILE_BYTES, "input's size in bytes", way_out)
    return content


def parse_sheet(content: bytes, name: str, options: Options) -> Sheet:
    if not content or content.isspace():
        raise NoRows(f"{name} is empty. Give a table with a row for each measurement.")
    found: list[Sheet] = []
    for whole in grids(content, name, options):
        grid = whole.within(options)
        if (block := find_block(grid, options.header, options.range is not None)) is None:
            continue
        reader = FieldReader(grid, block.rows, block.columns, options)
        names = headings(grid, block.header, block.columns, int(block.rows[0]))
        fields = [reader.read(heading, j) for heading, j in zip(names, block.columns.tolist(), strict=True)]
        found.append(Sheet(name, grid, block, fields, reader, options))
        # A cover sheet has a few labelled values, so the search goes on until it meets rows of measurements.
        measured = sum(not field.is_text for field in fields)
        if (measured >= 2 and (block.header or len(block.rows) >= 3)) or (
            measured and block.header and len(block.rows) >= 8
        ):
            return found[-1]
    if not found:
        raise NoRows(
            f"{name} has no rows of data{' in that range' * bool(options.range)}. Put one measurement in each row."
        )
    return max(found, key=lambda sheet: np.sum([field.readable.sum() for field in sheet.fields if not field.is_text]))


def grids(content: bytes, name: str, options: Options) -> Iterator[Grid]:
    """By what the file holds. Instruments write text under any extension, .xls included."""
    if content.startswith((ZIP, COMPOUND)):
        yield from read_sheets(content, name, options.sheet)
    elif options.sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheet '{options.sheet}'. Leave out --sheet.")
    elif content.startswith(b"PAR1"):
        from kernelfit.tables.bulk import read_parquet

        yield read_parquet(content, name)
    else:
        yield read_text(content, name, options)
