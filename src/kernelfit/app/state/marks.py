"""Readings as a chart marks them: where each lies, what hovering says of it, and which cell it came from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelfit.app.state.fits import Fit
from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data.columns import Column
from kernelfit.model.fitted import Fitted
from kernelfit.report import panels
from kernelfit.report.predictions import own_cells
from kernelfit.report.spreadsheet import as_plain_text
from kernelfit.report.style import shortened
from kernelfit.tables.options import column_letters
from kernelfit.tables.table import Table
from kernelfit.words import Words

_LISTED_INPUTS, _LONGEST_LINE = 12, 60


class Marks(NamedTuple):
    """`expected` is what the model makes of a reading that it was not given. A model's file keeps no cells."""

    points: Array
    measured: Array
    expected: Array
    texts: NDArray[np.object_]
    cells: NDArray[np.object_]
    is_suspect: Mask
    sides: Array  # -1 or 1 for a limit that the reading lies below or above.

    def at(self, places: Indices) -> "Marks":
        return Marks._make(own[places] for own in self)


def of_rows(table: Table, target: str, rows: Indices, points: Array, measured: Array, words: Words) -> Marks:
    columns, nothing = table.columns_of(target)[rows] + table.sheet.grid.first_column, np.zeros(len(rows))
    cells = [f"{column_letters(column)}{row}" for column, row in zip(columns.tolist(), table.rows[rows], strict=True)]
    told = np.array(texts_of(table, target, rows, words), dtype=object), np.array(cells, dtype=object)
    sides = table.censored[target][rows] if table.censored else nothing
    return Marks(points, measured, nothing, *told, nothing > 0, sides)


def left_out_rows(table: Table, target: str, places: Sequence[str | int]) -> Indices:
    """Those of the table's rows in which the target's reading is among the places."""
    is_out, columns = np.zeros(len(table), dtype=bool), table.columns_of(target)
    for row, column in table.sheet.leaving_out(places).left_out:
        is_out |= (table.rows == row) & (column is None or columns == column)
    return np.flatnonzero(is_out)


def titles_of(table: Table, rows: Indices, words: Words) -> list[str]:
    """Each row's number, and its name if the sheet has a column of those."""
    sheet, used = table.sheet, {field.column for field in table.used}
    unused = (field for field in sheet.fields if field.column not in used and field.readable.any())
    naming = next((field for field in unused if field.is_text or field is sheet.fields[0]), None)
    numbers = table.rows[rows]
    names = own_cells(sheet, naming, np.searchsorted(sheet.row_numbers, numbers)) if naming else [""] * len(rows)
    return [
        f"{words('app_row', row=row)}  {as_plain_text(name)}".strip() for row, name in zip(numbers, names, strict=True)
    ]


def texts_of(table: Table, target: str, rows: Indices, words: Words) -> list[str]:
    """With its inputs and its reading."""
    shown = {**dict(list(table.inputs.items())[:_LISTED_INPUTS]), target: table.targets[target]}
    return _texts(titles_of(table, rows, words), {name: values[rows].tolist() for name, values in shown.items()})


def _texts(titles: Sequence[str], columns: dict[str, list[object]]) -> list[str]:
    lines = ([f"{shortened(name, 30)}: {as_plain_text(value)}" for value in own] for name, own in columns.items())
    rows = zip(titles, *lines, strict=True)
    return ["\n".join(shortened(line.strip(), _LONGEST_LINE) for line in row if line) for row in rows]


def of_model(fit: Fit, model: Fitted, whole: Table | None, words: Words) -> Marks:
    """With the readings that the user left out of the fit, which the `whole` table still has."""
    findings, validated = model.findings, np.flatnonzero(np.isfinite(model.validation.mean))
    odd = np.array([*findings.suspects, *findings.wild, *findings.lone], dtype=np.int64)
    n_curves = len(fit.models) if findings.sample else 1
    places = np.union1d(panels.shown_rows(model, validated if len(model.inputs) > 1 else None, n_curves), odd)
    points, measured = model.given_points[places], model.measured[places]
    if fit.table is None:
        marks = _without_table(model, points, measured)
    else:
        marks = of_rows(fit.table, model.target.name, model.rows[places], points, measured, words)
    expected, is_suspect = model.validation.mean[places], np.isin(places, findings.suspects)
    marks = marks._replace(expected=expected, is_suspect=is_suspect, sides=model.bound_sides[places])
    if whole is None or fit.setup is None:
        return marks
    rows = left_out_rows(whole, model.target.name, fit.setup.roles.left_out)
    rows = rows[whole.inputs[findings.sample[0]][rows] == model.label] if findings.sample else rows
    if not len(rows):
        return marks
    return Marks._make(np.concatenate(pair) for pair in zip(marks, _left_out(model, whole, rows, words), strict=True))


def _left_out(model: Fitted, whole: Table, rows: Indices, words: Words) -> Marks:
    points = np.column_stack([each.encode_with_blanks(whole.inputs[each.name][rows]) for each in model.inputs])
    readings = whole.targets[model.target.name][rows]
    measured = model.outcomes.encoded(readings) if model.outcomes and readings.dtype.kind == "U" else readings
    marks = of_rows(whole, model.target.name, rows, points, measured, words)
    # A row may have been left out just because a log scale cannot take it.
    is_valid, expected = ~(points[:, list(model.findings.log_inputs)] <= 0).any(axis=1), np.full(len(rows), np.nan)
    expected[is_valid] = model.mean(points[is_valid]) if is_valid.any() else []
    return marks._replace(expected=expected)


def _without_table(model: Fitted, points: Array, measured: Array) -> Marks:
    shown = zip([*model.inputs[:_LISTED_INPUTS], model.target], [*points.T[:_LISTED_INPUTS], measured], strict=True)
    blanks, nothing = np.full(len(points), "", dtype=object), np.zeros(len(points))
    texts = _texts(blanks.tolist(), {column.name: _decoded(column, own) for column, own in shown})
    return Marks(points, measured, nothing, np.array(texts, dtype=object), blanks, nothing > 0, nothing)


def _decoded(column: Column, values: Array) -> list[object]:
    return [column.decode_one(value) if value == value else None for value in values.tolist()]
