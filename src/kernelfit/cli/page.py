"""kernelfit app"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from kernelfit.cli import terminal
from kernelfit.errors import InputError


def app(
    data: Annotated[Path | None, typer.Argument(metavar="DATA", help="A file to open with.")] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="By default 8642, or any that is free.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    lang: Annotated[str | None, typer.Option(metavar="en|ja", help="By default, the browser's language.")] = None,
) -> None:
    """Open a page on this computer to fit, predict, plan experiments, and play with kernels."""
    if find_spec("nicegui") is None:
        raise InputError("needs_nicegui")
    from kernelfit.app.server import serve

    serve(data, port, browser, terminal.words(lang), follows_browser=lang is None)
