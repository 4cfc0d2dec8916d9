"""The Matérn kernel, for any ν, and the exponential kernel, which is its ν = 1/2."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
from numpy.polynomial import Polynomial

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.kernels.base import Decay, Mode, Part
from kernelfit.kernels.family import Radial
from kernelfit.kernels.gaussian import Gaussian
from kernelfit.kernels.named import one_positive
from kernelfit.kernels.parameters import each
from kernelfit.words import Words

_HALF_INTEGERS = {0.5: (1.0, 0.0, 0.0), 1.5: (1.0, 1.0, 0.0), 2.5: (1.0, 1.0, 1 / 3)}
# From here up the Bessel function overflows near zero, and twelve terms of Debye's series are exact.
_LARGE_ORDER = 20


class MaternBase(Radial, abstract=True):
    """The Matérn profile of a given `order`."""

    @property
    @abstractmethod
    def order(self) -> float: ...

    def closed_form(self) -> Decay | None:
        if self.order == math.inf:
            return Gaussian().closed_form()
        polynomial = _HALF_INTEGERS.get(self.order)
        return polynomial and Decay(math.sqrt(2 * self.order), True, polynomial)

    def spectrum(self, omega2: Array, n_inputs: int) -> Array:
        nu, half = self.order, n_inputs / 2
        if nu == math.inf:
            return Gaussian().spectrum(omega2, n_inputs)
        from scipy.special import poch

        return np.asarray(
            (2 * np.pi / nu) ** half * poch(nu, half) * np.exp(-(nu + half) * np.log1p(omega2 / (2 * nu)))
        )

    @property
    def is_rough(self) -> bool:
        return self.order <= 1

    def modes(self, tolerance: float) -> list[Mode] | None:
        self.check(1)
        rate = math.sqrt(2 * self.order) / each(self.length_scale)[0]
        return [Mode(1.0, int(self.order), rate)] if self.order in _HALF_INTEGERS else None

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        return words("shape_rough") if self.order < 1 and part != "local" else super().describe(columns, words, part)

    def profile(self, r2: Array) -> Array:
        if self.order == math.inf:
            return Gaussian().profile(r2)
        return _correlation(self.order, np.sqrt(2 * self.order * r2))

    def slope(self, r2: Array) -> Array:
        nu = self.order
        if nu == math.inf:
            return Gaussian().slope(r2)
        z = np.sqrt(2 * nu * r2)
        if nu > 1:
            return -nu / (2 * (nu - 1)) * _correlation(nu - 1, z)
        # The slope is infinite at zero, where it multiplies a zero difference.
        safe = np.where(z > 0, z, 1.0)
        steepness = np.exp(-z) / safe if nu == 0.5 else _bessel_form(nu, nu - 1, safe)
        return np.where(z > 0, -nu * steepness, 0.0)

    def profile_and_slope(self, r2: Array) -> tuple[Array, Array]:
        if self.order not in (1.5, 2.5):
            return super().profile_and_slope(r2)
        # Small fits spend most of their time here, hence the work in place.
        first = np.sqrt(r2)
        first *= -math.sqrt(2 * self.order)
        decay = np.exp(first)
        np.subtract(1, first, out=first)
        first *= decay
        if self.order == 1.5:
            return first, np.multiply(decay, -1.5, out=decay)
        decay *= r2
        decay *= 5 / 3
        decay += first
        return decay, np.multiply(first, -5 / 6, out=first)


@dataclass(frozen=True, kw_only=True)
class Matern(MaternBase):
    """k = 2^(1-ν) / Γ(ν) · z^ν · K_ν(z), with z = √(2ν) r / ℓ.

    Parameters
    ----------
    nu : float, optional
        ν, the smoothness; `inf` is the Gaussian. `fit` tries 0.5, 1.5, 2.5 and `inf` if it is left out, and
        elsewhere it is 2.5.
    length_scale, inputs
        As for `Family`.

    Examples
    --------
    >>> from kernelfit.kernels import Matern
    >>> Matern(nu=1.5)([[0, 0]], [[1, 1]]).round(6).item()
    0.297821
    """

    nu: float | None = None

    spellings: ClassVar[Mapping[str, Callable[[float], float]]] = {"rho": lambda rho: rho}
    choices: ClassVar[Mapping[str, tuple[float, ...]]] = {"nu": (2.5, 1.5, 0.5, math.inf)}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nu is not None:
            self._set("nu", one_positive("nu", self.nu, infinite=True))

    @property
    def order(self) -> float:
        return self.nu or 2.5


@dataclass(frozen=True, kw_only=True)
class Exponential(MaternBase):
    """k = exp(-r / ℓ), with `length_scale` ℓ.

    Parameters
    ----------
    length_scale, inputs
        As for `Family`. In kernel text, `sigma` or `gamma` may stand for the length scale.

    Examples
    --------
    >>> from kernelfit.kernels import Exponential
    >>> Exponential(length_scale=2)([0], [2]).round(6).item()
    0.367879
    """

    spellings: ClassVar[Mapping[str, Callable[[float], float]]] = {
        "sigma": lambda sigma: 2 * sigma * sigma,
        "gamma": lambda gamma: 1 / gamma,
    }

    @property
    def order(self) -> float:
        return 0.5


def _correlation(nu: float, z: Array) -> Array:
    if nu in _HALF_INTEGERS:
        _, linear, square = _HALF_INTEGERS[nu]
        # Past 800 the exponential is zero, and an overflowing polynomial would make it NaN.
        z = np.minimum(z, 800.0)
        return np.exp(-z) * (1 + z * (linear + square * z)) if linear else np.exp(-z)
    if nu >= _LARGE_ORDER:
        return _debye_form(nu, z)
    away = z > (1e-12 if nu > 1 else 0)
    return np.where(away, _bessel_form(nu, nu, np.where(away, z, 1.0)), 1.0)


def _bessel_form(nu: float, power: float, z: Array) -> Array:
    """2^(1-ν) / Γ(ν) · z^power · K_power(z)."""
    from scipy.special import kve

    z = np.minimum(z, 900.0)
    return np.asarray(kve(power, z) * np.exp((1 - nu) * math.log(2) - math.lgamma(nu) + power * np.log(z) - z))


def _debye_form(nu: float, z: Array) -> Array:
    """The uniform expansion of K_ν(ν t) for large ν, divided by its own value at zero."""
    square = (z / nu) ** 2
    root = np.sqrt(1 + square)
    excess = square / (1 + root)
    series = sum((term * (-1 / nu) ** k for k, term in enumerate(_debye_terms())), Polynomial([0.0]))
    return np.asarray(np.exp(nu * (np.log1p(excess / 2) - excess)) / np.sqrt(root) * series(1 / root) / series(1))


@cache
def _debye_terms() -> list[Polynomial]:
    p = Polynomial([0.0, 1.0])
    terms = [Polynomial([1.0])]
    for _ in range(11):
        terms.append(p**2 * (1 - p**2) * terms[-1].deriv() / 2 + ((1 - 5 * p**2) * terms[-1]).integ() / 8)
    return terms
