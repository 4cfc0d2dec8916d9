"""results.xlsx, as a spreadsheet program sees it."""

import datetime as dt
import re
import zipfile

import numpy as np
import openpyxl
import pytest
from support import recalculated_book, write_columns

import kernelfit
from kernelfit.report.formulas import can_express


def recalculated(folder, typed):
    """The Predict sheet's answer for each row of typed inputs, worked out by LibreOffice."""
    book = openpyxl.load_workbook("a/results.xlsx")
    sheets = []
    for values in typed:
        sheets.append(sheet := book.copy_worksheet(book["Predict"]))
        for row, value in enumerate(values, start=2):
            sheet.cell(row, 2).value = value
    done = recalculated_book(folder, book)
    return [done[sheet.title].cell(len(typed[0]) + 2, 2).value for sheet in sheets]


def medians(typed):
    model = kernelfit.load("a/model.kfit")
    return np.mean(model.interval(typed, 1e-9), axis=0).tolist()


@pytest.mark.parametrize(
    ("options", "noise"),
    [
        (["--kernel", "matern(nu=2.5)"], lambda f, e: f + e),
        (["--kernel", "gaussian"], lambda f, e: np.exp(2 * f + 4 * e)),
        (["--kernel", "exponential + periodic(period=9) * polynomial(degree=2)", "--ridge", 0.01], lambda f, e: f + e),
    ],
)
def test_live_formulas_recalculate_to_the_prediction(run, folder, rng, options, noise):
    x, days, lots = rng.random(40) ** (4 if "gaussian" in options else 1), rng.integers(0, 30, 40), np.arange(40) % 3
    dates = [dt.date(2024, 1, 1) + dt.timedelta(int(day)) for day in days]
    y = noise(np.sin(4 * x) + days / 30 + lots / 3, rng.normal(0, 0.03, 40))
    write_columns("a.xlsx", x=x, day=dates, lot=np.array(list("abc"))[lots], y=y)
    assert run("fit", "a.xlsx", "--y", "y", "--out", "a", *options).status == 0
    typed = [(0.37, dt.datetime(2024, 1, 9, 12), "c")]
    assert recalculated(folder, typed) == pytest.approx(medians(typed), rel=1e-8)


def test_awkward_categories_and_old_dates(run, folder, rng):
    levels = ["CO", "Co", "10~20", "a*", "ab", "007", *(f"lot {k}" for k in range(300))]
    days = [dt.datetime(1880, 1, 1) + dt.timedelta(int(day)) for day in rng.integers(0, 15_000, len(levels))]
    write_columns("a.csv", g=levels, day=days, y=rng.normal(size=len(levels)))
    scales = rng.uniform(1, 2, 306).tolist()
    kernel = f"category(levels=306, inputs=1, length_scale={scales}) + matern(inputs=2, length_scale=999)"
    assert (
        run(
            "fit", "a.csv", "--x", "g", "--x", "day", "--plain", "--kernel", kernel, "--ridge", 0.1, "--out", "a"
        ).status
        == 0
    )
    typed = [
        (level, day)
        for level, day in zip(levels[:6], ["1885-03-04 06:30:00", dt.datetime(1910, 1, 1)] * 3, strict=True)
    ]
    expected = medians([(level, dt.datetime.fromisoformat(str(day))) for level, day in typed])
    *found, unseen, empty = recalculated(folder, [*typed, ("co", "1885-03-04"), ("Co", None)])
    assert found == pytest.approx(expected, rel=1e-8) and unseen == empty == "Check the yellow cells"
    cells = (cell for row in openpyxl.load_workbook("a/results.xlsx")["Predict"].values for cell in row)
    assert max(len(str(cell)) for cell in cells) < 1000


def test_the_longest_formulas_fit_excel(run, rng):
    write_columns("a.csv", **{f"x{j}": rng.normal(size=5) for j in range(21)})
    scales = (rng.random(20) * 1e-5).tolist()
    kernel = " + ".join(f"matern(nu=2.5, length_scale={scales}) * periodic(period={k + 1})" for k in range(6))
    assert run("fit", "a.csv", "--y", 21, "--plain", "--kernel", kernel, "--ridge", 1, "--out", "a").status == 0
    cells = (cell for row in openpyxl.load_workbook("a/results.xlsx")["Predict"].values for cell in row)
    assert 2000 < max(len(str(cell)) for cell in cells) < 8192


@pytest.mark.parametrize(
    ("year", "form", "x_column"), [(None, "General", "B"), (2000, "yyyy-mm-dd", "B"), (1850, "General", "I")]
)
def test_the_chart_has_numbers_on_its_axes(run, year, form, x_column):
    write_columns("a.csv", x=[dt.date(year + k, 1, 1) if year else k for k in range(8)], y=np.arange(8) ** 0.5)
    run("fit", "a.csv", "--kernel", "gaussian", "--out", "a")
    chart = zipfile.ZipFile("a/results.xlsx").read("xl/charts/chart1.xml").decode()
    assert re.findall('<c:numFmt formatCode="(.*?)"', chart) == [form, "General"]
    assert re.search(r"<c:xVal><c:numRef><c:f>Data!\$(\w)", chart)[1] == x_column


def test_a_curve_made_of_neighbourhoods_gets_no_formulas(rng):
    x = rng.uniform(0, 10, 1000)
    y = np.sin(x) + rng.normal(0, 0.1, 1000)
    assert not can_express(kernelfit.solve(x, y, "matern(length_scale=3)", 0.01, "neighbours"))
    assert can_express(kernelfit.solve(x, y, "gaussian(length_scale=3)", 0.01, "low_rank"))
