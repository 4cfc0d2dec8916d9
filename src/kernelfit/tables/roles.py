"""What the user says that the columns of a sheet are for."""

from collections.abc import Sequence
from dataclasses import dataclass

from kernelfit.tables.samples import for_curves
from kernelfit.tables.sheet import Sheet, Wanted
from kernelfit.tables.table import Table, for_fitting


@dataclass(frozen=True)
class Roles:
    """Inputs and a target that are left out are worked out from the sheet."""

    x: Sequence[Wanted] = ()
    y: Sequence[Wanted] = ()
    errors: Sequence[Wanted] = ()
    group: Wanted | None = None
    by: Wanted | None = None
    categories: Sequence[Wanted] = ()
    blank_is_zero: bool = False
    left_out: Sequence[str | int] = ()  # Rows by their numbers, and cells by their addresses.

    @property
    def named(self) -> list[Wanted]:
        """The columns that a sheet must have."""
        return [*self.x, *self.y, *self.errors, *([] if self.group is None else [self.group])]

    def table(self, sheet: Sheet) -> Table:
        sheet = sheet.with_categories(self.categories).leaving_out(self.left_out)
        if self.by is not None:
            return for_curves(sheet, self.by, self.x, self.y, self.errors, self.group)
        return for_fitting(sheet, self.x, self.y, self.errors, self.group, self.blank_is_zero)

    def flags(self) -> list[str]:
        """The same on the command line."""
        stated = {
            "--x": self.x,
            "--y": self.y,
            "--errors": self.errors,
            "--group": [] if self.group is None else [self.group],
            "--by": [] if self.by is None else [self.by],
            "--category": self.categories,
            "--blank": ["zero"] if self.blank_is_zero else [],
            "--leave-out": self.left_out,
        }
        return [text for flag, values in stated.items() for value in values for text in (flag, str(value))]
