"""What learning minimises, through whichever solver is named."""

import math
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.gp.inference import Inference
from kernelfit.gp.spec import ParameterSpace
from kernelfit.solvers import interface, planner
from kernelfit.threads import checkpoint


class Point(NamedTuple):
    """`value` is minus the log posterior."""

    vector: Array
    value: float
    gradient: Array
    amplitude: float = 1.0
    level: float = 0.0
    curvature: Array | None = None  # Of minus the log likelihood, as far as the optimiser has found it.


class Objective:
    """Through the solver that is named, or through terms that are given. Each reading counts `weight` times."""

    def __init__(
        self, space: ParameterSpace, data: Dataset, solver: str | interface.Objective = "dense", weight: float = 1.0
    ) -> None:
        name = solver if isinstance(solver, str) else "dense"
        self.space, self._solver, self._inference, self._weight = space, name, Inference(data, name), weight
        self.n_sites = data.n_sites
        self._terms: interface.Objective | None = None if isinstance(solver, str) else solver

    def __call__(self, vector: Array, with_gradient: bool = True) -> Point:
        checkpoint()
        space, spec = self.space, self.space.spec_at(vector)
        gradient = space.precision @ (vector - space.centre)
        system = self._inference.system(spec)
        if self._inference.is_adrift:
            return Point(vector, math.inf, gradient)
        self._terms = self._terms or planner.objective(self._solver, system.problem)
        try:
            terms = self._terms(system.problem)
        except np.linalg.LinAlgError:
            return Point(vector, math.inf, gradient)
        estimate = system.estimate(terms.quadratic)
        value = float(gradient @ (vector - space.centre)) / 2 - self._weight * estimate.log_likelihood(
            terms.log_determinant
        )
        if with_gradient:
            assert terms.gradient is not None
            by_all = system.gradient(estimate, terms.gradient(estimate.mixing))
            gradient -= self._weight * (by_all + self._inference.gradient(spec, len(by_all)))[space.free_places]
        level = system.offset + estimate.level
        return Point(vector, math.inf if math.isnan(value) else value, gradient, estimate.amplitude, level)
