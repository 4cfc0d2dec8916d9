"""One radial family on one tile, in fused compiled loops."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from kernelfit.arrays import Array
from kernelfit.engines import loops
from kernelfit.engines.evaluator import Evaluator, GroupEvaluator
from kernelfit.engines.metric import WIDE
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


class _CompiledProfile(Evaluator):
    """Dot-product families, and tiles that a table does not cover, are left to NumPy."""

    @cached_property
    def _shape(self) -> Family | None:
        return self.family.at_unit_scale() if self.family.is_radial else None

    @property
    def _is_coded(self) -> bool:
        return self.family.reads == "categories"

    def values(self, rows: slice, columns: slice) -> Array:
        return self._applied(_profile, self.family.profile, self.metric(rows, columns))

    def values_and_slopes(self, rows: slice, columns: slice) -> tuple[Array, Array]:
        r2 = self.metric(rows, columns)
        if self._shape is not None and (slope_form := _slope(self._shape)[0]) is not _TABLE_FORM:
            values, slopes = np.empty_like(r2), np.empty_like(r2)
            loops.apply_with_slope(r2.ravel(), _profile(self._shape)[0], slope_form, values.ravel(), slopes.ravel())
            return values, slopes
        return self._applied(_profile, self.family.profile, r2), self._applied(_slope, self.family.slope, r2)

    def _applied(
        self, form: Callable[[Family], tuple[Array, Array]], plain: Callable[[Array], Array], r2: Array
    ) -> Array:
        out = np.empty_like(r2)
        is_covered = self._shape is not None and loops.apply(r2.ravel(), *form(self._shape), 1.0, out.ravel())
        return out if is_covered else plain(r2)


class CompiledEvaluator(_CompiledProfile):
    def __init__(self, family: Family, left: Array, right: Array) -> None:
        super().__init__(family, np.ascontiguousarray(left), right)
        self._is_fused = family.is_radial and left.shape[1] < WIDE

    @cached_property
    def _transposed(self) -> Array:
        return np.ascontiguousarray(self.right.T)

    def metric(self, rows: slice, columns: slice) -> Array:
        if not self._is_fused:
            return super().metric(rows, columns)
        r2 = np.empty((rows.stop - rows.start, columns.stop - columns.start))
        loops.distances(self.left[rows], self._transposed, self._is_coded, columns.start, r2)
        return r2

    def values(self, rows: slice, columns: slice) -> Array:
        tile = np.empty((rows.stop - rows.start, columns.stop - columns.start))
        return tile if self._fill(rows, columns, 1.0, tile, 0) else super().values(rows, columns)

    def fill(self, rows: slice, columns: slice, scale: float, matrix: Array) -> None:
        if not self._fill(rows, columns, scale, matrix[rows], columns.start):
            np.multiply(super().values(rows, columns), scale, out=matrix[rows, columns])

    def product(self, rows: slice, columns: slice, vectors: Array) -> Array:
        if self._is_fused and vectors.shape[1] <= _FUSED_VECTORS:
            out = np.zeros((rows.stop - rows.start, vectors.shape[1]))
            operands, across = (self.left[rows], self._transposed), np.ascontiguousarray(vectors[columns].T)
            if loops.multiply(*operands, self._is_coded, columns.start, *_profile(self._shape), across, out):
                return out
        return super().product(rows, columns, vectors)

    def _fill(self, rows: slice, columns: slice, scale: float, out: Array, first: int) -> bool:
        if not self._is_fused:
            return False
        operands = self.left[rows], self._transposed, self._is_coded, columns.start, columns.stop
        return loops.fill(*operands, *_profile(self._shape), scale, out, first)


class CompiledGroupEvaluator(_CompiledProfile, GroupEvaluator):
    def metric(self, rows: slice, columns: slice) -> Array:
        if self._shape is None:
            return super().metric(rows, columns)
        r2 = np.empty((len(self.groups), self.size * (self.size + 1) // 2))
        loops.group_distances(self.groups, self._is_coded, r2)
        return r2

    def pull_back(self, rows: slice, columns: slice, weights: Array) -> tuple[Array, Array]:
        if self._shape is None:
            return super().pull_back(rows, columns, weights)
        by_features = np.empty_like(self.groups)
        loops.pull_back_groups(self.groups, self._is_coded, weights, by_features)
        return by_features.reshape(self.right.shape), np.zeros(1)
