"""Cross-validation that does not flatter.

Leave-one-out with parameters that were learned on all rows has already seen the row that it leaves out. Here
the parameters are learned again without each fold. Each row of the fold is then predicted from all other
rows with those parameters, so the score is neither flattered nor that of a smaller table.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Array, Indices
from kernelfit.model.member import Latent
from kernelfit.model.transform import Transform
from kernelfit.model.validation import Validation, score
from kernelfit.selection.learn import Trial, learn
from kernelfit.selection.sample import Sample
from kernelfit.selection.search import THREADED_SITES, starts
from kernelfit.selection.stacking import Held
from kernelfit.threads import spread

_PILOT_STEPS, _STEPS = 16, 9
_FOLDS = 5


def assign_folds(sample: Sample, count: int, seed: int) -> Indices:
    """For each site. Neighbours in the sample's order go to different folds, so each fold spans the data."""
    n_units = int(sample.units.max()) + 1
    count = min(count, n_units)
    shuffled = np.random.default_rng(seed).permuted(np.tile(np.arange(count), (-(-n_units // count), 1)), axis=1)
    return shuffled.ravel()[:n_units][sample.units]


class Nested:
    """The finalists' predictions of every reading, with parameters learned without its fold.

    With a `pilot`, each fold starts afresh from a pilot of its own. That matters for a small table, where a
    fit can settle on a pattern in the noise. Without one, folds start from the finalists' values.
    """

    def __init__(self, finalists: Sequence[Trial], pilot: Trial | None, sample: Sample, seed: int) -> None:
        self._finalists, self._pilot, self._sample = finalists, pilot, sample
        self._folds = assign_folds(sample, _FOLDS, seed)
        count = int(self._folds.max()) + 1
        results = spread(self._one_fold, range(count), sample.n_sites >= THREADED_SITES)
        self._evidence, predictions = zip(*progress.track("validate", results, count), strict=True)
        # By fold, member, part of the latent, and reading.
        own = np.take_along_axis(np.array(predictions), self._folds[sample.site_of][None, None, None], axis=0)[0]
        self.held = Held(
            sample,
            [trial.recipe.transform for trial in finalists],
            [Latent(*parts) for parts in own],
            finalists[0].recipe.absolute,
        )

    def validate(self, transforms: Sequence[Transform], freedom: float) -> Validation:
        """In the sample's order. Each fold is blended and widened by what the other folds call for."""
        measured, parts = self._sample.measured, np.empty((3, len(self._sample.measured)))
        for fold, evidence in enumerate(self._evidence):
            inside = self._folds[self._sample.site_of] == fold
            forecast = self.held.forecast(self.held.widening(~inside), self.held.weights(evidence, ~inside), freedom)
            forecast = replace(forecast, transforms=transforms).at(inside)
            parts[:, inside] = forecast.mean, *forecast.interval(0.95)
        return score(measured, parts[0], parts[1], parts[2], np.ones(len(measured), dtype=bool))

    def _one_fold(self, fold: int) -> tuple[Array, Array]:
        rest = self._sample.keep_sites(self._folds != fold)
        pilot = self._pilot and learn(self._pilot.space, rest, steps=_PILOT_STEPS)

        def again(finalist: Trial) -> Trial:
            if pilot is None:
                return learn(finalist.space, rest, [finalist.vector], _STEPS)
            return (
                pilot
                if finalist.space is pilot.space
                else learn(finalist.space, rest, starts(finalist.space, pilot), _STEPS)
            )

        trials = [again(finalist) for finalist in self._finalists]
        return np.array([each.evidence for each in trials]), np.array(
            [each.predict_each(self._sample) for each in trials]
        )
