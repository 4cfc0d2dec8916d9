"""Playing the rounds of moves."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from kernelfit import progress
from kernelfit.gp.learning import MOST_STEPS, FittedGP, learn, space_for
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels.parameters import Role
from kernelfit.search.baseline import WORTHWHILE
from kernelfit.search.moves import Move, Round, rounds_for
from kernelfit.search.request import Scope
from kernelfit.solvers import planner
from kernelfit.solvers.interface import Cost
from kernelfit.threads import spread

Item = TypeVar("Item")

# In a race every rival gets this many steps. Only those whose score is within the margin of the best then go on.
_HEAT_STEPS, _HEAT_MARGIN = 8, 12.0


class Search:
    """`tried` holds every model that was learned, and `leader` is the one that moves start from."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._data = scope, scope.baselines[0].data
        self.baselines, self.leader = scope.baselines, scope.baselines[0]
        # Without scores to compare them by, models on other scales are no candidates.
        is_open = scope.request.kernel is None and scope.policy.tries_every_move
        self.tried = list(scope.baselines if is_open else scope.baselines[:1])

    def run(self) -> list[FittedGP]:
        """Every model that the user's solver can take, best first."""
        for round_ in rounds_for(self._scope):
            self._play(round_)
        ranked = sorted(list(filter(self.is_solvable, self.tried)) or self.tried, key=lambda fit: -fit.evidence)
        if self._scope.request.kernel is not None:
            ranked.sort(key=lambda fit: fit is not self.leader)
        return ranked

    def is_solvable(self, fit: FittedGP) -> bool:
        request = self._scope.request
        if request.solver == "auto":
            return True
        return isinstance(
            planner.assess(request.solver, fit.problem(fit.data), planner.budget_for(request.tolerance)), Cost
        )

    def _play(self, round_: Round) -> None:
        parent, bar = self.leader, self.leader.score + round_.price
        origins, fits = self._learn(round_, round_.moves, parent)
        gainers = {move: fit for move, fit in zip(origins, fits, strict=True) if fit.score > bar}
        if round_.price > 0 and len(gainers) > 1:
            first, *others = gainers
            fits += self._learn(round_, others, gainers[first])[1]
        # A cycle is a strong claim, so it must clearly beat every model that has none more than its parent.
        n_cycles = parent.spec.kernel.count(Role.PERIOD)
        modest = [fit for fit in fits if fit.spec.kernel.count(Role.PERIOD) <= n_cycles]
        fits = [fit for fit in fits if fit in modest or fit.evidence > _best([parent, *modest]).evidence + WORTHWHILE]
        self.tried += fits
        contenders = [parent, *(fit for fit in fits if fit.score > bar)]
        self.leader = _best(list(filter(self.is_solvable, contenders)) or contenders)

    def _learn(self, round_: Round, moves: Sequence[Move], parent: FittedGP) -> tuple[list[Move], list[FittedGP]]:
        proposals: dict[tuple[ModelSpec, ...], Move] = {}
        for move in moves:
            for proposal in move(parent, self._scope):
                versions = tuple(proposal) if isinstance(proposal, list) else (proposal,)
                if versions != (parent.proposal,):
                    proposals.setdefault(versions, move)

        def begin(versions: tuple[ModelSpec, ...]) -> FittedGP:
            spaces = [space_for(version, self._data) for version in versions]
            steps = _HEAT_STEPS if round_.is_race else MOST_STEPS
            if len(spaces) == 1:
                return learn(spaces[0], self._data, parent.starts_for(spaces[0]), steps)
            glances = (learn(space, self._data, parent.starts_for(space), steps=0) for space in spaces)
            return _best(glances).continued(self._data, steps)

        fits = self._each(round_.stage, begin, list(proposals))
        if round_.is_race:
            # Scores differ in proportion to the number of rows, and so must the margin.
            margin = _HEAT_MARGIN * max(1.0, self._data.n_readings / self._scope.policy.balance_sites)
            bar = _best([parent, *fits]).score - margin
            fits = self._each("finals", lambda fit: fit.continued(self._data) if fit.score > bar else fit, fits)
        return list(proposals.values()), fits

    def _each(self, stage: str, work: Callable[[Item], FittedGP], items: Sequence[Item]) -> list[FittedGP]:
        threaded = len(items) > 1 and self._scope.policy.is_threaded(self._data)
        return list(progress.track(stage, spread(work, items, threaded), len(items)))


def _best(fits: Iterable[FittedGP]) -> FittedGP:
    return max(fits, key=lambda fit: fit.evidence)
