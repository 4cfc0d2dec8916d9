"""A copy of the user's own workbook, into which rows and sheets of ours are put."""

import copy
import datetime as dt
import io
import re
import warnings
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import to_excel

_STYLE = ("font", "fill", "border", "alignment", "number_format")
_CHART = re.compile(r"xl/charts/chart\d+\.xml")
_FORMULA = re.compile(r'<c r="(\w+)"([^>]*)>(<f[^>]*?(?:/>|>[^<]*</f>))<v ?(?:/>|></v>)')


class OwnWorkbook:
    """`loses_parts` says that it has shapes or extensions which the copy will lack."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as unsupported:
            self._book = openpyxl.load_workbook(io.BytesIO(content), rich_text=True)
        with ZipFile(io.BytesIO(content)) as archive:
            drawings = [archive.read(name) for name in archive.namelist() if name.startswith("xl/drawings/drawing")]
            self._charts = [archive.read(name) for name in archive.namelist() if _CHART.fullmatch(name)]
            has_macros = "xl/vbaProject.bin" in archive.namelist()
        self.loses_parts = (
            bool(unsupported) or has_macros or any(re.search(rb"[<:](sp|cxnSp)[ >]", each) for each in drawings)
        )

    @property
    def titles(self) -> list[str]:
        return list(self._book.sheetnames)

    def is_untouched(self, title: str) -> bool:
        """Whether a sheet of ours has gained no column, no note under its table, and no comment."""
        sheet = self._book[title]
        has_our_headings = all(cell.font.b and cell.border.bottom.style for cell in sheet[1] if cell.border.bottom)
        is_full = all(None not in row or not any(row) for row in sheet.values)
        return has_our_headings and is_full and not any(cell.comment for row in sheet.rows for cell in row)

    def take(self, ours: Any, keeps_the_rest: bool) -> None:
        """In place of the sheet of that title, or only of as many columns, if there is one."""
        sheet = self._book[ours.title] if ours.title in self.titles else self._book.create_sheet(ours.title)
        for row in sheet.iter_rows(max_col=ours.max_column if keeps_the_rest else None):
            for cell in row:
                cell.value, cell.style = None, "Normal"
        for row in ours.rows:
            for cell in row:
                _put(cell, sheet.cell(cell.row, cell.column), _STYLE)
        for letter, own in ours.column_dimensions.items():
            column = sheet.column_dimensions[letter]
            column.width, column.min, column.max = own.width, own.min, own.max
        sheet.freeze_panes, sheet.row_dimensions[1].height = ours.freeze_panes, ours.row_dimensions[1].height

    def add_rows(self, title: str, last: int, rows: list[Mapping[int, Any]]) -> bool:
        """Cells of ours, by column, under the row `last` and in its style. False if there is no room to be had."""
        sheet, columns = self._book[title], list(rows[0])
        below = [cell for row in sheet.iter_rows(min_row=last + 1) for cell in row if cell.value is not None]
        if any(area.max_row > last and area.min_row <= last + len(rows) for area in sheet.merged_cells.ranges):
            return False
        if any(cell.row <= last + len(rows) + 1 and cell.column in columns for cell in below):
            # Formulas would not follow the cells that move. They have no use for mere notes.
            if any(cell.data_type != "s" for cell in below) or any(
                each.max_row > last for each in sheet.merged_cells.ranges
            ):
                return False
            sheet.insert_rows(last + 1, len(rows))
        for number, row in enumerate(rows, start=last + 1):
            for column, ours in row.items():
                cell, above = sheet.cell(number, column), sheet.cell(last, column)
                for part in ("border", "alignment", "number_format"):
                    setattr(cell, part, copy.copy(getattr(above, part)))
                if isinstance(ours.value, float) and _hides_digits(above.number_format, ours.value):
                    cell.number_format = "General"
                _put(ours, cell, ("fill",))
        for area in (sheet.auto_filter, *sheet.tables.values(), *(each.autoFilter for each in sheet.tables.values())):
            if area and area.ref and range_boundaries(area.ref)[3] == last:
                area.ref = re.sub(r"\d+$", str(last + len(rows)), area.ref)
        return True

    def to_bytes(self) -> bytes:
        self._book.save(saved := io.BytesIO())
        with ZipFile(saved) as plain, ZipFile(content := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
            titles = {sheet.path[1:]: sheet.title for sheet in self._book.worksheets}
            for name in plain.namelist():
                part = self._own_chart(plain.read(name)) if _CHART.fullmatch(name) else plain.read(name)
                archive.writestr(
                    name, self._with_values(part.decode(), titles[name]) if name in titles and b"<f" in part else part
                )
        return content.getvalue()

    def _own_chart(self, rewritten: bytes) -> bytes:
        """The library loses a chart's look, markers included. So one that needs no other part goes back as it was."""
        alike = (each for each in self._charts if _cells_of(each) == _cells_of(rewritten))
        if (own := next((each for each in alike if not re.search(rb" r:(id|embed)=", each)), None)) is None:
            return rewritten
        self._charts.remove(own)
        return own

    def _with_values(self, sheet: str, title: str) -> str:
        """The library saves formulas without their results, which would stay blank until Excel saved the file."""
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(self._content), read_only=True, data_only=True)
            book[title].reset_dimensions()
            cells = {cell.coordinate: cell for row in book[title].rows for cell in row if cell.value is not None}

        def completed(found: re.Match[str]) -> str:
            if (cell := cells.get(found[1])) is None:
                return found[0]
            kind, value = {"s": "str", "d": "n"}.get(cell.data_type, cell.data_type), cell.value
            value = to_excel(value, book.epoch) if isinstance(value, dt.date | dt.time | dt.timedelta) else value
            attributes, text = re.sub(r' t="\w+"', "", found[2]), escape(str(int(value) if kind == "b" else value))
            return f'<c r="{found[1]}"{attributes} t="{kind}">{found[3]}<v>{text}</v>'

        return _FORMULA.sub(completed, sheet)


def _cells_of(chart: bytes) -> set[str]:
    return {each.text or "" for each in ElementTree.fromstring(chart).iter() if each.tag.endswith("/chart}f")}


def _put(ours: Any, cell: Any, style: tuple[str, ...]) -> None:
    cell.value = ours.value
    # Or text that starts with = would become a formula.
    cell.data_type = ours.data_type
    for part in style:
        setattr(cell, part, copy.copy(getattr(ours, part)))


def _hides_digits(number_format: str, value: float) -> bool:
    """A recipe of 0.25 must not be read off the screen as 0.3."""
    places = re.match(r"[#,]*0(?:\.(0+))?(%)?", number_format)
    return bool(places and round(value, len(places[1] or "") + 2 * bool(places[2])) != value)
