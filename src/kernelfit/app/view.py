"""One loading of the page, and how it keeps up with its workspace."""

import asyncio
import json
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from nicegui import Client, background_tasks, ui

from kernelfit.app.state.jobs import Result, Superseded, explained, in_thread
from kernelfit.app.state.workspace import Workspace
from kernelfit.errors import InputError
from kernelfit.words import Words

Key = TypeVar("Key")


class Value(NamedTuple):
    """A control's place in the workspace."""

    get: Callable[[], Any]
    put: Callable[[Any], Any]


@dataclass(eq=False)
class _Watch:
    element: ui.element
    get: Callable[[], Any]
    react: Callable[[Any], object]
    seen: Any


@contextmanager
def _contained(workspace: Workspace) -> Iterator[None]:
    """A fault in one part must not shut the user out of the rest, as it would at every reload."""
    try:
        yield
    except Exception as error:
        workspace.message = explained(error).remark
        asyncio.get_running_loop().call_soon(workspace.changed)


@dataclass(eq=False)
class View:
    workspace: Workspace
    words: Words
    client: Client
    uploaders: dict[str, ui.upload] = field(default_factory=dict)
    _watches: list[_Watch] = field(default_factory=list)
    _is_refreshing: bool = False

    def attach(self) -> None:
        self.workspace.changed(listener=self.refresh)

    def refresh(self) -> None:
        if self._is_refreshing or self.client.is_deleted:
            return
        self._is_refreshing = True
        try:
            for each in list(self._watches):
                if not each.element.is_deleted and (now := each.get()) != each.seen:
                    each.seen = now
                    with _contained(self.workspace):
                        each.react(now)
        finally:
            self._is_refreshing = False
        self._watches = [each for each in self._watches if not each.element.is_deleted]
        if self.client.has_socket_connection:
            self._deliver()

    def _deliver(self) -> None:
        workspace = self.workspace
        while workspace.downloads:
            name, content = workspace.downloads.pop(0)
            self.client.download(content, name)
        if workspace.to_reveal:
            self.client.run_javascript(f"kernelfit.reveal({json.dumps(workspace.to_reveal)})")
            workspace.to_reveal = ""

    @property
    def is_refreshing(self) -> bool:
        """Whether a control that changes now is only following the workspace."""
        return self._is_refreshing

    def control(self, key: Hashable, default: Any = None) -> Value:
        """For a control that needs no more than to be remembered."""

        def put(value: Any) -> None:
            self.workspace.controls[key] = value
            self.workspace.changed()

        return Value(lambda: self.workspace.controls.get(key, default), put)

    def watch(self, element: ui.element, get: Callable[[], Key], react: Callable[[Key], object]) -> None:
        """Now, and whenever what `get` gives has changed, for as long as the element lasts."""
        self._watches.append(watch := _Watch(element, get, react, get()))
        react(watch.seen)

    def part(self, get: Callable[[], Key], build: Callable[[Key], object], classes: str = "") -> ui.element:
        """Built again when what it shows has changed. All else keeps its focus and its zoom."""
        box = ui.element().classes(f"part {classes}")

        def rebuild(key: Key) -> None:
            with box.clear(), _contained(self.workspace):
                build(key)

        self.watch(box, get, rebuild)
        return box

    def optional(self, get: Callable[[], Key | None], build: Callable[[Key], object], classes: str = "") -> None:
        """A part that is empty while there is nothing to show."""
        self.part(get, lambda key: build(key) if key else None, classes)

    def later(
        self,
        name: Hashable,
        key: object,
        work: Callable[[], Result],
        show: Callable[[Result], object],
        stage: str = "predict",
    ) -> None:
        """Shows the outcome of work that may take a while, or why there is none."""
        box = ui.element().classes("part")

        def start() -> None:
            task = self.workspace.computed(name, key, work, stage)
            if task.done():
                fill(task)
                return
            with box.clear():
                ui.spinner(size="2em").classes("pending").props(f'aria-label="{self.words(f"stage_{stage}")}"')
            task.add_done_callback(fill)

        def fill(task: asyncio.Task[Result]) -> None:
            if box.is_deleted or self.client.is_deleted or task.cancelled():
                return
            with box.clear(), _contained(self.workspace):
                if (error := task.exception()) is None:
                    show(task.result())
                elif isinstance(error, InputError):
                    ui.label(error.say(self.words)).classes("caution problem").props("role=alert")
                if isinstance(error, Superseded) or (
                    isinstance(error, InputError) and error.remark.key == "app_cancelled"
                ):
                    ui.button(self.words("app_retry"), on_click=start).props("outline no-caps")

        start()

    def follow(
        self,
        element: ui.element,
        get: Callable[[], Key],
        work: Callable[[Key], Result],
        show: Callable[[Key, Result], object],
        patience: float = 0.0,
    ) -> None:
        """A drag sends more positions than can be worked out, so only the latest waits its turn.

        With `patience`, the work waits until nothing has changed for so many seconds.
        """
        is_busy = False

        async def catch_up() -> None:
            nonlocal is_busy
            done: list[Key] = []
            try:
                while not element.is_deleted and [key := get()] != done:
                    await asyncio.sleep(patience)
                    if get() == key:
                        done = [key]
                        result = await in_thread(lambda key=key: work(key))  # type: ignore[misc]
                        if not element.is_deleted and (not patience or get() == key):
                            show(key, result)
            except InputError as error:
                self.workspace.changed(message=error.remark)
            finally:
                is_busy = False

        def start(_: Key) -> None:
            nonlocal is_busy
            if not is_busy:
                is_busy = True
                background_tasks.create(catch_up(), name="follow")

        self.watch(element, get, start)
