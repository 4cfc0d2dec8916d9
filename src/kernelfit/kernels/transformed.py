"""A transform of the inputs is a kernel that wraps another."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.errors import InputError
from kernelfit.kernels.base import Kernel, Part, Result, Visitor
from kernelfit.kernels.named import Named
from kernelfit.words import Words


@dataclass(frozen=True, kw_only=True)
class Transformed(Named, abstract=True):
    """k(x, x') = inner(T(x), T(x')). A subclass states T as `transform`, and its derivatives as `pull_back`.

    Parameters
    ----------
    inner : Kernel
        The kernel on the transformed inputs.
    inputs : sequence of int, optional
        Which inputs are transformed, counted from 1. By default all.

    Examples
    --------
    >>> from kernelfit.kernels import Linear, Transformed
    >>> class Squared(Transformed):
    ...     def transform(self, inputs):
    ...         return inputs**2
    ...     def pull_back(self, inputs, gradient):
    ...         return np.empty(0), 2 * inputs * gradient
    >>> Squared(Linear())([3]).item()
    81.0
    """

    inner: Kernel = field(kw_only=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.inner, Kernel):
            raise InputError("kernel_inner", name=self.name())

    @abstractmethod
    def transform(self, inputs: Array) -> Array:
        """T, for all columns. Those that are not active stay as they are."""

    @abstractmethod
    def pull_back(self, inputs: Array, gradient: Array) -> tuple[Array, Array]:
        """Turn a gradient for T(inputs) into those for this transform's own parameters and for the inputs."""

    def diagonal(self, inputs: Array) -> Array:
        return self.inner.diagonal(self.transform(inputs))

    def accept(self, visitor: Visitor[Result]) -> Result:
        return visitor.transformed(self)

    def leaves(self) -> Iterator[Kernel]:
        yield from self.inner.leaves()
        yield self

    def map_leaves(self, change: Callable[[Any], Any]) -> Self:
        changed: Self = change(self.with_values(inner=self.inner.map_leaves(change)))
        return changed

    @property
    def core(self) -> Kernel:
        return self.inner.core

    def embed(self, inputs: Array) -> Array:
        return self.inner.embed(self.transform(inputs))

    def with_core(self, core: Kernel) -> Kernel:
        return self.with_values(inner=self.inner.with_core(core))

    def pull_back_embedding(self, inputs: Array, gradient: Array) -> tuple[Array, Array]:
        by_inner = np.empty(0)
        if self.inner is not self.core:
            by_inner, gradient = self.inner.pull_back_embedding(self.transform(inputs), gradient)
        by_own, by_inputs = self.pull_back(inputs, gradient)
        return np.concatenate([by_inner, by_own]), by_inputs

    def with_amplitudes(self, absolute: bool) -> Kernel:
        return self.with_values(inner=self.inner.with_amplitudes(absolute))

    def finest_scales(self, longest: Array) -> Array:
        return self.inner.finest_scales(longest)

    def own_traits(self) -> tuple[str, ...]:
        return (self.name(),)

    def label(self, words: Words) -> str:
        return self.inner.label(words)

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        return self.inner.describe(columns, words, part)

    def embedding_formula(self, column: int, cell: str) -> str | None:
        return None
