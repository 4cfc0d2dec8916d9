"""Column names from headers of one row or several, with their units."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from kernelfit.arrays import Indices
from kernelfit.data.labels import tidy, without_unit
from kernelfit.tables.cells import Kind, as_text
from kernelfit.tables.grid import Grid
from kernelfit.tables.options import column_letters
from kernelfit.words import Words

_MOST_ROWS = 5
_SYMBOL = (
    r"(?:cc|mmHg|[kcmμunpMG]?(?:m|g|s|L|l|M|mol|Pa|V|A|Ah|W|Wh|J|N|Hz|eV|Ω|S|F|T|bar)|"
    r"°[CF]?|deg ?[CF]?|[KCh%-]|min|sec|hrs?|days?|"
    r"rpm|pp[mb]|(?:wt|vol|mol|at|mass)\.? ?%|atm|Torr|psi|cP|dB|Å|a\.? ?u\.?|counts?|cps|units?|1|"
    r"秒|分|時間|日|度|個|回|円)"
    r"(?:\^?-?\d|[⁻²³¹]+)?"
)
_UNIT = re.compile(rf"[(\[].*[)\]]|/?{_SYMBOL}(?:[ /·*.]{_SYMBOL})*")
_BRACKETED = re.compile(r"[(\[].*[)\]]|(単位|units?) ?:.*", re.IGNORECASE)
_TOKEN, _OWN_COLUMN = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)?|."), re.compile(r" \[[A-Z]+\]$|^column [A-Z]+$|^[A-Z]+列$")
_NUMBERED = re.compile(r"\W*([^\W\d]+)[ _]?(\d{1,2})\W*")


@dataclass(frozen=True)
class Heading:
    """`parts` are the header's cells, by any of which the column may be asked for."""

    name: str
    parts: tuple[str, ...]

    def answers_to(self, wanted: str) -> bool:
        """Loosely, but never across different units."""
        mine = {_key(text) for text in (self.name, *self.parts)}
        bare = {_key(without_unit(text)) for text in (self.name, *self.parts)}
        return _key(wanted) in mine | bare or (_key(without_unit(wanted)) == _key(self.name))


def _key(text: str) -> str:
    plain = re.sub(r"[\s_]", "", tidy(text).casefold()).replace("[", "(").replace("]", ")")
    # A column with no header is the same in either language.
    return re.sub(r"^([a-z]{1,3})列$", r"column\1", plain)


def header_rows(grid: Grid, lowest: int, core: Indices) -> list[int]:
    """The lowest row of a header, with the rows above it that are header too, and not a title or metadata."""
    rows = [lowest]
    # A blank line may part the names from their units.
    gap = lowest > 1 and not grid.kinds[:, lowest - 1].any() and is_units(grid.texts(lowest, core))
    for row in range(lowest - 1 - gap, max(lowest - _MOST_ROWS, -1), -1):
        if not _extends(grid, row, rows, core):
            break
        rows.insert(0, row)
    return rows


def _extends(grid: Grid, row: int, header: list[int], core: Indices) -> bool:
    if (grid.kinds[core, row] >= Kind.NUMBER).any():
        return False
    above, below = grid.texts(row, core), grid.texts(header[0], core)
    whole_row = [text for text in grid.texts(row, range(len(grid.kinds))) if text]
    if (
        not any(above)
        or any(text.endswith(":") for text in whole_row)
        or 2 * _overhang(grid, row, header[-1]) >= len(whole_row)
    ):
        return False
    # A unit or a date in brackets beside a title does not make it a row of names.
    is_title = bool(above[0]) and not is_units(above)
    distinct = len({text for text in whole_row if not (is_title and _BRACKETED.fullmatch(text))})
    covers = 2 * sum(map(bool, above)) > len(core) + 1 or all(above)
    if (is_units(below) or is_units(above)) and covers and (distinct > 1 or len(core) == 1):
        return True
    names = list(zip(*(grid.texts(each, core) for each in header), strict=True))
    needed = len(set(names)) < len(names) or not all(map(any, names))
    spans = all(above) and len(set(above)) < len(above)
    return distinct > 1 and (needed or spans or (covers and distinct > 2))


def _overhang(grid: Grid, row: int, lowest: int) -> int:
    """How many of a row's cells have nothing below them, in the header or the data. Metadata is wider than a table."""
    below = grid.kinds[:, row + 1 : lowest + 4] != Kind.EMPTY
    return int(np.count_nonzero((grid.kinds[:, row] != Kind.EMPTY) & ~below.any(axis=1)))


def is_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in filled) >= len(filled)


def headings(grid: Grid, rows: list[int], columns: Indices, first_data_row: int, language: str) -> list[Heading]:
    lines = [_line(grid, row, columns) for row in rows] or [declared_names(grid, columns, first_data_row)]
    # R writes no name over its column of row names.
    if len(rows) == 1 and rows[0] < len(grid.widths) and grid.widths[rows[0]] == len(columns) - 1 == columns[-1]:
        row_names = grid.kinds[0, first_data_row] == Kind.TEXT and grid.kinds[-1, first_data_row] >= Kind.NUMBER
        lines = [["", *lines[0][:-1]]] if row_names else lines
    units = next((line for line in lines[1:] if is_units(line)), [""] * len(columns))
    named = [line for line in lines if line is not units]
    for line in named[:-1]:
        # A heading over a group of columns stands only above the first of them.
        for j in range(1, len(columns)):
            line[j] = line[j] or (line[j - 1] if len(set(named[-1]) - {""}) < sum(map(bool, named[-1])) else "")
    found = []
    for j, column in enumerate(columns):
        parts = tuple(dict.fromkeys(line[j] for line in named if line[j]))
        name = " ".join(parts) or Words(language)("unnamed", letters=column_letters(grid.first_column + column))
        unit = "" if units[j] in parts else re.sub(r"^[(\[](.*)[)\]]$|^/", r"\1", units[j])
        found.append(Heading(f"{name} ({unit})" if unit.strip("-") else name, parts))
    repeats = Counter(heading.name for heading in found)
    return [
        Heading(f"{each.name} [{column_letters(grid.first_column + column)}]", (each.name, *each.parts))
        if repeats[each.name] > 1
        else each
        for each, column in zip(found, columns, strict=True)
    ]


def _line(grid: Grid, row: int, columns: Indices) -> list[str]:
    """Names keep the user's own characters, so that a frame with the same header matches."""
    cells = [grid.fetch(j, np.array([row]))[0] for j in columns]
    line = [
        " ".join(cell.split()) if isinstance(cell, str) else text
        for cell, text in zip(cells, grid.texts(row, columns), strict=True)
    ]
    if grid.delimiter is not None:
        line[0] = line[0].lstrip("# ") or line[0]
    return line


def settings_above(grid: Grid, first_data_row: int) -> dict[str, str]:
    """The metadata that is written as a key and a value."""
    rows = np.arange(min(first_data_row, 1000) if len(grid.kinds) > 1 else 0)
    keys, values = (map(as_text, grid.fetch(j, rows)) for j in (0, 1 % len(grid.kinds)))
    pairs = (
        (key, value) if value else key.lstrip("#").partition("=")[::2] for key, value in zip(keys, values, strict=True)
    )
    return {key.strip(): value.strip() for key, value in pairs if key and value}


def declared_names(grid: Grid, columns: Indices, first_data_row: int) -> list[str]:
    """With no header, the metadata may name the columns: by XUNITS and YUNITS, or by keys such as Sig1, Sig2, Sig3."""
    settings = settings_above(grid, first_data_row)
    axes = [settings.get(key, "") for key in ("XUNITS", "YUNITS", *(f"Y{k}UNITS" for k in range(2, len(columns))))]
    if len(axes) == len(columns) and any(axes) and all(axes[2:]):
        return axes
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for key, value in settings.items():
        if (found := _NUMBERED.fullmatch(key)) and re.match("sig|col|chan|ch$|列", found[1], re.IGNORECASE):
            series[found[1]][int(found[2])] = value
    names = next(
        (each for each in series.values() if sorted(each) == list(range(1, len(each) + 1)) and len(each) > columns[-1]),
        {},
    )
    return [names.get(column + 1, "") for column in columns.tolist()]


def are_pairs(names: Sequence[str]) -> bool:
    """Whether they repeat as x, y, x, y."""
    if len(names) < 4 or len(names) % 2:
        return False
    x_name, y_name = (shared_words(names[start::2])[0] for start in (0, 1))
    return bool(x_name and y_name) and x_name != y_name


def shared_words(names: Sequence[str]) -> tuple[str, list[str]]:
    """The words that start or end all of the names, and what is left of each."""
    tokens = [_TOKEN.findall(_OWN_COLUMN.sub("", name)) for name in names]
    start = _common_start(tokens)
    end = _common_start([own[len(start) :][::-1] for own in tokens])[::-1]
    rests = ["".join(own[len(start) : len(own) - len(end)]).strip(" _-") for own in tokens]
    name = " ".join("".join(part).strip(" _-.") for part in (start, end)).replace("( )", "").replace("[ ]", "")
    return name.strip(), rests


def _common_start(lists: Sequence[list[str]]) -> list[str]:
    return [same[0] for same in takewhile(lambda each: len(set(each)) == 1, zip(*lists, strict=False))]
