"""What learning minimises, through whichever solver is named, and the one optimiser."""

import math
from collections.abc import Sequence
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
# L-BFGS-B cannot back away from infinity, and from a huge value it backs too far. So a value counts as at most the
# first of these above the start, and a singular system as the second above the last step.
_WORST, _SINGULAR = 1e6, 1.0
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
        if self._inference.is_adrift:
            return Point(vector, math.inf, gradient)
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


def descend(objective: Objective, first: Point, most_steps: int, held: Sequence[int] = ()) -> Point:
    """By L-BFGS, within the bounds, and without moving the values at the places that are `held`."""
    space, best, history, met_singular = objective.space, first, [first.value], False
    if not len(first.vector) or not math.isfinite(first.value):
        return first
    steps = np.ones(len(first.vector))
    steps[space.places(Role.PERIOD)] = _PERIOD_STEP
    steps[list(held)] = 0.0
    # L-BFGS-B's first step is the gradient itself, which for many rows would leap to a corner of the bounds.
    scale = max(float(np.linalg.norm(first.gradient * steps)), 1.0)

    def scaled(position: Array) -> tuple[float, Array]:
        nonlocal best, met_singular
        point = objective(first.vector + position * steps) if position.any() else first
        best = point if point.value < best.value else best
        met_singular |= point.value == math.inf
        value = history[-1] + _SINGULAR if point.value == math.inf else point.value
        # Measured from the start, so that the target's units do not reach the optimiser.
        return min(value - first.value, _WORST) / scale, point.gradient * steps / scale

    def stop_when_flat(intermediate_result: object) -> None:
        history.append(best.value)
        if len(history) > 2 and history[-3] - best.value < _FLAT_GAIN:
            raise StopIteration

    bounds = Bounds(*((limit - first.vector) / np.where(steps, steps, 1.0) for limit in (space.lower, space.upper)))
    options = {"maxiter": most_steps, "maxfun": most_steps + _LINE_SEARCH_STEPS, "maxls": _LINE_SEARCH_STEPS}
    tolerances = {"maxcor": _MEMORY, "ftol": 0.0, "gtol": _FLAT_GRADIENT / scale}
    minimize(
        scaled, 0 * steps, (), "L-BFGS-B", True, bounds=bounds, callback=stop_when_flat, options=options | tolerances
    )
    # A shape that has run into the end of its valid range, as a power of 2 does, would hold up all the rest.
    if met_singular and not held and (shapes := space.places(Role.SHAPE)):
        return descend(objective, best, most_steps, shapes)
    return best
