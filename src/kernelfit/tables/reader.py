"""The one call that goes from a path to a table."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from kernelfit.arguments import PathLike, as_path, shown
from kernelfit.data.columns import blanks_stated
from kernelfit.errors import InputError
from kernelfit.tables.file import File
from kernelfit.tables.options import Options
from kernelfit.tables.roles import Roles
from kernelfit.tables.sheet import Wanted
from kernelfit.tables.table import Table

Columns = Wanted | Sequence[Wanted] | None


def read_table(
    path: PathLike,
    x: Columns = None,
    y: Columns = None,
    sheet: str | int | None = None,
    *,
    by: Wanted | None = None,
    errors: Columns = None,
    group: Wanted | None = None,
    category: Columns = None,
    blank: Literal["zero"] | None = None,
    leave_out: Columns = None,
    **options: Any,
) -> Table:
    """Read a workbook, a text file or a Parquet file.

    Parameters
    ----------
    path : str or Path
    x, y : str, int or a sequence of them, optional
        The inputs and the targets, by header or by position counted from 1. Of two usable columns the second is
        the target. Without x, the inputs are the other usable columns.
    sheet : str or int, optional
    by : str or int, optional
        The column that names samples, which then comes last in `X`. Columns side by side are stacked under that name,
        and "pairs" or "columns" says that they are x, y, x, y or x, y, y.
    errors, group : optional
        The columns of known standard deviations, and of batches.
    category : str, int or a sequence of them, optional
        Columns of numbers that are only names, as those of specimens or machines are.
    blank : "zero", optional
        Says that a blank input means that none was added. Otherwise it is NaN or null in `X`.
    leave_out : str, int or a sequence of them, optional
        Rows by their numbers in the file, and single cells by addresses such as "B12". They are listed in `skipped`.
    **options
        range, header, delimiter, decimal, encoding and date_order, as on the command line.

    Returns
    -------
    Table
        `X` and `y` as polars objects, each usable row's number in `rows`, the `skipped` rows, and `notes`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("runs.csv").write_text("time,mass\\n1,2.5\\n2,n.d.\\n3,4.5\\n4,5.0")
    >>> table = kernelfit.read_table("runs.csv")
    >>> table.y.to_list(), [skip.row for skip in table.skipped]
    ([2.5, 4.5, 5.0], [3])
    """
    one_group, one_by = (next(iter(_listed(each)), None) for each in (group, by))
    is_zero = blanks_stated(blank) == "zero"
    roles = Roles(
        _listed(x), _listed(y), _listed(errors), one_group, one_by, _listed(category), is_zero, _listed(leave_out)
    )
    return roles.table(File.at(as_path(path), Options.of({"sheet": sheet, **options})).sheet(roles.named))


def _listed(columns: object) -> list[Wanted]:
    if columns is None:
        return []
    listed: list[Any] = list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    if not all(isinstance(each, str | numbers.Integral) for each in listed):
        raise InputError("not_column", value=shown(columns))
    return listed
