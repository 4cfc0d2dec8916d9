"""What surrounds the tabs: the header, the uploads, progress and messages."""

import json
import time
from functools import partial
from importlib.resources import files

from nicegui import events, ui

from kernelfit.app.guard import MOST_UPLOAD_BYTES
from kernelfit.app.state import opening
from kernelfit.app.state.jobs import Job
from kernelfit.app.tabs import explorer, fit, next_experiments, play, predict
from kernelfit.app.view import Value, View
from kernelfit.app.widgets import controls
from kernelfit.report.style import BLUE
from kernelfit.tables.file import File
from kernelfit.tables.options import Options
from kernelfit.words import Remark

_TABS = {"fit": fit, "predict": predict, "next": next_experiments, "play": play, "explorer": explorer}
# Work that ends sooner than this, in seconds, shows no progress.
_PATIENCE = 0.4


def add_assets() -> None:
    static = files(__package__) / "static"
    ui.add_css((static / "page.css").read_text("utf-8"))
    ui.add_head_html(f"<script>{(static / 'page.js').read_text('utf-8')}</script>")
    ui.colors(primary=BLUE)


def show(view: View) -> None:
    workspace = view.workspace
    for purpose in (*opening.READERS, "dropped"):
        view.uploaders[purpose] = _uploader(view, purpose)
    view.client.run_javascript(f"kernelfit.start({view.uploaders['dropped'].id}, {json.dumps(workspace.tab)})")
    with ui.element().classes("frame"):
        _header(view)
        view.part(lambda: workspace.tab, lambda tab: _TABS[tab].show(view), "tab")
    with ui.element().classes("status"):
        view.part(lambda: workspace.message, partial(_message, view))
        _progress(view)


def _header(view: View) -> None:
    workspace, words = view.workspace, view.words

    def go(tab: object) -> None:
        if tab in _TABS:
            workspace.changed(tab=tab, message=None)

    with ui.element("header"):
        ui.label("kernelfit").classes("brand")
        with controls.bound(view, ui.tabs(), Value(lambda: workspace.tab, go)).props("no-caps dense") as tabs:
            for key in _TABS:
                ui.tab(key, words(f"tab_{key}"))
        other = "en" if words.language == "ja" else "ja"
        controls.quiet_button(words("app_other_language")).on("click", js_handler=f"() => location.replace('/{other}')")
    # Each tab is a step in the browser's history, so Back stays on the page.
    view.watch(
        tabs, lambda: workspace.tab, lambda tab: view.client.run_javascript(f"kernelfit.visit({json.dumps(tab)})")
    )
    ui.on("visited", lambda event: go(event.args))


def _uploader(view: View, purpose: str) -> ui.upload:
    """Hidden, and never rebuilt, so that nothing on the page can interrupt an upload."""
    workspace = view.workspace

    async def uploaded(event: events.UploadEventArguments) -> None:
        file = File(event.file.name, await event.file.read(), Options(language=view.words.language))
        own = (
            ("points" if workspace.tab == "predict" and workspace.fit else "data") if purpose == "dropped" else purpose
        )
        await opening.offer(workspace, own, file)

    def refuse(message: Remark) -> None:
        uploader.reset()
        workspace.changed(message=message)

    too_large = partial(refuse, Remark("app_too_large", size=MOST_UPLOAD_BYTES // 10**6))
    uploader = ui.upload(on_upload=uploaded, on_rejected=too_large, auto_upload=True, max_file_size=MOST_UPLOAD_BYTES)
    # It would take the same file again for a duplicate. Cleared from here, it would break off its own request.
    uploader.on("uploaded", js_handler=f"() => getElement({uploader.id}).$refs.qRef.removeUploadedFiles()")
    return uploader.on("failed", partial(refuse, Remark("app_upload_failed")), []).classes("hidden")


def _message(view: View, message: Remark | None) -> None:
    if message is not None:
        with ui.row().classes("caution message").props("role=alert"):
            ui.label(message.say(view.words))
            controls.quiet_button(view.words("app_close"), partial(view.workspace.changed, message=None))


def _progress(view: View) -> None:
    box = ui.element().classes("part").props("role=status")
    rows: dict[Job, tuple[ui.row, ui.label, ui.linear_progress]] = {}

    def update() -> None:
        jobs = [job for job in view.workspace.jobs.running.values() if time.monotonic() - job.began > _PATIENCE]
        for job in set(rows) - set(jobs):
            rows.pop(job)[0].delete()
        for job in jobs:
            if job not in rows:
                with box, ui.row().classes("job") as row:
                    rows[job] = row, ui.label(), ui.linear_progress(show_value=False).props("instant-feedback")
                    controls.quiet_button(view.words("app_cancel"), job.cancelled.set)
            rows[job][1].text, rows[job][2].value = view.words(f"stage_{job.stage}"), job.fraction

    ui.timer(0.15, update)
