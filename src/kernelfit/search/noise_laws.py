"""Noise that follows the signal along a curve: that of counts, and errors in proportion to the reading."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.likelihoods.sites import summarise
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.search.scan import Scan

# Floors that are tried, as shares of the highest level.
_FLOORS = np.geomspace(1e-5, 0.3, 10)
# The gain in log likelihood from which differences show a law, or rule it out.
_SHOWN = 4.0
# Counts have a variance equal to their mean, in steps of one count. It may be off by this factor.
_DISPERSION = 1.7
# The floor of the variance of counts, and the level from which their learning starts, in counts.
_LEAST_COUNT, _FIRST_COUNT = 0.05, 1.0
# Fourth differences hardly see a peak that is several readings wide. Their variance is 70 times the noise's.
_DIFFERENCE, _DIFFERENCE_VARIANCE = 4, 70
# Differences are scored by Student's t, so that those at narrow features count for little.
_FREEDOM = 3.0
_MOST_DIFFERENCES = 20_000
_FEWEST_STAIRS, _STAIR_SITES, _OFTEN_EQUAL, _MOSTLY = 4, 8, 0.3, 0.6


class NoiseLaw(NamedTuple):
    """The variance goes as |level|^power + floor^power."""

    power: int
    floor: float
    first_floor: float = 0.0  # Higher, for a level that is still as noisy as the readings.

    def variances(self, levels: Array) -> Array:
        return np.asarray(np.abs(levels) ** self.power + self.floor**self.power)


def noise_laws(data: Dataset) -> list[NoiseLaw | None]:
    """Those that are worth a fit. None is constant noise, which counts rule out."""
    means = summarise(data, TargetTransform()).means
    chosen = np.arange(2, data.n_sites - 2, data.n_sites // _MOST_DIFFERENCES + 1)
    squares = (np.diff(means, _DIFFERENCE)[chosen - 2] ** 2) * data.counts[chosen] / _DIFFERENCE_VARIANCE
    # The running median of low counts would be zero.
    levels = np.abs(ndimage.uniform_filter1d(means, 9) if np.median(means) < 10 else Scan(means).level)[chosen]
    if not squares.any() or not levels.any():
        return [None]
    if (step := _count_step(data.measured)) and _is_poisson(squares, levels, step):
        return [NoiseLaw(1, _LEAST_COUNT * step, _FIRST_COUNT * step)]
    levels, top = np.abs(Scan(means).level[chosen]), float(np.abs(means).max())
    constant = _log_likelihood(squares, np.ones(len(squares)))
    laws = [NoiseLaw(power, float(floor)) for power in (1, 2) for floor in _FLOORS * top]
    gains = [_log_likelihood(squares, law.variances(levels)) - constant for law in laws]
    if max(gains) > _SHOWN:
        # Of floors that do about as well, the highest claims least.
        best = laws[int(np.argmax(gains))].power
        fitting = [law for law, gain in zip(laws, gains, strict=True) if law.power == best and gain > max(gains) - 1]
        return [None, fitting[-1]]
    # A narrow peak cannot show its own noise. Over a positive background, shot noise is as likely as any.
    return [None, laws[0]] if means.min() > 0 and top > 3 * np.median(means) and gains[0] > -_SHOWN else [None]


def rounding_step(data: Dataset) -> float:
    """The step of readings that are rounded so coarsely that neighbours are often equal. Otherwise zero.

    Their scatter is then no guide to their error, and a curve would pass exactly through every stair.
    """
    distinct, measured = np.unique(data.measured[:: data.n_readings // _MOST_DIFFERENCES + 1]), data.measured
    if len(distinct) < _FEWEST_STAIRS or data.n_sites < _STAIR_SITES:
        return 0.0
    if np.mean(np.diff(measured[np.cumsum(data.counts) - 1]) == 0) < _OFTEN_EQUAL:
        return 0.0
    gaps = np.diff(distinct)
    step = float(np.median(gaps))
    # Stairs of rounding are climbed one at a time, and true plateaus are not.
    is_even = np.mean(np.abs(gaps / step - 1) < 0.01) > _MOSTLY and gaps.min() > 0.99 * step
    return step if is_even and None in noise_laws(data) else 0.0


def _count_step(measured: Array) -> float:
    """What one count is worth, if all readings are multiples of that, as counts per second are. Otherwise zero."""
    distinct = np.unique(measured[:: len(measured) // _MOST_DIFFERENCES + 1])
    if distinct[0] < 0 or len(distinct) < 3:
        return 0.0
    step = float(np.diff(distinct).min())
    # Readings are often rounded, so a step is known only well enough to count those that lie close together.
    gaps = np.diff(distinct) / step
    return step if np.median(np.abs(gaps - np.round(gaps))) < 0.1 and np.median(gaps) < 50 else 0.0


def _is_poisson(squares: Array, levels: Array, step: float) -> bool:
    ratios = (squares / (step * np.maximum(levels, step / 9)))[levels > 0]
    # Those at peaks are held to three standard deviations.
    return abs(math.log(np.minimum(ratios, 9.0).mean() + 1e-300)) < math.log(_DISPERSION)


def _log_likelihood(squares: Array, variances: Array) -> float:
    """At the best factor on the variances. Neighbouring differences share readings, so each counts for half."""
    ratios = squares / variances
    factor = float(np.median(ratios) or ratios.mean())
    for _ in range(8):
        factor = float(np.mean(ratios * (_FREEDOM + 1) / (_FREEDOM + ratios / factor)))
    return -float((np.log(factor * variances) + (_FREEDOM + 1) * np.log1p(ratios / factor / _FREEDOM)).sum()) / 4
