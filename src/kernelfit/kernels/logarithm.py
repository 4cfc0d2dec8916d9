"""Inputs on a log scale."""

import math
from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels.transformed import Transformed

# Stands in for an input of zero or less, so that a power law gives its limit there.
_TINY = 1e-300


@dataclass(frozen=True, kw_only=True)
class Logarithm(Transformed):
    """The inner kernel on the natural logarithm of the inputs. Its length scales are in that logarithm.

    Parameters
    ----------
    inner, inputs
        As for `Transformed`.

    Examples
    --------
    >>> kernelfit.kernel("logarithm(gaussian)")([10], [1, 100]).round(3).tolist()
    [[0.071, 0.071]]
    """

    def transform(self, active: Array) -> Array:
        return np.log(np.maximum(active, _TINY))

    def pull_back(self, active: Array, gradient: Array) -> tuple[Array, Array]:
        return np.empty(0), gradient / np.maximum(active, _TINY)

    def local_scales(self, points: Array, longest: Array) -> Array:
        active, limits = self.columns(len(longest)), longest.copy()
        limits[active] = 1.0
        scales = self.inner.local_scales(self.transform_all(points), limits).copy()
        scales[:, active] *= np.where(points[:, active] > 0, points[:, active], longest[active])
        return np.minimum(scales, longest)

    def cliffs(self) -> list[tuple[int, float, float]]:
        return [
            (j, math.exp(after), math.exp(before))
            if self.inputs is None or j + 1 in self.inputs
            else (j, after, before)
            for j, after, before in self.inner.cliffs()
        ]

    def embedding_formula(self, column: int, cell: str) -> str | None:
        is_active = self.inputs is None or column + 1 in self.inputs
        return self.inner.embedding_formula(column, f"LN({cell})" if is_active else cell)
