"""The answers through the commands, and the report that is built around them."""

import csv
import datetime as dt
import io
import re
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from support import bell, recalculated_book, write_columns, write_workbook

import kernelfit
from kernelfit.report import figures, ranking
from kernelfit.words import Words


@pytest.fixture
def calibration(folder, rng):
    x = np.repeat([0.0, 1, 2, 5, 10], 3)
    model = kernelfit.fit({"conc (mM)": x}, {"signal": 0.1 + 2 * x + rng.normal(0, 0.05, 15)}, "linear")
    model.save("line.kfit")
    return model


def test_ask_gives_what_python_does(run, calibration):
    asked = [
        "--inverse",
        8,
        -50,
        "--limits",
        "--line",
        "--area",
        1,
        3,
        "--maximum",
        "--spec",
        9.9,
        10.3,
        "--peaks",
        "--steps",
    ]
    found = run("ask", "line.kfit", *asked, "--json").json
    assert found["inverse"][0]["found"] == vars(calibration.inverse(8)[0]) and found["inverse"][1]["note"] == "off"
    assert found["line"][0]["slopes"]["conc (mM)"] == vars(calibration.line.slopes["conc (mM)"])
    assert found["limits"][0]["detection"] == calibration.limits().detection
    assert found["area"][0]["area"]["value"] == pytest.approx(8.2, abs=0.1) and found["peaks"] == found["steps"] == []
    assert found["best"][0]["maximum"]["inputs"] == {"conc (mM)": 10}
    assert found["chance"][0]["inputs"]["conc (mM)"] == pytest.approx(5, abs=0.05)
    said = run("ask", "line.kfit", *asked, "--lang", "ja").out
    assert "曲線の範囲" in said and "検出限界" in said and said.encode("cp932")
    assert "Slope b along conc (mM)" in run("ask", "line.kfit").out


def test_a_file_of_readings_comes_back_with_its_answers(run, calibration):
    write_columns("new.csv", name=["=a", "b", "c"], signal=[4.1, 99, "n.d."])
    header, *rows = csv.reader(io.StringIO(run("ask", "line.kfit", "--inverse", "new.csv").out))
    assert header[:3] == ["name", "signal", "conc (mM) found"] and [row[0] for row in rows] == ["'=a", "b", "c"]
    assert float(rows[0][3]) < 2 < float(rows[0][4]) and "off the curve" in rows[1][5] and "n.d." in rows[2][5]
    assert run("ask", "line.kfit", "--inverse", "new.csv", "--out", "new.csv", "--force").status == 2


def test_predict_at_a_point_and_inspect_the_model(run, calibration):
    found = run("predict", "line.kfit", "--at", "conc=3", 4, "--derivative", "--spec", 6, "inf", "--json").json
    assert (
        found["mean"] == calibration.predict([3, 4]).tolist()
        and found["chance"] == calibration.chance([3, 4], 6).tolist()
    )
    assert found["derivatives"]["conc (mM)"]["mean"] == pytest.approx([2, 2], abs=0.02)
    assert re.search(r"3 +6\.\d+ \(\d\.\d+ to 6\.\d+\)", run("predict", "line.kfit", "--at", 3).out)
    assert Path("prediction.png").read_bytes().startswith(b"\x89PNG")
    Path("prediction.png").write_text("mine")
    outcome = run("predict", "line.kfit", "--ahead", 5)
    assert not outcome.status and "No figure" in outcome.err and Path("prediction.png").read_text() == "mine"
    found = run("inspect", "line.kfit", "--json").json
    assert found["inputs"] == [{"name": "conc (mM)", "kind": "number", "min": 0, "max": 10}]
    assert found["cv"]["rmse"] == calibration.cv.rmse and "0 … 10" in run("inspect", "line.kfit").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["predict"], "Say where"),
        (["predict", "--at", "cnoc (mM)=1"], "Did you mean"),
        (["predict", "--at", "conc=much"], "much"),
        (["predict", "--ahead", "3 years"], "no span"),
        (["predict", "--at", "conc=10,20"], "comma"),
        (["predict", "--ahead", 3, "years"], "no span"),
        (["predict", "--ahead", "-2"], "no span"),
        (["ask", "--spec", 3, 1], "specification"),
        (["ask", "--inverse", 1, "--at", "conc=2"], "varies"),
        (["ask", "--inverse", "missing.csv"], "missing.csv"),
        (["ask", "--peaks", "--level", 95], "between 0 and 1"),
    ],
)
def test_mistakes_are_named(run, calibration, arguments, cause):
    outcome = run(arguments[0], "line.kfit", *arguments[1:])
    assert outcome.status == 2 and cause in outcome.err


@pytest.mark.parametrize(
    ("dates", "span", "expected"),
    [
        (
            np.arange("2020-02", "2021-02", dtype="M8[M]") - np.timedelta64(1, "D"),
            "3ヶ月",
            ["2021-01-31", "2021-02-28", "2021-03-31"],
        ),
        (np.arange("2020-01-01", "2020-03-20", 7, dtype="M8[D]"), "2 weeks", ["2020-03-25", "2020-04-01"]),
    ],
)
def test_ahead_goes_on_in_the_datas_own_steps(run, dates, span, expected):
    kernelfit.solve({"day": dates}, np.arange(12.0), "matern(length_scale=99)", 0.1).save("a.kfit")
    assert run("predict", "a.kfit", "--ahead", span, "--json").json["at"] == {"day": expected}


def side_by_side(header, gutter):
    """Two lines of unequal lengths: y = 2 x on six rows, and y = 3 x on four."""
    gap = [None] * gutter
    rows = [[x, 2 * x + x % 2 / 50, *gap, *([x + 0.5, 3 * x + 1.5 + x % 2 / 50] if x < 4 else [])] for x in range(6)]
    return write_workbook(Path("pairs.xlsx"), [[*line[:2], *gap, *line[2:]] for line in header] + rows)


@pytest.mark.parametrize(
    ("header", "gutter", "by", "names"),
    [
        ([["t1", "mass1", "t2", "mass2"]], 0, "sample", ["t", "mass", "1", "2"]),
        ([["A", None, "B", None], ["time", "mass"] * 2], 1, "pairs", ["time", "mass", "A", "B"]),
        ([["A", None, "B", None], ["時間", "重量"] * 2], 1, "pairs", ["時間", "重量", "A", "B"]),
        ([[25, None, 40, None], ["time", "mass"] * 2], 0, "pairs", ["time", "mass", "25", "40"]),
        ([["time", "mass"] * 2], 0, "pairs", ["time", "mass", "1", "2"]),
        ([["time", "wet", "time", "dry"]], 0, "pairs", ["time", "y", "wet", "dry"]),
    ],
)
def test_pairs_side_by_side_are_stacked(folder, header, gutter, by, names):
    table = kernelfit.read_table(side_by_side(header, gutter), by=by)
    assert [table.X.columns[0], table.y.name] == names[:2] and table.X["sample"].to_list() == [names[2]] * 6 + [
        names[3]
    ] * 4
    assert table.y.to_numpy() == pytest.approx(table.X[:, 0].to_numpy() * np.repeat([2, 3], [6, 4]), abs=0.03)
    assert not table.skipped and table.rows.tolist() == [len(header) + 1 + k for k in (*range(6), *range(4))]


def test_a_short_pair_with_no_header_is_kept(folder):
    write_workbook("a.xlsx", [[x + 0.5, 2 * x, x, x / 3, *([x, 3 * x] if x < 4 else [])] for x in range(12)])
    assert len(kernelfit.read_table("a.xlsx", by="pairs")) == 28


def test_notes_say_where_the_other_inputs_are(run, rng):
    parts, heat = rng.dirichlet(np.ones(3), 30), rng.uniform(50, 100, 30)
    X = {"a": parts[:, 0], "b": parts[:, 1], "c": parts[:, 2], "T": heat}
    kernelfit.fit(X, parts[:, 0] + heat / 100 + rng.normal(0, 0.01, 30), "gaussian").save("a.kfit")
    said = run("ask", "a.kfit", "--inverse", 1.2, "--along", "a", "--at", "T=70").out
    assert "held at T = 70." in said and "make room, in the proportions b = " in said
    said = run("ask", "a.kfit", "--maximum", "--at", "T=300").out
    assert "T is outside the range" in said and "lie within" not in said


def test_a_misspelt_column_of_samples_is_not_taken_for_pairs(run):
    write_columns("a.csv", lot=[1, 1, 2, 2], t=[1, 2, 1, 2], y=[1, 2, 3, 5], w=[4, 1, 3, 2])
    assert "Did you mean 'lot'" in run("fit", "a.csv", "--by", "lott").err
    assert "--by pairs" in run("fit", side_by_side([["t1", "mass1", "t2", "mass2"]], 0)).err


def test_a_curve_for_each_sample_through_every_file(run, folder, rng):
    x, lots = np.tile(np.linspace(0, 10, 50), 2), np.repeat(["<b>10", "<b>9"], 50)
    y = 1 + bell(x, np.repeat([4, 6], 50), 0.6) + rng.normal(0, 0.01, 100)
    write_columns("a.csv", lot=lots, x=x, y=y)
    found = run("fit", "a.csv", "--by", "lot", "--kernel", "matern(nu=2.5)", "--json").json
    assert found["rows"] == 100 and [each["sample"] for each in found["models"]] == ["<b>9", "<b>10"]
    assert [round(each["position"]["value"]) for each in found["answers"]["peaks"]] == [6, 4]
    assert abs(found["answers"]["samples"][1]["difference"]["value"]) < 0.01
    assert "<b>9" not in Path("a-fit/report.html").read_text(encoding="utf-8")
    assert run("predict", "a-fit/model.kfit", "a.csv", "--json").json["mean"] == pytest.approx(y, abs=0.04)
    assert len(run("ask", "a-fit/model.kfit", "--inverse", 1.5, "--at", "lot=<b>9", "--json").json["inverse"]) == 2
    book, curves = openpyxl.load_workbook("a-fit/results.xlsx"), kernelfit.load("a-fit/model.kfit")
    assert sorted(row[0] for row in list(book["Data"].values)[1:]) == list(range(2, 102))
    for place, gap, lower, upper, _ in list(book["Difference"].values)[1::50]:
        assert gap == pytest.approx(bell(place, 4, 0.6) - bell(place, 6, 0.6), abs=0.05) and lower < gap < upper
    typed = [0.123, 4.0, 11.0, "text", 99.0]
    for row, value in enumerate(typed, start=5):
        book["Predict"].cell(row, 1).value = value
    rows = list(recalculated_book(folder, book)["Predict"].iter_rows(5, 9, 2, 8, values_only=True))
    expected = np.column_stack(
        [each for own in curves.values() for each in (own.predict(typed[:3]), *own.interval(typed[:3]))]
    )
    assert np.array([row[:6] for row in rows[:3]]) == pytest.approx(expected, abs=0.003)
    assert [row[6] for row in rows] == [
        None,
        None,
        "outside the data's range",
        "Check the yellow cells",
        "outside the data's range",
    ]
    assert rows[3][0] is rows[4][0] is None


def test_the_report_is_in_order_and_only_cautions_are_coloured(run, rng):
    X = {f"an input with a long name, number {j}": rng.random(50) for j in range(8)}
    first, second, *_ = X.values()
    y = 3 * first + np.sin(5 * second) + rng.normal(0, 0.05, 50)
    y[7] = 900
    write_columns("a.xlsx", **X, y=y)
    outcome, page = run("fit", "a.xlsx", "--y", "y"), Path("a-fit/report.html").read_text(encoding="utf-8")
    parts = [
        "The model predicts y",
        "row 9",
        "What changes y",
        "The best settings",
        "The method",
        "Leave-one-out RMSE",
    ]
    for text in (outcome.out, page):
        assert sorted(parts, key=text.index) == parts
    assert max(map(len, (outcome.out + outcome.err).splitlines())) < 300
    assert page.count('class="caution"') == 1 and page.index("Which inputs matter") < page.rindex(
        "<details>"
    ) < page.index(parts[-1])
    summary = openpyxl.load_workbook("a-fit/results.xlsx")["Summary"]
    assert summary.sheet_properties.pageSetUpPr.fitToPage and summary.page_setup.fitToHeight in (None, 1)
    assert all(cell.number_format != "General" for cell in summary["B"] if isinstance(cell.value, float))


def test_a_ranking_on_fewer_rows_says_why_its_scores_differ(rng):
    x = np.linspace(0, 1, 1500)
    model = kernelfit.fit(x, np.sin(900 * x**1.5) + rng.normal(0, 0.02, 1500), "matern(nu=2.5)")
    assert (
        model.ranking[0].rmse > 2 * model.cv.rmse and "400 of the 1,500 rows" in ranking.explanation(model, Words())[1]
    )


def test_the_figure_follows_the_data(rng):
    x = np.tile(np.geomspace(0.01, 100, 12), 2)
    X, y = {"dose": x, "lot": np.repeat(["10", "9"], 12)}, x * np.repeat([2, 1], 12) * np.exp(rng.normal(0, 0.02, 24))
    axes = kernelfit.fit(X, y, "gaussian", log=["dose", "y"]).plot().axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert [text.get_text().strip() for text in axes.get_legend().get_texts()][:2] == ["lot 9", "lot 10"]
    x = np.append(np.linspace(0, 100, 40), 50.001 + np.linspace(-0.01, 0.01, 9))
    narrow = kernelfit.solve(x, bell(x, 50.001, 0.004), "gaussian(length_scale=0.004)", 1e-6).plot()
    assert narrow.axes[0].lines[1].get_ydata().max() > 0.995 and narrow.axes[2].get_title("left") == "Coefficients"
    dated = kernelfit.fit([dt.date(2024, 1, day) for day in range(1, 21)], np.sin(np.arange(20) / 3), "gaussian").plot()
    assert dated.axes[2].get_title("left") == "Derivative"


def test_a_point_with_a_blank_is_not_drawn_on_the_curve(rng):
    x, kind = np.linspace(0, 10, 40), np.array(["p", "q"] * 20)
    y = x + (kind == "q") + rng.normal(0, 0.1, 40)
    x[[3, 36]] = np.nan
    model = kernelfit.fit({"x": x, "kind": kind}, y)
    asked = {"x": np.array([2.0, np.nan]), "kind": np.array(["p", "p"])}
    axes = figures.prediction_figure([model], asked, Words("en")).axes[0]
    dots = [line for line in axes.lines if line.get_marker() != "None"]
    assert [list(line.get_xdata()) for line in dots if line.get_label() == "Predicted"] == [[2.0]]
    readings = np.concatenate([line.get_ydata() for line in dots if line.get_label() != "Predicted"])
    assert sorted(readings) == pytest.approx(sorted(np.delete(y, [3, 36])))
