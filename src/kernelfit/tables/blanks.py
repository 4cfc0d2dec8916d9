"""Inputs that a table leaves blank."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernelfit.arrays import Mask
from kernelfit.data.frames import blank_among, is_blank, with_zeros
from kernelfit.tables.cells import Kind, as_text, bound
from kernelfit.tables.fields import Field
from kernelfit.tables.sheet import Sheet


def taking_blanks(sheet: Sheet, inputs: Sequence[Field], as_zero: bool) -> list[Field]:
    """Inputs whose blanks cost no row, unless the row has no input at all."""
    found = [field if field.objection else _with_blanks(sheet, field, as_zero) for field in inputs]
    if all(new is not old for new, old in zip(found, inputs, strict=True)):
        is_empty = np.all([is_blank(field.values) for field in found], axis=0)
        found[0] = replace(found[0], readable=found[0].readable & ~is_empty)
    return found


def _blank_cells(sheet: Sheet, field: Field) -> Mask:
    """Empty, or marked as missing. Any other cell that cannot be read says something, which must not be guessed."""
    if field.readable.all():
        return ~field.readable
    rows = sheet.block.rows
    kinds = sheet.grid.kinds[field.column, rows]
    blanks = ~field.readable & np.isin(kinds, (Kind.EMPTY, Kind.ERROR, Kind.ABSENT))
    marked = np.flatnonzero(blanks & (kinds == Kind.ABSENT))
    blanks[marked] = [not bound(as_text(cell))[0] for cell in sheet.grid.fetch(field.column, rows[marked])]
    return np.asarray(blanks)


def _with_blanks(sheet: Sheet, field: Field, as_zero: bool) -> Field:
    """In which a blank cell is readable: as NaN, NaT or empty text, or else as zero."""
    if not (blanks := _blank_cells(sheet, field)).any():
        return field
    values = field.values.copy()
    values[blanks] = blank_among(values)
    return replace(field, values=with_zeros(values) if as_zero else values, readable=field.readable | blanks)
