"""The experiments so far, and what the user wants of the next."""

import numbers
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelfit.arguments import one_of, shown, whole_number
from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data.frames import Frame
from kernelfit.errors import InputError
from kernelfit.experiments.acquisition import METHODS
from kernelfit.experiments.constraints import AtMost
from kernelfit.experiments.goals import Goal
from kernelfit.experiments.results import Results
from kernelfit.words import Remark

MOST_SUGGESTIONS = 1000


@dataclass(frozen=True, eq=False)
class Campaign:
    """A result is NaN where there is none. A row with none at all is pending, unless it has failed."""

    inputs: Frame
    results: Mapping[str, Array]
    goals: Mapping[str, Goal]
    failed: Mask
    rows: Indices  # As the user counts them.
    # For each column of outcomes, the one that is wanted. Its goal is the limit that it be that one.
    wanted: Mapping[str, str]
    excluded: Mask  # The rows whose recipes lie outside where to look now. They are learned from, but set no bar.

    @classmethod
    def of(cls, inputs: Frame, read: Mapping[str, Results], goals: Mapping[str, Goal], rows: Indices) -> "Campaign":
        wanted = {name: each.wanted for name, each in read.items() if each.wanted is not None}
        goals = {name: Goal("range", 0.5) if name in wanted else goal for name, goal in goals.items()}
        failed = np.any([each.failed for each in read.values()], axis=0)
        return cls(
            inputs, {name: read[name].values for name in goals}, goals, np.asarray(failed), rows, wanted, rows < 0
        )

    @cached_property
    def table(self) -> Array:
        return np.column_stack([self.results[name] for name in self.goals])

    @property
    def aims(self) -> list[str]:
        """The goals that are not mere limits."""
        return [name for name, goal in self.goals.items() if goal.kind != "range"]

    @property
    def measured(self) -> list[str]:
        """The goals whose results are numbers."""
        return [name for name in self.goals if name not in self.wanted]

    @cached_property
    def is_done(self) -> Mask:
        return np.asarray(np.isfinite(self.table).any(axis=1) | self.failed)

    @cached_property
    def breaks_limit(self) -> Mask:
        broken = [goal.utility(self.results[name]) < 0 for name, goal in self.goals.items() if goal.kind == "range"]
        return np.asarray(np.any([self.excluded, *broken], axis=0))

    @cached_property
    def feasible(self) -> Mask:
        """The rows that have every result, within every limit."""
        return np.asarray(np.isfinite(self.table).all(axis=1) & ~self.breaks_limit & ~self.failed)

    def utility(self, name: str) -> Array:
        """Larger is better, and a row with no result is worst."""
        return np.nan_to_num(self.goals[name].utility(self.results[name]), nan=-np.inf)


@dataclass(frozen=True)
class Settings:
    count: int = 1
    method: str = "ei"
    seed: int = 0
    constraints: Sequence[str] = ()
    replicates: bool = False
    mixture: bool = True
    at_most: Sequence[AtMost] = ()
    same: Sequence[str] = ()  # The inputs that a whole batch shares.

    def __post_init__(self) -> None:
        one_of(Remark("a_method"), self.method, METHODS)
        whole_number("seed", self.seed)
        if not isinstance(self.count, numbers.Integral) or not 1 <= self.count <= MOST_SUGGESTIONS:
            raise InputError("bad_count", most=MOST_SUGGESTIONS, value=shown(self.count))
        for name, example in (("constraints", "'a + b <= 10'"), ("same", "'temperature'")):
            texts = getattr(self, name)
            if not isinstance(texts, Collection) or not all(isinstance(each, str) for each in texts):
                raise InputError("not_text", name=name, example=example, value=shown(texts))
