"""One Gaussian process, conditioned on data."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.gp.marginal import ProfileEstimate
from kernelfit.kernels import Kernel
from kernelfit.likelihoods import Likelihood
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.likelihoods.sites import Remainder
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.solvers.interface import Posterior, Problem


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """transform(y) = level + f(x) + noise, with covariance amplitude · (kernel + noise).

    Where the level is learned, the posterior has a second column for a target of ones. From it follow both
    the level's effect on the mean and the variance that not knowing the level adds.
    """

    kernel: Kernel
    likelihood: Likelihood
    posterior: Posterior  # Of the kernel's core, on embedded points.
    remainder: Remainder
    amplitude: float = 1.0
    offset: float = 0.0  # Taken off the target before solving.
    level: float = 0.0
    level_variance: float | None = None
    calibration: float = 1.0  # The factor in the amplitude that held-out errors called for.
    notes: tuple[str, ...] = ()  # How inference approximated the likelihood, if it did.

    @property
    def transform(self) -> TargetTransform:
        return self.likelihood.transform

    def mean(self, points: Array) -> Array:
        """Of a new measurement, in the user's units."""
        return self.median(points) if self.transform.is_linear else self.predictive(points).moments(noise=True)[0]

    def median(self, points: Array) -> Array:
        """Much cheaper than the mean of a transformed target, as it needs no variance."""
        return self.transform.backward(self.curve(points))

    def curve(self, points: Array) -> Array:
        """The mean on the transformed scale."""
        return self._centre(self.kernel.embed(points))[0]

    def predictive(self, points: Array, known: Array | None = None) -> Distribution:
        embedded = self.kernel.embed(points)
        mean, exposure = self._centre(embedded)
        variance = self.amplitude * (self.posterior.variance(embedded) + exposure**2)
        return self.likelihood.predictive(points, mean, variance, self.amplitude, known)

    def covariance(self, left: Array, right: Array) -> Array:
        """Of the curve, on the transformed scale."""
        first = self.kernel.embed(left)
        second = first if right is left else self.kernel.embed(right)
        shared = np.outer(self._centre(first)[1], self._centre(second)[1])
        return np.asarray(self.amplitude * (self.posterior.covariance(first, second) + shared))

    def coefficients(self, problem: Problem, rows: Indices) -> Array:
        """At some rows of the problem that it was conditioned on: the curve is the level plus Σ cᵢ k(x, xᵢ)."""
        return self.about_level(self.posterior.row_coefficients(problem, rows))

    def about_level(self, columns: Array) -> Array:
        """From a solution for each column of the problem's targets, that for the readings less the level."""
        return columns[:, 0] if self.level_variance is None else columns @ [1.0, self.offset - self.level]

    def problem(self, points: Array, measured: Array) -> Problem:
        """That problem again, if each row stood by itself in it."""
        targets = np.ones((len(points), 1 if self.level_variance is None else 2))
        targets[:, 0] = self.transform.forward(measured) - self.offset
        noise = self.likelihood
        variances = (noise.specimen + noise.reading) * noise.variation(points) + noise.batch + noise.known + noise.floor
        return Problem(self.kernel.core, self.kernel.embed(points), targets, variances)

    @cached_property
    def log_likelihood(self) -> float:
        terms = self.posterior.likelihood_terms()
        estimate = ProfileEstimate.of(terms.quadratic, self.remainder, self.amplitude / self.calibration)
        return estimate.log_likelihood(terms.log_determinant)

    def finished(self, calibration: float, transform: TargetTransform) -> Self:
        """The same curve with every variance times the factor, within the transform's bounds."""
        likelihood = self.likelihood.with_values(transform=transform)
        return replace(self, amplitude=self.amplitude * calibration, calibration=calibration, likelihood=likelihood)

    def _centre(self, embedded: Array) -> tuple[Array, Array]:
        """The mean, and how far one standard deviation of the level would move it."""
        means = self.posterior.mean(embedded)
        if self.level_variance is None:
            return self.offset + means[:, 0], np.zeros(len(means))
        unexplained = 1 - means[:, 1]
        mean = self.offset + (means[:, 0] + (self.level - self.offset) * unexplained)
        return mean, np.sqrt(self.level_variance) * unexplained
