"""Linear constraints on the inputs, written with the columns' own names."""

import ast
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kernelfit.arrays import Array, Mask
from kernelfit.errors import InputError

_SIGNS = str.maketrans({"≤": "<=", "≦": "<=", "≥": ">=", "≧": ">=", "×": "*", "−": "-"})
RELATION = re.compile("[<>=≤≥≦≧＜＞＝]")


@dataclass(frozen=True, eq=False)
class Constraint:
    """weights · x ≤ bound, or < if `strict`, or = if `equal`."""

    text: str
    weights: Array
    bound: float
    equal: bool = False
    strict: bool = False

    def holds(self, points: Array) -> Mask:
        excess = points @ self.weights - self.bound
        slack = 1e-10 * (np.abs(points) @ np.abs(self.weights) + abs(self.bound))
        return np.asarray(
            np.abs(excess) <= slack if self.equal else excess < -slack if self.strict else excess <= slack
        )


def all_hold(constraints: Sequence[Constraint], points: Array) -> Mask:
    return np.asarray(np.all([np.ones(len(points), dtype=bool), *(each.holds(points) for each in constraints)], axis=0))


def parse(text: str, names: Sequence[str]) -> list[Constraint]:
    """From text such as "water + 2 * oil <= 80" or "0.2 <= a - b <= 0.5". Nothing in it is ever run."""
    places = {unicodedata.normalize("NFKC", name): place for place, name in enumerate(names)}
    pattern = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    coded = re.sub(
        rf"(?<![\w.])(?:{pattern})(?!\w)", lambda name: f"_{places[name[0]]}", unicodedata.normalize("NFKC", text)
    )
    coded = re.sub("(?<![<>=])=(?!=)", "==", coded.translate(_SIGNS))
    try:
        tree = ast.parse(coded.strip(), mode="eval").body
        if not isinstance(tree, ast.Compare):
            raise SyntaxError
        sides = [_linear(side, len(names)) for side in (tree.left, *tree.comparators)]
        found = []
        for relation, (left, right) in zip(tree.ops, pairwise(sides), strict=True):
            if not isinstance(relation, ast.Eq | ast.Lt | ast.LtE | ast.Gt | ast.GtE) or not (left - right)[:-1].any():
                raise SyntaxError
            form = right - left if isinstance(relation, ast.Gt | ast.GtE) else left - right
            found.append(
                Constraint(
                    text, form[:-1], -form[-1], isinstance(relation, ast.Eq), isinstance(relation, ast.Lt | ast.Gt)
                )
            )
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError("constraint_syntax", text=text, names=list(names)) from None
    return found


def _linear(node: ast.expr, count: int) -> Array:
    """A weight for each input, and then the constant."""
    match node:
        case ast.Constant(int() | float() as value) if math.isfinite(value):
            return np.append(np.zeros(count), value)
        case ast.Name(name) if re.fullmatch(r"_\d+", name) and int(name[1:]) < count:
            return np.asarray(np.eye(count + 1)[int(name[1:])])
        case ast.UnaryOp(ast.USub(), operand):
            return -_linear(operand, count)
        case ast.BinOp(first, operator, second):
            left, right = _linear(first, count), _linear(second, count)
            if isinstance(operator, ast.Add | ast.Sub):
                return left + right if isinstance(operator, ast.Add) else left - right
            if isinstance(operator, ast.Mult) and not (left[:-1].any() and right[:-1].any()):
                return np.asarray(left * right[-1] if left[:-1].any() else right * left[-1])
            if isinstance(operator, ast.Div) and right[-1] and not right[:-1].any():
                return np.asarray(left / right[-1])
    raise SyntaxError
