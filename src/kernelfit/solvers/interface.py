"""What a solver is given and what it gives back."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from kernelfit import engines, progress
from kernelfit.arrays import Array, Indices, blocks
from kernelfit.kernels import Kernel
from kernelfit.threads import spread
from kernelfit.words import Remark

TOLERANCE = 1e-6

Total = TypeVar("Total", bound=Any)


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

    @property
    def is_local(self) -> bool:
        """Whether `inputs` holds every row, and not a sample of rows that lie elsewhere."""
        return len(self.inputs) == self.n_rows

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        return self.inputs.min(axis=0), self.inputs.max(axis=0)

    @cached_property
    def scale(self) -> float:
        """A typical k(x, x)."""
        return float(self.kernel.diagonal(self.inputs[:: len(self.inputs) // 1000 + 1]).mean())

    def part(self, rows: slice | Indices) -> "Problem":
        noise = self.noise if len(self.noise) == 1 else self.noise[rows]
        return Problem(self.kernel, self.inputs[rows], self.targets[rows], noise)

    def total(self, work: Callable[["Problem"], Total], block_rows: int) -> Total:
        """The sum of `work` over blocks of rows. Solvers that need no more than this also run on a cluster."""
        parts = list(blocks(len(self.inputs), block_rows))
        results = spread(lambda rows: work(self.part(rows)), parts, len(parts) > 1)
        return reduce(operator.add, progress.track("solve", results, len(parts)))


@dataclass(frozen=True)
class Budget:
    """`tolerance` bounds the relative residual of an iterative answer. Direct solvers aim far below it."""

    memory: float
    tolerance: float = TOLERANCE

    def kernel_tolerance(self, problem: Problem) -> float:
        """How closely a solver must match the kernel: errors in K add up over rows and are divided by the noise."""
        return float(np.clip(self.tolerance * problem.noise.min() / (problem.scale * problem.n_rows), 1e-15, 1e-6))


@dataclass(frozen=True)
class Cost:
    flops: float
    memory: float


class Declined(Remark):
    """Why a solver cannot help."""


@dataclass(frozen=True)
class Diagnostics:
    """How a model was solved. Each of mean, variance and likelihood is "exact", to the tolerance, or an "estimate".

    `residual` is the measured relative residual of the system that was solved. Where a solver stands something
    in for the kernel, `kernel_error` is how far off that is, as a fraction of k(x, x).
    """

    solver: str
    residual: float
    kernel_error: float = 0.0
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

    def log_likelihood(self, n_rows: int, amplitude: float = 1.0) -> float:
        misfit = float(self.quadratic[0, 0]) / amplitude + self.log_determinant
        return -(misfit + n_rows * math.log(2 * math.pi * amplitude)) / 2


class HeldOut(NamedTuple):
    """For each row, its target less its prediction from other groups, and the variance of that."""

    residuals: Array
    variances: Array


class Posterior(ABC):
    """A conditioned process. Its dataclass fields are what prediction needs, and what a model file keeps."""

    tag: ClassVar[str]  # Its name in a model file.

    @property
    def solver(self) -> str:
        return self.tag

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
    # Whether it needs only sums over rows, which may then lie on other machines.
    by_sums: ClassVar[bool] = False
    # Whether its mean meets the tolerance. If not, it is used only by name.
    exact: ClassVar[bool] = True

    @abstractmethod
    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        """What it would cost, or why it cannot help. Allocates nothing large."""

    @abstractmethod
    def condition(self, problem: Problem, budget: Budget) -> Posterior: ...


def relative_residual(problem: Problem, coefficients: Array, most_rows: int) -> float:
    """‖A c - y‖ / ‖y‖ for the first target, with the true kernel, over evenly spaced rows."""
    rows, first = slice(0, None, -(-problem.n_rows // most_rows)), coefficients[:, :1]
    part = problem.part(rows)
    applied = engines.product(problem.kernel, part.inputs, problem.inputs, first) + part.noise[:, None] * first[rows]
    if problem.batches is not None:
        applied[:, 0] += problem.batch_noise * np.bincount(problem.batches, first[:, 0])[problem.batches[rows]]
    return float(np.linalg.norm(applied - part.targets[:, :1]) / (np.linalg.norm(part.targets[:, 0]) or 1.0))
