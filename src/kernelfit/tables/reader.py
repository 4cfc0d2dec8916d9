"""The one call that goes from a path to a table."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

from kernelfit.arguments import PathLike, as_path, shown
from kernelfit.errors import InputError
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
    inputs, targets, stated, groups = map(_listed, (x, y, errors, group))
    found = open_sheet(as_path(path), Options.of({"sheet": sheet, **options}), [*inputs, *targets, *stated, *groups])
    return for_fitting(found, inputs, targets, stated, next(iter(groups), None))


def _listed(columns: object) -> list[Wanted]:
    if columns is None:
        return []
    listed: list[Any] = list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    if not all(isinstance(each, str | numbers.Integral) for each in listed):
        raise InputError("not_column", value=shown(columns))
    return listed
