"""kernelfit.solve, fit and load, and the models that they return."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelfit import kernels
from kernelfit.arrays import Array, Indices, number_rows
from kernelfit.engines.cluster import is_lazy
from kernelfit.errors import InputError
from kernelfit.files import PathLike, write_files
from kernelfit.kernels import Kernel
from kernelfit.model import columns, frames, plain
from kernelfit.model.blend import Blend
from kernelfit.model.columns import Column
from kernelfit.model.fitted import Fitted, Learned
from kernelfit.model.stream import Stream
from kernelfit.solvers.interface import TOLERANCE, Problem
from kernelfit.words import Words

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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


def solve(
    X: Any, y: Any, kernel: Kernel | str, ridge: float, solver: str = "auto", *, tolerance: float = TOLERANCE
) -> Any:
    """The textbook model: (K + ridge I) c = y. Nothing is learned, centred or scaled.

    Returns a `Model`, or `Models` if y has several columns.
    """
    data, noise = _Data(X, y), np.array([plain.checked_ridge(ridge)])
    chosen = plain.with_categories(kernels.kernel(kernel), data.inputs)

    def make(points: Array, measured: Array) -> Problem:
        return Problem(chosen, points, measured[:, None], noise)

    def one(target: Column, measured: Array) -> Model:
        if data.stream is None:
            return data.model(target, measured, plain.solve(make(data.points, measured), solver, tolerance))
        blend = plain.solve(data.stream.problem(make), solver, tolerance)
        # The rows will be out of reach once the cluster has closed.
        validation = plain.validate_stream(blend.members[0], data.stream, make)
        return data.model(target, measured, blend, Learned(validation))

    return _one_or_several(one(*target) for target in data.targets)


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

    data = _Data(X, y)
    if data.stream is not None and not (errors is None and groups is None):
        raise InputError("errors and groups need the rows in one process. Leave them out, or compute X and y first.")
    chosen = None if isinstance(kernel, str) and kernel.strip().lower() == "auto" else kernels.kernel(kernel)
    ridge = None if ridge is None else plain.checked_ridge(ridge)
    batches = None if groups is None else _batches(groups, data.n_rows)
    # With one category as the only input, leaving its replicates out together would leave nothing to go by.
    merge = [column.kind for column in data.inputs] != ["category"]

    def one(target: Column, measured: Array, known: Array | None) -> Model:
        limits = None if bounds is None else scales.Bounds.checked(*bounds, np.array([target.low, target.high]))
        request = search.Request(data.inputs, chosen, ridge, limits, solver, seed)
        gathered = sample.Sample.gather(data.points, measured, known, batches, merge)
        return data.model(target, measured, *fitting.fit(request, gathered, data.stream))

    stated = _errors(errors, data.n_rows, len(data.targets))
    return _one_or_several(one(*target, known) for target, known in zip(data.targets, stated, strict=True))


def as_list(fitted: Model | Models) -> list[Model]:
    return [fitted] if isinstance(fitted, Model) else list(fitted.values())


def load(path: PathLike) -> Any:
    """The `Model` or `Models` that `save` or `kernelfit fit` wrote."""
    from kernelfit import storage

    return _one_or_several(
        Model(**{field.name: getattr(model, field.name) for field in fields(model)})
        for model in storage.read(Path(path))
    )


class _Data:
    """X and y, checked and encoded. Of Dask collections, the points are a sample and the stream is the rest."""

    def __init__(self, X: Any, y: Any) -> None:
        self.stream, self.named = Stream.of(X, y) if is_lazy(X) or is_lazy(y) else None, frames.has_names(X)
        if self.stream is None:
            self.inputs, self.points = columns.describe(X)
            columns.refuse_numbers_as_text(self.inputs, X)
            self.n_rows, self.targets = len(self.points), columns.numeric_columns(y, "y", len(self.points))
            return
        survey = self.stream.survey
        self.inputs, self.points, self.n_rows = self.stream.inputs, survey.points, survey.n_rows
        self.targets = [(self.stream.target, survey.measured)]
        if self.n_rows == len(self.points):
            self.stream = None

    def model(self, target: Column, measured: Array, blend: Blend, learned: Learned | None = None) -> Model:
        return Model(self.inputs, target, self.named, blend, self.n_rows, self.points, measured, learned)


def _save(models: list[Fitted], path: PathLike) -> None:
    from kernelfit import storage

    write_files({Path(path): storage.to_bytes(models)})


def _one_or_several(models: Iterable[Model]) -> Model | Models:
    found = list(models)
    return found[0] if len(found) == 1 else Models(found)


def _side_by_side(pairs: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    return np.column_stack([pair[0] for pair in pairs]), np.column_stack([pair[1] for pair in pairs])


def _batches(groups: Any, n_rows: int) -> Indices:
    return number_rows(columns.describe(frames.matching(groups, "groups", n_rows))[1])


def _errors(errors: Any, n_rows: int, n_targets: int) -> Sequence[Array | None]:
    if errors is None:
        return [None] * n_targets
    stated = columns.numeric_columns(np.full(n_rows, errors) if np.isscalar(errors) else errors, "errors", n_rows)
    if len(stated) not in (1, n_targets):
        raise InputError(f"There are {len(stated)} columns of errors for {n_targets} targets. Give one for each.")
    for column, _ in stated:
        if column.low < 0:
            raise InputError(f"'{column.name}' holds the negative error {column.low:g}. Give standard deviations.")
    return [values for _, values in stated] * (n_targets // len(stated))
