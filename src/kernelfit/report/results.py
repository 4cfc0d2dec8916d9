"""What a fit has to tell: the models, the table they came from, and how to make them again."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

from kernelfit.arrays import Indices
from kernelfit.data.columns import Column
from kernelfit.kernels import Kernel
from kernelfit.model.fitted import Fitted
from kernelfit.optional import installed
from kernelfit.report import answers, verdict
from kernelfit.report.subject import Subject, subjects_of
from kernelfit.report.topic import Topic
from kernelfit.tables.table import Table
from kernelfit.words import Words, abridged
from kernelfit.words.numbers import r_squared, significant


@dataclass(frozen=True, eq=False)
class Overview:
    """What models can tell without their table."""

    models: Sequence[Fitted]
    words: Words

    @cached_property
    def subjects(self) -> list[Subject]:
        return subjects_of(self.models, self.words)

    @cached_property
    def topics(self) -> dict[Subject, list[Topic]]:
        return {subject: answers.unasked(subject) for subject in self.subjects}

    def cautions(self, subject: Subject) -> list[str]:
        return cautions(subject)


@dataclass(frozen=True, eq=False)
class Results(Overview):
    table: Table
    command: str
    is_automatic: bool = True  # Whether the kernel was searched for.

    def cautions(self, subject: Subject) -> list[str]:
        found = cautions(subject, self.table.rows)
        if rows := sorted({row for row, _ in self.table.sheet.left_out}):
            found.append(self.words("caution_left_out", rows=abridged(rows, 10)))
        return found

    def sentences(self, model: Fitted) -> list[str]:
        return verdict.sentences(model, self.words, self.table.rows)

    def facts(self, model: Fitted) -> list[tuple[str, Any]]:
        scores, solved = model.cv, model.diagnostics
        facts: dict[str, Any] = {
            "source": where(self.table),
            "rows": model.n_rows,
            "cv_rmse": scores.rmse,
            "cv_r2": scores.r2,
            "cv_coverage": scores.coverage,
            **({"cv_log_loss": scores.log_loss, "cv_accuracy": scores.accuracy} if model.outcomes else {}),
            **({"cv_all_rmse": model.cv_all.rmse, "cv_all_r2": model.cv_all.r2} if model.suspect_places else {}),
            "kernel": kernel_text(model.kernel),
            "ridge": model.ridge,
            "level": model.leader.level,
            "amplitude": model.leader.amplitude,
            "solver": solved.solver,
            "solver_residual": solved.residual,
            "command": self.command,
            "versions": versions(),
        }
        return [(self.words(key), value) for key, value in facts.items()]


def trust(subject: Subject) -> list[str]:
    """The verdict first. Of several samples, the lowest grade leads."""
    words, models = subject.words, subject.models
    if len(models) == 1:
        return verdict.trust(models[0], words)
    by_grade = {
        grade: [each.label for each in models if verdict.grade(each) == grade]
        for grade in ("none", "weak", "fair", "good")
    }
    sentences = (
        (words(f"verdict_{grade}", name=subject.model.target.name), names) for grade, names in by_grade.items() if names
    )
    found = [words("labelled", label=abridged(names, 8), text=text) for text, names in sentences]
    coverage = sum(each.cv.coverage * each.n_rows for each in models) / sum(each.n_rows for each in models)
    return [*found, words("verdict_samples", count=len(models), coverage=coverage)]


def tiles(model: Fitted, words: Words) -> dict[str, str]:
    """The headline scores, by their titles."""
    scores = model.cv
    if scores.log_loss is not None:
        return {words("cv_log_loss"): significant(scores.log_loss), words("cv_accuracy"): f"{scores.accuracy:.0%}"}
    texts = significant(scores.rmse), r_squared(scores.r2), f"{scores.coverage:.0%}"
    return dict(zip(map(words, ("cv_rmse", "cv_r2", "cv_coverage")), texts, strict=True))


def cautions(subject: Subject, row_numbers: Indices | None = None) -> list[str]:
    """One that several samples share is given once."""
    found: dict[str, list[str]] = {}
    for model in subject.models:
        for text in verdict.cautions(model, subject.words, row_numbers):
            found.setdefault(text, []).append(model.label)
    is_lone = len(subject.models) == 1
    return [
        text if is_lone else subject.words("labelled", label=abridged(names, 8), text=text)
        for text, names in found.items()
    ]


def method(subject: Subject) -> list[str]:
    words = subject.words
    if len(subject.models) == 1:
        return verdict.method(subject.model, words)
    return [words("labelled", label=each.label, text=" ".join(verdict.method(each, words))) for each in subject.models]


def summary(subject: Subject) -> list[str]:
    said = (line for topic in answers.unasked(subject, is_brief=True) for line in topic.lines(subject.words))
    return [*trust(subject), *cautions(subject), *said, *method(subject)]


def kernel_text(kernel: Kernel) -> str:
    """In full, unless it is an adaptive one, whose hundreds of numbers are for the model file."""
    return str(kernel) if kernel.core.diffusion is None else f"{kernel:.6g}"


def where(table: Table) -> str:
    sheet = table.sheet
    return f"{sheet.source} [{sheet.grid.sheet}]" if sheet.grid.sheet else sheet.source


def reading(table: Table, words: Words) -> list[str]:
    """What was read, and what was made of it."""
    lines = [words("read_summary", rows=len(table), source=where(table), area=table.sheet.area)]
    names = list(table.inputs)
    lines.append(
        words("read_inputs", names=names if len(names) <= verdict.MANY_INPUTS else [*names[:3], "…", names[-1]])
    )
    if table.targets:
        lines.append(words("read_targets", names=words.join(list(table.targets))))
    return lines + [note.say(words) for note in table.notes]


def column_table(table: Table, words: Words) -> tuple[list[str], list[list[str]]]:
    rows, roles = [], table.roles
    for position, field in enumerate(table.sheet.fields, start=1):
        role = roles.get(field.name, "unused")
        values = field.values[field.readable if role == "unused" else field.readable & table.kept]
        kind = shown = "-"
        if len(values) and field.objection is None:
            kind, shown = kind_and_range(Column.of(field.name, values), words)
        rows.append([str(position), field.name, words(f"role_{role}"), kind, shown])
    return ["", *map(words, ("column", "role", "kind", "range"))], rows


def kind_and_range(column: Column, words: Words) -> tuple[str, str]:
    levels = words.join(list(map(str, abridged([level[:20] for level in column.levels], 6))))
    return words(f"kind_{column.kind}"), levels or f"{column.show(column.low)} … {column.show(column.high)}"


def skipped_rows(table: Table, words: Words, most: int) -> list[str]:
    lines = [words("skip_row", row=skip.row, reason=skip.reason.say(words)) for skip in table.skipped[:most]]
    if len(table.skipped) > most:
        lines.append(words("skip_more", count=len(table.skipped) - most))
    return lines


@cache
def versions() -> str:
    packages = (f"{name} {version(name)}" for name in ("kernelfit", "numpy", "scipy", "numba") if installed(name))
    return ", ".join([*packages, f"Python {platform.python_version()}"])
