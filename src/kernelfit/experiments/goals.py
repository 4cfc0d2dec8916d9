"""What is wanted of each measured column."""

import math
import numbers
import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from kernelfit.arrays import Array
from kernelfit.errors import InputError

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"


@dataclass(frozen=True)
class Goal:
    """A "value" is to be hit, and has it as both ends. A "range" is to be kept to, and is how limits are stated."""

    kind: Literal["max", "min", "value", "range"]
    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def of(cls, wanted: Any) -> "Goal":
        """From "max", "min", a number to hit, or a pair of limits with None for an open end."""
        if isinstance(wanted, Goal):
            return wanted
        if isinstance(wanted, str) and wanted.lower()[:3] in ("max", "min"):
            return cls("max" if wanted.lower().startswith("max") else "min")
        if isinstance(wanted, numbers.Real) and math.isfinite(wanted):
            return cls("value", float(wanted), float(wanted))
        if (
            isinstance(wanted, tuple | list)
            and len(wanted) == 2
            and all(end is None or isinstance(end, numbers.Real) for end in wanted)
        ):
            low, high = (-math.inf if wanted[0] is None else wanted[0], math.inf if wanted[1] is None else wanted[1])
            if low < high:
                return cls("range", float(low), float(high))
        raise InputError(f"{wanted!r} is not a goal. Give 'max', 'min', a number to hit, or limits (low, high).")

    @classmethod
    def parse(cls, text: str) -> tuple[str, "Goal"]:
        """A column and its goal, from "COL=5", "COL=3..7", "COL<300" or "COL>2"."""
        found = re.fullmatch(r"(.+?)\s*([<>＜＞][=＝]?|[=＝≤≥≦≧])([^<>=]+)", text.strip())
        rest = unicodedata.normalize("NFKC", found[3]).strip().lower() if found else ""
        # As in a table, 30% is 0.3.
        rest = re.sub(r"(\d) ?%", r"\1e-2", rest)
        if not found or not (ends := re.fullmatch(rf"({_NUMBER})(?:\s*(?:\.\.|~|〜)\s*({_NUMBER}))?", rest)):
            raise InputError(f"Cannot read the goal '{text}'. Write it like 'pH=7', 'pH=6.5..7.5' or 'viscosity<300'.")
        first, relation = float(ends[1]), found[2][0]
        if relation in "=＝":
            return found[1], cls.of((first, float(ends[2])) if ends[2] else first)
        return found[1], cls.of((None, first) if relation in "<＜≤≦" else (first, None))

    def utility(self, values: Array) -> Array:
        """Larger is better. For a range it is zero inside."""
        if self.kind in ("max", "min"):
            return values if self.kind == "max" else -values
        return np.asarray(-np.abs(values - values.clip(self.low, self.high)))
