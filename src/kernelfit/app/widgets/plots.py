"""What is drawn of a table before its fit, and of a fit."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kernelfit.app.state import marks
from kernelfit.app.state.fits import Fit
from kernelfit.app.state.marks import Marks
from kernelfit.app.state.roles import row_of
from kernelfit.app.widgets import layers
from kernelfit.app.widgets.charts import Drawing
from kernelfit.app.widgets.layers import Axis, Layer, Options
from kernelfit.arrays import Array, Mask
from kernelfit.data.columns import Column, spans_decades
from kernelfit.data.frames import is_blank
from kernelfit.report.panels import thinned
from kernelfit.report.style import BLUE, INK, RED, SKY, colours
from kernelfit.report.subject import Subject
from kernelfit.report.verdict import target_label
from kernelfit.tables.table import Table
from kernelfit.words import Words

_MOST_BANDS, _MOST_COLOURS = 24, 24
_CROSS = "path://M2 0L5 3L8 0L10 2L7 5L10 8L8 10L5 7L2 10L0 8L3 5L0 2Z"


class Cloud(NamedTuple):
    """Readings of one colour, at their places on a chart."""

    name: str
    colour: str
    marks: Marks
    x: Array
    y: Array


@dataclass(frozen=True, eq=False)
class Plot:
    """A drawing, but for which of its readings are left out just now."""

    x: Axis
    y: Axis
    clouds: Sequence[Cloud]
    others: Sequence[Layer] = ()

    @property
    def suspects(self) -> list[str]:
        return [cell for cloud in self.clouds for cell in cloud.marks.cells[cloud.marks.is_suspect]]

    def drawing(self, left_out: Collection[str | int], keeps_all: bool, words: Words) -> Drawing:
        """The layers are the same in number whatever is left out, so that the chart keeps its zoom."""
        found = []
        for name, colour, own, x, y in self.clouds:
            is_out = np.array([cell in left_out or row_of(cell) in left_out for cell in own.cells], dtype=bool)
            is_suspect = own.is_suspect & ~is_out & (not keeps_all)
            is_plain = ~is_out & ~is_suspect
            kinds: list[tuple[str, Mask, str, Options]] = [(name, is_plain & (own.sides == 0), colour, {})]
            kinds += [
                (
                    words(key),
                    is_plain & (own.sides == side),
                    colour,
                    {"symbol": "emptyTriangle", "symbolRotate": turn, "symbolSize": 9},
                )
                for key, side, turn in (("bound_below", -1, 180), ("bound_above", 1, 0))
            ]
            kinds.append((words("suspect"), is_suspect, RED, {"symbol": _CROSS, "symbolSize": 11, "z": 5}))
            kinds.append((words("app_left_out"), is_out, RED, {"symbol": "emptyCircle", "symbolSize": 10, "z": 5}))
            for label, is_own, tint, look in kinds:
                part = own.at(places := np.flatnonzero(is_own))
                found.append(
                    layers.dots(label, x[places], y[places], part.texts.tolist(), part.cells.tolist(), tint, **look)
                )
        return Drawing(self.x, self.y, [*found, *self.others])


def axis_of(column: Column, readings: Array, title: str = "", more: Sequence[Array] = ()) -> Axis:
    """Logarithmic if the readings span decades."""
    axis = Axis(title or column.name, readings, column)
    if spans_decades(column, readings):
        least = readings[readings > 0].min()
        return replace(axis, is_log=True, values=np.concatenate([readings, *(own[own >= least] for own in more)]))
    return replace(axis, values=np.concatenate([readings, *more]))


def _measured(shown: int, total: int, words: Words) -> str:
    return words("measured") if shown >= total else words("shown_rows", shown=shown, rows=total)


def of_table(table: Table, along: str, target: str, left_out: Sequence[str | int], words: Words) -> Plot:
    """Coloured by sample, or by a lone category."""
    every = np.flatnonzero(~is_blank(table.inputs[along]) & ~is_blank(table.targets[target]))
    rows = np.union1d(thinned(every), np.intersect1d(marks.left_out_rows(table, target, left_out), every))
    across, up = Column.of(along, table.inputs[along]), Column.of(target, table.targets[target])
    x, y = across.encode(table.inputs[along][rows]), up.encode(table.targets[target][rows])
    found = marks.of_rows(table, target, rows, x[:, None], y, words)
    texts = [own[rows] for name, own in table.inputs.items() if own.dtype.kind == "U" and name != along]
    clouds = [Cloud(_measured(len(rows), len(every), words), INK, found, x, y)]
    if len(texts) == 1 and len(levels := np.unique(texts[0]).tolist()) <= _MOST_COLOURS:
        places = [np.flatnonzero(texts[0] == level) for level in levels]
        clouds = [
            Cloud(level, colour, found.at(own), x[own], y[own])
            for level, colour, own in zip(levels, colours(len(levels)), places, strict=True)
        ]
    return Plot(axis_of(across, x), axis_of(up, y), clouds)


def of_fit(fit: Fit, subject: Subject, whole: Table | None, grids: Sequence[Array] = ()) -> tuple[Plot, Plot]:
    """The curves where there are any, or else predicted against measured. And the residuals."""
    words, model, curves = subject.words, subject.model, subject.curves
    of_model = {
        each: marks.of_model(fit, each, whole, words) for each in [curve.model for curve in curves] or subject.models
    }
    clouds, others = [], []
    for curve, colour in zip(curves, colours(len(curves)), strict=True):
        own = of_model[curve.model]
        own = own.at(curve.places_among(own.points))
        name = _measured(len(own.cells), curve.model.n_rows, words) if len(curves) == 1 else curve.caption
        clouds.append(
            Cloud(name, INK if len(curves) == 1 else colour, own, own.points[:, curve.section.along], own.measured)
        )
    for each, colour in zip(subject.models, colours(len(subject.models)), strict=True) if not curves else ():
        own, is_lone = of_model[each], len(subject.models) == 1
        name = _measured(len(own.cells), each.n_rows, words) if is_lone else each.label
        clouds.append(Cloud(name, INK if is_lone else colour, own, own.measured, own.expected))
    x, y = (np.concatenate([getattr(cloud, name) for cloud in clouds]) for name in "xy")
    if model.outcomes and not curves:
        return _of_outcomes(clouds, subject)
    if curves:
        others = _curve_layers(subject, grids or [curve.section.grid for curve in curves]) + _peak_labels(subject)
        across = axis_of(curves[0].section.column, x, more=[each.x for each in others])
        up = axis_of(model.target, y, target_label(model, words), [each.y for each in others])
    else:
        across = axis_of(model.target, x, words("measured_of", name=model.target.name), [y])
        up = replace(across, title=words("predicted_of", name=target_label(model, words)), values=np.append(x, y))
        others = [layers.diagonal(words("app_diagonal"), x)]
    misses = [
        cloud._replace(x=cloud.x if curves else cloud.y, y=cloud.marks.measured - cloud.marks.expected)
        for cloud in clouds
    ]
    along, sizes = across if curves else up, np.concatenate([[0.0], *(cloud.y for cloud in misses)])
    zero = layers.line(
        "", np.sort(along.finite[along.finite > 0] if along.is_log else along.finite)[[0, -1]], np.zeros(2), width=1
    )
    return Plot(across, up, clouds, others), Plot(along, Axis(words("residual"), sizes), misses, [zero])


def _of_outcomes(clouds: Sequence[Cloud], subject: Subject) -> tuple[Plot, Plot]:
    """Each row's outcome against the chance that it was given."""
    words, model = subject.words, subject.model
    assert model.outcomes is not None
    chance, levels = (
        Axis(target_label(model, words), np.array([0.0, 1.0])),
        (model.outcomes.other, model.outcomes.counted),
    )
    outcome = Axis(
        model.target.name, np.arange(2.0), Column(model.target.name, "category", 0.0, 1.0, tuple(map(str, levels)))
    )
    turned = [cloud._replace(x=cloud.y, y=cloud.x) for cloud in clouds]
    misses = [cloud._replace(y=cloud.y - cloud.x) for cloud in turned]
    return Plot(chance, outcome, turned), Plot(chance, Axis(words("residual"), np.array([-1.0, 1.0])), misses)


def _curve_layers(subject: Subject, grids: Sequence[Array]) -> list[Layer]:
    words, curves, found = subject.words, subject.curves, []
    for curve, x, colour in zip(curves, grids, colours(len(curves)), strict=True):
        section = curve.section
        predictive = section.on_grid if x is section.grid else section.predictive(x)
        found.append(layers.line(words("curve") if len(curves) == 1 else curve.caption, x, predictive.mean, colour))
        if len(curves) == 1 and not curve.model.outcomes:
            found.append(layers.band(words("band"), x, *predictive.interval(0.95), SKY, 0.25))
        if len(curves) <= _MOST_BANDS:
            look = (SKY, 0.55) if len(curves) == 1 else (colour, 0.22)
            found.append(layers.band(words("curve_band"), x, *predictive.interval(0.95, noise=False), *look))
    return found


def _peak_labels(subject: Subject) -> list[Layer]:
    found = []
    for curve in subject.sure_curves if len(subject.curves) == 1 else ():
        section = curve.section
        for peak in subject.peaks[curve] if section.column.kind == "number" else ():
            x = np.array([section.place(peak.position.value)])
            lower, upper = section.predictive(x).interval(0.95)
            side, edge = ("top", upper) if peak.height.value > 0 else ("bottom", lower)
            label = {
                "show": True,
                "position": side,
                "color": BLUE,
                "formatter": section.column.show(x[0], 4),
                "distance": 3,
            }
            found.append(layers.dots("", x, edge, label=label, symbolSize=0.1, labelLayout={"hideOverlap": True}))
    return found
