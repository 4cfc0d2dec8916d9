"""The second tab: turn a kernel's parameters and watch the fit follow."""

import asyncio

import numpy as np
from nicegui import ui

from kernelfit.api import Model
from kernelfit.app import widgets
from kernelfit.app.playground import Playground
from kernelfit.app.session import Tab
from kernelfit.report import panels
from kernelfit.report.explorer import EXHIBITS
from kernelfit.report.style import BLUE

_CURVE_POINTS = 300


class PlayTab(Tab):
    _family = "gaussian"
    _busy = _stale = False

    async def show(self) -> None:
        words, model = self.words, self.session.model
        with self.panel.clear():
            if model is None:
                ui.label(words("app_fit_first"))
                return
        if (playground := await self.session.run(lambda: Playground(model, type(EXHIBITS[self._family])()))) is None:
            return
        self._model, self._playground = model, playground
        with self.panel.clear(), ui.row().classes("w-full no-wrap items-start"):
            with ui.column().classes("w-80 shrink-0 px-3"):
                ui.select(
                    list(EXHIBITS),
                    label=words("kernel"),
                    value=self._family,
                    on_change=lambda event: self._pick(event.value),
                ).classes("w-full")
                self._sliders = widgets.Sliders(playground.dials, words, self._follow)
                ui.button(words("app_reset"), on_click=self._sliders.reset).props("outline no-caps")
                self._error = ui.label().classes("text-lg font-bold error")
                self._kernel = ui.label().classes("font-mono text-xs break-all")
                ui.label(words("app_play_help", rows=len(playground.rows))).classes("text-gray-600")
            with ui.column().classes("grow gap-0"):
                self._fit = widgets.fit_chart(model, words, [])
                self._coefficients = widgets.chart(words("index"), words("coefficient"), [], height=220)
        await self._follow()

    async def _pick(self, family: str) -> None:
        self._family = family
        await self.show()

    async def _follow(self) -> None:
        """A drag sends more positions than can be solved, so only the latest waits its turn."""
        self._stale = True
        if self._busy:
            return
        self._busy = True
        try:
            while self._stale:
                self._stale = False
                await self._draw(self._model, self._playground)
        finally:
            self._busy = False

    async def _draw(self, model: Model, playground: Playground) -> None:
        column, rows = model.inputs[0], playground.rows
        points = (
            np.linspace(column.low, column.high, _CURVE_POINTS)[:, None] if panels.is_curve(model) else model.points[:1]
        )
        view = await asyncio.to_thread(playground.view, self._sliders.values, points)
        if panels.is_curve(model):
            band = widgets.curve_with_band(widgets.along(column, points[:, 0]), view.curve)
            series = [*band, widgets.dots(widgets.along(column, model.points[rows, 0]), model.measured[rows])]
        else:
            series = [widgets.against_measured(model.measured[rows]), widgets.dots(model.measured[rows], view.held_out)]
        self._fit.options["series"] = series
        self._coefficients.options["series"] = [widgets.dots(rows + 1.0, view.coefficients, colour=BLUE)]
        self._error.text, self._kernel.text = (f"{self.words('rank_rmse')}: {view.rmse:.4g}", f"{view.kernel:.4g}")
