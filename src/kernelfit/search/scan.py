"""A curve's readings beside their neighbours, with no model: local level and noise, spikes, and widths of features."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, ndimage

from kernelfit.arrays import Array, Indices, Mask

# The running median passes over a run of up to three readings.
_WINDOW = 7
# How many readings from a run the foot of a cusp is sought.
_FOOT = 5
# The height of a narrow feature is taken above its base over this many readings.
_BASE = 40
# The local noise is the largest over so many blocks of readings, since one block's is often too low.
_BLOCK, _BLOCKS, _NEARBY = 32, (1, 5, 25), 13
MEDIAN_TO_DEVIATION = 1.48
# In standard deviations: a reading that is far from its neighbours, and one that joins a far one beside it.
FAR, RAISED = 6.0, 3.0
# A feature is much wider than a spike from this many times its readings.
_MUCH_WIDER = 4
# From the means of the readings one to four places away on either side: an even quartic's value at the centre, and
# the nearest mean's miss of the quartic through the other three.
_CENTRE, _SHOULDER = np.array([1.5, -0.6, 0.1, 0]), np.array([1, -2, 9 / 7, -2 / 7])
# Narrow features may be clumps of spikes if lone spikes are this many times as common.
_CLUMPS = 3


@dataclass(frozen=True, eq=False)
class Scan:
    """One value for each site, in the order of x."""

    values: Array

    @cached_property
    def level(self) -> Array:
        """A running median, which keeps steps and slopes. At either end it is the reading itself."""
        return np.asarray(ndimage.median_filter(self.values, _WINDOW, mode="nearest"))

    @cached_property
    def noise(self) -> Array:
        """The standard deviation at each site: at least the step of rounded readings, and the root of a count."""
        values = self.values
        # Each spike spoils three differences, so a few of them would hide one another.
        noise = _local_noise(np.where(np.abs(values - self.level) > RAISED * _local_noise(values), self.level, values))
        if are_whole(values) and self._scatters_as_counts:
            noise = np.maximum(noise, np.sqrt(self.level + 1))
        return np.asarray(np.maximum(noise, lattice_step(values) or 1e-9 * np.ptp(values) + 1e-300))

    @property
    def _scatters_as_counts(self) -> bool:
        """Or more widely. Counts so low that their median is zero cannot show it, and are taken to."""
        levels = self.level[1:-1]
        ratios = np.diff(self.values, 2)[levels > 0] ** 2 / 6 / levels[levels > 0]
        return 4 * len(ratios) < len(levels) or bool(np.median(ratios) * MEDIAN_TO_DEVIATION**2 > 1 / RAISED)

    @cached_property
    def scores(self) -> Array:
        return (self.values - self.level) / self.noise

    @property
    def far(self) -> float:
        """The more readings there are, the farther some of them stray by chance."""
        return FAR + max(math.log10(len(self.values) / 1000), 0.0)

    @cached_property
    def run_lengths(self) -> Indices:
        """For each reading, how many in a row stand out to its side with it. Zero if it does not stand out."""
        lengths = np.zeros(len(self.values), dtype=np.int64)
        for side in (-1, 1):
            runs = ndimage.label(side * self.scores > RAISED)[0]
            lengths += np.where(runs > 0, np.bincount(runs)[runs], 0)
        return lengths

    @cached_property
    def is_lone(self) -> Mask:
        """Standing out, with no shoulder beside it."""
        return np.asarray((self.run_lengths == 1) & ~self._has_shoulders(self.run_lengths == 1))

    def spikes(self) -> Mask | None:
        """Far readings, alone or in pairs, if there are real features and all are much wider. If not, None."""
        is_far = np.abs(self.scores) > self.far
        # A pair that touches readings which stand out the other way is the tooth of a jump.
        clusters = ndimage.label(self.run_lengths)[0]
        is_pair = (self.run_lengths == 2) & (np.bincount(clusters)[clusters] == 2)
        lone, pairs = is_far & self.is_lone, ndimage.binary_dilation(is_far & is_pair) & is_pair
        pairs &= ~ndimage.binary_dilation(self._has_shoulders(pairs))
        perched, beneath = self._on_summits(np.flatnonzero(is_far & ~lone & ~pairs))
        lone[perched] = True
        if not lone.any():
            # With no sign that the instrument makes spikes, the lesser of two unlike readings is a shoulder.
            beside = ndimage.maximum_filter1d(np.abs(self.scores), 3)
            pairs &= ~ndimage.binary_dilation(pairs & (RAISED * np.abs(self.scores) < beside))
        if self._recurs(lone | pairs):
            return None
        cleaned = np.where(lone | pairs, self.level, self.values)
        cleaned[perched] = beneath
        width = _MUCH_WIDER * (2 if pairs.any() else 1)
        narrow = np.concatenate([self._narrow_heights(upright, width) for upright in (cleaned, -cleaned)])
        # Among many spikes a few fall side by side. Among real lines, those that show their width are the tallest.
        are_clumps = _CLUMPS * len(narrow) <= lone.sum() and (
            not len(narrow) or np.median(narrow) < 2 * np.median(np.abs(self.values - self.level)[lone])
        )
        # A flat scan shows no width that a line could contradict, and a mere slope none that two readings could.
        shows_width = self._has_peaks(cleaned) or (not pairs.any() and self._has_trend)
        return np.asarray(lone | pairs) if are_clumps and shows_width else None

    def has_lines(self, side: int, apart: Mask) -> bool:
        """Whether, apart from some readings, it has peaks (1) or dips (-1) that are hardly wider than one reading."""
        heights = self._narrow_heights(side * np.where(apart, self.level, self.values), _MUCH_WIDER - 1)
        # Noise that differs from reading to reading makes lines too, but none to compare with those set apart.
        least = min(np.abs(self.values - self.level)[apart], default=0.0)
        return bool((heights > least / _MUCH_WIDER).any())

    def _on_summits(self, places: Indices) -> tuple[Indices, Array]:
        """Those that jut from the round top of a wide peak, which a running median cuts off, and the top beneath."""
        distances = np.arange(1, len(_CENTRE) + 1)
        around = np.array([self.values.take(places[:, None] + way * distances, mode="clip") for way in (-1, 1)])
        rings = around.mean(axis=0)
        beneath, noise, sides = rings @ _CENTRE, self.noise[places], np.sign(self.scores[places])
        heights = sides * (self.values[places] - beneath)
        is_round = np.abs(rings @ _SHOULDER) < RAISED * noise * math.sqrt(_SHOULDER @ _SHOULDER / 2)
        is_summit = np.ptp(around[:, :, 1:], axis=(0, 2)) > FAR * noise
        juts = heights > self.far * noise * math.sqrt(1 + _CENTRE @ _CENTRE / 2)
        found = is_round & is_summit & juts & (heights > _MUCH_WIDER * np.abs(rings[:, 0] - rings[:, 1]))
        return places[found], beneath[found]

    def _recurs(self, chosen: Mask) -> bool:
        """Whether such readings stand out again and again at one interval, as each December's do."""
        scores, places = self.scores.clip(-FAR, FAR), np.flatnonzero(chosen)
        if not len(places):
            return False
        size = fft.next_fast_len(2 * len(scores), real=True)
        likeness = fft.irfft(np.abs(fft.rfft(scores, size)) ** 2, size)[_MUCH_WIDER : len(scores) // _MUCH_WIDER + 1]
        again = places[:, None] + (_MUCH_WIDER + int(likeness.argmax())) * np.array([-3, -2, -1, 1, 2, 3])
        is_within = (again >= 0) & (again < len(scores))
        leans = np.sign(scores[places, None]) * scores[again % len(scores)]
        return bool(np.median(leans[is_within]) > RAISED / 2)

    def _has_shoulders(self, chosen: Mask) -> Mask:
        """Whether the readings on either side of a run stand out together, or climb to it as to the tip of a cusp."""
        places, found = np.flatnonzero(chosen), np.zeros(len(chosen), dtype=bool)
        runs, sides = ndimage.label(chosen)[0][places], np.sign(self.scores[places])
        firsts = places[np.searchsorted(runs, runs)]
        lasts = firsts + np.bincount(runs)[runs] - 1

        def around(values: Array, distance: int) -> Array:
            return np.asarray(values.take([firsts - distance, lasts + distance], mode="clip").mean(axis=0))

        climb = sides * (around(self.values, 1) - around(self.level, _FOOT))
        height = sides * (self.values[places] - around(self.values, 1))
        is_tip = climb > np.maximum(RAISED * self.noise[places], height / _MUCH_WIDER)
        found[places] = is_tip | (sides * around(self.scores, 1) > RAISED / math.sqrt(2))
        return found

    @property
    def _least_height(self) -> Array:
        """Of a peak or a dip. Noise alone reaches about the root of 2 log n, from a base that is below its mean."""
        return (math.sqrt(2 * math.log(len(self.values))) + RAISED) * self.noise

    def _narrow_heights(self, upright: Array, width: int) -> Array:
        """Of each peak whose upper half spans fewer readings than the width."""
        heights, tips = (_heights(upright, size) for size in (_BASE, width))
        is_top = upright == ndimage.maximum_filter1d(upright, 2 * width + 1)
        return np.asarray(heights[is_top & (heights > self._least_height) & (tips > heights / 2)])

    def _has_peaks(self, values: Array) -> bool:
        return any((_heights(upright, len(values) // 2) > self._least_height).any() for upright in (values, -values))

    @property
    def _has_trend(self) -> bool:
        """Whether the level differs, by more than the noise, between eighths of the scan."""
        levels = [np.median(each) for each in np.array_split(self.values, 8)]
        return bool(np.ptp(levels) > RAISED * np.median(self.noise))


def _heights(values: Array, width: int) -> Array:
    """Above the highest level shelf of that width that fits under the values. A slope or a step has none."""
    shelf = ndimage.grey_opening(np.pad(values, width, mode="edge"), width)
    return np.asarray(values - shelf[width:-width])


def deviation_by_differences(values: Array) -> float:
    """Of the noise, from differences of several orders. The low ones see the curve, and the high ones are few."""
    sizes = (np.abs(np.diff(values, k)) / math.sqrt(math.comb(2 * k, k)) for k in (2, 3, 5))
    return MEDIAN_TO_DEVIATION * float(np.median([np.median(each) for each in sizes]))


def _local_noise(values: Array) -> Array:
    sizes = np.abs(np.pad(np.diff(values, 2), 1, mode="edge")) * MEDIAN_TO_DEVIATION / math.sqrt(6)
    count = max(len(values) // _BLOCK, 1)
    width = len(values) // count
    own = np.median(sizes[: count * width].reshape(count, width), axis=1)
    own = np.max([ndimage.median_filter(own, size, mode="mirror") for size in _BLOCKS], axis=0)
    # The noise may also change at a stroke, as it does where a resistance vanishes.
    nearby = ndimage.median_filter(sizes, _NEARBY, mode="mirror") * 0.8
    return np.asarray(np.maximum(own[np.minimum(np.arange(len(values)) // width, count - 1)], nearby))


def lattice_step(values: Array) -> float:
    """The least step between readings of which most are shared, as rounded ones are. Otherwise zero."""
    some = values[:: len(values) // 10_000 + 1]
    steps = np.diff(np.unique(some))
    return float(steps.min()) if 0 < len(steps) < len(some) / 2 else 0.0


def are_whole(values: Array) -> bool:
    """Whether they could be counts."""
    return bool(values.min() >= 0 and (values == np.round(values)).all())
