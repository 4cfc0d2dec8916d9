"""Dates and times as people write them."""

import datetime as dt
import re

from dateutil import parser

from kernelfit.tables.options import DATE_ORDERS

_CLOCK = r"(?:午[前後] ?)?\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?"
_NUMERIC = re.compile(rf"(\d{{1,4}})([-/.])(\d{{1,2}})\2(\d{{1,4}})(?:(?:T|,? +)({_CLOCK}))?", re.IGNORECASE)
_MONTH_ONLY = re.compile(r"((?:1[6-9]|2[01])\d\d)[-/](0[1-9]|1[0-2]|[1-9])")
_JAPANESE = re.compile(
    rf"(令和|平成|昭和)?(\d{{1,4}}|元)年 ?(\d{{1,2}})月(?: ?(\d{{1,2}})日)?(?: ?\(.\))? ?({_CLOCK})?"
)
_ERA_LETTER = re.compile(r"([RHS])(\d{1,2})[./](\d{1,2})[./](\d{1,2})")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NAMED = re.compile(
    rf"(?:[a-z]{{3,9}}, )?(?:\d\d?[ -]{_MONTH}[ -]\d\d(?:\d\d)?|{_MONTH}[ -](?:\d\d?,? )?\d{{4}})(?:,? {_CLOCK})?",
    re.IGNORECASE,
)
_TIME = re.compile(r"(\d{1,5}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([AP]M))?", re.IGNORECASE)
_ERAS = {"令和": 2018, "R": 2018, "平成": 1988, "H": 1988, "昭和": 1925, "S": 1925, None: 0}
_EPOCH = dt.datetime(1970, 1, 1)


def days(moment: dt.date) -> float:
    """Since 1970. A time with an offset counts as its UTC."""
    if not isinstance(moment, dt.datetime):
        return float((moment - _EPOCH.date()).days)
    return (moment.replace(tzinfo=None) - (moment.utcoffset() or dt.timedelta()) - _EPOCH) / dt.timedelta(days=1)


def readings(text: str) -> dict[str, float]:
    """The day that the text names under each order of year, month and day that makes sense of it."""
    if found := _NUMERIC.fullmatch(text):
        first, _, second, third, clock = found.groups()
        if len(first) == 4:
            return _in_any_order(_moment(int(first), int(second), int(third), clock))
        if len(third) not in (2, 4) or len(first) == 3:
            return {}
        orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
        orders |= {"ymd": (first, second, third)} if len(first) == len(third) == 2 else {}
        moments = {order: _moment(_year(y), int(m), int(d), clock) for order, (y, m, d) in orders.items()}
        return {order: moment for order, moment in moments.items() if moment is not None}
    if found := _MONTH_ONLY.fullmatch(text):
        return _in_any_order(_moment(int(found[1]), int(found[2]), 1, None))
    if found := _JAPANESE.fullmatch(
        re.sub(r"(\d+)時(\d\d)分(?:(\d\d)秒)?", lambda m: ":".join(filter(None, m.groups())), text)
    ):
        year = _ERAS[found[1]] + (1 if found[2] == "元" else int(found[2]))
        return _in_any_order(_moment(year, int(found[3]), int(found[4] or 1), found[5]) if year > 999 else None)
    if found := _ERA_LETTER.fullmatch(text):
        return _in_any_order(_moment(_ERAS[found[1]] + int(found[2]), int(found[3]), int(found[4]), None))
    return _in_any_order(_parsed(text, _EPOCH)) if _NAMED.fullmatch(text) else {}


def seconds(text: str) -> float | None:
    """A time of day or a duration. As in a spreadsheet, 1:30 is an hour and a half."""
    if not (found := _TIME.fullmatch(text)):
        return None
    hours = int(found[1]) % 12 + 12 * (found[4].upper() == "PM") if found[4] else int(found[1])
    return 3600 * hours + 60 * int(found[2]) + float((found[3] or "0").replace(",", "."))


def _year(digits: str) -> int:
    """Two digits run from 1930 to 2029 in Excel, which a table of plans would outrun."""
    return int(digits) if len(digits) == 4 else 1950 + (int(digits) - 50) % 100


class _Century(parser.parserinfo):  # type: ignore[misc]
    """So that 4-Mar-60 is the year that 4/3/60 is."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year > 99 else _year(f"{year:02}")


def _in_any_order(moment: float | None) -> dict[str, float]:
    return {} if moment is None else dict.fromkeys(DATE_ORDERS, moment)


def _moment(year: int, month: int, day: int, clock: str | None) -> float | None:
    try:
        midnight = dt.datetime(year, month, day)
    except ValueError:
        return None
    if not clock:
        return days(midnight)
    if clock.startswith("午"):
        clock = f"{clock[2:].strip()} {'AM' if clock[1] == '前' else 'PM'}"
    return _parsed(clock, midnight) if (plain := seconds(clock)) is None else days(midnight) + plain / 86_400


def _parsed(text: str, default: dt.datetime) -> float | None:
    try:
        return days(parser.parse(text, _Century(), default=default, dayfirst=True))
    except (ValueError, OverflowError):
        return None
