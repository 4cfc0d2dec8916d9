"""From results so far to the next experiments."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data import columns, frames
from kernelfit.data.columns import Column
from kernelfit.data.frames import Frame
from kernelfit.data.imputer import Imputer
from kernelfit.errors import InputError
from kernelfit.experiments import constraints, region
from kernelfit.experiments.acquisition import Acquisition, Standing, Surrogate
from kernelfit.experiments.campaign import Campaign, Settings
from kernelfit.experiments.choose import Batch, Chooser, Focus
from kernelfit.experiments.convergence import Convergence, convergence
from kernelfit.experiments.space import Space
from kernelfit.experiments.surrogates import Surrogates, Tried, learned
from kernelfit.experiments.walk import Walk
from kernelfit.search.request import Request
from kernelfit.solvers.lapack import THREADED_ROWS
from kernelfit.threads import single_threaded_blas
from kernelfit.words import Joined, Remark

# Local searches start from so many of the best rows.
_STARTS = 5


@dataclass(frozen=True, eq=False)
class Outcome:
    """What is expected of one column at the suggested points, or of outcomes the chance. NaN with no model."""

    mean: Array
    std: Array
    lower: Array
    upper: Array


@dataclass(frozen=True, eq=False)
class Plan:
    campaign: Campaign = field(repr=False)
    recipes: Frame
    index: Indices | None
    outcomes: dict[str, Outcome]
    chance: Array
    success: Array | None  # The chance that each run gives a result at all, once some have not.
    notes: list[Remark]
    convergence: Convergence
    columns: tuple[Column, ...] = field(repr=False)
    logged: tuple[int, ...]  # The inputs that are searched on a log scale.
    space: Space | None = field(repr=False)

    @property
    def is_modelled(self) -> bool:
        return bool(np.isfinite(self.chance).all())


def plan(campaign: Campaign, where: Frame | Space | None, settings: Settings) -> Plan:
    """`where` is a table of candidates, a space, or None for the data's own ranges."""
    if where is None and not len(campaign.rows):
        raise InputError("nowhere_to_look")
    notes: list[Remark] = []
    if where is None or isinstance(where, Space):
        where = region.completed(campaign.inputs, where, settings, notes)
    inputs = region.covering(campaign.inputs, where)
    logged = region.over_decades(inputs, where)
    given = columns.encode(inputs, campaign.inputs, by_name=True, blanks=True)
    points = Imputer.of(inputs, given).filled(given) if np.isnan(given).any() else given
    campaign = replace(campaign, excluded=region.excluded(inputs, points, where, settings))
    if logged:
        notes.append(Remark("next_log", names=[inputs[j].name for j in logged]))
    marks = {"blanks": np.isnan(given), "pending": ~campaign.is_done, "excluded": campaign.excluded & campaign.is_done}
    notes += [Remark(f"next_{key}", count=int(marked.sum())) for key, marked in marks.items() if marked.any()]
    with single_threaded_blas(len(points) < THREADED_ROWS):
        surrogates = learned(campaign, Tried(inputs, given, points), Request(seed=settings.seed, log_inputs=logged))
        per_goal = [Surrogate(ensemble, campaign.goals[name]) for name, ensemble in surrogates.ensembles.items()]
        chooser = _chooser(campaign, surrogates, per_goal, inputs, logged, points, settings)
        recipes, index, batch = _choose(chooser, campaign, where, settings)
        chosen = columns.encode(inputs, recipes, by_name=True)
        chance = _chance(campaign, surrogates, per_goal, chosen)
        going = convergence(
            campaign, surrogates, points, np.vstack([chosen[:_STARTS], batch.promising]), chance, settings.seed
        )
        outcomes = {name: _outcome(name, surrogates, chosen) for name in campaign.goals}
        success = None if surrogates.success is None else np.exp(surrogates.success.log_chance(chosen))
    notes += surrogates.notes
    if (doubt := surrogates.doubt) is not None:
        reading = {
            "name": doubt.name,
            "value": campaign.results[doubt.name][doubt.row],
            "row": campaign.rows[doubt.row],
        }
        notes.append(
            Remark("next_repeat" if batch.repeats else "next_near" if doubt.is_repeated else "next_doubt", **reading)
        )
    space = where if isinstance(where, Space) else None
    return Plan(campaign, recipes, index, outcomes, chance, success, notes, going, inputs, logged, space)


def _chooser(
    campaign: Campaign,
    surrogates: Surrogates,
    per_goal: list[Surrogate],
    inputs: tuple[Column, ...],
    logged: tuple[int, ...],
    points: Array,
    settings: Settings,
) -> Chooser:
    has_number = np.isfinite(campaign.table[:, [name in campaign.measured for name in campaign.goals]]).any(axis=1)
    # A run that missed a wanted outcome, or may not be made again, sets no bar. If all are such, the worst one does.
    has_missed = np.any(
        [campaign.failed, campaign.excluded, *(campaign.results[name] == 0 for name in campaign.wanted)], axis=0
    )
    if not (standing := has_number & ~has_missed).any() and has_number.any():
        utility = campaign.utility((campaign.aims or campaign.measured)[0])
        standing[np.where(has_number & np.isfinite(utility), utility, np.inf).argmin()] = True
    scorer = None
    if surrogates.can_predict(campaign):
        spent = points[campaign.failed & ~has_number]
        scorer = partial(Acquisition, per_goal, surrogates.gates, points[standing], spent, method=settings.method)
    same = [constraints.place_of(name, list(campaign.inputs)) for name in settings.same]
    focus, counted = None, surrogates.counted(campaign)
    if surrogates.doubt is not None:
        focus = Focus(points[surrogates.doubt.row], True, not surrogates.doubt.is_repeated)
    elif len(campaign.aims) == 1 and counted.any() and settings.method == "ei":
        focus = Focus(points[np.where(counted, campaign.utility(campaign.aims[0]), -np.inf).argmax()])
    done, pending = points[campaign.is_done], points[~campaign.is_done]
    return Chooser(inputs, logged, scorer, surrogates.gates, done, pending, settings.replicates, same, focus)


def _choose(
    chooser: Chooser, campaign: Campaign, where: Frame | Space, settings: Settings
) -> tuple[Frame, Indices | None, Batch]:
    generator, names = np.random.default_rng([settings.seed, len(campaign.rows)]), list(campaign.inputs)
    if isinstance(where, Space):
        walk = Walk(where, generator)
        best = np.argsort(-campaign.utility((campaign.aims or list(campaign.goals))[0]))[:_STARTS]
        best = best[~np.any([frames.is_blank(values[best]) for values in campaign.inputs.values()], axis=0)]
        known = walk.nearest({name: values[best] for name, values in campaign.inputs.items()})
        batch = chooser.within(walk, known, settings.count)
        return walk.frame(batch.chosen), None, batch
    points = columns.encode(chooser.inputs, where, by_name=True)
    rules: list[constraints.Rule] = [*constraints.parse_all(settings.constraints, names)]
    sparsities = [each.among(names) for each in settings.at_most]
    if labelled := [names[j] for each in sparsities for j in each.places if chooser.inputs[j].kind != "number"]:
        raise InputError("at_most_amounts", name=labelled[0])
    rules += sparsities
    allowed = np.flatnonzero(constraints.all_hold(rules, points))
    if rules and not len(allowed):
        raise InputError("no_candidate", constraints=Joined("list_and", constraints.listed(rules)))
    batch = chooser.among(points[allowed], settings.count, generator)
    index = allowed[batch.chosen]
    return {name: where[name][index] for name in names}, index, batch


def _outcome(name: str, surrogates: Surrogates, chosen: Array) -> Outcome:
    gate = surrogates.outcomes.get(name)
    if (ensemble := gate.classifier if gate else surrogates.ensembles.get(name)) is None:
        return Outcome(*np.full((4, len(chosen)), np.nan))
    predictive = ensemble.predictive(chosen)
    return Outcome(predictive.mean, predictive.std(noise=False), *predictive.interval(0.95))


def _chance(campaign: Campaign, surrogates: Surrogates, per_goal: list[Surrogate], chosen: Array) -> Array:
    """That a new run succeeds, keeps the limits, and beats the best reading or joins the Pareto front."""
    logs = np.sum([np.zeros(len(chosen)), *(gate.log_chance(chosen) for gate in surrogates.gates)], axis=0)
    if not per_goal:
        return np.exp(logs) if surrogates.can_predict(campaign) else np.full(len(chosen), np.nan)
    rows = surrogates.counted(campaign)
    scaled: Any = np.column_stack(
        [
            each.transform.forward(campaign.results[name][rows])
            for each, name in zip(per_goal, surrogates.ensembles, strict=True)
        ]
    )
    standing = Standing([each.goal for each in per_goal], scaled)
    logs += standing.log_gain([each.at(chosen, noise=True) for each in per_goal], as_chance=True)
    if len(campaign.aims) == 1 and campaign.goals[aim := campaign.aims[0]].kind == "min":
        # Nothing beats a best of zero in what cannot be negative.
        is_floor = surrogates.ensembles[aim].members[0].transform.lower is not None
        logs -= np.inf if is_floor and (campaign.results[aim][rows] == 0).any() else 0.0
    return np.asarray(np.exp(logs).clip(0, 1))
