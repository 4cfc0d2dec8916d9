"""Parquet files that stay on disk, as a Dask frame, with the roles that the one reader gives their columns."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from kernelfit.errors import InputError
from kernelfit.model.frames import Frame
from kernelfit.tables.cells import number
from kernelfit.tables.options import Options
from kernelfit.tables.sheet import Wanted, parse_sheet
from kernelfit.tables.table import Table, for_fitting
from kernelfit.words import Remark

_GLANCED_ROWS = 5000


def open_folder(path: Path, x: Sequence[Wanted], y: Sequence[Wanted]) -> tuple[Any, Any, int]:
    """Lazy inputs and targets, and how many rows were left out for a missing value."""
    try:
        import dask.dataframe as dd
        import pyarrow.dataset
    except ImportError:
        raise InputError("needs_pyarrow") from None

    root = path.absolute() if path.is_dir() else path.absolute().parent
    files = _parquet_files(root) if path.is_dir() else [path.absolute()]
    try:
        # Each file is opened by its own name. Dask would take the brackets in runs[2024] for a pattern.
        first_part = _read(files[0], root)
        for file in files[1:]:
            names = pyarrow.dataset.dataset(file).schema.names + list(_partition(file, root))
            if lacking := [name for name in first_part.columns if name not in names]:
                raise InputError("parquet_differs", path=file, name=lacking[0], first=files[0])
        frame = dd.from_map(_read, files, root=root, meta=first_part[:0], enforce_metadata=False)
        first = first_part[:_GLANCED_ROWS].to_parquet(index=False)
    except InputError:
        raise
    except (OSError, ValueError, IndexError):
        raise InputError("parquet_none", path=path) from None
    glance = for_fitting(parse_sheet(first, str(path), Options()), x, y)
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


def _read(file: Path, root: Path) -> Any:
    import pyarrow.parquet

    with file.open("rb") as opened:
        frame = pyarrow.parquet.read_table(opened).to_pandas()
    for name, text in _partition(file, root).items():
        frame[name] = frame.get(name, text if (cell := number(text)) is None else cell.value)
    return frame


def sample_table(path: Path, inputs: Frame, targets: Frame, n_rows: int, n_incomplete: int) -> Table:
    """The sample that came back from the cluster, as the table that the report describes."""
    import polars as pl

    pl.DataFrame({**inputs, **targets}).write_parquet(content := io.BytesIO())
    table = for_fitting(parse_sheet(content.getvalue(), str(path), Options()), list(inputs), list(targets))
    return replace(table, remarks=(Remark("read_folder", rows=n_rows, incomplete=n_incomplete),))
