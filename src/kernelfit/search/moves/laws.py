"""Laws of a lone input: those that are straight on log scales, and those that approach a plateau."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from kernelfit.data.columns import ZERO_CELSIUS, Column
from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FURTHER_STEPS, FittedGP, learn, space_for
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Kernel, Linear, Logarithm, Matern, Polynomial, Reciprocal, Relaxation
from kernelfit.likelihoods.profile import NoiseProfile
from kernelfit.likelihoods.sites import summarise
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.search.request import Scope

# Only readings above this could be temperatures in kelvin, whatever the input is called.
_LEAST_KELVIN = 50.0
# In ranges of the bent input. The square's term is then expected to be a third of the line's, and the cube's far less.
_CUBIC_SCALE = 1.5
_WIDE_RATIO = 4.0


def try_laws(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """Exponentials, power laws, logarithms and Arrhenius's law."""
    if not scope.is_curve or scope.request.keeps_noise:
        return
    column = scope.data.columns[0]
    for scale in (fit.spec.likelihood.transform for fit in scope.baselines):
        axes: list[Callable[[Kernel], Kernel]] = [Logarithm] if column.kind == "number" and column.low > 0 else []
        if scale.is_logarithm:
            axes += [lambda kernel: kernel, *_inverse_temperature(column)]
        if scale.is_logarithm or scale.kind == "identity":
            for axis in axes:
                law = formula(axis(Linear()), scale.unlimited() if scale.is_logarithm else scale, scope)
                yield law
                if scale.is_logarithm and (profile := _constant_noise(leader.data)):
                    yield law.with_likelihood(profile=profile)


def _constant_noise(data: Dataset) -> NoiseProfile | None:
    """As it looks on a log scale, if that differs enough to matter."""
    levels = summarise(data, TargetTransform()).means
    is_wide = data.errors is None and data.censored is None and 0 < _WIDE_RATIO * levels.min() < levels.max()
    return NoiseProfile.following(data.sites[:, 0], levels**-2.0, "additive") if is_wide else None


def try_plateaus(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """An exponential approach, as in first-order kinetics, and a hyperbolic one, as in adsorption."""
    if scope.is_curve and not scope.request.keeps_noise:
        for scale in (fit.spec.likelihood.transform for fit in scope.baselines):
            if scale.kind == "identity":
                yield from (formula(axis(Linear()), scale, scope) for axis in (Relaxation, Reciprocal))


def try_departures(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """From a law that leads, so that its ensemble is not too sure of it."""
    kernel = leader.proposal.kernel
    if (
        scope.is_curve
        and is_line(kernel.core)
        and (kernel is not kernel.core or leader.spec.likelihood.transform.is_unlimited)
    ):
        bare = kernel.with_core(Linear() + 0.01 * Matern(nu=2.5)).suited_to(scope.data.columns)
        yield leader.proposal.with_kernel(bare.core)


def with_doubt(fits: Sequence[FittedGP]) -> list[FittedGP]:
    """With one cubic in place of the lines that approach a plateau: the best of those about each.

    How soon the plateau comes is learned, and a line would take that as certain. The cubic's further terms make the
    same changes to the curve, and so carry that doubt, and the doubt that the law is quite right.
    """
    lines = [fit for fit in fits if _approaches_plateau(fit.spec.kernel)]
    if not lines:
        return list(fits)
    cubics = map(_as_cubic, {type(fit.spec.kernel): fit for fit in reversed(lines)}.values())
    best = max(cubics, key=lambda fit: fit.evidence)
    return [best if fit is lines[0] else fit for fit in fits if fit not in lines[1:]]


def _approaches_plateau(kernel: Kernel) -> bool:
    return kernel.learns_plateau and any(leaf.is_straight for leaf in kernel.leaves())


def _as_cubic(fit: FittedGP) -> FittedGP:
    bent = fit.spec.kernel.embed(fit.data.sites)
    centre, scale = float(bent.max() + bent.min()) / 2, _CUBIC_SCALE * float(np.ptp(bent))
    kernel = fit.spec.kernel.with_core(Polynomial(degree=3, offset=1.0, center=centre, length_scale=scale))
    space = space_for(fit.proposal.with_values(kernel=kernel), fit.data)
    cubic = learn(space, fit.data, fit.starts_for(space), FURTHER_STEPS)
    return cubic if cubic.is_learned else fit


def is_line(core: Kernel) -> bool:
    return core.is_parametric and core.n_monomials(1) == 1


def _inverse_temperature(column: Column) -> list[Callable[[Kernel], Kernel]]:
    kelvin = column.low + ZERO_CELSIUS * column.is_celsius
    return [partial(Reciprocal, distance=kelvin)] if column.kind == "number" and kelvin > _LEAST_KELVIN else []


def formula(kernel: Kernel, scale: TargetTransform, scope: Scope) -> ModelSpec:
    suited = kernel.suited_to(scope.data.columns)
    return scope.baseline.proposal.with_values(kernel=suited).with_likelihood(transform=scale)
