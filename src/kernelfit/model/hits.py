"""A far reading with no neighbour to contradict it, which the members are kept from bending to."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.likelihoods.transform import TargetTransform

# The chance that it is real. The rest stays with the members, so the interval also holds what they expected.
_CHANCE = 0.9


@dataclass(frozen=True, eq=False)
class Hit:
    """It answers for the points within about `widths` of its own."""

    point: Array
    widths: Array
    value: float
    noise_variance: float

    def shares(self, points: Array) -> Array:
        squares = np.square((points - self.point) / self.widths).sum(axis=1)
        # It ends where it is all but gone, so that other points need no variances.
        return np.asarray(_CHANCE * np.maximum(1 - squares, 0.0) ** 2)

    def predictive(self, points: Array) -> Distribution:
        ones = np.ones((1, len(points)))
        variances = self.noise_variance * ones
        return Distribution(TargetTransform(), self.value * ones[0], variances[0], variances, ones)
