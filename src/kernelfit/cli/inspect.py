"""kernelfit inspect"""

from typing import TYPE_CHECKING, Any

from kernelfit.cli import options, terminal
from kernelfit.tables.options import Options

if TYPE_CHECKING:
    from kernelfit.data.frames import Frame

_SKIPPED_ROWS = 1000


def inspect(
    data: options.Data,
    reading: Options,
    x: options.Inputs = None,
    y: options.Targets = None,
    category: options.Categories = None,
    blank: options.Blank = None,
    lang: options.Language = None,
    json: options.Json = False,
) -> None:
    """Show what is understood of a file, and which rows would be left out."""
    from kernelfit.report import results
    from kernelfit.tables.sheet import open_sheet
    from kernelfit.tables.table import TargetNeeded, for_fitting, points_only

    words, sheet = terminal.words(lang), open_sheet(data, reading, [*(x or ()), *(y or ())])
    sheet = sheet.with_categories(category or ())
    try:
        table = for_fitting(sheet, x or (), y or (), blank_is_zero=bool(blank))
    except TargetNeeded as question:
        table = points_only(sheet, x or ())
        terminal.note(question.say(words))
    if json:
        targets = _described(table.targets)
        where = {"sheet": sheet.grid.sheet, "range": sheet.area, "notes": [note.say(words) for note in table.notes]}
        roles = {"inputs": _described(table.inputs), "target": targets[0] if targets else None, "targets": targets}
        terminal.print_json({"rows": len(table), **roles, "skipped": terminal.skipped(table, words), **where})
        return
    terminal.print_lines(*results.reading(table, words), "")
    terminal.print_table(*results.column_table(table, words))
    if table.skipped:
        rows = (f"  {line}" for line in results.skipped_rows(table, words, _SKIPPED_ROWS))
        terminal.print_lines(words("skip_heading", count=len(table.skipped)), *rows)


def _described(frame: "Frame") -> list[dict[str, Any]]:
    from kernelfit.data.columns import Column

    found = []
    for column in (Column.of(name, values) for name, values in frame.items()):
        ends = {"number": (column.low, column.high), "category": (None, None)}.get(column.kind)
        low, high = ends or (column.show(column.low), column.show(column.high))
        levels = {"levels": column.levels} if column.levels else {}
        found.append({"name": column.name, "kind": column.kind, "min": low, "max": high, **levels})
    return found
