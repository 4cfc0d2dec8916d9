import json
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from support import write_workbook

from kernelfit import cli, read_table
from kernelfit.cli import classic
from kernelfit.kernels.named import NAMES
from kernelfit.likelihoods.base import LIKELIHOODS
from kernelfit.search import moves


@pytest.fixture(autouse=True)
def english(monkeypatch):
    """Messages follow the system's language, and the tests must pass on a Japanese one."""
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def _command(main, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["kernelfit", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def run(folder, monkeypatch, capsys):
    """The `kernelfit` command, in an empty folder."""
    return _command(cli.main, monkeypatch, capsys)


@pytest.fixture
def run_classic(folder, monkeypatch, capsys):
    return _command(classic.main, monkeypatch, capsys)


@pytest.fixture
def read(tmp_path):
    def reader(content, encoding_of_file="utf-8", **options):
        path = tmp_path / "data.xls"
        if isinstance(content, list):
            write_workbook(path, content)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding_of_file))
        return read_table(path, **options)

    return reader


@pytest.fixture
def own_classes(monkeypatch):
    """Kernels, likelihoods and moves that a test defines are forgotten after it."""
    monkeypatch.setattr(moves, "RIVALS", moves.RIVALS.copy())
    before = [(registry, dict(registry)) for registry in (NAMES, LIKELIHOODS)]
    yield
    for registry, entries in before:
        registry.clear()
        registry.update(entries)
