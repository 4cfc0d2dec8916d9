"""What a solver is given and what it gives back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.kernels import Kernel


@dataclass(frozen=True, eq=False)
class Problem:
    """A c = targets, where A = K + diag(noise), plus `batch_noise` between rows of the same batch."""

    kernel: Kernel
    inputs: Array
    targets: Array  # One column for each right-hand side.
    noise: Array  # One variance for each row, or a single one for all.
    batches: Indices | None = None
    batch_noise: float = 0.0

    @property
    def n_rows(self) -> int:
        return len(self.inputs)

    @property
    def n_inputs(self) -> int:
        return int(self.inputs.shape[1])


@dataclass(frozen=True)
class Budget:
    memory: float
    tolerance: float = 1e-9


@dataclass(frozen=True)
class Cost:
    flops: float
    memory: float
    exact: bool = True


@dataclass(frozen=True)
class Declined:
    reason: str


@dataclass(frozen=True)
class Diagnostics:
    """How a model was solved. `residual` is the measured ‖A c - y‖ / ‖y‖."""

    solver: str
    residual: float
    mean: str = "exact"
    variance: str = "exact"
    likelihood: str = "exact"
    singular: bool = False
    notes: tuple[str, ...] = ()


class Sensitivity(NamedTuple):
    """A gradient with respect to the kernel's log parameters, the inputs, each row's noise, and batch noise."""

    parameters: Array
    inputs: Array
    noise: Array
    batch_noise: float


class Evidence(NamedTuple):
    """What a likelihood needs: YᵀA⁻¹Y and log det A.

    `gradient(M)` differentiates -(log det A + trace(Mᵀ YᵀA⁻¹Y M)) / 2. The matrix M lets the caller remove a
    constant mean and an amplitude without the solver knowing of either.
    """

    quadratic: Array
    log_determinant: float
    gradient: Callable[[Array], Sensitivity] | None = None

    def log_likelihood(self, n_rows: int) -> float:
        return -(float(self.quadratic[0, 0]) + self.log_determinant + n_rows * math.log(2 * math.pi)) / 2


class HeldOut(NamedTuple):
    """For each row, its target less its prediction from other groups, and the variance of that."""

    residuals: Array
    variances: Array


class Posterior(ABC):
    """A conditioned process. Its dataclass fields are what prediction needs, and what a model file keeps."""

    solver: ClassVar[str]

    @abstractmethod
    def mean(self, points: Array) -> Array:
        """One column for each column of the targets."""

    @abstractmethod
    def variance(self, points: Array) -> Array:
        """Of the curve, without noise."""

    @abstractmethod
    def covariance(self, left: Array, right: Array) -> Array:
        """Of the curve, between two modest sets of points. Draws come from this."""

    @abstractmethod
    def evidence(self) -> Evidence: ...

    @abstractmethod
    def diagnostics(self) -> Diagnostics: ...

    def row_coefficients(self, problem: Problem) -> Array:
        """c, from (K + noise) c = y, for the problem that this posterior was conditioned on."""
        return np.asarray((problem.targets - self.mean(problem.inputs)) / problem.noise[:, None])


class Solver(ABC):
    name: ClassVar[str]

    @abstractmethod
    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        """What it would cost, or why it cannot help. Allocates nothing large."""

    @abstractmethod
    def condition(self, problem: Problem, budget: Budget) -> Posterior: ...
