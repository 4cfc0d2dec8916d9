"""From every model that was tried to the few finalists, and the ranking that shows them all."""

from collections.abc import Sequence

import numpy as np

from kernelfit.arrays import Array
from kernelfit.gp.learning import FittedGP
from kernelfit.model.fitted import Candidate
from kernelfit.model.validation import rmse_with_error
from kernelfit.search.policy import Policy
from kernelfit.search.stacking import OutOfFoldPredictions
from kernelfit.search.subsets import Scored
from kernelfit.threads import spread

# The mean alone stays among the finalists unless its score is this far behind. It steadies a table of noise.
_MEAN_MARGIN = 15.0
# A formula that leaves less than this share of the variance is taken to be the law behind the data.
_LAW_RESIDUAL = 0.03


class Leaderboard:
    """The models of a search, best first, with their leave-one-out predictions."""

    def __init__(self, fits: list[FittedGP], policy: Policy) -> None:
        self._fits, self._policy, data = fits, policy, fits[0].data
        readings = np.arange(0, data.n_readings, data.n_readings // policy.scored_readings + 1)
        members = spread(lambda fit: fit.solve(data).held_out(readings), fits, policy.is_threaded(data))
        scored = Scored(readings, np.full(len(readings), data.n_readings / len(readings)))
        self._held = OutOfFoldPredictions(data, scored, list(members), policy)

    def finalists(self) -> list[FittedGP]:
        fits = self._fits
        weights = self._held.weights(evidence_of(fits)) * shares_structure(fits)
        places = np.argsort(-weights, kind="stable")[: self._policy.n_finalists(fits[0].data)]
        chosen = [fits[place] for place in places if weights[place]] or fits[:1]
        flat = (
            fit
            for fit in fits
            if fit.spec.kernel.is_constant and fit.log_posterior > fits[0].log_posterior - _MEAN_MARGIN
        )
        return list(dict.fromkeys([*chosen, *flat]))

    def ranking(self, members: Sequence[FittedGP], weights: Array) -> tuple[Candidate, ...]:
        """A member is shown with the values that it ended with."""
        lines, densities = [], self._held.log_densities(np.ones(len(self._fits)))
        for fit, errors, density in zip(self._fits, self._held.errors, densities, strict=True):
            own = [place for place, member in enumerate(members) if member.space is fit.space]
            spec = members[max(own, key=weights.__getitem__)].spec if own else fit.spec
            scores = *rmse_with_error(errors), float(density.mean()), float(density.std() / np.sqrt(len(density)))
            lines.append(Candidate(spec.kernel.core.fixed(), spec.traits(), *scores, float(weights[own].sum())))
        return tuple(sorted(lines, key=lambda line: (-line.weight, -line.log_density)))


def evidence_of(fits: Sequence[FittedGP]) -> Array:
    return np.array([fit.evidence for fit in fits])


def shares_structure(fits: Sequence[FittedGP]) -> list[bool]:
    """Cycles, and a formula that explains nearly everything, carry on beyond the data.

    Models that lack the leader's may fit the rows as well, but in an ensemble they would spoil its forecast.
    """
    leader, data = fits[0], fits[0].data
    if leader.spec.kernel.core.is_parametric:
        expected = leader.solve(data).held_out(np.arange(data.n_readings))
        readings = expected.transform.forward(data.measured)
        if np.var(readings - expected.mean) < _LAW_RESIDUAL * readings.var():
            return [any(leaf.is_parametric for leaf in fit.spec.kernel.leaves()) for fit in fits]
    return [fit.spec.kernel.n_periods >= leader.spec.kernel.n_periods for fit in fits]
