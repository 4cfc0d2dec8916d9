"""A row with a blank input stands at its likeliest place, and counts for less by what the doubt about that costs."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.data.dataset import Dataset
from kernelfit.data.imputer import Imputer
from kernelfit.gp.learning import FURTHER_STEPS, MOST_STEPS
from kernelfit.gp.process import GaussianProcess
from kernelfit.search.baseline import fit_baselines
from kernelfit.search.request import Scope
from kernelfit.search.subsets import representative

# The first fit takes the doubt for noise, and so trusts such rows too much. Turns end when no share moves by a factor.
_MOST_TURNS, _SETTLED = 8, 1.3
_LEAST_CERTAINTY = 1e-6
# Blanks may lie outside an input's values, as n.d. does, if they are so many and their rows are this many standard
# errors off. That must then gain so much log likelihood.
_LEAST_BLANKS, _OFF, _CLEARLY, _MOST_TESTED = 3, 2.5, 6.0, 4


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


def with_telling_blanks(scope: Scope) -> tuple[Column, ...]:
    """The columns, with a range for the blanks of any whose readings show that they are not missing at random."""
    gaps, columns = scope.data.gaps, list(scope.data.columns)
    assert gaps is not None
    part = representative(scope.data, scope.policy.search_sites, np.random.default_rng(scope.request.seed))
    points = gaps.points[part.rows]
    blanks = np.isnan(points)
    numeric = [j for j in scope.kit.numeric if _LEAST_BLANKS <= blanks[:, j].sum() <= len(points) - 2 * _LEAST_BLANKS]
    if not numeric or scope.is_wide or part.n_units < 2 or not scope.request.likelihood.is_conjugate:
        return scope.data.columns
    fit = fit_baselines(part, scope)[0]

    def without(j: int, steps: int) -> GaussianProcess:
        rest = part.keep_readings(~blanks[:, j])
        return fit.continued(rest, steps).solve(rest).process

    def offness(j: int) -> float:
        misses = part.measured[blanks[:, j]] - without(j, 0).median(part.points(blanks[:, j]))
        return float(abs(misses.mean()) * np.sqrt(len(misses) - 1) / (misses.std() + 1e-300))

    for off, j in sorted(((offness(j), j) for j in numeric), reverse=True)[:_MOST_TESTED]:
        if off > _OFF:
            rows = without(j, MOST_STEPS), points[blanks[:, j]], part.measured[blanks[:, j]]
            bar = _log_likelihood(gaps.imputer, *rows) + _CLEARLY
            for within in _ranges_outside(columns[j]):
                told = [within if place == j else None for place in range(len(columns))]
                if (found := _log_likelihood(replace(gaps.imputer, blanks_within=told), *rows)) > bar:
                    bar, columns[j] = found, replace(columns[j], blanks_within=within)
    return tuple(columns)


def _ranges_outside(column: Column) -> list[tuple[float, float]]:
    """Near and far, on either side. An amount stays above zero."""
    low, high, floor = column.low, column.high, 0.0 if column.low >= 0 else -np.inf
    reaches = column.span * np.array([0.25, 0.5, 1.0])
    below = [(max(low - reach, floor), low) for reach in reaches.tolist()]
    return [*below, *((high, high + reach) for reach in reaches.tolist())]


def _log_likelihood(imputer: Imputer, process: GaussianProcess, points: Array, measured: Array) -> float:
    draws = imputer.draws(points)
    expected = process.predictive(np.vstack(list(draws)))
    densities = expected.log_density(np.tile(process.transform.forward(measured), len(draws)))
    return float(logsumexp(densities.reshape(len(draws), -1), axis=0).sum())
