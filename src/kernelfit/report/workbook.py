"""results.xlsx."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.model.answers.difference import difference, shared_grid
from kernelfit.model.answers.section import Section
from kernelfit.model.fitted import Fitted
from kernelfit.report import formulas, lookup, ranking, verdict
from kernelfit.report.chart import Axis, Chart
from kernelfit.report.results import Results, kernel_text
from kernelfit.report.spreadsheet import FIRST_DATE, FORMATS, Book, new_book
from kernelfit.report.subject import Subject, leading_inputs
from kernelfit.report.summary_sheets import answers_sheet, summary_sheet
from kernelfit.tables.dates import days
from kernelfit.words import Words

# A sheet longer than this is slow to write and to open. `kernelfit predict` gives every row as CSV.
MOST_ROWS = 20_000
# So is one that is wider than this.
_MOST_INPUTS = 200
# Excel draws at most 255 series.
_MOST_SERIES, _DIFFERENCE_PLACES = 250, 400


def workbook_bytes(results: Results) -> bytes:
    words = results.words
    with new_book(content := io.BytesIO()) as book:
        for number, subject in enumerate(results.subjects, start=1):
            _Sheets(book, results, subject, f" {number}" if len(results.subjects) > 1 else "").add()
        if skipped := results.table.skipped[:MOST_ROWS]:
            rows = ((skip.row, skip.reason.say(words)) for skip in skipped)
            book.table(words("sheet_skipped"), [words("row"), words("reason")], rows).set_column(1, 1, 70)
    return content.getvalue()


class _Sheets:
    """Those of one subject. The rows of several samples follow one another, with their names in a last column."""

    def __init__(self, book: Book, results: Results, subject: Subject, suffix: str) -> None:
        self._book, self._results, self._subject, self._suffix = book, results, subject, suffix
        self._words, self._shown = results.words, _shown_inputs(subject.model)
        self._names = [subject.model.inputs[j].name for j in self._shown]
        self._by = list(subject.model.findings.sample[:1])
        self._rows = {model: _listed_rows(model, MOST_ROWS // len(subject.models)) for model in subject.models}
        first = min((curve.section.column for curve in subject.curves), key=lambda column: column.low, default=None)
        # A sheet holds dates before 1900 as text, which a chart cannot place, so it gets the years to go by.
        self._by_year = first is not None and first.kind == "date" and first.low < days(FIRST_DATE)

    def add(self) -> None:
        book, subject, words, model = self._book, self._subject, self._words, self._subject.model
        has_formulas = len(subject.models) == 1 and formulas.can_express(model)
        has_lookup = 0 < len(subject.curves) <= lookup.MOST_CURVES and (self._results.is_automatic or not has_formulas)
        has_lookup = has_lookup and not model.outcomes
        remarks = [] if has_formulas or has_lookup or model.outcomes or self._by else [words("sheet_predict_absent")]
        if (n_listed := sum(map(len, self._rows.values()))) < (n_rows := sum(each.n_rows for each in subject.models)):
            remarks.append(words("shown_rows", shown=n_listed, rows=n_rows))
        if len(self._shown) < len(model.inputs):
            remarks.append(words("shown_inputs", shown=len(self._shown), count=len(model.inputs)))
        chart = Chart(book, self._title("data"), n_listed)
        summary_sheet(book, self._title("summary"), self._results, subject, remarks, chart)
        if topics := self._results.topics[subject]:
            answers_sheet(book, self._title("answers"), topics, words)
        n_columns = self._data()
        if subject.curves:
            self._curves(chart, n_columns - 1)
        else:
            chart.parity(len(self._names) + 1, verdict.target_label(model, words), words("held_out"))
        if self._by and len(subject.curves) > 1:
            self._differences()
        rows = (row for each, own in self._rows.items() for row in self._lines(each, [each.coefficients_at(own)]))
        book.table(self._title("coefficients"), [words("row"), *self._names, words("coefficient"), *self._by], rows)
        if subject.is_wide:
            shares = ((column.name, model.importance[column.name]) for column in model.inputs)
            book.table(self._title("importance"), [words("column"), words("share")], shares)
        if has_lookup:
            lookup.lookup_sheet(book, self._title("predict"), subject.curves, words)
        elif has_formulas:
            formulas.PredictSheet(book, self._title("predict"), model, words).fill()
        if model.ranking:
            self._ranking()

    def _title(self, key: str) -> str:
        return self._words(f"sheet_{key}") + self._suffix

    def _lines(self, model: Fitted, values: Sequence[Any], last: Sequence[Any] = ()) -> Iterator[tuple[Any, ...]]:
        """Each row's number and inputs, then the values, any sample's name, and the last values."""
        rows, blanks = self._rows[model], model.findings.blanks
        inputs = [model.inputs[j].decode(model.points[rows, j]).tolist() for j in self._shown]
        for place, j in () if blanks is None else np.argwhere(blanks[rows][:, self._shown]).tolist():
            inputs[j][place] = None
        columns = [
            self._results.table.rows[model.rows[rows]],
            *values,
            *(np.full(len(rows), model.label) for _ in self._by),
            *last,
        ]
        return zip(columns[0].tolist(), *inputs, *(each.tolist() for each in columns[1:]), strict=True)

    def _data(self) -> int:
        """Returns the number of its columns."""
        words, subject, lines = self._words, self._subject, list[tuple[Any, ...]]()
        has_branches = any(model.parts for model in subject.models)
        for model, rows in self._rows.items():
            held_out, fitted, branches = model.validation, np.empty(len(rows)), np.full(len(rows), "", dtype=object)
            for part in model.parts or [model]:
                own = np.isin(model.rows[rows], part.rows)
                fitted[own], branches[own] = (
                    part.mean(model.points[rows[own]]),
                    verdict.branch_label(part, words) if model.parts else "",
                )
            values = [
                model.measured[rows],
                fitted,
                held_out.mean[rows],
                held_out.lower[rows],
                held_out.upper[rows],
                _flags(model, rows, words),
            ]
            years = [_years(model.points[rows, subject.curves[0].section.along])] if self._by_year else []
            lines += self._lines(model, [*values, *([branches] if has_branches else [])], years)
        keys = ["fitted", "held_out", "lower", "upper", "flag", *(["branch"] if has_branches else [])]
        header = [words("row"), *self._names, verdict.target_label(subject.model, words), *map(words, keys), *self._by]
        header += [words("decimal_year")] if self._by_year else []
        self._book.table(self._title("data"), header, lines)
        return len(header)

    def _curves(self, chart: Chart, years_at: int) -> None:
        """A sheet for each branch of a sweep. Levels and samples follow one another on one."""
        curves, words, is_sweep = self._subject.curves, self._words, bool(self._subject.model.parts and not self._by)
        column, along = curves[0].section.column, curves[0].section.along
        drawn = np.concatenate([curve.section.grid[[0, -1]] for curve in curves])
        across = (
            Axis(years_at, words("decimal_year"))
            if self._by_year
            else Axis(1 + along, column.name, _axis_options(curves[0].section, drawn))
        )
        chart.points(across, Axis(1 + len(self._names), verdict.target_label(self._subject.model, words)))
        sheets: dict[str, list[tuple[Any, ...]]] = {}
        extra = [
            *([words("decimal_year")] if self._by_year else []),
            *([words("answer_curve")] if len(curves) > 1 and not is_sweep else []),
        ]
        for number, curve in enumerate(curves):
            x, predictive = curve.section.grid, curve.section.on_grid
            values = [
                column.decode(x),
                *predictive.with_interval(),
                predictive.std(noise=False),
                *([_years(x)] if self._by_year else []),
            ]
            values += [np.full(len(x), curve.label)] * (len(extra) - self._by_year)
            name = self._title(f"curve_{curve.model.findings.branch}" if is_sweep else "curve")
            first = 1 + len(lines := sheets.setdefault(name, []))
            lines += zip(*(each.tolist() for each in values), strict=True)
            if number < _MOST_SERIES:
                label = [name, first, len(values) - 1] if len(extra) > self._by_year else None
                chart.curve(name, range(first, first + len(x)), 5 if self._by_year else 0, number, len(curves), label)
        for (name, lines), curve in zip(sheets.items(), curves, strict=False):
            titles = [curve.label if is_sweep else words("curve"), *map(words, ("lower", "upper", "curve_sd"))]
            self._book.table(name, [column.name, *titles, *extra], lines)

    def _differences(self) -> None:
        words, (first, *others), lines = self._words, self._subject.curves, list[tuple[Any, ...]]()
        for curve in others:
            if len(x := shared_grid(curve.section, first.section)):
                x, *band = difference(curve.section, first.section, curve.section.thinned(x, _DIFFERENCE_PLACES))
                lines += (
                    (*row, curve.label)
                    for row in zip(
                        first.section.column.decode(x).tolist(), *(each.tolist() for each in band), strict=True
                    )
                )
        header = [self._names[0], words("difference_from", name=first.label), words("lower"), words("upper"), *self._by]
        self._book.table(self._title("difference"), header, lines)

    def _ranking(self) -> None:
        words = self._words
        keys = ("model", "weight", "rank_rmse", "standard_error", "rank_density", "standard_error", "kernel", "rows")
        rows = [
            (
                label,
                each.weight,
                each.rmse,
                each.rmse_error,
                each.log_density,
                each.log_density_error,
                kernel_text(each.kernel),
                each.n_rows,
                *[model.label] * len(self._by),
            )
            for model in self._subject.models
            for label, each in ranking.lines(model, words).items()
        ]
        sheet = self._book.table(self._title("ranking"), [*map(words, keys), *self._by], rows)
        sheet.set_column(0, 0, 55)
        sheet.set_column(6, 6, 120)
        for number, text in enumerate(ranking.explanation(self._subject.model, words), start=len(rows) + 2):
            self._book.write(sheet, number, 0, text)


def _listed_rows(model: Fitted, most: int) -> Indices:
    evenly_spaced = np.linspace(0, len(model.points) - 1, min(len(model.points), most))
    return np.union1d(evenly_spaced.astype(int), np.array(model.suspect_places, dtype=int))


def _shown_inputs(model: Fitted) -> list[int]:
    if len(model.inputs) <= _MOST_INPUTS:
        return list(range(len(model.inputs)))
    return sorted(leading_inputs(model)[: verdict.MANY_INPUTS])


def _flags(model: Fitted, rows: Indices, words: Words) -> Any:
    held_out, measured, sides = model.validation, model.measured[rows], model.bound_sides[rows]
    marks = {
        "suspect": np.isin(rows, model.suspect_places),
        "flag_wild": np.isin(rows, model.findings.wild),
        "flag_lone": np.isin(rows, model.findings.lone),
        "bound_below": sides < 0,
        "bound_above": sides > 0,
        "flag_missed": (measured < held_out.lower[rows]) | (measured > held_out.upper[rows]),
    }
    if model.outcomes:
        marks["flag_missed"] = np.abs(measured - held_out.mean[rows]) > 0.95
    return np.select(list(marks.values()), list(map(words, marks)), "")


def _years(days_since_1970: Array) -> Array:
    return 1970 + days_since_1970 / 365.2425


def _axis_options(section: Section, drawn: Array) -> dict[str, Any]:
    """Left to itself, a chart may start an axis of dates at 1900, and writes them all without their time."""
    if (kind := section.column.kind) != "date":
        return {"num_format": FORMATS.get(kind, "General"), **({"log_base": 10} if section.is_logarithmic else {})}
    low, high = (formulas.SERIAL_OF_1970 + float(end) for end in (drawn.min(), drawn.max()))
    form = FORMATS["date"] if high - low > 5 else "mm-dd hh:mm"
    return {"num_format": form, "min": low, "max": high, "major_unit": (high - low) / 5}
