"""The chart in results.xlsx, drawn from the workbook's own cells."""

from typing import Any, NamedTuple

from kernelfit.report.spreadsheet import Book
from kernelfit.report.style import BLUE, INK, ORANGE, SKY

_GENERAL = {"num_format": "General"}


class Axis(NamedTuple):
    """Where an axis has its values on the sheet of data, and on that of the curve."""

    in_data: int
    in_curve: int
    label: str
    options: dict[str, Any]


class Chart:
    """Titles refer to cells. Given as text, one that starts with = would be taken for a formula."""

    def __init__(self, book: Book, data: str, n_rows: int) -> None:
        self.chart, self._data, self._n_rows = book.workbook.add_chart({"type": "scatter"}), data, n_rows
        self.chart.set_legend({"position": "bottom"})
        self.chart.set_title({"none": True})

    def curve(self, sheet: str, n_points: int, x: Axis, target: str, number: int) -> None:
        """The first curve brings the points with it."""
        if not number:
            self._points(x, Axis(2, 1, target, _GENERAL))
        for column, colour in enumerate((ORANGE,) * 3 if number else (BLUE, SKY, SKY), start=1):
            line = {"color": colour, "width": 1.5 if column == 1 else 0.75}
            self._series(sheet, n_points, x.in_curve, column, marker={"type": "none"}, line=line)

    def parity(self, measured: int, target: str, predicted: str) -> None:
        self._points(Axis(measured, 0, target, _GENERAL), Axis(measured + 2, 0, predicted, _GENERAL))
        diagonal = {"color": BLUE, "width": 1}
        self._series(self._data, self._n_rows, measured, measured, marker={"type": "none"}, line=diagonal)

    def _points(self, x: Axis, y: Axis) -> None:
        marker = {"type": "circle", "size": 3, "fill": {"color": INK}, "border": {"color": INK}}
        self._series(self._data, self._n_rows, x.in_data, y.in_data, marker=marker, line={"none": True})
        plain = {"major_gridlines": {"visible": False}, "label_position": "low", "crossing": "min"}
        for set_axis, axis in ((self.chart.set_x_axis, x), (self.chart.set_y_axis, y)):
            set_axis({"name": [self._data, 0, axis.in_data], "name_data": [axis.label], **plain, **axis.options})

    def _series(self, sheet: str, n_rows: int, x: int, y: int, **look: Any) -> None:
        cells = {"categories": [sheet, 1, x, n_rows, x], "values": [sheet, 1, y, n_rows, y]}
        self.chart.add_series({"name": [sheet, 0, y], **cells, **look})
