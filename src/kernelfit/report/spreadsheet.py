"""Writing cells, so that text stays text and a date stays a date, in a workbook or in CSV."""

import csv
import datetime as dt
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import xlsxwriter

from kernelfit.errors import InputError
from kernelfit.tables.guard import guarded
from kernelfit.words.numbers import decimals_for

SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384
# Excel has no dates before 1900, and counts a 29 February in that year.
FIRST_DATE = dt.datetime(1900, 3, 1)
FORMATS = {"date": "yyyy-mm-dd", "time": "[h]:mm:ss"}

Row = Sequence[Any]


class _Exact(float):
    """XlsxWriter formats numbers to 16 digits, and some need 17 to come back the same."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).removesuffix(".0")


class Book:
    """A workbook with the few formats that results use."""

    def __init__(self, content: io.BytesIO) -> None:
        options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
        self.workbook = xlsxwriter.Workbook(content, options)
        add = self.workbook.add_format
        heading = {"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"}
        # Indented, so that text does not run on from the number to its left.
        self._text = add({"indent": 1})
        self.heading = add({**heading, "align": "left", "indent": 1})
        self.number_heading = add({**heading, "align": "right"})
        self.wrapped = add({"text_wrap": True, "valign": "top", "align": "left"})
        self._dates = add({"num_format": FORMATS["date"]}), add({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._digits: dict[tuple[Any, ...], Any] = {}
        self.title = add({"bold": True, "text_wrap": True, "valign": "top"})
        self.caution = add({"text_wrap": True, "valign": "top", "bg_color": "#FDF2E9"})
        self._time = add({"num_format": FORMATS["time"]})

    def digits(self, value: float, precision: float, **look: Any) -> Any:
        """The format that shows such a number down to the second digit of the precision. The cell keeps them all."""
        places, is_plain = decimals_for(value, precision)
        key = ("0." + "0" * max(places, 0)).removesuffix(".") + ("" if is_plain else "E+00"), *look.items()
        if key not in self._digits:
            self._digits[key] = self.workbook.add_format({"num_format": key[0], **look})
        return self._digits[key]

    def write(self, sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
        # Never through `write`, which takes {=…} for a formula whatever the options say.
        if isinstance(value, int | float):
            if math.isfinite(value):
                sheet.write_number(row, column, _Exact(value), style)
        elif isinstance(value, dt.timedelta):
            sheet.write_number(row, column, value / dt.timedelta(days=1), style or self._time)
        elif isinstance(value, dt.datetime) and value >= FIRST_DATE:
            sheet.write_datetime(row, column, value, style or self._dates[value.time() != dt.time()])
        elif value is not None and value != "":
            text = as_plain_text(value)
            # XlsxWriter would store such a string as raw rich-text XML.
            text += " " if text.startswith("<r>") and text.endswith("</r>") else ""
            sheet.write_string(row, column, text, style or self._text)

    def table(self, name: str, header: Row | None, rows: Iterable[Row], first_row: int = 0) -> Any:
        sheet = self.workbook.add_worksheet(name)
        rows = iter(rows)
        first = next(rows, None)
        for column, (title, value) in enumerate(
            zip(header or (), chain(first or (), repeat(None if first else "")), strict=False)
        ):
            # A heading stands on the side of its column that the values do.
            sheet.set_column(column, column, 24 if isinstance(value, dt.datetime) else 19)
            self.write(sheet, first_row, column, title, self.heading if _is_text(value) else self.number_heading)
        if header and not first_row:
            sheet.freeze_panes(1, 0)
        for number, row in enumerate(chain([] if first is None else [first], rows), start=first_row + bool(header)):
            if number >= SHEET_ROWS or len(row) > SHEET_COLUMNS:
                raise InputError("sheet_full", rows=SHEET_ROWS, columns=SHEET_COLUMNS)
            for column, value in enumerate(row):
                self.write(sheet, number, column, value)
        return sheet


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, dt.datetime) and value < FIRST_DATE)


@contextmanager
def new_book(content: io.BytesIO) -> Iterator[Book]:
    book = Book(content)
    with book.workbook:
        yield book


def as_plain_text(value: Any) -> str:
    if isinstance(value, dt.datetime):
        return value.isoformat(" ", "milliseconds").removesuffix(".000").removesuffix(" 00:00:00")
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    if isinstance(value, float):
        return repr(value).removesuffix(".0") if math.isfinite(value) else ""
    return "" if value is None else str(value)


def csv_text(header: Row | None, rows: Iterable[Row], newline: str = "\n") -> str:
    def cell(value: Any) -> str:
        return guarded(value) if isinstance(value, str) else as_plain_text(value)

    writer = csv.writer(content := io.StringIO(), lineterminator=newline)
    writer.writerows([] if header is None else [map(cell, header)])
    writer.writerows(map(cell, row) for row in rows)
    return content.getvalue()


def checked_name(path: Path) -> Path:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError("table_suffix", name=path.name)
    return path


def table_bytes(path: Path, header: Row | None, rows: Iterable[Row]) -> bytes:
    """A table in the format that the file's name asks for."""
    if checked_name(path).suffix.lower() == ".csv":
        # Japanese Excel takes a CSV file for Shift-JIS unless it opens with a byte-order mark.
        return csv_text(header, rows, "\r\n").encode("utf-8-sig")
    with new_book(content := io.BytesIO()) as book:
        book.table("Sheet1", header, rows)
    return content.getvalue()
