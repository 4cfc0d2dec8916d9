"""What a solver is given and what it gives back."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from kernelfit import engines, progress
from kernelfit.arrays import EPSILON, Array, Indices, blocks
from kernelfit.kernels import Kernel
from kernelfit.threads import spread
from kernelfit.words import Remark

TOLERANCE, PASS_FLOPS = 1e-6, 7e11
# The evaluations that learning is expected to take, for the choice of engine.
EVALUATIONS = 100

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
        batches = None if self.batches is None else self.batches[rows]
        return Problem(self.kernel, self.inputs[rows], self.targets[rows], noise, batches, self.batch_noise)

    def batch_gains(self) -> Array:
        """For each batch, the variance of its shared error once its rows' departures from the curve are known."""
        assert self.batches is not None
        precisions = np.broadcast_to(1 / self.noise, self.n_rows)
        return np.asarray(1 / (1 / self.batch_noise + np.bincount(self.batches, precisions)))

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
    # Of one pass over the rows, for an approximation that could go on improving. This is ten seconds on two cores.
    pass_flops: float = PASS_FLOPS
    # Whether variances or the likelihood are sure to be asked for.
    needs_factor: bool = True
    # Whether it is one of many passes, each of which asks only for every row's prediction from the others.
    is_sweep: bool = False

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
    """A gradient for the kernel's unconstrained parameters, the inputs, each row's noise, and batch noise."""

    parameters: Array
    inputs: Array
    noise: Array
    batch_noise: float


class LikelihoodTerms(NamedTuple):
    """What a likelihood needs: YᵀA⁻¹Y and log det A.

    `gradient(M)` differentiates -(log det A + trace(Mᵀ YᵀA⁻¹Y M)) / 2. The matrix M lets the caller remove a
    constant mean and an amplitude without the solver knowing of either.
    """

    quadratic: Array
    log_determinant: float
    gradient: Callable[[Array], Sensitivity] | None = None


# For problems that differ from one another only in their parameters. Raises LinAlgError for one that is singular.
Objective = Callable[[Problem], LikelihoodTerms]


class HeldOut(NamedTuple):
    """For each row, its target less its prediction from other groups, and the variance of that."""

    residuals: Array
    variances: Array


class Posterior(ABC):
    """A conditioned process. Its dataclass fields are what prediction needs."""

    tag: ClassVar[str]
    # Whether `held_out` can leave out whole groups.
    leaves_out_groups: ClassVar[bool] = False

    @property
    def solver(self) -> str:
        return self.tag

    @property
    def variance_flops(self) -> float:
        """For each point, where that is more than a little."""
        return 0.0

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
    def likelihood_terms(self) -> LikelihoodTerms: ...

    @abstractmethod
    def diagnostics(self) -> Diagnostics: ...

    def quadratic_form(self) -> Array:
        """YᵀA⁻¹Y alone, for a solver whose determinant is dear."""
        return self.likelihood_terms().quadratic

    def row_coefficients(self, problem: Problem, rows: Indices) -> Array:
        """Some rows of A⁻¹ targets. Here and below, the problem is the one that this posterior was conditioned on."""
        part = problem.part(rows if problem.batches is None else slice(None))
        # A c = y and K c = mean, so the noise alone must explain the residuals.
        coefficients: Array = (part.targets - self.mean(part.inputs)) / part.noise[:, None]
        if part.batches is None:
            return coefficients
        totals = np.column_stack([np.bincount(part.batches, column) for column in coefficients.T])
        shared = (part.batch_gains()[:, None] * totals)[part.batches]
        return np.asarray((coefficients - shared / part.noise[:, None])[rows])

    def leave_one_out(self, problem: Problem, rows: Indices) -> tuple[Array, Array]:
        """Those rows of A⁻¹ targets and of the diagonal of A⁻¹, which give each row's prediction from the others."""
        raise NotImplementedError

    def held_out(self, problem: Problem, rows: Indices, free_constant: bool, groups: Indices | None = None) -> HeldOut:
        """What conditioning without each of these rows, or without its whole group, would predict for it.

        With `free_constant`, the second column of the targets is ones, and its multiple is refitted too.
        """
        assert groups is None
        coefficients, precisions = self.leave_one_out(problem, rows)
        own = coefficients[:, 0]
        if free_constant:
            (_, across), (_, weight) = self.quadratic_form()
            own = own - coefficients[:, 1] * across / weight
            precisions = precisions - coefficients[:, 1] ** 2 / weight
        precisions = np.where(precisions == 0, EPSILON, precisions)
        return HeldOut(own / precisions, np.abs(1 / precisions))


class Solver(ABC):
    name: ClassVar[str]
    # Whether the rows may lie on other machines, as they may if it needs only sums over them.
    on_cluster: ClassVar[bool] = False
    # Whether its mean meets the tolerance. If not, it is used only by name.
    exact: ClassVar[bool] = True
    # Whether it can tie the rows of a batch together.
    takes_batches: ClassVar[bool] = False

    @abstractmethod
    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        """What it would cost, or why it cannot help. Allocates nothing large."""

    @abstractmethod
    def condition(self, problem: Problem, budget: Budget) -> Posterior: ...

    def learning_flops(self, problem: Problem) -> float | None:
        """For each row, of one evaluation of `objective`, if the solver has one that is linear in the rows."""
        return None

    def objective(self, template: Problem) -> Objective:
        """The likelihood terms with their gradient, for learning. What the template settles stays as it is."""
        raise NotImplementedError


def relative_residual(problem: Problem, coefficients: Array, most_rows: int) -> float:
    """‖A c - y‖ / ‖y‖ for the first target, with the true kernel, over evenly spaced rows."""
    rows, first = slice(0, None, -(-problem.n_rows // most_rows)), coefficients[:, :1]
    part = problem.part(rows)
    applied = engines.product(problem.kernel, part.inputs, problem.inputs, first) + part.noise[:, None] * first[rows]
    if problem.batches is not None:
        applied[:, 0] += problem.batch_noise * np.bincount(problem.batches, first[:, 0])[problem.batches[rows]]
    return float(np.linalg.norm(applied - part.targets[:, :1]) / (np.linalg.norm(part.targets[:, 0]) or 1.0))
