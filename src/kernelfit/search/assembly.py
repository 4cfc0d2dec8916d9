"""From weighted members to an ensemble: their scales, their tails and a stated direction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FittedGP
from kernelfit.gp.solution import Solution
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.monotone import Direction
from kernelfit.search.kit import KernelKit
from kernelfit.search.request import Scope
from kernelfit.search.tails import tails, tails_of_law
from kernelfit.search.transforms import Bounds, has_evident_floor

# In log posterior.
_CLEARLY = 6.0


@dataclass(frozen=True, eq=False)
class Assembly:
    """What was settled for the members that keep any weight, the leader first."""

    scope: Scope
    weights: Array
    calibration: Array
    scales: Sequence[TargetTransform]
    carries_on: bool

    def __call__(self, solutions: Sequence[Solution], data: Dataset) -> Ensemble:
        """Of the members as they were solved on the data: all of the table, or its past."""
        scope, request = self.scope, self.scope.request
        parts = zip(solutions, self.calibration.tolist(), self.scales, strict=True)
        members = tuple(solution.process.finished(factor, scale) for solution, factor, scale in parts)
        ensemble = Ensemble(members, self.weights, data.n_units + 1.0)
        if scope.is_table and len(members) > 1:
            return replace(ensemble, box=_box(data))
        if not (scope.is_curve and scope.is_open):
            return ensemble
        if self.carries_on:
            leader = members[0]
            is_log_law = leader.transform.is_unlimited or "logarithm" in leader.kernel.traits()
            is_law = is_log_law and not leader.kernel.n_periods and data.stream is None
            return replace(ensemble, tails=tuple(tails_of_law(ensemble, data))) if is_law else ensemble
        x, column, bounds = data.sites[:, 0], data.columns[0], request.bounds or Bounds()
        low, high = (column.low, column.high) if data.stream else (float(x[0]), float(x[-1]))
        stated = self.scales[0] if request.log_target else TargetTransform(lower=bounds.lower, upper=bounds.upper)
        found = tails(ensemble, low, high, stated, not has_evident_floor(data), _is_proportional(scope.baselines))
        return replace(ensemble, tails=tuple(found))


def _box(data: Dataset) -> Array:
    """An unseen category is no way out, and an input that never varied has no trend."""
    ends = [(each.low, each.high) if each.span and not each.levels else (-np.inf, np.inf) for each in data.columns]
    return np.array(ends).T


def _is_proportional(baselines: Sequence[FittedGP]) -> bool:
    best, *others = baselines
    is_clear = all(best.log_posterior > other.log_posterior + _CLEARLY for other in others)
    return best.spec.likelihood.transform.is_logarithm and is_clear


def with_direction(ensemble: Ensemble, sign: float, data: Dataset) -> Ensemble:
    (column,) = KernelKit(data.columns).numeric
    values = np.append(data.sites[:, column], [data.columns[column].low, data.columns[column].high])
    diffusions = (member.kernel.diffusion for member in ensemble.members)
    sharp = np.concatenate([[], *(each.knots for each in diffusions if each is not None)])
    return replace(ensemble, direction=Direction.over(sign, column, values, sharp))
