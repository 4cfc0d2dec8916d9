"""The prediction at one point, and as each input leaves that point."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array
from kernelfit.model.answers.effects import settings_of
from kernelfit.model.answers.section import Section
from kernelfit.model.fitted import Fitted

_SETTINGS, _SKETCHED_SETTINGS, _WAY_OUT = 41, 3, 8


class Trace(NamedTuple):
    """The interval is that of a new measurement, or of the chance of an outcome."""

    settings: Array
    mean: Array
    lower: Array
    upper: Array


def typical_point(model: Fitted) -> Array:
    """The median of each number and the commonest level of each category. Of a mixture, the recipe nearest to those."""
    points = model.points[:: len(model.points) // 20_000 + 1]
    point = np.median(points, axis=0)
    for j, column in enumerate(model.inputs):
        if column.levels:
            point[j] = np.bincount(points[:, j].clip(0).astype(np.int64)).argmax()
    for mixture in model.ties.mixtures:
        recipes = points[:, mixture.parts]
        point[list(mixture.parts)] = recipes[np.abs(recipes - point[list(mixture.parts)]).sum(axis=1).argmin()]
    return np.asarray(model.ties.kept(point[None])[0])


@dataclass(frozen=True, eq=False)
class Profiler:
    model: Fitted
    _settings: dict[int, Array] = field(default_factory=dict)

    def settings(self, position: int, value: float) -> Array:
        """Over the input's range, and on to the value. A lone number is followed through its every peak."""
        model, column = self.model, self.model.inputs[position]
        if position not in self._settings:
            is_lone = not column.levels and sum(not each.levels for each in model.inputs) == 1
            self._settings[position] = (
                Section(model, position, typical_point(model)).grid
                if is_lone
                else settings_of(model, position, _SETTINGS)
            )
        within = self._settings[position]
        if column.levels:
            return within
        return np.union1d(within, np.linspace(value, np.clip(value, column.low, column.high), _WAY_OUT))

    def traces(self, point: Array, positions: Sequence[int], level: float = 0.95) -> list[Trace]:
        return self._along(point, positions, [self.settings(j, point[j]) for j in positions], level)

    def sketches(self, point: Array, positions: Sequence[int], level: float = 0.95) -> list[Trace]:
        """Exact at the point and at a few settings. Between those, the band follows the curve, which costs far less."""
        fine = [self.settings(j, point[j]) for j in positions]
        few = [
            np.union1d(own[np.linspace(0, len(own) - 1, _SKETCHED_SETTINGS).astype(int)], point[j])
            for j, own in zip(positions, fine, strict=True)
        ]
        found = []
        for j, settings, (places, *exact) in zip(
            positions, fine, self._along(point, positions, few, level), strict=True
        ):
            curve = self.model.ensemble.typical(self._points(point, j, settings))
            there = np.interp(places, settings, curve)
            found.append(Trace(settings, *(curve + np.interp(settings, places, own - there) for own in exact)))
        return found

    def _along(self, point: Array, positions: Sequence[int], settings: Sequence[Array], level: float) -> list[Trace]:
        points = np.vstack([self._points(point, j, own) for j, own in zip(positions, settings, strict=True)])
        predictive = self.model.predictive(points)
        rows = np.array([predictive.mean, *predictive.interval(level, not self.model.outcomes)])
        parts = np.split(rows, np.cumsum(list(map(len, settings)))[:-1], axis=1)
        return [Trace(own, *part) for own, part in zip(settings, parts, strict=True)]

    def _points(self, point: Array, position: int, settings: Array) -> Array:
        """The other parts of a mixture make room."""
        points = np.repeat(point[None], len(settings), axis=0)
        points[:, position] = settings
        return self.model.ties.kept(points, [position])
