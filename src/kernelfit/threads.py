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
from kernelfit.memory import THREAD_ADDRESSES, address_headroom, require_memory
from kernelfit.words import Remark

Item = TypeVar("Item")
Result = TypeVar("Result")

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def cores() -> int:
    """How many threads to run: within the CPU quota, OMP_NUM_THREADS, and the address space that threads need."""
    stated = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    wanted = int(stated) if stated.isdecimal() and int(stated) else _quota()
    return max(int(min(wanted, _quota(), address_headroom() / 4 / THREAD_ADDRESSES)), 1)


@cache
def _quota() -> int:
    import joblib

    return int(joblib.cpu_count())


@cache
def _blas(scipy_loaded: bool) -> Any:
    """Cached, as finding the libraries is slow, but found again once SciPy has brought its own."""
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """Holds BLAS to one thread if that is `wanted`, and else to `cores()`, since BLAS knows nothing of quotas.

    The limit is process-wide, so the strictest that anyone holds applies, and the last to leave lifts it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: list[int] = []
        self._limit = ExitStack()

    @contextmanager
    def __call__(self, wanted: bool = True) -> Iterator[None]:
        if not self._held:
            require_memory(0, Remark("work_any"))
        threads = 1 if wanted else cores()
        self._change(self._held.append, threads)
        try:
            yield
        finally:
            self._change(self._held.remove, threads)

    def _change(self, change: Callable[[int], None], threads: int) -> None:
        with self._lock:
            before = min(self._held, default=None)
            change(threads)
            if (after := min(self._held, default=None)) == before:
                return
            self._limit.close()
            blas = _blas("scipy.linalg" in sys.modules)
            if after is not None:
                # A lower limit that the user has set stays.
                lowest = min([after, *(library.num_threads for library in blas.lib_controllers)])
                self._limit.enter_context(blas.limit(limits=lowest))


single_threaded_blas = _BlasLimit()


class _Fork:
    """A forked child has none of its parent's threads, so polars would wait for ever on a pool that it inherited."""

    lost_polars = False

    def happened(self) -> None:
        self.lost_polars = "polars" in sys.modules


fork = _Fork()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=fork.happened)


def checkpoint() -> None:
    """Let a long loop be cancelled, or end early in a worker whose result nobody awaits any more."""
    progress.report()
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise KeyboardInterrupt


def spread(work: Callable[[Item], Result], items: Iterable[Item], threaded: bool = True) -> Iterator[Result]:
    """`map` over the cores, in order. Inside a worker it stays on that worker's thread."""
    workers = cores() if threaded and _abandoned.get() is None else 1
    if workers == 1:
        yield from map(work, items)
        return
    abandoned = threading.Event()

    def run(item: Item) -> Result:
        _abandoned.set(abandoned)
        checkpoint()
        return work(item)

    # A bounded queue keeps finished results from piling up in memory.
    pending: deque[Future[Result]] = deque()
    with single_threaded_blas(), ThreadPoolExecutor(workers) as pool:
        try:
            for item in items:
                pending.append(pool.submit(copy_context().run, run, item))
                if len(pending) > 8 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
