"""The whole journey in a real browser, against a server on loopback."""

import http.client
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright
from support import program, write_columns

import kernelfit

HOSTILE = "<img src=x onerror=document.title='owned'>{{7*7}}"
expect.set_options(timeout=40_000)


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "kernelfit", "app", "--port", str(port), "--no-browser", "--lang", "en"]
    # NiceGUI behaves differently when it finds itself under pytest.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST")}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment, cwd=tmp_path_factory.mktemp("app")
    ) as server:
        assert str(port) in server.stdout.readline()
        for _ in range(100):
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield port
        server.terminate()


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def page(browser, port):
    context = browser.new_context(
        viewport={"width": 1366, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
    )
    requests, errors = [], []
    page = context.new_page()
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.goto(f"http://127.0.0.1:{port}")
    expect(page.get_by_text("Or try an example")).to_be_visible()
    yield page
    assert not errors and page.title() == "kernelfit"
    assert all(re.match(rf"(blob:)?http://127\.0\.0\.1:{port}/|data:", url) for url in requests)
    context.close()


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)


def download(page, name, folder):
    with page.expect_download() as event:
        page.get_by_role("button", name=name).click()
    event.value.save_as(folder / name)
    return folder / name


def test_fit_hover_predict_download_and_play(page, folder, rng):
    x = np.linspace(0, 3, 30)
    y = (np.sin(2 * x) + rng.normal(0, 0.03, 30)).tolist()
    y[2] = "未測定"
    upload(page, write_columns("<b>runs.xlsx", **{HOSTILE: x, "y": y}))
    expect(page.locator("td.skipped")).to_have_text(["4", "未測定"])
    expect(page.get_by_role("columnheader", name=HOSTILE)).to_be_visible()
    page.get_by_role("button", name="Fit the model").click()
    expect(page.locator(".verdict")).to_contain_text("predicts y well")

    page.get_by_label("Reading", exact=True).fill("0.5")
    page.get_by_role("button", name="Find the input").click()
    expect(page.locator(".asked tbody tr")).to_have_count(2)
    expect(page.locator(".asked")).to_contain_text(re.compile(r"0\.2\d+ \(0\.2\d+ to"))

    chart = page.locator(".fit-chart")
    expect(chart.locator("canvas")).to_be_visible()
    find = "(node, point) => (window.plot = getElement(node).chart).convertToPixel('grid', point)"
    left, top = chart.evaluate(find, [x[10], y[10]])
    chart.hover(position={"x": left, "y": top})
    page.wait_for_function(
        "plot.getZr().storage.getDisplayList(true).some(item => item.style.text?.startsWith('Row 12:'))"
    )

    page.locator(".typed input").fill("１.5")
    model = kernelfit.load(download(page, "model.kfit", folder))
    expect(page.locator(".prediction")).to_contain_text(f"y: {model.predict([1.5])[0]:.4g}.")
    assert "Data" in openpyxl.load_workbook(download(page, "results.xlsx", folder))
    assert "predicts y well" in download(page, "report.html", folder).read_text(encoding="utf-8")
    page.get_by_role("button", name="Copy the command").click()
    page.wait_for_function("navigator.clipboard.readText().then(text => text.includes('--y y'))")

    page.get_by_role("tab", name="Play").click()
    expect(error := page.locator(".error")).to_contain_text("RMSE: 0.0")
    learned = error.inner_text()
    page.locator(".dial-length_scale").click(position={"x": 3, "y": 12})
    expect(error).not_to_have_text(learned)
    page.get_by_role("button", name="Back to the learned values").click()
    expect(error).to_have_text(learned)


def test_next_experiments_keep_the_mixture_in_japanese(page, folder):
    page.get_by_role("button", name="A coating recipe").click()
    expect(page.get_by_text("Read 14 rows")).to_be_visible()
    page.get_by_role("button", name="日本語").click()
    page.get_by_role("tab", name="次の実験").click()
    page.get_by_label("上限").last.fill("130")
    page.get_by_role("button", name="実験を提案する").click()
    expect(page.locator(".suggestions tbody tr")).to_have_count(3)
    new = list(openpyxl.load_workbook(download(page, "next.xlsx", folder)).active.values)[15:]
    assert len(new) == 3 and all(sum(row[:3]) == 100 and row[3] <= 130 and row[4] is None for row in new)


def test_the_explorer_shows_the_matrix_of_typed_points(page):
    page.get_by_role("tab", name="Kernel explorer").click()
    expect(page.locator(".matrix")).to_contain_text("0.3679")
    page.get_by_role("button", name="polynomial").click()
    expect(page.get_by_text("Response surfaces")).to_be_visible()
    page.get_by_label("Points").fill("1; 2")
    expect(page.locator(".matrix")).to_have_text(re.compile(r"8\s*27\s*27\s*125"))


def test_a_bad_file_and_a_cancelled_fit_leave_the_page_alive_and_tabs_share_nothing(page, port, folder, rng):
    (folder / "odd.csv").write_text("x;y\n1,234;1\n2,345;2\n3,456;4\n")
    upload(page, "odd.csv")
    expect(page.get_by_role("alert").filter(has_text="could have a decimal mark")).to_be_visible()
    page.get_by_label("Decimal mark").fill(",")
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_role("cell", name="2.345")).to_be_visible()

    upload(page, write_columns("long.csv", **dict(zip("abcdefgy", rng.random((8, 1100)), strict=True))))
    expect(page.get_by_text("Read 1,100 rows")).to_be_visible()
    page.get_by_role("button", name="Fit the model").click()
    other = page.context.new_page()
    other.goto(f"http://127.0.0.1:{port}")
    expect(other.get_by_text("Or try an example")).to_be_visible()
    assert "long.csv" not in other.content()
    page.bring_to_front()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/", {}, 200),
        ("GET", "/", {"Host": "other.example"}, 403),
        ("GET", "/", {"Origin": "http://other.example"}, 403),
        ("GET", "/_nicegui_ws/socket.io/?EIO=4&transport=polling", {"Origin": "null"}, 403),
        (
            "GET",
            "/_nicegui_ws/socket.io/?EIO=4&transport=websocket",
            {
                "Origin": "http://other.example",
                "Connection": "Upgrade",
                "Upgrade": "websocket",
                "Sec-WebSocket-Version": "13",
                "Sec-WebSocket-Key": "A" * 22 + "==",
            },
            403,
        ),
        ("POST", "/", {"Content-Length": "999999999"}, 413),
    ],
)
def test_foreign_and_oversized_requests_are_refused(port, method, path, headers, status):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request(method, path, headers=headers)
    assert connection.getresponse().status == status


def test_the_terminal_shows_the_same_six_kernels(run, folder):
    outcome = run("kernels", "--out", "k.png")
    assert all(
        name in outcome.out for name in ("gaussian", "matern", "exponential", "periodic", "linear", "polynomial")
    )
    assert (folder / "k.png").read_bytes().startswith(b"\x89PNG")
