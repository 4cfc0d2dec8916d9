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
from kernelfit.search.members import Member, members_of_large, moved, refined, solvers_for
from kernelfit.search.outliers import screen
from kernelfit.search.request import Request, Scope
from kernelfit.search.rounds import Search
from kernelfit.search.stacking import by_evidence
from kernelfit.search.subsets import representative
from kernelfit.search.transforms import with_floor
from kernelfit.threads import single_threaded_blas


def fit(request: Request, data: Dataset, **effort: bool) -> tuple[Ensemble, Findings]:
    """`effort` sets fields of the policy, for a door that needs less than everything."""
    policy = replace(policies.POLICY, **effort)  # type: ignore[arg-type]
    if data.n_readings < policy.least_readings:
        raise InputError("too_few_rows", rows=data.n_readings)
    if not np.ptp(data.sites, axis=0).any():
        raise InputError("same_inputs")
    if data.n_units < 2:
        raise InputError("same_group")
    with single_threaded_blas(data.n_sites <= policy.search_sites):
        return _fit(Scope(request, policy, data))


def _fit(scope: Scope) -> tuple[Ensemble, Findings]:
    request, policy, table, generator = (
        scope.request,
        scope.policy,
        scope.data,
        np.random.default_rng(scope.request.seed),
    )
    is_nested = policy.is_nested(table)

    # Screen. Each subset lies within the one before, so the rows outside the first took no part in any learning.
    learning = representative(table, policy.n_learning_sites(table), generator)
    scope, misses = screen(scope, representative(learning, policy.n_baseline_sites(table), generator))
    data, baseline = scope.data, scope.baselines[0]
    learning = baseline.data if is_nested else learning.keep_readings(learning.among(data))

    # Propose and learn.
    part = representative(baseline.data, policy.search_sites, generator)
    search = Search(replace(scope, baselines=[moved(each, part) for each in scope.baselines]))
    fits = search.run()
    board = Leaderboard(fits, policy) if policy.validates or not is_nested else None
    finalists = fits[:1] if request.kernel is not None else fits if board is None else board.finalists()
    # The part may be too sparse to show fine structure that the baseline's kernel finds in more rows.
    may_add = request.kernel is None and part.n_sites < data.n_sites and search.is_solvable(baseline)
    if is_nested and may_add:
        finalists = [*(each for each in finalists if each.space is not baseline.space), baseline]
    finalists = refined(finalists, learning, prune=board is not None)

    # Predict held-out rows.
    held = None
    if is_nested:
        members = [Member(each, solvers_for(each, scope)[0], scope) for each in finalists]
        if board is not None:
            held = validation.by_relearning(finalists, replace(scope, baselines=search.baselines), misses)
    else:
        plain = next((each for each in fits if each.proposal.kernel.core == baseline.proposal.kernel.core), None)
        members = list(members_of_large(finalists, plain if may_add else None, scope))
        held = validation.by_solving(members, scope, learning, misses)

    # Stack, and condition.
    weights, calibration = by_evidence(evidence_of(finalists)), np.ones(len(members))
    if held is not None:
        weights, calibration = held.predictions.weights(held.evidence), held.predictions.calibration()
    scales = [member.fit.spec.likelihood.transform for member in members]
    if request.bounds is None and request.kernel is None:
        scales = with_floor(scales, data.measured, baseline.spec.likelihood.transform)
    order = [place for place in np.argsort(-weights, kind="stable") if weights[place]]
    processes = (members[place].solution.process.finished(float(calibration[place]), scales[place]) for place in order)
    ensemble = Ensemble(tuple(progress.track("finish", processes, len(order))), weights[order], data.n_units + 1.0)

    outliers = np.flatnonzero(~table.among(data))
    findings = Findings(
        coefficients=members[order[0]].solution if table.stream is None else None,
        suspects=tuple(np.sort(table.rows[outliers]).tolist()),
        added_warp=request.kernel is None or request.kernel is request.kernel.core,
        kept_positive=request.bounds is None and scales[0].lower is not None,
        distant_suspects=table.stream.n_rows - data.stream.n_rows if table.stream and data.stream else 0,
    )
    if board is None or held is None:
        return ensemble, findings
    predicted = held.predictions.stacked(held.folds, held.evidence_without, scales)
    ranking = board.ranking([member.fit for member in members], weights)
    return ensemble, replace(
        findings, validation=_in_table_order(table, held, predicted, ensemble, outliers), ranking=ranking
    )


def _in_table_order(
    table: Dataset, held: validation.HeldOut, predicted: Array, ensemble: Ensemble, outliers: Indices
) -> Validation:
    """An outlier took no part in the fit, so the model's own prediction of it is already held out. It is not scored."""
    data, (readings, weights) = held.predictions.data, held.predictions.scored
    rows, batches = data.rows[readings], None if data.batches is None else held.predictions.units
    scores = score(data.measured[readings], predicted, weights, batches)
    if len(outliers):
        expected = ensemble.predictive(table.points(outliers))
        predicted = np.hstack([predicted, [expected.mean, *expected.interval(0.95)]])
    return Validation.of(table.n_readings, np.append(rows, table.rows[outliers]), predicted, scores)
