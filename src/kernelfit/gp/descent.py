"""The one optimiser for an objective that is known exactly: BFGS in a trust region, within the bounds.

A search learns many models that differ a little, or the same one on other rows. Here each can start from the
curvature that the last one found, and from the prior's, which is known. SciPy's bounded methods take neither.
"""

import math
from collections.abc import Sequence

import numpy as np

from kernelfit.arrays import Array
from kernelfit.gp.objective import Objective, Point
from kernelfit.kernels.parameters import Role

# A gain in log posterior that is too small to go on for, unless the last step gained many times that. A gain for each
# site lowers the error of predictions by about that share.
_FLAT, _FLAT_PER_SITE, _LIVELY = 0.02, 0.0005, 5
# A period is pinned far more tightly than the rest, so it moves in smaller units.
_PERIOD_UNIT = 0.01
# The farthest that a value moves in the first step and in any, and the least that is worth trying.
_FIRST_REACH, _MOST_REACH, _LEAST_REACH = 1.5, 3.0, 1e-5
# Steps that gain nothing, and so do not count.
_SPARE_STEPS, _MEMORY = 6, 20
_LEAST_TRUST = 0.3


def descend(
    objective: Objective, first: Point, most_steps: int, guess: Array | None = None, held: Sequence[int] = ()
) -> Point:
    """`guess` is the likelihood's curvature, with a zero diagonal where it is unknown. `held` places do not move."""
    space, best, size = objective.space, first, len(first.vector)
    if not size or not math.isfinite(first.value):
        return first
    units, is_free = np.ones(size), np.ones(size, dtype=bool)
    units[space.places(Role.PERIOD)], is_free[list(held)] = _PERIOD_UNIT, False
    known, trust = np.zeros((size, size)) if guess is None else guess, 1.0
    unknown = np.diag((known.diagonal() == 0) / units**2)
    # What stands for the unknown curvature. It starts so that the first step has a length of 1.
    typical, flat = (
        max(float(np.linalg.norm(first.gradient * units)), 1.0),
        max(_FLAT, _FLAT_PER_SITE * objective.n_sites),
    )
    pairs: list[tuple[Array, Array]] = []
    reach, gain, n_gains, met_singular = _FIRST_REACH, math.inf, 0, False
    for _ in range(most_steps + _SPARE_STEPS):
        vector, gradient = best.vector, best.gradient
        hessian = _updated(space.precision + trust * known + typical * unknown, pairs[-_MEMORY:])
        is_stopped = np.where(gradient > 0, vector <= space.lower, vector >= space.upper)
        moving, step = np.flatnonzero(is_free & ~is_stopped), np.zeros(size)
        step[moving] = -np.linalg.solve(hessian[moving][:, moving], gradient[moving])
        expected = -float(gradient @ step) / 2
        if (
            not expected > (flat if gain < _LIVELY * flat else flat / 100)
            or n_gains == most_steps
            or reach < _LEAST_REACH
        ):
            break
        trial = objective((vector + step * min(1.0, reach / np.abs(step / units).max())).clip(space.lower, space.upper))
        step, change = trial.vector - vector, trial.gradient - gradient
        met_singular |= trial.value == math.inf
        if trial.value < math.inf and np.isfinite(change).all():
            if step @ change > 1e-8 * (step @ hessian @ step):
                pairs.append((step, change))
            own = (change - space.precision @ step) * units
            typical = (
                float(np.linalg.norm(own) / np.linalg.norm(step / units)) if own @ (step / units) > 0 else typical / 3
            )
            # The guess was made elsewhere, and one that is too steep would keep the steps short.
            trust = float(np.clip(own @ (step / units) / (step @ known @ step + 1e-300), _LEAST_TRUST * trust, 1.0))
        if trial.value < best.value:
            gain, best, n_gains = best.value - trial.value, trial, n_gains + 1
            reach = min(max(reach, 2 * np.abs(step / units).max()), _MOST_REACH)
        else:
            reach = np.abs(step / units).max() / 3
    # A shape that has run into the end of its valid range, as a power of 2 does, would hold up all the rest.
    if met_singular and not held and (shapes := space.places(Role.SHAPE)):
        return descend(objective, best, most_steps, guess, shapes)
    if not pairs:
        return best._replace(curvature=guess)
    values, vectors = np.linalg.eigh(hessian - space.precision)
    return best._replace(curvature=(vectors * values.clip(0)) @ vectors.T)


def _updated(hessian: Array, pairs: Sequence[tuple[Array, Array]]) -> Array:
    """After a BFGS update for each step and its change of gradient."""
    for step, change in pairs:
        pushed = hessian @ step
        hessian += change[:, None] * (change / (step @ change)) - pushed[:, None] * (pushed / (step @ pushed))
    return hessian
