"""Every prior, in one table. All are weak, and centred on values that follow the inputs' ranges, so units cancel."""

import math
from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array

# Without a `reach` of its own, a value may move this many standard deviations from the centre.
_REACH = 6.0


@dataclass(frozen=True)
class Prior:
    """A normal distribution on a parameter's unconstrained scale, which for a positive one is its logarithm.

    Parameters
    ----------
    own : float or tuple of float
        The standard deviation of each value by itself.
    shared : float
        That of a shift which all values of a list share.
    walk : float
        That of the step from each value of a list to the next, about a mean of zero.
    reach : float, optional
        How far the optimiser may move a value. By default six standard deviations.

    Examples
    --------
    >>> from kernelfit.kernels import Prior
    >>> Prior(own=1, shared=2).covariance(2).tolist()
    [[5.0, 4.0], [4.0, 5.0]]
    """

    own: float | tuple[float, ...] = 0.0
    shared: float = 0.0
    walk: float = 0.0
    reach: float | None = None

    def covariance(self, size: int) -> Array:
        covariance: Array = self.shared**2 + np.square(self.own) * np.eye(size)
        if self.walk:
            steps, centring = np.arange(size), np.eye(size) - 1 / size
            covariance += self.walk**2 * centring @ np.minimum.outer(steps, steps) @ centring
        return covariance

    def precision(self, size: int) -> Array:
        return np.linalg.inv(self.covariance(size)).astype(np.float64)

    def limits(self, size: int) -> Array:
        """How far each value may move from the centre."""
        return _REACH * np.sqrt(self.covariance(size).diagonal()) if self.reach is None else np.full(size, self.reach)


@dataclass(frozen=True)
class Independent(Prior):
    """Of a list of values in runs, each run with a prior of its own and its length."""

    runs: tuple[tuple[Prior, int], ...] = ()

    def precision(self, size: int) -> Array:
        from scipy.linalg import block_diag

        return np.asarray(block_diag(*(prior.precision(length) for prior, length in self.runs)))


# Inputs tend to be alike in how smoothly they act, hence the shared part.
LENGTH_SCALE = Prior(own=1.0, shared=1.2)
# Of a cycle or a category, whose length scales have no unit and make sense only near 1.
UNIT_FREE_SCALE = Prior(own=0.5, shared=1.0)
# A period starts from a periodogram's peak, and the likelihood has other peaks close by.
PERIOD = Prior(own=0.1)
# Of one term of a kernel beside the others.
AMPLITUDE = Prior(own=2.5)
# Of a projection's knee, which spectra take down to a ten-thousandth, and of the gap at a cliff.
KNEE, GAP = Prior(own=4.0, reach=11.0), Prior(own=2.0)
# Of how far a metric turns one input toward another, in length scales.
MIXING = Prior(own=0.3, reach=10.0)
# Of any parameter that states no prior, such as the shape of a user's own kernel.
SHAPE = Prior(own=1.5)
# Of the whole model, about the target's variance, where stated errors leave it no closed form.
OVERALL_AMPLITUDE = Prior(own=5.0, reach=30.0)

# Noise over the kernel's variance. Its reach goes down to rounding, for data from a simulation.
TYPICAL_NOISE, NOISE = 0.02, Prior(own=4.0, reach=32.0)
# What replicates share is put down to the curve, unless the data shows that specimens differ.
TYPICAL_SPECIMEN_SHARE = math.exp(-3)


def noise_profile(runs: tuple[tuple[bool, int], ...]) -> Prior:
    """Of the log noise at each input's knots, by whether it is a category and their number.

    Along a number the noise wanders from knot to knot. Its overall level is another parameter's job.
    """
    by_category, along_number = Prior(own=0.8), Prior(shared=math.sqrt(0.05), walk=1.6)
    return Independent(reach=8.0, runs=tuple((by_category if flag else along_number, size) for flag, size in runs))


def warp_strength(centres: tuple[float, ...]) -> Prior:
    """A strong warp is known less closely than a weak one."""
    return Prior(own=tuple(1.5 + 0.2 * abs(centre) for centre in centres), reach=12.0)


@dataclass(frozen=True)
class HeavyWalk:
    """Steps of Student's t. Densities are relative to that of no step."""

    scale: float
    freedom: float

    def log_density(self, steps: Array) -> Array:
        return np.asarray(-(self.freedom + 1) / 2 * np.log1p((steps / self.scale) ** 2 / self.freedom))

    def precisions(self, steps: Array) -> Array:
        """Those of the normals that pull as hard at these steps."""
        return (self.freedom + 1) / (self.freedom * self.scale**2 + steps**2)


def rate_walk(order: int, n_cells: int) -> HeavyWalk:
    """Of the adaptive kernel's log rate, which goes as the order times the log of the width that is averaged over.

    With more than 400 cells the steps shrink, so that the walk as a whole wanders no farther.
    """
    return HeavyWalk(0.35 * order * math.sqrt(min(400 / n_cells, 1.0)), freedom=2.0)
