"""What one part of a report is about: a model, or the curves of several samples. Each answer is worked out once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kernelfit.arguments import one_of
from kernelfit.arrays import Array, Indices
from kernelfit.data.labels import naturally
from kernelfit.model.answers import effects, peaks, steps
from kernelfit.model.answers.section import Section
from kernelfit.model.fitted import Fitted
from kernelfit.report.verdict import MANY_INPUTS, branch_label, is_informative, is_spread
from kernelfit.words import Remark, Words

# More levels than this are not told apart as curves.
_MOST_LEVELS = 12
# Unasked, a report gives so many of a lone curve, and the second number for each of several.
_MOST_FEATURES, _MOST_EFFECTS = (15, 5), 9


@dataclass(frozen=True, eq=False)
class Curve:
    """The label is empty if it is the only one."""

    label: str
    section: Section
    levels: Mapping[int, float]  # The categories that set it apart, by their positions.

    @property
    def model(self) -> Fitted:
        return self.section.model

    @property
    def caption(self) -> str:
        """A name such as 1 or A says nothing without that of its column."""
        names = [*self.model.findings.sample[:1], *(self.model.inputs[j].name for j in self.levels)]
        is_bare = len(self.label) < 3 or not any(map(str.isalpha, self.label))
        return f"{names[0]} {self.label}" if names and self.label and is_bare else self.label

    @cached_property
    def rows(self) -> Indices:
        """The places of its own readings among the model's."""
        return self.places_among(self.model.given_points)

    def places_among(self, points: Array) -> Indices:
        """A point with a blank has no place on a curve."""
        is_own = (points[:, list(self.levels)] == list(self.levels.values())).all(axis=1)
        return np.flatnonzero(is_own & ~np.isnan(points[:, self.section.along]))


@dataclass(frozen=True, eq=False)
class Subject:
    models: Sequence[Fitted]
    words: Words

    @property
    def model(self) -> Fitted:
        """Samples share their columns, so the first serves for those."""
        return self.models[0]

    @property
    def is_of_samples(self) -> bool:
        return bool(self.model.findings.sample)

    @cached_property
    def curves(self) -> list[Curve]:
        """Those to draw: of one number, for each level of at most one category."""
        varying = [column for column in self.model.inputs if column.span]
        counts = [len(column.levels) for column in varying if column.levels]
        is_drawn = len(varying) - len(counts) == 1 and len(counts) <= 1 and sum(counts) <= _MOST_LEVELS
        return curves_of(self.models, self.words) if is_drawn else []

    @cached_property
    def sure_curves(self) -> list[Curve]:
        """Those that say more than their mean does. Each turn of a cycle is no peak to report."""
        return [
            curve
            for curve in self.curves
            if is_informative(curve.model) and not (curve.model.leader.kernel.n_periods or curve.model.outcomes)
        ]

    @property
    def most_features(self) -> int:
        return _MOST_FEATURES[len(self.curves) > 1]

    @cached_property
    def peaks(self) -> dict[Curve, list[peaks.Peak]]:
        return {curve: peaks.peaks(curve.section, 0.95, self.most_features) for curve in self.sure_curves}

    @cached_property
    def steps(self) -> dict[Curve, list[steps.Step]]:
        return {curve: steps.steps(curve.section, 0.95, self.most_features) for curve in self.sure_curves}

    @cached_property
    def effects(self) -> list[effects.Effect]:
        if self.is_of_samples or self.model.parts or is_spread(self.model):
            return []
        return [effects.effect(self.model, j) for j in leading_inputs(self.model)[:_MOST_EFFECTS]]

    @property
    def is_wide(self) -> bool:
        return len(self.model.inputs) > MANY_INPUTS


def subjects_of(models: Sequence[Fitted], words: Words) -> list[Subject]:
    are_samples = len(models) > 1 and bool(models[0].findings.sample)
    return [Subject(models, words)] if are_samples else [Subject([model], words) for model in models]


def leading_inputs(model: Fitted) -> list[int]:
    """The positions of the inputs that vary, the most important first."""
    positions = {column.name: j for j, column in enumerate(model.inputs) if column.span and j not in model.ties.copied}
    return [positions[name] for name in model.importance if name in positions]


def chosen_samples(models: Sequence[Fitted], at: Mapping[str, Any]) -> tuple[Sequence[Fitted], dict[str, Any]]:
    """`at` may name one of several samples. The rest of it is returned too."""
    rest = dict(at)
    if (sample := models[0].findings.sample) and sample[0] in rest:
        by_label = {model.label: model for model in models}
        models = [by_label[one_of(Remark("a_level_of", name=sample[0]), rest.pop(sample[0]), by_label)]]
    return models, rest


def curves_of(
    models: Sequence[Fitted], words: Words, along: str | None = None, at: Mapping[str, Any] | None = None
) -> list[Curve]:
    """One for each model, for each branch of a sweep, and for each level of a category that `at` leaves open."""
    found, is_one_of_several = [], len(models) > 1
    models, stated = chosen_samples(models, at or {})
    for model in models:
        name = [model.label] if is_one_of_several else []
        found += [
            Curve(words.join([*name, branch_label(each, words)]), Section.of(each, along, stated), {})
            for each in model.parts
        ]
        open_ = [j for j, column in enumerate(model.inputs) if len(column.levels) > 1 and column.name not in stated]
        if len(open_) == 1:
            column = model.inputs[open_[0]]
            for level in sorted(column.levels, key=naturally):
                section = Section.of(model, along, {**stated, column.name: level})
                found.append(Curve(words.join([*name, level]), section, {open_[0]: column.levels.index(level)}))
        elif not model.parts:
            found.append(Curve(words.join(name), Section.of(model, along, stated), {}))
    return found
