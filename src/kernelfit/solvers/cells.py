"""Neighbours by cells of space. A cell's points share one solve, and so can afford many more rows.

The mean would step between cells, so this serves for variances beside an exact mean. It is also the rule of a model
file of version 1, whose scores and calibration hold for no other.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kernelfit import engines
from kernelfit.arrays import Array, Indices, blocks, members_of
from kernelfit.solvers import lapack
from kernelfit.solvers.dense import system
from kernelfit.solvers.neighbours import COUNTS, NeighbourPosterior
from kernelfit.threads import spread

_CELL_ROWS, _SOLVED_POINTS = 96, 4000


@dataclass(frozen=True, eq=False)
class CellPosterior(NeighbourPosterior):
    """Space is cut into cells. All points of a cell are given its rows, and the `count` nearest to its centre."""

    count: int = 640

    def _placed(self, points: Array) -> Array:
        return np.hstack([leaf.coordinates(points, self.problem.inputs[0]) for leaf in self._coordinates.leaves])

    @cached_property
    def _cells(self) -> tuple[Any, list[Indices], Any]:
        """A tree of the rows, the rows of each cell, and a tree of the cells' centres."""
        from scipy.spatial import cKDTree

        def leaves(node: Any) -> Iterator[Indices]:
            if node.lesser is None:
                # Equal rows cannot be split, and may be many.
                yield from np.array_split(node.indices, -(-node.children // _CELL_ROWS))
            else:
                yield from (*leaves(node.lesser), *leaves(node.greater))

        tree = cKDTree(self._placed(self.problem.inputs), leafsize=_CELL_ROWS)
        cells = list(leaves(tree.tree))
        return tree, cells, cKDTree([tree.data[rows].mean(axis=0) for rows in cells])

    def _predicted(self, points: Array, own: Indices | None, count: int) -> Array:
        if own is not None or not len(points):
            return super()._predicted(points, own, COUNTS[-1])
        (tree, cells, centres), kernel = self._cells, self.problem.kernel
        cell_of, predicted = (
            centres.query(self._placed(points))[1],
            np.empty((len(points), 1 + self.problem.targets.shape[1])),
        )

        def solve(chosen: Indices) -> None:
            cell = cell_of[chosen[0]]
            part = self.problem.part(np.union1d(tree.query(centres.data[cell], min(count, tree.n))[1], cells[cell]))
            factor = lapack.factorise(system(part))
            targets = lapack.whiten(factor, part.targets.T.copy()).T
            for some in (chosen[rows] for rows in blocks(len(chosen), _SOLVED_POINTS)):
                whitened = lapack.whiten(factor, engines.block(kernel, points[some], part.inputs))
                variances = np.maximum(kernel.diagonal(points[some]) - np.square(whitened).sum(axis=1), 0.0)
                predicted[some] = np.column_stack([variances, whitened @ targets])

        list(spread(solve, members_of(cell_of)))
        return predicted
