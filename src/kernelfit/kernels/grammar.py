"""Kernels from text. Python's parser makes the syntax tree; nothing in it is ever run."""

import ast
import math
import unicodedata
from dataclasses import fields

from kernelfit.arguments import shown
from kernelfit.errors import InputError, unknown_name
from kernelfit.kernels.base import Kernel
from kernelfit.kernels.combination import Constant
from kernelfit.kernels.named import NAMES, SYNONYMS, positive
from kernelfit.words import Remark

_EXAMPLE = "2 * linear + periodic(period=12) * gaussian"
_LONGEST_TEXT = 1_000_000


def kernel(text: str | Kernel) -> Kernel:
    """The kernel that some text describes.

    Parameters
    ----------
    text : str or Kernel
        Names with their parameters, joined by + and *, such as "2 * linear + matern(nu=1.5, length_scale=[3, 0.1])".
        A kernel is returned as it is.

    Returns
    -------
    Kernel

    Examples
    --------
    >>> kernelfit.kernel("RBF(gamma=0.5)") == kernelfit.kernels.Gaussian(length_scale=1)
    True
    """
    if isinstance(text, Kernel):
        return text
    if not isinstance(text, str) or len(text) > _LONGEST_TEXT:
        raise InputError("not_kernel", value=shown(text), example=_EXAMPLE)
    # A Japanese keyboard types full-width brackets and digits.
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    try:
        return _expression(ast.parse(plain, mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError, OverflowError):
        raise InputError("kernel_syntax", text=text, example=_EXAMPLE) from None


def _expression(node: ast.expr) -> Kernel:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _expression(left) + _expression(right)
        case ast.BinOp(left, ast.Mult(), right):
            return _expression(left) * _expression(right)
        case ast.Name(name):
            return _named(name, [], [])
        case ast.Call(ast.Name(name), positional, keywords):
            return _named(name, positional, keywords)
    return Constant(_number(node))


def _named(name: str, positional: list[ast.expr], keywords: list[ast.keyword]) -> Kernel:
    family = NAMES.get(SYNONYMS.get(name, name))
    if family is None:
        raise unknown_name(Remark("a_kernel"), name, NAMES)
    own = {field.name.lower(): field.name for field in fields(family)}
    arguments: dict[str, object] = {}
    if "inner" in own:
        if len(positional) != 1:
            raise InputError("kernel_inner", name=name)
        arguments["inner"] = _expression(positional[0])
    elif positional:
        raise InputError("kernel_unnamed", name=name)
    for keyword in keywords:
        key, value = keyword.arg or "", _value(keyword.value)
        if key in family.spellings:
            positive(key, value)
            convert = family.spellings[key]
            key, value = ("length_scale", tuple(map(convert, value)) if isinstance(value, tuple) else convert(value))
        if key not in own:
            raise unknown_name(Remark("a_parameter", family=name), key, [*own, *family.spellings])
        if own[key] in arguments:
            raise InputError("kernel_twice", name=name, parameter=key)
        arguments[own[key]] = value
    return family(**arguments)  # type: ignore[arg-type]


def _value(node: ast.expr) -> float | tuple[float, ...]:
    return tuple(map(_number, node.elts)) if isinstance(node, ast.List | ast.Tuple) else _number(node)


def _number(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as value):
            return float(value)
        case ast.Name("inf"):
            return math.inf
        case ast.UnaryOp(ast.USub(), operand):
            return -_number(operand)
        case ast.BinOp(left, ast.Div(), right) if _number(right):
            return _number(left) / _number(right)
    raise SyntaxError
