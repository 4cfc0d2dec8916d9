"""The chance of one of two outcomes: a few Gaussian process classifiers, weighted by their held-out log loss."""

from functools import partial

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array, Indices
from kernelfit.data.columns import Column
from kernelfit.data.dataset import Dataset, may_merge
from kernelfit.errors import InputError
from kernelfit.gp.learning import FittedGP, learn, space_for
from kernelfit.gp.solution import Solution
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Gaussian, Kernel, Linear, Matern
from kernelfit.kernels.category import with_categories
from kernelfit.kernels.components import View
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.likelihoods.pass_fail import PassFail
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.findings import Candidate, Findings
from kernelfit.model.predictive import PredictiveDistribution
from kernelfit.model.validation import Validation, log_losses, rmse_with_error, score_chances
from kernelfit.search import log_inputs
from kernelfit.search import policy as policies
from kernelfit.search.kit import projection
from kernelfit.search.request import Request, Scope
from kernelfit.search.subsets import assign_folds, representative
from kernelfit.solvers import planner
from kernelfit.threads import single_threaded_blas, spread

_STEPS, _BRIEF_STEPS, _FOLD_STEPS, _FOLDS = 20, 3, 3, 5
# Imaginary rows for each member, which hold the weights together.
_PRIOR_ROWS, _TURNS = 2.0, 200
# An outcome says less than a number does, so length scales start longer.
_STRETCH = 2.0


def as_bounds(columns: tuple[Column, ...], points: Array, passed: Array, batches: Indices | None = None) -> Dataset:
    """The rows as the likelihood takes them."""
    merge = may_merge(columns)
    return Dataset.gather(columns, points, np.full(len(passed), 0.5), None, batches, merge, 2.0 * passed - 1.0)


def brief_classifier(request: Request, table: Dataset) -> Ensemble:
    """One model, with no scores. Its line carries a boundary on into places where nothing was tried."""
    scope = Scope(request, policies.POLICY, log_inputs.logged(table, request.log_inputs))
    kit, part = scope.kit, _part(scope)
    kernel = kit.joint(Matern(nu=2.5))
    kernel = kernel + 1.0 * kit.over(Linear()) if kit.numeric else kernel
    fit = _learned(_plain(scope, part)[0] if scope.is_wide else kernel.freed(), part, _BRIEF_STEPS)
    ensemble = Ensemble((_solved(fit, scope).process,), np.ones(1))
    return log_inputs.restored(ensemble, Findings(), table, request.log_inputs)[0] if request.log_inputs else ensemble


def classifier(scope: Scope) -> tuple[Ensemble, Findings]:
    data, policy, part = scope.data, scope.policy, _part(scope)
    assert data.censored is not None
    if data.n_units < policy.least_readings:
        raise InputError("too_few_rows", rows=data.n_units)
    kernels, passed = _kernels(scope, part), (data.censored + 1) / 2
    with single_threaded_blas(True):
        learned = spread(partial(_learned, part=part, steps=_STEPS), kernels, policy.is_threaded(part))
        fits = sorted(progress.track("rivals", learned, len(kernels)), key=lambda fit: -fit.evidence)
    fits = fits if policy.is_nested(data) else fits[: policy.n_members(data) - 1]
    solutions = list(progress.track("finish", (_solved(fit, scope) for fit in fits), len(fits)))
    folds = assign_folds(data, _FOLDS, np.random.default_rng(scope.request.seed))
    held = _held_out(fits, solutions, folds, scope)
    chances = np.array([each.moments(noise=True)[0] for each in held])
    likelihoods, predicted = np.exp(-log_losses(passed, chances)), np.empty((3, data.n_readings))
    for fold in range(folds.max() + 1):
        inside = folds[data.site_of] == fold
        blend = PredictiveDistribution([each.at(inside) for each in held], _weights(likelihoods[:, ~inside]))
        predicted[:, inside] = blend.with_interval()
    weights = _weights(likelihoods)
    order = np.argsort(-weights, kind="stable").tolist()
    scores = score_chances(passed, predicted[0], None if data.batches is None else data.units[data.site_of])
    findings = Findings(
        Validation.of(data.n_readings, data.rows, predicted, scores),
        solutions[order[0]],
        tuple(_line(fits[place], passed, chances[place], weights[place]) for place in order),
        hides_warp=scope.request.kernel is None,
        blanks=data.gaps and np.isnan(data.gaps.points),
    )
    return Ensemble(tuple(solutions[place].process for place in order), weights[order]), findings


def _part(scope: Scope) -> Dataset:
    return representative(scope.data, scope.policy.search_sites, np.random.default_rng(scope.request.seed))


def _kernels(scope: Scope, part: Dataset) -> list[Kernel]:
    if (named := scope.request.kernel) is not None:
        return [with_categories(named, part.columns).suited_to(part.columns)]
    own = scope.kit.joint(Matern(nu=2.5), _STRETCH).freed()
    warped = scope.kit.warp(own, part) or own
    return [*([] if scope.is_wide else [warped]), *_plain(scope, part)]


def _plain(scope: Scope, part: Dataset) -> list[Kernel]:
    """With a parameter or two, however many the inputs."""
    inners = Gaussian(length_scale=_STRETCH).freed(), Linear(length_scale=1.0)
    return [projection(inner, part, View()) for inner in inners]


def _learned(kernel: Kernel, part: Dataset, steps: int) -> FittedGP:
    space = space_for(ModelSpec(kernel, PassFail()), part)
    return learn(space, part, [space.with_value("amplitude", 4.0, space.centre)], steps)


def _solved(fit: FittedGP, scope: Scope) -> Solution:
    data, request = scope.data, scope.request
    solver = request.solver
    if solver == "auto" and not scope.policy.is_nested(data):
        solver = scope.policy.solvers(fit.problem(data), planner.budget_for(request.tolerance), repeats=20)[0]
    return fit.solve(data, None if solver == "auto" else solver, request.tolerance, pass_flops=scope.policy.rival_flops)


def _held_out(fits: list[FittedGP], solutions: list[Solution], folds: Indices, scope: Scope) -> list[Distribution]:
    """Each reading from all the others. Where that would flatter, parameters are learned again without its fold."""
    data, fold_of = scope.data, folds[scope.data.site_of]

    def of_member(place: int) -> Distribution:
        fit = fits[place]
        if fit.data is not data or len(fit.best.vector) <= 3 < data.n_sites / 20:
            return solutions[place].held_out(np.arange(data.n_readings))
        again = (fit.continued(data.keep_sites(folds != fold), _FOLD_STEPS) for fold in range(folds.max() + 1))
        parts = [each.solve(data).held_out(np.flatnonzero(fold_of == fold)) for fold, each in enumerate(again)]
        return Distribution.joined(parts, fold_of)

    found = spread(of_member, range(len(fits)), scope.policy.is_threaded(data))
    return list(progress.track("validate", found, len(fits)))


def _weights(likelihoods: Array) -> Array:
    """Those of the likeliest mixture, by expectation maximisation."""
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(_TURNS):
        weights = weights * (likelihoods @ (1 / (weights @ likelihoods))) + _PRIOR_ROWS
        weights /= weights.sum()
    return weights


def _line(fit: FittedGP, passed: Array, chances: Array, weight: float) -> Candidate:
    losses = log_losses(passed, chances)
    densities = -float(losses.mean()), float(losses.std() / len(losses) ** 0.5)
    return Candidate(
        fit.spec.kernel.core.fixed(), fit.spec.traits(), *rmse_with_error(passed - chances), *densities, weight
    )
