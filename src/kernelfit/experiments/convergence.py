"""How a campaign is going: the best so far, and what further runs may still bring."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.experiments.campaign import Campaign
from kernelfit.experiments.surrogates import Surrogates
from kernelfit.words import Remark
from kernelfit.words.numbers import significant

_DRAWS, _COMPARED_ROWS, _HOPELESS = 200, 10, 0.01
# Further runs are unlikely to pay once the gain is under this share of the results' range, or the chance of joining the
# front under the second. A young model is too sure of itself, so it also takes so many results, and so many for each
# input, and so many in a row that brought no more than that share.
_SLIGHT_GAIN, _SLIGHT_CHANCE = 0.01, 0.05
# That range starts at this quantile, above any wild reading. A suggestion is likely to gain from the second chance.
_USUAL, _LIKELY = 0.1, 0.3
_LEAST_RESULTS, _RESULTS_PER_INPUT, _IDLE_RUNS = 12, 5, 5


@dataclass(frozen=True)
class Convergence:
    """With one aim, `best` is the place of the best result, and `gain` how far the best recipe may lie beyond it."""

    best: int | None = None
    gain: float | None = None
    is_exhausted: bool = False
    remarks: tuple[Remark, ...] = ()


def convergence(
    campaign: Campaign, surrogates: Surrogates, points: Array, promising: Array, chance: Array, seed: int
) -> Convergence:
    """`promising` holds untried points, both the best that the search met and others from all over."""
    if not (counted := surrogates.counted(campaign)).any():
        keys = {"next_none_feasible": campaign.is_done.any(), "next_out_of_reach": chance.max() < _HOPELESS}
        return Convergence(remarks=tuple(Remark(key) for key, is_so in keys.items() if is_so))
    n_results = int(campaign.is_done.sum())
    may_stop = bool(surrogates.ensembles) and surrogates.doubt is None
    may_stop = may_stop and n_results >= max(_LEAST_RESULTS, _RESULTS_PER_INPUT * len(campaign.inputs))
    if len(campaign.aims) != 1:
        is_exhausted = may_stop and bool(campaign.aims) and bool(chance.max() < _SLIGHT_CHANCE)
        said = Remark("next_feasible", count=int(counted.sum()), runs=n_results)
        return Convergence(is_exhausted=is_exhausted, remarks=(said, *[Remark("next_exhausted")] * is_exhausted))
    (name,) = campaign.aims
    utility = np.where(counted, campaign.utility(name), -np.inf)
    best = int(utility.argmax())
    value = f"{campaign.results[name][best]:.6g}"
    remarks = [Remark("next_best_row", name=name, value=value, row=campaign.rows[best], runs=n_results)]
    if not surrogates.ensembles:
        return Convergence(best, remarks=tuple(remarks))
    leaders = np.argsort(-utility)[: min(_COMPARED_ROWS, int(counted.sum()))]
    gain = _gain(campaign, surrogates, points[leaders], promising, np.random.default_rng(seed))
    slight = _SLIGHT_GAIN * float(utility[best] - np.quantile(utility[counted], _USUAL, method="higher"))
    if chance.max() > _LIKELY:
        # Among results over decades, a sliver of their range may still halve the best.
        slight = min(slight, _SLIGHT_GAIN * abs(campaign.results[name][best]))
    earlier = utility[campaign.is_done][:-_IDLE_RUNS].max(initial=-np.inf)
    is_exhausted = bool(may_stop and gain < slight and utility[best] - earlier <= 2 * slight)
    remarks.append(Remark("next_gain", gain=significant(gain, 2)))
    return Convergence(best, gain, is_exhausted, (*remarks, *[Remark("next_exhausted")] * is_exhausted))


def _gain(
    campaign: Campaign, surrogates: Surrogates, leaders: Array, promising: Array, generator: np.random.Generator
) -> float:
    """Over curves that could have produced the data: the best allowed point, less the best that was measured."""
    points, (aim,) = np.vstack([leaders, promising]), campaign.aims
    utilities = {
        name: campaign.goals[name].utility(ensemble.draws(points, _DRAWS, generator))
        for name, ensemble in surrogates.ensembles.items()
    }
    conditions = [utility == 0 for name, utility in utilities.items() if name != aim]
    # One threshold for all points of a draw, or among many unlikely ones some would always pass.
    conditions += [np.log(generator.random((_DRAWS, 1))) < gate.log_chance(points) for gate in surrogates.gates]
    allowed = np.where(
        np.all([np.ones((_DRAWS, len(points)), dtype=bool), *conditions], axis=0), utilities[aim], -np.inf
    )
    return float(np.mean((allowed.max(axis=1) - utilities[aim][:, : len(leaders)].max(axis=1)).clip(0)))
