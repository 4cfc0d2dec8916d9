"""What a person does on the page, for its tests, its benchmark and its screenshots."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

expect.set_options(timeout=60_000)


@contextmanager
def serving(home, errors=None):
    """The port of a server whose working folder and temporary folder are both `home`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "kernelfit", "app", "--port", str(port), "--no-browser"]
    # NiceGUI behaves differently when it finds itself under pytest.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST")}
    environment["TMPDIR"] = str(home)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, env=environment, cwd=home) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield port
        finally:
            server.terminate()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@contextmanager
def new_user(folder, **context):
    """With a server and a browser of their own."""
    with serving(folder) as port, chromium() as browser:
        page = browser.new_context(**context).new_page()
        page.goto(f"http://127.0.0.1:{port}")
        yield User(page, folder)


@dataclass
class User:
    page: Page
    folder: Path

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def sees(self, text, within="body"):
        expect(self[within].first).to_contain_text(text)

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def go_to(self, name):
        self.page.get_by_role("tab", name=name).click()

    def box(self, label, number=0):
        return self.page.get_by_role("textbox", name=label, exact=True).nth(number)

    def type(self, label, text, number=0):
        self.box(label, number).fill(str(text))
        self.box(label, number).press("Enter")

    def menu(self, label, number=0):
        return self[".q-select"].filter(has=self.page.get_by_label(label, exact=True)).nth(number)

    def choose(self, label, option, number=0):
        self.menu(label, number).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        if "q-select--multiple" in self.menu(label, number).get_attribute("class"):
            self.page.keyboard.press("Escape")
        expect(self[".q-menu"]).to_have_count(0)

    def open(self, path, button="Open a table"):
        with self.page.expect_file_chooser() as dialog:
            self.press(button)
        dialog.value.set_files(path)

    def drop(self, path):
        make = """([name, bytes]) => {
            const held = new DataTransfer();
            held.items.add(new File([new Uint8Array(bytes)], name));
            return held;
        }"""
        held = self.page.evaluate_handle(make, [Path(path).name, list(Path(path).read_bytes())])
        self["header"].dispatch_event("drop", {"dataTransfer": held})

    def download(self, name):
        with self.page.expect_download() as event:
            self.press(name)
        event.value.save_as(path := self.folder / event.value.suggested_filename)
        return path

    def fit(self, button="Fit the model"):
        self.press(button)
        expect(self[".tiles, .outcome .verdict"].first).to_be_visible()
        expect(self[".stale .caution"]).to_have_count(0)
        self.rests()

    def rests(self):
        """Until nothing is being worked out, and the page has stopped moving."""
        expect(self[".pending, .job"]).to_have_count(0)
        self.page.wait_for_timeout(300)

    def chart(self, within, number=0):
        chart = self[f"{within} .nicegui-echart"].nth(number)
        expect(chart.locator("canvas").first).to_be_visible()
        return chart

    def options(self, within, number=0):
        return self.chart(within, number).evaluate("node => getElement(node).chart.getOption()")

    def pixel(self, within, point, number=0):
        """Where a point of a chart is in the window."""
        chart = self.chart(within, number)
        chart.evaluate("node => node.scrollIntoView({block: 'center'})")
        left, top = chart.evaluate("(node, point) => getElement(node).chart.convertToPixel('grid', point)", list(point))
        return chart.bounding_box()["x"] + left, chart.bounding_box()["y"] + top
