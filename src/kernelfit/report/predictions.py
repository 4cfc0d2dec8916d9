"""The user's own rows and columns, with predictions beside them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelfit.arrays import Array, Mask
from kernelfit.data import columns
from kernelfit.model.fitted import Fitted
from kernelfit.tables.cells import Kind, as_text
from kernelfit.tables.fields import Field
from kernelfit.tables.sheet import Sheet
from kernelfit.tables.table import Table
from kernelfit.words import Words

# Read as numbers, such labels would lose their leading zeros or their last digits.
_LABEL = re.compile(r"0\d+|\d{16,}")
COLUMNS = ("mean", "sd", "lower", "upper")


@dataclass(frozen=True, eq=False)
class Prediction:
    """`std` is that of the curve, and the interval is that of a new measurement."""

    target: str
    mean: Array
    std: Array
    measurement_std: Array
    lower: Array
    upper: Array
    beyond_range: Mask
    unseen: dict[str, Mask]  # For each input of categories, the rows in one that the model has never seen.
    has_blanks: Mask

    @classmethod
    def of(cls, model: Fitted, inputs: Any, level: float = 0.95) -> "Prediction":
        points = model.encode(inputs)
        predictive, outside = model.predictive(points), columns.outside(model.inputs, points)
        spread = predictive.std(noise=False), predictive.std(noise=True), *predictive.interval(level)
        unseen = {column.name: outside[:, j] for j, column in enumerate(model.inputs) if column.levels}
        beyond_range = np.asarray(outside[:, [not column.levels for column in model.inputs]].any(axis=1))
        beyond_range |= model.ties.broken(points)
        return cls(model.target.name, predictive.mean, *spread, beyond_range, unseen, np.isnan(points.sum(axis=1)))

    def described(self) -> dict[str, Any]:
        return {**vars(self), "outside": np.logical_or.reduce([self.beyond_range, *self.unseen.values()])}


def beyond_range(predictions: Sequence[Prediction]) -> Mask:
    return np.asarray(np.logical_or.reduce([each.beyond_range for each in predictions]))


def own_cells(sheet: Sheet, field: Field, rows: slice = slice(None)) -> list[Any]:
    """A column's cells for writing back: as numbers and dates where they are such, and else as they stood."""
    stored = sheet.grid.fetch(field.column, sheet.block.rows[rows])
    # 12% stays 12%, so that whoever adds a row can see which scale to type in.
    bare = ~np.isin(sheet.grid.kinds[field.column, sheet.block.rows[rows]], (Kind.QUANTITY, Kind.ABSENT))
    typed = bare & field.readable[rows] & (not field.is_text and field.objection is None)
    return [
        value
        if ok and not (isinstance(cell, str) and _LABEL.fullmatch(cell))
        else cell
        if isinstance(cell, str)
        else as_text(cell)
        for cell, value, ok in zip(stored, field.values[rows].tolist(), typed.tolist(), strict=True)
    ]


def beside_rows(
    table: Table, predictions: Sequence[Prediction], words: Words
) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
    """A row that could not be used keeps its place, with the reason in place of a prediction."""
    sheet = table.sheet
    header, cells = ([field.name for field in sheet.fields], [own_cells(sheet, field) for field in sheet.fields])
    for each in predictions:
        for key, values in zip(COLUMNS, (each.mean, each.std, each.lower, each.upper), strict=True):
            name = f"{each.target} {key}" if len(predictions) > 1 or key in header else key
            spread = np.full(len(table.kept), np.nan)
            spread[table.kept] = values
            header.append(name)
            cells.append(spread.tolist())
    notes = np.full(len(table.kept), "", dtype=object)
    notes[table.kept] = _flags(table, predictions, words)
    notes[~table.kept] = [skip.reason.say(words) for skip in table.skipped if skip.cell]
    flag = words("flag")
    return [*header, f"{predictions[0].target} {flag}" if flag in header else flag], zip(
        *cells, notes.tolist(), strict=True
    )


def _flags(table: Table, predictions: Sequence[Prediction], words: Words) -> list[str]:
    flags = np.where(beyond_range(predictions), words("flag_outside"), "").tolist()

    def add(row: int, flag: str) -> None:
        flags[row] = words.join([flags[row], flag]) if flags[row] else flag

    for row in np.flatnonzero(predictions[0].has_blanks).tolist():
        add(row, words("flag_blank"))
    for name in predictions[0].unseen:
        for row in np.flatnonzero(np.any([each.unseen[name] for each in predictions], axis=0)).tolist():
            add(row, words("flag_unseen", name=name, value=table.inputs[name][row]))
    return list(flags)
