"""A model on a data set, as a problem for any solver."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.dataset import Dataset
from kernelfit.gp.marginal import ProfileEstimate
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Kernel
from kernelfit.likelihoods.sites import GaussianSites, Remainder, summarise
from kernelfit.solvers.interface import Posterior, Problem, Sensitivity
from kernelfit.solvers.scattered import Scattered

# Times the trace of K: the least noise at which Cholesky's rounding errors stay out of the likelihood.
_FLOOR, _FILTER_FLOOR = 2e-14, 1e-11
# The floor is not added to noise that is this many times as large.
_NEGLIGIBLE = 1e4


@dataclass(frozen=True, eq=False)
class LinearSystem:
    """The problem has the kernel's core on the embedded sites, and the sites' means less the `offset`."""

    spec: ModelSpec
    data: Dataset
    sites: GaussianSites
    problem: Problem
    offset: float
    floor: float
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, spec: ModelSpec, data: Dataset, sites: GaussianSites | None = None) -> "LinearSystem":
        """Without `sites`, the likelihood must be conjugate."""
        sites, inputs = sites or _exact_sites(spec, data), spec.kernel.embed(data.sites)
        floor = _floor(spec.kernel.core, inputs, sites.variances, data.batches is None)
        floor = 0.0 if sites.variances.min() > _NEGLIGIBLE * floor else floor
        offset = sites.summary.centre if spec.mean is None else spec.mean
        if data.stream is None:
            return cls(spec, data, sites, _problem(spec, data, inputs, sites, offset, floor), offset, floor)
        problem = Scattered.of(data.stream, partial(_problem_of_block, spec, data.resolution, offset, floor))
        return cls(spec, data, sites, problem, offset, floor)

    def estimate(self, quadratic_form: Array, remainder: Remainder | None = None) -> ProfileEstimate:
        return ProfileEstimate.of(quadratic_form, remainder or self.sites.remainder, self.spec.amplitude)

    def gradient(self, estimate: ProfileEstimate, by: Sensitivity) -> Array:
        """Of the log likelihood, for every parameter of the model, with the sites' pseudo-readings held still."""
        spec, amplitude = self.spec, estimate.amplitude
        parts = [by.parameters, spec.kernel.pull_back_embedding(self.data.sites, by.inputs)[0]]
        parts.append(spec.likelihood.gradient(self.data, self.sites, amplitude, by))
        if spec.amplitude is not None:
            by_known = (by.noise * self.sites.summary.known).sum() / amplitude
            parts.append(np.array([(estimate.quadratic / amplitude - estimate.freedom) / 2 - by_known]))
        return np.concatenate(parts)

    def held_out(self, posterior: Posterior, chosen: Indices, groups: Indices | None) -> tuple[Array, Array]:
        """The chosen sites' means as predicted without them or their groups, and the variance less their own noise."""
        residuals, variances = posterior.held_out(self.problem, chosen, self.spec.mean is None, groups)
        noise = np.broadcast_to(self.problem.noise, self.data.n_sites)[chosen]
        return self.sites.summary.means[chosen] - residuals, np.maximum(variances - noise, 0.0)


def _floor(kernel: Kernel, inputs: Array, variances: Array, may_filter: bool) -> float:
    """An adaptive kernel's variance may be huge, but its filter meets only the target's, and each row's own noise."""
    if kernel.diffusion is not None and may_filter:
        return _FILTER_FLOOR * float(variances.min() / (variances.max() or 1.0) or 1.0)
    return _FLOOR * float(kernel.diagonal(inputs).sum() or 1.0)


def _exact_sites(spec: ModelSpec, data: Dataset) -> GaussianSites:
    return spec.likelihood.sites(data, summarise(data, spec.likelihood.transform), spec.amplitude or 1.0)


def _problem(
    spec: ModelSpec, data: Dataset, inputs: Array, sites: GaussianSites, offset: float, floor: float
) -> Problem:
    targets = np.ones((data.n_sites, 2 if spec.mean is None else 1))
    targets[:, 0] = sites.summary.means - offset
    batches = data.batches if spec.likelihood.batch else None
    return Problem(spec.kernel.core, inputs, targets, sites.variances + floor, batches, spec.likelihood.batch)


def _problem_of_block(
    spec: ModelSpec, resolution: float, offset: float, floor: float, points: Array, measured: Array
) -> Problem:
    """A site's readings may lie in other blocks, so each row stands by itself."""
    block = Dataset.ungathered(points, measured, resolution)
    return _problem(spec, block, spec.kernel.embed(points), _exact_sites(spec, block), offset, floor)
