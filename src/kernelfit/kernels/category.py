"""The kernel for a column of categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import mul
from typing import Any, Self

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.errors import InputError
from kernelfit.kernels import priors
from kernelfit.kernels.base import Kernel, Lister, Part
from kernelfit.kernels.family import fold
from kernelfit.kernels.gaussian import GaussianBase
from kernelfit.kernels.named import whole
from kernelfit.kernels.parameters import PerInput, each, learnable
from kernelfit.words import Words


@dataclass(frozen=True, kw_only=True)
class Category(GaussianBase):
    """k = 1 within a category, and exp(-(1/ℓₐ² + 1/ℓᵦ²) / 2) between categories a and b.

    `fit` and `solve` add one for each column of text.

    Parameters
    ----------
    levels : int
        The input holds codes from 0 to `levels` - 1. Any other code is an unseen category, taken to be as unusual
        as the most unusual known one.
    length_scale : float or sequence of float, optional
        With one for each level, a long one marks a typical category and a short one a category that goes its own way.
    inputs : sequence of int, optional
        The one input that holds the codes, counted from 1.

    Examples
    --------
    >>> kernelfit.kernel("category(levels=3)")([0], [0, 2]).round(3).tolist()
    [[1.0, 0.368]]
    """

    length_scale: PerInput = learnable(prior=priors.UNIT_FREE_SCALE)
    levels: int | None = None

    reads = "categories"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.levels is not None:
            self._set("levels", whole("levels", self.levels))

    def check(self, n_inputs: int) -> None:
        if self.levels is None or len(self.columns(n_inputs)) != 1:
            raise InputError("category_incomplete", kernel=str(self))
        if len(each(self.length_scale)) not in (1, self.levels):
            raise InputError("category_scales", kernel=str(self), levels=self.levels)

    def at_unit_scale(self) -> Self:
        return replace(super().at_unit_scale(), levels=None)

    def features(self, active: Array, origin: Array) -> Array:
        """The code, and 1 / ℓ² for it. Engines take r2 from these, at a cost that does not grow with the levels."""
        levels, reach = self.levels or 1, np.array(each(self.length_scale)) ** -2.0
        squares = np.append(np.broadcast_to(reach, levels), max(reach.max(), 1.0))
        codes = np.where((active[:, 0] >= 0) & (active[:, 0] < levels), active[:, 0], levels).astype(np.int64)
        return np.column_stack([codes, squares[codes]])

    def pull_back(self, active: Array, origin: Array, features: Array, gradient: Array) -> tuple[Array, Array]:
        codes, by_logs = features[:, 0].astype(np.int64), -2 * gradient[:, 1] * features[:, 1]
        by_scale = np.bincount(codes, by_logs, (self.levels or 1) + 1)[:-1].astype(np.float64)
        return fold(by_scale, self.length_scale), np.zeros_like(active)

    def coordinates(self, points: Array, origin: Array) -> Array:
        """Each level lies along an axis of its own."""
        codes, squares = self.features(self.active_inputs(points), origin).T
        corners = np.zeros((len(points), (self.levels or 1) + 1))
        corners[np.arange(len(points)), codes.astype(np.int64)] = np.sqrt(squares)
        return corners

    def typical(self, active: Sequence[Column], stretch: float) -> dict[str, Any]:
        return {"length_scale": 1.5 * stretch}

    def finest_active_scales(self) -> Array:
        return np.array([np.inf])

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        return words("shape_categories")

    def formula(self, new: Sequence[str], old: Sequence[str], listed: Lister) -> str:
        (j,) = self.columns(len(new))
        reaches = listed("1 / ℓ²", tuple((np.broadcast_to(each(self.length_scale), self.levels or 1) ** -2.0).tolist()))
        return f"IF({new[j]}={old[j]},1,EXP(-MIN((INDEX({reaches},{new[j]}+1)+INDEX({reaches},{old[j]}+1))/2,700)))"


def with_categories(kernel: Kernel, columns: Sequence[Column]) -> Kernel:
    """A user's kernel, kept to the numeric inputs and multiplied by a kernel for each column of categories."""
    numeric = tuple(j for j, column in enumerate(columns, start=1) if column.kind != "category")
    if len(numeric) == len(columns) or any(leaf.reads == "categories" for leaf in kernel.leaves()):
        return kernel
    factors = [Category(levels=len(c.levels), inputs=(j,)) for j, c in enumerate(columns, start=1) if j not in numeric]
    if not numeric:
        return reduce(mul, factors)
    restricted = kernel.map_leaves(lambda leaf: leaf.restricted_to(numeric))
    return restricted.with_core(reduce(mul, factors, restricted.core))
