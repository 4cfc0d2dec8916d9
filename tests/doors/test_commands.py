import csv
import datetime as dt
import io
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose
from support import program, write_columns

import kernelfit
from kernelfit.words import catalogue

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


@pytest.mark.parametrize(
    ("options", "noise"),
    [
        (["--kernel", "matern(nu=2.5)"], lambda f, e: f + e),
        (["--kernel", "gaussian"], lambda f, e: np.exp(2 * f + 4 * e)),
        (["--kernel", "exponential + periodic(period=9) * polynomial(degree=2)", "--ridge", 0.01], lambda f, e: f + e),
    ],
)
def test_live_formulas_recalculate_to_the_prediction(run, folder, rng, options, noise):
    office = program("soffice")
    x, days, lots = (
        rng.random(40) ** (4 if "gaussian" in options else 1),
        rng.integers(0, 30, 40),
        rng.integers(0, 3, 40),
    )
    dates = [dt.date(2024, 1, 1) + dt.timedelta(int(day)) for day in days]
    write_columns(
        "a.xlsx",
        x=x,
        day=dates,
        lot=np.array(list("abc"))[lots],
        y=noise(np.sin(4 * x) + days / 30 + lots / 3, rng.normal(0, 0.03, 40)),
    )
    assert run("fit", "a.xlsx", "--y", "y", "--out", "a", *options).status == 0
    book, typed = (
        openpyxl.load_workbook("a/results.xlsx"),
        {"x": [0.37], "day": [dt.datetime(2024, 1, 9, 12)], "lot": ["c"]},
    )
    for row, (value,) in enumerate(typed.values(), start=2):
        book["Predict"].cell(row, 2, value)
    book.save("typed.xlsx")
    command = [
        office,
        f"-env:UserInstallation={folder.as_uri()}/profile",
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        "done",
        "typed.xlsx",
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    model = kernelfit.load("a/model.kfit")
    expected = model.predict(typed) if model.leader.transform.is_linear else np.mean(model.interval(typed, 1e-9))
    assert openpyxl.load_workbook("done/typed.xlsx", data_only=True)["Predict"]["B5"].value == pytest.approx(
        expected, rel=1e-8
    )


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


def test_every_string_is_in_both_languages():
    assert all(set(entry) == {"en", "ja"} for entry in catalogue().values())
