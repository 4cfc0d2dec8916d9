"""X and y as users pass them, checked and encoded for each target."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernelfit.arrays import Array, Indices, members_of, number_rows
from kernelfit.data import columns, frames
from kernelfit.data.columns import Blanks, Column
from kernelfit.data.labels import naturally
from kernelfit.data.outcomes import Outcomes
from kernelfit.data.partitions import is_lazy
from kernelfit.data.stream import Stream
from kernelfit.errors import InputError

_MOST_SAMPLES = 500


@dataclass(frozen=True, eq=False)
class Data:
    """One target, on the rows that have it. Of Dask collections, the points are a sample and the stream is the rest."""

    inputs: tuple[Column, ...]
    points: Array
    target: Column
    measured: Array
    named: bool
    n_rows: int
    rows: Indices | None = None  # Which rows of X these are, if not all.
    errors: Array | None = None
    batches: Indices | None = None
    stream: Stream | None = None
    censored: Array | None = None
    outcomes: Outcomes | None = None  # If the target was given as two words, for which it has 0 and 1.

    def part(self, places: Indices) -> "Data":
        """Some rows of a table of numbers, with the ranges that they have."""
        points, measured = self.points[places], self.measured[places]
        inputs = tuple(
            replace(each, low=float(own.min()), high=float(own.max()))
            for each, own in zip(self.inputs, points.T, strict=True)
        )
        target = replace(self.target, low=float(measured.min()), high=float(measured.max()))
        rows = places if self.rows is None else self.rows[places]
        errors = None if self.errors is None else self.errors[places]
        censored = self.censored[places] if self.censored is not None and self.censored[places].any() else None
        batches = None if self.batches is None else number_rows(self.batches[places, None].astype(np.float64))
        own = inputs, points, target, measured, self.named, len(places), rows, errors, batches
        return Data(*own, censored=censored, outcomes=self.outcomes)


def each_target(
    X: Any, y: Any, errors: Any = None, groups: Any = None, censored: Any = None, blanks: Blanks = "refused"
) -> list[Data]:
    """Among several targets, a blank in one costs only that one the row. A row with none at all is refused."""
    if is_lazy(X) or is_lazy(y):
        return _from_cluster(X, y, errors, groups, censored, blanks)
    inputs, points = columns.describe(X, blanks)
    columns.refuse_numbers_as_text(inputs, X)
    targets = frames.matching(y, "y", len(points), blanks=True)
    words = {name: Outcomes.among(np.unique(own).tolist()) for name, own in targets.items() if own.dtype.kind == "U"}
    targets = {name: pair.encoded(own) if (pair := words.get(name)) else own for name, own in targets.items()}
    known = [~frames.is_blank(values) for values in targets.values()]
    if not (measured_at_all := np.logical_or.reduce(known)).all():
        raise InputError("frame_missing", name=next(iter(targets)), row=measured_at_all.argmin())
    labels = None if groups is None else columns.describe(frames.matching(groups, "groups", len(points)))[1]
    found = []
    sides = _sides(censored, len(points), len(targets))
    for name, has_value, stated, side in zip(
        targets, known, _errors(errors, len(points), len(targets)), sides, strict=True
    ):
        if not has_value.any():
            raise InputError("target_blank", name=name)
        rows = None if has_value.all() else np.flatnonzero(has_value)
        own, chosen = (inputs, points), slice(None) if rows is None else rows
        if rows is not None:
            # The ranges and categories are those of these rows, so that what lies beyond them is flagged.
            frame = frames.as_frame(X, "X", blanks=True)
            own = columns.describe({key: values[rows] for key, values in frame.items()}, blanks)
        target, measured = columns.numeric_column(name, targets[name][chosen])
        deviations = None if stated is None else _deviations(stated[0], stated[1][chosen])
        batches = None if labels is None else number_rows(labels[chosen])
        data = Data(*own, target, measured, frames.has_names(X), len(measured), rows, deviations, batches)
        data = replace(data, outcomes=words.get(name))
        found.append(replace(data, censored=side[chosen]) if side is not None and side[chosen].any() else data)
    return found


def each_sample(targets: list[Data], samples: frames.Frame) -> list[tuple[tuple[str, ...], Data]]:
    """In the natural order of their names, each with the name of the column and its own."""
    data, (name, values) = targets[0], next(iter(samples.items()))
    if len(targets) > 1 or len(samples) > 1 or len(data.inputs) != 1 or data.inputs[0].levels:
        raise InputError("by_one_curve", names=[column.name for column in data.inputs][:20])
    if (blanks := frames.is_blank(values)).any():
        raise InputError("frame_missing", name=name, row=blanks.argmax())
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) > _MOST_SAMPLES:
        raise InputError("by_too_many", name=name, count=len(distinct), most=_MOST_SAMPLES)
    names = distinct.astype(str).tolist() if distinct.dtype.kind in "mM" else list(map(frames.label, distinct.tolist()))
    found = [((name, own), data.part(places)) for own, places in zip(names, members_of(codes), strict=True)]
    return sorted(found, key=lambda each: naturally(each[0][1]))


def _from_cluster(X: Any, y: Any, errors: Any, groups: Any, censored: Any, blanks: Blanks) -> list[Data]:
    if blanks == "zero":
        raise InputError("dask_blanks")
    stream = Stream.of(X, y)
    survey = stream.survey
    is_whole = survey.n_rows == len(survey.points)
    if errors is not None or groups is not None or censored is not None:
        if not is_whole:
            raise InputError("dask_errors")
        return each_target(X.compute(), y.compute(), errors, groups, censored, blanks)
    here = stream.inputs, survey.points, stream.target, survey.measured
    return [Data(*here, frames.has_names(X), survey.n_rows, stream=None if is_whole else stream)]


def _errors(errors: Any, n_rows: int, n_targets: int) -> list[tuple[str, Any] | None]:
    """The name and values of each target's column of errors."""
    if errors is None:
        return [None] * n_targets
    stated = frames.matching(np.full(n_rows, errors) if np.isscalar(errors) else errors, "errors", n_rows, blanks=True)
    if len(stated) not in (1, n_targets):
        raise InputError("errors_count", count=len(stated), targets=n_targets)
    return [*stated.items()] * (n_targets // len(stated))


def _sides(censored: Any, n_rows: int, n_targets: int) -> list[Array | None]:
    """For each target, on which side of each reading the true value lies."""
    if censored is None:
        return [None] * n_targets
    stated = list(frames.matching(censored, "censored", n_rows).values())
    # True and False would not say which side.
    are_sides = all(each.dtype.kind in "fi" and np.isin(each, (-1, 0, 1)).all() for each in stated)
    if len(stated) != n_targets or not are_sides:
        raise InputError("bad_censored")
    return [each.astype(np.float64) for each in stated]


def _deviations(name: str, values: Any) -> Array:
    column, deviations = columns.numeric_column(name, values)
    if column.low < 0:
        raise InputError("errors_negative", name=name, value=column.low)
    return deviations
