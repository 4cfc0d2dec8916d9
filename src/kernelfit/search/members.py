"""From finalists to members: each learned on as many rows as it can afford, and given the solver that serves it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from kernelfit import progress
from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FittedGP, learn, scan
from kernelfit.gp.solution import Solution
from kernelfit.search.leaderboard import shares_structure
from kernelfit.search.request import Scope
from kernelfit.search.subsets import representative
from kernelfit.solvers import planner
from kernelfit.threads import spread

# Steps for a model that was learned already, on fewer rows.
_FURTHER_STEPS = 15
# A finalist that needs an approximate solver must lead those that do not by this much evidence.
_APPROXIMATION_PRICE = 6.0
# A low-rank model that is this close to the kernel leaves nothing for neighbours to find.
_FAITHFUL = 1e-8


@dataclass(frozen=True, eq=False)
class Member:
    """`solution` is on all the rows. It is made when first needed, since a member may end with no weight."""

    fit: FittedGP
    solver: str
    scope: Scope

    @cached_property
    def solution(self) -> Solution:
        return self.solve(self.scope.data)

    def solve(self, data: Dataset) -> Solution:
        return self.fit.solve(data, self.solver, self.scope.request.tolerance)


def moved(fit: FittedGP, data: Dataset) -> FittedGP:
    return fit if fit.data is data else fit.continued(data, _FURTHER_STEPS)


def refined(finalists: Sequence[FittedGP], data: Dataset, prune: bool) -> list[FittedGP]:
    """Learned on the data, best first. With `prune`, less those that would spoil the best one's forecasts."""
    results = spread(lambda fit: moved(fit, data), finalists, sum(fit.data is not data for fit in finalists) > 1)
    fits = sorted(progress.track("finish", results, len(finalists)), key=lambda fit: -fit.evidence)
    return list(compress(fits, shares_structure(fits))) if prune else fits


def solvers_for(fit: FittedGP, scope: Scope) -> list[str]:
    if scope.request.solver != "auto":
        return [scope.request.solver]
    if scope.policy.is_nested(scope.data) and scope.data.stream is None:
        return ["dense"]
    return scope.policy.solvers(fit.problem(scope.data), planner.budget_for(scope.request.tolerance))


def members_of_large(finalists: list[FittedGP], plain: FittedGP | None, scope: Scope) -> Iterator[Member]:
    """The finalists that are worth a solve of a large table. `plain` is the baseline's kernel, if it may join them."""
    solvers = {fit: solvers_for(fit, scope) for fit in finalists}
    exact = [fit for fit in finalists if solvers[fit][0] not in planner.APPROXIMATE]
    # Approximations are dear, so only the leader may have them.
    bar = max((fit.evidence for fit in exact), default=-np.inf) + _APPROXIMATION_PRICE
    chosen = [fit for fit in finalists if fit in exact or (fit is finalists[0] and fit.evidence > bar)]
    chosen = chosen[: scope.policy.n_members(scope.data)]
    # The filter makes a lone Matérn cheap on many rows, where it finds structure too fine for the search's few.
    has_lone = any(solvers[fit] == ["state_space"] and _is_lone(fit) for fit in chosen)
    if plain is not None and not has_lone and solvers.setdefault(plain, solvers_for(plain, scope)) == ["state_space"]:
        chosen.append(plain)
    for fit in chosen:
        for solver in solvers[fit]:
            yield (member := Member(_through(fit, solver, scope), solver, scope))
            if solver == "low_rank" and member.solution.posterior.diagnostics().kernel_error < _FAITHFUL:
                break


def _is_lone(fit: FittedGP) -> bool:
    return len(list(fit.spec.kernel.core.leaves())) == 1


def _through(fit: FittedGP, solver: str, scope: Scope) -> FittedGP:
    """Learned further through the solver that serves it, if that can afford more rows than it has seen."""
    flops = planner.SOLVERS[solver].learning_flops(fit.problem(fit.data))
    size = min(scope.policy.learning_flops / flops, scope.data.n_sites) if flops else 0
    if size <= fit.data.n_sites or scope.data.stream is not None:
        return fit
    data = representative(scope.data, int(size), np.random.default_rng(scope.request.seed))
    starts = [fit.best.vector, *(scan(fit.space, data, fit.best.vector) if _is_lone(fit) else [])]
    further = learn(fit.space, data, starts, _FURTHER_STEPS, solver)
    return further if np.isfinite(further.score) else fit
