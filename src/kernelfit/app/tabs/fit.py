"""The first tab: a file, the roles of its columns, the choices about the model, and the fit."""

from functools import partial
from importlib.resources import files as resources

from nicegui import ui

from kernelfit.app.state import opening
from kernelfit.app.tabs import columns, model_form, outcome
from kernelfit.app.view import View
from kernelfit.app.widgets import controls, files, texts
from kernelfit.tables.file import File

_EXAMPLES = {
    "example_spectrum": "simulated-spectrum.csv",
    "example_calibration": "simulated-calibration.csv",
    "example_co2": "mauna-loa-co2.xlsx",
    "example_coating": "simulated-coating.csv",
}
_FEATURES = ("fit", "predict", "next")


def show(view: View) -> None:
    workspace = view.workspace
    view.part(lambda: workspace.setup is None and workspace.fit is None, partial(_opening, view))
    view.optional(lambda: workspace.setup and workspace.setup.sheet, lambda _: _table(view))
    view.optional(lambda: workspace.fit, partial(outcome.show, view), "outcome")


def _opening(view: View, is_empty: bool) -> None:
    words = view.words
    if not is_empty:
        with controls.line():
            files.opens(view, "data", controls.button(words("app_open"), icon="folder_open"))
            with ui.dropdown_button(words("app_examples"), auto_close=True).props("flat no-caps"):
                for key in _EXAMPLES:
                    ui.item(words(key), on_click=partial(_example, view, key))
        files.state(view, "data")
        return
    texts.heading(words("app_headline"), 1)
    ui.label(words("app_pitch")).classes("text-lg")
    with ui.element().classes("part drop"):
        files.opens(view, "data", controls.main_button(words("app_open")))
        texts.note(words("app_drop"))
    files.state(view, "data")
    with controls.line():
        ui.label(words("app_try"))
        for key in _EXAMPLES:
            controls.button(words(key), partial(_example, view, key))
    with ui.element().classes("features"):
        for key in _FEATURES:
            with ui.element():
                texts.heading(words(f"app_feature_{key}"))
                ui.label(words(f"app_feature_{key}_text"))
    texts.note(words("app_privacy"))


async def _example(view: View, key: str) -> None:
    """The simulated ones get their header in the user's language."""
    content = (resources("kernelfit") / "examples" / (name := _EXAMPLES[key])).read_bytes()
    if name.startswith("simulated"):
        content = b"\n".join([view.words(f"{key}_header").encode("utf-8-sig"), *content.splitlines()[1:]])
    await opening.offer(view.workspace, "data", File(name, content))


def _table(view: View) -> None:
    columns.show(view)
    model_form.show(view)
    with controls.line().classes("go"):
        controls.main_button(view.words("app_fit"), view.workspace.fit_table)
