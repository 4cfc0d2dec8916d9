"""Which transforms of the target are worth trying, and which bounds it keeps."""

import math
from dataclasses import dataclass, replace

import numpy as np

from kernelfit.arguments import limits, shown
from kernelfit.arrays import Array
from kernelfit.errors import InputError
from kernelfit.model.transform import Transform
from kernelfit.selection.sample import Sample


@dataclass(frozen=True)
class Bounds:
    lower: float | None = None
    upper: float | None = None

    @classmethod
    def checked(cls, stated: object, measured: Array) -> "Bounds":
        if (ends := limits(stated)) is None:
            raise InputError("bad_bounds", value=shown(stated))
        low, high = ends
        if not low < high:
            raise InputError("bounds_reversed", low=low, high=high)
        for value in measured[(measured < low) | (measured > high)][:1]:
            raise InputError("bounds_broken", value=value, low=low, high=high)
        return cls(low if math.isfinite(low) else None, high if math.isfinite(high) else None)


def skewness(values: Array) -> float:
    return float(np.mean(((values - values.mean()) / values.std()) ** 3)) if np.ptp(values) else 0.0


def transforms(sample: Sample, stated: Bounds | None) -> list[Transform]:
    """The identity comes first."""
    measured, bounds = sample.measured, stated or Bounds()
    found = [Transform()]
    low, high, skew = float(measured.min()), float(measured.max()), skewness(measured)
    if low < high and len(measured) >= 6:
        if bounds.lower is not None and bounds.upper is not None:
            width = bounds.upper - bounds.lower
            margin = min(sample.resolution, 0.01 * width) * (low == bounds.lower or high == bounds.upper)
            found += [
                Transform("arcsine", bounds.lower, width),
                Transform("logit", bounds.lower - margin, width + 2 * margin),
            ]
        elif bounds.lower is not None or bounds.upper is not None:
            edge, side = (bounds.upper, -1.0) if bounds.lower is None else (bounds.lower, 1.0)
            found += _from_edge(sample, edge or 0.0, side)
        elif stated is None and low >= 0:
            found += _from_edge(sample, 0.0, 1.0)
        if len(found) == 1 or skew < 0:
            found += _against_skew(measured, skew)
    return [replace(transform, lower=bounds.lower, upper=bounds.upper) for transform in found]


def _from_edge(sample: Sample, edge: float, side: float) -> list[Transform]:
    distances = side * (sample.measured - edge)
    nearest, farthest = float(distances.min()), float(distances.max())
    # Over a narrow ratio, every power is a straight line.
    if farthest < 1.4 * nearest:
        return []
    root = Transform("sqrt", edge, side * farthest, knee=math.sqrt(nearest / farthest) / 3)
    shift = 0.0 if nearest else float(np.quantile(distances[distances > 0], 0.25))
    return [root, Transform("log", edge - side * shift, side * farthest)]


def _against_skew(measured: Array, skew: float) -> list[Transform]:
    """A logarithm from an edge well beyond the short tail."""
    if abs(skew) < 0.8:
        return []
    side = math.copysign(1.0, skew)
    edge = float(side * (side * measured).min() - side * measured.std())
    return [Transform("log", edge, side * float(np.ptp(measured)))]


def positive_floor(measured: Array, favours_transform: bool) -> float | None:
    """The least value to predict, if the target is evidently a quantity that cannot be negative."""
    low = float(measured.min())
    piled_at_zero = np.count_nonzero(measured == 0) >= max(3, 0.02 * len(measured))
    # A handful of symmetric values is often skewed by chance, by about √(6 / n).
    skewed = skewness(measured) > (0.3 if favours_transform else 0.5 + math.sqrt(6 / len(measured)))
    near_zero = low < measured.std()
    return low / 100 if low >= 0 and near_zero and (skewed or piled_at_zero) else None
