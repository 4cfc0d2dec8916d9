"""Which transforms of the target are worth trying, and which bounds it keeps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelfit.arguments import limits, shown
from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.errors import InputError
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.search.policy import Policy
from kernelfit.search.scan import are_whole

# Over a smaller ratio of distances from the edge, every power is a straight line.
_LEAST_RATIO = 1.4
# The skewness from which a logarithm is tried with no edge to measure from.
_SKEWED = 0.8
# A target is taken to be positive if it is this skewed where a transform won, or the second more than chance explains.
_SKEWED_IF_TRANSFORMED, _SKEWED_BEYOND_CHANCE = 0.3, 0.5
# Or if at least so many readings, and this share of them, are exactly zero.
_LEAST_ZEROS, _SHARE_OF_ZEROS = 3, 0.02
# A margin that keeps a reading on a bound finite, as a share of the width, and a floor as one of the least reading.
_MARGIN = 0.01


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
        if (is_outside := (measured < low) | (measured > high)).any():
            raise InputError("bounds_broken", value=measured[is_outside][0], low=low, high=high)
        return cls(low if math.isfinite(low) else None, high if math.isfinite(high) else None)


def skewness(values: Array) -> float:
    if not np.ptp(values):
        return 0.0
    scores = (values - values.mean()) / values.std()
    return float(np.square(scores) @ scores / len(scores))


def transforms(data: Dataset, stated: Bounds | None, policy: Policy) -> list[TargetTransform]:
    """The identity comes first."""
    measured, bounds = data.measured, stated or Bounds()
    if data.stream is not None:
        measured = np.append(measured, [data.stream.survey.low, data.stream.survey.high])
    found = [TargetTransform()]
    low, high, skew = float(measured.min()), float(measured.max()), skewness(measured)
    if low < high and len(measured) >= policy.transform_readings[len(data.columns) > 1]:
        if bounds.lower is not None and bounds.upper is not None:
            width = bounds.upper - bounds.lower
            margin = min(data.resolution, _MARGIN * width) if low == bounds.lower or high == bounds.upper else 0.0
            found += [
                TargetTransform("arcsine", bounds.lower, width),
                TargetTransform("logit", bounds.lower - margin, width + 2 * margin),
            ]
        elif bounds.lower is not None or bounds.upper is not None:
            edge, side = (bounds.upper, -1.0) if bounds.lower is None else (bounds.lower, 1.0)
            found += _from_edge(measured, edge or 0.0, side)
        elif stated is None and low >= 0:
            found += _from_edge(measured, 0.0, 1.0)
        if len(found) == 1 or skew < 0:
            found += _against_skew(measured, skew)
    return [replace(transform, lower=bounds.lower, upper=bounds.upper) for transform in found]


def stated_logarithm(data: Dataset, stated: Bounds | None) -> TargetTransform:
    bounds = stated or Bounds()
    return TargetTransform("log", 0.0, float(data.measured.max()), lower=bounds.lower, upper=bounds.upper).unlimited()


def _from_edge(measured: Array, edge: float, side: float) -> list[TargetTransform]:
    distances = side * (measured - edge)
    nearest, farthest = float(distances.min()), float(distances.max())
    if farthest < _LEAST_RATIO * nearest:
        return []
    root = TargetTransform("sqrt", edge, side * farthest, knee=math.sqrt(nearest / farthest) / 3)
    shift = 0.0 if nearest else float(np.quantile(distances[distances > 0], 0.25))
    return [root, TargetTransform("log", edge - side * shift, side * farthest)]


def _against_skew(measured: Array, skew: float) -> list[TargetTransform]:
    """A logarithm from an edge well beyond the short tail."""
    if abs(skew) < _SKEWED:
        return []
    side = math.copysign(1.0, skew)
    edge = float(side * (side * measured).min() - side * measured.std())
    return [TargetTransform("log", edge, side * float(np.ptp(measured)))]


def has_evident_floor(data: Dataset) -> bool:
    """Counts, readings that pile up at zero, and amounts that fall below a limit of detection."""
    measured = data.measured
    return are_whole(measured) or (measured.min() == 0 and _is_piled(measured)) or _is_amount(data)


def _is_amount(data: Dataset) -> bool:
    if data.censored is None or not (data.censored < 0).any():
        return False
    return bool(0 < data.measured.min() < data.measured.max() / 2)


def _is_piled(measured: Array) -> bool:
    return bool(np.count_nonzero(measured == 0) >= max(_LEAST_ZEROS, _SHARE_OF_ZEROS * len(measured)))


def with_floor(scales: Sequence[TargetTransform], data: Dataset, favourite: TargetTransform) -> list[TargetTransform]:
    """The transforms, kept from going below zero if the target is evidently a quantity that cannot."""
    measured, low = data.measured, float(data.measured.min())
    if _is_amount(data):
        return [replace(each, lower=0.0) for each in scales]
    # A handful of symmetric values is often skewed by chance, by about √(6 / n).
    by_chance = _SKEWED_BEYOND_CHANCE + math.sqrt(6 / len(measured))
    is_skewed = skewness(measured) > (by_chance if favourite.kind == "identity" else _SKEWED_IF_TRANSFORMED)
    if not (0 <= low < measured.std() and (is_skewed or _is_piled(measured))):
        return list(scales)
    return [replace(each, lower=_MARGIN * low if each.kind == "identity" else 0.0) for each in scales]
