"""Parquet files that stay on disk, as a Dask frame, with the roles that the one reader gives their columns."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelfit.errors import InputError
from kernelfit.model.frames import Frame
from kernelfit.tables.options import Options
from kernelfit.tables.sheet import Wanted, parse_sheet
from kernelfit.tables.table import Table, for_fitting
from kernelfit.words import Remark

_GLANCED_ROWS = 5000


def open_folder(path: Path, x: Sequence[Wanted], y: Sequence[Wanted]) -> tuple[Any, Any, int]:
    """Lazy inputs and targets, and how many rows were left out for a missing value."""
    import dask.dataframe as dd

    files = sorted(path.rglob("*.parquet")) if path.is_dir() else [path]
    try:
        frame = dd.read_parquet([str(file.absolute()) for file in files])
        first = frame.head(_GLANCED_ROWS, npartitions=1).to_parquet(index=False)
    except (OSError, ValueError, IndexError):
        raise InputError(
            f"{path} holds no readable Parquet files. Give a folder of files that end in .parquet."
        ) from None
    glance = for_fitting(parse_sheet(first, str(path), Options()), x, y)
    stored = {field.name: frame.columns[field.column] for field in glance.used}
    used = frame[list(stored.values())].rename(columns={old: new for new, old in stored.items()})
    complete = used.replace([float("inf"), float("-inf")], float("nan")).dropna()
    return complete[list(glance.inputs)], complete[list(glance.targets)], len(used) - len(complete)


def sample_table(path: Path, inputs: Frame, targets: Frame, n_rows: int, n_incomplete: int) -> Table:
    """The sample that came back from the cluster, as the table that the report describes."""
    import polars as pl

    pl.DataFrame({**inputs, **targets}).write_parquet(content := io.BytesIO())
    table = for_fitting(parse_sheet(content.getvalue(), str(path), Options()), list(inputs), list(targets))
    return replace(table, remarks=(Remark("read_folder", rows=n_rows, incomplete=n_incomplete),))
