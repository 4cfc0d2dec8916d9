"""Runs that the user left out, named by what they hold. A row's number would not outlive sorting or correcting."""

from collections.abc import Sequence

import numpy as np

from kernelfit.data.labels import tidy
from kernelfit.report.predictions import own_cells
from kernelfit.report.space_table import listed, unlisted
from kernelfit.report.spreadsheet import as_plain_text
from kernelfit.tables.sheet import Sheet

_EQUALS = " ="


def described(sheet: Sheet, names: Sequence[str], row_numbers: Sequence[int]) -> list[str]:
    """Each such as "heat = 120 | yield = 999"."""
    places = np.searchsorted(sheet.row_numbers, row_numbers).astype(np.int64)
    columns = (
        [f"{field.name}{_EQUALS} {as_plain_text(cell)}" for cell in own_cells(sheet, field, places)]
        for field in sheet.find(names)
    )
    return [listed(row) for row in zip(*columns, strict=True)]


def found(sheet: Sheet, texts: Sequence[str]) -> tuple[list[int], list[str]]:
    """The numbers of the rows that those describe, and the texts that no row answers to."""
    rows, lost = [], []
    for text in texts:
        is_alike = np.ones(len(sheet.row_numbers), dtype=bool)
        for name, _, value in (part.rpartition(_EQUALS) for part in unlisted(text)):
            cells = own_cells(sheet, field) if (field := sheet.named(name)) else None
            is_alike &= cells is not None and [tidy(as_plain_text(cell)) == tidy(value) for cell in cells]
        rows += sheet.row_numbers[is_alike].tolist()
        lost += [] if is_alike.any() else [text]
    return rows, lost
