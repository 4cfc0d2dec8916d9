"""One panel for each input. Moving any input moves the prediction, and every other panel."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from nicegui import ui

from kernelfit.app.state.fits import Fit
from kernelfit.app.state.profile import Panels, Point, Profile
from kernelfit.app.view import Value, View
from kernelfit.app.widgets import canvas, controls, layers, plots, sliders, texts
from kernelfit.app.widgets.canvas import Canvas
from kernelfit.app.widgets.layers import Axis
from kernelfit.arguments import specification
from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.model.answers.profiler import Trace
from kernelfit.model.estimate import Estimate
from kernelfit.model.fitted import Fitted
from kernelfit.report import typed
from kernelfit.report.answers import percent
from kernelfit.report.predictions import Request
from kernelfit.report.style import BLUE, RED, SKY
from kernelfit.report.topic import cell_text
from kernelfit.report.verdict import branch_label, target_label
from kernelfit.words import Words

LEVELS = (0.8, 0.9, 0.95, 0.99)
# Seconds of rest after which sketched bands are replaced by exact ones.
_REST = 0.3
_ROOM = 0.25
Moment = tuple[Point, list[Request]]


def _sets(fit: Fit, words: Words) -> dict[str, Sequence[Fitted]]:
    """Targets stand side by side. Samples, and the branches of a sweep, are chosen among."""
    first = fit.models[0]
    if first.findings.sample:
        return {each.label: [each] for each in fit.models}
    branches = {branch_label(part, words): [part] for part in first.parts} if len(fit.models) == 1 else {}
    return {words("app_both_branches"): fit.models, **branches}


def chosen(view: View, fit: Fit) -> Value:
    return view.control(("curve", fit), 0)


def limits(view: View, model: Fitted) -> Value:
    return view.control(("limits", model.target.name), (-math.inf, math.inf))


def request(view: View, models: Sequence[Fitted]) -> Request:
    """A specification is of one target."""
    own = limits(view, models[0]).get()
    is_stated = is_one_target(models) and any(map(math.isfinite, own))
    return Request(view.control("level", 0.95).get(), False, own if is_stated else None)


def is_one_target(models: Sequence[Fitted]) -> bool:
    return len({each.target.name for each in models}) == 1 and not models[0].outcomes


def show(view: View, fit: Fit, below: Callable[[Profile, Value], object]) -> None:
    words, sets, number = view.words, _sets(fit, view.words), chosen(view, fit).get()
    texts.heading(words("app_profiler"))
    if len(sets) > 1:
        label = fit.models[0].findings.sample[0] if fit.models[0].findings.sample else words("branch")
        controls.choice(view, label, dict(enumerate(sets)), chosen(view, fit), "w-64")

    def build(profile: Profile) -> None:
        point = view.control(("point", fit.columns, tuple(each.levels for each in profile.columns)), profile.start)
        with ui.element().classes("part profiler"):
            _Profiler(view, fit, profile, point)
        below(profile, point)

    view.later("profile", (fit, number), partial(Profile.of, list(sets.values())[number]), build)


class _Profiler:
    def __init__(self, view: View, fit: Fit, profile: Profile, point: Value) -> None:
        self.view, self.words, self.fit, self.profile, self.point = view, view.words, fit, profile, point
        self.plots: dict[tuple[int, int], Canvas] = {}
        self.across: dict[int, Axis] = {}
        self.heights = [
            plots.axis_of(each.target, each.measured, target_label(each, self.words)) for each in profile.models
        ]
        self.readouts = [self._readout(model) for model in profile.models]
        self._settings()
        names = [column.name for column in profile.columns]
        shown = view.control(("panels", fit.columns), tuple(names[j] for j in profile.leading))
        if len(profile.leading) < len(profile.free):
            controls.choices(view, self.words("app_panels"), [names[j] for j in profile.free], shown, "w-full")
            texts.note(self.words("app_panels_help"))
        view.part(lambda: [j for j in profile.free if names[j] in shown.get()], self._panels)
        texts.note(
            self.words("app_profiler_help"), self.words("app_mixture_help") if profile.models[0].ties.mixtures else ""
        )

    def _readout(self, model: Fitted) -> tuple[ui.label, ui.label]:
        with controls.line().classes("verdict"):
            with ui.element().classes("readout").props("aria-live=polite"):
                value, remark = ui.label("…").classes("headline prediction"), texts.note("").classes("remark")
            for side in () if model.outcomes else (0, 1):
                self._limit(model, side)
            for key, sign in (("app_go_highest", 1.0), ("app_go_lowest", -1.0)):
                controls.quiet_button(self.words(key), partial(self._go_to_best, model, sign))
        return value, remark

    async def _go_to_best(self, model: Fitted, sign: float) -> None:
        with self.view.workspace.reporting():
            self.point.put(
                await self.view.workspace.jobs.run("best", "answer", partial(self.profile.best, model, sign))
            )

    def _limit(self, model: Fitted, side: int) -> None:
        stated, target = limits(self.view, model), model.target

        def take(text: str) -> None:
            own = list(stated.get())
            own[side] = float(typed.value(target, text)[0]) if text.strip() else (-math.inf, math.inf)[side]
            stated.put(specification(*own) if any(map(math.isfinite, own)) else tuple(own))

        def text() -> str:
            return target.show(own, 12) if math.isfinite(own := stated.get()[side]) else ""

        label = self.words(("app_at_least", "app_at_most")[side])
        sliders.box(self.view, label, text, take).classes("w-32", remove="w-full").props("bg-color=white")

    def _settings(self) -> None:
        levels = {each: f"{each:.0%}" for each in LEVELS}
        with controls.line():
            controls.choice(self.view, self.words("option_level"), levels, self.view.control("level", 0.95), "w-36")
            controls.quiet_button(self.words("app_go_typical"), lambda: self.point.put(self.profile.start))

    def _panels(self, positions: list[int]) -> None:
        view, profile = self.view, self.profile
        self.plots, self.across = {}, {j: self.across.get(j) or _across(profile, j) for j in positions}
        with ui.element().classes("panels") as grid:
            for j in positions:
                with ui.element().classes("part panel dial"):
                    self._panel(j, 300 if len(positions) == 1 else 210 if len(profile.models) == 1 else 160)

        def moment() -> Moment:
            return self.point.get(), [request(view, [each]) for each in profile.models]

        def work(own: Moment, is_sketch: bool) -> list[Panels]:
            return profile.panels(own[0], positions, own[1], is_sketch)

        draw = partial(self._draw, positions)
        view.follow(grid, moment, partial(work, is_sketch=profile.is_slow), draw)
        if profile.is_slow:
            view.follow(grid, moment, partial(work, is_sketch=False), draw, _REST)

    def _panel(self, position: int, height: int) -> None:
        view, column, axis = self.view, self.profile.columns[position], self.across[position]
        value = Value(lambda: self.point.get().values[position], partial(self._move, position, False))
        stops = _stops(column, axis)

        def dragged(place: float | None) -> None:
            if place is not None:
                value.put(_rounded(column, float(np.clip(place / axis.scale, stops[0], stops[-1])), axis.is_log))

        for number, model in enumerate(self.profile.models):
            self.plots[number, position] = Canvas(f"{model.target.name} / {column.name}", height)
            plot = self.plots[number, position].element
            for name in ("pointerdown", "pointermove"):
                handler = f"event => kernelfit.drag({plot.id}, event, emit)"
                plot.on(name, lambda event: dragged(event.args), js_handler=handler, throttle=0.02)
        if column.levels:
            controls.choice(view, column.name, dict(enumerate(column.levels)), value, "w-full")
            return
        sliders.slider(view, column.name, lambda: stops, value)

        def take(text: str) -> None:
            self._move(position, True, float(column.encode(typed.value(column, text))[0]))

        sliders.box(view, column.name, lambda: column.show(value.get()), take)

    def _move(self, position: int, is_typed: bool, value: float) -> None:
        self.point.put(self.profile.moved(self.point.get(), position, value, is_typed))

    def _draw(self, positions: list[int], moment: Moment, found: list[Panels]) -> None:
        words, (point, requests), drawings = self.words, moment, {}
        for number, (model, (traces, there)) in enumerate(zip(self.profile.models, found, strict=True)):
            estimate = Estimate(there.mean.item(), there.lower.item(), there.upper.item())
            (value, remark), asked = self.readouts[number], requests[number]
            value.text = f"{target_label(model, words)}: {cell_text(estimate, words)}"
            said = [words("app_chance_interval" if model.outcomes else "app_interval", level=asked.level)]
            said += [] if there.chance is None else [words("app_chance", chance=percent(float(there.chance[0])))]
            is_outside = there.beyond_range[0] or any(each[0] for each in there.unseen.values())
            remark.text = " ".join([*said, words("app_outside") if is_outside else ""])
            ends = np.array([model.target.low, model.target.high])
            up = self.heights[number]
            # A band that flares far past the data is cut off, or the curves would be squeezed flat.
            room = ends + _ROOM * model.target.span * np.array([-1, 1])
            bands = (np.append(each.lower, each.upper).clip(*room) for each in traces)
            reach = [ends, *(each.mean for each in traces), *(() if up.is_log else bands), there.lower, there.upper]
            up = replace(up, values=np.concatenate(reach), is_log=up.is_log and there.lower[0] > 0)
            for j, trace in zip(positions, traces, strict=True):
                across, here = self.across[j], point.values[j]
                across = replace(across, values=np.append(trace.settings[trace.settings >= across.values[0]], here))
                drawn = _layers(trace, across, up, here, estimate.value, asked.specification)
                drawings[self.plots[number, j]] = layers.panel_options(across, up, drawn)
        canvas.draw(drawings)


def _across(profile: Profile, position: int) -> Axis:
    """Its one value is the least that it shows, as a log axis cannot reach a blank at zero."""
    model, column = profile.models[0], profile.columns[position]
    is_log, values = model.is_logarithmic(position), model.points[:, position]
    return Axis("", np.array([values[values > 0].min() if is_log else column.low]), column, is_log)


def _rounded(column: Column, value: float, is_log: bool) -> float:
    """To a thousandth of the range, in round numbers."""
    if column.levels:
        return float(round(value))
    digits = 3 - math.ceil(math.log10((value if is_log else column.span) or 1.0))
    return float(np.clip(round(value, max(digits, 0) if column.kind == "date" else digits), column.low, column.high))


def _stops(column: Column, axis: Axis) -> Array:
    if column.levels:
        return np.arange(float(len(column.levels)))
    even = (np.geomspace if axis.is_log else np.linspace)(axis.values[0], column.high, sliders.STOPS)
    return np.unique([column.low, column.high, *(_rounded(column, each, axis.is_log) for each in even[:-1].tolist())])


def _layers(
    trace: Trace, x: Axis, y: Axis, value: float, height: float, limits: tuple[float, float] | None
) -> list[layers.Layer]:
    settings, mean, lower, upper = trace
    if x.kind == "category":
        bars = layers.Layer("", np.repeat(settings, 3), np.column_stack([lower, upper, mean * np.nan]).ravel(), {})
        drawn = [
            replace(bars, look={**layers.line("", settings, mean, SKY, 9).look, "z": 1}),
            layers.dots("", settings, mean, colour=BLUE),
        ]
    else:
        drawn = [layers.band("", settings, lower, upper), layers.line("", settings, mean)]
    ends, here = settings[[0, -1]] if x.kind == "category" else np.array(x.ends), np.array([value])
    drawn += [layers.line("", ends, np.full(2, each), "#666", 1, True) for each in limits or () if math.isfinite(each)]
    drawn.append(layers.line("", np.repeat(here, 2), np.array(y.ends), RED, 1.5, True))
    return [*drawn, layers.dots("", here, np.array([height]), colour=RED, symbolSize=10, z=6)]
