import os
import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose
from support import ROOT, assert_close, posix_only, program, rmse, write_columns


def truth(x):
    return np.sin(2 * np.pi * x) + x


def test_the_bare_command_runs_at_its_defaults_and_writes_nothing(folder):
    shutil.copy(ROOT / "random-poly-Gauss.xlsx", folder)
    script = [sys.executable, ROOT / "ridge_kernel_gaussian.py"]
    printed = subprocess.run(script, capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL).stdout
    for part in ("Start", "gaussian_width = 0.1\n", "ridge_lambda = 0.0\n", "Sij", "Si = y", "c_i", "--save", "End"):
        assert part in printed
    assert [path.name for path in folder.iterdir()] == ["random-poly-Gauss.xlsx"]


def test_the_shipped_workbook_is_what_its_generator_writes(folder):
    subprocess.run([sys.executable, ROOT / "scripts/make_random_poly_gauss.py"], check=True)
    made, shipped = (
        list(openpyxl.load_workbook(place / "random-poly-Gauss.xlsx").active.values) for place in (folder, ROOT)
    )
    assert made == shipped


def test_typed_values_are_obeyed(run_classic, folder):
    write_columns("a.xlsx", 温度=[1, 2, 3], 強度=[2.1, 3.9, 5.8], 備考=[7, 8, 9])
    result = run_classic("a.xlsx", 1, 0.1, "--json", "--save", "a.svg").json
    assert_allclose(result["coefficients"], [1.32289, 1.51664, 4.74348], rtol=5e-6)
    across = np.exp(-((np.array(result["curve"]["x"])[:, None] - [1, 2, 3]) ** 2))
    assert_close(result["curve"]["y"], across @ result["coefficients"], 1e-12)
    assert "温度" in (folder / "a.svg").read_text(encoding="utf-8")


def test_a_typed_zero_on_a_singular_system_gives_the_minimum_norm_answer(run_classic):
    write_columns("a.xlsx", x=[0, 0, 0.1], y=[1, 3, 2])
    outcome = run_classic("a.xlsx", 0.1, 0, "--json")
    assert outcome.json["ridge"] == 0 and "minimum-norm" in outcome.err
    assert outcome.json["coefficients"][0] == pytest.approx(outcome.json["coefficients"][1])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("rows", "digits", "noise", "stretch", "offset", "allowed", "learned"),
    [
        (30, 9, 0.1, 1, 0, 0.15, "ridge_lambda"),
        (100, 9, 0.1, 1, 0, 0.07, "ridge_lambda"),
        (30, 1, 0.1, 1, 0, 0.15, "ridge_lambda"),
        (100, 9, 0.0, 1, 0, 1e-4, "ridge_lambda"),
        (40, 9, 0.05, 500, 0, 0.07, "gaussian_width"),
        (40, 9, 0.05, 1e-3, 0, 0.07, "gaussian_width"),
        (40, 9, 0.05, 20, 300, 0.07, "gaussian_width"),
    ],
)
def test_left_out_values_are_learned_when_the_defaults_are_unsound(
    run_classic, seed, rows, digits, noise, stretch, offset, allowed, learned
):
    rng = np.random.default_rng(seed)
    x = rng.random(rows).round(digits)
    write_columns("a.xlsx", x=x * stretch, y=offset + truth(x) + rng.normal(0, noise, rows))
    outcome = run_classic("a.xlsx", "--json")
    curve = outcome.json["curve"]
    assert rmse(np.array(curve["y"]) - offset, truth(np.array(curve["x"]) / stretch)) < allowed
    assert f"{learned} was learned" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["none.xlsx"], "none.xlsx"),
        (["a.xlsx", 0], "width must be"),
        (["a.xlsx", 1, -0.5], "not -0.5"),
        (["a.xlsx", "--save", "a.doc"], ".png"),
    ],
)
def test_mistakes_end_with_status_2(run_classic, arguments, message):
    write_columns("a.xlsx", x=[1, 2, 3], y=[2, 4, 5])
    outcome = run_classic(*arguments)
    assert outcome.status == 2 and message in outcome.err


@posix_only
def test_the_window_stays_open_until_enter_is_pressed():
    pytest.importorskip("tkinter")
    ours, theirs = os.openpty()
    command = [program("xvfb-run"), "-a", sys.executable, "ridge_kernel_gaussian.py"]
    with subprocess.Popen(command, cwd=ROOT, stdin=theirs, stdout=subprocess.PIPE, text=True) as script:
        assert any("Press Enter" in line for line in script.stdout)
        with pytest.raises(subprocess.TimeoutExpired):
            script.wait(1)
        os.write(ours, b"\n")
        assert script.wait(60) == 0
        assert "End" in script.stdout.read()


def test_the_figure_shows_the_width_and_the_ridge(run_classic, folder):
    assert run_classic(ROOT / "random-poly-Gauss.xlsx", 0.25, 0.01, "--save", "a.svg").status == 0
    assert "w = 0.25, λ = 0.01" in (folder / "a.svg").read_text(encoding="utf-8")
