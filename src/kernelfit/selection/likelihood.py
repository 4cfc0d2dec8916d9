"""The marginal likelihood of a sample, with the constant mean integrated out, and its gradient.

Readings at one site share a specimen error and differ by reading errors. So the site means form a Gaussian
process with noise `specimen + reading / count`, and the scatter about them is an independent chi-square term.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array
from kernelfit.model.member import Member
from kernelfit.selection.priors import Settings, Space
from kernelfit.selection.recipe import Recipe
from kernelfit.selection.sample import Sample
from kernelfit.solvers.interface import Evidence, Posterior, Problem, Sensitivity

# Times the trace of K: the least noise at which Cholesky's rounding errors stay out of the likelihood.
_FLOOR = 2e-14


@dataclass(frozen=True, eq=False)
class Stated:
    """Settings turned into a problem for a solver."""

    settings: Settings
    problem: Problem
    variation: Array
    floor: float
    warp_derivative: Array | None


class Estimate(NamedTuple):
    log_likelihood: float
    level: float
    level_precision: float
    amplitude: float
    quadratic: float


class Likelihood:
    def __init__(self, sample: Sample, recipe: Recipe) -> None:
        self.sample, self.transform = sample, recipe.transform
        self.summary = sample.summarise(recipe.transform)
        # Solving for departures from a middle value keeps the digits of a target such as -76543.21 ± 0.02.
        self.offset = float(np.median(self.summary.means))
        self.targets = np.column_stack([self.summary.means - self.offset, np.ones(sample.n_sites)])
        # A stated ridge of zero cannot explain replicates that differ, so their scatter is then set aside.
        self._repeats = (sample.counts - 1) * (sample.has_replicates and recipe.ridge != 0)
        self._counts = sample.counts
        self.freedom = sample.n_sites + int(self._repeats.sum()) - 1
        # Below the rounding of the target, an exact fit is no better than a very good one.
        self._least_quadratic = (1e-15 * float(np.abs(self.summary.means).max()) or 1e-15) ** 2 * self.freedom

    def state(self, settings: Settings) -> Stated:
        sample, noise = self.sample, settings.noise
        inputs, derivative = sample.sites, None
        if settings.warp is not None:
            inputs, derivative = settings.warp.with_derivative(inputs)
        variation = noise.variation(sample.sites)
        own = variation * (noise.specimen + noise.reading / self._counts) + self._known(settings)
        floor = _FLOOR * float(settings.kernel.diagonal(inputs).sum() or 1.0)
        floor = 0.0 if own.min() > 1e4 * floor else floor
        batches = sample.batches if noise.batch else None
        problem = Problem(settings.kernel, inputs, self.targets, own + floor, batches, noise.batch)
        return Stated(settings, problem, variation, floor, derivative)

    def estimate(self, stated: Stated, evidence: Evidence) -> Estimate:
        (yy, y1), (_, precision) = evidence.quadratic.tolist()
        level, quadratic = y1 / precision, max(yy - y1**2 / precision, 1e-15 * yy, self._least_quadratic)
        log_determinant = evidence.log_determinant + math.log(precision)
        if self._repeats.any():
            within = stated.variation * stated.settings.noise.reading
            quadratic += float((self.summary.scatter / within).sum())
            log_determinant += float(self._repeats @ np.log(within) + np.log(self._counts).sum())
        amplitude = stated.settings.amplitude or quadratic / max(self.freedom, 1) or 1.0
        misfit = quadratic / amplitude + self.freedom * math.log(2 * math.pi * amplitude) + log_determinant
        # The level takes one reading's share of the density, and so of the change of scale.
        jacobian = self.summary.log_jacobian * self.freedom / (self.freedom + 1)
        return Estimate(jacobian - misfit / 2, level, precision, amplitude, quadratic)

    def gradient(self, space: Space, stated: Stated, evidence: Evidence, noise_basis: dict[str, Array]) -> Array:
        assert evidence.gradient is not None
        estimate, noise = self.estimate(stated, evidence), stated.settings.noise
        root = math.sqrt(estimate.amplitude)
        mixing = np.array([[1 / root, 0.0], [-estimate.level / root, 1 / math.sqrt(estimate.level_precision)]])
        by: Sensitivity = evidence.gradient(mixing)
        by_specimen = by.noise * stated.variation * noise.specimen
        by_reading = by.noise * stated.variation * noise.reading / self._counts
        if self._repeats.any():
            by_reading += (
                self.summary.scatter / (stated.variation * stated.settings.noise.reading * estimate.amplitude)
                - self._repeats
            ) / 2
        by_amplitude = (estimate.quadratic / estimate.amplitude - self.freedom) / 2
        parts = {
            "specimen": by_specimen.sum(),
            "reading": by_reading.sum(),
            "batch": by.batch_noise * noise.batch,
            "amplitude": by_amplitude - (by.noise * self._known(stated.settings)).sum(),
            **{name: basis @ (by_specimen + by_reading) for name, basis in noise_basis.items()},
        }
        if stated.warp_derivative is not None:
            parts["warp"] = (by.inputs * stated.warp_derivative).sum(axis=0)[space.warped_columns]
        gradient = np.zeros(len(space.centre))
        gradient[: space.free.sum()] = by.parameters[space.free]
        for name in parts.keys() & space.parts.keys():
            gradient[space.parts[name]] = parts[name]
        return gradient

    def member(self, stated: Stated, posterior: Posterior) -> Member:
        """The finished process, with its level and amplitude."""
        estimate, settings = self.estimate(stated, posterior.evidence()), stated.settings
        known = 0.0
        if self.summary.known is not None:
            known = float((self.summary.known * self.sample.counts).mean()) / estimate.amplitude
        noise = replace(settings.noise, floor=stated.floor, known=known)
        return Member(
            kernel=settings.kernel,
            noise=noise,
            posterior=posterior,
            amplitude=estimate.amplitude,
            offset=self.offset,
            level=self.offset + estimate.level,
            level_variance=1 / estimate.level_precision,
            transform=self.transform,
            warp=settings.warp,
        )

    def _known(self, settings: Settings) -> Array | float:
        return 0.0 if self.summary.known is None else self.summary.known / (settings.amplitude or 1.0)
