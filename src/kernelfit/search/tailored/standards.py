"""A calibration on a few standards, whose target takes only their values.

A flexible model then learns a staircase that hits every standard and is wrong between them. No held-out row shows
that, as each has its like among the others.
"""

from collections.abc import Sequence

import numpy as np

from kernelfit.gp.learning import FittedGP

_LEVELS, _LEAST_REPEATS = range(3, 8), 3
# A line that leaves less than this share of the variance is closer than such a staircase would be.
_UNEXPLAINED = 0.02


def is_line(fit: FittedGP) -> bool:
    return fit.spec.kernel.core.is_straight


def call_for_lines(fits: Sequence[FittedGP]) -> bool:
    """Whether the target is of standards, and one of these lines explains it."""
    data = fits[0].data
    counts = np.unique(data.measured, return_counts=True)[1]
    if len(counts) not in _LEVELS or np.median(counts) < _LEAST_REPEATS:
        return False
    held = (
        fit.solve(data).held_out(np.arange(data.n_readings)).moments(noise=True)[0] for fit in filter(is_line, fits)
    )
    return any(np.mean((each - data.measured) ** 2) < _UNEXPLAINED * data.measured.var() for each in held)
