"""One plot each, drawn on the axes that they are given."""

import re
from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.contour import QuadContourSet
from matplotlib.ticker import PercentFormatter
from scipy.special import betaincinv

from kernelfit.arrays import Array, Indices
from kernelfit.model import insight
from kernelfit.model.fitted import Fitted
from kernelfit.report.style import BLUE, INK, ORANGE, RED, SKY, drawable, label_axis, plain, spans_decades
from kernelfit.report.verdict import branch_label, target_label
from kernelfit.words import Words

# More points than this hide each other and slow the figure down.
_MOST_POINTS, _FEW_READINGS = 5000, 30
_CHANNEL = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*(?:-1)?\W*)")
_BELOW: dict[str, Any] = {"marker": "v", "markersize": 5, "markerfacecolor": "none", "markeredgewidth": 0.8}


def is_curve(model: Fitted) -> bool:
    return len(model.inputs) == 1 and model.inputs[0].kind != "category"


def curve_points(model: Fitted) -> Array:
    """Where to draw the curve of a one-input model: evenly, and more densely where the data is."""
    column, values = model.inputs[0], model.points[:: len(model.points) // 20_000 + 1, 0]
    count = int(np.clip(2 * len(values), 300, 1500))
    crowded = np.empty(0) if column.kind == "category" else np.quantile(values, np.linspace(0, 1, count // 2))
    return np.unique(np.concatenate([_settings(model, 0, count), crowded, _sharp_places(model)]))[:, None]


def _sharp_places(model: Fitted) -> Array:
    """The readings in the pieces of an adaptive kernel that hold few, so that no narrow line is cut short."""
    kernel = model.leader.kernel
    if (diffusion := kernel.core.diffusion) is None:
        return np.empty(0)
    pieces = np.searchsorted(diffusion.knots, kernel.embed(model.points)[:, 0])
    places = model.points[np.bincount(pieces)[pieces] <= _FEW_READINGS, 0]
    return places[:: len(places) // _MOST_POINTS + 1]


def curves_of(model: Fitted, words: Words) -> list[tuple[str, Fitted]]:
    """What to draw, each with its label: the branches of a sweep, or else the model itself."""
    return [(branch_label(part, words), part) for part in model.parts] or [(words("curve"), model)]


def shown_rows(model: Fitted, among: Indices | None = None) -> Indices:
    rows = np.arange(len(model.measured)) if among is None else among
    if len(rows) <= _MOST_POINTS:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, _MOST_POINTS, replace=False))


def dots(count: int, colour: str = INK) -> dict[str, Any]:
    size = float(np.clip(45 / np.sqrt(count + 1), 1.3, 4.5))
    return {"linestyle": "", "marker": "o", "markersize": size, "markeredgewidth": 0, "color": colour, "alpha": 0.8}


def fit(axes: Axes, model: Fitted, words: Words) -> None:
    column, rows = model.inputs[0], shown_rows(model)
    label = words("measured") if len(rows) == model.n_rows else words("shown_rows", shown=len(rows), rows=model.n_rows)
    for side, key, look in ((0, "", {}), (-1, "bound_below", _BELOW), (1, "bound_above", _BELOW | {"marker": "^"})):
        if len(own := rows[model.bound_sides[rows] == side]):
            x = drawable(column, model.points[own, 0])
            axes.plot(x, model.measured[own], label=words(key) if key else label, **dots(len(rows)) | look)
    for (name, curve), (line, shade) in zip(curves_of(model, words), ((BLUE, SKY), (ORANGE, ORANGE)), strict=False):
        points = curve_points(curve)
        predictive, x = curve.ensemble.predictive(points), drawable(column, points[:, 0])
        bands = (words("band"), words("curve_band")) if line == BLUE else ("", "")
        if column.kind == "category":
            axes.plot(x + 0.15, predictive.mean, "D", color=line, label=name)
            axes.vlines(x + 0.15, *predictive.interval(0.95), color=shade, zorder=1, label=bands[bool(model.outcomes)])
        else:
            axes.plot(x, predictive.mean, color=line, linewidth=1.3, label=plain(name))
            band: dict[str, Any] = {"color": shade, "linewidth": 0, "zorder": 1}
            if not model.outcomes:
                axes.fill_between(x, *predictive.interval(0.95), alpha=0.25, label=bands[0], **band)
            axes.fill_between(x, *predictive.interval(0.95, noise=False), alpha=0.55, label=bands[1], **band)
    _mark_suspects(axes, model, drawable(column, model.points[:, 0]), model.measured, words)
    _label_input(axes, model)
    axes.set_ylabel(plain(target_label(model, words)))
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4 if len(axes.get_legend_handles_labels()[0]) > 5 else 5,
        fontsize=8.5,
        borderaxespad=0.2,
        columnspacing=1.2,
    )


def parity(axes: Axes, model: Fitted, words: Words) -> None:
    if model.outcomes:
        reliability(axes, model, words)
        return
    held_out, rows = model.validation, _validated_rows(model)
    if len(rows) <= 300:
        axes.vlines(
            model.measured[rows], held_out.lower[rows], held_out.upper[rows], color=SKY, alpha=0.45, linewidth=0.8
        )
    axes.plot(model.measured[rows], held_out.mean[rows], **dots(len(rows)))
    middle = float(np.median(model.measured))
    axes.axline((middle, middle), slope=1, color=BLUE, linewidth=1)
    _mark_suspects(axes, model, model.measured, held_out.mean, words)
    if hits := list(model.findings.lone) if model.ensemble.hits else []:
        axes.plot(model.measured[hits], held_out.mean[hits], "o", color=ORANGE, mfc="none", ms=11, label=words("hit"))
    if model.suspect_places or hits:
        axes.legend()
    name = plain(model.target.name, 36)
    axes.set(title=words("parity"), xlabel=words("measured_of", name=name), ylabel=words("predicted_of", name=name))


def reliability(axes: Axes, model: Fitted, words: Words) -> None:
    """Rows in groups by their held-out chance, against how often the outcome came, with Jeffreys' 95% intervals."""
    chances = model.validation.mean
    groups = np.array_split(np.argsort(chances), int(np.clip(len(chances) // 20, 2, 10)))
    said, passes, counts = np.array(
        [(chances[rows].mean(), model.measured[rows].sum(), len(rows)) for rows in groups]
    ).T
    axes.vlines(said, *(betaincinv(passes + 0.5, counts - passes + 0.5, end) for end in (0.025, 0.975)), color=SKY)
    axes.plot(said, passes / counts, "o", color=INK)
    axes.axline((0, 0), slope=1, color=BLUE, linewidth=1)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), title=words("reliability"), ylabel=words("share_seen"))
    axes.set_xlabel(plain(target_label(model, words)))


def separation(axes: Axes, model: Fitted, words: Words) -> None:
    assert model.outcomes is not None
    chances = [model.validation.mean[model.measured == value] for value in (0, 1)]
    axes.hist(
        chances,
        np.linspace(0, 1, 11).tolist(),
        color=[ORANGE, BLUE],
        label=[plain(f" {each}", 20) for each in model.outcomes],
    )
    axes.legend(fontsize=8)
    axes.locator_params(axis="y", integer=True)
    axes.set(title=words("separation"), xlabel=plain(target_label(model, words)), ylabel=words("rows"))


def residuals(axes: Axes, model: Fitted, words: Words) -> None:
    rows, errors = _validated_rows(model), model.measured - model.validation.mean
    if len(model.inputs) == 1:
        axes.plot(drawable(model.inputs[0], model.points[rows, 0]), errors[rows], **dots(len(rows)))
        _label_input(axes, model)
    else:
        axes.plot(model.validation.mean[rows], errors[rows], **dots(len(rows)))
        axes.set_xlabel(words("predicted_of", name=plain(model.target.name, 36)))
    axes.axhline(0, color=BLUE, linewidth=1)
    axes.set(title=words("residuals"), ylabel=words("residual"))


def coefficients(axes: Axes, model: Fitted, words: Words) -> None:
    rows = shown_rows(model)
    values = model.coefficients_at(rows)
    if len(rows) <= 300:
        axes.vlines(rows + 1, 0, values, color=SKY, linewidth=0.8)
    axes.plot(rows + 1, values, **dots(len(rows), BLUE))
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.xaxis.get_major_locator().set_params(integer=True, nbins=6)  # type: ignore[call-arg]
    axes.set(title=words("coefficients"), xlabel=words("index") + " i", ylabel="$c_i$")


def _validated_rows(model: Fitted) -> Indices:
    counted = np.isfinite(model.validation.mean) & (model.bound_sides == 0)
    counted[model.suspect_places] = False
    return shown_rows(model, np.flatnonzero(counted))


def _mark_suspects(axes: Axes, model: Fitted, x: Any, y: Array, words: Words) -> None:
    if rows := model.suspect_places:
        axes.plot(x[rows], y[rows], "x", color=RED, markersize=7, markeredgewidth=1.8, label=words("suspect"))


def _label_input(axes: Axes, model: Fitted, position: int = 0) -> None:
    if spans_decades(model.inputs[position], model.points[:, position]):
        axes.set_xscale("log")
    label_axis(axes.xaxis, model.inputs[position])


def importance(axes: Axes, model: Fitted, words: Words) -> None:
    """Against wavelength, or whatever the headers count, with the mean spectrum behind it. Otherwise by column."""
    chosen, x, label = _channels(model, words)
    shares = np.array([model.importance[model.inputs[j].name] for j in chosen])
    edges = np.concatenate([[1.5 * x[0] - 0.5 * x[1]], (x[1:] + x[:-1]) / 2, [1.5 * x[-1] - 0.5 * x[-2]]])
    axes.stairs(shares, edges, color=BLUE, fill=True, linewidth=0.8, edgecolor=BLUE)
    if label != words("column_number"):
        mean = model.points[:, chosen].mean(axis=0)
        scaled = shares.max() * (mean - mean.min()) / (np.ptp(mean) or 1.0)
        axes.plot(x, scaled, color=INK, alpha=0.45, linewidth=0.9, label=words("mean_spectrum"))
        axes.legend(fontsize=8)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(title=words("report_importance"), xlabel=plain(label))


def _channels(model: Fitted, words: Words) -> tuple[list[int], Array, str]:
    """The inputs whose names differ only in a number that runs one way, if most do: their places, and that number."""
    named = {j: found for j, column in enumerate(model.inputs) if (found := _CHANNEL.fullmatch(column.name))}
    for form, count in Counter((found[1], found[3]) for found in named.values()).most_common(1):
        chosen = [j for j, found in named.items() if (found[1], found[3]) == form]
        x = np.array([float(named[j][2]) for j in chosen])
        is_ordered = (np.diff(x) > 0).all() or (np.diff(x) < 0).all()
        if 2 * count > len(model.inputs) and is_ordered and x.min() > 1:
            return chosen, x, " ".join(form).strip(" _.") or words("wavelength")
    return list(range(len(model.inputs))), np.arange(1.0, len(model.inputs) + 1), words("column_number")


def effect(axes: Axes, model: Fitted, position: int) -> None:
    column = model.inputs[position]
    settings = _settings(model, position, 40)
    values = insight.average_effect(model.surface, [position], settings[:, None])
    if column.kind == "category":
        axes.plot(settings, values, "D", color=BLUE)
    else:
        axes.plot(drawable(column, settings), values, color=BLUE)
        seen = drawable(column, model.points[shown_rows(model)[:500], position])
        axes.plot(seen, np.full(len(seen), 0.02), "|", color=INK, alpha=0.3, transform=axes.get_xaxis_transform())
    _label_input(axes, model, position)


def contour(axes: Axes, model: Fitted, first: int, second: int) -> QuadContourSet | QuadMesh:
    across, up = np.meshgrid(_settings(model, first, 30), _settings(model, second, 30))
    settings = np.column_stack([across.ravel(), up.ravel()])
    values = insight.average_effect(model.surface, [first, second], settings).reshape(across.shape)
    columns, rows = (model.inputs[first], model.inputs[second]), shown_rows(model)[:1000]
    surface = drawable(columns[0], across), drawable(columns[1], up), values
    stepped = any(column.kind == "category" for column in columns)
    drawn = axes.pcolormesh(*surface, cmap="viridis") if stepped else axes.contourf(*surface, levels=14, cmap="viridis")
    seen = drawable(columns[0], model.points[rows, first]), drawable(columns[1], model.points[rows, second])
    axes.plot(*seen, **{**dots(len(rows), "white"), "markeredgewidth": 0.4, "markeredgecolor": INK}, clip_on=False)
    _label_input(axes, model, first)
    if spans_decades(columns[1], model.points[:, second]):
        axes.set_yscale("log")
    label_axis(axes.yaxis, columns[1])
    return drawn


def _settings(model: Fitted, position: int, count: int) -> Array:
    column = model.inputs[position]
    if column.kind == "category":
        return np.arange(len(column.levels), dtype=np.float64)
    spacing = np.geomspace if spans_decades(column, model.points[:, position]) else np.linspace
    return np.asarray(spacing(column.low, column.high, count))
