"""Questions as they are typed, at a terminal or on the page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from kernelfit.arguments import specification
from kernelfit.model.answers import peaks, steps
from kernelfit.model.answers.section import stated_values
from kernelfit.model.fitted import Fitted
from kernelfit.report import answers, typed
from kernelfit.report.subject import Curve, Subject, chosen_samples, curves_of, subjects_of
from kernelfit.report.topic import Topic
from kernelfit.words import Words


@dataclass(frozen=True)
class Asked:
    readings: Sequence[str] = ()
    limits: bool = False
    peaks: bool = False
    steps: bool = False
    area: tuple[str, str] | None = None
    line: bool = False
    signs: Sequence[float] = ()  # 1 for the maximum, and -1 for the minimum.
    specification: tuple[float | None, float | None] | None = None
    at: Mapping[str, Any] = field(default_factory=dict)
    along: str | None = None
    level: float = 0.95

    def topics(self, models: Sequence[Fitted], words: Words) -> list[Topic]:
        """If nothing is asked, what a report would give."""
        return [topic for subject in subjects_of(models, words) for topic in self._of(subject)]

    def _of(self, subject: Subject) -> list[Topic]:
        words, level, found = subject.words, self.level, []
        models, held = chosen_samples(subject.models, self.at)

        @cache
        def curves() -> list[Curve]:
            return curves_of(subject.models, words, self.along, self.at)

        if self.readings:
            readings = [float(typed.value(subject.model.target, text)[0]) for text in self.readings]
            found.append(answers.inverses(curves(), readings, words, level))
        if self.limits:
            found.append(answers.limits(curves(), words))
        if self.peaks:
            found.append(answers.peaks({each: peaks.peaks(each.section, level) for each in curves()}, curves(), words))
        if self.steps:
            found.append(answers.steps({each: steps.steps(each.section, level) for each in curves()}, curves(), words))
        if self.area:
            start, end = (typed.value(curves()[0].section.column, text)[0] for text in self.area)
            found.append(answers.areas(curves(), start, end, words, level))
        if self.line:
            stated = {
                j: value for j, value in stated_values(subject.model, held).items() if subject.model.inputs[j].levels
            }
            by_level = [(each.label, each.model, each.levels) for each in subject.curves if each.model in models]
            whole = [("", model, stated) for model in models]
            found.append(answers.lines(whole if stated or not by_level else by_level, words, level))
        for model in (part for each in models for part in each.parts or [each]):
            if self.signs:
                found.append(answers.best(model, self.signs, words, level, held))
            if self.specification:
                found.append(answers.chance(model, *specification(*self.specification), held, words))
        return found or answers.unasked(subject)
