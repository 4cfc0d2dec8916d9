"""On a real cluster of two worker processes on loopback."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from support import rmse

import kernelfit
from kernelfit import InputError

NEW = np.linspace(0, 1, 20)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def data(rng):
    x = rng.random(60_000)
    return x, np.sin(6 * x) + rng.normal(0, 0.1, len(x))


@pytest.mark.parametrize(
    ("text", "solver", "allowed"),
    [
        ("gaussian(width=0.1)", "auto", 1e-8),
        ("polynomial(degree=4)", "auto", 1e-8),
        ("gaussian(width=0.3)", "low_rank", 1e-4),
    ],
)
def test_the_answer_is_that_of_one_process(client, data, text, solver, allowed):
    x, y = data
    spread = kernelfit.solve(da.from_array(x, 7000), da.from_array(y, 11_000), text, 0.01, solver)
    together = kernelfit.solve(x, y, text, 0.01, solver)
    assert_allclose(spread.predict(NEW, return_std=True), together.predict(NEW, return_std=True), atol=allowed)
    assert spread.log_likelihood == pytest.approx(together.log_likelihood, rel=allowed)
    assert len(spread.points) < spread.n_rows == 60_000


def test_a_worker_killed_midway_changes_nothing(client, data, tmp_path):
    x, y = data

    def counted(block, block_id=None):
        # The third reading of this block is the pass that makes the sums.
        if block_id == (5,):
            with (tmp_path / "calls").open("a") as log:
                log.write("x")
            if (tmp_path / "calls").read_text() == "xxx":
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return block

    workers = set(client.run(os.getpid).values())
    model = kernelfit.solve(
        da.from_array(x, 7000).map_blocks(counted, meta=np.empty(0)),
        da.from_array(y, 7000),
        "gaussian(width=0.1)",
        0.01,
    )
    assert not workers <= set(client.run(os.getpid).values())
    assert_allclose(model.predict(NEW), kernelfit.solve(x, y, "gaussian(width=0.1)", 0.01).predict(NEW), atol=1e-8)


def test_a_solver_that_needs_all_rows_declines(client, data):
    with pytest.raises(InputError, match="all rows in one process"):
        kernelfit.solve(*map(da.from_array, data), "exponential", 0.01)


def test_the_command_fits_a_folder_of_parquet_files(client, data, run):
    x, y = data
    y[5], y[6] = np.nan, 1e6
    dd.from_pandas(pd.DataFrame({"温度": x, "y": y}), 5).to_parquet("parts", write_index=False)
    outcome = run("fit", "parts", "--scheduler", client.scheduler.address, "--json")
    assert outcome.json["rows"] == 59_999 and "1 with a missing value" in outcome.err
    assert 0.93 < outcome.json["cv"]["coverage"] < 0.97
    assert rmse(kernelfit.load("parts-fit/model.kfit").predict(NEW), np.sin(6 * NEW)) < 0.004


def test_a_folder_may_have_brackets_subfolders_and_hidden_files(run, folder):
    root = folder / "runs[2024]"
    for year in (2023, 2024):
        (root / f"year={year}/part[1]").mkdir(parents=True)
        x = np.linspace(0, 1, 30)
        pd.DataFrame({"x": x, "y": x + year}).to_parquet(root / f"year={year}/part[1]/a.parquet")
        (root / f"year={year}/._a.parquet").write_bytes(b"resource fork")
    found = run("fit", root, "--y", "y", "--kernel", "linear", "--json").json
    assert (found["rows"], found["inputs"]) == (60, ["x", "year"]) and found["cv"]["rmse"] < 1e-3
    (root / "year=2024/y.parquet").write_bytes(b"cut short")
    assert "y.parquet is a damaged" in run("fit", root, "--y", "y").err
    (root / "year=2024/y.parquet").unlink()
    pd.DataFrame({"t": x}).to_parquet(root / "year=2024/z.parquet")
    assert "z.parquet lacks the column 'x'" in run("fit", root, "--y", "y").err


def test_a_folder_with_blank_categories(run, folder):
    for lot in ("A", "B", "__HIVE_DEFAULT_PARTITION__"):
        (folder / f"p/lot={lot}").mkdir(parents=True)
        frame = pd.DataFrame({"x": np.arange(20.0), "c": ["u", "v", "u", "v", ""] * 4, "y": np.arange(20) + len(lot)})
        frame.to_parquet(folder / f"p/lot={lot}/a.parquet")
    outcome = run("fit", "p", "--y", "y", "--kernel", "gaussian", "--json")
    assert (outcome.json["rows"], outcome.json["inputs"]) == (
        32,
        ["x", "c", "lot"],
    ) and "28 with a missing" in outcome.err


def test_rough_data_is_predicted_from_the_partitions(client, rng, tmp_path):
    X, new = rng.random((45_000, 4)), rng.random((200, 4))
    X = X[np.argsort(X[:, 0])]

    def truth(X):
        return np.sin(35 * X @ [1, 0.6, 0, 0]) * np.cos(30 * X @ [0, 0, 1, -0.5])

    y = truth(X) + rng.normal(0, 0.02, len(X))
    model = kernelfit.fit(da.from_array(X, (15_000, 4)), da.from_array(y, 15_000))
    assert model.diagnostics.solver == "neighbours" and len(model.points) < 45_000
    assert rmse(model.predict(new), truth(new)) < 0.04 and 0.92 < model.cv.coverage < 0.98
    model.save(tmp_path / "a.kfit")
    assert_allclose(kernelfit.load(tmp_path / "a.kfit").predict(new, True), model.predict(new, True), atol=1e-7)
