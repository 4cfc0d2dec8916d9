"""Choosing a batch, one point after another, from a list of candidates or from a walk through a space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array, Indices, Mask, blocks
from kernelfit.data import columns
from kernelfit.data.columns import Column
from kernelfit.engines.metric import squared_distances
from kernelfit.errors import InputError
from kernelfit.experiments.walk import Walk

Score = Callable[[Array], Array]
# Given the points that are waiting for results, the score of any other.
Scorer = Callable[[Array], Score]

_POOL, _STARTS, _TRIES = 1500, 8, 30
_REACHES = np.geomspace(0.2, 3e-4, 16)
# As a share of the ranges: points of one batch that are closer than this are nearly the same experiment.
_ELBOW_ROOM = 0.1


@dataclass(frozen=True, eq=False)
class Chooser:
    inputs: Sequence[Column]
    scorer: Scorer | None  # None asks for a space-filling design.
    measured: Array
    pending: Array
    replicates: bool

    def among(self, candidates: Array, count: int) -> Indices:
        fresh = self._is_new(candidates, self.pending)
        available = len(np.unique(candidates[fresh], axis=0))
        if count > available and not (self.replicates and available):
            raise InputError("too_few_candidates", count=count, available=available, total=len(candidates))
        chosen: list[int] = []
        for _ in progress.track("suggest", range(count), count):
            chosen.append(int(self._score(np.vstack([self.pending, candidates[chosen]]))(candidates).argmax()))
        return np.array(chosen, dtype=np.int64)

    def within(self, walk: Walk, known: Indices, count: int) -> Indices:
        """`known` holds recipes from which a local search is worth starting."""
        pool = np.vstack([walk.spread(_POOL), walk.wander(np.repeat(known, 10, axis=0), 0.1, len(self.inputs))])
        chosen = known[:0]

        def encoded(recipes: Indices) -> Array:
            return columns.encode(self.inputs, walk.frame(recipes), by_name=True)

        for _ in progress.track("suggest", range(count), count):
            score = self._score(np.vstack([self.pending, encoded(chosen)]))
            values = score(encoded(pool))
            best = np.argsort(-values, kind="stable")[:_STARTS]
            leaders, values = pool[best], values[best]
            # A design that climbed to the farthest points would sit in the corners.
            for reach in _REACHES if self.scorer else _REACHES[: 3 * (not np.isfinite(values).any())]:
                for place, tries in enumerate(self._around(walk, leaders, reach, score, encoded)):
                    if tries[1] > values[place]:
                        leaders[place], values[place] = tries
            if not np.isfinite(values).any():
                raise InputError("too_few_recipes", count=count, available=len(chosen))
            chosen = np.vstack([chosen, leaders[values.argmax()]])
        return chosen

    def _around(
        self, walk: Walk, leaders: Indices, reach: float, score: Score, encoded: Callable[[Indices], Array]
    ) -> list[tuple[Indices, float]]:
        """The best of some tries near each leader."""
        tries = walk.wander(np.repeat(leaders, _TRIES, axis=0), reach, min(len(self.inputs), 6))
        values = score(encoded(tries)).reshape(len(leaders), _TRIES)
        return list(
            zip(tries[np.arange(len(leaders)) * _TRIES + values.argmax(axis=1)], values.max(axis=1), strict=True)
        )

    def _score(self, waiting: Array) -> Score:
        promise = self.scorer and self.scorer(waiting)
        others = waiting if promise else np.vstack([self.measured, waiting])

        def score(points: Array) -> Array:
            gaps = self._gaps(points, others)
            if promise:
                values = np.concatenate([promise(points[rows]) for rows in blocks(len(points), 5000)])
                values = np.nan_to_num(values, nan=-1e300, neginf=-1e300) + 2 * np.log(
                    1e-9 - np.expm1(-((gaps / _ELBOW_ROOM) ** 2))
                )
            else:
                values = gaps if len(others) else -self._gaps(points, points.mean(axis=0, keepdims=True))
            return np.where(self._is_new(points, waiting), values, -np.inf)

        return score

    def _is_new(self, points: Array, waiting: Array) -> Mask:
        if self.replicates:
            return np.ones(len(points), dtype=bool)
        # A value that went through float32, or a spreadsheet's sum, is still the same setting.
        return self._gaps(points, np.vstack([self.measured, waiting])) > 3e-7

    def _gaps(self, points: Array, others: Array) -> Array:
        """Each point's distance to the nearest of the others, with every range counted as one."""
        if not len(others):
            return np.full(len(points), 1e3)
        placed, parts = self._placed(others), blocks(len(points), 4_000_000 // len(others))
        nearest = [squared_distances(self._placed(points[rows]), placed).min(axis=1) for rows in parts]
        return np.asarray(np.sqrt(np.concatenate([np.empty(0), *nearest]).clip(0)))

    def _placed(self, points: Array) -> Array:
        pairs = zip(self.inputs, points.T[:, :, None], strict=True)
        return np.hstack(
            [
                (x == np.arange(len(c.levels))) * 0.5**0.5 if c.levels else (x - c.low) / (c.span or 1.0)
                for c, x in pairs
            ]
        )
