"""Long work in threads. Pieces of work under different names run side by side, and never cancel one another."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakSet

from kernelfit import progress
from kernelfit.errors import InputError

Result = TypeVar("Result")


class Superseded(Exception):
    """Newer work of the same name has taken over."""


@dataclass(eq=False)
class Job:
    stage: str
    fraction: float = 0.0
    began: float = field(default_factory=time.monotonic)
    cancelled: threading.Event = field(default_factory=threading.Event)

    def listen(self, stage: str, fraction: float | None) -> None:
        if self.cancelled.is_set():
            raise Superseded
        if stage:
            self.stage, self.fraction = stage, fraction or 0.0


_EVERY_JOB: WeakSet[Job] = WeakSet()


def cancel_all() -> None:
    """Or the process could not end before its threads."""
    for job in _EVERY_JOB:
        job.cancelled.set()


@dataclass
class Jobs:
    running: dict[Hashable, Job] = field(default_factory=dict)

    async def run(self, name: Hashable, stage: str, work: Callable[[], Result]) -> Result:
        """Any failure arrives as an `InputError`, and so does the user's cancelling."""
        if name in self.running:
            self.running[name].cancelled.set()
        self.running[name] = job = Job(stage)
        _EVERY_JOB.add(job)

        def listened() -> Result:
            with progress.listening(job.listen):
                return work()

        try:
            try:
                return await in_thread(listened)
            finally:
                job.listen("", None)
        except Superseded:
            if self.running.get(name) is job:
                raise InputError("app_cancelled") from None
            raise
        finally:
            if self.running.get(name) is job:
                del self.running[name]


async def in_thread(work: Callable[[], Result]) -> Result:
    try:
        return await asyncio.to_thread(work)
    except Superseded:
        raise
    except Exception as error:
        raise explained(error) from None


def explained(error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, MemoryError):
        return InputError("out_of_memory")
    logging.getLogger(__name__).error("The work failed.", exc_info=error)
    return InputError("app_failed", error=repr(error))
