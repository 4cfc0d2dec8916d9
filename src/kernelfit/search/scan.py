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
# The local noise is the larger of a block's and that of so many blocks around it, since one block's is often too low.
_BLOCK, _BLOCKS = 32, 5
_MEDIAN_TO_DEVIATION = 1.48
# In standard deviations: a reading that is far from its neighbours, and one that joins a far one beside it.
FAR, RAISED = 6.0, 3.0
# A feature is much wider than a spike from this many times its readings.
_MUCH_WIDER = 4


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
        sizes = np.abs(np.pad(np.diff(values, 2), 1, mode="edge")) * _MEDIAN_TO_DEVIATION / math.sqrt(6)
        count = max(len(values) // _BLOCK, 1)
        width = len(values) // count
        own = np.median(sizes[: count * width].reshape(count, width), axis=1)
        own = np.maximum(own, ndimage.median_filter(own, _BLOCKS, mode="mirror"))
        noise = own[np.minimum(np.arange(len(values)) // width, count - 1)]
        if are_whole(values) and np.median(noise) ** 2 >= np.median(values) / 2:
            noise = np.maximum(noise, np.sqrt(self.level + 1))
        steps = np.diff(np.unique(values[:: len(values) // 10_000 + 1]))
        is_rounded = 2 < len(steps) < len(values) / 2
        return np.asarray(np.maximum(noise, steps.min() if is_rounded else 1e-9 * np.ptp(values) + 1e-300))

    @cached_property
    def scores(self) -> Array:
        return (self.values - self.level) / self.noise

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
        """Far readings, alone or in pairs, if every real feature is much wider. If not, None."""
        is_far = np.abs(self.scores) > FAR
        lone, pairs = is_far & self.is_lone, is_far & (self.run_lengths == 2)
        pairs = ndimage.binary_dilation(pairs) & (self.run_lengths == 2)
        pairs &= ~ndimage.binary_dilation(self._has_shoulders(pairs))
        if not lone.any():
            # With no sign that the instrument makes spikes, the lesser of two unlike readings is a shoulder.
            beside = ndimage.maximum_filter1d(np.abs(self.scores), 3)
            pairs &= ~ndimage.binary_dilation(pairs & (RAISED * np.abs(self.scores) < beside))
        if self._recurs(lone | pairs):
            return None
        widths = self._feature_widths(np.where(lone | pairs, self.level, self.values))
        needed = _MUCH_WIDER * (2 if pairs.any() else 1)
        # A scan with no features shows no line width that two readings could contradict.
        if (widths < needed).any() or (pairs.any() and not len(widths) and not lone.any()):
            return None
        return np.asarray(lone | pairs)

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
            return (
                np.asarray(values.take(firsts - distance, mode="clip") + values.take(lasts + distance, mode="clip")) / 2
            )

        climb = sides * (around(self.values, 1) - around(self.level, _FOOT))
        height = sides * (self.values[places] - around(self.values, 1))
        is_tip = climb > np.maximum(RAISED * self.noise[places], height / _MUCH_WIDER)
        found[places] = is_tip | (sides * around(self.scores, 1) > RAISED / math.sqrt(2))
        return found

    def _feature_widths(self, values: Array) -> Array:
        """At half height and in readings, of each peak and dip that noise could not have made."""
        from scipy.signal import find_peaks

        # Noise alone spans about twice the root of 2 log n.
        least = np.maximum(2 * math.sqrt(2 * math.log(len(values))) + RAISED, FAR) * self.noise
        # Looking a fixed way from each peak keeps the time linear, so wide features are sought among means of blocks.
        step, widths = len(values) // 400 + 1, []
        coarse = values[: len(values) // step * step].reshape(-1, step).mean(axis=1)
        for side in (-1, 1):
            widths.append(find_peaks(side * values, prominence=least, width=0, wlen=8 * _WINDOW)[1]["widths"])
            found = find_peaks(side * coarse, prominence=least[::step][: len(coarse)], width=2 * _MUCH_WIDER)[1]
            widths.append(step * found["widths"])
        return np.concatenate(widths)


def are_whole(values: Array) -> bool:
    """Whether they could be counts."""
    return bool(values.min() >= 0 and (values == np.round(values)).all())
