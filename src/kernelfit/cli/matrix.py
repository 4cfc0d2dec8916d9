"""kernelfit matrix"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import kernelfit
from kernelfit.cli import options, terminal
from kernelfit.errors import InputError
from kernelfit.files import Outputs
from kernelfit.tables.options import Options, check_limit

_MOST_WRITTEN_ROWS = 5000
_SUFFIXES = (".csv", ".xlsx", ".png", ".svg", ".pdf")


def matrix(
    data: options.Data,
    reading: Options,
    kernel: Annotated[str, typer.Option(metavar="TEXT", help="Such as 'gaussian(sigma=1)'.")],
    x: options.Inputs = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table (.csv, .xlsx) or a heat map (.png, .svg, .pdf).")
    ] = None,
    force: options.Force = False,
    lang: options.Language = None,
    json: options.Json = False,
) -> None:
    """Print the kernel matrix of a table's rows. Every usable column is an input, unless --x names some."""
    from kernelfit.data.columns import numeric_matrix
    from kernelfit.tables.file import File
    from kernelfit.tables.table import points_only

    chosen, words = kernelfit.kernel(kernel), terminal.words(lang)
    as_table = out is not None and out.suffix.lower() in (".csv", ".xlsx")
    if out and out.suffix.lower() not in _SUFFIXES:
        raise InputError("matrix_suffix", name=out.name)
    outputs = Outputs([out] if out else [], [data], force)
    table = points_only(File.at(data, reading).sheet(x or ()), x or ())
    terminal.note_reading(table, words)
    if json or as_table:
        check_limit(len(table), _MOST_WRITTEN_ROWS, "limit_matrix_rows")
    values = chosen(numeric_matrix(table.inputs))
    if out and as_table:
        from kernelfit.report.spreadsheet import table_bytes

        outputs.write({out: table_bytes(out, None, (row.tolist() for row in values))})
    elif out:
        from kernelfit.report import figures, style

        outputs.write({out: style.render(figures.heat_map(values, chosen), style.format_of(out))})
    if out:
        terminal.note(words("wrote_file", path=out))
    if json:
        terminal.print_json({"matrix": values, "kernel": str(chosen), "inputs": list(table.inputs)})
    elif not out:
        numbers: Any = {"float_kind": "{:11.6g}".format}
        terminal.print_lines(np.array2string(values, max_line_width=200, threshold=400, edgeitems=5, formatter=numbers))
