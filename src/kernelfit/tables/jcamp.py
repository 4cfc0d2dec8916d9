"""JCAMP-DX spectra (McDonald and Wilks, 1988), whose values may be wrapped, scaled and packed as letters.

The packages for this format decode some mixes of its packings wrongly, and only print when its checks fail.
"""

import re
from collections.abc import Iterator

import numpy as np

from kernelfit.errors import InputError
from kernelfit.tables.cells import number
from kernelfit.tables.options import MOST_SHEET_CELLS, check_limit
from kernelfit.tables.wrapped import Curve

_DATA = re.compile(r"^\s*##(XYDATA|XYPOINTS|PEAK ?TABLE|DATA ?TABLE) *=", re.MULTILINE | re.IGNORECASE)
# A letter stands for the sign and first digit of a value, of a difference, or of a count of repeats.
_VALUES = {letter: f"{digit:+}" for digit, letter in enumerate("ihgfedcba@ABCDEFGHI", start=-9)}
_DIFFERENCES = {letter: f"{digit:+}" for digit, letter in enumerate("rqponmlkj%JKLMNOPQR", start=-9)}
_REPEATS = {letter: str(digit) for digit, letter in enumerate("STUVWXYZs", start=1)}
# E is a packed 5 too, so an exponent needs its sign.
_TOKEN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]\d{1,3}(?=[\s,;+-]|$))?|[@%A-Za-s]\d*\.?\d*|[^\s,;]")

Lines = list[tuple[int, str]]


def is_jcamp(text: str) -> bool:
    return text.lstrip()[:2] == "##" and bool(_DATA.search(text, 0, 1_000_000))


def curves(text: str) -> list[Curve]:
    found, refusal = [], None
    for place, form, labels, lines in _blocks(text):
        if form not in ("(X++(Y..Y))", "(XY..XY)"):
            refusal = refusal or InputError("jcamp_form", line=place, form=form)
            continue
        try:
            rows = (_pairs if form == "(XY..XY)" else _evenly_spaced)(lines, labels)
        except InputError:
            raise
        except (ValueError, LookupError):
            raise InputError("jcamp_inconsistent", line=place) from None
        found.append(Curve(place, (labels.get("XUNITS") or "x", labels.get("YUNITS") or "y"), rows))
    if refusal and not found:
        raise refusal
    return found


def _blocks(text: str) -> Iterator[tuple[int, str, dict[str, str], Lines]]:
    """The line at which each run of data is announced, its form, the labels that hold for it, and its lines."""
    labels: dict[str, str] = {}
    announced: tuple[int, str, Lines] | None = None
    for place, whole in enumerate([*text.split("\n"), "##END="], start=1):
        line = whole.partition("$$")[0].strip()
        if not line.startswith("##"):
            if announced and line:
                announced[2].append((place, line))
            continue
        if announced:
            yield announced[0], announced[1], labels, announced[2]
        label, _, value = line[2:].partition("=")
        key = re.sub(r"[-\s/_]", "", label).upper()
        labels = {} if key == "TITLE" else labels | {key: value.strip()}
        form = re.sub(r"\s", "", value).replace("(X++(Y..Y)", "(X++(Y..Y))").replace(")))", "))")
        announced = (place, form, []) if _DATA.match(line) else None


def _stated(labels: dict[str, str], key: str, default: float | None = None) -> float:
    if key not in labels and default is not None:
        return default
    if (found := number(labels[key])) is None:
        raise ValueError
    return found.value


def _pairs(lines: Lines, labels: dict[str, str]) -> list[tuple[int, float, float]]:
    """Some programs write decimal commas, against the standard. The stated count tells which was meant."""
    separators = [r"[\s,;]+", r",\s+|[\s;]+"]
    for separator in reversed(separators) if lines and re.search(r"\d,\d+,\s", lines[0][1]) else separators:
        cells = [(place, cell) for place, line in lines for cell in re.split(separator, line) if cell]
        if len(cells) == 2 * _stated(labels, "NPOINTS", len(cells) // 2):
            values = [np.nan if cell == "?" else float(cell.replace(",", ".")) for _, cell in cells]
            x, y = (_scaled(values[j::2], _stated(labels, f"{axis}FACTOR", 1.0)) for j, axis in enumerate("XY"))
            return list(zip([place for place, _ in cells[::2]], x, y, strict=True))
    raise ValueError


def _evenly_spaced(lines: Lines, labels: dict[str, str]) -> list[tuple[int, float, float]]:
    count = int(_stated(labels, "NPOINTS"))
    check_limit(2 * count, MOST_SHEET_CELLS, "limit_cells")
    places: list[int] = []
    values: list[float] = []
    repeats_last = False
    for place, line in lines:
        decoded, ends_in_difference = _decoded(_TOKEN.findall(line)[1:], count - len(values) + 1)
        # After differences, a line opens with the last value again, as a check. Some writers get the final one wrong.
        if repeats_last and not np.isclose(decoded.pop(0), values[-1], rtol=1e-9, atol=1e-9) and len(values) < count:
            raise ValueError
        values += decoded
        places += [place] * len(decoded)
        repeats_last = ends_in_difference
    x = np.linspace(_stated(labels, "FIRSTX"), _stated(labels, "LASTX"), count)
    return list(zip(places, _scaled(x.tolist(), 1.0), _scaled(values, _stated(labels, "YFACTOR", 1.0)), strict=True))


def _decoded(tokens: list[str], most: int) -> tuple[list[float], bool]:
    """A line's values, and whether the last was given as a difference."""
    values: list[float] = []
    difference = None
    for token in tokens:
        lead, digits = token[0], token[1:]
        if lead in _REPEATS:
            if len(values) + (repeats := int(_REPEATS[lead] + digits) - 1) > most:
                raise ValueError
            values += [values[-1] + (difference or 0.0) * step for step in range(1, repeats + 1)]
        elif lead in _DIFFERENCES:
            difference = float(_DIFFERENCES[lead] + digits)
            values.append(values[-1] + difference)
        else:
            difference = None
            values.append(np.nan if token == "?" else float(_VALUES.get(lead, lead) + digits))
    return values, difference is not None


def _scaled(values: list[float], factor: float) -> list[float]:
    """Rounded, so that 79 × 0.01 is 0.79."""
    return [float(f"{value * factor:.15g}") for value in values]
