"""Where to look: each input's range and step or its choices, and the same drafted from data."""

import math
from collections.abc import Mapping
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

_MOST_STEPS = 1e9
_LEAST_COPIED_VALUES = 5


@dataclass(frozen=True)
class Factor:
    """Runs from `low` in steps, or takes one of its `choices`."""

    name: str
    low: float = 0.0
    high: float = 0.0
    step: float = 1.0
    choices: tuple[float, ...] | tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, stated: Any) -> "Factor":
        """From (low, high), (low, high, step), a list of choices, or one fixed value."""
        if isinstance(stated, tuple) and len(stated) in (2, 3) and not any(isinstance(each, str) for each in stated):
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
    def ranged(cls, name: str, low: float, high: float, step: float | None = None) -> "Factor":
        if not -math.inf < low <= high < math.inf:
            raise InputError("space_reversed", name=name, low=low, high=high)
        if step is None:
            step = 10.0 ** math.floor(math.log10(FINEST * (high - low))) if high > low else 1.0
        if not step > 0 or (high - low) / step > _MOST_STEPS:
            raise InputError("space_bad_step", name=name, step=step)
        return cls(name, float(low), float(high), float(step))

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
        return np.asarray(np.minimum(np.round(self.low + self.step * indices, digits), self.high) + 0.0)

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

    @classmethod
    def of(cls, stated: "Space | Mapping[str, Any]") -> "Space":
        if isinstance(stated, Space):
            return stated
        try:
            return cls(tuple(Factor.of(str(name), each) for name, each in stated.items()))
        except (AttributeError, TypeError):
            raise InputError("not_space", value=shown(stated)) from None

    @classmethod
    def drafted(cls, frame: Frame, with_mixtures: bool = True) -> "Space":
        """The data's own ranges and precision."""
        factors = {name: _drafted(name, values[~is_blank(values)]) for name, values in frame.items()}
        found = mixtures(frame) if with_mixtures else {}
        for names in found:
            # Parts must share a step, or they could not trade against each other.
            step = min(factors[name].step for name in names)
            for name in names:
                factors[name] = replace(factors[name], step=step)
        return cls(tuple(factors.values()), tuple(found.values()))

    @property
    def names(self) -> list[str]:
        return [factor.name for factor in self.factors]


def _drafted(name: str, values: NDArray[Any]) -> Factor:
    if kind_of(values) == "category":
        return Factor(name, choices=tuple(np.unique(values).tolist()))
    if kind_of(values) != "number":
        raise InputError("space_dates", name=name)
    low, high, step = float(values.min()), float(values.max()), precision(values.astype(np.float64))
    if low == high:
        return Factor(name, low, high)
    # Inward to whole steps, so that every recipe is round and none lies outside the data.
    ends = math.ceil(low / step - 1e-6) * step, math.floor(high / step + 1e-6) * step
    return Factor(name, float(f"{ends[0]:.14g}"), float(f"{ends[1]:.14g}"), step)


def copies(frame: Frame) -> tuple[Copy, ...]:
    """Settings of a few levels go together by chance in a young campaign, which must stay free to part them."""
    if not len(next(iter(frame.values()), ())):
        return ()
    columns, points = describe(frame, "unknown")
    ties = Ties.of(columns, points)
    parts = {j for mixture in ties.mixtures for j in mixture.parts}
    found = (copy for copy in ties.copies if not {copy.column, copy.source} <= parts)
    return tuple(copy for copy in found if len(np.unique(points[:, copy.source])) >= _LEAST_COPIED_VALUES)


def mixtures(frame: Frame) -> dict[tuple[str, ...], str]:
    """Sets of columns that add up to the same total in every row, each with its constraint."""
    if not len(next(iter(frame.values()), ())):
        return {}
    names, found = list(frame), Ties.of(*describe(frame, "unknown")).mixtures
    return {tuple(names[j] for j in mixture.parts): mixture.text(names) for mixture in found}
