"""The compiled loops: top-level functions of arrays, so that Numba caches them on disk.

A `form` is (kind, rate, a, b, c): kind 0 reads `table`; kinds 1 and 2 are (a + b z + c z²) exp(-z), with
z = rate · r2 or rate · √r2. The second operand comes transposed, so every inner loop runs along memory.
Features that are coded are a category's: the code, and what a row adds to r2 where the codes differ.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from kernelfit.arrays import Array
from kernelfit.engines.bits import bits_of, float_from_bits
from kernelfit.engines.dot import dot
from kernelfit.engines.jit import compiled, inlined
from kernelfit.engines.table import BITS, SMALLEST_EXPONENT

_RUN = 256
_SHIFT = 52 - BITS
_FIRST_PIECE = ((1023 + SMALLEST_EXPONENT) << BITS) - 2
_LOG2_E = 1 / math.log(2)
# Adding this rounds to a whole number, and leaves that number, with the exponent's bias, in the low bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
# Of (2ᵗ - 1) / t for |t| ≤ 1/2, to the last bit or two.
_POWERS: tuple[Any, ...] = tuple(
    Chebyshev.interpolate(lambda t: np.expm1(t / _LOG2_E) / t, 9, (-0.5, 0.5)).convert(kind=Polynomial).coef
)


@inlined
def _halved(times: float) -> float:
    """2 to the minus `times` ≥ 0, in operations that vectorise, which math.exp does not. Zero for an underflow."""
    rounded = _ROUNDER - times
    t, c = (_ROUNDER - rounded) - times, _POWERS
    # Two chains of operations, which the processor runs side by side.
    t2 = t * t
    even = 1.0 + t2 * (c[1] + t2 * (c[3] + t2 * (c[5] + t2 * (c[7] + t2 * c[9]))))
    odd = c[0] + t2 * (c[2] + t2 * (c[4] + t2 * (c[6] + t2 * c[8])))
    return (even + t * odd) * float_from_bits(bits_of(rounded) << 52) if times < 1021.0 else 0.0


@compiled
def _distances(point: Array, right: Array, start: int, is_coded: bool, r2: Array) -> None:
    count = len(r2)
    if is_coded:
        code, square, codes, squares = point[0], point[1], right[0, start:], right[1, start:]
        for j in range(count):
            r2[j] = (square + squares[j]) * (codes[j] != code)
        return
    paired = len(point) - len(point) % 4
    if not paired:
        r2[:] = 0.0
    # Four features at a time, to load and store the running sum less often.
    for f in range(0, paired, 4):
        pa, pb, pc, pd = point[f], point[f + 1], point[f + 2], point[f + 3]
        a, b, c, d = right[f, start:], right[f + 1, start:], right[f + 2, start:], right[f + 3, start:]
        if f:
            for j in range(count):
                r2[j] = r2[j] + (a[j] - pa) ** 2 + (b[j] - pb) ** 2 + (c[j] - pc) ** 2 + (d[j] - pd) ** 2
        else:
            for j in range(count):
                r2[j] = (a[j] - pa) ** 2 + (b[j] - pb) ** 2 + (c[j] - pc) ** 2 + (d[j] - pd) ** 2
    for f in range(paired, len(point)):
        pa, a = point[f], right[f, start:]
        for j in range(count):
            r2[j] += (a[j] - pa) ** 2


@compiled
def apply(r2: Array, form: Array, table: Array, scale: float, out: Array) -> bool:
    """out = scale · function(r2). False if the table does not cover some entry."""
    kind, rate, a, b, c = form[0], form[1], scale * form[2], scale * form[3], scale * form[4]
    if kind == 1:
        for j in range(len(r2)):
            out[j] = a * _halved((rate * _LOG2_E) * r2[j])
        return True
    if kind == 2:
        for j in range(len(r2)):
            z = min(rate * math.sqrt(r2[j]), 1000.0)
            out[j] = (a + z * (b + z * c)) * _halved(z * _LOG2_E)
        return True
    bits, last, total = r2.view(np.int64), len(table) - 1, 0.0
    for j in range(len(r2)):
        piece = np.uint64(min(max((bits[j] >> _SHIFT) - _FIRST_PIECE, min(bits[j], 1)), last))
        t = (bits[j] & ((1 << _SHIFT) - 1)) * (1.0 / (1 << _SHIFT)) - 0.5
        t2 = t * t
        low = (table[piece, 0] + table[piece, 1] * t) + t2 * (table[piece, 2] + table[piece, 3] * t)
        high = (table[piece, 4] + table[piece, 5] * t) + t2 * (table[piece, 6] + table[piece, 7] * t)
        value = low + t2 * t2 * high
        out[j] = scale * value
        total += value
    return not math.isnan(total)


@compiled
def apply_with_slope(r2: Array, form: Array, slope_form: Array, values: Array, slopes: Array) -> None:
    """Two forms of one kind and rate, which share the exponential."""
    rate, a, b, c, d, e = form[1], form[2], form[3], form[4], slope_form[2], slope_form[3]
    if form[0] == 1:
        for j in range(len(r2)):
            decay = _halved((rate * _LOG2_E) * r2[j])
            values[j], slopes[j] = a * decay, d * decay
        return
    for j in range(len(r2)):
        z = min(rate * math.sqrt(r2[j]), 1000.0)
        decay = _halved(z * _LOG2_E)
        values[j], slopes[j] = (a + z * (b + z * c)) * decay, (d + z * e) * decay


@compiled
def fill(
    left: Array,
    right: Array,
    is_coded: bool,
    start: int,
    stop: int,
    form: Array,
    table: Array,
    scale: float,
    out: Array,
    first: int,
) -> bool:
    """Columns start..stop of the kernel matrix, written into `out` from its column `first`."""
    r2, covered = np.empty(_RUN), True
    for i in range(len(left)):
        for begin in range(start, stop, _RUN):
            run = r2[: min(_RUN, stop - begin)]
            _distances(left[i], right, begin, is_coded, run)
            covered &= apply(run, form, table, scale, out[i, first + begin - start :])
    return covered


@compiled
def distances(left: Array, right: Array, is_coded: bool, start: int, out: Array) -> None:
    for i in range(len(left)):
        _distances(left[i], right, start, is_coded, out[i])


@compiled
def group_distances(groups: Array, is_coded: bool, out: Array) -> None:
    """The lower triangle within each group, row after row."""
    size, width = groups.shape[1:]
    transposed, r2 = np.empty((width, size)), np.empty(size)
    for group in range(len(groups)):
        for i in range(size):
            for f in range(width):
                transposed[f, i] = groups[group, i, f]
        for i in range(size):
            # A few more than are needed, since whole vectors are quicker than what is left over.
            _distances(groups[group, i], transposed, 0, is_coded, r2[: min((i // 16 + 1) * 16, size)])
            row = out[group, i * (i + 1) // 2 :]
            for j in range(i + 1):
                row[j] = r2[j]


@compiled
def pull_back_groups(groups: Array, is_coded: bool, weights: Array, out: Array) -> None:
    """The gradient of Σ weights · r2 for each group's features."""
    size = groups.shape[1]
    laplacian = np.empty((size, size))
    for group in range(len(groups)):
        features, pair = groups[group], 0
        for i in range(size):
            laplacian[i, i] = 0.0
            for j in range(i):
                weight = 0.0 if is_coded and features[i, 0] == features[j, 0] else weights[group, pair + j]
                laplacian[i, j] = laplacian[j, i] = -2 * weight
                laplacian[i, i] += 2 * weight
                laplacian[j, j] += 2 * weight
            pair += i + 1
        if is_coded:
            for i in range(size):
                out[group, i, 0], out[group, i, 1] = 0.0, laplacian[i, i] / 2
        else:
            np.dot(laplacian, features - features[0], out[group])


@compiled
def multiply(
    left: Array, right: Array, is_coded: bool, start: int, form: Array, table: Array, vectors: Array, out: Array
) -> bool:
    """Add the kernel's columns from `start` on, times `vectors` (one in each row), to `out`."""
    # Far apart in memory, the features' rows would push one another out of the first cache.
    r2, values, near, covered = np.empty(_RUN), np.empty(_RUN), np.empty((len(right), _RUN + 8)), True
    for begin in range(0, vectors.shape[1], _RUN):
        count = min(_RUN, vectors.shape[1] - begin)
        for f in range(len(right)):
            for j in range(count):
                near[f, j] = right[f, start + begin + j]
        for i in range(len(left)):
            _distances(left[i], near, 0, is_coded, r2[:count])
            covered &= apply(r2[:count], form, table, 1.0, values)
            for column in range(len(vectors)):
                out[i, column] += dot(values[:count], vectors[column, begin:])
    return covered
