"""How much memory this process can still take."""

import gc
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from kernelfit.errors import InputError
from kernelfit.words import Remark

# Asking the system costs more than a job of this size does.
ALWAYS_FREE = 50_000_000
# Address space that is mapped and hardly touched, so that only `ulimit -v` counts it: each thread's stack, heap and
# BLAS buffers, and large libraries. OpenBLAS does not fail without its share, but retries for ever.
THREAD_ADDRESSES = 140_000_000
_LIBRARY_ADDRESSES = {"scipy": 250_000_000, "numba": 250_000_000, "polars": 500_000_000}

# The files of a control group that give its limit and its use, and the statistic for cache that it can drop.
_VERSION_2 = ("", "memory.max", "memory.current", "inactive_file")
_VERSION_1 = ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")


def free_memory() -> float:
    """Bytes available to this process, within its own limits and those of its container."""
    # A quarter of the address space is left to further threads.
    reserved = THREAD_ADDRESSES + _library_addresses("numba")
    addressable = max(0.75 * address_headroom() - reserved, 0)
    return float(min([psutil.virtual_memory().available, addressable, *container_headroom(Path("/"))]))


def address_headroom() -> float:
    """The room left under `ulimit -v` and `ulimit -d`, which only Linux enforces."""
    if sys.platform != "linux":
        return math.inf
    import resource

    limits = {"vms": resource.getrlimit(resource.RLIMIT_AS)[0], "data": resource.getrlimit(resource.RLIMIT_DATA)[0]}
    stated = {use: limit for use, limit in limits.items() if limit != resource.RLIM_INFINITY}
    return min(
        (limit - getattr(psutil.Process().memory_info(), use) for use, limit in stated.items()), default=math.inf
    )


def container_headroom(root: Path) -> Iterator[int]:
    """The room left under each control group that holds this process. psutil sees only the host."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit, usage, droppable = _VERSION_1 if controllers else _VERSION_2
        own = Path(group.lstrip("/"))
        for folder in (root / "sys/fs/cgroup" / mount / part for part in (own, *own.parents)):
            if (folder / limit).exists() and (allowed := (folder / limit).read_text().strip()).isdigit():
                statistics = dict(row.split() for row in (folder / "memory.stat").read_text().splitlines())
                yield int(allowed) - int((folder / usage).read_text()) + int(statistics.get(droppable, 0))


def require_memory(size: float, work: Remark, addresses: float = THREAD_ADDRESSES) -> None:
    needed, free = (size, free_memory()) if size > ALWAYS_FREE else (size + addresses, address_headroom())
    if needed > free:
        # Rounded apart, so that the two never read alike.
        raise InputError("memory", work=work, needed=math.ceil(needed / 1e8) / 10, free=max(free // 1e8, 0) / 10)


def require_library(library: str) -> None:
    """Refuse in words where loading it would hang, or fail with an error about a missing file."""
    if addresses := _library_addresses(library):
        require_memory(0, Remark("work_loading", library=library), addresses)


def polars_addresses(file_size: int) -> int:
    """What polars needs to read a file. It ends the process if it cannot have it."""
    return _library_addresses("polars") + 3 * THREAD_ADDRESSES * (os.cpu_count() or 1) + 30 * file_size


def _library_addresses(library: str) -> int:
    return 0 if library in sys.modules else _LIBRARY_ADDRESSES[library]


@contextmanager
def collector_paused() -> Iterator[None]:
    """While rows are built by the hundred thousand, which the collector would scan again and again for nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def keep_freed_blocks() -> None:
    """Freeing one large block tells glibc to keep blocks of that size from then on.

    Otherwise it hands every tile back to the system, and faulting the pages in again takes a third of a small fit.
    """
    np.empty(3_000_000)
