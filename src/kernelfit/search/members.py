"""From finalists to members: each learned on as many rows as it can afford, and given the solver that serves it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from kernelfit import progress
from kernelfit.data.dataset import Dataset
from kernelfit.gp.adaptation import AdaptedGP
from kernelfit.gp.learning import FURTHER_STEPS, FittedGP, learn, scan, usual_solver
from kernelfit.gp.solution import Solution
from kernelfit.search.leaderboard import Leaderboard
from kernelfit.search.moves import laws
from kernelfit.search.request import Scope
from kernelfit.search.rounds import Search
from kernelfit.search.structure import has_structure, shares_structure
from kernelfit.search.subsets import representative
from kernelfit.search.tailored import tailored_rivals
from kernelfit.search.tailored.standards import is_line
from kernelfit.solvers import planner
from kernelfit.solvers.interface import PASS_FLOPS
from kernelfit.threads import spread

# A finalist that needs an approximate solver must lead those that do not by this much evidence.
_APPROXIMATION_PRICE = 6.0
# A low-rank model that is this close to the kernel leaves nothing for neighbours to find.
_FAITHFUL = 1e-8
# So far behind in evidence, a stationary model blurs what an adaptive one resolves, and any other invents detail.
# Held-out rows cannot tell, as they miss a narrow feature whether or not the model has it.
_BLURS, _INVENTS = 5.0, 20.0


@dataclass(frozen=True, eq=False)
class BaseLearner:
    """`solution` is on all the rows. It is made when first needed, since a member may end with no weight."""

    fit: FittedGP
    solver: str
    scope: Scope
    pass_flops: float = PASS_FLOPS

    @cached_property
    def solution(self) -> Solution:
        return self.solve(self.scope.data)

    def solve(self, data: Dataset) -> Solution:
        return self.fit.solve(data, self.solver, self.scope.request.tolerance, pass_flops=self.pass_flops)


def members_of_small(
    search: Search, board: Leaderboard | None, adaptive: Sequence[AdaptedGP], scope: Scope
) -> list[BaseLearner]:
    finalists = finalists_of(search, board, adaptive, scope)
    if search.may_miss_detail and not adaptive:
        finalists = [*(each for each in finalists if each.space is not scope.baseline.space), scope.baseline]
    fits = _refined(finalists, scope, prune=board is not None and not adaptive and not scope.request.along)
    # Models without its cycle would spoil the leader's forecasts.
    if (
        fits
        and (scope.has_many_inputs or not fits[0].spec.kernel.n_periods)
        and (tailored := tailored_rivals(fits[0], scope))
    ):
        fits = [] if all(map(is_line, tailored)) else fits
        # A wide table's baseline is one of them, but for being built afresh in each fold.
        fits = [*(fit for fit in fits if not scope.is_wide or fit.spec.kernel.is_constant), *tailored]
    if adaptive:
        fits = sorted([*fits, *adaptive], key=lambda fit: -fit.evidence)
        fits = list(compress(fits, shares_structure(fits)))
        margins = (_INVENTS if fit in adaptive or fits[0] not in adaptive else _BLURS for fit in fits)
        fits = [fit for fit, margin in zip(fits, margins, strict=True) if fit.evidence > fits[0].evidence - margin]
    return [BaseLearner(fit, solvers_for(fit, scope)[0], scope) for fit in _with_doubt(fits, scope)]


def members_of_large(
    search: Search, board: Leaderboard, adaptive: Sequence[AdaptedGP], scope: Scope
) -> list[BaseLearner]:
    """The finalists that are worth a solve of a large table."""
    finalists = _refined(finalists_of(search, board, adaptive, scope), scope, prune=True)
    if finalists and (tailored := tailored_rivals(finalists[0], scope)):
        finalists = sorted([*tailored, *(() if scope.is_wide else finalists)], key=lambda fit: -fit.evidence)
    finalists = _with_doubt(finalists, scope)
    solvers = {fit: solvers_for(fit, scope) for fit in finalists}
    exact = [fit for fit in finalists if solvers[fit][0] not in planner.APPROXIMATE]
    # Approximations are dear, so only the leader may have them.
    bar = max((fit.evidence for fit in exact), default=-np.inf) + _APPROXIMATION_PRICE
    chosen = [fit for fit in finalists if fit in exact or (fit is finalists[0] and fit.evidence > bar)]
    chosen = chosen[: scope.policy.n_members(scope.data)]
    # The filter makes a lone Matérn cheap on many rows, where it finds structure too fine for the search's few.
    has_lone = any(solvers[fit] == ["state_space"] and _is_lone(fit) for fit in chosen)
    if search.may_miss_detail and not (has_lone or adaptive):
        plain = next(fit for fit in search.ranked() if fit.proposal.kernel.core == scope.baseline.proposal.kernel.core)
        if solvers.setdefault(plain, solvers_for(plain, scope)) == ["state_space"]:
            chosen.append(plain)
    members = [BaseLearner(fit, "wiener", scope) for fit in adaptive]
    pass_flops = PASS_FLOPS if scope.request.likelihood.is_conjugate else scope.policy.rival_flops
    for fit in chosen:
        for solver in solvers[fit]:
            members.append(BaseLearner(_through(fit, solver, scope), solver, scope, pass_flops))
            if solver == "low_rank" and members[-1].solution.posterior.diagnostics().kernel_error < _FAITHFUL:
                break
    return members


def finalists_of(
    search: Search, board: Leaderboard | None, adaptive: Sequence[AdaptedGP], scope: Scope
) -> list[FittedGP]:
    if scope.request.kernel is not None:
        return search.ranked()[:1]
    if board is None or scope.request.along:
        return search.ranked()
    if scope.request.solver == "wiener" or scope.data.lone:
        return []
    finalists = board.finalists(scope.may_tailor)
    if not scope.is_sharp:
        return finalists
    if not has_structure(finalists):
        return []
    # More rows show sharp features better, so a structure that trails on the search's few would only trail further.
    part = finalists[0].data
    rival = adaptive[0] if adaptive[0].data is part else adaptive[0].recipe(part)
    return finalists if max(fit.evidence for fit in finalists) > rival.evidence - _INVENTS else []


def _refined(finalists: Sequence[FittedGP], scope: Scope, prune: bool) -> list[FittedGP]:
    """Learned on more rows, best first. With `prune`, less those that would spoil the best one's forecasts."""
    data = scope.learning or scope.data
    results = spread(lambda fit: fit.relearned_on(data), finalists, sum(fit.data is not data for fit in finalists) > 1)
    fits = sorted(progress.track("finish", results, len(finalists)), key=lambda fit: -fit.evidence)
    return list(compress(fits, shares_structure(fits))) if prune and fits else fits


def _with_doubt(fits: list[FittedGP], scope: Scope) -> list[FittedGP]:
    """A kernel that the user named stays as it is."""
    return laws.with_doubt(fits) if scope.request.kernel is None else fits


def solvers_for(fit: FittedGP, scope: Scope) -> list[str]:
    if scope.request.solver != "auto":
        return [scope.request.solver]
    if scope.policy.is_nested(scope.data) and scope.data.stream is None:
        return ["wiener" if usual_solver(fit.spec, scope.data) == "wiener" else "dense"]
    return scope.policy.solvers(fit.problem(scope.data), planner.budget_for(scope.request.tolerance))


def _is_lone(fit: FittedGP) -> bool:
    return len(list(fit.spec.kernel.core.leaves())) == 1


def _through(fit: FittedGP, solver: str, scope: Scope) -> FittedGP:
    """Learned further through the solver that serves it, if that can afford more rows than it has seen."""
    flops = planner.SOLVERS[solver].learning_flops(fit.problem(fit.data))
    size = min(scope.policy.learning_flops / flops, scope.data.n_sites) if flops else 0
    if size <= fit.data.n_sites or scope.data.stream is not None:
        return fit
    data = representative(scope.data, int(size), np.random.default_rng(scope.request.seed))
    # Shorter scales would each need more Fourier features. The filter is there to find those.
    starts = [
        fit.best.vector,
        *(scan(fit.space, data, fit.best.vector) if _is_lone(fit) and solver != "fourier" else []),
    ]
    further = learn(fit.space, data, starts, FURTHER_STEPS, solver, like=fit)
    return further if further.is_learned else fit
