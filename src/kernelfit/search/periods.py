"""Finding cycles: periodograms of what a smooth trend leaves, by binning and the FFT."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from scipy import fft, ndimage
from scipy.special import betainc

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels.parameters import one_or_each
from kernelfit.likelihoods.sites import summarise
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.search.policy import Policy

_OVERSAMPLING, _BINS_PER_CYCLE, _HARMONICS = 6, 16, 4
_MOST_CYCLES = 20_000
_FEWEST_CYCLES, _SLOW_CYCLES = 1.8, 3.5
# From this correlation between neighbours, what a trend leaves is not taken for noise.
_MEMORY = 0.4
# Lines that are closer than this many turns cannot be told apart. Beyond this multiple, a line is no overtone.
_RESOLVED, _MOST_OVERTONE = 0.3, 4
# A turn of two steps is only readings that alternate, and anything faster is an alias.
_FEWEST_STEPS = 2.4
# Rows are passes if this share of their steps go on the way of the one before. In a random order a third do.
_IN_ORDER = 0.8
# The share of the readings that hold the variation: a sine has 2/3 and noise 1/3. Below this it takes so many turns.
_SPIKY_SHARE, _FEWEST_SPIKES = 0.22, 5.0
# Turns within the range that is left without this share of the rows at either end.
_STRAY_SHARE, _FEWEST_BULK_CYCLES = 0.02, 1.5
# A line is offered if noise alone would give one as strong this rarely.
_FALSE_ALARM = 0.01
# A line's band reaches to either side by this share of the spectrum, and by at least so many turns.
_BAND_SHARE, _LEAST_BAND = 0.125, 25.0
# Periods to try for a user's kernel beside those that the periodogram offers, as shares of the range.
_SLOW_PERIODS = (1.0, 0.7, 0.5)


def series(data: Dataset, transform: TargetTransform, policy: Policy) -> tuple[Array, Array]:
    """The sites in which periods are sought, and their means. A limit would add a corner that the curve has not."""
    if data.censored is not None and data.is_exact.any():
        data = data.keep_readings(data.is_exact)
    means = summarise(data, transform).means
    if data.n_sites <= policy.period_sites:
        return data.sites, means
    chosen = np.random.default_rng(0).choice(data.n_sites, policy.period_sites, replace=False)
    return data.sites[chosen], means[chosen]


def with_found_periods(spec: ModelSpec, data: Dataset, policy: Policy) -> list[ModelSpec]:
    """Versions of a user's model whose left-out periods are those that the data suggests."""
    leaves: list[Any] = [each for each in spec.kernel.leaves() if each.n_periods and hasattr(each, "period")]
    if not (unknown := [leaf for leaf in leaves if not leaf.is_stated("period")]):
        return [spec]
    sites, means = series(data, spec.likelihood.transform, policy)
    active = unknown[0].active_inputs(sites)
    spans = [float(np.ptp(column)) or 1.0 for column in active.T]
    found = [periods(column, means, policy) or [(2 * span,)] for column, span in zip(active.T, spans, strict=True)]
    # Each option holds, for each periodic leaf in turn, a period for each of its inputs.
    options: list[list[Sequence[float]]] = [[[guesses[0][0] for guesses in found]]]
    if len(spans) == 1:
        options = [[[period] for period in guess] for guess in found[0]]
    if len(spans) == 2 and np.ptp(active, axis=0).all() and (pair := joint_periods(active, means)):
        options.append([pair])
    options += [[[share * span for span in spans]] for share in _SLOW_PERIODS]

    def version(option: list[Sequence[float]]) -> ModelSpec:
        pairs = zip(unknown, cycle(option))
        chosen = {id(leaf): one_or_each(each) for leaf, each in pairs if leaf.inputs == unknown[0].inputs}
        return spec.map_leaves(lambda leaf: leaf.with_values(period=chosen[id(leaf)]) if id(leaf) in chosen else leaf)

    return list(map(version, options))


def sampling_step(data: Dataset, column: int) -> float:
    """From one row to the next, if they are passes along the input, and else zero. Passes interleave more finely."""
    steps = np.diff(data.points(np.argsort(data.rows))[:, column])
    steps = steps[steps != 0]
    is_in_passes = len(steps) > 1 and np.mean(steps[1:] * steps[:-1] > 0) > _IN_ORDER
    return float(np.median(np.abs(steps))) if is_in_passes else 0.0


def periods(x: Array, y: Array, policy: Policy, least_step: float = 0.0) -> list[tuple[float, ...]]:
    """Guesses, best first, each of one period or two. Only cycles that noise would not produce are offered."""
    distinct = np.unique(x)
    if len(distinct) < policy.cycle_sites:
        return []
    span = float(distinct[-1] - distinct[0])
    t = (x - distinct[0]) / span
    # Over two steps, since two scans that are interleaved have steps of two lengths in turn.
    step = max(float(np.median(distinct[2:] - distinct[:-2])) / 2, least_step)
    most = min(span / (_FEWEST_STEPS * step), 2.0 * len(distinct), _MOST_CYCLES)
    trend = np.polynomial.legendre.legvander(2 * t - 1, 2)
    firsts = _cycles(t, y, trend, most)
    # A trend that wanders hides a quick cycle, until what each reading owes to the last has been taken out.
    order = np.argsort(t)
    left = _residuals(trend, y)[order]
    if (memory := float(left[1:] @ left[:-1] / (left @ left or 1.0))) > _MEMORY:
        quick = _cycles(t[order][1:], left[1:] - memory * left[:-1], trend[order][1:], most)
        firsts += [cycles for cycles in quick[-1:] if all(abs(cycles - other) > 0.5 for other in firsts)]
    if not firsts:
        return []
    guesses: list[tuple[float, ...]] = [(cycles,) for cycles in firsts]
    # The strongest line may be an overtone of the true cycle.
    overtone = firsts[-1] if firsts[0] < _SLOW_CYCLES else firsts[0]
    guesses += [
        (overtone / multiple,) for multiple in range(2, _MOST_OVERTONE + 1) if overtone / multiple > _FEWEST_CYCLES
    ]
    overtones = [k * firsts[0] for k in range(1, min(6, len(distinct) // 10) + 1) if k * firsts[0] < most]
    explained = np.hstack([trend, *(_wave(t, cycles) for cycles in overtones)])
    seconds = [c for c in _peaks(t, y, explained, most) if abs(c - firsts[0] * round(c / firsts[0])) > 0.9]
    seconds = [c for c in seconds if all(abs(c - firsts[0] / k) > _RESOLVED for k in range(2, _MOST_OVERTONE + 1))]
    for second in seconds[:1]:
        if nested := _nested(firsts[0], second):
            guesses.append(nested)
        elif not _is_few_peaks(t, _residuals(explained, y), second):
            guesses.append((firsts[0], second))
    return [tuple(span / cycles for cycles in guess) for guess in guesses]


def _nested(first: float, second: float) -> tuple[float, float] | None:
    """A cycle whose turns differ within a longer one has a line at that one, or lines that far from its own."""
    quick, slow = max(first, second), min(first, second)
    beat = abs(second - first * round(second / first))
    for own, longer in ((quick, slow), (first, beat)):
        count = round(own / longer)
        if count > _MOST_OVERTONE and own / count > _FEWEST_CYCLES and abs(own / count - longer) < _RESOLVED:
            return own, own / count
    return None


def _cycles(t: Array, y: Array, explained: Array, most: float) -> list[float]:
    residuals = _residuals(explained, y)
    return [cycles for cycles in _peaks(t, y, explained, most) if not _is_few_peaks(t, residuals, cycles)]


def _is_few_peaks(t: Array, residuals: Array, cycles: float) -> bool:
    """Whether few readings hold the variation, and only a few turns have their share of it. Lines do not repeat."""
    squares = (residuals - np.median(residuals)) ** 2
    turns = (t * cycles + 0.5 - t[squares.argmax()] * cycles % 1 + 1).astype(np.int64)
    by_turn = np.bincount(turns, squares * (squares >= squares.mean()))
    is_spiky = squares.sum() ** 2 < _SPIKY_SHARE * len(squares) * (squares @ squares)
    return bool(is_spiky and by_turn.sum() ** 2 < _FEWEST_SPIKES * (by_turn @ by_turn))


def joint_periods(points: Array, y: Array) -> tuple[float, float] | None:
    """The periods along two inputs. A product of waves shows in neither input's own periodogram."""
    spans = np.ptp(points, axis=0)
    most = min(0.75 * math.sqrt(len(y)), 40.0, *(len(np.unique(column)) / 2 for column in points.T))
    if most < 3:
        return None
    t = (points - points.min(axis=0)) / spans
    cycles = np.arange(-most, most, 0.125)
    cycles = cycles[(np.abs(cycles) >= _FEWEST_CYCLES) | (np.abs(cycles) < 0.07)]
    residuals, bins = _residuals(np.column_stack([np.ones(len(y)), t]), y), int(_BINS_PER_CYCLE * most)
    binned, edges, _ = np.histogram2d(t[:, 0], t[:, 1], bins, weights=residuals)
    waves = np.exp(2j * np.pi * np.outer(cycles, edges[:-1]))
    power = np.abs(waves @ binned @ waves.T) ** 2 / (residuals @ residuals or 1.0)
    moving = np.abs(cycles) > 1
    strongest = [power.max(axis=1) * moving, power.max(axis=0) * moving]
    if min(line.max() for line in strongest) < math.log(most**2 / _FALSE_ALARM):
        return None
    first, second = (float(span / abs(cycles[line.argmax()])) for span, line in zip(spans, strongest, strict=True))
    # A few stray rows can stretch a range until a plain bend in the rest counts as several turns.
    bulk = np.ptp(np.quantile(points, [_STRAY_SHARE, 1 - _STRAY_SHARE], axis=0), axis=0)
    return (first, second) if (bulk / [first, second]).min() > _FEWEST_BULK_CYCLES else None


def _peaks(t: Array, y: Array, explained: Array, most: float) -> list[float]:
    """In cycles over the whole range: the strongest line, and the one that stands highest over its neighbours."""
    residuals = _residuals(explained, y)
    bins = int(_BINS_PER_CYCLE * most)
    size = fft.next_fast_len(_OVERSAMPLING * bins, real=True)
    spectrum = fft.rfft(np.bincount(np.rint(t * bins).astype(np.int64), residuals), size)
    cycles = np.arange(len(spectrum)) * bins / size
    cycles, power = cycles[cycles <= most], np.abs(spectrum[cycles <= most]) ** 2
    is_peak = (power >= np.roll(power, 1)) & (power >= np.append(power[1:], 0)) & (cycles > _FEWEST_CYCLES)
    if not is_peak.any() or not power.any():
        return []
    background = ndimage.median_filter(power, 25 * _OVERSAMPLING, mode="mirror")
    places = dict.fromkeys([(power * is_peak).argmax(), (power * is_peak / (background + 1e-9 * power.max())).argmax()])
    tried = [(place, 1) for place in places]
    # A cycle with a sharp peak spreads its power over its overtones, none of which need stand out.
    excess, multiples = power / (background + 1e-9 * power.max()) - 1, np.arange(1, _HARMONICS + 1)
    fundamentals = np.flatnonzero(cycles[: (len(cycles) - 1) // _HARMONICS + 1] > _FEWEST_SPIKES)
    if len(fundamentals):
        tried.append((fundamentals[excess[fundamentals[:, None] * multiples].min(axis=1).argmax()], _HARMONICS))
    found: list[float] = []
    for place, count in tried:
        if count > 1 and found:
            break
        nearby = cycles[place] + np.linspace(-0.25, 0.25, 11) / count
        waves = (np.hstack([_wave(t, k * each) for k in range(1, count + 1)]) for each in nearby)
        left = [np.square(_residuals(np.hstack([explained, each]), y)).sum() for each in waves]
        # Differenced noise is louder at high frequencies, so a line is measured against the noise of its own band.
        band = power[np.abs(cycles - cycles[place]) < max(most * _BAND_SHARE, _LEAST_BAND)]
        loudness = max(float(np.median(band) / math.log(2) / power.mean()), 1.0)
        share = max(1 - min(left) / (residuals @ residuals), 0.0) / loudness
        # The chance that noise alone gives so good a fit at one of the frequencies tried.
        freedom = max(len(y) - explained.shape[1] - 2 * count, 1)
        chance = 2 * most * betainc(freedom / 2, count, 1 - share)
        if chance < _FALSE_ALARM:
            found.append(float(nearby[np.argmin(left)]))
    return found


def _wave(t: Array, cycles: float) -> Array:
    return np.column_stack([np.cos(2 * np.pi * cycles * t), np.sin(2 * np.pi * cycles * t)])


def _residuals(basis: Array, y: Array) -> Array:
    centred = y - y.mean()
    return np.asarray(centred - basis @ np.linalg.lstsq(basis.T @ basis, basis.T @ centred, rcond=1e-10)[0])
