"""Counts that are wrapped over lines, with their x given once: as a start, a step and a stop or a count."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from kernelfit.errors import InputError
from kernelfit.tables.grid import Grid
from kernelfit.words import Remark

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RUN = re.compile(r"(?:^[ \t]*[-+.\d][-+.\deE,; \t]*/?(?:\n|\Z))+", re.MULTILINE)
_SETTING = re.compile(rf"^[^\w\n]*([^=:\t,\n\"]{{1,40}}?)[=:\t, \"]+({_NUMBER})(?![\d/:-])", re.MULTILINE)
_RANGE = re.compile(rf"range\W+?({_NUMBER})[, \t]+({_NUMBER})", re.IGNORECASE)
# Diffractometers open with such a line.
_SWEEP = re.compile(rf" *(?P<start>{_NUMBER}) +(?P<step>0?\.\d+) +(?P<stop>{_NUMBER})(?: +[^-+.\d\s].*| *)")
_KEYS = {
    "start": re.compile(r"start|first_?x|begin|開始"),
    "stop": re.compile(r"stop|last_?x|(?<![a-z])end|終了"),
    "step": re.compile(r"step(?!s$|.?(time|count))|delta_?x|increment|interval|間隔|ステップ"),
    "count": re.compile(r"count$|points|steps$|データ数|点数"),
}
# Larger files are logs, which no instrument wraps.
_MOST_CHARACTERS = 20_000_000
_OPENING = 50_000


class Curve(NamedTuple):
    """Two columns that were unpacked. Each row has the line that it came from, and so has the header."""

    line: int
    names: tuple[str, str]
    rows: list[tuple[int, float, float]]


def as_grid(curves: list[Curve], note: Remark) -> Grid:
    """One table below another, numbered by the lines of the file, so that a range can pick one."""
    rows: list[Sequence[object]] = []
    numbers: list[int] = []
    for curve in curves:
        rows += [("", ""), curve.names, *(row[1:] for row in curve.rows)]
        numbers += [curve.line - 1, curve.line, *(row[0] for row in curve.rows)]
    return Grid.of_rows(rows, numbers, notes=(note,))


def curves(text: str) -> list[Curve]:
    """Nothing is unwrapped unless the file's own settings account for the values."""
    if len(text) >= _MOST_CHARACTERS or not _may_be_wrapped(text):
        return []
    found, previous, line = [], 0, 1
    for count, run in enumerate(_RUN.finditer(text)):
        above, previous, line = text[previous : run.start()], run.end(), line + text.count("\n", previous, run.start())
        if (curve := _unwrapped(above[-_OPENING:], run[0], line)) is not None:
            found.append(curve)
        elif len(run[0]) > 100_000 or count > len(found) + 100:
            break
        line += run[0].count("\n")
    return found


def _may_be_wrapped(text: str) -> bool:
    """Judged by the opening alone, so that an ordinary table is not searched to its end."""
    head = text[:_OPENING]
    for run in islice(_RUN.finditer(head), 100):
        above, opening = head[: run.start()], run[0].partition("\n")[0]
        first = _numbers(opening)
        if _names_columns(above, len(first)):
            continue
        stated = _settings(above + opening)
        if stated["count"] or stated["step"] or (len(first) > 3 and all(cell.is_integer() for cell in first)):
            return True
    return False


def _unwrapped(above: str, run: str, first_line: int) -> Curve | None:
    opening, _, rest = run.partition("\n")
    if _SWEEP.fullmatch(opening) and len(_numbers(rest.partition("\n")[0])) not in (0, 3) and "," not in run[:200]:
        above, run, first_line = above + opening, rest, first_line + 1
    stated, width = _settings(above), len(_numbers(run.partition("\n")[0]))
    # Wrapping leaves the last line short, unless the number of values happens to fill it.
    is_ragged = len(_numbers(run.rstrip().rpartition("\n")[2])) < width > 3
    if not (is_ragged or stated["count"] or (stated["start"] and stated["step"])) or _names_columns(above, width):
        return None
    lines, axes = [_numbers(line) for line in run.rstrip().split("\n")], list(_axes(stated))
    if len(lines) < 2 or (width > 1 and len(lines) in stated["count"] | {size for size, _, _ in axes}):
        return None
    total, firsts = sum(map(len, lines)), [line[0] for line in lines if line]
    has_x = firsts in (sorted(firsts), sorted(firsts, reverse=True)) and len(lines) > 5
    # A scan that was stopped early may have as many cells as it was to have rows, but it lists its own x.
    if width > 1 and firsts[0] in stated["start"] and (width == 2 or _steps_by(firsts, stated["step"])):
        return None
    is_wrapped = is_ragged and not has_x and {len(line) for line in lines[:-1]} == {width}
    if is_wrapped and not (stated["count"] or stated["stop"]):
        axes = list(_axes(stated | {"count": {total}}))
    # Each line may open with the x of its first value.
    for skipped in (0, 1) if width > 2 else (0,):
        values = [(first_line + place, cell) for place, line in enumerate(lines) for cell in line[skipped:]]
        if len(fitting := {(start, step) for size, start, step in axes if size == len(values)}) == 1:
            start, step = fitting.pop()
            rows = [(line, float(f"{start + i * step:.12g}"), value) for i, (line, value) in enumerate(values)]
            return Curve(first_line - 1, ("x", "y"), rows)
    is_counted = width > 2 and bool({total, total - len(lines)} & stated["count"])
    lacks_its_x = width > 3 and stated["start"] and stated["step"] and firsts[0] not in stated["start"] and not has_x
    are_counts = all(cell.is_integer() for line in lines for cell in line)
    if is_counted or (are_counts and (lacks_its_x or (is_wrapped and len(lines) >= 10))):
        raise InputError("wrapped_values", line=first_line, count=total)
    return None


def _steps_by(values: list[float], steps: set[float]) -> bool:
    return any(math.isclose(abs(values[-1] - values[0]), abs(step) * (len(values) - 1), rel_tol=0.05) for step in steps)


def _numbers(line: str) -> list[float]:
    return list(map(float, re.findall(_NUMBER, line)))


def _settings(above: str) -> dict[str, set[float]]:
    """The values that could be the start, the stop, the step and the count."""
    stated: dict[str, set[float]] = {role: set() for role in _KEYS}
    for key, value in _SETTING.findall(above):
        for role in (role for role, pattern in _KEYS.items() if pattern.search(key.strip().lower())):
            stated[role].add(float(value))
    for start, stop in _RANGE.findall(above):
        stated["start"].add(float(start))
        stated["stop"].add(float(stop))
    if sweep := _SWEEP.fullmatch(above.rstrip().rpartition("\n")[2]):
        return stated | {role: {float(value)} for role, value in sweep.groupdict().items()}
    return stated


def _axes(stated: dict[str, set[float]]) -> Iterator[tuple[float, float, float]]:
    """Each count, start and step that the settings could mean. A stop that is given must agree."""
    starts, stops, steps, counts = (sorted(stated[role])[:5] for role in ("start", "stop", "step", "count"))
    for start, stop, step in product(starts, stops, filter(None, steps)):
        if 1 <= (strides := abs((stop - start) / step)) < 1e9 and abs(strides - round(strides)) < 0.05:
            yield round(strides) + 1, start, math.copysign(step, stop - start)
    if not stops:
        yield from product(counts, starts, filter(None, steps))
    if not steps:
        spans = product([count for count in counts if count > 1], starts, stops)
        yield from ((count, start, (stop - start) / (count - 1)) for count, start, stop in spans)


def _names_columns(above: str, width: int) -> bool:
    last = above.rstrip().rpartition("\n")[2]
    names = re.split(r"[,;\t]" if re.search(r"[,;\t]", last) else r"\s+", last.strip())
    return width > 1 and len(names) == width and not _SETTING.match(last)
