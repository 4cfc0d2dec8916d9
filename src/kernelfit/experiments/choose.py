"""Choosing a batch, one point after another, from a list of candidates or from a walk through a space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array, Indices, Mask, blocks, number_rows
from kernelfit.data import columns
from kernelfit.data.columns import Column
from kernelfit.engines.metric import squared_distances
from kernelfit.errors import InputError
from kernelfit.experiments.acquisition import Gate
from kernelfit.experiments.walk import Walk

Score = Callable[[Array], Array]
# Given the points that are waiting for results, the score of any other.
Scorer = Callable[[Array], Score]

_POOL, _STARTS, _TRIES = 1500, 8, 30
_REACHES = np.geomspace(0.2, 3e-4, 16)
# As shares of the ranges: points of one batch that are closer than the first are nearly the same experiment, and the
# search stays within about the second of a best reading that is in doubt.
_ELBOW_ROOM, _NEAR = 0.1, 0.12
_CROWDED = 50.0
# A soft trust region: the gain that a small model promises counts for e times less at each such share of the ranges
# from the best point. Far away it is mostly the prior's, and draws the search into empty corners.
_TRUSTED = 0.2
# A value that went through float32, or a spreadsheet's sum, is still the same setting.
_SAME = 3e-7
_PROMISING, _SHARED_SETTINGS = 25, 20


class Focus(NamedTuple):
    """The best point so far."""

    point: Array
    is_doubted: bool = False
    is_to_repeat: bool = False


class Batch(NamedTuple):
    chosen: Indices
    promising: Array  # Untried points: the best that were scored, and as many from all over.
    repeats: bool  # Whether the first is the reading that is in doubt.


@dataclass(frozen=True, eq=False)
class Chooser:
    inputs: Sequence[Column]
    logged: Sequence[int]
    scorer: Scorer | None  # None asks for a space-filling design.
    gates: Sequence[Gate]
    measured: Array
    pending: Array
    replicates: bool
    same: Sequence[int]  # The inputs that a whole batch shares.
    focus: Focus | None

    def among(self, candidates: Array, count: int, generator: np.random.Generator) -> Batch:
        fresh = self._is_new(candidates, self.pending)
        settings = number_rows(candidates[:, self.same]) if self.same else np.zeros(len(candidates), dtype=np.int64)
        distinct = np.flatnonzero(fresh)[np.unique(number_rows(candidates)[fresh], return_index=True)[1]]
        available = np.bincount(settings[distinct], minlength=settings.max() + 1)
        if not (is_open := available[settings] >= (1 if self.replicates else count)).any():
            if self.same:
                raise InputError("too_few_alike", count=count, available=available.max())
            raise InputError("too_few_candidates", count=count, available=available.max(), total=len(candidates))
        repeated = np.flatnonzero(self._is_doubted(candidates) & is_open)[:1].tolist()
        chosen, values = repeated.copy(), np.zeros(len(candidates))
        for _ in progress.track("suggest", range(count - len(chosen)), count):
            is_open &= settings == settings[chosen[0]] if chosen else True
            values = self._score(np.vstack([self.pending, candidates[chosen]]))(candidates)
            chosen.append(int(np.where(is_open, values, -np.inf).argmax()))
        order = generator.permutation(len(candidates))
        return Batch(np.array(chosen), _promising(candidates[order], values[order]), bool(repeated))

    def within(self, walk: Walk, known: Indices, count: int) -> Batch:
        """`known` holds recipes from which a local search is worth starting."""

        def encoded(recipes: Indices) -> Array:
            return columns.encode(self.inputs, walk.frame(recipes), by_name=True)

        pool = np.vstack([walk.spread(_POOL), walk.wander(np.repeat(known, 10, axis=0), 0.1, len(self.inputs))])
        repeated, most = known[self._is_doubted(encoded(known))][:1], 0
        barred: list[Array] = []
        # The first recipe settles what the batch shares. One that leaves too few others is passed over.
        for _ in range(_SHARED_SETTINGS if self.same else 1):
            chosen, promising = self._batch(walk, pool, repeated, count, barred, encoded)
            if len(chosen) == count:
                return Batch(chosen, promising, bool(len(repeated)))
            if not len(chosen):
                break
            repeated, barred, most = known[:0], [*barred, encoded(chosen)[0, self.same]], max(most, len(chosen))
        raise InputError("too_few_alike" if self.same else "too_few_recipes", count=count, available=most)

    def _batch(
        self,
        walk: Walk,
        pool: Indices,
        chosen: Indices,
        count: int,
        barred: list[Array],
        encoded: Callable[[Indices], Array],
    ) -> tuple[Indices, Array]:
        """As many as there are, up to the count."""
        promising, is_held = None, not self.same

        def scored(recipes: Indices) -> Array:
            points = encoded(recipes)
            is_barred = np.any([(points[:, self.same] == each).all(axis=1) for each in barred], axis=0)
            return np.where(is_barred, -np.inf, score(points))

        for _ in progress.track("suggest", range(count - len(chosen)), count):
            if len(chosen) and not is_held:
                walk, is_held = walk.holding(self.same), True
                pool = walk.sharing(chosen[0], pool, self.same)
            score = self._score(np.vstack([self.pending, encoded(chosen)]))
            values = scored(pool)
            promising = _promising(encoded(pool), values) if promising is None else promising
            best = np.argsort(-values, kind="stable")[:_STARTS]
            leaders, values = pool[best], values[best]
            # A design that climbed to the farthest points would sit in the corners.
            for reach in _REACHES if self.scorer else _REACHES[: 3 * (not np.isfinite(values).any())]:
                tries = walk.wander(np.repeat(leaders, _TRIES, axis=0), reach, min(len(self.inputs), 6))
                distinct, places = np.unique(tries, axis=0, return_inverse=True)
                found = scored(distinct)[places].reshape(len(leaders), _TRIES)
                is_better, winners = found.max(axis=1) > values, np.arange(len(leaders)) * _TRIES + found.argmax(axis=1)
                leaders[is_better], values = tries[winners[is_better]], np.maximum(values, found.max(axis=1))
                # Single steps are the shortest moves that there are.
                if 2 * reach < walk.finest_step and not is_better[values.argmax()] and np.isfinite(values).any():
                    break
            if not np.isfinite(values).any():
                break
            chosen = np.vstack([chosen, leaders[values.argmax()]])
        return chosen, encoded(pool[:_PROMISING]) if promising is None else promising

    def _score(self, waiting: Array) -> Score:
        promise = self.scorer and self.scorer(waiting)
        trusted = _TRUSTED * len(self.inputs) ** 0.5
        others = waiting if promise else np.vstack([self.measured, waiting])

        def score(points: Array) -> Array:
            gaps = self._gaps(points, others)
            if promise:
                values = np.concatenate([promise(points[rows]) for rows in blocks(len(points), 5000)])
                values = np.nan_to_num(values, nan=-1e300, neginf=-1e300) + _log_room(gaps)
                if self.focus is not None:
                    away = self._gaps(points, self.focus.point[None])
                    values -= (away / _NEAR) ** 2 if self.focus.is_doubted else away / trusted
            elif len(others):
                values = gaps * np.exp(sum(gate.log_chance(points) for gate in self.gates))
            else:
                values = -np.linalg.norm((placed := self._placed(points)) - placed.mean(axis=0), axis=1)
            return np.where(self._is_new(points, waiting), values, -np.inf)

        return score

    def _is_new(self, points: Array, waiting: Array) -> Mask:
        if self.replicates:
            return np.ones(len(points), dtype=bool)
        return self._gaps(points, np.vstack([self.measured, waiting])) > _SAME

    def _is_doubted(self, points: Array) -> Mask:
        if self.focus is None or not self.focus.is_to_repeat:
            return np.zeros(len(points), dtype=bool)
        return self._gaps(points, self.focus.point[None]) <= _SAME

    def _gaps(self, points: Array, others: Array) -> Array:
        """Each point's distance to the nearest of the others, with every range counted as one."""
        if not len(others):
            return np.full(len(points), 1e3)
        placed, parts = self._placed(others), blocks(len(points), 4_000_000 // len(others))
        nearest = [squared_distances(self._placed(points[rows]), placed).min(axis=1) for rows in parts]
        return np.asarray(np.sqrt(np.concatenate([np.empty(0), *nearest]).clip(0)))

    def _placed(self, points: Array) -> Array:
        pairs = zip(self.inputs, shares_of_ranges(self.inputs, self.logged, points).T, points.T, strict=True)
        return np.column_stack(
            [(x[:, None] == np.arange(len(c.levels))) * 0.5**0.5 if c.levels else share for c, share, x in pairs]
        )


def shares_of_ranges(inputs: Sequence[Column], logged: Sequence[int], points: Array) -> Array:
    """From 0 at each input's low end to 1 at its high end."""
    values = np.vstack([np.array([(column.low, column.high) for column in inputs]).T, points])
    values[:, list(logged)] = np.log(values[:, list(logged)])
    return np.asarray((values[2:] - values[0]) / np.where(values[1] > values[0], values[1] - values[0], 1.0))


def _log_room(gaps: Array) -> Array:
    """Steep at the last, as beside an optimum the gain falls off faster than any gentle penalty."""
    gentle = 2 * np.log(1e-9 - np.expm1(-((gaps / _ELBOW_ROOM) ** 2)))
    return np.asarray(gentle - _CROWDED * np.maximum(1 - gaps / (_ELBOW_ROOM / 3), 0.0))


def _promising(points: Array, values: Array) -> Array:
    order = np.argsort(-values, kind="stable")[: np.isfinite(values).sum()]
    return points[np.union1d(order[:_PROMISING], np.sort(order)[:: len(order) // _PROMISING + 1])]
