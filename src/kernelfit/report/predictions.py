"""The user's own rows and columns, with predictions beside them."""

import dataclasses
import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from kernelfit.arguments import specification
from kernelfit.arrays import Array, Indices, Mask, members_of
from kernelfit.data import columns
from kernelfit.data.frames import Frame
from kernelfit.model import insight
from kernelfit.model.estimate import Estimate
from kernelfit.model.fitted import Fitted
from kernelfit.report.answers import percent
from kernelfit.report.subject import chosen_samples
from kernelfit.report.topic import cell_text
from kernelfit.report.verdict import branch_label
from kernelfit.tables.cells import Kind, as_text
from kernelfit.tables.fields import Field
from kernelfit.tables.sheet import Sheet
from kernelfit.tables.table import Table
from kernelfit.words import Words

# Read as numbers, such labels would lose their leading zeros or their last digits.
_LABEL = re.compile(r"0\d+|\d{16,}")
COLUMNS = ("mean", "sd", "lower", "upper")


class Request(NamedTuple):
    level: float = 0.95
    derivative: bool = False
    specification: tuple[float, float] | None = None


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
    chance: Array | None = None  # Of meeting a specification.
    derivatives: dict[str, Array] = dataclasses.field(default_factory=dict)  # For each input, rows as in `COLUMNS`.

    @classmethod
    def of(cls, model: Fitted, inputs: Any, request: Request | None = None) -> "Prediction":
        level, derivative, limits = request or Request()
        points = model.encode(inputs, blanks=not derivative)
        predictive, outside = model.predictive(points), columns.outside(model.inputs, points)
        spread = predictive.std(noise=False), predictive.std(noise=True), *predictive.interval(level)
        unseen = {column.name: outside[:, j] for j, column in enumerate(model.inputs) if column.levels}
        beyond_range = np.asarray(outside[:, [not column.levels for column in model.inputs]].any(axis=1))
        beyond_range |= model.ties.broken(points)
        found = cls(model.label, predictive.mean, *spread, beyond_range, unseen, np.isnan(points.sum(axis=1)))
        if limits:
            model.require_numbers()
            found = replace(found, chance=predictive.chance(*specification(*limits)))
        if derivative and (numbers := [j for j, column in enumerate(model.inputs) if not column.levels]):
            band = insight.slope_band(model.surface, points, numbers, level)
            found = replace(found, derivatives={model.inputs[j].name: band[:, :, k] for k, j in enumerate(numbers)})
        return found

    def columns(self) -> dict[str, Array]:
        found = dict(zip(COLUMNS, (self.mean, self.std, self.lower, self.upper), strict=True))
        for name, rows in self.derivatives.items():
            slope = "derivative" if len(self.derivatives) == 1 else f"derivative by {name}"
            found |= dict(zip([slope, *(f"{slope} {key}" for key in COLUMNS[1:])], rows, strict=True))
        return found if self.chance is None else {**found, "chance": self.chance}

    def described(self) -> dict[str, Any]:
        slopes = {
            name: dict(zip(("mean", "std", "lower", "upper"), rows, strict=True))
            for name, rows in self.derivatives.items()
        }
        return {
            **vars(self),
            "derivatives": slopes,
            "outside": np.logical_or.reduce([self.beyond_range, *self.unseen.values()]),
        }


def of_models(models: Sequence[Fitted], inputs: Frame, words: Words, request: Request) -> list[Prediction]:
    """For each target or sample, and then for each branch of a sweep. Rows that name their samples get their own."""
    if (sample := models[0].findings.sample) and sample[0] in inputs:
        return [_of_own_samples(models, inputs, request)]
    found = [Prediction.of(model, inputs, request) for model in models]
    branches = ((f"{model.label} ({branch_label(part, words)})", part) for model in models for part in model.parts)
    return [*found, *(replace(Prediction.of(part, inputs, request), target=name) for name, part in branches)]


def _of_own_samples(models: Sequence[Fitted], inputs: Frame, request: Request) -> Prediction:
    by, (column,) = models[0].findings.sample[0], models[0].inputs
    names, codes = np.unique(inputs[by], return_inverse=True)
    places, parts = members_of(codes), []
    for name, rows in zip(names.tolist(), places, strict=True):
        (model,), _ = chosen_samples(models, {by: name})
        parts.append(Prediction.of(model, {column.name: inputs[column.name][rows]}, request))
    order = np.argsort(np.concatenate(places))

    def joined(values: list[Any]) -> Any:
        if isinstance(values[0], dict):
            return {key: joined([each[key] for each in values]) for key in values[0]}
        return np.concatenate(values, axis=-1)[..., order] if isinstance(values[0], np.ndarray) else values[0]

    return replace(Prediction(**joined(list(map(vars, parts)))), target=models[0].target.name)


def beyond_range(predictions: Sequence[Prediction]) -> Mask:
    return np.asarray(np.logical_or.reduce([each.beyond_range for each in predictions]))


def own_cells(sheet: Sheet, field: Field, rows: slice | Indices = slice(None)) -> list[Any]:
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
    inputs: Frame, predictions: Sequence[Prediction], words: Words, table: Table | None
) -> tuple[list[str], Iterator[Sequence[Any]]]:
    """Those of any table that the inputs came from. One that could not be used keeps its place, with the reason."""
    if table is None:
        header, cells, kept = (
            list(inputs),
            [own.tolist() for own in inputs.values()],
            np.ones(len(predictions[0].mean), dtype=bool),
        )
    else:
        sheet, kept = table.sheet, table.kept
        header, cells = [each.name for each in sheet.fields], [own_cells(sheet, each) for each in sheet.fields]
    for each in predictions:
        for key, values in each.columns().items():
            spread = np.full(len(kept), np.nan)
            spread[kept] = values
            header.append(f"{each.target} {key}" if len(predictions) > 1 or key in header else key)
            cells.append(spread.tolist())
    notes, flag = np.full(len(kept), "", dtype=object), words("flag")
    notes[kept] = _flags(inputs, predictions, words)
    notes[~kept] = [skip.reason.say(words) for skip in (table.skipped if table else ()) if skip.cell]
    header.append(f"{predictions[0].target} {flag}" if flag in header else flag)
    lines = zip(*cells, notes.tolist(), strict=True)
    return header, lines if table is None else with_asides(
        table.sheet, table.sheet.row_numbers, lines, len(header), words
    )


def with_asides(
    sheet: Sheet, numbers: Iterable[int], lines: Iterable[Sequence[Any]], width: int, words: Words
) -> Iterator[Sequence[Any]]:
    """Among the lines for those rows, any that were taken for titles or totals. So they keep step with the file."""
    columns = [field.column for field in sheet.fields]
    asides = (
        (
            sheet.grid.row_numbers[row],
            [*sheet.grid.texts(row, columns), *[None] * (width - len(columns) - 1), words(why)],
        )
        for row, why in sorted(sheet.block.aside.items())
    )
    return (line for _, line in heapq.merge(zip(numbers, lines, strict=True), asides, key=itemgetter(0)))


def for_people(
    inputs: Frame, predictions: Sequence[Prediction], words: Words, level: float
) -> tuple[list[str], list[list[str]]]:
    """With sensible digits, and a line for each point and prediction."""

    def texts(mean: Array, lower: Array, upper: Array) -> list[str]:
        return [
            cell_text(Estimate(*ends), words)
            for ends in zip(mean.tolist(), lower.tolist(), upper.tolist(), strict=True)
        ]

    rows: list[list[str]] = []
    for each in predictions:
        found = {
            name: [cell_text(value, words) if value == value else "" for value in own.tolist()]
            for name, own in inputs.items()
        }
        found |= {"": [each.target] * len(each.mean)} if len(predictions) > 1 else {}
        title = words("predicted") if len(predictions) > 1 else each.target
        found[words("with_interval", name=title, level=level)] = texts(each.mean, each.lower, each.upper)
        found |= {words("slope_along", name=name): texts(own[0], *own[2:]) for name, own in each.derivatives.items()}
        found |= {} if each.chance is None else {words("chance_found"): list(map(percent, each.chance.tolist()))}
        found[words("flag")] = _flags(inputs, [each], words)
        rows += map(list, zip(*found.values(), strict=True))
    count = len(found) - (not any(row[-1] for row in rows))
    return list(found)[:count], [row[:count] for row in rows]


def _flags(inputs: Frame, predictions: Sequence[Prediction], words: Words) -> list[str]:
    flags = np.where(beyond_range(predictions), words("flag_outside"), "").tolist()

    def add(row: int, flag: str) -> None:
        flags[row] = words.join([flags[row], flag]) if flags[row] else flag

    for row in np.flatnonzero(predictions[0].has_blanks).tolist():
        add(row, words("flag_blank"))
    for name in predictions[0].unseen:
        for row in np.flatnonzero(np.any([each.unseen[name] for each in predictions], axis=0)).tolist():
            add(row, words("flag_unseen", name=name, value=inputs[name][row]))
    return list(flags)
