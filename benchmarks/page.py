"""How soon the page answers, measured in Chromium from the press to the frame that shows the new result."""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from harness import main, row
from playwright.sync_api import expect

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import new_user

WATCH = """() => {
    const last = getElement([...document.querySelectorAll('.nicegui-echart')].at(-1)).chart;
    window.followed = new Promise(done => document.addEventListener('pointerdown', press => {
        last.on('rendered', function drawn() {
            last.off('rendered', drawn);
            requestAnimationFrame(() => setTimeout(() => done(performance.now() - press.timeStamp)));
        });
    }, {once: true, capture: true}));
}"""


@contextmanager
def opened(n_rows, n_inputs=1):
    """The page, with a table of that size read."""
    generator = np.random.default_rng(0)
    X = generator.random((n_rows, n_inputs))
    y = np.sin(9 * X[:, 0]) + np.sin(3 * X[:, 1:] * X[:, :1]).sum(axis=1) + generator.normal(0, 0.1, n_rows)
    with (
        tempfile.TemporaryDirectory() as folder,
        new_user(Path(folder), viewport={"width": 1366, "height": 768}) as user,
    ):
        np.savetxt(data := Path(folder, "data.csv"), np.c_[X, y], "%.6f", ",")
        user.open(data)
        user.chart(".data-chart")
        user.rests()
        yield user


def fitting():
    times = []
    for n_rows in (100, 20_000):
        with opened(n_rows) as user:
            began = time.perf_counter()
            user.press("Fit the model")
            user.page.wait_for_function("document.querySelector('.verdict')", timeout=120_000)
            times.append(time.perf_counter() - began)
    row("From the first press of Fit to the verdict, one input", "", f"{times[0]:.2g} s and {times[1]:.2g} s", None)


def delays(work, user, pressed, watched, rest):
    """Of presses at alternate ends of an element, so many seconds apart, until the last chart is drawn."""
    expect(user[watched].first).to_contain_text(":")
    user.rests()
    size, found = user[pressed].first.bounding_box(), []
    for step in range(30):
        time.sleep(rest)
        user.page.evaluate(WATCH)
        share = 0.35 + 0.4 * (step % 2) + 0.005 * step
        user[pressed].first.click(position={"x": share * size["width"], "y": size["height"] / 2})
        found.append(user.page.evaluate("followed"))
    median, slow = np.percentile(found, [50, 90])
    row(work, "100 ms", f"median {median:.0f} ms, 90th percentile {slow:.0f} ms", median <= 100)


def slider():
    with opened(500) as user:
        user.go_to("Play")
        delays("A slider's effect in Play, at 500 rows", user, ".dial-length_scale .q-slider", ".error", 0.3)


def profiler():
    for n_rows, n_inputs in ((30, 4), (500, 8), (200, 12), (5000, 1), (3000, 8), (20_000, 8)):
        with opened(n_rows, n_inputs) as user:
            user.fit()
            user.go_to("Predict")
            # As in a drag, the next move comes before any sketched band is due to be made exact.
            delays(f"The profiler, {n_rows:,} rows × {n_inputs}", user, ".panel canvas", ".prediction", 0.05)


if __name__ == "__main__":
    main(__doc__, fitting, slider, profiler)
