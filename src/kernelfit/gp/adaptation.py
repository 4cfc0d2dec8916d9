"""A model with the adaptive kernel, whose rates and whose noise are learned in turns."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kernelfit.data.dataset import Dataset
from kernelfit.gp.binning import binned
from kernelfit.gp.diffusion import Series, adapt
from kernelfit.gp.inference import Inference
from kernelfit.gp.learning import FURTHER_STEPS, TailoredGP, learn
from kernelfit.gp.spec import ModelSpec, ParameterSpace
from kernelfit.kernels import Adaptive
from kernelfit.likelihoods.sites import summarise
from kernelfit.solvers import planner

_TURNS, _NOISE_SITES = 2, 20_000
# Beside stated errors, further noise starts at this share of them.
_FURTHER_NOISE = 0.1


@dataclass(frozen=True, eq=False)
class AdaptedGP(TailoredGP):
    """`origin` is the model whose likelihood it started from. That kernel only serves to find pseudo-readings."""

    origin: ModelSpec
    order: int
    gain: float  # In evidence, over the same model with a constant rate.


def adapted(origin: ModelSpec, order: int, data: Dataset, whole: Dataset | None = None) -> AdaptedGP:
    """The kernel spans the `whole` that the data is a part of."""
    # Inputs that are spread over decades keep the warp that evens them out.
    spec, warp = _started(origin, data), origin.kernel.fixed()
    low, high, *lone = warp.embed(np.append((whole or data).sites[[0, -1], 0], data.lone)[:, None])[:, 0].tolist()
    is_plain = len(spec.likelihood.free_places()) <= 1 and spec.amplitude is None
    scale, solver = spec.amplitude, "auto"
    for _ in range(1 if is_plain else _TURNS):
        problem = Inference(data, solver).system(spec).problem
        series = Series(
            problem.inputs[:, 0], problem.targets[:, 0], problem.noise + np.zeros(data.n_sites), scale, tuple(lone)
        )
        found = adapt(binned(series), order, (low, high))
        # Where the amplitude is free it becomes the target's variance, as it nearly is for other kernels.
        unit = 1.0 if spec.amplitude else max(float(series.y.var()) / found.scale, 1.0)
        diffusion = replace(found.diffusion, rates=found.diffusion.rates / unit, start=found.diffusion.start / unit)
        reading, specimen = spec.likelihood.reading / unit, spec.likelihood.specimen / unit
        spec = spec.with_values(kernel=warp.with_core(Adaptive.of(diffusion))).with_likelihood(
            reading=reading, specimen=specimen
        )
        # The prior of the noise's profile stays centred on none.
        space, start = (
            ParameterSpace(spec.with_likelihood(profile=origin.likelihood.profile)),
            ParameterSpace(spec).centre,
        )
        start = start if is_plain else learn(space, thinned(data), [start], FURTHER_STEPS).best.vector
        fit = learn(space, data, [start], steps=0)
        spec, scale, solver = fit.spec, fit.best.amplitude, planner.usual(fit.spec.kernel)
    recipe = partial(adapted, origin, order, whole=whole or data)
    return AdaptedGP(fit.space, data, fit.best, recipe, found.penalty, origin, order, found.gain)


def thinned(data: Dataset) -> Dataset:
    """Enough sites to learn the noise from, once the rates are known."""
    return data.keep_sites(np.arange(data.n_sites) % -(-data.n_sites // _NOISE_SITES) == 0)


def _started(origin: ModelSpec, data: Dataset) -> ModelSpec:
    """A stationary kernel puts sharp features down to noise, so what it learned of that is kept only if it must be."""
    if not origin.likelihood.is_conjugate:
        return origin
    spec = origin.suited_to(data)
    if spec.amplitude is None:
        return spec
    known = float(np.median(summarise(data, spec.likelihood.transform).known))
    return spec.with_likelihood(reading=_FURTHER_NOISE * known / spec.amplitude)
