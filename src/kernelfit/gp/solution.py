"""A solved system: its process, and what it says of the rows that it was given."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.dataset import Dataset
from kernelfit.gp.process import GaussianProcess
from kernelfit.gp.system import LinearSystem
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.likelihoods.sites import Remainder, stated_variances, summarise
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.solvers.interface import Posterior


@dataclass(frozen=True, eq=False)
class Solution:
    system: LinearSystem
    posterior: Posterior

    @cached_property
    def process(self) -> GaussianProcess:
        system, spec, data = self.system, self.system.spec, self.system.data
        remainder, amplitude, level, level_variance = system.sites.remainder, spec.amplitude, 0.0, None
        if data.stream is not None:
            log_jacobian = data.stream.total(partial(_log_jacobian, spec.likelihood.transform, data.resolution))
            remainder = Remainder(system.problem.n_rows, log_jacobian=log_jacobian, rounding=remainder.rounding)
        if amplitude is None or spec.mean is None:
            level, precision, amplitude, *_ = system.estimate(self.posterior.quadratic_form(), remainder)
            level_variance = precision and 1 / precision
        known = 0.0 if data.errors is None else self._typical_known / amplitude
        likelihood = spec.likelihood.with_values(floor=system.floor, known=known)
        fitted = amplitude, system.offset, system.offset + level, level_variance
        return GaussianProcess(spec.kernel, likelihood, self.posterior, remainder, *fitted, notes=system.notes)

    def held_out(self, readings: Indices) -> Distribution:
        """Each of these readings as predicted from the other sites, or from the other batches."""
        data, process = self.system.data, self.process
        sites, places = np.unique(data.site_of[readings], return_inverse=True)
        mean, variance = self.system.held_out(self.posterior, sites, data.batches)
        variance = process.amplitude * np.maximum(variance - process.likelihood.batch, 0.0)
        points, known = data.points(readings), self._known(data, readings)
        return process.likelihood.predictive(points, mean[places], variance[places], process.amplitude, known)

    def predict(self, data: Dataset, readings: Indices) -> Distribution:
        """Readings that it was not given."""
        return self.process.predictive(data.points(readings), self._known(data, readings))

    def _known(self, data: Dataset, readings: Indices) -> Array:
        """Their stated variances, and what the doubt about their blanks adds."""
        process, noise = self.process, self.process.likelihood
        known = stated_variances(data, process.transform, readings)
        if data.certainty is None:
            return known
        own = process.amplitude * noise.reading * noise.variation(data.points(readings))
        return np.asarray(known + (known + own) * (1 / data.certainty[readings] - 1))

    def coefficients(self, rows: Indices) -> Array:
        """Of these rows of the table, and zero for one that it was not given."""
        data, sites, likelihood = self.system.data, self.system.sites, self.system.spec.likelihood
        reading_of = np.full(max(data.rows.max(), rows.max(initial=0)) + 1, -1)
        reading_of[data.rows] = np.arange(data.n_readings)
        is_given = reading_of[rows] >= 0
        readings = reading_of[rows[is_given]]
        site_of = data.site_of[readings]
        distinct, places = np.unique(site_of, return_inverse=True)
        coefficients = np.zeros(len(rows))
        weights = data.reading_weights[readings]
        of_sites = self.process.coefficients(self.system.problem, distinct)[places]
        coefficients[is_given] = of_sites * weights / data.site_weights[site_of]
        if sites.remainder.quadratic:
            # These add up to zero at each site, and make (K + noise) c = y hold row by row.
            departures = weights * (
                likelihood.transform.forward(data.measured[readings]) - sites.summary.means[site_of]
            )
            coefficients[is_given] += departures / (likelihood.variation(data.points(readings)) * likelihood.reading)
        return coefficients

    @property
    def _typical_known(self) -> float:
        """The mean over the sites of a single reading's stated variance."""
        data = self.system.data
        return float((summarise(data, self.system.spec.likelihood.transform).known * data.site_weights).mean())


def _log_jacobian(transform: TargetTransform, resolution: float, points: Array, measured: Array) -> float:
    return transform.log_jacobian(measured, resolution)
