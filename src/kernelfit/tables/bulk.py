"""Large files through polars: the body of a text file, and Parquet."""

import io
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from kernelfit.arrays import Array, Indices
from kernelfit.errors import InputError
from kernelfit.tables.cells import Kind
from kernelfit.tables.grid import Grid, Kinds, check_size, classify_all
from kernelfit.tables.guard import unguarded
from kernelfit.tables.options import MOST_CELLS
from kernelfit.threads import spread

_DOUBTFUL = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_ISO_FORMATS = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y/%m/%d %H:%M:%S%.f", "%Y/%m/%d %H:%M")


def append_text(head: Grid, body: bytes, head_lines: int, delimiter: str) -> Grid | None:
    """The grid with the rest of the file below it, or None if that is too irregular for polars."""
    width = max(head.widths[-50:])
    if len(body) > MOST_CELLS // len(head.kinds):
        check_size(body.count(b"\n"), len(head.kinds))
    # Where no cell can hold a comma, which mark is the decimal one never comes into question.
    marks_matter = delimiter != "," or b'"' in body
    clean = np.isin(head.kinds[:width, -100:], (Kind.POINT, Kind.POINT_OR_THOUSANDS, Kind.NUMBER)).all(axis=1)
    clean &= (head.kinds[:width, -100:] != Kind.NUMBER).any(axis=1) & (not marks_matter)
    # Columns that begin as clean decimals are read as such, unless some cell further down objects.
    for as_numbers in (clean, clean & False)[: 1 + bool(clean.any())]:
        schema = {str(j): pl.Float64 if number else pl.String for j, number in enumerate(as_numbers)}
        with suppress(pl.exceptions.PolarsError):
            return _append(
                head,
                pl.read_csv(body, has_header=False, separator=delimiter, schema=schema, skip_lines=head_lines),
                marks_matter,
            )
    return None


def read_parquet(content: bytes, name: str) -> Grid:
    try:
        scan = pl.scan_parquet(io.BytesIO(content))
        check_size(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError("parquet_damaged", source=name) from None
    return replace(_append(Grid.of_rows([frame.columns]), frame, marks_matter=True), header_rows=1)


def _append(head: Grid, frame: pl.DataFrame, marks_matter: bool) -> Grid:
    shape, split = (len(head.kinds), head.n_rows + frame.height), head.n_rows
    kinds, values = np.zeros(shape, dtype=np.int8), np.empty(shape)
    kinds[:, :split], values[:, :split] = head.kinds, head.values

    def fill(j: int) -> None:
        kinds[j, split:], values[j, split:] = _classify(frame.to_series(j), marks_matter)

    list(spread(fill, range(frame.width)))

    def fetch(j: int, rows: Indices) -> list[Any]:
        later = rows[rows >= split] - split
        rest = frame.to_series(j).gather(later).to_list() if j < frame.width else [None] * len(later)
        if head.delimiter and j < frame.width and frame.dtypes[j] == pl.String:
            rest = [cell and unguarded(cell) for cell in rest]
        return head.fetch(j, rows[rows < split]) + rest

    return replace(head, kinds=kinds, values=values, fetch=fetch, row_numbers=np.arange(1, shape[1] + 1))


def _classify(column: pl.Series, marks_matter: bool) -> tuple[Kinds, Array]:
    """Plain numbers and dates at compiled speed. Whatever is left goes the way that small files do."""
    kinds = np.full(len(column), Kind.NUMBER, dtype=np.int8)
    if column.dtype.is_numeric():
        values = column.cast(pl.Float64).to_numpy()
    elif column.dtype in (pl.Date, pl.Datetime):
        kinds[:], values = Kind.DATE, _days(column)
    elif column.dtype == pl.String:
        kinds, values = _from_text(column, marks_matter)
    else:
        values = np.full(len(column), np.nan)
    if len(rest := np.flatnonzero(~np.isfinite(values))):
        values = values.copy()
        kinds[rest], values[rest] = classify_all(column.gather(rest).to_list())
    return kinds, values


def _from_text(column: pl.Series, marks_matter: bool) -> tuple[Kinds, Array]:
    kinds = np.full(len(column), Kind.NUMBER, dtype=np.int8)
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > len(column) // 100 or marks_matter:
        column = column.str.strip_chars()
        comma = column.str.contains(",", literal=True).fill_null(False).to_numpy()
        column = column.str.replace(",", ".", literal=True)
        numbers = column.cast(pl.Float64, strict=False)
        kinds += column.str.contains(".", literal=True).fill_null(False).to_numpy()
        kinds += comma
        kinds += 2 * column.str.contains(_DOUBTFUL).fill_null(False).to_numpy().astype(np.int8)
    for form in _ISO_FORMATS if numbers.null_count() > 0.9 * len(column) else ():
        if (
            column.head(1).str.contains(r"^\d{4}").all()
            and not column.head(1).str.to_datetime(form, strict=False).has_nulls()
        ):
            return np.full(len(column), Kind.DATE, dtype=np.int8), _days(column.str.to_datetime(form, strict=False))
    return kinds, numbers.to_numpy()


def _days(column: pl.Series) -> Array:
    return np.asarray(column.dt.epoch("us").cast(pl.Float64).to_numpy() / 86_400e6)


def parquet_as_text(content: bytes, name: str) -> bytes:
    """For a forked process, in which polars cannot run: a new one turns the file into CSV."""
    script = "import polars, sys; polars.read_parquet(sys.stdin.buffer.read()).write_csv(sys.stdout.buffer)"
    converted = subprocess.run([sys.executable, "-P", "-c", script], input=content, capture_output=True, check=False)
    if converted.returncode:
        raise InputError("parquet_damaged", source=name)
    return converted.stdout
