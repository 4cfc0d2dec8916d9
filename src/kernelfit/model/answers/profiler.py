"""The prediction at one point, and as each input leaves that point."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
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
    # By input, its last exact trace and what that depends on. Moving an input does not change its own.
    _last: dict[int, tuple[Hashable, Trace]] = field(default_factory=dict)

    @cached_property
    def typical(self) -> Array:
        return typical_point(self.model)

    def traces(
        self, point: Array, positions: Sequence[int], level: float = 0.95, may_sketch: bool = False
    ) -> list[Trace]:
        """A sketch is exact at the point and at a few settings, and between those its band only follows the curve."""
        settings = {j: self._settings_for(j, point[j]) for j in positions}
        keys = {j: (level, np.delete(point, j).tobytes(), *settings[j][[0, -1]]) for j in positions}
        found = {j: last[1] for j in positions if (last := self._last.get(j)) and last[0] == keys[j]}
        if wanted := {j: settings[j] for j in positions if j not in found}:
            new = (self._sketches if may_sketch else self._exact)(point, wanted, level)
            self._last.update({} if may_sketch else {j: (keys[j], trace) for j, trace in new.items()})
            found |= new
        return [found[j] for j in positions]

    def _settings_for(self, position: int, value: float) -> Array:
        """Over the input's range, and on to the value. A lone number is followed through its every peak."""
        model, column = self.model, self.model.inputs[position]
        if position not in self._settings:
            is_lone = not column.levels and sum(not each.levels for each in model.inputs) == 1
            section = Section(model, position, self.typical)
            found = section.grid if is_lone else settings_of(model, position, _SETTINGS)
            if model.is_logarithmic(position) and not column.low:
                found = np.union1d(found, np.geomspace(section.sites[1], column.high, _SETTINGS))
            self._settings[position] = found
        if column.levels or column.low <= value <= column.high:
            return self._settings[position]
        return np.union1d(
            self._settings[position], np.linspace(value, np.clip(value, column.low, column.high), _WAY_OUT)
        )

    def _sketches(self, point: Array, settings: Mapping[int, Array], level: float) -> dict[int, Trace]:
        """The curve costs far less than its variance does, and among several inputs half of its settings do."""
        is_one_of_several = sum(not each.levels for each in self.model.inputs) > 1
        settings = {
            j: np.append(own[:-1:2], own[-1]) if is_one_of_several and not self.model.inputs[j].levels else own
            for j, own in settings.items()
        }
        # Each level of a category has a band of its own.
        few = {
            j: own
            if self.model.inputs[j].levels
            else np.union1d(own[np.linspace(0, len(own) - 1, _SKETCHED_SETTINGS).astype(int)], point[j])
            for j, own in settings.items()
        }
        curves, found = _parted(self.model.ensemble.typical(self._points(point, settings)), settings), {}
        for j, (places, *exact) in self._exact(point, few, level).items():
            there = np.interp(places, settings[j], curves[j])
            found[j] = Trace(settings[j], *(curves[j] + np.interp(settings[j], places, own - there) for own in exact))
        return found

    def _exact(self, point: Array, settings: Mapping[int, Array], level: float) -> dict[int, Trace]:
        predictive = self.model.predictive(self._points(point, settings))
        rows = np.array([predictive.mean, *predictive.interval(level, not self.model.outcomes)])
        return {j: Trace(settings[j], *own) for j, own in _parted(rows, settings).items()}

    def _points(self, point: Array, settings: Mapping[int, Array]) -> Array:
        """All the traces' in one matrix, as a call costs more than a point. The other parts of a mixture make room."""
        parts = []
        for j, own in settings.items():
            points = np.repeat(point[None], len(own), axis=0)
            points[:, j] = own
            parts.append(self.model.ties.kept(points, [j]))
        return np.vstack(parts)


def _parted(values: Array, settings: Mapping[int, Array]) -> dict[int, Array]:
    ends = np.cumsum(list(map(len, settings.values())))
    return dict(zip(settings, np.split(values, ends[:-1], axis=-1), strict=True))
