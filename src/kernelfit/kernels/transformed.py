"""A transform of the inputs is a kernel that wraps another."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.errors import InputError
from kernelfit.kernels.base import Kernel, Part, Result, Visitor
from kernelfit.kernels.named import Named
from kernelfit.words import Words

# Of a central difference.
_STEP = 1e-5
# Points from which the range of the transformed inputs is judged.
_PROBES = 200


@dataclass(frozen=True, kw_only=True)
class Transformed(Named, abstract=True):
    """k(x, x') = inner(T(x), T(x')). A subclass states T as `transform`, and its float fields are parameters.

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
    ...     def transform(self, active):
    ...         return active**2
    >>> Squared(Linear())([3]).item()
    81.0
    """

    inner: Kernel = field(kw_only=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.inner, Kernel):
            raise InputError("kernel_inner", name=self.name())

    @abstractmethod
    def transform(self, active: Array) -> Array:
        """T, from the active inputs to as many columns."""

    def pull_back(self, active: Array, gradient: Array) -> tuple[Array, Array]:
        """Turn a gradient for T into those for the unconstrained parameters and for the active inputs.

        It may stop short of the last parameters, which are then differentiated numerically.
        """
        by_active = np.empty(active.shape)
        for j, column in enumerate(active.T):
            # In proportion near zero, where a logarithm or a root must not be stepped over.
            steps = np.zeros(active.shape)
            steps[:, j] = _STEP * np.minimum(np.abs(column), np.ptp(column))
            change = ((self.transform(active + steps) - self.transform(active - steps)) * gradient).sum(axis=1)
            by_active[:, j] = change / np.where(steps[:, j] > 0, 2 * steps[:, j], 1.0)
        return np.empty(0), by_active

    def transform_all(self, inputs: Array) -> Array:
        self.check(inputs.shape[1])
        if self.inputs is None:
            return self.transform(inputs)
        moved = inputs.copy()
        moved[:, self.columns(inputs.shape[1])] = self.transform(self.active_inputs(inputs))
        return moved

    def pull_back_all(self, inputs: Array, gradient: Array) -> tuple[Array, Array]:
        active, by_active = self.active_inputs(inputs), self.active_inputs(gradient)
        by_own, by_inputs = self.pull_back(active, by_active)
        if self.inputs is not None:
            by_inputs, by_moved = gradient.copy(), by_inputs
            by_inputs[:, self.columns(inputs.shape[1])] = by_moved
        n_inner = self.inner.n_all_values
        for place in range(n_inner + len(by_own), self.n_all_values):
            above, below = (self.nudged(place, step).transform(active) for step in (_STEP, -_STEP))
            by_own = np.append(by_own, ((above - below) * by_active).sum() / (2 * _STEP))
        return by_own, by_inputs

    def suited_to(self, columns: Sequence[Column], stretch: float = 1.0) -> Self:
        """The inner kernel suits the range that the transform gives the inputs."""
        suited = super().suited_to(columns, stretch)
        lows, highs = np.array([(column.low, column.high) for column in columns]).T
        within = np.random.default_rng(0).uniform(lows, highs, (_PROBES, len(columns)))
        moved = suited.transform_all(np.vstack([lows, highs, within]))
        ranges = zip(columns, moved.min(axis=0).tolist(), moved.max(axis=0).tolist(), strict=True)
        seen = [replace(column, low=low, high=high) for column, low, high in ranges]
        return suited.with_values(inner=self.inner.suited_to(seen, stretch))

    def diagonal(self, inputs: Array) -> Array:
        return self.inner.diagonal(self.transform_all(inputs))

    def accept(self, visitor: Visitor[Result]) -> Result:
        return visitor.transformed(self)

    def leaves(self) -> Iterator[Kernel]:
        yield from self.inner.leaves()
        yield self

    def map_leaves(self, change: Callable[[Any], Any]) -> Self:
        changed: Self = change(self.with_valid(inner=self.inner.map_leaves(change)))
        return changed

    @property
    def core(self) -> Kernel:
        return self.inner.core

    def embed(self, inputs: Array) -> Array:
        return self.inner.embed(self.transform_all(inputs))

    def with_core(self, core: Kernel) -> Kernel:
        return self.with_values(inner=self.inner.with_core(core))

    def pull_back_embedding(self, inputs: Array, gradient: Array) -> tuple[Array, Array]:
        by_inner = np.empty(0)
        if self.inner is not self.core:
            by_inner, gradient = self.inner.pull_back_embedding(self.transform_all(inputs), gradient)
        by_own, by_inputs = self.pull_back_all(inputs, gradient)
        return np.concatenate([by_inner, by_own]), by_inputs

    def with_amplitudes(self, absolute: bool) -> Kernel:
        return self.with_values(inner=self.inner.with_amplitudes(absolute))

    def finest_scales(self, longest: Array) -> Array:
        return self.inner.finest_scales(longest)

    def moved_inputs(self, n_inputs: int) -> list[int]:
        return list(self.columns(n_inputs))

    def own_traits(self) -> tuple[str, ...]:
        return (self.name(),)

    def label(self, words: Words) -> str:
        return self.inner.label(words)

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        return self.inner.describe(columns, words, part)

    def embedding_formula(self, column: int, cell: str) -> str | None:
        return None
