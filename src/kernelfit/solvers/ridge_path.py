"""Ridge regression on a kernel matrix that the caller made: one ridge, or leave-one-out for many."""

import numpy as np

from kernelfit.arrays import EPSILON, Array
from kernelfit.solvers import lapack
from kernelfit.threads import single_threaded_blas


def solve_ridge(matrix: Array, targets: Array, ridge: float) -> Array:
    """Overwrites the matrix, of which it reads the lower triangle. Raises LinAlgError if it is singular."""
    matrix.ravel()[:: len(matrix) + 1] += ridge
    with single_threaded_blas(len(matrix) < lapack.THREADED_ROWS):
        return lapack.solve(lapack.factorise(matrix), targets)


def leave_one_out_errors(matrix: Array, targets: Array, ridges: Array) -> Array:
    """Residuals of shape (ridges, rows, targets), from the matrix's lower triangle.

    With K = V Λ Vᵀ, the residual of row i is cᵢ / (A⁻¹)ᵢᵢ, and both are sums over 1 / (Λ + ridge).
    """
    values, vectors = np.linalg.eigh(matrix)
    shifted = values[:, None] + ridges
    floor = EPSILON * (np.abs(values).max() or 1.0)
    inverse = 1 / np.where(np.abs(shifted) < floor, floor, shifted)
    rotated = (vectors.T @ targets)[:, None, :] * inverse[:, :, None]
    coefficients = (vectors @ rotated.reshape(len(values), -1)).reshape(rotated.shape)
    diagonals = np.square(vectors, out=vectors) @ inverse
    return np.asarray((coefficients / diagonals[:, :, None]).transpose(1, 0, 2))
