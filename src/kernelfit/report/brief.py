"""What the user said about a campaign, as rows of a sheet that a person can edit, and back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kernelfit.data.outcomes import sense
from kernelfit.errors import InputError, unknown_name
from kernelfit.experiments.campaign import Settings
from kernelfit.experiments.constraints import AtMost
from kernelfit.experiments.goals import Goal
from kernelfit.report.space_table import listed, unlisted
from kernelfit.tables.grid import Grid
from kernelfit.tables.sheet import Wanted
from kernelfit.words import LANGUAGES, Remark, Words

SHEETS = ("data", "space", "candidates", "suggestions")
READING = ("range", "header", "decimal", "date_order")
_COLUMNS = ("setting", "value", "help")
# These have a row even if nothing was said, to show that they may be.
_OFFERED = ("maximize", "minimize", "target", "limit", "constraint", "at_most", "same", "count", "blank", "ties")
_SETTINGS = (*_OFFERED, "input", "category", "left_out", *SHEETS, *READING)


@dataclass(frozen=True)
class Brief:
    """What is empty or None was not said."""

    goals: Sequence[tuple[Wanted, Goal]] = ()
    inputs: Sequence[Wanted] = ()
    categories: Sequence[Wanted] = ()
    blank_is_zero: bool = False
    constraints: Sequence[str] = ()
    at_most: Sequence[AtMost] = ()
    same: Sequence[str] = ()
    count: int | None = None
    keeps_ties: bool | None = None
    sheets: Mapping[str, str] = field(default_factory=dict)  # The titles of a workbook's sheets, by their jobs.
    reading: Mapping[str, str] = field(default_factory=dict)  # The reader's options for its data sheet.
    left_out: Sequence[str] = ()  # Runs that are not to be used, as `left_out.described` gives them.
    is_complete: bool = False  # Whether it was made with the workbook's own in view, and so leaves nothing unsaid.

    def over(self, stored: "Brief") -> "Brief":
        """Constraints and categories add to those of the workbook. Anything else takes the place of its like."""
        if self.is_complete:
            return replace(self, sheets=stored.sheets, reading=stored.reading)
        sets = {frozenset(each.names): each for each in (*stored.at_most, *self.at_most)}
        return replace(
            stored,
            goals=self.goals or stored.goals,
            inputs=self.inputs or stored.inputs,
            categories=tuple(dict.fromkeys([*stored.categories, *self.categories])),
            blank_is_zero=self.blank_is_zero or stored.blank_is_zero,
            constraints=tuple(dict.fromkeys([*stored.constraints, *self.constraints])),
            at_most=tuple(sets.values()),
            same=self.same or stored.same,
            count=stored.count if self.count is None else self.count,
            keeps_ties=stored.keeps_ties if self.keeps_ties is None else self.keeps_ties,
        )

    def settings(self, method: str = "ei", seed: int = 0, replicates: bool = False) -> Settings:
        count, mixture = 1 if self.count is None else self.count, self.keeps_ties is not False
        return Settings(count, method, seed, self.constraints, replicates, mixture, self.at_most, self.same)


def brief_table(brief: Brief, words: Words) -> tuple[list[str], list[list[Any]]]:
    said: dict[str, list[Any]] = {key: [] for key in _SETTINGS}
    for name, goal in brief.goals:
        if goal.kind in ("max", "min"):
            said[f"{goal.kind}imize"].append(name)
        else:
            said["limit" if goal.kind == "range" else "target"].append(goal.text(str(name)))
    said |= {"input": [*brief.inputs], "category": [*brief.categories], "constraint": [*brief.constraints]}
    said |= {"at_most": [f"{most}: {listed(names)}" for most, names in brief.at_most], "same": [*brief.same]}
    said["left_out"] = [*brief.left_out]
    said |= {key: [value] for key, value in (*brief.sheets.items(), *brief.reading.items(), ("count", brief.count))}
    for key, is_on in (("blank", brief.blank_is_zero), ("ties", brief.keeps_ties is not False)):
        said[key] = [words("brief_yes" if is_on else "brief_no")]
    rows = [
        [words(f"brief_{key}"), value, words(f"brief_{key}_help") if key in _OFFERED and not place else None]
        for key, values in said.items()
        for place, value in enumerate(values or [None] * (key in _OFFERED))
    ]
    return [words(f"brief_{key}") for key in _COLUMNS], rows


def brief_in(grid: Grid) -> Brief | None:
    """If the sheet opens with the headings that `brief_table` gives, in either language."""
    keys = {Words(each)(f"brief_{key}").casefold(): key for each in LANGUAGES for key in (*_SETTINGS, *_COLUMNS)}
    if (
        len(grid.kinds) < len(_COLUMNS)
        or tuple(keys.get(each.casefold()) for each in grid.texts(0, range(3))) != _COLUMNS
    ):
        return None
    said: dict[str, list[str]] = {key: [] for key in _SETTINGS}
    for row in range(1, grid.n_rows):
        setting, value = grid.texts(row, range(2))
        if value and keys.get(setting.casefold()) not in said:
            raise unknown_name(
                Remark("a_setting", sheet=grid.sheet), setting, (each for each in keys if keys[each] in said)
            )
        if value:
            said[keys[setting.casefold()]].append(value)
    goals = [(name, Goal.of(way)) for way in ("max", "min") for name in said[f"{way}imize"]]
    goals += [Goal.parse(text) for text in (*said["target"], *said["limit"])]
    sheets, reading = ({key: said[key][-1] for key in part if said[key]} for part in (SHEETS, READING))
    return Brief(
        goals,
        said["input"],
        said["category"],
        bool(_switch(said, "blank")),
        said["constraint"],
        [at_most_of(text) for text in said["at_most"]],
        [name for text in said["same"] for name in (unlisted(text) if "|" in text else [text])],
        _count(said),
        _switch(said, "ties"),
        sheets,
        reading,
        said["left_out"],
    )


def at_most_of(*said: str) -> AtMost:
    """From the words of a command, or from one text such as "2: a | b | c"."""
    most, *rest = said if len(said) > 1 else re.split(r"\s*[: ]\s*", said[0], maxsplit=1)
    names = tuple(unlisted(rest[0]) if len(rest) == 1 else rest)
    if not (most.isdecimal() and int(most) and names):
        raise InputError("bad_at_most", value=f"'{' '.join([most, *names])}'")
    return AtMost(int(most), names)


def _switch(said: Mapping[str, list[str]], key: str) -> bool | None:
    if said[key] and not sense(said[key][-1]):
        raise InputError(
            "bad_setting", name=Remark(f"brief_{key}"), text=said[key][-1], help=Remark(f"brief_{key}_help")
        )
    return sense(said[key][-1]) > 0 if said[key] else None


def _count(said: Mapping[str, list[str]]) -> int | None:
    if said["count"] and not said["count"][-1].isdecimal():
        raise InputError(
            "bad_setting", name=Remark("brief_count"), text=said["count"][-1], help=Remark("brief_count_help")
        )
    return int(said["count"][-1]) if said["count"] else None
