"""Learning one recipe's parameters: a coarse scan, then L-BFGS on the log posterior."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from kernelfit import engines
from kernelfit.arrays import Array
from kernelfit.model.member import Latent, Member
from kernelfit.selection.likelihood import Likelihood
from kernelfit.selection.priors import Settings, Space
from kernelfit.selection.recipe import Recipe
from kernelfit.selection.sample import Sample
from kernelfit.solvers import planner
from kernelfit.solvers.dense import Dense, DensePosterior
from kernelfit.solvers.interface import TOLERANCE
from kernelfit.solvers.lapack import THREADED_ROWS
from kernelfit.threads import checkpoint, single_threaded_blas

# Evaluations that a fit is expected to take, for the choice of engine.
_EVALUATIONS = 100
# A gain in log posterior over two steps that is too small to go on for.
_FLAT = 0.03
_SCANNED_RIDGES = (1e-4, 0.01, 0.3)


class Point(NamedTuple):
    """`value` is minus the log posterior."""

    vector: Array
    value: float
    gradient: Array
    amplitude: float


class Objective:
    def __init__(self, space: Space, sample: Sample) -> None:
        self.space, self.likelihood = space, Likelihood(sample, space.recipe)
        self._engine = engines.engine_for(space.recipe.kernel, _EVALUATIONS * sample.n_sites**2)
        self._noise_basis = space.noise_basis(sample.sites)

    def __call__(self, vector: Array, with_gradient: bool = True) -> Point:
        checkpoint()
        pull = self.space.precision @ (vector - self.space.centre)
        stated = self.likelihood.state(self.space.settings(vector))
        try:
            evidence = Dense().evidence(stated.problem, self._engine)
        except np.linalg.LinAlgError:
            return Point(vector, math.inf, pull, 1.0)
        estimate = self.likelihood.estimate(stated, evidence)
        value = float(pull @ (vector - self.space.centre) / 2 - estimate.log_likelihood)
        if with_gradient:
            pull -= self.likelihood.gradient(self.space, stated, evidence, self._noise_basis)
        return Point(vector, value, pull, estimate.amplitude)


@dataclass(frozen=True, eq=False)
class Trial:
    """A recipe with parameters learned on a sample. `score` is their log posterior, in the user's units."""

    space: Space
    likelihood: Likelihood
    vector: Array
    score: float
    amplitude: float

    @property
    def recipe(self) -> Recipe:
        return self.space.recipe

    @property
    def sample(self) -> Sample:
        return self.likelihood.sample

    @cached_property
    def settings(self) -> Settings:
        return self.space.settings(self.vector)

    @property
    def evidence(self) -> float:
        """The score, less what each free parameter gains by chance."""
        return self.score - len(self.vector) / 2 if math.isfinite(self.score) else -1e300

    def member(self, solver: str = "dense", tolerance: float = TOLERANCE) -> Member:
        stated = self.likelihood.state(self.settings)
        return self.likelihood.member(stated, planner.condition(stated.problem, solver, tolerance))

    @cached_property
    def held_out(self) -> Latent:
        return self.predict_each(self.sample)

    def predict_each(self, sample: Sample) -> Latent:
        """With these parameters, each reading of any sample from its other sites, or from its other batches."""
        likelihood = self.likelihood if sample is self.sample else Likelihood(sample, self.recipe)
        settings = self.settings
        stated = likelihood.state(replace(settings, amplitude=self.amplitude))
        posterior = planner.condition(stated.problem, "dense")
        assert isinstance(posterior, DensePosterior)
        residuals, variances = posterior.held_out(sample.batches, free_constant=True)
        # That variance is of the site's mean, and a single reading scatters more.
        curve = self.amplitude * np.maximum(variances - stated.problem.noise - settings.noise.batch, 0.0)
        noise = self.amplitude * (settings.noise.of_new_measurement(sample.sites) + stated.floor)
        return self.for_readings(Latent(likelihood.summary.means - residuals, curve, noise), sample)

    def for_readings(self, latent: Latent, sample: Sample) -> Latent:
        """Predictions of sites as predictions of their readings, each with the error that the user stated."""
        mean, curve, noise = (part[sample.site_of] for part in latent)
        if sample.errors is not None:
            noise += (sample.errors * self.recipe.transform.steepness(sample.measured, sample.resolution)) ** 2
        return Latent(mean, curve, noise)

    def explain(self, member: Member, n_rows: int) -> tuple[Array, float]:
        """A coefficient for each row of the table, zero for one set aside, and the log likelihood."""
        sample, summary = self.sample, self.likelihood.summary
        stated = self.likelihood.state(self.settings)
        by_site = member.posterior.row_coefficients(stated.problem) @ [1.0, member.offset - member.level]
        shares = (by_site / sample.counts)[sample.site_of]
        if sample.has_replicates and member.noise.reading:
            # These add up to zero at each site, and make (K + noise) c = y hold row by row.
            within = (stated.variation * member.noise.reading)[sample.site_of]
            shares += (summary.readings - summary.means[sample.site_of]) / within
        coefficients = np.zeros(n_rows)
        coefficients[sample.rows] = shares
        return coefficients, self.likelihood.estimate(stated, member.posterior.evidence()).log_likelihood


def learn(space: Space, sample: Sample, starts: Sequence[Array] = (), steps: int = 60) -> Trial:
    """Climb from the best of `starts`, or of a coarse scan, for at most so many steps."""
    objective = Objective(space, sample)
    with single_threaded_blas(sample.n_sites < THREADED_ROWS):
        starts = [start.clip(space.lower, space.upper) for start in starts or scan(space, sample)]
        if len(starts) > 1 or not steps:
            best = min((objective(start, with_gradient=False) for start in starts), key=lambda point: point.value)
            starts = [best.vector]
        if steps:
            best = _descend(objective, objective(starts[0]), steps)
    return Trial(space, objective.likelihood, best.vector, -best.value, best.amplitude)


def scan(space: Space, sample: Sample) -> list[Array]:
    """Starts over length scale and noise. From a single one, fast wiggles are often mistaken for noise."""
    n_varying = max(int((np.ptp(sample.sites, axis=0) > 0).sum()), 1)
    shortest = -math.log(sample.n_sites) / n_varying
    shifts = np.linspace(0.5, min(shortest + 0.5, -0.7), max(round(-shortest), 2))
    scales = np.flatnonzero(space.is_scale[space.free])
    starts = []
    for shift in shifts if len(scales) else [0.0]:
        for ridge in _SCANNED_RIDGES if space.recipe.ridge is None else _SCANNED_RIDGES[:1]:
            start = space.centre.copy()
            start[scales] += shift
            for name in {"specimen", "reading"} & space.parts.keys():
                start[space.parts[name]] += math.log(ridge / 0.02)
            starts.append(start)
    return starts


def _descend(objective: Objective, first: Point, steps: int) -> Point:
    space, best, history = objective.space, first, [first.value]
    if not len(first.vector) or not math.isfinite(first.value):
        return first
    # L-BFGS-B's first step is the gradient itself, which for many rows would leap to a corner of the bounds.
    scale = max(float(np.linalg.norm(first.gradient * space.steps)), 1.0)

    def scaled(position: Array) -> tuple[float, Array]:
        nonlocal best
        point = objective(first.vector + position * space.steps) if position.any() else first
        best = point if point.value < best.value else best
        # Measured from the start, so that the target's units do not reach the optimiser.
        return min(point.value - first.value, 1e6) / scale, point.gradient * space.steps / scale

    def stop_when_flat(intermediate_result: object) -> None:
        history.append(best.value)
        if len(history) > 2 and history[-3] - best.value < _FLAT:
            raise StopIteration

    minimize(
        scaled,
        np.zeros(len(first.vector)),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds((space.lower - first.vector) / space.steps, (space.upper - first.vector) / space.steps),
        callback=stop_when_flat,
        options={"maxiter": steps, "maxfun": steps + 6, "maxls": 6, "maxcor": 20, "ftol": 0.0, "gtol": 0.05 / scale},
    )
    return best
