"""From the search's trials to the few that may enter the blend, and the ranking that shows them all."""

from dataclasses import replace
from itertools import compress

import numpy as np

from kernelfit import progress
from kernelfit.kernels import Dot, Periodic
from kernelfit.model.fitted import Candidate
from kernelfit.model.transform import Transform
from kernelfit.model.validation import rmse_with_error
from kernelfit.selection import scales
from kernelfit.selection.candidates import FLAT
from kernelfit.selection.learn import Trial, learn
from kernelfit.selection.sample import Sample
from kernelfit.selection.search import THREADED_SITES, Request
from kernelfit.selection.stacking import Held
from kernelfit.threads import spread

# Kernels are compared on at most this many sites. The finalists are then learned on more.
SEARCH_SITES = 400


class Contest:
    """Every trial of a search, best first, with its leave-one-out predictions."""

    def __init__(self, request: Request, trials: list[Trial]) -> None:
        self._request, self._trials, sample = request, trials, trials[0].sample
        latents = list(spread(lambda trial: trial.held_out, trials, sample.n_sites >= THREADED_SITES))
        self._held = Held(sample, [trial.recipe.transform for trial in trials], latents)

    def finalists(self) -> list[Trial]:
        """Those with the most weight, and the flat one unless it is far behind. Small tables gain most from many."""
        trials, n_sites = self._trials, self._held.sample.n_sites
        if self._request.kernel is not None:
            return trials[:1]
        weights = self._held.weights(np.array([trial.evidence for trial in trials])) * _shares_structure(trials)
        count = 8 if n_sites <= 60 else 6 if n_sites <= 120 else 4 if n_sites < SEARCH_SITES else 3
        chosen = [trials[place] for place in np.argsort(-weights, kind="stable")[:count] if weights[place]] or trials[
            :1
        ]
        flat = (each for each in trials if each.recipe.kernel is FLAT.kernel and each.score > trials[0].score - 15)
        return list(dict.fromkeys([*chosen, *flat]))

    def ranking(self, weighted: list[tuple[Trial, float]]) -> tuple[Candidate, ...]:
        sample, ones = self._held.sample, np.ones(len(self._trials))
        forecast = self._held.forecast(ones, ones)
        densities = forecast.member_log_densities(sample.measured, sample.resolution)
        lines = []
        for trial, mean, density in zip(self._trials, forecast.member_means, densities, strict=True):
            own = sorted(
                ((weight, each) for each, weight in weighted if each.space is trial.space), key=lambda pair: -pair[0]
            )
            final = own[0][1] if own else trial
            shape = trial.recipe.transform.kind, bool(trial.space.warped_columns), trial.recipe.varying_noise
            scores = (
                *rmse_with_error(mean - sample.measured),
                float(density.mean()),
                float(density.std() / np.sqrt(len(density))),
            )
            lines.append(Candidate(final.settings.kernel, *shape, *scores, float(sum(weight for weight, _ in own))))
        return tuple(sorted(lines, key=lambda line: (-line.weight, -line.log_density)))


def moved(trial: Trial, sample: Sample) -> Trial:
    """Learned further, on other data."""
    return trial if trial.sample is sample else learn(trial.space, sample, [trial.vector], steps=15)


def refined(finalists: list[Trial], sample: Sample) -> list[Trial]:
    """Learned on the sample, best first, less those that would spoil the best one's forecasts."""
    results = spread(
        lambda each: moved(each, sample), finalists, sum(each.sample is not sample for each in finalists) > 1
    )
    trials = sorted(progress.track("finish", results, len(finalists)), key=lambda each: -each.evidence)
    return list(compress(trials, _shares_structure(trials)))


def final_transforms(
    request: Request, sample: Sample, pilot: Trial, finalists: list[Trial]
) -> tuple[list[Transform], bool]:
    """The finalists' transforms, and whether they were given a floor because the target is evidently positive."""
    transforms = [each.recipe.transform for each in finalists]
    stated = request.bounds is not None or request.kernel is not None
    floor = None if stated else scales.positive_floor(sample.measured, pilot.recipe.transform.kind != "identity")
    if floor is None:
        return transforms, False
    return [replace(each, lower=floor if each.kind == "identity" else 0.0) for each in transforms], True


def _shares_structure(trials: list[Trial]) -> list[bool]:
    """Cycles, and a polynomial that explains nearly everything, carry on beyond the data.

    Models that lack the leader's may fit the rows as well, but in a blend they would spoil its forecast.
    """

    def count(family: type, trial: Trial) -> int:
        return sum(isinstance(leaf, family) for leaf in trial.recipe.kernel.leaves())

    leader, readings = trials[0], trials[0].likelihood.summary.readings
    textbook = isinstance(leader.recipe.kernel, Dot) and np.var(readings - leader.held_out.mean) < 0.03 * readings.var()
    family = Dot if textbook else Periodic
    return [count(family, trial) >= count(family, leader) for trial in trials]
