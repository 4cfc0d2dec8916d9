"""The second tab: the profiler, questions, and predictions for a file or for the time ahead."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from nicegui import ui

from kernelfit.app.state import opening
from kernelfit.app.state.fits import Fit
from kernelfit.app.state.workspace import Slot
from kernelfit.app.tabs import outcome, profiler, questions
from kernelfit.app.view import View
from kernelfit.app.widgets import controls, files, plots, texts
from kernelfit.app.widgets.charts import Chart, Drawing
from kernelfit.data.frames import Frame
from kernelfit.model.fitted import Fitted
from kernelfit.report import predictions, results, spreadsheet, typed
from kernelfit.report.predictions import Prediction, Request
from kernelfit.tables.file import stem
from kernelfit.tables.table import Table

_SHOWN_ROWS = 300


class Predicted(NamedTuple):
    inputs: Frame
    found: Sequence[Prediction]
    table: Table | None
    shown: tuple[list[str], list[list[str]]]


def show(view: View) -> None:
    view.part(lambda: view.workspace.fit, partial(_of_fit, view))


def _of_fit(view: View, fit: Fit | None) -> None:
    workspace, words = view.workspace, view.words
    if fit is None:
        ui.label(words("app_fit_first"))
        with controls.line():
            if workspace.setup is not None:
                controls.main_button(words("app_fit"), workspace.fit_table)
            files.opens(view, "data", controls.button(words("app_open"), icon="folder_open"))
        files.state(view, "data")
        return
    outcome.which_fit(view)
    outcome.staleness(view)
    subjects = fit.overview(words).subjects
    view.later(
        "headlines", (fit, words), lambda: [results.trust(each)[0] for each in subjects], lambda own: texts.note(*own)
    )
    view.part(profiler.chosen(view, fit).get, lambda _: profiler.show(view, fit, partial(questions.show, view, fit)))
    _for_file(view, fit)
    if subjects[0].curves:
        _ahead(view, fit)


def _for_file(view: View, fit: Fit) -> None:
    workspace, words = view.workspace, view.words
    derivative = view.control("derivative", False)

    def key() -> tuple[Slot | None, Request]:
        slot = workspace.accepted("points")
        return slot, profiler.request(view, fit.models)._replace(derivative=derivative.get())

    def start(own: tuple[Slot | None, Request]) -> None:
        slot, request = own
        if slot is not None:
            file = slot.file

            def work() -> Predicted:
                table = typed.points_in(file, fit.models)
                return _predicted(view, fit.models, table.inputs, request, table)

            with controls.line():
                controls.quiet_button(words("app_fit_instead"), partial(opening.offer, workspace, "data", file, True))
                controls.quiet_button(words("app_close_file"), partial(workspace.close, "points"))
            if files.is_for(view, "points", fit):
                view.later("points", (fit, own, words), work, partial(_rows, view, f"{stem(file.name)}-predictions"))

    with ui.element().classes("part predictions"):
        texts.heading(words("app_for_file"))
        texts.note(words("app_for_file_help"))
        with controls.line():
            files.opens(view, "points", controls.button(words("app_open_points"), icon="folder_open"))
            controls.switch(view, words("app_derivative"), derivative)
        files.state(view, "points")
        view.part(key, start)


def _predicted(view: View, models: Sequence[Fitted], inputs: Frame, request: Request, table: Table | None) -> Predicted:
    found = predictions.of_models(models, inputs, view.words, request)
    first = {name: values[:_SHOWN_ROWS] for name, values in inputs.items()}
    few = found if len(found[0].mean) <= _SHOWN_ROWS else predictions.of_models(models, first, view.words, request)
    return Predicted(inputs, found, table, predictions.for_people(first, few, view.words, request.level))


def _rows(view: View, name: str, predicted: Predicted) -> None:
    words, (inputs, found, table, shown) = view.words, predicted
    if table is not None:
        texts.reading(texts.about_reading(table, words))
    if count := int(predictions.beyond_range(found).sum()):
        texts.cautions([words("outside_count", count=count)])
    texts.table(*shown, page=10)
    texts.first_rows(_SHOWN_ROWS, len(found[0].mean), words)

    def content(path: Path) -> bytes:
        return spreadsheet.table_bytes(path, *predictions.beside_rows(inputs, found, words, table))

    with controls.line():
        for suffix in ("xlsx", "csv"):
            controls.download(view, f"{name}.{suffix}", partial(content, Path(f"{name}.{suffix}")))


def _ahead(view: View, fit: Fit) -> None:
    words, subject = view.words, fit.overview(view.words).subjects[0]
    column = subject.curves[0].section.column
    box, span = view.control(("ahead box", fit.columns), ""), view.control(("ahead", fit.columns), "")

    def work(text: str, request: Request) -> tuple[Predicted, Drawing]:
        inputs = typed.points(fit.models, (), text)
        grids = [curve.section.reaching(column.encode(inputs[column.name])) for curve in subject.curves]
        plot = plots.of_fit(fit, subject, None, grids)[0]
        return _predicted(view, fit.models, inputs, request, None), plot.drawing((), False, words)

    def show(both: tuple[Predicted, Drawing]) -> None:
        Chart(view, ("ahead", fit), words("app_forecast"), fit.file_name("forecast.png"), both[1], height=340)
        _rows(view, fit.file_name("forecast"), both[0])

    def start(own: tuple[str, Request]) -> None:
        if own[0]:
            view.later("ahead", (fit, own, words), partial(work, *own), show)

    def go() -> None:
        view.workspace.to_reveal = "forecast"
        span.put(box.get().strip())

    with ui.element().classes("part forecast"):
        texts.heading(words("app_ahead"))
        with controls.line():
            example = (
                words("app_ahead_example")
                if column.kind == "date"
                else np.format_float_positional(column.span / 5, 2, fractional=False, trim="-")
            )
            controls.text(view, words("option_ahead"), box, "w-56", example).on("keydown.enter", go)
            controls.button(words("app_forecast_button"), go)
        view.part(lambda: (span.get(), profiler.request(view, fit.models)), start)
