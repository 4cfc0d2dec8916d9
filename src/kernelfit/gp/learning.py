"""Learning one model's parameters."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.gp.descent import descend
from kernelfit.gp.inference import Inference
from kernelfit.gp.objective import Objective, Point
from kernelfit.gp.solution import Solution
from kernelfit.gp.spec import ModelSpec, ParameterSpace
from kernelfit.kernels import priors
from kernelfit.kernels.parameters import Role
from kernelfit.solvers import planner
from kernelfit.solvers.interface import PASS_FLOPS, TOLERANCE, Problem
from kernelfit.solvers.lapack import THREADED_ROWS
from kernelfit.threads import single_threaded_blas

# For a new model, and for one that was learned already on other rows.
MOST_STEPS, FURTHER_STEPS = 60, 15
# From next to no noise to noise that rivals the signal.
_SCANNED_NOISE = (1e-4, 0.01, 0.3)
# Logs of length scale over the typical one: the scan starts at the first, and goes at least as far as the second.
_LONGEST_SCANNED, _SHORT_SCANNED = 0.5, -0.7


@dataclass(frozen=True, eq=False)
class FittedGP:
    """A model with parameters learned on a data set."""

    space: ParameterSpace
    data: Dataset
    best: Point

    @property
    def proposal(self) -> ModelSpec:
        """The model as it was before learning. Moves vary this, as its values are the centres of the priors."""
        return self.space.start

    @cached_property
    def spec(self) -> ModelSpec:
        return self.space.spec_at(self.best.vector)

    @property
    def log_posterior(self) -> float:
        """Of the readings in the user's units, so that transforms can be compared."""
        return -self.best.value

    @property
    def is_learned(self) -> bool:
        """False if every system that learning met was singular."""
        return math.isfinite(self.log_posterior)

    @cached_property
    def evidence(self) -> float:
        """The log posterior, less what the parameters that the data determines have gained by chance.

        Their number is MacKay's γ = tr F (F + Λ)⁻¹, for the information F and the prior's precision Λ. That is also the
        expected squared distance by which learning moves them, in units of the prior, which stands in for it here.
        So a parameter that the data leaves where it was costs nothing.
        """
        moved = self.best.vector - self.space.centre
        n_determined = min(float(moved @ self.space.precision @ moved), len(moved))
        return self.log_posterior - n_determined / 2 if self.is_learned else -1e300

    def problem(self, data: Dataset) -> Problem:
        """Good enough to tell what each solver would cost."""
        return Inference(data, "dense").system(self.spec, sweeps=0).problem

    def solve(
        self,
        data: Dataset,
        solver: str | None = None,
        tolerance: float = TOLERANCE,
        rescale: bool = True,
        pass_flops: float = PASS_FLOPS,
    ) -> Solution:
        """On any data, from which an exact solver takes the level and, with `rescale`, the amplitude."""
        spec, solver = self.spec, solver or usual_solver(self.spec, data)
        if solver in planner.APPROXIMATE:
            spec = spec.with_values(mean=self.best.level)
        if solver in planner.APPROXIMATE or not rescale:
            spec = spec.with_values(amplitude=self.best.amplitude)
        system = Inference(data, solver, tolerance).system(spec)
        return Solution(system, planner.condition(system.problem, solver, tolerance, pass_flops=pass_flops))

    def continued(self, data: Dataset, steps: int = MOST_STEPS) -> "FittedGP":
        return learn(self.space, data, [self.best.vector], steps, like=self)

    def relearned_on(self, data: Dataset) -> "FittedGP":
        return self if self.data is data else self.continued(data, FURTHER_STEPS)

    def curvature_for(self, space: ParameterSpace, data: Dataset) -> Array | None:
        """For a model with the same core kernel, on any rows. It is zero for the parameters that this one lacks."""
        if self.best.curvature is None or (
            space is not self.space and space.start.kernel.core != self.proposal.kernel.core
        ):
            return None
        own, others = space.shared_places(self.space)
        curvature = np.zeros((len(space.centre),) * 2)
        curvature[np.ix_(own, own)] = self.best.curvature[np.ix_(others, others)] * (data.n_sites / self.data.n_sites)
        return curvature

    def starts_for(self, space: ParameterSpace) -> list[Array]:
        """For a related model: where this one ended. For another kernel, also its own centre with either noise."""
        inherited = space.inherit(self.space, self.best.vector, scales=True)
        if space.start.kernel.core == self.proposal.kernel.core:
            return [inherited]
        return [inherited, space.inherit(self.space, self.best.vector, scales=False), space.centre]


@dataclass(frozen=True, eq=False)
class TailoredGP(FittedGP):
    """A model whose kernel was built from the rows. Its `recipe` does all of that again on others."""

    recipe: Callable[[Dataset], FittedGP]
    price: float  # In evidence, of the choices that the recipe made.
    # Whether it stays near the readings however far out a point lies.
    is_steady: bool = field(default=False, kw_only=True)

    @classmethod
    def of(cls, fit: FittedGP, recipe: Callable[[Dataset], FittedGP], price: float = 0.0) -> "TailoredGP":
        return cls(fit.space, fit.data, fit.best, recipe, price)

    @property
    def log_posterior(self) -> float:
        return -self.best.value - self.price


def space_for(spec: ModelSpec, data: Dataset) -> ParameterSpace:
    return ParameterSpace(spec.suited_to(data))


def learn(
    space: ParameterSpace,
    data: Dataset,
    starts: Sequence[Array] = (),
    steps: int = MOST_STEPS,
    solver: str | None = None,
    like: FittedGP | None = None,
) -> FittedGP:
    """Climb from the best of `starts`, or of a coarse scan, for at most so many steps, sized as `like` suggests."""
    objective = Objective(space, data, solver or usual_solver(space.start, data))
    with single_threaded_blas(data.n_sites < THREADED_ROWS):
        starts = [start.clip(space.lower, space.upper) for start in starts or scan(space, data, space.centre)]
        starts = list({start.tobytes(): start for start in starts}.values())
        if len(starts) > 1 or not steps:
            best = min((objective(start, with_gradient=False) for start in starts), key=lambda point: point.value)
            starts = [best.vector]
        if steps:
            best = descend(objective, objective(starts[0]), steps, like.curvature_for(space, data) if like else None)
    return FittedGP(space, data, best)


def usual_solver(spec: ModelSpec, data: Dataset) -> str:
    return planner.usual(spec.kernel) if data.batches is None else "dense"


def scan(space: ParameterSpace, data: Dataset, others: Array) -> list[Array]:
    """Starts over length scale and noise. From a single one, fast wiggles are often mistaken for noise."""
    n_varying = max(int((np.ptp(data.sites, axis=0) > 0).sum()), 1)
    log_spacing = -math.log(data.n_sites) / n_varying
    shortest = min(log_spacing + _LONGEST_SCANNED, _SHORT_SCANNED)
    scales, noises, starts = space.places(Role.DISTANCE), space.places(Role.NOISE), []
    # Heavy tails with next to no noise would let any few readings be the right ones, and inference would not settle.
    levels = _SCANNED_NOISE if space.start.likelihood.is_conjugate else _SCANNED_NOISE[1:]
    for shift in np.linspace(_LONGEST_SCANNED, shortest, max(round(-log_spacing), 2)) if scales else [0.0]:
        for noise in levels if noises else levels[:1]:
            start = others.copy()
            start[scales] = space.centre[scales] + shift
            start[noises] = space.centre[noises] + math.log(noise / priors.TYPICAL_NOISE)
            starts.append(start)
        if len(noises) > 1:
            # Replicates that agree closely would otherwise make every start a curve through each specimen.
            starts.append(space.with_value("specimen", _SCANNED_NOISE[-1] / 3, starts[-len(levels)]))
    return starts
