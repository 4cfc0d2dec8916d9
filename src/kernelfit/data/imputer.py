"""What a blank input may have been, given the rest of its row.

The inputs' normal scores are taken to be jointly normal (a Gaussian copula), so draws keep each input's own range and
shape. Their correlations are of low rank, drawn toward none, and learned by expectation maximisation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from kernelfit.arrays import Array, Indices, blocks
from kernelfit.data.columns import Column
from kernelfit.data.ties import Ties

# Each blank is stood for by this many values.
DRAWS = 16
_MOST_ROWS, _MOST_RANK, _ROUNDS = 2000, 40, 8
# The share of an input's variance that the others are never taken to explain.
_LEAST_OWN = 1e-3
_BLOCK_ENTRIES = 4_000_000


@dataclass(frozen=True, eq=False)
class Imputer:
    ties: Ties
    are_categories: Sequence[bool]  # These are drawn by how common each level is.
    values: Sequence[Array]  # Of each input: those that were seen, in order.
    loadings: Array  # By input and factor.
    own_variances: Array
    blanks_within: Sequence[tuple[float, float] | None]

    @classmethod
    def of(cls, columns: Sequence[Column], points: Array) -> "Imputer":
        """From training inputs, in which a blank is NaN."""
        ties, count = Ties.of(columns, points), len(columns)
        rows = ties.completed(points[:: len(points) // _MOST_ROWS + 1])
        # From the whole table, as a rare input may have no value among those rows.
        values = [np.sort(_thinned(column[~np.isnan(column)])) for column in points.T]
        are_categories = [column.kind == "category" for column in columns]
        within = [column.blanks_within for column in columns]
        imputer = cls(ties, are_categories, values, np.zeros((count, 0)), np.ones(count), within)
        scores = imputer._scores(rows)
        scores[:, are_categories] = 0.0
        for _ in range(_ROUNDS if np.isnan(scores).any() else 1):
            imputer = cls(ties, are_categories, values, *_factors(*imputer._expected(scores)), within)
        return imputer

    def draws(self, points: Array) -> Array:
        """The points with their blanks filled in `DRAWS` equally likely ways: by draw, point and input."""
        points = self.ties.completed(points)
        scores, is_blank = self._scores(points), np.isnan(points)
        means, variances = self._expected(scores)
        # The same deviates serve every row, so a row's answer does not depend on the rows beside it.
        generator = np.random.default_rng(0)
        shared, own = (generator.standard_normal((size, DRAWS)) for size in self.loadings.shape[::-1])
        drawn = self.loadings @ np.linalg.cholesky(self._posterior(scores)[1]) @ shared
        drawn += np.sqrt(self.own_variances)[:, None] * own
        # Their ranks alone are kept, which gives each blank evenly spread quantiles.
        strata = ndtri((np.arange(DRAWS) + 0.5) / DRAWS)
        deviates = (strata / strata.std())[drawn.argsort(axis=2).argsort(axis=2)]
        filled = np.repeat(points[None], DRAWS, axis=0)
        for j in np.flatnonzero(is_blank.any(axis=0)).tolist():
            rows, seen = is_blank[:, j], self.values[j]
            wanted = means[rows, j] + np.sqrt(variances[rows, j]) * deviates[rows, j].T
            found = np.interp(wanted, _even_scores(len(seen)), seen)
            if within := self.blanks_within[j]:
                found = within[0] + (within[1] - within[0]) * ndtr(deviates[rows, j].T)
            filled[:, rows, j] = np.rint(found) if self.are_categories[j] else found
        return filled

    def filled(self, points: Array) -> Array:
        """With each blank at its mean, or at its commonest level."""
        filled = points.copy()
        for rows in self.incomplete_blocks(points):
            filled[rows] = np.where(np.isnan(points[rows]), self.draws(points[rows]).mean(axis=0), points[rows])
        for j in np.flatnonzero(self.are_categories).tolist():
            filled[np.isnan(points[:, j]), j] = np.bincount(self.values[j].astype(np.int64)).argmax()
        return filled

    def incomplete_blocks(self, points: Array) -> list[Indices]:
        """The rows that have a blank, in parts whose draws take little memory."""
        rows = np.flatnonzero(np.isnan(points).any(axis=1))
        size = max(_BLOCK_ENTRIES // (points.shape[1] * max(DRAWS, self.loadings.shape[1])), 1)
        return [rows[part] for part in blocks(len(rows), size)]

    def _scores(self, points: Array) -> Array:
        scores = np.empty(points.shape)
        for j, seen in enumerate(self.values):
            distinct, places = np.unique(seen, return_inverse=True)
            own = np.bincount(places, _even_scores(len(seen))) / np.bincount(places)
            scores[:, j] = np.where(np.isnan(points[:, j]), np.nan, np.interp(points[:, j], distinct, own))
        return scores

    def _posterior(self, scores: Array) -> tuple[Array, Array]:
        """For each row, the mean and the covariance of the factors."""
        weights, rank = ~np.isnan(scores) / self.own_variances, self.loadings.shape[1]
        squares = (self.loadings[:, :, None] * self.loadings[:, None, :]).reshape(len(self.loadings), rank**2)
        covariances = np.linalg.inv(np.eye(rank) + (weights @ squares).reshape(len(scores), rank, rank))
        pulls = (weights * np.nan_to_num(scores)) @ self.loadings
        return np.einsum("ijk,ik->ij", covariances, pulls), np.asarray(covariances)

    def _expected(self, scores: Array) -> tuple[Array, Array]:
        """The mean and the variance of each score, of which those that are known have none."""
        is_blank = np.isnan(scores)
        rows = is_blank.any(axis=1)
        means, variances = scores.copy(), np.zeros(scores.shape)
        factors, covariances = self._posterior(scores[rows])
        means[rows] = np.where(is_blank[rows], factors @ self.loadings.T, scores[rows])
        variances[rows] = ((self.loadings @ covariances) * self.loadings).sum(axis=2) + self.own_variances
        return means, variances * is_blank


def _thinned(values: Array) -> Array:
    return values[:: len(values) // _MOST_ROWS + 1]


def _even_scores(count: int) -> Array:
    return np.asarray(ndtri((np.arange(count) + 0.5) / count))


def _factors(means: Array, variances: Array) -> tuple[Array, Array]:
    """Loadings and own variances. The shrinkage is Chen's oracle approximation."""
    n_rows, count = means.shape
    _, sizes, directions = np.linalg.svd(means / np.sqrt(n_rows), full_matrices=False)
    total, squares = float((sizes**2).sum()), float((sizes**4).sum())
    shrinkage = min((squares + total**2) / max((n_rows + 1) * (squares - total**2 / count), 1e-300), 1.0)
    loadings = (directions.T * sizes)[:, :_MOST_RANK] * np.sqrt(1 - shrinkage)
    wholes = np.where(means.any(axis=0), (means**2 + variances).mean(axis=0), 1.0)
    return loadings, np.maximum(wholes - (loadings**2).sum(axis=1), _LEAST_OWN)
