"""Whatever users pass as a table, as plain named columns: arrays, lists, dicts, pandas and polars."""

import datetime
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import as_numbers
from kernelfit.errors import InputError, unknown_name

Kind = Literal["number", "date", "time", "category"]
# Columns by name, holding floats, datetime64, timedelta64 or text.
Frame = Mapping[str, NDArray[Any]]


def kind_of(values: NDArray[Any]) -> Kind:
    kinds: dict[str, Kind] = {"M": "date", "m": "time", "U": "category"}
    return kinds.get(values.dtype.kind, "number")


def label(value: object) -> str:
    """The category that a cell names. Lot 7 is the same lot whether it was stored as 7, 7.0 or '7'."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def has_names(data: Any) -> bool:
    # One kind of sparse matrix is a dict too.
    return (isinstance(data, Mapping) and not hasattr(data, "toarray")) or hasattr(data, "columns")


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
        names = [name.lower()] if matrix.shape[1] == 1 else [f"{name.lower()}{j + 1}" for j in range(matrix.shape[1])]
        frame = {column: _as_column(values, column) for column, values in zip(names, matrix.T, strict=True)}
    if not frame:
        raise InputError(f"{name} has no columns. Give at least one.")
    if len(lengths := {len(values) for values in frame.values()}) > 1:
        raise InputError(f"The columns of {name} have {sorted(lengths)} rows. Give them all the same length.")
    return frame


def matching(data: Any, name: str, n_rows: int) -> Frame:
    frame = as_frame(data, name)
    if (found := len(next(iter(frame.values())))) != n_rows:
        raise InputError(f"X has {n_rows} rows and {name} has {found}. Give {name} one value for each row.")
    return frame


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
            raise InputError(f"'{name}' is missing a value (NaN) at index {row}. Remove that row, or fill it in.")
    cells = [_as_moment(cell) for cell in cells] if cells and not isinstance(cells[0], str) else cells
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


def _as_moment(cell: Any) -> Any:
    """A pandas period as its start, and a time of day as the time since midnight."""
    if isinstance(cell, datetime.time):
        return datetime.timedelta(0, cell.second, cell.microsecond, minutes=cell.minute, hours=cell.hour)
    return getattr(cell, "start_time", cell)


def _naive(moment: datetime.date) -> datetime.date:
    if isinstance(moment, datetime.datetime) and moment.tzinfo is not None:
        return moment.astimezone(datetime.UTC).replace(tzinfo=None)
    return moment
