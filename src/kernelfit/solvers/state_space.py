"""One input in linear time: exact for Matérn 1/2, 3/2 and 5/2, with cycles as sums of harmonics."""

import math
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import ClassVar

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array, Indices, blocks, members_of
from kernelfit.kernels import Constant, Family, Kernel, Sum
from kernelfit.kernels.family import Mode
from kernelfit.optional import installed
from kernelfit.solvers.interface import (
    Budget,
    Cost,
    Declined,
    Diagnostics,
    Evidence,
    Posterior,
    Problem,
    Solver,
    relative_residual,
)

# The filter's and smoother's states are kept once in this many rows, so a prediction redoes only its own stretch.
_STRETCH = 2048
_MOST_STATES = 200
# Loading the compiled loops takes as long as this many operations in a factorisation.
_LOADING_FLOPS = 3e10
# How many times slower the loops are without Numba.
_UNCOMPILED = 200


def modes_of(kernel: Kernel, tolerance: float) -> list[Mode] | None:
    if isinstance(kernel, Constant):
        return [Mode(kernel.value)]
    if isinstance(kernel, Family):
        kernel.check(1)
        return kernel.modes(tolerance)
    parts = [modes_of(part, tolerance) for part in (kernel.terms if isinstance(kernel, Sum) else kernel.factors)]
    if not all(parts):
        return None
    return [mode for part in parts for mode in part or []] if isinstance(kernel, Sum) else reduce(_multiply, parts)


def _multiply(first: list[Mode] | None, second: list[Mode] | None) -> list[Mode] | None:
    """A product of modes is a mode if at most one of them decays and at most one turns."""
    pairs = [(a, b) for a in first or [] for b in second or []]
    if any((a.rate and b.rate) or (a.frequency and b.frequency) for a, b in pairs):
        return None
    return [
        Mode(a.variance * b.variance, a.order + b.order, a.rate + b.rate, a.frequency + b.frequency) for a, b in pairs
    ] or None


def _size(mode: Mode) -> int:
    return (mode.order + 1) * (2 if mode.frequency else 1)


class StateSpace(Solver):
    name = "state_space"

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        modes = modes_of(problem.kernel, budget.kernel_tolerance(problem)) if problem.n_inputs == 1 else None
        if modes is None or (size := sum(map(_size, modes))) > _MOST_STATES:
            return Declined("declined_state_space")
        if problem.noise.min() < 1e-11 * problem.scale:
            return Declined("declined_small_ridge")
        flops = 1800 * problem.n_rows * (size + 3) ** 2 * (1 if installed("numba") else _UNCOMPILED)
        return Cost(_LOADING_FLOPS + flops, problem.n_rows * (64 + 16 * size**2 / _STRETCH))

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        times = problem.inputs[:, 0]
        ordered = problem if (times[1:] >= times[:-1]).all() else problem.part(np.argsort(times))
        return StateSpacePosterior(ordered, budget.kernel_tolerance(problem))


class _Chain:
    """The arrays that describe a sum of modes to the compiled loops."""

    def __init__(self, modes: list[Mode]) -> None:
        sizes = np.array([_size(mode) for mode in modes])
        self.modes, self.size, self.seen = (
            np.array(modes, dtype=np.float64),
            int(sizes.sum()),
            np.cumsum(sizes) - sizes,
        )
        self.spans = np.repeat(np.column_stack([self.seen, self.seen + sizes]), sizes, axis=0)
        # The stationary covariance of the state with the value that is seen.
        self.prior = np.zeros(self.size)
        for start, mode in zip(self.seen, modes, strict=True):
            p, pair = mode.order, 2 if mode.frequency else 1
            for i in range(p + 1):
                self.prior[start + pair * i] = mode.variance * 2**i * math.comb(2 * p - i, p) / math.comb(2 * p, p)

    def forward(self, steps: Array, targets: Array, noise: Array, state: Array) -> Array:
        from kernelfit.solvers import kalman

        record = np.empty((len(steps), self.size + targets.shape[1] + 1))
        kalman.forward(self.modes, self.spans, self.seen, self.prior, steps, targets, noise, state, record)
        return record

    def backward(self, steps: Array, record: Array, state: Array) -> Array:
        from kernelfit.solvers import kalman

        kalman.backward(self.modes, self.spans, self.seen, steps, smoothed := record.copy(), state)
        return smoothed


@dataclass(frozen=True, eq=False)
class StateSpacePosterior(Posterior):
    """The rows of its problem are sorted. The passes over them are made when first needed."""

    tag: ClassVar[str] = "state_space"

    problem: Problem = field(repr=False)
    kernel_tolerance: float

    def mean(self, points: Array) -> Array:
        return self._at(points)[0]

    def variance(self, points: Array) -> Array:
        return self._at(points)[1]

    def covariance(self, left: Array, right: Array) -> Array:
        """For s ≤ t it is (h - Λ P h)ₜ · transfer(s → t) (P h)ₛ."""
        times, places = np.unique(np.vstack([left, right])[:, 0], return_inverse=True)
        _, _, starts, ends = self._at(times[:, None])
        chain, data = self._chain, self.problem.inputs[:, 0]
        cuts, count = np.searchsorted(data, times, side="right"), self.problem.targets.shape[1]
        first = self._stretch_of(times[:1])[0]
        state = np.hstack([self._filtered[0][first], np.eye(chain.size)])
        row, now = first * _STRETCH, self._time_before(first * _STRETCH, times[0])
        matrix, carried = np.empty((len(times), len(times))), np.zeros((chain.size, len(times)))
        for q, (time, cut) in enumerate(zip(times, cuts, strict=True)):
            state[:, chain.size + count :] = np.eye(chain.size)
            chain.forward(*self._merged(slice(row, cut), times[q : q + 1], now)[:3], state)
            carried[:, :q], carried[:, q] = state[:, chain.size + count :] @ carried[:, :q], starts[q]
            matrix[q, : q + 1] = matrix[: q + 1, q] = ends[q] @ carried[:, : q + 1]
            row, now = cut, time
        return matrix[np.ix_(places[: len(left)], places[len(left) :])]

    def evidence(self) -> Evidence:
        return self._evidence

    def row_coefficients(self, problem: Problem) -> Array:
        if problem.inputs is self.problem.inputs:
            return self._smoothed[1]
        return super().row_coefficients(problem)

    def diagnostics(self) -> Diagnostics:
        missed = abs(1 - self._chain.modes[:, 0].sum() / self.problem.scale)
        residual = relative_residual(self.problem, self._smoothed[1], max(10**7 // self.problem.n_rows, 8))
        return Diagnostics(
            self.tag, residual, float(missed), notes=(f"A Kalman filter with {self._chain.size} states.",)
        )

    @cached_property
    def _chain(self) -> _Chain:
        return _Chain(modes_of(self.problem.kernel, self.kernel_tolerance) or [])

    @cached_property
    def _evidence(self) -> Evidence:
        chain, problem, count = self._chain, self.problem, self.problem.targets.shape[1]
        if len(chain.modes) > 1 or chain.modes[0, 3] or count > 2:
            return self._filtered[1]
        from kernelfit.solvers import kalman

        times, targets = np.ascontiguousarray(problem.inputs[:, 0]), np.ascontiguousarray(problem.targets)
        aa, ab, bb, logs = kalman.likelihood_of_one(
            times, targets, problem.noise, chain.modes[0, 2], np.append(chain.prior, [0, 0])
        )
        return Evidence(np.array([[aa, ab], [ab, bb]])[:count, :count], logs)

    @cached_property
    def _stretches(self) -> list[slice]:
        return list(blocks(self.problem.n_rows, _STRETCH))

    @cached_property
    def _filtered(self) -> tuple[list[Array], Evidence]:
        """The filter's state before each stretch."""
        size, count = self._chain.size, self.problem.targets.shape[1]
        state, kept, quadratic, logs = np.zeros((size, size + count)), [], np.zeros((count, count)), 0.0
        for rows in progress.track("solve", self._stretches, len(self._stretches)):
            kept.append(state.copy())
            record = self._chain.forward(*self._merged(rows, np.empty(0))[:3], state)
            quadratic += record[:, size:-1].T @ (record[:, size:-1] * record[:, -1:])
            logs -= float(np.log(record[:, -1]).sum())
        return kept, Evidence(quadratic, logs)

    @cached_property
    def _smoothed(self) -> tuple[list[Array], Array]:
        """The smoother's state at the last row of each stretch, and every row's coefficients."""
        size, state = self._chain.size, np.zeros_like(self._filtered[0][0])
        kept, coefficients = [], np.empty(self.problem.targets.shape)
        pairs = list(zip(self._stretches, self._filtered[0], strict=True))[::-1]
        for rows, before in progress.track("solve", pairs, len(pairs)):
            kept.append(state.copy())
            steps, targets, noise, _ = self._merged(rows, np.empty(0))
            record = self._chain.forward(steps, targets, noise, before.copy())
            coefficients[rows] = (record[:, size:-1] - self._chain.backward(steps, record, state)[:, size:-1]) * record[
                :, -1:
            ]
        return kept[::-1], coefficients

    def _stretch_of(self, times: Array) -> Indices:
        """A stretch takes the times from the end of the one before it up to its own last row."""
        return np.searchsorted(self.problem.inputs[_STRETCH - 1 : -1 : _STRETCH, 0], times, side="right")

    def _time_before(self, row: int, earliest: float) -> float:
        return float(self.problem.inputs[row - 1, 0]) if row else min(earliest, float(self.problem.inputs[0, 0]))

    def _merged(self, rows: slice, queries: Array, now: float | None = None) -> tuple[Array, Array, Array, Indices]:
        """Steps, targets and noise of some rows with sorted queries among them, and the queries' places."""
        part = self.problem.part(rows)
        times, targets, noise = (
            part.inputs[:, 0],
            np.ascontiguousarray(part.targets),
            part.noise + np.zeros(part.n_rows),
        )
        places = np.searchsorted(times, queries, side="right")
        if len(queries):
            times, noise = np.insert(times, places, queries), np.insert(noise, places, np.inf)
            targets = np.insert(targets, places, 0.0, axis=0)
        steps = np.diff(times, prepend=self._time_before(rows.start, times[0]) if now is None else now)
        return steps, targets, noise, places + np.arange(len(queries))

    def _at(self, points: Array) -> tuple[Array, Array, Array, Array]:
        """Means and variances, and the vectors P h and h - Λ P h."""
        chain, size, order = self._chain, self._chain.size, np.argsort(points[:, 0])
        before, after = np.empty((2, len(points), size + self.problem.targets.shape[1] + 1))
        stretch_of = self._stretch_of(points[order, 0])
        for group in members_of(stretch_of):
            stretch, chosen = stretch_of[group[0]], order[group]
            steps, targets, noise, places = self._merged(self._stretches[stretch], points[chosen, 0])
            record = chain.forward(steps, targets, noise, self._filtered[0][stretch].copy())
            before[chosen], after[chosen] = (
                record[places],
                chain.backward(steps, record, self._smoothed[0][stretch].copy())[places],
            )
        # A query's target is zero, so its innovation is minus the filter's mean.
        variance = np.maximum(before[:, chain.seen].sum(axis=1) - after[:, -1], 0.0)
        return (
            after[:, size:-1] - before[:, size:-1],
            variance,
            before[:, :size],
            np.isin(np.arange(size), chain.seen) - after[:, :size],
        )
