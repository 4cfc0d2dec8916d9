"""The kernel for a column of categories."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kernelfit.arrays import Array
from kernelfit.errors import InputError
from kernelfit.kernels.family import each, fold, whole
from kernelfit.kernels.gaussian import Bell


@dataclass(frozen=True, kw_only=True)
class Category(Bell):
    """k = 1 within a category, and exp(-(1/ℓₐ² + 1/ℓᵦ²) / 2) between categories a and b.

    The input holds codes from 0 to `levels` - 1. With a `length_scale` for each level, a long one marks a
    typical category and a short one a category that goes its own way. Any other code is an unseen category,
    taken to be as unusual as the most unusual one seen.
    """

    levels: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.levels is not None:
            self._set("levels", whole("levels", self.levels))

    def check(self, n_inputs: int) -> None:
        if self.levels is None or len(self.columns(n_inputs)) != 1:
            raise InputError("category_incomplete", kernel=str(self))
        if len(each(self.length_scale)) not in (1, self.levels):
            raise InputError("category_scales", kernel=str(self), levels=self.levels)

    def shape(self) -> Self:
        return replace(super().shape(), levels=None)

    def features(self, seen: Array, origin: Array) -> Array:
        levels = self.levels or 1
        reach = 1 / np.array(each(self.length_scale))
        corners = np.append(np.broadcast_to(reach, levels), max(reach.max(), 1.0))
        codes = np.where((seen[:, 0] >= 0) & (seen[:, 0] < levels), seen[:, 0], levels).astype(np.int64)
        features = np.zeros((len(seen), levels + 1))
        features[np.arange(len(seen)), codes] = corners[codes]
        return features

    def pull_back(self, seen: Array, origin: Array, features: Array, gradient: Array) -> tuple[Array, Array]:
        by_scale = -np.einsum("ij,ij->j", gradient, features)[:-1]
        return fold(by_scale, self.length_scale), np.zeros_like(seen)
