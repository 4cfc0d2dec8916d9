"""Progress of long work, told to whichever door is listening. A listener cancels by raising."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

# Called with the stage and the finished fraction of it, or with None as a sign of life.
Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(stage: str = "", fraction: float | None = None) -> None:
    if (listener := _listener.get()) is not None:
        listener(stage, fraction)


def track(stage: str, items: Iterable[Item], total: int) -> Iterator[Item]:
    report(stage, 0.0)
    for done, item in enumerate(items, start=1):
        yield item
        report(stage, done / total)
