"""Gaussian processes with weights. Works on encoded points; `Fitted` adds names and checks."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.gp.process import GaussianProcess
from kernelfit.memory import require_memory
from kernelfit.model.predictive import PredictiveDistribution, mixed
from kernelfit.words import Remark


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The leading member comes first."""

    members: tuple[GaussianProcess, ...]
    weights: Array
    freedom: float | None = None

    def mean(self, points: Array) -> Array:
        return mixed(np.array([member.mean(points) for member in self.members]), self.weights)

    def typical(self, points: Array) -> Array:
        """The mean, less the small shift that uncertainty gives a transformed target. Needs no variances."""
        return mixed(np.array([member.median(points) for member in self.members]), self.weights)

    def predictive(self, points: Array) -> PredictiveDistribution:
        return PredictiveDistribution([each.predictive(points) for each in self.members], self.weights, self.freedom)

    def draws(self, points: Array, count: int, generator: np.random.Generator) -> Array:
        """Curves that could have produced the data, one in each row."""
        require_memory(32 * len(points) ** 2, Remark("work_draws", points=len(points)))
        curves = np.empty((count, len(points)))
        sources = generator.choice(len(self.members), size=count, p=self.weights)
        for source in np.unique(sources):
            member, chosen = self.members[source], sources == source
            expected = member.predictive(points)
            values, vectors = np.linalg.eigh(member.covariance(points, points))
            spread = generator.standard_normal((chosen.sum(), len(points))) * np.sqrt(values.clip(0))
            curves[chosen] = member.transform.moments(expected.mean + spread @ vectors.T, expected.noise_variance)[0]
        return curves
