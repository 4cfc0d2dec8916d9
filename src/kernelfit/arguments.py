"""Checks of the plain values that users pass, so that a wrong type gets a message like any other mistake."""

import math
import numbers
import os
from collections.abc import Collection
from pathlib import Path

import numpy as np

from kernelfit.errors import InputError, unknown_name
from kernelfit.words import LANGUAGES, Option, Remark, Words, system_language

PathLike = str | os.PathLike[str]


def shown(value: object) -> str:
    """A value of any type and size, short enough for a message."""
    text = " ".join(repr(value.item() if isinstance(value, np.generic) else value).split())
    return text if len(text) <= 60 else f"{text[:59]}…"


def whole_number(option: str, value: object, least: int = 0) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError("not_whole", name=Option(option), least=least, value=shown(value))
    return int(value)


def one_number(option: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError("not_number", name=Option(option), value=shown(value))
    return float(value)


def specification(low: object, high: object) -> tuple[float, float]:
    """An end that is left out is open."""
    found = limits([low, high])
    if found is None or not found[0] < found[1] or found == (-math.inf, math.inf):
        raise InputError("bad_specification", low=shown(low), high=shown(high))
    return found


def one_of(kind: Remark, value: object, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise unknown_name(kind, value, known)
    return value


def limits(value: object) -> tuple[float, float] | None:
    """From a pair of numbers in which None is an open end. None if it is anything else."""
    match value.tolist() if isinstance(value, np.ndarray) else value:
        case [numbers.Real() | None as low, numbers.Real() | None as high]:
            return -math.inf if low is None else float(low), math.inf if high is None else float(high)
    return None


def as_path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError("not_path", value=shown(value))
    return Path(value)


def words_in(language: object) -> Words:
    """For the Python door: in the given language, or else in the system's."""
    return Words(system_language() if language is None else one_of(Remark("a_language"), language, LANGUAGES))
