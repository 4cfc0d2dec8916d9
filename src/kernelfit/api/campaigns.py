"""The tables that suggestions need: experiments so far, candidates, and a space."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kernelfit.data import labels
from kernelfit.data.columns import Column
from kernelfit.data.frames import Frame, kind_of, label
from kernelfit.errors import InputError
from kernelfit.experiments.goals import Goal
from kernelfit.experiments.plan import Campaign
from kernelfit.experiments.space import Factor, Space
from kernelfit.report.space_table import SPACE_COLUMNS, space_from_rows
from kernelfit.tables.blanks import taking_blanks
from kernelfit.tables.grid import Grid
from kernelfit.tables.options import Options
from kernelfit.tables.sheet import NoRows, Sheet, Wanted, grids, open_sheet, read_bytes
from kernelfit.tables.table import Table, assemble, for_columns, points_only, require_numbers, usable
from kernelfit.words import LANGUAGES, Remark, Words

_SYNONYMS = {"min": "low", "lower": "low", "max": "high", "upper": "high", "values": "choices", "変数": "name"}


class Stated(NamedTuple):
    """What the user said about the inputs."""

    categories: Sequence[Wanted] = ()
    blank_is_zero: bool = False


_NOTHING = Stated()


class Gathered(NamedTuple):
    campaign: Campaign
    table: Table | None
    where: Frame | Space | None
    candidates: Table | None


def gather(
    data: Path | None,
    options: Options,
    x: Sequence[Wanted],
    goals: Sequence[tuple[Wanted, Goal]],
    candidates: Path | None,
    space: Path | None,
    stated: Stated = _NOTHING,
) -> Gathered:
    """With neither candidates nor a space, a space in the data's own workbook serves."""
    if not goals:
        raise InputError("no_goal")
    if candidates and space:
        raise InputError("candidates_and_space")
    where, sheet, inherited = read_space(space) if space else None, None, None
    with suppress(NoRows):
        sheet = open_sheet(data, options, [*x, *(name for name, _ in goals)]) if data else None
    if data and data.suffix.lower() == ".xlsx" and not (candidates or space):
        where = inherited = read_space(data, required=False)
    offered = open_sheet(candidates, replace(options, sheet=None, range=None, header=None)) if candidates else None
    if sheet is None:
        listed = points_only(offered.with_categories(stated.categories), x) if offered else None
        names = list(listed.inputs) if listed else where.names if where else []
        return Gathered(_empty_campaign(names, goals), None, listed.inputs if listed else where, listed)
    campaign, table = read_campaign(sheet, x or (where.names if where else ()), goals, stated)
    if where and len(where.factors) == len(campaign.inputs) and not x:
        # The space may name a column loosely, without its unit for instance.
        where = replace(
            where, factors=tuple(replace(f, name=name) for f, name in zip(where.factors, campaign.inputs, strict=True))
        )
    if where:
        where = replace(where, factors=tuple(_as_spelt(each, campaign.inputs) for each in where.factors))
    if inherited:
        table = replace(table, remarks=(*table.remarks, Remark("next_own_space")))
    columns = [replace(Column.of(*pair), blank_is_zero=stated.blank_is_zero) for pair in campaign.inputs.items()]
    listed = for_columns(offered, columns, by_name=True) if offered else None
    return Gathered(campaign, table, listed.inputs if listed else where, listed)


def _as_spelt(factor: Factor, inputs: Frame) -> Factor:
    """Choices that the data has, in the data's spelling."""
    if factor.name not in inputs or not (factor.is_text or kind_of(inputs[factor.name]) == "category"):
        return factor
    if not factor.is_text:
        return Factor(
            factor.name, choices=tuple(map(label, factor.values(np.arange(min(factor.count, 10_000))).tolist()))
        )
    choices = list(map(str, factor.choices))
    meant = labels.matched(choices, map(str, np.unique(inputs[factor.name])))
    return replace(factor, choices=tuple(dict.fromkeys(meant.get(each, each) for each in choices)))


def read_campaign(
    sheet: Sheet, x: Sequence[Wanted], goals: Sequence[tuple[Wanted, Goal]], stated: Stated = _NOTHING
) -> tuple[Campaign, Table]:
    """A row that has its inputs but no number for a result was tried or is waiting, and is not proposed again."""
    sheet = sheet.with_categories(stated.categories)
    found = sheet.find([*x, *(name for name, _ in goals)])
    inputs, results = found[: len(x)], found[len(x) :]
    if twice := next((field for field in found if found.count(field) > 1), None):
        raise InputError("column_twice", name=twice.name)
    require_numbers(results)
    free, remarks = usable(sheet, found, 1, blanks=True)
    table = assemble(
        sheet,
        [taking_blanks(sheet, inputs or free, stated.blank_is_zero), [], [], []],
        () if inputs else tuple(remarks),
    )
    values, notes = {}, [note for field in results for note in field.notes]
    for field in results:
        numbers = field.values if field.readable.any() else np.zeros(len(field.values))
        values[field.name] = np.where(field.readable, numbers, np.nan)[table.kept]
        for row in sheet.block.rows[table.kept & ~field.readable]:
            if text := sheet.grid.texts(row, [field.column])[0]:
                notes.append(Remark("next_unreadable", cell=sheet.grid.address(row, field.column), text=text))
    named = {field.name: goal for field, (_, goal) in zip(results, goals, strict=True)}
    return Campaign(table.inputs, values, named), replace(table, remarks=(*table.remarks, *notes))


def _empty_campaign(names: Sequence[str], goals: Sequence[tuple[Wanted, Goal]]) -> Campaign:
    nothing = np.empty(0)
    return Campaign(
        dict.fromkeys(names, nothing),
        {str(name): nothing for name, _ in goals},
        {str(name): goal for name, goal in goals},
    )


def read_space(path: Path, required: bool = True) -> Space | None:
    """From the first sheet that has the columns name, and low and high or choices."""
    content = read_bytes(path)
    for grid in grids(content, str(path), Options()):
        if found := _space_in(grid):
            return found
    if required:
        raise InputError("no_space", path=path, columns=[Remark(f"space_{key}") for key in SPACE_COLUMNS])
    return None


def _space_in(grid: Grid) -> Space | None:
    keys = _SYNONYMS | {Words(language)(f"space_{key}").lower(): key for language in LANGUAGES for key in SPACE_COLUMNS}
    every = range(len(grid.kinds))
    for top in range(min(grid.n_rows, 20)):
        header = [keys.get(text.lower()) for text in grid.texts(top, every)]
        if "name" in header and ("choices" in header or {"low", "high"} <= set(header)):
            break
    else:
        return None
    rows = []
    for row in range(top + 1, grid.n_rows):
        stated: dict[str, Any] = {key: text for key, text in zip(header, grid.texts(row, every), strict=True) if key}
        # The name must keep the characters that the data's header has.
        rows.append({**stated, "name": " ".join(str(grid.fetch(header.index("name"), np.array([row]))[0]).split())})
    return space_from_rows(rows)
