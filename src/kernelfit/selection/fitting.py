"""From a sample to a blend: search, pick finalists, validate them honestly, and weigh them."""

from dataclasses import replace

import numpy as np

from kernelfit.errors import InputError
from kernelfit.model.blend import Blend
from kernelfit.model.fitted import Learned
from kernelfit.model.stream import Stream
from kernelfit.selection import large
from kernelfit.selection.finalists import SEARCH_SITES, Contest, final_transforms, moved, refined
from kernelfit.selection.nested import Nested
from kernelfit.selection.sample import Sample
from kernelfit.selection.search import Request, Search
from kernelfit.selection.stacking import by_evidence
from kernelfit.threads import single_threaded_blas

# Up to this many sites every row is used to learn, and learning is repeated for each fold.
_NESTED_SITES = 1200


def fit(request: Request, sample: Sample, stream: Stream | None = None) -> tuple[Blend, Learned]:
    """With a stream, the sample is the part of it that is here."""
    if len(sample.measured) < 3:
        raise InputError("too_few_rows", rows=len(sample.measured))
    if not np.ptp(sample.sites, axis=0).any():
        raise InputError("same_inputs")
    if sample.units.max() < 1:
        raise InputError("same_group")
    if sample.n_sites > _NESTED_SITES or stream is not None:
        with single_threaded_blas(wanted=False):
            return large.fit(request, sample, stream)
    with single_threaded_blas(sample.n_sites <= SEARCH_SITES):
        return _fit_modest(request, sample)


def fit_quickly(request: Request, sample: Sample) -> tuple[Blend, list[int]]:
    """A blend and its suspect rows, for choosing experiments: that needs a model at every step, and no scores."""
    if sample.n_sites > _NESTED_SITES:
        blend, learned = large.fit(request, sample, None)
        return blend, list(learned.suspects)
    search = Search(request)
    trials = search.run_briefly(search.pilots(sample)[0])
    transforms, _ = final_transforms(request, trials[0].sample, trials[0], trials)
    members = (
        replace(trial.member(), transform=transform) for trial, transform in zip(trials, transforms, strict=True)
    )
    blend = Blend(
        tuple(members), by_evidence(np.array([trial.evidence for trial in trials])), float(sample.n_sites + 1)
    )
    return blend, np.setdiff1d(sample.rows, trials[0].sample.rows).tolist()


def _fit_modest(request: Request, sample: Sample) -> tuple[Blend, Learned]:
    pilots = Search(request).pilots(sample)
    pilot, clean = pilots[0], pilots[0].sample
    search = Search(request, clean)
    part = clean.keep_sites(np.random.default_rng(request.seed).permutation(clean.n_sites) < SEARCH_SITES)
    contest = Contest(request, search.run([moved(each, part) for each in pilots]))
    finalists = contest.finalists()
    if part is not clean and request.kernel is None and search.is_solvable(pilot):
        # The part may be too sparse to show fine structure that the pilot found in all the rows.
        finalists = [*(each for each in finalists if each.space is not pilot.space), pilot]
    finalists = refined(finalists, clean)
    nested = Nested(finalists, pilot if part is clean else None, clean, request.seed)
    weights, widening = (nested.held.weights(np.array([each.evidence for each in finalists])), nested.held.widening())
    transforms, kept_positive = final_transforms(request, clean, pilot, finalists)
    order = [place for place in np.argsort(-weights, kind="stable") if weights[place]]
    members = tuple(
        replace(finalists[i].member(request.solver, request.tolerance).widened(widening[i]), transform=transforms[i])
        for i in order
    )
    freedom = float(clean.units.max() + 2)
    blend = Blend(members, weights[order], freedom)
    validation, suspects = sample.in_table_order(nested.validate(transforms, freedom - 1), clean, blend)
    ranking = contest.ranking(list(zip(finalists, weights.tolist(), strict=True)))
    coefficients, log_likelihood = finalists[order[0]].explain(members[0], len(sample.rows))
    return blend, Learned(validation, coefficients, log_likelihood, ranking, suspects, kept_positive)
