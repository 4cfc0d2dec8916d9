"""The workbook that is the campaign: the user's table with the new rows, and all that the next round needs."""

import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from kernelfit.errors import InputError
from kernelfit.experiments.plan import Plan
from kernelfit.report import suggestions
from kernelfit.report.brief import READING, Brief, brief_table
from kernelfit.report.predictions import own_cells
from kernelfit.report.spreadsheet import Book, new_book
from kernelfit.tables.grid import Grid
from kernelfit.tables.options import Options
from kernelfit.tables.sheet import Sheet, grids, parse_sheet
from kernelfit.tables.workbook import ZIP
from kernelfit.words import LANGUAGES, Remark, Words

# More candidates than this stay in their own file.
_MOST_CANDIDATES = 20_000


@dataclass(frozen=True, eq=False)
class Source:
    """What was read. In the brief, `sheets` has those of the file that are in use, and "brief" for its own."""

    brief: Brief
    sheet: Sheet | None = None
    content: bytes = b""
    candidates: Sheet | None = None
    is_space_inherited: bool = False
    are_candidates_inherited: bool = False


def next_name(stem: str) -> str:
    """runs leads to runs-next.xlsx, and runs-next to runs-next2.xlsx."""
    found = re.fullmatch(r"(.*-next)(\d*)", stem)
    return f"{found[1]}{int(found[2] or 1) + 1}.xlsx" if found else f"{stem}-next.xlsx"


def workbook_bytes(plan: Plan, source: Source, words: Words) -> tuple[bytes, list[Remark]]:
    """Predictions have their own sheet. Beside the data they would be read as inputs in the next round."""
    sheet = source.sheet
    if sheet is None or not source.content.startswith(ZIP) or b"opendocument" in source.content[:100]:
        return _anew(plan, source, words), []
    try:
        return _in_place(plan, source, sheet, words) or _beside(plan, source, words)
    except (OSError, LookupError, TypeError, ValueError) as error:
        # The reader takes more kinds of workbook than can be written into.
        if isinstance(error, InputError):
            raise
        return _anew(plan, source, words), [Remark("next_values_only")]


def _anew(plan: Plan, source: Source, words: Words) -> bytes:
    """Other sheets, and what stands around the table, come through as their values."""
    sheet, others = source.sheet, []
    if sheet is not None and source.content:
        stated = sheet.options if sheet.grid.sheet is None else Options()
        whole = grids(source.content, sheet.source, stated)
        others = [grid for grid in whole if grid.sheet not in source.brief.sheets.values() and _has_more(grid, sheet)]
    taken = [grid.sheet or words("sheet_original") for grid in others]
    source = replace(source, is_space_inherited=False, are_candidates_inherited=False)
    with new_book(content := io.BytesIO()) as book:
        _our_sheets(book, plan, source, _titles(plan, source, taken, {}, words), {}, words)
        for title, grid in zip(taken, others, strict=True):
            copied = book.workbook.add_worksheet(re.sub(r"[\[\]:*?/\\']", "_", title)[:31])
            for column in range(len(grid.kinds)):
                for number, value in zip(
                    grid.row_numbers.tolist(), grid.fetch(column, np.arange(grid.n_rows)), strict=True
                ):
                    book.write(copied, number - 1, grid.first_column - 1 + column, value)
    return content.getvalue()


def _has_more(grid: Grid, sheet: Sheet) -> bool:
    if grid.sheet != sheet.grid.sheet:
        return True
    table = sheet.grid.kinds[sheet.block.columns][:, [*sheet.block.header, *sheet.block.rows]]
    return bool(np.count_nonzero(grid.kinds) > np.count_nonzero(table))


def _in_place(plan: Plan, source: Source, sheet: Sheet, words: Words) -> tuple[bytes, list[Remark]] | None:
    """With the new rows under the user's own table, if they are then read back as part of it."""
    n_new, title = len(plan.chance), str(sheet.grid.sheet)
    area = sheet.options.range and re.sub(r"\d+$", lambda end: str(int(end[0]) + n_new), sheet.options.range)
    options = replace(sheet.options, sheet=title, range=area)
    own, ours = _merged(plan, source, {"data": title}, options, words)
    columns = [sheet.grid.first_column + field.column for field in sheet.fields]
    new = [dict(zip(columns, row, strict=True)) for row in list(ours[title].iter_rows(max_col=len(columns)))[-n_new:]]
    if not own.add_rows(title, int(sheet.row_numbers[-1]), new):
        return None
    try:
        again = parse_sheet(content := own.to_bytes(), sheet.source, options, [*plan.recipes, *plan.outcomes])
    except InputError:
        return None
    if len(again.block.rows) != len(sheet.block.rows) + n_new or not again.has([*plan.recipes, *plan.outcomes]):
        return None
    return content, [Remark("next_shapes")] * own.loses_parts


def _beside(plan: Plan, source: Source, words: Words) -> tuple[bytes, list[Remark]]:
    own, ours = _merged(plan, source, {}, Options(), words)
    own.take(data := ours.worksheets[0], keeps_the_rest=False)
    return own.to_bytes(), [Remark("next_new_sheet", sheet=data.title), *[Remark("next_shapes")] * own.loses_parts]


def _merged(plan: Plan, source: Source, settled: dict[str, str], options: Options, words: Words) -> tuple[Any, Any]:
    """The user's workbook with all our sheets but that of the data, and ours by itself."""
    import openpyxl

    from kernelfit.report.own_workbook import OwnWorkbook

    own, stored = OwnWorkbook(source.content), source.brief.sheets
    usual = (Words(each)("sheet_suggestions") for each in LANGUAGES)
    earlier = {"suggestions": next((title for title in usual if title in own.titles), ""), **stored}
    # A complete brief was made from the workbook's own space, which would mislead if it stayed beside the new one.
    has_space = source.is_space_inherited or source.brief.is_complete
    kept = {"brief": True, "space": has_space, "candidates": source.are_candidates_inherited}
    for job, title in earlier.items():
        if (
            job != "data"
            and title in own.titles
            and (kept.get(job) or (job == "suggestions" and own.is_untouched(title)))
        ):
            settled[job] = title
    titles = _titles(plan, source, own.titles, settled, words)
    reading = {key: str(value) for key in READING if (value := getattr(options, key)) is not None}
    with new_book(content := io.BytesIO()) as book:
        _our_sheets(book, plan, source, titles, reading, words)
    ours = openpyxl.load_workbook(content)
    for each in ours.worksheets[1:]:
        own.take(each, keeps_the_rest=each.title == titles["brief"])
    return own, ours


def _titles(plan: Plan, source: Source, taken: Iterable[str], settled: dict[str, str], words: Words) -> dict[str, str]:
    used = {title.casefold() for title in taken}

    def free(title: str) -> str:
        return next(each for n in count(1) if (each := f"{title} {n}" if n > 1 else title).casefold() not in used)

    jobs = "data", "suggestions", "candidates" if plan.space is None else "space", "brief"
    titles = {job: settled.get(job) or free(words(f"sheet_{job}")) for job in jobs}
    if source.candidates is not None and len(source.candidates.block.rows) > _MOST_CANDIDATES:
        titles["candidates"] = settled.get("candidates") or source.candidates.source
    return titles


def _our_sheets(
    book: Book, plan: Plan, source: Source, titles: dict[str, str], reading: dict[str, str], words: Words
) -> None:
    header, rows = suggestions.to_fill_in(plan, source.sheet)
    data, blank = book.table(titles["data"], header, rows), book.workbook.add_format({"bg_color": "#FFF2CC"})
    for row in range(len(rows) - len(plan.chance) + 1, len(rows) + 1):
        for column in (place for place, name in enumerate(header) if name in plan.outcomes):
            data.write_blank(row, column, None, blank)
    book.table(titles["suggestions"], *suggestions.table(plan, words)).set_row(0, 30)
    if plan.space is not None and not source.is_space_inherited:
        rules = tuple(text for text in plan.space.constraints if text not in source.brief.constraints)
        space = suggestions.space_table(replace(plan.space, constraints=rules), words)
        book.table(titles["space"], *space).set_column(0, 0, 40)
    listed = source.candidates
    if listed is not None and not source.are_candidates_inherited and len(listed.block.rows) <= _MOST_CANDIDATES:
        cells = zip(*(own_cells(listed, field) for field in listed.fields), strict=True)
        book.table(titles["candidates"], [field.name for field in listed.fields], cells)
    sheets = {job: title for job, title in titles.items() if job != "brief"}
    # A space names the inputs itself.
    inputs = list(plan.recipes) if plan.space is None else []
    settings = book.table(
        titles["brief"], *brief_table(replace(source.brief, inputs=inputs, sheets=sheets, reading=reading), words)
    )
    settings.set_column(0, 1, 32)
    settings.set_column(2, 2, 90)
