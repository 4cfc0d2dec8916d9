"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from kernelfit.tables.options import STATED, Options

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A workbook, text or Parquet file, or - for standard input.")
]
Inputs = Annotated[
    list[str] | None, typer.Option("--x", metavar="COL", help="An input, by header or position. Repeat it for several.")
]
Targets = Annotated[list[str] | None, typer.Option("--y", metavar="COL", help="The target. Repeat it for several.")]
Categories = Annotated[
    list[str] | None, typer.Option("--category", metavar="COL", help="Numbers that are only names, as a machine's is.")
]
Blank = Annotated[
    Literal["zero"] | None, typer.Option("--blank", metavar="zero", help="A blank input means that none was added.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Language = Annotated[str | None, typer.Option("--lang", metavar="en|ja", help="By default, the locale's language.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that is not kernelfit's own, unchanged output.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reader's options, which reach it as its `reading` argument."""

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        command(reading=Options(**{name: arguments.pop(name) for name in STATED}), **arguments)

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "reading"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None, typer.Option(metavar=form, help=text, rich_help_panel="Reading the file")
            ],
        )
        for name, (kind, form, text) in STATED.items()
    ]
    wrapped.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    wrapped.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
    return wrapped


def stem(data: Path) -> str:
    """What outputs are named after. Instruments number their files run.001, run.002, so such an ending stays."""
    return data.name if data.suffix[1:].isdecimal() else data.stem
