"""Delimited text: from bytes to a grid."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from kernelfit.errors import InputError
from kernelfit.tables.cells import Kind, classify
from kernelfit.tables.grid import Grid
from kernelfit.tables.options import Options

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "euc_jp", "cp1252"]
_DELIMITERS = ("\t", ";", "|", " ", ",")
_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# Past this size the body goes through polars. The head, with its titles and metadata, never does.
_BULK_CHARACTERS, _HEAD_LINES = 1_000_000, 300
# A word in quotes, a date with its time, or a word with the bracketed unit that follows it.
_WORD = re.compile(r'"[^"]*"|\d+[-/.]\d+[-/.]\d+ \d+:[\d:.]+|[^\W\d]\S*(?: [(\[][^)\]]*[)\]])?|\S+')


def read_text(content: bytes, name: str, options: Options) -> Grid:
    text = _decode(content, name, options.encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    delimiter = _NAMES.get(options.delimiter or "", options.delimiter)
    if stated := re.match(r'"?sep=(.)"?\n', text):
        delimiter, text = delimiter or stated[1], text[stated.end() - 1 :]
    if delimiter is not None and len(delimiter) != 1:
        raise InputError(f"--delimiter must be one character, 'tab' or 'space', not '{delimiter}'.")
    delimiter = delimiter or _find_delimiter(text)
    if len(text) > _BULK_CHARACTERS and delimiter != " " and (grid := _read_large(text, content, delimiter)):
        return grid
    return _read_all(text, delimiter)


def _decode(content: bytes, name: str, encoding: str | None) -> str:
    import chardet

    encoding = (
        encoding
        or chardet.detect(
            content,
            include_encodings=_ENCODINGS,
            max_bytes=200_000 if content.isascii() else len(content),
            no_match_encoding="cp932",
            compat_names=False,
        )["encoding"]
    )
    if encoding is None:
        raise InputError(f"{name} is a binary file, not a table. Export it as CSV or as an Excel workbook.")
    try:
        # Old instruments end their files with Ctrl-Z or padding.
        return content.decode(encoding).removeprefix("\ufeff").rstrip("\x1a\x00")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Cannot read {name} as {encoding} text ({error}). Name its --encoding, such as cp932."
        ) from None


def _read_large(text: str, content: bytes, delimiter: str) -> Grid | None:
    from kernelfit.tables import bulk

    end = next(islice(re.finditer("\n", text), _HEAD_LINES, None), None)
    if end is None or text.count('"', 0, end.end()) % 2:
        return None
    unchanged = text.isascii() and len(text) == len(content)
    return bulk.append_text(
        _read_all(text[: end.end()], delimiter), content if unchanged else text.encode(), _HEAD_LINES + 1, delimiter
    )


def _read_all(text: str, delimiter: str) -> Grid:
    if delimiter == " ":
        rows = _split_words(text.split("\n"))
    else:
        try:
            rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            # A stray quote would swallow the lines after it, so each line is then split on its own.
            rows = [_split(line, delimiter) for line in text.split("\n")]
    return Grid.of_rows(rows, delimiter=delimiter, widths=[len(row) for row in rows[: 2 * _HEAD_LINES]])


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return [word.strip('"') for word in _WORD.findall(re.sub(r"^\s*[#%]+ +(?=[^\W\d])", "", line))]
    quoted = '"' in line and line.count('"') % 2 == 0 and len(line) < csv.field_size_limit()
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if quoted else line.split(delimiter)


def _split_words(lines: list[str]) -> list[list[str]]:
    rows = [_split(line, " ") for line in lines]
    width = Counter(len(row) for row in rows if row).most_common(1)[0][0] if any(rows) else 0
    for place, row in enumerate(rows):
        # Names of several words are told apart by wider gaps.
        if len(row) > width and len(wide := re.split(r"\s{2,}|\t", lines[place].strip("#% \t"))) == width:
            rows[place] = wide
    return rows


def _find_delimiter(text: str) -> str:
    """The one that leaves the most characters in whole values, under a header of the same width.

    Counting fields, as general sniffers do, splits `0,25;1,5` and `0,25 1,5` at the commas without a word.
    """
    lines = text[:200_000].split("\n")[: 2 * _HEAD_LINES]
    lines = [line for line in (lines[:-1] if len(text) > 200_000 and len(lines) > 1 else lines) if line.strip()]
    sample = range(len(lines)) if len(lines) <= 60 else range(len(lines) - 1, 0, -(len(lines) // 40))
    scores = {}
    for delimiter in (each for each in _DELIMITERS if each in text[:200_000]):
        rows = [_split(line, delimiter) for line in lines]
        by_width: Counter[int] = Counter()
        for place in sample:
            by_width[len(rows[place])] += _valued_characters(rows[place][:50]) * (len(rows[place]) > 1)
        width, score = by_width.most_common(1)[0] if by_width else (0, 0)
        headed = any(len(row) == width and not _valued_characters(row[:50]) for row in rows[:_HEAD_LINES])
        if not score and delimiter != " " and all(len(row) == len(rows[-1]) > 1 for row in rows[-5:]):
            scores[delimiter] = 0.5
        elif score and sum(len(rows[place]) > 1 for place in sample) > len(sample) / 4:
            scores[delimiter] = score * (4 if headed else 1)
    best = max(scores, key=lambda delimiter: scores[delimiter], default="\t")
    # One name over lines such as 0,25 is a single column with decimal commas.
    single = best == "," and "," not in lines[0] and not _valued_characters(lines[:1])
    return "\t" if single and all(classify(line).kind >= Kind.NUMBER for line in lines[1:]) else best


def _valued_characters(cells: list[str]) -> int:
    return sum(len(cell.strip()) for cell in cells if classify(cell).kind >= Kind.NUMBER)
