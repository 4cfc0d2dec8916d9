"""The exact answer by Cholesky factorisation, in the memory of one matrix."""

import math
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from scipy import linalg

from kernelfit import engines, progress
from kernelfit.arrays import EPSILON, Array, Indices, blocks, members_of
from kernelfit.engines import Engine, Gram
from kernelfit.errors import InputError
from kernelfit.kernels import Kernel
from kernelfit.memory import require_memory
from kernelfit.solvers import lapack
from kernelfit.solvers.interface import (
    EVALUATIONS,
    Budget,
    Cost,
    Declined,
    Diagnostics,
    HeldOut,
    LikelihoodTerms,
    Objective,
    Posterior,
    Problem,
    Sensitivity,
    Solver,
    relative_residual,
)
from kernelfit.solvers.refinement import refined
from kernelfit.threads import single_threaded_blas, spread
from kernelfit.words import Remark

_CHUNK_ENTRIES, _LEAST_CHUNK = 500_000, 384


class Dense(Solver):
    name = "dense"
    takes_batches = True

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        return Cost(flops=problem.n_rows**3 / 3 + 100 * problem.n_rows**2, memory=8 * problem.n_rows**2)

    def condition(self, problem: Problem, budget: Budget) -> "DensePosterior":
        if not budget.needs_factor and (found := refined(problem)) is not None:
            return DensePosterior(problem, found.coefficients, None, problem.n_rows, found.note)
        root = square_root(problem)
        coefficients = root.solve(problem.targets)
        posterior = DensePosterior(problem, coefficients, root.log_determinant, root.rank)
        posterior.__dict__["_root"] = root
        return posterior

    def objective(self, template: Problem) -> Objective:
        return partial(likelihood_terms, engine=engines.engine_for(template.kernel, EVALUATIONS * template.n_rows**2))


def likelihood_terms(problem: Problem, engine: Engine) -> LikelihoodTerms:
    gram = engine.gram(problem.kernel, problem.inputs)
    factor = lapack.factorise(system(problem, gram, for_gradient=True))
    coefficients = lapack.solve(factor, problem.targets)

    def gradient(mixing: Array) -> Sensitivity:
        weights = lapack.add_outer_products(lapack.invert(factor), coefficients @ mixing, keep=-1.0)
        return sensitivity(problem, gram, weights)

    return LikelihoodTerms(problem.targets.T @ coefficients, lapack.log_determinant(factor), gradient)


def sensitivity(problem: Problem, gram: Gram, weights: Array) -> Sensitivity:
    """The gradient of Σᵢⱼ Wᵢⱼ Aᵢⱼ / 2, from the lower triangle of W."""
    by_batch = 0.0
    if problem.batches is not None:
        together = np.tril(problem.batches[:, None] == problem.batches)
        by_batch = float(weights.sum(where=together) - weights.trace() / 2)
    return Sensitivity(*gram.contract(weights), weights.diagonal() / 2, by_batch)


def system(problem: Problem, gram: Gram | None = None, for_gradient: bool = False) -> Array:
    """The lower triangle of A."""
    gram = gram or engines.engine_for(problem.kernel, problem.n_rows**2).gram(problem.kernel, problem.inputs)
    matrix = gram.lower(for_gradient)
    matrix.ravel()[:: problem.n_rows + 1] += problem.noise
    if problem.batches is not None:
        np.add(matrix, problem.batch_noise, out=matrix, where=problem.batches[:, None] == problem.batches)
    return matrix


class Cholesky:
    """A = L Lᵀ."""

    def __init__(self, factor: Array) -> None:
        self.factor, self.rank = factor, len(factor)
        self.log_determinant: float | None = lapack.log_determinant(factor)

    def solve(self, vectors: Array) -> Array:
        return lapack.solve(self.factor, vectors)

    def whiten(self, rows: Array) -> Array:
        return lapack.whiten(self.factor, rows)

    def precision(self) -> Array:
        """The lower triangle of A⁻¹."""
        require_memory(self.factor.nbytes, Remark("work_validation"))
        return lapack.invert(self.factor.copy())

    def precision_diagonal(self) -> Array:
        return lapack.inverse_diagonal(self.factor)


class Spectral:
    """A singular A by its eigenvectors, which give the minimum-norm answer."""

    log_determinant = None

    def __init__(self, matrix: Array) -> None:
        require_memory(3 * matrix.nbytes, Remark("work_singular"))
        self.values, self.vectors = linalg.eigh(matrix.T, lower=False, overwrite_a=True, driver="evd")
        self.cutoff = max(len(matrix) * EPSILON * self.values[-1], 1e-150)
        if self.values[0] < -1e6 * self.cutoff:
            raise InputError("kernel_indefinite", value=self.values[0])
        kept = self.values > self.cutoff
        self.rank = int(kept.sum())
        self.half = self.vectors[:, kept] / np.sqrt(self.values[kept])

    def solve(self, vectors: Array) -> Array:
        return np.asarray(self.half @ (self.half.T @ vectors))

    def whiten(self, rows: Array) -> Array:
        return np.asarray(rows @ self.half)

    def precision(self) -> Array:
        """Leaving rows out of a minimum-norm fit is the limit of a vanishing ridge."""
        return np.asarray((self.vectors / np.maximum(self.values, self.cutoff)) @ self.vectors.T)

    def precision_diagonal(self) -> Array:
        return np.asarray(np.square(self.vectors) @ (1 / np.maximum(self.values, self.cutoff)))


def square_root(problem: Problem) -> Cholesky | Spectral:
    with np.errstate(over="ignore"):
        trace = float(problem.kernel.diagonal(problem.inputs).sum())
    if not math.isfinite(trace):
        raise InputError("kernel_overflows", kernel=str(problem.kernel))
    with single_threaded_blas(problem.n_rows < lapack.THREADED_ROWS):
        try:
            root = Cholesky(lapack.factorise(system(problem)))
            # Without a ridge the factorisation can succeed on rounding errors alone.
            if problem.noise.min() > EPSILON * trace / problem.n_rows or (
                lapack.reciprocal_condition(root.factor, trace) > EPSILON
            ):
                return root
            del root
        except np.linalg.LinAlgError:
            pass
        return Spectral(system(problem))


def explained_variance(kernel: Kernel, inputs: Array, root: Cholesky | Spectral, points: Array) -> Array:
    """kᵀA⁻¹k at each point, in chunks that the cores share."""
    engine = engines.engine_for(kernel, len(points) * len(inputs))

    def explained(chunk: slice) -> Array:
        whitened = root.whiten(engine.block(kernel, points[chunk], inputs))
        return np.asarray(np.einsum("ij,ij->i", whitened, whitened))

    chunks = list(blocks(len(points), max(_CHUNK_ENTRIES // len(inputs), _LEAST_CHUNK)))
    if len(chunks) > 1:
        return np.concatenate(list(progress.track("predict", spread(explained, chunks), len(chunks))))
    with single_threaded_blas(len(points) * len(inputs) ** 2 < lapack.THREADED_ROWS**3):
        return explained(slice(None))


@dataclass(frozen=True, eq=False)
class DensePosterior(Posterior):
    """f(x) = Σ cᵢ k(x, xᵢ). If it is not at hand, the factor is made when a variance or the likelihood is asked for."""

    tag: ClassVar[str] = "dense"
    leaves_out_groups: ClassVar[bool] = True

    problem: Problem = field(repr=False)
    coefficients: Array = field(repr=False)
    log_determinant: float | None
    rank: int
    refinement: str = ""  # How the coefficients were found, if without the factor. The determinant then waits for that.

    @cached_property
    def _root(self) -> Cholesky | Spectral:
        require_memory(8 * self.problem.n_rows**2, Remark("work_variance"))
        return square_root(self.problem)

    @property
    def variance_flops(self) -> float:
        return self.problem.n_rows**2

    def mean(self, points: Array) -> Array:
        return engines.product(self.problem.kernel, points, self.problem.inputs, self.coefficients)

    def variance(self, points: Array) -> Array:
        kernel = self.problem.kernel
        return np.maximum(
            kernel.diagonal(points) - explained_variance(kernel, self.problem.inputs, self._root, points), 0.0
        )

    def covariance(self, left: Array, right: Array) -> Array:
        first = self._whitened(left)
        second = first if right is left else self._whitened(right)
        return np.asarray(engines.block(self.problem.kernel, left, right) - first @ second.T)

    def _whitened(self, points: Array) -> Array:
        kernel, n_rows = self.problem.kernel, self.problem.n_rows
        across = engines.block(kernel, points, self.problem.inputs)
        with single_threaded_blas(across.size * n_rows < lapack.THREADED_ROWS**3):
            return self._root.whiten(across)

    def likelihood_terms(self) -> LikelihoodTerms:
        log_determinant = self._root.log_determinant if self.refinement else self.log_determinant
        return LikelihoodTerms(self.quadratic_form(), math.nan if log_determinant is None else log_determinant)

    def quadratic_form(self) -> Array:
        return np.asarray(self.problem.targets.T @ self.coefficients)

    def row_coefficients(self, problem: Problem, rows: Indices) -> Array:
        return self.coefficients[rows]

    def leave_one_out(self, problem: Problem, rows: Indices) -> tuple[Array, Array]:
        with single_threaded_blas(self.problem.n_rows < lapack.THREADED_ROWS):
            return self.coefficients[rows], self._root.precision_diagonal()[rows]

    def diagnostics(self) -> Diagnostics:
        problem = self.problem
        residual = relative_residual(problem, self.coefficients, problem.n_rows)
        if self.refinement or self.log_determinant is not None:
            return Diagnostics(self.tag, residual, notes=(self.refinement,) if self.refinement else ())
        note = (
            f"The system is singular (numerical rank {self.rank} of {problem.n_rows}), so this is the "
            "minimum-norm answer. A larger ridge gives a steadier curve."
        )
        return Diagnostics(self.tag, residual, likelihood="undefined", singular=True, notes=(note,))

    def held_out(self, problem: Problem, rows: Indices, free_constant: bool, groups: Indices | None = None) -> HeldOut:
        if groups is None or not (shared := members_of(groups, at_least=2)):
            return super().held_out(problem, rows, free_constant)
        with single_threaded_blas(self.problem.n_rows < lapack.THREADED_ROWS):
            precision, coefficients = self._root.precision(), self.coefficients[:, 0]
            if free_constant:
                ones = self.coefficients[:, 1]
                coefficients = coefficients - ones * coefficients.sum() / ones.sum()
                precision = lapack.add_outer_products(precision, ones[:, None], keep=-ones.sum())
                precision /= -ones.sum()
            variances = 1 / precision.diagonal()
            residuals = coefficients * variances
            for members in shared:
                covariance = linalg.pinvh(np.tril(precision[np.ix_(members, members)]), rtol=0.0)
                residuals[members], variances[members] = covariance @ coefficients[members], covariance.diagonal()
        return HeldOut(residuals[rows], np.abs(variances[rows]))
