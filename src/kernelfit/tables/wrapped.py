"""Counts that are wrapped over lines, with their x given once: as a start, a step and a stop or a count."""

import math
import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from kernelfit.errors import InputError
from kernelfit.tables.grid import Grid
from kernelfit.words import Remark

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RUN = re.compile(r"(?:^[ \t]*[-+.\d][-+.\deE,; \t]*(?:\n|\Z))+", re.MULTILINE)
_SETTING = re.compile(rf"^[^\w\n]*([^=:\t,\n\"]{{1,40}}?)[=:\t, \"]+({_NUMBER})(?![\d/:-])", re.MULTILINE)
_KEYS = {
    "start": re.compile(r"start|first_?x|begin|開始"),
    "stop": re.compile(r"stop|last_?x|(?<![a-z])end|終了"),
    "step": re.compile(r"step(?!s$|.?(time|count))|delta_?x|increment|interval|間隔|ステップ"),
    "count": re.compile(r"count$|points|steps$|データ数|点数"),
}
# Larger files are logs, which no instrument wraps.
_MOST_CHARACTERS = 20_000_000


class Curve(NamedTuple):
    """Two columns that were unpacked. Each row has the line that it came from, and so has the header."""

    line: int
    names: tuple[str, str]
    rows: list[tuple[int, float, float]]


def as_grid(curves: list[Curve], note: Remark) -> Grid:
    """One table below another, numbered by the lines of the file, so that a range can pick one."""
    rows: list[tuple[object, ...]] = []
    for curve in curves:
        rows += [(curve.line - 1, "", ""), (curve.line, *curve.names), *curve.rows]
    return Grid.of_rows([row[1:] for row in rows], [int(str(row[0])) for row in rows], notes=(note,))


def curves(text: str) -> list[Curve]:
    """Nothing is unwrapped unless the file's own settings account for the number of values."""
    found, previous, line = [], 0, 1
    for run in _RUN.finditer(text) if len(text) < _MOST_CHARACTERS else ():
        above, previous, line = text[previous : run.start()], run.end(), line + text.count("\n", previous, run.start())
        if (curve := _unwrapped(above, run[0], line)) is not None:
            found.append(curve)
        elif len(run[0]) > 100_000:
            break
        line += run[0].count("\n")
    return found


def _unwrapped(above: str, run: str, first_line: int) -> Curve | None:
    stated: dict[str, set[float]] = {role: set() for role in _KEYS}
    for key, value in _SETTING.findall(above[-50_000:]):
        for role in (role for role, pattern in _KEYS.items() if pattern.search(key.strip().lower())):
            stated[role].add(float(value))
    opening = [re.findall(_NUMBER, line) for line in run[:1000].split("\n", 2)[:2]]
    if len(opening) == 2 and len(opening[0]) == 3 != len(opening[1]) > 0 and "," not in run[:1000]:
        # Diffractometers open with a line of start, step and stop.
        start, step, stop = map(float, opening[0])
        if step > 0 and stop > start + 3 * step and not any(stated.values()):
            stated |= {"start": {start}, "step": {step}, "stop": {stop}}
            run, first_line = run.split("\n", 1)[1], first_line + 1
    if not (stated["count"] or (stated["start"] and stated["stop"] and stated["step"])):
        return None
    lines = [re.findall(_NUMBER, line) for line in run.rstrip("\n").split("\n")]
    width, axes = len(lines[0]), list(_axes(stated))
    sizes = stated["count"] | {size for size, _, _ in axes}
    if len(lines) < 2 or (width > 1 and len(lines) in sizes) or _names_columns(above, width):
        return None
    # Each line may open with the x of its first value.
    for skipped in (0, 1) if width > 2 else (0,):
        values = [(first_line + place, float(cell)) for place, line in enumerate(lines) for cell in line[skipped:]]
        if len(fitting := {(start, step) for size, start, step in axes if size == len(values)}) == 1:
            start, step = fitting.pop()
            rows = [(line, float(f"{start + i * step:.12g}"), value) for i, (line, value) in enumerate(values)]
            return Curve(first_line - 1, ("x", "y"), rows)
    total = sum(map(len, lines))
    cut_short = any(size > total and float(lines[0][0]) != start for size, start, _ in axes)
    if width > 2 and (total in stated["count"] or total - len(lines) in stated["count"] or cut_short):
        raise InputError("wrapped_values", count=int(min(sizes, key=lambda size: abs(size - total))), found=total)
    return None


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
