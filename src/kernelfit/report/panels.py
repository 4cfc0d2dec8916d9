"""Plots of how well a model fits, each drawn on the axes that it is given."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy.special import betaincinv

from kernelfit.arrays import Array, Indices
from kernelfit.model.fitted import Fitted
from kernelfit.report.style import BLUE, INK, ORANGE, RED, SKY, label_axis, plain, shortened
from kernelfit.report.verdict import target_label
from kernelfit.words import Words

# More points than this hide each other and slow the figure down.
_MOST_POINTS = 5000
_LONGEST_NAME = 36
_CHANNEL = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*(?:-1)?\W*)")


def shown_rows(model: Fitted, among: Indices | None = None, n_curves: int = 1) -> Indices:
    return thinned(np.arange(len(model.measured)) if among is None else among, n_curves)


def thinned(rows: Indices, n_curves: int = 1) -> Indices:
    most = max(_MOST_POINTS // n_curves, 100)
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def dots(count: int, colour: str = INK) -> dict[str, Any]:
    size = float(np.clip(45 / np.sqrt(count + 1), 1.3, 4.5))
    return {"linestyle": "", "marker": "o", "markersize": size, "markeredgewidth": 0, "color": colour, "alpha": 0.8}


def parity(axes: Axes, model: Fitted, words: Words) -> None:
    if model.outcomes:
        reliability(axes, model, words)
        return
    held_out, rows = model.validation, validated_rows(model)
    if len(rows) <= 300:
        axes.vlines(
            model.measured[rows], held_out.lower[rows], held_out.upper[rows], color=SKY, alpha=0.45, linewidth=0.8
        )
    axes.plot(model.measured[rows], held_out.mean[rows], **dots(len(rows)))
    ends = np.quantile(model.measured[rows] if len(rows) else model.measured, [0, 1])
    axes.plot(ends, ends, color=BLUE, linewidth=1)
    mark_suspects(axes, model.suspect_places, model.measured, held_out.mean, words)
    if hits := list(model.findings.lone) if model.ensemble.hits else []:
        axes.plot(model.measured[hits], held_out.mean[hits], "o", color=ORANGE, mfc="none", ms=11, label=words("hit"))
    if model.suspect_places or hits:
        axes.legend()
    axes.set_title(words("parity"))
    for axis, key in ((axes.xaxis, "measured_of"), (axes.yaxis, "predicted_of")):
        label_axis(
            axis, model.target, _if_positive(model), words(key, name=shortened(model.target.name, _LONGEST_NAME))
        )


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
    rows, expected = validated_rows(model), model.validation.mean
    axes.plot(expected[rows], model.measured[rows] - expected[rows], **dots(len(rows)))
    label_axis(
        axes.xaxis,
        model.target,
        _if_positive(model),
        words("predicted_of", name=shortened(model.target.name, _LONGEST_NAME)),
    )
    axes.axhline(0, color=BLUE, linewidth=1)
    axes.set(title=words("residuals"), ylabel=words("residual"))


def _if_positive(model: Fitted) -> Array | None:
    """The readings, if they and their predictions could go on a log axis."""
    return model.measured if min(model.measured.min(), np.nanmin(model.validation.mean)) > 0 else None


def coefficients(axes: Axes, model: Fitted, words: Words) -> None:
    rows = shown_rows(model)
    values = model.coefficients_at(rows)
    if len(rows) <= 300:
        axes.vlines(rows + 1, 0, values, color=SKY, linewidth=0.8)
    axes.plot(rows + 1, values, **dots(len(rows), BLUE))
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.xaxis.get_major_locator().set_params(integer=True, nbins=6)  # type: ignore[call-arg]
    axes.set(title=words("coefficients"), xlabel=words("index") + " i", ylabel="$c_i$")


def validated_rows(model: Fitted) -> Indices:
    counted = np.isfinite(model.validation.mean) & (model.bound_sides == 0)
    counted[model.suspect_places] = False
    return shown_rows(model, np.flatnonzero(counted))


def mark_suspects(axes: Axes, rows: Sequence[int] | Indices, x: Any, y: Array, words: Words) -> None:
    if len(rows):
        axes.plot(x[rows], y[rows], "x", color=RED, markersize=7, markeredgewidth=1.8, label=words("suspect"))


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
