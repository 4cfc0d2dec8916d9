"""Text whose columns are set apart by spaces. There an empty cell leaves no trace, and a name may be several words."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

import numpy as np

from kernelfit.arrays import Indices
from kernelfit.tables.cells import is_value
from kernelfit.tables.separator import WORD, split, uncommented

_PHRASE = re.compile(r"\S+(?: \S+)*")
_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,:/eE+-]*$")
_REMARKS = re.compile(r"(note|comment|remark|memo)s?|備考|メモ|コメント", re.IGNORECASE)
_JUDGED_LINES = 50


def split_aligned(lines: list[str]) -> list[list[str]]:
    """A line with more or fewer words than its table has columns is placed by where its words stand."""
    rows = [split(line, " ") for line in lines]
    filled = (place for place, row in enumerate(rows) if row)
    heading: list[int] = []
    for is_numeric, places in groupby(filled, lambda place: _looks_numeric(rows[place])):
        if not is_numeric:
            heading = list(places)
            continue
        run = list(places)
        widths = Counter(len(rows[place]) for place in run)
        # The header knows best, as most lines may lack a value.
        named = (len(names) for place in heading[-1:] for names in (_PHRASE.findall(lines[place]), rows[place]))
        width = next((count for count in named if count > 1 and count in widths), widths.most_common(1)[0][0])
        model = [place for place in run if len(rows[place]) == width]
        if odd := [place for place in (*heading, *run) if len(rows[place]) != width]:
            spans = _column_spans(lines[place] for place in model[:: len(model) // _JUDGED_LINES + 1])
            for place in odd:
                rows[place] = _placed(lines[place], rows[place], spans, rows[model[0]])
    return rows


def names_apart(line: str, width: int) -> list[str] | None:
    """Names of several words are told apart by wider gaps. A label such as "Data:" may stand before them."""
    text = uncommented(line).replace("\t", "  ")
    for names in (_PHRASE.findall(text), split(text, " ")):
        if len(names) == width + 1 and names[0].endswith(":"):
            return list(names[1:])
        if len(names) == width:
            return list(names)
    return None


def _placed(line: str, words: list[str], spans: Indices | None, example: list[str]) -> list[str]:
    width, has_values = len(example), any(map(is_value, words))
    if not has_values and len(words) == width - 1 and not is_value(example[0]):
        # R writes no name over its column of row names.
        return words
    if not has_values and len(words) == width + 1:
        if _REMARKS.fullmatch(words[-1]):
            return words
        # A date and its time are one value under two names.
        if (at := next((j for j, cell in enumerate(example) if re.search(r"\d \d+:", cell)), None)) is not None:
            return [*words[:at], " ".join(words[at : at + 2]), *words[at + 2 :]]
    if (names := names_apart(line, width)) is not None and (len(words) > width or not has_values):
        return names
    if spans is not None and len(words) > 1:
        found = list((WORD if has_values else _PHRASE).finditer(uncommented(line).expandtabs()))
        columns = [_column_under(word, spans) for word in found]
        if len(found) > 1 and -1 not in columns and len(set(columns)) == len(columns):
            by_column = {column: word[0].strip('"') for column, word in zip(columns, found, strict=True)}
            return [by_column.get(column, "") for column in range(width)]
    # Words that match no columns are prose, and must not become their names.
    return words if has_values else [line.strip()]


def _column_spans(lines: Iterable[str]) -> Indices | None:
    """Where each column starts and ends, if the lines keep their columns apart."""
    spans = np.array([[word.span() for word in WORD.finditer(uncommented(line).expandtabs())] for line in lines])
    starts, ends = spans[:, :, 0].min(axis=0), spans[:, :, 1].max(axis=0)
    return np.column_stack([starts, ends]) if (ends[:-1] <= starts[1:]).all() else None


def _column_under(word: re.Match[str], spans: Indices) -> int:
    """The one column that a value overlaps, or the nearest to a name. -1 if there is none."""
    overlaps = np.minimum(spans[:, 1], word.end()) - np.maximum(spans[:, 0], word.start())
    if is_value(word[0]):
        return int(overlaps.argmax()) if np.count_nonzero(overlaps > 0) == 1 else -1
    return int(overlaps.argmax()) if overlaps.max() > -4 else -1


def _looks_numeric(row: list[str]) -> bool:
    """Quick, as it is asked of every line."""
    return bool(_NUMERIC.match(row[0])) or any(map(_NUMERIC.match, row))
