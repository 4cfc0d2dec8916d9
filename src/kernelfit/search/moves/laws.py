"""Laws that are straight on log scales: exponentials, power laws and logarithms of a lone input."""

from collections.abc import Iterator

from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Kernel, Linear, Logarithm, Matern
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.search.request import Scope


def try_laws(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """Each also with departures from its line, which keep its interval honest far out."""
    if not scope.is_curve or scope.request.keeps_noise:
        return
    scales = [fit.spec.likelihood.transform for fit in scope.baselines]
    plain = [each for each in scales if each.kind == "identity"]
    logarithmic = [each.unlimited() for each in scales if each.is_logarithm]
    column = scope.data.columns[0]
    for scale in (*plain, *logarithmic):
        for of_logarithm in (False, True) if column.kind == "number" and column.low > 0 else (False,):
            for kernel in (Linear(), Linear() + 0.01 * Matern(nu=2.5)):
                yield _model(Logarithm(kernel) if of_logarithm else kernel, scale, scope)


def _model(kernel: Kernel, scale: TargetTransform, scope: Scope) -> ModelSpec:
    suited = kernel.suited_to(scope.data.columns).freed()
    return scope.baseline.proposal.with_values(kernel=suited).with_likelihood(transform=scale)
