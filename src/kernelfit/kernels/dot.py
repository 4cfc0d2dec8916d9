"""Kernels of the dot product: linear and polynomial."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, ClassVar

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.kernels import priors
from kernelfit.kernels.base import Lister, Part
from kernelfit.kernels.family import Family
from kernelfit.kernels.named import one_positive, real, whole
from kernelfit.kernels.parameters import PerInput, each, learnable, one_or_each, setting
from kernelfit.words import Words


@dataclass(frozen=True, kw_only=True)
class Dot(Family, abstract=True):
    """A profile of u · u', where u = (x - `center`) / `length_scale`.

    Parameters
    ----------
    center : float or sequence of float, optional
        `fit` takes the middle of the range, which keeps a cubic in calendar years well conditioned. Elsewhere it is 0.
    length_scale, inputs
        As for `Family`.

    Examples
    --------
    >>> kernelfit.kernel("linear(center=2000, length_scale=10)")([2020]).item()
    4.0
    """

    center: PerInput = setting()

    is_parametric = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("center", real("center", self.center))

    def features(self, active: Array, origin: Array) -> Array:
        return (active - each(self.center, 0.0)) / each(self.length_scale)

    def diagonal(self, inputs: Array) -> Array:
        features = self.features(self.active_inputs(inputs), np.zeros(1))
        return self.profile(np.einsum("ij,ij->i", features, features))

    def typical(self, active: Sequence[Column], stretch: float) -> dict[str, Any]:
        middles = [(column.low + column.high) / 2 for column in active]
        return super().typical(active, stretch) | {"center": one_or_each(middles)}

    def dot_formula(self, new: Sequence[str], old: Sequence[str]) -> str:
        scales = self.for_each_input(self.length_scale, len(new))
        centres = self.for_each_input(self.center, len(new), 0)
        return "+".join(f"({new[j]}-({c!r}))*({old[j]}-({c!r}))/{scales[j]!r}^2" for j, c in centres.items())


@dataclass(frozen=True, kw_only=True)
class Linear(Dot):
    """k = x · x'.

    Parameters
    ----------
    center, length_scale, inputs
        As for `Dot`.

    Examples
    --------
    >>> from kernelfit.kernels import Linear
    >>> Linear()([[1, 2]], [[3, 4]]).item()
    11.0
    """

    is_straight = True

    def profile(self, dot: Array) -> Array:
        return dot

    def slope(self, dot: Array) -> Array:
        return np.ones_like(dot)

    def n_monomials(self, n_inputs: int) -> int:
        self.check(n_inputs)
        return len(self.columns(n_inputs))

    def monomials(self, points: Array) -> Array:
        return self.features(self.active_inputs(points), np.zeros(1))

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        return words("shape_linear")

    def formula(self, new: Sequence[str], old: Sequence[str], listed: Lister) -> str:
        return f"({self.dot_formula(new, old)})"


@dataclass(frozen=True, kw_only=True)
class Polynomial(Dot):
    """k = (x · x' + c)^d.

    Parameters
    ----------
    degree : int, optional
        d. `fit` tries 2, 3 and 4 if it is left out, and elsewhere it is 2.
    offset : float, optional
        c, zero or more. `fit` learns it if it is left out, and elsewhere it is 1.
    center, length_scale, inputs
        As for `Dot`.

    Examples
    --------
    >>> from kernelfit.kernels import Polynomial
    >>> Polynomial(degree=3)([1], [2]).item()
    27.0
    """

    degree: int | None = None
    offset: float | None = learnable(prior=priors.AMPLITUDE)

    choices: ClassVar[Mapping[str, tuple[float, ...]]] = {"degree": (2, 3, 4)}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.degree is not None:
            self._set("degree", whole("degree", self.degree))
        if self.offset is not None:
            self._set("offset", 0.0 if self.offset == 0 else one_positive("offset", self.offset))

    @property
    def power(self) -> int:
        return self.degree or 2

    def profile(self, dot: Array) -> Array:
        return _whole_power(dot, self.power)

    def slope(self, dot: Array) -> Array:
        return self.power * _whole_power(dot, self.power - 1)

    def features(self, active: Array, origin: Array) -> Array:
        # The offset is one more feature, the same in every row.
        constant = np.full((len(active), 1), math.sqrt(each(self.offset)[0]))
        return np.hstack([super().features(active, origin), constant])

    def pull_back(self, active: Array, origin: Array, features: Array, gradient: Array) -> tuple[Array, Array]:
        by_scale, by_input = super().pull_back(active, origin, features[:, :-1], gradient[:, :-1])
        return np.append(by_scale, gradient[:, -1] @ features[:, -1] / 2), by_input

    def n_monomials(self, n_inputs: int) -> int:
        self.check(n_inputs)
        return math.comb(len(self.columns(n_inputs)) + self.power, self.power)

    def monomials(self, points: Array) -> Array:
        """The multinomial expansion of (u · u')^d."""
        features = self.features(self.active_inputs(points), np.zeros(1))
        choices = list(combinations_with_replacement(range(features.shape[1]), self.power))
        repeats = [math.prod(map(math.factorial, Counter(choice).values())) for choice in choices]
        weights = np.sqrt(math.factorial(self.power) / np.array(repeats, dtype=np.float64))
        return np.ascontiguousarray(math.prod((features[:, column] for column in np.array(choices).T), start=weights))

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        return words("shape_polynomial", degree=self.power)

    def formula(self, new: Sequence[str], old: Sequence[str], listed: Lister) -> str:
        return f"({self.dot_formula(new, old)}+{each(self.offset)[0]!r})^{self.power}"


def _whole_power(base: Array, power: int) -> Array:
    """By squaring: NumPy's general power is twenty times slower."""
    if power < 2:
        return base if power else np.ones_like(base)
    square = np.square(_whole_power(base, power // 2))
    return square * base if power % 2 else square
