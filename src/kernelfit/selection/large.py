"""Fitting a large table: learn on a subset that spans every scale, condition on all rows, and judge on others."""

from dataclasses import replace
from functools import partial

import numpy as np

from kernelfit import progress
from kernelfit.model.blend import Blend
from kernelfit.model.fitted import Learned
from kernelfit.model.stream import Stream
from kernelfit.model.validation import hold_out, score
from kernelfit.selection import scales
from kernelfit.selection.conditioning import Entry, Rows, entries_for, finished
from kernelfit.selection.finalists import SEARCH_SITES, Contest, final_transforms, refined
from kernelfit.selection.learn import Trial
from kernelfit.selection.sample import Sample
from kernelfit.selection.search import Request, Search
from kernelfit.selection.stacking import Held
from kernelfit.selection.suspects import gross_errors
from kernelfit.threads import single_threaded_blas

# Up to this many sites the dense solver gives each row's leave-one-out prediction, and nothing need be held out.
_DENSE_SITES = 6000
_CLUSTERS = 8
_LEAST_WEIGHT = 0.15


def fit(request: Request, sample: Sample, stream: Stream | None) -> tuple[Blend, Learned]:
    generator = np.random.default_rng(request.seed)
    rows = _without_gross_errors(request, Rows(sample, stream), generator)
    clean = rows.sample
    dense = stream is None and clean.n_sites <= _DENSE_SITES and request.solver in ("auto", "dense")
    held = hold_out(clean.units, request.seed, share=0.35 if dense else 0.1)
    training = rows.without(held)
    learning = spread_over_scales(training.sample, 1000 if clean.sites.shape[1] == 1 else 2000, generator)
    contest, pilot = _compare(request, rows, spread_over_scales(learning, SEARCH_SITES, generator), training.sample)
    finalists = refined(contest.finalists()[:3], learning)
    if dense:
        judged = clean
        entries = [
            Entry(each, each.member(), "dense", each.predict_each(clean))
            for each in progress.track("validate", finalists, len(finalists))
        ]
    else:
        judged = clean.keep_sites(held)
        entries = list(entries_for(request, finalists, pilot, training, judged))
    counted = held[clean.site_of] if dense else np.ones(len(judged.measured), dtype=bool)
    stack = Held(
        judged,
        [each.trial.recipe.transform for each in entries],
        [each.latent for each in entries],
        finalists[0].recipe.absolute,
    )
    widening = stack.widening(counted)
    densities = stack.forecast(widening, widening).member_log_densities(judged.measured, judged.resolution)
    # Each member costs another pass over all the rows, so a slight one is not kept.
    weights = stack.weights(densities @ (stack.shares * counted), counted, least=_LEAST_WEIGHT)
    order = [place for place in np.argsort(-weights, kind="stable") if weights[place]]
    transforms, kept_positive = final_transforms(request, clean, pilot, [each.trial for each in entries])
    members = (
        replace(finished(entries[i], rows, dense, request.tolerance).widened(widening[i]), transform=transforms[i])
        for i in order
    )
    blend = Blend(tuple(progress.track("finish", members, len(order))), weights[order])
    forecast = replace(stack.forecast(widening, weights), transforms=transforms)
    validation, suspects = sample.in_table_order(
        score(judged.measured, forecast.mean, *forecast.interval(0.95), counted), judged, blend, clean
    )
    ranking = contest.ranking([(each.trial, weight) for each, weight in zip(entries, weights.tolist(), strict=True)])
    elsewhere = 0 if rows.stream is None or stream is None else stream.survey.n_rows - rows.stream.survey.n_rows
    return blend, Learned(validation, None, None, ranking, suspects, kept_positive, elsewhere)


def spread_over_scales(sample: Sample, size: int, generator: np.random.Generator) -> Sample:
    """Half at random and half in clusters of every width, so that both long and short length scales show."""
    if sample.n_sites <= size:
        return sample
    spans, each = np.ptp(sample.sites, axis=0) + 1e-300, size // (2 * _CLUSTERS)
    chosen = np.zeros(sample.n_sites, dtype=bool)
    for reach in np.geomspace(each, max(sample.n_sites // 16, each), _CLUSTERS).astype(int):
        offsets = (sample.sites - sample.sites[generator.integers(sample.n_sites)]) / spans
        nearest = np.argpartition(np.einsum("ij,ij->i", offsets, offsets), reach)[:reach]
        chosen[generator.choice(np.sort(nearest), each, replace=False)] = True
    chosen[generator.choice(np.flatnonzero(~chosen), size - chosen.sum(), replace=False)] = True
    return sample.keep_sites(chosen)


def _without_gross_errors(request: Request, rows: Rows, generator: np.random.Generator) -> Rows:
    sample = rows.sample
    if request.ridge is not None or sample.errors is not None:
        return rows
    part = sample.keep_sites(
        np.isin(np.arange(sample.n_sites), generator.choice(sample.n_sites, min(250, sample.n_sites), replace=False))
    )
    with single_threaded_blas():
        wrong = partial(gross_errors, Search(replace(request, kernel=None)).pilots(part)[0].member())
    found = wrong(sample.sites[sample.site_of], sample.measured)
    return Rows(
        sample.keep_readings(~found) if found.any() else sample,
        rows.stream and rows.stream.where(lambda *block: ~wrong(*block)),
    )


def _compare(request: Request, rows: Rows, part: Sample, everything: Sample) -> tuple[Contest, Trial]:
    """Transforms must suit every row, and not only those of the part."""
    found = scales.transforms(rows.sample, request.bounds)
    if rows.stream is not None:
        ends = np.array([rows.stream.survey.low, rows.stream.survey.high])
        with np.errstate(invalid="ignore"):
            found = found[:1] + [
                each
                for each in found[1:]
                if np.allclose(each.backward(each.forward(ends)), ends) and np.isfinite(each.forward(ends)).all()
            ]
    search = Search(request, everything)
    with single_threaded_blas():
        pilots = search.plain_pilots(part, found)
        trials = search.run(pilots)
        # The pilot's kernel, with whichever warp and noise suit it best.
        alike = (each for each in trials if each.recipe.kernel == pilots[0].recipe.kernel)
        return Contest(request, trials), next(alike, trials[0])
