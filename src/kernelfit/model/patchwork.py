"""Predictions for points that are not all answered in the same way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.predictive import PredictiveDistribution


@dataclass(frozen=True, eq=False)
class Patchwork:
    """Distributions at some of the points each, which answer as one."""

    parts: Sequence[tuple[Indices, PredictiveDistribution]]

    @property
    def mean(self) -> Array:
        return self._joined(lambda part: part.mean)

    def std(self, noise: bool) -> Array:
        return self._joined(lambda part: part.std(noise))

    def interval(self, level: float, noise: bool = True) -> tuple[Array, Array]:
        lower, upper = self._joined(lambda part: np.array(part.interval(level, noise)))
        return lower, upper

    def _joined(self, ask: Callable[[PredictiveDistribution], Array]) -> Array:
        order = np.argsort(np.concatenate([rows for rows, _ in self.parts]))
        return np.concatenate([ask(part) for _, part in self.parts], axis=-1)[..., order]


def over_draws(ensemble: Ensemble, draws: Array) -> PredictiveDistribution:
    """For points with blank inputs: a mixture over the values that the blanks may have had."""
    count, n_points, _ = draws.shape
    found = ensemble.predictive(np.vstack(list(draws)))
    places = np.arange(count * n_points).reshape(count, n_points)
    members = [member.at(own) for member in found.members for own in places]
    weights = np.repeat(found.weights, count) if found.weights.ndim == 1 else found.weights.reshape(-1, n_points)
    return PredictiveDistribution(members, weights / count, found.freedom)
