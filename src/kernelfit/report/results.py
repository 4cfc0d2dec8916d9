"""What a fit has to tell: the models, the table they came from, and how to make them again."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from kernelfit.data.columns import Column
from kernelfit.kernels import Kernel
from kernelfit.model.fitted import Fitted
from kernelfit.optional import installed
from kernelfit.report import verdict
from kernelfit.report.predictions import own_cells
from kernelfit.report.spreadsheet import as_plain_text
from kernelfit.tables.table import Table
from kernelfit.words import Words


@dataclass(frozen=True, eq=False)
class Results:
    models: Sequence[Fitted]
    table: Table
    command: str
    words: Words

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
    roles = {"input": table.inputs, "target": table.targets, "error": table.errors or {}, "group": table.groups or {}}
    rows = []
    for position, field in enumerate(table.sheet.fields, start=1):
        role = next((role for role, frame in roles.items() if field.name in frame), "unused")
        values = field.values[field.readable if role == "unused" else field.readable & table.kept]
        kind = shown = "-"
        if len(values) and field.objection is None:
            column = Column.of(field.name, values)
            levels = [level[:20] for level in column.levels[:4]]
            if len(column.levels) > len(levels):
                levels.append("…")
            kind = words(f"kind_{column.kind}")
            shown = words.join(levels) or f"{column.show(column.low)} … {column.show(column.high)}"
        rows.append([str(position), field.name, words(f"role_{role}"), kind, shown])
    return ["", *map(words, ("column", "role", "kind", "range"))], rows


def preview(table: Table, words: Words, most: int) -> tuple[list[str], list[list[str]], list[list[bool]]]:
    """The first rows as they were understood, and which of their cells cost a row."""
    sheet, rows = table.sheet, slice(most)
    columns, marks = ([list(map(str, sheet.grid.row_numbers[sheet.block.rows[rows]]))], [(~table.kept[rows]).tolist()])
    for field in sheet.fields:
        columns.append(list(map(as_plain_text, own_cells(sheet, field, rows))))
        marks.append((~field.readable[rows] & (field in table.used)).tolist())
    header = [words("row"), *(field.name for field in sheet.fields)]
    return (header, [list(row) for row in zip(*columns, strict=True)], [list(row) for row in zip(*marks, strict=True)])


def skipped_rows(table: Table, words: Words, most: int) -> list[str]:
    lines = [words("skip_row", row=skip.row, reason=skip.reason.say(words)) for skip in table.skipped[:most]]
    if len(table.skipped) > most:
        lines.append(words("skip_more", count=len(table.skipped) - most))
    return lines


@cache
def versions() -> str:
    packages = (f"{name} {version(name)}" for name in ("kernelfit", "numpy", "scipy", "numba") if installed(name))
    return ", ".join([*packages, f"Python {platform.python_version()}"])
