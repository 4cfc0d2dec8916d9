"""Noticing a sweep: x runs one way and comes back, on another branch."""

from functools import cached_property

import numpy as np

from kernelfit.arrays import Array, Indices

# x turns when it has come back by this share of its range, and a leg has at least so many readings.
_TURN, _LEAST_READINGS = 0.15, 4
# The share of the readings that must lie on such legs. In a shuffled table few do.
_ON_LEGS = 0.8
# The mean square of the gaps between the branches, in their standard deviations, each held to the second number.
_APART, _WIDEST = 4.0, 5.0
_MOST_COMPARED = 20_000


def branches(x: Array, y: Array) -> dict[str, Indices]:
    """The rows on which x rises and those on which it falls, in the table's order. None if they make one curve."""
    if len(x) < 2 * _LEAST_READINGS + 1 or np.abs(np.diff(x)).mean() > np.ptp(x) / _LEAST_READINGS:
        return {}
    turns = _turns(x)
    lengths, directions = np.diff(turns), np.sign(np.diff(x[turns]))
    is_leg = lengths >= _LEAST_READINGS
    if lengths[is_leg].sum() < _ON_LEGS * (len(x) - 1) or len(set(directions[is_leg])) < 2:
        return {}
    # A leap back to the start is no leg. It lands on the first reading of the next.
    legs = np.flatnonzero(lengths > 1)
    directions = directions[legs[np.minimum(np.searchsorted(legs, np.arange(len(lengths))), len(legs) - 1)]]
    direction_of = np.append(directions[0], np.repeat(directions, lengths))
    rising, falling = np.flatnonzero(direction_of > 0), np.flatnonzero(direction_of < 0)
    sparser, denser = sorted((_Trace(x[rows], y[rows]) for rows in (rising, falling)), key=lambda trace: len(trace.x))
    if not sparser.is_apart_from(denser):
        return {}
    _settle_turns(x, y, turns[1:-1], direction_of)
    found = {"rising": np.flatnonzero(direction_of > 0), "falling": np.flatnonzero(direction_of < 0)}
    return dict(sorted(found.items(), key=lambda item: item[1][0]))


def _turns(x: Array) -> Indices:
    """The first row, those at which x turns, and the last."""
    moving = np.flatnonzero(np.diff(x))
    extremes = np.append(moving[1:][np.diff(np.sign(np.diff(x)[moving])) != 0], len(x) - 1)
    turns, farthest, direction, least = [0], 0, 0.0, _TURN * float(np.ptp(x))
    for row in extremes.tolist():
        change = float(x[row] - x[farthest])
        if change * direction > 0:
            farthest = row
        elif abs(change) > least:
            turns += [farthest] if direction else []
            farthest, direction = row, float(np.sign(change))
    # A record may stop soon after a turn.
    if farthest < len(x) - 2 and (direction * np.diff(x[farthest:]) < 0).all():
        turns.append(farthest)
    return np.array([*turns, len(x) - 1])


def _settle_turns(x: Array, y: Array, turns: Indices, direction_of: Array) -> None:
    """The reading at a turn goes to the leg that leads to its value, as x alone cannot tell."""
    turns = turns[(turns > 0) & (turns < len(x) - 1)]
    is_next = np.abs(y[turns + 1] - y[turns]) < np.abs(y[turns - 1] - y[turns])
    direction_of[turns[is_next]] = direction_of[turns[is_next] + 1]


class _Trace:
    """A branch's readings by ascending x, with how far each lies from the line between its neighbours."""

    def __init__(self, x: Array, y: Array) -> None:
        step = len(x) // _MOST_COMPARED + 1
        self.x, places = np.unique(x[::step], return_inverse=True)
        self.y = np.bincount(places, y[::step]) / np.bincount(places)

    @cached_property
    def roughness(self) -> Array:
        shares = (self.x[1:-1] - self.x[:-2]) / (self.x[2:] - self.x[:-2])
        misses = self.y[1:-1] - (1 - shares) * self.y[:-2] - shares * self.y[2:]
        return np.pad(np.abs(misses), 1, mode="edge")

    def is_apart_from(self, other: "_Trace") -> bool:
        shared = (self.x >= other.x[0]) & (self.x <= other.x[-1])
        if shared.sum() < _LEAST_READINGS:
            return False
        gaps = self.y[shared] - np.interp(self.x[shared], other.x, other.y)
        # The noise of both, and what straight lines between readings miss of the curve there.
        noise = 1.5 * np.median(np.append(self.roughness, other.roughness))
        deviations = np.hypot(noise, np.interp(self.x[shared], other.x, other.roughness) / 2) + 1e-9 * np.ptp(other.y)
        return bool(np.mean(np.minimum(np.abs(gaps) / (deviations + 1e-300), _WIDEST) ** 2) > _APART)
