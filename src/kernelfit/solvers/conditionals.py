"""Compiled: the last rows of each of many small systems, given the rows before them."""

from typing import Any

import numpy as np

from kernelfit.arrays import Array
from kernelfit.engines.dot import dot
from kernelfit.engines.jit import compiled


@compiled
def _solve_transposed(factor: Array, vector: Array) -> None:
    for i in range(len(vector) - 1, -1, -1):
        vector[i] = value = vector[i] / factor[i, i]
        row = factor[i]
        for k in range(i):
            vector[k] -= value * row[k]


@compiled
def condition(
    triangles: Array, noise: Array, targets: Array, pivots: Array, coefficients: Array, whitener: Array
) -> None:
    """With L Lᵀ = K + noise for each group, whose targets lie in rows: those become L⁻¹ targets.

    `pivots` gets the end of L's diagonal. Unless they are empty, `coefficients` gets (K + noise)⁻¹ targets, and
    `whitener`, which comes as zeros, the last rows of L⁻¹.
    """
    size, n_own = noise.shape[1], pivots.shape[1]
    matrix = np.zeros((size, size))
    for group in range(len(triangles)):
        for i in range(size):
            row, own = matrix[i], triangles[group, i * (i + 1) // 2 :]
            for j in range(i + 1):
                row[j] = own[j]
            row[i] += noise[group, i]
        factor: Any = np.linalg.cholesky(matrix)
        for target in range(targets.shape[1]):
            vector = targets[group, target]
            for i in range(size):
                vector[i] = (vector[i] - dot(factor[i, :i], vector)) / factor[i, i]
            if len(coefficients):
                for i in range(size):
                    coefficients[group, target, i] = vector[i]
                _solve_transposed(factor, coefficients[group, target])
        for place in range(n_own):
            i = size - n_own + place
            pivots[group, place] = factor[i, i]
            if len(whitener):
                whitener[group, place, i] = 1.0
                _solve_transposed(factor, whitener[group, place, : i + 1])
