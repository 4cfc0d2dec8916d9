"""The ensemble's held-out predictions as scores, with and without the rows that were set aside."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.dataset import Dataset
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.findings import Findings
from kernelfit.model.validation import Scores, Validation, score
from kernelfit.search.subsets import Scored

# The readings go against a stated direction if keeping it multiplies the error by more than this.
_FIGHTS = 1.5


class Stacked(NamedTuple):
    """The mean and the 95% interval of some readings of the data, which is the table less its suspects."""

    data: Dataset
    scored: Scored
    predicted: Array


def with_scores(findings: Findings, table: Dataset, stacked: Stacked, ensemble: Ensemble) -> Findings:
    """A suspect took no part in the fit, so the model's own prediction of it is already held out."""
    reading_of = np.argsort(table.rows)
    readings, weights = reading_of[stacked.data.rows[stacked.scored.readings]], stacked.scored.weights
    predicted = stacked.predicted
    scores = _scores(table, readings, predicted, weights)
    if ensemble.direction is not None:
        points, free = table.points(readings), scores
        predicted = predicted + ensemble.mean(points) - replace(ensemble, direction=None).mean(points)
        scores = _scores(table, readings, predicted, weights)
        findings = replace(findings, fights_direction=scores.rmse > _FIGHTS * free.rmse)
    with_suspects = None
    if len(suspects := reading_of[list(findings.suspects)]):
        predicted = np.hstack([predicted, ensemble.predictive(table.points(suspects)).with_interval()])
        readings, weights = np.append(readings, suspects), np.append(weights, np.ones(len(suspects)))
        with_suspects = _scores(table, readings, predicted, weights)
    validation = Validation.of(table.n_readings, table.rows[readings], predicted, scores)
    return replace(findings, validation=replace(validation, scores_all=with_suspects))


def _scores(table: Dataset, readings: Indices, predicted: Array, weights: Array) -> Scores:
    batches = None if table.batches is None else table.units[table.site_of[readings]]
    censored = None if table.censored is None else table.censored[readings]
    return score(table.measured[readings], predicted, weights, batches, censored)
