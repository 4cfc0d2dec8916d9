"""results.xlsx."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from kernelfit.model.fitted import Fitted
from kernelfit.report import formulas, verdict
from kernelfit.report.panels import curve_points, is_curve
from kernelfit.report.results import Results
from kernelfit.report.spreadsheet import FORMATS, Book, new_book
from kernelfit.report.style import BLUE, INK, SKY

# A sheet longer than this is slow to write and to open. `kernelfit predict` gives every row as CSV.
MOST_ROWS = 20_000


def workbook_bytes(results: Results) -> bytes:
    words = results.words
    with new_book(content := io.BytesIO()) as book:
        for number, model in enumerate(results.models, start=1):
            suffix = f" {number}" * (len(results.models) > 1)
            _add_model(book, results, model, lambda key, suffix=suffix: words(f"sheet_{key}") + suffix)  # type: ignore[misc]
        if skipped := results.table.skipped[:MOST_ROWS]:
            rows = ((skip.row, skip.reason.say(words)) for skip in skipped)
            book.table(words("sheet_skipped"), [words("row"), words("reason")], rows).set_column(1, 1, 70)
    return content.getvalue()


def _add_model(book: Book, results: Results, model: Fitted, title: Callable[[str], str]) -> None:
    words, held_out, name = results.words, model.validation, model.target.name
    rows = np.unique(
        np.r_[np.linspace(0, len(model.points) - 1, min(len(model.points), MOST_ROWS)), model.suspect_places].astype(
            int
        )
    )
    lines = results.sentences(model) + [note.say(words) for note in results.table.notes]
    lines += [words("shown_rows", shown=len(rows), rows=model.n_rows)] * (len(rows) < model.n_rows)
    lines += [words("sheet_predict_absent")] * (not formulas.can_express(model))
    facts = [
        *((words("verdict"), line) for line in lines[:1]),
        *(("", line) for line in lines[1:]),
        *results.facts(model),
    ]
    summary = book.table(title("summary"), [name, ""], [])
    summary.set_column(0, 0, 26)
    summary.set_column(1, 1, 90)
    for number, fact in enumerate(facts, start=1):
        # Only Excel fits a row to its wrapped text. A Japanese character is about as wide as it has bytes.
        summary.set_row(number, 15 * (1 + len(str(fact[1]).encode()) // 95))
        for column, value in enumerate(fact):
            book.write(summary, number, column, value, book.wrapped)

    names = [column.name for column in model.inputs]
    inputs = [column.decode(model.points[rows, j]).tolist() for j, column in enumerate(model.inputs)]
    measured, numbers = model.measured[rows], results.table.rows[rows].tolist()
    missed = (measured < held_out.lower[rows]) | (measured > held_out.upper[rows])
    flags = np.where(np.isin(rows, model.suspect_places), words("suspect"), np.where(missed, words("flag_missed"), ""))
    fitted = model.blend.mean(model.points[rows])
    values = [measured, fitted, held_out.mean[rows], held_out.lower[rows], held_out.upper[rows], flags]
    header = [words("row"), *names, name, *map(words, ("fitted", "held_out", "lower", "upper", "flag"))]
    book.table(title("data"), header, zip(numbers, *inputs, *(each.tolist() for each in values), strict=True))

    chart = _Chart(book, title("data"), len(rows))
    if is_curve(model):
        points = curve_points(model)
        forecast = model.blend.forecast(points)
        band = [
            model.inputs[0].decode(points[:, 0]),
            forecast.mean,
            *forecast.interval(0.95),
            forecast.std(noise=False),
        ]
        header = [*names, *map(words, ("curve", "lower", "upper", "curve_sd"))]
        book.table(title("curve"), header, zip(*(each.tolist() for each in band), strict=True))
        chart.curve(title("curve"), len(points), [names[0], name], FORMATS.get(model.inputs[0].kind))
    else:
        chart.parity(len(names) + 1, [name, words("held_out")])
    summary.insert_chart(1, 3, chart.chart, {"x_scale": 1.5, "y_scale": 1.5, "object_position": 3})

    coefficients = zip(numbers, *inputs, model.coefficients_at(rows).tolist(), strict=True)
    book.table(title("coefficients"), [words("row"), *names, words("coefficient")], coefficients)
    if model.ranking:
        ranking = [
            (
                verdict.candidate_label(each, words),
                each.weight,
                each.rmse,
                each.rmse_error,
                each.log_density,
                each.log_density_error,
                str(each.kernel),
            )
            for each in model.ranking
        ]
        header = list(
            map(words, ("model", "weight", "rank_rmse", "standard_error", "rank_density", "standard_error", "kernel"))
        )
        book.table(title("ranking"), header, ranking).set_column(0, 0, 55)
    if formulas.can_express(model):
        formulas.add_sheet(book, title("predict"), model, words)


class _Chart:
    """Titles refer to cells. Given as text, one that starts with = would be taken for a formula."""

    def __init__(self, book: Book, data: str, n_rows: int) -> None:
        self.chart, self._data, self._n_rows = book.workbook.add_chart({"type": "scatter"}), data, n_rows
        self.chart.set_legend({"position": "bottom"})
        self.chart.set_title({"none": True})

    def curve(self, sheet: str, n_points: int, labels: list[str], x_format: str | None) -> None:
        self._points(1, 2, labels, x_format)
        for column, colour in ((1, BLUE), (2, SKY), (3, SKY)):
            line = {"color": colour, "width": 1.5 if column == 1 else 0.75}
            self._series(sheet, n_points, 0, column, marker={"type": "none"}, line=line)

    def parity(self, measured: int, labels: list[str]) -> None:
        self._points(measured, measured + 2, labels)
        self._series(
            self._data, self._n_rows, measured, measured, marker={"type": "none"}, line={"color": BLUE, "width": 1}
        )

    def _points(self, x: int, y: int, labels: list[str], x_format: str | None = None) -> None:
        marker = {"type": "circle", "size": 3, "fill": {"color": INK}, "border": {"color": INK}}
        self._series(self._data, self._n_rows, x, y, marker=marker, line={"none": True})
        for set_axis, column, label in zip((self.chart.set_x_axis, self.chart.set_y_axis), (x, y), labels, strict=True):
            plain = {"major_gridlines": {"visible": False}, "label_position": "low", "crossing": "min"}
            set_axis(
                {
                    "name": [self._data, 0, column],
                    "name_data": [label],
                    "num_format": x_format if column == x else None,
                    **plain,
                }
            )

    def _series(self, sheet: str, n_rows: int, x: int, y: int, **look: Any) -> None:
        cells = {"categories": [sheet, 1, x, n_rows, x], "values": [sheet, 1, y, n_rows, y]}
        self.chart.add_series({"name": [sheet, 0, y], **cells, **look})
