"""How well a series in time is forecast: the members are learned on its past, and asked about what came next."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from kernelfit import progress
from kernelfit.arrays import Array, Indices
from kernelfit.data.dataset import Dataset
from kernelfit.gp.adaptation import AdaptedGP, adapted
from kernelfit.gp.learning import FURTHER_STEPS, learn, space_for
from kernelfit.gp.solution import Solution
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.extrapolation import Edge, Forecast
from kernelfit.model.findings import Backtest
from kernelfit.search.members import BaseLearner
from kernelfit.search.moves.cycles import steady_forecaster
from kernelfit.search.request import Scope
from kernelfit.search.transforms import has_evident_floor
from kernelfit.threads import spread

_TIME = re.compile(r"\b(time|date|year|month|week|day|hour|quarter)s?\b|時[間刻]|日[付時数]|^[年月日週]", re.IGNORECASE)
# As shares of the range: how far each forecast reaches, and where each starts. A large table has the last alone.
_HORIZON, _ORIGINS = 0.2, (0.6, 0.7, 0.8)
# A score beyond this counts as this, or one missed spike would widen every forecast without end.
_WILDEST = 8.0
_EDGE = float(ndtri(0.975))
_MOST_FORECAST, _SECOND_STEPS, _LEAST_SHARE = 2000, 30, 0.15


def is_in_time(scope: Scope, members: Sequence[BaseLearner]) -> bool:
    """By the input's kind or name, or because the curve has cycles."""
    if not scope.is_curve or scope.data.stream is not None or scope.data.n_sites < scope.policy.backtest_sites:
        return False
    # Steps along a log scale are no steps in time.
    if scope.request.log_inputs:
        return False
    column = scope.data.columns[0]
    return column.kind != "number" or bool(_TIME.search(column.name)) or members[0].fit.spec.kernel.n_periods > 0


class _Trial(NamedTuple):
    """The readings that followed one origin, and the models that were learned up to it."""

    readings: Indices
    ensemble: Ensemble
    forecast: Forecast


def backtest(
    members: Sequence[BaseLearner], scope: Scope, assemble: Callable[[Sequence[Solution], Dataset], Ensemble]
) -> tuple[Backtest, Forecast] | None:
    """The errors, and what they call for."""
    data, x = scope.data, scope.data.sites[:, 0]
    horizon, times = _HORIZON * float(x[-1] - x[0]), data.points()[:, 0]
    origins = x[0] + (x[-1] - x[0]) * np.array(_ORIGINS if scope.policy.is_nested(data) else _ORIGINS[-1:])
    second = _second_forecaster(members[0], scope)

    def trial(origin: float) -> _Trial | None:
        past = data.keep_sites(x <= origin)
        readings = np.flatnonzero((times > origin) & (times <= origin + horizon * (1 + 1e-9)) & data.is_exact)
        if not len(readings) or past.n_sites < scope.policy.backtest_sites / 2 or past.n_units < 2:
            return None
        ensemble = assemble([_on_the_past(member, past, scope) for member in members], past)
        process = None if second is None else _on_the_past(second, past, scope).process
        forecast = Forecast(Edge(float(past.sites[-1, 0]), 1.0), horizon, second=process)
        return _Trial(readings[:: len(readings) // _MOST_FORECAST + 1], ensemble, forecast)

    results = spread(trial, origins.tolist(), scope.policy.is_threaded(data))
    if not (trials := [each for each in progress.track("backtest", results, len(origins)) if each]):
        return None
    share = _share_of_second(trials, data) if second else 0.0
    distances, errors, scores = np.hstack([_scored(each, share, data) for each in trials])
    factor = _widening(distances, scores, horizon)
    found = Backtest(horizon, float(np.sqrt(np.mean(errors**2))), float(np.mean(scores <= _EDGE)), factor)
    process = second.solution.process if second and share else None
    return found, Forecast(Edge(float(x[-1]), 1.0), horizon, factor, process, share)


def _second_forecaster(leader: BaseLearner, scope: Scope) -> BaseLearner | None:
    """What fits the past best often carries its trend too far. An average with a plainer model errs less."""
    cycle = next((leaf for leaf in leader.fit.spec.kernel.leaves() if leaf.n_periods), None)
    if cycle is None or not scope.is_open or not scope.policy.is_nested(scope.data) or scope.request.solver != "auto":
        return None
    scales = [fit.spec.likelihood.transform for fit in scope.baselines]
    scale = next((each for each in scales if each.kind == "identity"), scales[0])
    if scope.request.bounds is None and scale.kind == "identity" and has_evident_floor(scope.data):
        scale = replace(scale, lower=0.0)
    proposal = scope.baseline.proposal.with_values(kernel=steady_forecaster(cycle, scope.kit).freed())
    space = space_for(proposal.with_likelihood(transform=scale), scope.data)
    return BaseLearner(learn(space, scope.data, leader.fit.starts_for(space)[-2:], _SECOND_STEPS), "dense", scope)


def _share_of_second(trials: Sequence[_Trial], data: Dataset) -> float:
    """By the inverse of each one's squared errors. One that is far worse than the ensemble gets none."""
    squares = np.zeros(2)
    for readings, ensemble, forecast in trials:
        assert forecast.second is not None
        points = data.points(readings)
        squares += np.square(data.measured[readings] - [ensemble.mean(points), forecast.second.mean(points)]).sum(
            axis=1
        )
    share = float(squares[0] / (squares.sum() or 1.0))
    return share if share > _LEAST_SHARE else 0.0


def _scored(trial: _Trial, share: float, data: Dataset) -> Array:
    """For each reading: how far ahead it lay, its error, and that in standard deviations."""
    points, measured = data.points(trial.readings), data.measured[trial.readings]
    predictive = replace(trial.ensemble, forecast=replace(trial.forecast, share=share)).predictive(points)
    middle, (lower, upper) = predictive.quantile(1e-9, True), predictive.interval(0.95)
    reach = np.where(measured > middle, upper - middle, middle - lower) + 1e-300
    scores = np.minimum(np.abs(measured - middle) / reach * _EDGE, _WILDEST)
    return np.array([trial.forecast.edge.distances(points), measured - predictive.mean, scores])


def _widening(distances: Array, scores: Array, horizon: float) -> float:
    """The least factor, if any, with which the scores have the mean square that they should."""

    def excess(factor: float) -> float:
        return float(np.mean(scores**2 / Forecast(Edge(0.0, 1.0), horizon, factor).factors(distances[:, None]))) - 1

    most = _WILDEST**3
    return 1.0 if excess(1.0) <= 0 else most if excess(most) >= 0 else float(brentq(excess, 1.0, most, rtol=1e-3))


def _on_the_past(member: BaseLearner, past: Dataset, scope: Scope) -> Solution:
    fit = member.fit
    if isinstance(fit, AdaptedGP):
        return adapted(fit.origin, fit.order, past).solve(past)
    if scope.policy.is_nested(scope.data):
        fit = fit.continued(past, FURTHER_STEPS)
    return fit.solve(past, member.solver, scope.request.tolerance)
