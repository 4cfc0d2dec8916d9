"""Choosing a file, saying how it is to be read, and why it was refused."""

from dataclasses import replace
from functools import partial
from typing import Any

from nicegui import ui

from kernelfit.app.state import opening
from kernelfit.app.state.fits import Fit
from kernelfit.app.state.workspace import Slot
from kernelfit.app.view import Value, View
from kernelfit.app.widgets import controls, texts
from kernelfit.tables.options import DATE_ORDERS
from kernelfit.words import catalogue

_OF_ANY_FILE = {"header": (0, 1, 2, 3, 4), "decimal": (".", ","), "date_order": DATE_ORDERS}
_OF_TEXT = {
    "encoding": ("utf-8", "cp932", "euc_jp", "utf-16", "cp1252", "gb18030", "big5", "cp949"),
    "delimiter": (",", "tab", ";", "space", "|"),
}


def opens(view: View, purpose: str, button: ui.button) -> ui.button:
    """Only a press in the browser itself may open its file dialog."""
    return button.on("click", js_handler=f"() => kernelfit.pick({view.uploaders[purpose].id})")


def state(view: View, purpose: str) -> None:
    """Of the last file that was offered for the purpose."""
    view.part(lambda: view.workspace.slots.get(purpose), partial(_state, view, purpose), f"file-{purpose}")


def is_for(view: View, purpose: str, fit: Fit) -> bool:
    """A file with no header would suit any model, so it serves only for the columns that it was opened for."""
    slot = view.workspace.accepted(purpose)
    if slot is not None and slot.opened_for != fit.names:
        texts.cautions([view.words("app_other_fit", name=slot.file.name)])
        return False
    return True


def _state(view: View, purpose: str, slot: Slot | None) -> None:
    workspace, words = view.workspace, view.words

    def close() -> None:
        opening.dismiss(workspace, purpose)
        workspace.changed()

    if slot is None:
        return
    if slot.refusal is None:
        if slot.areas or len(slot.sheets) > 1:
            with controls.line():
                _places(view, purpose, slot)
        with controls.folded(view, words("app_reading"), ("reading", purpose)), controls.line():
            if not (slot.areas or len(slot.sheets) > 1):
                _places(view, purpose, slot)
            _formats(view, purpose, slot)
        return
    with ui.element().classes("part caution refusal").props("role=alert"):
        ui.label(words("app_refused", name=slot.file.name)).classes("font-bold")
        ui.label(slot.refusal.say(words))
        with controls.line():
            if not slot.refusal.key.startswith(("model_", "workbook_", "file_empty")):
                _places(view, purpose, slot)
                _formats(view, purpose, slot)
            controls.quiet_button(words("app_close"), close)


def _option(view: View, purpose: str, slot: Slot, name: str) -> Value:
    async def put(value: Any) -> None:
        # A range is one sheet's.
        changes: dict[str, Any] = {"range": None} if name == "sheet" else {}
        changes[name] = None if value == "" else value
        options = replace(slot.file.options, **changes)
        await opening.offer(view.workspace, purpose, replace(slot.file, options=options))

    return Value(lambda: "" if (own := getattr(slot.file.options, name)) is None else own, put)


def _places(view: View, purpose: str, slot: Slot) -> None:
    words = view.words
    automatic = {"": words("choice_auto")}
    if slot.sheets:
        titles = automatic | {each: each for each in slot.sheets}
        controls.choice(view, words("option_sheet"), titles, _option(view, purpose, slot, "sheet"))
    area = _option(view, purpose, slot, "range")
    if slot.areas:
        controls.choice(view, words("app_table"), automatic | {each: each for each in slot.areas}, area, "w-40")
    box = ui.input(words("option_range"), value=area.get(), placeholder="B3:D40").props("dense outlined")
    box.classes("w-32").on("change", lambda: area.put((box.value or "").strip()))


def _formats(view: View, purpose: str, slot: Slot) -> None:
    words = view.words
    for name, values in (_OF_ANY_FILE if slot.file.is_workbook else _OF_TEXT | _OF_ANY_FILE).items():
        labels = {each: words(key) if (key := f"choice_{name}_{each}") in catalogue() else str(each) for each in values}
        options = {"": words("choice_auto"), **labels}
        controls.choice(view, words(f"option_{name}"), options, _option(view, purpose, slot, name), "w-40")
