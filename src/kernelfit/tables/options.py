"""What the user may state about a file, and the limits on what is read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kernelfit.arguments import one_of, shown, whole_number
from kernelfit.errors import InputError
from kernelfit.words import Option, Remark, Words

MOST_FILE_BYTES = 4_000_000_000
MOST_UNPACKED_BYTES = 1_000_000_000
MOST_SHEET_CELLS = 50_000_000
MOST_CELLS = 500_000_000
MOST_COLUMNS = 16_384

DATE_ORDERS = ("ymd", "dmy", "mdy")

# Each option's type, an example, and what it means.
STATED: dict[str, tuple[Any, str, str]] = {
    "sheet": (str, "NAME", "The sheet, by name or position."),
    "range": (str, "B3:D40", "The cells that hold the table, with its header."),
    "header": (int, "ROWS", "How many rows the header has; 0 for none."),
    "delimiter": (str, "CHAR", "What separates the fields: a character, tab or space."),
    "decimal": (str, ".|,", "The decimal mark."),
    "encoding": (str, "NAME", "Such as utf-8 or cp932."),
    "date_order": (str, "ymd|dmy|mdy", "The order of year, month and day."),
}
_EXAMPLES = {"range": "'B3:D40'", "delimiter": "';'", "encoding": "'cp932'"}


@dataclass(frozen=True)
class Options:
    """Each settles something that is otherwise worked out from the file."""

    sheet: str | int | None = None
    range: str | None = None  # Such as B3:D40, or B3:D to run to the last row.
    header: int | None = None  # The number of header rows, 0 for none.
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    language: str = field(default="en", compare=False)  # In which a column with no header is named.

    def __post_init__(self) -> None:
        for name in ("range", "delimiter", "encoding"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError("not_text", name=Option(name), example=_EXAMPLES[name], value=shown(value))
        if self.decimal not in (None, ".", ","):
            raise InputError("bad_decimal", value=self.decimal)
        if self.date_order is not None:
            one_of(Remark("a_date_order"), self.date_order, DATE_ORDERS)
        if self.header is not None:
            whole_number("header", self.header)

    @classmethod
    def of(cls, stated: Mapping[str, Any]) -> "Options":
        return cls(**{one_of(Remark("a_reading_option"), name, STATED): value for name, value in stated.items()})

    @classmethod
    def from_text(cls, typed: Mapping[str, str]) -> "Options":
        stated: dict[str, Any] = dict(typed)
        if stated.get("header", "").strip().isdecimal():
            stated["header"] = int(stated["header"])
        return cls(**stated)

    def flags(self) -> list[str]:
        """The same on the command line."""
        stated = {name: value for name in STATED if (value := getattr(self, name)) is not None}
        return [text for name, value in stated.items() for text in (Words(door="cli").option(name), str(value))]

    def corners(self) -> tuple[int, int, float, float]:
        """The first row and column and the last row and column of the range, counted from 1."""
        if self.range is None:
            return 1, 1, float("inf"), float("inf")
        found = re.fullmatch(r"([A-Z]{1,3})?(\d+)?:([A-Z]{1,3})?(\d+)?", self.range.upper().replace("$", "").strip())
        if not found:
            raise InputError("bad_range", value=self.range)
        left, top, right, bottom = found.groups()
        return (int(top or 1), column_number(left or "A"), float(bottom or "inf"), column_number(right or "ZZZ"))


def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def column_letters(number: int) -> str:
    return column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26) if number else ""


def check_limit(size: int, limit: int, key: str) -> None:
    if size > limit:
        raise InputError(key, size=size, limit=limit)
