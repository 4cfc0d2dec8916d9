"""Column names from headers of one row or several, with their units."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Indices
from kernelfit.tables.cells import Kind, tidy
from kernelfit.tables.grid import Grid
from kernelfit.tables.options import column_letters

_MOST_ROWS = 5
_SYMBOL = (
    r"(?:[kcmμunpMG]?(?:m|g|s|L|l|M|mol|Pa|V|A|Ah|W|Wh|J|N|Hz|eV|Ω|S|F|T|bar)|"
    r"°[CF]?|deg ?[CF]?|[KCh%-]|min|sec|hrs?|days?|"
    r"rpm|pp[mb]|(?:wt|vol|mol|at|mass)\.? ?%|atm|Torr|psi|cP|dB|Å|a\.? ?u\.?|counts?|cps|units?|1|"
    r"秒|分|時間|日|度|個|回|円)"
    r"(?:\^?-?\d|[⁻²³¹]+)?"
)
_UNIT = re.compile(rf"[(\[].*[)\]]|/?{_SYMBOL}(?:[ /·*.]{_SYMBOL})*")
_TRAILING_UNIT = re.compile(r"(.+?) ?(?:[(\[][^()\[\]]*[)\]])")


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


def without_unit(name: str) -> str:
    return found[1] if (found := _TRAILING_UNIT.fullmatch(tidy(name))) else name


def _key(text: str) -> str:
    return re.sub(r"[\s_]", "", tidy(text).casefold()).replace("[", "(").replace("]", ")")


def header_rows(grid: Grid, lowest: int, core: Indices) -> list[int]:
    """The lowest row of a header, with the rows above it that are header too, and not a title or metadata."""
    rows = [lowest]
    while rows[0] > 0 and len(rows) < _MOST_ROWS and not (grid.kinds[core, rows[0] - 1] >= Kind.NUMBER).any():
        above, below = grid.texts(rows[0] - 1, core), grid.texts(rows[0], core)
        whole_row = [text for text in grid.texts(rows[0] - 1, range(len(grid.kinds))) if text]
        if not any(above) or whole_row[0].endswith(":"):
            break
        names = list(zip(*(grid.texts(row, core) for row in rows), strict=True))
        needed = len(set(names)) < len(names) or not all(map(any, names))
        covers = 2 * sum(map(bool, above)) > len(core) + 1 or all(above)
        spans = all(above) and len(set(above)) < len(above)
        several = len(set(whole_row)) > 1
        units = (is_units(below) or is_units(above)) and covers and (several or len(core) == 1)
        if not (units or (several and (needed or spans or (covers and len(set(whole_row)) > 2)))):
            break
        rows.insert(0, rows[0] - 1)
    return rows


def is_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in filled) >= len(filled)


def headings(grid: Grid, rows: list[int], columns: Indices, first_data_row: int) -> list[Heading]:
    lines = [_line(grid, row, columns) for row in rows] or [_declared_axes(grid, len(columns), first_data_row)]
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
        name = " ".join(parts) or f"column {column_letters(grid.first_column + column)}"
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


def _declared_axes(grid: Grid, width: int, first_data_row: int) -> list[str]:
    """Spectrometers follow JCAMP-DX, and name their two columns among the metadata."""
    if width != 2:
        return [""] * width
    above = {grid.texts(row, [0])[0]: grid.texts(row, [1])[0] for row in range(min(first_data_row, 200))}
    return [above.get("XUNITS", ""), above.get("YUNITS", "")]
