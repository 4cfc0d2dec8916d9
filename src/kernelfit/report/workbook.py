"""results.xlsx."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.columns import Column
from kernelfit.model.fitted import Fitted
from kernelfit.report import formulas, verdict
from kernelfit.report.chart import Axis, Chart
from kernelfit.report.figures import leading_inputs
from kernelfit.report.panels import curve_points, curves_of, is_curve
from kernelfit.report.results import Results, kernel_text
from kernelfit.report.spreadsheet import FIRST_DATE, FORMATS, Book, new_book
from kernelfit.tables.dates import days
from kernelfit.words import Words

# A sheet longer than this is slow to write and to open. `kernelfit predict` gives every row as CSV.
MOST_ROWS = 20_000
# So is one that is wider than this.
_MOST_INPUTS = 200


def workbook_bytes(results: Results) -> bytes:
    words = results.words
    with new_book(content := io.BytesIO()) as book:
        for number, model in enumerate(results.models, start=1):
            suffix = f" {number}" if len(results.models) > 1 else ""
            _add_model(book, results, model, lambda key, suffix=suffix: words(f"sheet_{key}") + suffix)  # type: ignore[misc]
        if skipped := results.table.skipped[:MOST_ROWS]:
            rows = ((skip.row, skip.reason.say(words)) for skip in skipped)
            book.table(words("sheet_skipped"), [words("row"), words("reason")], rows).set_column(1, 1, 70)
    return content.getvalue()


def _add_model(book: Book, results: Results, model: Fitted, title: Callable[[str], str]) -> None:
    words, held_out, name = results.words, model.validation, verdict.target_label(model, results.words)
    evenly_spaced = np.linspace(0, len(model.points) - 1, min(len(model.points), MOST_ROWS))
    rows = np.union1d(evenly_spaced.astype(int), np.array(model.suspect_places, dtype=int))
    lines = results.sentences(model) + [note.say(words) for note in results.table.notes]
    if len(rows) < model.n_rows:
        lines.append(words("shown_rows", shown=len(rows), rows=model.n_rows))
    shown = _shown_inputs(model)
    if len(shown) < len(model.inputs):
        lines.append(words("shown_inputs", shown=len(shown), count=len(model.inputs)))
    has_formulas = formulas.can_express(model)
    if not (has_formulas or model.outcomes):
        lines.append(words("sheet_predict_absent"))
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

    names = [model.inputs[j].name for j in shown]
    inputs = [model.inputs[j].decode(model.points[rows, j]).tolist() for j in shown]
    for place, j in (
        () if model.findings.blanks is None else np.argwhere(model.findings.blanks[rows][:, shown]).tolist()
    ):
        inputs[j][place] = None
    measured, numbers = model.measured[rows], results.table.rows[model.rows[rows]].tolist()
    fitted, branches = np.empty(len(rows)), np.empty(len(rows), dtype=object)
    for label, curve in curves_of(model, words):
        own = np.isin(model.rows[rows], curve.rows)
        fitted[own], branches[own] = curve.mean(model.points[rows[own]]), label
    values = [
        measured,
        fitted,
        held_out.mean[rows],
        held_out.lower[rows],
        held_out.upper[rows],
        _flags(model, rows, words),
    ]
    header = [words("row"), *names, name, *map(words, ("fitted", "held_out", "lower", "upper", "flag"))]
    if model.parts:
        header.append(words("branch"))
        values.append(branches)
    # A sheet holds dates before 1900 as text, which a chart cannot place, so it gets the years to go by.
    by_year = is_curve(model) and model.inputs[0].kind == "date" and curve_points(model).min() < days(FIRST_DATE)
    if by_year:
        header.append(words("decimal_year"))
        values.append(_years(model.points[rows, 0]))
    book.table(title("data"), header, zip(numbers, *inputs, *(each.tolist() for each in values), strict=True))

    chart = Chart(book, title("data"), len(rows))
    if is_curve(model):
        for number, (label, curve) in enumerate(curves_of(model, words)):
            points, branch = curve_points(curve), curve.findings.branch
            sheet_name = title(f"curve_{branch}" if model.parts else "curve")
            predictive = curve.ensemble.predictive(points)
            band = [
                model.inputs[0].decode(points[:, 0]),
                predictive.mean,
                *predictive.interval(0.95),
                predictive.std(noise=False),
            ]
            titles = [*names, label, *map(words, ("lower", "upper", "curve_sd"))]
            axis = Axis(1, 0, names[0], _axis_options(model.inputs[0], points[:, 0]))
            if by_year:
                titles.append(header[-1])
                band.append(_years(points[:, 0]))
                axis = Axis(len(header) - 1, len(band) - 1, header[-1], {"num_format": "General"})
            book.table(sheet_name, titles, zip(*(each.tolist() for each in band), strict=True))
            chart.curve(sheet_name, len(points), axis, name, number)
    else:
        chart.parity(len(names) + 1, name, words("held_out"))
    summary.insert_chart(1, 3, chart.chart, {"x_scale": 1.5, "y_scale": 1.5, "object_position": 3})

    coefficients = zip(numbers, *inputs, model.coefficients_at(rows).tolist(), strict=True)
    book.table(title("coefficients"), [words("row"), *names, words("coefficient")], coefficients)
    if len(model.inputs) > verdict.MANY_INPUTS:
        shares = ((column.name, model.importance[column.name]) for column in model.inputs)
        book.table(title("importance"), [words("column"), words("share")], shares)
    if model.ranking:
        ranking = [
            (
                verdict.candidate_label(each, words),
                each.weight,
                each.rmse,
                each.rmse_error,
                each.log_density,
                each.log_density_error,
                kernel_text(each.kernel),
            )
            for each in model.ranking
        ]
        header = list(
            map(words, ("model", "weight", "rank_rmse", "standard_error", "rank_density", "standard_error", "kernel"))
        )
        sheet = book.table(title("ranking"), header, ranking)
        sheet.set_column(0, 0, 55)
        sheet.set_column(len(header) - 1, len(header) - 1, 120)
    if has_formulas:
        formulas.PredictSheet(book, title("predict"), model, words).fill()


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


def _axis_options(column: Column, drawn: Array) -> dict[str, Any]:
    """Left to itself, a chart may start an axis of dates at 1900, and writes them all without their time."""
    if column.kind != "date":
        return {"num_format": FORMATS.get(column.kind, "General")}
    low, high = (formulas.SERIAL_OF_1970 + float(end) for end in (drawn.min(), drawn.max()))
    form = FORMATS["date"] if high - low > 5 else "mm-dd hh:mm"
    return {"num_format": form, "min": low, "max": high, "major_unit": (high - low) / 5}
