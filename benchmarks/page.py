"""How soon the page follows a slider, measured in Chromium from the press to the frame after the new result."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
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


def slider():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        generator = np.random.default_rng(0)
        x = generator.random(500)
        np.savetxt(
            data := Path(folder, "data.csv"), np.c_[x, np.sin(9 * x) + generator.normal(0, 0.1, 500)], delimiter=","
        )
        command = [sys.executable, "-m", "kernelfit", "app", data, "--port", str(port), "--no-browser", "--lang", "en"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
                )
                delays = drag(browser.new_page(viewport={"width": 1366, "height": 768}), port)
            finally:
                server.terminate()
    median, slow = np.percentile(delays, [50, 90])
    row(
        "A slider's effect at 500 rows",
        "100 ms",
        f"median {median:.0f} ms, 90th percentile {slow:.0f} ms",
        median <= 100,
    )


def drag(page, port):
    page.goto(f"http://127.0.0.1:{port}")
    page.get_by_role("button", name="Fit the model").click()
    page.locator(".verdict").wait_for(timeout=120_000)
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
    main(__doc__, slider)
