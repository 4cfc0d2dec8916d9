"""The command line."""

import json as json_module
from pathlib import Path

import typer

import kernelfit
from kernelfit.cli import terminal
from kernelfit.report.words import Words

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)


@app.command()
def fit(data: Path, y: str | None = None, kernel: str = "auto", out: Path = Path("fit")) -> None:
    """Fit a curve."""
    table = kernelfit.read_table(data, y=y)
    with terminal.showing_progress(Words()):
        model = kernelfit.fit(table.inputs, table.targets, kernel)
    model.save(out / "model.kfit")
    model.plot(out / "fit.png")
    print(model, json_module.dumps(vars(model.cv)))


@app.command()
def predict(model: Path, data: Path) -> None:
    """Predict."""
    print(kernelfit.load(model).predict(kernelfit.read_table(data).inputs))


def main() -> None:
    terminal.run(app)
