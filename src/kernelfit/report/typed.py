"""Points that a user types or brings in a file: the values of the inputs, or a span of time ahead."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from dateutil.relativedelta import relativedelta
from numpy.typing import NDArray

from kernelfit.arguments import one_of
from kernelfit.data import columns
from kernelfit.data.columns import SECONDS, Column
from kernelfit.data.frames import Frame, blank_among
from kernelfit.data.labels import naturally
from kernelfit.errors import InputError
from kernelfit.model.fitted import Fitted
from kernelfit.tables.fields import typed_values
from kernelfit.tables.file import File
from kernelfit.tables.header import Heading
from kernelfit.tables.table import Table, for_columns
from kernelfit.words import Remark

_MOST_POINTS, _MOST_STEPS = 100_000, 2000
_UNITS = {
    "year": "y|yr|year|年",
    "month": "mo|month|[かヶケカ箇]?月",
    "week": "w|wk|week|週間?",
    "day": "d|day|日間?",
    "hour": "h|hr|hour|時間",
    "minute": "min|minute|分",
    "second": "s|sec|second|秒",
}
_SECONDS = {**SECONDS, "month": SECONDS["year"] / 12, "week": 7 * SECONDS["day"]}


def columns_of(models: Sequence[Fitted], with_sample: bool = True) -> list[Column]:
    """Their inputs, and any column that names their samples."""
    found = columns.joined([each.inputs for each in models])
    if with_sample and (sample := models[0].findings.sample):
        found.append(Column.of(sample[0], np.array([each.label for each in models])))
    return found


def points_in(file: File, models: Sequence[Fitted]) -> Table:
    """The rows of a file, as points to predict at."""
    sheet = file.sheet([column.name for column in models[0].inputs])
    has_sample = bool(sample := models[0].findings.sample) and sheet.has(sample[:1])
    return for_columns(sheet, columns_of(models, has_sample), models[0].named, blanks=not has_sample)


def value(column: Column, text: str) -> NDArray[Any]:
    if column.kind == "number" and set(text) & set(",，、"):
        raise InputError("typed_comma", text=text)
    return typed_values(column, text)


def named(models: Sequence[Fitted], name: str) -> Column:
    """As loosely as a file's column may be named."""
    known = {each.name: each for each in columns_of(models)}
    alike = [own for own in known if Heading(own, ()).answers_to(name)]
    return known[one_of(Remark("an_input"), alike[0] if len(alike) == 1 else name, known)]


def _stated(models: Sequence[Fitted], said: Sequence[str]) -> dict[Column, list[NDArray[Any]]]:
    """A lone number needs no name. Nothing after the = is a blank."""
    numbers, found = [each for each in columns_of(models) if not each.levels], dict[Column, list[NDArray[Any]]]()
    for text in said:
        name, equals, rest = text.replace("＝", "=").rpartition("=")
        if not equals and len(numbers) != 1:
            raise InputError("bad_at", value=f"'{text}'")
        column = named(models, name) if equals else numbers[0]
        blank = np.array([blank_among(example := column.decode(np.zeros(1)))], dtype=example.dtype)
        found.setdefault(column, []).append(value(column, rest.strip()) if rest.strip() else blank)
    return found


def one_point(models: Sequence[Fitted], said: Sequence[str]) -> dict[str, Any]:
    """Some inputs, each with one value."""
    stated = _stated(models, said)
    if twice := next((column for column, values in stated.items() if len(values) > 1), None):
        raise InputError("not_one_value", name=twice.name, value=", ".join(str(each[0]) for each in stated[twice]))
    return {column.name: values[0][0].item() for column, values in stated.items()}


def points(models: Sequence[Fitted], said: Sequence[str], ahead: str | None) -> Frame:
    """Every combination of the values. A lone category that is left out takes each of its levels."""
    values = {column: np.concatenate(own) for column, own in _stated(models, said).items()}
    missing = [each for each in columns_of(models, with_sample=False) if each not in values]
    values |= {each: each.decode(np.array([each.low])) for each in missing if not each.span}
    missing = [each for each in missing if each not in values]
    if ahead is not None:
        if len(numbers := [each for each in missing if not each.levels]) != 1:
            raise InputError("ahead_along", names=[each.name for each in columns_of(models) if not each.levels][:20])
        sites = np.unique(
            np.concatenate(
                [model.points[:, [each.name for each in model.inputs].index(numbers[0].name)] for model in models]
            )
        )
        values[numbers[0]] = _ahead(numbers[0], sites, ahead)
        missing.remove(numbers[0])
    if len(missing) == 1 and missing[0].levels:
        column = missing.pop()
        values[column] = np.array(sorted(column.levels, key=naturally))
    if missing:
        example = f"{missing[0].name}={missing[0].show(missing[0].high)}"
        raise InputError("at_missing", names=[each.name for each in missing[:20]], example=example)
    if (count := math.prod(map(len, values.values()))) > _MOST_POINTS:
        raise InputError("too_many_points", count=count, most=_MOST_POINTS)
    ordered = [each for each in columns_of(models) if each in values]
    places = np.array(list(product(*(range(len(values[each])) for each in ordered))))
    return {each.name: values[each][own] for each, own in zip(ordered, places.T, strict=True)}


def _ahead(column: Column, sites: NDArray[Any], span: str) -> NDArray[Any]:
    """On from the last reading in the data's own steps, which for a monthly or yearly series follow the calendar."""
    length, gaps = _length(column, span), np.diff(sites[-1000:])
    step = float(np.median(gaps)) if len(gaps) else length
    step *= math.ceil(length / step / _MOST_STEPS)
    months = round(step * SECONDS["day"] / _SECONDS["month"]) if column.kind == "date" else 0
    if months and abs(step * SECONDS["day"] / _SECONDS["month"] - months) < 0.1:
        last = column.decode_one(sites[-1])
        is_month_end = (last + dt.timedelta(days=1)).day == 1
        count = max(round(length * SECONDS["day"] / _SECONDS["month"] / months), 1)
        steps = (relativedelta(months=months * k, day=31 if is_month_end else None) for k in range(1, count + 1))
        return np.array([last + each for each in steps], dtype="datetime64[ms]")
    count = max(round(length / step), 1)
    # Rounding aside, steps that do not fill the span would stop short of its end.
    return column.decode(sites[-1] + np.linspace(0, length, count + 1)[1:])


def _length(column: Column, span: str) -> float:
    """In the column's own units. A plain number is in those, and so in days for a date."""
    found = re.fullmatch(
        r"\+?(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+) *(.*)", unicodedata.normalize("NFKC", span).strip().lower()
    )
    own = {"date": "day", "time": "second"}.get(column.kind) or _unit((column.unit or column.name).lower())
    if found and 0 < (amount := float(found[1])) < math.inf:
        if not found[2]:
            return amount
        if own and (unit := _unit(found[2])):
            return amount * _SECONDS[unit] / _SECONDS[own]
    raise InputError(
        "bad_span",
        value=span,
        name=column.name,
        example="'6 months'" if column.kind == "date" else f"{column.span / 5:.2g}",
    )


def _unit(text: str) -> str | None:
    return next((unit for unit, forms in _UNITS.items() if re.fullmatch(f"(?:{forms})s?", text)), None)
