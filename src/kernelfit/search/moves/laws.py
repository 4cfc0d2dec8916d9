"""Laws of a lone input: those that are straight on log scales, and those that approach a plateau."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from kernelfit.data.columns import Column
from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Kernel, Linear, Logarithm, Matern, Reciprocal, Relaxation
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.search.request import Scope

_CELSIUS, _ZERO_CELSIUS = re.compile(r"℃|[°º] ?C|deg\.? ?C|celsius|\(C\)", re.IGNORECASE), 273.15
# Only readings above this could be temperatures in kelvin, whatever the input is called.
_LEAST_KELVIN = 50.0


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
                yield _model(axis(Linear()), scale.unlimited() if scale.is_logarithm else scale, scope)


def try_plateaus(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """An exponential approach, as in first-order kinetics, and a hyperbolic one, as in adsorption."""
    if scope.is_curve and not scope.request.keeps_noise:
        for scale in (fit.spec.likelihood.transform for fit in scope.baselines):
            if scale.kind == "identity":
                yield from (_model(axis(Linear()), scale, scope) for axis in (Relaxation, Reciprocal))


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


def is_line(core: Kernel) -> bool:
    return core.is_parametric and core.n_monomials(1) == 1


def _inverse_temperature(column: Column) -> list[Callable[[Kernel], Kernel]]:
    is_celsius = bool(_CELSIUS.search(column.name))
    kelvin = column.low + _ZERO_CELSIUS * is_celsius
    return [partial(Reciprocal, distance=kelvin)] if column.kind == "number" and kelvin > _LEAST_KELVIN else []


def _model(kernel: Kernel, scale: TargetTransform, scope: Scope) -> ModelSpec:
    suited = kernel.suited_to(scope.data.columns)
    return scope.baseline.proposal.with_values(kernel=suited).with_likelihood(transform=scale)
