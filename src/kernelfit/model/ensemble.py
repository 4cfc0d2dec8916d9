"""Gaussian processes with weights. Works on encoded points; `Fitted` adds names and checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kernelfit.arrays import Array, Mask
from kernelfit.gp.process import GaussianProcess
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.memory import require_memory
from kernelfit.model.extrapolation import Forecast, Tail
from kernelfit.model.hits import Hit
from kernelfit.model.monotone import Direction, MonotoneDistribution
from kernelfit.model.predictive import PredictiveDistribution, mixed
from kernelfit.solvers.lapack import THREADED_ROWS, semidefinite_root
from kernelfit.threads import single_threaded_blas
from kernelfit.words import Remark

# A member's weight goes as this power of the growth of its variance, inverted.
_CAUTION, _TINY = 2.0, 1e-300
# From this share of an input's range outside the box, all beyond so many times the usual variance counts as growth.
_WAY_OUT, _WILD = 0.05, 25.0


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The leading member comes first. Beyond the data of a lone input, any tails take over from the members."""

    members: tuple[GaussianProcess, ...]
    weights: Array
    freedom: float | None = None
    tails: tuple[Tail, ...] = ()
    forecast: Forecast | None = None
    direction: Direction | None = None
    # The lowest and highest values of several inputs. Outside them, members lose weight as their variance grows.
    box: Array | None = None
    hits: tuple[Hit, ...] = ()
    usual_variances: Array | None = None  # Of each member, for a new reading within the data.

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
            free.members, free.weights, free.freedom, free.calibration, on_lines=on_lines, project=project
        )

    def draws(self, points: Array, count: int, generator: np.random.Generator) -> Array:
        """Curves that could have produced the data, one in each row."""
        require_memory(32 * len(points) ** 2, Remark("work_draws", points=len(points)))
        curves, wider = np.empty((count, len(points))), np.sqrt(self._factors(points))
        sources = generator.choice(len(self.members), size=count, p=self._weights_for_draws(points))

        def drawn_from(member: GaussianProcess, chosen: Mask) -> Array:
            covariance = member.covariance(points, points)
            expected = member.likelihood.predictive(
                points, member.curve(points), covariance.diagonal(), member.amplitude
            )
            with single_threaded_blas(len(points) < 2 * THREADED_ROWS):
                root = semidefinite_root(covariance)
                return expected.curves(wider * (generator.standard_normal((chosen.sum(), root.shape[1])) @ root.T))

        for source in np.unique(sources):
            curves[sources == source] = drawn_from(self.members[source], sources == source)
        if (ahead := self.forecast) and ahead.second and ahead.shares(points).any():
            chosen = generator.random(count) < ahead.share
            curves[chosen] += ahead.shares(points) / ahead.share * (drawn_from(ahead.second, chosen) - curves[chosen])
        for hit in self.hits:
            is_real = generator.random((count, 1)) < hit.shares(points)
            curves = np.where(is_real, generator.normal(hit.value, hit.noise_variance**0.5, (count, 1)), curves)
        for side in (-1, 1):
            if tails := [tail for tail in self.tails if tail.edge.side == side and tail.shares(points).any()]:
                sources = generator.choice(len(tails), size=count, p=[tail.weight for tail in tails])
                for source, tail in enumerate(tails):
                    chosen, expected = sources == source, tail.predictive(points)
                    spread = generator.standard_normal((chosen.sum(), 1)) * wider * np.sqrt(expected.curve_variance)
                    drawn = expected.curves(spread)
                    curves[chosen] += tail.shares(points) / tail.weight * (drawn - curves[chosen])
        return curves if self.direction is None else self.direction.ordered(points, curves)

    def with_draws(self, points: Array, count: int, generator: np.random.Generator | None = None) -> Array:
        """The mean, and below it draws that also take in the doubt about the amplitude, as intervals do."""
        generator = generator or np.random.default_rng(0)
        mean, drawn = self.mean(points), self.draws(points, count, generator)
        if self.freedom is not None:
            drawn = mean + (drawn - mean) * np.sqrt(self.freedom / generator.chisquare(self.freedom, (count, 1)))
        return np.vstack([mean, drawn])

    def is_beyond(self, points: Array) -> Mask:
        """Where the members do not answer alone."""
        edges = [tail.edge for tail in self.tails] + ([self.forecast.edge] if self.forecast else [])
        return np.asarray(sum((edge.distances(points) for edge in edges), np.zeros(len(points))) > 0)

    def _free_mean(self, points: Array) -> Array:
        mean = mixed(np.array([member.mean(points) for member in self.members]), self.weights)
        is_special = np.any(
            [self.is_beyond(points), self._is_outside(points), *(hit.shares(points) for hit in self.hits)], axis=0
        )
        if is_special.any():
            mean[is_special] = self._free_predictive(points[is_special]).mean
        return mean

    def _is_outside(self, points: Array) -> Mask:
        if self.box is None:
            return np.zeros(len(points), dtype=bool)
        return np.asarray(((points < self.box[0]) | (points > self.box[1])).any(axis=1))

    def _local_weights(self, points: Array, parts: Sequence[Distribution]) -> Array:
        """On the way out, a trend that the rows support stays sure, and one that runs wild does not."""
        if self.box is None or not (is_outside := self._is_outside(points)).any():
            return self.weights
        edges = points[is_outside].clip(*self.box)
        there = np.array([part.at(is_outside).moments(noise=True)[1] for part in parts])
        at_edges = np.array([member.predictive(edges).moments(noise=True)[1] for member in self.members])
        logs = np.log(at_edges + _TINY)
        if self.usual_variances is not None:
            # In a corner of the box that holds no rows, a member may have run wild already.
            way_out = (np.abs(points[is_outside] - edges) / np.ptp(self.box, axis=0)).max(axis=1)
            wildness = (logs - np.log(_WILD * self.usual_variances[:, None] + _TINY)).clip(0)
            logs -= np.minimum(way_out / _WAY_OUT, 1.0) * wildness
        growth = np.maximum(np.log(there + _TINY) - logs, 0.0)
        weights = np.outer(self.weights, np.ones(len(points)))
        weights[:, is_outside] *= np.exp(-_CAUTION * (growth - growth.min(axis=0)))
        return np.asarray(weights / weights.sum(axis=0))

    def _weights_for_draws(self, points: Array) -> Array:
        """A curve comes from one member all along."""
        if not self._is_outside(points).any():
            return self.weights
        weights = self._local_weights(points, [member.predictive(points) for member in self.members])
        return np.asarray(weights.mean(axis=1))

    def _free_predictive(self, points: Array) -> PredictiveDistribution:
        parts = [member.predictive(points) for member in self.members]
        weights = self._local_weights(points, parts)
        others: list[Tail | Forecast | Hit] = [*self.tails, *([self.forecast] if self.forecast else []), *self.hits]
        if others := [each for each in others if each.shares(points).any()]:
            shares = np.array([each.shares(points) for each in others])
            parts += [each.predictive(points) for each in others]
            weights = np.vstack([weights.reshape(len(weights), -1) * (1 - shares.sum(axis=0)).clip(0), shares])
        # Forecasters differ by their trends, and the true one may as well lie beyond them all as between them.
        pooling = 0.0 if self.forecast is None else self.forecast.presence(points)
        return PredictiveDistribution(parts, weights, self.freedom, self._factors(points), pooling)

    def _factors(self, points: Array) -> Array | float:
        return 1.0 if self.forecast is None else self.forecast.factors(points)
