"""The fourth tab: the kernel explorer."""

import numpy as np
from nicegui import ui

from kernelfit.app import widgets
from kernelfit.app.playground import dials_of, turned
from kernelfit.app.session import Tab
from kernelfit.arrays import Array
from kernelfit.errors import InputError
from kernelfit.report import explorer
from kernelfit.report.style import BLUE, GREEN, ORANGE, heat_colours
from kernelfit.tables.cells import typed_points

_MOST_POINTS = 12


class ExplorerTab(Tab):
    _name, _typed = "gaussian", "0, 0; 1, 1; 2, 2; 3, 3"

    async def show(self) -> None:
        words = self.words
        with self.panel.clear():
            ui.toggle(list(explorer.EXHIBITS), value=self._name, on_change=lambda event: self._pick(event.value)).props(
                "no-caps"
            )
            with ui.row().classes("w-full no-wrap items-start"):
                with ui.column().classes("w-96 shrink-0 gap-2 pr-4"):
                    for topic, text in explorer.guide(self._name, words).items():
                        ui.label(topic).classes("font-bold -mb-2")
                        ui.label(text)
                    with ui.column().classes("w-full px-3"):
                        self._sliders = widgets.Sliders(dials_of(explorer.EXHIBITS[self._name]), words, self._draw)
                with ui.column().classes("grow gap-1"):
                    with ui.grid(columns=2).classes("w-full gap-0"):
                        widgets.heading(words("explorer_shape"))
                        widgets.heading(words("explorer_draws"))
                        self._shape, self._draws = (widgets.chart("x", label, [], height=250) for label in ("", "f(x)"))
                    widgets.heading(words("explorer_matrix"))
                    self._points = ui.input(words("explorer_points"), value=self._typed, on_change=self._draw).classes(
                        "w-full"
                    )
                    self._matrix = ui.column().classes("matrix")
        self._draw()

    async def _pick(self, name: str) -> None:
        self._name = name
        await self.show()

    def _draw(self) -> None:
        kernel, self._typed = (turned(explorer.EXHIBITS[self._name], self._sliders.values), self._points.value or "")
        values, self._shape.options["yAxis"]["name"] = explorer.shape(kernel)
        self._shape.options["series"] = [widgets.line(explorer.GRID, values)]
        curves = zip(explorer.draws(kernel), (BLUE, ORANGE, GREEN), strict=True)
        self._draws.options["series"] = [widgets.line(explorer.GRID, curve, colour, 1.5) for curve, colour in curves]
        with self._matrix.clear():
            try:
                _heat_map(kernel(typed_points(self._typed, _MOST_POINTS)))
            except InputError as error:
                ui.label(error.say(self.words))


def _heat_map(matrix: Array) -> None:
    with ui.grid(columns=len(matrix)).classes("gap-px"):
        for value, (fill, ink) in zip(np.ravel(matrix), heat_colours(matrix), strict=True):
            ui.label(f"{value:.4g}").classes("p-2 text-center font-mono text-xs").style(
                f"background: {fill}; color: {ink}"
            )
