"""What a curve does beyond its data, where a stationary kernel would fall back to the mean."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.gp.process import GaussianProcess
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.likelihoods.transform import TargetTransform

# The share of the horizon within which a second forecaster joins in.
_FADE = 0.05


@dataclass(frozen=True, eq=False)
class Edge:
    """One end of the data. The side is -1 at the low end and 1 at the high one."""

    place: float
    side: float
    logarithmic: bool = False
    to_zero: float = 20.0  # On a log scale, the distance that zero and anything below it count as.

    def distances(self, points: Array) -> Array:
        """Zero within the data."""
        x = points[:, 0]
        if not self.logarithmic:
            return np.maximum(self.side * (x - self.place), 0.0)
        logs = np.log(x / self.place, out=np.full(len(x), -self.to_zero), where=x > 0)
        return np.maximum(self.side * logs, 0.0)


class _AboutItsCourse(Distribution):
    """Doubt about the way on does not move the prediction. On a log scale it would lift it without limit."""

    def moments(self, noise: bool) -> tuple[Array, Array]:
        return self.transform.moments(self.mean, self.noise_variance)[0], super().moments(noise)[1]


@dataclass(frozen=True, eq=False)
class Tail:
    """The curve's way on from an edge, on one scale: its mean and standard deviation at some distances from 0 up.

    It takes its `weight` over from the members within about the distance `fade`.
    """

    edge: Edge
    weight: float
    fade: float
    transform: TargetTransform
    distances: Array
    means: Array
    deviations: Array
    noise_variance: float

    def shares(self, points: Array) -> Array:
        return self.weight * _faded_in(self.edge.distances(points) / self.fade)

    def predictive(self, points: Array) -> Distribution:
        distances, ones = self.edge.distances(points), np.ones((1, len(points)))
        mean, deviation = (self._along(distances, values) for values in (self.means, self.deviations))
        return _AboutItsCourse(self.transform, mean, deviation**2, self.noise_variance * ones, ones)

    def _along(self, distances: Array, values: Array) -> Array:
        """Past the last distance it goes on straight."""
        slope = (values[-1] - values[-2]) / (self.distances[-1] - self.distances[-2])
        return np.asarray(
            np.interp(distances, self.distances, values) + slope * (distances - self.distances[-1]).clip(0)
        )


@dataclass(frozen=True, eq=False)
class Forecast:
    """What a backtest called for, after the data: a factor on variances, and a share for a second forecaster.

    Both grow from nothing at the edge. The factor is full at the horizon, and the share much sooner.
    """

    edge: Edge
    horizon: float
    factor: float = 1.0
    second: GaussianProcess | None = None
    share: float = 0.0

    def factors(self, points: Array) -> Array:
        return 1 + (self.factor - 1) * np.sqrt(np.minimum(self.edge.distances(points) / self.horizon, 1))

    def shares(self, points: Array) -> Array:
        return self.share * self.presence(points)

    def presence(self, points: Array) -> Array:
        """From 0 at the edge to 1 soon after it, if there is a second forecaster."""
        return (self.share > 0) * _faded_in(self.edge.distances(points) / (_FADE * self.horizon))

    def predictive(self, points: Array) -> Distribution:
        assert self.second is not None
        return self.second.predictive(points)


def _faded_in(distances: Array) -> Array:
    return np.asarray(-np.expm1(-(np.minimum(distances, 30) ** 2)))
