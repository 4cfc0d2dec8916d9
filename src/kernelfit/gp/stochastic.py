"""Learning on all the rows of a large table, by Adam's steps on small groups of neighbours drawn at random.

A step costs the same however many rows there are, and sees them at their real spacing.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array, Indices
from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FittedGP
from kernelfit.gp.objective import Objective, Point
from kernelfit.gp.spec import ModelSpec, ParameterSpace
from kernelfit.kernels.parameters import Role
from kernelfit.likelihoods.sites import summarise
from kernelfit.solvers import vecchia
from kernelfit.solvers.nearest import Coordinates, Tree
from kernelfit.threads import single_threaded_blas, spread


class Schedule(NamedTuple):
    """Neighbours are found anew for each round, as the length scales move."""

    size: int  # The rows of a group.
    n_own: int  # Those at its centre, which are predicted from the rest.
    n_groups: int  # In each part of a step.
    n_rounds: int
    pace: float = 1.0  # As a share of the usual rate.


# For a model that predicts from neighbours, and to add to one. And for one that uses all rows, and so sees farther.
LOCAL, FURTHER, BROAD = Schedule(64, 16, 24, 7), Schedule(64, 16, 24, 3, 0.6), Schedule(384, 256, 1, 3)
# The steps of a round, and the parts of a step, which the cores share.
_STEPS, _PARTS = 20, 2
# The share of the groups that are drawn from thinner tiers of the rows, and so show what happens over longer distances.
_FAR_SHARE, _MOST_THINNING = 0.125, 16
_SLACK = 1.0
# Of a parameter whose prior is 1 wide or more. After the second share of the steps, it falls to the third of that.
_RATE, _STEADY, _LAST_SHARE = 0.15, 0.55, 0.03
_MOMENTUM, _MEMORY = 0.8, 0.98
# Early rounds only need the direction, so each has this many times fewer rows than the next, down to the second number.
_FEWER, _LEAST_SITES = 3, 50_000
_MOST_REPLICATES = 16


def learn_from_groups(
    space: ParameterSpace, data: Dataset, starts: Sequence[Array], schedule: Schedule, seed: int
) -> FittedGP:
    """From the best of the starts, for a conjugate likelihood. Its value at the end is that of the last groups."""
    rounds, n_groups = schedule.n_rounds, schedule.n_groups
    generator, starts = np.random.default_rng(seed), [start.clip(space.lower, space.upper) for start in starts]
    place = np.arange(data.n_readings) - (np.cumsum(data.counts) - data.counts)[data.site_of]
    # Readings are in order of size, so every so-manyth of them stands for the rest.
    thinned = data.keep_readings((place + 1) % -(-data.counts[data.site_of] // _MOST_REPLICATES) == 0)
    size, order = min(schedule.size, data.n_sites), generator.permutation(data.n_sites)
    n_own = max(size * schedule.n_own // schedule.size, 1)
    terms = partial(vecchia.likelihood_terms, size=size, n_own=n_own, weight=size / n_own, for_gradient=True)

    def evaluate(at: Array, groups: Indices, with_gradient: bool = True) -> Point:
        batch = thinned.take_sites(groups.ravel())
        return Objective(space, batch, terms, weight=data.n_sites / batch.n_sites)(at, with_gradient)

    adam, vector = _Adam(space, schedule.pace), starts[0]
    points: list[Point] = []
    with single_threaded_blas():
        for round_ in progress.track("learn", range(rounds), rounds):
            rows = order[: max(data.n_sites // _FEWER ** (rounds - 1 - round_), _LEAST_SITES)]
            groups = _groups(space.spec_at(vector), data.sites, rows, (_STEPS * _PARTS * n_groups, size), generator)
            if not round_ and len(starts) > 1:
                glance = partial(evaluate, groups=groups[: _PARTS * n_groups], with_gradient=False)
                vector = min(spread(glance, starts), key=lambda point: point.value).vector
            points = []
            for step, parts in enumerate(groups.reshape(_STEPS, _PARTS, n_groups, size)):
                found = [point for point in spread(partial(evaluate, vector), parts) if np.isfinite(point.value)]
                points += found
                if found:
                    gradient = np.mean([point.gradient for point in found], axis=0)
                    vector = adam.step(vector, gradient, (round_ + step / _STEPS) / rounds)
                else:
                    vector[space.places(Role.NOISE)] += 1.0
    if not points:
        return FittedGP(space, data, Point(vector, np.inf, 0 * vector))
    # The steps scatter about the best values, and their mean lies closer.
    vector = np.mean([point.vector for point in points], axis=0)
    value, amplitude = np.mean([(point.value, point.amplitude) for point in points], axis=0).tolist()
    level = float(summarise(data, space.start.likelihood.transform).means.mean())
    return FittedGP(
        space,
        data,
        Point(vector, value, 0 * vector, amplitude, level if space.start.mean is None else space.start.mean),
    )


def _groups(
    spec: ModelSpec, sites: Array, rows: Indices, shape: tuple[int, int], generator: np.random.Generator
) -> Indices:
    """For one round: the neighbours of rows drawn at random, each group with its centre last."""
    embedded, (count, size) = spec.kernel.embed(sites[rows]), shape
    placed = Coordinates.of(spec.kernel.core, embedded)(embedded)
    # In few dimensions distances grow quickly as rows are thinned, so the tiers lie closer together.
    tiers, thinning = [len(rows)], min(2 ** (placed.shape[1] + 1), _MOST_THINNING)
    while tiers[-1] >= 2 * thinning * size:
        tiers.append(tiers[-1] // thinning)
    each = int(_FAR_SHARE * count) // max(len(tiers) - 1, 1)
    found = []
    for n_rows, n_groups in zip(tiers, [count - each * (len(tiers) - 1), *[each] * (len(tiers) - 1)], strict=True):
        tier = np.arange(n_rows) if n_rows == len(rows) else generator.choice(len(rows), n_rows, replace=False)
        found.append(Tree(placed[tier], rows[tier]).nearest(placed[generator.choice(tier, n_groups)], size, _SLACK)[1])
    return generator.permutation(np.vstack(found))[:, ::-1]


class _Adam:
    """A parameter's rate is in proportion to its prior's width. A period is pinned too tightly to move at all."""

    def __init__(self, space: ParameterSpace, pace: float) -> None:
        self._space, self._count = space, 0
        self._rates = pace * _RATE * np.minimum(space.precision.diagonal() ** -0.5, 1.0)
        self._rates[space.places(Role.PERIOD)] = 0.0
        self._mean, self._square = np.zeros((2, len(space.centre)))

    def step(self, vector: Array, gradient: Array, done: float) -> Array:
        self._count += 1
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._square += (1 - _MEMORY) * (gradient**2 - self._square)
        mean, square = self._mean / (1 - _MOMENTUM**self._count), self._square / (1 - _MEMORY**self._count)
        share = np.interp(done, (_STEADY, 1.0), (1.0, _LAST_SHARE))
        moved: Array = vector - share * self._rates * mean / (np.sqrt(square) + 1e-300)
        return moved.clip(self._space.lower, self._space.upper)
