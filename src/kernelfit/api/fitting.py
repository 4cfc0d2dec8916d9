"""kernelfit.solve, fit and load."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from typing import Any, Literal

import numpy as np

from kernelfit import kernels
from kernelfit.api import statements
from kernelfit.api.models import Curves, Model, Models
from kernelfit.arguments import PathLike, as_path, whole_number
from kernelfit.data.columns import blanks_stated
from kernelfit.data.frames import Frame, bounds_of
from kernelfit.data.targets import Data, each_sample, each_target
from kernelfit.errors import InputError
from kernelfit.kernels import Kernel
from kernelfit.kernels.category import with_categories
from kernelfit.likelihoods.base import Likelihood, likelihood_named
from kernelfit.model import plain
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.findings import Findings
from kernelfit.model.fitted import Fitted
from kernelfit.solvers import planner
from kernelfit.solvers.interface import TOLERANCE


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


def _one_or_several(models: Iterable[Model]) -> Model | Models:
    found = list(models)
    return Curves(found) if found[0].findings.sample else found[0] if len(found) == 1 else Models(found)
