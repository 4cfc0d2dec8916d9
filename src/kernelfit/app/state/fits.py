"""A table with all that was said of it, and the fits that came of that."""

import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from kernelfit.api.choices import Choices
from kernelfit.data.columns import joined
from kernelfit.data.labels import tidy
from kernelfit.errors import InputError
from kernelfit.model.fitted import Fitted
from kernelfit.report.results import Overview, Results
from kernelfit.report.verdict import MANY_INPUTS
from kernelfit.solvers.interface import TOLERANCE
from kernelfit.tables import cells
from kernelfit.tables.file import File, stem
from kernelfit.tables.roles import Roles
from kernelfit.tables.sheet import Sheet
from kernelfit.tables.table import Table
from kernelfit.words import Remark, Words
from kernelfit.words.shell import quoted

TYPED_KERNEL = "text"


def typed_number(text: str, label: Remark) -> float | None:
    """As a cell of a file would be read. None for an empty box."""
    if not (text := tidy(text)):
        return None
    if text.lower() in ("inf", "∞"):
        return math.inf
    if (found := cells.number(text)) is None or found.kind == cells.Kind.COMMA_OR_THOUSANDS:
        raise InputError("app_not_number", label=label, text=text)
    return found.value


@dataclass(frozen=True)
class Form:
    """The choices about the model, as they stand in their boxes."""

    kernel: str = "auto"
    kernel_text: str = ""
    ridge: str = ""
    plain: bool = False
    low: str = ""
    high: str = ""
    log: tuple[str, ...] = ()
    monotone: Any = ""
    keep_all: bool = False
    likelihood: str = "gaussian"
    solver: str = "auto"
    tolerance: str = ""
    seed: str = ""

    def choices(self, roles: Roles) -> Choices:
        ridge, low, high, tolerance, seed = (
            typed_number(getattr(self, name), Remark(f"option_{name}"))
            for name in ("ridge", "low", "high", "tolerance", "seed")
        )
        limits = -math.inf if low is None else low, math.inf if high is None else high
        return Choices(
            (tidy(self.kernel_text) or "auto") if self.kernel == TYPED_KERNEL else self.kernel,
            ridge,
            self.plain,
            None if low is None and high is None else limits,
            tuple(name for name in self.log if name in (*roles.x, *roles.y)),
            self.monotone or None,
            self.keep_all,
            self.likelihood,
            self.solver,
            TOLERANCE if tolerance is None else tolerance,
            int(seed) if seed and math.isfinite(seed) else 0,
        )


@dataclass(frozen=True)
class Setup:
    """Whatever was made from one setup is out of date once the workspace has another."""

    file: File
    sheet: Sheet = field(compare=False)
    roles: Roles
    form: Form = Form()

    def table(self, with_left_out: bool = False) -> Table:
        if not (self.roles.x and self.roles.y):
            raise InputError("app_needs_roles")
        return (replace(self.roles, left_out=()) if with_left_out else self.roles).table(self.sheet)

    @property
    def rows_key(self) -> tuple[File, Roles]:
        """What the table depends on, if nothing is left out of it."""
        return self.file, replace(self.roles, left_out=())

    def command(self) -> str:
        roles = self.roles
        # A spectrum's thousand names would not fit on a command line.
        with suppress(InputError):
            if len(roles.x) > MANY_INPUTS and tuple((rest := replace(roles, x=())).table(self.sheet).inputs) == roles.x:
                roles = rest
        flags = *roles.flags(), *self.form.choices(self.roles).flags(), *self.file.options.flags()
        return quoted(["kernelfit", "fit", self.file.name, *flags])


@dataclass(frozen=True, eq=False)
class Fit:
    """One that was opened from a model file has no setup and no table."""

    name: str
    models: Sequence[Fitted]
    setup: Setup | None = None
    table: Table | None = None
    _overviews: dict[Words, Overview] = field(default_factory=dict)

    @classmethod
    def of(cls, setup: Setup) -> Self:
        roles, choices = setup.roles, setup.form.choices(setup.roles)
        table = choices.usable(setup.table())
        return cls(setup.file.name, choices.of_table(table, roles.by is not None, roles.blank_is_zero), setup, table)

    @cached_property
    def command(self) -> str:
        return self.setup.command() if self.setup else ""

    @cached_property
    def columns(self) -> Hashable:
        """Fits that agree in this are asked the same questions, at the same point."""
        inputs = joined([model.inputs for model in self.models])
        return tuple((each.name, each.kind, each.levels) for each in inputs), tuple(each.label for each in self.models)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.name for model in self.models for each in (*model.inputs, model.target)))

    def overview(self, words: Words) -> Overview:
        if words not in self._overviews:
            self._overviews[words] = (
                Overview(self.models, words)
                if self.setup is None or self.table is None
                else Results(self.models, words, self.table, self.command, self.setup.form.kernel == "auto")
            )
        return self._overviews[words]

    def file_name(self, ending: str) -> str:
        return f"{stem(self.name)}-{ending}"
