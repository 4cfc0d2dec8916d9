"""The command line. Commands import the library only when they run, so that help comes at once."""

from typing import Annotated

import typer

import kernelfit
from kernelfit.cli import ask, fit, inspect, kernels, matrix, page, predict, suggest, terminal
from kernelfit.cli.options import TakingLists, reads_tables

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"kernelfit {kernelfit.__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """The right curve through your measurements, with honest error bars."""


for _command in (fit.fit, predict.predict, ask.ask, inspect.inspect, matrix.matrix, suggest.suggest, suggest.space):
    app.command(cls=TakingLists)(reads_tables(_command))
app.command()(kernels.kernels)
app.command()(page.app)


def main() -> None:
    terminal.run(app)
