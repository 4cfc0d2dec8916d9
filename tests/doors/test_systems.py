"""Windows, macOS and locked-down machines, as far as they can be imitated here."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import typer.core
from packaging.requirements import Requirement
from support import ROOT, assert_close, linux_only, program, textbook, write_columns
from threadpoolctl import threadpool_info

import kernelfit
from kernelfit import threads
from kernelfit.solvers import nonuniform
from kernelfit.words.shell import for_powershell

ARGUMENTS = ["強度(MPa)", "a b", "a,b", "$x", "it's $5", "a;b", "@a", "#1", "data[1].csv", "50%", "a`b", "“a”", "‘a’ $"]
ARGUMENTS += ['5"', "C:\\my data", "C:\\data\\a.csv", "a&b|c", "{a}", "<I>/mA", "-a.b", "B3:D40", "1e3", "007"]


def python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, env=os.environ | environment, timeout=180)
    assert ended.returncode == 0, ended.stderr.decode(errors="replace")
    return ended.stdout.decode(environment.get("PYTHONIOENCODING", "utf-8")).strip()


@pytest.fixture
def powershell():
    if not (path := shutil.which("pwsh") or shutil.which("powershell")):
        pytest.skip("PowerShell is not installed")

    def run(script):
        # Legacy is how version 5.1 passes arguments.
        Path("run.ps1").write_text(f"$PSNativeCommandArgumentPassing = 'Legacy'\n{script}", encoding="utf-8-sig")
        command = [path, "-NoProfile", "-ExecutionPolicy", "Bypass", "-File", "run.ps1"]
        quiet = os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        return subprocess.run(command, capture_output=True, check=True, env=quiet).stdout

    return run


def test_printed_commands_paste_into_powershell(folder, powershell):
    Path("echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    printed = powershell(f"& '{sys.executable}' echo.py {' '.join(map(for_powershell, ARGUMENTS))}")
    assert json.loads(printed) == ARGUMENTS


def test_on_windows_commands_are_quoted_for_powershell_and_brackets_are_no_pattern(run, monkeypatch):
    windows = SimpleNamespace(**{**vars(os), "name": "nt"})
    monkeypatch.setattr(kernelfit.words.shell, "os", windows)
    monkeypatch.setattr(typer.core, "os", windows)
    write_columns("data1.csv", x=[1, 2, 3], y=[4, 5, 7])
    write_columns("data[1].csv", **{"x": [1, 2], "t": [4, 3], "強度(MPa)": [5, 6]})
    assert 'kernelfit fit "data[1].csv" --y "強度(MPa)"' in run("fit", "data[1].csv").err


def test_the_readme_has_commands_for_powershell_5():
    for page in ("README.md", "README.ja.md"):
        blocks = re.findall(r"```powershell\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
        assert len(blocks) == 2 and not re.search(r"&&|\|\||\.ps1|activate|/bin/", "".join(blocks), re.IGNORECASE)


def test_on_cp932_data_is_never_altered(folder):
    labels = ["TiO₂", "TiO₃"] * 4
    write_columns("a.csv", **{"試料": labels, "膜厚 (Å)": np.arange(8.0) ** 0.5 + [0, 5] * 4})
    script = """
import sys, kernelfit
from kernelfit import cli
table = kernelfit.read_table("a.csv")
model = kernelfit.fit(table.X, table.y, "gaussian")
model.save("a.kfit")
print(model.summary("ja"), model.summary("en"), model, table)
assert "Å" in model.summary()
for command in ("kernels", "inspect a.csv", "predict a.kfit a.csv", "predict a.kfit a.csv --json"):
    sys.argv = ["kernelfit", *command.split()]
    try:
        cli.main()
    except SystemExit as end:
        print("status", end.code or 0)
"""
    printed = python(script, PYTHONIOENCODING="cp932")
    assert "?" not in printed and "TiO\\u2082, TiO\\u2083" in printed
    assert re.findall(r"status (\d)", printed) == ["0", "0", "2", "0"]


@pytest.mark.parametrize(
    ("platform", "machine", "version", "numba", "finufft"),
    [
        ("linux", "x86_64", "3.11", "0.68.1", "2.6.0"),
        ("win32", "AMD64", "3.14", "0.68.1", "2.6.0"),
        ("win32", "ARM64", "3.11", None, None),
        ("win32", "ARM64", "3.13", "0.68.1", None),
        ("darwin", "arm64", "3.13", "0.68.1", "2.3.1"),
        ("darwin", "x86_64", "3.13", "0.62.1", "2.3.1"),
        ("darwin", "x86_64", "3.14", None, "2.3.1"),
    ],
)
def test_each_system_is_asked_for_the_newest_release_that_has_a_wheel_there(platform, machine, version, numba, finufft):
    system = {"sys_platform": platform, "platform_machine": machine, "python_version": version}
    stated = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    asked = {each.name: each for each in stated if each.marker is None or each.marker.evaluate(system)}
    releases = {"numba": ["0.68.1", "0.63.0", "0.62.1"], "finufft": ["2.6.0", "2.5.1", "2.4.1", "2.3.1"]}
    picked = [next(asked[name].specifier.filter(releases[name])) if name in asked else None for name in releases]
    assert picked == [numba, finufft] and "timezone" in asked["polars"].extras


def test_without_numba_and_finufft_every_solver_gives_the_same_answer(folder, rng):
    x, new = rng.random(1500), np.linspace(0, 1, 5)
    np.save("data.npy", [x, y := np.sin(6 * x) + rng.normal(0, 0.1, 1500)])
    script = """
import sys
sys.modules["numba"] = sys.modules["finufft"] = None
import numpy as np, kernelfit
from kernelfit.report.results import versions
x, y = np.load("data.npy")
for solver in ("auto", "state_space", "fourier", "cg"):
    model = kernelfit.solve(x, y, "gaussian" if solver == "fourier" else "matern", 0.01, solver, tolerance=1e-10)
    print(model.predict(np.linspace(0, 1, 5)).tolist())
assert kernelfit.kernel("matern(nu=1.2)")(x[:900])[0, 0] == 1 and "numba" not in versions()
"""
    expected = {text: textbook(kernelfit.kernel(text), x, y, 0.01, new)[0] for text in ("matern", "gaussian")}
    for line, text in zip(python(script).splitlines(), ["matern", "matern", "gaussian", "matern"], strict=True):
        assert_close(json.loads(line), expected[text], 1e-7)


@pytest.mark.parametrize("modes", [[9], [5, 7], [3, 5, 7]])
@pytest.mark.parametrize("fast", [False, True])
def test_fourier_sums_match_their_definition(rng, monkeypatch, modes, fast):
    if fast:
        pytest.importorskip("finufft")
    monkeypatch.setattr(nonuniform, "installed", lambda _: fast)
    monkeypatch.setattr(nonuniform, "_BLOCK_ENTRIES", 200)
    angles, modes = rng.uniform(-3, 3, (40, len(modes))), np.array(modes)
    waves = np.exp(1j * angles @ (np.indices(modes).reshape(len(modes), -1) - modes[:, None] // 2))
    by_row, by_mode = (rng.normal(size=(2, size)) + 1j for size in waves.shape)
    assert_close(nonuniform.transform(1, angles, by_row, modes).reshape(2, -1), by_row @ waves, 1e-12)
    assert_close(nonuniform.transform(2, angles, by_mode.reshape(2, *modes), modes), by_mode @ waves.T, 1e-12)


@linux_only
def test_compiled_loops_run_where_no_cache_can_be_written(folder):
    # A file where each folder would be stops even root from writing there.
    shutil.copytree(ROOT / "src/kernelfit", "site/kernelfit", ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in ("site/kernelfit/solvers/__pycache__", "home"):
        Path(blocked).touch()
    script = (
        "import kernelfit; print(kernelfit.solve(range(2000), [0] * 2000, 'matern', 1, 'state_space').log_likelihood)"
    )
    homeless = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(folder / "home"))
    expected = textbook(kernelfit.kernel("matern"), np.arange(2000), np.zeros(2000), 1, [0])[2]
    assert float(python(script, PYTHONPATH="site", **homeless)) == pytest.approx(expected, rel=1e-9)


@linux_only
def test_a_forked_worker_reads_after_a_large_read(folder):
    frame = pl.DataFrame({"x": np.arange(90_000) / 7, "lot": ["a", "b"] * 45_000, "y": np.arange(90_000)})
    frame.write_csv("a.csv")
    frame.write_parquet("a.parquet")
    script = """
import multiprocessing, kernelfit
def read(path):
    table = kernelfit.read_table(path, y="y")
    return table.X["lot"][1], table.inputs["x"].sum().item(), table.targets["y"].sum().item()
expected = [read("a.csv"), read("a.parquet")]
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(read, ["a.csv", "a.parquet"]).get(100) == expected
print(expected[0][2])
"""
    assert float(python(script)) == 90_000 * 89_999 / 2


@linux_only
@pytest.mark.parametrize(
    ("rows", "megabytes", "outcome"), [(50, 20, "refused"), (6000, 400, "refused"), (3000, 1500, "solved")]
)
def test_under_a_limit_on_address_space_solve_ends(rows, megabytes, outcome):
    script = """
import resource, sys, numpy as np, psutil, kernelfit
solve, X = kernelfit.solve, np.random.default_rng(0).random((int(sys.argv[1]), 8))
resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + int(sys.argv[2]) * 10**6] * 2)
try:
    print("solved" if solve(X, X[:, 0], "gaussian", 0.01).diagnostics.residual < 1e-6 else "wrong")
except kernelfit.InputError as error:
    print("refused" if "GB is free" in str(error) else error)
"""
    assert python(script, rows, megabytes) == outcome


@linux_only
def test_under_a_limit_on_address_space_numba_is_refused_before_it_loads():
    pytest.importorskip("numba")
    script = """
import resource, numpy as np, psutil, kernelfit
kernel, X = kernelfit.kernel("matern(nu=1.2)"), np.random.default_rng(0).random((900, 2))
kernel(X[:5])
resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + 170 * 10**6] * 2)
try:
    kernel(X)
except kernelfit.InputError as error:
    print(error)
"""
    assert "numba" in python(script)


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT"])
def test_a_quota_holds_our_threads_and_those_of_blas(monkeypatch, request, variable):
    # joblib treats the second variable as it does a container's quota.
    monkeypatch.setenv(variable, "1")
    threads._quota.cache_clear()
    request.addfinalizer(threads._quota.cache_clear)
    assert set(threads.spread(lambda _: threads.threading.get_ident(), range(9))) == {threads.threading.get_ident()}
    before = threadpool_info()
    with threads.single_threaded_blas(wanted=False):
        assert {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"} == {1}
    assert threadpool_info() == before


def test_the_teaching_script_runs_in_idle():
    pytest.importorskip("tkinter")
    script = """
import io, runpy, sys
from matplotlib.backend_bases import KeyEvent
from matplotlib.figure import Figure
class Shell(io.TextIOBase):
    def isatty(self):
        return True
def press_enter(figure):
    figure.canvas.callbacks.process("key_press_event", KeyEvent("key_press_event", figure.canvas, "enter"))
sys.stdin, sys.argv, Figure.show = Shell(), ["ridge_kernel_gaussian.py"], press_enter
runpy.run_path(sys.argv[0], run_name="__main__")
"""
    ended = subprocess.run(
        [program("xvfb-run"), "-a", sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 0 and "Traceback" not in ended.stderr
    assert "Press Enter in the window" in ended.stdout and "End" in ended.stdout


@linux_only
@pytest.mark.parametrize(("megabytes", "status"), [(100, 2), (700, 0)])
def test_under_a_limit_on_address_space_a_large_file_is_read_or_refused(folder, megabytes, status):
    pl.DataFrame({"x": np.arange(90_000) / 7, "y": np.arange(90_000)}).write_csv("a.csv")
    script = f"""
import resource, sys, psutil
from kernelfit import cli
resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + {megabytes} * 10**6] * 2)
sys.argv = ["kernelfit", "inspect", "a.csv"]
cli.main()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode == status
