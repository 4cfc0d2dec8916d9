"""From a column of cells to typed values, with what each cell's neighbours say about it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data import labels
from kernelfit.data.columns import Column
from kernelfit.data.frames import kind_of
from kernelfit.data.labels import tidy
from kernelfit.errors import InputError
from kernelfit.tables import dates
from kernelfit.tables.cells import Kind, as_text, bound, from_text, quantity
from kernelfit.tables.grid import Grid, Kinds
from kernelfit.tables.header import Heading
from kernelfit.tables.options import DATE_ORDERS, Options
from kernelfit.words import Joined, Remark, abridged

# A column with more labels than this holds names or remarks, whose spelling does not matter.
_MOST_LEVELS = 20_000
_LISTED_LABELS = 8


@dataclass(frozen=True, eq=False)
class Field:
    """One column of the table. An `objection` is raised only if the column is used."""

    heading: Heading
    column: int  # In the grid.
    values: NDArray[Any]
    readable: Mask
    objection: InputError | None = None
    notes: tuple[Remark, ...] = field(default=())
    # For each cell, -1 or 1 if its value is a limit that the reading lies below or above.
    censored: Array | None = None
    is_stated: bool = False  # Whether the user said that it holds categories, which is then not in doubt.

    @property
    def name(self) -> str:
        return self.heading.name

    @property
    def is_text(self) -> bool:
        return self.values.dtype.kind == "U"


class FieldReader:
    def __init__(self, grid: Grid, rows: Indices, columns: Indices, options: Options) -> None:
        self._grid, self._rows, self._options = grid, rows, options
        # Slicing spares a copy where no row is left out.
        self._picked = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows
        self._counts = {j: _tally(grid.kinds[j, self._picked]) for j in columns.tolist()}

    def read(self, heading: Heading, column: int) -> Field:
        kinds = self._grid.kinds[column, self._picked]
        values = self._grid.values[column, self._picked]
        counts = self._counts[column]
        numbers = counts[Kind.NUMBER : Kind.QUANTITY + 1].sum()
        moments, times = counts[Kind.DATE] + counts[Kind.LOOSE_DATE], counts[Kind.TIME]
        most = max(numbers, moments, times)
        # A few kinds of remark, however often repeated, do not make a column of measurements into categories.
        if not most or (
            counts[Kind.TEXT] > most
            and self._distinct(column, kinds == Kind.TEXT) >= self._distinct(column, kinds >= Kind.NUMBER)
        ):
            return self.as_labels(heading, column)
        if values[0] < 0 and self._are_miller_indices(column):
            return self.as_labels(heading, column)
        notes: tuple[Remark, ...] = ()
        try:
            if most == numbers:
                return self._numbers(heading, column, kinds, values)
            if most == moments:
                values = self._dates(heading, column, kinds, np.where(kinds == Kind.DATE, values, np.nan))
            elif self._is_ratio(heading, column, kinds):
                return self.as_labels(heading, column)
            else:
                values, notes = self._times(heading, column, kinds, np.where(kinds == Kind.TIME, values, np.nan))
        except InputError as objection:
            return Field(heading, column, values, kinds >= Kind.NUMBER, objection)
        decoder = Column(heading.name, "date" if most == moments else "time", 0.0, 0.0)
        return Field(heading, column, decoder.decode(np.nan_to_num(values)), np.isfinite(values), notes=notes)

    def as_numbers(self, labels: Field) -> Field:
        """The numbers in a column that is mostly words."""
        column = labels.column
        return self._numbers(
            labels.heading, column, self._grid.kinds[column, self._picked], self._grid.values[column, self._picked]
        )

    def with_bounds(self, plain: Field) -> Field:
        """A target in which a cell such as <0.5 is readable too. Its limit is read as the column's numbers are."""
        column = plain.column
        kinds, values = self._grid.kinds[column, self._picked].copy(), self._grid.values[column, self._picked].copy()
        sides, absent = np.zeros(len(kinds)), np.flatnonzero(kinds == Kind.ABSENT)
        texts = self._texts(column, kinds == Kind.ABSENT)
        limits = {text: (bound(text)[0], from_text(bound(text)[1])) for text in set(texts)}
        for row, text in zip(absent.tolist(), texts, strict=True):
            side, limit = limits[text]
            if side and Kind.NUMBER <= limit.kind <= Kind.QUANTITY:
                sides[row], (kinds[row], values[row]) = side, limit
        if not sides.any():
            return plain
        found = self._numbers(plain.heading, column, kinds, values)
        sides *= found.readable
        note = Remark(
            "read_bounds", name=found.name, count=np.count_nonzero(sides), text=self._texts(column, sides != 0)[:1]
        )
        return replace(found, censored=sides, notes=(*found.notes, note)) if sides.any() else plain

    def as_labels(self, heading: Heading, column: int, known: Sequence[str] = ()) -> Field:
        """Each category in one spelling: that of the `known` ones, if there are any, or else its commonest."""
        kinds, cells = self._grid.kinds[column, self._picked], self._grid.fetch(column, self._rows)
        of_text = {cell: tidy(cell)[:500] for cell in {cell for cell in cells if type(cell) is str}}
        texts = [of_text[cell] if type(cell) is str else as_text(cell)[:500] for cell in cells]
        # With no word in it at all, a column of n.d. is one of missing values.
        is_known = bool(known) and not set(known).isdisjoint(texts)
        absent = Kind.ERROR if is_known or (kinds == Kind.TEXT).any() else Kind.ABSENT
        readable = ~np.isin(kinds, (Kind.EMPTY, Kind.ERROR, absent))
        counts = Counter(compress(texts, readable.tolist()))
        meant = labels.matched(counts, known) if known else labels.merged(counts) if len(counts) <= _MOST_LEVELS else {}
        values = np.array([meant.get(text, text) for text in texts] if meant else texts, dtype=str)
        spelt = sorted({meant.get(text, text) for text in counts}) if known or len(counts) <= _MOST_LEVELS else []
        notes = []
        if meant:
            pairs = [f"'{slip}' → '{spelling}'" for slip, spelling in meant.items()]
            notes.append(Remark("read_spellings", name=heading.name, pairs=abridged(pairs, _LISTED_LABELS)))
        if known and (unseen := sorted(set(spelt) - set(known))):
            listed = abridged([f"'{each}'" for each in unseen], _LISTED_LABELS)
            notes.append(Remark("read_unseen", name=heading.name, values=listed))
        if not known and (alike := labels.look_alike(spelt)):
            listed = abridged([" / ".join(each) for each in alike], _LISTED_LABELS)
            notes.append(Remark("read_alike", name=heading.name, values=listed))
        return Field(heading, column, values, readable, notes=tuple(notes))

    def _texts(self, column: int, chosen: Mask) -> list[str]:
        return [as_text(cell) for cell in self._grid.fetch(column, self._rows[chosen])]

    def _distinct(self, column: int, chosen: Mask) -> int:
        return len(set(self._texts(column, chosen & (np.cumsum(chosen) <= 2000))))

    def _example(self, column: int, chosen: Mask) -> Remark:
        row = int(self._rows[chosen.argmax()])
        return Remark("cell_example", text=self._grid.texts(row, [column])[0], cell=self._grid.address(row, column))

    def _numbers(self, heading: Heading, column: int, kinds: Kinds, values: Array) -> Field:
        counts, notes = _tally(kinds), []
        if counts[Kind.DATE :].any():
            values = np.where(kinds <= Kind.QUANTITY, values, np.nan)
        scale = None
        if counts[Kind.QUANTITY]:
            kinds, values, with_unit = kinds.copy(), values.copy(), kinds == Kind.QUANTITY
            cells, units = zip(
                *filter(None, (quantity(bound(text)[1]) for text in self._texts(column, with_unit))), strict=True
            )
            kinds[with_unit], values[with_unit] = zip(*cells, strict=True)
            heading, scale = self._unit_scale(heading, column, values, with_unit, np.array(units))
            if (scale == 100).any():
                notes.append(Remark("read_percent", name=heading.name))
            if "±" in units:
                notes.append(Remark("read_plus_minus", name=heading.name))
            counts = _tally(kinds)
        for doubtful, mark in ((Kind.POINT_OR_THOUSANDS, "."), (Kind.COMMA_OR_THOUSANDS, ",")):
            if counts[doubtful] and self._decimal_mark(column, counts, mark, kinds == doubtful) != mark:
                values = np.where(kinds == doubtful, np.round(values * 1000), values)
        negatives = self._grid.fetch(column, self._rows[:2000][values[:2000] < 0])
        if any(type(cell) is str and cell.strip()[:1] in "(（" for cell in negatives):
            notes.append(Remark("read_brackets", name=heading.name))
        values = values if scale is None else values / scale
        return Field(heading, column, values, np.isfinite(values), notes=tuple(notes))

    def _unit_scale(
        self, heading: Heading, column: int, values: Array, with_unit: Mask, units: NDArray[Any]
    ) -> tuple[Heading, Array]:
        """What to divide each value by: NaN for a unit that is not the column's, and 100 for a percentage."""
        (unit, count), bare = Counter(units.tolist()).most_common(1)[0], np.isfinite(values) & ~with_unit
        if len(units) - count > max(1, 0.1 * len(values)):
            example = self._example(column, with_unit & (np.cumsum(with_unit) == (units != unit).argmax() + 1))
            raise InputError("mixed_units", name=heading.name, unit=unit, example=example)
        factor = 1.0
        if unit == "%":
            # A spreadsheet stores 12% as 0.12, unless the bare numbers beside it show that the sign is a label.
            factor = 1.0 if bare.any() and np.median(np.abs(values[bare])) > 1 else 100.0
        elif unit != "±" and unit not in as_text(heading.name):
            if count < bare.sum():
                factor = np.nan
            else:
                heading = replace(heading, name=f"{heading.name} ({unit})", parts=(heading.name, *heading.parts))
        scale = np.ones(len(values))
        scale[with_unit] = np.where(units == unit, factor, np.nan)
        return heading, scale

    def _decimal_mark(self, column: int, counts: Indices, doubted: str, doubtful: Mask) -> str:
        """The user's word, or else the column's own evidence, or else that of the whole table."""
        if stated := self._options.decimal:
            # The option may be left over from another file, such as the one from which we wrote this.
            shown, absent = (Kind.POINT, Kind.COMMA) if doubted == "." else (Kind.COMMA, Kind.POINT)
            is_plain_csv = doubted == "." and self._grid.delimiter == "," and not counts[Kind.COMMA_OR_THOUSANDS]
            if stated != doubted and (counts[shown] or is_plain_csv) and not counts[absent]:
                raise InputError("decimal_contradicted", example=self._example(column, doubtful), mark=doubted)
            return stated
        for evidence in (counts, sum(self._counts.values(), counts)):
            point, comma = evidence[Kind.POINT], evidence[Kind.COMMA]
            if bool(point) != bool(comma):
                return "." if point else ","
            if point and doubted == "." and point > 5 * comma:
                return "."
            if point:
                break
        else:
            # Only where commas are decimal marks, and files are therefore split at semicolons, is 1.234 in doubt.
            if doubted == "." and self._grid.delimiter != ";" and not counts[Kind.COMMA_OR_THOUSANDS]:
                return "."
        raise InputError("doubtful_decimal", example=self._example(column, doubtful))

    def _are_miller_indices(self, column: int) -> bool:
        """(100), (110), (111) name faces of a crystal, and are no accountant's negative numbers."""
        cells = self._grid.fetch(column, self._rows[:200])
        return all(isinstance(cell, str) and re.fullmatch(r"\([0-4]{3,4}\)", tidy(cell)) for cell in cells)

    def _is_ratio(self, heading: Heading, column: int, kinds: Kinds) -> bool:
        """70:30 looks like a time, until the header, a 10:90 beside it, a constant total or a series 1:n tells."""
        cells = self._grid.fetch(column, self._rows[:2000])
        parts = [
            re.fullmatch(r"(\d+):(\d+)(?::(\d+))?", tidy(cell)) if isinstance(cell, str) else None for cell in cells
        ]
        totals = {sum(map(int, filter(None, found.groups()))) for found in parts if found}
        untimely = any(found and kind == Kind.TEXT for found, kind in zip(parts, kinds, strict=False))
        diluted = [int(found[2]) for found in parts if found and found[1] == "1" and not found[3]]
        series = len(diluted) == len(parts) and diluted != sorted(set(diluted))
        named = bool(re.search("ratio\\b|比|dilution|希釈", heading.name.lower()))
        return bool(totals) and (untimely or totals == {100} or series or named)

    def _times(self, heading: Heading, column: int, kinds: Kinds, values: Array) -> tuple[Array, tuple[Remark, ...]]:
        if re.search(r"(?<![h:m])(m+|min|分) ?: ?(s+|sec|秒)", tidy(heading.name).lower()):
            short = [
                isinstance(cell, str) and tidy(cell).count(":") == 1 for cell in self._grid.fetch(column, self._rows)
            ]
            return np.where(short, values / 60, values), ()
        known = np.isfinite(values)
        steps = np.diff(values[known], prepend=-np.inf)
        # A log that only ever goes forward, but for falls of most of a day, has passed midnight.
        falls = steps < -16 * 3600
        if np.nanmax(values) < 86_400 and falls.any() and (steps[~falls] >= 0).all() and 3 * falls.sum() < len(steps):
            values[known] += 86_400 * np.cumsum(falls)
            return values, (Remark("read_midnight", name=heading.name),)
        return values, ()

    def _dates(self, heading: Heading, column: int, kinds: Kinds, values: Array) -> Array:
        loose = kinds == Kind.LOOSE_DATE
        if not loose.any():
            return values
        texts = self._texts(column, loose)
        found = [dates.readings(text) for text in texts]
        stated = self._options.date_order
        orders = [stated] if stated else sorted(set.intersection(*map(set, found)))
        readings = {order: np.array([each.get(order) for each in found], dtype=np.float64) for order in orders}
        # With dots the day is nearly always first. The month is, if only that gives a log its even steps.
        dotted = {"dmy", "mdy"} <= set(orders) and all("." in text[:3] for text in texts)
        if dotted and _longest_step(readings["dmy"]) < 5 * _longest_step(readings["mdy"]):
            del readings["mdy"]
        if len({each.tobytes() for each in readings.values()}) != 1:
            first, *others = readings or DATE_ORDERS
            example = self._example(column, loose)
            raise InputError(
                "doubtful_dates", name=heading.name, example=example, first=first, others=Joined("list_or", others)
            )
        values[loose] = readings.popitem()[1]
        return values


def _longest_step(days: Array) -> float:
    """In median steps."""
    steps = np.diff(np.unique(days))
    return float(steps.max() / np.median(steps)) if len(steps) > 3 else 1.0


def typed_values(column: Column, text: str) -> NDArray[Any]:
    """What a user typed for one input, read as a cell of a file would be."""
    if column.levels:
        return np.array([text])
    found = FieldReader(
        Grid.of_rows([[text]]), np.zeros(1, dtype=np.int64), np.zeros(1, dtype=np.int64), Options()
    ).read(Heading(column.name, ()), 0)
    if found.objection or kind_of(found.values) != column.kind or not found.readable[0]:
        raise InputError("bad_typed_value", text=text, name=column.name, example=column.show(column.high))
    return found.values


def _tally(kinds: Kinds) -> Indices:
    present = range(int(kinds.min()), int(kinds.max()) + 1)
    return np.array([np.count_nonzero(kinds == kind) if kind in present else 0 for kind in Kind])
