"""How loops are compiled: cached on disk, and free of the interpreter lock so that threads share the cores."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from kernelfit.memory import require_library
from kernelfit.optional import installed

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-add only. Reordering would undo the exact range reduction in the exponential.
_OPTIONS = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function, **options: Any) -> Function:
    """Without Numba the function stays Python: slow, but a model that was saved elsewhere still predicts."""
    if not installed("numba"):
        return function
    require_library("numba")
    from numba import njit

    try:
        return cast(Function, njit(cache=True, **(_OPTIONS | options))(function))
    except RuntimeError:
        # Neither the installation nor the home folder can be written to, so each process compiles for itself.
        return cast(Function, njit(**(_OPTIONS | options))(function))


def inlined(function: Function) -> Function:
    return compiled(function, inline="always")


def summing(function: Function) -> Function:
    """For a plain sum, which vectorises only if its terms may be reordered."""
    return compiled(function, fastmath={"contract", "reassoc"})
