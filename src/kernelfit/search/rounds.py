"""Playing the rounds of moves."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from kernelfit import progress
from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import MOST_STEPS, FittedGP, learn, space_for
from kernelfit.gp.spec import ModelSpec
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

    def __init__(self, scope: Scope, part: Dataset) -> None:
        self.baselines = [each.relearned_on(part) for each in scope.baselines]
        self._scope, self._data, self.leader = replace(scope, baselines=self.baselines), part, self.baselines[0]
        # Without scores to compare them by, models on other scales are no candidates.
        self.tried = self.baselines.copy() if scope.is_open else self.baselines[:1]

    def run(self) -> None:
        for round_ in rounds_for(self._scope):
            self._play(round_)

    def ranked(self) -> list[FittedGP]:
        """Every model that the user's solver can take, best first."""
        ranked = sorted(self._solvable(self.tried), key=lambda fit: -fit.evidence)
        if self._scope.request.kernel is not None:
            ranked.sort(key=lambda fit: fit is not self.leader)
        return ranked

    @property
    def may_miss_detail(self) -> bool:
        """Whether its part may be too sparse to show fine structure that the baseline's kernel finds in more rows."""
        is_partial = self._data.n_sites < self._scope.data.n_sites
        return is_partial and self._scope.request.kernel is None and self._is_solvable(self.baselines[0])

    def _solvable(self, fits: list[FittedGP]) -> list[FittedGP]:
        """Or all, if none is, so that the solver itself says why not."""
        return list(filter(self._is_solvable, fits)) or fits

    def _is_solvable(self, fit: FittedGP) -> bool:
        request = self._scope.request
        if request.solver in ("auto", "wiener"):
            return True
        verdict = planner.assess(request.solver, fit.problem(fit.data), planner.budget_for(request.tolerance))
        return isinstance(verdict, Cost)

    def _play(self, round_: Round) -> None:
        parent, bar = self.leader, self.leader.log_posterior + round_.price
        origins, fits = self._learn(round_, round_.moves, parent)
        gainers = {move: fit for move, fit in zip(origins, fits, strict=True) if fit.log_posterior > bar}
        if round_.price > 0 and len(gainers) > 1:
            first, *others = gainers
            fits += self._learn(round_, others, gainers[first])[1]
        # A cycle is a strong claim, so it must clearly beat every model that has none more than its parent.
        n_cycles = parent.spec.kernel.n_periods
        modest = [fit for fit in fits if fit.spec.kernel.n_periods <= n_cycles]
        fits = [fit for fit in fits if fit in modest or fit.evidence > _best([parent, *modest]).evidence + WORTHWHILE]
        self.tried += fits
        self.leader = _best(self._solvable([parent, *(fit for fit in fits if fit.log_posterior > bar)]))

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
                return learn(spaces[0], self._data, parent.starts_for(spaces[0]), steps, like=parent)
            glances = (learn(space, self._data, parent.starts_for(space), steps=0) for space in spaces)
            return _best(glances).continued(self._data, steps)

        fits = self._each(round_.stage, begin, list(proposals))
        if round_.is_race and self._scope.policy.tries_every_move:
            # Scores differ in proportion to the number of rows, and so must the margin.
            margin = _HEAT_MARGIN * max(1.0, self._data.n_readings / self._scope.policy.balance_sites)
            bar = _best([parent, *fits]).log_posterior - margin
            ahead = sorted((fit for fit in fits if fit.log_posterior > bar), key=lambda fit: -fit.evidence)
            # A table keeps few finalists, so no more than that go on.
            ahead = ahead[: self._scope.policy.n_finalists(self._data, True)] if self._scope.may_tailor else ahead
            fits = self._each("finals", lambda fit: fit.continued(self._data) if fit in ahead else fit, fits)
        return list(proposals.values()), fits

    def _each(self, stage: str, work: Callable[[Item], FittedGP], items: Sequence[Item]) -> list[FittedGP]:
        threaded = len(items) > 1 and self._scope.policy.is_threaded(self._data)
        return list(progress.track(stage, spread(work, items, threaded), len(items)))


def _best(fits: Iterable[FittedGP]) -> FittedGP:
    return max(fits, key=lambda fit: fit.evidence)
