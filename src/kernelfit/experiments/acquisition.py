"""How promising a point is. Everything is in logs, so points far below the best can still be told apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import erfcx, log_ndtr, logsumexp, ndtr

from kernelfit.arrays import Array, Mask
from kernelfit.experiments.goals import Goal
from kernelfit.model.ensemble import Ensemble

METHODS = ("ei", "ucb", "probability", "explore")
_OPTIMISM = 2.0
_MOST_BOXES, _MOST_SPENT = 400, 200
# The power of the chance of success. A trend promises most just where runs fail, and a failure teaches the least.
_CAUTION = 3.0
# Below the first chance that power grows by the second number, so a long shot is the last resort.
_LONG_SHOT, _RELUCTANCE = 0.4, 12.0
# Beside that chance, gains get the tails of a t with this ν. Under a normal's, a run that is all but sure to fail would
# come first once the safe places seemed to hold nothing more.
_FREEDOM = 3.0


def log_improvement(z: Array) -> Array:
    """log(φ(z) + z Φ(z)), which is log E[max(Z + z, 0)], by Mills's ratio where the two terms cancel."""
    low, high = np.clip(z, -1e150, -1), np.maximum(z, -1)
    mills = np.maximum(low, -1e4) * math.sqrt(math.pi / 2) * erfcx(-np.maximum(low, -1e4) / math.sqrt(2))
    tail = -(low**2) / 2 - math.log(2 * math.pi) / 2 + np.where(low > -1e4, np.log1p(mills), -2 * np.log(-low))
    return np.where(
        z < -1, tail, np.log(np.exp(-(np.minimum(high, 40) ** 2) / 2) / math.sqrt(2 * math.pi) + high * ndtr(high))
    )


def _log_difference(larger: Array, smaller: Array) -> Array:
    with np.errstate(invalid="ignore"):
        gap = np.nan_to_num(smaller - larger, nan=-1.0, neginf=-1e3)
    return np.asarray(larger + np.log(-np.expm1(np.minimum(gap, -1e-14))))


@dataclass(frozen=True, eq=False)
class Marginal:
    """A normal belief about one column at some points, on its model's scale, with the goal on that scale too."""

    goal: Goal
    mean: Array
    sd: Array

    def log_excess(self, levels: Array) -> Array:
        """log E[max(utility - level, 0)], by level and point."""
        levels, finite = np.nan_to_num(levels, posinf=0.0)[:, None], np.isfinite(levels)[:, None]
        ahead = self.goal.utility(self.mean)
        found = log_improvement((ahead - levels) / self.sd)
        if self.goal.kind == "value":
            # The gain is a triangle about the value: a second difference of one-sided gains.
            outer = np.logaddexp(found, log_improvement((ahead + levels) / self.sd))
            found = _log_difference(outer, math.log(2) + log_improvement(ahead / self.sd))
        return np.where(finite, found + np.log(self.sd), -np.inf)

    def log_above(self, levels: Array) -> Array:
        """log P(utility > level), by level and point."""
        ahead, levels = self.goal.utility(self.mean), levels[:, None]
        found = log_ndtr((ahead - levels) / self.sd)
        return _log_difference(found, log_ndtr((ahead + levels) / self.sd)) if self.goal.kind == "value" else found

    def log_within(self) -> Array:
        low, high = (self.goal.low - self.mean) / self.sd, (self.goal.high - self.mean) / self.sd
        flipped = low > 0
        return _log_difference(log_ndtr(np.where(flipped, -low, high)), log_ndtr(np.where(flipped, -high, low)))


class Surrogate:
    """An ensemble as one Gaussian process on its leader's scale, told of points whose results are still to come."""

    def __init__(self, ensemble: Ensemble, goal: Goal) -> None:
        self.transform = ensemble.members[0].transform
        alike = np.array([member.transform.kind == self.transform.kind for member in ensemble.members])
        self._members = [member for member, same in zip(ensemble.members, alike, strict=True) if same]
        self._weights = ensemble.weights[alike] / ensemble.weights[alike].sum()
        ends = np.array([goal.low, goal.high])
        scaled = np.where(
            np.isfinite(ends), self.transform.forward(np.nan_to_num(ends, posinf=0, neginf=0)).clip(-1e100, 1e100), ends
        )
        self.goal = replace(goal, low=float(scaled[0]), high=float(scaled[1]))
        self.size = math.sqrt(self._members[0].amplitude)

    def at(self, points: Array, pending: Array | None = None, noise: bool = False) -> Marginal:
        expected = [member.predictive(points) for member in self._members]
        means = np.array([each.mean for each in expected])
        own = np.array([each.curve_variance + (each.noise_variance if noise else 0.0) for each in expected])
        mean = self._weights @ means
        variance = self._weights @ (own + (means - mean) ** 2)
        if pending is not None and len(pending):
            # As if they had come out exactly as predicted: the mean stays, and the doubt near them goes.
            both = np.vstack([points, pending])
            apart = np.hstack([means, [member.curve(pending) for member in self._members]])
            apart -= self._weights @ apart
            shared = np.tensordot(self._weights, [member.covariance(both, pending) for member in self._members], 1)
            shared += (apart.T * self._weights) @ apart[:, len(points) :]
            across, among = shared[: len(points)], shared[len(points) :]
            variance = variance - np.einsum("ij,ij->i", across @ np.linalg.pinv(among, 1e-9, hermitian=True), across)
        return Marginal(self.goal, mean, np.sqrt(np.maximum(variance, (1e-9 * self.size) ** 2)))


def pareto_front(utilities: Array) -> Mask:
    """The rows that no other row matches in every column and beats in one."""
    front, remaining = np.zeros(len(utilities), dtype=bool), np.lexsort(utilities.T)[::-1]
    while len(remaining):
        best, rest = utilities[remaining[0]], utilities[remaining]
        front[remaining[(rest == best).all(axis=1)]] = True
        remaining = remaining[(rest > best).any(axis=1)]
    return front


def _boxes(front: Array, floor: Array) -> list[tuple[list[float], list[float]]]:
    """Disjoint boxes, by their low and high corners, that fill what lies above the floor and is not dominated."""
    if len(floor) == 1:
        return [([float(front.max(initial=floor[0]))], [math.inf])]
    edges = [float(floor[0]), *np.unique(front[:, 0][front[:, 0] > floor[0]]).tolist(), math.inf]
    slabs = pairwise(edges)
    return [
        ([low, *lows], [high, *highs])
        for low, high in slabs
        for lows, highs in _boxes(front[front[:, 0] >= high, 1:], floor[1:])
    ]


class Standing:
    """The best results so far, and what a point may add to them.

    With one goal that is expected improvement. With several it is the expected gain in the volume that the
    Pareto front dominates, which for independent goals is a sum over boxes of products of one-goal terms.
    """

    def __init__(self, goals: Sequence[Goal], results: Array) -> None:
        """`results` has a row for each experiment and a column for each goal."""
        self._aims = [place for place, goal in enumerate(goals) if goal.kind != "range"]
        utilities = np.column_stack([goal.utility(column) for goal, column in zip(goals, results.T, strict=True)])
        allowed = (np.delete(utilities, self._aims, axis=1) == 0).all(axis=1)
        self._corners = None
        if self._aims and allowed.any():
            scores = utilities[allowed][:, self._aims].clip(-1e100, 1e100)
            front = np.unique(scores[pareto_front(scores)], axis=0)
            front = front[:: math.ceil(len(front) / (2 * _MOST_BOXES ** (1 / max(len(self._aims) - 1, 1))))]
            floor = front.min(axis=0) - 0.1 * np.ptp(utilities[:, self._aims].clip(-1e100, 1e100), axis=0)
            self._corners = np.array(_boxes(front, floor))

    def log_gain(self, marginals: Sequence[Marginal], as_chance: bool = False) -> Array:
        """Until some result keeps all the limits, keeping them is the whole aim."""
        total = np.sum(
            [np.zeros(len(marginals[0].mean))] + [each.log_within() for each in marginals if each.goal.kind == "range"],
            axis=0,
        )
        if self._corners is None:
            return np.asarray(total)
        terms = np.zeros((1, 1))
        for axis, place in enumerate(self._aims):
            levels, which = np.unique(self._corners[:, :, axis], return_inverse=True)
            beyond = (marginals[place].log_above if as_chance else marginals[place].log_excess)(levels)
            lows, highs = which.reshape(-1, 2).T
            terms = terms + _log_difference(beyond[lows], beyond[highs])
        return np.asarray(total + logsumexp(terms, axis=0))


@dataclass(frozen=True, eq=False)
class Gate:
    """The chance that a run succeeds, or has a wanted outcome. With no classifier it is the same `share` everywhere."""

    share: float
    classifier: Ensemble | None = None

    def log_chance(self, points: Array) -> Array:
        chances = np.full(len(points), self.share) if self.classifier is None else self.classifier.mean(points)
        return np.log(chances + 1e-300)

    def log_doubt(self, points: Array) -> Array:
        if self.classifier is None:
            return np.zeros(len(points))
        return np.log(self.classifier.predictive(points).std(noise=False) + 1e-300)


class Acquisition:
    """Noise is allowed for by judging against the model's own values at the measured points, not the readings.

    Points that are `spent` gave no result and never will, so what is unknown about them is no reason to go there.
    """

    def __init__(
        self,
        surrogates: Sequence[Surrogate],
        gates: Sequence[Gate],
        measured: Array,
        spent: Array,
        pending: Array,
        method: str,
    ) -> None:
        self._surrogates, self._gates, self._method = surrogates, gates, method
        self._settled = np.vstack([pending, spent[-_MOST_SPENT:]])
        is_likely = self._log_chance(pending) > math.log(0.5)
        known = np.vstack([measured, pending[is_likely]])
        if surrogates:
            means = np.column_stack([each.at(known).mean for each in surrogates])
            self._standing = Standing([each.goal for each in surrogates], means)
            # A limit that nothing has met can be met only if the model is off by about that much. Or the most
            # uncertain point would be likeliest to meet it, however far behind.
            pairs = zip(surrogates, means.T, strict=True)
            self._slack = [
                -each.goal.utility(own).max() / 2 if each.goal.kind == "range" else 0.0 for each, own in pairs
            ]

    def __call__(self, points: Array) -> Array:
        if not self._surrogates and self._method == "explore":
            return np.asarray(np.sum([gate.log_doubt(points) for gate in self._gates], axis=0))
        chance = self._log_chance(points)
        weight = _CAUTION * chance + _RELUCTANCE * np.minimum(chance - math.log(_LONG_SHOT), 0.0)
        return np.asarray((self._gain(points) if self._surrogates else 0.0) + weight)

    def _log_chance(self, points: Array) -> Array:
        logs = [gate.log_chance(points) for gate in self._gates if gate.classifier and len(points)]
        return np.asarray(np.sum([np.zeros(len(points)), *logs], axis=0))

    def _gain(self, points: Array) -> Array:
        marginals = [surrogate.at(points, self._settled) for surrogate in self._surrogates]
        if self._method == "explore":
            return np.asarray(np.sum([np.log(each.sd) for each in marginals], axis=0))
        marginals = [
            replace(each, sd=np.hypot(each.sd, min(slack, 1e100)))
            for each, slack in zip(marginals, self._slack, strict=True)
        ]
        doubts = [np.log(each.sd) for each in marginals if each.goal.kind != "range" and self._method != "probability"]
        if self._method == "ucb":
            marginals = [
                _optimistic(each, surrogate.size) for each, surrogate in zip(marginals, self._surrogates, strict=True)
            ]
        gain = self._standing.log_gain(marginals, as_chance=self._method == "probability")
        if not any(gate.classifier for gate in self._gates):
            return gain
        # About z² / 2 under a normal, which becomes what it would be under Student's t.
        remoteness = np.maximum((unit := np.sum(doubts, axis=0)) - gain, 0.0)
        return np.asarray(np.maximum(gain, unit) - _FREEDOM / 2 * np.log1p(2 * remoteness / _FREEDOM))


def _optimistic(marginal: Marginal, size: float) -> Marginal:
    """The hopeful end of the interval, taken as nearly certain."""
    goal, reach = marginal.goal, _OPTIMISM * marginal.sd
    if goal.kind == "range":
        return marginal
    wanted = {"max": np.inf, "min": -np.inf, "value": goal.low}[goal.kind]
    return Marginal(
        goal, marginal.mean + np.clip(wanted - marginal.mean, -reach, reach), np.full(len(reach), 0.01 * size)
    )
