"""kernelfit predict"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from kernelfit.cli import options, terminal
from kernelfit.files import Outputs
from kernelfit.tables.options import Options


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
    force: options.Force = False,
    lang: options.Language = None,
    json: options.Json = False,
) -> None:
    """Write your rows back with the mean, its standard deviation, and an interval for a new measurement."""
    from kernelfit import api
    from kernelfit.data import columns
    from kernelfit.report import predictions, spreadsheet, verdict
    from kernelfit.tables.sheet import open_sheet
    from kernelfit.tables.table import for_columns

    words, models = terminal.words(lang), api.as_list(api.load(model))
    outputs = Outputs([spreadsheet.checked_name(out)] if out else [], [data, model], force)
    inputs = columns.joined([each.inputs for each in models])
    table = for_columns(
        open_sheet(data, reading, [column.name for column in inputs]), inputs, models[0].named, blanks=True
    )
    terminal.note_reading(table, words)
    with terminal.showing_progress(words):
        found = [predictions.Prediction.of(each, table.inputs, level) for each in models]
        for each in models:
            named = ((f"{each.target.name} ({verdict.branch_label(part, words)})", part) for part in each.parts)
            found += [
                replace(predictions.Prediction.of(part, table.inputs, level), target=name) for name, part in named
            ]
    for each in models:
        if each.outcomes:
            terminal.note(words("verdict_outcomes", name=each.target.name, **each.outcomes._asdict()))
    if count := int(predictions.beyond_range(found).sum()):
        terminal.note(words("outside_count", count=count))
    if out:
        outputs.write({out: spreadsheet.table_bytes(out, *predictions.beside_rows(table, found, words))})
        terminal.note(words("wrote_file", path=out))
    if json:
        several = {"targets": [each.described() for each in found]} if len(found) > 1 else {}
        terminal.print_json(
            {**found[0].described(), "rows": table.rows, "skipped": terminal.skipped(table, words), **several}
        )
    elif not out:
        terminal.print_data(spreadsheet.csv_text(*predictions.beside_rows(table, found, words)))
