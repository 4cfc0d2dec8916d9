"""The predictive distribution at some points: a mixture over the members of a blend."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from kernelfit.arguments import shown
from kernelfit.arrays import Array, Mask
from kernelfit.errors import InputError
from kernelfit.model.member import Latent
from kernelfit.model.transform import Transform

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Forecast:
    """`freedom` is the degrees of freedom behind the amplitude: few rows widen intervals, as Student's t does."""

    transforms: Sequence[Transform]
    latents: Sequence[Latent]
    weights: Array
    freedom: float | None = None

    @cached_property
    def _moments(self) -> Array:
        """Of a new measurement, by member, moment and point."""
        pairs = zip(self.transforms, self.latents, strict=True)
        return np.array([transform.moments(latent.mean, latent.variance) for transform, latent in pairs])

    def at(self, chosen: Mask) -> "Forecast":
        return replace(self, latents=[Latent(*(part[chosen] for part in latent)) for latent in self.latents])

    @property
    def member_means(self) -> Array:
        return self._moments[:, 0]

    @cached_property
    def mean(self) -> Array:
        means = self.member_means
        # Mixing departures from the leader keeps the digits of a target far from zero.
        return np.asarray(means[0] + self.weights @ (means - means[0]))

    def std(self, noise: bool) -> Array:
        if noise:
            variances = self._moments[:, 1]
        else:
            pairs = zip(self.transforms, self.latents, strict=True)
            variances = np.array([scale.moments(latent.mean, latent.curve_variance)[1] for scale, latent in pairs])
        return np.asarray(np.sqrt(self.weights @ (variances + (self.member_means - self.mean) ** 2)))

    def interval(self, level: float, noise: bool = True) -> tuple[Array, Array]:
        if not isinstance(level, numbers.Real) or not 0 < float(level) < 1:
            raise InputError("bad_level", value=shown(level))
        tail = (1 - level) / 2
        score = float(-(ndtri(tail) if self.freedom is None else stdtrit(self.freedom, tail)))
        return self.quantile(-score, noise), self.quantile(score, noise)

    def quantile(self, score: float, noise: bool) -> Array:
        """The value that is as extreme as `score` is for a standard normal."""
        pairs = zip(self.transforms, self.latents, self._deviations(noise), strict=True)
        own = np.array([transform.backward(latent.mean + score * sd) for transform, latent, sd in pairs])
        low, high = own.min(axis=0), own.max(axis=0)
        side = 1.0 if score < 0 else -1.0
        # The mixture's quantile lies among its members'. Working in the near tail keeps small chances exact.
        for _ in range(40 if len(own) > 1 else 0):
            middle = (low + high) / 2
            beyond = side * (self.weights @ ndtr(side * self._scores(middle, noise)) - ndtr(side * score)) > 0
            low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
        return np.asarray(low if score < 0 else high)

    def member_log_densities(self, values: Array, resolution: float) -> Array:
        """By member and point, for new measurements recorded to the given resolution."""
        steepness = np.array([transform.steepness(values, resolution) for transform in self.transforms])
        scale = np.log(steepness / np.array(self._deviations(True)) / np.sqrt(2 * np.pi))
        return np.asarray(scale - self._scores(values, True) ** 2 / 2)

    def _deviations(self, noise: bool) -> list[Array]:
        return [np.sqrt((latent.variance if noise else latent.curve_variance) + _TINY) for latent in self.latents]

    def _scores(self, values: Array, noise: bool) -> Array:
        pairs = zip(self.transforms, self.latents, self._deviations(noise), strict=True)
        return np.array([(transform.forward(values) - latent.mean) / sd for transform, latent, sd in pairs])
