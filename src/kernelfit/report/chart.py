"""The chart in results.xlsx, drawn from the workbook's own cells."""

from typing import Any, NamedTuple

from kernelfit.report.spreadsheet import Book
from kernelfit.report.style import BLUE, INK, SKY, colours

_GENERAL = {"num_format": "General"}


class Axis(NamedTuple):
    """Where an axis has its values on the sheet of data."""

    in_data: int
    label: str
    options: dict[str, Any] = _GENERAL


class Chart:
    """Titles refer to cells. Given as text, one that starts with = would be taken for a formula."""

    def __init__(self, book: Book, data: str, n_rows: int) -> None:
        self.chart, self._data, self._rows = book.workbook.add_chart({"type": "scatter"}), data, range(1, n_rows + 1)
        self.chart.set_legend({"position": "bottom"})
        self.chart.set_title({"none": True})

    def curve(self, sheet: str, rows: range, x: int, number: int, count: int, name: list[Any] | None) -> None:
        """One of so many, on those rows of the sheet. Only a lone one or two have their bands."""
        colour = colours(count)[number]
        for column in (1, 2, 3) if count <= 2 else (1,):
            line = {"color": SKY if column > 1 and count == 1 else colour, "width": 1.5 if column == 1 else 0.75}
            named = {"name": name} if name and column == 1 else {}
            self._series(sheet, rows, x, column, marker={"type": "none"}, line=line, **named)

    def parity(self, measured: int, target: str, predicted: str) -> None:
        self.points(Axis(measured, target), Axis(measured + 2, predicted))
        diagonal = {"color": BLUE, "width": 1}
        self._series(self._data, self._rows, measured, measured, marker={"type": "none"}, line=diagonal)

    def points(self, x: Axis, y: Axis) -> None:
        marker = {"type": "circle", "size": 3, "fill": {"color": INK}, "border": {"color": INK}}
        self._series(self._data, self._rows, x.in_data, y.in_data, marker=marker, line={"none": True})
        plain = {"major_gridlines": {"visible": False}, "label_position": "low", "crossing": "min"}
        for set_axis, axis in ((self.chart.set_x_axis, x), (self.chart.set_y_axis, y)):
            set_axis({"name": [self._data, 0, axis.in_data], "name_data": [axis.label], **plain, **axis.options})

    def _series(self, sheet: str, rows: range, x: int, y: int, **look: Any) -> None:
        cells = {"categories": [sheet, rows[0], x, rows[-1], x], "values": [sheet, rows[0], y, rows[-1], y]}
        self.chart.add_series({"name": [sheet, 0, y], **cells, **look})
