"""From every model that was tried to the few finalists, and the ranking that shows them all."""

from collections.abc import Sequence

import numpy as np

from kernelfit.arrays import Array
from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.model.findings import Candidate
from kernelfit.search.policy import Policy
from kernelfit.search.stacking import OutOfFoldPredictions
from kernelfit.search.structure import shares_structure
from kernelfit.search.subsets import Scored
from kernelfit.threads import spread

# The mean alone stays among the finalists unless its score is this far behind. It steadies a table of noise.
_MEAN_MARGIN = 15.0


class Leaderboard:
    """The models of a search, best first, with their leave-one-out predictions."""

    def __init__(self, fits: list[FittedGP], policy: Policy) -> None:
        self._fits, self._policy, data = fits, policy, fits[0].data
        readings = np.arange(0, data.n_readings, data.n_readings // policy.scored_readings + 1)
        members = spread(lambda fit: fit.solve(data).held_out(readings), fits, policy.is_threaded(data))
        scored = Scored(readings, np.full(len(readings), data.n_readings / len(readings)))
        self._held = OutOfFoldPredictions(data, scored, list(members), policy)

    def finalists(self, has_tailored: bool) -> list[FittedGP]:
        fits = self._fits
        shared = shares_structure(fits)
        weights = np.zeros(len(fits))
        weights[shared] = self._held.keeping(shared).weights(evidence_of(fits)[shared])
        places = np.argsort(-weights, kind="stable")[: self._policy.n_finalists(fits[0].data, has_tailored)]
        chosen = [fits[place] for place in places if weights[place]]
        flat = (
            fit
            for fit in fits
            if fit.spec.kernel.is_constant and fit.log_posterior > fits[0].log_posterior - _MEAN_MARGIN
        )
        return list(dict.fromkeys([*chosen, *flat]))

    def ranking(self, members: Sequence[FittedGP], weights: Array, held: OutOfFoldPredictions) -> tuple[Candidate, ...]:
        """A member is shown with the values that it ended with. One that was in no race has its held-out scores."""
        lines = []
        for fit, scores in zip(self._fits, self._held.scores(), strict=True):
            own = [place for place, member in enumerate(members) if member.space is fit.space]
            spec = members[max(own, key=weights.__getitem__)].spec if own else fit.spec
            lines.append(_line(spec, scores, float(weights[own].sum()), fit.data.n_readings))
        for member, scores, weight in zip(members, held.scores(), weights.tolist(), strict=True):
            if all(member.space is not fit.space for fit in self._fits):
                lines.append(_line(member.spec, scores, weight, member.data.n_readings))
        return tuple(sorted(lines, key=lambda line: (-line.weight, -line.log_density)))


def _line(spec: ModelSpec, scores: tuple[float, float, float, float], weight: float, n_rows: int) -> Candidate:
    return Candidate(spec.kernel.core.fixed(), spec.traits(), *scores, weight, n_rows)


def evidence_of(fits: Sequence[FittedGP]) -> Array:
    return np.array([fit.evidence for fit in fits])
