"""Fitting a large table: learn on a subset that spans every scale, condition on all rows, and judge on others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Mask
from kernelfit.kernels import Exponential, Matern
from kernelfit.model.blend import Blend
from kernelfit.model.fitted import Learned
from kernelfit.model.member import Latent, Member
from kernelfit.model.stream import Stream
from kernelfit.model.validation import hold_out, score
from kernelfit.selection import scales
from kernelfit.selection.finalists import SEARCH_SITES, Contest, final_transforms, refined
from kernelfit.selection.learn import Trial
from kernelfit.selection.likelihood import Likelihood
from kernelfit.selection.rescale import rescaled
from kernelfit.selection.sample import Sample
from kernelfit.selection.search import Request, Search
from kernelfit.selection.stacking import Held
from kernelfit.selection.suspects import gross_errors
from kernelfit.solvers import planner
from kernelfit.solvers.interface import Cost, Problem
from kernelfit.threads import single_threaded_blas

# Up to this many sites the dense solver gives each row's leave-one-out prediction, and nothing need be held out.
_DENSE_SITES = 6000
_CLUSTERS = 8
# A finalist that needs an approximate solver must lead those that do not by this much evidence.
_APPROXIMATION_PRICE = 6.0
# A low-rank model that is this close to the kernel leaves nothing for neighbours to find.
_FAITHFUL = 1e-8
_LEAST_WEIGHT = 0.15


@dataclass(frozen=True, eq=False)
class Rows:
    """Data to condition on: a sample, or the stream of which it is a part."""

    sample: Sample
    stream: Stream | None

    @cached_property
    def _likelihoods(self) -> dict[object, Likelihood]:
        return {}

    def likelihood(self, trial: Trial) -> Likelihood:
        if (key := trial.recipe.transform) not in self._likelihoods:
            self._likelihoods[key] = Likelihood(self.sample, trial.recipe)
        return self._likelihoods[key]

    def problem(self, trial: Trial, member: Member) -> Problem:
        if self.stream is not None:
            return self.stream.problem(member.problem)
        likelihood = self.likelihood(trial)
        stated = likelihood.state(trial.settings).problem
        # Only the dense solver can tie the rows of a batch together. Here their shared error counts as noise.
        return Problem(
            stated.kernel,
            stated.inputs,
            likelihood.summary.means[:, None] - member.level,
            stated.noise + stated.batch_noise,
        )

    def without(self, sites: Mask) -> "Rows":
        return Rows(self.sample.keep_sites(~sites), self.stream and self.stream.without(self.sample.sites[sites]))


@dataclass(frozen=True, eq=False)
class Entry:
    """A finalist with one solver, and its predictions of rows that it has not seen."""

    trial: Trial
    member: Member
    solver: str
    latent: Latent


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
        entries = list(_entries(request, finalists, pilot, training, judged))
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
    members = (replace(_finished(entries[i], rows, dense).widened(widening[i]), transform=transforms[i]) for i in order)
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
    search = Search(request)
    with single_threaded_blas():
        pilots = search.plain_pilots(part, found)
        trials = search.run(pilots, everything)
        # The pilot's kernel, with whichever warp and noise suit it best.
        return Contest(request, trials), next(each for each in trials if each.recipe.kernel == pilots[0].recipe.kernel)


def _entries(request: Request, finalists: list[Trial], pilot: Trial, training: Rows, judged: Sample) -> Iterator[Entry]:
    solvers = {each: _solvers(request, training.problem(each, each.member())) for each in finalists}
    exact = [each for each in finalists if solvers[each][0] not in planner.APPROXIMATE]
    bar = max((each.evidence for each in exact), default=-np.inf) + _APPROXIMATION_PRICE
    # Approximations are dear, so only the leader may have them.
    chosen = [each for each in finalists if each in exact or (each is finalists[0] and each.evidence > bar)][:2]
    few_inputs = judged.sites.shape[1] <= 3 and training.stream is None
    scanned = None
    if few_inputs and judged.sites.shape[1] == 1:
        # The filter makes a lone Matérn cheap on all rows, where it finds structure too fine for any subset.
        scanned = next((each for each in chosen if isinstance(each.recipe.kernel, Matern | Exponential)), None)
        if scanned is None and request.kernel is None:
            chosen.append(scanned := pilot)
    for trial in progress.track("validate", chosen, len(chosen)):
        template = trial.member()
        if few_inputs:
            trial = rescaled(trial, training.likelihood(trial), wide=trial is scanned)
            template = replace(
                template,
                kernel=trial.settings.kernel,
                noise=replace(trial.settings.noise, known=template.noise.known, floor=template.noise.floor),
                amplitude=trial.amplitude,
            )
        problem = training.problem(trial, template)
        for solver in _solvers(request, problem):
            member = replace(template, noise=trial.settings.noise).given(planner.condition(problem, solver))
            yield Entry(trial, template, solver, trial.for_readings(member.latent(judged.sites), judged))
            if solver == "low_rank" and member.posterior.diagnostics().kernel_error < _FAITHFUL:
                break


def _solvers(request: Request, problem: Problem) -> list[str]:
    """An exact solver if one is quick, or else both approximations: one suits smooth data and the other rough."""
    if request.solver != "auto":
        return [request.solver]
    budget = planner.budget_for(problem)
    quick = [
        name
        for name, cost in planner.exact_plans(problem, budget).items()
        if cost.flops < max(3e11, 2e5 * problem.n_rows)
    ]
    return (
        ["auto"]
        if quick
        else [name for name in planner.APPROXIMATE if isinstance(planner.assess(name, problem, budget), Cost)]
    )


def _finished(entry: Entry, rows: Rows, dense: bool) -> Member:
    if dense:
        return replace(entry.trial, likelihood=rows.likelihood(entry.trial)).member()
    return entry.member.given(planner.condition(rows.problem(entry.trial, entry.member), entry.solver))
