"""A posterior along one input by a Kalman filter and smoother, over any Markov chain, in bounded memory."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array, Indices, blocks, members_of
from kernelfit.solvers.interface import LikelihoodTerms, Posterior, Problem

# The filter's and smoother's states are kept once in this many rows, so a prediction redoes only its own stretch.
STRETCH = 4096


class Smoothed(NamedTuple):
    """For each row, its entries of A⁻¹ targets and of the diagonal of A⁻¹. For each query, Λ P h and hᵀP λ."""

    coefficients: Array
    precisions: Array
    pulled: Array
    shifts: Array


class MarkovChain(Protocol):
    """A state is a matrix with a vector beside it for each target. The first of the times is that of the state."""

    size: int
    observed: Indices  # The parts of the state whose sum is read.

    def start(self, n_targets: int, earliest: float) -> tuple[Array, float]:
        """The filter's state before any row, and its time."""

    def forward(self, times: Array, targets: Array, noise: Array, state: Array) -> Array:
        """Records [P h | innovations | 1 / their variance] for each row. Infinite noise marks a query.

        Vectors of the state beyond the targets' are carried along with no data, which gives transfer matrices.
        """

    def backward(self, times: Array, record: Array, state: Array) -> Smoothed:
        """With the state [Λ | λ]."""


def sorting(problem: Problem) -> Indices | slice:
    times = problem.inputs[:, 0]
    return slice(None) if (times[1:] >= times[:-1]).all() else np.argsort(times)


def in_order(problem: Problem) -> Problem:
    """The problem itself if it is sorted already, which spares finding the places of its rows later."""
    order = sorting(problem)
    return problem if isinstance(order, slice) else problem.part(order)


@dataclass(frozen=True, eq=False)
class FilterPosterior(Posterior):
    """The rows of its problem are sorted. The passes over them are made when first needed."""

    problem: Problem = field(repr=False)

    @property
    @abstractmethod
    def _chain(self) -> MarkovChain: ...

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
        row, now = first * STRETCH, None
        matrix, carried = np.empty((len(times), len(times))), np.zeros((chain.size, len(times)))
        for q, (time, cut) in enumerate(zip(times, cuts, strict=True)):
            state[:, chain.size + count :] = np.eye(chain.size)
            chain.forward(*self._merged(slice(row, cut), times[q : q + 1], now), state)
            carried[:, :q], carried[:, q] = state[:, chain.size + count :] @ carried[:, :q], starts[q]
            matrix[q, : q + 1] = matrix[: q + 1, q] = ends[q] @ carried[:, : q + 1]
            row, now = cut, time
        return matrix[np.ix_(places[: len(left)], places[len(left) :])]

    def likelihood_terms(self) -> LikelihoodTerms:
        return self._filtered[1]

    def row_coefficients(self, problem: Problem, rows: Indices) -> Array:
        return self._smoothed[1][self._places(problem, rows)]

    def leave_one_out(self, problem: Problem, rows: Indices) -> tuple[Array, Array]:
        places = self._places(problem, rows)
        return self._smoothed[1][places], self._smoothed[2][places]

    @cached_property
    def _stretches(self) -> list[slice]:
        return list(blocks(self.problem.n_rows, STRETCH))

    @cached_property
    def _filtered(self) -> tuple[list[Array], LikelihoodTerms]:
        """The filter's state before each stretch."""
        size, count = self._chain.size, self.problem.targets.shape[1]
        state, kept, quadratic, logs = self._chain.start(count, 0.0)[0], [], np.zeros((count, count)), 0.0
        for rows in progress.track("solve", self._stretches, len(self._stretches)):
            kept.append(state.copy())
            record = self._chain.forward(*self._merged(rows), state)
            quadratic += record[:, size:-1].T @ (record[:, size:-1] * record[:, -1:])
            logs -= float(np.log(record[:, -1]).sum())
        return kept, LikelihoodTerms(quadratic, logs)

    @cached_property
    def _smoothed(self) -> tuple[list[Array], Array, Array]:
        """The smoother's state at the last row of each stretch, and every row's coefficients and precision."""
        state, count = np.zeros_like(self._filtered[0][0]), len(self._stretches)
        kept, coefficients, precisions = [], np.empty(self.problem.targets.shape), np.empty(self.problem.n_rows)
        for stretch in progress.track("solve", reversed(range(count)), count):
            kept.append(state.copy())
            times, targets, noise = self._merged(rows := self._stretches[stretch])
            record = self._chain.forward(times, targets, noise, self._filtered[0][stretch].copy())
            coefficients[rows], precisions[rows], *_ = self._chain.backward(times, record, state)
        return kept[::-1], coefficients, precisions

    def _places(self, problem: Problem, rows: Indices) -> Indices:
        """Where rows of the problem as it was given stand once it is sorted."""
        order = slice(None) if problem is self.problem else sorting(problem)
        return rows if isinstance(order, slice) else np.argsort(order)[rows]

    def _stretch_of(self, times: Array) -> Indices:
        """A stretch takes the times from the end of the one before it up to its own last row."""
        return np.searchsorted(self.problem.inputs[STRETCH - 1 : -1 : STRETCH, 0], times, side="right")

    def _merged(
        self, rows: slice, queries: Array | None = None, now: float | None = None
    ) -> tuple[Array, Array, Array]:
        """Times, targets and noise of some rows, with sorted queries among them. `now` is the time of the state."""
        part = self.problem.part(rows)
        times, targets, noise = (
            part.inputs[:, 0],
            np.ascontiguousarray(part.targets),
            part.noise + np.zeros(part.n_rows),
        )
        if queries is not None:
            places = np.searchsorted(times, queries, side="right")
            times, noise = np.insert(times, places, queries), np.insert(noise, places, np.inf)
            targets = np.insert(targets, places, 0.0, axis=0)
        if now is None:
            now = self.problem.inputs[rows.start - 1, 0] if rows.start else self._chain.start(0, times[0])[1]
        return np.append(now, times), targets, noise

    def _at(self, points: Array) -> tuple[Array, Array, Array, Array]:
        """Means and variances, and the vectors P h and h - Λ P h."""
        chain, size, order = self._chain, self._chain.size, np.argsort(points[:, 0])
        means, (spreads, pulled) = (
            np.empty((len(points), self.problem.targets.shape[1])),
            np.empty((2, len(points), size)),
        )
        stretch_of = self._stretch_of(points[order, 0])
        for group in members_of(stretch_of):
            stretch, chosen = stretch_of[group[0]], order[group]
            times, targets, noise = self._merged(self._stretches[stretch], points[chosen, 0])
            record = chain.forward(times, targets, noise, self._filtered[0][stretch].copy())
            smoothed, asked = chain.backward(times, record, self._smoothed[0][stretch].copy()), record[noise == np.inf]
            # A query's target is zero, so its innovation is minus the filter's mean.
            means[chosen], spreads[chosen], pulled[chosen] = (
                smoothed.shifts - asked[:, size:-1],
                asked[:, :size],
                smoothed.pulled,
            )
        ends = np.isin(np.arange(size), chain.observed) - pulled
        return means, np.maximum(np.einsum("ij,ij->i", spreads, ends), 0.0), spreads, ends
