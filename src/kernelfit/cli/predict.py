"""kernelfit predict"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernelfit.cli import options, terminal
from kernelfit.errors import InputError
from kernelfit.files import Outputs
from kernelfit.tables.options import Options

if TYPE_CHECKING:
    from kernelfit.data.frames import Frame
    from kernelfit.model.fitted import Fitted
    from kernelfit.words import Words


def predict(
    model: options.ModelFile,
    reading: Options,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="A file of points, or - for standard input.")
    ] = None,
    at: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE...", help="A point. Repeat a name for several values.")
    ] = None,
    ahead: Annotated[
        str | None, typer.Option(metavar="SPAN", help="How far to go on past the data, such as 5 or '2 years'.")
    ] = None,
    derivative: Annotated[bool, typer.Option("--derivative", help="The slope too, with its interval.")] = False,
    spec: options.Specification = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .csv or .xlsx file. By default, the answer is printed.")
    ] = None,
    figure: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A .png, .svg or .pdf. With --at or --ahead, prediction.png beside the model."
        ),
    ] = None,
    level: Annotated[
        float, typer.Option(metavar="P", help="The chance that the interval holds a new measurement.")
    ] = 0.95,
    force: options.Force = False,
    lang: options.Language = None,
    json: options.Json = False,
) -> None:
    """The mean, its standard deviation, and an interval for a new measurement: beside your rows, or at a point."""
    from kernelfit import api
    from kernelfit.report import predictions, spreadsheet, typed
    from kernelfit.report.topic import for_json
    from kernelfit.tables.file import File

    if (data is None) == (not at and ahead is None):
        raise InputError("predict_where")
    if out and out.suffix.lower() in (".png", ".svg", ".pdf") and not figure:
        out, figure = None, out
    words, models = terminal.words(lang), api.as_list(api.load(model))
    outputs = Outputs(
        [*([spreadsheet.checked_name(out)] if out else []), *([figure] if figure else [])], [data, model], force
    )
    table = None if data is None else typed.points_in(File.at(data, reading), models)
    if table is not None:
        terminal.note_reading(table, words)
    inputs = typed.points(models, at or (), ahead) if table is None else table.inputs
    with terminal.showing_progress(words):
        found = predictions.of_models(models, inputs, words, predictions.Request(level, derivative, spec))
    for each in models:
        if each.outcomes:
            terminal.note(words("verdict_outcomes", name=each.target.name, **each.outcomes._asdict()))
    if count := int(predictions.beyond_range(found).sum()):
        terminal.note(words("outside_count", count=count))
    rows = partial(predictions.beside_rows, inputs, found, words, table)
    files = {out: spreadsheet.table_bytes(out, *rows())} if out else {}
    if figure:
        files[figure] = _figure(figure, models, inputs, words)
    if files:
        outputs.write(files)
    elif table is None and not json:
        files = _figure_beside(model, models, inputs, words)
    if json:
        several = {"targets": [each.described() for each in found]} if len(found) > 1 else {}
        where = (
            {"at": for_json({name: own.tolist() for name, own in inputs.items()})}
            if table is None
            else {"rows": table.rows, "skipped": terminal.skipped(table, words)}
        )
        terminal.print_json({**found[0].described(), **where, **several})
    elif table is None and not out:
        terminal.print_table(*predictions.for_people(inputs, found, words, level))
    elif not out:
        terminal.print_data(spreadsheet.csv_text(*rows()))
    for path in files:
        terminal.note(words("wrote_file", path=path))


def _figure(path: Path, models: Sequence["Fitted"], inputs: "Frame", words: "Words") -> bytes:
    from kernelfit.report import figures, style

    return style.render(figures.prediction_figure(models, inputs, words), style.format_of(path))


def _figure_beside(model: Path, models: Sequence["Fitted"], inputs: "Frame", words: "Words") -> dict[Path, bytes]:
    """Nobody asked for this file, so a folder that cannot take it does not stop the answer."""
    path = model.with_name("prediction.png")
    try:
        Outputs([path]).write(files := {path: _figure(path, models, inputs, words)})
    except InputError as refusal:
        terminal.note(words("no_figure", reason=refusal.remark))
        return {}
    return files
