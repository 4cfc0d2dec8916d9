"""Plots along one input: curves with their readings, slopes and differences."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kernelfit.arrays import Array
from kernelfit.model import insight
from kernelfit.model.answers.difference import difference, shared_grid
from kernelfit.report.panels import dots, mark_suspects, shown_rows, validated_rows
from kernelfit.report.style import BLUE, INK, ORANGE, RED, SKY, colours, distinct, drawable, label_axis, plain
from kernelfit.report.subject import Curve, Subject
from kernelfit.report.verdict import target_label
from kernelfit.words import Words

_BELOW: dict[str, Any] = {"marker": "v", "markersize": 5, "markerfacecolor": "none", "markeredgewidth": 0.8}
_MARKERS, _LISTED_CURVES, _SLOPE_PLACES, _COMPARED, _MARKED_POINTS = "osD^vP", 24, 128, 8, 20
# As a share of the axis.
_LABEL_WIDTH = 0.045


def _looks(curves: Sequence[Curve]) -> list[tuple[str, str]]:
    return list(zip(colours(len(curves)), islice(cycle(_MARKERS), len(curves)), strict=True))


def _dots(n_rows: int, n_curves: int, colour: str, marker: str) -> dict[str, Any]:
    return dots(n_rows) if n_curves == 1 else {**dots(n_rows * n_curves, colour), "marker": marker}


def label_along(axes: Axes, curves: Sequence[Curve]) -> None:
    sites = np.concatenate([curve.section.sites for curve in curves])
    label_axis(axes.xaxis, curves[0].section.column, sites)


def fit(axes: Axes, curves: Sequence[Curve], words: Words, asked: Array | None = None) -> None:
    """Each curve is drawn on to any `asked` values that lie beyond its data."""
    column, is_lone, step = curves[0].section.column, len(curves) == 1, len(curves) // _LISTED_CURVES + 1
    labels = [label * (k % step == 0) for k, label in enumerate(distinct([each.caption for each in curves], 28))]
    for curve, label, (colour, marker) in zip(curves, labels, _looks(curves), strict=True):
        section, model = curve.section, curve.model
        rows, along = shown_rows(model, curve.rows, len(curves)), drawable(column, model.points[:, section.along])
        look = _dots(len(rows), len(curves), colour, marker)
        name = (
            words("measured") if len(rows) == model.n_rows else words("shown_rows", shown=len(rows), rows=model.n_rows)
        )
        for side, text, more in (
            (0, name, {}),
            (-1, words("bound_below"), _BELOW),
            (1, words("bound_above"), _BELOW | {"marker": "^"}),
        ):
            if len(own := rows[model.bound_sides[rows] == side]):
                axes.plot(along[own], model.measured[own], label=text * (is_lone or bool(side)), **look | more)
        grid = section.grid if asked is None else section.reaching(asked)
        predictive, x = section.on_grid if asked is None else section.predictive(grid), drawable(column, grid)
        # A label that starts with _ would be left out.
        axes.plot(
            x, predictive.mean, color=colour, linewidth=1.3, label=words("curve") if is_lone else label and f" {label}"
        )
        band: dict[str, Any] = {"color": SKY if is_lone else colour, "linewidth": 0, "zorder": 1}
        if is_lone and not model.outcomes:
            axes.fill_between(x, *predictive.interval(0.95), alpha=0.25, label=words("band"), **band)
        if len(curves) <= _LISTED_CURVES:
            ends = predictive.interval(0.95, noise=False)
            axes.fill_between(
                x, *ends, alpha=0.55 if is_lone else 0.2, label=words("curve_band") * (curve is curves[-1]), **band
            )
        mark_suspects(axes, np.intersect1d(model.suspect_places, curve.rows), along, model.measured, words)
    label_along(axes, curves)
    measured = np.concatenate([model.measured for model in dict.fromkeys(curve.model for curve in curves)])
    label_axis(
        axes.yaxis,
        curves[0].model.target,
        measured if measured.min() > 0 else None,
        target_label(curves[0].model, words),
    )
    if axes.get_yscale() == "log" and asked is None:
        axes.set_ylim(measured.min() / 2, measured.max() * 2)


def predicted(axes: Axes, curves: Sequence[Curve], points: Array, words: Words) -> None:
    """With the points that were asked for, and the interval of a new measurement at each."""
    asked = [points[curve.places_among(points), curve.section.along] for curve in curves]
    fit(axes, curves, words, everywhere if len(everywhere := np.concatenate(asked)) else None)
    is_marked = max(map(len, asked)) <= _MARKED_POINTS
    if not is_marked:
        span = drawable(curves[0].section.column, np.array([everywhere.min(), everywhere.max()]))
        axes.axvspan(*span, color=ORANGE, alpha=0.12, linewidth=0, zorder=0, label=words("predicted"))
    for curve, x in zip(curves, asked, strict=True):
        if is_marked and len(x):
            along, predictive = drawable(curve.section.column, x), curve.section.predictive(x)
            axes.vlines(along, *predictive.interval(0.95, not curve.model.outcomes), color=RED, linewidth=1.6, zorder=4)
            axes.plot(along, predictive.mean, "o", color=RED, markersize=5, zorder=5, label=words("predicted"))
    legend(axes)


def legend(axes: Axes) -> None:
    """Above the plot, with each label once."""
    named = {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    across = int(np.clip(110 // (max(len(label.encode()) for label in named) // 2 + 8), 3, 6))
    options: dict[str, Any] = {"fontsize": 8.5, "borderaxespad": 0.2, "columnspacing": 1.2}
    axes.legend(named.values(), named, loc="lower left", bbox_to_anchor=(0, 1), ncols=across, **options)


def answers(axes: Axes, subject: Subject) -> None:
    """On a lone curve, where each peak lies and each step sets in."""
    for curve in subject.sure_curves if len(subject.curves) == 1 else ():
        section = curve.section
        labelled: list[float] = []
        for peak in sorted(subject.peaks[curve], key=lambda each: -abs(each.height.value)):
            x, way = np.array([section.place(peak.position.value)]), np.sign(peak.height.value)
            share = np.interp(
                x[0], section.spaced(section.column.low, section.column.high, 101), np.linspace(0, 1, 101)
            )
            # The label of a lesser peak gives way.
            is_free = section.column.kind == "number" and all(abs(share - other) > _LABEL_WIDTH for other in labelled)
            labelled += [float(share)] if is_free else []
            text = section.column.show(x[0], 4) if is_free else "" if labelled else "▾" if way > 0 else "▴"
            point = drawable(section.column, x)[0], section.mean(x)[0]
            axes.annotate(
                text, point, (0, 9 * way), textcoords="offset points", ha="center", va="center", fontsize=8, color=BLUE
            )
        for step in subject.steps[curve]:
            x = drawable(section.column, np.array([section.place(step.onset.value)]))
            axes.axvline(x[0], color=ORANGE, linewidth=0.9, linestyle="--", label=subject.words("step_onset"))
        axes.margins(y=0.08)


def residuals(axes: Axes, curves: Sequence[Curve], words: Words) -> None:
    for curve, (colour, marker) in zip(curves, _looks(curves), strict=True):
        model = curve.model
        rows = shown_rows(model, np.intersect1d(validated_rows(model), curve.rows), len(curves))
        look = _dots(len(rows), len(curves), colour, marker)
        x = drawable(curve.section.column, model.points[rows, curve.section.along])
        axes.plot(x, model.measured[rows] - model.validation.mean[rows], **look)
    label_along(axes, curves)
    axes.axhline(0, color=BLUE, linewidth=1)
    axes.set(title=words("residuals"), ylabel=words("residual"))


def slopes(axes: Axes, curves: Sequence[Curve], words: Words) -> None:
    """Along a log axis, for each decade."""
    column, largest = curves[0].section.column, 0.0
    for curve, (colour, _) in zip(curves, _looks(curves), strict=True):
        section = curve.section
        x, mean, _ = section.outline
        scale, few = x * np.log(10) if section.is_logarithmic else 1.0, section.thinned(x, _SLOPE_PLACES)
        ends = insight.slope_band(
            curve.model.surface._replace(ensemble=section.ensemble), section.points(few), [section.along]
        )
        below, above = (np.interp(x, few, each[:, 0] - ends[0][:, 0]) for each in ends[2:])
        slope = np.gradient(mean, x)
        axes.plot(drawable(column, x), scale * slope, color=colour, linewidth=1.1)
        axes.fill_between(
            drawable(column, x),
            scale * (slope + below),
            scale * (slope + above),
            color=SKY if len(curves) == 1 else colour,
            alpha=0.4,
            linewidth=0,
        )
        largest = max(largest, float(np.abs(scale * slope).max()))
    if largest:
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, -2 * largest), min(high, 2 * largest))
    if np.prod(axes.get_ylim()) < 0:
        axes.axhline(0, color=INK, linewidth=0.6)
    label_along(axes, curves)
    unit = "decade" if curves[0].section.is_logarithmic else column.kind
    axes.set(title=words("slope_title"), ylabel=plain(words(f"slope_per_{unit}")))


def differences(axes: Axes, curves: Sequence[Curve], words: Words) -> None:
    """Each curve less the first."""
    first, column = curves[0], curves[0].section.column
    for curve, (colour, _) in list(zip(curves, _looks(curves), strict=True))[1:]:
        found = difference(curve.section, first.section, shared_grid(curve.section, first.section))
        axes.plot(x := drawable(column, found.x), found.mean, color=colour, linewidth=1.1)
        if len(curves) <= _COMPARED:
            axes.fill_between(x, found.lower, found.upper, color=colour, alpha=0.25, linewidth=0)
    axes.axhline(0, color=INK, linewidth=0.6)
    label_along(axes, curves)
    axes.set(title=words("difference_from", name=plain(first.caption, 24)), ylabel=words("answer_difference"))
