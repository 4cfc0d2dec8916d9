"""kernelfit.suggest"""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data import frames
from kernelfit.data.columns import blanks_stated
from kernelfit.data.frames import Frame
from kernelfit.errors import InputError, unknown_name
from kernelfit.experiments.campaign import Campaign, Settings
from kernelfit.experiments.constraints import AtMost
from kernelfit.experiments.goals import Goal
from kernelfit.experiments.results import Results, read_results
from kernelfit.experiments.space import Space
from kernelfit.tables.cells import Kind, bound, classify
from kernelfit.words import Remark


@dataclass(frozen=True, eq=False)
class Suggestions:
    """What `suggest` returns. Its numbers are NaN while there is too little data for a model.

    Attributes
    ----------
    index : ndarray or None
        The chosen candidates, counted from 0. None for a space.
    inputs
        The experiments, in the form that the candidates or X had.
    mean, std : ndarray
        Of the curve there. With several goals, these and the next have a column for each.
    lower, upper : ndarray
        The 95% interval for a new measurement.
    chance : ndarray
        That it succeeds, keeps the limits, and beats the best reading or joins the Pareto front.
    notes : tuple of str
        What was assumed or set aside, and how the campaign is going.
    success : ndarray
        The chance that each run gives a result at all. NaN until one has failed.
    best : int or None
        With one aim, the row of the best result so far, counted from 0.
    expected_gain : float or None
        With one aim, how far the best recipe is expected to lie beyond the best so far.
    is_exhausted : bool
        Whether further runs are unlikely to pay.

    Examples
    --------
    >>> picks = kernelfit.suggest(None, None, space={"dose": (0, 10, 1)}, n=3)
    >>> len(picks.inputs["dose"]), bool(np.isnan(picks.mean).all())
    (3, True)
    """

    index: Indices | None
    inputs: Any
    mean: Array
    std: Array
    lower: Array
    upper: Array
    chance: Array
    notes: tuple[str, ...]
    success: Array
    best: int | None
    expected_gain: float | None
    is_exhausted: bool


def suggest(
    X: Any,
    y: Any,
    candidates: Any = None,
    goal: Any = "max",
    n: int = 1,
    seed: int = 0,
    *,
    space: Mapping[str, Any] | None = None,
    constraints: Sequence[str] | str = (),
    method: str = "ei",
    replicates: bool = False,
    mixture: bool = True,
    blank: Literal["zero"] | None = None,
    failed: Any = None,
    at_most: Any = None,
    same: Sequence[str] | str | None = None,
) -> Suggestions:
    """The experiments to run next, from `candidates`, from a `space`, or within the data's own ranges.

    Parameters
    ----------
    X, y : array-like or frame
        The experiments so far, or None if there are none. A row whose y is NaN is pending. One with a word such
        as "failed", or a code such as 9999, has failed.
    candidates : array-like or frame, optional
        The experiments to choose from.
    goal : "max", "min", a number to hit, limits (low, high), or an outcome such as "pass"
        For several columns of y, a dict or a list of them.
    n : int
        How many to run at once.
    seed : int
    space : dict, optional
        For each input: (low, high), (low, high, step), (low, high, "log"), a list of choices, or a fixed value.
    constraints : str or sequence of str
        Such as "resin + hardener <= 100" or "hardener / resin <= 0.4".
    method : {"ei", "ucb", "probability", "explore"}
        Expected improvement, the hopeful end of the interval, the chance of any gain, or the greatest doubt.
    replicates : bool
        Whether an experiment that was run may be suggested again.
    mixture : bool
        Whether inputs that always add up to the same total, or go in step, must go on doing so.
    blank : "zero", optional
        As for `fit`.
    failed : array-like of bool, optional
        For each row, whether its run failed. Its y is then not used.
    at_most : (int, names) or a list of them, optional
        How many of these inputs may be other than zero in a recipe.
    same : str or sequence of str, optional
        Inputs that all n experiments share, such as a furnace's temperature.

    Returns
    -------
    Suggestions

    Examples
    --------
    >>> kernelfit.suggest([0, 1, 2, 4, 5, 6], [0, 5, 8, 8, 5, 0], candidates=[0.5, 3, 5.5]).index.tolist()
    [1]
    """
    from kernelfit.experiments.plan import plan

    if candidates is not None and space is not None:
        raise InputError("candidates_and_space")
    rules, shared = ([each] if isinstance(each, str) else each for each in (constraints, () if same is None else same))
    settings = Settings(n, method, seed, rules, replicates, mixture, AtMost.each_of(at_most), shared)
    inputs, where = _matched(X, candidates, space, blanks_stated(blank) == "zero")
    n_rows = len(next(iter(inputs.values()), ()))
    cells = _cells(y, goal, n_rows)
    goals, has_failed = _goals(goal, list(cells)), _failed(failed, n_rows)
    read = {name: _read(name, cells[name], each, has_failed) for name, each in goals.items()}
    found = plan(Campaign.of(inputs, read, goals, np.arange(n_rows)), where, settings)
    notes = *(note for each in read.values() for note in each.notes), *found.notes, *found.convergence.remarks
    parts = (
        np.column_stack([getattr(each, key) for each in found.outcomes.values()])
        for key in ("mean", "std", "lower", "upper")
    )
    mean, std, lower, upper = (part[:, 0] if part.shape[1] == 1 else part for part in parts)
    recipes = _like(X, found.recipes) if found.index is None else _rows_of(candidates, found.index)
    success = np.full(len(mean), np.nan) if found.success is None else found.success
    going = found.convergence.best, found.convergence.gain, found.convergence.is_exhausted
    return Suggestions(
        found.index, recipes, mean, std, lower, upper, found.chance, tuple(map(str, notes)), success, *going
    )


def _matched(
    X: Any, candidates: Any, space: Mapping[str, Any] | None, blank_is_zero: bool
) -> tuple[Frame, Frame | Space | None]:
    """The data's inputs and where to look, under the same names."""

    def read(data: Any, name: str, wanted: Sequence[str] | None = None) -> Frame:
        found = frames.as_frame(data, name, wanted, blanks=blank_is_zero or data is X)
        return {key: frames.with_zeros(values) for key, values in found.items()} if blank_is_zero else found

    frame = {} if X is None or (isinstance(X, Sized) and not len(X)) else dict(read(X, "X"))
    named = bool(frame) and frames.has_names(X)
    if space is not None:
        where: Frame | Space = Space.of(space).under(list(frame) if named else [])
        names = list(map(str, space))
    elif candidates is not None:
        where = read(candidates, "candidates", list(frame) if named and frames.has_names(candidates) else None)
        names = list(frame) if len(frame) == len(where) and (named or not frames.has_names(candidates)) else list(where)
        where = dict(zip(names, where.values(), strict=True))
        if not len(where[names[0]]):
            raise InputError("frame_no_rows", name="candidates")
    else:
        return frame, None
    if frame and len(frame) != len(names):
        raise InputError("where_differs", count=len(frame), names=list(frame), found=len(names))
    return frame if named else dict(zip(names, frame.values() or [np.empty(0)] * len(names), strict=True)), where


def _cells(y: Any, goal: Any, n_rows: int) -> Frame:
    if not n_rows:
        return dict.fromkeys(goal if isinstance(goal, Mapping) else ["y"], np.empty(0))
    return frames.matching(y, "y", n_rows, blanks=True, mixed=True)


def _failed(failed: Any, n_rows: int) -> Mask:
    if failed is None or not n_rows:
        return np.zeros(n_rows, dtype=bool)
    marks, *others = frames.matching(failed, "failed", n_rows).values()
    if others or marks.dtype.kind not in "fiub" or not np.isin(marks, (0, 1)).all():
        raise InputError("bad_failed")
    return marks.astype(bool)


def _read(name: str, cells: NDArray[Any], goal: Goal, failed: Mask) -> Results:
    if cells.dtype.kind == "U":
        kinds, values = np.array([classify(bound(cell)[1]) for cell in cells.tolist()]).T
        is_number = np.isin(kinds, (Kind.NUMBER, Kind.POINT, Kind.POINT_OR_THOUSANDS))
        numbers, texts = np.where(is_number, values, np.nan), np.where(is_number, "", cells)
    elif cells.dtype.kind in "fiub" and not np.isinf(cells[~failed]).any():
        numbers, texts = cells.astype(np.float64), np.full(len(cells), "")
    else:
        raise InputError("goal_not_numbers", name=name)
    numbers, texts = np.where(failed, np.nan, numbers), np.where(failed, "", texts)
    found = read_results(name, numbers, texts, goal, lambda row: Remark("row_number", row=row))
    n_bounds = sum(bound(cell)[0] != 0 for cell in cells[~failed].tolist()) if cells.dtype.kind == "U" else 0
    notes = (*found.notes, *[Remark("next_bounds", name=name, count=n_bounds)] * bool(n_bounds))
    return found._replace(failed=found.failed | failed, notes=notes)


def _goals(goal: Any, names: list[str]) -> dict[str, Goal]:
    if isinstance(goal, Mapping):
        if unknown := [name for name in goal if name not in names]:
            raise unknown_name(Remark("a_column_in", source="y"), unknown[0], names)
        return {name: Goal.of(each) for name, each in goal.items()}
    each = goal if isinstance(goal, list) and len(names) > 1 else [goal] * len(names)
    if len(each) != len(names):
        raise InputError("goals_count", count=len(each), columns=len(names))
    return dict(zip(names, map(Goal.of, each), strict=True))


def _rows_of(table: Any, index: Indices) -> Any:
    if isinstance(table, Mapping):
        return {name: np.asarray(values)[index] for name, values in table.items()}
    found = frames.wrapped(table)
    return found[index].to_native() if hasattr(found, "to_native") else np.asarray(table)[index]


def _like(X: Any, recipes: Frame) -> Any:
    if hasattr(found := frames.wrapped(X), "columns"):
        import narwhals

        return narwhals.from_dict(dict(recipes), backend=found.implementation).to_native()
    if X is None or isinstance(X, Mapping) or any(frames.kind_of(values) != "number" for values in recipes.values()):
        return dict(recipes)
    matrix = np.column_stack(list(recipes.values()))
    return matrix[:, 0] if np.ndim(X) == 1 and matrix.shape[1] == 1 else matrix
