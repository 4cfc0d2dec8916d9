"""How soon the page answers, measured in Chromium from the press to the new result."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from harness import main, row
from playwright.sync_api import sync_playwright

WATCH = """() => {
    window.followed = new Promise(done => document.addEventListener('mousedown', press => {
        const watcher = new MutationObserver(() => {
            watcher.disconnect();
            requestAnimationFrame(() => setTimeout(() => done(performance.now() - press.timeStamp)));
        });
        watcher.observe(document.querySelector('.error'), {childList: true, characterData: true, subtree: true});
    }, {once: true, capture: true}));
}"""


@contextmanager
def opened(n_rows):
    """The page in Chromium, with a curve of so many rows loaded."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        generator = np.random.default_rng(0)
        x = generator.random(n_rows)
        np.savetxt(
            data := Path(folder, "data.csv"), np.c_[x, np.sin(9 * x) + generator.normal(0, 0.1, n_rows)], delimiter=","
        )
        command = [sys.executable, "-m", "kernelfit", "app", data, "--port", str(port), "--no-browser", "--lang", "en"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
                )
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                page.goto(f"http://127.0.0.1:{port}")
                yield page
            finally:
                server.terminate()


def fit(page):
    button = page.get_by_role("button", name="Fit the model")
    button.wait_for()
    began = time.perf_counter()
    button.click()
    page.locator(".verdict").wait_for(timeout=120_000)
    return time.perf_counter() - began


def fitting():
    times = []
    for n_rows in (100, 20_000):
        with opened(n_rows) as page:
            times.append(fit(page))
    row("From the first press of Fit to the verdict, one input", "", f"{times[0]:.2g} s and {times[1]:.2g} s", None)


def slider():
    with opened(500) as page:
        fit(page)
        delays = drag(page)
    median, slow = np.percentile(delays, [50, 90])
    row(
        "A slider's effect at 500 rows",
        "100 ms",
        f"median {median:.0f} ms, 90th percentile {slow:.0f} ms",
        median <= 100,
    )


def drag(page):
    page.get_by_role("tab", name="Play").click()
    page.get_by_text("Leave-one-out RMSE:").wait_for()
    delays = []
    for step in range(30):
        time.sleep(0.5)
        page.evaluate(WATCH)
        page.locator(".dial-length_scale").click(position={"x": 20 + 240 * (step % 2) + step, "y": 12})
        delays.append(page.evaluate("followed"))
    return delays


if __name__ == "__main__":
    main(__doc__, fitting, slider)
