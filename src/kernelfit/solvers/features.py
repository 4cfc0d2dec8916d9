"""What the Fourier, primal and low-rank solvers share: a kernel as k(x, x') = φ(x) · φ(x'), and sums over rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from kernelfit import engines
from kernelfit.arrays import EPSILON, Array, Indices, blocks
from kernelfit.errors import InputError
from kernelfit.kernels import Kernel
from kernelfit.solvers import lapack
from kernelfit.solvers.interface import Declined, Diagnostics, LikelihoodTerms, Posterior, Problem, Sensitivity
from kernelfit.threads import single_threaded_blas, spread

_BLOCK_ENTRIES = 4_000_000
_STEP = 1e-7


class Basis(ABC):
    """The features φ."""

    tag: ClassVar[str]
    exact: ClassVar[bool] = True

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def __call__(self, points: Array) -> Array:
        """φ, one row for each point."""

    def combine(self, points: Array, weights: Array) -> Array:
        parts = blocks(len(points), self.block_rows)
        return np.concatenate([weights[:0], *(self(points[rows]) @ weights for rows in parts)])

    @property
    def block_rows(self) -> int:
        return max(_BLOCK_ENTRIES // self.size, 1000)


@dataclass(frozen=True, eq=False)
class Sums:
    """ΦᵀWΦ (by its lower triangle), ΦᵀWY, YᵀWY and Σ log noise, where W is one over the noise."""

    gram: Array
    projections: Array
    squares: Array
    log_noise: float

    @classmethod
    def of(cls, features: Array, part: Problem) -> "Sums":
        """Overwrites the features."""
        roots = part.noise[:, None] ** -0.5
        features *= roots
        targets = part.targets * roots
        return cls(lapack.gram(features), features.T @ targets, targets.T @ targets, log_noise(part))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    def with_batches(self, problem: Problem, basis: Basis) -> "Sums":
        """The sums under noise that batches share, whose inverse is W less one outer product for each batch."""
        assert problem.batches is not None
        gains, order, size = problem.batch_gains(), np.argsort(problem.batches, kind="stable"), basis.size
        starts = np.searchsorted(problem.batches[order], np.arange(len(gains) + 1))
        shared = np.zeros((size + problem.targets.shape[1],) * 2)
        for batches in blocks(len(gains), basis.block_rows):
            totals = np.zeros((batches.stop - batches.start, len(shared)))
            for rows in blocks(starts[batches.stop], basis.block_rows, starts[batches.start]):
                part = problem.part(order[rows])
                present, firsts = np.unique(problem.batches[order[rows]], return_index=True)
                weighted = np.hstack([basis(part.inputs), part.targets]) / part.noise[:, None]
                totals[present - batches.start] += np.add.reduceat(weighted, firsts)
            shared += totals.T @ (gains[batches, None] * totals)
        return Sums(
            self.gram - shared[:size, :size],
            self.projections - shared[:size, size:],
            self.squares - shared[size:, size:],
            self.log_noise + float(np.log(problem.batch_noise / gains).sum()),
        )

    def solve(self, size: int | None = None) -> tuple[Array, Array]:
        """The factor of I + ΦᵀWΦ and the weights, for all features or the first so many."""
        matrix = np.array(self.gram[:size, :size], order="C")
        matrix.ravel()[:: len(matrix) + 1] += 1
        try:
            with single_threaded_blas(len(matrix) < lapack.THREADED_ROWS):
                factor = lapack.factorise(matrix)
                return factor, lapack.solve(factor, self.projections[:size])
        except np.linalg.LinAlgError:
            raise InputError("ridge_too_small") from None


def log_noise(problem: Problem) -> float:
    return float(np.log(problem.noise).mean()) * len(problem.inputs)


def likelihood_terms(problem: Problem, basis_of: Callable[[Kernel], Basis]) -> LikelihoodTerms:
    """Linear in the rows. The gradient for the features is exact, and differences of the features carry it on."""
    basis, precisions = basis_of(problem.kernel), 1 / problem.noise[:, None]
    features = basis(problem.inputs)
    sums = Sums.of(features.copy(), problem)
    if problem.batches is not None or not np.isfinite(sums.gram).all():
        raise np.linalg.LinAlgError
    factor = lapack.factorise(sums.gram + np.eye(basis.size))
    weights = lapack.solve(factor, sums.projections)
    coefficients = (problem.targets - features @ weights) * precisions

    def gradient(mixing: Array) -> Sensitivity:
        mixed, solved = coefficients @ mixing, lapack.solve(factor, features.T).T * precisions
        by_features = mixed @ (weights @ mixing).T - solved
        leverages = np.einsum("ij,ij->i", solved, features)
        by_noise = (np.square(mixed).sum(axis=1) - (1 - leverages) * precisions[:, 0]) / 2
        by_parameters, by_inputs = np.zeros(problem.kernel.n_all_values), np.empty(problem.inputs.shape)
        for place in problem.kernel.free_places():
            change = basis_of(problem.kernel.nudged(place, _STEP))(problem.inputs) - features
            by_parameters[place] = np.vdot(by_features, change) / _STEP
        low, high = problem.extent
        for column, scale in enumerate(problem.kernel.finest_scales(np.where(high > low, high - low, 1.0))):
            moved = problem.inputs.copy()
            moved[:, column] += np.maximum(_STEP * scale, np.spacing(np.abs(moved[:, column])))
            steps = moved[:, column] - problem.inputs[:, column]
            by_inputs[:, column] = np.einsum("ij,ij->i", by_features, basis(moved) - features) / steps
        return Sensitivity(by_parameters, by_inputs, by_noise, 0.0)

    quadratic = coefficients.T @ (coefficients / precisions) + weights.T @ weights
    return LikelihoodTerms(quadratic, sums.log_noise + lapack.log_determinant(factor), gradient)


def learning_flops(problem: Problem, size: float, feature_flops: float) -> float | None:
    """For each row, with so many features of that cost."""
    n_differences = len(problem.kernel.free_places()) + problem.n_inputs
    return 8 * size**2 + (1 + n_differences) * size * feature_flops if problem.batches is None else None


@dataclass(frozen=True, eq=False)
class FeaturePosterior(Posterior):
    """f(x) = φ(x) · weights. No training row is kept. What the features miss of the kernel stays as prior variance."""

    tag: ClassVar[str] = "features"

    kernel: Kernel
    basis: Basis
    weights: Array = field(repr=False)
    factor: Array = field(repr=False)
    quadratic: Array
    log_determinant: float
    residual: float
    kernel_error: float

    @classmethod
    def of(cls, problem: Problem, basis: Basis, sums: Sums) -> "FeaturePosterior":
        if problem.batches is not None:
            sums = sums.with_batches(problem, basis)
        factor, weights = sums.solve()
        lower = np.tril(sums.gram)
        applied = lower @ weights + lower.T @ weights + (1 - lower.diagonal()[:, None]) * weights
        residual = np.linalg.norm(applied - sums.projections) / (np.linalg.norm(sums.projections) or 1.0)
        probes = problem.inputs[:: len(problem.inputs) // 60 + 1]
        features = basis(probes)
        error = (
            np.abs(engines.NUMPY.block(problem.kernel, probes, probes) - features @ features.T).max() / problem.scale
        )
        quadratic = sums.squares - sums.projections.T @ weights
        log_determinant = sums.log_noise + lapack.log_determinant(factor)
        return cls(problem.kernel, basis, weights, factor, quadratic, log_determinant, float(residual), float(error))

    @property
    def solver(self) -> str:
        return self.basis.tag

    @property
    def variance_flops(self) -> float:
        return 2 * self.basis.size**2

    def mean(self, points: Array) -> Array:
        return self.basis.combine(points, self.weights)

    def variance(self, points: Array) -> Array:
        return np.asarray(self._variances(points).sum(axis=1))

    def leave_one_out(self, problem: Problem, rows: Indices) -> tuple[Array, Array]:
        """By each row's leverage among the features. What they miss of the kernel took no part in the fit."""
        if problem.batches is not None:
            raise InputError("solver_declined", solver=self.solver, reason=Declined("declined_batches"))
        part = problem.part(rows)
        leverage = self._variances(part.inputs)[:, 0] / part.noise
        return self.row_coefficients(problem, rows), np.maximum(1 - leverage, EPSILON) / part.noise

    def _variances(self, points: Array) -> Array:
        """For each point, that of the features' weights, and what the features miss."""

        def block(rows: slice) -> Array:
            features = self.basis(points[rows])
            missed = self.kernel.diagonal(points[rows]) - np.einsum("ij,ij->i", features, features)
            whitened = lapack.whiten(self.factor, features)
            return np.column_stack([np.einsum("ij,ij->i", whitened, whitened), missed.clip(0)])

        parts = list(blocks(len(points), self.basis.block_rows))
        return np.concatenate([np.empty((0, 2)), *spread(block, parts, len(parts) > 1)])

    def covariance(self, left: Array, right: Array) -> Array:
        first, second = self.basis(left), self.basis(right)
        missed = engines.block(self.kernel, left, right) - first @ second.T
        return np.asarray(missed + lapack.whiten(self.factor, first) @ lapack.whiten(self.factor, second).T)

    def likelihood_terms(self) -> LikelihoodTerms:
        return LikelihoodTerms(self.quadratic, self.log_determinant)

    def diagnostics(self) -> Diagnostics:
        grade = "exact" if self.basis.exact else "estimate"
        notes = (f"{self.basis.size:,} features stand for the kernel.",)
        return Diagnostics(self.solver, self.residual, self.kernel_error, grade, grade, grade, notes=notes)
