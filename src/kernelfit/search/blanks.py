"""A row with a blank input stands at its likeliest place, and counts for less by what the doubt about that costs."""

from dataclasses import replace

import numpy as np

from kernelfit.data.dataset import Dataset
from kernelfit.search.baseline import fit_baselines
from kernelfit.search.request import Scope
from kernelfit.search.subsets import representative

# The first fit takes the doubt for noise, and so trusts such rows too much.
_TURNS = 2
_LEAST_CERTAINTY = 1e-4


def with_certainty(scope: Scope) -> Dataset:
    """Each reading's own variance, as a share of that plus the curve's variance over the draws of its blanks."""
    table, gaps = scope.data, scope.data.gaps
    assert gaps is not None
    incomplete = gaps.points[table.rows]
    for _ in range(_TURNS):
        part = representative(table, scope.policy.search_sites, np.random.default_rng(scope.request.seed))
        process = fit_baselines(part, replace(scope, data=table))[0].solve(part).process
        noise, certainty = process.amplitude * process.likelihood.ridge, np.ones(table.n_readings)
        for rows in gaps.imputer.incomplete_blocks(incomplete):
            draws = gaps.imputer.draws(incomplete[rows])
            doubt = process.curve(np.vstack(list(draws))).reshape(len(draws), -1).var(axis=0)
            certainty[rows] = np.maximum(noise / (noise + doubt + 1e-300), _LEAST_CERTAINTY)
        table = replace(table, weights=certainty, certainty=certainty)
    return table
