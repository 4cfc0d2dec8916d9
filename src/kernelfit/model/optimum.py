"""The best recipe within the range of the data: where the curve is highest or lowest, or likeliest to meet limits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import outside
from kernelfit.errors import InputError
from kernelfit.model.estimate import Estimate, tail_of
from kernelfit.model.insight import Surface, some

_TURNS, _KEPT, _DRAWS, _POINTS_PER_INPUT = 30, 10, 1000, 90
# The operations for a variance, from which a model gets the second share of the points.
_DEAR, _LESSER_EFFORT = 2e6, 0.25


@dataclass(frozen=True)
class Optimum:
    """The best point within the data's range. `lower` and `upper` bound its position, and `value` is the curve there.

    For a category the bounds are None, and `agreement` is the chance that the named category is the best.
    """

    inputs: dict[str, Any]
    lower: dict[str, Any]
    upper: dict[str, Any]
    agreement: dict[str, float]
    mean: float
    std: float
    value: Estimate


class _Box:
    """The points that are within the data's ranges and keep its ties."""

    def __init__(self, surface: Surface, held: Mapping[int, float], seed: int) -> None:
        self.surface, self.generator = surface, np.random.default_rng(seed)
        self.lows, self.highs = np.array([(column.low, column.high) for column in surface.columns]).T
        self.lows[list(held)] = self.highs[list(held)] = list(held.values())
        self._held = list(held)
        self.discrete = np.array([column.kind == "category" for column in surface.columns])
        self.is_dear = sum(member.posterior.variance_flops for member in surface.ensemble.members) > _DEAR
        self.effort = _LESSER_EFFORT if self.is_dear else 1.0
        measured = some(surface.points, int(1000 * self.effort))
        measured = self._allowed(measured) if held else surface.ties.kept(measured)
        self.pool = np.vstack([measured, self._allowed(self._anywhere(int(2000 * self.effort)))])
        if not len(self.pool):
            raise InputError("nothing_allowed")

    def near(self, centres: Array, reach: Array, count: int) -> Array:
        shape = count, len(self.lows)
        moved = self.generator.choice(centres, count) + ~self.discrete * reach * self.generator.standard_normal(shape)
        return self._allowed(
            np.where(self.discrete & (self.generator.random(shape) < 0.15), self._anywhere(count), moved)
        )

    def climb(self, score: Callable[[Array], Array], count: int, finest: float) -> Array:
        """The few best points, best first, by so many tries at each of ever shorter reaches."""
        best, scores = self.pool, score(self.pool)
        for reach in np.geomspace(0.2, finest, round(-5 * np.log10(finest))):
            order = np.argsort(-scores, kind="stable")[:_KEPT]
            tried = self.near(best[order], reach * (self.highs - self.lows), count)
            best, scores = np.vstack([best[order], tried]), np.append(scores[order], score(tried) if len(tried) else [])
        return np.asarray(best[np.argsort(-scores, kind="stable")[:_KEPT]])

    def named(self, values: Array, categories: bool = True) -> dict[str, Any]:
        # Scaling a mixture to its total leaves a trace of a part that is absent.
        values = np.where(np.abs(values - self.lows) < 1e-9 * (self.highs - self.lows), self.lows, values)
        return {
            column.name: column.decode_one(value) if categories or not column.levels else None
            for column, value in zip(self.surface.columns, values, strict=True)
        }

    def _allowed(self, options: Array) -> Array:
        """Scaling parts to their total may take one out of its range, so the two are met in turns."""
        _, columns, _, ties = self.surface
        parts = [j for j in self._held if any(j in mixture.parts for mixture in ties.mixtures)]
        for _ in range(_TURNS if ties.mixtures else 1):
            options = ties.kept(options.clip(self.lows, self.highs), parts)
        return options[~np.delete(outside(columns, options), [*ties.copied, *self._held], axis=1).any(axis=1)]

    def _anywhere(self, count: int) -> Array:
        drawn = self.generator.uniform(self.lows, self.highs + self.discrete, (count, len(self.lows)))
        return np.where(self.discrete, np.floor(drawn), drawn)


def optimum(surface: Surface, sign: float, level: float, held: Mapping[int, float], seed: int = 0) -> Optimum:
    tail, ensemble, box = tail_of(level), surface.ensemble, _Box(surface, held, seed)
    # The mean of a transformed target takes a variance.
    height = ensemble.typical if box.is_dear else ensemble.mean
    best = box.climb(lambda points: sign * height(points), 50 if box.is_dear else 100, 1e-3 if box.is_dear else 1e-5)
    # Curves are drawn on points that close in on where the drawn curves have their optima.
    pool = box.pool[np.argsort(-sign * height(box.pool))[:150]] if box.is_dear else box.pool
    count = min(130 if box.is_dear else 300, _POINTS_PER_INPUT * len(box.lows))
    predictive, spans = ensemble.predictive(pool), box.highs - box.lows
    hopeful = pool[np.argsort(-sign * predictive.mean - 3 * predictive.std(noise=False))[: count // 2]]
    winners, reach = np.vstack([hopeful, best]), 0.05 * spans
    for _ in range(3):
        options = np.vstack([best[:1], hopeful, box.near(winners, reach, count)])
        winners = options[(sign * ensemble.with_draws(options, _DRAWS, box.generator)[1:]).argmax(axis=1)]
        reach = np.maximum(np.minimum(winners.std(axis=0), 0.1 * spans), reach / 20)
    bounds = np.quantile(winners, [tail, 1 - tail], axis=0)
    # At the edge of a range, the points that close in on it would leave an interval of rounding.
    is_at_edge = (best[0] == box.lows) | (best[0] == box.highs)
    lower, upper = np.where(is_at_edge & (np.abs(bounds - best[0]) < 1e-3 * spans), best[0], bounds)
    names = [column.name for column in surface.columns]
    agreement = {names[j]: float(np.mean(winners[:, j] == best[0, j])) for j in np.flatnonzero(box.discrete).tolist()}
    there = ensemble.predictive(best[:1])
    mean, (low, high) = float(there.mean[0]), there.interval(level, noise=False)
    ends = box.named(np.minimum(lower, best[0]), False), box.named(np.maximum(upper, best[0]), False)
    value = Estimate(mean, min(float(low[0]), mean), max(float(high[0]), mean))
    return Optimum(box.named(best[0]), *ends, agreement, mean, float(there.std(noise=False)[0]), value)


def likeliest(surface: Surface, low: float, high: float, held: Mapping[int, float]) -> dict[str, Any]:
    """The point at which a new measurement has the best chance of lying within the limits."""
    box = _Box(surface, held, 0)

    def score(points: Array) -> Array:
        predictive = surface.ensemble.predictive(points)
        chances, deviations = predictive.chance(low, high), predictive.std(noise=True) + 1e-300
        # Where the chance rounds to 0 or to 1, the margin still shows the way.
        margins = np.minimum(predictive.mean - low, high - predictive.mean) / deviations
        return np.asarray(chances + 1e-9 * np.arcsinh(margins))

    return box.named(box.climb(score, 25 if box.is_dear else 100, 1e-3)[0])
