"""Evaluating kernels: NumPy tiles for small work, compiled loops for the rest."""

from functools import cache
from typing import Any

import numpy as np

from kernelfit.arrays import Array, as_matrix
from kernelfit.engines.engine import Engine, Gradient, Gram
from kernelfit.engines.evaluator import Evaluator, GroupEvaluator
from kernelfit.errors import InputError
from kernelfit.kernels import Kernel
from kernelfit.memory import keep_freed_blocks, require_library, require_memory
from kernelfit.optional import installed
from kernelfit.words import Remark

__all__ = ["NUMPY", "Engine", "Gradient", "Gram", "block", "compiled_engine", "engine_for", "matrix", "product"]

NUMPY = Engine("numpy", Evaluator, GroupEvaluator, tile_rows=128, tile_columns=512)

# NumPy gets through about this many pairs while Numba is being imported.
_COMPILED_PAIRS = 12_000_000
# How much dearer a pair is taken to be when the profile has no closed form.
_TABULATED_COST = 20


@cache
def compiled_engine() -> Engine:
    if not installed("numba"):
        return NUMPY
    # These loops import Numba before they ask for any to be compiled, so the check in `jit` would come too late.
    require_library("numba")
    from kernelfit.engines.compiled import CompiledEvaluator, CompiledGroupEvaluator

    return Engine("compiled", CompiledEvaluator, CompiledGroupEvaluator, tile_rows=128, tile_columns=2048)


def engine_for(kernel: Kernel, pairs: float) -> Engine:
    """The engine for a job of so many pairs in all.

    The choice depends on the job alone, not on what is already loaded, so that results repeat to the last bit.
    """
    keep_freed_blocks()
    costs = [1 if leaf.closed_form() else _TABULATED_COST for leaf in kernel.leaves() if leaf.is_radial]
    return compiled_engine() if pairs * max(costs, default=0) >= _COMPILED_PAIRS else NUMPY


def block(kernel: Kernel, left: Array, right: Array) -> Array:
    return engine_for(kernel, len(left) * len(right)).block(kernel, left, right)


def product(kernel: Kernel, left: Array, right: Array, vectors: Array) -> Array:
    return engine_for(kernel, len(left) * len(right)).product(kernel, left, right, vectors)


def matrix(kernel: Kernel, X: Any, Z: Any = None) -> Array:
    """`kernel(X, Z)`, for whatever the user passes."""
    left = as_matrix(X, "X")
    right = left if Z is None else as_matrix(Z, "Z")
    if left.shape[1] != right.shape[1]:
        raise InputError("widths_differ", left=left.shape[1], right=right.shape[1])
    require_memory(8 * len(left) * len(right), Remark("work_matrix", rows=len(left), columns=len(right)))
    with np.errstate(under="ignore"):
        return block(kernel, left, right)
