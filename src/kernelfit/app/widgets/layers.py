"""Lines, bands and dots, and the axes that they are drawn on, in the terms of the chart library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.report.style import BLUE, INK, SKY, shortened

Options = dict[str, Any]

_MARGIN, _MILLISECONDS, _LONGEST_TITLE = 0.04, 86_400_000, 48
_LEGEND_MARKS: dict[str, Options] = {"custom": {"icon": "rect"}, "line": {"itemStyle": {"opacity": 0}}}
_DATES = {"year": "{yyyy}", "month": "{yyyy}-{MM}", "day": "{MM}-{dd}", "hour": "{HH}:{mm}", "minute": "{HH}:{mm}"}


@dataclass(frozen=True, eq=False)
class Axis:
    """It spans the `values`. The column says what kind they are of."""

    title: str
    values: Array
    column: Column | None = None
    is_log: bool = False

    @property
    def kind(self) -> str:
        return self.column.kind if self.column else "number"

    @property
    def finite(self) -> Array:
        return self.values[np.isfinite(self.values)]

    @property
    def may_be_log(self) -> bool:
        is_positive = 2 * int(np.count_nonzero(self.finite > 0)) > len(self.finite)
        return self.column is not None and self.kind == "number" and is_positive

    @property
    def scale(self) -> float:
        return _MILLISECONDS if self.kind == "date" else 1

    @property
    def ends(self) -> tuple[float, float]:
        values = np.log(self.finite[self.finite > 0]) if self.is_log else self.finite
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
        margin = _MARGIN * (high - low) or _MARGIN * abs(high) or 1.0
        low, high = low - margin, high + margin
        return (float(np.exp(low)), float(np.exp(high))) if self.is_log else (low, high)

    @property
    def has_short_ticks(self) -> bool:
        """Whether they have four digits or so, for which the usual margin has room."""
        low, high = self.ends
        return not self.is_log and high - low > 0.1 and max(-low, high) < min(1e4, 300 * (high - low))

    def options(self) -> Options:
        shared = {
            "name": shortened(self.title, _LONGEST_TITLE),
            "nameLocation": "middle",
            "nameGap": 26,
            "nameTextStyle": {"color": INK, "fontSize": 13},
            "axisLine": {"onZero": False, "show": True},
            "axisTick": {"show": True},
            "splitLine": {"show": False},
        }
        if self.column is not None and self.column.levels:
            levels = {
                "data": self.column.levels,
                "axisLabel": {"hideOverlap": True, "width": 90, "overflow": "truncate"},
            }
            return {**shared, "type": "category", **levels}
        low, high = self.ends
        formatter: dict[str, Options] = {"date": {"formatter": _DATES}, "time": {":formatter": "kernelfit.clock"}}
        # The ends are no round numbers.
        labels: Options = {"hideOverlap": True, "showMinLabel": False, "showMaxLabel": False, "color": "#444"}
        labels |= formatter.get(self.kind, {":formatter": "kernelfit.tick"})
        kind = "log" if self.is_log else "time" if self.kind == "date" else "value"
        found = {**shared, "type": kind, "min": low * self.scale, "max": high * self.scale, "axisLabel": labels}
        if self.is_log and high < 1e4 * low:
            # The library marks only whole decades.
            multiples = (1, 2, 5) if high > 10 * low else (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)
            ticks = np.outer(10 ** np.arange(np.floor(np.log10(low)), np.log10(high)), multiples).ravel()
            ticks = ticks[(ticks > low) & (ticks < high)]
            custom = {"customValues": (ticks if len(ticks) > 2 else _round_values(low, high)).tolist()}
            labels |= {**custom, "showMinLabel": None, "showMaxLabel": None}
            found["axisTick"] = {"show": True, **custom}
        return found


def _round_values(low: float, high: float) -> Array:
    ticks = np.asarray(MaxNLocator(5).tick_values(low, high))
    return np.asarray(ticks[(ticks > low) & (ticks < high)])


@dataclass(frozen=True, eq=False)
class Layer:
    """Layers of one name share an entry in the legend. Each point may have a text to show on hovering, and a cell."""

    name: str
    x: Array
    y: Array
    look: Options
    texts: Sequence[str] = ()
    cells: Sequence[str] = ()

    def options(self, x: Axis, y: Axis) -> Options:
        kind = self.look["type"]
        # On a log axis a band that reaches zero runs off the bottom.
        heights = np.maximum(self.y, y.ends[0] / 10) if y.is_log and kind != "scatter" else self.y
        pairs = np.column_stack([self.x * x.scale, heights * y.scale])
        # A line breaks where it has no value.
        is_shown = np.isfinite(pairs).all(axis=1) | (kind == "line")
        is_shown &= ~((pairs <= 0) & [x.is_log, y.is_log]).any(axis=1)
        data: Any = pairs[is_shown]
        if kind == "custom":
            payload = {"data": data, **self.look["itemStyle"]}
            return {**self.look, "name": self.name, "data": data[:1], "itemPayload": payload, "silent": True}
        if self.texts:
            points = zip(pairs.tolist(), self.texts, self.cells or [""] * len(pairs), is_shown, strict=True)
            data = tuple({"value": pair, "name": text, "cell": cell} for pair, text, cell, shown in points if shown)
        return {**self.look, "name": self.name, "data": data, "silent": not self.texts}


def line(name: str, x: Array, y: Array, colour: str = BLUE, width: float = 2, is_dashed: bool = False) -> Layer:
    style = {"color": colour, "width": width, "type": "dashed" if is_dashed else "solid"}
    return Layer(name, x, y, {"type": "line", "symbol": "none", "color": colour, "lineStyle": style, "z": 4})


def band(name: str, x: Array, lower: Array, upper: Array, colour: str = SKY, opacity: float = 0.3) -> Layer:
    """A polygon: out along one edge, and back along the other."""
    look = {"type": "custom", ":renderItem": "kernelfit.polygon", "clip": True, "z": 1}
    fill = {"itemStyle": {"color": colour, "opacity": opacity}}
    return Layer(name, np.append(x, x[::-1]), np.append(upper, lower[::-1]), look | fill)


def dots(
    name: str, x: Array, y: Array, texts: Sequence[str] = (), cells: Sequence[str] = (), colour: str = INK, **look: Any
) -> Layer:
    size = float(np.clip(70 / np.sqrt(len(x) + 1), 3.5, 8))
    # Dots with nothing to tell are drawn as one shape, which is much quicker.
    plain = {"type": "scatter", "symbolSize": size, "color": colour, "z": 3, "large": not texts, "largeThreshold": 100}
    return Layer(name, x, y, {**plain, "progressive": 0, **look}, texts, cells)


def diagonal(name: str, values: Array) -> Layer:
    ends = np.array([np.nanmin(values), np.nanmax(values)])
    return line(name, ends, ends, width=1)


def _plot_options(x: Axis, y: Axis, layers: Sequence[Layer], grid: Options, x_ticks: int, y_gap: int) -> Options:
    return {
        "animation": False,
        "useUTC": True,
        "textStyle": {"fontFamily": "system-ui, 'Yu Gothic UI', Meiryo, sans-serif"},
        "grid": {"right": 16, **grid},
        "xAxis": {**x.options(), "splitNumber": x_ticks},
        "yAxis": {**y.options(), "nameGap": y_gap},
        "series": [each.options(x, y) for each in layers],
    }


def chart_options(x: Axis, y: Axis, layers: Sequence[Layer]) -> Options:
    kinds: dict[str, str] = {}
    for each in layers:
        if each.name and len(each.x):
            kinds.setdefault(each.name, each.look["type"])
    legend = [{"name": name, **_LEGEND_MARKS.get(kind, {})} for name, kind in kinds.items()]
    return {
        **_plot_options(x, y, layers, {"left": 72, "top": 40, "bottom": 46}, x_ticks=8, y_gap=50),
        "legend": {"show": True, "type": "scroll", "top": 4, "left": 56, "itemWidth": 20, "data": legend},
        # Drawn as text, where the default would be HTML.
        "tooltip": {"renderMode": "richText", ":formatter": "point => point.name", "confine": True},
    }


def panel_options(x: Axis, y: Axis, layers: Sequence[Layer]) -> Options:
    """Bare, as a legend, a tooltip and fitting the plot to its labels each take time at every move."""
    unfitted = {"outerBoundsMode": "none"} if y.has_short_ticks else {}
    return _plot_options(x, y, layers, {"left": 60, "top": 10, "bottom": 24, **unfitted}, x_ticks=4, y_gap=40)
