"""The move for a table with one curve for each specimen."""

from collections.abc import Iterator

from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Linear, Matern
from kernelfit.search.request import Scope


def try_recipes(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """What sets specimens apart may be nothing in their recipes, a line in them, or their recipes alone."""
    kit, refit = scope.kit, scope.request.refit
    assert refit is not None
    curve = kit.over(Matern(nu=2.5), list(refit.along))
    line = sum(map(kit.category, kit.categorical), kit.over(Linear(), [j for j in kit.numeric if j not in refit.along]))
    yield leader.proposal.with_kernel(curve)
    yield leader.proposal.with_kernel(curve * (1 + 0.3 * line))
    yield refit.leader.with_values(likelihood=refit.leader.likelihood.stating(batch=0.0))
