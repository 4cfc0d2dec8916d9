"""Tables with one curve for each specimen: a few recipes, each read at many values of one more input."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.columns import Column

_LEAST_RECIPES, _LEAST_READINGS, _MOST_INPUTS = 3, 4, 100


class Specimens(NamedTuple):
    along: int  # The input that each specimen is read along.
    recipe: tuple[int, ...]  # The inputs that stay the same meanwhile.
    of_site: Indices


def specimens_of(columns: Sequence[Column], sites: Array) -> Specimens | None:
    """Recipes that differ only in categories are no sample of others to come, and a square grid has no direction."""
    varying = [j for j, column in enumerate(columns) if column.span > 0]
    numeric = [j for j in varying if columns[j].kind != "category"]
    if len(numeric) < 2 or len(varying) > _MOST_INPUTS:
        return None
    keys = _keys(sites[:, varying])
    rests = {j: keys.sum(axis=1) - keys[:, varying.index(j)] for j in numeric}
    counts = {j: np.unique_counts(rest).counts for j, rest in rests.items()}
    along, second, *_ = sorted(numeric, key=lambda j: len(counts[j]))
    is_read_often = np.median(counts[along]) >= _LEAST_READINGS
    if not (is_read_often and _LEAST_RECIPES <= len(counts[along]) < len(counts[second])):
        return None
    return Specimens(along, tuple(j for j in varying if j != along), np.unique_inverse(rests[along]).inverse_indices)


def _keys(sites: Array) -> Indices:
    """A random whole number for each value of each input, so that a row's sum stands for the row."""
    generator, keys = np.random.default_rng(0), np.empty(sites.shape, dtype=np.int64)
    for j, column in enumerate(sites.T):
        distinct, places = np.unique(column, return_inverse=True)
        keys[:, j] = generator.integers(2**62 // sites.shape[1], size=len(distinct))[places]
    return keys
