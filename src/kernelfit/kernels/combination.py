"""Constants, sums and products of kernels."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add, mul
from typing import Any, Self

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column, spans_of
from kernelfit.errors import InputError
from kernelfit.kernels import priors
from kernelfit.kernels.base import Kernel, Lister, Mode, Part, Result, SpectralTerm, Visitor
from kernelfit.kernels.parameters import learnable
from kernelfit.words import Words

# Beside a line or a polynomial, a term that changes within this share of an input's range is no trend.
_LOCAL_SHARE = 0.1


@dataclass(frozen=True)
class Constant(Kernel):
    """k = value. As a factor it is an amplitude: the variance of what it multiplies.

    Parameters
    ----------
    value : float
        Positive. In a sum or a product, a plain number does as well.

    Examples
    --------
    >>> from kernelfit.kernels import Constant, Linear
    >>> Constant(2) * Linear() == 2 * Linear()
    True
    """

    value: float = learnable(1.0, prior=priors.AMPLITUDE)

    def __post_init__(self) -> None:
        if not 0 < self.value < math.inf:
            raise InputError("kernel_amplitude", value=self.value)

    def diagonal(self, inputs: Array) -> Array:
        return np.full(len(inputs), self.value)

    def accept(self, visitor: Visitor[Result]) -> Result:
        return visitor.constant(self.value)

    @property
    def leading_constant(self) -> float:
        return self.value

    def modes(self, tolerance: float) -> list[Mode]:
        return [Mode(self.value)]

    def n_monomials(self, n_inputs: int) -> int:
        return 1

    def monomials(self, points: Array) -> Array:
        return np.full((len(points), 1), math.sqrt(self.value))

    def text(self, number: Callable[[float], str]) -> str:
        return number(self.value)

    def label(self, words: Words) -> str:
        return words("tag_flat")

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        return words("shape_flat")

    def formula(self, new: Sequence[str], old: Sequence[str], listed: Lister) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Combination(Kernel):
    parts: tuple[Kernel, ...]

    def leaves(self) -> Iterator[Kernel]:
        for part in self.parts:
            yield from part.leaves()

    def map_leaves(self, change: Callable[[Any], Any]) -> Self:
        return self.with_valid(parts=tuple(part.map_leaves(change) for part in self.parts))

    def suited_to(self, columns: Sequence[Column], stretch: float = 1.0) -> Self:
        return type(self)(tuple(part.suited_to(columns, stretch) for part in self.parts))

    def finest_scales(self, longest: Array) -> Array:
        return np.asarray(np.min([part.finest_scales(longest) for part in self.parts], axis=0))

    def text(self, number: Callable[[float], str]) -> str:
        return self.written(lambda operand: operand.text(number))

    @property
    def _varying(self) -> list[Kernel]:
        return [part for part in self.parts if not part.is_constant]


class Sum(Combination):
    """k = k₁ + k₂ + …: independent effects that add up. The + of two kernels makes one.

    Parameters
    ----------
    parts : tuple of Kernel

    Examples
    --------
    >>> [str(term) for term in kernelfit.kernel("linear + 2 * gaussian").terms]
    ['linear', '2 * gaussian']
    """

    def diagonal(self, inputs: Array) -> Array:
        return reduce(add, (part.diagonal(inputs) for part in self.parts))

    def accept(self, visitor: Visitor[Result]) -> Result:
        return visitor.sum(self.parts)

    @property
    def terms(self) -> tuple[Kernel, ...]:
        return self.parts

    def with_amplitudes(self, absolute: bool) -> Kernel:
        terms = [term.with_amplitudes(absolute=False) for term in self.parts]
        given = [term.leading_constant for term in terms if term.leading_constant is not None]
        amplitude = Constant(max(given, default=1.0)).freed()
        for place, term in enumerate(terms):
            sets_the_scale = place == 0 and not absolute and not given
            if term.leading_constant is None and not sets_the_scale:
                terms[place] = Product((amplitude, *term.factors))
        return Sum(tuple(terms))

    def modes(self, tolerance: float) -> list[Mode] | None:
        return _joined([term.modes(tolerance) for term in self.parts])

    def spectral_terms(self, n_inputs: int) -> list[SpectralTerm] | None:
        return _joined([term.spectral_terms(n_inputs) for term in self.parts])

    def n_monomials(self, n_inputs: int) -> int | None:
        counts = [term.n_monomials(n_inputs) or 0 for term in self.parts]
        return sum(counts) if all(counts) else None

    def monomials(self, points: Array) -> Array:
        return np.hstack([term.monomials(points) for term in self.parts])

    def written(self, write: Callable[[Kernel], str]) -> str:
        return " + ".join(term.written(write) for term in self.parts)

    def label(self, words: Words) -> str:
        return " + ".join(term.label(words) for term in self.parts)

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        """The term that changes most slowly is the trend, wherever it stands."""
        unlimited = np.full(len(columns), np.inf)
        shares = {term: min(term.finest_scales(unlimited) / spans_of(columns)) for term in self._varying}
        acyclic = [share for term, share in shares.items() if not term.n_periods]
        slowest = max((_LOCAL_SHARE if share == math.inf else share for share in acyclic), default=0.0)
        is_local = {term: shares[term] < slowest and not term.n_periods for term in shares}
        ordered = sorted(shares, key=lambda term: (is_local[term], term.n_periods, -shares[term]))
        phrases = [term.describe(columns, words, "local" if is_local[term] else "trend") for term in ordered]
        return words("shape_plus").join(dict.fromkeys(phrases)) or words("shape_flat")


class Product(Combination):
    """k = k₁ k₂ …: two points are alike only if every factor says so. The * of two kernels makes one.

    Parameters
    ----------
    parts : tuple of Kernel

    Examples
    --------
    >>> [str(factor) for factor in kernelfit.kernel("periodic * 2 * gaussian").factors]
    ['2', 'periodic', 'gaussian']
    """

    @classmethod
    def of(cls, factors: Sequence[Kernel]) -> Kernel:
        """With the constants gathered in front."""
        amplitudes = [factor.value for factor in factors if isinstance(factor, Constant)]
        parts = [factor for factor in factors if not isinstance(factor, Constant)]
        if amplitudes:
            parts.insert(0, Constant(math.prod(amplitudes)))
        return parts[0] if len(parts) == 1 else cls(tuple(parts))

    def diagonal(self, inputs: Array) -> Array:
        return reduce(mul, (part.diagonal(inputs) for part in self.parts))

    def accept(self, visitor: Visitor[Result]) -> Result:
        return visitor.product(self.parts)

    @property
    def factors(self) -> tuple[Kernel, ...]:
        return self.parts

    @property
    def leading_constant(self) -> float | None:
        return self.parts[0].leading_constant

    def with_amplitudes(self, absolute: bool) -> Kernel:
        return Product(tuple(factor.with_amplitudes(absolute=False) for factor in self.parts))

    def modes(self, tolerance: float) -> list[Mode] | None:
        """A product of modes is a mode if at most one of them decays and at most one turns."""
        found = [Mode(1.0)]
        for factor in self.parts:
            pairs = [(a, b) for b in factor.modes(tolerance) or [] for a in found]
            if not pairs or any((a.rate and b.rate) or (a.frequency and b.frequency) for a, b in pairs):
                return None
            found = [
                Mode(a.variance * b.variance, a.order + b.order, a.rate + b.rate, a.frequency + b.frequency)
                for a, b in pairs
            ]
        return found

    def spectral_terms(self, n_inputs: int) -> list[SpectralTerm] | None:
        if (
            self.leading_constant is None
            or len(self.parts) != 2
            or not (terms := self.parts[1].spectral_terms(n_inputs))
        ):
            return None
        return [term._replace(amplitude=self.leading_constant * term.amplitude) for term in terms]

    def n_monomials(self, n_inputs: int) -> int | None:
        return math.prod(factor.n_monomials(n_inputs) or 0 for factor in self.parts) or None

    def monomials(self, points: Array) -> Array:
        product = np.ones((len(points), 1))
        for factor in self.parts:
            product = (product[:, :, None] * factor.monomials(points)[:, None, :]).reshape(len(points), -1)
        return product

    def written(self, write: Callable[[Kernel], str]) -> str:
        texts = [(factor.written(write), len(factor.terms) > 1) for factor in self.parts]
        return " * ".join(f"({text})" if is_sum else text for text, is_sum in texts)

    def label(self, words: Words) -> str:
        if self._is_by_input:
            return words("tag_by_input")
        labels = [(factor.label(words), len(factor.terms) > 1) for factor in self._varying]
        return " × ".join(dict.fromkeys(f"({label})" if is_sum else label for label, is_sum in labels))

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        if self._is_by_input:
            return words("shape_by_input")
        numeric = [factor for factor in self._varying if factor.reads != "categories"]
        if not numeric:
            return (self._varying or self.parts)[0].describe(columns, words, part)
        main = max(numeric, key=lambda factor: factor.n_periods)
        phrase = main.describe(columns, words, part)
        if len(numeric) > 1 and main.n_periods:
            phrase = words("shape_drifting", shape=phrase)
        return words("shape_per_category", shape=phrase) if len(numeric) < len(self._varying) else phrase

    @property
    def _is_by_input(self) -> bool:
        """Π (1 + aⱼ kⱼ)."""
        return len(self._varying) > 1 and all(factor.terms[0].is_constant for factor in self._varying)


def _joined(lists: list[list[Any] | None]) -> list[Any] | None:
    return [item for items in lists for item in items or []] if all(lists) else None
