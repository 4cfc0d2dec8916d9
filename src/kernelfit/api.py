"""The Python interface: checks what users pass, and joins the model to its files and figures."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelfit import kernels
from kernelfit.arrays import Array, Indices, number_rows
from kernelfit.errors import InputError
from kernelfit.files import PathLike, write_files
from kernelfit.kernels import Kernel
from kernelfit.model import columns, plain
from kernelfit.model.columns import Column
from kernelfit.model.fitted import Fitted
from kernelfit.tables.reader import read_table
from kernelfit.tables.table import Table
from kernelfit.words import Words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Model", "Models", "fit", "load", "read_table", "solve"]


class Model(Fitted):
    """A fitted model. It never changes."""

    def save(self, path: PathLike) -> None:
        _save([self], path)

    def summary(self, lang: str | None = None) -> str:
        """The verdict and the model in plain words, in English ("en") or Japanese ("ja")."""
        from kernelfit.report import verdict

        return "\n".join(verdict.sentences(self, Words.of(lang)))

    def _repr_html_(self) -> str:
        from kernelfit.report import page

        return page.notebook_view(self, Words.of(None))

    def plot(self, path: PathLike | None = None, lang: str | None = None) -> "Figure":
        """The figure of the fit, also saved as PNG, SVG or PDF if a path is given."""
        from kernelfit.report import figures, style

        figure = figures.fit_figure(self, Words.of(lang))
        if path is not None:
            write_files({Path(path): style.render(figure, style.format_of(Path(path)))})
        return figure


class Models(Mapping[str, Model]):
    """One model for each of several targets, by name. Predictions have a column for each."""

    def __init__(self, models: Iterable[Model]) -> None:
        self._models = {model.target.name: model for model in models}

    def __getitem__(self, name: str) -> Model:
        return self._models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def predict(self, X: Any, return_std: bool = False, noise: bool = False) -> Array | tuple[Array, Array]:
        if return_std:
            return _side_by_side([model.predict(X, True, noise) for model in self.values()])
        return np.column_stack([model.predict(X) for model in self.values()])

    def interval(self, X: Any, level: float = 0.95, noise: bool = True) -> tuple[Array, Array]:
        return _side_by_side([model.interval(X, level, noise) for model in self.values()])

    def save(self, path: PathLike) -> None:
        _save(list(self.values()), path)


def solve(X: Any, y: Any, kernel: Kernel | str, ridge: float, solver: str = "auto") -> Any:
    """The textbook model: (K + ridge I) c = y. Nothing is learned, centred or scaled.

    Returns a `Model`, or `Models` if y has several columns.
    """
    inputs, points = columns.describe(X)
    chosen = plain.with_categories(kernels.kernel(kernel), inputs)
    return _one_or_several(
        Model(
            inputs,
            target,
            columns.has_names(X),
            plain.solve(chosen, points, values, ridge, solver),
            len(points),
            points,
            values,
        )
        for target, values in _per_row(y, "y", len(points))
    )


def fit(
    X: Any,
    y: Any,
    kernel: Kernel | str = "auto",
    ridge: float | None = None,
    solver: str = "auto",
    seed: int = 0,
    *,
    bounds: tuple[float | None, float | None] | None = None,
    errors: Any = None,
    groups: Any = None,
) -> Any:
    """Choose a model and learn whatever is left out, a constant mean and the amplitude included.

    `bounds` are limits that the target cannot pass. `errors` are known standard deviations of the
    measurements. Rows with the same label in `groups` are one batch, which cross-validation leaves out whole.
    Returns a `Model`, or `Models` if y has several columns.
    """
    from kernelfit.selection import fitting, sample, scales, search

    inputs, points = columns.describe(X)
    targets = _per_row(y, "y", len(points))
    chosen = None if isinstance(kernel, str) and kernel.strip().lower() == "auto" else kernels.kernel(kernel)
    ridge = None if ridge is None else plain.checked_ridge(ridge)
    batches = None if groups is None else _batches(groups, len(points))

    def one(target: Column, measured: Array, known: Array | None) -> Model:
        limits = None if bounds is None else scales.Bounds.checked(*bounds, measured)
        request = search.Request(inputs, chosen, ridge, limits, solver, seed)
        # With one category as the only input, leaving its replicates out together would leave nothing to go by.
        merge = [column.kind for column in inputs] != ["category"]
        blend, learned = fitting.fit(request, sample.Sample.gather(points, measured, known, batches, merge))
        return Model(inputs, target, columns.has_names(X), blend, len(points), points, measured, learned)

    stated = _errors(errors, len(points), len(targets))
    return _one_or_several(one(*target, known) for target, known in zip(targets, stated, strict=True))


def fit_table(table: Table, **options: Any) -> list[Model]:
    """`fit` for each target of a table, with its known errors and groups."""
    return as_list(fit(table.inputs, table.targets, errors=table.errors, groups=table.groups, **options))


def as_list(fitted: Model | Models) -> list[Model]:
    return [fitted] if isinstance(fitted, Model) else list(fitted.values())


def load(path: PathLike) -> Any:
    """The `Model` or `Models` that `save` or `kernelfit fit` wrote."""
    from kernelfit import storage

    return _one_or_several(
        Model(**{field.name: getattr(model, field.name) for field in fields(model)})
        for model in storage.read(Path(path))
    )


def _save(models: list[Fitted], path: PathLike) -> None:
    from kernelfit import storage

    write_files({Path(path): storage.to_bytes(models)})


def _one_or_several(models: Iterable[Model]) -> Model | Models:
    found = list(models)
    return found[0] if len(found) == 1 else Models(found)


def _side_by_side(pairs: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    return np.column_stack([pair[0] for pair in pairs]), np.column_stack([pair[1] for pair in pairs])


def _matching(data: Any, name: str, n_rows: int) -> columns.Frame:
    frame = columns.as_frame(data, name)
    if (found := len(next(iter(frame.values())))) != n_rows:
        raise InputError(f"X has {n_rows} rows and {name} has {found}. Give {name} one value for each row.")
    return frame


def _per_row(data: Any, name: str, n_rows: int) -> list[tuple[Column, Array]]:
    frame = _matching(data, name, n_rows)
    numbers = {key: Column(key, "number", 0.0, 0.0).encode(values).copy() for key, values in frame.items()}
    return [(Column.of(key, values), values) for key, values in numbers.items()]


def _batches(groups: Any, n_rows: int) -> Indices:
    return number_rows(columns.describe(_matching(groups, "groups", n_rows))[1])


def _errors(errors: Any, n_rows: int, n_targets: int) -> Sequence[Array | None]:
    if errors is None:
        return [None] * n_targets
    stated = _per_row(np.full(n_rows, errors) if np.isscalar(errors) else errors, "errors", n_rows)
    if len(stated) not in (1, n_targets):
        raise InputError(
            f"There are {len(stated)} columns of errors for {n_targets} targets. Give one for each."
        )
    for column, _ in stated:
        if column.low < 0:
            raise InputError(
                f"'{column.name}' holds the negative error {column.low:g}. Give standard deviations."
            )
    return [values for _, values in stated] * (n_targets // len(stated))
