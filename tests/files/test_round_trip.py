"""What we write, we read back equal."""

import datetime as dt
from pathlib import Path

import numpy as np
import pytest

from kernelfit import read_table
from kernelfit.api.campaigns import read_space
from kernelfit.experiments.space import Factor, Space
from kernelfit.report.spreadsheet import table_bytes
from kernelfit.report.suggestions import space_table
from kernelfit.tables.file import File
from kernelfit.words import Words

LABELS = [
    *["-OH", "+Me", "=A1", "@home", "'-Cl", "''=x", "-Br", "it's", "--", 'the "new" one', "1,4-dioxane", "a;b", "a|b"],
    *["TiO₂", "膜厚 Å", "Co", "CO", "10~20", "a*", "<r>x</r>", "_x000D_", "{=1}", "#3 oil", "水、油", "none", "a\\b"],
]


def some_labels(rng, count):
    return rng.choice(LABELS, count, replace=False).tolist()


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("seed", range(25))
def test_tables(folder, seed, suffix):
    rng, rows = np.random.default_rng(seed), 12
    start = dt.datetime(int(rng.choice([1700, 1899, 2024])), 12, 20)
    milliseconds = rng.integers(0, 10**10, rows) * rng.choice([1, 1000]) % 10**10
    columns = [
        (["water", *some_labels(rng, 3)] * 3),
        [start + dt.timedelta(milliseconds=int(each)) for each in milliseconds],
        [dt.timedelta(milliseconds=int(each)) for each in milliseconds // 50],
        rng.integers(-9999, 9999, rows) / 1000,
        rng.normal(size=rows) * 10.0 ** rng.integers(-30, 30, rows),
    ]
    names, columns = some_labels(rng, len(columns)), [np.asarray(each).tolist() for each in columns]
    path = Path(f"a.{suffix}")
    path.write_bytes(table_bytes(path, names, zip(*columns, strict=True)))
    table = read_table(path, x=[1, 2, 3, 4], y=5)
    found = {name: values.tolist() for name, values in {**table.inputs, **table.targets}.items()}
    assert found == dict(zip(names, columns, strict=True))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("seed", range(25))
def test_spaces(folder, seed, suffix):
    rng = np.random.default_rng(seed)
    names, low = some_labels(rng, 4), float(rng.normal() * 100)
    factors = [
        Factor(names[0], choices=tuple(some_labels(rng, rng.integers(1, 5)))),
        Factor(names[1], choices=tuple(some_labels(rng, 1))),
        Factor.ranged(names[2], low, low + 1.234, 0.001),
        Factor.of(names[3], [-1.5, 2, 1000.125]),
    ][: rng.integers(1, 5)]
    space = Space(tuple(factors), ("-a + b <= 1", "a = 2")[: rng.integers(3)])
    path = Path(f"a.{suffix}")
    path.write_bytes(table_bytes(path, *space_table(space, Words(rng.choice(["en", "ja"])))))
    assert read_space(File.at(path)) == space


def test_a_large_csv_file(folder):
    rows = [(LABELS[k % 7], k / 8) for k in range(90_000)]
    Path("a.csv").write_bytes(table_bytes(Path("a.csv"), ["g", "y"], rows))
    assert read_table("a.csv", x="g", y="y").inputs["g"].tolist() == [label for label, _ in rows]
