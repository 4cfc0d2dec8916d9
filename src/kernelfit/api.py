"""The Python interface: checks what users pass, and joins the model to its files and figures."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernelfit import kernels
from kernelfit.arrays import Array
from kernelfit.errors import InputError
from kernelfit.files import PathLike, write_files
from kernelfit.kernels import Kernel
from kernelfit.model import columns, plain
from kernelfit.model.columns import Column
from kernelfit.model.fitted import Fitted
from kernelfit.tables import read_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Model", "fit", "load", "read_table", "solve"]


class Model(Fitted):
    """A fitted model. It never changes."""

    def save(self, path: PathLike) -> None:
        from kernelfit import storage

        write_files({Path(path): storage.to_bytes([self])})

    def plot(self, path: PathLike | None = None, lang: str | None = None) -> "Figure":
        """The figure of the fit, also saved as PNG, SVG or PDF if a path is given."""
        from kernelfit.report import figures, style, words

        figure = figures.fit_figure(self, words.Words.of(lang))
        if path is not None:
            write_files({Path(path): style.render(figure, style.format_of(Path(path)))})
        return figure


def solve(X: Any, y: Any, kernel: Kernel | str, ridge: float, solver: str = "auto") -> Model:
    """The textbook model: (K + ridge I) c = y. Nothing is learned, centred or scaled."""
    inputs, points = columns.describe(X)
    target, measured = _target(y, len(points))
    blend = plain.solve(kernels.kernel(kernel), points, measured, ridge, solver)
    return Model(inputs, target, columns.has_names(X), blend, len(points), points, measured)


def fit(
    X: Any,
    y: Any,
    kernel: Kernel | str = "auto",
    ridge: float | None = None,
    solver: str = "auto",
    seed: int = 0,
) -> Model:
    """Learn whatever is left out, a constant mean and the amplitude included."""
    from kernelfit.selection import fitting

    inputs, points = columns.describe(X)
    target, measured = _target(y, len(points))
    chosen = None if kernel == "auto" else kernels.kernel(kernel)
    blend, learned = fitting.fit(inputs, points, measured, chosen, ridge, solver)
    return Model(inputs, target, columns.has_names(X), blend, len(points), points, measured, learned)


def load(path: PathLike) -> Model:
    """A model that `save` or `kernelfit fit` wrote."""
    from kernelfit import storage

    (model,) = storage.read(Path(path))
    return Model(**{field.name: getattr(model, field.name) for field in fields(model)})


def _target(y: Any, n_rows: int) -> tuple[Column, Array]:
    ((name, values),) = columns.as_frame(y, "y").items()
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows and y has {len(values)}. Give one y for each row.")
    measured = Column(name, "number", 0.0, 0.0).encode(values).copy()
    return Column.of(name, measured), measured
