"""What a single cell holds, judged on its own."""

import datetime as dt
import math
import re
import unicodedata
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from kernelfit.data.labels import DASHES, tidy
from kernelfit.errors import InputError
from kernelfit.tables import dates


class Kind(IntEnum):
    """Kinds from NUMBER up are values."""

    EMPTY = 0
    TEXT = 1
    ABSENT = 2  # Says that there is no value, as n.d. and <0.05 do. Among categories it is just another label.
    ERROR = 3
    NUMBER = 4
    POINT = 5  # Shows that the decimal mark is a point.
    COMMA = 6
    POINT_OR_THOUSANDS = 7  # Such as 1.234. Its value is the one with a decimal mark.
    COMMA_OR_THOUSANDS = 8
    QUANTITY = 9  # A number with a unit or a percent sign.
    DATE = 10
    LOOSE_DATE = 11  # Depends on the order of day and month.
    TIME = 12


class Cell(NamedTuple):
    kind: Kind
    value: float = math.nan


_ABSENT = re.compile(
    r"n\.? ?[/.]? ?[adt]\.?|nan|nat|null|none|nil|missing|[+-]?inf(inity)?|∞|[-?*.×/_ー]+|tbd|err(or)?|fail(ed)?|ng|"
    r"over(flow|load| ?range)?|ovr|trace|tr\.?|b\.?d\.?l\.?|lo[dq]|not (measured|detected|available|tested|run)|"
    r"未(測定|検出|実施|入力|定)?|測定(不[能可]|なし|中|ミス)|不(明|検出)|欠[測損]値?|な[しい]|無し?|該当なし|検出(限界|下限)(以下|未満)|"
    r"[<>≤≥≦≧~≈]=? ?[-+.\d].*|[<>] ?[a-z]{2,4}|[-+.,\d]+ ?\S{0,4}(以下|以上|未満|超)",
    re.IGNORECASE,
)
_ERROR = re.compile(r"#(N/A|[A-Z/0_]+[!?])")
_PLAIN = re.compile(r"[+-]?(\d+|\d*[.,]\d+|\d+[.,])([eEdD][+-]?\d{1,3})?", re.ASCII)
# Most cells, which need none of the other tests.
_COMMON = re.compile(r"-?(?![1-9]\d{0,2}\.\d{3}$)\d{1,30}(\.\d{1,25})?", re.ASCII)
_DOUBTFUL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,. '’])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?", re.ASCII)
_TIMES_TEN = re.compile(r" ?[×x*·] ?10(?:\^\(?([+-]?\d+)\)?|([⁺⁻]?[⁰¹²³⁴-⁹]+))$")
_NEGATIVE = re.compile(r"\(([\d.,' ]+)\)|[▲△] ?(.+)|([\d.,' ]+)-")
# Without a space, capitals make a label, as in 1A and 2B, unless they are plainly a unit.
_WITH_UNIT = re.compile(
    r"([$€£¥]) ?([-+\d.,' ]*\d)|([-+]?[\d.,' ]*\d(?:[eE][+-]?\d+)?)(?![eE][+-]?\d|[⁰¹²³⁴-⁹⁺⁻]|.*[,;]$)"
    r"(?: ?((?:[%‰°$€£¥a-zμΩÅ]|[MG]?(?:Pa|Hz)|[^\x00-\x7f])\S{0,11}|[KVMNW])| ([A-Z]\S{0,11}))"
)


def classify(cell: object) -> Cell:
    match cell:
        case str() if _COMMON.fullmatch(cell):
            return Cell(Kind.POINT if "." in cell else Kind.NUMBER, float(cell))
        case str():
            return from_text(tidy(cell))
        case None:
            return Cell(Kind.EMPTY)
        case bool():
            return Cell(Kind.TEXT)
        case int() | float():
            return Cell(Kind.NUMBER, cell) if math.isfinite(cell) else Cell(Kind.ERROR)
        case dt.date():
            return Cell(Kind.DATE, dates.days(cell))
        case dt.time():
            return Cell(Kind.TIME, 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6)
        case dt.timedelta():
            return Cell(Kind.TIME, cell.total_seconds())
    return Cell(Kind.ERROR)


def from_text(text: str) -> Cell:
    if not text:
        return Cell(Kind.EMPTY)
    if len(text) > 60:
        return Cell(Kind.TEXT)
    if found := number(text):
        return found
    if _ERROR.fullmatch(text):
        return Cell(Kind.ERROR)
    if _ABSENT.fullmatch(text):
        return Cell(Kind.ABSENT)
    if found_dates := dates.readings(text):
        settled = len(found_dates) == 3 and len(set(found_dates.values())) == 1
        return Cell(Kind.DATE, found_dates["ymd"]) if settled else Cell(Kind.LOOSE_DATE)
    if (time := dates.seconds(text)) is not None:
        return Cell(Kind.TIME, time)
    return Cell(Kind.QUANTITY) if quantity(text) else Cell(Kind.TEXT)


def number(text: str) -> Cell | None:
    # A leading apostrophe, or ="…", is how people make a spreadsheet keep a number as text.
    text = text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")
    # Loggers pad their numbers after the sign.
    text = text[0] + text[2:] if text.startswith(("+ ", "- ")) else text
    if _PLAIN.fullmatch(text):
        value, comma = float(text.lower().replace(",", ".").replace("d", "e")), "," in text
        if not math.isfinite(value):
            return None
        if _DOUBTFUL.fullmatch(text):
            return Cell(Kind.COMMA_OR_THOUSANDS if comma else Kind.POINT_OR_THOUSANDS, value)
        return Cell(Kind.COMMA if comma else Kind.POINT if "." in text else Kind.NUMBER, value)
    if found := _GROUPED.fullmatch(text):
        mark = found[2] or {",": ".", ".": ","}.get(found[1])
        kind = Kind.NUMBER if mark is None else Kind.POINT if mark == "." else Kind.COMMA
        return Cell(kind, float(text.replace(found[1], "").replace(",", ".")))
    if found := _TIMES_TEN.search(text):
        power = unicodedata.normalize("NFKC", found[1] or found[2]).translate(DASHES)
        return number(f"{text[: found.start()]}e{power}")
    if found := _NEGATIVE.fullmatch(text):
        return number("-" + next(filter(None, found.groups())))
    return None


def quantity(text: str) -> tuple[Cell, str] | None:
    """A number and its unit."""
    value, sign, error = (part.strip() for part in text.replace("+/-", "±").partition("±"))
    if sign:
        return (stated, sign) if (stated := number(value)) and number(error) else None
    # Shift-JIS has its yen sign where ASCII has the backslash, and Excel writes a minus before the sign.
    found = _WITH_UNIT.fullmatch(
        re.sub(r"^([-+]?)([$€£¥\\])", lambda start: start[2].replace("\\", "¥") + start[1], text)
    )
    if not found or not (amount := number((found[2] or found[3]).strip())):
        return None
    unit = found[1] or found[4] or found[5]
    if unit in ("¥", "円") and amount.kind == Kind.COMMA_OR_THOUSANDS:
        # Yen are never written with a decimal comma.
        return Cell(Kind.NUMBER, round(1000 * amount.value)), unit
    return amount, unit


def bound(text: str) -> tuple[int, str]:
    """For a reading beyond a limit, -1 if below or 1 if above, and the limit's text. Otherwise 0 and the text."""
    if found := re.fullmatch(r"(?:([<≤≦])|[>≥≧])=? ?(.+)", text):
        return -1 if found[1] else 1, found[2]
    if found := re.fullmatch(r"(.+?) ?(?:(以下|未満)|以上|超)", text):
        return -1 if found[2] else 1, found[1]
    return 0, text


def is_value(text: str) -> bool:
    return classify(text).kind >= Kind.NUMBER


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def as_text(cell: object) -> str:
    """The cell as the user sees it, tidied."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else tidy(str(getattr(cell, "value", cell)))


def typed_points(text: str, most: int) -> list[list[float]]:
    """Points typed as "(0,0), (1,1)" or "0, 0; 1, 1". Those of one input may be "1, 2, 3" or "linspace(0, 10, 5)"."""
    text = tidy(text).replace("、", ",")
    is_spaced, bracketed = text.startswith("linspace"), r"[(\[]([^()\[\]]*)[)\]]"
    points = re.findall(bracketed, text) or re.split(";" if ";" in text else "[, ]", text)
    cells = [[number(part.strip()) for part in point.split(",")] for point in points if point.strip()]
    found = [[cell.value for cell in point if cell] for point in cells]
    has_strays = re.search(bracketed, text) and re.search(r"\w", re.sub(bracketed, "", text.removeprefix("linspace")))
    if has_strays or len(set(map(len, cells))) != 1 or not all(cell for point in cells for cell in point):
        raise InputError("bad_points", most=most)
    if is_spaced:
        is_whole = len(found[0]) == 3 and found[0][2] in range(1, most + 1)
        found = np.linspace(found[0][0], found[0][1], int(found[0][2]))[:, None].tolist() if is_whole else []
    if not 0 < len(found) <= most:
        raise InputError("bad_points", most=most)
    return found
