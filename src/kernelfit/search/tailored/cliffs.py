"""Finding places along the inputs at which the surface steps."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FittedGP, TailoredGP, learn, space_for
from kernelfit.kernels import Cliff, Matern
from kernelfit.search.request import Scope
from kernelfit.solvers import dense

_MOST_CLIFFS, _STEPS, _FOLD_STEPS = 6, 18, 7
# Among fewer values of an input, a smooth kernel can step between any two.
_LEAST_VALUES = 6
# A step is worth learning from this share of its price, since a surface that has bent to it hides the rest.
_PROMISING = 0.6


class Place(NamedTuple):
    gain: float  # In log likelihood, if a step were added there and nothing else changed.
    column: int
    after: float
    before: float


def with_cliffs(leader: FittedGP, scope: Scope) -> Iterator[TailoredGP]:
    if scope.has_many_inputs or not leader.spec.likelihood.is_conjugate:
        return
    # Noise that varies, or a warp, explains much of what looks like a step to the baseline.
    is_promising = _likeliest(leader, scope).gain > _PROMISING * math.log(scope.data.sites.size)
    if is_promising and (found := _placed(scope, _MOST_CLIFFS, _STEPS, scope.data)).price:
        yield found


def _placed(scope: Scope, most: int, steps: int, rows: Dataset) -> TailoredGP:
    """Each must pay for the choice of its place, though the two sides of a corner may only do so together."""
    plain = scope.baseline.proposal.with_values(kernel=scope.kit.joint(Matern(nu=2.5)).freed())
    space, price = space_for(plain, rows), math.log(rows.sites.size)
    fit = learn(space, rows, scope.baseline.starts_for(space), steps // 3, like=scope.baseline)
    best, n_paid = TailoredGP.of(fit, partial(_placed, scope, 0, _FOLD_STEPS)), 0
    places: list[Place] = []
    while len(places) < min(most, n_paid + 2) and (place := _likeliest(fit, scope)).gain > _PROMISING * price:
        places.append(place)
        _, columns, after, before = zip(*places, strict=True)
        cliffs = Cliff(plain.kernel, along=tuple(j + 1 for j in columns), after=after, before=before)
        space = space_for(
            plain.with_values(kernel=cliffs.with_values(gap=tuple(rows.columns[j].span for j in columns))), rows
        )
        fit = learn(space, rows, [space.centre, *fit.starts_for(space)], steps, like=fit)
        # A fold finds its own places, but need not look for more than all the rows showed.
        priced = TailoredGP.of(fit, partial(_placed, scope, len(places), _FOLD_STEPS), len(places) * price)
        if priced.log_posterior > best.log_posterior:
            best, n_paid = priced, len(places)
    return best


def _likeliest(fit: FittedGP, scope: Scope) -> Place:
    """A step s gains (sᵀPy)² / (2 sᵀPs), where P is the precision with the level taken out. Running sums give all."""
    problem, found = fit.problem(fit.data), Place(0.0, 0, 0.0, 0.0)
    lower = np.tril(dense.square_root(problem).precision())
    precision = lower + np.tril(lower, -1).T
    totals = precision.sum(axis=1)
    precision -= np.outer(totals, totals / totals.sum())
    pulls = precision @ problem.targets[:, 0]
    for column in scope.kit.numeric:
        order = np.argsort(fit.data.sites[:, column], kind="stable")
        x = fit.data.sites[order, column]
        if len(ends := np.flatnonzero(np.diff(x) > 0)) < _LEAST_VALUES - 1:
            continue
        # A step beside the first or the last reading is only a wild one.
        ends = ends[(ends > 0) & (ends < len(x) - 2)]
        ordered = precision[order][:, order]
        weights = np.cumsum(2 * np.tril(ordered).sum(axis=1) - ordered.diagonal())[ends]
        gains = np.cumsum(pulls[order])[ends] ** 2 / (2 * fit.best.amplitude * np.maximum(weights, 1e-300))
        end = ends[gains.argmax()]
        found = max(found, Place(float(gains.max()), column, float(x[end]), float(x[end + 1])))
    return found
