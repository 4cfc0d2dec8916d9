"""kernelfit.solve, fit and load, and the models that they return."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from kernelfit import kernels
from kernelfit.api import statements
from kernelfit.api.questions import Questions
from kernelfit.arguments import PathLike, as_path, one_of, whole_number, words_in
from kernelfit.arrays import Array
from kernelfit.data.columns import blanks_stated
from kernelfit.data.frames import Frame, bounds_of, label
from kernelfit.data.targets import Data, each_sample, each_target
from kernelfit.errors import InputError
from kernelfit.files import Outputs
from kernelfit.kernels import Kernel
from kernelfit.kernels.category import with_categories
from kernelfit.likelihoods.base import Likelihood, likelihood_named
from kernelfit.model import plain
from kernelfit.model.answers.difference import Difference, difference, shared_grid
from kernelfit.model.answers.section import Section
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.findings import Findings
from kernelfit.model.fitted import Fitted
from kernelfit.solvers import planner
from kernelfit.solvers.interface import TOLERANCE
from kernelfit.words import Remark
from kernelfit.words.shell import Printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Model(Questions):
    """What `fit`, `solve` and `load` return for one target. It never changes.

    Examples
    --------
    >>> model = kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9])
    >>> model.cv.r2 > 0.99
    True
    """

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model to a file that `load` opens, in this release and every later one.

        Parameters
        ----------
        path : str or Path
        force : bool
            Without it, a file at that path is replaced only if it is kernelfit's own and unchanged.

        Examples
        --------
        >>> kernelfit.solve([1, 2, 3], [2, 4, 6], "linear", 0.1).save("line.kfit")
        >>> kernelfit.load("line.kfit")
        <Model of y on x: linear, ridge 0.1>
        """
        _save([self], path, force)

    def summary(self, lang: str | None = None) -> str:
        """The verdict, any cautions, the line, peaks or steps, and the method, in plain words.

        Parameters
        ----------
        lang : {"en", "ja"}, optional
            By default the system's language.

        Returns
        -------
        str

        Examples
        --------
        >>> model = kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9], "linear")
        >>> "straight-line" in model.summary("en")
        True
        """
        from kernelfit.report import results

        return Printable("\n".join(results.summary([self], words_in(lang))))

    def _repr_html_(self) -> str:
        from kernelfit.report import page

        return page.notebook_view([self], words_in(None))

    def plot(self, path: PathLike | None = None, lang: str | None = None, *, force: bool = False) -> "Figure":
        """The figure of the fit.

        Parameters
        ----------
        path : str or Path, optional
            Where to save it too, as PNG, SVG or PDF.
        lang, force
            As for `summary` and `save`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> figure = kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9]).plot("fit.png")
        >>> figure.axes[0].get_xlabel()
        'x'
        """
        return _plot([self], path, lang, force)


class Models(Mapping[str, Model]):
    """What `fit`, `solve` and `load` return for several targets: a mapping from each name to its `Model`.

    Its own `predict`, `interval` and `save` are those of a `Model`, with a column for each target.

    Examples
    --------
    >>> models = kernelfit.solve([1, 2, 3], {"mass": [2, 4, 6], "cost": [3, 6, 9]}, "linear", 1e-9)
    >>> list(models), models.predict([4]).round(3).tolist()
    (['mass', 'cost'], [[8.0, 12.0]])
    """

    def __init__(self, models: Iterable[Model]) -> None:
        self._models = {model.label: model for model in models}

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


class Curves(Models):
    """What `fit` returns with `by`: the `Models` of the samples, by their names. Its `plot` and `summary` cover all.

    Examples
    --------
    >>> curves = kernelfit.fit([1, 2, 3, 4] * 2, [1, 2.1, 2.9, 4, 2, 3.9, 6.1, 8], "linear", by=[*"aaaabbbb"])
    >>> {name: round(curve.line.slopes["x"].value) for name, curve in curves.items()}
    {'a': 1, 'b': 2}
    """

    def difference(self, first: str, second: str, X: Any = None, level: float = 0.95) -> "Difference":
        """How far one curve lies above another.

        Parameters
        ----------
        first, second : str
            The samples. The difference is the first less the second.
        X : array-like or frame, optional
            Where. By default all along the range in which both were measured.
        level : float

        Returns
        -------
        Difference
            The arrays `x`, `mean`, `lower` and `upper`.

        Examples
        --------
        >>> curves = kernelfit.fit([1, 2, 3, 4] * 2, [1, 2.1, 2.9, 4, 2, 3.9, 6.1, 8], "linear", by=[*"aaaabbbb"])
        >>> curves.difference("b", "a", [3]).mean.round().tolist()
        [3.0]
        """
        one, other = (Section.of(self[one_of(Remark("a_sample"), label(each), self)]) for each in (first, second))
        found = difference(one, other, shared_grid(one, other) if X is None else one.model.encode(X)[:, 0], level)
        return found._replace(x=one.column.decode(found.x))

    def summary(self, lang: str | None = None) -> str:
        from kernelfit.report import results

        return Printable("\n".join(results.summary(list(self.values()), words_in(lang))))

    def plot(self, path: PathLike | None = None, lang: str | None = None, *, force: bool = False) -> "Figure":
        return _plot(list(self.values()), path, lang, force)

    def _repr_html_(self) -> str:
        from kernelfit.report import page

        return page.notebook_view(list(self.values()), words_in(None))


def solve(
    X: Any,
    y: Any,
    kernel: Kernel | str,
    ridge: float,
    solver: str = "auto",
    *,
    by: Any = None,
    tolerance: float = TOLERANCE,
) -> Model | Models:
    """The textbook model: (K + ridge I) c = y. Nothing is learned, centred or scaled.

    Parameters
    ----------
    X, y, solver, by, tolerance
        As for `fit`.
    kernel : Kernel or str
        A parameter that it leaves out counts as its default.
    ridge : float
        Zero or more.

    Returns
    -------
    Model, or Models if y has several columns

    Examples
    --------
    >>> kernelfit.solve([1, 2], [1, 2], "linear", ridge=5).coefficients.round(3).tolist()
    [0.1, 0.2]
    """
    planner.check_request(solver, tolerance)
    stated, ridge = kernels.kernel(kernel), plain.checked_ridge(ridge)

    def one(data: Data) -> Model:
        if data.outcomes:
            raise InputError("outcomes_options", name=data.target.name)
        rows = data.stream or (data.points, data.measured)
        process = plain.solve(with_categories(stated, data.inputs), ridge, rows, solver, tolerance)
        validation = None
        if data.stream is not None:
            # The rows will be out of reach once the cluster has closed.
            validation = plain.cross_validate(process, data.points, data.measured, data.stream)
        return Model.of(data, Ensemble((process,), np.ones(1)), Findings(validation))

    if bounds_of(y) is not None:
        raise InputError("plain_bounds")
    X, samples = statements.samples(X, by)
    return _for_each(one, each_target(X, y), samples)


def fit(
    X: Any,
    y: Any,
    kernel: Kernel | str = "auto",
    ridge: float | None = None,
    solver: str = "auto",
    seed: int = 0,
    *,
    by: Any = None,
    bounds: tuple[float | None, float | None] | None = None,
    errors: Any = None,
    groups: Any = None,
    censored: Any = None,
    monotone: Literal["increasing", "decreasing"] | None = None,
    log: str | Sequence[str] | None = None,
    keep_all: bool = False,
    blank: Literal["zero"] | None = None,
    likelihood: Likelihood | str = "gaussian",
    tolerance: float = TOLERANCE,
) -> Model | Models:
    """Choose a model and learn whatever is left out, a constant mean and the amplitude included.

    Parameters
    ----------
    X : array-like or frame
        A vector, a matrix, a dict of columns, a pandas, polars or Arrow frame, or a Dask collection. Text is
        categories, and dates are dates. Among several inputs, NaN or None is a blank, and its row is kept.
    y : array-like or frame
        One target, or a column for each. Each of several is fitted to the rows in which it is not NaN. For
        one of two outcomes, such as "pass" and "fail" or 1 and 0, the model predicts the chance.
    kernel : Kernel or str
        A kernel, its text, or "auto" to search for one.
    ridge : float, optional
        The noise variance over the kernel's variance.
    solver : str
        "auto", "dense", "state_space", "wiener", "fourier", "primal", "cg", "low_rank" or "neighbours".
    seed : int
        For the folds, and for the rows that a large table is learned from.
    by : str or array-like, optional
        The name of each row's sample, or the column of X that holds those. Each sample gets a curve of its own.
    bounds : (low, high), optional
        Limits that the target cannot pass. Either may be None.
    errors : float or array-like, optional
        Known standard deviations of the measurements.
    groups : array-like, optional
        Rows with the same label are one batch. They share an error, and cross-validation leaves them out whole.
    censored : array-like, optional
        For each row: -1 if the true value is below y, 1 if it is above, and else 0. A column for each target.
        The `y` of `read_table` brings its own.
    monotone : {"increasing", "decreasing"}, optional
        A direction that the curve and its bands keep, along the one numeric input.
    log : str or sequence of str, optional
        The inputs and targets to model on a log scale. Unnamed ones are "x", or "x1", "x2" and so on, and "y".
    keep_all : bool
        Whether every reading counts in full, however surprising it is.
    blank : "zero", optional
        Says that a blank input means that none was added, here and in predictions. Otherwise it is unknown.
    likelihood : Likelihood or str
        How readings scatter about the curve: "gaussian", or "student_t" for heavy tails.
    tolerance : float
        The residual that an iterative solver must reach, if one is used.

    Returns
    -------
    Model, or Models if y has several columns, or Curves with `by`

    Examples
    --------
    >>> x = np.linspace(0, 3, 40)
    >>> model = kernelfit.fit(x, np.sin(x) + np.random.default_rng(0).normal(0, 0.02, 40))
    >>> model.predict([np.pi / 2]).round(1).tolist()
    [1.0]
    """
    from kernelfit.search.request import Request
    from kernelfit.search.target import fitted
    from kernelfit.search.transforms import Bounds

    planner.check_request(solver, tolerance)
    chosen = None if isinstance(kernel, str) and kernel.strip().lower() == "auto" else kernels.kernel(kernel)
    noise = likelihood_named(likelihood)
    if ridge is not None:
        noise = noise.stating(reading=plain.checked_ridge(ridge))
    request = Request(chosen, noise, solver=solver, seed=whole_number("seed", seed), tolerance=tolerance)
    request = replace(request, keep_all=bool(keep_all), direction=statements.direction(monotone))
    X, samples = statements.samples(X, by)
    targets = each_target(X, y, errors, groups, bounds_of(y) if censored is None else censored, blanks_stated(blank))
    logged = statements.logged_names(log, targets)

    def one(data: Data) -> Model:
        limits = None if bounds is None else Bounds.checked(bounds, np.array([data.target.low, data.target.high]))
        inputs = tuple(j for j, column in enumerate(data.inputs) if column.name in logged)
        own = replace(request, bounds=limits, log_inputs=inputs, log_target=data.target.name in logged)
        return _opened(fitted(own, data))

    return _for_each(one, targets, samples)


def as_list(models: Model | Models) -> list[Model]:
    return [models] if isinstance(models, Model) else list(models.values())


def load(path: PathLike) -> Model | Models:
    """Open a model that `save` or `kernelfit fit` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    Model, or Models if it has several targets, or Curves if it has several samples

    Examples
    --------
    >>> kernelfit.solve([1, 2, 3], [2, 4, 6], "linear", 1e-9).save("line.kfit")
    >>> kernelfit.load("line.kfit").predict([4]).round(3).tolist()
    [8.0]
    """
    from kernelfit import storage

    return _one_or_several(map(_opened, storage.read(as_path(path))))


def _opened(model: Fitted) -> Model:
    stored = {field.name: getattr(model, field.name) for field in fields(model)}
    return replace(Model(**stored), parts=tuple(map(_opened, model.parts)))


def _for_each(one: Callable[[Data], Model], targets: list[Data], samples: Frame | None) -> Model | Models:
    models = []
    for sample, data in [((), each) for each in targets] if samples is None else each_sample(targets, samples):
        try:
            model = one(data)
        except InputError as error:
            if sample:
                raise InputError("of_sample", name=sample[1], message=error.remark) from None
            if len(targets) == 1:
                raise
            raise InputError("of_target", name=data.target.name, message=error.remark) from None
        parts = tuple(replace(part, findings=replace(part.findings, sample=sample)) for part in model.parts)
        models.append(replace(model, findings=replace(model.findings, sample=sample), parts=parts) if sample else model)
    return _one_or_several(models)


def _plot(models: Sequence[Fitted], path: PathLike | None, lang: str | None, force: bool) -> "Figure":
    from kernelfit.report import figures, style
    from kernelfit.report.subject import Subject

    figure = figures.fit_figure(Subject(models, words_in(lang)))
    if path is not None:
        path = as_path(path)
        Outputs([path], force=force).write({path: style.render(figure, style.format_of(path))})
    return figure


def _save(models: list[Fitted], path: PathLike, force: bool) -> None:
    from kernelfit import storage

    path = as_path(path)
    Outputs([path], force=force).write({path: storage.to_bytes(models)})


def _one_or_several(models: Iterable[Model]) -> Model | Models:
    found = list(models)
    return Curves(found) if found[0].findings.sample else found[0] if len(found) == 1 else Models(found)


def _side_by_side(pairs: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    return np.column_stack([pair[0] for pair in pairs]), np.column_stack([pair[1] for pair in pairs])
