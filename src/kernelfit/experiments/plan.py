"""From results so far to the next experiments."""

import numbers
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from kernelfit.arguments import one_of, shown, whole_number
from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data import columns, frames, labels
from kernelfit.data.columns import Column
from kernelfit.data.dataset import Dataset
from kernelfit.data.frames import Frame
from kernelfit.data.imputer import Imputer
from kernelfit.errors import InputError
from kernelfit.experiments import constraints
from kernelfit.experiments.acquisition import METHODS, Acquisition, Standing, Surrogate
from kernelfit.experiments.choose import Chooser
from kernelfit.experiments.goals import Goal
from kernelfit.experiments.space import Space, copies, mixtures
from kernelfit.experiments.walk import Walk
from kernelfit.model.ensemble import Ensemble
from kernelfit.search import pipeline
from kernelfit.search.request import Request
from kernelfit.solvers.lapack import THREADED_ROWS
from kernelfit.threads import single_threaded_blas
from kernelfit.words import Joined, Remark

MOST_SUGGESTIONS = 1000


@dataclass(frozen=True, eq=False)
class Campaign:
    """Experiments so far. A result is NaN where it has not been measured, and a row with none is pending."""

    inputs: Frame
    results: Mapping[str, Array]
    goals: Mapping[str, Goal]

    @property
    def table(self) -> Array:
        return np.column_stack([self.results[name] for name in self.goals])

    @property
    def aims(self) -> list[str]:
        """The goals that are not mere limits."""
        return [name for name, goal in self.goals.items() if goal.kind != "range"]

    @property
    def feasible(self) -> Mask:
        """The rows that have every result, within every limit."""
        kept = [goal.utility(self.results[name]) == 0 for name, goal in self.goals.items() if goal.kind == "range"]
        return np.asarray(np.all([np.isfinite(self.table).all(axis=1), *kept], axis=0))


@dataclass(frozen=True, eq=False)
class Outcome:
    """What is expected of one column at the suggested points. All NaN for a space-filling design."""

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
    notes: list[Remark]
    columns: tuple[Column, ...] = field(repr=False)
    space: Space | None = field(repr=False)

    @property
    def is_modelled(self) -> bool:
        return bool(np.isfinite(self.chance).all())


@dataclass(frozen=True)
class Settings:
    count: int = 1
    method: str = "ei"
    seed: int = 0
    constraints: Sequence[str] = ()
    replicates: bool = False
    mixture: bool = True

    def __post_init__(self) -> None:
        one_of(Remark("a_method"), self.method, METHODS)
        whole_number("seed", self.seed)
        if not isinstance(self.count, numbers.Integral) or not 1 <= self.count <= MOST_SUGGESTIONS:
            raise InputError("bad_count", most=MOST_SUGGESTIONS, value=shown(self.count))
        if not isinstance(self.constraints, Collection) or not all(isinstance(each, str) for each in self.constraints):
            raise InputError("not_text", name="constraints", example="'a + b <= 10'", value=shown(self.constraints))


def plan(campaign: Campaign, where: Frame | Space | None, settings: Settings) -> Plan:
    """`where` is a table of candidates, a space, or None for the data's own ranges."""
    if where is None and not len(campaign.table):
        raise InputError("nowhere_to_look")
    notes: list[Remark] = []
    if where is None or isinstance(where, Space):
        where = _completed(campaign, where, settings, notes)
    inputs = _columns(campaign.inputs, where)
    given, results = columns.encode(inputs, campaign.inputs, by_name=True, blanks=True), campaign.table
    points = Imputer.of(inputs, given).filled(given) if np.isnan(given).any() else given
    if blanks := int(np.isnan(given).sum()):
        notes.append(Remark("next_blanks", count=blanks))
    done = np.isfinite(results).any(axis=1)
    if not done.all():
        notes.append(Remark("next_pending", count=int((~done).sum())))
    with single_threaded_blas(len(points) < THREADED_ROWS):
        ensembles = _models(campaign, inputs, given, points, settings, notes)
        surrogates = [
            Surrogate(ensemble, goal) for ensemble, goal in zip(ensembles, campaign.goals.values(), strict=False)
        ]
        scorer = partial(Acquisition, surrogates, points[done], method=settings.method) if surrogates else None
        if scorer is None:
            notes.append(Remark("next_design"))
        chooser = Chooser(inputs, scorer, points[done], points[~done], settings.replicates)
        recipes, index = _choose(chooser, campaign, where, settings)
        chosen = columns.encode(inputs, recipes, by_name=True)
        nothing = np.full(len(chosen), np.nan)
        outcomes = dict.fromkeys(campaign.goals, Outcome(nothing, nothing, nothing, nothing))
        for name, ensemble in zip(campaign.goals, ensembles, strict=False):
            predictive = ensemble.predictive(chosen)
            outcomes[name] = Outcome(predictive.mean, predictive.std(noise=False), *predictive.interval(0.95))
        chance = _chance(surrogates, results, chosen) if surrogates else nothing
    return Plan(campaign, recipes, index, outcomes, chance, notes, inputs, where if isinstance(where, Space) else None)


def _completed(campaign: Campaign, space: Space | None, settings: Settings, notes: list[Remark]) -> Space:
    """The space with the user's further constraints, and with any mixture that the data shows."""
    stated = (*(space.constraints if space else ()), *settings.constraints)
    names = list(campaign.inputs)
    look = settings.mixture and not any(each.equal for text in stated for each in constraints.parse(text, names))
    found = mixtures(campaign.inputs) if look else {}
    if space is None:
        space = Space.drafted(campaign.inputs, look)
        notes.append(Remark("next_drafted"))
    by_name = {factor.name: factor for factor in space.factors}
    if unmatched := [name for name in (*names, *by_name) if name not in by_name or name not in names]:
        raise InputError("space_mismatch", name=unmatched[0])
    notes += [Remark("next_mixture", constraint=text) for text in found.values()]
    factors, tied = tuple(by_name[name] for name in names), copies(campaign.inputs) if settings.mixture else ()
    tied = tuple(each for each in tied if not (factors[each.column].is_text or factors[each.source].is_text))
    notes += [Remark("next_copy", name=names[each.column], source=names[each.source]) for each in tied]
    return Space(factors, (*stated, *found.values()), tied)


def _columns(frame: Frame, where: Frame | Space) -> tuple[Column, ...]:
    """Ranges and categories that cover both the data and where to look, since the priors follow them."""
    if isinstance(where, Space):
        where = {
            f.name: f.values(np.arange(f.count) if f.choices else np.array([0, f.count - 1])) for f in where.factors
        }
    found = []
    for name, values in frame.items():
        both = [each for each in (values, where[name]) if len(each)]
        if len(values) and frames.kind_of(values) == "category":
            both = [np.array(list(map(frames.label, each.tolist()))) for each in both]
            both[1] = both[1][~np.isin(both[1], list(labels.matched(set(both[1].tolist()), set(both[0].tolist()))))]
        if len({frames.kind_of(each) for each in both}) > 1:
            raise InputError("where_kind", name=name, known=values[0], offered=where[name][0])
        found.append(Column.of(name, np.concatenate(both)))
    return tuple(found)


def _models(
    campaign: Campaign, inputs: tuple[Column, ...], given: Array, points: Array, settings: Settings, notes: list[Remark]
) -> list[Ensemble]:
    """One for each goal, or none while there is too little to learn from."""
    datasets = []
    for name in campaign.goals:
        known = np.isfinite(measured := campaign.results[name])
        if len(np.unique(points[known], axis=0)) < min(max(len(inputs) + 1, 3), 5):
            return []
        if not np.ptp(measured[known]):
            if settings.method == "explore":
                return []
            raise InputError("results_constant", name=name, value=measured[known][0])
        # An input that only pending rows have is settled by them.
        own = np.where(np.isnan(given[known]).all(axis=0), points[known], given[known])
        datasets.append(Dataset.gather(inputs, own, measured[known]))
    ensembles = []
    for name, data in zip(campaign.goals, datasets, strict=True):
        ensemble, findings = pipeline.fit(Request(seed=settings.seed), data, tries_every_move=False, validates=False)
        for key, rows in (("next_suspects", findings.suspects), ("next_wild", findings.wild)):
            if rows:
                values = ", ".join(f"{value:g}" for value in data.measured[np.isin(data.rows, rows)])
                notes.append(Remark(key, name=name, values=values))
        ensembles.append(ensemble)
    return ensembles


def _choose(
    chooser: Chooser, campaign: Campaign, where: Frame | Space, settings: Settings
) -> tuple[Frame, Indices | None]:
    if isinstance(where, Space):
        walk = Walk(where, np.random.default_rng([settings.seed, len(campaign.table)]))
        first = next(iter(campaign.goals.items()))
        best = np.argsort(-np.nan_to_num(first[1].utility(campaign.results[first[0]]), nan=-np.inf))[:5]
        best = best[~np.any([frames.is_blank(values[best]) for values in campaign.inputs.values()], axis=0)]
        known = walk.nearest({name: values[best] for name, values in campaign.inputs.items()})
        return walk.frame(chooser.within(walk, known, settings.count)), None
    points = columns.encode(chooser.inputs, where, by_name=True)
    rules = [each for text in settings.constraints for each in constraints.parse(text, list(campaign.inputs))]
    allowed = np.flatnonzero(constraints.all_hold(rules, points))
    if rules and not len(allowed):
        raise InputError("no_candidate", constraints=Joined("list_and", [f"'{text}'" for text in settings.constraints]))
    index = allowed[chooser.among(points[allowed], settings.count)]
    return {name: where[name][index] for name in campaign.inputs}, index


def _chance(surrogates: list[Surrogate], results: Array, chosen: Array) -> Array:
    """That a new measurement keeps the limits and beats the best reading, or joins the Pareto front."""
    complete = results[np.isfinite(results).all(axis=1)]
    scaled: Any = np.column_stack(
        [each.transform.forward(column) for each, column in zip(surrogates, complete.T, strict=True)]
    )
    standing = Standing([each.goal for each in surrogates], scaled)
    return np.exp(standing.log_gain([each.at(chosen, noise=True) for each in surrogates], as_chance=True)).clip(0, 1)
