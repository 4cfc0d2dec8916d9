"""Expectation propagation, for a likelihood that is not Gaussian, over any solver.

Each reading stands in the system as a Gaussian pseudo-reading. Its cavity, what the other rows say of its site, is
the solver's leave-one-out prediction. All pseudo-readings are moved at once, so that each with its cavity has the
mean and variance that the true reading would give (Rasmussen and Williams, section 3.6).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.errors import InputError
from kernelfit.gp.spec import ModelSpec
from kernelfit.gp.system import LinearSystem
from kernelfit.likelihoods.sites import stated_variances, summarise
from kernelfit.solvers import planner
from kernelfit.solvers.interface import TOLERANCE
from kernelfit.threads import checkpoint

# Moving every pseudo-reading the whole way at once would make neighbours overshoot together. One that swings back
# and forth all the same is damped by this again each time.
_DAMPING = 0.7
_MOST_SWEEPS = 60
# Sweeps stop when no cavity's mean would move by more than this many of its standard deviations.
_SETTLED = 0.01
# Among many readings a few are always slow, and each matters less. The bar rises with them, by up to the second number.
_MANY_READINGS, _MOST_LEEWAY = 500, 10
# If they end with one still moving by this many, the marginal likelihood means nothing, and may be far too high.
_ADRIFT = 1.0
# A reading far out in a heavy tail asks for a negative precision, which no solver takes. It gets this share of the
# precision of an ordinary reading, and still its due pull on the mean.
_LEAST_PRECISION = 1e-4
# Of a second difference in the mean, and of a first in a parameter.
_STEP, _NUDGE = 1e-3, 1e-6
# Against rounding: the least share of its variance that a reading leaves a cavity, and a cavity has of a reading's.
_LEAST_SHRINKAGE, _LEAST_VARIANCE = 1e-6, 1e-12


class Natural(NamedTuple):
    """Normals by their precisions, and their means times those."""

    precisions: Array
    shifts: Array


class Inference:
    """Keeps its pseudo-readings from one model to the next, since learning asks about many that are close."""

    def __init__(self, data: Dataset, solver: str, tolerance: float = TOLERANCE) -> None:
        self._whole, self._solver, self._tolerance = data, solver, tolerance
        self._pseudo: Natural | None = None
        self._cavity = np.empty(0), np.empty(0)  # The mean and the variance, for each reading.
        self.is_adrift = False

    @property
    def _data(self) -> Dataset:
        return self._whole.without_copies

    def system(self, spec: ModelSpec, sweeps: int = _MOST_SWEEPS) -> LinearSystem:
        if spec.likelihood.is_conjugate:
            return LinearSystem.of(spec, self._whole)
        if self._whole.stream is not None:
            raise InputError("dask_likelihood", name=spec.likelihood.name)
        damping, last, unsettled = np.ones(self._data.n_readings), np.zeros(1), 0.0
        if self._pseudo is None or self.is_adrift:
            summary, ones = summarise(self._data, spec.likelihood.transform), np.ones(self._data.n_readings)
            self._cavity = summary.centre * ones, (spec.amplitude or 1.0) * ones
            self._pseudo = self._matched(spec)
        elif len(spec.likelihood.mixture()[0]) == 1:
            # Under normal noise an exact reading is its own pseudo-reading, which need not be crept up on.
            is_exact, pairs = self._data.is_exact, zip(self._matched(spec), self._pseudo, strict=True)
            self._pseudo = Natural(*(np.where(is_exact, new, old) for new, old in pairs))
        settled = _SETTLED * float(np.clip(self._data.n_readings / _MANY_READINGS, 1, _MOST_LEEWAY))
        for _ in range(sweeps):
            checkpoint()
            self._cavity = self._cavities(self._system(spec, self._pseudo), self._pseudo)
            (mean, variance), old, new = self._cavity, self._pseudo, self._matched(spec)
            pull = (new.shifts - old.shifts) - mean * (new.precisions - old.precisions)
            pull /= np.sqrt(1 / variance + new.precisions)
            if (unsettled := float(np.abs(pull).max())) < settled:
                break
            damping[(pull * last < 0) & (np.abs(pull) > np.abs(last) / 2)] *= _DAMPING
            self._pseudo = Natural(*(a + _DAMPING * damping * (b - a) for a, b in zip(old, new, strict=True)))
            last = pull
        self.is_adrift = not unsettled < _ADRIFT
        note = f"Expectation propagation; its last sweep moved the curve by {unsettled:.1g} standard deviations."
        system = self._system(spec, self._pseudo)
        remainder = system.sites.remainder._replace(
            log_determinant=self._normaliser(spec, self._pseudo),
            log_jacobian=spec.likelihood.transform.log_jacobian(
                self._data.measured[self._data.is_exact], self._data.resolution
            ),
        )
        return replace(system, sites=system.sites._replace(remainder=remainder), notes=(note,))

    def gradient(self, spec: ModelSpec, size: int) -> Array:
        """What the system's own gradient lacks. Once the sweeps have settled, the cavities can be held still."""
        gradient = np.zeros(size)
        if not spec.likelihood.is_conjugate:
            n_kernel = spec.kernel.n_all_values
            here = self._log_tilted(spec)
            for place in (place for place in spec.free_places() if place >= n_kernel):
                gradient[place] = (self._log_tilted(spec.nudged(place, _NUDGE)) - here).sum() / _NUDGE
        return gradient

    def _log_tilted(self, spec: ModelSpec, shift: Array | float = 0.0) -> Array:
        """The log density of each reading under its cavity."""
        data, (mean, variance), transform = self._data, self._cavity, spec.likelihood.transform
        known = stated_variances(data, transform)
        if data.weights is not None:
            known = known + self._own_variances(spec) * (1 / data.weights - 1)
        expected = spec.likelihood.about(data.points(), mean + shift, variance, spec.amplitude or 1.0, known)
        return expected.log_likelihoods(transform.forward(data.measured), data.censored)

    def _own_variances(self, spec: ModelSpec) -> Array:
        return (spec.amplitude or 1.0) * spec.likelihood.reading * spec.likelihood.variation(self._data.points())

    def _matched(self, spec: ModelSpec) -> Natural:
        mean, variance = self._cavity
        own = self._own_variances(spec)
        step = _STEP * np.sqrt(variance + own)
        below, middle, above = (self._log_tilted(spec, side * step) for side in (-1, 0, 1))
        slope, curvature = (above - below) / (2 * step), (2 * middle - above - below) / step**2
        shrinkage = np.maximum(1 - variance * curvature, _LEAST_SHRINKAGE)
        precisions = np.maximum(curvature / shrinkage, _LEAST_PRECISION / (variance + own))
        return Natural(precisions, precisions * mean + slope * (1 + variance * precisions))

    def _totals(self, pseudo: Natural) -> Natural:
        return Natural(*(np.bincount(self._data.site_of, part).astype(np.float64) for part in pseudo))

    def _system(self, spec: ModelSpec, pseudo: Natural) -> LinearSystem:
        data, totals = self._data, self._totals(pseudo)
        summary = summarise(data, spec.likelihood.transform)
        summary = summary._replace(means=totals.shifts / totals.precisions, known=1 / totals.precisions)
        return LinearSystem.of(spec, self._whole, spec.likelihood.sites(data, summary, spec.amplitude or 1.0))

    def _normaliser(self, spec: ModelSpec, pseudo: Natural) -> float:
        """Scales each pseudo-reading to be as likely under its cavity as the true one, and merges replicates."""
        totals, (mean, variance) = self._totals(pseudo), self._cavity
        values, means = pseudo.shifts / pseudo.precisions, totals.shifts / totals.precisions
        spread = variance + 1 / pseudo.precisions
        misfit = -2 * self._log_tilted(spec) - np.log(spread * pseudo.precisions) - (values - mean) ** 2 / spread
        misfit += pseudo.precisions * (values - means[self._data.site_of]) ** 2
        return float(misfit.sum() + np.log(totals.precisions / (2 * np.pi)).sum())

    def _cavities(self, system: LinearSystem, pseudo: Natural) -> tuple[Array, Array]:
        spec, totals, site_of = system.spec, self._totals(pseudo), self._data.site_of
        posterior = planner.condition(system.problem, self._solver, self._tolerance, is_sweep=True)
        mean, variance = system.held_out(posterior, np.arange(self._data.n_sites), groups=None)
        # The specimen's error belongs to the cavity, and so does what the site's other readings say.
        variance = (spec.amplitude or 1.0) * (variance + system.sites.variation * spec.likelihood.specimen)
        variance = np.maximum(variance, _LEAST_VARIANCE / totals.precisions)[site_of]
        others = Natural(totals.precisions[site_of] - pseudo.precisions, totals.shifts[site_of] - pseudo.shifts)
        precision = 1 / variance + others.precisions
        return (mean[site_of] / variance + others.shifts) / precision, 1 / precision
