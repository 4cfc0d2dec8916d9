"""Each input's effect: the prediction as it varies, averaged over the rows, with a band and with its size."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array
from kernelfit.model import insight
from kernelfit.model.answers.turns import turns
from kernelfit.model.estimate import DRAWS, Estimate, score_of, tail_of
from kernelfit.model.fitted import Fitted

_SETTINGS, _DRAWN_SETTINGS, _DRAWN_POINTS, _MOST_LEVELS = 41, 11, 264, 24
_MOST_CHANGES = 3


class Change(NamedTuple):
    """What the prediction gains as the input goes from `start` to `end`."""

    start: float
    end: float
    size: Estimate


@dataclass(frozen=True, eq=False)
class Effect:
    """The band is that of the effect's shape, and leaves out the doubt about the level that all inputs share.

    Categories are in order of their effect. Of very many, only those at both ends are kept.
    """

    position: int
    settings: Array
    mean: Array
    lower: Array
    upper: Array
    changes: tuple[Change, ...]


def settings_of(model: Fitted, position: int, count: int) -> Array:
    column = model.inputs[position]
    if column.levels:
        return np.arange(len(column.levels), dtype=np.float64)
    is_logarithmic = column.low > 0 and model.is_logarithmic(position)
    settings: Array = (np.geomspace if is_logarithmic else np.linspace)(column.low, column.high, count)
    return settings.round().clip(column.low, column.high) if column.kind == "date" and column.span > count else settings


def effect(model: Fitted, position: int, level: float = 0.95) -> Effect:
    tail, is_category = tail_of(level), bool(model.inputs[position].levels)
    settings = settings_of(model, position, _SETTINGS)
    mean = insight.average_effect(model.surface, [position], settings[:, None])
    if is_category:
        order = np.argsort(mean, kind="stable")
        order = order if len(order) <= _MOST_LEVELS else order[np.r_[: _MOST_LEVELS // 2, -_MOST_LEVELS // 2 : 0]]
        settings, mean = settings[order], mean[order]
    drawn = np.arange(len(settings)) if is_category else np.linspace(0, _SETTINGS - 1, _DRAWN_SETTINGS).astype(int)
    points = insight.crossed(model.surface, [position], settings[drawn, None], _DRAWN_POINTS // len(drawn))
    # A lone hit is no part of an average effect.
    curves = replace(model.ensemble, hits=()).with_draws(points, DRAWS).reshape(DRAWS + 1, len(drawn), -1).mean(axis=2)
    spreading = np.array([np.interp(np.arange(len(settings)), drawn, unit) for unit in np.eye(len(drawn))])
    departures = (curves[1:] - curves[0]) @ spreading
    departures -= departures.mean(axis=1, keepdims=True)
    lower, upper = mean + np.quantile(departures, [tail, 1 - tail], axis=0)
    ends = [] if is_category else turns(mean, score_of(tail, None) * departures.std(axis=0))
    if len(ends) > _MOST_CHANGES + 1:
        ends = sorted([int(mean.argmin()), int(mean.argmax())])
    elif len(ends) <= 2:
        ends = [0, len(settings) - 1]
    changes = (
        Change(
            settings[a],
            settings[b],
            Estimate.of(mean[b] - mean[a] + departures[:, b] - departures[:, a], level, mean[b] - mean[a]),
        )
        for a, b in pairwise(ends)
    )
    return Effect(position, settings, mean, np.minimum(lower, mean), np.maximum(upper, mean), tuple(changes))
