"""One family on one tile, in NumPy."""

import numpy as np

from kernelfit.arrays import Array
from kernelfit.engines.metric import metric
from kernelfit.kernels import Family


class Evaluator:
    """k between two fixed sets of features, a tile at a time."""

    def __init__(self, family: Family, left: Array, right: Array) -> None:
        self.family, self.left, self.right = family, left, right

    def values(self, rows: slice, columns: slice) -> Array:
        return self.family.profile(metric(self.family, self.left[rows], self.right[columns]))

    def values_and_slopes(self, rows: slice, columns: slice) -> tuple[Array, Array]:
        return self.family.profile_and_slope(metric(self.family, self.left[rows], self.right[columns]))

    def fill(self, rows: slice, columns: slice, scale: float, matrix: Array) -> None:
        np.multiply(self.values(rows, columns), scale, out=matrix[rows, columns])

    def product(self, rows: slice, columns: slice, vectors: Array) -> Array:
        return self.values(rows, columns) @ vectors[columns]
