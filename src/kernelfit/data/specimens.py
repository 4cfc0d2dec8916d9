"""Tables with many rows for each specimen: a curve that was read along some input, or repeated scans of a spectrum."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.columns import Column

# Either so many recipes with so many readings each, or so many of each. Fewer of both are a factorial design, unless
# the recipes are scattered.
_LEAST_SIZES, _LEAST_SCATTERED = ((6, 4), (3, 8)), (3, 3)
_MOST_INPUTS, _COMPARED_ROWS = 100, 5000
# Where scans are repeated, this share of the rows has the same target as another. Fewer sets than that are standards.
_SHARED_TARGETS, _LEAST_SETS, _MOST_SCANS = 0.7, 8, 20


class Specimens(NamedTuple):
    along: int  # The input that each specimen is read along.
    recipe: tuple[int, ...]  # The inputs that stay the same meanwhile.
    of_site: Indices
    is_scattered: bool

    @property
    def may_fit_by_luck(self) -> bool:
        """Whether a plane through the recipes leaves at most two degrees of freedom to show a specimen's own error."""
        return self.is_scattered and bool(self.of_site.max() < len(self.recipe) + 3)


def possible_specimens(columns: Sequence[Column], sites: Array, order: Indices) -> Iterator[Specimens]:
    """`order` lists the sites as the table does. Recipes that differ only in categories are no sample of others."""
    varying = [j for j, column in enumerate(columns) if column.span > 0]
    numeric = [j for j in varying if columns[j].kind != "category"]
    if len(numeric) < 2 or len(varying) > _MOST_INPUTS:
        return
    ranks = {j: np.unique_inverse(sites[:, j]).inverse_indices for j in varying}
    # What takes too many values to be part of any recipe was logged on the way, as humidity is.
    settings = [j for j in varying if ranks[j].max() < len(sites) / _LEAST_SCATTERED[1]]
    logged, seen = [j for j in numeric if j not in settings], set()
    for along in [*logged[:1], *(j for j in numeric if j in settings)]:
        recipe = [j for j in settings if not _go_together(ranks[j], ranks[along])]
        recipe = _less_conditions(recipe, ranks)
        if not set(recipe) & set(numeric) or tuple(recipe) in seen:
            continue
        seen.add(tuple(recipe))
        counts = np.bincount(of_site := _groups(recipe, ranks))
        is_scattered = _are_scattered(len(counts), recipe, ranks)
        # Runs with settings of their own, in no order, are independent ones at some levels of a factor.
        if along in logged and not is_scattered and np.count_nonzero(np.diff(of_site[order])) >= 2 * len(counts):
            continue
        # Nor is a grid that is as fine across as along a set of curves.
        if not is_scattered and len(recipe) > 1 and ranks[along].max() <= min(ranks[j].max() for j in recipe):
            continue
        sizes = [_LEAST_SCATTERED] if is_scattered else _LEAST_SIZES
        if any(len(counts) >= recipes and np.median(counts) >= readings for recipes, readings in sizes):
            yield Specimens(along, tuple(recipe), of_site, is_scattered)


def _are_scattered(count: int, inputs: list[int], ranks: dict[int, Indices]) -> bool:
    """Whether so many recipes are far from every combination of the inputs' values."""
    return 2 * count < math.prod(int(ranks[j].max()) + 1 for j in inputs)


def _go_together(first: Indices, second: Indices) -> bool:
    """As T and 1000 / T do."""
    first, second = first[:_COMPARED_ROWS], second[:_COMPARED_ROWS]
    return bool(np.array_equal(first, second) or not np.ptp(first + second))


def _less_conditions(recipe: list[int], ranks: dict[int, Indices]) -> list[int]:
    """An input at whose every level each of some scattered recipes was read, as a frequency is, is no part of them."""
    count = _groups(recipe, ranks).max() + 1 if len(recipe) > 2 else 0
    for j in recipe if 0 < count <= len(ranks[recipe[0]]) / 2 else ():
        rest = [other for other in recipe if other != j]
        n_rest = _groups(rest, ranks).max() + 1
        if _are_scattered(n_rest, rest, ranks) and count == n_rest * (ranks[j].max() + 1):
            return _less_conditions(rest, ranks)
    return recipe


def _groups(inputs: list[int], ranks: dict[int, Indices]) -> Indices:
    """With a random whole number for each value of each input, a row's sum stands for the row."""
    generator = np.random.default_rng(0)
    keys = sum(generator.integers(2**62 // _MOST_INPUTS, size=ranks[j].max() + 1)[ranks[j]] for j in inputs)
    return np.unique_inverse(keys).inverse_indices


def averaged_scans(points: Array, measured: Array) -> Array | None:
    """Each spectrum as the mean of those that share its reference value, if the table evidently repeats its scans."""
    _, sets, sizes = np.unique(measured, return_inverse=True, return_counts=True)
    if len(sizes) < _LEAST_SETS or np.mean(sizes[sets] > 1) < _SHARED_TARGETS or np.median(sizes) > _MOST_SCANS:
        return None
    filled = np.where(np.isnan(points), np.nanmean(points, axis=0), points)
    scaled = (filled - filled.mean(axis=0)) / (filled.std(axis=0) + 1e-300)
    samples = _samples(scaled, sets)
    if np.mean((sizes := np.bincount(samples))[samples] > 1) < _SHARED_TARGETS:
        return None
    # From each sample's highest value, so that a constant stays exactly what it was. A blank takes the others' mean.
    order, starts = np.argsort(samples, kind="stable"), np.cumsum(sizes) - sizes
    highest = np.fmax.reduceat(points[order], starts)
    totals = np.add.reduceat(np.nan_to_num(points - highest[samples])[order], starts)
    counts = np.add.reduceat(~np.isnan(points)[order], starts, dtype=np.int64)
    means = (highest + totals / np.maximum(counts, 1))[samples]
    return None if np.array_equal(means, points) else means


def _samples(scaled: Array, sets: Indices) -> Indices:
    """Rows of one set that are more alike than rows of different sets usually are at their closest.

    Samples whose reference values agree by chance, or by rounding, are not.
    """
    from scipy.sparse.csgraph import connected_components

    sizes = np.einsum("ij,ij->i", scaled, scaled)
    squares, is_same = sizes[:, None] + sizes - 2 * scaled @ scaled.T, sets[:, None] == sets
    nearest = np.median(np.where(is_same, np.inf, squares).min(axis=1))
    return np.asarray(connected_components(is_same & (squares < nearest))[1])
