"""Student-t noise, whose heavy tails keep a wild reading from bending the curve."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels.parameters import Constraint, learnable
from kernelfit.likelihoods.base import Likelihood

# Toward 2 the variance, and a transformed target's mean, would rest on errors far beyond any that was seen.
# Past 50 the tails are a normal's.
_FREEDOM = Constraint(3.0, 50.0)
# Nodes for the log of the precision: close where a large ν has its weight, and reaching out to errors of a million.
_STEPS = np.linspace(-4.8, 2.6, 40)
_LOG_PRECISIONS = np.sinh(_STEPS) / 2


@dataclass(frozen=True, kw_only=True)
class StudentT(Likelihood, name="student_t"):
    """Each reading's own error is Student's t: a normal whose precision is drawn from Gamma(ν / 2, ν / 2).

    Parameters
    ----------
    freedom : float, optional
        ν, between 3 and 50. The smaller, the heavier the tails. `fit` learns it if it is left out.
    reading, specimen, batch
        As for `Likelihood`. The variance of a reading's error is ν / (ν - 2) times its squared scale.

    Examples
    --------
    >>> x = np.arange(20.0)
    >>> y = np.where(x == 7, 30, x + 0.1 * (-1) ** x)
    >>> model = kernelfit.fit(x, y, "linear", likelihood="student_t")
    >>> model.predict([7]).round(1).item(), model.suspects
    (7.0, [])
    """

    freedom: float = learnable(5.0, _FREEDOM)

    def mixture(self) -> tuple[Array, Array]:
        log_density = self.freedom / 2 * (_LOG_PRECISIONS - np.expm1(_LOG_PRECISIONS))
        return np.exp(log_density) * np.cosh(_STEPS), np.exp(-_LOG_PRECISIONS)
