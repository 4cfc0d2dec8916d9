"""Preconditioned conjugate gradients, for several right-hand sides at once."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal

from kernelfit import progress
from kernelfit.arrays import Array
from kernelfit.errors import InputError

Operator = Callable[[Array], Array]


class Solution(NamedTuple):
    vectors: Array
    residual: float
    # The step lengths and the ratios between directions, by iteration and column.
    steps: Array
    ratios: Array

    def log_quadrature(self, column: int) -> float:
        """e₁ᵀ log(T) e₁ for the Lanczos matrix T that the iteration has implicitly built."""
        used = self.steps[:, column] > 0
        steps, ratios = self.steps[used, column], self.ratios[used, column][:-1]
        diagonal = 1 / steps + np.append(0, ratios / steps[:-1])
        values, vectors = eigh_tridiagonal(diagonal, np.sqrt(ratios) / steps[:-1])
        return float(vectors[0] ** 2 @ np.log(values))


def conjugate_gradients(
    apply: Operator, precondition: Operator, targets: Array, watched: int, tolerance: float, most_steps: int
) -> Solution:
    """Runs until the first `watched` columns meet the tolerance by their true residuals, or says why not."""
    sizes = np.linalg.norm(targets, axis=0) + 1e-300
    solution, residuals = np.zeros_like(targets), targets.copy()
    direction = precondition(residuals).copy()
    product = np.einsum("ij,ij->j", residuals, direction)
    steps, ratios, worst = [], [], 1.0
    for _ in range(most_steps):
        image = apply(direction)
        # A column that has converged to rounding stops, or it would divide noise by noise.
        active = np.linalg.norm(residuals, axis=0) > 1e-15 * sizes
        steps.append(active * product / (np.einsum("ij,ij->j", direction, image) + ~active))
        solution += steps[-1] * direction
        residuals -= steps[-1] * image
        eased = precondition(residuals)
        product, previous = np.einsum("ij,ij->j", residuals, eased), product
        ratios.append(active * product / (previous + ~active))
        direction = eased + ratios[-1] * direction
        worst = float((np.linalg.norm(residuals, axis=0) / sizes)[:watched].max())
        progress.report("solve", float(np.clip(math.log(worst + 1e-300) / math.log(tolerance), 0, 1)))
        if worst < 0.9 * tolerance:
            worst = float((np.linalg.norm(targets - apply(solution), axis=0) / sizes)[:watched].max())
            break
    if not worst <= tolerance:
        raise InputError("not_converged", residual=worst, steps=len(steps), tolerance=tolerance)
    return Solution(solution[:, :watched].copy(), worst, np.array(steps), np.array(ratios))
