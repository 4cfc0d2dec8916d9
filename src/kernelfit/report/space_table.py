"""A space as rows of text that a person can edit, and back."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelfit.errors import InputError
from kernelfit.experiments.constraints import RELATION
from kernelfit.experiments.space import LOG, Factor, Space
from kernelfit.tables import cells
from kernelfit.tables.grid import Grid
from kernelfit.words import LANGUAGES, Remark, Words

SPACE_COLUMNS = ("name", "low", "high", "step", "choices")
_SYNONYMS = {"min": "low", "lower": "low", "max": "high", "upper": "high", "values": "choices", "変数": "name"}


def space_in(grid: Grid) -> Space | None:
    """If the sheet has the columns name, and low and high or choices."""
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


def space_from_rows(rows: Sequence[dict[str, Any]]) -> Space:
    """Each row has a name and some of low, high, step and choices, as text. A name alone may be a constraint."""
    factors, rules = [], []
    for row in (row for row in rows if row.get("name")):
        name = row["name"]
        low, high = (_number(name, key, row.get(key)) for key in ("low", "high"))
        step = (
            LOG if cells.as_text(row.get("step")).lower() in (LOG, "対数") else _number(name, "step", row.get("step"))
        )
        if text := str(row.get("choices") or "").strip():
            parts = unlisted(text)
            numbers = [cells.number(part) for part in parts]
            factors.append(Factor.of(name, [each.value for each in numbers if each] if all(numbers) else parts))
        elif low is not None and (high is not None or step is None):
            factors.append(Factor.ranged(name, low, low if high is None else high, step))
        elif RELATION.search(name):
            rules.append(name)
        else:
            raise InputError("space_no_range", name=name)
    if len({factor.name for factor in factors}) < max(len(factors), 1):
        raise InputError("space_repeats")
    return Space(tuple(factors), tuple(rules))


def space_rows(space: Space) -> list[list[Any]]:
    """The reverse of `space_from_rows`, in the order of SPACE_COLUMNS."""
    rows: list[list[Any]] = [
        [f.name, None, None, None, listed(f.choices)] if f.choices else [f.name, f.low, f.high, f.stated_step, None]
        for f in space.factors
    ]
    return rows + [[text, None, None, None, None] for text in space.constraints]


def unlisted(text: str) -> list[str]:
    separator = r"(?<!\\)\|" if "|" in text else "[;、]" if re.search("[;、]", text) else ","
    return [part.strip().replace("\\|", "|") for part in re.split(separator, text) if part.strip()]


def listed(choices: Sequence[object]) -> str:
    """A bar follows a lone choice too, or 1,4-dioxane would come back as two."""
    text = " | ".join(cells.as_text(each).replace("|", "\\|") for each in choices)
    return text if len(unlisted(text)) == len(choices) else f"{text} |"


def _number(name: str, key: str, cell: Any) -> float | None:
    if not (text := cells.as_text(cell)):
        return None
    found = cells.number(text)
    if found is None or found.kind == cells.Kind.COMMA_OR_THOUSANDS:
        raise InputError("space_number", name=name, part=Remark(f"space_{key}"), text=text)
    return found.value
