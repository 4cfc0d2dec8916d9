"""Learning one recipe's parameters: a coarse scan, then L-BFGS on the log posterior."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from kernelfit import engines
from kernelfit.arrays import Array
from kernelfit.model.columns import Column
from kernelfit.model.member import Latent, Member
from kernelfit.selection.likelihood import Likelihood
from kernelfit.selection.priors import Space
from kernelfit.selection.recipe import Recipe
from kernelfit.selection.sample import Sample
from kernelfit.solvers import planner
from kernelfit.solvers.dense import Dense, DensePosterior
from kernelfit.solvers.lapack import THREADED_ROWS
from kernelfit.threads import checkpoint, single_threaded_blas

# Evaluations that a fit is expected to take, for the choice of engine.
_EVALUATIONS = 100
_SCANNED_RIDGES = (1e-4, 0.01, 0.3)


class Objective:
    """Minus the log posterior of a recipe's free parameters."""

    def __init__(self, space: Space, sample: Sample) -> None:
        self.space, self.likelihood = space, Likelihood(sample, space.recipe)
        self._engine = engines.engine_for(space.recipe.kernel, _EVALUATIONS * sample.n_sites**2)
        self._noise_basis = space.noise_basis(sample.sites)

    def __call__(self, vector: Array, with_gradient: bool = True) -> tuple[float, Array]:
        checkpoint()
        pull = self.space.precision @ (vector - self.space.centre)
        stated = self.likelihood.state(self.space.settings(vector))
        try:
            evidence = Dense().evidence(stated.problem, self._engine)
        except np.linalg.LinAlgError:
            return math.inf, pull
        value = (
            pull @ (vector - self.space.centre) / 2
            - self.likelihood.estimate(stated, evidence).log_likelihood
        )
        if with_gradient:
            pull -= self.likelihood.gradient(self.space, stated, evidence, self._noise_basis)
        return float(value), pull


@dataclass(frozen=True, eq=False)
class Trial:
    """A recipe with parameters learned on a sample. `score` is their log posterior, in the user's units."""

    space: Space
    likelihood: Likelihood
    vector: Array
    score: float

    @property
    def recipe(self) -> Recipe:
        return self.space.recipe

    @property
    def sample(self) -> Sample:
        return self.likelihood.sample

    def on(self, sample: Sample) -> "Trial":
        """The same parameters, conditioned on other data."""
        return Trial(self.space, Likelihood(sample, self.recipe), self.vector, math.nan)

    def member(self, solver: str = "dense") -> Member:
        stated = self.likelihood.state(self.space.settings(self.vector))
        return self.likelihood.member(stated, planner.condition(stated.problem, solver))

    @cached_property
    def held_out(self) -> Latent:
        """For each reading, its prediction from the other sites, or from the other batches."""
        sample, member = self.sample, self.member()
        assert isinstance(member.posterior, DensePosterior)
        residuals, variances = member.posterior.held_out(sample.batches, free_constant=True)
        # That variance is of the site's mean, and a single reading scatters more.
        noise = member.noise.of_new_measurement(sample.sites)[sample.site_of]
        if sample.errors is not None:
            steepness = member.transform.steepness(sample.measured, sample.resolution)
            noise += (sample.errors * steepness) ** 2 / member.amplitude - member.noise.known
        curve = np.maximum(variances - member.posterior.problem.noise - member.noise.batch, 0.0)
        mean = self.likelihood.summary.means - residuals
        return Latent(
            mean[sample.site_of], member.amplitude * curve[sample.site_of], member.amplitude * noise
        )


def learn(space: Space, sample: Sample, starts: Sequence[Array] = (), steps: int = 60) -> Trial:
    """Climb from the best of `starts`, or of a coarse scan, for at most so many steps."""
    objective = Objective(space, sample)
    with single_threaded_blas(sample.n_sites < THREADED_ROWS):
        starts = [start.clip(space.lower, space.upper) for start in starts or scan(space, sample)]
        start = starts[0] if len(starts) == 1 else min(starts, key=lambda vector: objective(vector, False)[0])
        vector, value = _descend(objective, start, steps)
    return Trial(space, objective.likelihood, vector, -value)


def learn_recipe(recipe: Recipe, columns: Sequence[Column], sample: Sample) -> Trial:
    return learn(Space(recipe, columns, sample), sample)


def scan(space: Space, sample: Sample) -> list[Array]:
    """Starts over length scale and noise. From a single one, fast wiggles are often mistaken for noise."""
    n_varying = max(int((np.ptp(sample.sites, axis=0) > 0).sum()), 1)
    shortest = -math.log(sample.n_sites) / n_varying
    shifts = np.linspace(0.5, min(shortest + 0.5, -0.7), max(round(-shortest), 2))
    scales = np.flatnonzero(space.is_scale[space.free])
    starts = []
    for shift in shifts if len(scales) else [0.0]:
        for ridge in _SCANNED_RIDGES if "specimen" in space.parts else _SCANNED_RIDGES[:1]:
            start = space.centre.copy()
            start[scales] += shift
            for name in {"specimen", "reading"} & space.parts.keys():
                start[space.parts[name]] += math.log(ridge / 0.02)
            starts.append(start)
    return starts


def _descend(objective: Objective, start: Array, steps: int) -> tuple[Array, float]:
    space = objective.space
    if not len(start) or not steps:
        return start, objective(start, False)[0]
    best_vector, (first, first_gradient) = start, objective(start)
    best = first
    if not math.isfinite(first):
        return start, first
    # L-BFGS-B's first step is the gradient itself, which for many rows would leap to a corner of the bounds.
    scale = max(float(np.linalg.norm(first_gradient * space.steps)), 1.0)
    history = [first]

    def scaled(position: Array) -> tuple[float, Array]:
        nonlocal best, best_vector
        vector = start + position * space.steps
        value, gradient = objective(vector) if position.any() else (first, first_gradient)
        if value < best:
            best, best_vector = value, vector
        # Measured from the start, so that the target's units do not reach the optimiser.
        return min(value - first, 1e6) / scale, gradient * space.steps / scale

    def stop_when_flat(intermediate_result: object) -> None:
        history.append(best)
        if len(history) > 3 and history[-4] - best < 0.02:
            raise StopIteration

    bounds = np.column_stack([space.lower - start, space.upper - start]) / space.steps[:, None]
    options = {
        "maxiter": steps,
        "maxfun": steps + 10,
        "maxls": 8,
        "maxcor": 20,
        "ftol": 0.0,
        "gtol": 0.01 / scale,
    }
    minimize(
        scaled,
        np.zeros(len(start)),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        callback=stop_when_flat,
        options=options,
    )
    return best_vector, best
