"""One input in linear time: exact for Matérn 1/2, 3/2 and 5/2, with cycles as sums of harmonics."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array, Indices, blocks, members_of
from kernelfit.kernels import Kernel
from kernelfit.optional import installed
from kernelfit.solvers.chain import Chain, n_states
from kernelfit.solvers.interface import (
    Budget,
    Cost,
    Declined,
    Diagnostics,
    LikelihoodTerms,
    Objective,
    Posterior,
    Problem,
    Sensitivity,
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
# As a share of k(x, x). Below it the filter's variances are mostly rounding.
_LEAST_NOISE = 1e-11
_LEARNING_TOLERANCE, _STEP = 1e-8, 1e-7


class StateSpace(Solver):
    name = "state_space"

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        modes = problem.kernel.modes(budget.kernel_tolerance(problem)) if problem.n_inputs == 1 else None
        if modes is None or (size := sum(map(n_states, modes))) > _MOST_STATES:
            return Declined("declined_state_space")
        if problem.noise.min() < _LEAST_NOISE * problem.scale:
            return Declined("declined_small_ridge")
        return Cost(
            _LOADING_FLOPS + problem.n_rows * _flops_per_row(size), problem.n_rows * (64 + 16 * size**2 / _STRETCH)
        )

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        order = _sorting(problem)
        ordered = problem if isinstance(order, slice) else problem.part(order)
        return StateSpacePosterior(ordered, budget.kernel_tolerance(problem))

    def learning_flops(self, problem: Problem) -> float | None:
        modes = problem.kernel.modes(_LEARNING_TOLERANCE)
        return None if modes is None else _flops_per_row(sum(map(n_states, modes)))

    def objective(self, template: Problem) -> Objective:
        return _likelihood_terms


def _flops_per_row(size: int) -> float:
    return 1800.0 * (size + 3) ** 2 * (1 if installed("numba") else _UNCOMPILED)


def _likelihood_terms(problem: Problem) -> LikelihoodTerms:
    modes = problem.kernel.modes(_LEARNING_TOLERANCE)
    if not modes or sum(map(n_states, modes)) > _MOST_STATES or problem.noise.min() < _LEAST_NOISE * problem.scale:
        raise np.linalg.LinAlgError
    order = _sorting(problem)
    ordered = problem.part(order)
    terms = StateSpacePosterior(ordered, _LEARNING_TOLERANCE).likelihood_terms()

    def gradient(mixing: Array) -> Sensitivity:
        mixed = StateSpacePosterior(replace(ordered, targets=ordered.targets @ mixing), _LEARNING_TOLERANCE)
        by_inputs, by_noise = np.empty(problem.inputs.shape), np.empty(problem.n_rows)
        by_modes, by_inputs[order, 0], by_noise[order] = mixed.gradient()
        return Sensitivity(_by_parameters(problem.kernel, np.array(modes), by_modes), by_inputs, by_noise, 0.0)

    return terms._replace(gradient=gradient)


def _by_parameters(kernel: Kernel, modes: Array, by_modes: Array) -> Array:
    """Modes are a few plain formulas of the parameters, so differences of them cost nothing."""
    gradient = np.zeros(kernel.n_all_values)
    for place in kernel.free_places():
        # A step one way may cross the point at which a cycle needs another harmonic.
        for step in (_STEP, -_STEP):
            moved = np.array(kernel.nudged(place, step).modes(_LEARNING_TOLERANCE))
            if moved.shape == modes.shape:
                gradient[place] = ((moved - modes) * by_modes).sum() / step
                break
    return gradient


def _sorting(problem: Problem) -> Indices | slice:
    times = problem.inputs[:, 0]
    return slice(None) if (times[1:] >= times[:-1]).all() else np.argsort(times)


class _Pass(NamedTuple):
    """One stretch, filtered and smoothed. The records are those of `kalman.forward` and `kalman.backward`."""

    steps: Array
    filtered: Array
    smoothed: Array
    coefficients: Array
    precisions: Array  # The diagonal of A⁻¹.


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

    def likelihood_terms(self) -> LikelihoodTerms:
        return self._terms

    def row_coefficients(self, problem: Problem, rows: Indices) -> Array:
        return self._smoothed[1][self._places(problem, rows)]

    def leave_one_out(self, problem: Problem, rows: Indices) -> tuple[Array, Array]:
        places, precisions = self._places(problem, rows), np.empty(len(rows))
        for chosen in members_of(places // _STRETCH):
            stretch, within = np.divmod(places[chosen], _STRETCH)
            precisions[chosen] = self._pass(stretch[0], self._smoothed[0][stretch[0]].copy()).precisions[within]
        return self._smoothed[1][places], precisions

    def gradient(self) -> tuple[Array, Array, Array]:
        """Of -(log det A + trace(YᵀA⁻¹Y)) / 2: for each field of each mode, each time, and each row's noise."""
        chain, size, n_rows = self._chain, self._chain.size, self.problem.n_rows
        state, by_prior, by_modes = np.zeros_like(self._filtered[0][0]), np.zeros(size), np.zeros(chain.modes.shape)
        by_steps, by_noise = np.zeros(n_rows + 1), np.empty(n_rows)
        for stretch, rows in reversed(list(enumerate(self._stretches))):
            before, after = np.empty((2, rows.stop - rows.start, *state.shape))
            found = self._pass(stretch, state, before, after)
            squares = np.einsum("ij,ij->i", found.coefficients, found.coefficients)
            by_noise[rows] = (squares - found.precisions) / 2
            by_generators = chain.by_generators(before, after)
            by_steps[rows] = by_generators.reshape(len(before), -1) @ chain.modes[:, 2:].ravel()
            by_modes[:, 2:] += np.tensordot(found.steps, by_generators, 1)
            # The prior enters each row through P h, whose adjoint needs λ as it was before that row was smoothed.
            by_prior += np.einsum("iaj,ij->a", after[:, :, size:], found.coefficients)
            by_prior += found.filtered[:, -1] @ found.smoothed[:, :size]
            by_prior[chain.observed] += (by_noise[rows] - squares).sum()
        by_modes[:, 0] = chain.by_variances(by_prior)
        return by_modes, -np.diff(by_steps), by_noise

    def diagnostics(self) -> Diagnostics:
        missed = abs(1 - self._chain.modes[:, 0].sum() / self.problem.scale)
        residual = relative_residual(self.problem, self._smoothed[1], max(10**7 // self.problem.n_rows, 8))
        return Diagnostics(
            self.tag, residual, float(missed), notes=(f"A Kalman filter with {self._chain.size} states.",)
        )

    @cached_property
    def _chain(self) -> Chain:
        return Chain(self.problem.kernel.modes(self.kernel_tolerance) or [])

    @cached_property
    def _terms(self) -> LikelihoodTerms:
        chain, problem, count = self._chain, self.problem, self.problem.targets.shape[1]
        if len(chain.modes) > 1 or chain.modes[0, 3] or count > 2:
            return self._filtered[1]
        from kernelfit.solvers import kalman

        times, targets = np.ascontiguousarray(problem.inputs[:, 0]), np.ascontiguousarray(problem.targets)
        aa, ab, bb, logs = kalman.likelihood_of_one(
            times, targets, problem.noise, chain.modes[0, 2], np.append(chain.prior, [0, 0])
        )
        return LikelihoodTerms(np.array([[aa, ab], [ab, bb]])[:count, :count], logs)

    @cached_property
    def _stretches(self) -> list[slice]:
        return list(blocks(self.problem.n_rows, _STRETCH))

    @cached_property
    def _filtered(self) -> tuple[list[Array], LikelihoodTerms]:
        """The filter's state before each stretch."""
        size, count = self._chain.size, self.problem.targets.shape[1]
        state, kept, quadratic, logs = np.zeros((size, size + count)), [], np.zeros((count, count)), 0.0
        for rows in progress.track("solve", self._stretches, len(self._stretches)):
            kept.append(state.copy())
            record = self._chain.forward(*self._merged(rows, np.empty(0))[:3], state)
            quadratic += record[:, size:-1].T @ (record[:, size:-1] * record[:, -1:])
            logs -= float(np.log(record[:, -1]).sum())
        return kept, LikelihoodTerms(quadratic, logs)

    @cached_property
    def _smoothed(self) -> tuple[list[Array], Array]:
        """The smoother's state at the last row of each stretch, and every row's coefficients."""
        state, count = np.zeros_like(self._filtered[0][0]), len(self._stretches)
        kept, coefficients = [], np.empty(self.problem.targets.shape)
        for stretch in progress.track("solve", reversed(range(count)), count):
            kept.append(state.copy())
            coefficients[self._stretches[stretch]] = self._pass(stretch, state).coefficients
        return kept[::-1], coefficients

    def _pass(self, stretch: int, state: Array, *histories: Array) -> _Pass:
        """Carries the smoother's state from the end of a stretch to its start."""
        steps, targets, noise, _ = self._merged(self._stretches[stretch], np.empty(0))
        filtered = self._chain.forward(steps, targets, noise, self._filtered[0][stretch].copy(), *histories[:1])
        smoothed = self._chain.backward(steps, filtered, state, *histories[1:])
        inverse, innovations = filtered[:, -1], slice(self._chain.size, -1)
        coefficients = (filtered[:, innovations] - smoothed[:, innovations]) * inverse[:, None]
        return _Pass(steps, filtered, smoothed, coefficients, inverse + inverse**2 * smoothed[:, -1])

    def _places(self, problem: Problem, rows: Indices) -> Indices:
        """Where rows of the problem as it was given stand once it is sorted."""
        order = slice(None) if problem is self.problem else _sorting(problem)
        return rows if isinstance(order, slice) else np.argsort(order)[rows]

    def _stretch_of(self, times: Array) -> Indices:
        """A stretch takes the times from the end of the one before it up to its own last row."""
        return np.searchsorted(self.problem.inputs[_STRETCH - 1 : -1 : _STRETCH, 0], times, side="right")

    def _time_before(self, row: int, earliest: float) -> float:
        return float(self.problem.inputs[row - 1, 0]) if row else min(earliest, float(self.problem.inputs[0, 0]))

    def _merged(self, rows: slice, queries: Array, now: float | None = None) -> tuple[Array, Array, Array, Indices]:
        """Steps, targets and noise of some rows with sorted queries among them, and the queries' places."""
        part = self.problem.part(rows)
        times = part.inputs[:, 0]
        targets = np.ascontiguousarray(part.targets)
        noise = part.noise + np.zeros(part.n_rows)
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
            before[chosen] = record[places]
            after[chosen] = chain.backward(steps, record, self._smoothed[0][stretch].copy())[places]
        # A query's target is zero, so its innovation is minus the filter's mean.
        variance = np.maximum(before[:, chain.observed].sum(axis=1) - after[:, -1], 0.0)
        return (
            after[:, size:-1] - before[:, size:-1],
            variance,
            before[:, :size],
            np.isin(np.arange(size), chain.observed) - after[:, :size],
        )
