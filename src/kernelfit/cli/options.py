"""Options that several commands share."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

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
LeftOut = Annotated[
    list[str] | None,
    typer.Option("--leave-out", metavar="ROW|CELL", help="A row such as 12, or one reading such as B12, not to use."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Language = Annotated[str | None, typer.Option("--lang", metavar="en|ja", help="By default, the locale's language.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that is not kernelfit's own, unchanged output.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]


ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="The model.kfit that a fit wrote.")]
Specification = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="The chance that a new measurement is within these; inf for no limit."),
]
By = Annotated[
    str | None,
    typer.Option(
        metavar="COL", help="A curve for each sample in this column. For x, y side by side: pairs, or columns."
    ),
]
BETWEEN = "\0"


class TakingLists(TyperCommand):
    """Typer's options take a fixed number of words. So further ones are joined, or their flag repeated."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        found: list[str] = []
        for word in args:
            flag = found[-2] if len(found) > 1 else ""
            if flag == "--at-most" and not word.startswith("-"):
                found[-1] += BETWEEN + word
            elif flag == "--ahead" and word.isalpha() and found[-1][-1:].isdecimal():
                found[-1] += " " + word
            elif flag in ("--at", "--inverse") and re.match(r"[^-].*[=＝]|-?\.?\d", word) and not Path(word).is_file():
                found += [flag, word]
            else:
                found.append(word)
        return super().parse_args(ctx, found)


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
