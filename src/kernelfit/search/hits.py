"""Far readings in a sparse design, where the one success of a screen looks just like a wild value."""

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.columns import spans_of
from kernelfit.engines.metric import squared_distances
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.hits import Hit
from kernelfit.search.request import Scope

# As a share of the ranges: a site with no other this close has no neighbour.
_ALONE = 0.1
# More far readings than this are what the noise is like.
_MOST_HITS = 3
# A hit reaches this share of the way to the nearest site. Its own error is at least the second share of its height.
_REACH, _LEAST_ERROR = 0.7, 0.05


def isolation(scope: Scope, sites: Indices) -> Array:
    """The distance from each to the nearest other site, or zero if it has a neighbour. Another category is 1 away."""
    data, kit = scope.data, scope.kit
    if not scope.is_table or scope.policy.is_dense(data):
        return np.zeros(len(sites))
    scaled = data.sites[:, kit.numeric] / spans_of(data.columns)[kit.numeric]
    squares = squared_distances(scaled[sites], scaled) if kit.numeric else np.zeros((len(sites), data.n_sites))
    for j in kit.categorical:
        squares += data.sites[sites, j, None] != data.sites[:, j]
    squares[np.arange(len(sites)), sites] = np.inf
    nearest = np.sqrt(squares.min(axis=1).clip(0))
    return np.where(nearest > _ALONE, nearest, 0.0)


def hits(scope: Scope, wild: Indices, ensemble: Ensemble) -> dict[int, Hit]:
    """Among the readings that count as wild, by their place."""
    data = scope.data
    if not 0 < len(np.unique(data.site_of[wild])) <= _MOST_HITS:
        return {}
    if not (distances := isolation(scope, data.site_of[wild])).any():
        return {}
    is_category = np.array([column.kind == "category" for column in data.columns])
    expected, found = ensemble.predictive(data.points(wild)), {}
    noises = expected.std(noise=True) ** 2 - expected.std(noise=False) ** 2
    for reading, distance, mean, noise in zip(wild.tolist(), distances, expected.mean, noises, strict=True):
        site, value = data.site_of[reading], float(data.measured[reading])
        if distance and data.counts[site] == 1:
            widths = np.where(is_category, 0.5, _REACH * distance * spans_of(data.columns))
            found[reading] = Hit(data.sites[site], widths, value, max(noise, (_LEAST_ERROR * (value - mean)) ** 2))
    return found
