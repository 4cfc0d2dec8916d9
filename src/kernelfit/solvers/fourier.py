"""Equispaced Fourier features (EFGP), for smooth stationary kernels in one to three inputs."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import fft

from kernelfit.arrays import Array
from kernelfit.solvers import features, nonuniform
from kernelfit.solvers.conjugate import conjugate_gradients
from kernelfit.solvers.features import FeaturePosterior
from kernelfit.solvers.fourier_features import BLOCK_ROWS, FourierFeatures, Lattice, Moments, reach_and_band
from kernelfit.solvers.interface import Budget, Cost, Declined, LikelihoodTerms, Objective, Posterior, Problem, Solver
from kernelfit.solvers.iterative import IterativePosterior

# Up to this many features are solved directly, which also makes the variance and the likelihood exact.
_DIRECT = 10_000
_MOST_FEATURES = 2_000_000
_MOST_STEPS = 100_000
# Learning stays within so many rows times features squared. A feature takes as long as the second number of operations.
_MOST_LEARNED, _WAVE_FLOPS = 2e9, 400


class Fourier(Solver):
    name = "fourier"
    on_cluster = True
    takes_batches = True

    def assess(self, problem: Problem, budget: Budget) -> Cost | Declined:
        terms = problem.kernel.spectral_terms(problem.n_inputs)
        if terms is None or problem.n_inputs > 3:
            return Declined("declined_fourier")
        if problem.noise.min() < 2e-15 * problem.n_rows * problem.scale:
            return Declined("declined_small_ridge")
        lattice = Lattice.around(problem.extent, *reach_and_band(terms, budget.kernel_tolerance(problem)))
        count, cells = lattice.count, float(np.prod(4.0 * lattice.half + 1))
        if count > (_MOST_FEATURES if problem.is_local and problem.batches is None else _DIRECT):
            return Declined("declined_rough", count=count)
        flops = problem.n_rows * nonuniform.flops_per_row(4.0 * lattice.half + 1)
        memory = 2e8 + 100 * 2**problem.n_inputs * cells
        if problem.batches is not None:
            # Each batch needs its own sum of every feature, which takes a sine for each row and feature.
            flops += 1000 * problem.n_rows * count
        if count <= _DIRECT:
            return Cost(flops + count**3 / 3 + 1000 * count**2, memory + 26 * count**2)
        steps = min(10 * math.sqrt(problem.n_rows * problem.scale / problem.noise.min()), _MOST_STEPS)
        return Cost(flops + steps * 3000 * cells, memory)

    def condition(self, problem: Problem, budget: Budget) -> Posterior:
        terms = problem.kernel.spectral_terms(problem.n_inputs) or []
        lattice = Lattice.around(problem.extent, *reach_and_band(terms, budget.kernel_tolerance(problem)))
        waves, moments = FourierFeatures.of(terms, lattice), problem.total(partial(Moments.of, lattice), BLOCK_ROWS)
        if lattice.count <= _DIRECT:
            return FeaturePosterior.of(problem, waves, waves.sums(moments))
        projections = waves.from_grid(moments.spectra[1:])
        # A residual among the features understates the error of the curve, so it is driven much lower.
        tolerance = max(budget.tolerance * 1e-4, 1e-13)
        # Waves are nearly orthogonal over data that fills their period, and only then does the diagonal help.
        filled = np.prod((problem.extent[1] - problem.extent[0]) / lattice.period) > 0.7
        diagonal = (1 + filled * waves.scaling**2 * moments.spectra[0].real.max() / 2)[:, None]
        apply = _toeplitz(waves, moments)
        found = conjugate_gradients(
            apply, lambda v: v / diagonal, projections, projections.shape[1], tolerance, _MOST_STEPS
        )
        quadratic = moments.squares - projections.T @ found.vectors
        return IterativePosterior(problem, waves, found.vectors, quadratic, None, found.residual, len(found.steps))

    def learning_flops(self, problem: Problem) -> float | None:
        lattice = _learning_lattice(problem)
        return None if lattice is None else features.learning_flops(problem, lattice.count, _WAVE_FLOPS)

    def objective(self, template: Problem) -> Objective:
        return _likelihood_terms


def _learning_lattice(problem: Problem) -> Lattice | None:
    if problem.n_inputs > 3 or (terms := problem.kernel.spectral_terms(problem.n_inputs)) is None:
        return None
    lattice = Lattice.around(problem.extent, *reach_and_band(terms, Budget(math.inf, 1e-4).kernel_tolerance(problem)))
    return lattice if lattice.count**2 * len(problem.inputs) <= _MOST_LEARNED else None


def _likelihood_terms(problem: Problem) -> LikelihoodTerms:
    if (lattice := _learning_lattice(problem)) is None:
        raise np.linalg.LinAlgError
    return features.likelihood_terms(
        problem, lambda kernel: FourierFeatures.of(kernel.spectral_terms(problem.n_inputs) or [], lattice)
    )


def _toeplitz(waves: FourierFeatures, moments: Moments) -> Callable[[Array], Array]:
    """I + ΦᵀWΦ as a convolution, by FFT."""
    half = waves.lattice.half
    shape, axes = [fft.next_fast_len(int(4 * each + 1)) for each in half], range(1, len(half) + 1)
    response = fft.fftn(moments.spectra[:1], shape, axes)
    middle = (slice(None), *(slice(2 * each, 4 * each + 1) for each in half))

    def apply(weights: Array) -> Array:
        convolved = fft.ifftn(response * fft.fftn(waves.to_grid(weights).conj(), shape, axes), axes=axes)
        return weights + waves.from_grid(convolved[middle])

    return apply
