"""The move for a table with one curve for each specimen."""

from collections.abc import Iterator

from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Linear, Matern
from kernelfit.search.request import Scope

# With fewer recipes than this, nothing can tell a specimen's own error from a bend in the recipe's effect.
_TELLING_RECIPES = 6


def try_recipes(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """What sets specimens apart may be nothing in their recipes, a line in them, or their recipes alone."""
    kit, along, proposal = scope.kit, scope.request.along, leader.proposal
    curve = kit.over(Matern(nu=2.5), list(along))
    if not (recipe := [j for j in kit.numeric if j not in along]):
        return
    line = sum(map(kit.category, kit.categorical), kit.over(Linear(), recipe))
    yield proposal.with_kernel(curve)
    yield proposal.with_kernel(curve * (1 + 0.3 * line))
    if scope.data.n_units < _TELLING_RECIPES:
        yield proposal.with_values(likelihood=proposal.likelihood.stating(batch=0.0))
