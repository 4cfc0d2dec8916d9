"""Whether a table's scores would flatter it if its specimens were not held out whole, and the rows to refit it on."""

from dataclasses import replace
from itertools import islice

import numpy as np

from kernelfit.arrays import Indices, Mask, number_rows
from kernelfit.data.dataset import Dataset
from kernelfit.data.specimens import Specimens, possible_specimens
from kernelfit.search.request import Scope

# Specimens count as such where a whole new one is predicted this many times worse than a new reading.
FLATTERS = 1.5
# And by this share of the target's spread. On the grid of a simulation the ratio is large, and both errors are nothing.
_MATTERS = 0.02
_MOST_TRIED, _TRIED_READINGS = 3, 12
# More readings of each than this say little more about a new recipe.
_USEFUL_READINGS = 12


def specimens_in(scope: Scope, table: Dataset) -> Specimens | None:
    """Of the ways to read the table, that in which a specimen is hardest to predict."""
    if table.batches is not None or table.stream is not None or not scope.is_table:
        return None
    order = table.site_of[np.argsort(table.rows)]
    ways = [
        _whole_again(way, table) for way in islice(possible_specimens(table.columns, table.sites, order), _MOST_TRIED)
    ]
    ratio, found = max(((_ratio(scope, way), way) for way in ways), key=lambda pair: pair[0], default=(0.0, None))
    return found if ratio > FLATTERS else next((way for way in ways if way.may_fit_by_luck), None)


def _whole_again(way: Specimens, table: Dataset) -> Specimens:
    """A row with a blank in its recipe belongs to the specimen that agrees with the rest of it, if just one does."""
    if table.gaps is None:
        return way
    recipes, of_site = np.empty((table.n_sites, len(way.recipe))), way.of_site.copy()
    recipes[table.site_of] = table.gaps.points[table.rows][:, way.recipe]
    complete = np.flatnonzero(~np.isnan(recipes).any(axis=1))
    firsts = complete[np.unique(of_site[complete], return_index=True)[1]]
    for site in np.setdiff1d(np.arange(table.n_sites), complete).tolist():
        if len(alike := firsts[((recipes[firsts] == recipes[site]) | np.isnan(recipes[site])).all(axis=1)]) == 1:
            of_site[site] = of_site[alike[0]]
    return way._replace(of_site=np.unique_inverse(of_site).inverse_indices)


def by_specimen(scope: Scope, table: Dataset, found: Specimens) -> Dataset:
    """The rows that were not set aside, each specimen as a batch, and of a large table only some of each."""
    grouped = replace(table, batches=found.of_site).keep_readings(table.among(scope.data))
    grouped, policy = replace(grouped, weights=scope.data.weights), scope.policy
    assert grouped.batches is not None
    each = max(policy.search_sites // grouped.n_units, min(_USEFUL_READINGS, policy.nested_sites // grouped.n_units), 2)
    return grouped if policy.is_nested(grouped) else grouped.keep_sites(_some_of_each(grouped.batches, each))


def _ratio(scope: Scope, way: Specimens) -> float:
    fit, rows = scope.baseline, scope.baseline.data
    if rows.n_sites < scope.data.n_sites:
        # The baseline's sample has too few readings of any one specimen.
        groups = number_rows(scope.data.sites[:, way.recipe])
        count = scope.policy.search_sites // _TRIED_READINGS
        is_chosen = np.random.default_rng(0).permutation(groups.max() + 1)[groups] < count
        rows = scope.data.keep_sites(is_chosen & _some_of_each(groups, _TRIED_READINGS))
        fit = fit.continued(rows)
    solution, sites = fit.solve(rows, "dense"), np.arange(rows.n_sites)
    means = solution.system.sites.summary.means
    by_reading, by_whole = (
        float(np.std(means - solution.system.held_out(solution.posterior, sites, groups)[0]))
        for groups in (None, number_rows(rows.sites[:, way.recipe]))
    )
    return by_whole / (by_reading + 1e-300) if by_whole > _MATTERS * means.std() else 0.0


def _some_of_each(groups: Indices, count: int) -> Mask:
    order = np.lexsort((np.random.default_rng(0).random(len(groups)), groups))
    places = np.empty(len(groups), dtype=np.int64)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places < count
