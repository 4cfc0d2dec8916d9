"""The one way from a table to a model, for every size and every door.

data set → screen for outliers → propose and learn models → predict held-out rows → stack → condition → model
"""

from dataclasses import replace

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array, Indices
from kernelfit.data.dataset import Dataset
from kernelfit.errors import InputError
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.fitted import Findings
from kernelfit.model.validation import Validation, score
from kernelfit.search import policy as policies
from kernelfit.search import validation
from kernelfit.search.leaderboard import Leaderboard, evidence_of
from kernelfit.search.members import Member, members_of_large, members_of_small
from kernelfit.search.outliers import screen
from kernelfit.search.request import Request, Scope
from kernelfit.search.rounds import Search
from kernelfit.search.stacking import by_evidence
from kernelfit.search.subsets import representative
from kernelfit.search.transforms import with_floor
from kernelfit.threads import single_threaded_blas


def fit(
    request: Request, table: Dataset, *, tries_every_move: bool = True, validates: bool = True
) -> tuple[Ensemble, Findings]:
    """The keywords are the policy's, for a door that needs less than everything."""
    policy = replace(policies.POLICY, tries_every_move=tries_every_move, validates=validates)
    _check(table, policy)
    generator = np.random.default_rng(request.seed)
    with single_threaded_blas(table.n_sites <= policy.search_sites):
        scope = screen(Scope(request, policy, table), generator)
        search = Search(scope, representative(scope.baseline.data, policy.search_sites, generator))
        search.run()
        # A large table is scored in any case, as its members are weighted by their scores.
        board = Leaderboard(search.ranked(), policy) if validates or not policy.is_nested(table) else None
        if policy.is_nested(table):
            members = members_of_small(search, board, scope)
            held = None if board is None else validation.by_relearning(members, scope, search.baselines[0])
        else:
            assert board is not None
            members = members_of_large(search, board, scope)
            held = validation.by_solving(members, scope)
        return _stack(members, held, board, scope, table)


def _check(table: Dataset, policy: policies.Policy) -> None:
    if table.n_readings < policy.least_readings:
        raise InputError("too_few_rows", rows=table.n_readings)
    if not np.ptp(table.sites, axis=0).any():
        raise InputError("same_inputs")
    if table.n_units < 2:
        raise InputError("same_group")


def _stack(
    members: list[Member], held: validation.HeldOut | None, board: Leaderboard | None, scope: Scope, table: Dataset
) -> tuple[Ensemble, Findings]:
    """Weighs the members, and conditions those that keep any weight."""
    request, data, fits = scope.request, scope.data, [member.fit for member in members]
    if held is None:
        weights, calibration = by_evidence(evidence_of(fits)), np.ones(len(members))
    else:
        weights, calibration = held.predictions.weights(held.evidence), held.predictions.calibration()
    scales = [fit.spec.likelihood.transform for fit in fits]
    if request.bounds is None and request.kernel is None:
        scales = with_floor(scales, data.measured, scope.baseline.spec.likelihood.transform)
    order = [place for place in np.argsort(-weights, kind="stable") if weights[place]]
    processes = (members[place].solution.process.finished(float(calibration[place]), scales[place]) for place in order)
    ensemble = Ensemble(tuple(progress.track("finish", processes, len(order))), weights[order], data.n_units + 1.0)

    outliers = np.flatnonzero(~table.among(data))
    findings = Findings(
        coefficients=members[order[0]].solution if table.stream is None else None,
        suspects=tuple(np.sort(table.rows[outliers]).tolist()),
        hides_warp=request.kernel is None or request.kernel is request.kernel.core,
        kept_positive=request.bounds is None and scales[0].lower is not None,
        distant_suspects=table.stream.n_rows - data.stream.n_rows if table.stream and data.stream else 0,
    )
    if board is None or held is None:
        return ensemble, findings
    predicted = held.predictions.stacked(held.folds, held.evidence_without, scales)
    scores = _in_table_order(table, held, predicted, ensemble, outliers)
    return ensemble, replace(findings, validation=scores, ranking=board.ranking(fits, weights))


def _in_table_order(
    table: Dataset, held: validation.HeldOut, predicted: Array, ensemble: Ensemble, outliers: Indices
) -> Validation:
    """An outlier took no part in the fit, so the model's own prediction of it is already held out. It is not scored."""
    data, (readings, weights) = held.predictions.data, held.predictions.scored
    batches = None if data.batches is None else held.predictions.units
    scores = score(data.measured[readings], predicted, weights, batches)
    if len(outliers):
        predicted = np.hstack([predicted, ensemble.predictive(table.points(outliers)).with_interval()])
    return Validation.of(table.n_readings, np.append(data.rows[readings], table.rows[outliers]), predicted, scores)
