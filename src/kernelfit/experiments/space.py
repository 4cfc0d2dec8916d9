"""Where to look: each input's range and step or its choices, and the same drafted from data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelfit.arguments import shown
from kernelfit.arrays import Indices
from kernelfit.data.columns import describe
from kernelfit.data.frames import Frame, is_blank, kind_of, label
from kernelfit.data.ties import FINEST, Copy, Ties, precision
from kernelfit.errors import InputError
from kernelfit.experiments.constraints import AtMost, Names

_MOST_STEPS = 1e9
_LEAST_COPIED_VALUES = 5
# A range spans decades from the first ratio of its ends, or past the second if it was given a step.
_DECADES, _STEPPED_DECADES = 100.0, 1000.0
LOG = "log"
# The round values of each decade, about a tenth apart.
_RUNGS = np.array([10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 25, 28, 30, 33, 36, 40, 45, 50, 55, 60, 65, 70, 75, 80, 90])
# So few levels that end on a step were listed on purpose, round or not.
_LISTED_LEVELS = 10


@dataclass(frozen=True)
class Factor:
    """Runs from `low` in steps, or takes one of its `choices`."""

    name: str
    low: float = 0.0
    high: float = 0.0
    step: float = 1.0
    choices: tuple[float, ...] | tuple[str, ...] = ()
    is_log: bool = False  # Whether it takes only some of its steps, evenly on a log scale.

    @classmethod
    def of(cls, name: str, stated: Any) -> "Factor":
        """From (low, high), (low, high, step), (low, high, "log"), a list of choices, or one fixed value."""
        is_range = isinstance(stated, tuple) and len(stated) in (2, 3)
        if is_range and not any(isinstance(each, str) for each in (stated[:2] if stated[-1] == LOG else stated)):
            return cls.ranged(name, *stated)
        choices = list(dict.fromkeys(stated if isinstance(stated, list | tuple | range | np.ndarray) else [stated]))
        if not choices:
            raise InputError("space_no_choices", name=name)
        if any(isinstance(each, str) for each in choices):
            return cls(name, choices=tuple(map(label, choices)))
        values = sorted(map(float, choices))
        gaps = np.diff(values) if len(values) > 1 else np.ones(1)
        even = np.allclose(gaps, gaps[0], rtol=1e-9, atol=0)
        return cls(name, values[0], values[-1], float(f"{gaps[0]:.10g}"), () if even else tuple(values))

    @classmethod
    def ranged(cls, name: str, low: float, high: float, step: float | str | None = None) -> "Factor":
        if not -math.inf < low <= high < math.inf:
            raise InputError("space_reversed", name=name, low=low, high=high)
        # From 1 to 100 is a percentage, or a count.
        is_log = step == LOG or (step is None and 0 < _DECADES * low <= high and (low, high) != (1, 100))
        if is_log and not 0 < high < low * _MOST_STEPS**1.5:
            raise InputError("space_log", name=name)
        if is_log or isinstance(step, str):
            step = _leading_place(low) / 10
        elif step is None:
            step = 10.0 ** math.floor(math.log10(FINEST * (high - low))) if high > low else 1.0
        if not step > 0 or ((high - low) / step > _MOST_STEPS and not is_log):
            raise InputError("space_bad_step", name=name, step=step)
        count = (high - low) / step
        is_meant = abs(count - round(count)) < 1e-7 and (count < _LISTED_LEVELS or abs(low / step % 1 - 0.5) < 1e-7)
        if not is_meant and (first := float(f"{math.ceil(low / step - 1e-7) * step:.14g}")) < high:
            low = first
        return cls(name, float(low), float(high), float(step), is_log=is_log or 0 < _STEPPED_DECADES * low < high)

    @property
    def stated_step(self) -> float | str:
        """From which `ranged` gives this again."""
        return LOG if self.is_log and self.step == _leading_place(self.low) / 10 else self.step

    @property
    def rungs(self) -> Indices:
        """The steps that lie nearest to round values, and both ends."""
        decades = 10.0 ** np.arange(math.floor(math.log10(self.low)) - 1, math.log10(self.high))
        return np.unique(self.nearest(np.append(np.outer(decades, _RUNGS), [self.low, self.high])))

    @property
    def is_text(self) -> bool:
        return bool(self.choices) and isinstance(self.choices[0], str)

    @property
    def count(self) -> int:
        return len(self.choices) or math.floor((self.high - self.low) / self.step + 1e-7) + 1

    def values(self, indices: Indices) -> NDArray[Any]:
        if self.choices:
            return np.array(self.choices)[indices]
        # Rounded so that three steps of 0.1 are written 0.3.
        digits = max(-int(Decimal(repr(each)).as_tuple().exponent) for each in (self.low, self.step))
        values = np.minimum(np.round(self.low + self.step * indices, digits), self.high) + 0.0
        return np.array([float(f"{value:.14g}") for value in values.tolist()]) if self.count > _MOST_STEPS else values

    def nearest(self, values: NDArray[Any]) -> Indices:
        if self.is_text:
            places = {choice: place for place, choice in enumerate(self.choices)}
            return np.array([places.get(label(value), 0) for value in values.tolist()], dtype=np.int64)
        if self.choices:
            return np.asarray(np.abs(values[:, None] - np.array(self.choices)).argmin(axis=1))
        return np.asarray(np.rint((values - self.low) / self.step).clip(0, self.count - 1).astype(np.int64))


@dataclass(frozen=True)
class Space:
    factors: tuple[Factor, ...]
    constraints: tuple[str, ...] = ()
    copies: tuple[Copy, ...] = ()  # Factors that only follow another.
    at_most: tuple[AtMost, ...] = ()

    @classmethod
    def of(cls, stated: "Space | Mapping[str, Any]") -> "Space":
        if isinstance(stated, Space):
            return stated
        try:
            return cls(tuple(Factor.of(str(name), each) for name, each in stated.items()))
        except (AttributeError, TypeError):
            raise InputError("not_space", value=shown(stated)) from None

    @classmethod
    def drafted(cls, frame: Frame, ties: Ties | None = None) -> "Space":
        """The data's own ranges and precision."""
        mixtures = (ties or ties_in(frame)).mixtures
        parts = {j for mixture in mixtures for j in mixture.parts}
        factors = [
            _drafted(name, values[~is_blank(values)], j in parts) for j, (name, values) in enumerate(frame.items())
        ]
        for mixture in mixtures:
            # Parts must share a step, or they could not trade against each other.
            step = min(factors[j].step for j in mixture.parts)
            for j in mixture.parts:
                factors[j] = replace(factors[j], step=step)
        return cls(tuple(factors), tuple(mixture.text(list(frame)) for mixture in mixtures))

    def under(self, names: Sequence[str]) -> "Space":
        """With each input called as the data calls it, if it is one of those in another case or without its unit."""
        known = Names(names)
        places = (known.place(factor.name) for factor in self.factors)
        factors = (
            each if j is None else replace(each, name=names[j]) for each, j in zip(self.factors, places, strict=True)
        )
        return replace(self, factors=tuple(factors))

    @property
    def names(self) -> list[str]:
        return [factor.name for factor in self.factors]


def _drafted(name: str, values: NDArray[Any], is_part: bool) -> Factor:
    if kind_of(values) == "category":
        return Factor(name, choices=tuple(np.unique(values).tolist()))
    if kind_of(values) != "number":
        raise InputError("space_dates", name=name)
    low, high, step = float(values.min()), float(values.max()), precision(values.astype(np.float64))
    if low == high:
        return Factor(name, low, high)
    if not is_part and is_spread_over_decades(values):
        return Factor.ranged(name, low, high, LOG)
    # Inward to whole steps, so that every recipe is round and none lies outside the data.
    # And far enough from zero not to pass for a range over decades when it is read back.
    low = max(low, high / _STEPPED_DECADES) if low > 0 else low
    ends = math.ceil(low / step - 1e-6) * step, math.floor(high / step + 1e-6) * step
    return Factor(name, float(f"{ends[0]:.14g}"), float(f"{ends[1]:.14g}"), step)


def _leading_place(value: float) -> float:
    return float(f"1e{math.floor(math.log10(value) + 1e-12)}")


def is_spread_over_decades(values: NDArray[Any]) -> bool:
    """Evenly spread values also span decades if one happens to lie near zero, but their median gives them away."""
    low, high = float(values.min()), float(values.max())
    return 0 < _DECADES * low <= high and float(np.median(values)) ** 2 < math.sqrt(low * high) * (low + high) / 2


def ties_in(frame: Frame) -> Ties:
    """Settings of a few levels go together by chance in a young campaign, which must stay free to part them."""
    if not len(next(iter(frame.values()), ())):
        return Ties()
    columns, points = describe(frame, "unknown")
    ties = Ties.of(columns, points)
    parts = {j for mixture in ties.mixtures for j in mixture.parts}
    copies = (copy for copy in ties.copies if not {copy.column, copy.source} <= parts)
    return Ties(
        ties.mixtures, tuple(each for each in copies if len(np.unique(points[:, each.source])) >= _LEAST_COPIED_VALUES)
    )
