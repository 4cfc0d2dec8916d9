"""Whatever users pass as a table, as plain named columns: arrays, lists, dicts, and frames through Narwhals."""

import datetime
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import Indices, Mask, as_numbers
from kernelfit.errors import InputError, unknown_name
from kernelfit.words import Remark

Kind = Literal["number", "date", "time", "category"]
# Columns by name, holding floats, datetime64, timedelta64 or text.
Frame = Mapping[str, NDArray[Any]]
NONE_ADDED = "-"


class WithBounds:
    """Marks targets of which some values are only bounds. `censored` is as `kernelfit.fit` takes it."""

    # What polars derives from a marked series is of the same class, but has other rows.
    censored: Frame | None = None


def bounds_of(targets: Any) -> Frame | None:
    return targets.censored if isinstance(targets, WithBounds) else None


def kind_of(values: NDArray[Any]) -> Kind:
    kinds: dict[str, Kind] = {"M": "date", "m": "time", "U": "category"}
    return kinds.get(values.dtype.kind, "number")


def label(value: object) -> str:
    """The category that a cell names. Lot 7 is the same lot whether it was stored as 7, 7.0 or '7'."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def is_blank(values: NDArray[Any]) -> Mask:
    if values.dtype.kind == "U":
        return np.asarray(values == "")
    return np.isnan(values) if values.dtype.kind in "fmM" else np.zeros(len(values), dtype=bool)


def blank_among(values: NDArray[Any]) -> object:
    return {"U": "", "f": np.nan}.get(values.dtype.kind, "NaT")


def with_zeros(values: NDArray[Any]) -> NDArray[Any]:
    """Where a blank means that none was added. Among categories, none is one more."""
    if values.dtype.kind not in "fU":
        return values
    return np.where(is_blank(values), NONE_ADDED if values.dtype.kind == "U" else 0.0, values)


def wrapped(data: Any, name: str = "X") -> Any:
    """A frame or a series of any library as one of Narwhals, and anything else as it is."""
    # Plain data need not wait for Narwhals to load.
    if isinstance(data, np.ndarray | Mapping | Sequence):
        return data
    import narwhals

    try:
        found = narwhals.from_native(data, pass_through=True, allow_series=True)
    except narwhals.exceptions.DuplicateError:
        raise InputError("frame_same_names", name=name) from None
    if isinstance(found, narwhals.LazyFrame):
        raise InputError("frame_lazy", name=name)
    return found


def has_names(data: Any) -> bool:
    # One kind of sparse matrix is a dict too.
    return (isinstance(data, Mapping) and not hasattr(data, "toarray")) or hasattr(type(data), "columns")


def is_categorical(dtype: object) -> bool:
    return str(dtype).lower().startswith(("categor", "enum"))


def as_frame(
    data: Any, name: str, wanted: Sequence[str] | None = None, blanks: bool = False, mixed: bool = False
) -> Frame:
    """Columns of a frame, series, matrix or vector. Unnamed ones are called after `name`.

    With `blanks`, None and its kin become NaN, NaT or empty text. With `mixed`, numbers beside text become text.
    """
    if has_names(data := wrapped(data, name)):
        named = data if isinstance(data, Mapping) else data.to_dict()
        if len(by_name := {str(key): values for key, values in named.items()}) < len(named):
            raise InputError("frame_same_names", name=name)
        if missing := [column for column in wanted or () if column not in by_name]:
            raise unknown_name(Remark("a_column_in", source=name), missing[0], by_name)
        frame = {column: _as_column(by_name[column], column, blanks, mixed) for column in wanted or by_name}
    elif getattr(data, "name", None) and hasattr(data, "dtype"):
        frame = {str(data.name): _as_column(data, str(data.name), blanks, mixed)}
    else:
        matrix = _as_array(data, name)
        names = [name.lower()] if matrix.shape[1] == 1 else [f"{name.lower()}{j + 1}" for j in range(matrix.shape[1])]
        frame = {
            column: _as_column(values, column, blanks, mixed) for column, values in zip(names, matrix.T, strict=True)
        }
    if not frame:
        raise InputError("frame_no_columns", name=name)
    if len(lengths := {len(values) for values in frame.values()}) > 1:
        raise InputError("frame_ragged_columns", name=name, lengths=sorted(lengths))
    return frame


def matching(data: Any, name: str, n_rows: int, blanks: bool = False, mixed: bool = False) -> Frame:
    frame = as_frame(data, name, blanks=blanks, mixed=mixed)
    if (found := len(next(iter(frame.values())))) != n_rows:
        raise InputError("frame_lengths", rows=n_rows, name=name, found=found)
    return frame


def _as_array(data: Any, name: str) -> NDArray[Any]:
    if hasattr(data, "toarray"):
        raise InputError("frame_sparse", name=name)
    if np.ma.isMaskedArray(data):
        data = as_numbers(data, name, finite=False)
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("frame_ragged_rows", name=name) from None
    if array.dtype.kind == "U" and not isinstance(data, np.ndarray):
        # NumPy would turn the numbers that stand beside text into text.
        array = np.asarray(data, dtype=object)
    if array.ndim > 2:
        raise InputError("bad_shape", name=name, shape=array.shape)
    return array if array.ndim == 2 else array.reshape(-1, 1)


def _as_column(data: Any, name: str, blanks: bool, mixed: bool) -> NDArray[Any]:
    data = wrapped(data, name)
    values = _as_array(data.to_numpy() if hasattr(data, "to_native") else data, f"'{name}'")[:, 0]
    categorical = is_categorical(getattr(data, "dtype", ""))
    if values.dtype.kind not in "OS" and not categorical:
        return values
    cells = values.astype(str).tolist() if values.dtype.kind == "S" else values.tolist()
    categorical = categorical or (mixed and any(isinstance(cell, str) for cell in cells))
    is_missing = np.array([cell is None or str(cell) in ("<NA>", "NaT") or cell != cell for cell in cells], dtype=bool)
    if not is_missing.any():
        return _typed(cells, name, categorical, np.arange(len(cells)))
    if not blanks:
        raise InputError("frame_missing", name=name, row=is_missing.argmax())
    rows = np.flatnonzero(~is_missing)
    known = _typed([cells[row] for row in rows], name, categorical, rows)
    column = np.full(len(cells), blank_among(known), dtype=known.dtype)
    column[rows] = known
    return column


def _typed(cells: list[Any], name: str, categorical: bool, rows: Indices) -> NDArray[Any]:
    cells = [_as_moment(cell) for cell in cells] if cells and not isinstance(cells[0], str) else cells
    if not categorical and all(isinstance(cell, datetime.date) for cell in cells) and cells:
        return np.array([_naive(cell) for cell in cells], dtype="datetime64[us]")
    if all(isinstance(cell, datetime.timedelta) for cell in cells) and cells:
        return np.array(cells, dtype="timedelta64[us]")
    numeric = [isinstance(cell, numbers.Number) for cell in cells]
    if not categorical and all(numeric):
        return as_numbers(cells, f"'{name}'", finite=False)
    if not categorical and sum(numeric) > len(cells) / 2:
        row = numeric.index(False)
        raise InputError("frame_mixed", name=name, value=repr(cells[row]), row=rows[row])
    return np.array([label(cell) for cell in cells], dtype=str)


def _as_moment(cell: Any) -> Any:
    """A pandas period as its start, and a time of day as the time since midnight."""
    if isinstance(cell, datetime.time):
        return datetime.timedelta(0, cell.second, cell.microsecond, minutes=cell.minute, hours=cell.hour)
    return getattr(cell, "start_time", cell)


def _naive(moment: datetime.date) -> datetime.date:
    if isinstance(moment, datetime.datetime) and moment.tzinfo is not None:
        return moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return moment
