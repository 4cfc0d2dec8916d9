"""A file of new readings, with the input that is found for each beside its own columns."""

from collections.abc import Mapping, Sequence
from typing import Any

from kernelfit.errors import InputError
from kernelfit.model.answers.inverse import Inverse
from kernelfit.model.fitted import Fitted
from kernelfit.report import answers, typed
from kernelfit.report.predictions import own_cells, with_asides
from kernelfit.report.subject import Curve, curves_of
from kernelfit.report.topic import Record, Topic, cell_text
from kernelfit.tables.file import File
from kernelfit.tables.sheet import Sheet
from kernelfit.tables.table import Table, for_columns
from kernelfit.words import Words

Rows = tuple[list[str], list[list[Any]]]


def solved(
    file: File,
    models: Sequence[Fitted],
    at: Mapping[str, Any],
    along: str | None,
    words: Words,
    level: float,
) -> tuple[Table, Topic, Rows]:
    """Its columns may give the other inputs. A row gets a line for each solution."""
    first = models[0]
    sheet = file.sheet([first.target.name])
    if not first.findings.sample and len(models) > 1:
        models = [model for model in models if sheet.has([model.target.name])]
        if len(models) != 1:
            raise InputError("readings_of_which", source=sheet.source)
    table = _table(sheet, models, at, along)
    readings, *held = (values.tolist() for values in table.inputs.values())
    solvers: dict[tuple[Any, ...], dict[Curve, Inverse]] = {}
    by_row: dict[int, list[Record]] = {}
    for row, reading, *values in zip(table.rows.tolist(), readings, *held, strict=True):
        if (key := tuple(values)) not in solvers:
            curves = curves_of(models, words, along, {**at, **dict(zip(list(table.inputs)[1:], values, strict=True))})
            solvers[key] = {curve: Inverse(curve.section, level) for curve in curves}
        by_row[row] = [each for pair in solvers[key].items() for each in answers.solutions(*pair, reading)]
    records = [{"row": row, **each} for row, own in by_row.items() for each in own]
    return table, Topic("inverse", "", records), _beside_rows(table, by_row, curves[0].section.column.name, words)


def _table(sheet: Sheet, models: Sequence[Fitted], at: Mapping[str, Any], along: str | None) -> Table:
    """The readings come first. An input whose column is empty is the one to find."""
    columns = typed.columns_of(models)
    present = [each for each in columns if (field := sheet.named(each.name)) is not None and field.readable.any()]
    held = [each for each in present if each.name != along and each.name not in at]
    if sum(not each.levels for each in columns) == 1:
        held = [each for each in held if each.levels]
    return for_columns(sheet, [models[0].target, *held], by_name=bool(held) or sheet.has([models[0].target.name]))


def _beside_rows(table: Table, by_row: Mapping[int, Sequence[Record]], name: str, words: Words) -> Rows:
    sheet, reasons = table.sheet, {skip.row: skip.reason for skip in table.skipped}
    has_labels = any(record["curve"] for own in by_row.values() for record in own)
    header = [
        *(field.name for field in sheet.fields),
        *["curve"] * has_labels,
        f"{name} found",
        "lower",
        "upper",
        words("flag"),
    ]
    lines, numbers = [], []
    for row, *cells in zip(
        sheet.row_numbers.tolist(),
        *(own_cells(sheet, field) for field in sheet.fields),
        strict=True,
    ):
        for record in by_row.get(row) or [{"curve": "", "found": None, "note": reasons[row]}]:
            found = record["found"]
            ends = [None] * 3 if found is None else [found.value, found.lower, found.upper]
            lines.append([*cells, *[record["curve"]] * has_labels, *ends, cell_text(record["note"], words)])
            numbers.append(row)
    return header, list(map(list, with_asides(sheet, numbers, lines, len(header), words)))
