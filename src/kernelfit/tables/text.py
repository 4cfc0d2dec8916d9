"""Delimited text: from bytes to a grid."""

import codecs
import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise

from kernelfit.errors import InputError
from kernelfit.memory import address_headroom, collector_paused, polars_addresses
from kernelfit.tables import jcamp, wrapped
from kernelfit.tables.aligned import names_apart, split_aligned
from kernelfit.tables.cells import is_value
from kernelfit.tables.grid import Grid
from kernelfit.tables.guard import unguarded
from kernelfit.tables.options import Options
from kernelfit.tables.separator import find_separator, split
from kernelfit.threads import fork
from kernelfit.words import Remark

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "euc_jp", "cp1252"]
_KNOWN_AS = {"cp932": "Shift-JIS (cp932)", "euc_jis_2004": "EUC-JP (euc_jis_2004)", "cp1252": "Windows-1252 (cp1252)"}
_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# Past this size the body goes through polars. The head, with its titles and metadata, never does.
_BULK_CHARACTERS, _HEAD_LINES = 1_000_000, 300


def read_text(content: bytes, name: str, options: Options) -> Grid:
    text, encoding = _decode(content, name, options.encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    grid = _unpacked(text) if options.delimiter is None else None
    grid = grid or _delimited(text, content, _NAMES.get(options.delimiter or "", options.delimiter))
    if options.encoding is None and not encoding.startswith(("utf", "ascii")):
        other = "cp1252" if encoding == "cp932" else "cp932"
        return replace(
            grid, notes=(Remark("read_encoding", encoding=_KNOWN_AS.get(encoding, encoding), other=other), *grid.notes)
        )
    return grid


def _decode(content: bytes, name: str, stated: str | None) -> tuple[str, str]:
    import chardet

    encoding = (
        stated
        or chardet.detect(
            content,
            include_encodings=_ENCODINGS,
            max_bytes=200_000 if content.isascii() else len(content),
            no_match_encoding="cp932",
            compat_names=False,
        )["encoding"]
    )
    if encoding is None:
        raise InputError("file_binary", source=name)
    try:
        # Old instruments end their files with Ctrl-Z or padding.
        return content.decode(encoding).removeprefix("\ufeff").rstrip("\x1a\x00"), codecs.lookup(encoding).name
    except (UnicodeError, LookupError):
        raise InputError("file_encoding", source=name, encoding=encoding) from None


def _unpacked(text: str) -> Grid | None:
    """Of a file whose lines are not its rows."""
    if jcamp.is_jcamp(text):
        return wrapped.as_grid(jcamp.curves(text), Remark("read_jcamp"))
    found = wrapped.curves(text)
    return wrapped.as_grid(found, Remark("read_wrapped")) if found else None


def _delimited(text: str, content: bytes, delimiter: str | None) -> Grid:
    if stated := re.match(r'"?sep=(.)"?\n', text):
        delimiter, text = delimiter or stated[1], text[stated.end() - 1 :]
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError("bad_delimiter", value=delimiter)
    delimiter = delimiter or find_separator(text)
    # R quotes its names and its row names, and writes no name over those.
    opening = re.match(r'(".*")\n(".*)', text[:100_000])
    if opening and len(split(opening[2], delimiter)) == len(split(opening[1], delimiter)) + 1 > 2:
        text = f'""{delimiter}{text}'
    polars_can_run = not fork.lost_polars and address_headroom() > polars_addresses(len(content))
    suits_polars = polars_can_run and len(text) > _BULK_CHARACTERS and delimiter.isascii() and " " not in delimiter
    return (suits_polars and _read_large(text, content, delimiter)) or _read_all(text, delimiter)


def _read_large(text: str, content: bytes, delimiter: str) -> Grid | None:
    from kernelfit.tables import bulk

    end = next(islice(re.finditer("\n", text), _HEAD_LINES, None), None)
    if end is None or text.count('"', 0, end.end()) % 2:
        return None
    unchanged = text.isascii() and len(text) == len(content)
    return bulk.append_text(
        _read_all(text[: end.end()], delimiter), content if unchanged else text.encode(), _HEAD_LINES + 1, delimiter
    )


@collector_paused()
def _read_all(text: str, delimiter: str) -> Grid:
    if delimiter == " ":
        rows = split_aligned(text.split("\n"))
    else:
        rows = _split_all(text, delimiter)
        _split_header(rows)
    if "'" in text:
        rows = [list(map(unguarded, row)) for row in rows]
    return Grid.of_rows(rows, delimiter=delimiter, widths=list(map(len, rows)))


def _split_all(text: str, delimiter: str) -> list[list[str]]:
    if len(delimiter) == 1:
        # A stray quote would swallow the lines after it, so each line is then split on its own.
        with suppress(csv.Error):
            return list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True))
    return [split(line, delimiter) for line in text.split("\n")]


def _split_header(rows: list[list[str]]) -> None:
    """Some instruments part their numbers by commas, and the names just above them by wide gaps."""
    widths = Counter(len(row) for row in rows[:1000] if len(row) > 1)
    width = max(widths, key=widths.__getitem__, default=0)
    for place, (row, below) in enumerate(pairwise(rows[:_HEAD_LINES])):
        if len(row) == 1 and len(below) == width > 2 and "  " in row[0].strip() and all(map(is_value, below)):
            rows[place] = names_apart(row[0], width) or row
