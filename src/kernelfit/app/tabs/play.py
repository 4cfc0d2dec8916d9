"""The fourth tab: turn a kernel's parameters, and watch the fit follow."""

from functools import partial

from nicegui import ui

from kernelfit.app.state import marks
from kernelfit.app.state.dials import turned
from kernelfit.app.state.fits import Setup
from kernelfit.app.state.playground import Playground, Turned
from kernelfit.app.view import View
from kernelfit.app.widgets import controls, files, layers, plots, sliders, texts
from kernelfit.app.widgets.charts import Chart, Drawing
from kernelfit.app.widgets.layers import Axis
from kernelfit.report import verdict
from kernelfit.report.explorer import EXHIBITS
from kernelfit.report.style import BLUE
from kernelfit.tables.file import stem
from kernelfit.words import Words
from kernelfit.words.numbers import significant


def show(view: View) -> None:
    workspace = view.workspace
    view.part(
        lambda: workspace.setup and (workspace.setup.file, workspace.setup.roles),
        lambda _: _of_table(view, workspace.setup),
    )


def _of_table(view: View, setup: Setup | None) -> None:
    words = view.words
    if setup is None:
        ui.label(words("app_open_first"))
        files.opens(view, "data", controls.button(words("app_open"), icon="folder_open"))
        files.state(view, "data")
        return
    family, is_literal = view.control("play family", "gaussian"), view.control("play literal", False)
    target = view.control(("play target", setup.roles.y), 0)
    with controls.line():
        controls.choice(view, words("kernel"), {name: words(f"choice_kernel_{name}") for name in EXHIBITS}, family)
        if len(setup.roles.y) > 1 and setup.roles.by is None:
            controls.choice(view, words("choice_role_target"), dict(enumerate(map(str, setup.roles.y))), target)
        controls.switch(view, words("app_literal"), is_literal)

    def start(own: tuple[str, int, bool]) -> None:
        def work() -> tuple[Playground, Turned]:
            table = setup.table()
            playground = Playground.of(table, list(table.targets)[own[1]], type(EXHIBITS[own[0]])(), own[2])
            return playground, playground.turned({})

        key = setup.file, setup.roles, own
        view.later("play", key, work, lambda found: _playing(view, setup, own, *found), "fit")

    view.part(lambda: (family.get(), target.get(), is_literal.get()), start)


def _playing(view: View, setup: Setup, key: object, playground: Playground, first: Turned) -> None:
    words, model = view.words, playground.model
    # The same table and kernel learn the same values, and so have the same dials.
    values = view.control(("play", key, tuple(playground.dials)), {})
    told = marks.texts_of(playground.table, model.target.name, model.rows[playground.rows], words)

    with ui.element().classes("split"):
        with ui.element().classes("part") as side:
            sliders.kernel_dials(view, playground.family, playground.dials, values, partial(turned, playground.family))
            controls.button(words("app_reset"), partial(values.put, {}))
            error = ui.label().classes("headline error").props("aria-live=polite")
            texts.note(words("app_play_score"))
            texts.note(words("app_play_help", rows=len(playground.rows)), *verdict.traits(model, words))
            texts.cautions(verdict.cautions(model, words, playground.table.rows))
        with ui.element().classes("part"):
            name = stem(setup.file.name)
            title = words("report_fit" if playground.is_curve else "parity")
            with ui.element().classes("part play-chart"):
                fit = Chart(view, "play", title, f"{name}-play.png", _fit(playground, first, told, words), height=380)
            weights = _coefficients(playground, first, words)
            coefficients = Chart(
                view, "weights", words("coefficients"), f"{name}-coefficients.png", weights, height=220
            )

    def draw(_: object, found: Turned) -> None:
        fit.draw(_fit(playground, found, told, words))
        coefficients.draw(_coefficients(playground, found, words))
        error.text = f"{words('app_play_rmse')}: {significant(found.rmse, 4)}"

    view.follow(side, values.get, playground.turned, draw)


def _fit(playground: Playground, found: Turned, told: list[str], words: Words) -> Drawing:
    model, name = playground.model, playground.model.target.name
    measured = model.measured[playground.rows]
    # The axes stand still, or a wild curve would look tame.
    room = [measured.mean() + 1.25 * (measured - measured.mean())]
    if found.curve is None:
        x, y = (
            plots.axis_of(model.target, measured, words(key, name=name), room)
            for key in ("measured_of", "predicted_of")
        )
        dots = layers.dots(words("measured"), measured, found.held_out, told)
        return Drawing(x, y, [dots, layers.diagonal(words("app_diagonal"), measured)])
    places, (along, mean, lower, upper) = model.points[playground.rows, 0], found.curve
    drawn = [
        layers.dots(words("measured"), places, measured, told),
        layers.line(words("curve"), along, mean),
        layers.band(words("band"), along, lower, upper),
    ]
    return Drawing(plots.axis_of(model.inputs[0], places), plots.axis_of(model.target, measured, more=room), drawn)


def _coefficients(playground: Playground, found: Turned, words: Words) -> Drawing:
    numbers = playground.table.rows[playground.model.rows[playground.rows]].astype(float)
    dots = layers.dots(words("coefficient"), numbers, found.coefficients, colour=BLUE)
    return Drawing(Axis(words("row"), numbers), Axis(words("coefficient"), found.coefficients), [dots])
