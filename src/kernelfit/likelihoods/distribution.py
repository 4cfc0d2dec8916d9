"""One model's distribution of new readings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri

from kernelfit.arrays import Array, Indices, Mask
from kernelfit.likelihoods.transform import TargetTransform

_TINY, _TABULATED = 1e-300, 40


@dataclass(frozen=True, eq=False)
class Distribution:
    """On the transformed scale, a normal curve plus noise that is a mixture of normals. Gaussian noise has one.

    Where `noise` is false below, the question is about the curve alone.
    """

    transform: TargetTransform
    mean: Array
    curve_variance: Array
    noise_variances: Array  # By component and point, as are the weights.
    weights: Array

    @classmethod
    def joined(cls, parts: Sequence["Distribution"], part_of: Indices) -> "Distribution":
        """`part_of` says which part each point is in. Within a part they keep their order."""
        order = np.argsort(np.argsort(part_of, kind="stable"))
        arrays = zip(*(part._arrays for part in parts), strict=True)
        return cls(parts[0].transform, *(np.concatenate(each, axis=-1)[..., order] for each in arrays))

    def at(self, chosen: Mask | Indices) -> "Distribution":
        return Distribution(self.transform, *(each[..., chosen] for each in self._arrays))

    def calibrated(self, factor: Array | float) -> "Distribution":
        return replace(self, curve_variance=factor * self.curve_variance, noise_variances=factor * self.noise_variances)

    def drawn(self, own: Array, common: Array, share: Array | float) -> "Distribution":
        """Moved that share of the way from its own mean to a common one, and widened by as much."""
        with np.errstate(invalid="ignore"):
            shift = share * (self.transform.forward(common) - self.transform.forward(own))
        shift = np.where(np.isfinite(shift), shift, 0.0)
        return replace(self, mean=self.mean + shift, curve_variance=self.curve_variance + shift**2)

    @cached_property
    def noise_variance(self) -> Array:
        return np.asarray((self.weights * self.noise_variances).sum(axis=0))

    def moments(self, noise: bool) -> tuple[Array, Array]:
        """The mean and the variance, in the user's units."""
        if self.transform.is_linear or not noise or len(self.weights) == 1:
            return self.transform.moments(self.mean, self.curve_variance + (self.noise_variance if noise else 0.0))
        means, variances = np.stack([self.transform.moments(self.mean, sd**2) for sd in self._deviations], axis=1)
        mean = (self.weights * means).sum(axis=0)
        return mean, (self.weights * (variances + (means - mean) ** 2)).sum(axis=0)

    def curves(self, departures: Array) -> Array:
        """The mean of the readings, in the user's units, for each row of the curve's departures from its own mean."""
        transform, count = self.transform, _TABULATED
        if transform.is_linear or len(departures) <= 2 * count:
            return transform.moments(self.mean + departures, self.noise_variance)[0]
        # Each value takes a quadrature, so many are read from a table for each point.
        lows, steps = departures.min(axis=0), np.ptp(departures, axis=0) / (count - 1) + _TINY
        table = transform.moments(self.mean + lows + steps * np.arange(count)[:, None], self.noise_variance)[0]
        places = (departures - lows) / steps
        below = np.minimum(places.astype(np.int64), count - 2)
        low, high = (np.take_along_axis(table, each, axis=0) for each in (below, below + 1))
        return np.asarray(low + (places - below) * (high - low))

    def about_its_mean(self) -> "Distribution":
        """For a band on the curve, which is the mean of the readings. On a bent scale that lies above their median."""
        if self.transform.kind == "identity":
            return self
        shifted = self.transform.forward(replace(self, curve_variance=0 * self.mean).moments(noise=True)[0])
        return replace(self, mean=np.where(np.isfinite(shifted), shifted, self.mean))

    def quantile_bounds(self, score: float, noise: bool) -> Array:
        """Values between which the quantile at that normal score lies: those of the narrowest and widest component."""
        deviations = self._deviations_of(noise)
        if len(deviations) > 1:
            # The widest may be a million times too wide, where Chebyshev's inequality is not.
            farthest = np.sqrt((self.curve_variance + self.noise_variance) / ndtr(-abs(score))) / abs(score)
            deviations = np.array([deviations.min(axis=0), np.minimum(deviations.max(axis=0), farthest)])
        return self.transform.backward(self.mean + score * deviations)

    def tail(self, values: Array, side: float, noise: bool) -> Array:
        """The chance of falling below the values if the side is 1, or above if it is -1."""
        transformed, lower, upper = self.transform.forward(values), self.transform.lower, self.transform.upper
        # What lies past a limit is put on it.
        transformed = transformed if lower is None else np.where(values < lower, -np.inf, transformed)
        transformed = transformed if upper is None else np.where(values > upper, np.inf, transformed)
        chances = ndtr(side * (transformed - self.mean) / self._deviations_of(noise))
        return np.asarray(chances[0] if len(chances) == 1 else (self.weights * chances).sum(axis=0))

    def normal_scores(self, values: Array) -> Array:
        """How extreme each reading is, in standard deviations of a normal that is as likely to get there."""
        if len(self.weights) == 1:
            return np.asarray(np.abs(self.transform.forward(values) - self.mean) / self._deviations[0])
        return np.asarray(-ndtri(np.minimum(self.tail(values, 1, True), self.tail(values, -1, True))))

    def log_density(self, transformed: Array) -> Array:
        """On the transformed scale."""
        precisions = 1 / (self.curve_variance + self.noise_variances + _TINY)
        halves = (transformed - self.mean) ** 2 / 2
        # Taking out the widest component's exponent keeps the sum from underflowing, far out in the tail.
        least = precisions.min(axis=0)
        total = (self.weights * np.sqrt(precisions) * np.exp((least - precisions) * halves)).sum(axis=0)
        return np.asarray(np.log(total / np.sqrt(2 * np.pi) + _TINY) - least * halves)

    def log_likelihoods(self, transformed: Array, censored: Array | None) -> Array:
        """The log density of each exact reading, and the log chance of each bound: -1 for below it, 1 for above."""
        found = self.log_density(transformed)
        if censored is not None:
            bounds = self.at(is_bound := censored != 0)
            scores = censored[is_bound] * (bounds.mean - transformed[is_bound]) / bounds._deviations
            logs = log_ndtr(scores)
            found[is_bound] = logs[0] if len(logs) == 1 else logsumexp(logs, axis=0, b=bounds.weights)
        return found

    def relevance(self, values: Array) -> Array:
        """Each reading's weight in least squares: its expected precision once it is seen, over that before.

        It is 1 under Gaussian noise, and next to nothing for a wild reading in a heavy tail.
        """
        if len(self.weights) == 1:
            return np.ones(len(values))
        tilted = replace(self, weights=self.weights / self._deviations**2)
        transformed = self.transform.forward(values)
        precisions = np.exp(tilted.log_density(transformed) - self.log_density(transformed))
        return np.asarray(precisions / tilted.weights.sum(axis=0))

    @property
    def _arrays(self) -> tuple[Array, ...]:
        return self.mean, self.curve_variance, self.noise_variances, self.weights

    @cached_property
    def _deviations(self) -> Array:
        return np.asarray(np.sqrt(self.curve_variance + self.noise_variances + _TINY))

    def _deviations_of(self, noise: bool) -> Array:
        return self._deviations if noise else np.sqrt(self.curve_variance + _TINY)[None]
