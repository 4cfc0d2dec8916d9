"""One pool of threads at a time.

NumPy's BLAS, SciPy's BLAS and our own workers would otherwise each claim every core. Work is handed out
piece by piece, so a core that another program keeps busy delays one piece and not the whole job.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from kernelfit import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@cache
def _blas(scipy_loaded: bool) -> Any:
    """Cached, as finding the libraries is slow, but found again once SciPy has brought its own."""
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """The limit is process-wide, so the first to ask sets it and the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit = ExitStack()

    @contextmanager
    def __call__(self, wanted: bool = True) -> Iterator[None]:
        with self._lock:
            if wanted and not self._holders:
                self._limit.enter_context(_blas("scipy.linalg" in sys.modules).limit(limits=1))
            self._holders += wanted
        try:
            yield
        finally:
            with self._lock:
                self._holders -= wanted
                if not self._holders:
                    self._limit.close()


single_threaded_blas = _BlasLimit()


def checkpoint() -> None:
    """Let a long loop be cancelled, or end early in a worker whose result nobody awaits any more."""
    progress.report()
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise KeyboardInterrupt


def spread(work: Callable[[Item], Result], items: Iterable[Item], threaded: bool = True) -> Iterator[Result]:
    """`map` over the cores, in order. Inside a worker it stays on that worker's thread."""
    if not threaded or CORES == 1 or _abandoned.get() is not None:
        yield from map(work, items)
        return
    abandoned = threading.Event()

    def run(item: Item) -> Result:
        _abandoned.set(abandoned)
        checkpoint()
        return work(item)

    # A bounded queue keeps finished results from piling up in memory.
    pending: deque[Future[Result]] = deque()
    with single_threaded_blas(), ThreadPoolExecutor(CORES) as pool:
        try:
            for item in items:
                pending.append(pool.submit(copy_context().run, run, item))
                if len(pending) > 8 * CORES:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
