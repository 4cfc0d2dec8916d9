"""The teaching script: Gaussian kernel ridge regression with every number on show."""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

import kernelfit
from kernelfit.cli import options, terminal
from kernelfit.files import Outputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from kernelfit.api import Model

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

_SIZE = (11, 4.5)
_PRINTED_ROWS, _EDGE = 12, 4


# Unknown options pass as arguments, so that a negative number gets its own message.
@app.command(context_settings={"ignore_unknown_options": True})
def command(
    input_excel_file: Annotated[Path, typer.Argument(help="A header row, then x and y.")] = Path(
        "random-poly-Gauss.xlsx"
    ),
    gaussian_width: Annotated[float | None, typer.Argument(help="0.1, or learned if that is unsound.")] = None,
    ridge_lambda: Annotated[float | None, typer.Argument(help="0.0, or learned if that is unsound.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FIGURE", help="Write the figure: .png, .svg or .pdf.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object and open no window.")] = False,
    force: options.Force = False,
    lang: options.Language = None,
) -> None:
    """Solve (K + lambda I) c = y with the kernel exp(-((xi - xj) / width)^2), and plot the result."""
    from kernelfit.api import as_list
    from kernelfit.cli.classic_defaults import choose
    from kernelfit.data.columns import numeric_matrix

    words, outputs = terminal.words(lang), Outputs([save] if save else [], [input_excel_file], force)
    table = kernelfit.read_table(input_excel_file, x=[1], y=2).without_bounds()
    terminal.note_skipped(table, words)
    x, y = numeric_matrix(table.inputs)[:, 0], numeric_matrix(table.targets)[:, 0]
    choice = choose(x, y, gaussian_width, ridge_lambda)
    (model,) = as_list(kernelfit.solve(table.inputs, table.targets, choice.kernel, choice.ridge))
    points = np.linspace(x.min(), x.max(), int(np.clip(4 * len(x), 400, 4000)) + 1)
    curve = model.ensemble.mean(points[:, None])

    def draw(figure: "Figure") -> None:
        from kernelfit.report import figures

        figures.classic_figure(figure, model, points, curve, choice.width)

    if save:
        outputs.write({save: _figure(save, draw)})
    notes = [*choice.notes, *model.diagnostics.notes]
    if json:
        for text in notes:
            terminal.note(text)
        numbers = {"width": choice.width, "ridge": choice.ridge, "x": x.tolist(), "notes": notes}
        drawn = {"x": points.tolist(), "y": curve.tolist()}
        terminal.print_json({**numbers, "coefficients": model.coefficients.tolist(), "curve": drawn})
        return
    print("Start: kernel ridge regression with a Gaussian kernel\n")
    print(f"input_excel_file = {input_excel_file}\ngaussian_width = {choice.width}\nridge_lambda = {choice.ridge}")
    print(*notes, _numbers(model), sep="\n")
    if save:
        print(f"The figure is in {save}.")
    if not _show(draw) and not save:
        print("No window was opened, for lack of a display or a terminal. To keep the figure, add --save figure.png.")
    print("End: kernel ridge regression with a Gaussian kernel")


def _numbers(model: "Model") -> str:
    n_rows, column = model.n_rows, model.inputs[0]
    # Only the corners of a large matrix are printed, so only they are computed. The middle row stands for the rest.
    rows = np.arange(n_rows) if n_rows <= _PRINTED_ROWS else np.r_[: _EDGE + 1, n_rows - _EDGE : n_rows]
    matrix = model.kernel(model.points[rows]) + model.ridge * np.eye(len(rows))
    with np.printoptions(precision=6, suppress=True, linewidth=160, edgeitems=_EDGE):
        corners = np.array2string(matrix, threshold=0 if n_rows > _PRINTED_ROWS else matrix.size)
    with np.printoptions(precision=6, linewidth=100, threshold=100):
        lines = [f"\nSij = K + lambda I ({n_rows} x {n_rows})", corners, "\nSi = y", str(model.measured)]
    lines.append(f"\n{'i':>5} {'x_i':>20} {'c_i':>20}")
    pairs = enumerate(zip(model.points[:, 0], model.coefficients, strict=True), start=1)
    return "\n".join([*lines, *(f"{i:>5} {column.show(x, 8):>20} {c:>20.10g}" for i, (x, c) in pairs), ""])


def _figure(path: Path, draw: Callable[["Figure"], None]) -> bytes:
    from matplotlib.figure import Figure

    from kernelfit.report import style

    figure = Figure(figsize=_SIZE, layout="constrained")
    draw(figure)
    return style.render(figure, style.format_of(path))


def _show(draw: Callable[["Figure"], None]) -> bool:
    """Keep the window alive until Enter is pressed or it is closed. False if there can be no window."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    from matplotlib import pyplot

    try:
        figure = pyplot.figure("Kernel ridge regression", figsize=_SIZE, layout="constrained")
    except ImportError:
        return False
    if figure.canvas.required_interactive_framework is None:
        return False
    draw(figure)
    done = threading.Event()

    def wait_for_enter(keyboard: int) -> None:
        # Unbuffered, since a thread left inside sys.stdin would hold its lock as Python exits.
        os.read(keyboard, 4096)
        done.set()

    try:
        threading.Thread(target=wait_for_enter, args=[sys.stdin.fileno()], daemon=True).start()
        prompt = "Press Enter or close the window to finish."
    except (OSError, AttributeError):
        # IDLE's input is no file. Reading it here would take the line that the user types after the window has closed.
        prompt = "Press Enter in the window, or close it, to finish."
    figure.canvas.mpl_connect("close_event", lambda _: done.set())
    figure.canvas.mpl_connect(
        "key_press_event", lambda event: done.set() if getattr(event, "key", "") == "enter" else None
    )
    print(prompt, flush=True)
    figure.show()
    while not done.wait(0.02):
        figure.canvas.flush_events()
    pyplot.close(figure)
    return True


def main() -> None:
    terminal.run(app, door="script")
