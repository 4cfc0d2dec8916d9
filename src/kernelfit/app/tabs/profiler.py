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
from kernelfit.app.widgets import controls, layers, plots, sliders, texts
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
Moment = tuple[Point, Request]


def _sets(fit: Fit, words: Words) -> dict[str, Sequence[Fitted]]:
    """Targets stand side by side. Samples, and the branches of a sweep, are chosen among."""
    first = fit.models[0]
    if first.findings.sample:
        return {each.label: [each] for each in fit.models}
    branches = {branch_label(part, words): [part] for part in first.parts} if len(fit.models) == 1 else {}
    return {words("app_both_branches"): fit.models, **branches}


def chosen(view: View, fit: Fit) -> Value:
    return view.control(("curve", fit), 0)


def request(view: View, fit: Fit) -> Request:
    """A specification is of one target."""
    limits = view.control(("limits", fit), (-math.inf, math.inf)).get()
    return Request(view.control("level", 0.95).get(), False, limits if any(map(math.isfinite, limits)) else None)


def has_limits(fit: Fit) -> bool:
    return len({each.target.name for each in fit.models}) == 1 and not fit.models[0].outcomes


def show(view: View, fit: Fit, below: Callable[[Profile, Value], object]) -> None:
    words, sets, number = view.words, _sets(fit, view.words), chosen(view, fit).get()
    texts.heading(words("app_profiler"))
    if len(sets) > 1:
        label = fit.models[0].findings.sample[0] if fit.models[0].findings.sample else words("branch")
        controls.choice(view, label, dict(enumerate(sets)), chosen(view, fit), "w-64")

    def build(profile: Profile) -> None:
        point = view.control(("point", fit), profile.start)
        with ui.element().classes("part profiler"):
            _Profiler(view, fit, profile, point)
        below(profile, point)

    view.later("profile", (fit, number), partial(Profile.of, list(sets.values())[number]), build)


class _Profiler:
    def __init__(self, view: View, fit: Fit, profile: Profile, point: Value) -> None:
        self.view, self.words, self.fit, self.profile, self.point = view, view.words, fit, profile, point
        self.plots: dict[tuple[int, int], ui.echart] = {}
        self.across = {j: _across(profile, j) for j in profile.leading}
        self.readouts = [self._readout(model) for model in profile.models]
        self._settings()
        names = [column.name for column in profile.columns]
        shown = view.control(("panels", fit), tuple(names[j] for j in profile.leading))
        if len(profile.leading) < len(profile.free):
            controls.choices(view, self.words("app_panels"), [names[j] for j in profile.free], shown, "w-full")
            texts.note(self.words("app_panels_help"))
        view.part(lambda: [j for j in profile.free if names[j] in shown.get()], self._panels)
        texts.note(
            self.words("app_profiler_help"), self.words("app_mixture_help") if profile.models[0].ties.mixtures else ""
        )

    def _readout(self, model: Fitted) -> tuple[ui.label, ui.label]:
        with controls.line().classes("verdict"):
            with ui.element().classes("grow").props("aria-live=polite"):
                value, remark = ui.label("…").classes("headline prediction"), texts.note("").classes("remark")
            for key, sign in (("app_go_highest", 1.0), ("app_go_lowest", -1.0)):
                controls.quiet_button(self.words(key), partial(self._go_to_best, model, sign))
        return value, remark

    async def _go_to_best(self, model: Fitted, sign: float) -> None:
        with self.view.workspace.reporting():
            self.point.put(
                await self.view.workspace.jobs.run("best", "answer", partial(self.profile.best, model, sign))
            )

    def _settings(self) -> None:
        view, words, target = self.view, self.words, self.profile.models[0].target
        limits = view.control(("limits", self.fit), (-math.inf, math.inf))

        def take(side: int, text: str) -> None:
            own = list(limits.get())
            own[side] = float(typed.value(target, text)[0]) if text.strip() else (-math.inf, math.inf)[side]
            limits.put(specification(*own) if any(map(math.isfinite, own)) else tuple(own))

        def text(side: int) -> str:
            return target.show(own, 12) if math.isfinite(own := limits.get()[side]) else ""

        with controls.line():
            controls.choice(
                view,
                words("option_level"),
                {each: f"{each:.0%}" for each in LEVELS},
                view.control("level", 0.95),
                "w-36",
            )
            for side, key in enumerate(("app_at_least", "app_at_most")) if has_limits(self.fit) else ():
                sliders.box(view, words(key), partial(text, side), partial(take, side)).classes("w-40", remove="w-full")
            controls.quiet_button(words("app_go_typical"), lambda: self.point.put(self.profile.start))

    def _panels(self, positions: list[int]) -> None:
        view, profile = self.view, self.profile
        self.plots, self.across = {}, {j: self.across.get(j) or _across(profile, j) for j in positions}
        with ui.element().classes("panels") as grid:
            for j in positions:
                with ui.element().classes("part panel dial"):
                    self._panel(j, 300 if len(positions) == 1 else 210 if len(profile.models) == 1 else 160)

        def moment() -> Moment:
            return self.point.get(), request(view, self.fit)

        def work(own: Moment, is_sketch: bool) -> list[Panels]:
            return profile.panels(own[0], positions, own[1], is_sketch)

        draw = partial(self._draw, positions)
        view.follow(grid, moment, partial(work, is_sketch=profile.is_slow), draw)
        if profile.is_slow:
            view.follow(grid, moment, partial(work, is_sketch=False), draw, _REST)

    def _panel(self, position: int, height: int) -> None:
        view, column, axis = self.view, self.profile.columns[position], self.across[position]
        value = Value(lambda: self.point.get().values[position], partial(self._move, position, False))
        stops = _stops(column, axis.is_log)

        def dragged(place: float | None) -> None:
            if place is not None:
                value.put(_rounded(column, float(np.clip(place / axis.scale, stops[0], stops[-1])), axis.is_log))

        for number, model in enumerate(self.profile.models):
            plot = self.plots[number, position] = ui.echart({}).style(f"height: {height}px")
            plot.props.update({"role": "img", "aria-label": f"{model.target.name} / {column.name}"})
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
        words, (point, asked) = self.words, moment
        for number, (model, (traces, there)) in enumerate(zip(self.profile.models, found, strict=True)):
            estimate = Estimate(there.mean.item(), there.lower.item(), there.upper.item())
            value, remark = self.readouts[number]
            value.text = f"{target_label(model, words)}: {cell_text(estimate, words)}"
            said = [words("app_chance_interval" if model.outcomes else "app_interval", level=asked.level)]
            said += [] if there.chance is None else [words("app_chance", chance=percent(float(there.chance[0])))]
            is_outside = there.beyond_range[0] or any(each[0] for each in there.unseen.values())
            remark.text = " ".join([*said, words("app_outside") if is_outside else ""])
            ends = np.array([model.target.low, model.target.high])
            up = plots.axis_of(model.target, model.measured, target_label(model, words))
            reach = [ends, *(each.mean for each in traces), there.lower, there.upper]
            up = replace(up, values=np.concatenate(reach), is_log=up.is_log and there.lower[0] > 0)
            for j, trace in zip(positions, traces, strict=True):
                across = replace(self.across[j], title="", values=trace.settings)
                drawn = _layers(trace, across, up, point.values[j], estimate.value, asked.specification)
                options = layers.chart_options(across, up, drawn, has_legend=False)
                options["grid"]["bottom"] = 24
                self.plots[number, j].options.update(options)


def _across(profile: Profile, position: int) -> Axis:
    model = profile.models[0]
    axis = plots.axis_of(profile.columns[position], model.points[:, position])
    return replace(axis, is_log=axis.is_log or position in model.findings.log_inputs)


def _rounded(column: Column, value: float, is_log: bool) -> float:
    """To a thousandth of the range, in round numbers."""
    digits = 0 if column.levels else 3 - math.ceil(math.log10(value if is_log else column.span))
    return round(value, digits) if column.levels else float(np.clip(round(value, digits), column.low, column.high))


def _stops(column: Column, is_log: bool) -> Array:
    if column.levels:
        return np.arange(float(len(column.levels)))
    even = (np.geomspace if is_log else np.linspace)(column.low, column.high, sliders.STOPS)
    return np.unique([column.low, column.high, *(_rounded(column, each, is_log) for each in even[1:-1].tolist())])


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
    ends, here = settings[[0, -1]], np.array([value])
    drawn += [layers.line("", ends, np.full(2, each), "#666", 1, True) for each in limits or () if math.isfinite(each)]
    drawn.append(layers.line("", np.repeat(here, 2), np.array(y.ends), RED, 1.5, True))
    return [*drawn, layers.dots("", here, np.array([height]), colour=RED, symbolSize=10, z=6)]
