"""From named columns to the matrix of numbers that kernels see, and back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import Array, Mask, as_matrix, as_numbers
from kernelfit.errors import InputError
from kernelfit.model.frames import Kind, as_frame, has_names, kind_of, label, matching

_EPOCH = np.datetime64(0, "us")
_DAY, _SECOND = np.timedelta64(86_400_000_000, "us"), np.timedelta64(1_000_000, "us")
_DESCRIBED = {"number": "numbers", "date": "dates", "time": "times", "category": "text"}


@dataclass(frozen=True)
class Column:
    """A date counts in days from 1970, a time in seconds, and a category by its place in `levels`."""

    name: str
    kind: Kind
    low: float
    high: float
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, values: NDArray[Any]) -> "Column":
        kind = kind_of(values)
        if kind == "category":
            levels = tuple(np.unique(values).tolist())
            return cls(name, kind, 0.0, len(levels) - 1.0, levels)
        encoded = cls(name, kind, 0.0, 0.0).encode(values)
        return cls(name, kind, float(encoded.min()), float(encoded.max()))

    @property
    def span(self) -> float:
        return self.high - self.low

    def encode(self, values: NDArray[Any]) -> Array:
        """An unseen category becomes -1."""
        if self.kind == "category":
            seen, places = np.unique(values, return_inverse=True)
            codes = {level: code for code, level in enumerate(self.levels)}
            return np.array([codes.get(label(value), -1) for value in seen.tolist()], dtype=np.float64)[places]
        if self.kind == "date" and kind_of(values) == "category":
            values = _dates_from_text(values, self.name)
        if kind_of(values) != self.kind and len(values):
            found, wanted = _DESCRIBED[kind_of(values)], _DESCRIBED[self.kind]
            raise InputError(f"'{self.name}' holds {found} such as '{values[0]}', where {wanted} are needed.")
        if self.kind != "number":
            values = (values - _EPOCH) / _DAY if self.kind == "date" else values / _SECOND
        return as_numbers(values, f"'{self.name}'")

    def decode(self, encoded: Array) -> NDArray[Any]:
        if self.kind == "category":
            return np.array([*self.levels, ""])[encoded.astype(np.int64)]
        if self.kind == "number":
            return encoded
        # Days since 1970 hold microseconds only just, so dates come back to the millisecond.
        seconds = encoded * 86_400 if self.kind == "date" else encoded
        elapsed = np.round(seconds * 1000).astype("timedelta64[ms]")
        return elapsed + np.datetime64(0, "ms") if self.kind == "date" else elapsed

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


def describe(X: Any) -> tuple[tuple[Column, ...], Array]:
    """The columns of training inputs, and their matrix."""
    frame = as_frame(X, "X")
    if not len(next(iter(frame.values()))):
        raise InputError("X has no rows. Give at least one.")
    columns = tuple(Column.of(name, values) for name, values in frame.items())
    return columns, _stack(columns, list(frame.values()))


def refuse_numbers_as_text(columns: Sequence[Column], X: Any) -> None:
    """One "n.d." makes pandas read a whole column as text. As categories, its values would teach nothing."""
    declared = dict(zip(map(str, getattr(X, "columns", ())), map(str, getattr(X, "dtypes", ())), strict=False))
    for column in columns:
        numeric = sum(bool(re.fullmatch(r"\s*[-+]?[\d.][-+\d.,:/ eET]*", level)) for level in column.levels)
        on_purpose = declared.get(column.name, "").lower().startswith(("categor", "enum"))
        if numeric > max(len(column.levels), len(X) if hasattr(X, "shape") else np.inf) / 2 > 2 and not on_purpose:
            raise InputError(
                f"'{column.name}' holds numbers or dates as text, such as '{column.levels[0]}'. Convert it, read the "
                "file with kernelfit.read_table, or give it a categorical type if they are labels."
            )


def numeric_columns(data: Any, name: str, n_rows: int) -> list[tuple[Column, Array]]:
    """Columns of numbers that go with X, as targets do."""
    numbers = {
        key: Column(key, "number", 0.0, 0.0).encode(values).copy()
        for key, values in matching(data, name, n_rows).items()
    }
    return [
        (Column(key, "number", float(values.min()), float(values.max())), values) for key, values in numbers.items()
    ]


def numeric_matrix(X: Any) -> Array:
    """For a bare kernel, which would take the codes of categories for distances."""
    columns, points = describe(X)
    for column in (column for column in columns if column.kind == "category"):
        raise InputError(
            f"'{column.name}' holds text such as '{column.levels[0]}'. Choose columns of numbers or dates."
        )
    return points


def encode(columns: Sequence[Column], X: Any, by_name: bool) -> Array:
    """The matrix for new inputs. Frames are matched by name if the model's columns had names."""
    if hasattr(X, "iloc") and X.ndim == 1 and list(X.index) == [column.name for column in columns]:
        # One row of a pandas frame.
        X = {name: [value] for name, value in X.items()}
    wanted = [column.name for column in columns] if by_name and has_names(X) else None
    values = list(as_frame(X, "X", wanted).values())
    if len(values) == 1 < len(columns) == len(values[0]) and np.ndim(X) == 1:
        values = list(as_frame([list(X)], "X").values())
    if len(values) != len(columns):
        names = ", ".join(column.name for column in columns)
        raise InputError(f"X has {len(values)} inputs, but the model has {len(columns)}: {names}.")
    if isinstance(X, np.ndarray) and X.dtype.kind == "f" and X.shape[1:] == (len(columns),) and _plain(columns):
        # New points are not kept, so they need no copy.
        return as_matrix(X, "X")
    return _stack(columns, values)


def outside(columns: Sequence[Column], points: Array) -> Mask:
    """Which points lie beyond the range of some input, or in an unseen category."""
    lows, highs = np.array([(column.low, column.high) for column in columns]).T
    slack = 1e-9 * (highs - lows)
    return np.asarray(((points < lows - slack) | (points > highs + slack)).any(axis=1))


def _plain(columns: Sequence[Column]) -> bool:
    return all(column.kind == "number" for column in columns)


def _stack(columns: Sequence[Column], values: list[NDArray[Any]]) -> Array:
    return np.column_stack([column.encode(part) for column, part in zip(columns, values, strict=True)])


def _dates_from_text(values: NDArray[Any], name: str) -> NDArray[Any]:
    try:
        return values.astype("datetime64[us]")
    except ValueError as error:
        raise InputError(f"'{name}' needs dates, written like 2024-03-31: {error}.") from None
