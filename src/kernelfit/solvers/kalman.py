"""Compiled Kalman recursions for a sum of modes, each a row of (variance, order, rate, frequency).

A Matérn state moves by exp(-τ) [[1, τ, τ²/2], [0, 1, τ], [0, 0, 1]], with τ = rate · step, and a frequency
turns a pair of such states. The filter carries D, the stationary covariance less the filtered one, which
needs no process noise: D ← A D Aᵀ. The smoother is Bryson and Frazier's, which inverts nothing.
"""

import math

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.engines.jit import compiled, inlined


@compiled
def likelihood_of_one(
    times: Array, targets: Array, noise: Array, rate: float, prior: Array
) -> tuple[float, float, float, float]:
    """For a single Matérn mode, unrolled: YᵀA⁻¹Y for the first and last target, and log det A."""
    a0 = a1 = a2 = b0 = b1 = b2 = d00 = d01 = d02 = d11 = d12 = d22 = aa = ab = bb = logs = 0.0
    product, previous, stride = 1.0, times[0], min(len(noise) - 1, 1)
    for i in range(len(times)):
        t = min(rate * (times[i] - previous), 700.0)
        previous, e, s = times[i], math.exp(-t), 0.5 * t * t
        a0, a1, a2 = e * (a0 + t * a1 + s * a2), e * (a1 + t * a2), e * a2
        b0, b1, b2 = e * (b0 + t * b1 + s * b2), e * (b1 + t * b2), e * b2
        r0, r1, r2, ee = d00 + t * d01 + s * d02, d01 + t * d11 + s * d12, d02 + t * d12 + s * d22, e * e
        q1, q2 = d11 + t * d12, d12 + t * d22
        d00, d01, d02 = ee * (r0 + t * r1 + s * r2), ee * (r1 + t * r2), ee * r2
        d11, d12, d22 = ee * (q1 + t * q2), ee * q2, ee * d22
        p0, p1, p2 = prior[0] - d00, prior[1] - d01, prior[2] - d02
        variance = p0 + noise[i * stride]
        inverse = 1 / variance
        u, v = targets[i, 0] - a0, targets[i, -1] - b0
        k0, k1, k2 = p0 * inverse, p1 * inverse, p2 * inverse
        a0, a1, a2, b0, b1, b2 = a0 + k0 * u, a1 + k1 * u, a2 + k2 * u, b0 + k0 * v, b1 + k1 * v, b2 + k2 * v
        d00, d01, d02, d11, d12, d22 = (
            d00 + k0 * p0,
            d01 + k0 * p1,
            d02 + k0 * p2,
            d11 + k1 * p1,
            d12 + k1 * p2,
            d22 + k2 * p2,
        )
        aa, ab, bb = aa + u * u * inverse, ab + u * v * inverse, bb + v * v * inverse
        # One logarithm for many rows.
        product *= variance
        if not 1e-100 < product < 1e100:
            logs, product = logs + math.log(product), 1.0
    return aa, ab, bb, logs + math.log(product)


@compiled
def _transition(modes: Array, step: float, move: Array) -> None:
    start = 0
    for m in range(len(modes)):
        order, pair = int(modes[m, 1]), 2 if modes[m, 3] else 1
        t = min(modes[m, 2] * step, 700.0)
        cosine, sine = (math.cos(modes[m, 3] * step), math.sin(modes[m, 3] * step)) if pair == 2 else (1.0, 0.0)
        entry = math.exp(-t)
        for lag in range(order + 1):
            for i in range(order + 1 - lag):
                row, column = start + pair * i, start + pair * (i + lag)
                move[row, column] = entry * cosine
                if pair == 2:
                    move[row, column + 1], move[row + 1, column] = -entry * sine, entry * sine
                    move[row + 1, column + 1] = entry * cosine
            entry *= t / (lag + 1)
        start += pair * (order + 1)


@compiled
def _propagate(move: Array, spans: Indices, state: Array, scratch: Array, backward: bool) -> None:
    """A state is [D | vectors]. It becomes [A D Aᵀ | A vectors], or the same with Aᵀ going backward."""
    size, width = state.shape
    for i in range(size):
        for j in range(width):
            scratch[i, j] = 0.0
        for k in range(spans[i, 0], spans[i, 1]):
            entry = move[k, i] if backward else move[i, k]
            for j in range(width):
                scratch[i, j] += entry * state[k, j]
    for i in range(size):
        for j in range(i + 1):
            total = 0.0
            for k in range(spans[j, 0], spans[j, 1]):
                total += scratch[i, k] * (move[k, j] if backward else move[j, k])
            state[i, j] = state[j, i] = total
        for j in range(size, width):
            state[i, j] = scratch[i, j]


@inlined
def _keep(state: Array, copy: Array) -> None:
    for i in range(state.shape[0]):
        for j in range(state.shape[1]):
            copy[i, j] = state[i, j]


@compiled
def forward(
    modes: Array,
    spans: Indices,
    observed: Indices,
    prior: Array,
    steps: Array,
    targets: Array,
    noise: Array,
    state: Array,
    record: Array,
    history: Array,
) -> None:
    """Filter, recording for each row [P h | innovations | 1 / their variance]. Infinite noise marks a query.

    Columns of the state beyond the targets' are carried along with no data, which gives transfer matrices.
    """
    size, width = state.shape
    move, scratch, count = np.zeros((size, size)), np.empty((size, width)), targets.shape[1]
    for i in range(len(steps)):
        if i == 0 or steps[i] != steps[i - 1]:
            _transition(modes, steps[i], move)
        _propagate(move, spans, state, scratch, False)
        if len(history):
            _keep(state, history[i])
        row, variance = scratch[0], noise[i]
        for j in range(width):
            total = prior[j] if j < size else targets[i, j - size] if j < size + count else 0.0
            for k in observed:
                total -= state[k, j]
            row[j] = total
        for k in observed:
            variance += row[k]
        for j in range(size + count):
            record[i, j] = row[j]
        record[i, -1] = 1 / variance
        for k in range(size):
            gain = row[k] * record[i, -1]
            for j in range(width):
                state[k, j] += gain * row[j]


@compiled
def backward(
    modes: Array, spans: Indices, observed: Indices, steps: Array, record: Array, state: Array, history: Array
) -> None:
    """Smooth, with the state [Λ | λ]. Each row of the record becomes [Λ P h | hᵀP λ | hᵀP Λ P h]."""
    size, width = state.shape
    move, scratch, pulled = np.zeros((size, size)), np.empty((size, width)), np.empty(width)
    for i in range(len(steps) - 1, -1, -1):
        inverse, curvature = record[i, -1], 0.0
        for j in range(width):
            total = 0.0
            for k in range(size):
                total += record[i, k] * state[k, j]
            pulled[j] = total
        for k in range(size):
            curvature += record[i, k] * pulled[k]
        for k in observed:
            for j in range(size):
                state[k, j] -= inverse * pulled[j]
                state[j, k] -= inverse * pulled[j]
            for j in observed:
                state[k, j] += inverse + inverse * inverse * curvature
            for j in range(size, width):
                state[k, j] += inverse * (record[i, j] - pulled[j])
        for j in range(width):
            record[i, j] = pulled[j]
        record[i, -1] = curvature
        if len(history):
            _keep(state, history[i])
        if i == len(steps) - 1 or steps[i] != steps[i + 1]:
            _transition(modes, steps[i], move)
        _propagate(move, spans, state, scratch, True)


@inlined
def _by_transition(filtered: Array, smoothed: Array, a: int, b: int) -> float:
    """Entry a, b of H = λ (m - D λ)ᵀ + Λ D. If a transition A becomes (I + X) A, the likelihood gains Σ X H."""
    size, width = filtered.shape
    total = 0.0
    for k in range(size):
        total += smoothed[a, k] * filtered[k, b]
    for column in range(size, width):
        mean = filtered[b, column]
        for k in range(size):
            mean -= filtered[b, k] * smoothed[k, column]
        total += smoothed[a, column] * mean
    return total


@compiled
def by_generators(modes: Array, observed: Indices, filtered: Array, smoothed: Array, gradient: Array) -> None:
    """With the histories of [D | m] and [Λ | λ]. For a rate X is a shift less I, and for a frequency a quarter turn."""
    for i in range(len(filtered)):
        before, after = filtered[i], smoothed[i]
        for m in range(len(modes)):
            pair = 2 if modes[m, 3] else 1
            start, stop = observed[m], observed[m] + pair * (int(modes[m, 1]) + 1)
            if modes[m, 2]:
                for a in range(start, stop):
                    gradient[i, m, 0] -= _by_transition(before, after, a, a)
                for a in range(start, stop - pair):
                    gradient[i, m, 0] += _by_transition(before, after, a, a + pair)
            if pair == 2:
                for a in range(start, stop, 2):
                    gradient[i, m, 1] += _by_transition(before, after, a + 1, a) - _by_transition(
                        before, after, a, a + 1
                    )
