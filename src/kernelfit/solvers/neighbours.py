"""An approximate answer for rough data, which low rank cannot follow: each point is predicted from rows near it."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from kernelfit import engines, progress
from kernelfit.arrays import Array, Indices, blocks
from kernelfit.solvers import lapack, vecchia
from kernelfit.solvers.dense import system
from kernelfit.solvers.interface import (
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
from kernelfit.solvers.nearest import Coordinates, Near, Tree, problem_of, shuffled
from kernelfit.solvers.scattered import Scattered
from kernelfit.threads import spread

# The numbers of nearest rows that are tried, and the fall in variance for which the next is worth its time.
COUNTS, _WORTHWHILE, _TRIED_POINTS = (40, 70, 110, 160), 0.015, 128
# From each thinner tier of rows, so that a point in a gap hears from all its sides.
_FAR_COUNT, _MOST_HALVINGS = 20, 8
# Up to here every row is a neighbour.
WHOLE_ROWS = 256
_MEASURED_ROWS, _UNFADED = 20_000, 0.25
# Against the kernel's variance, the noise of a row that has faded.
_DROWNED = 1e12
_SOLVED_PAIRS, _JOINT_ROWS, _REMEMBERED = 200_000, 2500, 4


class Neighbours(Solver):
    name = "neighbours"
    exact = False
    takes_batches = True
    on_cluster = True

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        leaves = list(problem.kernel.leaves())
        if not any(leaf.is_radial for leaf in leaves) or any(leaf.diffusion is not None for leaf in leaves):
            return Declined("declined_neighbours")
        return Cost(1e4 * problem.n_rows, 8 * len(problem.inputs) * (3 * problem.n_inputs + 20))

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        is_rough = budget.is_sweep and problem.n_rows > WHOLE_ROWS
        return (
            NeighbourPosterior(problem, COUNTS[0], dimension=_dimension(problem))
            if is_rough
            else NeighbourPosterior.of(problem)
        )

    def objective(self, template: Problem) -> Objective:
        """The template's length scales choose the neighbours once, or the objective would jump as they change."""
        return partial(vecchia.total_terms, batches=vecchia.ordered(template), for_gradient=True)


@dataclass(frozen=True, eq=False)
class NeighbourPosterior(Posterior):
    """A point is given its `count` nearest rows, and a few more from each tier into which the `coarse` rows fall.

    The farther rows of each kind count as noisier, and without limit as they are about to be replaced by others. So the
    curve has no step where the set of neighbours changes.
    """

    tag: ClassVar[str] = "neighbours"
    _looked_up_entries: ClassVar[int] = 3_000_000

    problem: Problem = field(repr=False)
    count: int
    coarse: Indices = field(repr=False, default_factory=lambda: np.empty(0, dtype=np.int64))
    dimension: float = 2.0

    @staticmethod
    def of(problem: Problem) -> "NeighbourPosterior":
        if problem.n_rows <= WHOLE_ROWS:
            return NeighbourPosterior(problem, WHOLE_ROWS)
        dimension = _dimension(problem)
        n_coarse = min(problem.n_rows // _thinning(dimension), len(problem.inputs))
        if isinstance(problem, Scattered):
            return ScatteredNeighbours(problem, COUNTS[-1], np.arange(n_coarse), dimension)
        order = shuffled(problem.n_rows)
        most = NeighbourPosterior(problem, COUNTS[-1], order[:n_coarse], dimension)
        rows = order[-_TRIED_POINTS:]
        spreads = (
            most._predicted(problem.inputs[rows], rows, count)[:, 0] + problem.part(rows).noise for count in COUNTS
        )
        logs = [float(np.log(each).mean()) for each in spreads]
        enough = replace(
            most, count=next(count for count, own in zip(COUNTS, logs, strict=True) if own < min(logs) + _WORTHWHILE)
        )
        vars(enough).update(_coordinates=most._coordinates, _tiers=most._tiers, _fine=most._fine)
        return enough

    @property
    def variance_flops(self) -> float:
        return 1e3 * self.count**2 + 1e6

    def mean(self, points: Array) -> Array:
        return self._remembered(points)[:, 1:].copy()

    def variance(self, points: Array) -> Array:
        return self._remembered(points)[:, 0].copy()

    def covariance(self, left: Array, right: Array) -> Array:
        """From the rows nearest to all the points together, so that a draw is one smooth curve."""
        points, kernel = np.vstack([left] if right is left else [left, right]), self.problem.kernel
        count, placed = max(_JOINT_ROWS // len(points), 2), self._coordinates(points)
        far = (Near.of(self.problem, *tier.nearest(placed, count // 4 + 1)) for tier in self._tiers)
        table = np.hstack([near.table for near in (self._nearest(placed, min(count, 4 * self.count)), *far)])
        part = problem_of(np.unique(table.reshape(-1, table.shape[2]), axis=0), self.problem)
        factor = lapack.factorise(system(part))
        first, second = (lapack.whiten(factor, engines.block(kernel, each, part.inputs)) for each in (left, right))
        return np.asarray(engines.block(kernel, left, right) - first @ second.T)

    def likelihood_terms(self) -> LikelihoodTerms:
        return self._terms

    def row_coefficients(self, problem: Problem, rows: Indices) -> Array:
        """The figure, the workbook and the model file each ask for them, so they are kept."""
        if problem.batches is not None and problem.n_rows == self.problem.n_rows:
            return self.leave_one_out(problem, rows)[0]
        if problem is not self.problem:
            return super().row_coefficients(problem, rows)
        unknown = rows[np.isnan(self._coefficients[rows, 0])]
        self._coefficients[unknown] = super().row_coefficients(problem, unknown)
        return self._coefficients[rows]

    def leave_one_out(self, problem: Problem, rows: Indices) -> tuple[Array, Array]:
        part = problem.part(rows)
        predicted = self._predicted(part.inputs, rows, self.count)
        precisions = 1 / (predicted[:, 0] + part.noise)
        return (part.targets - predicted[:, 1:]) * precisions[:, None], precisions

    def diagnostics(self) -> Diagnostics:
        table = self._neighbourhoods(self.problem.inputs[:1], None, self.count)[0, :-1]
        part = problem_of(table, self.problem)
        residual = relative_residual(part, lapack.solve(lapack.factorise(system(part)), part.targets), len(table))
        notes = (f"Each prediction uses {len(table)} rows around it; the residual is that of one such system.",)
        return Diagnostics(self.tag, residual, 0.0, "estimate", "estimate", "estimate", notes=notes)

    @cached_property
    def _coordinates(self) -> Coordinates:
        return Coordinates.of(self.problem.kernel, self.problem.inputs)

    @cached_property
    def _fine(self) -> Tree:
        rows = np.delete(np.arange(self.problem.n_rows), self.coarse)
        return Tree(self._coordinates(self.problem.inputs[rows]), rows)

    @cached_property
    def _tiers(self) -> list[Tree]:
        tiers, rows = [], self.coarse
        while len(rows):
            thinner = len(rows) // _thinning(self.dimension) if len(rows) > _FAR_COUNT else 0
            tiers.append(Tree(self._coordinates(self.problem.inputs[rows[thinner:]]), rows[thinner:]))
            rows = rows[:thinner]
        return tiers

    @cached_property
    def _coefficients(self) -> Array:
        return np.full(self.problem.targets.shape, np.nan)

    @cached_property
    def _last(self) -> list[tuple[Array, Array]]:
        return []

    def _remembered(self, points: Array) -> Array:
        """Means and variances are asked for in turn, and one solve gives both."""
        for known, predicted in self._last.copy():
            if np.array_equal(known, points):
                return predicted
        predicted = self._predicted(points, None, self.count)
        self._last[:] = [(points.copy(), predicted), *self._last[: _REMEMBERED - 1]]
        return predicted

    def _nearest(self, placed: Array, count: int) -> Near:
        return Near.of(self.problem, *self._fine.nearest(placed, count))

    def _neighbourhoods(self, points: Array, own: Indices | None, count: int) -> Array:
        """For each point the rows that it is given, and last itself. Points that are rows have `own` numbers."""
        placed, spare, scale, tables = self._coordinates(points), 1 if own is None else 2, self.problem.scale, []
        far = [Near.of(self.problem, *tier.nearest(placed, _FAR_COUNT + spare)) for tier in self._tiers]
        for near, wanted in [(self._nearest(placed, count + spare), count), *((each, _FAR_COUNT) for each in far)]:
            if own is not None:
                is_own = near.rows == own[:, None]
                near.distances[is_own], near.noise[is_own] = np.inf, _DROWNED * scale
                near = near.first(wanted + 1) if near.rows.shape[1] > wanted + 1 else near
            if near.rows.shape[1] > wanted and np.isfinite(near.distances[:, : wanted + 1]).all():
                near.noise[:, :wanted] = _faded(
                    near.noise[:, :wanted], near.distances[:, : wanted + 1], scale, self.dimension
                )
                near = Near(near.distances[:, :wanted], near.table[:, :wanted])
            tables.append(near.table)
        itself = np.zeros((len(points), 1, tables[0].shape[2]))
        # A new point is in no batch. Its noise only keeps the system definite, and is taken off again.
        itself[:, 0, 1] = -1 if own is None or self.problem.batches is None else self.problem.batches[own]
        itself[:, 0, 2], itself[:, 0, -points.shape[1] :] = scale, points
        return np.hstack([*tables, itself])

    def _predicted(self, points: Array, own: Indices | None, count: int) -> Array:
        """The variance in the first column, and the means after it."""
        problem, predicted = self.problem, np.empty((len(points), 1 + self.problem.targets.shape[1]))
        shared = problem.batch_noise if own is None and problem.batches is not None else 0.0

        def solve(tables: Array) -> Array:
            groups = problem_of(tables.reshape(-1, tables.shape[2]), problem)
            deviations, whitened, _ = vecchia.conditionals(groups, tables.shape[1], 1)
            return np.hstack([np.maximum(deviations**2 - problem.scale - shared, 0.0), -whitened[:, 0] * deviations])

        parts = list(blocks(len(points), self._looked_up_entries // (count * (problem.n_inputs + 5))))
        for rows in progress.track("predict", parts, len(parts)) if len(parts) > 1 else parts:
            tables = self._neighbourhoods(points[rows], None if own is None else own[rows], count)
            some = [tables[each] for each in blocks(len(tables), 2 * _SOLVED_PAIRS // tables.shape[1] ** 2)]
            predicted[rows] = np.vstack(list(spread(solve, some, len(some) > 1)))
        return predicted

    @cached_property
    def _terms(self) -> LikelihoodTerms:
        """On a cluster, its sample stands for all the rows."""
        local, share = self.problem.part(slice(None)), self.problem.n_rows / len(self.problem.inputs)
        quadratic, log_determinant, _ = vecchia.total_terms(local, vecchia.ordered(local), for_gradient=False)
        return LikelihoodTerms(share * quadratic, share * log_determinant)


def _faded(noise: Array, distances: Array, scale: float, dimension: float) -> Array:
    """The last distance is that of the first row which is left out.

    Rows fade from the radius that would hold a quarter of them. In a gap all are about as far, and so fade together,
    and thinner tiers take over. How much noise silences a row depends on how well the others foretell it, which is
    between its own noise and the kernel's variance. So the noise climbs through that range by equal factors.
    """
    # The last distance alone would jerk each time that another row became the last.
    outer = distances[:, -max(noise.shape[1] // 5, 1) :].mean(axis=1, keepdims=True)
    inner = outer * _UNFADED ** (1 / dimension)
    squares = np.square(((distances[:, :-1] - inner) / (outer - inner + 1e-300)).clip(0, 1))
    climbed = noise * (1 + scale / noise) ** (squares**2) / np.maximum(1 - squares, 1 / _DROWNED) ** 2
    return np.asarray(np.minimum(climbed, np.maximum(noise, _DROWNED * scale)))


def _thinning(dimension: float) -> int:
    """From one tier to the next, the rows are twice as far apart."""
    return round(2 ** min(dimension, _MOST_HALVINGS))


def _dimension(problem: Problem) -> float:
    """That in which the rows lie, by how fast the distance to them grows with their number. At least 2."""
    inputs = problem.inputs[:: len(problem.inputs) // _MEASURED_ROWS + 1]
    placed = Coordinates.of(problem.kernel, inputs)(inputs)
    distances = Tree(placed, np.arange(len(placed))).nearest(placed[:: len(placed) // _TRIED_POINTS + 1], 81)[0]
    growth = np.median(np.log((distances[:, 80] + 1e-300) / (distances[:, 20] + 1e-300)))
    return float(np.clip(np.log(4) / (growth or np.inf), 2, max(placed.shape[1], 2)))


class ScatteredNeighbours(NeighbourPosterior):
    """The coarse rows are the first of the sample. Each worker finds the nearest of the others in its partitions."""

    # Each look-up is a pass over the table.
    _looked_up_entries = 12_000_000
    problem: Scattered

    def gathered(self) -> NeighbourPosterior:
        """With all its rows here, as a model file needs them."""
        return NeighbourPosterior(self.problem.gathered(len(self.coarse)), self.count, self.coarse, self.dimension)

    def _nearest(self, placed: Array, count: int) -> Near:
        work = partial(_nearest_in, self._coordinates, placed, count)
        found: Near = self.problem.over_partitions(work, partial(_merged, count), len(self.coarse))
        return found


def _nearest_in(coordinates: Coordinates, placed: Array, count: int, part: Problem) -> Near:
    return Near.of(part, *Tree(coordinates(part.inputs), np.arange(part.n_rows)).nearest(placed, count))


def _merged(count: int, first: Near, second: Near) -> Near:
    return first.beside(second).first(count)
