"""A sheet that gives the curve of one input and its interval for a column of values, from a table of them."""

from collections.abc import Sequence

import numpy as np
from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell

from kernelfit.arrays import Array
from kernelfit.report.formulas import ENCODINGS, typing_format
from kernelfit.report.spreadsheet import Book
from kernelfit.report.subject import Curve
from kernelfit.words import Words

MOST_CURVES = 12
_TYPED_ROWS, _EXAMPLES, _TOP = 300, 5, 3
# The table goes on for this share of the range on either side.
_BEYOND = 0.25


def lookup_sheet(book: Book, name: str, curves: Sequence[Curve], words: Words) -> None:
    """What is typed and its answers are on the left. To their right come the places in each table, and the tables."""
    column, count = curves[0].section.column, len(curves)
    titles = [words(key) for key in ("lower", "upper")]
    labels = [curve.label or words("predicted_of", name=curve.model.target.name) for curve in curves]
    sheet = book.table(
        name, [column.name, *(title for label in labels for title in (label, *titles)), words("flag")], [], _TOP
    )
    tables, encoded_at = [_table(curve) for curve in curves], 3 * count + 3
    low, high = min(each.section.column.low for each in curves), max(each.section.column.high for each in curves)
    book.write(sheet, 0, 0, words("sheet_lookup_help", name=column.name))
    book.write(sheet, 1, 0, words("sheet_predict_range", low=column.show(low), high=column.show(high)))
    book.write(sheet, _TOP - 1, encoded_at, words("sheet_lookup_working"))
    sheet.set_column(encoded_at - 2, encoded_at - 2, 30)
    sheet.freeze_panes(_TOP + 1, 0)
    sheet.print_area(0, 0, _TOP + _TYPED_ROWS, encoded_at - 2)
    sheet.fit_to_pages(1, 0)
    sites = curves[0].section.sites
    examples, look = (
        np.unique(np.quantile(sites, np.linspace(0, 1, _EXAMPLES), method="nearest")),
        typing_format(book, column),
    )
    rows = range(_TOP + 1, _TOP + 1 + _TYPED_ROWS)
    for k, row in enumerate(rows):
        typed, encoded = xl_rowcol_to_cell(row, 0), xl_rowcol_to_cell(row, encoded_at)
        sheet.write_blank(row, 0, None, look)
        if k < len(examples):
            book.write(sheet, row, 0, column.decode_one(examples[k]), look)
        formula = f'=IF(ISBLANK({typed}),"",IFERROR({ENCODINGS[column.kind].format(typed)},""))'
        sheet.write_formula(row, encoded_at, formula, None, float(examples[k]) if k < len(examples) else "")
        outside = f'IF(OR({encoded}<{low!r},{encoded}>{high!r}),"{words("flag_outside")}","")'
        flag = f'=IF(ISBLANK({typed}),"",IF(ISNUMBER({encoded}),{outside},"{words("sheet_predict_check")}"))'
        sheet.write_formula(row, encoded_at - 2, flag, None, "")
    for number, table in enumerate(tables):
        place_at, first = encoded_at + 1 + number, encoded_at + 1 + count + 4 * number
        for j, (title, values) in enumerate(
            zip([column.name, labels[number], *titles], table, strict=True), start=first
        ):
            book.write(sheet, _TOP, j, title, book.number_heading)
            sheet.write_column(_TOP + 1, j, values.tolist())
        x, *answers = (xl_range_abs(_TOP + 1, j, _TOP + table.shape[1], j) for j in range(first, first + 4))
        digits = book.digits(float(np.abs(table[1]).max()), float(np.min(table[3] - table[2])) / 2)
        for k, row in enumerate(rows):
            encoded, place = xl_rowcol_to_cell(row, encoded_at), xl_rowcol_to_cell(row, place_at)
            is_within = f"AND(ISNUMBER({encoded}),{encoded}>={float(table[0, 0])!r},{encoded}<={float(table[0, -1])!r})"
            is_filled = k < len(examples) and table[0, 0] <= examples[k] <= table[0, -1]
            found = min(int(np.searchsorted(table[0], examples[k], "right")), table.shape[1] - 1) if is_filled else ""
            sheet.write_formula(
                row, place_at, f'=IF({is_within},MIN(MATCH({encoded},{x},1),{table.shape[1] - 1}),"")', None, found
            )
            share = f"({encoded}-INDEX({x},{place}))/(INDEX({x},{place}+1)-INDEX({x},{place}))"
            for j, (y, values) in enumerate(zip(answers, table[1:], strict=True), start=1 + 3 * number):
                between = f"INDEX({y},{place})+{share}*(INDEX({y},{place}+1)-INDEX({y},{place}))"
                value = float(np.interp(examples[k], table[0], values)) if is_filled else ""
                sheet.write_formula(row, j, f'=IF({place}="","",{between})', digits, value)


def _table(curve: Curve) -> Array:
    """The input, the mean and the interval's ends, in a row each. A quantity that is never negative stays so."""
    section, grid = curve.section, curve.section.grid
    below, above = section.beyond(_BEYOND, len(grid) // 4)
    x = np.concatenate(
        [np.unique(below.clip(0)) if section.column.kind != "date" and grid[0] >= 0 else below, grid, above]
    )
    x = np.unique(x)
    return np.vstack([x, section.predictive(x).with_interval()])
