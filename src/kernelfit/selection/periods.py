"""Finding cycles: periodograms of what a smooth trend leaves, by binning and the FFT."""

import math

import numpy as np
from scipy import fft, ndimage

from kernelfit.arrays import Array

_OVERSAMPLING = 6
_MOST_CYCLES = 20_000
_MOST_ROWS = 100_000
_FEWEST_CYCLES = 1.8


def periods(x: Array, y: Array) -> list[tuple[float, ...]]:
    """Guesses, best first, each of one period or two. Only cycles that noise would not produce are offered."""
    if len(x) > _MOST_ROWS:
        chosen = np.random.default_rng(0).choice(len(x), _MOST_ROWS, replace=False)
        x, y = x[chosen], y[chosen]
    distinct = np.unique(x)
    if len(distinct) < 12:
        return []
    span = float(distinct[-1] - distinct[0])
    t = (x - distinct[0]) / span
    # Just past half the sampling rate: on an even grid, anything faster is an alias.
    most = min(0.5 * span / float(np.median(np.diff(distinct))) + 0.5, 2.0 * len(distinct), _MOST_CYCLES)
    trend = np.polynomial.legendre.legvander(2 * t - 1, 2)
    firsts = _peaks(t, y, trend, most)
    if not firsts:
        return []
    guesses: list[tuple[float, ...]] = [(cycles,) for cycles in firsts]
    # The strongest line may be an overtone of the true cycle.
    guesses += [(firsts[0] / multiple,) for multiple in (2, 3) if firsts[0] / multiple > _FEWEST_CYCLES]
    overtones = [k * firsts[0] for k in range(1, min(6, len(distinct) // 10) + 1) if k * firsts[0] < most]
    explained = np.hstack([trend, *(_wave(t, cycles) for cycles in overtones)])
    seconds = [c for c in _peaks(t, y, explained, most) if abs(c - firsts[0] * round(c / firsts[0])) > 0.9]
    guesses += [(firsts[0], second) for second in seconds[:1]]
    return [tuple(span / cycles for cycles in guess) for guess in guesses]


def joint_periods(points: Array, y: Array) -> tuple[float, float] | None:
    """The periods along two inputs. A product of waves shows in neither input's own periodogram."""
    spans = np.ptp(points, axis=0)
    most = min(0.75 * math.sqrt(len(y)), 40.0, *(len(np.unique(column)) / 2 for column in points.T))
    if most < 3:
        return None
    t = (points - points.min(axis=0)) / spans
    cycles = np.arange(-most, most, 0.125)
    cycles = cycles[(np.abs(cycles) >= _FEWEST_CYCLES) | (np.abs(cycles) < 0.07)]
    waves = [np.exp(2j * np.pi * np.outer(column, cycles)) for column in t.T]
    residuals = _residuals(np.column_stack([np.ones(len(y)), t]), y)
    power = np.abs((waves[0].T * residuals) @ waves[1]) ** 2 / (residuals @ residuals or 1.0)
    moving = np.abs(cycles) > 1
    strongest = [power.max(axis=1) * moving, power.max(axis=0) * moving]
    if min(line.max() for line in strongest) < math.log(100 * most**2):
        return None
    first, second = (float(span / abs(cycles[line.argmax()])) for span, line in zip(spans, strongest, strict=True))
    return first, second


def _peaks(t: Array, y: Array, explained: Array, most: float) -> list[float]:
    """In cycles over the whole range: the strongest line, and the one that stands highest over its neighbours."""
    residuals = _residuals(explained, y)
    bins = int(16 * most)
    size = fft.next_fast_len(_OVERSAMPLING * bins, real=True)
    spectrum = fft.rfft(np.bincount(np.rint(t * bins).astype(np.int64), residuals), size)
    cycles = np.arange(len(spectrum)) * bins / size
    cycles, power = cycles[cycles <= most], np.abs(spectrum[cycles <= most]) ** 2
    is_peak = (power >= np.roll(power, 1)) & (power >= np.append(power[1:], 0)) & (cycles > _FEWEST_CYCLES)
    if not is_peak.any() or not power.any():
        return []
    background = ndimage.median_filter(power, 25 * _OVERSAMPLING, mode="mirror")
    places = dict.fromkeys([(power * is_peak).argmax(), (power * is_peak / (background + 1e-9 * power.max())).argmax()])
    found = []
    for place in places:
        nearby = cycles[place] + np.linspace(-0.25, 0.25, 11)
        left = [np.square(_residuals(np.hstack([explained, _wave(t, each)]), y)).sum() for each in nearby]
        # The chance that noise alone gives so good a fit at one of the frequencies tried.
        freedom = max(len(y) - explained.shape[1] - 2, 1)
        if 2 * most * (min(left) / (residuals @ residuals)) ** (freedom / 2) < 0.01:
            found.append(float(nearby[np.argmin(left)]))
    return found


def _wave(t: Array, cycles: float) -> Array:
    return np.column_stack([np.cos(2 * np.pi * cycles * t), np.sin(2 * np.pi * cycles * t)])


def _residuals(basis: Array, y: Array) -> Array:
    centred = y - y.mean()
    return np.asarray(centred - basis @ np.linalg.lstsq(basis.T @ basis, basis.T @ centred, rcond=1e-10)[0])
