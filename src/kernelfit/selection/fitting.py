"""From a sample to a blend: search, pick finalists, validate them honestly, and weigh them."""

from dataclasses import replace
from itertools import compress

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Mask
from kernelfit.errors import InputError
from kernelfit.kernels import Dot, Periodic
from kernelfit.model.blend import Blend
from kernelfit.model.fitted import Candidate, Learned
from kernelfit.model.member import Member
from kernelfit.model.transform import Transform
from kernelfit.model.validation import Validation, rmse_with_error
from kernelfit.selection import scales
from kernelfit.selection.candidates import FLAT
from kernelfit.selection.learn import Trial, learn
from kernelfit.selection.nested import Nested
from kernelfit.selection.sample import Sample
from kernelfit.selection.search import THREADED_SITES, Request, Search
from kernelfit.selection.stacking import Held
from kernelfit.threads import single_threaded_blas, spread

# Kernels are compared on at most this many sites. The finalists are then learned on all of them.
_SEARCH_SITES = 400


def fit(request: Request, sample: Sample) -> tuple[Blend, Learned]:
    _check_size(sample)
    search = Search(request)
    with single_threaded_blas(sample.n_sites <= _SEARCH_SITES):
        pilots = search.pilots(sample)
        clean = pilots[0].sample
        part = _part(clean, request.seed)
        trials = search.run([_moved(each, part) for each in pilots], clean)
        screened = _held(trials)
        finalists = _finalists(trials, screened) if request.kernel is None else trials[:1]
        if part is not clean and request.kernel is None:
            # The part may be too sparse to show fine structure that the pilot found in all the rows.
            finalists = [*(each for each in finalists if each.space is not pilots[0].space), pilots[0]]
        finished = spread(
            lambda each: _moved(each, clean), finalists, len(finalists) > 1 and part is not clean
        )
        finalists = sorted(
            progress.track("finish", finished, len(finalists)), key=lambda each: -each.evidence
        )
        finalists = list(compress(finalists, _shares_structure(finalists)))
        nested = Nested(finalists, pilots[0] if part is clean else None, clean, request.seed)
        everywhere = np.ones(len(clean.measured), dtype=bool)
        weights = nested.held.weights(np.array([each.evidence for each in finalists]), everywhere)
        order = [place for place in np.argsort(-weights, kind="stable") if weights[place]]
        floor = None
        if request.bounds is None and request.kernel is None:
            floor = scales.positive_floor(clean.measured, pilots[0].recipe.transform.kind != "identity")
        transforms = [_floored(each.recipe.transform, floor) for each in finalists]
        widening, freedom = nested.widening(everywhere), float(clean.units.max() + 2)
        members = tuple(_member(finalists[i], widening[i], transforms[i], request.solver) for i in order)
        blend = Blend(members, weights[order], freedom)
        validation = _in_table_order(nested.validate(transforms, freedom - 1), clean, sample, blend)
        ranking = _ranking(
            trials, screened, {id(each.space): (w, each) for each, w in zip(finalists, weights, strict=True)}
        )
        explanation = finalists[order[0]].explain(members[0], len(sample.rows))
    return blend, Learned(
        validation, *explanation, ranking, np.setdiff1d(sample.rows, clean.rows), floor is not None
    )


def _check_size(sample: Sample) -> None:
    if len(sample.measured) < 3:
        raise InputError(f"A fit needs at least 3 rows, and there are {len(sample.measured)}. Add rows.")
    if not np.ptp(sample.sites, axis=0).any():
        raise InputError(
            "Every row has the same inputs, so there is no curve to fit. Choose an input that varies."
        )
    if sample.units.max() < 1:
        raise InputError(
            "Every row is in the same group, so none can be left out. Choose another group column."
        )


def _part(sample: Sample, seed: int) -> Sample:
    chosen = np.random.default_rng(seed).permutation(sample.n_sites) < _SEARCH_SITES
    return sample.keep_sites(chosen)


def _moved(trial: Trial, sample: Sample) -> Trial:
    return trial if trial.sample is sample else learn(trial.space, sample, [trial.vector], steps=15)


def _held(trials: list[Trial]) -> Held:
    latents = list(spread(lambda trial: trial.held_out, trials, trials[0].sample.n_sites >= THREADED_SITES))
    return Held(trials[0].sample, [trial.recipe.transform for trial in trials], latents)


def _finalists(trials: list[Trial], screened: Held) -> list[Trial]:
    """Those with the most weight, and the flat one unless it is far behind. Small tables gain most from many."""
    weights = screened.weights(
        np.array([trial.evidence for trial in trials]), np.ones(len(screened.shares), dtype=bool)
    )
    weights *= _shares_structure(trials)
    n_sites = screened.sample.n_sites
    count = 8 if n_sites <= 60 else 6 if n_sites <= 120 else 4 if n_sites < _SEARCH_SITES else 3
    finalists = [
        trials[place] for place in np.argsort(-weights, kind="stable")[:count] if weights[place]
    ] or trials[:1]
    flat = next(trial for trial in trials if trial.recipe.kernel is FLAT.kernel)
    return [*finalists, flat] if flat not in finalists and flat.score > trials[0].score - 15 else finalists


def _shares_structure(trials: list[Trial]) -> Mask:
    """Cycles, and a polynomial that explains nearly everything, carry on beyond the data.

    Models that lack the leader's may fit the rows as well, but in a blend they would spoil its forecast.
    """

    def count(family: type, trial: Trial) -> int:
        return sum(isinstance(leaf, family) for leaf in trial.recipe.kernel.leaves())

    leader = trials[0]
    readings = leader.likelihood.summary.readings
    textbook = (
        isinstance(leader.recipe.kernel, Dot)
        and np.var(readings - leader.held_out.mean) < 0.03 * readings.var()
    )
    family = Dot if textbook else Periodic
    return np.array([count(family, trial) >= count(family, leader) for trial in trials])


def _floored(transform: Transform, floor: float | None) -> Transform:
    return (
        transform
        if floor is None
        else replace(transform, lower=floor if transform.kind == "identity" else 0.0)
    )


def _member(trial: Trial, widening: float, transform: Transform, solver: str) -> Member:
    member = trial.member(solver)
    return replace(member, amplitude=member.amplitude * float(widening), transform=transform)


def _in_table_order(validation: Validation, clean: Sample, sample: Sample, blend: Blend) -> Validation:
    """A suspect took no part in the fit, so the model's own prediction of it is already held out."""
    parts = np.full((3, len(sample.rows)), np.nan)
    parts[:, clean.rows] = validation.mean, validation.lower, validation.upper
    if (aside := ~np.isin(sample.rows, clean.rows)).any():
        forecast = blend.forecast(sample.sites[sample.site_of[aside]])
        parts[:, sample.rows[aside]] = forecast.mean, *forecast.interval(0.95)
    return Validation(validation.scores, *parts)


def _ranking(
    trials: list[Trial], screened: Held, shares: dict[int, tuple[float, Trial]]
) -> tuple[Candidate, ...]:
    sample = screened.sample
    forecast = screened.forecast(np.ones(len(trials)), np.ones(len(trials)))
    densities = forecast.member_log_densities(sample.measured, sample.resolution)
    lines = []
    for trial, mean, density in zip(trials, forecast.member_means, densities, strict=True):
        weight, final = shares.get(id(trial.space), (0.0, trial))
        recipe, kernel = trial.recipe, final.space.settings(final.vector).kernel
        error = float(density.std() / np.sqrt(len(density)))
        shape = (recipe.transform.kind, bool(trial.space.warped_columns), recipe.varying_noise)
        lines.append(
            Candidate(
                kernel,
                *shape,
                *rmse_with_error(mean - sample.measured),
                float(density.mean()),
                error,
                float(weight),
            )
        )
    return tuple(sorted(lines, key=lambda line: (-line.weight, -line.log_density)))
