"""The fifth tab: each kernel's formula, shape and random functions, and its matrix on typed points."""

import base64
import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from nicegui import ui

from kernelfit.app.state.dials import Dial, dials_of, turned
from kernelfit.app.view import View
from kernelfit.app.widgets import controls, layers, sliders, texts
from kernelfit.app.widgets.charts import Chart, Drawing
from kernelfit.app.widgets.layers import Axis
from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.errors import InputError
from kernelfit.kernels import Family, Kernel
from kernelfit.kernels.parameters import Role
from kernelfit.report import explorer, spreadsheet
from kernelfit.report.style import colours, heat_colours
from kernelfit.tables.cells import typed_points
from kernelfit.words import Words

_MOST_POINTS, _REACH = 20, 100.0
_AMPLITUDE, _X = Dial("amplitude", 1.0, 0.01, 100.0), Column("x", "number", 0.0, 1.0)
_POINTS = ("(0,0), (1,1), (2,2), (3,3)", "(1,1), (2,2), (3,3), (4,4)", "linspace(0, 10, 10)")


def show(view: View) -> None:
    words, name = view.words, view.control("exhibit", "gaussian")
    labels = {own: words(f"choice_kernel_{own}") for own in explorer.EXHIBITS}
    controls.bound(view, ui.toggle(labels), name).props("no-caps unelevated").classes("border flex-wrap")
    view.part(name.get, partial(_exhibit, view))


def _kernel(family: Family, values: Mapping[Dial, float]) -> Kernel:
    amplitude = values.get(_AMPLITUDE, 1.0)
    return turned(family, values) if amplitude == 1 else amplitude * turned(family, values)


def _exhibit(view: View, name: str) -> None:
    words, family, values = view.words, explorer.EXHIBITS[name], view.control(("exhibit", name), {})
    points = view.control("points", _POINTS[0])
    with ui.element().classes("split"):
        with ui.element().classes("part"):
            sliders.kernel_dials(
                view, family, [*dials_of(family, [_X], _REACH), _AMPLITUDE], values, partial(_kernel, family)
            )
            controls.button(words("app_reset_usual"), partial(values.put, {}))
            for topic, text in list(explorer.guide(name, words).items())[1:]:
                texts.heading(topic, 3)
                ui.label(text)
        with ui.element().classes("part") as right:
            for formula in explorer.FORMULAS[name]:
                address = "data:image/svg+xml;base64," + base64.b64encode(explorer.typeset(formula)).decode()
                texts.picture(address, words(f"{name}_formula"), "formula max-w-full")
            with ui.element().classes("pair"):
                keys, first = ("explorer_shape", "explorer_draws"), _drawings(family, words, {})
                charts = [
                    Chart(
                        view,
                        (key, name),
                        words(key),
                        f"{name}-{key.removeprefix('explorer_')}.png",
                        drawing,
                        height=250,
                    )
                    for key, drawing in zip(keys, first, strict=True)
                ]
            texts.heading(words("explorer_matrix"), 3)
            controls.text(view, words("explorer_points"), points, "w-full")
            with controls.line():
                for text in _POINTS:
                    controls.quiet_button(text, partial(points.put, text))
            view.part(lambda: (values.get(), points.get()), lambda own: _matrix(view, family, *own))

    def draw(_: object, drawings: list[Drawing]) -> None:
        for chart, drawing in zip(charts, drawings, strict=True):
            chart.draw(drawing)

    view.follow(right, values.get, partial(_drawings, family, words), draw)


def _drawings(family: Family, words: Words, values: Mapping[Dial, float]) -> list[Drawing]:
    kernel, own = _kernel(family, values), turned(family, values)
    lengths = (each.value for each in own.parameters().values() if each.role in (Role.DISTANCE, Role.PERIOD))
    length = float(np.ravel(next(lengths, 1.0))[0])
    # The axis moves in tens, so that within each the change of shape can be seen.
    grid = explorer.GRID * 10.0 ** round(math.log10(length))
    x, (shape, label), draws = Axis("x", grid), explorer.shape(kernel, grid), explorer.draws(kernel, grid)
    lines = [
        layers.line(words("app_draw", number=k + 1), grid, curve, colour, 1.5)
        for k, (curve, colour) in enumerate(zip(draws, colours(len(draws)), strict=True))
    ]
    return [
        Drawing(x, Axis(label, np.append(shape, 0)), [layers.line(label, grid, shape)]),
        Drawing(x, Axis("f(x)", draws.ravel()), lines),
    ]


def _matrix(view: View, family: Family, values: Mapping[Dial, float], text: str) -> None:
    try:
        points = typed_points(text, _MOST_POINTS)
        matrix = _kernel(family, values)(points)
    except InputError as error:
        texts.cautions([error.say(view.words)])
        return
    labels = [", ".join(f"{value:.4g}" for value in point) for point in points]
    labels = [f"({label})" for label in labels] if len(points[0]) > 1 else labels
    with ui.element().classes("part matrix"):
        _heat_map(matrix, labels)
    name, rows = (
        f"{family.name()}-matrix.csv",
        [[label, *row] for label, row in zip(labels, matrix.tolist(), strict=True)],
    )
    controls.download(view, name, partial(spreadsheet.table_bytes, Path(name), ["", *labels], rows))


def _heat_map(matrix: Array, labels: list[str]) -> None:
    looks = iter(heat_colours(matrix))
    with ui.grid(columns=f"repeat({len(labels) + 1}, auto)").classes("gap-px"):
        for label in ("k(x, x′)", *labels):
            ui.label(label).classes("font-bold")
        for label, row in zip(labels, matrix.tolist(), strict=True):
            ui.label(label).classes("font-bold")
            for value, (fill, ink) in zip(row, looks, strict=False):
                ui.label(f"{value:.6g}").classes("entry").style(f"background: {fill}; color: {ink}")
