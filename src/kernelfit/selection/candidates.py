"""The kernels that the search compares."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import mul

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels import (
    Category,
    Constant,
    Exponential,
    Family,
    Gaussian,
    Kernel,
    Linear,
    Matern,
    Periodic,
    Polynomial,
)
from kernelfit.kernels.matern import Whittle
from kernelfit.model.columns import Column
from kernelfit.selection.periods import joint_periods, periods
from kernelfit.selection.recipe import Recipe, typical, values_of

FLAT = Recipe(Constant(1.0), kept=frozenset({(0, "value")}))

# The kernel that is built input by input costs one evaluation for each.
_MOST_SEPARATE_INPUTS = 16
# Beyond this, the levels of a category share one length scale.
_MOST_SEPARATE_LEVELS = 40


class Candidates:
    """Kernels over the inputs that vary, with typical values for their parameters."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        varying = [j for j, column in enumerate(columns) if column.span > 0]
        self.numeric = [j for j in varying if columns[j].kind != "category"]
        self.categorical = [j for j, column in enumerate(columns) if column.kind == "category"]

    def pilot(self) -> Kernel:
        return self._joint(Matern(nu=2.5))

    def closest_rivals(self) -> list[Kernel]:
        separate = 1 < len(self.numeric) + len(self.categorical) <= _MOST_SEPARATE_INPUTS
        return ([self._by_input()] if separate else []) + [self._joint(Gaussian())] * bool(self.numeric)

    def rivals(self, interpolating: bool) -> list[Kernel]:
        """A polynomial cannot pass through every point, as a ridge of zero asks."""
        found = [*self.closest_rivals(), self._joint(Matern(nu=1.5)), self._joint(Exponential())]
        if self.categorical:
            found.append(self._joint(Matern(nu=2.5), by_level=True))
        if self.numeric:
            line = self._over(Linear())
            found += [
                sum((self._category(j) for j in self.categorical), line),
                self._joint(Polynomial(degree=2)),
                self._joint(Matern(nu=2.5)) + 1.0 * line,
                self._joint(Gaussian(), 1.5) + 0.1 * self._joint(Matern(nu=1.5), 0.2),
            ]
        if 0 < len(self.numeric) <= 3:
            found.append(self._joint(Polynomial(degree=3)))
        if interpolating:
            found = [each for each in found if any(isinstance(leaf, Whittle | Gaussian) for leaf in each.leaves())]
        return [kernel for kernel in dict.fromkeys(found) if kernel != self.pilot()]

    def cyclic(self, pilot: Kernel, sites: Array, means: Array) -> list[list[Kernel]]:
        """Forms of kernel with cycles, each in several versions that differ in their periods."""
        if not self.numeric:
            return []
        spans = np.array([self._columns[j].span for j in self.numeric])
        leading = [self.numeric[j] for j in np.argsort(values_of(pilot)[: len(spans)] / spans)[:2]]
        trend = self._joint(Matern(nu=2.5), 2.0)
        singles: list[Family] = []
        forms: list[list[Kernel]] = []
        for column in leading:
            for guess in periods(sites[:, column], means):
                # Beside other inputs, two or three bends are far more often a plain curve than a cycle.
                if len(self._columns) > 1 and max(guess) > self._columns[column].span / 3.5:
                    continue
                cycles = [self._over(Periodic(period=period), [column]) for period in guess]
                if len(cycles) == 1:
                    singles += cycles
                else:
                    forms.append([trend + 1.0 * cycles[0] + 1.0 * cycles[1]])
                    forms.append([trend + 1.0 * cycles[0] + 1.0 * cycles[1] + 0.1 * self._brief(cycles[0])])
        if singles:
            forms += [
                list(versions) for versions in zip(*(self._around(cycle, trend) for cycle in singles), strict=True)
            ]
        if len(leading) == 2 and (both := joint_periods(sites[:, sorted(leading)], means)):
            forms.append([self._over(Periodic(period=both), sorted(leading)) + 0.1 * trend])
        return forms

    def _over(self, family: Family, columns: list[int] | None = None, stretch: float = 1.0) -> Family:
        columns = self.numeric if columns is None else columns
        inputs = None if len(columns) == len(self._columns) else tuple(j + 1 for j in columns)
        return typical(replace(family, inputs=inputs), self._columns, stretch)

    def _category(self, column: int, by_level: bool = False, stretch: float = 1.0) -> Family:
        levels = len(self._columns[column].levels)
        scale = 1.5 * stretch * math.sqrt(len(self.categorical))
        separate = by_level and 2 < levels <= _MOST_SEPARATE_LEVELS
        return Category(levels=levels, inputs=(column + 1,), length_scale=(scale,) * levels if separate else scale)

    def _joint(self, family: Family, stretch: float = 1.0, by_level: bool = False) -> Kernel:
        """The family over all numeric inputs, times the categories."""
        factors: list[Kernel] = [self._over(family, stretch=stretch)] if self.numeric else []
        factors += [self._category(j, by_level) for j in self.categorical]
        return reduce(mul, factors) if factors else FLAT.kernel

    def _by_input(self) -> Kernel:
        """Π (1 + aⱼ kⱼ): each input's own effect, and interactions that fade with their order."""
        singles = [self._over(Matern(nu=2.5), [j], 1.5) for j in self.numeric]
        singles += [self._category(j, stretch=0.3) for j in self.categorical]
        return reduce(mul, (1 + min(2 / len(singles), 0.5) * single for single in singles))

    def _around(self, cycle: Family, trend: Kernel) -> list[Kernel]:
        """The forms of kernel that hold one cycle."""
        drifting, brief = cycle * self._joint(Gaussian(), 4.0), self._brief(cycle)
        if len(self._columns) > 1:
            return [trend + 1.0 * cycle, trend + 0.3 * drifting + 0.03 * brief]
        # A stationary trend falls back to the mean, so a series that keeps growing needs a polynomial under it.
        return [
            cycle,
            self._over(Linear()) + 1.0 * cycle,
            self._over(Linear()) + 0.3 * drifting + 0.03 * brief,
            self._over(Polynomial(degree=2)) + 0.03 * self._joint(Matern(nu=2.5), 0.3) + 0.3 * drifting + 0.03 * brief,
            trend + 0.3 * cycle * self._joint(Matern(nu=1.5), 0.5),
        ]

    def _brief(self, cycle: Family) -> Kernel:
        """Departures from a cycle that last about as long as one turn of it."""
        (column,) = cycle.columns(len(self._columns))
        return self._over(Matern(nu=1.5, length_scale=cycle.parameters()["period"][0] / 2), [column])


def with_found_periods(recipe: Recipe, sites: Array, means: Array) -> list[Recipe]:
    """Versions of a user's recipe whose left-out periods are those that the data suggests."""
    leaves = list(recipe.kernel.leaves())
    open_leaves = [
        leaf for n, leaf in enumerate(leaves) if isinstance(leaf, Periodic) and (n, "period") not in recipe.kept
    ]
    if not open_leaves:
        return [recipe]
    columns = open_leaves[0].columns(sites.shape[1])
    found = [periods(sites[:, j], means) or [(2 * float(np.ptp(sites[:, j]) or 1.0),)] for j in columns]
    # Each option holds, for each periodic leaf, a period for each of its inputs.
    options: list[list[tuple[float, ...]]] = [[tuple(guesses[0][0] for guesses in found)]]
    if len(columns) == 1:
        options = [[(period,) for period in guess] for guess in found[0]]
    if (
        len(columns) == 2
        and np.ptp(sites[:, columns], axis=0).all()
        and (both := joint_periods(sites[:, columns], means))
    ):
        options.append([both])
    options += [[tuple(factor * float(np.ptp(sites[:, j]) or 1.0) for j in columns)] for factor in (1.0, 0.7, 0.5)]
    versions = []
    for option in options:
        chosen = {
            id(leaf): replace(leaf, period=each if len(each) > 1 else each[0])
            for leaf, each in zip(open_leaves, option * len(open_leaves), strict=False)
            if leaf.inputs == open_leaves[0].inputs
        }
        versions.append(replace(recipe, kernel=recipe.kernel.map_leaves(partial(_swapped, chosen))))
    return versions


def _swapped(replacements: Mapping[int, Kernel], leaf: Kernel) -> Kernel:
    return replacements.get(id(leaf), leaf)
