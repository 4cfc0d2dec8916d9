"""kernelfit.suggest"""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.errors import InputError, unknown_name
from kernelfit.experiments.goals import Goal
from kernelfit.experiments.space import Space
from kernelfit.model import frames
from kernelfit.model.frames import Frame
from kernelfit.words import Remark


@dataclass(frozen=True, eq=False)
class Suggestions:
    """`index` counts the candidates from 0, and is None for a space. `inputs` has the form that they or X had.

    `mean` and `std` are of the curve, `lower` and `upper` bound a new measurement, and with several goals each
    has a column for every one. All are NaN, as is `chance`, while there is too little data for a model.
    """

    index: Indices | None
    inputs: Any
    mean: Array
    std: Array
    lower: Array
    upper: Array
    chance: Array
    notes: tuple[str, ...]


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
) -> Suggestions:
    """The `n` experiments to run next, from `candidates`, from a `space`, or within the data's own ranges.

    A goal is "max", "min", a number to hit, or limits (low, high). For several columns of y, give a dict or a
    list of goals. A space maps each input to (low, high), (low, high, step), a list of choices or a fixed value.
    A row whose y is NaN is pending. With no data yet, X and y may be None.
    """
    from kernelfit.experiments.plan import Campaign, Settings, plan

    if candidates is not None and space is not None:
        raise InputError("candidates_and_space")
    settings = Settings(
        n, method, seed, [constraints] if isinstance(constraints, str) else constraints, replicates, mixture
    )
    inputs, where = _matched(X, candidates, space)
    results = _results(y, goal, len(next(iter(inputs.values()), ())))
    found = plan(Campaign(inputs, results, _goals(goal, list(results))), where, settings)
    parts = (
        np.column_stack([getattr(each, key) for each in found.outcomes.values()])
        for key in ("mean", "std", "lower", "upper")
    )
    mean, std, lower, upper = (part[:, 0] if part.shape[1] == 1 else part for part in parts)
    recipes = _like(X, found.recipes) if found.index is None else _rows_of(candidates, found.index)
    return Suggestions(found.index, recipes, mean, std, lower, upper, found.chance, tuple(map(str, found.notes)))


def _matched(X: Any, candidates: Any, space: Mapping[str, Any] | None) -> tuple[Frame, Frame | Space | None]:
    """The data's inputs and where to look, under the same names."""
    frame = {} if X is None or (isinstance(X, Sized) and not len(X)) else dict(frames.as_frame(X, "X"))
    named = bool(frame) and frames.has_names(X)
    if space is not None:
        where: Frame | Space = Space.of(space)
        names = list(map(str, space))
    elif candidates is not None:
        where = frames.as_frame(
            candidates, "candidates", list(frame) if named and frames.has_names(candidates) else None
        )
        names = list(frame) if named and len(frame) == len(where) else list(where)
        where = dict(zip(names, where.values(), strict=True))
        if not len(where[names[0]]):
            raise InputError("frame_no_rows", name="candidates")
    else:
        return frame, None
    if frame and len(frame) != len(names):
        raise InputError("where_differs", count=len(frame), names=list(frame), found=len(names))
    return frame if named else dict(zip(names, frame.values() or [np.empty(0)] * len(names), strict=True)), where


def _results(y: Any, goal: Any, n_rows: int) -> dict[str, Array]:
    if not n_rows:
        return dict.fromkeys(goal if isinstance(goal, Mapping) else ["y"], np.empty(0))
    results = {}
    for name, values in frames.matching(y, "y", n_rows, blanks=True).items():
        if values.dtype.kind not in "fiub" or np.isinf(values).any():
            raise InputError("goal_not_numbers", name=name)
        results[name] = values.astype(np.float64)
    return results


def _goals(goal: Any, names: list[str]) -> dict[str, Goal]:
    if isinstance(goal, Mapping):
        for name in (name for name in goal if name not in names):
            raise unknown_name(Remark("a_column_in", source="y"), name, names)
        return {name: Goal.of(each) for name, each in goal.items()}
    each = goal if isinstance(goal, list) and len(names) > 1 else [goal] * len(names)
    if len(each) != len(names):
        raise InputError("goals_count", count=len(each), columns=len(names))
    return dict(zip(names, map(Goal.of, each), strict=True))


def _rows_of(table: Any, index: Indices) -> Any:
    if isinstance(table, Mapping):
        return {name: np.asarray(values)[index] for name, values in table.items()}
    return (
        table.iloc[index]
        if hasattr(table, "iloc")
        else (table if hasattr(table, "dtype") or hasattr(table, "columns") else np.asarray(table))[index]
    )


def _like(X: Any, recipes: Frame) -> Any:
    if hasattr(X, "columns"):
        return type(X)(dict(recipes))
    if X is None or isinstance(X, Mapping) or any(frames.kind_of(values) != "number" for values in recipes.values()):
        return dict(recipes)
    matrix = np.column_stack(list(recipes.values()))
    return matrix[:, 0] if np.ndim(X) == 1 and matrix.shape[1] == 1 else matrix
