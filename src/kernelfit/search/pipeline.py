"""The one way from a table to a model, for every size and every door.

data set → screen for outliers → propose and learn models → predict held-out rows → stack → condition → model
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.data.specimens import Specimens
from kernelfit.data.ties import Ties
from kernelfit.gp.learning import FittedGP
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.findings import Findings
from kernelfit.model.recipes import KnownRecipes
from kernelfit.search import features, large, log_inputs, validation
from kernelfit.search import policy as policies
from kernelfit.search.adaptive import adaptive_rivals, is_sharp
from kernelfit.search.assembly import Assembly, with_direction
from kernelfit.search.backtest import backtest, is_in_time
from kernelfit.search.blanks import with_certainty
from kernelfit.search.hits import hits
from kernelfit.search.leaderboard import Leaderboard, evidence_of
from kernelfit.search.members import BaseLearner, finalists_of, members_of_large, members_of_small
from kernelfit.search.outliers import screen
from kernelfit.search.request import Request, Scope
from kernelfit.search.resolution import with_least_errors
from kernelfit.search.rounds import Search
from kernelfit.search.scoring import Stacked, with_scores
from kernelfit.search.specimens import FLATTERS, by_specimen, specimens_in
from kernelfit.search.stacking import by_evidence
from kernelfit.search.structure import carries_on, shares_structure
from kernelfit.search.subsets import representative
from kernelfit.search.transforms import has_evident_floor, with_floor
from kernelfit.threads import single_threaded_blas

# The share of the greatest weight from which a model of the inputs leads one of their principal components.
_LEADING_SHARE = 0.2


def fit(
    request: Request, table: Dataset, *, tries_every_move: bool = True, validates: bool = True
) -> tuple[Ensemble, Findings]:
    """The keywords are the policy's, for a door that needs less than everything."""
    policy = replace(policies.POLICY, tries_every_move=tries_every_move, validates=validates)
    request = request.suited_to(table, policy)
    prepared = log_inputs.logged(table, request.log_inputs) if request.log_inputs else table
    if request.kernel is None:
        prepared = _passing_over(prepared, Ties.of(table.columns, table.sites).copied)
    is_raw = Scope(request, policy, prepared).may_adapt and prepared.errors is None and prepared.censored is None
    prepared, step = with_least_errors(prepared) if is_raw else (prepared, 0.0)
    with single_threaded_blas(table.n_sites <= policy.search_sites):
        prepared = prepared if prepared.gaps is None else with_certainty(Scope(request, policy, prepared))
        outcome = _fit(Scope(request, policy, prepared), prepared)
        ensemble, findings = _in_users_terms(outcome, table)
        if not request.keeps_noise and (found := specimens_in(outcome.scope, prepared)):
            if request.kernel is not None:
                findings = replace(findings, has_specimens=True)
            elif request.solver in ("auto", "dense"):
                ensemble, findings = _for_new_recipes(outcome, (ensemble, findings), found, table)
    return ensemble, replace(findings, rounding=step, blanks=table.gaps and np.isnan(table.gaps.points))


class Outcome(NamedTuple):
    ensemble: Ensemble
    findings: Findings
    stacked: Stacked | None  # The ensemble's held-out prediction.
    scope: Scope
    table: Dataset


def _in_users_terms(outcome: Outcome, table: Dataset) -> tuple[Ensemble, Findings]:
    ensemble, findings, stacked, scope, prepared = outcome
    request, table = scope.request, replace(table, batches=prepared.batches)
    if request.log_inputs:
        ensemble, findings = log_inputs.restored(ensemble, findings, table, request.log_inputs)
    if request.direction:
        ensemble = with_direction(ensemble, request.direction, table)
    return ensemble, findings if stacked is None else with_scores(findings, table, stacked, ensemble)


def _for_new_recipes(
    plain: Outcome, answer: tuple[Ensemble, Findings], found: Specimens, table: Dataset
) -> tuple[Ensemble, Findings]:
    """The table again, with each specimen as a batch. The plain ensemble stays, for the recipes that were measured."""
    scope = plain.scope
    along = tuple(j for j in scope.kit.numeric if j not in found.recipe)
    rows, request = by_specimen(scope, plain.table, found), replace(scope.request, keep_all=True, along=along)

    def general(rows: Dataset) -> tuple[Ensemble, Findings]:
        outcome = _fit(Scope(request, scope.policy, rows), replace(plain.table, batches=found.of_site))
        # Rows that were only thinned out are no suspects.
        findings = replace(outcome.findings, suspects=plain.findings.suspects)
        return _in_users_terms(outcome._replace(findings=findings), table)

    (ensemble, findings), (known, own) = general(rows), answer
    if findings.validation is None or own.validation is None:
        return ensemble, findings
    held = findings.validation
    if found.may_fit_by_luck:
        blind, by_chance = general(_passing_over(rows, found.recipe))
        members, weights = ensemble.members + blind.members, np.append(ensemble.weights, blind.weights) / 2
        ensemble = replace(ensemble, members=members, weights=weights, usual_variances=None)
        held = max(held, by_chance.validation or held, key=lambda each: each.scores.rmse)
    if held.scores.rmse < FLATTERS * own.validation.scores.rmse:
        return answer
    given = (table.sites if table.gaps is None else table.gaps.points)[:, found.recipe]
    recipes = np.unique(given[~np.isnan(given).any(axis=1)], axis=0)
    scores, size = own.validation.scores, rows.n_readings
    kept = KnownRecipes(found.along, found.recipe, recipes, known, scores, size, found.may_fit_by_luck)
    return ensemble, replace(findings, validation=held, known_recipes=kept)


def _passing_over(data: Dataset, inputs: Collection[int]) -> Dataset:
    """Kernels pass over a number that does not vary."""
    if not (inputs := [j for j in inputs if not data.columns[j].levels]):
        return data
    columns = (replace(column, high=column.low) if j in inputs else column for j, column in enumerate(data.columns))
    return replace(data, columns=tuple(columns))


def _fit(start: Scope, table: Dataset) -> Outcome:
    policy, generator = start.policy, np.random.default_rng(start.request.seed)
    scope = screen(start, generator)
    adaptive = adaptive_rivals(scope)
    scope = replace(scope, is_sharp=is_sharp(adaptive, scope))
    search = Search(scope, representative(scope.baseline.data, policy.search_sites, generator))
    search.run()
    # A large table is scored in any case, as its members are weighted by their scores.
    board = Leaderboard(search.ranked(), policy) if policy.validates or not policy.is_nested(start.data) else None
    if policy.is_nested(start.data):
        members = members_of_small(search, board, adaptive, scope)
        held = None if board is None else validation.by_relearning(members, scope, search.baselines[0])
    else:
        assert board is not None
        if large.takes(scope):
            members = large.members_of_table(search.ranked(), finalists_of(search, board, (), scope), scope)
        else:
            members = members_of_large(search, board, adaptive, scope)
        held = validation.by_solving(members, scope)
        if adaptive and not all(kept := shares_structure([each.fit for each in members], held.evidence.tolist())):
            members, held = list(compress(members, kept)), held.keeping(kept)
    return Outcome(*_stack(members, held, board, scope, table), scope, table)


def _stack(
    members: list[BaseLearner], held: validation.HeldOut | None, board: Leaderboard | None, scope: Scope, table: Dataset
) -> tuple[Ensemble, Findings, Stacked | None]:
    """Weighs the members, and conditions those that keep any weight. Last comes the ensemble's held-out prediction."""
    request, data, fits = scope.request, scope.data, [member.fit for member in members]
    if held is None:
        weights, calibration = by_evidence(evidence_of(fits)), np.ones(len(members))
    else:
        weights, calibration = held.predictions.blend(held.evidence)
    scales = [fit.spec.likelihood.transform for fit in fits]
    has_structure = scope.is_curve and carries_on(fits, None if held is None else held.evidence.tolist())
    # A guessed floor would cut a law short, where it would also have no tails to doubt it.
    may_guess = not has_structure or has_evident_floor(data)
    if request.bounds is None and request.kernel is None and not request.log_target and may_guess:
        scales = with_floor(scales, data, scope.baseline.spec.likelihood.transform)
    order = _in_order(fits, weights)
    chosen = [members[place] for place in order]
    assemble = Assembly(scope, weights[order], calibration[order], [scales[place] for place in order], has_structure)
    ensemble = assemble(list(progress.track("finish", (each.solution for each in chosen), len(chosen))), data)
    findings = _findings(chosen[0], ensemble, scope, table)
    if found := hits(scope, np.flatnonzero(np.isin(data.rows, findings.wild)), ensemble):
        rows = sorted(data.rows[list(found)].tolist())
        wild = tuple(row for row in findings.wild if row not in rows)
        ensemble, findings = (
            replace(ensemble, hits=tuple(found.values())),
            replace(findings, wild=wild, lone=tuple(rows)),
        )
    if board is None or held is None:
        return ensemble, findings, None
    if is_in_time(scope, chosen) and (tested := backtest(chosen, scope, assemble)):
        ensemble, findings = replace(ensemble, forecast=tested[1]), replace(findings, backtest=tested[0])
    predictions = held.predictions
    if ensemble.box is not None:
        usual = [np.median(predictions.members[place].moments(noise=True)[1]) for place in order]
        ensemble = replace(ensemble, usual_variances=calibration[order] * usual)
    stacked = Stacked(data, predictions.scored, predictions.stacked(held.folds, held.evidence_without, scales))
    lone = features.lone_rows(ensemble, stacked) if scope.may_adapt else findings.lone
    return ensemble, replace(findings, ranking=board.ranking(fits, weights, predictions), lone=lone), stacked


def _in_order(fits: list[FittedGP], weights: Array) -> list[int]:
    """Those with any weight, heaviest first. But one whose numbers are in the user's units leads, if it counts."""
    order = [place for place in np.argsort(-weights, kind="stable").tolist() if weights[place]]
    plain = (place for place in order if not fits[place].spec.kernel.is_on_components)
    leader = next((place for place in plain if weights[place] > _LEADING_SHARE * weights.max()), order[0])
    return [leader, *(place for place in order if place != leader)]


def _findings(leader: BaseLearner, ensemble: Ensemble, scope: Scope, table: Dataset) -> Findings:
    request, data, is_kept = scope.request, scope.data, table.among(scope.data)
    is_bare, kernel = request.kernel is None or request.kernel is request.kernel.core, leader.fit.spec.kernel
    return Findings(
        coefficients=leader.solution if table.stream is None else None,
        suspects=tuple(np.sort(table.rows[~is_kept]).tolist()),
        hides_warp=is_bare and (kernel.is_on_components or set(kernel.traits()) <= {"warp"}),
        kept_positive=request.bounds is None and ensemble.members[0].transform.lower is not None,
        distant_suspects=table.stream.n_rows - data.stream.n_rows if table.stream and data.stream else 0,
        wild=tuple(np.sort(data.rows[data.reading_weights < table.reading_weights[is_kept]]).tolist()),
        censored=None if table.censored is None else table.censored[np.argsort(table.rows)],
        jumps=features.jumps(ensemble, data),
    )
