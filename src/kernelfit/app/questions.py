"""The questions that need a number from the user: a reading, a range to integrate, or a specification."""

from collections.abc import Callable

from nicegui import ui

from kernelfit.app import widgets
from kernelfit.app.session import Session
from kernelfit.report import typed
from kernelfit.report.asking import Asked
from kernelfit.report.subject import Subject


def show(session: Session, subject: Subject) -> None:
    words, model = session.words, subject.model
    if model.outcomes:
        return

    def limit(text: str) -> float | None:
        return float(typed.value(model.target, text)[0]) if text else None

    def question(key: str, labels: list[str], asked: Callable[..., Asked]) -> None:
        async def answer() -> None:
            texts = [str(box.value).strip() for box in boxes]
            if (found := await session.run(lambda: asked(*texts).topics([model], words), "predict")) is not None:
                with shown.clear():
                    widgets.topics(found, words)

        with ui.row().classes(f"items-end ask-{key}"):
            boxes = [ui.input(words(label)).classes("w-40").on("keydown.enter", answer) for label in labels]
            ui.button(words(f"app_ask_{key}"), on_click=answer).props("outline no-caps")

    widgets.heading(words("app_ask"))
    if subject.curves:
        question("inverse", ["answer_reading"], lambda reading: Asked(readings=[reading]))
        question("area", ["answer_start", "answer_finish"], lambda start, end: Asked(area=(start, end)))
    question(
        "chance", ["app_at_least", "app_at_most"], lambda low, high: Asked(specification=(limit(low), limit(high)))
    )
    shown = ui.column().classes("w-full asked")
