"""The first tab: a file, the table as it was understood, and its fit."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
from nicegui import events, ui

from kernelfit import api, storage
from kernelfit.app import questions, widgets
from kernelfit.app.guard import MOST_UPLOAD_BYTES
from kernelfit.app.session import Tab
from kernelfit.errors import InputError
from kernelfit.report import bundle, panels, ranking, results, verdict, workbook
from kernelfit.report.predictions import Prediction
from kernelfit.report.results import Results
from kernelfit.report.style import RED
from kernelfit.tables.fields import typed_values
from kernelfit.tables.options import STATED, Options
from kernelfit.tables.sheet import Sheet
from kernelfit.tables.table import Table
from kernelfit.words.shell import quoted

_EXAMPLES = {"example_co2": "mauna-loa-co2.xlsx", "example_coating": "simulated-coating.csv"}
_SHOWN_ROWS = 500


class FitTab(Tab):
    async def show(self) -> None:
        session = self.session
        with self.panel.clear():
            self._opening()
            if session.sheet is not None:
                self._columns(session.sheet, session.table)
            if session.results is not None and session.model is not None:
                self._outcome(session.results, session.model)
            if session.table is not None:
                self._understood(session.table)

    def _opening(self) -> None:
        session, words = self.session, self.words

        async def uploaded(event: events.UploadEventArguments) -> None:
            await session.open(event.file.name, await event.file.read())

        async def again() -> None:
            try:
                await session.open(
                    session.name, session.content, Options.from_text({key: box.value for key, box in boxes.items()})
                )
            except InputError as error:
                session.say(error.say(words))

        with ui.row().classes("w-full items-start no-wrap"):
            too_large = partial(session.say, words("app_too_large", size=MOST_UPLOAD_BYTES // 10**6))
            ui.upload(
                label=words("app_drop"),
                on_upload=uploaded,
                on_rejected=too_large,
                auto_upload=True,
                max_file_size=MOST_UPLOAD_BYTES,
            ).props("flat bordered").classes("w-1/2")
            with ui.column().classes("gap-1"):
                ui.label(words("app_examples"))
                for key, name in _EXAMPLES.items():
                    content = files("kernelfit").joinpath("examples", name).read_bytes()
                    ui.button(words(key), on_click=partial(session.open, name, content)).props("outline no-caps")
        if session.content:
            with (
                ui.expansion(words("app_reading"), value=session.table is None).props("dense").classes("w-full"),
                ui.row().classes("items-end"),
            ):
                stated = asdict(session.options)
                boxes = {
                    key: ui.input(words(f"option_{key}"), placeholder=form, value=str(stated[key] or "")).classes(
                        "w-28"
                    )
                    for key, (_, form, _) in STATED.items()
                }
                ui.button(words("app_read_again"), on_click=again).props("no-caps")

    def _columns(self, sheet: Sheet, table: Table | None) -> None:
        names, session = [field.name for field in sheet.fields], self.session
        with ui.row().classes("w-full items-end no-wrap"):
            x = (
                ui.select(
                    names, label=self.words("app_inputs"), multiple=True, value=list(table.inputs) if table else []
                )
                .props("use-chips")
                .classes("grow")
            )
            y = ui.select(
                names, label=self.words("app_target"), value=next(iter(table.targets)) if table else None
            ).classes("w-64")
            for box in (x, y):
                box.on_value_change(lambda: session.choose(x.value, y.value))
            ui.button(self.words("app_fit"), on_click=self._fit).props("no-caps no-wrap size=lg").set_enabled(
                table is not None
            )

    async def _fit(self) -> None:
        session, table = self.session, self.session.table
        assert table is not None
        roles = [
            text
            for flag, frame in (("--x", table.inputs), ("--y", table.targets))
            for name in frame
            for text in (flag, name)
        ]
        command = quoted(["kernelfit", "fit", session.name, *roles, *session.options.flags()])

        def work() -> tuple[api.Model, Results]:
            (model,) = api.as_list(api.fit(table.inputs, table.targets, censored=table.censored))
            # What the verdict needs is worked out here, off the page's own thread.
            found = Results([model], table, command, self.words)
            found.sentences(model), found.topics
            return model, found

        if (done := await session.run(work)) is not None:
            session.model, session.results = done
            await session.redraw()

    def _outcome(self, found: Results, model: api.Model) -> None:
        words = self.words
        found = found if found.words == words else Results(found.models, found.table, found.command, words)
        headline, *rest = verdict.trust(model, words)
        with ui.column().classes(
            "w-full gap-1 p-4 verdict " + ("bg-blue-50" if model.cv.beats_the_mean else "bg-orange-100")
        ):
            ui.label(headline).classes("text-xl font-bold")
            ui.label(" ".join(rest))
        for caution in verdict.cautions(model, words, found.table.rows):
            ui.label(caution).classes("w-full p-3 bg-orange-100 caution")
        self._chart(found, model)
        widgets.topics(found.topics[found.subjects[0]], words)
        self._prediction(model)
        questions.show(self.session, found.subjects[0])
        widgets.heading(words("report_method"))
        ui.label(" ".join(verdict.method(model, words))).classes("method")
        widgets.heading(words("app_download"))
        makers: dict[str, Callable[[], bytes]] = {
            "results.xlsx": lambda: workbook.workbook_bytes(found),
            "report.html": lambda: bundle.result_files(found)["report.html"],
            "model.kfit": lambda: storage.to_bytes(found.models),
        }
        with ui.row():
            for name, make in makers.items():
                ui.button(name, icon="download", on_click=partial(self.download, name, make)).props("outline no-caps")
        with ui.row().classes("w-full items-center no-wrap"):
            ui.label(found.command).classes("font-mono bg-gray-100 p-2 command")
            ui.button(words("app_copy"), on_click=lambda: ui.clipboard.write(found.command)).props(
                "flat no-caps no-wrap"
            )
        with ui.expansion(words("sheet_ranking")).props("dense").classes("w-full"):
            ui.label(" ".join(ranking.explanation(model, words)))
            widgets.table(*ranking.table(model, words), page=6)

    def _chart(self, found: Results, model: api.Model) -> None:
        words, column = self.words, model.inputs[0]
        if panels.is_curve(model):
            x, y, series = widgets.along(column, model.points[:, 0]), model.measured, []
            for curve in found.subjects[0].curves:
                series += widgets.curve_with_band(widgets.along(column, curve.section.grid), curve.section.on_grid)
        else:
            x, y, series = model.measured, model.validation.mean, [widgets.against_measured(model.measured)]
        shown = panels.shown_rows(model, np.flatnonzero(np.isfinite(y)))
        for rows, look in (
            (np.setdiff1d(shown, model.suspect_places), {}),
            (np.array(model.suspect_places, dtype=int), {"colour": RED}),
        ):
            names = [
                words("skip_row", row=found.table.rows[row], reason=model.target.show(float(model.measured[row])))
                for row in rows
            ]
            series.append(widgets.dots(x[rows], y[rows], names, **look))
        widgets.fit_chart(model, words, series).classes("fit-chart")

    def _prediction(self, model: api.Model) -> None:
        words, show = self.words, model.target.show

        def update() -> None:
            try:
                found = Prediction.of(
                    model, {column.name: typed_values(column, str(boxes[column.name].value)) for column in model.inputs}
                )
            except InputError as error:
                answer.text = error.say(words)
                return
            ends = {key: show(getattr(found, key)[0], 4) for key in ("mean", "lower", "upper")}
            answer.text = words(
                "app_chance" if model.outcomes else "app_prediction", name=verdict.target_label(model, words), **ends
            )
            if found.beyond_range[0]:
                answer.text += f" ({words('flag_outside')})"

        widgets.heading(words("sheet_predict"))
        boxes: dict[str, Any] = {}
        with ui.row():
            for column, value in zip(model.inputs, model.points[len(model.points) // 2], strict=True):
                box = partial(ui.select, list(column.levels)) if column.levels else ui.input
                boxes[column.name] = box(label=column.name, value=column.show(value), on_change=update).classes(
                    "w-40 typed"
                )
        answer = ui.label().classes("text-lg prediction")
        update()

    def _understood(self, table: Table) -> None:
        words, sheet = self.words, table.sheet
        widgets.heading(words("report_data"))
        ui.label(" ".join(results.reading(table, words)))
        widgets.table(*results.preview(table, words, _SHOWN_ROWS), page=10)
        if sheet.block.aside or not table.kept.all():
            ui.label(
                " / ".join([words("skip_heading", count=len(table.skipped)), *results.skipped_rows(table, words, 10)])
            )
