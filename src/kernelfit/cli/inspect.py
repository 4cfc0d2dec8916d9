"""kernelfit inspect"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from kernelfit.cli import options, terminal
from kernelfit.tables.options import Options

if TYPE_CHECKING:
    from kernelfit.data.columns import Column
    from kernelfit.data.frames import Frame
    from kernelfit.model.fitted import Fitted
    from kernelfit.words import Words

_SKIPPED_ROWS = 1000


def inspect(
    data: options.Data,
    reading: Options,
    x: options.Inputs = None,
    y: options.Targets = None,
    by: options.By = None,
    category: options.Categories = None,
    blank: options.Blank = None,
    leave_out: options.LeftOut = None,
    lang: options.Language = None,
    json: options.Json = False,
) -> None:
    """Show what is understood of a file, and which rows would be left out. Of a model, its inputs and scores."""
    from kernelfit import storage
    from kernelfit.report import results
    from kernelfit.tables.file import File
    from kernelfit.tables.roles import Roles
    from kernelfit.tables.table import TargetNeeded, points_only

    if storage.is_model(data):
        _show_models(storage.read(data), terminal.words(lang), json)
        return
    roles = Roles(x or (), y or (), (), None, by, category or (), bool(blank), leave_out or ())
    words, sheet = terminal.words(lang), File.at(data, reading).sheet(roles.named)
    try:
        table = roles.table(sheet)
    except TargetNeeded as question:
        table = points_only(sheet.with_categories(roles.categories).leaving_out(roles.left_out), roles.x)
        terminal.note(question.say(words))
    if json:
        targets = _described(table.targets)
        where = {"sheet": sheet.grid.sheet, "range": sheet.area, "notes": [note.say(words) for note in table.notes]}
        columns = {"inputs": _described(table.inputs), "target": targets[0] if targets else None, "targets": targets}
        terminal.print_json({"rows": len(table), **columns, "skipped": terminal.skipped(table, words), **where})
        return
    terminal.print_lines(*results.reading(table, words), "")
    terminal.print_table(*results.column_table(table, words))
    if table.skipped:
        rows = (f"  {line}" for line in results.skipped_rows(table, words, _SKIPPED_ROWS))
        terminal.print_lines(words("skip_heading", count=len(table.skipped)), *rows)


def _show_models(models: Sequence["Fitted"], words: "Words", json: bool) -> None:
    from kernelfit.report import results, verdict

    if json:
        described = [
            {
                **terminal.described(model),
                "inputs": list(map(_column, model.inputs)),
                "target": _column(model.target),
                "summary": verdict.sentences(model, words),
            }
            for model in models
        ]
        terminal.print_json({**described[0], "skipped": [], "models": described})
        return
    for model in models:
        terminal.print_lines(words("inspect_model", name=model.label, rows=model.n_rows), style="bold")
        roles = [*(("input", column) for column in model.inputs), ("target", model.target)]
        rows = ([column.name, words(f"role_{role}"), *results.kind_and_range(column, words)] for role, column in roles)
        terminal.print_table(list(map(words, ("column", "role", "kind", "range"))), rows)
        terminal.print_lines(*verdict.trust(model, words), *verdict.method(model, words), "")


def _described(frame: "Frame") -> list[dict[str, Any]]:
    from kernelfit.data.columns import Column

    return [_column(Column.of(name, values)) for name, values in frame.items()]


def _column(column: "Column") -> dict[str, Any]:
    ends = {"number": (column.low, column.high), "category": (None, None)}.get(column.kind)
    low, high = ends or (column.show(column.low), column.show(column.high))
    levels = {"levels": column.levels} if column.levels else {}
    return {"name": column.name, "kind": column.kind, "min": low, "max": high, **levels}
