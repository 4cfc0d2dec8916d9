"""A campaign as it stands in the form, and the experiments that came of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple, Self

from kernelfit.api.campaigns import Stored, gather, runs_in
from kernelfit.app.state.fits import Setup, typed_number
from kernelfit.errors import InputError
from kernelfit.experiments.constraints import AtMost
from kernelfit.experiments.goals import Goal
from kernelfit.experiments.plan import Plan, plan
from kernelfit.experiments.space import Space
from kernelfit.report import campaign_book
from kernelfit.report.brief import Brief
from kernelfit.report.space_table import space_from_rows, space_rows
from kernelfit.report.spreadsheet import as_plain_text
from kernelfit.tables.file import File, stem
from kernelfit.tables.sheet import Sheet
from kernelfit.tables.table import Table
from kernelfit.words import Remark

DIRECTIONS, RELATIONS = ("max", "min"), ("=", "<", ">")


@dataclass(frozen=True)
class Aim:
    column: str = ""
    way: str = "max"
    value: str = ""

    @classmethod
    def of(cls, column: str, goal: Goal) -> Self:
        return cls(column, goal.kind) if goal.kind in DIRECTIONS else cls(column, *goal.text("").split(maxsplit=1))

    def goal(self) -> Goal:
        return Goal.of(self.way) if self.way in DIRECTIONS else Goal.parse(f"y{self.way}{self.value}")[1]


@dataclass(frozen=True)
class Range:
    name: str = ""
    low: str = ""
    high: str = ""
    step: str = ""
    choices: str = ""


def ranges_of(space: Space) -> tuple[Range, ...]:
    return tuple(Range(*map(as_plain_text, row)) for row in space_rows(Space(space.factors)))


@dataclass(frozen=True)
class Draft:
    """Beside a table, no aims means its targets, and an input with no range has that of its data."""

    aims: tuple[Aim, ...] = ()
    ranges: tuple[Range, ...] = ()
    candidates: File | None = None
    constraints: str = ""
    at_most: tuple[AtMost, ...] = ()
    same: tuple[str, ...] = ()
    count: str = "3"
    method: str = "ei"
    replicates: bool = False
    keeps_ties: bool = True

    @classmethod
    def stored_in(cls, stored: Stored, sheet: Sheet) -> Self:
        brief, space = stored.brief, stored.space()
        aims = tuple(Aim.of(sheet.find([name])[0].name, goal) for name, goal in brief.goals)
        draft = cls(
            aims,
            constraints="\n".join(brief.constraints),
            at_most=tuple(brief.at_most),
            same=tuple(field.name for field in sheet.find(brief.same)),
            count=str(brief.count or 1),
            keeps_ties=brief.keeps_ties is not False,
        )
        if "candidates" in brief.sheets:
            # A very long list stays in its own file, which must then be opened again.
            is_within = brief.sheets["candidates"] in (grid.sheet for grid in stored.sheets)
            return replace(draft, candidates=stored.candidates() if is_within else None)
        return draft.with_space(space[0], sheet) if space else draft

    def with_space(self, space: Space, sheet: Sheet | None) -> Self:
        ranges = ranges_of(space)
        if sheet is not None:
            ranges = tuple(replace(each, name=sheet.find([each.name])[0].name) for each in ranges)
        rules = dict.fromkeys([*space.constraints, *self.rules])
        return replace(self, ranges=ranges, constraints="\n".join(rules), candidates=None)

    @property
    def rules(self) -> list[str]:
        return [line.strip() for line in self.constraints.splitlines() if line.strip()]


FROM_NOTHING = Draft((Aim(),), (Range(), Range()))


class Proposal(NamedTuple):
    plan: Plan
    source: campaign_book.Source
    remarks: list[Remark]
    order: "Order"
    candidates: Table | None


@dataclass(frozen=True)
class Order:
    """A draft, and any table that it goes with."""

    draft: Draft
    setup: Setup | None

    @property
    def aims(self) -> tuple[Aim, ...]:
        targets = self.setup.roles.y if self.setup else ()
        return self.draft.aims or tuple(Aim(str(name)) for name in targets) or (Aim(),)

    @property
    def inputs(self) -> tuple[str, ...]:
        if self.setup is None:
            return tuple(dict.fromkeys(each.name.strip() for each in self.draft.ranges if each.name.strip()))
        roles, goals = self.setup.roles, [aim.column for aim in self.aims]
        samples = [field.name for field in self.setup.sheet.fields if field.name == roles.by]
        return tuple(str(name) for name in (*roles.x, *samples) if name not in goals)

    @property
    def file_name(self) -> str:
        return campaign_book.next_name(stem(self.setup.file.name) if self.setup else "experiments")

    def drafted(self) -> tuple[Range, ...]:
        """The data's own ranges."""
        assert self.setup is not None
        if not self.inputs:
            raise InputError("app_needs_roles")
        roles = self.setup.roles
        sheet = self.setup.sheet.with_categories(roles.categories)
        return ranges_of(Space.drafted(runs_in(sheet, sheet.find(self.inputs), roles.blank_is_zero).inputs))

    def ranges(self, drafted: Sequence[Range]) -> list[Range]:
        stated = {each.name: each for each in self.draft.ranges}
        return [stated.get(each.name, each) for each in drafted]

    def proposal(self) -> Proposal:
        draft, setup = self.draft, self.setup
        stored = Stored.of(setup.file if setup else None)
        candidates, space, rules = self._where(stored)
        goals = [(aim.column.strip(), aim.goal()) for aim in self.aims if aim.column.strip()]
        if not goals:
            raise InputError("no_goal")
        if twice := next((name for name, _ in goals if not setup and name in self.inputs), None):
            raise InputError("column_twice", name=twice)
        count = typed_number(draft.count, Remark("app_count")) or 0.0
        brief = Brief(
            goals,
            self.inputs if setup else (),
            [name for name in setup.roles.categories if name in self.inputs] if setup else (),
            setup is not None and setup.roles.blank_is_zero,
            rules,
            [each for each in draft.at_most if each.names],
            draft.same,
            int(count) if count.is_integer() else 0,
            draft.keeps_ties,
            is_complete=True,
        )
        found = gather(stored.data, brief, candidates, space, setup.roles.left_out if setup else ())
        planned = plan(found.campaign, found.where, brief.settings(draft.method, replicates=draft.replicates))
        tables = [each for each in (found.table, found.candidates) if each is not None]
        remarks = [note for each in tables for note in each.remarks if not note.key.startswith("next_own")]
        remarks += [
            Remark("skip_row", row=skip.row, reason=skip.reason) for each in tables for skip in each.skipped[:10]
        ]
        return Proposal(
            planned, found.source, [*planned.convergence.remarks, *planned.notes, *remarks], self, found.candidates
        )

    def _where(self, stored: Stored) -> tuple[File | None, Space | None, list[str]]:
        """What is as the workbook has it is left to the workbook, whose sheet for it then stays."""
        draft, rules = self.draft, self.draft.rules
        if draft.candidates is not None:
            is_own = stored.data is not None and draft.candidates.content is stored.data.content
            return None if is_own else draft.candidates, None, rules
        ranges = self.ranges(self.drafted()) if self.setup else draft.ranges
        if not self.inputs:
            raise InputError("nowhere_to_look")
        space = space_from_rows([asdict(replace(each, name=each.name.strip())) for each in ranges])
        own = None if "candidates" in stored.brief.sheets else stored.space()
        if own and own[0].factors == space.factors and set(own[0].constraints) <= set(rules):
            return None, None, [rule for rule in rules if rule not in own[0].constraints]
        return None, space, rules
