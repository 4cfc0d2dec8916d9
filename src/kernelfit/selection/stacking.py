"""Weights for a blend, and the widening of its error bars, from held-out predictions."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from kernelfit.arrays import Array, Mask
from kernelfit.model.forecast import Forecast
from kernelfit.model.member import Latent
from kernelfit.model.transform import Transform
from kernelfit.selection.sample import Sample

# Evidence is divided by this. No candidate is the true model, so raw evidence is far too sure of its favourite.
_TEMPERATURE = 8.0
# Imaginary rows that hold the least-squares weights to the evidence, and the rows at which both count alike.
_PSEUDO_ROWS, _BALANCE = 20.0, 150.0


class Held:
    """Several members' held-out predictions of every reading in a sample."""

    def __init__(
        self, sample: Sample, transforms: Sequence[Transform], latents: Sequence[Latent], fixed: bool = False
    ) -> None:
        """With `fixed`, the user stated the amplitude, and it is kept."""
        self.sample, self.transforms, self.latents, self._fixed = sample, transforms, latents, fixed
        # A site counts once, however often it was read.
        self.shares = 1 / sample.counts[sample.site_of]

    def widening(self, rows: Mask | bool = True) -> Array:
        """For each member, the factor on its variances that its errors call for. Few rows cannot narrow them much."""
        shares, factors = self.shares * rows, []
        for transform, latent in zip(self.transforms, self.latents, strict=True):
            squares = (transform.forward(self.sample.measured) - latent.mean) ** 2 / (latent.variance + 1e-300)
            factors.append((shares @ np.minimum(squares, 25.0) + 6) / (shares.sum() + 5))
        return np.ones(len(factors)) if self._fixed else np.maximum(factors, 0.9 if shares.sum() < 400 else 0.0)

    def forecast(self, widening: Array, weights: Array, freedom: float | None = None) -> Forecast:
        pairs = zip(self.latents, widening, strict=True)
        latents = [
            Latent(each.mean, factor * each.curve_variance, factor * each.noise_variance) for each, factor in pairs
        ]
        return Forecast(self.transforms, latents, weights, freedom)

    def weights(self, evidence: Array, rows: Mask | bool = True, least: float = 0.01) -> Array:
        """By tempered evidence, moving toward the least held-out error as there are rows to judge that by."""
        shares = self.shares * rows
        tempered, trust = by_evidence(evidence), shares.sum() / (shares.sum() + _BALANCE)
        weights = (1 - trust) * tempered + trust * _by_error(self._errors, shares, tempered)
        weights[weights < min(least, weights.max())] = 0.0
        return np.asarray(weights / weights.sum())

    @cached_property
    def _errors(self) -> Array:
        ones = np.ones(len(self.latents))
        return np.asarray(self.forecast(ones, ones).member_means - self.sample.measured)


def by_evidence(evidence: Array) -> Array:
    weights = np.exp((evidence - evidence.max()) / _TEMPERATURE)
    return np.asarray(weights / weights.sum())


def _by_error(errors: Array, shares: Array, toward: Array) -> Array:
    """Least squares on the simplex, drawn toward other weights as far as the data leaves it in doubt."""
    scaled = errors * np.sqrt(shares)
    size = float(np.linalg.norm(scaled, axis=1).min())
    if not size:
        return toward
    pull, count = np.sqrt(_PSEUDO_ROWS / shares.sum()), len(errors)
    system = np.vstack([np.clip(scaled.T / size, -1e6, 1e6), pull * np.eye(count), np.full(count, 1e3)])
    weights = nnls(system, np.concatenate([np.zeros(len(shares)), pull * toward, [1e3]]), maxiter=50 * count)[0]
    return np.asarray(weights / weights.sum())
