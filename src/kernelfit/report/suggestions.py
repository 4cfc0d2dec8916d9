"""Suggested experiments as tables."""

from typing import Any

import numpy as np

from kernelfit.experiments.acquisition import pareto_front
from kernelfit.experiments.campaign import Campaign
from kernelfit.experiments.plan import Plan
from kernelfit.experiments.space import Space
from kernelfit.report.predictions import own_cells
from kernelfit.report.space_table import SPACE_COLUMNS, space_rows
from kernelfit.report.spreadsheet import as_plain_text
from kernelfit.tables.sheet import Sheet
from kernelfit.words import Words


def table(plan: Plan, words: Words) -> tuple[list[str], list[list[Any]]]:
    """Each recipe with its predictions, intervals and chances."""
    header, columns = list(plan.recipes), [values.tolist() for values in plan.recipes.values()]
    for name in _predicted(plan):
        outcome = plan.outcomes[name]
        header += [words("predicted_of", name=name), words("lower"), words("upper")]
        columns += [each.tolist() for each in (outcome.mean, outcome.lower, outcome.upper)]
    chances = _chances(plan, words)
    return [*header, *chances], [list(row) for row in zip(*columns, *chances.values(), strict=True)]


def shown_table(plan: Plan, words: Words) -> tuple[list[str], list[list[str]]]:
    """The same, short enough for a screen."""
    columns = [list(map(as_plain_text, values.tolist())) for values in plan.recipes.values()]
    for name in _predicted(plan):
        outcome = plan.outcomes[name]
        columns.append(list(map(_with_interval, outcome.mean, outcome.lower, outcome.upper)))
    chances = _chances(plan, words)
    # No model is as sure as 0% or 100% would say.
    columns += [
        ["<1%" if each < 0.005 else ">99%" if each > 0.995 else f"{each:.0%}" for each in own]
        for own in chances.values()
    ]
    header = [*plan.recipes, *(words("next_interval", name=name) for name in _predicted(plan)), *chances]
    return header, [list(row) for row in zip(*columns, strict=True)]


def _with_interval(mean: float, lower: float, upper: float) -> str:
    digits = int(np.clip(2 + np.log10(abs(mean) / (upper - lower + 1e-300) + 1), 3, 10))
    return f"{mean:.{digits}g} ({lower:.{digits}g} … {upper:.{digits}g})"


def _predicted(plan: Plan) -> list[str]:
    return plan.campaign.measured if plan.is_modelled else []


def _chances(plan: Plan, words: Words) -> dict[str, list[float]]:
    campaign = plan.campaign
    found = {
        words("chance_of", name=name, outcome=each): plan.outcomes[name].mean for name, each in campaign.wanted.items()
    }
    if plan.success is not None:
        found[words("next_success")] = plan.success
    if campaign.measured or len(found) > 1:
        n_aims = len(campaign.aims) if campaign.feasible.any() else 0
        found[words(("next_within", "next_chance", "next_front")[min(n_aims, 2)])] = plan.chance
    return {title: values.tolist() for title, values in found.items() if np.isfinite(values).all()}


def front(campaign: Campaign) -> list[int]:
    """The measured experiments that keep the limits, and that no other beats in every goal."""
    rows = np.flatnonzero(campaign.feasible)
    utilities = np.column_stack([campaign.utility(name)[rows] for name in campaign.aims])
    return sorted(rows[pareto_front(utilities)].tolist(), key=lambda row: campaign.results[campaign.aims[0]][row])


def pareto_table(plan: Plan) -> tuple[list[str], list[list[str]]]:
    campaign = plan.campaign
    columns = [*campaign.inputs.values(), *(campaign.results[name] for name in campaign.measured)]
    rows = [[as_plain_text(each[row].item()) for each in columns] for row in front(campaign)]
    return [*campaign.inputs, *campaign.measured], rows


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
