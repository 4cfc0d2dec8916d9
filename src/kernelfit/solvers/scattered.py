"""A problem whose rows stay on a cluster."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.stream import Stream
from kernelfit.memory import require_memory
from kernelfit.solvers.interface import Problem, Total
from kernelfit.words import Remark


@dataclass(frozen=True, eq=False, kw_only=True)
class Scattered(Problem):
    """Its arrays are those of the stream's sample. `make` states the problem for any block of rows."""

    stream: Stream
    make: Callable[[Array, Array], Problem]

    @classmethod
    def of(cls, stream: Stream, make: Callable[[Array, Array], Problem]) -> Problem:
        part = make(stream.survey.points, stream.survey.measured)
        if stream.survey.n_rows == part.n_rows:
            return part
        return cls(part.kernel, part.inputs, part.targets, part.noise, stream=stream, make=make)

    @property
    def n_rows(self) -> int:
        return self.stream.survey.n_rows

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        corners = np.array([(column.low, column.high) for column in self.stream.inputs]).T
        # A transform of the inputs may have moved them.
        moved = np.vstack([self.make(corners, self.stream.survey.measured[:2]).inputs, self.inputs])
        return moved.min(axis=0), moved.max(axis=0)

    def total(self, work: Callable[[Problem], Total], block_rows: int) -> Total:
        found: Total = self.over_partitions(lambda part: part.total(work, block_rows), operator.add)
        return found

    def over_partitions(
        self, work: Callable[[Problem], Total], combine: Callable[[Total, Total], Total], skipped: int = 0
    ) -> Total:
        """Without the first so many rows of the sample."""
        make = self.make
        # An empty partition contributes an empty list.
        found: list[Total] = self.stream.after(skipped).blocks.total(
            lambda block: [work(make(*block))] if len(block[1]) else [],
            lambda first, second: [reduce(combine, first + second)] if first or second else [],
        )
        return found[0]

    def gathered(self, leading: int) -> Problem:
        """All the rows, with the first so many of the sample in front."""
        require_memory(24 * self.n_rows * (self.n_inputs + 3), Remark("work_gathering", rows=self.n_rows))
        parts = [self.part(slice(leading)), *self.over_partitions(lambda part: [part], operator.add, leading)]
        noise = np.concatenate([part.noise + np.zeros(part.n_rows) for part in parts])
        inputs, targets = np.vstack([part.inputs for part in parts]), np.vstack([part.targets for part in parts])
        return Problem(self.kernel, inputs, targets, noise)
