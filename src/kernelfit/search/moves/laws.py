"""Laws of a lone input: those that are straight on log scales, and the approach to a plateau."""

from collections.abc import Iterator

from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Kernel, Linear, Logarithm, Matern, Relaxation
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.search.request import Scope


def try_laws(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """Exponentials, power laws and logarithms."""
    if not scope.is_curve or scope.request.keeps_noise:
        return
    scales = [fit.spec.likelihood.transform for fit in scope.baselines]
    plain = [each for each in scales if each.kind == "identity"]
    logarithmic = [each.unlimited() for each in scales if each.is_logarithm]
    column = scope.data.columns[0]
    for scale in (*plain, *logarithmic):
        for of_logarithm in (False, True) if column.kind == "number" and column.low > 0 else (False,):
            for kernel in _lines():
                yield _model(Logarithm(kernel) if of_logarithm else kernel, scale, scope)


def try_relaxation(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """An exponential approach to a plateau, as in first-order kinetics."""
    if scope.is_curve and not scope.request.keeps_noise:
        for fit in (each for each in scope.baselines if each.spec.likelihood.transform.kind == "identity"):
            for kernel in _lines():
                yield _model(Relaxation(kernel), fit.spec.likelihood.transform, scope)


def _lines() -> tuple[Kernel, Kernel]:
    """Alone, and with departures from it, which keep its interval honest."""
    return Linear(), Linear() + 0.01 * Matern(nu=2.5)


def _model(kernel: Kernel, scale: TargetTransform, scope: Scope) -> ModelSpec:
    suited = kernel.suited_to(scope.data.columns).freed()
    return scope.baseline.proposal.with_values(kernel=suited).with_likelihood(transform=scale)
