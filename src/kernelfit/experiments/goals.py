"""What is wanted of each measured column."""

import math
import numbers
import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from kernelfit.arguments import limits, shown
from kernelfit.arrays import Array
from kernelfit.data.labels import tidy
from kernelfit.errors import InputError

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_DIRECTIONS: dict[str, Literal["max", "min"]] = {
    **dict.fromkeys(("max", "maximum", "maximize", "maximise"), "max"),
    **dict.fromkeys(("min", "minimum", "minimize", "minimise"), "min"),
}


@dataclass(frozen=True)
class Goal:
    """A "value" is to be hit, and has it as both ends. A "range" is to be kept to, and is how limits are stated.

    An "outcome" is the `label` that a column of words should have.
    """

    kind: Literal["max", "min", "value", "range", "outcome"]
    low: float = -math.inf
    high: float = math.inf
    label: str = ""

    @classmethod
    def of(cls, wanted: Any) -> "Goal":
        """From "max", "min", a number to hit, a pair of limits with None for an open end, or an outcome."""
        if isinstance(wanted, Goal):
            return wanted
        if isinstance(wanted, str) and wanted.strip().lower() in _DIRECTIONS:
            return cls(_DIRECTIONS[wanted.strip().lower()])
        if isinstance(wanted, str) and wanted.strip():
            return cls("outcome", label=tidy(wanted))
        if isinstance(wanted, numbers.Real) and math.isfinite(wanted):
            return cls("value", float(wanted), float(wanted))
        if (ends := limits(wanted)) is not None and ends[0] < ends[1]:
            return cls("range", *ends)
        raise InputError("not_goal", value=shown(wanted))

    @classmethod
    def parse(cls, text: str) -> tuple[str, "Goal"]:
        """A column and its goal, from "COL=5", "COL=3..7", "COL<300", "COL>2" or "COL=clear"."""
        found = re.fullmatch(r"(.+?)\s*([<>＜＞][=＝]?|[=＝≤≥≦≧])([^<>=]+)", text.strip())
        rest = unicodedata.normalize("NFKC", found[3]).strip().lower() if found else ""
        if found and found[2] in "=＝" and not re.search(r"\d", rest) and rest.strip(".~"):
            return found[1], cls("outcome", label=tidy(found[3]))
        # As in a table, 30% is 0.3.
        rest = re.sub(r"(\d) ?%", r"\1e-2", rest)
        if not found or not (ends := re.fullmatch(rf"({_NUMBER})(?:\s*(?:\.\.|~|〜)\s*({_NUMBER}))?", rest)):
            raise InputError("goal_syntax", text=text)
        first, relation = float(ends[1]), found[2][0]
        if ends[2] and relation not in "=＝":
            raise InputError("goal_limit_range", text=text, name=found[1], low=ends[1], high=ends[2])
        if ends[2] and float(ends[2]) <= first:
            raise InputError("goal_syntax", text=text)
        if relation in "=＝":
            return found[1], cls.of((first, float(ends[2])) if ends[2] else first)
        return found[1], cls.of((None, first) if relation in "<＜≤≦" else (first, None))

    def text(self, name: str) -> str:
        """What `parse` reads back, for any goal but a direction."""
        low, high = (f"{end:.15g}" for end in (self.low, self.high))
        if self.kind != "range":
            return f"{name} = {self.label or low}"
        return (
            f"{name} < {high}"
            if self.low == -math.inf
            else f"{name} > {low}"
            if self.high == math.inf
            else f"{name} = {low}..{high}"
        )

    def utility(self, values: Array) -> Array:
        """Larger is better. For a range it is zero inside."""
        if self.kind in ("max", "min"):
            return values if self.kind == "max" else -values
        return np.asarray(-np.abs(values - values.clip(self.low, self.high)))
