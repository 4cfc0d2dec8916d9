"""Questions to a model. The answers stay, the latest first."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kernelfit.app.state import marks
from kernelfit.app.state.fits import Fit
from kernelfit.app.state.profile import Profile
from kernelfit.app.state.workspace import Slot
from kernelfit.app.tabs import profiler
from kernelfit.app.view import Value, View
from kernelfit.app.widgets import controls, files, texts
from kernelfit.errors import InputError
from kernelfit.report import readings, spreadsheet
from kernelfit.report.asking import Asked
from kernelfit.report.topic import Topic, as_table
from kernelfit.tables.file import stem
from kernelfit.tables.table import Table

_SHOWN_ROWS = 300


def show(view: View, fit: Fit, profile: Profile, point: Value) -> None:
    workspace, words = view.workspace, view.words
    asked, is_curve = view.control(("asked", fit.columns), ()), bool(fit.overview(words).subjects[0].curves)
    numbers = [profile.columns[j].name for j in profile.free if not profile.columns[j].levels]
    along = view.control(("along", fit.columns), next(iter(numbers), ""))
    boxes = {key: view.control((key, fit.columns), "") for key in ("reading", "start", "finish")}

    def where() -> dict[str, Any]:
        """Among several inputs, a question is about the panel of one."""
        return {} if is_curve else {"along": along.get(), "at": profile.held(point.get(), along.get())}

    async def ask(question: Callable[[], Asked]) -> None:
        with workspace.reporting():
            own = replace(question(), level=profiler.request(view, fit.models).level)
            await workspace.computed(
                ("answer", len(asked.get())), (fit, own, words), partial(own.topics, fit.models, words), "answer"
            )
            workspace.to_reveal = "asked"
            asked.put((*asked.get(), own))

    def filled(key: str) -> str:
        if not (text := boxes[key].get().strip()):
            raise InputError("app_empty_box", label=words(f"answer_{key}"))
        return str(text)

    def limits() -> Asked:
        if (own := profiler.request(view, fit.models).specification) is None:
            raise InputError("app_no_limits")
        return Asked(specification=own)

    def button(key: str, question: Callable[[], Asked], *inputs: str) -> None:
        for each in inputs:
            controls.text(view, words(f"answer_{each}"), boxes[each]).on("keydown.enter", partial(ask, question))
        controls.button(words(f"app_ask_{key}"), partial(ask, question))

    texts.heading(words("app_ask"))
    with controls.line():
        button("maximum", partial(Asked, signs=(1.0,)))
        button("minimum", partial(Asked, signs=(-1.0,)))
        if profiler.is_one_target(fit.models):
            button("chance", limits)
        if numbers and not fit.models[0].outcomes:
            button("line", partial(Asked, line=True))
    if numbers and not fit.models[0].outcomes:
        with controls.line():
            if not is_curve:
                controls.choice(view, words("option_along"), numbers, along, with_input=len(numbers) > 20)
            button("peaks", lambda: Asked(peaks=True, **where()))
            button("steps", lambda: Asked(steps=True, **where()))
            button("limits", lambda: Asked(limits=True, **where()))
        with controls.line():
            button("area", lambda: Asked(area=(filled("start"), filled("finish")), **where()), "start", "finish")
        with controls.line():
            button("inverse", lambda: Asked(re.split(r"[\s;；、]+|,\s+", filled("reading")), **where()), "reading")
            files.opens(view, "readings", controls.button(words("app_open_readings"), icon="folder_open"))
        if not is_curve:
            texts.note(words("app_along_help"))
        files.state(view, "readings")

        def of_file() -> tuple[Slot | None, str | None, float]:
            slot = workspace.accepted("readings")
            return slot, None if is_curve else along.get(), profiler.request(view, fit.models).level

        view.part(of_file, partial(_readings, view, fit), "readings")

    def at_level() -> list[Asked]:
        return [replace(each, level=profiler.request(view, fit.models).level) for each in asked.get()]

    def has_moved(own: Asked) -> bool:
        return own.along is not None and own.at != profile.held(point.get(), own.along)

    view.part(at_level, partial(_answers, view, fit, has_moved), "asked")


def _answers(view: View, fit: Fit, has_moved: Callable[[Asked], bool], asked: list[Asked]) -> None:
    words = view.words
    for number, own in reversed(list(enumerate(asked))):
        view.optional(partial(has_moved, own), lambda _: texts.cautions([words("app_moved")]))
        show = partial(texts.topics, words=words, level=own.level)
        view.later(("answer", number), (fit, own, words), partial(own.topics, fit.models, words), show, "answer")

    def content(path: Path) -> bytes:
        rows: list[list[Any]] = []
        for own in asked:
            topics = own.topics(fit.models, words)
            header, body = as_table(topics, words, own.level)
            rows += [[topics[0].title], header, *body, []] if header else body
        return spreadsheet.table_bytes(path, None, rows)

    if asked:
        with controls.line():
            controls.download(view, name := fit.file_name("answers.xlsx"), partial(content, Path(name)))
            controls.quiet_button(words("app_clear_answers"), partial(view.control(("asked", fit.columns)).put, ()))


def _readings(view: View, fit: Fit, key: tuple[Slot | None, str | None, float]) -> None:
    words, (slot, along, level) = view.words, key
    if slot is None:
        return
    file = slot.file
    controls.quiet_button(words("app_close_file"), partial(view.workspace.close, "readings"))
    if not files.is_for(view, "readings", fit):
        return

    def show(found: tuple[Table, Topic, readings.Rows]) -> None:
        table, topic, rows = found
        texts.reading(texts.about_reading(table, words))
        records = topic.records[:_SHOWN_ROWS]
        titles = marks.titles_of(table, np.searchsorted(table.rows, [each["row"] for each in records]), words)
        first = replace(topic, records=[{**each, "row": title} for each, title in zip(records, titles, strict=True)])
        texts.table(first.header(words), first.rows(words), page=10)
        texts.first_rows(_SHOWN_ROWS, len(topic.records), words)
        name = f"{stem(file.name)}-found.xlsx"
        controls.download(view, name, partial(spreadsheet.table_bytes, Path(name), *rows))

    view.later(
        "readings",
        (fit, key, words),
        partial(readings.solved, file, fit.models, {}, along, words, level),
        show,
        "answer",
    )
