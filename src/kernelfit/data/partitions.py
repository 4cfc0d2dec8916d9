"""Blocks of rows that live in Dask, and sums over them. Needs the `dask` extra."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from kernelfit.errors import InputError


def is_lazy(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


@dataclass(frozen=True)
class Partitions:
    """Dask keeps the recipe for each block, so it makes again those of a worker that dies."""

    blocks: list[Any]

    @classmethod
    def of(cls, X: Any, y: Any) -> "Partitions":
        """Each block is a pair of inputs and targets."""
        import dask

        if not (is_lazy(X) and is_lazy(y)):
            raise InputError("dask_mixed")
        if hasattr(X, "chunks") and hasattr(y, "chunks") and not any(map(_is_nan, (*X.shape, *y.shape))):
            if len(X) != len(y):
                raise InputError("frame_lengths", rows=len(X), name="y", found=len(y))
            y = y.rechunk({0: X.chunks[0]})
        left, right = _blocks(X), _blocks(y)
        if len(left) != len(right):
            raise InputError("dask_partitions", left=len(left), right=len(right))
        return cls([dask.delayed(_pair)(*pair) for pair in zip(left, right, strict=True)])

    def map(self, change: Callable[[Any], Any]) -> "Partitions":
        import dask

        # As one task of its own, the function is sent once and not with every block.
        shared = dask.delayed(_Held(change), traverse=False)
        return Partitions([dask.delayed(_apply)(shared, block) for block in self.blocks])

    def total(self, work: Callable[[Any], Any], combine: Callable[[Any, Any], Any] = operator.add) -> Any:
        """Combined in pairs and in a fixed order, so that the rounding does not depend on the workers."""
        import dask

        level = self.map(work).blocks
        while len(level) > 1:
            pairs = zip(level[::2], level[1::2], strict=False)
            level = [dask.delayed(combine)(*pair) for pair in pairs] + level[len(level) // 2 * 2 :]
        return level[0].compute()


class _Held:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function


def _apply(held: _Held, block: Any) -> Any:
    return held.function(block)


def _pair(inputs: Any, targets: Any) -> tuple[Any, Any]:
    return inputs, targets


def _is_nan(size: float) -> bool:
    return size != size


def _blocks(data: Any) -> list[Any]:
    if not hasattr(data, "chunks"):
        return list(data.to_delayed())
    return list((data.rechunk({1: -1}) if data.ndim == 2 else data).to_delayed().ravel())


@contextmanager
def connected(scheduler: str | None) -> Iterator[None]:
    """Run Dask work on that scheduler. "local" starts worker processes here, and None uses threads."""
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError("needs_dask") from None
    if scheduler is None:
        yield
    elif scheduler == "local":
        quiet = {
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
        }
        with LocalCluster(host="127.0.0.1", threads_per_worker=1, **quiet) as cluster, Client(cluster):
            yield
    else:
        try:
            client = Client(scheduler, timeout=10)
        except (OSError, ValueError):
            raise InputError("scheduler_unreachable", address=scheduler) from None
        with client:
            yield
