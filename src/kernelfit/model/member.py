"""One Gaussian process: warp the inputs, add a constant mean and an amplitude, transform the target."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels import Kernel
from kernelfit.model.noise import Noise
from kernelfit.model.transform import Transform
from kernelfit.model.warp import Warp
from kernelfit.solvers.interface import Posterior, Problem


class Latent(NamedTuple):
    """A member's prediction on its transformed scale."""

    mean: Array
    curve_variance: Array
    noise_variance: Array

    @property
    def variance(self) -> Array:
        return self.curve_variance + self.noise_variance


@dataclass(frozen=True, eq=False)
class Member:
    """transform(y) = level + f(warp(x)) + noise, with covariance amplitude · (kernel + noise).

    Where the level is learned, the posterior has a second column for a target of ones. From it follow both
    the level's effect on the mean and the variance that not knowing the level adds.
    """

    kernel: Kernel
    noise: Noise
    posterior: Posterior
    amplitude: float = 1.0
    offset: float = 0.0  # Taken off the target before solving.
    level: float = 0.0
    level_variance: float | None = None
    transform: Transform = field(default_factory=Transform)
    warp: Warp | None = None

    def mean(self, points: Array) -> Array:
        """Of a new measurement, in the user's units."""
        if self.transform.is_linear:
            return self.transform.backward(self._centre(self.warped(points))[0])
        latent = self.latent(points)
        return self.transform.moments(latent.mean, latent.variance)[0]

    def median(self, points: Array) -> Array:
        """Much cheaper than the mean of a transformed target, as it needs no variance."""
        return self.transform.backward(self._centre(self.warped(points))[0])

    def latent(self, points: Array) -> Latent:
        warped = self.warped(points)
        mean, exposure = self._centre(warped)
        variance = self.posterior.variance(warped) + exposure**2
        return Latent(mean, self.amplitude * variance, self.amplitude * self.noise.of_new_measurement(points))

    def coefficients(self, points: Array, measured: Array) -> Array:
        """Of training rows: each one's residual over its noise."""
        residuals = self.transform.forward(measured) - self._centre(self.warped(points))[0]
        return residuals / (self.noise.of_new_measurement(points) + 1e-300)

    def problem(self, points: Array, measured: Array) -> Problem:
        """What conditioning this process on these rows takes, with its level kept as it is."""
        noise = self.noise.of_new_measurement(points if self.noise.profiles else points[:1])
        return Problem(
            self.kernel, self.warped(points), (self.transform.forward(measured) - self.level)[:, None], noise
        )

    def widened(self, factor: float) -> "Member":
        """With every variance times the factor, and the same curve."""
        return replace(self, amplitude=self.amplitude * float(factor))

    def given(self, posterior: Posterior) -> "Member":
        """With the posterior of such a problem."""
        return replace(self, posterior=posterior, offset=self.level, level_variance=None)

    def covariance(self, left: Array, right: Array) -> Array:
        """Of the curve, on the transformed scale."""
        first = self.warped(left)
        second = first if right is left else self.warped(right)
        shared = np.outer(self._centre(first)[1], self._centre(second)[1])
        return np.asarray(self.amplitude * (self.posterior.covariance(first, second) + shared))

    def warped(self, points: Array) -> Array:
        return points if self.warp is None else self.warp(points)

    def _centre(self, warped: Array) -> tuple[Array, Array]:
        """The mean, and how far one standard deviation of the level would move it."""
        means = self.posterior.mean(warped)
        if self.level_variance is None:
            return self.offset + means[:, 0], np.zeros(len(means))
        unexplained = 1 - means[:, 1]
        mean = self.offset + (means[:, 0] + (self.level - self.offset) * unexplained)
        return mean, np.sqrt(self.level_variance) * unexplained
