"""The one call that goes from a path to a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kernelfit.files import PathLike
from kernelfit.tables.options import Options
from kernelfit.tables.sheet import Wanted, open_sheet
from kernelfit.tables.table import Table, for_fitting

Columns = Wanted | Sequence[Wanted] | None


def read_table(
    path: PathLike,
    x: Columns = None,
    y: Columns = None,
    sheet: str | int | None = None,
    *,
    errors: Columns = None,
    group: Wanted | None = None,
    **options: Any,
) -> Table:
    """Read a workbook, a text file or a Parquet file. Columns are headers, or positions counted from 1.

    The `options` are range, header, delimiter, decimal, encoding and date_order, as on the command line.
    """
    return for_fitting(
        open_sheet(Path(path), Options(sheet, **options)), _listed(x), _listed(y), _listed(errors), group
    )


def _listed(columns: Columns) -> Sequence[Wanted]:
    return [] if columns is None else [columns] if isinstance(columns, str | int) else columns
