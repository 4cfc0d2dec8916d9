"""Constraints on the inputs, written with the columns' own names: linear ones, ratios, and "at most k of these"."""

import ast
import math
import numbers
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from kernelfit.arguments import shown
from kernelfit.arrays import Array, Mask
from kernelfit.data.labels import without_unit
from kernelfit.errors import InputError, unknown_name
from kernelfit.words import Remark

_SIGNS = str.maketrans({"≤": "<=", "≦": "<=", "≥": ">=", "≧": ">=", "×": "*", "−": "-", "÷": "/"})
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


@dataclass(frozen=True, eq=False)
class Sparsity:
    """At most `count` of the inputs at these places are not zero."""

    text: Remark
    count: int
    places: list[int]

    def holds(self, points: Array) -> Mask:
        return np.asarray(np.count_nonzero(points[:, self.places], axis=1) <= self.count)


Rule = Constraint | Sparsity


class AtMost(NamedTuple):
    """A sparsity as the user states it."""

    most: int
    names: tuple[str, ...]

    @classmethod
    def each_of(cls, stated: Any) -> tuple["AtMost", ...]:
        """From (count, names), or a list of those."""
        try:
            pairs = [] if stated is None else [stated] if isinstance(stated[0], numbers.Real) else stated
            found = tuple(cls(most, tuple(names)) for most, names in pairs if not isinstance(names, str))
        except (TypeError, ValueError, LookupError):
            raise InputError("bad_at_most", value=shown(stated)) from None
        if len(found) < len(pairs) or not all(
            isinstance(most, numbers.Integral) and most > 0 and names for most, names in found
        ):
            raise InputError("bad_at_most", value=shown(stated))
        return found

    def among(self, names: Sequence[str]) -> Sparsity:
        places = sorted({place_of(str(name), names) for name in self.names})
        return Sparsity(Remark("at_most", count=self.most, names=[names[j] for j in places]), self.most, places)


def all_hold(rules: Sequence[Rule], points: Array) -> Mask:
    return np.asarray(np.all([np.ones(len(points), dtype=bool), *(each.holds(points) for each in rules)], axis=0))


def listed(rules: Sequence[Rule]) -> list[object]:
    return list(dict.fromkeys(f"'{each.text}'" if isinstance(each, Constraint) else each.text for each in rules))


def place_of(name: str, names: Sequence[str]) -> int:
    if (place := Names(names).place(name)) is None:
        raise unknown_name(Remark("an_input"), name, names)
    return place


class Names:
    """Each may be written in any letter case and without its unit, as long as that leaves no doubt."""

    def __init__(self, names: Sequence[str]) -> None:
        plain = [unicodedata.normalize("NFKC", name) for name in names]
        forms = plain, [unicodedata.normalize("NFKC", without_unit(name)) for name in names]
        self._tables: list[tuple[bool, dict[str, list[int]]]] = []
        for folds, form in ((False, plain), (False, forms[1]), (True, plain), (True, forms[1])):
            self._tables.append((folds, defaultdict(list)))
            for place, text in enumerate(form):
                self._tables[-1][1][_key(text, folds)].append(place)
        spellings = sorted({*plain, *forms[1]}, key=len, reverse=True)
        self.pattern = "|".join(r"\s*".join(map(re.escape, re.findall(r"[(\[]|[^\s(\[]+", each))) for each in spellings)

    def place(self, text: str) -> int | None:
        found = (table.get(_key(unicodedata.normalize("NFKC", text), folds)) for folds, table in self._tables)
        places = next(filter(None, found), [])
        return places[0] if len(places) == 1 else None


def _key(text: str, folds: bool) -> str:
    return "".join((text.casefold() if folds else text).split())


def parse_all(texts: Iterable[str], names: Sequence[str]) -> list[Constraint]:
    return [each for text in texts for each in parse(text, names)]


def parse(text: str, names: Sequence[str]) -> list[Constraint]:
    """From text such as "water + 2 * oil <= 80" or "0.2 <= a / b <= 0.5". Nothing in it is ever run."""
    known = Names(names)
    coded = re.sub(
        rf"(?<![\w.])(?:{known.pattern})(?!\w)",
        lambda name: f"_{known.place(name[0])}",
        unicodedata.normalize("NFKC", text),
        flags=re.IGNORECASE,
    )
    coded = re.sub("(?<![<>=])=(?!=)", "==", coded.translate(_SIGNS))
    try:
        tree = ast.parse(coded.strip(), mode="eval").body
        if not isinstance(tree, ast.Compare):
            raise SyntaxError
        sides = [_ratio(side, len(names)) for side in (tree.left, *tree.comparators)]
        found = []
        for relation, (left, right) in zip(tree.ops, pairwise(sides), strict=True):
            form, divisor = _sum(left, _Ratio(-right.above, right.below))
            if not isinstance(relation, ast.Eq | ast.Lt | ast.LtE | ast.Gt | ast.GtE) or not form[:-1].any():
                raise SyntaxError
            form = -form if isinstance(relation, ast.Gt | ast.GtE) else form
            kind = isinstance(relation, ast.Eq), isinstance(relation, ast.Lt | ast.Gt)
            found.append(Constraint(text, form[:-1], -form[-1], *kind))
            if divisor[:-1].any():
                # Multiplying through by it holds only while it is positive.
                found.append(Constraint(text, -divisor[:-1], divisor[-1], strict=True))
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError("constraint_syntax", text=text, names=list(names)) from None
    return found


class _Ratio(NamedTuple):
    """Of two linear forms, each a weight for every input and then a constant. A constant divisor is 1."""

    above: Array
    below: Array


def _ratio(node: ast.expr, count: int) -> _Ratio:
    units = np.eye(count + 1)
    match node:
        case ast.Constant(int() | float() as value) if math.isfinite(value):
            return _Ratio(value * units[-1], units[-1])
        case ast.Name(name) if re.fullmatch(r"_\d+", name) and int(name[1:]) < count:
            return _Ratio(units[int(name[1:])], units[-1])
        case ast.UnaryOp(ast.USub(), operand):
            above, below = _ratio(operand, count)
            return _Ratio(-above, below)
        case ast.BinOp(first, operator, second):
            left, right = _ratio(first, count), _ratio(second, count)
            if isinstance(operator, ast.Add | ast.Sub):
                return _sum(left, right if isinstance(operator, ast.Add) else _Ratio(-right.above, right.below))
            if isinstance(operator, ast.Mult):
                return _Ratio(_product(left.above, right.above), _product(left.below, right.below))
            if isinstance(operator, ast.Div) and right.above.any():
                above, below = _product(left.above, right.below), _product(left.below, right.above)
                return _Ratio(above, below) if below[:-1].any() else _Ratio(above / below[-1], units[-1])
    raise SyntaxError


def _sum(left: _Ratio, right: _Ratio) -> _Ratio:
    if np.array_equal(left.below, right.below):
        return _Ratio(left.above + right.above, left.below)
    above = _product(left.above, right.below) + _product(right.above, left.below)
    return _Ratio(above, _product(left.below, right.below))


def _product(left: Array, right: Array) -> Array:
    if left[:-1].any() and right[:-1].any():
        raise SyntaxError
    return np.asarray(left * right[-1] if left[:-1].any() else right * left[-1])
