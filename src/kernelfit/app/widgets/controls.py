"""Controls that show a value of the workspace, and change it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from nicegui import events, ui
from nicegui.elements.mixins.value_element import ValueElement

from kernelfit.app.view import Value, View

Control = TypeVar("Control", bound=ValueElement[Any])
Handler = Callable[[], Any]


def field_of(whole: Value, name: str) -> Value:
    """Of a frozen dataclass, or a named tuple."""

    def put(value: Any) -> Any:
        own = whole.get()
        return whole.put(own._replace(**{name: value}) if isinstance(own, tuple) else replace(own, **{name: value}))  # type: ignore[attr-defined]

    return Value(lambda: getattr(whole.get(), name), put)


def item_of(whole: Value, place: int) -> Value:
    """Of a tuple."""
    return Value(
        lambda: whole.get()[place], lambda item: whole.put((*whole.get()[:place], item, *whole.get()[place + 1 :]))
    )


def bound(view: View, control: Control, value: Value) -> Control:
    def changed(event: events.ValueChangeEventArguments[Any]) -> Any:
        return None if view.is_refreshing or event.value == value.get() else value.put(event.value)

    view.watch(control, value.get, control.set_value)
    return control.on_value_change(changed)


def text(view: View, label: str, value: Value, width: str = "w-36", example: str = "") -> ui.input:
    return bound(view, ui.input(label, placeholder=example or None), value).props("dense outlined").classes(width)


def choice(
    view: View, label: str, options: Mapping[Any, str] | Sequence[str], value: Value, width: str = "w-48", **more: Any
) -> ui.select:
    """A value that is not among the options shows as none."""
    listed = dict(options) if isinstance(options, Mapping) else {each: each for each in options}
    shown = Value(lambda: own if (own := value.get()) in listed else None, value.put)
    control = ui.select(listed, label=label or None, **more)
    return bound(view, control, shown).props("dense outlined options-dense").classes(width)


def choices(view: View, label: str, options: Sequence[str], value: Value, width: str = "w-64") -> ui.select:
    """Any number of them, as a tuple."""
    shown = Value(lambda: [each for each in value.get() if each in options], lambda own: value.put(tuple(own)))
    control = ui.select(list(options), label=label, multiple=True, with_input=len(options) > 20)
    return bound(view, control, shown).props("dense outlined options-dense use-chips").classes(width)


def switch(view: View, label: str, value: Value) -> ui.checkbox:
    return bound(view, ui.checkbox(label), value).props("dense")


def named(control: Control, name: str) -> Control:
    """For a screen reader, where the label is elsewhere."""
    control.props["aria-label"] = name
    return control


def main_button(label: str, action: Handler | None = None) -> ui.button:
    return ui.button(label, on_click=action).props("no-caps no-wrap unelevated size=17px")


def button(label: str, action: Handler | None = None, icon: str | None = None) -> ui.button:
    return ui.button(label, on_click=action, icon=icon).props("outline no-caps")


def quiet_button(label: str, action: Handler | None = None) -> ui.button:
    return ui.button(label, on_click=action).props("flat dense no-caps no-wrap").classes("px-2 shrink-0")


def download(view: View, name: str, make: Callable[[], bytes]) -> None:
    button(name, partial(view.workspace.download, name, make), "download")


def line() -> ui.element:
    return ui.element().classes("line")


@contextmanager
def folded(view: View, title: str, key: object, is_open: bool = False) -> Iterator[None]:
    expansion = bound(view, ui.expansion(title), view.control(("open", key), is_open))
    with expansion.props("dense switch-toggle-side").classes("w-full"), ui.element().classes("part"):
        yield


def on_demand(view: View, title: str, key: object, build: Handler) -> None:
    """Built only while it is open."""
    with folded(view, title, key):
        view.optional(view.control(("open", key), False).get, lambda _: build())
