"""The third tab: a goal and ranges in, experiments out."""

from functools import partial
from typing import Any

from nicegui import ui

from kernelfit.api.campaigns import read_campaign, runs_in, sheets_in, stored_brief
from kernelfit.app import widgets
from kernelfit.app.session import Tab
from kernelfit.errors import InputError
from kernelfit.experiments.goals import Goal
from kernelfit.experiments.plan import Plan, plan
from kernelfit.experiments.space import Space
from kernelfit.report import campaign_book, campaign_figure, page, suggestions
from kernelfit.report.brief import Brief
from kernelfit.report.space_table import SPACE_COLUMNS, space_from_rows, space_rows
from kernelfit.report.spreadsheet import as_plain_text
from kernelfit.tables.table import Table
from kernelfit.words import Remark

_WAYS = ("max", "min", "=", "<", ">")


class NextTab(Tab):
    _built_for: Table | None = None

    async def show(self) -> None:
        words, table = self.words, self.session.table
        if table is not None and table is self._built_for:
            return
        self._built_for = table
        with self.panel.clear():
            if table is None:
                ui.label(words("app_open_first"))
                return
            try:
                drafted = Space.drafted(runs_in(table.sheet, table.sheet.find(list(table.inputs))).inputs)
            except InputError as error:
                ui.label(error.say(words))
                return
            self._form(table, drafted)

    def _form(self, table: Table, drafted: Space) -> None:
        words = self.words
        widgets.heading(words("app_goal"))
        self._goals: list[tuple[Any, Any, Any]] = []
        goals = ui.column().classes("gap-0")
        self._add_goal(goals, table)
        ui.button(words("app_add_goal"), on_click=partial(self._add_goal, goals, table)).props("flat no-caps")
        widgets.heading(words("sheet_space"))
        self._ranges: list[tuple[str, dict[str, ui.input]]] = []
        for name, *cells in space_rows(Space(drafted.factors)):
            with ui.row().classes("items-center -my-1"):
                ui.label(name).classes("w-48")
                stated = {key: cell for key, cell in zip(SPACE_COLUMNS[1:], cells, strict=True) if cell is not None}
                boxes = {
                    key: ui.input(words(f"space_{key}"), value=as_plain_text(cell))
                    .props("dense")
                    .classes("w-96" if key == "choices" else "w-28")
                    for key, cell in stated.items()
                }
            self._ranges.append((name, boxes))
        self._rules = (
            ui.textarea(words("app_constraints"), value="\n".join(drafted.constraints))
            .props("autogrow")
            .classes("w-2/3")
        )
        with ui.row().classes("items-end"):
            self._count = ui.number(words("app_count"), value=3, min=1, precision=0)
            ui.button(words("app_suggest"), on_click=partial(self._suggest, table)).props("no-caps size=lg")
        self._outcome = ui.column().classes("w-full suggestions")

    def _add_goal(self, goals: ui.column, table: Table) -> None:
        results = [field.name for field in table.sheet.fields if field.name not in table.inputs]
        with goals, ui.row():
            column = ui.select(
                results, value=None if self._goals else next(iter(table.targets)), clearable=bool(self._goals)
            ).classes("w-64")
            way = ui.select(
                {key: self.words(f"way_{number}") for number, key in enumerate(_WAYS)}, value="max"
            ).classes("w-48")
            value = ui.input(placeholder="7, 6.5..7.5").bind_visibility_from(
                way, "value", lambda chosen: chosen not in _WAYS[:2]
            )
        self._goals.append((column, way, value))

    async def _suggest(self, table: Table) -> None:
        wanted = [(column.value, way.value, value.value) for column, way, value in self._goals if column.value]
        rows = [{"name": name, **{key: box.value for key, box in boxes.items()}} for name, boxes in self._ranges]
        rules = [line for line in (self._rules.value or "").splitlines() if line.strip()]
        count = int(self._count.value or 1)

        def work() -> tuple[Plan, campaign_book.Source, list[str], str]:
            goals = [
                (name, Goal.of(way) if way in _WAYS[:2] else Goal.parse(f"y{way}{value}")[1])
                for name, way, value in wanted
            ]
            # A mixture is already in the form, where the user may have removed it.
            brief = Brief(goals, list(table.inputs), constraints=rules, count=count, keeps_ties=False)
            stored = stored_brief(sheets_in(self.session.content, self.session.name))
            brief = brief.over(stored)
            campaign, read = read_campaign(table.without_bounds().sheet, brief)
            found = plan(campaign, space_from_rows(rows), brief.settings())
            inherited = [Remark("next_own_brief", sheet=stored.sheets["brief"])] if stored.sheets else []
            notes = [note.say(self.words) for note in (*inherited, *read.remarks, *found.notes, *found.outlook.remarks)]
            source = campaign_book.Source(brief, read.sheet, self.session.content)
            return found, source, notes, page.data_address(campaign_figure.figure(found, self.words))

        self._outcome.clear()
        if (result := await self.session.run(work, "suggest")) is None:
            return
        found, source, notes, picture = result

        def make() -> bytes:
            return campaign_book.workbook_bytes(found, source, self.words)[0]

        with self._outcome:
            for note in notes:
                ui.label(note).classes("-my-1")
            widgets.table(*suggestions.shown_table(found, self.words))
            ui.button("next.xlsx", icon="download", on_click=partial(self.download, "next.xlsx", make)).props(
                "outline no-caps"
            )
            ui.image(picture).props("no-transition")
