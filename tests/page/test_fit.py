"""From a file to a fit, in a browser. The numbers are held against the Python door and the commands."""

import re
import shlex

import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect
from support import write_columns, write_workbook

import kernelfit
from kernelfit.words.numbers import significant

HOSTILE = "<img src=x onerror=document.title='owned'>{{7*7}}"
X = np.linspace(0, 3, 30).round(3)
Y = (np.sin(2 * X) + np.random.default_rng(0).normal(0, 0.03, 30)).round(4)


def texts_on(chart):
    listed = "node => getElement(node).chart.getZr().storage.getDisplayList(true).map(item => item.style.text ?? '')"
    return "\n".join(chart.evaluate(listed))


def series(user, within, name):
    return next(each for each in user.options(within)["series"] if each["name"] == name)


def test_a_curve_is_read_plotted_fitted_and_taken_away(user, run):
    y = Y.tolist()
    y[2] = "未測定"
    user.drop(write_columns("<b>runs.xlsx", name=[f"S-{n}" for n in range(30)], **{HOSTILE: X, "y": y}))
    expect(user["td.skipped"]).to_have_text(["4", "未測定"])
    expect(user.page.get_by_role("columnheader", name=HOSTILE)).to_be_visible()
    assert len(series(user, ".data-chart", "Measured")["data"]) == 29
    user.fit()
    expect(user[".verdict"]).to_be_in_viewport()
    expected = kernelfit.fit(np.delete(X, 2), np.delete(Y, 2))
    expect(user[".tile-value"].first).to_have_text(significant(expected.cv.rmse))

    legend = [each["name"] for each in user.options(".fit-chart")["legend"][0]["data"]]
    assert legend == ["Measured", "Fitted curve", "95% interval of a measurement", "95% interval of the curve"]
    along, upper = np.array(series(user, ".fit-chart", legend[2])["itemPayload"]["data"])[:100].T
    np.testing.assert_allclose(upper, expected.interval(along)[1], atol=1e-6)
    misses = [each["value"][1] for each in series(user, ".residuals-chart", "Measured")["data"]]
    np.testing.assert_allclose(misses, expected.measured - expected.validation.mean, atol=1e-6)

    user.page.mouse.move(*user.pixel(".fit-chart", (X[10], Y[10])))
    user.page.wait_for_timeout(600)
    assert all(text in texts_on(user.chart(".fit-chart")) for text in ("Row 12  S-10", f": {X[10]}", f"y: {Y[10]}"))

    # Pressed together, each still arrives.
    arrived = []
    user.page.on("download", lambda event: arrived.append(event))
    for ending in ("report.html", "results.xlsx", "model.kfit", "figure.pdf"):
        user.press(f"runs-{ending}")
    user[".fit-chart"].get_by_role("button", name="Save the image").click()
    for _ in range(400):
        user.page.wait_for_timeout(0 if len(arrived) == 5 else 100)
    files = {each.suggested_filename.partition("runs-")[2]: each.path() for each in arrived}
    assert files["fit.png"].read_bytes().startswith(b"\x89PNG") and files["figure.pdf"].read_bytes().startswith(b"%PDF")
    assert "predicts y well" in files["report.html"].read_text(encoding="utf-8")
    assert "Data" in openpyxl.load_workbook(files["results.xlsx"].open("rb"))
    np.testing.assert_allclose(kernelfit.load(files["model.kfit"]).predict(X), expected.predict(X), atol=1e-6)


def test_a_chart_zooms_by_dragging_and_takes_log_axes(user):
    user.open(write_columns("wide.csv", dose=np.geomspace(0.01, 100, 20), y=np.linspace(1, 3, 20)))
    assert user.options(".data-chart")["xAxis"][0]["type"] == "log"
    user.page.get_by_role("checkbox", name="Log x").click()
    user.page.wait_for_function(
        "getElement(document.querySelector('.nicegui-echart')).chart?.getOption()?.xAxis[0].type == 'value'"
    )
    user.rests()
    user.page.mouse.move(*user.pixel(".data-chart", (20, 2.9)))
    user.page.mouse.down()
    user.page.mouse.move(*user.pixel(".data-chart", (60, 2)), steps=4)
    user.page.mouse.up()
    user.rests()
    zoom = user.options(".data-chart")["dataZoom"][0]
    assert (zoom["startValue"], zoom["endValue"]) == pytest.approx((20, 60), abs=1)
    user.press("Show all")
    assert user.options(".data-chart")["dataZoom"][0]["end"] == 100


def test_a_click_leaves_a_point_out_and_the_command_gives_the_same_fit(user, run):
    y = Y.copy()
    y[20] *= 10
    user.open(write_columns("runs.csv", x=X, y=y))
    user.fit()
    user.sees("row 22", ".outcome .caution")
    user.page.mouse.click(*user.pixel(".fit-chart", (X[5], y[5])))
    user.sees("Out of date", ".stale")
    expect(user[".stale"]).to_be_in_viewport()
    user.sees("B7", ".left-out")
    user.fit("Fit again")
    user.sees("You left out readings in these rows")
    assert [each["cell"] for each in series(user, ".fit-chart", "Left out by you")["data"]] == ["B7"]
    user.press("The same on the command line")
    user.press("Copy the command")
    command = shlex.split(user.page.evaluate("navigator.clipboard.readText()"))
    rmse = kernelfit.fit(np.delete(X, 5), np.delete(y, 5)).cv.rmse
    assert run(*command[1:], "--json").json["cv"]["rmse"] == pytest.approx(rmse)
    expect(user[".tile-value"].first).to_have_text(significant(rmse))

    user.page.mouse.click(*user.pixel(".fit-chart", (X[5], y[5])))
    expect(user[".left-out .q-chip"]).to_have_count(0)
    # What the fit set aside comes back with a click too.
    user.page.mouse.click(*user.pixel(".fit-chart", (X[20], y[20])))
    user.page.wait_for_function(
        "!getElement(document.querySelector('.fit-chart .nicegui-echart')).chart.getOption().series[3].data.length"
    )
    user.fit("Fit again")
    expect(user[".tile-value"].first).to_have_text(significant(kernelfit.fit(X, y, keep_all=True).cv.rmse))


def test_roles_are_chosen_in_the_table_and_no_column_changes_unannounced(user, rng):
    a, b, c, time = rng.uniform(1, 2, (4, 25)).round(2)
    user.open(write_columns("resin.csv", strength=a + time, haze=b * a, a=a, b=b, c=c, time=time))
    user.sees("'time' was taken for the target", ".notice")
    user.choose("Role of strength", "Target")
    user.sees("Now an input, and no longer the target: time", ".notice")
    user.choose("Role of haze", "A further target")
    user.sees("Inputs: a, b, c, time. Target: strength, haze.", ".reading")
    user.choose("Role of a", "The only input")
    user.sees("No longer used: b, c, time", ".notice")
    expect(user.menu("Role of a")).to_contain_text("Input")
    user.press("Choices about the model")
    user.choose("Kernel", "Matérn")
    user.choose("On a log scale", "haze")
    user.type("Lowest possible", "０")
    user.fit()
    expect(user[".verdict"]).to_have_count(2)
    saved = kernelfit.load(user.download("resin-model.kfit"))
    expected = kernelfit.fit({"a": a}, {"strength": a + time, "haze": b * a}, "matern", bounds=(0, None), log="haze")
    np.testing.assert_allclose(saved.predict(a), expected.predict(a), rtol=1e-4)


def test_sheets_tables_and_encodings_are_picked_from_lists(user, folder):
    first, second = ([["t", name], *([n, k * n] for n in range(6))] for name, k in (("mass", 2), ("heat", 3)))
    book = openpyxl.Workbook()
    book.active.title = "one"
    for sheet, rows in ((book.active, first), (book.create_sheet("three"), [*first, [], [], *second, [], [], *first])):
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    user.open("book.xlsx")
    user.sees("book.xlsx [one]", ".reading")
    user.choose("Sheet", "three")
    user.sees("several tables", ".refusal")
    user.sees("book.xlsx [one]", ".reading")
    user.choose("Table", "A10:B16")
    user.sees("Target: heat", ".reading")
    user.choose("Table", "A19:B25")
    user.sees("[three], A19:B25", ".reading")

    (folder / "korean.csv").write_bytes("온도,강도\n1,2\n2,4\n3,5\n".encode("cp949"))
    user.open("korean.csv")
    user.sees("korean.csv", ".reading")
    user.press("Reading options")
    user.choose("Encoding", "Korean")
    user.sees("Target: 강도", ".reading")


def test_curves_side_by_side_lose_one_reading_to_a_click(user):
    rows = [["t", "y", "t", "y"], *([x, y, x, 2 * y + 3] for x, y in zip(X.tolist(), Y.tolist(), strict=True))]
    write_workbook("pairs.xlsx", rows)
    user.open("pairs.xlsx")
    user.sees("Read 60 rows", ".reading")
    user.page.mouse.click(*user.pixel(".data-chart", (X[5], 2 * Y[5] + 3)))
    user.sees("D7", ".left-out")
    user.fit()
    assert [each.n_rows for each in kernelfit.load(user.download("pairs-model.kfit")).values()] == [30, 29]


def test_in_japanese_on_a_narrow_screen_nothing_is_english_or_cut_off(visit, rng):
    user = visit("ja-JP", 700)

    def check():
        user.rests()
        labels = "[...document.querySelectorAll('[aria-label], [title]')].filter(each => each.checkVisibility())"
        # An icon is a word that its font draws as a picture.
        user.page.add_style_tag(content=".q-icon { visibility: hidden }")
        text = user["body"].inner_text() + user.page.evaluate(
            f"{labels}.map(each => each.ariaLabel ?? each.title).join(' ')"
        )
        known = {"kernelfit", "English", "Excel", "CSV", "RMSE", "log", "exp", "linspace"}
        assert set(re.findall(r"[A-Za-z]{3,}", re.sub(r"[\w-]*\.(csv|xlsx|html|kfit|pdf)", "", text))) <= known
        assert "--" not in text and user.page.evaluate("document.documentElement.scrollWidth") <= 700

    check()
    heat, time = rng.uniform(1, 9, (2, 24)).round(1)
    user.open(
        write_columns("実験.csv", **{"": heat, "時間": time, "強度": (np.sin(heat) + time / 3).round(2)}),
        "表やモデルを開く",
    )
    for title in ("読み込みの設定", "モデルの指定"):
        user.press(title)
    user.fit("回帰する")
    user.press("モデルの順位")
    check()
    for tab, button, part in (
        ("予測", "ピーク", ".asked h3"),
        ("次の実験", "実験を提案する", ".suggestions"),
        ("動かしてみる", "学習した値に戻す", ".error"),
        ("カーネル図鑑", "マターン", ".dial-nu"),
    ):
        user.go_to(tab)
        user.press(button)
        expect(user[part]).to_be_visible()
        check()


def test_from_an_example_to_a_prediction_by_keyboard_alone(user):
    def tab_to(name):
        for _ in range(80):
            user.page.keyboard.press("Tab")
            if name in user.page.evaluate("(node => node.ariaLabel ?? node.innerText)(document.activeElement)"):
                return
        pytest.fail(f"{name} cannot be reached.")

    for name, then in (
        ("A calibration", ".data-chart canvas"),
        ("Fit the model", ".method"),
        ("Predict with it", ".panel canvas"),
    ):
        tab_to(name)
        user.page.keyboard.press("Enter")
        expect(user[then].first).to_be_visible()
    tab_to("concentration")
    user.page.keyboard.press("ArrowRight")
    expect(user.box("concentration (mg/L)")).to_have_value("3.05")
