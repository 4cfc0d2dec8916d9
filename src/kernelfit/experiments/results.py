"""What the cells of a result column say: a number, a failure, one of two outcomes, or nothing yet."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import Array, Mask
from kernelfit.data import labels
from kernelfit.data.outcomes import are_switches, is_pending, sense
from kernelfit.errors import InputError, unknown_name
from kernelfit.experiments.goals import Goal
from kernelfit.words import Remark, abridged

_LISTED = 8
# These may be the best result or the worst, or none at all.
_UNDETECTED = re.compile(
    r"n\.? ?/?d\.?|tr(ace|\.)?s?|b\.?d\.?l\.?|<? ?lo[dq]|not detected|nil|none|zero|[+-]?inf(inity)?|∞|"
    r"over(flow|load| ?range)?|[未不]検出|検出.*|痕跡|微量|な[しい]|無し?|"
    r"run[ -]?out|no (break|failure|fracture)|unbroken|did not (break|fail)|(below|above|under|over|too|out of) .+|"
    r"ditto|same.*|[〃々\"]|同[上左]|未破[断壊]|破[断壊](なし|せず)|.*(以[上下]|未満|超過?|オーバー|範囲外)",
    re.IGNORECASE,
)
_CODE = re.compile(r"(-9{2,}|9{3,})(\.9+)?")
# A code is this many times the size of any real value, and any number is one at the second factor.
_FAR, _ABSURD = 2.0, 1e6


class Results(NamedTuple):
    """One column. If it holds outcomes, its values are 1 for the `wanted` one and 0 for any other."""

    values: Array  # NaN where there is none.
    failed: Mask
    wanted: str | None = None
    notes: tuple[Remark, ...] = ()


def read_results(name: str, numbers: Array, texts: NDArray[Any], goal: Goal, place: Callable[[int], object]) -> Results:
    """A cell is NaN among the numbers or empty among the texts, or both. `place` names that of a row."""
    said = dict.fromkeys(texts[texts != ""].tolist())
    has_numbers = bool(np.isfinite(numbers).any())
    is_pair = not has_numbers and sorted(map(sense, said)) == [-1, 1]
    words = [text for text in said if is_pair or not is_pending(text)]
    has_word, notes = np.isin(texts, words), []
    if waiting := [text for text in said if text not in words]:
        notes.append(Remark("next_waiting", name=name, texts=_listed(waiting)))
    if goal.kind == "outcome" and has_numbers:
        raise InputError("not_goal", value=repr(goal.label))
    if not has_numbers and (wanted := _wanted(name, words, goal)):
        notes.append(Remark("next_outcomes", name=name, wanted=_listed(wanted)))
        values = np.where(has_word, np.isin(texts, wanted), np.nan)
        return Results(values, np.zeros(len(texts), dtype=bool), wanted[0], tuple(notes))
    for text in words:
        if re.search(r"\d", text) or _UNDETECTED.fullmatch(text) or sense(text) > 0:
            raise InputError("result_unclear", place=place(int((texts == text).argmax())), name=name, text=text)
    is_code = _are_codes(numbers)
    if (failed := has_word | is_code).any():
        marks = _listed([*words, *(f"{code:g}" for code in np.unique(numbers[is_code]))])
        notes.append(Remark("next_failed", name=name, texts=marks, count=int(failed.sum())))
    values = np.where(is_code, np.nan, numbers)
    known, (for_zero, for_one) = values[np.isfinite(values)], goal.utility(np.arange(2.0))
    if len(known) and are_switches(known) and for_zero != for_one:
        notes.append(Remark("next_outcomes", name=name, wanted=(one := int(for_one > for_zero))))
        return Results(values if one else 1 - values, failed, str(one), tuple(notes))
    return Results(values, failed, notes=tuple(notes))


def _wanted(name: str, words: list[str], goal: Goal) -> list[str]:
    """Of a column with no number in it. None are, if it only says that runs have failed."""
    if goal.kind == "outcome":
        found = [word for word in words if word == goal.label or labels.matched([goal.label], [word])]
        found += [word for word in words if word not in found and sense(word) * sense(goal.label) > 0]
        if not found and len(words) > 1 and not (sense(goal.label) and any(map(sense, words))):
            raise unknown_name(Remark("an_outcome_of", name=name), goal.label, words)
        return found or [goal.label]
    passes = [word for word in words if sense(word) > 0]
    if passes and goal.kind in ("max", "min"):
        return passes if goal.kind == "max" else [word for word in words if word not in passes] or ["fail"]
    if len(words) > 1 and not any(sense(word) < 0 for word in words):
        raise InputError("which_outcome", name=name, texts=_listed(words), example=words[0])
    return []


def _are_codes(numbers: Array) -> Mask:
    """Such as 9999 and -999, far from all real values."""
    is_nines = np.array([bool(_CODE.fullmatch(f"{number:.12g}")) for number in numbers.tolist()], dtype=bool)
    real = np.abs(numbers[np.isfinite(numbers) & ~is_nines])
    # The results of a resistivity span many decades, but leave no such gap.
    sizes = np.unique(real[real > 0])
    gaps = np.flatnonzero((sizes[1:] > _ABSURD * sizes[:-1]) & (sizes[1:] >= _ABSURD**3))
    largest = sizes[gaps[-1]] if len(gaps) and gaps[-1] == len(sizes) - 2 > 1 else real.max(initial=0.0)
    return np.asarray(np.abs(numbers) > np.where(is_nines, _FAR, 1.0) * largest)


def _listed(texts: list[str]) -> list[object]:
    return abridged([f"'{text}'" for text in texts], _LISTED)
