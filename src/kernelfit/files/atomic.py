"""Replacing several files as one step, so that old and new never stand side by side."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


def replace_together(changes: Mapping[Path, bytes | None]) -> None:
    """Give each path its new content, or remove it for None. The first is one that gets content.

    All are drafted, and the old ones after the first are moved aside. Replacing the first then commits: a failure
    before that puts the old files back, and one after it still brings the new ones in.
    """
    first, *others = changes
    drafts = {path: _temporary(path) for path, content in changes.items() if content is not None}
    aside = {path: _temporary(path) for path in others}
    drafted = False
    with _uninterrupted():
        try:
            for folder in {path.parent for path in changes}:
                folder.mkdir(parents=True, exist_ok=True)
                _sweep(folder)
            for path, draft in drafts.items():
                _draft(draft, changes[path] or b"", like=path)
            drafted = True
            for path in filter(Path.exists, others):
                path.replace(aside[path])
            for path, draft in drafts.items():
                draft.replace(path)
        finally:
            committed = drafted and not drafts[first].exists()
            try:
                for path, wanted in (drafts if committed else aside).items():
                    if wanted.exists():
                        wanted.replace(path)
            finally:
                for unwanted in filter(Path.exists, [*drafts.values(), *(aside.values() if committed else ())]):
                    unwanted.unlink()


def _temporary(path: Path) -> Path:
    return path.with_name(f".kernelfit-{os.getpid()}-{secrets.token_hex(4)}.part")


def _draft(draft: Path, content: bytes, like: Path) -> None:
    with draft.open("xb") as file:
        # Before the content, so that a private file is never open to others. Some disks keep no permissions.
        with suppress(OSError):
            shutil.copymode(like, draft)
            if hasattr(os, "chown"):
                os.chown(draft, like.stat().st_uid if os.geteuid() == 0 else -1, like.stat().st_gid)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _sweep(folder: Path) -> None:
    """Remove what a process left behind when it was killed outright."""
    for leftover in folder.glob(".kernelfit-*-????????.part"):
        owner = leftover.name.split("-")[1]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            with suppress(OSError):
                leftover.unlink()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C and requests to stop wait for the end of the block. Only the main thread can arrange that."""
    waiting: list[int] = []
    stops = filter(lambda stop: signal.getsignal(stop) is not None, _STOPS)
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {stop: signal.signal(stop, lambda number, _: waiting.append(number)) for stop in stops if is_main}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in waiting[:1]:
            signal.raise_signal(number)
