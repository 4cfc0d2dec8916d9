"""Steps from one plateau to another, measured as in thermal analysis: by the two plateaus' lines and a tangent."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array
from kernelfit.model.answers.section import Outline, Section
from kernelfit.model.answers.turns import crossings, is_ripple, usual_slope
from kernelfit.model.estimate import Estimate, sure_score, tail_of

# In half widths of the slope's peak: where a plateau may start and how long it may be, in order of preference.
_PLATEAUS = (
    *product((4.0, 3.0), (12.0, 6.0, 3.0)),
    *product((4.0, 3.0, 2.5), (1.5,)),
    *product((8.0,), (12.0, 6.0, 3.0)),
)
# One that the data's end or another step cuts short may be as short as this.
_LEAST_LENGTH = 0.3
# As a share of the way between the plateaus.
_SHORT = 0.3
# A plateau is straight within so many standard deviations, or this share of the step.
_STRAIGHT, _STRAIGHT_SHARE = 2.0, 0.004
# The step is so many times as steep as its plateaus, and overshoots them by at most this share of itself.
_STEEPER, _OVERSHOOT = 7.0, 0.7
# Of a logistic step: its slope's half width over the way from a quarter to half, and its greatest slope times that
# peak's full width, over the rise within twice as far.
_HALF_WIDTHS, _PEAK_SLOPE = 1.6, 0.93
_WIDENINGS, _ROUNDS = (1, 3, 9), 3
_MOST_CANDIDATES, _PLATEAU_PLACES, _RISE_PLACES, _MOST_SITES = 300, 12, 81, 20
# The tangent passes through the curve at these shares of the step.
_TANGENT = 0.4, 0.6


@dataclass(frozen=True)
class Step:
    """`size` is the gap between the plateaus' lines at `position`, half way up. Its tangent meets them at the ends."""

    onset: Estimate
    position: Estimate
    end: Estimate
    size: Estimate


class _Candidate(NamedTuple):
    """The plateaus on either side, each from its low end to its high one."""

    before: Array
    after: Array
    place: float
    size: float

    def holds(self, place: float) -> bool:
        return bool(self.before[-1] <= place <= self.after[0])


class _Axis:
    """The curve as it is drawn. Where the input spans decades that is along its logarithm, without any blank."""

    def __init__(self, section: Section) -> None:
        self._section, sites, (x, mean, std) = section, section.sites, section.outline
        self._is_logarithmic = section.model.is_logarithmic(section.along)
        if self._is_logarithmic:
            sites = sites[sites > 0]
            x, mean, std = (each[x >= sites[0]] for each in (x, mean, std))
            x, sites = np.log(x), np.log(sites)
        self.outline, self.sites = Outline(x, mean, std), sites

    def curves(self, places: Array) -> Array:
        return self._section.curves(np.exp(places) if self._is_logarithmic else places)

    def place(self, found: Estimate) -> Estimate:
        ends = np.array([found.value, found.lower, found.upper])
        return Estimate(*(np.exp(ends) if self._is_logarithmic else ends).tolist()).along(self._section.column)


def steps(section: Section, level: float, most: int | None = None) -> list[Step]:
    """By position. With `most`, only the largest."""
    tail_of(level)
    axis, score = _Axis(section), sure_score(section.ensemble.freedom)
    distinct = (
        each
        for each in _candidates(axis, score)
        if not is_ripple(axis.outline, each.place, (each.after[0] - each.before[-1]) / 2, abs(each.size))
    )
    chosen = sorted(distinct, key=lambda each: -abs(each.size))[:most]
    found = (_measured(axis, each, level, score) for each in sorted(chosen, key=lambda each: each.place))
    return [each for each in found if each is not None]


def _candidates(axis: _Axis, score: float) -> list[_Candidate]:
    """From each peak of the slope, steepest first."""
    x, mean, std = axis.outline
    if len(x) < 3:
        return []
    middles, slopes = (x[1:] + x[:-1]) / 2, np.diff(mean) / np.diff(x) - usual_slope(x, mean)
    sizes, found, n_tried = np.abs(slopes), list[_Candidate](), 0
    tops = 1 + np.flatnonzero((sizes[1:-1] >= sizes[:-2]) & (sizes[1:-1] > sizes[2:]))
    for top in tops[np.argsort(-sizes[tops])].tolist():
        place, own = float(middles[top]), np.sign(slopes[top]) * slopes[None]
        if any(each.holds(place) for each in found):
            continue
        if (n_tried := n_tried + 1) > _MOST_CANDIDATES:
            break
        ways = slice(top, None, -1), slice(top, None)
        halves = np.array([crossings(middles[way], own[:, way], sizes[[top]] / 2)[0] - place for way in ways])
        within = _between(axis.outline, found, place)
        # The slope of a rough curve has narrow peaks of its own, within a step that is far wider.
        for ends in place + 2 * np.outer(_WIDENINGS, halves):
            rise, doubt = np.diff(np.interp(ends, x, mean))[0], np.hypot(*np.interp(ends, x, std))
            if abs(rise) > score * doubt and (candidate := _settled(axis, within, place, (ends - place) / 2)):
                found += (
                    []
                    if any(each.holds(candidate.place) or candidate.holds(each.place) for each in found)
                    else [candidate]
                )
                break
    return found


def _between(outline: Outline, others: Sequence[_Candidate], place: float) -> Outline:
    """The part around the place that the other steps leave."""
    low = max((each.after[0] for each in others if each.place < place), default=-np.inf)
    high = min((each.before[-1] for each in others if each.place > place), default=np.inf)
    first, last = np.searchsorted(outline.x, [low, high])
    return Outline(*(each[max(first - 1, 0) : last + 1] for each in outline))


def _settled(axis: _Axis, outline: Outline, place: float, halves: Array) -> _Candidate | None:
    """The plateaus give the step's middle and width, and those give better plateaus."""
    x, mean, _ = outline
    # However sharp the step is, a plateau takes several readings.
    spacing = float(np.median(np.diff(axis.sites[max(np.searchsorted(axis.sites, place) - 3, 0) :][:6])))
    found = None
    for _ in range(_ROUNDS):
        rise = abs(np.diff(np.interp(place + 2 * halves, x, mean))[0])
        before, after = (
            _plateau(outline, place, half, spacing, rise, _PEAK_SLOPE * rise / np.ptp(halves)) for half in halves
        )
        if before is None or after is None:
            return None
        within = np.linspace(before[-1], after[0], 5 * _RISE_PLACES)
        low, high = _lines((before, after), [np.interp(each, x, mean)[None] for each in (before, after)], within)[:, 0]
        size = float(np.interp(place, within, high - low))
        if abs(size) < rise / 2 or (size * (high - low) <= 0).any():
            return None
        shares = (np.interp(within, x, mean) - low) / (high - low)
        if np.abs(shares - 1 / 2).max() > 1 / 2 + _OVERSHOOT:
            return None
        early, place, late = (float(_reaching(within, (shares - share)[None])[0]) for share in (1 / 4, 1 / 2, 3 / 4))
        halves = _HALF_WIDTHS * np.maximum([place - early, late - place], np.ptp(within) / len(within)) * [-1, 1]
        found = _Candidate(before, after, place, size)
    return found


def _reaching(x: Array, excess: Array) -> Array:
    """Half way between the first and the last time that each rises through zero, which differ if it is rough."""
    zeros = np.zeros(len(excess))
    return (crossings(x, -excess, zeros) + crossings(x[::-1], excess[:, ::-1], zeros)) / 2


def _plateau(
    outline: Outline, place: float, half: float, spacing: float, rise: float, steepness: float
) -> Array | None:
    """The longest straight and gentle stretch on the side to which `half` points."""
    x, mean, std = outline
    unit, usual = np.sign(half) * max(abs(half), spacing), usual_slope(x, mean)
    for start, length in _PLATEAUS:
        near = place + start * half
        far = float(np.clip(near + length * unit, x[0], x[-1]))
        if (far - near) / unit < _LEAST_LENGTH:
            continue
        places = np.linspace(min(near, far), max(near, far), _PLATEAU_PLACES)
        values = np.interp(places, x, mean)
        line = _line(places, values[None], places)[0]
        is_straight = np.abs(values - line) <= _STRAIGHT * np.interp(places, x, std) + _STRAIGHT_SHARE * rise
        slope = (line[-1] - line[0]) / np.ptp(places)
        if is_straight.all() and _STEEPER * min(abs(slope), abs(slope - usual)) < steepness:
            return places
    return None


def _line(x: Array, curves: Array, at: Array) -> Array:
    """Each curve's least-squares line."""
    centred = x - x.mean()
    return np.asarray(curves.mean(axis=1)[:, None] + np.outer(curves @ centred / (centred @ centred), at - x.mean()))


def _lines(plateaus: Sequence[Array], curves: Sequence[Array], at: Array) -> Array:
    """Of the two plateaus. One that is too short to carry its slope to the step takes the other's, or else is level."""
    lines = np.array([_line(*pair, at) for pair in zip(plateaus, curves, strict=True)])
    is_short = [np.ptp(each) < _SHORT * np.ptp(at) for each in plateaus]
    for own, other in ((0, 1), (1, 0)):
        if is_short[own] and is_short[other]:
            lines[own] = curves[own].mean(axis=1, keepdims=True)
        elif is_short[own]:
            apart = curves[own] - _line(plateaus[other], curves[other], plateaus[own])
            lines[own] = lines[other] + apart.mean(axis=1, keepdims=True)
    return lines


def _measured(axis: _Axis, candidate: _Candidate, level: float, score: float) -> Step | None:
    before, after, _, size = candidate
    sites = axis.sites[(axis.sites > before[-1]) & (axis.sites < after[0])]
    x = np.union1d(np.linspace(before[-1], after[0], _RISE_PLACES), sites if len(sites) <= _MOST_SITES else [])
    first, middle, last = np.split(axis.curves(np.concatenate([before, x, after])), [len(before), -len(after)], axis=1)
    low, high = _lines((before, after), (first, last), x)
    gaps = high - low

    position, early, late = (
        _reaching(x, np.sign(size) * (middle - low - share * gaps)) for share in (1 / 2, *_TANGENT)
    )
    sizes = gaps[:, 0] + (position - x[0]) / np.ptp(x) * (gaps[:, -1] - gaps[:, 0])
    if abs(sizes[0]) < score * sizes[1:].std():
        return None
    reach = np.abs(late - early) / np.ptp(_TANGENT) / 2
    places = [Estimate.of(each[1:], level, each[0]) for each in (position - reach, position, position + reach)]
    # A jump between two readings may lie anywhere between them.
    gap = axis.sites[np.searchsorted(axis.sites, position[0]).clip(1, len(axis.sites) - 1) + np.array([-1, 0])]
    if np.ptp(gap) > reach[0]:
        places = [
            Estimate(each.value, min(each.lower, float(gap[0])), max(each.upper, float(gap[1]))) for each in places
        ]
    onset, centre, end = (axis.place(each) for each in places)
    return Step(onset, centre, end, Estimate.of(sizes[1:], level, sizes[0]))
