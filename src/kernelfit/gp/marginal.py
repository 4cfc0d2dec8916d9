"""The marginal likelihood, with the constant mean integrated out and the amplitude at its best value."""

import math
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array
from kernelfit.likelihoods.sites import Remainder


class ProfileEstimate(NamedTuple):
    """`level` is measured from the system's offset. Its precision is None where the mean is given."""

    level: float
    level_precision: float | None
    amplitude: float
    quadratic: float
    freedom: int
    remainder: Remainder

    @classmethod
    def of(cls, quadratic_form: Array, remainder: Remainder, amplitude: float | None) -> "ProfileEstimate":
        """From YᵀA⁻¹Y, where Y has a second column of ones if the mean is free."""
        total, freedom = float(quadratic_form[0, 0]), remainder.n_readings
        quadratic, level, precision = total, 0.0, None
        if len(quadratic_form) == 2:
            across, precision = quadratic_form[:, 1].tolist()
            level, freedom = across / precision, freedom - 1
            # The difference has no digits below the rounding of the total.
            quadratic = max(total - across * level, 1e-15 * total)
        quadratic = max(quadratic, remainder.rounding * freedom) + remainder.quadratic
        return cls(level, precision, amplitude or quadratic / max(freedom, 1) or 1.0, quadratic, freedom, remainder)

    def log_likelihood(self, log_determinant: float) -> float:
        """Of the readings in the user's units."""
        logs = log_determinant + self.remainder.log_determinant + math.log(self.level_precision or 1.0)
        misfit = self.quadratic / self.amplitude + self.freedom * math.log(2 * math.pi * self.amplitude) + logs
        # A free level takes one reading's share of the density, and so of the change of scale.
        return self.remainder.log_jacobian * self.freedom / self.remainder.n_readings - misfit / 2

    @property
    def mixing(self) -> Array:
        """What turns a solver's gradient into that of `log_likelihood`."""
        root = math.sqrt(self.amplitude)
        if self.level_precision is None:
            return np.array([[1 / root]])
        return np.array([[1 / root, 0.0], [-self.level / root, 1 / math.sqrt(self.level_precision)]])
