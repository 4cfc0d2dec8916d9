"""From named columns to the matrix of numbers that kernels see, and back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from kernelfit.arguments import one_of
from kernelfit.arrays import Array, Mask, as_matrix, as_numbers
from kernelfit.data import labels
from kernelfit.data.frames import (
    NONE_ADDED,
    Kind,
    as_frame,
    has_names,
    is_blank,
    is_categorical,
    kind_of,
    label,
    with_zeros,
    wrapped,
)
from kernelfit.errors import InputError
from kernelfit.words import Remark, Words
from kernelfit.words.numbers import significant

# What a blank input is taken for.
Blanks = Literal["refused", "unknown", "zero"]

# Among so many inputs nearly every new row passes some range, so it must do that by this share of the range.
_WIDE, _WIDE_SLACK = 40, 0.5
_CELSIUS, ZERO_CELSIUS = re.compile(r"℃|[°º] ?C|deg\.? ?C|celsius|\(C\)", re.IGNORECASE), 273.15
# Values span decades if their ends are the first factor apart, and their middle nine tenths the second.
_DECADES, _MIDDLE_DECADES = 100, 30
_EPOCH = np.datetime64(0, "us")
_DAY, _SECOND = np.timedelta64(86_400_000_000, "us"), np.timedelta64(1_000_000, "us")
SECONDS = {"year": 365.25 * 86400, "day": 86400.0, "hour": 3600.0, "minute": 60.0, "second": 1.0}


@dataclass(frozen=True)
class Column:
    """A date counts in days from 1970, a time in seconds, and a category by its place in `levels`."""

    name: str
    kind: Kind
    low: float
    high: float
    levels: tuple[str, ...] = ()
    blank_is_zero: bool = False
    blanks_within: tuple[float, float] | None = None  # Where its blanks lie, if not among its values.

    @classmethod
    def of(cls, name: str, values: NDArray[Any]) -> "Column":
        kind = kind_of(values)
        if (blanks := is_blank(values)).any() and not len(values := values[~blanks]):
            raise InputError("input_blank", name=name)
        if kind == "category":
            levels = tuple(np.unique(values).tolist())
            return cls(name, kind, 0.0, len(levels) - 1.0, levels)
        encoded = cls(name, kind, 0.0, 0.0).encode(values)
        return cls(name, kind, float(encoded.min()), float(encoded.max()))

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def unit(self) -> str:
        """As its name gives it: in brackets, or after a slash."""
        found = re.fullmatch(r".*[(\[（](.+?)[)\]）]|[^/]+/(.+)", self.name)
        return (found[1] or found[2]).strip() if found else ""

    @property
    def is_celsius(self) -> bool:
        return bool(_CELSIUS.search(self.name))

    def encode(self, values: NDArray[Any]) -> Array:
        """A category may be spelt another way. An unseen one becomes -1."""
        if self.kind == "category":
            seen, places = np.unique(values, return_inverse=True)
            codes = {level: code for code, level in enumerate(self.levels)}
            names = list(map(label, seen.tolist()))
            meant = labels.matched(unknown, self.levels) if (unknown := set(names) - set(codes)) else {}
            return np.array([codes.get(meant.get(name, name), -1) for name in names], dtype=np.float64)[places]
        if self.kind == "date" and kind_of(values) == "category":
            values = _dates_from_text(values, self.name)
        if kind_of(values) != self.kind and len(values):
            found, wanted = Remark(f"values_{kind_of(values)}"), Remark(f"values_{self.kind}")
            raise InputError("wrong_kind", name=self.name, found=found, example=values[0], wanted=wanted)
        if self.kind != "number":
            values = (values - _EPOCH) / _DAY if self.kind == "date" else values / _SECOND
        return as_numbers(values, f"'{self.name}'")

    def encode_with_blanks(self, values: NDArray[Any]) -> Array:
        """A blank becomes NaN, unless it means zero."""
        if not (blanks := is_blank(values)).any() or "" in self.levels:
            return self.encode(values)
        encoded = np.full(len(values), np.nan)
        encoded[~blanks] = self.encode(values[~blanks])
        if self.blank_is_zero and self.kind in ("number", "category"):
            encoded[blanks] = self.encode(np.array([NONE_ADDED if self.levels else 0.0]))
        return encoded

    def decode(self, encoded: Array) -> NDArray[Any]:
        if self.kind == "category":
            return np.array([*self.levels, ""])[encoded.astype(np.int64)]
        if self.kind == "number":
            return encoded
        # Days since 1970 hold microseconds only just, so dates come back to the millisecond.
        seconds = encoded * 86_400 if self.kind == "date" else encoded
        elapsed = np.round(seconds * 1000).astype("timedelta64[ms]")
        return elapsed + np.datetime64(0, "ms") if self.kind == "date" else elapsed

    def decode_one(self, value: float) -> Any:
        """As a plain number, text, date or duration."""
        return self.decode(np.array([value]))[0].item()

    def show(self, value: float, digits: int = 6) -> str:
        """One encoded value, as the user would write it."""
        if self.kind == "number":
            # Enough digits to tell values in the column's range apart, as in 1700000012.5.
            extra = int(np.log10(max(abs(value) / (self.span or np.inf), 1.0)))
            return format(value, f".{min(digits + extra, 15)}g")
        decoded = self.decode(np.array([value]))[0]
        if self.kind == "date":
            return (
                str(np.datetime_as_string(decoded, unit="auto" if self.span < 1 else "s"))
                .replace("T", " ")
                .removesuffix(" 00:00:00")
            )
        return str(decoded.item())

    def show_length(self, length: float, words: Words) -> str:
        """A distance along this column, such as a period, with a unit if one is known."""
        if self.kind == "number":
            # A column that is simply called "year" or "month" names its own unit.
            unit = self.name.lower() if self.name.lower() in (*SECONDS, "month", "week", "年", "月", "日") else ""
            return f"{significant(length)} {unit}".strip()
        seconds = length * (SECONDS["day"] if self.kind == "date" else 1)
        unit = next((unit for unit, size in SECONDS.items() if seconds > 0.9 * size), "second")
        amount = significant(seconds / SECONDS[unit])
        return words(f"unit_{unit}", amount=amount, s="" if amount == "1.00" else "s")


def blanks_stated(blank: str | None) -> Blanks:
    if blank is None:
        return "unknown"
    one_of(Remark("a_blank"), blank, ["zero"])
    return "zero"


def spans_decades(column: Column, values: Array) -> bool:
    """Whether a log scale shows them better. They may start with zeros, as standards do with a blank."""
    values = values[:: len(values) // 20_000 + 1]
    positive = values[values > 0]
    if column.kind != "number" or column.low < 0 or len(positive) < max(len(values) / 2, 4):
        return False
    least, low, middle, high, most = np.quantile(positive, [0, 0.05, 0.5, 0.95, 1])
    return bool(most >= _DECADES * least and high >= _MIDDLE_DECADES * low and middle < 0.15 * most)


def spans_of(columns: Sequence[Column]) -> Array:
    """Never zero, so that they can serve as scales."""
    return np.array([column.span or abs(column.low) or 1.0 for column in columns])


def describe(X: Any, blanks: Blanks = "refused") -> tuple[tuple[Column, ...], Array]:
    """The columns of training inputs, and their matrix."""
    frame = as_frame(X, "X", blanks=blanks != "refused")
    if not len(next(iter(frame.values()))):
        raise InputError("frame_no_rows", name="X")
    if blanks == "zero":
        frame = {name: with_zeros(values) for name, values in frame.items()}
    columns = tuple(replace(Column.of(name, values), blank_is_zero=blanks == "zero") for name, values in frame.items())
    return columns, _stack(columns, list(frame.values()), blanks != "refused")


def refuse_numbers_as_text(columns: Sequence[Column], X: Any) -> None:
    """One "n.d." makes pandas read a whole column as text. As categories, its values would teach nothing."""
    X = wrapped(X)
    declared = X.schema.dtypes() if hasattr(X, "schema") else [getattr(X, "dtype", "")] * len(columns)
    n_rows = len(X) if hasattr(X, "shape") else np.inf
    for column, dtype in zip(columns, declared, strict=True):
        numeric = sum(bool(re.fullmatch(r"\s*[-+]?[\d.][-+\d.,:/ eET]*", level)) for level in column.levels)
        if numeric > max(len(column.levels), n_rows) / 2 > 2 and not is_categorical(dtype):
            raise InputError("numbers_as_text", name=column.name, example=column.levels[0])


def numeric_column(name: str, values: NDArray[Any]) -> tuple[Column, Array]:
    """A column of numbers that goes with X, as a target does."""
    numbers = Column(name, "number", 0.0, 0.0).encode(values).copy()
    return Column(name, "number", float(numbers.min()), float(numbers.max())), numbers


def numeric_matrix(X: Any) -> Array:
    """For a bare kernel, which would take the codes of categories for distances."""
    columns, points = describe(X)
    if texts := [column for column in columns if column.kind == "category"]:
        raise InputError("text_as_points", name=texts[0].name, example=texts[0].levels[0])
    return points


def encode(columns: Sequence[Column], X: Any, by_name: bool, blanks: bool = False) -> Array:
    """The matrix for new inputs. Frames are matched by name if the model's columns had names."""
    if hasattr(X, "iloc") and X.ndim == 1 and list(X.index) == [column.name for column in columns]:
        # One row of a pandas frame.
        X = {name: [value] for name, value in X.items()}
    wanted = [column.name for column in columns] if by_name and has_names(X) else None
    values = list(as_frame(X, "X", wanted, blanks).values())
    if len(values) == 1 < len(columns) == len(values[0]) and np.ndim(X) == 1:
        values = list(as_frame([list(X)], "X", blanks=blanks).values())
    if len(values) != len(columns):
        raise InputError(
            "inputs_differ", found=len(values), count=len(columns), names=[column.name for column in columns]
        )
    is_matrix = isinstance(X, np.ndarray) and X.dtype.kind == "f" and X.shape[1:] == (len(columns),)
    if is_matrix and _plain(columns) and not (np.ma.is_masked(X) or np.isnan(X).any()):
        # New points are not kept, so they need no copy.
        return as_matrix(X, "X")
    return _stack(columns, values, blanks)


def outside(columns: Sequence[Column], points: Array) -> Mask:
    """For each point and input, whether it lies beyond that input's range, or in an unseen category."""
    lows, highs = np.array([(column.low, column.high) for column in columns]).T
    slack = (_WIDE_SLACK if len(columns) > _WIDE else 1e-9) * (highs - lows) * [not each.levels for each in columns]
    return np.asarray((points < lows - slack) | (points > highs + slack))


def joined(inputs: Sequence[Sequence[Column]]) -> list[Column]:
    """The inputs of several targets' models, with every category that any of them has seen."""
    return [
        replace(same[0], levels=tuple(sorted({level for column in same for level in column.levels})))
        for same in zip(*inputs, strict=True)
    ]


def _plain(columns: Sequence[Column]) -> bool:
    return all(column.kind == "number" for column in columns)


def _stack(columns: Sequence[Column], values: list[NDArray[Any]], blanks: bool) -> Array:
    """With no other input to go by, a row with a blank would say nothing."""
    is_allowed = blanks and (len(columns) > 1 or columns[0].blank_is_zero)
    parts = []
    for column, part in zip(columns, values, strict=True):
        if not is_allowed and part.dtype.kind != "f" and "" not in column.levels and is_blank(part).any():
            raise InputError("frame_missing", name=column.name, row=is_blank(part).argmax())
        parts.append(column.encode_with_blanks(part) if is_allowed else column.encode(part))
    return np.column_stack(parts)


def _dates_from_text(values: NDArray[Any], name: str) -> NDArray[Any]:
    try:
        return values.astype("datetime64[us]")
    except ValueError:
        raise InputError("bad_dates", name=name) from None
