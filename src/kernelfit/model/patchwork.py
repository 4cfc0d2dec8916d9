"""Predictions for points that are not all answered in the same way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.imputer import Imputer
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.predictive import PredictiveDistribution
from kernelfit.model.recipes import KnownRecipes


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

    def chance(self, low: float, high: float) -> Array:
        return self._joined(lambda part: part.chance(low, high))

    def _joined(self, ask: Callable[[PredictiveDistribution], Array]) -> Array:
        order = np.argsort(np.concatenate([rows for rows, _ in self.parts]))
        return np.concatenate([ask(part) for _, part in self.parts], axis=-1)[..., order]


def predictive(
    ensemble: Ensemble, points: Array, imputer: Callable[[], Imputer], known: KnownRecipes | None
) -> PredictiveDistribution | Patchwork:
    """Points with blanks, and those at a recipe that was measured, each have their own way. The imputer is dear."""
    is_other, parts = np.isnan(points.sum(axis=1)), []
    for rows in imputer().incomplete_blocks(points) if is_other.any() else ():
        parts.append((rows, _over_draws(ensemble, imputer().draws(points[rows]))))
    if known and len(rows := np.flatnonzero(known.include(points))):
        parts.append((rows, known.ensemble.predictive(points[rows])))
        is_other[rows] = True
    if not parts:
        return ensemble.predictive(points)
    if len(rest := np.flatnonzero(~is_other)):
        parts.append((rest, ensemble.predictive(points[rest])))
    return Patchwork(parts)


def _over_draws(ensemble: Ensemble, draws: Array) -> PredictiveDistribution:
    """For points with blank inputs: a mixture over the values that the blanks may have had."""
    count, n_points, _ = draws.shape
    found = ensemble.predictive(np.vstack(list(draws)))
    places = np.arange(count * n_points).reshape(count, n_points)
    members = [member.at(own) for member in found.members for own in places]
    weights = np.repeat(found.weights, count) if found.weights.ndim == 1 else found.weights.reshape(-1, n_points)
    return PredictiveDistribution(members, weights / count, found.freedom)
