"""A chart with its tools: log axes, zoom, and an image to take away."""

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from nicegui import ui

from kernelfit.app.view import View
from kernelfit.app.widgets import canvas, controls, texts
from kernelfit.app.widgets.canvas import Canvas
from kernelfit.app.widgets.layers import Axis, Layer, chart_options

# The zoom's own buttons are kept out of sight: ours can be reached by keyboard.
_ZOOMING = {
    "toolbox": {"top": -100, "showTitle": False, "feature": {"dataZoom": {"filterMode": "none"}}},
    # Disabled, or the wheel would no longer scroll the page. They still hold the zoom.
    "dataZoom": [{"type": "inside", "disabled": True, "filterMode": "none", f"{name}AxisIndex": 0} for name in "xy"],
}
_ZOOMS = {"app_zoom_in": ("zoom_in", 0.5), "app_zoom_out": ("zoom_out", 2), "app_zoom_reset": ("zoom_out_map", 1e15)}


class Drawing(NamedTuple):
    x: Axis
    y: Axis
    layers: Sequence[Layer]


class Chart:
    def __init__(
        self,
        view: View,
        key: Hashable,
        title: str,
        file_name: str,
        drawing: Drawing,
        clicked: Callable[[str], object] | None = None,
        height: int = 400,
    ) -> None:
        """`clicked` is given the cell of a reading. The axes of the first drawing say whether they start as log."""
        self._view, self._drawing = view, drawing
        self._logs = [view.control(("log", key, axis.title), axis.is_log) for axis in drawing[:2]]
        with ui.element().classes("part chart"):
            view.part(
                lambda: [each.get() for each in self._logs], partial(self._build, title, file_name, clicked, height)
            )

    def draw(self, drawing: Drawing) -> None:
        self._drawing = drawing
        canvas.draw({self._canvas: chart_options(*self._shown) | _ZOOMING})

    @property
    def _shown(self) -> Drawing:
        x, y, layers = self._drawing
        x, y = (
            replace(axis, is_log=axis.may_be_log and own.get()) for axis, own in zip((x, y), self._logs, strict=True)
        )
        return Drawing(x, y, layers)

    def _build(
        self, title: str, file_name: str, clicked: Callable[[str], object] | None, height: int, _: object
    ) -> None:
        words, shown = self._view.words, self._shown
        with controls.line() as tools:
            texts.heading(title, 3)
            ui.space()
        self._canvas = Canvas(title, height, chart_options(*shown) | _ZOOMING)
        plot = self._canvas.element
        plot.on("chart:rendered", js_handler=f"() => kernelfit.zoomByDragging({plot.id})")
        if clicked is not None:
            plot.on(
                "chart:click", lambda event: clicked(event.args), js_handler="e => e.data?.cell && emit(e.data.cell)"
            )
        with tools:
            for name, axis, is_log in zip("xy", (shown.x, shown.y), self._logs, strict=True):
                if axis.may_be_log:
                    controls.switch(self._view, words(f"app_log_{name}"), is_log).classes("help mr-2")
            for key, (icon, factor) in _ZOOMS.items():
                _tool(words(key), icon, f"kernelfit.zoom({plot.id}, {factor})")
            _tool(words("app_save_image"), "photo_camera", f"kernelfit.save({plot.id}, {json.dumps(file_name)})")
        dotted = [each for each in shown.layers if each.look["type"] == "scatter"]
        if hidden := sum(
            np.count_nonzero(shown.x.is_log & (each.x <= 0) | shown.y.is_log & (each.y <= 0)) for each in dotted
        ):
            texts.note(words("app_log_hides", count=hidden))


def _tool(label: str, icon: str, action: str) -> None:
    button = ui.button(icon=icon).props("flat dense round size=12px").on("click", js_handler=f"() => {action}")
    button.props.update({"aria-label": label, "title": label})
