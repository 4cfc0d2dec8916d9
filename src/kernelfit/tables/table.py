"""Giving columns their roles, and keeping the rows that have all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import Indices, Mask
from kernelfit.data.columns import Column
from kernelfit.data.frames import Frame, WithBounds, blank_among, is_blank
from kernelfit.data.outcomes import Outcomes
from kernelfit.errors import InputError
from kernelfit.memory import require_library
from kernelfit.tables.blanks import taking_blanks
from kernelfit.tables.cells import as_text
from kernelfit.tables.fields import Field
from kernelfit.tables.header import are_pairs
from kernelfit.tables.sheet import Sheet, Wanted
from kernelfit.tables.usable import last_numbers, usable
from kernelfit.words import Remark, abridged
from kernelfit.words.shell import printable, quoted

if TYPE_CHECKING:
    import polars as pl

_LISTED_OUTCOMES = 6


@dataclass(frozen=True)
class Skipped:
    row: int  # As the file counts it.
    reason: Remark
    cell: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """The usable rows of the chosen columns. `kept` says which of the sheet's data rows they are.

    Among several targets, one is NaN in a row that only the others can use. So is a blank input.
    """

    sheet: Sheet
    used: list[Field]
    kept: Mask
    inputs: Frame
    targets: Frame
    errors: Frame | None = None
    groups: Frame | None = None
    remarks: tuple[Remark, ...] = ()

    @property
    def censored(self) -> Frame | None:
        """For each target, -1 or 1 where its value is a limit that the reading lies below or above, if any is."""
        fields = [field for field in self.used if field.name in self.targets]
        if all(field.censored is None for field in fields):
            return None
        return {
            each.name: np.zeros(len(self)) if each.censored is None else each.censored[self.kept] for each in fields
        }

    @property
    def roles(self) -> dict[str, str]:
        """By the names of the sheet's columns."""
        frames = {"input": self.inputs, "target": self.targets, "error": self.errors, "group": self.groups}
        return {name: role for role, frame in frames.items() for name in frame or ()}

    @property
    def X(self) -> "pl.DataFrame":
        return _polars(self.inputs)

    @property
    def y(self) -> "pl.Series | pl.DataFrame":
        frame = _polars(self.targets)
        plain = frame.to_series() if frame.width == 1 else frame
        if (censored := self.censored) is None:
            return plain
        # Or `fit(table.X, table.y)` would take the limits for readings.
        marked: pl.Series | pl.DataFrame = type(type(plain).__name__, (type(plain), WithBounds), {})(plain)
        vars(marked)["censored"] = censored
        return marked

    @cached_property
    def rows(self) -> Indices:
        """Each usable row's number in the file."""
        return self.sheet.row_numbers[self.kept]

    def columns_of(self, target: str) -> Indices:
        """For each usable row, the column of the grid that holds its reading of the target."""
        return np.full(len(self), next(field.column for field in self.used if field.name == target))

    @property
    def notes(self) -> list[Remark]:
        return [*self.sheet.notes, *self.remarks, *(note for field in self.used for note in field.notes)]

    @cached_property
    def skipped(self) -> list[Skipped]:
        grid, block = self.sheet.grid, self.sheet.block
        found = [Skipped(int(grid.row_numbers[row]), Remark(reason)) for row, reason in block.aside.items()]
        unexplained = ~self.kept
        for field in self.used:
            rows = block.rows[unexplained & ~field.readable]
            unexplained = unexplained & field.readable
            for row, cell in zip(rows.tolist(), grid.fetch(field.column, rows), strict=True):
                text, address = as_text(cell)[:40], grid.address(row, field.column)
                key = "skip_unreadable" if text else "skip_empty"
                key = "skip_left_out" if self.sheet.is_left_out(int(grid.row_numbers[row]), field) else key
                reason = Remark(key, cell=address, name=field.name, text=text)
                found.append(Skipped(int(grid.row_numbers[row]), reason, address))
        return sorted(found, key=lambda skip: skip.row)

    def without_bounds(self) -> "Table":
        """For what cannot take them. Their rows are then skipped, and listed."""
        bounded = [each for each in self.used if each.censored is not None]
        return self._with([self.sheet.reader.read(each.heading, each.column) for each in bounded])

    def without_blanks(self) -> "Table":
        """For what cannot take blank inputs. Their rows are then skipped, and listed."""
        gappy = [each for each in self.used if each.name in self.inputs and is_blank(self.inputs[each.name]).any()]
        return self._with([replace(each, readable=each.readable & ~is_blank(each.values)) for each in gappy])

    def _with(self, changed: list[Field]) -> "Table":
        if not changed:
            return self
        by_column, frames = (
            {each.column: each for each in changed},
            (self.inputs, self.targets, self.errors, self.groups),
        )
        roles = [[by_column.get(each.column, each) for each in self.used if each.name in (own or {})] for own in frames]
        return assemble(self.sheet.with_fields(changed), roles)

    def __len__(self) -> int:
        return int(self.kept.sum())

    def __repr__(self) -> str:
        roles = f"{list(self.inputs)} -> {list(self.targets)}"
        return printable(f"<Table of {len(self):,} rows: {roles}, {len(self.skipped)} skipped>")


def for_fitting(
    sheet: Sheet,
    x: Sequence[Wanted] = (),
    y: Sequence[Wanted] = (),
    errors: Sequence[Wanted] = (),
    group: Wanted | None = None,
    blank_is_zero: bool = False,
    by: Field | None = None,
) -> Table:
    """The column `by` names samples, and comes last among the inputs."""
    found = iter(sheet.find([*x, *y, *errors, *([] if group is None else [group])]))
    inputs, targets, known, batches = (
        [next(found) for _ in range(n)] for n in (len(x), len(y), len(errors), group is not None)
    )
    taken = [*inputs, *targets, *known, *batches, *([by] if by else [])]
    if twice := next((field for field in taken if taken.count(field) > 1), None):
        raise InputError("column_twice", name=twice.name)
    free, remarks = usable(sheet, taken, 2 - bool(inputs) - bool(targets), bool(targets))
    if not targets:
        if len(free) != (1 if inputs else 2):
            raise _which_target(sheet, inputs, free)
        targets = [free.pop()]
    if not inputs and not free:
        raise InputError("no_inputs", source=sheet.source, name=targets[0].name)
    for field in (each for each in targets if each.is_text and not _outcomes(each)):
        if 2 < len(texts := np.unique(field.values[field.readable])) <= _LISTED_OUTCOMES:
            raise InputError("many_outcomes", name=field.name, texts=[f"'{text}'" for text in texts.tolist()])
    require_numbers([*(field for field in targets if not _outcomes(field)), *known])
    targets = [
        replace(field, readable=field.readable & np.isfinite(pair.encoded(field.values)))
        if (pair := _outcomes(field))
        else sheet.reader.with_bounds(field)
        for field in targets
    ]
    batches = [sheet.reader.as_labels(field.heading, field.column) for field in batches]
    samples = [sheet.reader.as_labels(by.heading, by.column)] if by else []
    roles = [[*taking_blanks(sheet, inputs or free, blank_is_zero), *samples], targets, known, batches]
    return assemble(sheet.with_fields([*targets, *samples]), roles, () if inputs else tuple(remarks))


def _outcomes(field: Field) -> Outcomes | None:
    return Outcomes.among(np.unique(field.values[field.readable]).tolist()) if field.is_text else None


def require_numbers(fields: Sequence[Field]) -> None:
    for field in fields:
        if field.objection is not None:
            raise field.objection
        if field.values.dtype.kind != "f" and field.readable.any():
            example = field.values[field.readable][0]
            raise InputError("column_not_numbers", name=field.name, example=example)


def for_columns(sheet: Sheet, columns: Sequence[Column], by_name: bool, blanks: bool = False) -> Table:
    """The inputs of a model, under the model's own names."""
    fields = usable(sheet, [], len(columns))[0]
    if (by_name and sheet.block.header) or len(fields) != len(columns):
        fields = [_named(sheet, column.name) for column in columns]
    fields = [
        sheet.reader.as_labels(field.heading, field.column, column.levels) if column.kind == "category" else field
        for field, column in zip(fields, columns, strict=True)
    ]
    for place, (field, column) in enumerate(zip(fields, columns, strict=True)):
        if column.kind == "time":
            # The model's name for it may say that 3:30 is minutes and seconds.
            fields[place] = replace(
                sheet.reader.read(replace(field.heading, name=column.name), field.column), heading=field.heading
            )
            sheet = sheet.with_fields([fields[place]])
    if blanks or columns[0].blank_is_zero:
        # A column with nothing in it does not show of which kind it is.
        fields = [
            field if field.readable.any() else replace(field, values=column.decode(np.zeros(len(field.values))))
            for field, column in zip(fields, columns, strict=True)
        ]
        fields = taking_blanks(sheet, fields, columns[0].blank_is_zero)
    table = assemble(sheet, [fields, [], [], []])
    renamed = {column.name: values for column, values in zip(columns, table.inputs.values(), strict=True)}
    return Table(sheet, fields, table.kept, renamed, {})


def points_only(sheet: Sheet, x: Sequence[Wanted]) -> Table:
    """Inputs with no target: those named, or else every usable column."""
    free, remarks = usable(sheet, [], 1)
    return assemble(sheet, [sheet.find(x) or free, [], [], []], () if x else tuple(remarks))


def assemble(sheet: Sheet, roles: list[list[Field]], remarks: tuple[Remark, ...] = ()) -> Table:
    """The roles are inputs, targets, errors and groups."""
    roles = [list(map(sheet.less_left_out, role)) for role in roles]
    used = [field for role in roles for field in role]
    for field in used:
        if field.objection is not None:
            raise field.objection
    inputs, targets, errors, groups = roles
    has_target = _rows_of_each(targets, errors)
    needed = [*(field.readable for field in (*inputs, *groups)), *([np.any(has_target, axis=0)] if targets else [])]
    kept = np.logical_and.reduce(needed)
    if not used or not all((kept & rows).any() for rows in has_target or [kept]):
        worst = min(used or sheet.fields, key=lambda field: field.readable.sum())
        raise InputError("no_complete_row", source=sheet.source, name=worst.name, count=worst.readable.sum())
    frames = [{field.name: field.values[slice(None) if kept.all() else kept] for field in role} for role in roles]
    for field, rows in zip(targets, has_target, strict=True):
        if len(lacking := sheet.row_numbers[kept & ~rows]):
            frames[1][field.name] = np.where(rows, field.values, np.array(blank_among(field.values)))[kept]
            listed = abridged(lacking.tolist(), 10)
            remarks += (Remark("read_blanks", name=field.name, count=len(lacking), rows=listed),)
    return Table(sheet, used, kept, frames[0], frames[1], frames[2] or None, frames[3] or None, remarks)


def _rows_of_each(targets: list[Field], errors: list[Field]) -> list[Mask]:
    """Where each target has a value, and its stated error too. One column of errors may serve them all."""
    if len(errors) not in (0, 1, len(targets)):
        raise InputError("errors_count", count=len(errors), targets=len(targets))
    return [field.readable & (errors[j % len(errors)].readable if errors else True) for j, field in enumerate(targets)]


class TargetNeeded(InputError):
    """The table was read, but it does not say which column is the target."""


def _which_target(sheet: Sheet, inputs: list[Field], free: list[Field]) -> InputError:
    if len(free) < 2:
        return InputError("too_few_columns", source=sheet.source, names=[f"'{field.name}'" for field in sheet.fields])
    listing = "".join(f"\n  {position}: {field.name}" for position, field in enumerate(sheet.fields[:60], start=1))
    if not inputs and are_pairs([field.name for field in free]):
        return TargetNeeded("looks_like_pairs", source=sheet.source, listing=listing)
    likeliest = last_numbers(free).name
    stated = [text for field in inputs for text in ("--x", field.name)] + sheet.options.flags()
    command = quoted(["kernelfit", "fit", sheet.source, *stated, "--y", likeliest])
    return TargetNeeded("which_target", name=likeliest, listing=listing, command=command)


def _named(sheet: Sheet, name: str) -> Field:
    if (field := sheet.named(name)) is None:
        raise sheet.missing(name)
    return field


def _polars(frame: Frame) -> "pl.DataFrame":
    require_library("polars")
    import polars as pl

    def nullable(values: NDArray[Any]) -> Any:
        return [text or None for text in values.tolist()] if values.dtype.kind == "U" and "" in values else values

    return pl.DataFrame({name: nullable(values) for name, values in frame.items()})
