"""Gaussian noise, for which the marginal likelihood is exact."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.likelihoods.base import Likelihood
from kernelfit.likelihoods.sites import GaussianSites, Summary


@dataclass(frozen=True, kw_only=True)
class GaussianNoise(Likelihood, name="gaussian"):
    """Each reading's own error is normal. This is the default.

    The means at the sites then form a Gaussian process with the noise `specimen + reading / count`, and the scatter
    about them is an independent chi-square term.

    Parameters
    ----------
    reading, specimen, batch
        As for `Likelihood`.

    Examples
    --------
    >>> kernelfit.fit([1, 2, 3, 4], [2.1, 3.9, 5.8, 8.1], "linear").leader.likelihood.name
    'gaussian'
    """

    is_conjugate = True

    def mixture(self) -> tuple[Array, Array]:
        return np.ones(1), np.ones(1)

    def sites(self, data: Dataset, summary: Summary, amplitude: float) -> GaussianSites:
        _, variances, variation, remainder = super().sites(data, summary, amplitude)
        own = variation * self.reading
        if self._has_scatter(data):
            remainder = remainder._replace(
                n_readings=data.n_readings,
                quadratic=float((summary.scatter / own).sum()),
                log_determinant=float(((data.counts - 1) * np.log(own) + np.log(data.site_weights)).sum())
                - (0.0 if data.weights is None else float(np.log(data.weights).sum())),
            )
        return GaussianSites(summary, variances + own / self._counts(data), variation, remainder)

    def by_reading(self, data: Dataset, sites: GaussianSites, amplitude: float, by_noise: Array) -> Array:
        own = sites.variation * self.reading
        gradient: Array = by_noise * own / self._counts(data)
        if self._has_scatter(data):
            gradient += (sites.summary.scatter / (own * amplitude) - (data.counts - 1)) / 2
        return gradient

    def _has_scatter(self, data: Dataset) -> bool:
        """A stated ridge of zero cannot explain replicates that differ, so their scatter is then set aside."""
        return data.has_replicates and self.reading > 0

    def _counts(self, data: Dataset) -> Array | float:
        """Copies of a row count once, unless a stated ridge asks for the textbook system."""
        counted = data.n_sites < data.n_readings and (data.has_replicates or self.is_stated("reading"))
        if counted:
            return data.site_weights
        return 1.0 if data.weights is None else data.site_weights / data.counts
