"""Timing, memory and reporting for every benchmark."""

import argparse
import multiprocessing
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil


def timed(work: Callable, repeats: int = 3, patience: float = 8.0):
    """The best time and the result. Work that takes longer than `patience` seconds in all is not repeated."""
    times = []
    while len(times) < repeats and sum(times) < patience:
        result = None
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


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


def row(work: str, target: str, measured: str, met: bool | None) -> None:
    print(f"| {work} | {target} | {measured} | {'' if met is None else 'yes' if met else '**no**'} |", flush=True)


def speed_row(work: str, peer: str, wanted: float, ours: float, theirs: float, remark: str = "") -> None:
    measured = f"{theirs / ours:,.{2 if theirs < 10 * ours else 0}f}× ({ours:.3g} s against {theirs:.3g} s){remark}"
    row(work, f"{wanted:g}× {peer}", measured, theirs / ours >= wanted)


def main(description: str, *parts: Callable, needs_data: bool = False) -> None:
    """Run all the parts, or those named on the command line."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    if needs_data:
        parser.add_argument("data", type=Path, help="a folder of CSV files: inputs first, target last")
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    arguments = parser.parse_args()
    print("| Work | Target | Measured | Met |\n| --- | --- | --- | --- |")
    for name in arguments.only:
        by_name[name](*([arguments.data] if needs_data else []))
