"""A saved model on the page: the profiler, questions, and files of points and readings."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect
from support import write_columns

import kernelfit


def shows(user, model, point, number=0):
    """Waits until the readout and its interval are the model's own there."""
    frame = {name: [value] for name, value in point.items()}
    expected = [model.predict(frame)[0], *(end[0] for end in model.interval(frame))]
    for _ in range(200):
        text = user[".prediction"].nth(number).inner_text().rpartition(":")[2]
        if (found := list(map(float, re.findall(r"-?[\d.]+", text)))) == pytest.approx(
            expected, abs=np.ptp(expected) / 20
        ):
            return
        user.page.wait_for_timeout(50)
    pytest.fail(f"{found} is not {expected}.")


def test_the_profiler_follows_typing_and_dragging_and_a_second_file_is_predicted(user, rng):
    parts = (100 * rng.dirichlet([3, 3, 3], 40)).round()
    X = pd.DataFrame({"a": parts[:, 0], "b": parts[:, 1], "c": 100 - parts[:, :2].sum(axis=1)})
    X = X.assign(heat=rng.uniform(100, 200, 40).round(), lot=rng.choice(["new", "old"], 40))
    y = {"hard": X.a + X.heat / 4 + 9 * (X.lot == "old") + rng.normal(0, 1, 40), "cost": X.b + rng.normal(0, 1, 40)}
    (models := kernelfit.fit(X, y, "gaussian")).save("lab.kfit")
    user.drop("lab.kfit")
    user.sees("predicts hard well", ".verdict")
    user.go_to("Predict")
    expect(user[".panel canvas"]).to_have_count(10)
    for name, value in (("a", 40), ("b", 25), ("heat", "１５０")):
        user.type(name, value)
    user.choose("lot", "old")
    expect(user.box("c")).to_have_value("35")
    point = {"a": 40, "b": 25, "c": 35, "heat": 150, "lot": "old"}
    for number, model in enumerate(models.values()):
        shows(user, model, point, number)

    user.page.mouse.move(*user.pixel(".panels", (40, 70)))
    user.page.mouse.down()
    user.page.mouse.move(*user.pixel(".panels", (20, 70)), steps=5)
    user.page.mouse.up()
    user.rests()
    moved = {name: float(user.box(name).input_value()) for name in "abc"}
    assert moved["a"] == pytest.approx(20, abs=1) and sum(moved.values()) == pytest.approx(100, abs=1e-3)
    assert moved["b"] / moved["c"] == pytest.approx(25 / 35, rel=1e-4)
    shows(user, models["hard"], point | moved)
    heat, mean = np.array(user.options(".panels", 6)["series"][1]["data"]).T
    np.testing.assert_allclose(mean, models["hard"].predict(pd.DataFrame(point | moved | {"heat": heat})), atol=1e-3)
    user.type("a", 120)
    user.sees("adds up to 100", ".panel")
    user.type("heat", 300)
    user.sees("outside the data", ".remark")

    # Opened where tables are, a file with no target is still one to predict for.
    X[:7].to_csv("more.csv", index=False)
    user.go_to("Fit")
    user.open("more.csv")
    expect(user[".predictions tbody tr"]).to_have_count(10)
    found = pd.read_excel(user.download("more-predictions.xlsx"))
    np.testing.assert_allclose(found[["hard mean", "cost mean"]], models.predict(X[:7]))
    user.press("Open it as a table to fit instead")
    expect(user.menu("Role of heat")).to_contain_text("Target")


def test_a_calibration_answers_for_typed_readings_a_file_and_a_specification(user):
    user.press("A calibration")
    user.fit()
    model = kernelfit.load(user.download("simulated-calibration-model.kfit"))
    user.go_to("Predict")
    user.type("Reading", "0.3 0.6")
    expect(user[".asked tbody tr"]).to_have_count(2)
    rows = list(openpyxl.load_workbook(user.download("simulated-calibration-answers.xlsx")).active.values)
    assert rows[3][:2] == pytest.approx((0.6, model.inverse(0.6)[0].value))
    user.open(
        write_columns("unknown.csv", sample=["p", "q", "r"], absorbance=[0.2, 0.5, 0.7]), "Open a file of readings"
    )
    found = pd.read_excel(user.download("unknown-found.xlsx"))
    np.testing.assert_allclose(found.iloc[:, 2], [model.inverse(each)[0].value for each in (0.2, 0.5, 0.7)])
    user.type("concentration (mg/L)", 5)
    user.type("At least", 0.55)
    user.sees(f"specification is {model.chance([5], low=0.55)[0]:.1%}", ".remark")
    user.type("From", 0)
    user.sees("Fill in 'To' first", ".message")
    user.sees("Row 3 q", ".readings")
    user.go_to("Fit")
    user.open(write_columns("other.csv", t=np.arange(9.0), u=np.arange(9.0) ** 1.5))
    user.sees("other.csv", ".reading")
    user.fit()
    user.go_to("Predict")
    user.sees("was opened for a fit of other columns", ".readings")


def test_a_series_is_forecast(user):
    months = pd.date_range("2020-01-01", periods=48, freq="MS")
    y = (np.arange(48) / 10 + np.sin(np.arange(48) * np.pi / 6) + np.random.default_rng(0).normal(0, 0.05, 48)).round(3)
    pd.DataFrame({"month": months, "sales": y}).to_csv("sales.csv", index=False)
    user.open("sales.csv")
    user.fit()
    user.go_to("Predict")
    user.type("How far ahead", "1 year")
    found = pd.read_csv(user.download("sales-forecast.csv"))
    assert found["month"].tolist()[::11] == ["2024-01-01", "2024-12-01"]
    np.testing.assert_allclose(found["mean"], np.arange(48, 60) / 10 + np.sin(np.arange(48, 60) * np.pi / 6), atol=0.3)
