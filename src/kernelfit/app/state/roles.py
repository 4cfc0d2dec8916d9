"""The roles of a table's columns: a first guess, and what each choice in the table does to them."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from kernelfit.api.campaigns import Stored
from kernelfit.data.labels import tidy
from kernelfit.errors import InputError
from kernelfit.report import left_out
from kernelfit.tables.roles import Roles
from kernelfit.tables.samples import COLUMNS, PAIRS
from kernelfit.tables.sheet import Sheet, Wanted
from kernelfit.tables.table import Table, TargetNeeded
from kernelfit.tables.usable import last_numbers, usable
from kernelfit.words import Remark, abridged

# In the order of the menu. "only_input" and "further_target" are ways to become an input or a target.
CHOICES = ("input", "only_input", "category", "target", "further_target", "sample", "error", "group", "unused")
_INPUTS, _LISTED = ("input", "category"), 10
# Each row that is left out is listed. For more, the table's own range is the way.
_MOST_IN_A_RANGE = 200


def layout_of(roles: Roles) -> str:
    """Empty for a plain table."""
    return str(roles.by) if roles.by in (PAIRS, COLUMNS) else ""


def by_column(roles: Roles) -> dict[str, str]:
    lone = {"group": roles.group, "sample": None if layout_of(roles) else roles.by}
    listed = {"input": roles.x, "category": roles.categories, "target": roles.y, "error": roles.errors}
    found = {str(name): role for role, names in listed.items() for name in names}
    return found | {str(name): role for role, name in lone.items() if name is not None}


def _with(roles: Roles, sheet: Sheet, assigned: Mapping[str, str]) -> Roles:
    """In the sheet's own order, which pairs each target with its errors."""

    def named(*wanted: str) -> tuple[str, ...]:
        return tuple(field.name for field in sheet.fields if assigned.get(field.name) in wanted)

    return replace(
        roles,
        x=named(*_INPUTS),
        y=named("target"),
        errors=named("error"),
        group=next(iter(named("group")), None),
        by=next(iter(named("sample")), layout_of(roles) or None),
        categories=named("category"),
    )


def assign(roles: Roles, sheet: Sheet, name: str, choice: str) -> tuple[Roles, list[Remark]]:
    """And a remark on each other column whose role has changed for it."""
    before = by_column(roles)
    others = {each: role for each, role in before.items() if each != name}
    displaced = {"only_input": _INPUTS, "group": ("group",), "sample": ("sample",)}.get(choice, ())
    changed = {each: "unused" for each, role in others.items() if role in displaced}
    if choice == "target" and not layout_of(roles):
        # Whoever has narrowed the table to one input wants another curve along it.
        is_one_curve = len(roles.x) == 1 and name not in roles.x
        changed = {each: "unused" if is_one_curve else "input" for each, role in others.items() if role == "target"}
    if choice == "only_input" and before.get(name) == "category":
        choice = "category"
    own = {"only_input": "input", "further_target": "target"}.get(choice, choice)
    remarks = [
        Remark(f"app_now_{role}", names=abridged([each for each in changed if changed[each] == role], _LISTED))
        for role in set(changed.values())
    ]
    return _with(roles, sheet, before | changed | {name: own}), remarks


def with_every_input(roles: Roles, sheet: Sheet) -> Roles:
    """All the columns that have no role, less sample names and row numbers."""
    taken = by_column(roles)
    free = usable(sheet, sheet.find(list(taken)), 0, blanks=True)[0]
    return _with(roles, sheet, {field.name: "input" for field in free} | taken)


def laid_out(sheet: Sheet, layout: str) -> tuple[Roles, list[Remark]]:
    if not layout:
        return guessed(sheet, tries_pairs=False)
    table = Roles(by=layout).table(sheet)
    return _with(Roles(by=layout), table.sheet, table.roles), []


def guessed(sheet: Sheet, tries_pairs: bool = True) -> tuple[Roles, list[Remark]]:
    """The choice is in plain view, so the last column of numbers can stand in for the target until it is changed."""
    objections = [field.objection for field in sheet.fields if field.objection is not None]
    sound = replace(sheet, fields=[field for field in sheet.fields if field.objection is None])
    if objections and sum(not field.is_text for field in sound.fields) < 2:
        raise objections[0]
    remarks = [Remark("app_unusable", reason=each.remark) for each in objections[:1]]
    table: Table
    try:
        table = Roles().table(sound)
    except TargetNeeded as question:
        if tries_pairs and question.remark.key == "looks_like_pairs":
            with suppress(InputError):
                return laid_out(sheet, PAIRS)
        name = last_numbers(usable(sound, [], 2)[0]).name
        table, remarks = Roles(y=[name]).table(sound), [Remark("app_guessed", name=name), *remarks]
    return _with(Roles(), sheet, table.roles), [*remarks, *table.remarks]


def of_campaign(stored: Stored, sheet: Sheet) -> Roles:
    """The goals are the targets."""

    def names(wanted: Sequence[Wanted]) -> list[str]:
        return [field.name for field in sheet.find(wanted)]

    brief, space = stored.brief, stored.space()
    assigned = dict.fromkeys(names(space[0].names if space else brief.inputs), "input")
    assigned |= dict.fromkeys(names(brief.categories), "category")
    assigned |= dict.fromkeys(names([name for name, _ in brief.goals]), "target")
    rows = tuple(map(str, left_out.found(sheet, brief.left_out)[0]))
    roles = _with(Roles(blank_is_zero=brief.blank_is_zero, left_out=rows), sheet, assigned)
    return roles if roles.x else with_every_input(roles, sheet)


def toggled(roles: Roles, cell: str) -> Roles:
    """With that reading left out, or brought back."""
    own = {cell, row_of(cell)}
    rest = tuple(each for each in roles.left_out if each not in own)
    return replace(roles, left_out=rest if len(rest) < len(roles.left_out) else (*rest, cell))


def places_in(text: str, sheet: Sheet) -> list[str]:
    """Rows and cells as they are typed, such as "B12, 5-7"."""
    found: list[str] = []
    for part in re.findall(r"[^\s,、]+", tidy(text).upper()):
        ends, rows = re.fullmatch(r"(\d+)[-~〜:](\d+)", part), sheet.row_numbers
        within = rows[(rows >= int(ends[1])) & (rows <= int(ends[2]))].tolist() if ends else []
        found += map(str, within) if 0 < len(within) <= _MOST_IN_A_RANGE else [part]
    return found


def row_of(cell: str) -> str:
    return "".join(filter(str.isdecimal, cell))
