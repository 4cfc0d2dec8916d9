"""Readings as a solver needs them: one Gaussian pseudo-reading for each site, and what that leaves unsaid."""

from typing import NamedTuple

import numpy as np

from kernelfit.arrays import ALL, Array, Indices
from kernelfit.data.dataset import Dataset
from kernelfit.likelihoods.transform import TargetTransform

# A stated error of zero counts as this share of the target's resolution.
_LEAST_ERROR = 1e-9


class Summary(NamedTuple):
    """The readings at each site, on the transformed scale."""

    means: Array
    known: Array | float  # The variance of each mean, as far as it does not scale with the amplitude.
    scatter: Array | float  # The sum of squares about it.
    log_jacobian: float
    centre: float  # Solving for departures from it keeps the digits of a target such as -76543.21 ± 0.02.
    size: float


class Remainder(NamedTuple):
    """The terms of the marginal likelihood that no solver sees. The quadratic is yet to be divided by the amplitude."""

    n_readings: int
    quadratic: float = 0.0
    log_determinant: float = 0.0
    log_jacobian: float = 0.0
    rounding: float = 0.0  # A variance below which an exact fit is no better than a very good one.


class GaussianSites(NamedTuple):
    summary: Summary
    variances: Array  # As multiples of the amplitude: one for each site, or a single one for all.
    variation: Array  # The factor by which the noise's profile has entered them.
    remainder: Remainder


def stated_variances(
    data: Dataset, transform: TargetTransform, readings: Indices | slice = ALL, at: Array | None = None
) -> Array:
    """The user's errors on the transformed scale, with its slope taken at the readings or at other values."""
    if data.errors is None:
        return np.zeros(1)
    values = data.measured[readings] if at is None else at
    return np.square(data.errors[readings] * transform.jacobian(values, data.resolution))


def summarise(data: Dataset, transform: TargetTransform) -> Summary:
    if transform not in data.memo:
        means, jacobian = transform.forward(data.measured), transform.jacobian(data.measured, data.resolution)
        known: Array | float = 0.0
        scatter: Array | float = 0.0
        if data.errors is not None or data.n_sites < data.n_readings:
            readings, precisions = means, data.reading_weights.copy()
            if data.errors is not None:
                precisions /= (np.maximum(data.errors, _LEAST_ERROR * data.resolution) * jacobian) ** 2
                known = 1 / np.bincount(data.site_of, precisions)
            # About each site's last reading, so that equal readings give exactly their own value.
            means = readings[np.cumsum(data.counts) - 1]
            departures = precisions * (readings - means[data.site_of])
            means = means + np.bincount(data.site_of, departures) / np.bincount(data.site_of, precisions)
            scatter = np.bincount(data.site_of, data.reading_weights * (readings - means[data.site_of]) ** 2).astype(
                np.float64
            )
        # Where replicates say nothing of their own, a site counts once.
        shares = 1.0 if data.has_replicates else 1 / data.counts[data.site_of]
        extent = float(np.median(means)), float(np.abs(means).max())
        data.memo[transform] = Summary(means, known, scatter, float((shares * np.log(jacobian)).sum()), *extent)
    summary: Summary = data.memo[transform]
    return summary
