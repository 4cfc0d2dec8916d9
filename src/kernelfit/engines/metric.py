"""Squared distances, dot products and differences of category, between two blocks of features."""

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels import Family

# From this many features a matrix product beats taking differences.
WIDE = 24
# With more close pairs than this, as among neighbours, redoing whole rows is quicker than gathering the pairs.
_PAIRS_PER_ROW = 8
# A gradient by matrix products loses digits as the square of the features. From here it takes differences.
_FAR = 1e3


def metric(family: Family, left: Array, right: Array) -> Array:
    if family.reads == "categories":
        between: Array = left[:, 1:] + right[:, 1]
        between *= left[:, :1] != right[:, 0]
        return between
    return squared_distances(left, right) if family.is_radial else left @ right.T


def squared_distances(left: Array, right: Array) -> Array:
    if left.shape[1] == 1:
        differences = left - right.T
        return np.square(differences, out=differences)
    if left.shape[1] < WIDE:
        return _by_differences(left, right)
    left_norms, right_norms = np.einsum("ij,ij->i", left, left), np.einsum("ij,ij->i", right, right)
    r2: Array = (-2 * left) @ right.T
    r2 += left_norms[:, None]
    r2 += right_norms
    # ‖a‖² + ‖b‖² - 2ab cancels for close pairs, so those are taken again as differences.
    limits = 1e-3 * left_norms
    rows = np.flatnonzero(r2.min(axis=1) < limits)
    is_close = r2[rows] < limits[rows, None]
    if np.count_nonzero(is_close) > _PAIRS_PER_ROW * max(r2.shape):
        r2[rows] = _by_differences(left[rows], right)
    else:
        places, columns = np.nonzero(is_close)
        r2[rows[places], columns] = np.square(left[rows[places]] - right[columns]).sum(axis=1)
    return r2


def _by_differences(left: Array, right: Array) -> Array:
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(left, right, "sqeuclidean"))


def pull_back_metric(family: Family, left: Array, right: Array, weights: Array) -> tuple[Array, Array]:
    """The gradients of Σᵢⱼ weightsᵢⱼ metricᵢⱼ with respect to the left and the right features."""
    if not family.is_radial:
        return weights @ right, weights.T @ left
    if family.reads == "categories":
        apart = weights * (left[:, :1] != right[:, 0])
        return np.outer(apart.sum(axis=1), (0.0, 1.0)), np.outer(apart.sum(axis=0), (0.0, 1.0))
    if np.abs(right).max() > _FAR:
        across, down = np.empty(left.shape), np.empty(right.shape)
        for column in range(left.shape[1]):
            pulls = 2 * weights * (left[:, column, None] - right[:, column])
            across[:, column], down[:, column] = pulls.sum(axis=1), -pulls.sum(axis=0)
        return across, down
    # A column of ones gives the sums of the weights in the same pass over them.
    across, down = weights @ _with_ones(right), weights.T @ _with_ones(left)
    return 2 * (across[:, -1:] * left - across[:, :-1]), 2 * (down[:, -1:] * right - down[:, :-1])


def _with_ones(features: Array) -> Array:
    padded = np.empty((len(features), features.shape[1] + 1))
    padded[:, :-1], padded[:, -1] = features, 1.0
    return padded
