"""Randomly pivoted Cholesky: K ≈ F Fᵀ from a few columns, drawn where K is still worst explained."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpstrf

from kernelfit import engines
from kernelfit.arrays import Array, Indices, blocks
from kernelfit.kernels import Kernel
from kernelfit.solvers import lapack
from kernelfit.threads import checkpoint, single_threaded_blas, spread

_BLOCK, _PART_ROWS = 192, 1000
# A pivot that adds less than this share of k(x, x) is rounding.
_LEAST_PIVOT = 1e-11


class PivotedCholesky:
    def __init__(self, kernel: Kernel, points: Array) -> None:
        self._kernel, self._points = kernel, points
        self._generator = np.random.default_rng(0)
        self.missed = kernel.diagonal(points).copy()
        self._least = _LEAST_PIVOT * float(self.missed.mean())
        self.pivots: Indices = np.empty(0, dtype=np.int64)
        # F in panels of columns, so that growing it copies nothing.
        self.panels: list[Array] = []
        self._parts = list(blocks(len(points), _PART_ROWS))

    @property
    def rank(self) -> int:
        return len(self.pivots)

    @single_threaded_blas()
    def grow(self, rank: int, enough: float = 0.0) -> bool:
        """To that rank, or until the missed diagonal sums to `enough`. False if it stopped short of the rank."""
        while self.rank < rank:
            checkpoint()
            chances = np.where(self.missed > 2 * self._least, self.missed, 0.0)
            if self.rank and (not chances.any() or self.missed.sum() <= enough):
                return False
            drawn = np.unique(
                self._generator.choice(len(chances), min(_BLOCK, rank - self.rank + 8), p=chances / chances.sum())
            )
            known = self.rows(drawn)
            core = engines.block(self._kernel, self._points[drawn], self._points[drawn]) - known @ known.T
            factor, order, found, _ = dpstrf(core, tol=max(self._least, 1e-4 * core.diagonal().max()), lower=1)
            found = min(found, rank - self.rank)
            if not found:
                return False
            self._extend(drawn[order[:found] - 1], np.ascontiguousarray(factor[:found, :found]))
        return True

    def rows(self, chosen: Indices | slice) -> Array:
        return np.hstack([np.empty((len(self.missed[chosen]), 0)), *(panel[chosen] for panel in self.panels)])

    def times(self, weights: Array) -> Array:
        """F weights."""
        ends = np.cumsum([panel.shape[1] for panel in self.panels])[:-1]
        return np.asarray(sum(panel @ each for panel, each in zip(self.panels, np.split(weights, ends), strict=True)))

    def inverse_with(self, noise: Array, factor: Array | None = None) -> Callable[[Array], Array]:
        """(F Fᵀ + noise)⁻¹ by Woodbury's identity, for a column of noise. `factor` is that of I + Fᵀ F / noise."""
        if factor is None:
            roots = np.sqrt(noise) + np.zeros((len(self._points), 1))
            grams = spread(lambda rows: lapack.gram(self.rows(rows) / roots[rows]), self._parts)
            factor = lapack.factorise(sum(grams, np.eye(self.rank)))

        def inverse(vectors: Array) -> Array:
            projected = np.vstack([panel.T @ (vectors / noise) for panel in self.panels])
            return np.asarray((vectors - self.times(lapack.solve(factor, projected))) / noise)

        return inverse

    def _extend(self, pivots: Indices, factor: Array) -> None:
        # The choice of engine is for the whole factorisation, of which this is one panel.
        engine = engines.engine_for(self._kernel, 8 * len(self._points) * _BLOCK)
        centres, known = self._points[pivots], [panel[pivots] for panel in self.panels]
        found = np.empty((len(self._points), len(pivots)))

        def extend(rows: slice) -> None:
            columns = engine.block(self._kernel, self._points[rows], centres)
            for panel, own in zip(self.panels, known, strict=True):
                columns -= panel[rows] @ own.T
            found[rows] = lapack.whiten(factor, columns)

        list(spread(extend, self._parts, len(self._parts) > 1))
        self.panels.append(found)
        self.pivots = np.append(self.pivots, pivots)
        self.missed = np.maximum(self.missed - np.einsum("ij,ij->i", self.panels[-1], self.panels[-1]), 0.0)
