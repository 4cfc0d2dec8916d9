"""Readings that repeat exactly, because they are coarsely rounded or stuck at a limit, say nothing of the noise.

Left to itself a curve would pass exactly through them, and so take all other scatter for signal.
"""

import math
from dataclasses import replace

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.dataset import Dataset
from kernelfit.search.noise_laws import are_counts
from kernelfit.search.scan import deviation_by_differences

# Rounding is coarse if this share of neighbours are equal, and if this share of the gaps between so many distinct
# values are one step.
_OFTEN_EQUAL, _MOSTLY, _FEWEST_STAIRS = 0.3, 0.6, 4
# Readings are stuck if so many in a row are equal, and that matters from this share of them.
_STUCK, _STUCK_SHARE = 4, 0.1
_FEWEST_FREE = 6


def with_least_errors(data: Dataset) -> tuple[Dataset, float]:
    """With stated errors, if it needs them, and the step of its rounding or else zero."""
    values = data.measured[np.cumsum(data.counts) - 1]
    runs = np.cumsum(np.diff(values, prepend=np.nan) != 0) - 1
    lengths: Indices = np.bincount(runs)[runs]
    if (lengths == 1).all():
        return data, 0.0
    step = _rounding_step(values) if 1 - runs[-1] / (len(values) - 1) >= _OFTEN_EQUAL else 0.0
    error, is_stuck = step / math.sqrt(12), lengths >= _STUCK
    if not step and is_stuck.mean() >= _STUCK_SHARE and (~is_stuck).sum() >= _FEWEST_FREE:
        error = deviation_by_differences(values[~is_stuck])
    # Low counts repeat too, and have a law of their own.
    if not error or are_counts(data):
        return data, 0.0
    # The rounding errors along one stair are not independent, so the stair counts as one reading.
    weights = 1 / lengths[data.site_of] if step else None
    return replace(data, errors=np.full(data.n_readings, error), weights=weights), step


def _rounding_step(values: Array) -> float:
    """Stairs of rounding are climbed one at a time, and true plateaus are not."""
    gaps = np.diff(np.unique(values))
    if len(gaps) + 1 < _FEWEST_STAIRS:
        return 0.0
    step = float(np.median(gaps))
    return step if np.mean(np.abs(gaps / step - 1) < 0.01) > _MOSTLY and gaps.min() > 0.99 * step else 0.0
