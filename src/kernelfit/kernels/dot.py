"""Kernels of the dot product: linear and polynomial."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kernelfit.arrays import Array, as_numbers
from kernelfit.kernels.family import Family, PerInput, each, one_positive, whole


@dataclass(frozen=True, kw_only=True)
class Dot(Family, abstract=True):
    """A profile of u · u', where u = (x - `center`) / `length_scale`.

    The defaults leave x as it is. `fit` learns both, which keeps a cubic in calendar years well conditioned.
    """

    center: PerInput = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.center is not None:
            center = as_numbers(self.center, "center")
            self._set("center", tuple(center.ravel().tolist()) if center.ndim else float(center))

    def features(self, seen: Array, origin: Array) -> Array:
        return (seen - each(self.center, 0.0)) / each(self.length_scale)

    def diagonal(self, inputs: Array) -> Array:
        features = self.features(self.seen(inputs), np.zeros(1))
        return self.profile(np.einsum("ij,ij->i", features, features))


@dataclass(frozen=True, kw_only=True)
class Linear(Dot):
    """k = x · x'."""

    def profile(self, dot: Array) -> Array:
        return dot

    def slope(self, dot: Array) -> Array:
        return np.ones_like(dot)


@dataclass(frozen=True, kw_only=True)
class Polynomial(Dot):
    """k = (x · x' + c)^d, with `offset` c and `degree` d."""

    degree: int | None = None
    offset: float | None = None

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

    def parameters(self) -> dict[str, tuple[float, ...]]:
        return {**super().parameters(), "offset": each(self.offset)}

    def features(self, seen: Array, origin: Array) -> Array:
        # The offset is one more feature, the same in every row.
        constant = np.full((len(seen), 1), math.sqrt(each(self.offset)[0]))
        return np.hstack([super().features(seen, origin), constant])

    def pull_back(self, seen: Array, origin: Array, features: Array, gradient: Array) -> tuple[Array, Array]:
        by_scale, by_input = super().pull_back(seen, origin, features[:, :-1], gradient[:, :-1])
        return np.append(by_scale, gradient[:, -1] @ features[:, -1] / 2), by_input


def _whole_power(base: Array, power: int) -> Array:
    """By squaring: NumPy's general power is twenty times slower."""
    if power < 2:
        return base if power else np.ones_like(base)
    square = np.square(_whole_power(base, power // 2))
    return square * base if power % 2 else square
