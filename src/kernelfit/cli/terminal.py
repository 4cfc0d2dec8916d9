"""What every command shares: the two streams, progress, and how errors end a run."""

import io
import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console

from kernelfit import progress
from kernelfit.errors import InputError
from kernelfit.report.words import Words

# Work that ends sooner than this shows no progress bar.
_PATIENCE = 1.0


def console(stderr: bool = False) -> Console:
    """Markup is off, so that a header such as [red] stays text."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(text: str) -> None:
    console(stderr=True).print(text)


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, allow_nan=False))


@contextmanager
def showing_progress(words: Words) -> Iterator[None]:
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeRemainingColumn

    stream = console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn()
    bar = Progress(
        *columns, console=stream, transient=True, redirect_stdout=False, disable=not stream.is_terminal
    )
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
    try:
        app()
    except InputError as error:
        note(f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        note("Error: The memory ran out. Close other programs, or use fewer rows.")
        sys.exit(2)
