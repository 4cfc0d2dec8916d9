"""A value with its interval, and the posterior draws from which most intervals come."""

import math
import numbers
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from kernelfit.arguments import shown
from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.errors import InputError

# The ends of a 95% interval are then known to 3% of its half width.
DRAWS = 2000
# In standard deviations. Noise passes it about once in 30,000 places.
_SURE = 4.0


@dataclass(frozen=True)
class Estimate:
    """A `value`, and the `lower` and `upper` ends of its interval. Along dates, a place is a date.

    An end that the data does not bound is infinite, or None for a date. Any `note` is one word on what is odd about it.

    Examples
    --------
    >>> area = kernelfit.fit([0, 1, 2, 3, 4], [0.1, 0.9, 2.0, 3.1, 3.9], "linear").integral(0, 4)
    >>> round(area.value, 1), area.lower < 8 < area.upper
    (8.0, True)
    """

    value: Any
    lower: Any
    upper: Any
    note: str = field(default="", repr=False)

    @classmethod
    def of(cls, drawn: Array, level: float, value: float) -> Self:
        """With the value that the mean curve gives."""
        tail, value = tail_of(level), float(value)
        lower, upper = np.quantile(drawn, [tail, 1 - tail]).tolist()
        return cls(value, min(lower, value), max(upper, value))

    def less(self, other: "Estimate") -> "Estimate":
        """The difference from one that is independent of it."""
        value = self.value - other.value
        below = math.hypot(self.value - self.lower, other.upper - other.value)
        above = math.hypot(self.upper - self.value, other.value - other.lower)
        return Estimate(value, value - below, value + above)

    def along(self, column: Column) -> Self:
        """As places along the column."""

        def decoded(place: float) -> Any:
            return column.decode_one(place) if np.isfinite(place) or column.kind == "number" else None

        return replace(self, value=decoded(self.value), lower=decoded(self.lower), upper=decoded(self.upper))


def tail_of(level: object) -> float:
    """The chance of lying beyond either end."""
    if not isinstance(level, numbers.Real) or not 0 < float(level) < 1:
        raise InputError("bad_level", value=shown(level))
    return (1 - float(level)) / 2


def score_of(tail: float, freedom: float | None) -> float:
    """How many standard deviations leave that chance beyond them."""
    return float(-(ndtri(tail) if freedom is None else stdtrit(freedom, tail)))


def sure_score(freedom: float | None) -> float:
    return score_of(float(ndtr(-_SURE)), freedom)
