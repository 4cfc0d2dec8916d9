"""A learned metric: distances along combinations of the inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.kernels import priors
from kernelfit.kernels.base import Part, number_text
from kernelfit.kernels.family import fold, typical_scales
from kernelfit.kernels.named import positive, real
from kernelfit.kernels.parameters import REAL, Parameter, PerInput, Role, each, learnable, one_or_each, setting
from kernelfit.kernels.transformed import Transformed
from kernelfit.words import Words

_SHOWN_ENTRIES = 9


@dataclass(frozen=True, kw_only=True)
class Metric(Transformed):
    """The inner kernel on (I + B)ᵀ z, where zⱼ = (xⱼ - centreⱼ) / ℓⱼ.

    With B a surface may vary quickly along one combination of the inputs and slowly along another.

    Parameters
    ----------
    inner : Kernel
    length_scale, centre : float or sequence of float, optional
        Of each input. `fit` learns the first and takes the second from the data. Elsewhere they are 1 and 0.
    mixing : sequence of float, optional
        B, row after row. Left out, it is zero.
    inputs : sequence of int, optional
        Which inputs are measured in this way, counted from 1. By default all.

    Examples
    --------
    >>> along_sum = kernelfit.kernel("metric(gaussian, mixing=[0, 0, 1, -1])")
    >>> along_sum([[1, 0]], [[0, 1], [0, 0]]).round(3).tolist()
    [[1.0, 0.607]]
    """

    length_scale: PerInput = learnable(prior=priors.LENGTH_SCALE, role=Role.DISTANCE)
    mixing: PerInput = learnable(constraint=REAL, prior=priors.MIXING)
    centre: PerInput = setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("length_scale", positive("length_scale", self.length_scale))
        self._set("mixing", real("mixing", self.mixing))
        self._set("centre", real("centre", self.centre))

    def parameters(self) -> dict[str, Parameter]:
        return {name: own for name, own in super().parameters().items() if name != "mixing" or self.mixing is not None}

    @property
    def n_values(self) -> int:
        return super().n_values - (self.mixing is None)

    def n_wanted(self, name: str, count: int) -> tuple[int, ...]:
        return (count**2,) if name == "mixing" else super().n_wanted(name, count)

    def typical(self, active: Sequence[Column], stretch: float) -> dict[str, Any]:
        centre = one_or_each([(column.low + column.high) / 2 for column in active])
        return {"length_scale": typical_scales(active, stretch), "centre": centre}

    def transform(self, active: Array) -> Array:
        scaled = self._scaled(active)
        return scaled if self.mixing is None else scaled @ self._matrix

    def pull_back(self, active: Array, gradient: Array) -> tuple[Array, Array]:
        scaled, by_scaled = self._scaled(active), gradient if self.mixing is None else gradient @ self._matrix.T
        by_scales = fold(-np.einsum("ij,ij->j", by_scaled, scaled), self.length_scale)
        by_mixing = np.empty(0) if self.mixing is None else (scaled.T @ gradient).ravel()
        return np.concatenate([by_scales, by_mixing]), by_scaled / each(self.length_scale)

    def finest_scales(self, longest: Array) -> Array:
        scales, active = longest.copy(), self.columns(len(longest))
        inner = self.inner.finest_scales(np.full(len(longest), np.inf))[active].min()
        reach = 1.0 if self.mixing is None else np.linalg.norm(self._matrix, axis=1) + 1e-300
        scales[active] = np.minimum(scales[active], inner * np.array(each(self.length_scale)) / reach)
        return scales

    def own_traits(self) -> tuple[str, ...]:
        return ("shared_scales" if self.mixing is None else self.name(),)

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        """The terms' length scales are in no input's units, so of several plain ones the first speaks for all."""
        first, *others = [leaf for leaf in self.inner.leaves() if leaf.reads == "numbers"] or [self.inner]
        is_plain = others and all(leaf.is_radial and not leaf.n_periods for leaf in (first, *others))
        return (first if is_plain else self.inner).describe(columns, words, part)

    def text(self, number: Callable[[float], str]) -> str:
        """Rounded for people, it leaves out a matrix that nobody would read."""
        if number is number_text or len(each(self.mixing)) <= _SHOWN_ENTRIES:
            return super().text(number)
        return f"{self.with_values(mixing=None).text(number)[:-1]}, mixing=[…])"

    def _scaled(self, active: Array) -> Array:
        return (active - each(self.centre, 0.0)) / each(self.length_scale)

    @cached_property
    def _matrix(self) -> Array:
        size = round(len(each(self.mixing)) ** 0.5)
        return np.eye(size) + np.reshape(each(self.mixing), (size, size))
