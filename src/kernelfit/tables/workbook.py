"""Workbooks: from bytes to a grid for each sheet."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from kernelfit.errors import InputError, unknown_name
from kernelfit.memory import collector_paused
from kernelfit.tables.grid import Grid
from kernelfit.tables.options import MOST_SHEET_CELLS, check_limit
from kernelfit.tables.strays import without_strays
from kernelfit.words import Remark

ZIP, COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_sheets(content: bytes, name: str, wanted: str | int | None) -> Iterator[Grid]:
    """The sheet that is wanted, or else each visible worksheet in turn."""
    with _explained(content, name):
        strays: list[str] = []
        if content.startswith(ZIP):
            if "model.json" in zipfile.ZipFile(io.BytesIO(content)).namelist():
                raise InputError("model_as_data", source=name)
            content, strays = without_strays(content)
        # The reader keeps no merged ranges for OpenDocument, whose archive opens with its type.
        merges = b"opendocument" not in content[:100]
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    visible = _titles(book)
    for title in visible if wanted is None else [_named(wanted, _titles(book, hidden_too=True))]:
        notes = [Remark("read_strays", cells=", ".join(strays[:5]))] if strays else []
        others = tuple(each for each in visible if each != title)
        if wanted is None and others:
            notes.append(Remark("read_sheet", sheet=title, others=list(others)))
        with _explained(content, name):
            grid = _grid(book.get_sheet_by_name(title, load_merged_cells=merges), merges, tuple(notes))
        yield replace(grid, other_sheets=others)


def visible_sheets(content: bytes, name: str) -> list[str]:
    with _explained(content, name):
        return _titles(CalamineWorkbook.from_filelike(io.BytesIO(content)))


def _titles(book: CalamineWorkbook, hidden_too: bool = False) -> list[str]:
    worksheets = (sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
    return [sheet.name for sheet in worksheets if hidden_too or sheet.visible == SheetVisibleEnum.Visible]


def _named(wanted: str | int, titles: list[str]) -> str:
    by_position = {str(position): title for position, title in enumerate(titles, start=1)}
    known = by_position | {title.casefold().strip(): title for title in titles}
    if (key := str(wanted).casefold().strip()) not in known:
        raise unknown_name(Remark("a_sheet"), wanted, titles)
    return known[key]


@collector_paused()
def _grid(sheet: Any, merges: bool, notes: tuple[Remark, ...]) -> Grid:
    check_limit(sheet.height * sheet.width, MOST_SHEET_CELLS, "limit_sheet_cells")
    top, left = sheet.start or (0, 0)
    rows: dict[int, list[Any]] = {}
    # Long runs of blank rows shrink to one. The iterator pads the rows above the data, but not the columns.
    for number, row in enumerate(sheet.iter_rows(preserve_errors=True) if sheet.height else ()):
        if row.count("") < len(row):
            if rows and number - 1 not in rows:
                rows[number - 1] = [""] * len(row)
            rows[number] = row
    for (first_row, first_column), (last_row, last_column) in (merges and sheet.merged_cell_ranges) or ():
        if first_row in rows and 0 <= first_column - left < sheet.width:
            value = rows[first_row][first_column - left]
            # Across columns only text is spread: a heading covers them all, but a number is one measurement.
            stop = min((last_column if isinstance(value, str) else first_column) - left + 1, sheet.width)
            for number in (each for each in range(first_row, min(last_row, top + sheet.height) + 1) if each in rows):
                rows[number][first_column - left : stop] = [value] * (stop - first_column + left)
    numbers = [number + 1 for number in rows]
    return Grid.of_rows(list(rows.values()), numbers, first_column=left + 1, sheet=sheet.name, notes=notes)


@contextmanager
def _explained(content: bytes, name: str) -> Iterator[None]:
    try:
        yield
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError) as error:
        signs = ("EncryptedPackage".encode("utf-16-le"), b"encryption-data")
        if "password" in str(error).lower() or any(sign in content for sign in signs) or _has_xls_password(content):
            raise InputError("workbook_password", source=name) from None
        raise InputError("workbook_damaged", source=name) from None


def _has_xls_password(content: bytes) -> bool:
    """An encrypted xls has the record FILEPASS, 0x2F, straight after the one that opens the workbook."""
    start = content.find(b"\x09\x08\x10\x00\x00\x06\x05\x00")
    return content.startswith(COMPOUND) and start > 0 and content[start + 20 : start + 22] == b"\x2f\x00"
