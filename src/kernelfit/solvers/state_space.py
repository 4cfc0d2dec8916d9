"""One input in linear time: exact for Matérn 1/2, 3/2 and 5/2, with cycles as sums of harmonics."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels import Kernel
from kernelfit.optional import installed
from kernelfit.solvers.chain import Chain, n_states
from kernelfit.solvers.filtering import STRETCH, FilterPosterior, in_order, sorting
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
            _LOADING_FLOPS + problem.n_rows * _flops_per_row(size), problem.n_rows * (64 + 16 * size**2 / STRETCH)
        )

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        return StateSpacePosterior(in_order(problem), budget.kernel_tolerance(problem))

    def learning_flops(self, problem: Problem) -> float | None:
        modes = problem.kernel.modes(_LEARNING_TOLERANCE) if problem.n_inputs == 1 else None
        size = sum(map(n_states, modes or []))
        return _flops_per_row(size) if 0 < size <= _MOST_STATES else None

    def objective(self, template: Problem) -> Objective:
        return _likelihood_terms


def _flops_per_row(size: int) -> float:
    return 1800.0 * (size + 3) ** 2 * (1 if installed("numba") else _UNCOMPILED)


def _likelihood_terms(problem: Problem) -> LikelihoodTerms:
    modes = problem.kernel.modes(_LEARNING_TOLERANCE)
    if not modes or sum(map(n_states, modes)) > _MOST_STATES or problem.noise.min() < _LEAST_NOISE * problem.scale:
        raise np.linalg.LinAlgError
    order = sorting(problem)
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


@dataclass(frozen=True, eq=False)
class StateSpacePosterior(FilterPosterior):
    tag: ClassVar[str] = "state_space"

    kernel_tolerance: float

    def likelihood_terms(self) -> LikelihoodTerms:
        return self._terms

    def gradient(self) -> tuple[Array, Array, Array]:
        """Of -(log det A + trace(YᵀA⁻¹Y)) / 2: for each field of each mode, each time, and each row's noise."""
        chain, size, n_rows = self._chain, self._chain.size, self.problem.n_rows
        state, by_prior, by_modes = np.zeros_like(self._filtered[0][0]), np.zeros(size), np.zeros(chain.modes.shape)
        by_steps, by_noise = np.zeros(n_rows + 1), np.empty(n_rows)
        for stretch, rows in reversed(list(enumerate(self._stretches))):
            before, after = np.empty((2, rows.stop - rows.start, *state.shape))
            times, targets, noise = self._merged(rows)
            filtered = chain.forward(times, targets, noise, self._filtered[0][stretch].copy(), before)
            smoothed = chain.smooth(times, filtered, state, after)
            coefficients, precisions, *_ = chain.summarised(filtered, smoothed)
            squares = np.einsum("ij,ij->i", coefficients, coefficients)
            by_noise[rows] = (squares - precisions) / 2
            by_generators = chain.by_generators(before, after)
            by_steps[rows] = by_generators.reshape(len(before), -1) @ chain.modes[:, 2:].ravel()
            by_modes[:, 2:] += np.tensordot(np.diff(times), by_generators, 1)
            # The prior enters each row through P h, whose adjoint needs λ as it was before that row was smoothed.
            by_prior += np.einsum("iaj,ij->a", after[:, :, size:], coefficients)
            by_prior += filtered[:, -1] @ smoothed[:, :size]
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
