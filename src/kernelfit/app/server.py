"""Starting the server, and the frame of the page."""

import socket
from pathlib import Path

from nicegui import app, ui

from kernelfit.app.explorer import ExplorerTab
from kernelfit.app.fit import FitTab
from kernelfit.app.guard import Guard
from kernelfit.app.next_experiments import NextTab
from kernelfit.app.play import PlayTab
from kernelfit.app.session import Session
from kernelfit.errors import InputError
from kernelfit.report.style import BLUE
from kernelfit.tables.sheet import read_bytes
from kernelfit.words import Words

_HOST, _USUAL_PORT = "127.0.0.1", 8642
_TABS = {"fit": FitTab, "play": PlayTab, "next": NextTab, "explorer": ExplorerTab}


def serve(data: Path | None, port: int | None, browser: bool, words: Words) -> None:
    first = None if data is None else (data.name, read_bytes(data))
    port = _free_port(port)

    @ui.page("/", title="kernelfit")
    async def page(lang: str = words.language) -> None:
        # Everything a tab knows hangs on this object, so tabs share nothing.
        session = Session(Words("ja" if lang == "ja" else "en", "page"))
        ui.context.client.on_delete(session.cancel)
        ui.colors(primary=BLUE)
        ui.add_css(".q-uploader__subtitle { display: none }")
        _frame(session, ui.column().classes("w-full max-w-6xl mx-auto"))
        if first is not None:
            await ui.context.client.connected()
            await session.open(*first)

    app.add_middleware(Guard, port=port)
    app.on_startup(lambda: print(words("app_running", address=f"http://{_HOST}:{port}"), flush=True))
    ui.run(host=_HOST, port=port, show=browser, reload=False, show_welcome_message=False, reconnect_timeout=120)


def _frame(session: Session, root: ui.column) -> None:
    def switch_language() -> None:
        session.words = Words("en" if session.words.language == "ja" else "ja", "page")
        _frame(session, root)

    words = session.words
    with root.clear():
        with ui.row().classes("w-full items-center border-b"):
            ui.label("kernelfit").classes("text-2xl font-bold text-primary")
            with ui.tabs().props("no-caps").classes("grow") as tabs:
                for key in _TABS:
                    ui.tab(key, words(f"tab_{key}"))
            ui.button(words("app_other_language"), on_click=switch_language).props("flat no-caps")
        session.build_status()
        with ui.tab_panels(tabs, value=session.tab, animated=False).classes("w-full") as panels:
            views = {key: view(session, ui.tab_panel(key).classes("p-0")) for key, view in _TABS.items()}

    async def show() -> None:
        session.tab = str(panels.value)
        await views[session.tab].show()

    session.redraw = show
    panels.on_value_change(show)
    with root:
        ui.timer(0, show, once=True)


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [_USUAL_PORT, 0]:
        try:
            with socket.create_server((_HOST, port)) as probe:
                return int(probe.getsockname()[1])
        except OSError:
            continue
    raise InputError("port_in_use", port=wanted)
