"""Length scale and noise from all the rows, where a solver gives the likelihood in linear time.

A subset cannot show structure that is far weaker than the noise, and a million rows can.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from kernelfit.arrays import Array
from kernelfit.errors import InputError
from kernelfit.kernels import Kernel
from kernelfit.optional import installed
from kernelfit.selection.learn import Trial
from kernelfit.selection.likelihood import Likelihood
from kernelfit.solvers.fourier import one_pass_evidence
from kernelfit.solvers.interface import Evidence, Problem
from kernelfit.solvers.state_space import StateSpacePosterior, modes_of
from kernelfit.threads import checkpoint

_FOURIER_REACH, _FOURIER_FEATURES = 0.6, 1500
_EVALUATIONS = 24


def rescaled(trial: Trial, likelihood: Likelihood, wide: bool) -> Trial:
    """With all its length scales times one factor and its noise times another. `wide` also tries far shorter ones."""
    space, noise_parts = trial.space, {"specimen", "reading", "batch"} & trial.space.parts.keys()
    if not space.is_scale.any() or not noise_parts or trial.settings.amplitude is not None:
        return trial

    def shifted(shifts: Array) -> Array:
        vector = trial.vector.copy()
        vector[np.flatnonzero(space.is_scale[space.free])] += shifts[0]
        for name in noise_parts:
            vector[space.parts[name]] += shifts[1]
        return vector

    def kernel_at(shift: float) -> Kernel:
        return space.settings(shifted(np.array([shift, 0.0]))).kernel

    problem = likelihood.state(trial.settings).problem
    evidence, reach = _filtered(problem), math.log(problem.n_rows)
    if evidence is None:
        reach = _FOURIER_REACH
        evidence = one_pass_evidence(problem, [kernel_at(-reach), kernel_at(reach)], _FOURIER_FEATURES)
    if evidence is None:
        return trial
    amplitudes: dict[tuple[float, ...], float] = {}

    def misfit(shifts: Array) -> float:
        checkpoint()
        try:
            found = evidence(kernel_at(shifts[0]), math.exp(shifts[1]))
        except InputError:
            return 1e100
        (yy, y1), (_, precision) = found.quadratic
        amplitude = amplitudes[tuple(shifts)] = float(yy - y1**2 / precision) / (problem.n_rows - 1)
        value = (
            (problem.n_rows - 1) * math.log(amplitude) + found.log_determinant + math.log(precision)
            if min(amplitude, precision) > 0
            else math.nan
        )
        return value if math.isfinite(value) else 1e100

    starts = [np.zeros(2)]
    if wide and reach > _FOURIER_REACH:
        starts += [
            np.array([shift, noise])
            for shift in np.arange(-1.5, -0.8 * reach, -1.5)
            for noise in (-shift / 2, -1.5 * shift)
        ]
    start = min(starts, key=misfit)
    options = {
        "maxfev": _EVALUATIONS,
        "fatol": 0.5,
        "xatol": 1.0,
        "initial_simplex": start + np.array([[0, 0], [-0.4, 0.8], [0, 0.7]]),
    }
    least_noise = math.log(1e-14 * problem.n_rows * problem.scale / problem.noise.min())
    best = minimize(
        misfit, start, method="Nelder-Mead", bounds=[(-reach, reach), (min(least_noise, 0), 30)], options=options
    )
    return replace(trial, vector=shifted(best.x), amplitude=amplitudes[tuple(best.x)]) if best.fun < 1e100 else trial


def _filtered(problem: Problem) -> Callable[[Kernel, float], Evidence] | None:
    modes = modes_of(problem.kernel, 1e-8) if problem.n_inputs == 1 else None
    if modes is None or len(modes) > 1 or not installed("numba"):
        return None
    # The sites of one input are sorted already.
    return lambda kernel, factor: StateSpacePosterior(
        replace(problem, kernel=kernel, noise=problem.noise * factor), 1e-8
    ).evidence()
