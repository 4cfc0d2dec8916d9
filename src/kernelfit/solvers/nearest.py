"""Finding the rows nearest to a point, with distance measured as the kernel measures it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from kernelfit.arrays import Array, Indices, blocks
from kernelfit.kernels import Kernel
from kernelfit.solvers.interface import Problem
from kernelfit.threads import cores

# A category has an axis for each level. More than so many are folded into that number at random.
_CATEGORY_AXES = 12
_SAMPLED_ROWS, _BLOCK_ENTRIES = 1000, 2_000_000
# A direction with less than this share of the greatest variance is one that two terms of the kernel have in common.
_NO_VARIANCE = 1e-13
_LEAF_ROWS = 32


@dataclass(frozen=True, eq=False)
class Coordinates:
    """In length scales, along principal axes, which a tree splits best. A cycle counts only if nothing else does."""

    leaves: list[Kernel]
    origin: Array
    axes: Array

    @classmethod
    def of(cls, kernel: Kernel, inputs: Array) -> "Coordinates":
        radial = [leaf for leaf in kernel.leaves() if leaf.is_radial]
        leaves, sample = (
            [leaf for leaf in radial if not leaf.n_periods] or radial,
            inputs[:: len(inputs) // _SAMPLED_ROWS + 1],
        )
        # With the extremes, so that an input which is nearly always the same keeps its axis.
        sample = np.vstack([sample, inputs[inputs.argmin(axis=0)], inputs[inputs.argmax(axis=0)]])
        parts = [leaf.coordinates(sample, inputs[0]) for leaf in leaves]
        folding = block_diag(*(_folding(leaf, part.shape[1]) for leaf, part in zip(leaves, parts, strict=True)))
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(np.hstack(parts) @ folding, rowvar=False)))
        return cls(leaves, inputs[0], folding @ axes[:, variances >= _NO_VARIANCE * variances[-1]])

    def __call__(self, points: Array) -> Array:
        placed = np.empty((len(points), self.axes.shape[1]))
        for rows in blocks(len(points), _BLOCK_ENTRIES // len(self.axes)):
            placed[rows] = np.hstack([leaf.coordinates(points[rows], self.origin) for leaf in self.leaves]) @ self.axes
        return placed


def _folding(leaf: Kernel, width: int) -> Array:
    if leaf.reads != "categories" or width <= _CATEGORY_AXES:
        return np.eye(width)
    directions = np.random.default_rng(0).standard_normal((width, _CATEGORY_AXES))
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))


class Tree:
    """Over some rows, which it knows by their numbers."""

    def __init__(self, placed: Array, rows: Indices) -> None:
        from scipy.spatial import cKDTree

        self.rows, self._tree = rows, cKDTree(placed, _LEAF_ROWS, balanced_tree=False, compact_nodes=False)

    def nearest(self, placed: Array, count: int, slack: float = 0.0) -> tuple[Array, Indices]:
        """Distances and rows, nearest first, of `count` or all. With slack, a row may be that share too far off."""
        ranks = np.arange(1, min(count, len(self.rows)) + 1)
        distances, places = self._tree.query(placed, ranks, slack, workers=cores() if len(placed) > 64 else 1)
        # A point so far out that its distances overflow has no nearest rows, and any will do.
        return distances, self.rows[np.where(places < len(self.rows), places, ranks - 1)]


class Near(NamedTuple):
    """For each point, the nearest rows first: how far off each is, and its number, batch, noise, targets and inputs."""

    distances: Array
    table: Array

    @classmethod
    def of(cls, problem: Problem, distances: Array, rows: Indices) -> "Near":
        part, flat = problem.part(rows.ravel()), rows.ravel()
        batches = flat if part.batches is None else part.batches
        table = np.column_stack([flat, batches, part.noise + np.zeros(len(flat)), part.targets, part.inputs])
        return cls(distances, table.reshape(*rows.shape, -1))

    @property
    def rows(self) -> Array:
        return self.table[:, :, 0]

    @property
    def noise(self) -> Array:
        return self.table[:, :, 2]

    def first(self, count: int) -> "Near":
        """The nearest so many, where they are not in order."""
        order = np.argsort(self.distances, axis=1, kind="stable")[:, :count]
        points = np.arange(len(order))[:, None]
        return Near(self.distances[points, order], self.table[points, order])

    def beside(self, other: "Near") -> "Near":
        return Near(np.hstack([self.distances, other.distances]), np.hstack([self.table, other.table]))


def problem_of(table: Array, whole: Problem) -> Problem:
    """Of rows as `Near` holds them."""
    batches = None if whole.batches is None else table[:, 1].astype(np.int64)
    targets, inputs = table[:, 3 : -whole.n_inputs], np.ascontiguousarray(table[:, -whole.n_inputs :])
    return Problem(whole.kernel, inputs, targets, table[:, 2], batches, whole.batch_noise)


def shuffled(n_rows: int) -> Indices:
    """An order in which every run of rows is spread evenly over all of them. It never changes."""
    return np.argsort(np.arange(n_rows) * ((5**0.5 - 1) / 2) % 1.0, kind="stable")
