"""kernelfit ask"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kernelfit.cli import options, terminal
from kernelfit.errors import InputError
from kernelfit.files import Outputs
from kernelfit.tables.options import Options

if TYPE_CHECKING:
    from kernelfit.report.topic import Topic


def ask(
    model: options.ModelFile,
    reading: Options,
    inverse: Annotated[
        list[str] | None, typer.Option(metavar="READING", help="The input behind new readings, or a file of them.")
    ] = None,
    limits: Annotated[bool, typer.Option("--limits", help="Detection and quantitation limits.")] = False,
    peaks: Annotated[bool, typer.Option("--peaks", help="Position, height, width and area of peaks and dips.")] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Onset and size of each step.")] = False,
    area: Annotated[tuple[str, str] | None, typer.Option(metavar="A B", help="The integral from A to B.")] = None,
    line: Annotated[bool, typer.Option("--line", help="Intercept and slopes, if the model is straight.")] = False,
    maximum: Annotated[bool, typer.Option("--maximum", help="Where the curve is highest.")] = False,
    minimum: Annotated[bool, typer.Option("--minimum", help="Where the curve is lowest.")] = False,
    spec: options.Specification = None,
    at: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE...", help="Inputs to hold.")] = None,
    along: Annotated[
        str | None, typer.Option(metavar="NAME", help="The input to vary, if --at leaves out several.")
    ] = None,
    level: Annotated[float, typer.Option(metavar="P", help="The chance that an interval holds the truth.")] = 0.95,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv or .xlsx file for the answers.")] = None,
    force: options.Force = False,
    lang: options.Language = None,
    json: options.Json = False,
) -> None:
    """Answer questions from a saved model, each with an interval. With no question, those of its report."""
    from kernelfit import api
    from kernelfit.report import readings, spreadsheet, typed
    from kernelfit.report.asking import Asked
    from kernelfit.report.topic import as_table
    from kernelfit.tables.file import File

    words, models = terminal.words(lang), api.as_list(api.load(model))
    files = [
        Path(each) for each in inverse or () if Path(each).is_file() or each == "-" or Path(each).suffix[1:].isalpha()
    ]
    outputs = Outputs([spreadsheet.checked_name(out)] if out else [], [model, *files], force)
    signs = [sign for sign, is_asked in ((1.0, maximum), (-1.0, minimum)) if is_asked]
    if files and (len(inverse or ()) > 1 or limits or peaks or steps or area or line or signs or spec):
        raise InputError("readings_alone")
    held, along = typed.one_point(models, at or ()), along and typed.named(models, along).name
    rows: tuple[list[str] | None, list[list[Any]]]
    with terminal.showing_progress(words):
        if files:
            table, topic, rows = readings.solved(File.at(files[0], reading), models, held, along, words, level)
            terminal.note_reading(table, words)
            topics = [topic]
        else:
            asked = Asked(inverse or (), limits, peaks, steps, area, line, signs, spec, held, along, level)
            topics = asked.topics(models, words)
            rows = as_table(topics, words, level)
    if out:
        outputs.write({out: spreadsheet.table_bytes(out, *rows)})
        terminal.note(words("wrote_file", path=out))
    if json:
        terminal.print_json(_described(topics))
    elif files and not out:
        terminal.print_data(spreadsheet.csv_text(*rows))
    elif not out:
        terminal.print_topics(topics, words, level)


def _described(topics: "list[Topic]") -> dict[str, Any]:
    """Several targets or samples may each have a topic of one key."""
    found: dict[str, list[Any]] = {}
    for topic in topics:
        own = topic.described()
        found.setdefault(topic.key, []).extend(own if isinstance(own, list) else [own])
    return {**found, "notes": list(dict.fromkeys(note for topic in topics for note in topic.notes))}
