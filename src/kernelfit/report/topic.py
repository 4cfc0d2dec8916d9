"""An answer as a small table, which each door shows in its own way."""

import datetime as dt
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from typing import Any

import numpy as np

from kernelfit.model.estimate import Estimate
from kernelfit.report.spreadsheet import as_plain_text
from kernelfit.words import Remark, Words
from kernelfit.words.numbers import r_squared, significant, to_precision

Record = Mapping[str, Any]
# These have a direction, which a plus sign shows.
_SIGNED = ("change", "size", "difference")
_DIGITS = {"rmse": 3, "detection": 3, "quantitation": 3, "critical": 4}
# These say what they are.
_PLAIN = ("curve", "term", "value", "input", "note", "by")


@dataclass(frozen=True)
class Topic:
    """A cell is text, a remark, a number, a date or an Estimate. A column whose cells are all empty is left out."""

    key: str
    title: str
    records: Sequence[Record]
    notes: Sequence[str] = ()
    data: Any = None  # For programs, where the records would not serve them.

    @property
    def fields(self) -> list[str]:
        named = dict.fromkeys(field for record in self.records for field in record)
        return [field for field in named if any(record.get(field) not in ("", None) for record in self.records)]

    def header(self, words: Words) -> list[str]:
        return [words(f"answer_{field}") for field in self.fields]

    def rows(self, words: Words) -> list[list[str]]:
        fields = self.fields
        return [[cell_text(record.get(field), words, field) for field in fields] for record in self.records]

    def split_rows(self, words: Words) -> list[list[tuple[str, str]]]:
        """Each cell's text, with any interval apart from its value."""

        def split(cell: Any, text: str) -> tuple[str, str]:
            value = re.split(r" \(|（", text)[0] if isinstance(cell, Estimate) else text
            return value, text.removeprefix(value).strip()

        pairs = zip(self.records, self.rows(words), strict=True)
        return [list(map(split, map(record.get, self.fields), row)) for record, row in pairs]

    def lines(self, words: Words) -> list[str]:
        """The title, and a line for each record, where there is no room for a table."""
        titles = [
            "" if field in _PLAIN else _within_line(title)
            for field, title in zip(self.fields, self.header(words), strict=True)
        ]
        rows = (
            [f"{title} {cell}".strip() for title, cell in zip(titles, row, strict=True) if cell]
            for row in self.rows(words)
        )
        return [self.title, *(f"  {words.join(row)}" for row in rows)]

    def in_columns(self, words: Words, level: float = 0.95) -> tuple[list[str], list[list[Any]]]:
        """For a sheet, in which an estimate takes three cells."""
        header: list[str] = []
        rows: list[list[Any]] = [[] for _ in self.records]
        for field, title in zip(self.fields, self.header(words), strict=True):
            cells = [record.get(field) for record in self.records]
            is_wide = any(isinstance(cell, Estimate) for cell in cells)
            header += [title, *(words(f"answer_{end}", level=level) for end in ("lower", "upper") if is_wide)]
            for row, cell in zip(rows, cells, strict=True):
                plain = cell.say(words) if isinstance(cell, Remark) else cell
                row += (
                    [cell.value, cell.lower, cell.upper]
                    if isinstance(cell, Estimate)
                    else [plain, *[None] * 2 * is_wide]
                )
        return header, rows

    def described(self) -> Any:
        return for_json(self.records if self.data is None else self.data)


def _within_line(title: str) -> str:
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def as_table(topics: Sequence[Topic], words: Words, level: float) -> tuple[list[str] | None, list[list[Any]]]:
    """Several stand one below the other, each under its title."""
    tables = [topic.in_columns(words, level) for topic in topics]
    if len(tables) == 1 and tables[0][0]:
        return tables[0]
    parts = zip(topics, tables, strict=True)
    return None, [
        row for topic, (header, rows) in parts for row in ([topic.title], header or list(topic.notes), *rows, [])
    ]


def precision_of(estimate: Estimate) -> float:
    """How closely its numbers are worth giving."""
    sides = [abs(end - estimate.value) for end in (estimate.lower, estimate.upper)]
    near, far = sorted(side if side < math.inf else 0.0 for side in sides)
    return float(max(near, far / 5))


def cell_text(cell: Any, words: Words, field: str = "") -> str:
    if isinstance(cell, Remark):
        return cell.say(words)
    if isinstance(cell, float):
        if not math.isfinite(cell):
            return words("answer_not_reached")
        return (
            r_squared(cell)
            if field == "r2"
            else significant(cell, _DIGITS[field])
            if field in _DIGITS
            else f"{cell:.6g}"
        )
    if not isinstance(cell, Estimate):
        return _moment_text(cell, None)
    if cell.lower == cell.upper:
        return cell_text(cell.value, words)
    ends = cell.value, cell.lower, cell.upper
    if isinstance(cell.value, float):
        texts = [
            to_precision(each, precision_of(cell), field in _SIGNED) if math.isfinite(each) else "" for each in ends
        ]
    else:
        width = None if None in ends else cell.upper - cell.lower
        texts = [_moment_text(each, width) for each in ends]
    value, lower, upper = texts
    key = (
        "estimate" if lower and upper else "estimate_above" if lower else "estimate_below" if upper else "estimate_open"
    )
    return words(key, value=value, lower=lower, upper=upper)


def _moment_text(value: Any, width: dt.timedelta | None) -> str:
    """A date that is unsure by days has no use for its hour."""
    if isinstance(value, dt.datetime) and width is not None and width > dt.timedelta(minutes=10):
        return f"{value.date()}" if width > dt.timedelta(days=5) else value.isoformat(" ", "minutes")
    return as_plain_text(value)


def for_json(value: Any) -> Any:
    """JSON has no infinity and no dates. A remark goes by its key, which is the same in every language."""
    if is_dataclass(value) and not isinstance(value, type):
        return for_json(asdict(value))
    if isinstance(value, Mapping):
        return {key: for_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(for_json, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Remark):
        return value.key.partition("_")[2]
    return as_plain_text(value) if isinstance(value, dt.datetime | dt.timedelta) else value
