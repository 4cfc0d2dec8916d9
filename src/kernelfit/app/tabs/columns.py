"""The table as it was understood, with a role over each column, and a plot of it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from nicegui import ui

from kernelfit.app.state import roles as column_roles
from kernelfit.app.state.fits import Form, Setup
from kernelfit.app.view import Value, View
from kernelfit.app.widgets import controls, plots, texts
from kernelfit.app.widgets.charts import Chart, Drawing
from kernelfit.errors import InputError
from kernelfit.report.predictions import own_cells
from kernelfit.report.spreadsheet import as_plain_text
from kernelfit.tables.fields import Field
from kernelfit.tables.file import stem
from kernelfit.tables.samples import COLUMNS, PAIRS
from kernelfit.tables.sheet import Sheet
from kernelfit.tables.table import Table

_SHOWN_ROWS, _ROWS_ON_A_PAGE, _COLUMNS_ON_A_PAGE = 500, 5, 30
_CELL = """<q-td :props="props" :class="[props.col.role, {skipped: props.row.skipped?.includes(props.col.name)}]">
    {{ props.value }}</q-td>"""


def show(view: View) -> None:
    words = view.words
    texts.heading(view.workspace.opened.file.name)
    texts.note(words("app_roles_help"))
    view.part(lambda: column_roles.layout_of(view.workspace.opened.roles), partial(_pages, view))
    notices(view)
    _about_columns(view)
    view.part(lambda: view.workspace.opened.rows_key, partial(_understood, view))


def notices(view: View) -> None:
    """What was guessed about the columns, or changed with the last choice."""
    view.optional(
        lambda: " ".join(each.say(view.words) for each in view.workspace.notices),
        lambda text: ui.label(text).classes("notice").props("role=status"),
    )


def _pages(view: View, layout: str) -> None:
    sheet = view.workspace.opened.sheet
    sheet = sheet.with_short_columns() if layout else sheet
    starts = range(0, len(sheet.fields), _COLUMNS_ON_A_PAGE)
    start = view.control(("columns", len(sheet.fields)), 0)
    if len(starts) > 1:
        pages = {each: sheet.fields[each : each + _COLUMNS_ON_A_PAGE] for each in starts}
        labels = {each: f"{own[0].name} … {own[-1].name}" for each, own in pages.items()}
        controls.choice(view, view.words("app_shown_columns"), labels, start, "w-80")
    view.part(start.get, lambda first: _grid(view, sheet, sheet.fields[first : first + _COLUMNS_ON_A_PAGE]))


def _grid(view: View, sheet: Sheet, fields: Sequence[Field]) -> None:
    workspace, words, rows = view.workspace, view.words, slice(_SHOWN_ROWS)
    numbers = sheet.row_numbers[rows].tolist()
    cells = [list(map(str, numbers)), *(list(map(as_plain_text, own_cells(sheet, field, rows))) for field in fields)]
    grid = texts.table(
        [words("row"), *(field.name for field in fields)], list(zip(*cells, strict=True)), _ROWS_ON_A_PAGE
    )
    grid.classes("columns", remove="wrapped").add_slot("body-cell", _CELL)
    labels = {each: words(f"choice_role_{each}") for each in column_roles.CHOICES}
    for j, field in enumerate(fields, start=1):
        role = Value(partial(_role, view, field.name), partial(workspace.assign, field.name))
        with grid.add_slot(f"header-cell-c{j}"), grid.header(f"c{j}"):
            ui.label(field.name)
            menu = controls.named(
                controls.choice(view, "", labels, role, "w-full"), words("app_role_of", name=field.name)
            )
        # "The only input" is a way to become an input, after which the menu says "Input".
        menu.on_value_change(lambda _, menu=menu, role=role: menu.set_value(role.get()))

    def colour(roles: list[str]) -> None:
        for column, role in zip(grid.columns[1:], roles, strict=True):
            column["role"] = column["headerClasses"] = f"role-{role}"

    def unusable(setup: Setup) -> list[list[str]]:
        """In each row, the cells that cost it. Why there is no table at all is told below."""
        try:
            used = {field.column: field for field in setup.table().used}
        except InputError:
            used = {}
        readable = {f"c{j}": used[each.column].readable for j, each in enumerate(fields, 1) if each.column in used}
        return [[name for name, own in readable.items() if not own[place]] for place in range(len(numbers))]

    def mark(_: object, found: list[list[str]]) -> None:
        for record, own in zip(grid.rows, found, strict=True):
            if own or "skipped" in record:
                record["skipped"] = ["c0", *own] if own else []

    view.watch(grid, lambda: [_role(view, field.name) for field in fields], colour)
    view.follow(grid, lambda: replace(workspace.opened, form=Form()), unusable, mark)
    texts.first_rows(_SHOWN_ROWS, len(sheet.row_numbers), words)


def _role(view: View, name: str) -> str:
    return column_roles.by_column(view.workspace.opened.roles).get(name, "unused")


def _about_columns(view: View) -> None:
    workspace, words = view.workspace, view.words
    roles = Value(lambda: view.workspace.opened.roles, workspace.set_roles)
    with controls.line():
        if len(view.workspace.opened.sheet.with_short_columns().fields) > 2:
            layouts = {each: words(f"choice_by_{each or 'table'}") for each in ("", PAIRS, COLUMNS)}
            layout = Value(lambda: column_roles.layout_of(roles.get()), workspace.lay_out)
            menu = controls.choice(view, words("option_by"), layouts, layout, "w-72")
            view.watch(menu, lambda: workspace.message, lambda _: menu.set_value(layout.get()))
            controls.quiet_button(
                words("app_every_input"),
                lambda: workspace.set_roles(
                    column_roles.with_every_input(roles.get(), view.workspace.opened.sheet), []
                ),
            )
            controls.switch(view, words("option_blank"), controls.field_of(roles, "blank_is_zero"))


def _understood(view: View, key: object) -> None:
    setup = view.workspace.opened

    def work() -> tuple[Table, list[str]]:
        table = setup.table(with_left_out=True)
        return table, texts.about_reading(table, view.words)

    def show(found: tuple[Table, list[str]]) -> None:
        texts.reading(found[1])
        _plot(view, found[0])

    view.later("table", (key, view.words), work, show, "read")


def _plot(view: View, table: Table) -> None:
    workspace, words, setup = view.workspace, view.words, view.workspace.opened
    inputs = list(table.inputs)[: -1 if setup.roles.by else None]
    first = next((name for name in inputs if table.inputs[name].dtype.kind != "U"), inputs[0])
    along, target = (
        _among(view.control(("plotted", key)), names, usual)
        for key, names, usual in (("x", inputs, first), ("y", list(table.targets), next(iter(table.targets))))
    )
    with controls.line():
        if len(inputs) > 1:
            controls.choice(view, words("app_plot_x"), inputs, along, "w-64", with_input=len(inputs) > 20)
        if len(table.targets) > 1:
            controls.choice(view, words("app_plot_y"), list(table.targets), target, "w-64")

    def chart(plot: plots.Plot) -> None:
        def drawing() -> Drawing:
            return plot.drawing(view.workspace.opened.roles.left_out, True, words)

        name = f"{stem(setup.file.name)}-data.png"
        shown = Chart(view, "data", words("app_plot"), name, drawing(), lambda cell: workspace.toggle(cell, []), 300)
        view.watch(
            texts.note(words("app_chart_help")),
            lambda: view.workspace.opened.roles.left_out,
            lambda _: shown.draw(drawing()),
        )

    def start(names: tuple[str, str]) -> None:
        work = partial(plots.of_table, table, *names, setup.roles.left_out, words)
        view.later("plot", (table, names, words), work, chart, "read")

    view.part(lambda: (along.get(), target.get()), start, "data-chart")
    left_out = Value(lambda: list(view.workspace.opened.roles.left_out), workspace.leave_out)
    chips = controls.bound(view, ui.input_chips(words("option_leave_out"), new_value_mode="add-unique"), left_out)
    chips.props("dense outlined").classes("w-full left-out")
    view.watch(chips, lambda: workspace.message, lambda _: chips.set_value(left_out.get()))


def _among(value: Value, names: Sequence[str], usual: str) -> Value:
    return value._replace(get=lambda: own if (own := value.get()) in names else usual)
