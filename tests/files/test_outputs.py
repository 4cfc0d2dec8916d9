"""Nothing of the user's is ever overwritten, and results are replaced as a whole."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest
from PIL import Image
from support import posix_only, write_columns

import kernelfit
from kernelfit import InputError
from kernelfit.api import choices
from kernelfit.files import Outputs

FIT = ["fit", "data.csv", "--x", "x", "--y", "y", "--kernel", "linear", "--out", "out"]
COMMANDS = [
    (FIT, "out/results.xlsx"),
    ([*FIT, "--figure", "svg"], "out/fit.svg"),
    (["predict", "model.kfit", "data.csv", "--out", "a.csv"], "a.csv"),
    (["matrix", "data.csv", "--kernel", "linear", "--out", "a.pdf"], "a.pdf"),
    (["space", "data.csv", "--y", "y", "--out", "a.xlsx"], "a.xlsx"),
    (["suggest", "data.csv", "--x", "x", "--maximize", "y"], "data-next.png"),
    (["kernels", "--out", "a.png"], "a.png"),
]


@pytest.fixture(autouse=True)
def data(folder):
    x = np.arange(8) / 2
    write_columns("data.csv", x=x, y=x + np.cos(5 * x), z=x**2)
    kernelfit.solve({"x": x}, x, "linear", 0.1).save("model.kfit")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(("command", "output"), COMMANDS, ids=[output for _, output in COMMANDS])
def test_only_our_own_unchanged_output_is_replaced(run, command, output):
    assert [run(*command).status for _ in range(2)] == [0, 0]
    Path(output).write_bytes(changed := Path(output).read_bytes() + b" ")
    refusal = run(*command)
    assert refusal.status == 2 and "--out" in refusal.err and "--force" in refusal.err
    assert Path(output).read_bytes() == changed
    assert run(*command, "--force").status == 0 and Path(output).read_bytes() != changed


def test_the_teaching_script_keeps_the_rule(run_classic):
    Path("a.png").write_bytes(b"a photograph")
    assert "--save" in run_classic("data.csv", "--save", "a.png").err and Path("a.png").read_bytes() == b"a photograph"
    assert run_classic("data.csv", "--save", "a.png", "--force").status == 0


def test_python_keeps_the_rule():
    model = kernelfit.load("model.kfit")
    Path("empty").touch()
    for name in ("model.kfit", "empty"):
        model.save(name)
    shutil.copy("model.kfit", "kept.kfit")
    for write, name in (
        (model.save, "data.csv"),
        (model.save, "kept.kfit"),
        (model.plot, shutil.copy("data.csv", "a.png")),
    ):
        with pytest.raises(InputError, match="force=True"):
            write(name)
        write(name, force=True)


def test_not_even_force_replaces_an_input(run):
    before = Path("data.csv").read_bytes()
    assert "input file" in run("predict", "model.kfit", "data.csv", "--out", "data.csv", "--force").err
    assert Path("data.csv").read_bytes() == before


def test_the_refusal_comes_before_the_work_and_again_after_it(run, monkeypatch):
    fit, calls = choices.fit, []

    def typing_meanwhile(*arguments, **options):
        calls.append(Path("out/report.html").write_text("my notes"))
        return fit(*arguments, **options)

    Path("out").mkdir()
    monkeypatch.setattr(choices, "fit", typing_meanwhile)
    assert [run(*FIT).status for _ in range(2)] == [2, 2] and len(calls) == 1
    assert contents("out") == {"report.html": b"my notes"}


def test_any_changed_byte_breaks_the_seal(run, rng):
    run(*FIT, "--figure", "pdf")
    for path in Path("out").iterdir():
        content = path.read_bytes()
        for place in (*rng.integers(len(content), size=3), -1, -40):
            changed = bytearray(content)
            changed[place] ^= 1
            path.write_bytes(changed)
            with pytest.raises(InputError, match="has been changed"):
                Outputs([path])


def test_sealed_files_are_still_valid(run):
    run(*FIT, "--figure", "svg")
    Image.open("out/fit.png").verify()
    assert Image.open("out/fit.png").text["Comment"].startswith("kernelfit")
    assert ElementTree.parse("out/fit.svg").getroot().tag.endswith("svg")
    assert zipfile.ZipFile("out/results.xlsx").testzip() is None
    assert openpyxl.load_workbook("out/results.xlsx")["Data"]["B3"].value == 0.5


def test_a_refit_removes_the_earlier_figures_but_not_the_users(run):
    run(*FIT, "--y", "z", "--figure", "svg")
    Path("out/fit-2.svg").write_text("<svg>touched up</svg>")
    shutil.copy("out/fit.png", "out/fit-2024.png")
    assert "fit-2.svg, fit-2024.png" in run(*FIT).err
    assert set(contents("out")) == {"model.kfit", "fit.png", "results.xlsx", "report.html", "fit-2.svg", "fit-2024.png"}


@posix_only
def test_permissions_and_links_are_kept():
    model = kernelfit.load("model.kfit")
    Path("model.kfit").chmod(0o600)
    Path("link.kfit").symlink_to("model.kfit")
    model.save("link.kfit")
    assert Path("link.kfit").is_symlink() and Path("model.kfit").stat().st_mode & 0o777 == 0o600


def generation(number):
    return {Path("set", name): f"<p>{number}</p>".encode() for name in ("a.html", "b.html", "c.html")}


def generations():
    return [content[3:4] for name, content in contents("set").items() if not name.endswith(".part")]


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.EIO, "")], ids=["interrupt", "error"])
@pytest.mark.parametrize("step", range(5))
def test_a_failure_at_any_step_leaves_one_whole_set(monkeypatch, step, failure):
    Outputs([]).write(generation(1))
    replace, steps = Path.replace, iter(range(99))

    def failing(path, target):
        if next(steps) == step:
            raise failure
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises((KeyboardInterrupt, InputError)):
        Outputs([]).write(generation(2))
    assert len(contents("set")) == 3 and generations() in ([b"1"] * 3, [b"2"] * 3)


@posix_only
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
@pytest.mark.parametrize("step", [1, 3])
def test_a_signal_never_leaves_old_beside_new(stop, step):
    Outputs([]).write(generation(1))
    script = f"""
import os, signal
from pathlib import Path, PosixPath
from kernelfit.api import choices
from kernelfit.files import Outputs
replace, steps = Path.replace, iter(range(99))
def stopped(path, target):
    if next(steps) == {step}:
        os.kill(os.getpid(), signal.{stop})
    return replace(path, target)
signal.signal(signal.SIGINT, signal.default_int_handler)
Path.replace = stopped
Outputs([]).write({generation(2)})
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert ended.returncode == -getattr(signal, stop) and len(set(generations())) == 1
    if stop == "SIGKILL":
        Outputs([]).write(generation(2))
    assert len(contents("set")) == 3 and generations() == [b"2"] * 3


def test_a_full_disk_is_named_and_costs_nothing(run, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run(*FIT)
    before = contents("out")
    monkeypatch.setattr(os, "fsync", full)
    assert "ディスクがいっぱい" in run(*FIT, "--lang", "ja").err and contents("out") == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_a_full_disk_behind_standard_output():
    command = [sys.executable, "-m", "kernelfit", "predict", "model.kfit", "data.csv"]
    with Path("/dev/full").open("w") as full:
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 2 and ended.stderr.endswith(
        "the disk is full. Free some space, or choose another --out.\n"
    )
