"""What every command shares: the two streams, progress, and how errors end a run."""

import atexit
import gc
import io
import json
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console

from kernelfit import progress
from kernelfit.errors import InputError
from kernelfit.words import Words, quoted

if TYPE_CHECKING:
    from kernelfit.tables.table import Table

# Work that ends sooner than this shows no progress bar.
_PATIENCE = 1.0


def console(stderr: bool = False) -> Console:
    """Markup is off, so that a header such as [red] stays text."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(text: str) -> None:
    console(stderr=True).print(text)


def note_reading(table: "Table", words: Words) -> None:
    from kernelfit.report.results import reading

    note("\n".join(reading(table, words)))
    note_skipped(table, words)


def note_skipped(table: "Table", words: Words) -> None:
    from kernelfit.report.results import skipped_rows

    if table.skipped:
        note("\n  ".join([words("skip_heading", count=len(table.skipped)), *skipped_rows(table, words, 10)]))


def skipped(table: "Table", words: Words) -> list[dict[str, Any]]:
    return [{"row": skip.row, "cell": skip.cell, "reason": skip.reason.say(words)} for skip in table.skipped]


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, default=lambda array: array.tolist()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(title), overflow="fold") for title in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    screen = console()
    if not screen.is_terminal:
        screen.width = 240
    screen.print(table, "", soft_wrap=False)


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


def run(app: typer.Typer) -> None:
    for stream in (sys.stdout, sys.stderr):
        # A Japanese Windows pipe has no R², and that is no reason to fail.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Importing SciPy and matplotlib makes objects by the hundred thousand, which the collector would scan in vain.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app()
    except InputError as error:
        note(f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        note("Error: The memory ran out. Close other programs, or use fewer rows.")
        sys.exit(2)
