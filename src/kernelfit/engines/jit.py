"""How loops are compiled: cached on disk, and free of the interpreter lock so that threads share the cores."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-add only. Reordering would undo the exact range reduction in the exponential.
_OPTIONS = {"cache": True, "nogil": True, "fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    return cast(Function, njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    return cast(Function, njit(inline="always", **_OPTIONS)(function))


def summing(function: Function) -> Function:
    """For a plain sum, which vectorises only if its terms may be reordered."""
    return cast(Function, njit(**{**_OPTIONS, "fastmath": {"contract", "reassoc"}})(function))


def _reinterpret(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


def _float_from_bits(context: Any, bits: Any) -> Any:
    return types.float64(types.int64), _reinterpret


def _bits_of(context: Any, value: Any) -> Any:
    return types.int64(types.float64), _reinterpret


float_from_bits: Callable[[int], float] = intrinsic(_float_from_bits)
bits_of: Callable[[float], int] = intrinsic(_bits_of)
