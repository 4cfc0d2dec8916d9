"""Taking finalists from the subset that they were learned on to all the rows of a large table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kernelfit import progress
from kernelfit.arrays import Mask
from kernelfit.kernels import Exponential, Matern
from kernelfit.model.member import Latent, Member
from kernelfit.model.stream import Stream
from kernelfit.selection.learn import Trial
from kernelfit.selection.likelihood import Likelihood
from kernelfit.selection.rescale import rescaled
from kernelfit.selection.sample import Sample
from kernelfit.selection.search import Request
from kernelfit.solvers import planner
from kernelfit.solvers.interface import Cost, Problem

# A finalist that needs an approximate solver must lead those that do not by this much evidence.
_APPROXIMATION_PRICE = 6.0
# A low-rank model that is this close to the kernel leaves nothing for neighbours to find.
_FAITHFUL = 1e-8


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


def entries_for(
    request: Request, finalists: list[Trial], pilot: Trial, training: Rows, judged: Sample
) -> Iterator[Entry]:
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
        if scanned is None and request.kernel is None and pilot.space is not chosen[0].space:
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
            member = replace(template, noise=trial.settings.noise).given(
                planner.condition(problem, solver, request.tolerance)
            )
            yield Entry(trial, template, solver, trial.for_readings(member.latent(judged.sites), judged))
            if solver == "low_rank" and member.posterior.diagnostics().kernel_error < _FAITHFUL:
                break


def _solvers(request: Request, problem: Problem) -> list[str]:
    """An exact solver if one is quick, or else both approximations: one suits smooth data and the other rough."""
    if request.solver != "auto":
        return [request.solver]
    budget = planner.budget_for(request.tolerance)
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


def finished(entry: Entry, rows: Rows, dense: bool, tolerance: float) -> Member:
    if dense:
        return replace(entry.trial, likelihood=rows.likelihood(entry.trial)).member()
    return entry.member.given(planner.condition(rows.problem(entry.trial, entry.member), entry.solver, tolerance))
