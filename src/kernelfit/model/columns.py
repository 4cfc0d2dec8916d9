"""From vectors, matrices and frames to the matrix of numbers that kernels see, and back."""

import datetime
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import Array, Mask, as_matrix, as_numbers
from kernelfit.errors import InputError, unknown_name

Kind = Literal["number", "date", "time", "category"]
# Columns by name, holding floats, datetime64, timedelta64 or text.
Frame = Mapping[str, NDArray[Any]]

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
            return np.array([codes.get(label(value), -1) for value in seen.tolist()], dtype=np.float64)[
                places
            ]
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


def kind_of(values: NDArray[Any]) -> Kind:
    kinds: dict[str, Kind] = {"M": "date", "m": "time", "U": "category"}
    return kinds.get(values.dtype.kind, "number")


def label(value: object) -> str:
    """The category that a cell names. Lot 7 is the same lot whether it was stored as 7, 7.0 or '7'."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def has_names(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")


def as_frame(data: Any, name: str, wanted: Sequence[str] | None = None) -> Frame:
    """Columns of a frame, series, matrix or vector. Unnamed ones are called after `name`."""
    if has_names(data):
        keys = list(data if isinstance(data, Mapping) else data.columns)
        by_name = {str(key): key for key in keys}
        if len(by_name) < len(keys):
            raise InputError(f"{name} has two columns with the same name. Rename one of them.")
        for missing in (column for column in wanted or () if column not in by_name):
            raise unknown_name(f"column in {name} named", missing, by_name)
        frame = {column: _as_column(data[by_name[column]], column) for column in wanted or by_name}
    elif getattr(data, "name", None) and hasattr(data, "dtype"):
        frame = {str(data.name): _as_column(data, str(data.name))}
    else:
        matrix = _as_array(data, name)
        names = (
            [name.lower()]
            if matrix.shape[1] == 1
            else [f"{name.lower()}{j + 1}" for j in range(matrix.shape[1])]
        )
        frame = {column: _as_column(values, column) for column, values in zip(names, matrix.T, strict=True)}
    if not frame:
        raise InputError(f"{name} has no columns. Give at least one.")
    if len(lengths := {len(values) for values in frame.values()}) > 1:
        raise InputError(f"The columns of {name} have {sorted(lengths)} rows. Give them all the same length.")
    return frame


def describe(X: Any) -> tuple[tuple[Column, ...], Array]:
    """The columns of training inputs, and their matrix."""
    frame = as_frame(X, "X")
    if not len(next(iter(frame.values()))):
        raise InputError("X has no rows. Give at least one.")
    columns = tuple(Column.of(name, values) for name, values in frame.items())
    return columns, _stack(columns, list(frame.values()))


def matching(data: Any, name: str, n_rows: int) -> Frame:
    frame = as_frame(data, name)
    if (found := len(next(iter(frame.values())))) != n_rows:
        raise InputError(f"X has {n_rows} rows and {name} has {found}. Give {name} one value for each row.")
    return frame


def numeric_columns(data: Any, name: str, n_rows: int) -> list[tuple[Column, Array]]:
    """Columns of numbers that go with X, as targets do."""
    numbers = {
        key: Column(key, "number", 0.0, 0.0).encode(values).copy()
        for key, values in matching(data, name, n_rows).items()
    }
    return [
        (Column(key, "number", float(values.min()), float(values.max())), values)
        for key, values in numbers.items()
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
    wanted = [column.name for column in columns] if by_name and has_names(X) else None
    values = list(as_frame(X, "X", wanted).values())
    if len(values) == 1 < len(columns) == len(values[0]) and np.ndim(X) == 1:
        values = list(as_frame([list(X)], "X").values())
    if len(values) != len(columns):
        names = ", ".join(column.name for column in columns)
        raise InputError(f"X has {len(values)} inputs, but the model has {len(columns)}: {names}.")
    if (
        isinstance(X, np.ndarray)
        and X.dtype.kind == "f"
        and X.shape[1:] == (len(columns),)
        and _plain(columns)
    ):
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


def _as_array(data: Any, name: str) -> NDArray[Any]:
    if hasattr(data, "toarray"):
        raise InputError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if np.ma.isMaskedArray(data):
        data = as_numbers(data, name)
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give every row the same inputs.") from None
    if array.dtype.kind == "U" and not isinstance(data, np.ndarray):
        # NumPy would turn the numbers that stand beside text into text.
        array = np.asarray(data, dtype=object)
    if array.ndim > 2:
        raise InputError(f"{name} has shape {array.shape}. Give a vector, or a matrix of rows by columns.")
    return array if array.ndim == 2 else array.reshape(-1, 1)


def _as_column(data: Any, name: str) -> NDArray[Any]:
    values = _as_array(data, f"'{name}'")[:, 0]
    categorical = str(getattr(data, "dtype", "")).lower().startswith(("categor", "enum"))
    if values.dtype.kind not in "OS" and not categorical:
        return values
    cells = values.astype(str).tolist() if values.dtype.kind == "S" else values.tolist()
    for row, cell in enumerate(cells):
        if cell is None or str(cell) in ("<NA>", "NaT") or (isinstance(cell, float) and np.isnan(cell)):
            raise InputError(
                f"'{name}' is missing a value (NaN) at index {row}. Remove that row, or fill it in."
            )
    if not categorical and all(isinstance(cell, datetime.date) for cell in cells) and cells:
        return np.array([_naive(cell) for cell in cells], dtype="datetime64[us]")
    if all(isinstance(cell, datetime.timedelta) for cell in cells) and cells:
        return np.array(cells, dtype="timedelta64[us]")
    numeric = [isinstance(cell, numbers.Number) for cell in cells]
    if not categorical and all(numeric):
        return as_numbers(cells, f"'{name}'")
    if not categorical and sum(numeric) > len(cells) / 2:
        row = numeric.index(False)
        raise InputError(
            f"'{name}' holds numbers, but {cells[row]!r} at index {row}. Remove that row, or make the column text."
        )
    return np.array([label(cell) for cell in cells], dtype=str)


def _naive(moment: datetime.date) -> datetime.date:
    if isinstance(moment, datetime.datetime) and moment.tzinfo is not None:
        return moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return moment


def _dates_from_text(values: NDArray[Any], name: str) -> NDArray[Any]:
    try:
        return values.astype("datetime64[us]")
    except ValueError as error:
        raise InputError(f"'{name}' needs dates, written like 2024-03-31: {error}.") from None
