"""Learning the adaptive kernel: the log of one rate along x, with its jumps and kinks.

The log rate walks from cell to cell in steps of Student's t, whose heavy tails let it leap at a line and stay put
elsewhere. Fisher scoring finds its most probable course, with one pass of the filter and one tridiagonal solve for each
step, and the same matrix gives Laplace's estimate of the evidence.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.linalg.lapack import dptsv

from kernelfit.arrays import Array, Indices
from kernelfit.kernels import priors
from kernelfit.kernels.base import Diffusion
from kernelfit.solvers import wiener_loops as loops
from kernelfit.threads import checkpoint

# Up to this many readings each gap between them is a cell. Beyond, two gaps share one.
_SINGLE_CELLS = 200
_MOST_STEPS, _TRIAL_STEPS, _FLAT_GAIN = 40, 5, 0.05
# Of a step in the log rate: the longest, the share of the last that is added, and the share of a cell's degrees of
# freedom that counts as its Fisher information.
_LONGEST_STEP, _MOMENTUM, _INFORMATION = 3.0, 0.5, 0.35
_SCANNED_WIDTHS, _IMAGINED_READINGS = 6, 2.0
# A rate that stands this far, in logs, above its level over so many cells may be one jump or kink.
_PROMINENCE, _BREAK_CELLS = 1.0, 25
# The variances of the value, slope and curvature at the start, as multiples of the readings' own.
_START = np.array([10.0, 100.0, 1000.0])
# Past this ratio of the readings' variance to the noise, the filter's variances are mostly rounding.
_MOST_RATIO, _HOPELESS = 1e9, 1e100
# Logs of the rate are rounded to this, or more coarsely if there would be too many pieces.
_ROUNDING, _MOST_PIECES = 1.0, 12_000
# The cell beside a leap is kept within this of its top, in logs, times the root of the order.
_FOOT = 3.0
# Each entry of an upper triangle counts so often in a trace.
_MULTIPLES = np.array([1.0, 2.0, 2.0, 1.0, 2.0, 1.0])[:, None]
_ROWS, _COLUMNS = np.triu_indices(3)


class Series(NamedTuple):
    """Readings along an ascending x. Their noise is known up to one factor, unless `scale` gives that.

    At the places that are `lone`, the curve must leave its course for that one reading.
    """

    x: Array
    y: Array
    noise: Array
    scale: float | None = None
    lone: tuple[float, ...] = ()


class Adaptation(NamedTuple):
    """The rates are multiples of the series' noise, whose factor is `scale`."""

    diffusion: Diffusion
    scale: float
    penalty: float  # What the evidence loses for all that was learned.
    gain: float  # In evidence, over a constant rate.


@dataclass(frozen=True, eq=False)
class _Course:
    """A course of the log rate with its breaks, as the filter found it."""

    logs: Array
    breaks: Array  # The further rate of the value and of the slope, in each gap.
    scale: float
    by_reading: Array  # Each reading's term in the log likelihood.
    by_step: Array  # Each step's term in the log prior.
    gains: Array
    precisions: Array
    weighted: Array
    occam: float = 0.0

    @property
    def log_posterior(self) -> float:
        return float(self.by_reading.sum() + self.by_step.sum())


def adapt(series: Series, order: int, extent: tuple[float, float]) -> Adaptation:
    """The order is 1, 2 or 3, for the rate of the value, the slope or the curvature."""
    loops.prepare_to_learn(len(series.x))
    learner = _Learner(series, order, extent)
    steady = max(map(learner.at, learner.steady_starts()), key=lambda course: course.log_posterior)
    # From a constant rate a line one reading wide passes for noise, so there is also a start that follows everything.
    trials = [learner.climb(start, _TRIAL_STEPS) for start in (steady, learner.at(learner.rough_start()))]
    best = learner.climb(max(trials, key=learner.evidence), _MOST_STEPS)
    best = max(best, learner.with_breaks(best), key=learner.evidence)
    penalty = float(best.by_reading.sum()) - learner.evidence(best)
    return Adaptation(learner.diffusion(best), best.scale, penalty, learner.evidence(best) - learner.best_level(steady))


class _Learner:
    def __init__(self, series: Series, order: int, extent: tuple[float, float]) -> None:
        n_rows, (low, high) = len(series.x), extent
        self._series, self._order, self._extent = series, order, extent
        self._steps, self._y = (
            np.diff(series.x, prepend=low) / (high - low),
            series.y - np.average(series.y, weights=1 / series.noise),
        )
        self._increments = Diffusion.increments(self._steps)
        self._traced = self._increments * _MULTIPLES
        # The gap before the first reading is none, or belongs to a reading that was held out.
        self._cells: Indices = np.maximum(np.arange(n_rows) - 1, 0) // (1 if n_rows <= _SINGLE_CELLS else 2)
        self._n_cells = int(self._cells[-1]) + 1
        self._walk = priors.rate_walk(order, self._n_cells)
        # Each of the gaps could have had the break, and its size is one more parameter.
        self._price = math.log(n_rows) + 1
        self._differences = np.diff(self._y, order) ** 2 / math.comb(2 * order, order) / series.noise[order:]
        # Noise may span many decades, so each reading is measured by its own.
        mean_square = float(np.mean(self._y**2 / series.noise)) or 1.0
        least, variance = mean_square / _MOST_RATIO, mean_square * float(series.noise[0])
        self._least_scale, self._rough_scale = least, series.scale or max(_robust_scale(series), least)
        self._start = _START * variance * (np.arange(3) < order) / self._rough_scale
        self._leaps = self._leaps_at(np.flatnonzero(np.isin(series.x, series.lone)))
        # Beyond these, the curve is a polynomial or passes through every reading, and the filter only loses digits.
        top = math.log(_MOST_RATIO * series.noise.max()) + (2 * order - 1) * math.log(n_rows)
        self._limits = math.log(series.noise.min() / n_rows) - 5, top

    def _leaps_at(self, lone: Indices) -> Array:
        """A jump on either side of each, as large as the reading calls for."""
        breaks, gaps = np.zeros((2, len(self._y))), np.union1d(lone, lone + 1)
        gaps = gaps[(gaps > 0) & (gaps < len(self._y))]
        gaps = gaps[self._steps[gaps] > 0]
        breaks[0, gaps] = (self._y[gaps] - self._y[gaps - 1]) ** 2 / self._rough_scale / self._steps[gaps]
        return breaks

    def steady_starts(self) -> list[Array]:
        """Rates that average over anything from less than one reading to half of them."""
        n_rows, noise = len(self._y), float(np.median(self._series.noise))
        widths = np.geomspace(0.3, n_rows / 2, _SCANNED_WIDTHS)
        return [np.full(self._n_cells, math.log(noise * (n_rows / w) ** (2 * self._order) / n_rows)) for w in widths]

    def rough_start(self) -> Array:
        """As high as each difference calls for, where it stands out of the noise."""
        order, n_rows = self._order, len(self._y)
        excess = np.pad(self._differences / self._rough_scale, (order, 0))
        excess = ndimage.maximum_filter1d(excess, order, origin=-(order // 2))
        is_plain = (excess < 4 * math.log(n_rows)) | ndimage.binary_dilation(self._leaps[0] > 0, iterations=order)
        rates = excess * self._series.noise / np.maximum(self._steps, 0.1 / n_rows) ** (2 * order - 1)
        logs = np.full(self._n_cells, self.steady_starts()[_SCANNED_WIDTHS // 2][0])
        np.maximum.at(logs, self._cells[~is_plain], np.log(rates[~is_plain]))
        return logs

    def at(self, logs: Array, breaks: Array | None = None, scale: float | None = None) -> _Course:
        checkpoint()
        logs, series, steps = logs.clip(*self._limits), self._series, self._steps
        gained = self._increments[self._order - 1] * np.exp(logs)[self._cells]
        breaks = self._leaps if breaks is None else breaks
        if len(places := np.flatnonzero(breaks.any(axis=0))):
            gained[:, places] += np.einsum("kn,ken->en", breaks[:, places], self._increments[:2, :, places])
        found = loops.run(loops.covariances, 4, np.diag(self._start)[_ROWS, _COLUMNS], steps, series.noise, *gained)
        precisions = found[:, 3].copy()
        gains = np.multiply(found[:, :3].T, precisions, order="C")
        innovations = loops.run(loops.innovations, 1, np.zeros(3), steps, self._y, *gains)[:, 0]
        # Without these imaginary readings, a rough enough curve would leave no noise at all.
        imagined = 0.0 if series.scale else _IMAGINED_READINGS / len(steps)
        # Rates too extreme for the filter's digits only lose.
        with np.errstate(all="ignore"):
            weighted = innovations * precisions
            squares = innovations * weighted + imagined * self._rough_scale
            scale = scale or series.scale or float(np.fmax(squares.mean() / (1 + imagined), self._least_scale))
            by_reading = np.log(precisions) - (1 + imagined) * np.log(scale) - squares / scale
        by_reading = np.nan_to_num(by_reading, nan=-_HOPELESS, neginf=-_HOPELESS) / 2
        by_step = self._walk.log_density(np.diff(logs))
        return _Course(logs, breaks, scale, by_reading, by_step, gains, precisions, weighted)

    def evidence(self, course: _Course) -> float:
        return course.log_posterior + course.occam - self._price * np.count_nonzero(course.breaks)

    def best_level(self, course: _Course) -> float:
        """The log likelihood at the best constant rate."""
        for _ in range(_TRIAL_STEPS):
            observed, expected = (
                part[0].sum() for part in self._sensitivities(course, slice(self._order - 1, self._order))
            )
            step = float(
                np.clip(math.log(max(observed, 1e-300) / max(expected, 1e-300)), -_LONGEST_STEP, _LONGEST_STEP)
            )
            course = max(course, self.at(course.logs + step), key=lambda each: each.log_posterior)
        return course.log_posterior

    def climb(self, course: _Course, most_steps: int) -> _Course:
        last = np.zeros(1)
        for _ in range(most_steps):
            step, occam = self._scoring_step(course)
            course = replace(course, occam=occam)
            moved = self.at(course.logs + step + _MOMENTUM * last, course.breaks)
            if moved.log_posterior <= course.log_posterior:
                moved = self.at(course.logs + step / 2, course.breaks)
            if moved.log_posterior < course.log_posterior + _FLAT_GAIN:
                break
            last, course = moved.logs - course.logs, replace(moved, occam=occam)
        return course

    def with_breaks(self, course: _Course) -> _Course:
        """Every narrow rise of the rate is tried as one break, all at once, and each is judged by its own readings."""
        ground = ndimage.grey_opening(course.logs, min(_BREAK_CELLS, self._n_cells // 2 + 1), mode="nearest")
        rises, count = ndimage.label(course.logs > ground + _PROMINENCE)
        if not count:
            return course
        flattened = np.where(rises > 0, ground, course.logs)
        observed, expected = self._sensitivities(self.at(flattened, scale=course.scale), slice(min(self._order, 2)))
        # One break adds a term of rank one, so its best size follows in closed form.
        ratios = observed / np.maximum(expected, 1e-300)
        ratios[:, [0, 1, -1]] = 0.0
        labels = np.arange(1, count + 1)
        gaps = np.ravel(ndimage.maximum_position(ratios.max(axis=0), rises[self._cells], labels))
        kinds = ratios[:, gaps].argmax(axis=0)
        is_promising = ratios[kinds, gaps] > 2 * self._price
        sizes = (ratios[kinds, gaps] - 1) / np.maximum(expected[kinds, gaps], 1e-300)

        def broken(chosen: Indices) -> _Course:
            breaks = self._leaps.copy()
            breaks[kinds[chosen], gaps[chosen]] = sizes[chosen]
            return self.at(np.where(np.isin(rises, labels[chosen]), ground, course.logs), breaks, course.scale)

        if not is_promising.any():
            return course
        trial = self.climb(broken(np.flatnonzero(is_promising)), _TRIAL_STEPS)
        trial = self.at(trial.logs, trial.breaks, course.scale)
        # A reading bears witness to the nearest rise.
        nearest = rises[ndimage.distance_transform_edt(rises == 0, return_distances=False, return_indices=True)[0]] - 1
        gains = np.bincount(nearest[self._cells], trial.by_reading - course.by_reading, count)
        gains += np.bincount(nearest[1:], trial.by_step - course.by_step, count)
        if not len(kept := np.flatnonzero(is_promising & (gains > self._price))):
            return course
        found = broken(kept)
        return self.climb(self.at(found.logs, found.breaks), _MOST_STEPS)

    def diffusion(self, course: _Course) -> Diffusion:
        """In few pieces, so that the kernel's text stays short."""
        # Where a leap of the rate begins is in doubt, and its most probable place would cut the feet off a line.
        logs = np.maximum(course.logs, ndimage.maximum_filter1d(course.logs, 3) - _FOOT * math.sqrt(self._order))
        rounding = _ROUNDING
        while np.count_nonzero(np.diff(np.round(logs / rounding))) > _MOST_PIECES:
            rounding *= 2
        middle = float(np.median(logs))
        rates = np.vstack([course.breaks, np.zeros(len(self._y))])
        rates[self._order - 1] += np.exp(middle + rounding * np.round((logs - middle) / rounding))[self._cells]
        firsts = np.append(0, np.flatnonzero(np.diff(rates[:, 1:]).any(axis=0)) + 2)
        knots = np.concatenate([self._extent[:1], self._series.x[firsts[1:] - 1], self._extent[1:]])
        # A warp can bring two sites together, within rounding.
        is_wide = np.diff(knots) > 0
        return Diffusion(knots[np.append(True, is_wide)], rates[:, np.maximum(firsts, 1)[is_wide]], self._start)

    def _sensitivities(self, course: _Course, which: slice) -> tuple[Array, Array]:
        """For some rates and each gap: λᵀQ λ and its expectation, trace(Λ Q). The gradient is half the excess."""
        information = loops.run(loops.informations, 7, np.zeros(6), self._steps, course.precisions, *course.gains)
        pulls = loops.run(loops.pulls, 4, np.zeros(3), self._steps, course.weighted, *course.gains).T
        observed = np.einsum("ken,en->kn", self._traced[which], pulls[_ROWS] * pulls[_COLUMNS]) / course.scale
        return observed, np.einsum("ken,ne->kn", self._traced[which], information[:, :6])

    def _scoring_step(self, course: _Course) -> tuple[Array, float]:
        """The step, and the log of the share of the prior's volume that the readings leave."""
        rates, rises = np.exp(course.logs), np.diff(course.logs)
        parts = self._sensitivities(course, slice(self._order - 1, self._order))
        observed, expected = (np.bincount(self._cells, part[0]) * rates for part in parts)
        ties = self._walk.precisions(rises)
        gradient = (observed - expected) / 2 + np.diff(ties * rises, prepend=0.0, append=0.0)
        information = _INFORMATION * np.maximum(observed, expected).clip(0) + 1e-6
        pivots, _, step, _ = dptsv(information + np.append(ties, 0) + np.append(0, ties), -ties, gradient)
        occam = (np.log(ties).sum() - np.log(np.abs(pivots)).sum()) / 2
        return np.nan_to_num(step).clip(-_LONGEST_STEP, _LONGEST_STEP), float(np.fmin(occam, 0.0))


def _robust_scale(series: Series) -> float:
    """The noise's factor, by the order of differences that sees least of the curve. χ²(1) has the median 0.455."""
    squares = [
        np.diff(series.y, k) ** 2 / series.noise[k // 2 :][: len(series.y) - k] / math.comb(2 * k, k) for k in (1, 2, 4)
    ]
    return min(float(np.median(each) / 0.455 or each.mean()) for each in squares)
