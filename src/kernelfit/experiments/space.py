"""Where to look: each input's range and step or its choices, and the same drafted from data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelfit.arguments import shown
from kernelfit.arrays import Array, Indices
from kernelfit.data.frames import Frame, kind_of, label
from kernelfit.errors import InputError

# A range with no step gets a round one that is at most this share of it.
_FINEST = 1e-3
_MOST_STEPS = 1e9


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
            step = 10.0 ** math.floor(math.log10(_FINEST * (high - low))) if high > low else 1.0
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
        factors = {name: _drafted(name, values) for name, values in frame.items()}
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


def precision(values: Array) -> float:
    """The coarsest round step that all values sit on, but leaving ten steps in the range if they are whole."""
    span = float(np.ptp(values)) or 1.0
    finest = math.floor(math.log10(_FINEST * span))
    steps = [float(f"{digit}e{power}") for power in range(finest + 4, finest - 1, -1) for digit in (5, 1)]
    fitting = (step for step in steps if np.allclose(values / step, np.rint(values / step), rtol=0, atol=1e-4))
    return next((step for step in fitting if step <= span / 10 or (step <= 1 and math.log10(step) % 1 == 0)), steps[-1])


def mixtures(frame: Frame) -> dict[tuple[str, ...], str]:
    """Sets of columns that add up to the same total in every row, each with its constraint."""
    parts = {
        name: values
        for name, values in frame.items()
        if values.dtype.kind in "fi" and len(values) >= 3 and values.min() >= 0 and np.ptp(values) > 0
    }
    found: dict[tuple[str, ...], str] = {}
    steps = {name: precision(values.astype(np.float64)) for name, values in parts.items()}
    for names in _subsets(list(parts)):
        if any(set(names) & set(earlier) for earlier in found):
            continue
        totals = np.sum([parts[name] for name in names], axis=0)
        middle = float(np.median(totals))
        total = next((each for each in (1.0, 100.0) if abs(middle - each) < 0.015 * each), float(f"{middle:.10g}"))
        # Thirds written as 0.33 miss the total by their rounding, which is far less than any part varies.
        slack = min(
            sum(steps[name] for name in names), 0.015 * total, 0.1 * min(float(np.ptp(parts[name])) for name in names)
        )
        rows = (
            len(np.unique(np.column_stack([parts[name] for name in names]), axis=0))
            if np.ptp(totals) <= 2 * slack
            else 0
        )
        if rows and np.abs(totals - total).max() <= slack and rows >= (3 if total in (1, 100) else len(names) + 3):
            found[names] = f"{' + '.join(names)} = {total:g}"
    return found


def _subsets(names: Sequence[str]) -> list[tuple[str, ...]]:
    """Smallest first. Among many columns, only neighbours: parts of a mixture stand side by side."""
    sizes = range(2, len(names) + 1)
    if len(names) <= 12:
        return [subset for size in sizes for subset in combinations(names, size)]
    return [tuple(names[start : start + size]) for size in sizes for start in range(len(names) - size + 1)]
