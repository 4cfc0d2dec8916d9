"""The pieces from which moves build kernels."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import mul

from kernelfit.data.columns import Column
from kernelfit.data.dataset import Dataset
from kernelfit.kernels import Category, Constant, Family, Kernel, Warp
from kernelfit.kernels.components import Components, View
from kernelfit.kernels.projection import Projection
from kernelfit.kernels.warp import evening_strength

# Beyond this, the levels of a category share one length scale.
_MOST_SEPARATE_LEVELS = 40


def projection(inner: Kernel, data: Dataset, view: View) -> Kernel:
    """The components are found once for each set of rows."""
    if (whole := view._replace(denoised=False)) not in data.memo:
        data.memo[whole] = Components.of(data.columns, data.sites, whole)
    if view not in data.memo:
        data.memo[view] = data.memo[whole].above_the_noise()
    return Projection(inner, components=data.memo[view])


class KernelKit:
    """Kernels over the inputs that vary, with typical values for their parameters. `stretch` scales their lengths."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.numeric = [j for j, column in enumerate(columns) if column.span > 0 and column.kind != "category"]
        self.categorical = [j for j, column in enumerate(columns) if column.kind == "category"]

    def over(self, family: Family, columns: list[int] | None = None, stretch: float = 1.0) -> Family:
        """The family over these inputs, or over all numeric ones."""
        columns = self.numeric if columns is None else columns
        inputs = None if len(columns) == len(self.columns) else tuple(j + 1 for j in columns)
        return family.with_values(inputs=inputs).suited_to(self.columns, stretch)

    def category(self, column: int, by_level: bool = False, stretch: float = 1.0) -> Family:
        levels = len(self.columns[column].levels)
        # Each further category multiplies in, so each must start out milder.
        kernel = self.over(Category(levels=levels), [column], stretch * math.sqrt(len(self.categorical)))
        separate = by_level and 2 < levels <= _MOST_SEPARATE_LEVELS
        return kernel.with_values(length_scale=(kernel.length_scale,) * levels) if separate else kernel

    def joint(self, family: Family, stretch: float = 1.0, by_level: bool = False) -> Kernel:
        """The family over all numeric inputs, times the categories."""
        factors: list[Kernel] = [self.over(family, stretch=stretch)] if self.numeric else []
        factors += [self.category(j, by_level) for j in self.categorical]
        return reduce(mul, factors) if factors else Constant(1.0)

    def warp(self, kernel: Kernel, data: Dataset) -> Warp | None:
        """Of every input with more than two values, starting from the warp that spreads them evenly."""
        graded = [j for j in self.numeric if len(set(data.sites[:, j].tolist())) > 2]
        if not graded:
            return None
        strengths = tuple(evening_strength(self.columns[j], data.sites[:, j]) for j in graded)
        inputs = None if len(graded) == len(self.columns) > 1 else tuple(j + 1 for j in graded)
        return Warp(kernel, inputs=inputs).with_values(strength=strengths).suited_to(self.columns)
