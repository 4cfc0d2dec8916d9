"""A table whose rows stay on a cluster. Only its columns' ranges and a sample of fixed size come here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import Array, Mask
from kernelfit.data import columns, frames
from kernelfit.data.columns import Column
from kernelfit.data.partitions import Partitions
from kernelfit.errors import InputError

SAMPLE_ROWS = 20_000

Block = tuple[Array, Array]


class Survey(NamedTuple):
    n_rows: int
    low: float
    high: float
    points: Array
    measured: Array


@dataclass(frozen=True, eq=False)
class Stream:
    inputs: tuple[Column, ...]
    target: Column
    blocks: Partitions  # Of encoded points and measurements.

    @classmethod
    def of(cls, X: Any, y: Any) -> "Stream":
        raw = Partitions.of(X, y)
        if not (found := raw.total(_describe, _merge_columns)):
            raise InputError("frame_no_rows", name="X")
        *inputs, target = found
        return cls(tuple(inputs), target, raw.map(partial(_encode, tuple(inputs))))

    @cached_property
    def survey(self) -> Survey:
        """The sample is the rows with the least fingerprints, so it does not depend on the partitions."""
        found: Survey = self.blocks.total(_survey, _merge_surveys)
        return found

    @property
    def n_rows(self) -> int:
        return self.survey.n_rows

    def total(self, work: Callable[[Array, Array], float]) -> float:
        return float(self.blocks.total(lambda block: work(*block)))

    def where(self, keep: Callable[[Array, Array], Mask]) -> "Stream":
        def kept(block: Block) -> Block:
            chosen = keep(*block) if len(block[1]) else slice(0)
            return block[0][chosen], block[1][chosen]

        return replace(self, blocks=self.blocks.map(kept))

    def after(self, count: int) -> "Stream":
        """Less the first so many rows of the sample, and any copies of them."""
        if not count:
            return self
        (last,) = _marks(self.survey.points[count - 1 : count], self.survey.measured[count - 1 : count])
        return self.where(lambda points, measured: _marks(points, measured) > last)

    def without(self, points: Array) -> "Stream":
        """Less every row that has one of these inputs."""
        marks = _fingerprints(points)
        return self.where(lambda own, _: ~np.isin(_fingerprints(own), marks))


def _fingerprints(matrix: Array) -> NDArray[np.uint64]:
    """A well-mixed number for each row, the same on every machine."""
    mixed = np.zeros(len(matrix), dtype=np.uint64)
    for column in matrix.T:
        mixed ^= (column + 0.0).view(np.uint64)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(factor)
    return mixed


def _marks(points: Array, measured: Array) -> NDArray[np.uint64]:
    return _fingerprints(np.column_stack([points, measured]))


def _describe(block: tuple[Any, Any]) -> list[Column]:
    if not len(block[0]) and not len(block[1]):
        return []
    targets = frames.matching(block[1], "y", len(block[0]))
    if len(targets) != 1:
        raise InputError("dask_targets", count=len(targets))
    return [*columns.describe(block[0])[0], columns.numeric_column(*next(iter(targets.items())))[0]]


def _merge_columns(first: list[Column], second: list[Column]) -> list[Column]:
    def merged(a: Column, b: Column) -> Column:
        if levels := tuple(sorted({*a.levels, *b.levels})):
            return replace(a, high=len(levels) - 1.0, levels=levels)
        return replace(a, low=min(a.low, b.low), high=max(a.high, b.high))

    return list(map(merged, first, second)) if first and second else first or second


def _encode(inputs: tuple[Column, ...], block: tuple[Any, Any]) -> Block:
    return columns.encode(inputs, block[0], by_name=False), np.asarray(block[1], dtype=np.float64).ravel()


def _least(points: Array, measured: Array) -> Block:
    marks = _marks(points, measured)
    chosen = np.argpartition(marks, SAMPLE_ROWS)[:SAMPLE_ROWS] if len(marks) > SAMPLE_ROWS else np.arange(len(marks))
    chosen = chosen[np.argsort(marks[chosen])]
    return points[chosen], measured[chosen]


def _survey(block: Block) -> Survey:
    return Survey(len(block[1]), block[1].min(initial=np.inf), block[1].max(initial=-np.inf), *_least(*block))


def _merge_surveys(a: Survey, b: Survey) -> Survey:
    sample = _least(np.vstack([a.points, b.points]), np.concatenate([a.measured, b.measured]))
    return Survey(a.n_rows + b.n_rows, min(a.low, b.low), max(a.high, b.high), *sample)
