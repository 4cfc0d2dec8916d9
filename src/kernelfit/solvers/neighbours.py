"""An approximate answer for rough data, which low rank cannot follow: each cell of space uses the rows near it.

The likelihood is Vecchia's, by blocks: each cell given those of its neighbours that come earlier.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from kernelfit import engines, progress
from kernelfit.arrays import Array, Indices, members_of
from kernelfit.engines.expression import FamilyNode, bind
from kernelfit.kernels import Periodic, Radial
from kernelfit.solvers import lapack
from kernelfit.solvers.dense import system
from kernelfit.solvers.interface import (
    Budget,
    Cost,
    Declined,
    Diagnostics,
    Evidence,
    Posterior,
    Problem,
    Solver,
    relative_residual,
)
from kernelfit.threads import spread

CELL_ROWS, NEIGHBOURS = 96, 640


class Neighbours(Solver):
    name = "neighbours"
    exact = False

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        if not any(isinstance(leaf, Radial) for leaf in problem.kernel.leaves()):
            return Declined("declined_neighbours")
        return Cost(problem.n_rows / CELL_ROWS * NEIGHBOURS**3, 8 * problem.n_rows * (3 * problem.n_inputs + 20))

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        return NeighbourPosterior(problem)


@dataclass(frozen=True, eq=False)
class NeighbourPosterior(Posterior):
    """Cells are solved when a point in them is first asked about."""

    tag: ClassVar[str] = "neighbours"

    problem: Problem = field(repr=False)

    def mean(self, points: Array) -> Array:
        return self._by_cell(points, with_variance=False)[:, 1:]

    def variance(self, points: Array) -> Array:
        return self._by_cell(points, with_variance=True)[:, 0]

    def covariance(self, left: Array, right: Array) -> Array:
        """From the rows nearest to all the points together, so that draws are smooth across cells."""
        embedded, kernel = self._embed(np.vstack([left, right])), self.problem.kernel
        count = min(max(4000 // len(embedded), 2), self.problem.n_rows)
        part = self.problem.part(np.unique(self._rows_tree.query(embedded, count)[1]))
        factor = lapack.factorise(system(part))
        first, second = (lapack.whiten(factor, engines.block(kernel, each, part.inputs)) for each in (left, right))
        return np.asarray(engines.block(kernel, left, right) - first @ second.T)

    def evidence(self) -> Evidence:
        return self._evidence

    def diagnostics(self) -> Diagnostics:
        rows, factor = self._factor(self._neighbourhood(0))
        part = self.problem.part(rows)
        residual = relative_residual(part, lapack.solve(factor, part.targets), len(rows))
        notes = (f"Each prediction uses the {len(rows)} rows around it; the residual is that of one such system.",)
        return Diagnostics(self.tag, residual, 0.0, "estimate", "estimate", "estimate", notes=notes)

    def _embed(self, points: Array) -> Array:
        """Coordinates in which distance is in length scales. A cycle counts only if nothing else does."""
        anchor = self.problem.inputs[:1]
        leaves = bind(self.problem.kernel, points, anchor, engines.NUMPY.evaluator).leaves()
        radial = [leaf for leaf in leaves if isinstance(leaf, FamilyNode) and isinstance(leaf.family, Radial)]
        return np.hstack(
            [
                leaf.evaluator.left
                for leaf in [each for each in radial if not isinstance(each.family, Periodic)] or radial
            ]
        )

    @cached_property
    def _rows_tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self._embed(self.problem.inputs), leafsize=CELL_ROWS)

    @cached_property
    def _cells(self) -> list[Indices]:
        def leaves(node: Any) -> Iterator[Indices]:
            if node.lesser is None:
                # Equal rows cannot be split, and may be many.
                yield from np.array_split(node.indices, -(-node.children // CELL_ROWS))
            else:
                yield from (*leaves(node.lesser), *leaves(node.greater))

        return list(leaves(self._rows_tree.tree))

    @cached_property
    def _centres_tree(self) -> Any:
        return type(self._rows_tree)([self._rows_tree.data[rows].mean(axis=0) for rows in self._cells])

    @cached_property
    def _solved(self) -> dict[int, tuple[Indices, Array]]:
        return {}

    def _neighbourhood(self, cell: int) -> Indices:
        nearest = self._rows_tree.query(self._centres_tree.data[cell], min(NEIGHBOURS, self.problem.n_rows))[1]
        return np.union1d(nearest, self._cells[cell])

    def _factor(self, rows: Indices) -> tuple[Indices, Array]:
        part = self.problem.part(rows)
        engine = engines.engine_for(part.kernel, NEIGHBOURS * self.problem.n_rows)
        return rows, lapack.factorise(system(part, engine.gram(part.kernel, part.inputs)))

    def _by_cell(self, points: Array, with_variance: bool) -> Array:
        """The variance in the first column, and the means after it."""
        problem, result = self.problem, np.zeros((len(points), 1 + self.problem.targets.shape[1]))
        if not len(points):
            return result
        cell_of, solved = self._centres_tree.query(self._embed(points))[1], self._solved

        def one(chosen: Indices) -> None:
            cell = int(cell_of[chosen[0]])
            if with_variance or cell not in solved:
                rows, factor = self._factor(self._neighbourhood(cell))
                solved[cell] = rows, lapack.solve(factor, problem.targets[rows])
            rows, coefficients = solved[cell]
            for some in np.array_split(chosen, len(chosen) // 4000 + 1):
                across = engines.block(problem.kernel, points[some], problem.inputs[rows])
                result[some, 1:] = across @ coefficients
                if with_variance:
                    explained = np.square(lapack.whiten(factor, across)).sum(axis=1)
                    result[some, 0] = np.maximum(problem.kernel.diagonal(points[some]) - explained, 0.0)

        groups = members_of(cell_of)
        list(progress.track("predict", spread(one, groups, len(groups) > 1), len(groups)))
        return result

    @cached_property
    def _evidence(self) -> Evidence:
        cell_of = np.empty(self.problem.n_rows, dtype=np.int64)
        cell_of[np.concatenate(self._cells)] = np.repeat(np.arange(len(self._cells)), list(map(len, self._cells)))

        def one(cell: int) -> tuple[Array, float]:
            near, own = self._neighbourhood(cell), self._cells[cell]
            rows, factor = self._factor(np.concatenate([near[cell_of[near] < cell], own]))
            whitened = lapack.whiten(factor, self.problem.targets[rows].T)[:, -len(own) :]
            return whitened @ whitened.T, lapack.log_determinant(factor[-len(own) :, -len(own) :])

        count = self._centres_tree.n
        quadratics, logs = zip(*progress.track("solve", spread(one, range(count)), count), strict=True)
        return Evidence(np.sum(quadratics, axis=0), sum(logs))
