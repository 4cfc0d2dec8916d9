"""Which rows are learned from, and which are scored, where a table has too many for all."""

from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data.dataset import Dataset

_CLUSTERS = 8
# The widest cluster is drawn from this share of the table.
_WIDEST = 1 / 16
# The share of the scored readings that is kept for those which a rough model misses most.
_HARDEST = 0.02


class Scored(NamedTuple):
    """Readings, ascending, and how many of the table's each stands for."""

    readings: Indices
    weights: Array


def representative(data: Dataset, size: int, generator: np.random.Generator) -> Dataset:
    """Sites half at random and half in clusters of every width, so that both long and short length scales show."""
    if data.n_sites <= size:
        return data
    if 2 * size > data.n_sites:
        # Most of a table has its close neighbours anyway, and clusters would only leave the rest of it thin.
        return data.keep_sites(generator.permutation(data.n_sites) < size)
    spans, each = np.ptp(data.sites, axis=0) + 1e-300, max(size // (2 * _CLUSTERS), 1)
    chosen = np.zeros(data.n_sites, dtype=bool)
    for reach in np.geomspace(each, max(_WIDEST * data.n_sites, each), _CLUSTERS).round().astype(int):
        offsets = (data.sites - data.sites[generator.integers(data.n_sites)]) / spans
        nearest = np.argpartition(np.einsum("ij,ij->i", offsets, offsets), reach)[:reach]
        chosen[generator.choice(np.sort(nearest), each, replace=False)] = True
    chosen[generator.choice(np.flatnonzero(~chosen), size - chosen.sum(), replace=False)] = True
    return data.keep_sites(chosen)


def scored_readings(wanted: Mask, fair: Mask, misses: Array, most: int, generator: np.random.Generator) -> Scored:
    """A stratified sample of the wanted readings: all that are hardest to predict, and of the rest fair ones.

    A plain sample would pass over a narrow feature that holds most of the squared error.
    """
    weights = wanted.astype(np.float64)
    if wanted.sum() > most or (wanted & ~fair).any():
        n_hardest = int(_HARDEST * min(most, wanted.sum())) + 1
        rest = wanted.copy()
        rest[np.argpartition(np.where(wanted, -misses, np.inf), n_hardest)[:n_hardest]] = False
        pool = np.flatnonzero(rest & fair if (rest & fair).any() else rest)
        drawn = generator.choice(pool, min(len(pool), most - n_hardest), replace=False)
        weights[rest] = 0.0
        weights[drawn] = rest.sum() / len(drawn)
    return Scored(np.flatnonzero(weights), weights[weights > 0])


def assign_folds(data: Dataset, count: int, generator: np.random.Generator) -> Indices:
    """For each site. Neighbours in the data set's order go to different folds, so each fold spans the data."""
    count = min(count, data.n_units)
    shuffled = generator.permuted(np.tile(np.arange(count), (-(-data.n_units // count), 1)), axis=1)
    return shuffled.ravel()[: data.n_units][data.units]
