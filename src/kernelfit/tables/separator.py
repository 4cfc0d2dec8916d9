"""What separates the fields of a text file, and how a line is split by it."""

import csv
import re
from collections import Counter

from kernelfit.tables.cells import is_value

# In order of preference where two do equally well. A comma and a space part numbers that have decimal commas.
_SEPARATORS = ("\t", ";", "|", ",", ", ", " ")
_JUDGED_CHARACTERS, _JUDGED_LINES, _JUDGED_FIELDS = 300_000, 30, 50
# A word in quotes, a date with its time, or a word with the bracketed unit that follows it.
WORD = re.compile(r'"[^"]*"|\d+[-/.]\d+[-/.]\d+ \d+:[\d:.]+|[^\W\d]\S*(?: [(\[][^)\]]*[)\]])?|\S+')
_NUMERIC_LINE = re.compile(r"\W*\d[\W\deE]*$")
_PLAIN_LINE = re.compile(r"[-+.,\deE\s]*$")
_COMMENT_SIGN = re.compile(r"^\s*[#%]+ +(?=[^\W\d])")


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        if _PLAIN_LINE.match(line):
            return line.split()
        return [word.strip('"') for word in WORD.findall(uncommented(line))]
    if separator == ", ":
        return [field.strip(' "') for field in line.rstrip(", ").split(separator)]
    quoted = '"' in line and line.count('"') % 2 == 0 and len(line) < csv.field_size_limit()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if quoted else line.split(separator)


def uncommented(line: str) -> str:
    """With spaces for the # before a header, so that its names stay above their columns."""
    return _COMMENT_SIGN.sub(lambda sign: " " * len(sign[0]), line)


def find_separator(text: str) -> str:
    """The one that leaves the most characters in whole values, in lines of one width, under a header of that width.

    Counting fields, as general sniffers do, splits `0,25;1,5` and `0,25 1,5` at the commas without a word.
    """
    opening = text[:_JUDGED_CHARACTERS]
    lines = opening.split("\n")
    lines = [
        line for line in (lines[:-1] if len(text) > _JUDGED_CHARACTERS and len(lines) > 1 else lines) if line.strip()
    ]
    # A short table may lie among hundreds of lines of settings, so lines of numbers are sampled on their own too.
    numeric = [place for place, line in enumerate(lines[:2000]) if _NUMERIC_LINE.match(line)]
    judged = sorted({*_evenly(numeric), *_evenly(list(range(len(lines))))})
    scores = {each: _score(lines, judged, each) for each in _SEPARATORS if each in opening}
    if scores.get("\t") and _spaces_add_nothing([lines[place] for place in judged]):
        scores.pop(" ", None)
    best = max((each for each in scores if scores[each]), key=lambda each: scores[each], default="\t")
    # One name over lines such as 0,25 is a single column with decimal commas.
    single = best == "," and "," not in lines[0] and not _valued_characters(lines[:1])
    return "\t" if single and all(map(is_value, lines[1:600])) else best


def _spaces_add_nothing(lines: list[str]) -> bool:
    """Whether tabs alone part most lines of values. Spaces would then only cut names such as "Heat Flow" in two."""
    tabbed = [[cell.strip() for cell in line.strip().split("\t")] for line in lines if "\t" in line.strip()]
    valued = [cells for cells in tabbed if _valued_characters(cells[-1:]) and _valued_characters(cells[:-1])]
    return 2 * sum(all(cell and len(split(cell, " ")) == 1 for cell in cells) for cells in valued) > len(valued)


def _evenly(places: list[int]) -> list[int]:
    return places[:: -(len(places) // _JUDGED_LINES + 1)]


def _score(lines: list[str], judged: list[int], separator: str) -> float:
    rows = {place: split(lines[place], separator) for place in judged}
    by_width: Counter[int] = Counter()
    for row in rows.values():
        by_width[len(row)] += _valued_characters(row)
    unsplit = by_width.pop(1, 0)
    width, score = by_width.most_common(1)[0] if by_width else (0, 0)
    if not score:
        # A table of words alone has only its even width to show.
        last = {len(split(line, separator)) for line in (lines[0], *lines[-5:])[-len(lines) :]}
        return 0.5 if separator != " " and not unsplit and len(last) == 1 and last != {1} else 0
    if score < unsplit:
        return 0
    first = min(place for place, row in rows.items() if len(row) == width and _valued_characters(row))
    return score * (4 if _is_headed(lines, first, separator, width) else 1)


def _is_headed(lines: list[str], place: int, separator: str, width: int) -> bool:
    """Whether the run of values that holds this line stands under a line of as many names."""
    others = 0
    for line in reversed(lines[max(place - 300, 0) : place]):
        row = split(line, separator)
        valued = _valued_characters(row[:3]) or _valued_characters(row)
        if len(row) == width and not valued:
            return not any(cell.endswith((":", ",", ";")) for cell in row[:-1])
        others += not valued
        if others > 1:
            break
    return False


def _valued_characters(cells: list[str]) -> int:
    """A cell that ends in a comma was not split where it should have been."""
    whole = (cell.strip() for cell in cells[:_JUDGED_FIELDS])
    return sum(len(cell) for cell in whole if not cell.endswith(",") and is_value(cell))
