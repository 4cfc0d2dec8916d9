"""Gaussian processes with weights. Works on encoded points; `Fitted` adds names and checks."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kernelfit.arrays import Array, Mask
from kernelfit.gp.process import GaussianProcess
from kernelfit.memory import require_memory
from kernelfit.model.extrapolation import Forecast, Tail
from kernelfit.model.monotone import Direction, MonotoneDistribution
from kernelfit.model.predictive import PredictiveDistribution, mixed
from kernelfit.words import Remark


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The leading member comes first. Beyond the data of a lone input, any tails take over from the members."""

    members: tuple[GaussianProcess, ...]
    weights: Array
    freedom: float | None = None
    tails: tuple[Tail, ...] = ()
    forecast: Forecast | None = None
    direction: Direction | None = None

    def mean(self, points: Array) -> Array:
        if self.direction is None:
            return self._free_mean(points)
        lines, groups = self.direction.lines(points)
        return self.direction.projected(points, groups, self._free_mean(lines))

    def typical(self, points: Array) -> Array:
        """Within the data: the mean, less the shift that uncertainty gives a transformed target. Needs no variances."""
        if self.direction is not None:
            return self.mean(points)
        return mixed(np.array([member.median(points) for member in self.members]), self.weights)

    def predictive(self, points: Array) -> PredictiveDistribution:
        free = self._free_predictive(points)
        if self.direction is None:
            return free
        lines, groups = self.direction.lines(points)
        project, on_lines = partial(self.direction.projected, points, groups), self._free_predictive(lines)
        return MonotoneDistribution(
            free.members, free.weights, free.freedom, free.widening, on_lines=on_lines, project=project
        )

    def draws(self, points: Array, count: int, generator: np.random.Generator) -> Array:
        """Curves that could have produced the data, one in each row."""
        require_memory(32 * len(points) ** 2, Remark("work_draws", points=len(points)))
        curves, wider = np.empty((count, len(points))), np.sqrt(self._factors(points))
        sources = generator.choice(len(self.members), size=count, p=self.weights)

        def drawn_from(member: GaussianProcess, chosen: Mask) -> Array:
            expected = member.predictive(points)
            values, vectors = np.linalg.eigh(member.covariance(points, points))
            spread = generator.standard_normal((chosen.sum(), len(points))) * np.sqrt(values.clip(0))
            return member.transform.moments(expected.mean + wider * (spread @ vectors.T), expected.noise_variance)[0]

        for source in np.unique(sources):
            curves[sources == source] = drawn_from(self.members[source], sources == source)
        if (ahead := self.forecast) and ahead.second and ahead.shares(points).any():
            chosen = generator.random(count) < ahead.share
            curves[chosen] += ahead.shares(points) / ahead.share * (drawn_from(ahead.second, chosen) - curves[chosen])
        for side in (-1, 1):
            if tails := [tail for tail in self.tails if tail.edge.side == side and tail.shares(points).any()]:
                sources = generator.choice(len(tails), size=count, p=[tail.weight for tail in tails])
                for source, tail in enumerate(tails):
                    chosen, expected = sources == source, tail.predictive(points)
                    spread = generator.standard_normal((chosen.sum(), 1)) * wider * np.sqrt(expected.curve_variance)
                    drawn = tail.transform.moments(expected.mean + spread, expected.noise_variance)[0]
                    curves[chosen] += tail.shares(points) / tail.weight * (drawn - curves[chosen])
        return curves if self.direction is None else self.direction.ordered(points, curves)

    def is_beyond(self, points: Array) -> Mask:
        """Where the members do not answer alone."""
        edges = [tail.edge for tail in self.tails] + ([self.forecast.edge] if self.forecast else [])
        return np.asarray(sum((edge.distances(points) for edge in edges), np.zeros(len(points))) > 0)

    def _free_mean(self, points: Array) -> Array:
        mean = mixed(np.array([member.mean(points) for member in self.members]), self.weights)
        if (self.tails or self.forecast) and (is_beyond := self.is_beyond(points)).any():
            mean[is_beyond] = self._free_predictive(points[is_beyond]).mean
        return mean

    def _free_predictive(self, points: Array) -> PredictiveDistribution:
        parts, weights = [member.predictive(points) for member in self.members], self.weights
        others: list[Tail | Forecast] = [*self.tails, *([self.forecast] if self.forecast else [])]
        if others := [each for each in others if each.shares(points).any()]:
            shares = np.array([each.shares(points) for each in others])
            parts += [each.predictive(points) for each in others]
            weights = np.vstack([np.outer(weights, (1 - shares.sum(axis=0)).clip(0)), shares])
        # Forecasters differ by their trends, and the true one may as well lie beyond them all as between them.
        pooling = 0.0 if self.forecast is None else self.forecast.presence(points)
        return PredictiveDistribution(parts, weights, self.freedom, self._factors(points), pooling)

    def _factors(self, points: Array) -> Array | float:
        return 1.0 if self.forecast is None else self.forecast.factors(points)
