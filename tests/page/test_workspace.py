"""Work is never lost, never shared between tabs, and never left on disk."""

import numpy as np
from browsing import User
from playwright.sync_api import expect
from support import write_columns


def test_all_of_it_survives_a_reload_back_a_language_a_lost_connection_and_a_refused_file(user, folder, port):
    page = user.page
    user.press("A coating recipe")
    user.choose("Role of filler", "Not used")
    user.fit()
    score = user[".tile-value"].first.inner_text()
    user.go_to("Predict")
    user.type("temperature (°C)", 123)
    user.press("Maximum")
    user.sees("The best settings", ".asked")
    user.go_to("Next experiments")
    user.box("high", 2).fill("131")
    user.press("Suggest experiments")
    expect(user[".suggestions tbody tr"]).to_have_count(3)
    suggested = user[".suggestions tbody"].inner_text()

    def check(tabs=("Fit", "Predict", "Next experiments"), high="high"):
        user.go_to(tabs[0])
        expect(user[".tile-value"].first).to_have_text(score)
        expect(user["th.role-unused"]).to_contain_text("filler")
        user.go_to(tabs[1])
        expect(user.box("temperature (°C)")).to_have_value("123")
        expect(user[".asked table"]).to_have_count(1)
        user.go_to(tabs[2])
        expect(user.box(high, 2)).to_have_value("131")
        expect(user[".suggestions tbody"]).to_have_text(suggested, use_inner_text=True)
        expect(user[".stale .caution"]).to_have_count(0)

    page.reload()
    check()
    page.go_back()
    expect(user[".profiler"]).to_be_visible()
    page.goto("about:blank")
    page.go_back()
    check()
    user.press("日本語")
    check(("回帰", "予測", "次の実験"), "上限")
    user.press("English")
    expect(user.box("high", 2)).to_be_visible()
    page.evaluate("socket.io.engine.close()")
    page.wait_for_function("socket.connected")
    check()
    (folder / "odd.csv").write_text("x;y\n1,234;1\n2,345;2\n3,456;4\n")
    user.open("odd.csv")
    user.sees("could have a decimal mark", ".refusal")
    check()

    # Once it can be read, it takes the table's place. What was made of the old one stays, and is marked.
    user.choose("Decimal mark", "Comma (1,5)")
    user.sees("Out of date", ".stale")
    user.go_to("Fit")
    expect(page.get_by_role("cell", name="2.345")).to_be_visible()
    user.sees("Out of date", ".stale")
    user.press("Go back to its table")
    check()


def test_a_fit_goes_on_through_a_reload_and_can_be_cancelled(user, rng):
    user.open(write_columns("long.csv", **dict(zip("abcdefgy", rng.random((8, 1500)), strict=True))))
    user.sees("Read 1,500 rows")
    user.press("Fit the model")
    expect(user[".job"]).to_be_visible()
    user.page.reload()
    user.press("Cancel")
    user.sees("Cancelled.", ".message")
    user.sees("Read 1,500 rows")


def test_tabs_share_nothing_even_when_duplicated(user, port, folder):
    user.press("A calibration")
    user.fit()
    other = User(user.page.context.new_page(), folder)
    other.page.goto(f"http://127.0.0.1:{port}")
    expect(other[".drop"]).to_be_visible()
    # A window that the page opens starts with a copy of its storage, as a duplicated tab does.
    with user.page.expect_popup() as opening:
        user.page.evaluate("window.open(location.href)")
    twin = User(opening.value, folder)
    twin.choose("Role of absorbance", "Not used")
    twin.sees("Out of date", ".stale")
    user.page.reload()
    user.sees("Target: absorbance", ".reading")
    expect(user[".stale .caution"]).to_have_count(0)


def test_even_a_large_upload_is_not_written_to_disk(user, home):
    x = np.linspace(0, 1, 60_000)
    changed = home.stat().st_mtime_ns
    user.open(write_columns("large.csv", x=x, y=np.sin(9 * x)))
    user.sees("Read 60,000 rows")
    assert home.stat().st_mtime_ns == changed and not list(home.iterdir())
