"""What a user at a command or on the page may state about a fit, and the fit of a table under it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from kernelfit.api.fitting import fit, solve
from kernelfit.api.models import Model, as_list
from kernelfit.errors import InputError
from kernelfit.solvers.interface import TOLERANCE
from kernelfit.tables.table import Table
from kernelfit.words import Words


@dataclass(frozen=True)
class Choices:
    """As the arguments of `fit`. With `plain`, as those of `solve`."""

    kernel: str = "auto"
    ridge: float | None = None
    plain: bool = False
    bounds: tuple[float, float] | None = None
    log: Sequence[str] = ()
    monotone: Literal["increasing", "decreasing"] | None = None
    keep_all: bool = False
    likelihood: str = "gaussian"
    solver: str = "auto"
    tolerance: float = TOLERANCE
    seed: int = 0

    def __post_init__(self) -> None:
        is_learned = self.bounds or self.log or self.monotone or self.likelihood != "gaussian"
        if self.plain and (self.kernel == "auto" or self.ridge is None or is_learned):
            raise InputError("plain_learns_nothing")

    def usable(self, table: Table) -> Table:
        if self.plain and (table.errors or table.groups):
            raise InputError("plain_learns_nothing")
        return table.without_bounds().without_blanks() if self.plain else table

    def of_table(self, table: Table, has_samples: bool, blank_is_zero: bool) -> list[Model]:
        """Samples are named by the table's last input."""
        own = *table.inputs, *table.targets
        return self.fitted(
            table.inputs,
            table.targets,
            [name if name in own else table.sheet.find([name])[0].name for name in self.log],
            by=list(table.inputs)[-1] if has_samples else None,
            errors=table.errors,
            groups=table.groups,
            censored=table.censored,
            blank="zero" if blank_is_zero else None,
        )

    def fitted(self, X: Any, y: Any, log: Sequence[str], by: str | None = None, **about_rows: Any) -> list[Model]:
        if self.plain and self.ridge is not None:
            return as_list(solve(X, y, self.kernel, self.ridge, self.solver, by=by, tolerance=self.tolerance))
        stated = {name: value for name, value in vars(self).items() if name not in ("plain", "log")}
        return as_list(fit(X, y, log=log, by=by, **stated, **about_rows))

    def flags(self) -> list[str]:
        """The same on the command line."""
        found = [text for name in self.log for text in ("--log", name)]
        found += [f"--{self.monotone}"] if self.monotone else []
        for each in fields(self):
            if each.name not in ("log", "monotone") and (value := getattr(self, each.name)) != each.default:
                values = () if value is True else value if isinstance(value, tuple) else (value,)
                found += [Words(door="cli").option(each.name), *map(str, values)]
        return found
