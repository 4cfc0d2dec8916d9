"""A space as rows of text that a person can edit, and back."""

import re
from collections.abc import Sequence
from typing import Any

from kernelfit.errors import InputError
from kernelfit.experiments.constraints import RELATION
from kernelfit.experiments.space import Factor, Space
from kernelfit.tables import cells
from kernelfit.words import Remark

SPACE_COLUMNS = ("name", "low", "high", "step", "choices")


def space_from_rows(rows: Sequence[dict[str, Any]]) -> Space:
    """Each row has a name and some of low, high, step and choices, as text. A name alone may be a constraint."""
    factors, rules = [], []
    for row in (row for row in rows if row.get("name")):
        name = row["name"]
        low, high, step = (_number(name, key, row.get(key)) for key in ("low", "high", "step"))
        if listed := str(row.get("choices") or "").strip():
            parts = _choices(listed)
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
        [f.name, None, None, None, _listed(f.choices)] if f.choices else [f.name, f.low, f.high, f.step, None]
        for f in space.factors
    ]
    return rows + [[text, None, None, None, None] for text in space.constraints]


def _choices(listed: str) -> list[str]:
    separator = r"(?<!\\)\|" if "|" in listed else "[;、]" if re.search("[;、]", listed) else ","
    return [part.strip().replace("\\|", "|") for part in re.split(separator, listed) if part.strip()]


def _listed(choices: Sequence[object]) -> str:
    """A bar follows a lone choice too, or 1,4-dioxane would come back as two."""
    text = " | ".join(cells.as_text(each).replace("|", "\\|") for each in choices)
    return text if len(_choices(text)) == len(choices) else f"{text} |"


def _number(name: str, key: str, cell: Any) -> float | None:
    if not (text := cells.as_text(cell)):
        return None
    found = cells.number(text)
    if found is None or found.kind == cells.Kind.COMMA_OR_THOUSANDS:
        raise InputError("space_number", name=name, part=Remark(f"space_{key}"), text=text)
    return found.value
