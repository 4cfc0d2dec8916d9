"""What every kernel can do, and the ways to combine kernels."""

from __future__ import annotations

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from kernelfit.arrays import Array
from kernelfit.errors import InputError
from kernelfit.words import Remark


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


class Kernel(ABC):
    """A covariance function k(x, x'), as an immutable value."""

    # Engines sit above kernels, so the package hands this in when it is imported.
    evaluator: ClassVar[Callable[[Kernel, Any, Any], Array]]

    # Makes `numpy.float64(2) * kernel` reach __rmul__.
    __array_ufunc__ = None

    def __call__(self, X: Any, Z: Any = None) -> Array:
        """The matrix of k(xᵢ, zⱼ). A parameter left out counts as its default."""
        return Kernel.evaluator(self, X, Z)

    @abstractmethod
    def diagonal(self, inputs: Array) -> Array:
        """k(x, x) for each row."""

    @abstractmethod
    def text(self, number: Callable[[float], str]) -> str:
        """The kernel in the text grammar, with its numbers written by `number`."""

    def leaves(self) -> Iterator[Kernel]:
        """The families and constants in this kernel, from left to right."""
        yield self

    def map_leaves(self, change: Callable[[Kernel], Kernel]) -> Kernel:
        return change(self)

    def parameters(self) -> dict[str, tuple[float, ...]]:
        """A leaf's continuous parameters. Gradients follow this order, leaf after leaf, on a log scale."""
        return {}

    @property
    def terms(self) -> tuple[Kernel, ...]:
        return self.parts if isinstance(self, Sum) else (self,)

    @property
    def factors(self) -> tuple[Kernel, ...]:
        return self.parts if isinstance(self, Product) else (self,)

    def __str__(self) -> str:
        return self.text(number_text)

    def __format__(self, specification: str) -> str:
        """`f"{kernel:.3g}"` rounds every number, for people to read."""
        return self.text(lambda value: format(value, specification)) if specification else str(self)

    def __add__(self, other: Kernel | float) -> Kernel:
        return Sum((*self.terms, *_as_kernel(other).terms))

    def __radd__(self, other: float) -> Kernel:
        # The built-in sum() starts from zero.
        return self if other == 0 else _as_kernel(other) + self

    def __mul__(self, other: Kernel | float) -> Kernel:
        factors = (*self.factors, *_as_kernel(other).factors)
        amplitudes = [factor.value for factor in factors if isinstance(factor, Constant)]
        parts = [factor for factor in factors if not isinstance(factor, Constant)]
        if amplitudes:
            parts.insert(0, Constant(math.prod(amplitudes)))
        return parts[0] if len(parts) == 1 else Product(tuple(parts))

    __rmul__ = __mul__


def _as_kernel(value: Kernel | float) -> Kernel:
    if isinstance(value, Kernel):
        return value
    if isinstance(value, numbers.Real):
        return Constant(float(value))
    raise TypeError(str(Remark("kernel_operand", kind=type(value).__name__)))


@dataclass(frozen=True)
class Constant(Kernel):
    """k = value. As a factor it is an amplitude: the variance of what it multiplies."""

    value: float

    def __post_init__(self) -> None:
        if not 0 < self.value < math.inf:
            raise InputError("kernel_amplitude", value=self.value)

    def diagonal(self, inputs: Array) -> Array:
        return np.full(len(inputs), self.value)

    def text(self, number: Callable[[float], str]) -> str:
        return number(self.value)

    def parameters(self) -> dict[str, tuple[float, ...]]:
        return {"value": (self.value,)}


@dataclass(frozen=True)
class Combination(Kernel):
    parts: tuple[Kernel, ...]

    def leaves(self) -> Iterator[Kernel]:
        for part in self.parts:
            yield from part.leaves()

    def map_leaves(self, change: Callable[[Kernel], Kernel]) -> Kernel:
        return type(self)(tuple(part.map_leaves(change) for part in self.parts))


class Sum(Combination):
    """k = k₁ + k₂ + …: independent effects that add up."""

    def diagonal(self, inputs: Array) -> Array:
        return np.asarray(np.sum([part.diagonal(inputs) for part in self.parts], axis=0))

    def text(self, number: Callable[[float], str]) -> str:
        return " + ".join(part.text(number) for part in self.parts)


class Product(Combination):
    """k = k₁ k₂ …: two points are alike only if every factor says so."""

    def diagonal(self, inputs: Array) -> Array:
        return np.asarray(np.prod([part.diagonal(inputs) for part in self.parts], axis=0))

    def text(self, number: Callable[[float], str]) -> str:
        texts = (f"({p.text(number)})" if isinstance(p, Sum) else p.text(number) for p in self.parts)
        return " * ".join(texts)
