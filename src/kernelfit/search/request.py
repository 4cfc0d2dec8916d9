"""What the user stated, and what a move may consult."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FittedGP
from kernelfit.kernels import Kernel
from kernelfit.likelihoods import GaussianNoise, Likelihood
from kernelfit.search.kit import KernelKit
from kernelfit.search.policy import Policy
from kernelfit.search.transforms import Bounds
from kernelfit.solvers.interface import TOLERANCE


@dataclass(frozen=True)
class Request:
    """None is left to the search. A stated ridge is the likelihood's `reading`."""

    kernel: Kernel | None = None
    likelihood: Likelihood = field(default_factory=GaussianNoise)
    bounds: Bounds | None = None
    mean: float | None = None
    solver: str = "auto"
    seed: int = 0
    tolerance: float = TOLERANCE
    # For teaching: the data is taken as it stands, with no transform, warp, varying noise or outlier.
    literal: bool = False

    @property
    def keeps_noise(self) -> bool:
        """A stated ridge is a statement about the noise, which second-guessing would override."""
        return self.literal or self.likelihood.is_stated("reading")


@dataclass(frozen=True, eq=False)
class Scope:
    """`data` is the whole table less its outliers. The fields after it are what screening for those found."""

    request: Request
    policy: Policy
    data: Dataset
    baselines: Sequence[FittedGP] = ()  # One for each transform of the target, best first.
    misses: Array = field(default_factory=lambda: np.empty(0))  # The best one's error at each reading.
    learning: Dataset | None = None  # The part that finalists are learned on, if not all.

    @property
    def baseline(self) -> FittedGP:
        return self.baselines[0]

    @cached_property
    def kit(self) -> KernelKit:
        return KernelKit(self.data.columns)
