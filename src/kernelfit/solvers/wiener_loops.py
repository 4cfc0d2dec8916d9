"""Kalman recursions for an integrated Wiener process, whose state is the value, the slope and the curvature.

The state moves by [[1, t, t²/2], [0, 1, t], [0, 0, 1]], and its value is read. A symmetric matrix is its upper
triangle a b c / d e / f. The smoother is Bryson and Frazier's. Each loop takes sequences of plain numbers, so that it
is quick enough on lists for a small table, which then need not wait for the compiler.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from kernelfit.arrays import Array
from kernelfit.engines.jit import compiled
from kernelfit.optional import installed

# Numba loads in the time that Python takes to learn from the first number of rows, or to predict from the second.
_LEARNED_ROWS, _PASSED_ROWS = 150, 4000
# With next to no noise, an update would otherwise round the covariance to one that is not positive.
_ROUNDED_UP = 1 + 1e-14


def prepare_to_learn(n_rows: int) -> None:
    if n_rows >= _LEARNED_ROWS:
        _compiled(covariances)


def run(loop: Callable[..., Any], width: int, state: Array, *columns: Array) -> Array:
    """The loop's record, with a row of that width for each step. It carries the state on in place."""
    n_rows = len(columns[0])
    if installed("numba") and (n_rows >= _PASSED_ROWS or "numba" in sys.modules):
        record = np.empty((n_rows, width))
        state[:] = _compiled(loop)(record, np.ascontiguousarray(state), *map(np.ascontiguousarray, columns))
        return record
    rows: list[Any] = [()] * n_rows
    state[:] = loop(rows, state.tolist(), *(column.tolist() for column in columns))
    return np.array(rows).reshape(n_rows, width)


@cache
def _compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    # With no fused multiply-add, so that both ways agree to the last bit.
    return compiled(loop, fastmath=False)


def covariances(
    record: Any, state: Any, steps: Any, noise: Any, qa: Any, qb: Any, qc: Any, qd: Any, qe: Any, qf: Any
) -> tuple[float, ...]:
    """Records P h and the precision of each innovation. Infinite noise marks a query."""
    a, b, c, d, e, f = state[0], state[1], state[2], state[3], state[4], state[5]
    for i in range(len(steps)):
        t = steps[i]
        s = t * t / 2
        top, middle, right, below = a + t * b + s * c, b + t * d + s * e, c + t * e + s * f, e + t * f
        a, b, c = top + t * middle + s * right + qa[i], middle + t * right + qb[i], right + qc[i]
        d, e, f = d + t * e + t * below + qd[i], below + qe[i], f + qf[i]
        precision = 1 / (a + noise[i])
        record[i] = (a, b, c, precision)
        if precision != 0:
            # As a product, the first row keeps its digits after a jump of any size.
            kept = noise[i] * precision
            d, e, f = d * _ROUNDED_UP - b * b * precision, e - b * c * precision, f * _ROUNDED_UP - c * c * precision
            a, b, c = a * kept, b * kept, c * kept
    return a, b, c, d, e, f


def innovations(record: Any, state: Any, steps: Any, targets: Any, k0: Any, k1: Any, k2: Any) -> tuple[float, ...]:
    """With the gains P h / variance."""
    value, slope, curvature = state[0], state[1], state[2]
    for i in range(len(steps)):
        t = steps[i]
        value, slope = value + t * (slope + t * curvature / 2), slope + t * curvature
        innovation = targets[i] - value
        record[i] = (innovation,)
        value, slope, curvature = value + k0[i] * innovation, slope + k1[i] * innovation, curvature + k2[i] * innovation
    return value, slope, curvature


def informations(record: Any, state: Any, steps: Any, precisions: Any, k0: Any, k1: Any, k2: Any) -> tuple[float, ...]:
    """Backward. Records Λ once the row is in it, and the row's entry on the diagonal of A⁻¹."""
    a, b, c, d, e, f = state[0], state[1], state[2], state[3], state[4], state[5]
    for i in range(len(steps) - 1, -1, -1):
        g0, g1 = a * k0[i] + b * k1[i] + c * k2[i], b * k0[i] + d * k1[i] + e * k2[i]
        g2 = c * k0[i] + e * k1[i] + f * k2[i]
        diagonal = precisions[i] + g0 * k0[i] + g1 * k1[i] + g2 * k2[i]
        a, b, c = a + diagonal - 2 * g0, b - g1, c - g2
        record[i] = (a, b, c, d, e, f, diagonal)
        t = steps[i]
        s = t * t / 2
        middle, right, below = b + t * a, c + t * b + s * a, e + t * d + s * b
        b, c, d, e, f = middle, right, d + t * b + t * middle, below + t * right, f + t * (e + below) + s * (c + right)
    return a, b, c, d, e, f


def pulls(record: Any, state: Any, steps: Any, weighted: Any, k0: Any, k1: Any, k2: Any) -> tuple[float, ...]:
    """Backward, from innovations times their precisions. Records λ once the row is in it, and the row's coefficient."""
    value, slope, curvature = state[0], state[1], state[2]
    for i in range(len(steps) - 1, -1, -1):
        coefficient = weighted[i] - (value * k0[i] + slope * k1[i] + curvature * k2[i])
        value += coefficient
        record[i] = (value, slope, curvature, coefficient)
        t = steps[i]
        slope, curvature = slope + t * value, curvature + t * (slope + t * value / 2)
    return value, slope, curvature
