"""kernelfit predict"""

from pathlib import Path
from typing import Annotated

import typer

from kernelfit.cli import options, terminal
from kernelfit.files import refuse_to_overwrite, write_files
from kernelfit.tables.options import Options
from kernelfit.words import Words


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model.kfit that a fit wrote.")],
    data: options.Data,
    reading: Options,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .csv or .xlsx file. By default, CSV is printed.")
    ] = None,
    level: Annotated[
        float, typer.Option(metavar="P", help="The chance that the interval holds a new measurement.")
    ] = 0.95,
    lang: options.Language = None,
    json: options.Json = False,
) -> None:
    """Write your rows back with the mean, its standard deviation, and an interval for a new measurement."""
    from kernelfit import api
    from kernelfit.report import predictions, spreadsheet
    from kernelfit.tables.sheet import open_sheet
    from kernelfit.tables.table import for_columns

    words, models = Words.of(lang), api.as_list(api.load(model))
    refuse_to_overwrite([out] if out else [], [data, model])
    table = for_columns(open_sheet(data, reading), models[0].inputs, models[0].named)
    terminal.note_reading(table, words)
    with terminal.showing_progress(words):
        found = [predictions.Prediction.of(each, table.inputs, level) for each in models]
    if count := int(found[0].outside.sum()):
        terminal.note(words("outside_count", count=count))
    if out:
        write_files({out: spreadsheet.table_bytes(out, *predictions.beside_rows(table, found, words))})
        terminal.note(words("wrote_file", path=out))
    if json:
        several = {"targets": [vars(each) for each in found]} if len(found) > 1 else {}
        terminal.print_json(
            {**vars(found[0]), "rows": table.rows, "skipped": terminal.skipped(table, words), **several}
        )
    elif not out:
        print(spreadsheet.csv_text(*predictions.beside_rows(table, found, words)), end="")
