"""A float's bits as an integer and back, inside compiled loops."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic


def _reinterpret(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


def _float_from_bits(context: Any, bits: Any) -> Any:
    return types.float64(types.int64), _reinterpret


def _bits_of(context: Any, value: Any) -> Any:
    return types.int64(types.float64), _reinterpret


float_from_bits: Callable[[int], float] = intrinsic(_float_from_bits)
bits_of: Callable[[float], int] = intrinsic(_bits_of)
