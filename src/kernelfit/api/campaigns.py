"""The tables that suggestions need: experiments so far, candidates, a space, and what a workbook remembers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from kernelfit.data import labels
from kernelfit.data.columns import Column
from kernelfit.data.frames import Frame, kind_of, label
from kernelfit.errors import InputError
from kernelfit.experiments.campaign import Campaign
from kernelfit.experiments.goals import Goal
from kernelfit.experiments.results import Results, read_results
from kernelfit.experiments.space import Factor, Space
from kernelfit.report import last_round, left_out
from kernelfit.report.brief import Brief, brief_in
from kernelfit.report.campaign_book import Source
from kernelfit.report.space_table import SPACE_COLUMNS, space_in
from kernelfit.tables.blanks import taking_blanks
from kernelfit.tables.cells import Kind, as_text
from kernelfit.tables.fields import Field
from kernelfit.tables.file import File
from kernelfit.tables.grid import Grid
from kernelfit.tables.options import Options
from kernelfit.tables.sheet import NoRows, Sheet, Wanted, grids
from kernelfit.tables.table import Table, assemble, for_columns, points_only
from kernelfit.tables.usable import usable
from kernelfit.words import Remark, abridged

_MOST_NUMBERED_CATEGORIES, _LISTED = 10_000, 10


class Gathered(NamedTuple):
    campaign: Campaign
    table: Table | None
    where: Frame | Space | None
    candidates: Table | None
    source: Source


class Stored(NamedTuple):
    """What a campaign's workbook remembers, and the workbook with the options that read its data."""

    data: File | None
    brief: Brief
    sheets: Sequence[Grid] = ()

    @classmethod
    def of(cls, data: File | None) -> "Stored":
        if data is None or not data.is_workbook:
            return cls(data, Brief())
        brief = _stored_brief(sheets := list(grids(data.content, data.name, Options())))
        return cls(replace(data, options=_for_data(data.options, brief, sheets)), brief, sheets)

    def candidates(self) -> File | None:
        if self.data is None or not (title := self.brief.sheets.get("candidates")):
            return None
        if title not in (grid.sheet for grid in self.sheets):
            raise InputError("candidates_gone", name=title)
        return replace(self.data, options=replace(self.data.options, sheet=title, range=None, header=None))

    def space(self) -> tuple[Space, str] | None:
        """And the title of its sheet."""
        return _own_space(self.sheets, self.brief.sheets.get("space"))


def gather(
    data: File | None, said: Brief, candidates: File | None, where: Space | None, places: Sequence[str | int] = ()
) -> Gathered:
    """What was not said is taken from the data's own workbook. So is a space or candidates, if neither is given.

    The rows and cells at `places` are left out.
    """
    stored, is_stated, remarks = Stored.of(data), bool(candidates or where), []
    if not (brief := said.over(stored.brief)).goals:
        raise InputError("no_goal")
    offered = listing.sheet() if (listing := candidates if is_stated else stored.candidates()) else None
    if not (is_stated or offered) and (found := stored.space()):
        where, brief = found[0], replace(brief, sheets={**brief.sheets, "space": found[1]})
        remarks.append(Remark("next_own_space"))
    if "brief" in brief.sheets:
        remarks.append(Remark("next_own_brief", sheet=brief.sheets["brief"]))
    inputs, sheet = said.inputs or (where.names if where else brief.inputs), None
    with suppress(NoRows):
        wanted = [*inputs, *(each for each, _ in brief.goals)]
        sheet = stored.data.sheet(wanted) if stored.data else None
    inherited = (bool(each) and not is_stated for each in (where, offered))
    source = Source(brief, sheet, data.content if data else b"", offered, *inherited)
    if sheet is None:
        listed = points_only(offered.with_categories(brief.categories), inputs) if offered else None
        campaign = _empty_campaign(list(listed.inputs) if listed else where.names if where else [], brief.goals)
        return Gathered(campaign, None, listed.inputs if listed else where, listed, source)
    rows, lost = left_out.found(sheet, brief.left_out)
    remarks += [Remark("next_left_out_gone", text=text) for text in lost]
    campaign, table = read_campaign(sheet.leaving_out([*places, *rows]), replace(brief, inputs=inputs))
    rows = [skip.row for skip in table.skipped if skip.reason.key == "skip_left_out"]
    brief = replace(brief, left_out=left_out.described(sheet, [*campaign.inputs, *campaign.goals], rows))
    if where and len(where.factors) == len(campaign.inputs) and not said.inputs:
        # The space may name a column loosely, without its unit for instance.
        named = zip(where.factors, campaign.inputs, strict=True)
        where = replace(where, factors=tuple(replace(factor, name=own) for factor, own in named))
    if where:
        where = replace(where, factors=tuple(_as_spelt(each, campaign.inputs) for each in where.factors))
    columns = [replace(Column.of(*pair), blank_is_zero=brief.blank_is_zero) for pair in campaign.inputs.items()]
    listed = for_columns(offered, columns, by_name=True) if offered else None
    # A position would go stale as columns are added.
    goals = [(own, goal) for own, (_, goal) in zip(campaign.goals, brief.goals, strict=True)]
    brief = replace(brief, goals=goals, categories=[field.name for field in sheet.find(brief.categories)])
    spare = usable(table.sheet, table.sheet.find([*campaign.inputs, *campaign.goals]), 0)[0]
    if spare and not said.inputs:
        remarks.append(Remark("next_unused", names=abridged([field.name for field in spare], _LISTED)))
    for grid in (each for each in stored.sheets if each.sheet == brief.sheets.get("suggestions")):
        remarks += last_round.surprises(grid, campaign)
    table = replace(table, remarks=(*table.remarks, *remarks))
    return Gathered(
        campaign, table, listed.inputs if listed else where, listed, replace(source, brief=brief, sheet=table.sheet)
    )


def _stored_brief(sheets: Sequence[Grid]) -> Brief:
    for grid in sheets:
        if grid.n_rows and (found := brief_in(grid)):
            # A cell is read with its full-width forms made plain.
            titles = {labels.tidy(str(each.sheet)): str(each.sheet) for each in sheets}
            named = {job: titles.get(title, title) for job, title in found.sheets.items()}
            return replace(found, sheets={**named, "brief": str(grid.sheet)})
    return Brief()


def _for_data(options: Options, brief: Brief, sheets: Sequence[Grid]) -> Options:
    """What the workbook says of its data sheet holds unless another is named, or that one has been renamed."""
    if options.sheet is not None or brief.sheets.get("data") not in (grid.sheet for grid in sheets):
        return options
    stated = {key: value for key, value in asdict(options).items() if value is not None}
    return replace(Options.from_text({**brief.reading, "sheet": brief.sheets["data"]}), **stated)


def _own_space(sheets: Sequence[Grid], title: str | None) -> tuple[Space, str] | None:
    for grid in sorted(sheets, key=lambda grid: grid.sheet != title):
        if found := space_in(grid):
            return found, str(grid.sheet)
    return None


def read_space(file: File) -> Space:
    """From the first sheet that has the columns name, and low and high or choices."""
    if (found := _own_space(list(grids(file.content, file.name, Options())), None)) is None:
        raise InputError("no_space", path=file.name, columns=[Remark(f"space_{key}") for key in SPACE_COLUMNS])
    return found[0]


def _as_spelt(factor: Factor, inputs: Frame) -> Factor:
    """Choices that the data has, in the data's spelling."""
    if factor.name not in inputs or not (factor.is_text or kind_of(inputs[factor.name]) == "category"):
        return factor
    if not factor.is_text:
        if factor.count > _MOST_NUMBERED_CATEGORIES:
            raise InputError("space_category", name=factor.name)
        return Factor(factor.name, choices=tuple(map(label, factor.values(np.arange(factor.count)).tolist())))
    choices = list(map(str, factor.choices))
    meant = labels.matched(choices, map(str, np.unique(inputs[factor.name])))
    return replace(factor, choices=tuple(dict.fromkeys(meant.get(each, each) for each in choices)))


def read_campaign(sheet: Sheet, brief: Brief) -> tuple[Campaign, Table]:
    """A row that has its inputs but no result has failed or is waiting, and is not proposed again."""
    sheet = sheet.with_categories(brief.categories)
    found = sheet.find([*brief.inputs, *(name for name, _ in brief.goals)])
    inputs, results = found[: len(brief.inputs)], found[len(brief.inputs) :]
    if twice := next((field for field in found if found.count(field) > 1), None):
        raise InputError("column_twice", name=twice.name)
    # A run whose result was left out is not waiting for one.
    columns = {field.column for field in results}
    sheet = replace(sheet, left_out=frozenset((row, None if j in columns else j) for row, j in sheet.left_out))
    free, remarks = usable(sheet, found, 1, blanks=True)
    table = runs_in(sheet, inputs or free, brief.blank_is_zero, () if inputs else tuple(remarks))
    goals = {field.name: goal for field, (_, goal) in zip(results, brief.goals, strict=True)}
    read = {field.name: _results(table, field, goals[field.name]) for field in results}
    notes = (note for each in read.values() for note in each.notes)
    return Campaign.of(table.inputs, read, goals, table.rows), replace(table, remarks=(*table.remarks, *notes))


def runs_in(sheet: Sheet, inputs: list[Field], blank_is_zero: bool = False, remarks: tuple[Remark, ...] = ()) -> Table:
    """Every row that has inputs, whatever came of it."""
    return assemble(sheet, [taking_blanks(sheet, inputs, blank_is_zero), [], [], []], remarks)


def _results(table: Table, field: Field, goal: Goal) -> Results:
    """However many runs have failed, a column with a number in it is one of numbers."""
    reader, grid, rows = table.sheet.reader, table.sheet.grid, table.sheet.block.rows[table.kept]
    if field.objection is not None:
        raise field.objection
    if field.values.dtype.kind in "mM":
        raise InputError("column_not_numbers", name=field.name, example=field.values[field.readable][0])
    numeric = reader.with_bounds(reader.as_numbers(field) if field.is_text else field)
    numbers = np.where(numeric.readable, numeric.values, np.nan)[table.kept]
    cells = field.values[table.kept] if field.is_text else list(map(as_text, grid.fetch(field.column, rows)))
    texts = np.where(np.isfinite(numbers) | (grid.kinds[field.column, rows] == Kind.EMPTY), "", cells)
    found = read_results(field.name, numbers, texts, goal, lambda row: grid.address(rows[row], field.column))
    # The reader's own words for these speak of what only a fit does.
    notes = [note for note in numeric.notes if note.key != "read_bounds"]
    notes = [Remark("next_plus_minus", **note.values) if note.key == "read_plus_minus" else note for note in notes]
    if numeric.censored is not None:
        notes.append(Remark("next_bounds", name=field.name, count=np.count_nonzero(numeric.censored)))
    return found._replace(notes=(*notes, *found.notes))


def _empty_campaign(names: Sequence[str], goals: Sequence[tuple[Wanted, Goal]]) -> Campaign:
    nothing, named = np.empty(0), {str(name): goal for name, goal in goals}
    read = {name: Results(nothing, nothing > 0, goal.label or None) for name, goal in named.items()}
    return Campaign.of(dict.fromkeys(names, nothing), read, named, np.arange(0))
