"""Noise that follows the signal along a curve: that of counts, and errors in proportion to the reading."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import binom

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.likelihoods.sites import summarise
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.search.scan import Scan, deviation_by_differences

# Floors that are tried, as shares of the highest level.
_FLOORS = np.geomspace(1e-10, 0.3, 20)
# The gain in log likelihood from which differences hint at a law or against it, and from which they settle the matter.
_HINTED, _SHOWN = 2.0, 6.0
# Counts have a variance equal to their mean, in steps of one count. It may be off by this factor.
_DISPERSION = 1.7
# The floor of the variance of counts, and the level from which their learning starts, in counts.
_LEAST_COUNT, _FIRST_COUNT = 0.05, 1.0
# Differences of a high order see white noise, and next to nothing of a peak that is a few readings wide.
_MOST_ORDER, _SITES_PER_ORDER = 12, 5
# They are scored by Student's t, so that those at narrower features count for little.
_FREEDOM = 3.0
_MOST_DIFFERENCES = 20_000
# A difference below this share of the readings is none, and with this share of those there is no noise to follow.
_ROUNDING, _EXACT_SHARE = 1e-13, 0.15
# A proportional error that many instruments have. It is worth a fit if it would be so many times the background's.
_USUAL_SHARE, _MATTERS = 0.02, 4.0
# The local noise is taken over at least so many differences. It is worth a fit if a fifth of the scan has so many times
# that of another fifth.
_LOCAL_WINDOW, _LOCAL_RATIO = 15, 8.0


class NoiseLaw(NamedTuple):
    """The variance goes as |level|^power + floor^power."""

    power: int
    floor: float
    first_floor: float = 0.0  # For counts, a higher one while the level is still as noisy as the readings.

    @property
    def is_of_counts(self) -> bool:
        return self.first_floor > 0

    @property
    def trait(self) -> str:
        return "counting" if self.power == 1 else "proportional"

    def variances(self, levels: Array) -> Array:
        return np.asarray(np.abs(levels) ** self.power + self.floor**self.power)


class _Differences:
    """Of the sites' means, each scaled to the variance of a reading, with the level at each reading that it spans."""

    def __init__(self, data: Dataset) -> None:
        self.means = summarise(data, TargetTransform()).means
        self.scan = Scan(self.means)
        self.order = order = min(max(data.n_sites // _SITES_PER_ORDER // 2 * 2, 2), _MOST_ORDER)
        self._shares = binom(order, np.arange(order + 1)) ** 2 / binom(2 * order, order)
        # A line of one reading would spoil every difference that spans it.
        is_lone = np.isin(data.sites[:, 0], data.lone)
        ordinary = np.where(is_lone, self.scan.level, self.means) if is_lone.any() else self.means
        self.all_squares = np.diff(ordinary, order) ** 2 / binom(2 * order, order)
        # Those of an exact formula are rounding, and show nothing.
        self.all_squares[self.all_squares < (_ROUNDING * np.abs(self.means).max()) ** 2] = 0.0
        firsts = np.arange(0, len(self.all_squares), data.n_sites // _MOST_DIFFERENCES + 1)
        self.spans, self._counts = firsts[:, None] + np.arange(order + 1), data.counts
        self.squares = self.all_squares[firsts]

    def expected(self, variances: Array) -> Array:
        """From the variance of a reading at each place of the spans."""
        return np.asarray(variances / self._counts[self.spans] @ self._shares)

    def log_likelihood(self, variances: Array) -> float:
        """At the best factor on the variances. Neighbours share readings, so several differences count as one."""
        expected = self.expected(variances)
        ratios = self.squares / expected
        factor = float(np.median(ratios) or ratios.mean())
        for _ in range(8):
            factor = float(np.mean(ratios * (_FREEDOM + 1) / (_FREEDOM + ratios / factor)))
        misfits = np.log(factor * expected) + (_FREEDOM + 1) * np.log1p(ratios / factor / _FREEDOM)
        return -float(misfits.sum()) / 2 / math.sqrt(self.order)


def noise_laws(data: Dataset) -> list[NoiseLaw | None]:
    """Those that are worth a fit. None is constant noise.

    The evidence of an adaptive curve cannot settle it alone, as any scatter on a peak could be the peak's shape.
    """
    differences = _Differences(data)
    means = differences.means
    if (step := _count_step(data.measured)) and _is_poisson(differences, step):
        return [NoiseLaw(1, _LEAST_COUNT * step, _FIRST_COUNT * step)]
    if np.mean(differences.squares == 0) > _EXACT_SHARE:
        return [None]
    levels, top = differences.scan.level[differences.spans], float(np.abs(means).max())
    constant = differences.log_likelihood(np.ones(levels.shape))

    def gain(law: NoiseLaw) -> float:
        return differences.log_likelihood(law.variances(levels)) - constant

    gains = {law: gain(law) for law in (NoiseLaw(power, float(floor)) for power in (1, 2) for floor in _FLOORS * top)}
    best = max(gains, key=gains.__getitem__)
    if gains[best] > _HINTED:
        # Of floors that do about as well, the highest claims least.
        law = max(each for each in gains if each.power == best.power and gains[each] > gains[best] - 0.5)
        return [law] if gains[best] > _SHOWN else [None, law]
    # A narrow peak cannot show its own noise, and that of the background may be far too little for it.
    background = deviation_by_differences(means)
    guesses = [NoiseLaw(2, background / _USUAL_SHARE)] if _USUAL_SHARE * top > _MATTERS * background > 0 else []
    if means.min() > 0 and top > 3 * np.median(means):
        guesses.append(NoiseLaw(1, _FLOORS[0] * top))
    return [None, *(law for law in guesses if gain(law) > -_HINTED)]


def are_counts(data: Dataset) -> bool:
    return bool(step := _count_step(data.measured)) and _is_poisson(_Differences(data), step)


def local_variances(data: Dataset) -> Array | None:
    """At each site, if long stretches are far noisier than others. A profile with few knots could not follow that."""
    differences = _Differences(data)
    squares = np.pad(differences.all_squares, differences.order // 2, mode="reflect")
    squares = ndimage.median_filter(squares, max(_LOCAL_WINDOW, data.n_sites // 20), mode="mirror")
    low, high = np.quantile(squares, [0.2, 0.8])
    return np.clip(squares, low, high) if high > _LOCAL_RATIO**2 * low > 0 else None


def _count_step(measured: Array) -> float:
    """What one count is worth, if all readings are multiples of that, as counts per second are. Otherwise zero."""
    distinct = np.unique(measured[:: len(measured) // _MOST_DIFFERENCES + 1])
    if distinct[0] < 0 or len(distinct) < 3:
        return 0.0
    step = float(np.diff(distinct).min())
    # Readings are often rounded, so a step is known only well enough to count those that lie close together.
    gaps = np.diff(distinct) / step
    return step if np.median(np.abs(gaps - np.round(gaps))) < 0.1 and np.median(gaps) < 50 else 0.0


def _is_poisson(differences: _Differences, step: float) -> bool:
    means = differences.means
    # The running median of low counts would be zero.
    levels = ndimage.uniform_filter1d(means, 9) if np.median(means) < 10 * step else differences.scan.level
    expected = differences.expected(step * levels[differences.spans])
    is_seen = expected > step**2 / 100
    # Those at peaks are held to three standard deviations.
    ratios = np.minimum(differences.squares[is_seen] / expected[is_seen], 9.0)
    return bool(len(ratios) and abs(math.log(ratios.mean() + 1e-300)) < math.log(_DISPERSION))
