"""The predictive distribution at some points: a mixture over the members of an ensemble."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtr

from kernelfit.arrays import EPSILON, Array
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.model.estimate import score_of, tail_of

# A quantile is sought until its normal score is this close.
_MOST_STEPS, _CLOSE = 60, 1e-10
_TINY, _NO_WEIGHT = 1e-300, 1e-9


@dataclass(frozen=True, eq=False)
class PredictiveDistribution:
    """`freedom` is the degrees of freedom behind the amplitude: few rows widen intervals, as Student's t does.

    Weights are by member, or by member and point. `calibration` multiplies variances, and leaves the mean alone. With a
    `pooling` of 1, what the members disagree by counts as doubt on both sides of their common mean.
    """

    members: Sequence[Distribution]
    weights: Array
    freedom: float | None = None
    calibration: Array | float = 1.0
    pooling: Array | float = 0.0

    @cached_property
    def _widened(self) -> Sequence[Distribution]:
        members = self.members
        if np.any(self.pooling):
            means = self._moments[:, 0]
            common = mixed(means, self.weights)
            members = [each.drawn(own, common, self.pooling) for each, own in zip(members, means, strict=True)]
        return [each.calibrated(self.calibration) for each in members] if np.any(self.calibration != 1) else members

    @cached_property
    def _moments(self) -> Array:
        """Of a new measurement, by member, moment and point."""
        return np.array([member.moments(noise=True) for member in self.members])

    @cached_property
    def mean(self) -> Array:
        return mixed(self._moments[:, 0], self.weights)

    def std(self, noise: bool) -> Array:
        variances = self._moments[:, 1] if noise else np.array([each.moments(noise=False)[1] for each in self.members])
        means = self._moments[:, 0]
        return np.sqrt(
            _weighted(self.calibration * variances + (means - mixed(means, self.weights)) ** 2, self.weights)
        )

    def interval(self, level: float, noise: bool = True) -> tuple[Array, Array]:
        score = score_of(tail_of(level), self.freedom)
        return self.quantile(-score, noise), self.quantile(score, noise)

    def chance(self, low: Array | float, high: Array | float) -> Array:
        """That a new measurement lies within these limits. It undoes `interval`."""

        def beyond(limit: Array | float, side: float) -> Array:
            if np.isinf(limit).all():
                return np.zeros(len(self.mean))
            values = limit + np.zeros(len(self.mean))
            tail = _weighted(np.array([member.tail(values, side, True) for member in self._widened]), self.weights)
            return tail if self.freedom is None else np.asarray(stdtr(self.freedom, ndtri(tail.clip(0, 1))))

        # A reading that lies on a limit meets it, as one at a bound of the target may well do.
        low, high = np.nextafter(low, -np.inf), np.nextafter(high, np.inf)
        return (1 - beyond(low, 1.0) - beyond(high, -1.0)).clip(0, 1)

    def with_interval(self) -> Array:
        """The mean and the ends of the 95% interval, in a row each, as they are scored."""
        return np.array([self.mean, *self.interval(0.95)])

    def quantile(self, score: float, noise: bool) -> Array:
        """The value that is as extreme as `score` is for a standard normal."""
        members = self._widened if noise else [member.about_its_mean() for member in self._widened]
        bounds = [member.quantile_bounds(score, noise) for member in members]
        if self.weights.ndim > 1:
            bounds = [
                np.where(weights > _NO_WEIGHT, own, np.nan) for own, weights in zip(bounds, self.weights, strict=True)
            ]
        low, high, side = (
            np.nanmin(np.vstack(bounds), axis=0),
            np.nanmax(np.vstack(bounds), axis=0),
            1.0 if score < 0 else -1.0,
        )
        if sum(map(len, bounds)) == 1:
            return np.asarray(low)

        def excess(values: Array) -> Array:
            # Working in the near tail keeps small chances exact. As a normal score, it is close to a straight line.
            tail = _weighted(np.array([member.tail(values, side, noise) for member in members]), self.weights)
            return np.asarray(side * ndtri(tail.clip(_TINY, 1 - EPSILON)) - score)

        return _root(excess, low, high)


def _root(rising: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """By the Illinois form of false position. Where the sign does not change, the nearer end."""
    below, above, was_beyond = rising(low), rising(high), None
    for _ in range(_MOST_STEPS):
        middle = low + (high - low) * (-below / np.maximum(above - below, _TINY)).clip(0, 1)
        found = rising(middle)
        if ((np.abs(found) < _CLOSE) | (middle <= low) | (middle >= high)).all():
            break
        # An end that stays for a second time counts half, which draws the next step toward it.
        is_beyond = found > 0
        halving, was_beyond = np.where(is_beyond == was_beyond, 0.5, 1.0), is_beyond
        low, below = np.where(is_beyond, low, middle), np.where(is_beyond, halving * below, found)
        high, above = np.where(is_beyond, middle, high), np.where(is_beyond, found, halving * above)
    return np.asarray(middle)


def mixed(values: Array, weights: Array) -> Array:
    """Mixing departures from the leader keeps the digits of a target far from zero."""
    if len(values) == 1:
        return np.asarray(values[0])
    leading = values[0] if weights.ndim == 1 else np.take_along_axis(values, weights.argmax(axis=0)[None], 0)[0]
    return np.asarray(leading + _weighted(values - leading, weights))


def _weighted(values: Array, weights: Array) -> Array:
    return np.asarray(weights @ values if weights.ndim == 1 else (weights * values).sum(axis=0))
