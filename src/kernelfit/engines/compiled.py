"""One radial family on one tile, in fused compiled loops."""

from functools import cached_property, lru_cache

import numpy as np

from kernelfit.arrays import Array
from kernelfit.engines import loops
from kernelfit.engines.evaluator import Evaluator
from kernelfit.engines.metric import WIDE, squared_distances
from kernelfit.engines.table import TERMS, tabulate
from kernelfit.kernels import Family

# With more vectors than this, a tile and a matrix product are faster.
_FUSED_VECTORS = 4
_TABLE_FORM = np.zeros(5)
_NO_TABLE = np.zeros((1, TERMS))


@lru_cache(maxsize=32)
def _profile(shape: Family) -> tuple[Array, Array]:
    if (decay := shape.closed_form()) is None:
        return _TABLE_FORM, tabulate(shape.profile)
    return np.array([1.0 + decay.of_distance, decay.rate, *decay.polynomial]), _NO_TABLE


@lru_cache(maxsize=32)
def _slope(shape: Family) -> tuple[Array, Array]:
    if (decay := shape.closed_form()) is not None:
        a, b, c = decay.polynomial
        if not decay.of_distance:
            return np.array([1.0, decay.rate, -decay.rate * a, 0.0, 0.0]), _NO_TABLE
        if a == b:
            # The derivative in z then has a factor z, which cancels the 1 / z from the square root.
            half = decay.rate**2 / 2
            return np.array([2.0, decay.rate, half * (2 * c - b), -half * c, 0.0]), _NO_TABLE
    return _TABLE_FORM, tabulate(shape.slope)


class CompiledEvaluator(Evaluator):
    """Dot-product families, and tiles that a table does not cover, are left to NumPy."""

    def __init__(self, family: Family, left: Array, right: Array) -> None:
        super().__init__(family, np.ascontiguousarray(left), right)
        self._shape = family.at_unit_scale() if family.is_radial else None
        self._narrow = left.shape[1] < WIDE

    @cached_property
    def _transposed(self) -> Array:
        return np.ascontiguousarray(self.right.T)

    def values(self, rows: slice, columns: slice) -> Array:
        tile = np.empty((rows.stop - rows.start, columns.stop - columns.start))
        return tile if self._fill(rows, columns, 1.0, tile, 0) else super().values(rows, columns)

    def fill(self, rows: slice, columns: slice, scale: float, matrix: Array) -> None:
        if not self._fill(rows, columns, scale, matrix[rows], columns.start):
            np.multiply(super().values(rows, columns), scale, out=matrix[rows, columns])

    def product(self, rows: slice, columns: slice, vectors: Array) -> Array:
        if self._shape is not None and self._narrow and vectors.shape[1] <= _FUSED_VECTORS:
            out = np.zeros((rows.stop - rows.start, vectors.shape[1]))
            form, table = _profile(self._shape)
            across = np.ascontiguousarray(vectors[columns].T)
            if loops.multiply(self.left[rows], self._transposed, columns.start, form, table, across, out):
                return out
        return super().product(rows, columns, vectors)

    def values_and_slopes(self, rows: slice, columns: slice) -> tuple[Array, Array]:
        if self._shape is None:
            return super().values_and_slopes(rows, columns)
        r2 = self._distances(rows, columns)
        values, slopes = np.empty_like(r2), np.empty_like(r2)
        if not loops.apply(r2.ravel(), *_profile(self._shape), 1.0, values.ravel()):
            values = self.family.profile(r2)
        if not loops.apply(r2.ravel(), *_slope(self._shape), 1.0, slopes.ravel()):
            slopes = self.family.slope(r2)
        return values, slopes

    def _distances(self, rows: slice, columns: slice) -> Array:
        if not self._narrow:
            return squared_distances(self.left[rows], self.right[columns])
        r2 = np.empty((rows.stop - rows.start, columns.stop - columns.start))
        loops.distances(self.left[rows], self._transposed, columns.start, r2)
        return r2

    def _fill(self, rows: slice, columns: slice, scale: float, out: Array, first: int) -> bool:
        if self._shape is None:
            return False
        form, table = _profile(self._shape)
        if self._narrow:
            left = self.left[rows]
            return loops.fill(left, self._transposed, columns.start, columns.stop, form, table, scale, out, first)
        r2 = self._distances(rows, columns)
        values = np.empty_like(r2)
        covered = loops.apply(r2.ravel(), form, table, scale, values.ravel())
        out[:, first : first + r2.shape[1]] = values
        return covered
