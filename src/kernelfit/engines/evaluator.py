"""One family on one tile, in NumPy."""

from functools import cache

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.engines.metric import metric, pull_back_metric
from kernelfit.kernels import Family


class Evaluator:
    """k between two fixed sets of features, a tile at a time."""

    def __init__(self, family: Family, left: Array, right: Array) -> None:
        self.family, self.left, self.right = family, left, right

    def metric(self, rows: slice, columns: slice) -> Array:
        return metric(self.family, self.left[rows], self.right[columns])

    def pull_back(self, rows: slice, columns: slice, weights: Array) -> tuple[Array, Array]:
        """The gradients of Σ weights · metric, for the features of the rows and of the columns."""
        return pull_back_metric(self.family, self.left[rows], self.right[columns], weights)

    def values(self, rows: slice, columns: slice) -> Array:
        return self.family.profile(self.metric(rows, columns))

    def values_and_slopes(self, rows: slice, columns: slice) -> tuple[Array, Array]:
        return self.family.profile_and_slope(self.metric(rows, columns))

    def fill(self, rows: slice, columns: slice, scale: float, matrix: Array) -> None:
        np.multiply(self.values(rows, columns), scale, out=matrix[rows, columns])

    def product(self, rows: slice, columns: slice, vectors: Array) -> Array:
        return self.values(rows, columns) @ vectors[columns]


@cache
def lower_pairs(size: int) -> tuple[Indices, Indices]:
    """The rows and the columns of a lower triangle, row after row."""
    rows, columns = np.tril_indices(size)
    return rows, columns


class GroupEvaluator(Evaluator):
    """k within each run of `size` rows. Its one tile has a row for each group, which holds that lower triangle."""

    def __init__(self, family: Family, left: Array, right: Array, size: int) -> None:
        super().__init__(family, left, right)
        self.groups, self.size = np.ascontiguousarray(right).reshape(-1, size, right.shape[1]), size

    def metric(self, rows: slice, columns: slice) -> Array:
        return np.array([metric(self.family, group, group)[lower_pairs(self.size)] for group in self.groups])

    def pull_back(self, rows: slice, columns: slice, weights: Array) -> tuple[Array, Array]:
        squares = np.zeros((len(weights), self.size, self.size))
        squares[:, *lower_pairs(self.size)] = weights
        parts = [pull_back_metric(self.family, each, each, own) for each, own in zip(self.groups, squares, strict=True)]
        by_rows, by_columns = map(np.vstack, zip(*parts, strict=True))
        return by_rows, by_columns
