"""What every command shares: the two streams, progress, and how errors end a run."""

import atexit
import gc
import io
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console
from rich.text import Text

from kernelfit import progress
from kernelfit.arguments import words_in
from kernelfit.cli import usage
from kernelfit.errors import InputError
from kernelfit.files import writing
from kernelfit.memory import require_library
from kernelfit.words import Door, Remark, Words
from kernelfit.words.shell import output_encoding, printable, quoted, unprintable

if TYPE_CHECKING:
    from kernelfit.model.fitted import Fitted
    from kernelfit.report.topic import Topic
    from kernelfit.tables.table import Table

# Work that ends sooner than this shows no progress bar.
_PATIENCE = 1.0
# In characters. A longer line is broken at the second number, even where no terminal would do that.
_LONGEST_LINE, _WRAPPED_LINE = 250, 120


def words(language: str | None, door: Door = "cli") -> Words:
    return replace(words_in(language), door=door)


def console(stderr: bool = False) -> Console:
    """Markup is off, so that a header such as [red] stays text."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(text: str) -> None:
    console(stderr=True).print(text)


def note_reading(table: "Table", words: Words) -> None:
    from kernelfit.report.results import reading

    note("\n".join(map(_wrapped, reading(table, words))))
    note_skipped(table, words)


def note_skipped(table: "Table", words: Words) -> None:
    from kernelfit.report.results import skipped_rows

    if table.skipped:
        note("\n  ".join([words("skip_heading", count=len(table.skipped)), *skipped_rows(table, words, 10)]))


def skipped(table: "Table", words: Words) -> list[dict[str, Any]]:
    return [{"row": skip.row, "cell": skip.cell, "reason": skip.reason.say(words)} for skip in table.skipped]


def print_json(document: dict[str, Any]) -> None:
    print_data(json.dumps(document, default=lambda array: array.tolist()) + "\n")


def print_data(text: str) -> None:
    """What another program will read is printed exactly, or not at all."""
    if lost := unprintable(text):
        raise InputError("cannot_print", encoding=output_encoding(), character=f"U+{ord(lost[0]):04X}")
    with _printing():
        print(text, end="", flush=True)


def print_lines(*lines: str, style: str | None = None) -> None:
    with _printing():
        console().print(*(_wrapped(printable(line)) for line in lines), sep="\n", style=style)


def _wrapped(line: str) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    return "\n".join(part.plain.rstrip() for part in Text(line).wrap(console(), _WRAPPED_LINE))


def described(model: "Fitted") -> dict[str, Any]:
    """What the JSON of a fit and of a saved model share."""
    return {
        "rows": model.n_rows,
        "sample": model.label if model.findings.sample else None,
        "kernel": str(model.kernel),
        "ridge": model.ridge,
        "solver": model.diagnostics.solver,
        "cv": asdict(model.cv),
    }


def print_topics(topics: Sequence["Topic"], words: Words, level: float = 0.95) -> None:
    for topic in topics:
        print_lines(topic.title, style="bold")
        if topic.records:
            print_table(topic.header(words), topic.rows(words), spaced=False)
        print_lines(*topic.notes, "", style="dim")
    print_lines(words("answer_intervals", level=level) if topics else words("answer_nothing"), style="dim")


@contextmanager
def _printing() -> Iterator[None]:
    """Standard output may be a file on a full disk."""
    try:
        with writing(Remark("standard_output")):
            yield
    except InputError:
        # Python would try again as it exits, and fail aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], spaced: bool = True) -> None:
    from rich.table import Column, Table

    table = Table(*(Column(Text(printable(title)), overflow="fold") for title in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    screen = console()
    if not screen.is_terminal:
        screen.width = 240
    with _printing():
        screen.print(table, *([""] if spaced else []), soft_wrap=False)


def command_line() -> str:
    return quoted(["kernelfit", *sys.argv[1:]])


@contextmanager
def showing_progress(words: Words) -> Iterator[None]:
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeRemainingColumn

    stream = console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=stream, transient=True, redirect_stdout=False, disable=not stream.is_terminal)
    task, began, current = bar.add_task(words("stage_fit"), total=None, visible=False), time.monotonic(), ""

    def listen(stage: str, fraction: float | None) -> None:
        nonlocal current
        visible = time.monotonic() - began > _PATIENCE
        if stage and stage != current:
            current = stage
            bar.reset(task, total=1.0, description=words(f"stage_{stage}"), visible=visible)
        bar.update(task, completed=fraction, visible=visible)

    with bar, progress.listening(listen):
        yield


def run(app: typer.Typer, door: Door = "cli") -> None:
    for stream in (sys.stdout, sys.stderr):
        # A Japanese Windows pipe has no ₂. An escape loses nothing, where "?" would make TiO₂ and TiO₃ alike.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Importing SciPy and matplotlib makes objects by the hundred thousand, which the collector would scan in vain.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Left to itself on Windows, Typer takes data[1].csv for a pattern. Only the home folder needs expanding.
    arguments = [os.path.expanduser(each) if each.startswith(("~/", "~\\")) else each for each in sys.argv[1:]]  # noqa: PTH111
    try:
        require_library("scipy")
        sys.exit(app(arguments, standalone_mode=False))
    except typer.TyperException as error:
        mistake = usage.explained(error)
    except InputError as error:
        mistake = error
    except MemoryError:
        mistake = InputError("out_of_memory")
    if mistake is not None:
        note(words(usage.language_in(arguments), door)("error", message=mistake.remark))
    sys.exit(2)
