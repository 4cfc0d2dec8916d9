"""What one browser tab holds, and how it runs long work without freezing."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

from nicegui import ui

from kernelfit import progress
from kernelfit.api import Model
from kernelfit.errors import InputError
from kernelfit.report.results import Results
from kernelfit.tables.options import Options
from kernelfit.tables.sheet import Sheet, parse_sheet
from kernelfit.tables.table import Table, TargetNeeded, for_fitting, last_numbers
from kernelfit.words import Words

Result = TypeVar("Result")


class _Cancelled(Exception):
    pass


class Session:
    redraw: Callable[[], Awaitable[None]]

    def __init__(self, words: Words) -> None:
        self.words, self.tab = words, "fit"
        self.name, self.content, self.options = "", b"", Options()
        self.sheet: Sheet | None = None
        self.table: Table | None = None
        self.model: Model | None = None
        self.results: Results | None = None
        self._cancelled = threading.Event()
        self._stage: tuple[str, float] | None = None

    def build_status(self) -> None:
        with ui.row().classes("w-full items-center no-wrap sticky top-0 z-10 bg-white") as self._status:
            self._stage_label = ui.label().classes("w-64")
            self._bar = ui.linear_progress(show_value=False).props("instant-feedback")
            ui.button(self.words("app_cancel"), on_click=self.cancel).props("outline no-caps no-wrap")
        self._status.visible = False
        self._message = (
            ui.label().classes("w-full p-3 bg-orange-100 whitespace-pre-wrap sticky top-0 z-10").props("role=alert")
        )
        self._message.visible = False
        ui.timer(0.15, self._show_progress)

    def say(self, message: str) -> None:
        self._message.text, self._message.visible = message, bool(message)

    def cancel(self) -> None:
        self._cancelled.set()

    async def run(self, work: Callable[[], Result], stage: str = "fit") -> Result | None:
        """In a thread. New work cancels the old. None if it was cancelled or failed, and the page then says why."""
        self.cancel()
        self._cancelled = cancelled = threading.Event()

        def listen(now: str, fraction: float | None) -> None:
            if cancelled.is_set():
                raise _Cancelled
            if now:
                self._stage = now, fraction or 0.0

        def listened() -> Result:
            with progress.listening(listen):
                result = work()
            listen("", None)
            return result

        self._stage, message = (stage, 0.0), ""
        self.say("")
        try:
            return await asyncio.to_thread(listened)
        except _Cancelled:
            message = self.words("app_cancelled")
        except InputError as error:
            message = error.say(self.words)
        except Exception as error:
            logging.getLogger(__name__).exception("The work failed.")
            message = self.words("app_failed", error=repr(error))
        finally:
            if self._cancelled is cancelled:
                self._stage = None
                self.say(message)
        return None

    async def open(self, name: str, content: bytes, options: Options | None = None) -> None:
        self.name, self.content, self.options = name, content, options or Options()
        self.table = self.model = self.results = None
        self.sheet = sheet = await self.run(lambda: parse_sheet(content, name, self.options), "read")
        if sheet is not None:
            self.table = await self.run(lambda: _first_guess(sheet), "read")
        await self.redraw()

    async def choose(self, x: list[str], y: str | None) -> None:
        if (sheet := self.sheet) is not None and y:
            self.model = self.results = None
            self.table = await self.run(lambda: for_fitting(sheet, [name for name in x if name != y], [y]), "read")
            await self.redraw()

    def _show_progress(self) -> None:
        self._status.visible = (stage := self._stage) is not None
        if stage is not None:
            self._stage_label.text, self._bar.value = self.words(f"stage_{stage[0]}"), stage[1]


def _first_guess(sheet: Sheet) -> Table:
    """On the page the choice is in plain view, so the last column of numbers can stand in until it is changed."""
    try:
        return for_fitting(sheet)
    except TargetNeeded:
        return for_fitting(sheet, y=[last_numbers(sheet.fields).name])


class Tab:
    def __init__(self, session: Session, panel: ui.tab_panel) -> None:
        self.session, self.panel, self.words = session, panel, session.words

    async def show(self) -> None:
        raise NotImplementedError

    async def download(self, name: str, make: Callable[[], bytes]) -> None:
        if (content := await self.session.run(make, "write")) is not None:
            ui.download.content(content, name)
