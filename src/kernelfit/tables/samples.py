"""One curve for each sample, from a long table or from columns side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelfit.arrays import Indices
from kernelfit.data.frames import Frame
from kernelfit.errors import InputError
from kernelfit.tables.cells import Kind
from kernelfit.tables.fields import Field
from kernelfit.tables.header import are_pairs, shared_words
from kernelfit.tables.sheet import Sheet, Wanted
from kernelfit.tables.table import Skipped, Table, for_fitting

# What may stand for the name of a column of samples, in a table that has none.
PAIRS, COLUMNS, _SAMPLE = "pairs", "columns", "sample"


@dataclass(frozen=True, eq=False)
class Stacked(Table):
    """The rows of several tables of one sheet, end to end."""

    parts: Sequence[Table] = ()

    @cached_property
    def rows(self) -> Indices:
        return np.concatenate([part.rows for part in self.parts])

    def columns_of(self, target: str) -> Indices:
        return np.concatenate([part.columns_of(*part.targets) for part in self.parts])

    @property
    def censored(self) -> Frame | None:
        if all(part.censored is None for part in self.parts):
            return None
        sides = [next(iter((part.censored or {"": np.zeros(len(part))}).values())) for part in self.parts]
        return dict.fromkeys(self.targets, np.concatenate(sides))

    @cached_property
    def skipped(self) -> list[Skipped]:
        """Less the empty cells below a column that is shorter than the others."""
        found: dict[tuple[int, str | None], Skipped] = {}
        grid, rows = self.sheet.grid, self.sheet.block.rows
        for part in self.parts:
            last = grid.row_numbers[rows[grid.kinds[part.used[1].column, rows] != Kind.EMPTY][-1]]
            found |= {(skip.row, skip.cell): skip for skip in part.skipped if skip.row <= last or not skip.cell}
        return sorted(found.values(), key=lambda skip: skip.row)

    @property
    def roles(self) -> dict[str, str]:
        return {name: role for part in self.parts for name, role in part.roles.items()}

    def without_bounds(self) -> Table:
        (x, by), (y,) = self.inputs, self.targets
        labels = list(dict.fromkeys(self.inputs[by].tolist()))
        return _stacked([part.without_bounds() for part in self.parts], labels, x, y, by)

    def __len__(self) -> int:
        return sum(map(len, self.parts))


def for_curves(
    sheet: Sheet, by: Wanted, x: Sequence[Wanted], y: Sequence[Wanted], errors: Sequence[Wanted], group: Wanted | None
) -> Table:
    """Its last input names the samples."""
    try:
        (column,) = sheet.find([by])
    except InputError:
        sheet = sheet.with_short_columns()
        if not (pairs := _pairs(sheet, str(by), sheet.find(x), sheet.find(y))):
            raise
    else:
        return for_fitting(sheet, x, y, errors, group, by=column)
    if group is not None or len(errors) not in (0, len(pairs)):
        raise InputError("pairs_options")
    parts = [for_fitting(sheet, [x.name], [y.name], errors[k : k + 1]) for k, (x, y) in enumerate(pairs)]
    for (x_field, _), part in zip(pairs, parts, strict=True):
        if part.inputs[x_field.name].dtype.kind != parts[0].inputs[pairs[0][0].name].dtype.kind:
            raise InputError("pairs_unlike", name=x_field.name, other=pairs[0][0].name)
    x_name, y_name, labels = _named_above(sheet, pairs) or _named_within(pairs)
    sample = _SAMPLE if by in (PAIRS, COLUMNS) else str(by)
    return _stacked(parts, labels, x_name if x_name not in ("", y_name) else "x", y_name, sample)


def _named_above(sheet: Sheet, pairs: Sequence[tuple[Field, Field]]) -> tuple[str, str, list[str]] | None:
    """The names of x, of y and of the samples, if those stand in a row of their own over headers that repeat."""
    header = sheet.block.header
    if not header or pairs[0][0] is pairs[1][0]:
        return None
    # Samples that are numbered, as temperatures are, make their row no part of the header.
    lines = [
        [sheet.grid.texts(row, np.array([x.column, y.column])) for x, y in pairs]
        for row in [*range(header[0])[-1:], *header]
    ]
    names = ([x or y for x, y in line if not (x and y) or x == y] for line in reversed(lines))
    labels = next((own for own in names if len(set(own) - {""}) == len(pairs)), None)
    repeated = [line[0] for line in lines if all(pair == line[0] and all(pair) for pair in line)]
    if labels is None or not repeated:
        return None
    x_name, y_name = (
        f"{name} ({' '.join(each.strip('()[]') for each in units)})" if units else name
        for name, *units in zip(*repeated, strict=True)
    )
    return x_name, y_name, labels


def _named_within(pairs: Sequence[tuple[Field, Field]]) -> tuple[str, str, list[str]]:
    """The same from what the headers share and what they do not. Failing that, the samples are numbered."""
    (x_name, x_labels), (y_name, labels) = (
        shared_words([field.name for field in own]) for own in zip(*pairs, strict=True)
    )
    if pairs[0][0] is pairs[1][0] or not y_name:
        y_name, labels = "y", [field.name if field.heading.parts else "" for _, field in pairs]
    distinct = next((own for own in (labels, x_labels) if len(set(own) - {""}) == len(own)), None)
    return x_name, y_name, distinct or [str(k + 1) for k in range(len(pairs))]


def _pairs(sheet: Sheet, by: str, x: list[Field], y: list[Field]) -> list[tuple[Field, Field]]:
    """Unless the user says so, it takes headers that repeat to make a table one of pairs."""
    numbers = [field for field in sheet.fields if not field.is_text and field.readable.any()]
    if by == COLUMNS or (len(x) <= 1 < len(y)):
        x = x or [field for field in numbers if field not in y][:1]
        y = y or [field for field in numbers if field not in x]
        return [(x[0], each) for each in y] if len(x) == 1 < len(y) else []
    if not (x or y) and (by == PAIRS or are_pairs([field.name for field in numbers])):
        x, y = numbers[::2], numbers[1::2]
    if by == PAIRS and not len(x) == len(y) > 1:
        raise InputError("not_pairs", names=[field.name for field in numbers[:20]])
    return list(zip(x, y, strict=True)) if len(x) == len(y) > 1 else []


def _stacked(parts: Sequence[Table], labels: Sequence[str], x: str, y: str, by: str) -> Stacked:
    def joined(frames: Sequence[Frame | None], name: str) -> Frame:
        return {name: np.concatenate([values for frame in frames for values in (frame or {}).values()])}

    inputs = {**joined([part.inputs for part in parts], x), by: np.repeat(labels, list(map(len, parts)))}
    errors = parts[0].errors and joined([part.errors for part in parts], "errors")
    used, kept = (
        list(dict.fromkeys(field for part in parts for field in part.used)),
        np.any([part.kept for part in parts], axis=0),
    )
    return Stacked(parts[0].sheet, used, kept, inputs, joined([part.targets for part in parts], y), errors, parts=parts)
