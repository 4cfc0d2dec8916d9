"""Parquet files that stay on disk, as a Dask frame, with the roles that the one reader gives their columns."""

import io
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from kernelfit.data.frames import Frame
from kernelfit.errors import InputError
from kernelfit.tables.cells import Kind, classify, number
from kernelfit.tables.options import Options
from kernelfit.tables.sheet import Wanted, parse_sheet
from kernelfit.tables.table import Table, for_fitting
from kernelfit.words import Remark

_GLANCED_ROWS, _GLANCED_FILES = 5000, 50
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_folder(path: Path, x: Sequence[Wanted], y: Sequence[Wanted]) -> tuple[Any, Any, int]:
    """Lazy inputs and targets, and how many rows were left out for a missing value."""
    try:
        import dask.dataframe as dd
        import pandas as pd
    except ImportError:
        raise InputError("needs_pyarrow") from None

    root = path.absolute() if path.is_dir() else path.absolute().parent
    if not (files := _parquet_files(root) if path.is_dir() else [path.absolute()]):
        raise InputError("parquet_none", path=path)
    # From all over the folder, or a column that a subfolder gives would seem to have one value.
    glanced = files[:: len(files) // _GLANCED_FILES + 1]
    heads = {file: _read(file, root, _GLANCED_ROWS // len(glanced) if file in glanced else 0) for file in files}
    for file, head in heads.items():
        if lacking := [name for name in heads[files[0]].columns if name not in head.columns]:
            raise InputError("parquet_differs", path=file, name=lacking[0], first=files[0])
    first = pd.concat([heads[file][heads[files[0]].columns] for file in glanced])
    # Each file is opened by its own name. Dask would take the brackets in runs[2024] for a pattern.
    frame = dd.from_map(_read, files, root=root, meta=first[:0], enforce_metadata=False)
    glance = for_fitting(parse_sheet(first.to_parquet(index=False), str(path), Options()), x, y)
    stored = {field.name: frame.columns[field.column] for field in glance.used}
    used = frame[list(stored.values())].rename(columns={old: new for new, old in stored.items()})
    complete = used.replace([float("inf"), float("-inf")], float("nan")).dropna()
    return complete[list(glance.inputs)], complete[list(glance.targets)], len(used) - len(complete)


def _parquet_files(folder: Path) -> list[Path]:
    """Names that start with . or _ are not data: macOS leaves ._ files, and Spark a _temporary folder."""
    found = (file for file in folder.rglob("*") if file.suffix.lower() == ".parquet" and file.is_file())
    return sorted(
        file
        for file in found
        if not any(part[0] in "._" and "=" not in part for part in file.relative_to(folder).parts)
    )


def _partition(file: Path, root: Path) -> dict[str, str]:
    """A subfolder such as year=2024 holds a column's value."""
    pairs = (part.partition("=") for part in file.parent.relative_to(root).parts)
    return {name: unquote(value) for name, sign, value in pairs if sign}


def _read(file: Path, root: Path, rows: int | None = None) -> Any:
    """All of a file or its first rows, with None for what the reader takes for an empty cell."""
    import pyarrow.parquet

    try:
        with file.open("rb") as opened:
            source = pyarrow.parquet.ParquetFile(opened)
            batches = source.iter_batches(rows) if rows else iter(())
            head = pyarrow.Table.from_batches(islice(batches, 1), source.schema_arrow)
            frame = (source.read() if rows is None else head).to_pandas()
    except (OSError, ValueError):
        raise InputError("parquet_damaged", source=file) from None
    for name, text in _partition(file, root).items():
        cell = number(text)
        frame[name] = frame.get(name, None if text == _NO_PARTITION else text if cell is None else cell.value)
    for name in frame.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz", "timedelta"]):
        blanks = [
            each
            for each in frame[name].drop_duplicates()
            if isinstance(each, str) and classify(each).kind in (Kind.EMPTY, Kind.ERROR)
        ]
        frame[name] = frame[name].mask(frame[name].isin(blanks))
    return frame


def sample_table(path: Path, inputs: Frame, targets: Frame, n_rows: int, n_incomplete: int) -> Table:
    """The sample that came back from the cluster, as the table that the report describes."""
    import polars as pl

    pl.DataFrame({**inputs, **targets}).write_parquet(content := io.BytesIO())
    table = for_fitting(parse_sheet(content.getvalue(), str(path), Options()), list(inputs), list(targets))
    return replace(table, remarks=(Remark("read_folder", rows=n_rows, incomplete=n_incomplete),))
