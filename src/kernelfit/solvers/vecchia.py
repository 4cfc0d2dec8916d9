"""Vecchia's likelihood, by blocks: each cell of rows given those of its neighbours that come earlier."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array, Indices
from kernelfit.engines import Engine
from kernelfit.solvers import lapack
from kernelfit.solvers.dense import sensitivity, system
from kernelfit.solvers.interface import LikelihoodTerms, Problem, Sensitivity
from kernelfit.threads import spread


class Block(NamedTuple):
    """The rows that are given, and then the cell's own."""

    rows: Indices
    n_own: int


class _Conditional(NamedTuple):
    """With L Lᵀ the block's system: the last rows of L⁻¹, the whitened targets there, and A⁻¹ targets."""

    whitener: Array
    whitened: Array
    coefficients: Array
    log_determinant: float


def likelihood_terms(problem: Problem, blocks: Sequence[Block], engine: Engine, for_gradient: bool) -> LikelihoodTerms:
    def conditional(block: Block) -> _Conditional:
        part, own = problem.part(block.rows), slice(-block.n_own, None)
        factor = lapack.factorise(system(part, engine.gram(part.kernel, part.inputs)))
        whitened = lapack.whiten(factor, part.targets.T.copy()).T[own]
        log_determinant = lapack.log_determinant(factor[own, own])
        if not for_gradient:
            return _Conditional(np.empty(0), whitened, np.empty(0), log_determinant)
        whitener = lapack.last_rows_of_inverse(factor, block.n_own)
        return _Conditional(whitener, whitened, lapack.solve(factor, part.targets), log_determinant)

    results = spread(conditional, blocks, len(blocks) > 1)
    conditionals = list(results if for_gradient else progress.track("solve", results, len(blocks)))

    def gradient(mixing: Array) -> Sensitivity:
        def of_block(place: int) -> Sensitivity:
            # A conditional density is that of the whole block over that of the given rows, and so are its weights.
            part, (whitener, whitened, coefficients, _) = problem.part(blocks[place].rows), conditionals[place]
            whole, given = coefficients @ mixing, (coefficients - whitener.T @ whitened) @ mixing
            weights = whole @ whole.T - given @ given.T - whitener.T @ whitener
            return sensitivity(part, engine.gram(part.kernel, part.inputs), weights)

        parts = list(spread(of_block, range(len(blocks)), len(blocks) > 1))
        by_inputs, by_noise = np.zeros(problem.inputs.shape), np.zeros(problem.n_rows)
        for block, part in zip(blocks, parts, strict=True):
            by_inputs[block.rows] += part.inputs
            by_noise[block.rows] += part.noise
        by_parameters = np.sum([part.parameters for part in parts], axis=0)
        return Sensitivity(by_parameters, by_inputs, by_noise, sum(part.batch_noise for part in parts))

    whitened = np.vstack([each.whitened for each in conditionals])
    log_determinant = sum(each.log_determinant for each in conditionals)
    return LikelihoodTerms(whitened.T @ whitened, log_determinant, gradient if for_gradient else None)
