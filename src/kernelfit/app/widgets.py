"""Charts, tables and sliders. The user's text reaches them only as values, never as markup."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from nicegui import ui

from kernelfit.app.playground import Dial
from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.model.fitted import Fitted
from kernelfit.model.predictive import PredictiveDistribution
from kernelfit.report.panels import is_curve
from kernelfit.report.style import BLUE, INK, SKY
from kernelfit.report.topic import Topic
from kernelfit.words import Words

Series = dict[str, Any]


def heading(text: str) -> None:
    ui.label(text).classes("text-lg font-bold mt-2")


def table(
    header: Sequence[str], rows: Sequence[Sequence[str]], marks: Sequence[Sequence[bool]] = (), page: int = 0
) -> None:
    columns = [{"name": f"c{j}", "field": f"c{j}", "label": title, "align": "left"} for j, title in enumerate(header)]
    records = [
        {
            "key": i,
            **{f"c{j}": cell for j, cell in enumerate(row)},
            "marked": [f"c{j}" for j, on in enumerate(marks[i] if marks else ()) if on],
        }
        for i, row in enumerate(rows)
    ]
    shown = (
        ui.table(columns=columns, rows=records, row_key="key", pagination=page or None)
        .props("dense flat bordered")
        .classes("w-full")
    )
    marked = "{'bg-orange-200 skipped': props.row.marked.includes(props.col.name)}"
    cell = '<q-td :props="props" :class="' + marked + '">{{ props.value }}</q-td>'
    shown.add_slot("body-cell", cell)


def topics(found: Sequence[Topic], words: Words) -> None:
    for topic in found:
        with ui.column().classes(f"w-full gap-1 topic-{topic.key}"):
            heading(topic.title)
            if topic.records:
                table(topic.header(words), topic.rows(words))
            ui.label(" ".join(topic.notes)).classes("text-sm text-gray-600")


def fit_chart(model: Fitted, words: Words, series: list[Series]) -> ui.echart:
    """The curve where there is one, or else predicted against measured."""
    name = model.target.name
    if is_curve(model):
        return chart(model.inputs[0], name, series)
    return chart(words("measured_of", name=name), words("predicted_of", name=name), series)


def chart(x: Column | str, y: str, series: list[Series], height: int = 380) -> ui.echart:
    dated = isinstance(x, Column) and x.kind == "date"
    axis = {"nameLocation": "middle", "scale": True, "axisLine": {"onZero": False}, "splitLine": {"show": False}}
    options = {
        "animation": False,
        "useUTC": True,
        "grid": {"left": 75, "right": 20, "top": 20, "bottom": 50},
        # Drawn as text, where the default would be HTML.
        "tooltip": {"renderMode": "richText", "formatter": "{b}"},
        "xAxis": {**axis, "type": "time" if dated else "value", "name": getattr(x, "name", x), "nameGap": 28},
        "yAxis": {**axis, "type": "value", "name": y, "nameGap": 55},
        "series": series,
    }
    return ui.echart(options).classes("w-full").style(f"height: {height}px")


def along(column: Column, values: Array) -> Array:
    """The chart counts time in milliseconds."""
    return values * 86_400_000 if column.kind == "date" else values


def line(x: Array, y: Array, colour: str = BLUE, width: float = 2) -> Series:
    style = {"color": colour, "width": width}
    return {
        "type": "line",
        "data": np.column_stack([x, y]).tolist(),
        "showSymbol": False,
        "silent": True,
        "lineStyle": style,
    }


def dots(x: Array, y: Array, names: Sequence[str] = (), colour: str = INK) -> Series:
    pairs = np.column_stack([x, y]).tolist()
    data = [{"value": pair, "name": name} for pair, name in zip(pairs, names, strict=True)] if names else pairs
    # Without names to show on hover, all the dots are drawn as one shape, which is much quicker.
    quick = {} if names else {"large": True, "largeThreshold": 100, "silent": True}
    return {
        "type": "scatter",
        "data": data,
        "symbolSize": 7 if len(pairs) < 150 else 4,
        "color": colour,
        "z": 5,
        **quick,
    }


def curve_with_band(x: Array, predictive: PredictiveDistribution) -> list[Series]:
    lower, upper = predictive.interval(0.95)
    return [line(x, lower, SKY, 1), line(x, upper, SKY, 1), line(x, predictive.mean)]


def against_measured(measured: Array) -> Series:
    ends = np.array([measured.min(), measured.max()])
    return line(ends, ends, width=1)


class Sliders:
    def __init__(self, dials: Sequence[Dial], words: Words, changed: Callable[[], Any]) -> None:
        self._dials, self._sliders = dials, {}
        for dial in dials:
            label = ui.label().classes("-mb-4")
            low, high, step = (
                (0, len(dial.choices) - 1, 1) if dial.choices else (math.log(dial.low), math.log(dial.high), 0)
            )
            slider = ui.slider(min=low, max=high, step=step, value=self._position(dial)).classes(f"dial-{dial.name}")

            def relabel(dial: Dial = dial, label: ui.label = label) -> None:
                label.text = f"{words(f'dial_{dial.name}')} = {self.values[dial.name]:.3g}"

            self._sliders[dial.name] = slider.on_value_change(relabel).on_value_change(changed)
            label.text = f"{words(f'dial_{dial.name}')} = {dial.value:.3g}"

    @property
    def values(self) -> dict[str, float]:
        positions = {dial: float(self._sliders[dial.name].value or 0) for dial in self._dials}
        return {dial.name: dial.choices[int(at)] if dial.choices else math.exp(at) for dial, at in positions.items()}

    def reset(self) -> None:
        for dial in self._dials:
            self._sliders[dial.name].value = self._position(dial)

    @staticmethod
    def _position(dial: Dial) -> float:
        return dial.choices.index(dial.value) if dial.choices else math.log(dial.value)
