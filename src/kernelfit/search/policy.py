"""Every number of rows at which the search changes its effort, and which solver may serve.

The steps are the same at every size. Tests lower these numbers to send small tables down each way.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from kernelfit.data.columns import Column
from kernelfit.data.dataset import Dataset
from kernelfit.solvers import planner
from kernelfit.solvers.interface import Budget, Cost, Problem


@dataclass(frozen=True)
class Policy:
    # Choosing an experiment needs a model at every step, and no scores.
    tries_every_move: bool = True
    validates: bool = True

    # The fewest readings from which each can be told from chance.
    least_readings: int = 3
    # Along a lone input, where a log scale may make a straight line, and among several.
    transform_readings: tuple[int, int] = (4, 6)
    outlier_readings: int = 8
    warp_sites: int = 8
    adaptive_sites: int = 8
    cycle_sites: int = 12
    scan_sites: int = 20
    backtest_sites: int = 24
    # From here the readings along a lone input are a dense scan, in which a real feature would span several.
    dense_sites: int = 50
    varying_noise_readings: int = 20
    # Along a lone input the noise gets a knot for each so many readings, up to the second number.
    readings_per_knot: int = 25
    most_knots: int = 6
    # Up to here an outlier inflates every error bar, and so stands out less.
    masking_readings: int = 40
    # With fewer independent units than this, held-out errors may hardly narrow the error bars.
    narrowing_units: int = 400
    # At this many sites held-out error counts as much as evidence, and rivals' scores begin to spread with the rows.
    balance_sites: int = 150
    # Below this, fits spend their time in Python, and threads only get in each other's way.
    threaded_sites: int = 150

    # From the first number of inputs, projections and subsets of them are rivals. Past the second, no model has a
    # length scale for each.
    many_inputs: int = 25
    wide_inputs: int = 100
    # Repeated scans are sought by the distance between each two rows.
    scanned_rows: int = 5000

    # Models are compared on at most this many sites.
    search_sites: int = 400
    # Up to here every site is learned from, and learning is repeated without each fold.
    nested_sites: int = 1200
    halved_units: int = 700
    # Beyond, dense learning takes this share of the sites, up to a limit for one input and one for several.
    learning_share: float = 0.65
    learning_sites: tuple[int, int] = (1000, 1000)
    # Among several inputs, groups of neighbours are learned from. These many sites may be kept back, to be scored.
    unlearned_sites: int = 2000
    # A metric mixes the inputs if it has so many sites for each of its entries, and no more than so many inputs.
    sites_per_mixing: int = 5
    mixed_inputs: int = 40
    # Rivals that are dear to solve are first compared on so many sites.
    probe_sites: int = 1500
    # One that beats neighbours even there is learned exactly on so many, if they are at least this share of all.
    polished_sites: int = 2400
    polished_share: float = 0.25
    # Low rank gets this many operations for a pass, until it has shown that it beats neighbours.
    rival_flops: float = 2e10
    # A solver that learns in linear time then gets the sites that so many operations pay for, if those are more.
    learning_flops: float = 6.5e9
    period_sites: int = 100_000
    scored_readings: int = 10_000
    # Neighbours take a solve for each.
    readings_scored_by_neighbours: int = 3000
    # Where holding rows out takes a solve of its own, folds are added until they hold this many units.
    scored_units: int = 100
    # The finalists for up to each number of sites. Small tables gain most from many, and each costs a solve.
    finalists: tuple[tuple[float, int], ...] = ((60, 8), (120, 6), (399, 4), (math.inf, 3))
    # Beside tailored rivals, further variations on one model add nothing.
    tailored_finalists: tuple[tuple[float, int], ...] = ((60, 5), (120, 4), (math.inf, 3))
    members: tuple[tuple[float, int], ...] = ((6000, 3), (math.inf, 2))
    adaptive_members: tuple[tuple[float, int], ...] = ((20_000, 4), (200_000, 2), (math.inf, 1))
    # An exact solver is quick within either of these: in all, or for each site. Otherwise approximations compete.
    quick_flops: float = 4.5e10
    quick_flops_per_site: float = 2e5

    def is_nested(self, data: Dataset) -> bool:
        return data.n_sites <= self.nested_sites

    def is_dense(self, data: Dataset) -> bool:
        """Among several inputs it takes a large table for every row to have close neighbours."""
        return data.n_sites >= self.dense_sites if len(data.columns) == 1 else not self.is_nested(data)

    def are_spectra(self, columns: Sequence[Column], n_rows: int) -> bool:
        is_wide = len(columns) >= self.many_inputs and n_rows <= self.scanned_rows
        return is_wide and all(column.kind == "number" for column in columns)

    def is_threaded(self, data: Dataset) -> bool:
        return data.n_sites >= self.threaded_sites

    def n_learning_sites(self, data: Dataset) -> int:
        if self.is_nested(data):
            return data.n_sites
        return min(int(self.learning_share * data.n_sites), self.learning_sites[len(data.columns) > 1])

    def mixes(self, data: Dataset, n_inputs: int) -> bool:
        return 1 < n_inputs <= self.mixed_inputs and data.n_sites >= self.sites_per_mixing * n_inputs**2

    def n_baseline_sites(self, data: Dataset) -> int:
        return data.n_sites if self.is_nested(data) else self.search_sites

    def n_folds(self, data: Dataset) -> int:
        """For learning again. Once half of the units pin the parameters down, more would only cost time."""
        return 2 if data.n_units >= self.halved_units else 5

    def n_knots(self, data: Dataset) -> int:
        has_one_input = sum(column.span > 0 for column in data.columns) == 1
        return max(min(data.n_readings // self.readings_per_knot, self.most_knots), 2) if has_one_input else 2

    def n_finalists(self, data: Dataset, has_tailored: bool) -> int:
        counts = self.tailored_finalists if has_tailored else self.finalists
        return next(count for most, count in counts if data.n_sites <= most)

    def n_members(self, data: Dataset) -> int:
        return next(count for most, count in self.members if data.n_sites <= most)

    def n_adaptive(self, data: Dataset) -> int:
        return next(count for most, count in self.adaptive_members if data.n_sites <= most)

    def least_weight(self, data: Dataset) -> float:
        """Each member slows every prediction in proportion to the rows, so a large table keeps no slight one."""
        return 0.01 if self.is_nested(data) else 0.15

    def learning_flatters(self, data: Dataset, n_parameters: int) -> bool:
        """Whether scoring the rows that were learned from would lower the RMSE by more than its standard error.

        Each parameter lowers it by about one part in the number of sites.
        """
        return n_parameters / data.n_sites > 1 / math.sqrt(2 * min(data.n_sites, self.scored_readings))

    def solvers(self, problem: Problem, budget: Budget, repeats: int = 1) -> list[str]:
        """An exact one if that is quick, or else both approximations: one suits smooth data and the other rough."""
        most = max(self.quick_flops, self.quick_flops_per_site * problem.n_rows)
        flops = {name: repeats * cost.flops for name, cost in planner.exact_plans(problem, budget).items()}
        if problem.batches is not None:
            # Leaving batches out takes the dense solver an inverse, and any other a solve for each fold.
            flops = {name: each * (3 if name == "dense" else 5) for name, each in flops.items()}
        # Leaving each row out takes the dense solver as long again, and the others next to nothing.
        scored = {
            name: each * (2 if name == "dense" and problem.batches is None else 1) for name, each in flops.items()
        }
        quick = sorted((name for name in flops if flops[name] < most), key=scored.__getitem__)
        able = [name for name in planner.APPROXIMATE if isinstance(planner.assess(name, problem, budget), Cost)]
        return quick[:1] or able or ["auto"]


POLICY = Policy()
