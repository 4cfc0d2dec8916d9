import csv
import datetime as dt
import io
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose
from support import write_columns

import kernelfit
from kernelfit.solvers import iterative

OUTPUTS = ["fit.png", "model.kfit", "report.html", "results.xlsx"]


@pytest.fixture
def curve(folder, rng):
    x = np.linspace(0, 3, 24)
    return write_columns("curve.xlsx", **{"温度 (℃)": x, "強度": np.sin(2 * x) + rng.normal(0, 0.03, 24)})


def test_fit_then_predict(run, folder, curve):
    result = run("fit", curve, "--json", "--figure", "pdf").json
    assert (result["rows"], result["inputs"], result["target"], result["solver"]) == (24, ["温度 (℃)"], "強度", "dense")
    assert (
        result["cv"]["r2"] > 0.99
        and kernelfit.kernel(result["kernel"]) == kernelfit.load("curve-fit/model.kfit").kernel
    )
    assert sorted(path.name for path in (folder / "curve-fit").iterdir()) == ["fit.pdf", *OUTPUTS]
    write_columns("new.csv", 番号=["007", "008", "009"], 温度=[1.0, "未測定", 9.0])
    found = run("predict", "curve-fit/model.kfit", "new.csv", "--json", "--out", "out.csv").json
    assert found["lower"][0] < np.sin(2) < found["upper"][0] and found["std"][1] > found["std"][0]
    assert (folder / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    header, *rows = csv.reader((folder / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert header == ["番号", "温度", "mean", "sd", "lower", "upper", "Flag"]
    assert rows[0][:3] == ["007", "1", repr(found["mean"][0])]
    assert rows[1][2:] == ["", "", "", "", "B3 (温度) holds '未測定'"] and "outside" in rows[2][-1]
    write_columns("kelvin.csv", **{"温度 (K)": [274.0], "other": [1]})
    assert run("predict", "curve-fit/model.kfit", "kelvin.csv").status == 2


def test_heavy_tails_by_name_and_the_keys_of_the_ranking(run, folder):
    x = np.arange(20.0)
    write_columns("a.csv", x=x, y=np.where(x == 7, 30, x + 0.1 * (-1) ** x))
    result = run("fit", "a.csv", "--kernel", "linear", "--likelihood", "student_t", "--json").json
    assert result["suspects"] == [] and kernelfit.load("a-fit/model.kfit").predict([7]) == pytest.approx(7, abs=0.1)
    line = result["ranking"][0]
    assert (line["transform"], line["warped"], line["varying_noise"]) == ("identity", False, False)
    assert line["traits"] == ["student_t"]
    assert "student_t" in run("fit", "a.csv", "--likelihood", "student").err


def test_plain_is_the_textbook(run):
    write_columns("a.csv", x=[1, 2, 3], y=[2.1, 3.9, 5.8])
    assert run("fit", "a.csv", "--plain", "--kernel", "gaussian(width=1)", "--ridge", 0.1, "--out", "a").status == 0
    sheet = openpyxl.load_workbook("a/results.xlsx")["Coefficients"]
    assert_allclose([cell.value for cell in sheet["C"][1:]], [1.32289, 1.51664, 4.74348], rtol=5e-6)


def test_suspect_and_skipped_rows_are_named_as_in_the_file_and_in_japanese(run, folder, monkeypatch):
    y = (10 + np.sin(np.arange(30) / 5) + 0.02 * np.cos(np.arange(30) ** 2)).tolist()
    y[3], y[20] = "n.d.", y[20] * 10
    write_columns("a.xlsx", day=[dt.date(2024, 1, 1) + dt.timedelta(i) for i in range(30)], y=y)
    monkeypatch.setenv("LC_ALL", "ja_JP.UTF-8")
    outcome = run("fit", "a.xlsx", "--out", "a")
    assert "22行目" in outcome.out and "B5" in outcome.err
    assert all(
        part in (folder / "a/report.html").read_text(encoding="utf-8")
        for part in ("22行目", "B5", "kernelfit fit a.xlsx")
    )
    assert openpyxl.load_workbook("a/results.xlsx")["曲線"]["A2"].value == dt.datetime(2024, 1, 1)


def test_headers_stay_text_in_every_output(run, folder, rng):
    names = ["=1+1", "<script>alert(1)</script>", "$a_$", "[red]", "{=2}"]
    X = rng.random((14, 4))
    write_columns("a.csv", **dict(zip(names, [*X.T, X.sum(axis=1)], strict=True)))
    outcome = run("fit", "a.csv", "--y", 5, "--out", "a", "--kernel", "linear")
    assert outcome.status == 0 and "[red]" in outcome.out
    assert "<script>" not in (folder / "a/report.html").read_text(encoding="utf-8")
    run("predict", "a/model.kfit", "a.csv", "--out", "out.xlsx")
    for sheet, first in (
        (openpyxl.load_workbook("a/results.xlsx")["Data"], 1),
        (openpyxl.load_workbook("out.xlsx").active, 0),
    ):
        assert [(cell.value, cell.data_type) for cell in sheet[1][first : first + 5]] == [(name, "s") for name in names]
    assert run("predict", "a/model.kfit", "a.csv").out.startswith("'=1+1,")
    assert "[red]" in run("inspect", "a.csv", "--y", 5).out


def test_several_targets_with_errors_groups_and_bounds(run, folder, rng):
    x = rng.random(24)
    write_columns("a.csv", x=x, lot=np.arange(24) // 3, sd=np.full(24, 0.5), up=90 * x, down=100 - 90 * x)
    result = run(
        "fit", "a.csv", "--y", "up", "--y", "down", "--errors", "sd", "--group", "lot", "--bounds", 0, "inf", "--json"
    ).json
    assert [(each["target"], each["inputs"]) for each in result["models"]] == [("up", ["x"]), ("down", ["x"])]
    assert "up mean,up sd" in run("predict", "a-fit/model.kfit", "a.csv").out


@pytest.mark.parametrize("options", [[], ["--errors", "sd", "--group", "lot"]])
def test_a_blank_in_one_target_costs_the_others_nothing(run, rng, options):
    x = np.arange(30.0)
    a, b = (10 + np.sin(x / scale) + rng.normal(0, 0.02, 30) for scale in (5, 7))
    b[22] *= 1 if options else 10
    write_columns("a.csv", x=x, lot=x // 3, sd=np.full(30, 0.02), a=a, b=["" if k % 2 else b[k] for k in range(30)])
    outcome = run("fit", "a.csv", "--x", "x", "--y", "a", "--y", "b", "--kernel", "gaussian", "--json", *options)
    first, second = outcome.json["models"]
    assert (first["rows"], second["rows"], second["suspects"]) == (30, 15, [] if options else [24])
    assert "Rows that lack 'b' (15)" in outcome.err and "the 15 rows that have a value of b" in str(second["summary"])
    sheet = openpyxl.load_workbook("a-fit/results.xlsx")["Data 2"]
    assert [row[:3] for row in sheet.values][1:] == [(k + 2, k, b[k]) for k in range(0, 30, 2)]
    stated = {"errors": 0.02, "groups": x[::2] // 3} if options else {}
    alone = kernelfit.fit(x[::2], b[::2], "gaussian", **stated)
    assert_allclose(kernelfit.load("a-fit/model.kfit")["b"].predict(x), alone.predict(x), rtol=1e-9)


def test_predict_matches_spellings_and_names_an_unseen_category(run):
    write_columns("a.csv", g=["water", "Co"] * 4, y=[1, 5, 1.1, 5.1, 0.9, 4.9, 1, 5])
    write_columns("new.csv", g=["water", "WATER.", "Co", "CO"])
    run("fit", "a.csv", "--kernel", "gaussian")
    outcome = run("predict", "a-fit/model.kfit", "new.csv")
    rows = list(csv.reader(outcome.out.splitlines()))[1:]
    assert rows[0][1:] == rows[1][1:] and [row[-1] for row in rows] == ["", "", "", "unseen category 'CO' in g"]
    assert "unseen categories" in outcome.err and "outside" not in outcome.err


def test_the_tolerance_holds_without_plain(run, rng, monkeypatch):
    monkeypatch.setattr(iterative.Iterative, "condition", spy := Mock(wraps=iterative.Iterative().condition))
    write_columns("a.csv", x=(x := rng.random(40)), y=np.sin(5 * x) + rng.normal(0, 0.1, 40))
    found = run("fit", "a.csv", "--kernel", "gaussian", "--solver", "cg", "--tolerance", 1e-11, "--json").json
    assert found["diagnostics"]["residual"] <= 1e-11 and spy.call_args.args[1].tolerance == 1e-11


def test_a_failed_write_leaves_earlier_results_whole(run, folder, curve):
    run("fit", curve, "--out", "a", "--kernel", "linear")
    (folder / "a/report.html").unlink()
    (folder / "a/report.html").mkdir()
    before = {path.name: path.read_bytes() for path in (folder / "a").iterdir() if path.is_file()}
    outcome = run("fit", curve, "--out", "a", "--kernel", "gaussian")
    assert outcome.status == 2 and "report.html" in outcome.err
    assert {path.name: path.read_bytes() for path in (folder / "a").iterdir() if path.is_file()} == before


def test_matrix(run, folder):
    (folder / "a.csv").write_text("0,0\n1,1\n2,2\n3,3\n")
    assert run("matrix", "a.csv", "--kernel", "linear", "--json").json["matrix"][3] == [0, 6, 12, 18]
    assert "0.367879" in run("matrix", "a.csv", "--kernel", "gaussian(sigma=1)").out
    run("matrix", "a.csv", "--kernel", "polynomial", "--out", "k.csv")
    assert np.loadtxt("k.csv", delimiter=",", encoding="utf-8-sig")[3].tolist() == [1, 49, 169, 361]
    run("matrix", "a.csv", "--kernel", "linear", "--out", "k.png")
    assert (folder / "k.png").read_bytes().startswith(b"\x89PNG")


def test_inspect_reads_standard_input(run, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(b"day;y\n2024-01-02;0,5\n2024-01-05;n.d.\n2024-02-01;7\n"))
    )
    result = run("inspect", "-", "--json").json
    assert (result["rows"], result["inputs"][0]["max"], result["target"]["min"], result["skipped"][0]["row"]) == (
        2,
        "2024-02-01",
        0.5,
        3,
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "none.csv"], "none.csv"),
        (["fit", "."], "no readable Parquet"),
        (["fit", "results.xlsx", "--kernel", "matren"], "Did you mean 'matern'"),
        (["fit", "results.xlsx", "--ridge", -1], "not -1"),
        (["fit", "results.xlsx", "--plain"], "--kernel and --ridge"),
        (["fit", "results.xlsx", "--y", "yy"], "Did you mean 'y'"),
        (["fit", "results.xlsx", "--sheet", "nope"], "no sheet 'nope'"),
        (["fit", "results.xlsx", "--out", "."], "would be overwritten"),
        (["fit", "results.xlsx", "--out", "results.xlsx"], "is a file"),
        (["matrix", "results.xlsx", "--kernel", "linear", "--out", "results.xlsx"], "would be overwritten"),
        (["predict", "results.xlsx", "results.xlsx"], "not a kernelfit model"),
    ],
)
def test_mistakes_end_with_status_2_and_one_message(run, arguments, message):
    write_columns("results.xlsx", x=[1, 2, 3], y=[2, 4, 5])
    outcome = run(*arguments)
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"scipy", "matplotlib", "numba", "sklearn"}),
        (["fit", "curve.xlsx"], {"numba", "sklearn", "pandas", "polars", "matplotlib.pyplot"}),
    ],
)
def test_heavy_libraries_are_imported_only_when_needed(curve, arguments, unwanted):
    log = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "kernelfit", *arguments], capture_output=True, text=True, check=True
    ).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported and not imported & unwanted


def test_figures_from_python_leave_the_users_settings_alone(folder, curve, recwarn):
    import matplotlib

    before, table = matplotlib.rcParams["font.family"], kernelfit.read_table(curve)
    model = kernelfit.fit(table.X, table.y, "gaussian")
    model.plot(lang="ja").savefig("own.png")
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]
    assert matplotlib.rcParams["font.family"] == before
    assert "data:image/png" in model._repr_html_()


def test_numbered_files_get_their_own_results(run, folder):
    for name in ("run.001", "run.002"):
        run("fit", write_columns(name, x=[1, 2, 3], y=[2, 4, 5]), "--kernel", "linear")
    assert sorted(path.name for path in folder.glob("*-fit")) == ["run.001-fit", "run.002-fit"]


def test_a_decimal_option_left_over_from_another_file_is_refused(run, folder):
    (folder / "a.csv").write_text("a;y\n" + "".join(f"1,{100 + 53 * k};{k * (9 - k)}\n" for k in range(8)))
    assert run("suggest", "a.csv", "--decimal", ",", "--maximize", "y", "--out", "b.csv").status == 0
    assert "decimal mark looks like '.'" in run("suggest", "b.csv", "--decimal", ",", "--maximize", "y").err


def test_predict_reads_times_in_the_models_unit(run):
    write_columns("a.csv", **{"t (mm:ss)": [f"{k}:30" for k in range(8)], "y": np.arange(8) + 0.5})
    run("fit", "a.csv", "--kernel", "linear")
    found = run("predict", "a-fit/model.kfit", write_columns("new.csv", t=["3:30"]), "--json").json
    assert found["mean"] == pytest.approx([3.5], abs=1e-3)


def test_python_takes_a_series_and_matches_the_readers_spellings(folder):
    import pandas as pd

    write_columns("a.csv", g=["ｱｾﾄﾝ", "Ｂ液", "水 "] * 3, y=[1, 5, 9, 1.1, 5.1, 9.1, 0.9, 4.9, 8.9])
    table, frame = kernelfit.read_table("a.csv"), pd.read_csv("a.csv")
    for model, new in (
        (kernelfit.fit(table.X, table.y), frame[:3]),
        (kernelfit.fit(frame["g"], frame["y"]), table.X[:3]),
    ):
        assert_allclose(model.predict(new), [1, 5, 9], atol=0.2)
    picks = kernelfit.suggest(table.X, table.y, candidates=frame[["g"]], replicates=True)
    assert picks.mean == pytest.approx([9], abs=0.2)


def test_statements_about_a_curve_reach_the_model(run, rng):
    x = np.geomspace(1, 1000, 14)
    y = 5 * x**-0.5 * rng.lognormal(0, 0.02, 14)
    y[6] *= 10
    write_columns("d.csv", dose=x, signal=y)
    stated = "fit", "d.csv", "--log", "1", "--log", "signal", "--decreasing", "--json"
    found = run(*stated).json
    assert found["suspects"] == [8] and found["cv_all"]["rmse"] > 10 * found["cv"]["rmse"]
    assert "never rise" in " ".join(found["summary"]) and found["kernel"].startswith("logarithm(")
    assert kernelfit.load("d-fit/model.kfit").predict([1e5])[0] == pytest.approx(5 * 1e5**-0.5, rel=0.1)
    assert run(*stated, "--keep-all").json["suspects"] == []
    assert "not both" in run(*stated, "--increasing").err


def test_a_sweep_is_written_and_predicted_branch_by_branch(run, rng):
    x = np.r_[np.arange(12.0), np.arange(10.5, 0, -1)]
    write_columns("d.csv", x=x, y=x + 5 * (np.arange(23) > 11) + rng.normal(0, 0.05, 23))
    assert [each["rows"] for each in run("fit", "d.csv", "--json").json["branches"].values()] == [12, 11]
    write_columns("new.csv", x=[4.0])
    found = {
        each["target"]: each["mean"][0]
        for each in run("predict", "d-fit/model.kfit", "new.csv", "--json").json["targets"]
    }
    assert found == pytest.approx({"y": 6.5, "y (x rising)": 4, "y (x falling)": 9}, abs=0.1)
    book = openpyxl.load_workbook("d-fit/results.xlsx")
    assert {"Curve, rising", "Curve, falling"} <= set(book.sheetnames)
    assert all(abs(row[3] - row[2]) < 0.2 for row in book["Data"].iter_rows(min_row=2, values_only=True))


def test_the_terminal_shows_the_same_six_kernels(run, folder):
    outcome = run("kernels", "--out", "k.png")
    assert all(
        name in outcome.out for name in ("gaussian", "matern", "exponential", "periodic", "linear", "polynomial")
    )
    assert (folder / "k.png").read_bytes().startswith(b"\x89PNG")
