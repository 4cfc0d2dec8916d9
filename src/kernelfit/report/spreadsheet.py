"""Writing cells, so that text stays text and a date stays a date, in a workbook or in CSV."""

import csv
import datetime as dt
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xlsxwriter

from kernelfit.errors import InputError

SHEET_ROWS = 1_048_576
FORMATS = {"date": "yyyy-mm-dd", "time": "[h]:mm:ss"}
_NUMBER = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?%?")

Row = Sequence[Any]


class Book:
    """A workbook with the few formats that results use."""

    def __init__(self, content: io.BytesIO) -> None:
        options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
        self.workbook = xlsxwriter.Workbook(content, options)
        add = self.workbook.add_format
        self.heading = add({"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"})
        self.wrapped = add({"text_wrap": True, "valign": "top", "align": "left"})
        self._dates = add({"num_format": FORMATS["date"]}), add({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._time = add({"num_format": FORMATS["time"]})

    def write(self, sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
        # Never through `write`, which takes {=…} for a formula whatever the options say.
        if isinstance(value, int | float):
            if math.isfinite(value):
                sheet.write_number(row, column, value, style)
        elif isinstance(value, dt.timedelta):
            sheet.write_number(row, column, value / dt.timedelta(days=1), style or self._time)
        elif isinstance(value, dt.datetime) and value.year >= 1900:
            sheet.write_datetime(row, column, value, style or self._dates[value.time() != dt.time()])
        elif value is not None and value != "":
            text = as_plain_text(value)
            # XlsxWriter would store such a string as raw rich-text XML.
            sheet.write_string(row, column, text + " " * (text.startswith("<r>") and text.endswith("</r>")), style)

    def table(self, name: str, header: Row | None, rows: Iterable[Row], first_row: int = 0) -> Any:
        sheet = self.workbook.add_worksheet(name)
        for column, title in enumerate(header or ()):
            sheet.set_column(column, column, 19)
            self.write(sheet, first_row, column, title, self.heading)
        if header and not first_row:
            sheet.freeze_panes(1, 0)
        for number, row in enumerate(rows, start=first_row + bool(header)):
            if number >= SHEET_ROWS:
                raise InputError(f"A sheet holds {SHEET_ROWS:,} rows, and there are more. Write a .csv file instead.")
            for column, value in enumerate(row):
                self.write(sheet, number, column, value)
        return sheet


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
        text = as_plain_text(value)
        # An apostrophe keeps a spreadsheet from running the text as a formula.
        runs = isinstance(value, str) and len(text) > 1 and text.lstrip()[:1] in tuple("=+-@＝＋－＠")
        return "'" + text if runs and not _NUMBER.fullmatch(text) else text

    writer = csv.writer(content := io.StringIO(), lineterminator=newline)
    writer.writerows([] if header is None else [map(cell, header)])
    writer.writerows(map(cell, row) for row in rows)
    return content.getvalue()


def table_bytes(path: Path, header: Row | None, rows: Iterable[Row]) -> bytes:
    """A table in the format that the file's name asks for."""
    if path.suffix.lower() == ".csv":
        # Japanese Excel takes a CSV file for Shift-JIS unless it opens with a byte-order mark.
        return csv_text(header, rows, "\r\n").encode("utf-8-sig")
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"Cannot write a table as '{path.name}'. End the name with .csv or .xlsx.")
    with new_book(content := io.BytesIO()) as book:
        book.table("Sheet1", header, rows)
    return content.getvalue()
