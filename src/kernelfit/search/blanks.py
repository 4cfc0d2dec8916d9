"""A row with a blank input stands at its likeliest place, and counts for less by what the doubt about that costs."""

from dataclasses import replace

import numpy as np

from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FURTHER_STEPS
from kernelfit.search.baseline import fit_baselines
from kernelfit.search.request import Scope
from kernelfit.search.subsets import representative

# The first fit takes the doubt for noise, and so trusts such rows too much. Turns end when no share moves by a factor.
_MOST_TURNS, _SETTLED = 8, 1.3
_LEAST_CERTAINTY = 1e-6


def with_certainty(scope: Scope) -> Dataset:
    """Each reading's own variance, as a share of that plus the curve's variance over the draws of its blanks."""
    table, gaps = scope.data, scope.data.gaps
    assert gaps is not None
    part = representative(table, scope.policy.search_sites, np.random.default_rng(scope.request.seed))
    fit, incomplete = fit_baselines(part, scope)[0], gaps.points[table.rows]
    # Later turns only lower the noise, so the doubt is worked out once.
    process, doubts = fit.solve(part).process, np.zeros(table.n_readings)
    for rows in gaps.imputer.incomplete_blocks(incomplete):
        draws = gaps.imputer.draws(incomplete[rows])
        doubts[rows] = process.curve(np.vstack(list(draws))).reshape(len(draws), -1).var(axis=0)
    certainty, is_learned = np.ones(table.n_readings), table.among(part)
    for _ in range(_MOST_TURNS):
        noise = fit.best.amplitude * fit.spec.likelihood.ridge + process.amplitude * process.likelihood.known + 1e-300
        certainty, last = np.maximum(noise / (noise + doubts), _LEAST_CERTAINTY), certainty
        if np.abs(np.log(certainty / last)).max() < np.log(_SETTLED):
            break
        fit = fit.continued(replace(part, weights=certainty[is_learned]), FURTHER_STEPS)
    return replace(table, weights=certainty, certainty=certainty)
