"""kernelfit.solve, fit and load, and the models that they return."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelfit import kernels
from kernelfit.api.data import Data, each_target
from kernelfit.arguments import PathLike, as_path, whole_number, words_in
from kernelfit.arrays import Array
from kernelfit.errors import InputError
from kernelfit.files import Outputs
from kernelfit.kernels import Kernel
from kernelfit.model import plain
from kernelfit.model.blend import Blend
from kernelfit.model.fitted import Fitted, Learned
from kernelfit.solvers import planner
from kernelfit.solvers.interface import TOLERANCE, Problem
from kernelfit.words.shell import Printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Model(Fitted):
    """A fitted model. It never changes."""

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """A file at that path is replaced only if it is kernelfit's own and unchanged, or with `force`."""
        _save([self], path, force)

    def summary(self, lang: str | None = None) -> str:
        """The verdict and the model in plain words, in English ("en") or Japanese ("ja")."""
        from kernelfit.report import verdict

        return Printable("\n".join(verdict.sentences(self, words_in(lang))))

    def _repr_html_(self) -> str:
        from kernelfit.report import page

        return page.notebook_view(self, words_in(None))

    def plot(self, path: PathLike | None = None, lang: str | None = None, *, force: bool = False) -> "Figure":
        """The figure of the fit, also saved as PNG, SVG or PDF if a path is given. `force` is as for `save`."""
        from kernelfit.report import figures, style

        figure = figures.fit_figure(self, words_in(lang))
        if path is not None:
            path = as_path(path)
            Outputs([path], force=force).write({path: style.render(figure, style.format_of(path))})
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

    def save(self, path: PathLike, *, force: bool = False) -> None:
        _save(list(self.values()), path, force)


def solve(
    X: Any, y: Any, kernel: Kernel | str, ridge: float, solver: str = "auto", *, tolerance: float = TOLERANCE
) -> Any:
    """The textbook model: (K + ridge I) c = y. Nothing is learned, centred or scaled.

    Returns a `Model`, or `Models` if y has several columns, each fitted to the rows in which it is not NaN.
    """
    planner.check_request(solver, tolerance)
    stated, noise = kernels.kernel(kernel), np.array([plain.checked_ridge(ridge)])

    def one(data: Data) -> Model:
        chosen = plain.with_categories(stated, data.inputs)

        def make(points: Array, measured: Array) -> Problem:
            return Problem(chosen, points, measured[:, None], noise)

        if data.stream is None:
            return _model(data, plain.solve(make(data.points, data.measured), solver, tolerance))
        blend = plain.solve(data.stream.problem(make), solver, tolerance)
        # The rows will be out of reach once the cluster has closed.
        return _model(data, blend, Learned(plain.validate_stream(blend.members[0], data.stream, make)))

    return _for_each(one, each_target(X, y))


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
    tolerance: float = TOLERANCE,
) -> Any:
    """Choose a model and learn whatever is left out, a constant mean and the amplitude included.

    `bounds` are limits that the target cannot pass. `errors` are known standard deviations of the
    measurements. Rows with the same label in `groups` are one batch, which cross-validation leaves out whole.
    `tolerance` is the residual that an iterative solver must reach, if one is used.
    Returns a `Model`, or `Models` if y has several columns, each fitted to the rows in which it is not NaN.
    """
    from kernelfit.selection import fitting, sample, scales, search

    planner.check_request(solver, tolerance)
    chosen = None if isinstance(kernel, str) and kernel.strip().lower() == "auto" else kernels.kernel(kernel)
    ridge, seed = None if ridge is None else plain.checked_ridge(ridge), whole_number("seed", seed)

    def one(data: Data) -> Model:
        ends = np.array([data.target.low, data.target.high])
        limits = None if bounds is None else scales.Bounds.checked(bounds, ends)
        request = search.Request(data.inputs, chosen, ridge, limits, solver, seed, tolerance)
        # With one category as the only input, leaving its replicates out together would leave nothing to go by.
        merge = [column.kind for column in data.inputs] != ["category"]
        gathered = sample.Sample.gather(data.points, data.measured, data.errors, data.batches, merge)
        return _model(data, *fitting.fit(request, gathered, data.stream))

    return _for_each(one, each_target(X, y, errors, groups))


def as_list(fitted: Model | Models) -> list[Model]:
    return [fitted] if isinstance(fitted, Model) else list(fitted.values())


def load(path: PathLike) -> Any:
    """The `Model` or `Models` that `save` or `kernelfit fit` wrote."""
    from kernelfit import storage

    return _one_or_several(
        Model(**{field.name: getattr(model, field.name) for field in fields(model)})
        for model in storage.read(as_path(path))
    )


def _model(data: Data, blend: Blend, learned: Learned | None = None) -> Model:
    return Model(
        data.inputs, data.target, data.named, blend, data.n_rows, data.points, data.measured, learned, data.rows
    )


def _for_each(one: Callable[[Data], Model], targets: list[Data]) -> Model | Models:
    models = []
    for data in targets:
        try:
            models.append(one(data))
        except InputError as error:
            if len(targets) == 1:
                raise
            raise InputError("of_target", name=data.target.name, message=error.remark) from None
    return _one_or_several(models)


def _save(models: list[Fitted], path: PathLike, force: bool) -> None:
    from kernelfit import storage

    path = as_path(path)
    Outputs([path], force=force).write({path: storage.to_bytes(models)})


def _one_or_several(models: Iterable[Model]) -> Model | Models:
    found = list(models)
    return found[0] if len(found) == 1 else Models(found)


def _side_by_side(pairs: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    return np.column_stack([pair[0] for pair in pairs]), np.column_stack([pair[1] for pair in pairs])
