"""Tables with many rows for each specimen: a curve that was read along some input, or repeated scans of a spectrum."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.columns import Column

# Either so many recipes with so many readings each, or so many of each. Fewer of both are a factorial design.
_LEAST_SIZES = ((6, 4), (3, 8))
_MOST_INPUTS, _COMPARED_ROWS = 100, 5000
# Scans come in sets of one size, which this share of the sets has, and differ by less than that share of the variance.
_LEAST_SETS, _MOST_SCANS, _USUAL_SHARE, _SCAN_VARIANCE = 5, 20, 0.7, 0.5


class Specimens(NamedTuple):
    along: int  # The input that each specimen is read along.
    recipe: tuple[int, ...]  # The inputs that stay the same meanwhile.
    of_site: Indices


def possible_specimens(columns: Sequence[Column], sites: Array) -> Iterator[Specimens]:
    """Recipes that differ only in categories are no sample of others to come."""
    varying = [j for j, column in enumerate(columns) if column.span > 0]
    numeric = [j for j in varying if columns[j].kind != "category"]
    if len(numeric) < 2 or len(varying) > _MOST_INPUTS:
        return
    ranks = {j: np.unique_inverse(sites[:, j]).inverse_indices for j in varying}
    # What takes too many values to be part of any recipe was logged on the way, as humidity is.
    settings = [j for j in varying if ranks[j].max() < len(sites) / _LEAST_SIZES[0][1]]
    logged, seen = [j for j in numeric if j not in settings], set()
    for along in [*logged[:1], *(j for j in numeric if j in settings)]:
        recipe = [j for j in settings if not _go_together(ranks[j], ranks[along])]
        recipe = _less_conditions(recipe, ranks)
        if set(recipe) & set(numeric) and tuple(recipe) not in seen:
            seen.add(tuple(recipe))
            counts = np.bincount(of_site := _groups(recipe, ranks))
            if any(len(counts) >= recipes and np.median(counts) >= readings for recipes, readings in _LEAST_SIZES):
                yield Specimens(along, tuple(recipe), of_site)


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
        is_scattered = 2 * n_rest < math.prod(int(ranks[other].max()) + 1 for other in rest)
        if is_scattered and count == n_rest * (ranks[j].max() + 1):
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
    usual = int(np.bincount(sizes).argmax())
    if len(sizes) < _LEAST_SETS or not 2 <= usual <= _MOST_SCANS or np.mean(sizes % usual == 0) < _USUAL_SHARE:
        return None
    # From each set's highest value, so that a constant stays exactly what it was. A blank takes the others' mean.
    order, starts = np.argsort(sets, kind="stable"), np.cumsum(sizes) - sizes
    highest = np.fmax.reduceat(points[order], starts)
    totals = np.add.reduceat(np.nan_to_num(points - highest[sets])[order], starts)
    counts = np.add.reduceat(~np.isnan(points)[order], starts, dtype=np.int64)
    # Samples whose values are alike by chance show as a larger set, and are left as they are.
    means = np.where((sizes <= usual)[sets, None], (highest + totals / np.maximum(counts, 1))[sets], points)
    shares = np.nanmean(np.square(points - means), axis=0) / (np.nanvar(points, axis=0) + 1e-300) * usual / (usual - 1)
    return means if 1e-20 < np.median(shares) < _SCAN_VARIANCE else None
