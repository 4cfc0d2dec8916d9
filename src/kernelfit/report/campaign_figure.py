"""A campaign's figure: its progress or its Pareto front, and where the runs lie."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kernelfit.arrays import Array
from kernelfit.data.columns import encode
from kernelfit.experiments.campaign import Campaign
from kernelfit.experiments.choose import shares_of_ranges
from kernelfit.experiments.plan import Plan
from kernelfit.report import panels
from kernelfit.report.style import BLUE, INK, ORANGE, RED, house_style, plain
from kernelfit.report.suggestions import front
from kernelfit.words import Words

_MOST_LINES = 300
_FAILED: dict[str, Any] = {"marker": "x", "color": RED, "markersize": 6, "markeredgewidth": 1.5}


def figure(plan: Plan, words: Words) -> Figure:
    with house_style():
        drawn = Figure(figsize=(11, 4.4), layout="constrained")
        if not (plan.is_modelled and plan.campaign.measured):
            _recipes(drawn.subplots(), plan, words)
        else:
            left, right = drawn.subplots(1, 2, width_ratios=[2, 3])
            (_pareto if len(plan.campaign.aims) > 1 else _progress)(left, plan, words)
            _recipes(right, plan, words)
        # The first panel's mark stands for a label that both have.
        marks = {
            label: mark
            for axes in drawn.axes[::-1]
            for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        drawn.legend(marks.values(), marks, loc="outside lower center", ncols=len(marks))
    return drawn


def _measured(axes: Axes, campaign: Campaign, x: Array, y: Array, words: Words) -> None:
    broken = campaign.breaks_limit
    axes.plot(x[~broken], y[~broken], label=words("measured"), **panels.dots(len(x)))
    if broken.any():
        axes.plot(
            x[broken], y[broken], "o", color=RED, markerfacecolor="none", markersize=5, label=words("next_breaks")
        )


def _progress(axes: Axes, plan: Plan, words: Words) -> None:
    campaign = plan.campaign
    name = (campaign.aims or campaign.measured)[0]
    values, goal, outcome = campaign.results[name], campaign.goals[name], plan.outcomes[name]
    numbers = np.arange(1.0, len(values) + 1)
    _measured(axes, campaign, numbers, values, words)
    if len(failed := numbers[campaign.failed]):
        along_the_foot = {"transform": axes.get_xaxis_transform(), "linestyle": "", **_FAILED}
        axes.plot(failed, np.full(len(failed), 0.03), label=words("next_failures"), **along_the_foot)
        axes.set_ymargin(0.12)
    utility = np.where(campaign.feasible, goal.utility(values), -np.inf)
    records = np.flatnonzero(utility > np.maximum.accumulate(np.append(-np.inf, utility[:-1])))
    if len(records):
        axes.step(
            [*numbers[records], numbers[-1]],
            [*values[records], values[records[-1]]],
            where="post",
            color=BLUE,
            label=words("next_best"),
        )
    ahead = len(values) + 1 + np.arange(len(outcome.mean))
    axes.vlines(ahead, outcome.lower, outcome.upper, color=ORANGE)
    axes.plot(ahead, outcome.mean, "D", color=ORANGE, label=words("next_suggested"))
    axes.locator_params(axis="x", integer=True)
    axes.set(title=words("next_progress"), xlabel=words("next_experiment"), ylabel=plain(name))


def _pareto(axes: Axes, plan: Plan, words: Words) -> None:
    (first, second, *_), results, best = plan.campaign.aims, plan.campaign.results, front(plan.campaign)
    _measured(axes, plan.campaign, results[first], results[second], words)
    joined = "o-" if len(plan.campaign.aims) == 2 else "o"
    axes.plot(results[first][best], results[second][best], joined, color=BLUE, label=words("next_pareto"))
    axes.plot(plan.outcomes[first].mean, plan.outcomes[second].mean, "D", color=ORANGE, label=words("next_suggested"))
    axes.set(title=words("next_pareto"), xlabel=plain(first), ylabel=plain(second))


def _recipes(axes: Axes, plan: Plan, words: Words) -> None:
    """Parallel coordinates: a line for each recipe, across an axis for each input."""
    campaign, count = plan.campaign, len(plan.columns)

    def placed(points: Array) -> Array:
        return shares_of_ranges(plan.columns, plan.logged, points)

    tried, new = (encode(plan.columns, each, by_name=True, blanks=True) for each in (campaign.inputs, plan.recipes))
    missed = campaign.failed if campaign.measured else campaign.failed | campaign.breaks_limit
    lines: list[tuple[str, Array, dict[str, Any]]] = [
        ("measured", tried[~missed], {"marker": "o", "color": INK, "alpha": 0.25, "lw": 0.8, "ms": 2}),
        ("next_failures", tried[missed], _FAILED | {"alpha": 0.55, "lw": 0.8, "linestyle": ":"}),
        ("next_suggested", new, {"marker": "o", "color": ORANGE, "lw": 1.6, "ms": 5}),
    ]
    for key, points, look in lines:
        if len(points):
            axes.plot(placed(points[-_MOST_LINES:]).T, **look)[0].set_label(words(key))
    for place, column in enumerate(plan.columns):
        axes.axvline(place, color=INK, linewidth=0.5, zorder=0)
        middle = [(column.low * column.high) ** 0.5] if place in plan.logged else []
        for mark in range(0, len(column.levels), len(column.levels) // 12 + 1) or {column.low, *middle, column.high}:
            height = placed(np.where(np.arange(count) == place, mark, np.nan)[None])[0, place]
            axes.text(
                place + 0.04, height + 0.015, plain(column.show(mark, 2 if mark in middle else 4), 14), fontsize=8
            )
    axes.set_xticks(range(count), [plain(column.name, 18) for column in plan.columns], rotation=25 * (count > 5))
    axes.set(yticks=[], ylim=(-0.05, 1.1), xlim=(-0.3, count - 0.5), title=words("next_where"))
    axes.spines[["left", "bottom"]].set_visible(False)
