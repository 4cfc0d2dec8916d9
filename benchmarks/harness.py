"""Timing, memory and reporting for every benchmark."""

import argparse
import math
import multiprocessing
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
# The relative error of a time that was taken once, and the least of any: runs on different days differ by this much.
LEAST_ERROR = 0.07

_lines: list[str] = []


class Seconds(float):
    """The best of several times, with a relative `error` from how far the median lay above it."""

    error = LEAST_ERROR


def timed(work: Callable, repeats: int = 3, patience: float = 8.0):
    """The best time and the result, after a run to warm up. Work that outlasts `patience` seconds is run once."""
    times = []
    while len(times) <= repeats and sum(times) < patience:
        result = None
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    best = Seconds(min(times))
    best.error = max(np.median(times[1:] or times) / best - 1, LEAST_ERROR)
    return best, result


def fastest(peers: dict[str, Callable], check: Callable, repeats: int = 3, patience: float = 8.0):
    """The name and time of the quickest peer. Each one's result must pass the check."""
    times = {}
    for name, work in peers.items():
        times[name], result = timed(work, repeats, patience)
        check(result)
        print(f"{name}: {times[name]:.3g} s", file=sys.stderr)
    return min(times.items(), key=lambda item: item[1])


def extra_memory(work: Callable):
    """The peak of resident memory above its level at the start, in bytes, and the result."""
    process, done = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss

    def watch():
        nonlocal peak
        while not done.wait(0.002):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = work()
    finally:
        done.set()
        watcher.join()
    return peak - before, result


def in_fresh_process(work: Callable, *arguments):
    """For memory, which a used process would take from its own free lists."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def agree(ours, theirs, tolerance: float) -> float:
    difference = float(np.abs(np.asarray(ours) - theirs).max())
    if not difference <= tolerance:
        raise AssertionError(f"The results differ by {difference:.2g}, more than {tolerance:g}.")
    return difference


def say(line: str) -> None:
    print(line, flush=True)
    _lines.append(line)


def row(work: str, target: str, measured: str, met: bool | str | None) -> None:
    verdict = met if isinstance(met, str) else "" if met is None else "yes" if met else "**no**"
    say(f"| {work} | {target} | {measured} | {verdict} |")


def judged(ratio: float, error: float, wanted: float) -> tuple[bool, bool | str]:
    """Whether a ratio is a tie, which it is within its relative error of 1, and whether it meets its target."""
    tie = abs(math.log(ratio)) <= error
    if tie:
        return tie, "tie" if wanted == 1 else wanted < 1
    return tie, ratio >= wanted


def speed_row(work: str, peer: str, wanted: float, ours: float, theirs: float, remark: str = "") -> None:
    error = math.hypot(*(getattr(each, "error", LEAST_ERROR) for each in (ours, theirs)))
    ratio = theirs / ours
    tie, met = judged(ratio, error, wanted)
    digits = 2 if ratio < 2 else 1 if ratio < 20 else 0
    figure = f"{ratio:,.{digits}f} ± {ratio * error:,.{digits}f}× {peer}{', a tie' if tie else ''}"
    row(work, f"{wanted:g}×", f"{figure} ({ours:.3g} s against {theirs:.3g} s){remark}", met)


def publish(marker: str, lines: list[str]) -> None:
    """Put a part's whole output between its two markers in the manual."""
    opening, closing = f"<!-- {marker} -->", "<!-- end -->"
    before, found, rest = PAGE.read_text(encoding="utf-8").partition(opening)
    if not found:
        raise SystemExit(f"{PAGE} has no place marked {opening}.")
    PAGE.write_text("\n".join([before + opening, *lines, "", rest[rest.index(closing) :]]), encoding="utf-8")


def main(description: str, *parts: Callable, needs_data: bool = False) -> None:
    """Run all the parts, or those named on the command line."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    if needs_data:
        parser.add_argument("data", type=Path, help="a folder of CSV files: inputs first, target last")
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    parser.add_argument("--publish", action="store_true", help="write the tables into docs/benchmarks.md")
    arguments = parser.parse_args()
    for name in arguments.only:
        _lines.clear()
        say("| Work | Target | Measured | Met |\n| --- | --- | --- | --- |")
        by_name[name](*([arguments.data] if needs_data else []))
        if arguments.publish:
            publish(f"{Path(sys.argv[0]).stem} {name}", _lines)
