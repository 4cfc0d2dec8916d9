"""What learning minimises, through whichever solver is named, and the one optimiser."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.gp.inference import Inference
from kernelfit.gp.spec import ParameterSpace
from kernelfit.kernels.parameters import Role
from kernelfit.solvers import interface, planner
from kernelfit.threads import checkpoint

# A gain in log posterior over two steps, and a gradient, that are too small to go on for.
_FLAT_GAIN, _FLAT_GRADIENT = 0.03, 0.05
# A period is pinned far more tightly than the rest, so the optimiser moves it in smaller steps.
_PERIOD_STEP = 0.01
# What a singular system counts as, beside the start. L-BFGS-B cannot back away from infinity.
_WORST = 1e6
_LINE_SEARCH_STEPS, _MEMORY = 6, 20


class Point(NamedTuple):
    """`value` is minus the log posterior."""

    vector: Array
    value: float
    gradient: Array
    amplitude: float = 1.0
    level: float = 0.0


class Objective:
    def __init__(self, space: ParameterSpace, data: Dataset, solver: str = "dense") -> None:
        self.space, self._solver, self._inference = space, planner.SOLVERS[solver], Inference(data, solver)
        self._terms: interface.Objective | None = None

    def __call__(self, vector: Array, with_gradient: bool = True) -> Point:
        checkpoint()
        space, spec = self.space, self.space.spec_at(vector)
        gradient = space.precision @ (vector - space.centre)
        system = self._inference.system(spec)
        self._terms = self._terms or self._solver.objective(system.problem)
        try:
            terms = self._terms(system.problem)
        except np.linalg.LinAlgError:
            return Point(vector, math.inf, gradient)
        estimate = system.estimate(terms.quadratic)
        value = float(gradient @ (vector - space.centre)) / 2 - estimate.log_likelihood(terms.log_determinant)
        if with_gradient:
            assert terms.gradient is not None
            by_all = system.gradient(estimate, terms.gradient(estimate.mixing))
            gradient -= (by_all + self._inference.gradient(spec, len(by_all)))[space.free_places]
        level = system.offset + estimate.level
        return Point(vector, math.inf if math.isnan(value) else value, gradient, estimate.amplitude, level)


def descend(objective: Objective, first: Point, most_steps: int) -> Point:
    """By L-BFGS, within the bounds."""
    space, best, history = objective.space, first, [first.value]
    if not len(first.vector) or not math.isfinite(first.value):
        return first
    steps = np.ones(len(first.vector))
    steps[space.places(Role.PERIOD)] = _PERIOD_STEP
    # L-BFGS-B's first step is the gradient itself, which for many rows would leap to a corner of the bounds.
    scale = max(float(np.linalg.norm(first.gradient * steps)), 1.0)

    def scaled(position: Array) -> tuple[float, Array]:
        nonlocal best
        point = objective(first.vector + position * steps) if position.any() else first
        best = point if point.value < best.value else best
        # Measured from the start, so that the target's units do not reach the optimiser.
        return min(point.value - first.value, _WORST) / scale, point.gradient * steps / scale

    def stop_when_flat(intermediate_result: object) -> None:
        history.append(best.value)
        if len(history) > 2 and history[-3] - best.value < _FLAT_GAIN:
            raise StopIteration

    bounds = Bounds((space.lower - first.vector) / steps, (space.upper - first.vector) / steps)
    options = {"maxiter": most_steps, "maxfun": most_steps + _LINE_SEARCH_STEPS, "maxls": _LINE_SEARCH_STEPS}
    tolerances = {"maxcor": _MEMORY, "ftol": 0.0, "gtol": _FLAT_GRADIENT / scale}
    minimize(
        scaled, 0 * steps, (), "L-BFGS-B", True, bounds=bounds, callback=stop_when_flat, options=options | tolerances
    )
    return best
