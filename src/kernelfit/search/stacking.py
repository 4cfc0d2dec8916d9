"""Weights for an ensemble, and the calibration of its variances, from held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data.dataset import Dataset
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.model.predictive import PredictiveDistribution
from kernelfit.model.validation import rmse_with_error, shortfalls
from kernelfit.search.policy import Policy
from kernelfit.search.subsets import Scored

# Evidence is divided by this. No candidate is the true model, so raw evidence is far too sure of its favourite.
_TEMPERATURE = 8.0
# Imaginary rows that hold the least-squares weights to the evidence, and the calibration to 1.
_WEIGHT_PRIOR_ROWS, _CALIBRATION_PRIOR_ROWS = 20.0, 5
# Those imaginary rows, where there is no evidence to go by.
_ERROR_PRIOR_ROWS = 40.0
# In typical errors: a miss beyond this counts by its size, and not by its square.
_FAR_MISS = 2.0
_NARROWINGS, _TINY = np.geomspace(0.4, 1.0, 12), 1e-300
# A score beyond this counts as this, or a single wild reading would widen every error bar.
_WILDEST = 5.0
_LEAST_CALIBRATION = 0.9
# Among sharp features, an error of more than so many standard deviations counts for little more than that.
_SHARP_MISS = 3.0
# The weight of the equation that makes the weights add up to one, and a limit that keeps the others finite.
_SIMPLEX, _LARGEST = 1e3, 1e6


class Prior(NamedTuple):
    """For members whose kernels were built from the rows, so that held-out errors alone can compare them."""

    weights: Array
    is_steady: Mask


@dataclass(frozen=True, eq=False)
class OutOfFoldPredictions:
    """Several members' predictions of the scored readings, none of which the member was given."""

    data: Dataset
    scored: Scored
    members: Sequence[Distribution]
    policy: Policy
    keeps_amplitude: bool = False  # If the user stated it.
    has_sharp_features: bool = False
    prior: Prior | None = None

    def keeping(self, members: Sequence[bool]) -> "OutOfFoldPredictions":
        return replace(self, members=list(compress(self.members, members)))

    @cached_property
    def censored(self) -> Array | None:
        return None if self.data.censored is None else self.data.censored[self.scored.readings]

    @cached_property
    def measured(self) -> Array:
        return self.data.measured[self.scored.readings]

    @cached_property
    def units(self) -> Indices:
        return self.data.units[self.data.site_of[self.scored.readings]]

    @cached_property
    def shares(self) -> Array:
        """A site counts once, however often it was read. A sample counts for no more than its size."""
        shares: Array = self.scored.weights / self.data.counts[self.data.site_of[self.scored.readings]]
        return shares * min(1.0, len(shares) / shares.sum())

    @cached_property
    def errors(self) -> Array:
        return -shortfalls(
            self.measured, np.array([each.moments(noise=True)[0] for each in self.members]), self.censored
        )

    def scores(self) -> list[tuple[float, float, float, float]]:
        """For each member, the RMSE and the mean log density, each with its standard error."""
        weights, densities = self.scored.weights, self.log_densities(np.ones(len(self.members)))
        means = np.average(densities, axis=1, weights=weights)
        errors = np.linalg.norm((densities - means[:, None]) * weights, axis=1) / weights.sum()
        parts = zip(self.errors, means.tolist(), errors.tolist(), strict=True)
        return [(*rmse_with_error(own, weights), mean, error) for own, mean, error in parts]

    def log_densities(self, calibration: Array) -> Array:
        """By member and reading, in the user's units."""
        return np.array(
            [
                member.calibrated(factor).log_likelihoods(member.transform.forward(self.measured), self.censored)
                + np.log(member.transform.jacobian(self.measured, self.data.resolution)) * self._is_exact
                for member, factor in zip(self.members, calibration, strict=True)
            ]
        )

    def calibration(self, rows: Mask | bool = True) -> Array:
        """For each member, the factor on its variances that its errors call for. Few rows cannot narrow them much."""
        if self.keeps_amplitude:
            return np.ones(len(self.members))
        shares = self.shares * rows * self._is_exact
        squares = np.array([np.minimum(member.normal_scores(self.measured), _WILDEST) ** 2 for member in self.members])
        factors = (squares @ shares + _CALIBRATION_PRIOR_ROWS + 1) / (shares.sum() + _CALIBRATION_PRIOR_ROWS)
        may_narrow = min(shares.sum(), len(np.unique(self.units))) >= self.policy.narrowing_units
        return np.asarray(factors if may_narrow else np.maximum(factors, _LEAST_CALIBRATION))

    def weights(self, evidence: Array, rows: Mask | bool = True) -> Array:
        """By tempered evidence, moving toward the least held-out error as there are rows to judge that by."""
        shares = self.shares * rows
        if self.prior is not None:
            return self._by_errors_alone(self.prior, shares)
        tempered, trust = by_evidence(evidence), shares.sum() / (shares.sum() + self.policy.balance_sites)
        errors = self.errors * np.sqrt(self._relevance(int(evidence.argmax())))
        weights = (1 - trust) * tempered + trust * _by_error(errors, shares, tempered, _WEIGHT_PRIOR_ROWS)
        weights[weights < min(self.policy.least_weight(self.data), weights.max())] = 0.0
        return np.asarray(weights / weights.sum())

    def stacked(self, folds: Indices, evidence: Sequence[Array], transforms: Sequence[TargetTransform]) -> Array:
        """The ensemble's mean and 95% interval. Each fold is weighted and calibrated by what the others call for."""
        predicted = np.empty((3, len(self.measured)))
        for fold in np.unique(folds):
            inside = folds == fold
            others = ~inside if (~inside).any() else inside
            weights, factors = self.blend(evidence[fold], others)
            kept = [
                replace(self.members[place].at(inside), transform=transforms[place]).calibrated(factors[place])
                for place in np.flatnonzero(weights).tolist()
            ]
            predicted[:, inside] = PredictiveDistribution(kept, weights[weights > 0], self.data.n_units).with_interval()
        return predicted

    def blend(self, evidence: Array, rows: Mask | bool = True) -> tuple[Array, Array]:
        """The weights, and the factor on each member's variances."""
        weights, factors = self.weights(evidence, rows), self.calibration(rows)
        return weights, factors if self.prior is None else factors * self._narrowing(weights, factors, rows)

    def _by_errors_alone(self, prior: Prior, shares: Array) -> Array:
        """Least squares is drawn toward each member as far as it is behind only by chance: 2 / √n in log error²."""
        errors = self.errors * np.sqrt(self._relevance(int((self.errors**2 @ shares).argmin())))
        # The rows of a batch err together, so they are no more proof than one row is.
        count = min(shares.sum(), len(np.unique(self.units[shares > 0])))
        shares, typical = shares * count / shares.sum(), np.abs(np.median(errors, axis=0))
        # A row that every member misses by far would otherwise choose among them by itself.
        errors = errors / np.sqrt(
            np.maximum(typical / (_FAR_MISS * np.sqrt((errors**2 @ shares).min() / count) + _TINY), 1.0)
        )
        squares = errors**2 @ shares + _TINY
        toward = prior.weights * np.exp(-count / 8 * np.log(squares / squares.min()) ** 2)
        weights = _by_error(errors, shares, toward / toward.sum(), _ERROR_PRIOR_ROWS)
        least = self.policy.least_weight(self.data)
        weights[weights < min(least, weights.max())] = 0.0
        # So little that it does no harm within the data, where the others are better.
        weights = np.maximum(weights, prior.is_steady * least * squares.min() / squares)
        return np.asarray(weights / weights.sum())

    def _narrowing(self, weights: Array, factors: Array, rows: Mask | bool) -> float:
        """Unlike members cancel some of each other's errors, so a mixture of calibrated ones would be too wide."""
        shares = self.shares * rows * self._is_exact
        variances = (weights * factors) @ np.array([member.moments(noise=True)[1] for member in self.members])
        misses = weights @ self.errors
        spreads = weights @ (self.errors - misses) ** 2
        squares = np.minimum(misses**2 / (_NARROWINGS[:, None] * variances + spreads + _TINY), _WILDEST**2)
        count = min(shares.sum(), len(np.unique(self.units)))
        means = (squares @ shares * count / shares.sum() + _CALIBRATION_PRIOR_ROWS / _NARROWINGS) / (
            count + _CALIBRATION_PRIOR_ROWS
        )
        return float(np.interp(-1.0, -means, _NARROWINGS))

    @cached_property
    def _is_exact(self) -> Mask:
        return self.data.is_exact[self.scored.readings]

    def _relevance(self, leader: int) -> Array:
        """Or a wild reading would reward any member that happens to err its way, and a jump the one that blurs."""
        relevance = self.members[leader].relevance(self.measured) * self.data.reading_weights[self.scored.readings]
        if not self.has_sharp_features:
            return relevance
        spreads = self.members[leader].moments(noise=True)[1] + (self.errors[leader] / _SHARP_MISS) ** 2
        return np.asarray(relevance / np.maximum(spreads / (np.median(spreads) or 1.0), 1.0))


def by_evidence(evidence: Array) -> Array:
    weights = np.exp((evidence - evidence.max()) / _TEMPERATURE)
    return np.asarray(weights / weights.sum())


def _by_error(errors: Array, shares: Array, toward: Array, prior_rows: float) -> Array:
    """Least squares on the simplex, drawn toward other weights as far as the data leaves it in doubt."""
    scaled = errors * np.sqrt(shares)
    size = float(np.linalg.norm(scaled, axis=1).min())
    if not size:
        return toward
    pull, count = np.sqrt(prior_rows / shares.sum()), len(errors)
    system = np.vstack([np.clip(scaled.T / size, -_LARGEST, _LARGEST), pull * np.eye(count), np.full(count, _SIMPLEX)])
    weights = nnls(system, np.concatenate([np.zeros(len(shares)), pull * toward, [_SIMPLEX]]), maxiter=50 * count)[0]
    return np.asarray(weights / weights.sum())
