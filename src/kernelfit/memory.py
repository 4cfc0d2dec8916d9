"""How much memory this process can still take."""

from collections.abc import Iterator
from pathlib import Path

import psutil

from kernelfit.errors import InputError

# Asking the system costs more than a job of this size does.
ALWAYS_FREE = 50_000_000

# The files of a control group that give its limit and its use, and the statistic for cache that it can drop.
_VERSION_2 = ("", "memory.max", "memory.current", "inactive_file")
_VERSION_1 = ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")


def free_memory() -> int:
    """Bytes available to this process, within the limits of its container."""
    return min([int(psutil.virtual_memory().available), *container_headroom(Path("/"))])


def container_headroom(root: Path) -> Iterator[int]:
    """The room left under each control group that holds this process. psutil sees only the host."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit, usage, cache = _VERSION_1 if controllers else _VERSION_2
        own = Path(group.lstrip("/"))
        for folder in (root / "sys/fs/cgroup" / mount / part for part in (own, *own.parents)):
            if (folder / limit).exists() and (allowed := (folder / limit).read_text().strip()).isdigit():
                statistics = dict(row.split() for row in (folder / "memory.stat").read_text().splitlines())
                yield int(allowed) - int((folder / usage).read_text()) + int(statistics.get(cache, 0))


def require_memory(size: float, what: str, way_out: str) -> None:
    if size > ALWAYS_FREE and size > (free := free_memory()):
        raise InputError(f"{what} needs {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {way_out}")
