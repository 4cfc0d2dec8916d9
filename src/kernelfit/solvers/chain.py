"""A sum of modes as a Markov chain: the arrays that the compiled Kalman loops take, and their derivatives."""

import math
from collections.abc import Sequence

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels.base import Mode
from kernelfit.solvers.filtering import Smoothed

_NO_HISTORY = np.empty((0, 0, 0))


def n_states(mode: Mode) -> int:
    return (mode.order + 1) * (2 if mode.frequency else 1)


class Chain:
    """A `history`, if one is given, receives the state at each row before that row's reading enters the filter."""

    def __init__(self, modes: Sequence[Mode]) -> None:
        sizes = np.array([n_states(mode) for mode in modes])
        self.modes, self.size = np.array(modes, dtype=np.float64), int(sizes.sum())
        # Each mode's first state is its value, and their sum is what is observed.
        self.observed = np.cumsum(sizes) - sizes
        self.spans = np.repeat(np.column_stack([self.observed, self.observed + sizes]), sizes, axis=0)
        # The stationary covariance of the state with that sum.
        self.prior = np.zeros(self.size)
        for start, mode in zip(self.observed, modes, strict=True):
            p, pair = mode.order, 2 if mode.frequency else 1
            for i in range(p + 1):
                self.prior[start + pair * i] = mode.variance * 2**i * math.comb(2 * p - i, p) / math.comb(2 * p, p)

    def start(self, n_targets: int, earliest: float) -> tuple[Array, float]:
        return np.zeros((self.size, self.size + n_targets)), earliest

    def forward(self, times: Array, targets: Array, noise: Array, state: Array, history: Array = _NO_HISTORY) -> Array:
        from kernelfit.solvers import kalman

        steps, record = np.diff(times), np.empty((len(noise), self.size + targets.shape[1] + 1))
        kalman.forward(self.modes, self.spans, self.observed, self.prior, steps, targets, noise, state, record, history)
        return record

    def backward(self, times: Array, record: Array, state: Array) -> Smoothed:
        return self.summarised(record, self.smooth(times, record, state))

    def smooth(self, times: Array, record: Array, state: Array, history: Array = _NO_HISTORY) -> Array:
        """The record of `kalman.backward`."""
        from kernelfit.solvers import kalman

        smoothed = record.copy()
        kalman.backward(self.modes, self.spans, self.observed, np.diff(times), smoothed, state, history)
        return smoothed

    def summarised(self, filtered: Array, smoothed: Array) -> Smoothed:
        inverse, innovations = filtered[:, -1], slice(self.size, -1)
        coefficients = (filtered[:, innovations] - smoothed[:, innovations]) * inverse[:, None]
        asked = smoothed[inverse == 0]
        return Smoothed(
            coefficients, inverse + inverse**2 * smoothed[:, -1], asked[:, : self.size], asked[:, innovations]
        )

    def by_generators(self, filtered: Array, smoothed: Array) -> Array:
        """From the two histories, the gradient at each row for each mode's rate · step and frequency · step."""
        from kernelfit.solvers import kalman

        gradient = np.zeros((len(filtered), len(self.modes), 2))
        kalman.by_generators(self.modes, self.observed, filtered, smoothed, gradient)
        return gradient

    def by_variances(self, by_prior: Array) -> Array:
        return np.asarray(np.add.reduceat(by_prior * self.prior, self.observed) / self.modes[:, 0])
