"""Suggested experiments as a table, a workbook to fill in, and a figure."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kernelfit.data.columns import encode
from kernelfit.experiments.acquisition import pareto_front
from kernelfit.experiments.plan import Plan
from kernelfit.experiments.space import Space
from kernelfit.report import panels
from kernelfit.report.predictions import own_cells
from kernelfit.report.space_table import SPACE_COLUMNS, space_rows
from kernelfit.report.spreadsheet import as_plain_text, new_book
from kernelfit.report.style import BLUE, INK, ORANGE, house_style, plain
from kernelfit.tables.sheet import Sheet
from kernelfit.words import Words

_MOST_LINES = 300


def table(plan: Plan, words: Words) -> tuple[list[str], list[list[Any]]]:
    """Each recipe with its predictions, intervals and chance."""
    header, columns = list(plan.recipes), [values.tolist() for values in plan.recipes.values()]
    if plan.is_modelled:
        for name, outcome in plan.outcomes.items():
            header += [words("predicted_of", name=name), words("lower"), words("upper")]
            columns += [each.tolist() for each in (outcome.mean, outcome.lower, outcome.upper)]
        header.append(words(("next_within", "next_chance", "next_front")[min(len(plan.campaign.aims), 2)]))
        columns.append(plan.chance.tolist())
    return header, [list(row) for row in zip(*columns, strict=True)]


def shown_table(plan: Plan, words: Words) -> tuple[list[str], list[list[str]]]:
    """The same, short enough for a screen."""
    header, rows = table(plan, words)
    count = len(plan.recipes)
    shown = [list(map(as_plain_text, row[:count])) for row in rows]
    if not plan.is_modelled:
        return header, shown
    for cells, row in zip(shown, rows, strict=True):
        for mean, lower, upper in np.reshape(row[count:-1], (-1, 3)):
            digits = int(np.clip(2 + np.log10(abs(mean) / (upper - lower + 1e-300) + 1), 3, 10))
            cells.append(f"{mean:.{digits}g} ({lower:.{digits}g} … {upper:.{digits}g})")
        cells.append(f"{row[-1]:.0%}")
    return [*header[:count], *(words("next_interval", name=name) for name in plan.outcomes), header[-1]], shown


def pareto_table(plan: Plan) -> tuple[list[str], list[list[str]]]:
    """The measured experiments that no other beats in every goal."""
    campaign = plan.campaign
    columns = [*campaign.inputs.values(), *campaign.results.values()]
    return [*campaign.inputs, *campaign.results], [
        [as_plain_text(each[row].item()) for each in columns] for row in _front(plan)
    ]


def to_fill_in(plan: Plan, sheet: Sheet | None) -> tuple[list[str], list[list[Any]]]:
    """The user's own table, with the suggestions as new rows whose results are empty."""
    names = [field.name for field in sheet.fields] if sheet else [*plan.recipes, *plan.outcomes]
    old = zip(*(own_cells(sheet, field) for field in sheet.fields), strict=True) if sheet else ()
    count = len(plan.chance)
    new = zip(*(plan.recipes[name].tolist() if name in plan.recipes else [None] * count for name in names), strict=True)
    unnamed = {field.name for field in sheet.fields if not field.heading.parts} if sheet and sheet.block.header else ()
    return ["" if name in unnamed else name for name in names], [list(row) for row in (*old, *new)]


def space_table(space: Space, words: Words) -> tuple[list[str], list[list[Any]]]:
    return [words(f"space_{key}") for key in SPACE_COLUMNS], space_rows(space)


def workbook_bytes(plan: Plan, sheet: Sheet | None, words: Words) -> bytes:
    """Predictions have their own sheet. Beside the data they would be read as inputs in the next round."""
    header, rows = to_fill_in(plan, sheet)
    with new_book(content := io.BytesIO()) as book:
        data, blank = (book.table(words("sheet_data"), header, rows), book.workbook.add_format({"bg_color": "#FFF2CC"}))
        for row in range(len(rows) - len(plan.chance) + 1, len(rows) + 1):
            for column in (place for place, name in enumerate(header) if name in plan.outcomes):
                data.write_blank(row, column, None, blank)
        book.table(words("sheet_suggestions"), *table(plan, words))
        if plan.space is not None:
            book.table(words("sheet_space"), *space_table(plan.space, words)).set_column(0, 0, 40)
    return content.getvalue()


def figure(plan: Plan, words: Words) -> Figure:
    with house_style():
        drawn = Figure(figsize=(11, 4.4), layout="constrained")
        if not plan.is_modelled:
            _recipes(drawn.subplots(), plan, words)
            return drawn
        left, right = drawn.subplots(1, 2, width_ratios=[2, 3])
        (_pareto if len(plan.campaign.aims) > 1 else _progress)(left, plan, words)
        drawn.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=3)
        _recipes(right, plan, words)
    return drawn


def _front(plan: Plan) -> list[int]:
    campaign = plan.campaign
    rows = np.flatnonzero(campaign.feasible)
    utilities = np.column_stack([campaign.goals[name].utility(campaign.results[name][rows]) for name in campaign.aims])
    return sorted(rows[pareto_front(utilities)].tolist(), key=lambda row: campaign.results[campaign.aims[0]][row])


def _progress(axes: Axes, plan: Plan, words: Words) -> None:
    campaign = plan.campaign
    name = (campaign.aims or list(campaign.goals))[0]
    values, goal, outcome = campaign.results[name], campaign.goals[name], plan.outcomes[name]
    numbers = np.arange(1, len(values) + 1)
    axes.plot(numbers, values, label=words("measured"), **panels.dots(len(values)))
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
    (first, second, *_), results, front = plan.campaign.aims, plan.campaign.results, _front(plan)
    axes.plot(results[first], results[second], label=words("measured"), **panels.dots(len(results[first])))
    joined = "o-" if len(plan.campaign.aims) == 2 else "o"
    axes.plot(results[first][front], results[second][front], joined, color=BLUE, label=words("next_pareto"))
    axes.plot(plan.outcomes[first].mean, plan.outcomes[second].mean, "D", color=ORANGE, label=words("next_suggested"))
    axes.set(title=words("next_pareto"), xlabel=plain(first), ylabel=plain(second))


def _recipes(axes: Axes, plan: Plan, words: Words) -> None:
    """Parallel coordinates: a line for each recipe, across an axis for each input."""
    lows, spans = np.array([(column.low, column.span or 1.0) for column in plan.columns]).T
    for frame, look in (
        (plan.campaign.inputs, {"color": INK, "alpha": 0.2, "lw": 0.8, "ms": 2}),
        (plan.recipes, {"color": ORANGE, "lw": 1.6, "ms": 5}),
    ):
        placed = (encode(plan.columns, frame, by_name=True, blanks=True)[-_MOST_LINES:] - lows) / spans
        if len(placed):
            axes.plot(placed.T, marker="o", **look)  # type: ignore[arg-type]
    for place, column in enumerate(plan.columns):
        axes.axvline(place, color=INK, linewidth=0.5, zorder=0)
        marks = list(range(0, len(column.levels), len(column.levels) // 12 + 1)) or {column.low, column.high}
        for mark in marks:
            axes.text(
                place + 0.04, (mark - lows[place]) / spans[place] + 0.015, plain(column.show(mark, 4), 14), fontsize=8
            )
    axes.set_xticks(
        range(len(lows)), [plain(column.name, 18) for column in plan.columns], rotation=25 * (len(lows) > 5)
    )
    axes.set(yticks=[], ylim=(-0.05, 1.1), xlim=(-0.3, len(lows) - 0.5), title=words("next_where"))
    axes.spines[["left", "bottom"]].set_visible(False)
