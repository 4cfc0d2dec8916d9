"""An approximate answer for rough data, which low rank cannot follow: each cell of space uses the rows near it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from kernelfit import engines, progress
from kernelfit.arrays import Array, Indices, members_of
from kernelfit.solvers import lapack, vecchia
from kernelfit.solvers.dense import system
from kernelfit.solvers.interface import (
    EVALUATIONS,
    Budget,
    Cost,
    Declined,
    Diagnostics,
    LikelihoodTerms,
    Objective,
    Posterior,
    Problem,
    Solver,
    relative_residual,
)
from kernelfit.threads import spread

CELL_ROWS, NEIGHBOURS = 96, 640
# Parameters show in a row's nearest neighbours, so learning needs fewer than prediction does.
_LEARNING_NEIGHBOURS = 320


class Neighbours(Solver):
    name = "neighbours"
    exact = False
    takes_batches = True

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        if not any(leaf.is_radial for leaf in problem.kernel.leaves()):
            return Declined("declined_neighbours")
        return Cost(problem.n_rows / CELL_ROWS * NEIGHBOURS**3, 8 * problem.n_rows * (3 * problem.n_inputs + 20))

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        return NeighbourPosterior(problem)

    def learning_flops(self, problem: Problem) -> float | None:
        return 3 * _LEARNING_NEIGHBOURS**3 / CELL_ROWS

    def objective(self, template: Problem) -> Objective:
        """The template's length scales choose the neighbours once, or the objective would jump as they change."""
        blocks = NeighbourPosterior(template).blocks(_LEARNING_NEIGHBOURS)
        engine = engines.engine_for(template.kernel, EVALUATIONS * _LEARNING_NEIGHBOURS * template.n_rows)
        return partial(vecchia.likelihood_terms, blocks=blocks, engine=engine, for_gradient=True)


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

    def likelihood_terms(self) -> LikelihoodTerms:
        return self._terms

    def leave_one_out(self, problem: Problem, rows: Indices) -> tuple[Array, Array]:
        """Within the neighbourhood of each row's own cell."""
        coefficients, precisions = np.empty((len(rows), problem.targets.shape[1])), np.empty(len(rows))

        def one(chosen: Indices) -> None:
            cell = int(self._cell_of[rows[chosen[0]]])
            near, factor = self._factor(self._neighbourhood(cell))
            self._solved[cell] = near, lapack.solve(factor, problem.targets[near])
            places = np.searchsorted(near, rows[chosen])
            units = (places[:, None] == np.arange(len(near))).astype(np.float64)
            coefficients[chosen] = self._solved[cell][1][places]
            precisions[chosen] = np.square(lapack.whiten(factor, units)).sum(axis=1)

        groups = members_of(self._cell_of[rows])
        list(progress.track("validate", spread(one, groups, len(groups) > 1), len(groups)))
        return coefficients, precisions

    def blocks(self, neighbours: int) -> list[vecchia.Block]:
        found = []
        for cell, own in enumerate(self._cells):
            near = self._neighbourhood(cell, neighbours)
            found.append(vecchia.Block(np.concatenate([near[self._cell_of[near] < cell], own]), len(own)))
        return found

    def diagnostics(self) -> Diagnostics:
        rows, factor = self._factor(self._neighbourhood(0))
        part = self.problem.part(rows)
        residual = relative_residual(part, lapack.solve(factor, part.targets), len(rows))
        notes = (f"Each prediction uses the {len(rows)} rows around it; the residual is that of one such system.",)
        return Diagnostics(self.tag, residual, 0.0, "estimate", "estimate", "estimate", notes=notes)

    def _embed(self, points: Array) -> Array:
        """Coordinates in which distance is in length scales. A cycle counts only if nothing else does."""
        radial = [leaf for leaf in self.problem.kernel.leaves() if leaf.is_radial]
        acyclic = [leaf for leaf in radial if not leaf.n_periods]
        return np.hstack([leaf.coordinates(points, self.problem.inputs[0]) for leaf in acyclic or radial])

    @cached_property
    def _engine(self) -> engines.Engine:
        return engines.engine_for(self.problem.kernel, NEIGHBOURS * self.problem.n_rows)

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
    def _cell_of(self) -> Indices:
        cell_of = np.empty(self.problem.n_rows, dtype=np.int64)
        cell_of[np.concatenate(self._cells)] = np.repeat(np.arange(len(self._cells)), list(map(len, self._cells)))
        return cell_of

    @cached_property
    def _centres_tree(self) -> Any:
        return type(self._rows_tree)([self._rows_tree.data[rows].mean(axis=0) for rows in self._cells])

    @cached_property
    def _solved(self) -> dict[int, tuple[Indices, Array]]:
        return {}

    def _neighbourhood(self, cell: int, count: int = NEIGHBOURS) -> Indices:
        nearest = self._rows_tree.query(self._centres_tree.data[cell], min(count, self.problem.n_rows))[1]
        return np.union1d(nearest, self._cells[cell])

    def _factor(self, rows: Indices) -> tuple[Indices, Array]:
        part = self.problem.part(rows)
        return rows, lapack.factorise(system(part, self._engine.gram(part.kernel, part.inputs)))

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
    def _terms(self) -> LikelihoodTerms:
        return vecchia.likelihood_terms(self.problem, self.blocks(NEIGHBOURS), self._engine, for_gradient=False)
