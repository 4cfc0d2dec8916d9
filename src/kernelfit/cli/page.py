"""kernelfit app"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from kernelfit.cli import options, terminal
from kernelfit.errors import InputError


def app(
    data: Annotated[Path | None, typer.Argument(metavar="DATA", help="A file to open with.")] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="By default 8642, or any that is free.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    lang: options.Language = None,
) -> None:
    """Open a page on this computer to fit, play with kernels, and plan experiments."""
    if find_spec("nicegui") is None:
        raise InputError("needs_nicegui")
    from kernelfit.app.server import serve

    serve(data, port, browser, terminal.words(lang))
