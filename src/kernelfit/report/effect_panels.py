"""Plots of how the prediction depends on the inputs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.contour import QuadContourSet

from kernelfit.arrays import Array
from kernelfit.model import insight
from kernelfit.model.answers.effects import Effect, settings_of
from kernelfit.model.answers.profiler import Profiler
from kernelfit.model.fitted import Fitted
from kernelfit.report.panels import dots, mark_suspects, shown_rows
from kernelfit.report.style import BLUE, INK, ORANGE, SKY, distinct, drawable, label_axis, label_levels, plain
from kernelfit.report.verdict import target_label
from kernelfit.words import Words

# A lone bar would otherwise be as thick as the plot is high.
_MOST_BARS, _FEWEST_PLACES = 8, 3


def effect(axes: Axes, model: Fitted, found: Effect) -> None:
    column = model.inputs[found.position]
    if column.levels:
        _by_level(axes, model, found.position, found.settings, found.mean, (found.lower, found.upper))
        return
    x, values = drawable(column, found.settings), model.points[:, found.position]
    axes.fill_between(x, found.lower, found.upper, color=SKY, alpha=0.4, linewidth=0)
    axes.plot(x, found.mean, color=BLUE)
    seen = drawable(column, values[shown_rows(model)[:500]])
    axes.plot(seen, np.full(len(seen), 0.02), "|", color=INK, alpha=0.3, transform=axes.get_xaxis_transform())
    label_axis(axes.xaxis, column, values)


def _by_level(
    axes: Axes, model: Fitted, position: int, codes: Array, mean: Array, ends: Sequence[Array], shift: float = 0.0
) -> None:
    x = np.arange(len(codes)) + shift
    axes.vlines(x, ends[0], ends[1], color=SKY, linewidth=2, zorder=1)
    axes.plot(x, mean, "D", color=BLUE, markersize=5)
    axes.set_xlim(-0.5, len(codes) - 0.5)
    label_levels(axes.xaxis, model.inputs[position], codes)


def levels(axes: Axes, model: Fitted, words: Words) -> None:
    """For a lone input of categories, in the order of their means."""
    codes = settings_of(model, 0, 0)
    codes = codes[np.argsort(model.mean(codes[:, None]), kind="stable")]
    predictive, rows = model.predictive(codes[:, None]), shown_rows(model)
    x = np.argsort(codes)[model.points[:, 0].astype(int)]
    axes.plot(x[rows], model.measured[rows], label=words("measured"), **dots(len(rows)))
    _by_level(axes, model, 0, codes, predictive.mean, predictive.interval(0.95, not model.outcomes), 0.15)
    axes.lines[-1].set_label(words("fitted"))
    axes.collections[-1].set_label(words("curve_band" if model.outcomes else "band"))
    mark_suspects(axes, model.suspect_places, x, model.measured, words)
    axes.set_ylabel(plain(target_label(model, words)))


def sizes(axes: Axes, model: Fitted, effects: Sequence[Effect], words: Words) -> None:
    """Each rise and fall of the leading inputs, as a bar with its interval."""
    counts = np.cumsum([len(each.changes) for each in effects])
    leading = effects[: int((counts <= _MOST_BARS).sum())]
    shown = [(model.inputs[each.position], change) for each in leading for change in each.changes]
    y, labels = -np.arange(len(shown)), []
    values, lower, upper = (
        np.array([(each.size.value, each.size.lower, each.size.upper) for _, each in shown]).reshape(-1, 3).T
    )
    axes.barh(y, values, 0.6, color=SKY)
    axes.hlines(y, lower, upper, color=INK, linewidth=1.2)
    axes.axvline(0, color=INK, linewidth=0.6)
    axes.set_ylim(0.5 - max(len(shown), _FEWEST_PLACES), 0.5)
    for name, (column, change) in zip(distinct([column.name for column, _ in shown], 22), shown, strict=True):
        start, end = distinct([column.show(each, 3) for each in change[:2]], 11)
        labels.append(f"{name}\n{start} → {end}")
    axes.set_yticks(y, labels, fontsize=7.5 if len(shown) < 7 else 6.5)
    axes.set(title=words("report_effects"), xlabel=words("change_of", name=plain(target_label(model, words), 26)))


def profile(axes: Axes, model: Fitted, point: Array, position: int) -> None:
    """The prediction as one input leaves the point, with the interval of a new measurement."""
    column, (trace,) = model.inputs[position], Profiler(model).traces(point, [position])
    settings, mean, ends = trace.settings, trace.mean, (trace.lower, trace.upper)
    if column.levels:
        order = np.argsort(mean, kind="stable")
        _by_level(axes, model, position, settings[order], mean[order], [end[order] for end in ends])
        x = np.flatnonzero(settings[order] == point[position])
    else:
        axes.fill_between(along := drawable(column, settings), *ends, color=SKY, alpha=0.3, linewidth=0)
        axes.plot(along, mean, color=BLUE)
        label_axis(axes.xaxis, column, model.points[:, position] if point[position] > 0 else None)
        x = drawable(column, point[[position]])
    axes.plot(x, model.mean(point[None]), "o", color=ORANGE, zorder=5)


def contour(axes: Axes, model: Fitted, first: int, second: int) -> QuadContourSet | QuadMesh:
    across, up = np.meshgrid(settings_of(model, first, 30), settings_of(model, second, 30))
    settings = np.column_stack([across.ravel(), up.ravel()])
    values = insight.average_effect(model.surface, [first, second], settings).reshape(across.shape)
    for parts, total, slack in model.ties.mixtures:
        # Two parts cannot take more than the whole.
        values[(across + up > total + slack) & (first in parts and second in parts)] = np.nan
    columns, rows = (model.inputs[first], model.inputs[second]), shown_rows(model)[:1000]
    surface = drawable(columns[0], across), drawable(columns[1], up), values
    stepped = any(column.kind == "category" for column in columns)
    drawn = axes.pcolormesh(*surface, cmap="viridis") if stepped else axes.contourf(*surface, levels=14, cmap="viridis")
    seen = drawable(columns[0], model.points[rows, first]), drawable(columns[1], model.points[rows, second])
    axes.plot(*seen, **{**dots(len(rows), "white"), "markeredgewidth": 0.4, "markeredgecolor": INK}, clip_on=False)
    label_axis(axes.xaxis, columns[0], model.points[:, first])
    label_axis(axes.yaxis, columns[1], model.points[:, second])
    return drawn
