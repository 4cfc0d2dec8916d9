"""Models side by side in the profiler, at one point."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column, joined
from kernelfit.data.frames import Frame
from kernelfit.errors import InputError
from kernelfit.model.answers.profiler import Profiler, Trace
from kernelfit.model.fitted import Fitted
from kernelfit.model.optimum import optimum
from kernelfit.report.predictions import Prediction, Request
from kernelfit.report.subject import leading_inputs

# Of more inputs than the first number, the second number have panels at first.
_MOST_PANELS, _LEADING_PANELS = 12, 8
# Traces that take longer than this, in seconds, are sketched while an input moves.
_PATIENCE = 0.02


class Point(NamedTuple):
    values: tuple[float, ...]
    typed: tuple[int, ...] = ()  # The inputs that were typed in since the last drag, the latest first.


class Panels(NamedTuple):
    """Of one model."""

    traces: list[Trace]
    prediction: Prediction


@dataclass(frozen=True, eq=False)
class Profile:
    profilers: Sequence[Profiler]
    is_slow: bool = False

    @classmethod
    def of(cls, models: Sequence[Fitted]) -> "Profile":
        found = cls([Profiler(model) for model in models])
        # The first call loads what it needs, at another level so that the second cannot be answered from it.
        found.panels(found.start, found.leading, [Request(0.5)] * len(models))
        began = time.perf_counter()
        found.panels(found.start, found.leading, [Request()] * len(models))
        return replace(found, is_slow=time.perf_counter() - began > _PATIENCE)

    @property
    def models(self) -> list[Fitted]:
        return [each.model for each in self.profilers]

    @cached_property
    def columns(self) -> list[Column]:
        """Categories have the codes of all the models' levels together."""
        return joined([model.inputs for model in self.models])

    @cached_property
    def free(self) -> list[int]:
        """The inputs that can be moved."""
        return [j for j, column in enumerate(self.columns) if column.span and j not in self.models[0].ties.copied]

    @cached_property
    def leading(self) -> tuple[int, ...]:
        if len(self.free) <= _MOST_PANELS:
            return tuple(self.free)
        return tuple(sorted(leading_inputs(self.models[0])[:_LEADING_PANELS]))

    @cached_property
    def start(self) -> Point:
        return Point(tuple(_recoded(self.profilers[0].typical, self.models[0].inputs, self.columns).tolist()))

    def moved(self, point: Point, position: int, value: float, is_typed: bool) -> Point:
        """The other parts of a mixture make room. Those that were just typed stay, while any other can make it."""
        values, ties = np.array(point.values), self.models[0].ties
        values[position] = value
        held = list(dict.fromkeys([position, *point.typed])) if is_typed else [position]
        for parts, total, _ in ties.mixtures:
            if is_typed and position in parts and not 0 <= value <= total:
                raise InputError("app_part", total=total)
            while len(own := [j for j in held if j in parts]) > 1 and (
                len(own) == len(parts) or values[own].sum() > total
            ):
                held.remove(own[-1])
        found = Point(tuple(ties.kept(values[None], held)[0].tolist()), tuple(held) if is_typed else ())
        frame = self.frame(found)
        for model in self.models:
            # Raises if the model cannot take the value, before the point moves there.
            model.encode(frame)
        return found

    def best(self, model: Fitted, sign: float) -> Point:
        inputs = optimum(model.surface, sign, 0.95, {}).inputs
        values = model.encode({name: [value] for name, value in inputs.items()})[0]
        return Point(tuple(_recoded(values, model.inputs, self.columns).tolist()))

    def frame(self, point: Point) -> Frame:
        return {
            column.name: column.decode(np.array([own])) for column, own in zip(self.columns, point.values, strict=True)
        }

    def held(self, point: Point, along: str) -> dict[str, Any]:
        """The inputs that stand still for a question about one."""
        others = (j for j in self.free if self.columns[j].name != along)
        return {self.columns[j].name: self.columns[j].decode_one(point.values[j]) for j in others}

    def panels(
        self, point: Point, positions: Sequence[int], requests: Sequence[Request], is_sketch: bool = False
    ) -> list[Panels]:
        found, frame = [], self.frame(point)
        for profiler, request in zip(self.profilers, requests, strict=True):
            model, own = profiler.model, _recoded(np.array(point.values), self.columns, profiler.model.inputs)
            traces = profiler.traces(own, positions, request.level, is_sketch)
            traces = [
                each._replace(settings=_codes(each.settings, model.inputs[j], self.columns[j]))
                for j, each in zip(positions, traces, strict=True)
            ]
            found.append(Panels(traces, Prediction.of(model, frame, request)))
        return found


def _codes(values: Array, old: Column, new: Column) -> Array:
    return values if old.levels == new.levels else new.encode(old.decode(values))


def _recoded(point: Array, old: Sequence[Column], new: Sequence[Column]) -> Array:
    return np.concatenate([_codes(*each) for each in zip(point[:, None], old, new, strict=True)])
