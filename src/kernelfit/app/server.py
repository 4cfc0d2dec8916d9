"""Starting the server, and giving each browser tab its workspace."""

import socket
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path

from nicegui import app, ui
from starlette.formparsers import MultiPartParser
from starlette.requests import Request
from starlette.responses import RedirectResponse

from kernelfit.app import frame
from kernelfit.app.guard import MOST_UPLOAD_BYTES, Guard
from kernelfit.app.state import jobs, opening
from kernelfit.app.state.workspace import Workspace
from kernelfit.app.view import View
from kernelfit.errors import InputError
from kernelfit.tables.file import File
from kernelfit.tables.options import Options
from kernelfit.words import LANGUAGES, Words

_HOST, _USUAL_PORT = "127.0.0.1", 8642
# The server cannot tell a closed tab from a sleeping one, so it holds a workspace for this long after the last visit.
_KEPT_FOR = timedelta(days=14)


def serve(data: Path | None, port: int | None, browser: bool, words: Words, follows_browser: bool) -> None:
    first = None if data is None else File.at(data)
    port = _free_port(port)

    @app.get("/")
    def root(request: Request) -> RedirectResponse:
        # Browsers list their languages in the user's order.
        tags = (tag.strip()[:2].lower() for tag in request.headers.get("accept-language", "").split(","))
        return RedirectResponse(
            f"/{next((tag for tag in tags if follows_browser and tag in LANGUAGES), words.language)}"
        )

    # The framework's own words, such as a table's footer, are set for each address.
    @ui.page("/en", language="en-US")
    async def english() -> None:
        await _page(Words("en", "page"), first)

    @ui.page("/ja", language="ja")
    async def japanese() -> None:
        await _page(Words("ja", "page"), first)

    # A larger upload would go through a temporary file.
    MultiPartParser.spool_max_size = 2 * MOST_UPLOAD_BYTES
    app.storage.max_tab_storage_age = _KEPT_FOR.total_seconds()
    app.add_middleware(Guard, port=port)
    app.on_startup(partial(print, words("app_running", address=f"http://{_HOST}:{port}"), flush=True))
    app.on_shutdown(jobs.cancel_all)
    ui.run(
        host=_HOST,
        port=port,
        title="kernelfit",
        show=browser,
        reload=False,
        show_welcome_message=False,
        reconnect_timeout=120,
    )


async def _page(words: Words, first: File | None) -> None:
    frame.add_assets()
    await (client := ui.context.client).connected()
    if not client.has_socket_connection:
        return  # The page was fetched, but never shown.
    owner, held = str(client.tab_id), app.storage.tab.get("workspace")
    workspace = Workspace(owner) if held is None else held if held.owner == owner else held.copied(owner)
    app.storage.tab["workspace"] = workspace
    view = View(workspace, words, client)
    frame.show(view)
    client.on_connect(view.attach)
    view.attach()
    if held is None and first is not None:
        await opening.offer(workspace, "data", replace(first, options=Options(language=words.language)))


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [_USUAL_PORT, 0]:
        try:
            with socket.create_server((_HOST, port)) as probe:
                return int(probe.getsockname()[1])
        except OSError:
            continue
    raise InputError("port_in_use", port=wanted)
