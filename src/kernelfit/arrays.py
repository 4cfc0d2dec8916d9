"""Array types, and the checks that turn what users pass into them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelfit.errors import InputError

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

ALL = slice(None)
EPSILON = float(np.finfo(np.float64).eps)


def as_numbers(values: Any, name: str, finite: bool = True) -> Array:
    """Float64 numbers of any shape."""
    try:
        if np.iscomplexobj(values):
            raise TypeError
        numbers: Array = np.ma.filled(np.asanyarray(values).astype(np.float64, copy=False), np.nan)
    except (TypeError, ValueError):
        raise InputError("not_real", name=name) from None
    numbers = np.asarray(numbers)
    if finite and not np.isfinite(numbers).all():
        first = np.argwhere(np.atleast_1d(~np.isfinite(numbers)))[0]
        raise InputError("not_finite", name=name, value=np.atleast_1d(numbers)[tuple(first)], index=str(first.tolist()))
    return numbers


def as_matrix(values: Any, name: str) -> Array:
    """Finite numbers with one row for each point. A vector is one input."""
    numbers = as_numbers(values, name)
    if numbers.ndim > 2:
        raise InputError("bad_shape", name=name, shape=numbers.shape)
    return numbers if numbers.ndim == 2 else numbers.reshape(-1, 1)


def blocks(stop: int, size: int, start: int = 0) -> Iterator[slice]:
    """Consecutive slices of at most `size` that cover start..stop."""
    step = max(size, 1)
    return (slice(first, min(first + step, stop)) for first in range(start, stop, step))


def members_of(groups: Indices, at_least: int = 1) -> list[Indices]:
    """The ascending row numbers in each group that has so many rows."""
    order = np.argsort(groups, kind="stable")
    ends = np.cumsum(counts := np.bincount(groups))
    return [order[ends[group] - counts[group] : ends[group]] for group in np.flatnonzero(counts >= at_least)]


def number_rows(matrix: Array) -> Indices:
    """A number from 0 for each row, shared by equal rows and rising with the first column."""
    order = np.argsort(matrix[:, 0]) if matrix.shape[1] == 1 else np.lexsort(matrix.T[::-1])
    ordered = matrix[order]
    numbers = np.zeros(len(matrix), dtype=np.int64)
    numbers[order[1:]] = np.cumsum((ordered[1:] != ordered[:-1]).any(axis=1))
    return numbers
