"""Blank inputs, through every door."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import rmse

import kernelfit
from kernelfit import InputError
from kernelfit.data.columns import describe
from kernelfit.data.imputer import Imputer
from kernelfit.model import fitted
from kernelfit.sklearn import KernelRegressor


def test_draws_follow_the_conditional_normal(rng):
    points = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 2000)
    points[rng.random(2000) < 0.2, 1] = np.nan
    draws = Imputer.of(*describe(points, "unknown")).draws(np.array([[1.0, np.nan], [-0.5, np.nan]]))[:, :, 1]
    assert_allclose(draws.mean(axis=0), [0.8, -0.4], atol=0.08)
    assert_allclose(draws.std(axis=0), 0.6, atol=0.07)


def test_blanks_cost_no_row_and_widen_only_their_own_intervals(rng, folder):
    X = rng.normal(size=(600, 3))
    y = 2 * X[:, 0] + X[:, 1] + rng.normal(0, 0.1, 600)
    X[rng.random(600) < 0.25, 0] = np.nan
    kernelfit.fit(X[:120], y[:120]).save(folder / "model.kfit")
    model, new, readings = kernelfit.load(folder / "model.kfit"), X[120:], y[120:]
    (mean, std), (lower, upper) = model.predict(new, True, noise=True), model.interval(new)
    assert model.n_rows == 120 and model.suspects == []
    for rows, noise in ((np.isnan(new[:, 0]), 2.0), (~np.isnan(new[:, 0]), 0.1)):
        assert rmse(mean[rows], readings[rows]) < 1.3 * noise
        assert np.median(std[rows]) == pytest.approx(noise, rel=0.4)
        assert np.mean(((lower < readings) & (readings < upper))[rows]) > 0.87
    assert_allclose(model.predict(new[:7]), mean[:7], rtol=1e-9)


def test_a_model_that_is_saved_with_only_some_rows_fills_blanks_as_before(rng, folder, monkeypatch):
    monkeypatch.setattr(fitted, "MOST_SAVED_ROWS", 100)
    monkeypatch.setattr(fitted, "DRAWN_ROWS", 20)
    X = rng.normal(size=(150, 2)) @ [[1, 1], [0, 1]]
    model = kernelfit.fit(X, X[:, 1] + rng.normal(0, 0.1, 150), "linear")
    model.save(folder / "model.kfit")
    assert_array_equal(kernelfit.load(folder / "model.kfit").interval([[1, np.nan]]), model.interval([[1, np.nan]]))


def test_a_blank_part_of_a_mixture_is_the_rest_of_the_total(rng):
    X = rng.dirichlet([1, 1, 1], 30)
    model = kernelfit.fit(X, X @ [1, 5, 9] + rng.normal(0, 0.05, 30))
    assert_allclose(model.predict([[0.2, np.nan, 0.3]]), model.predict([[0.2, 0.5, 0.3]]), rtol=1e-9)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, dict])
def test_blank_categories_and_dates(rng, kind):
    lots, days = np.array(["a", "b"])[np.arange(40) % 2], rng.permutation(40)
    dates = (np.datetime64("2020-01-01", "us") + days.astype("timedelta64[D]")).tolist()
    X = {"lot": [None, *lots[1:].tolist()], "day": [dates[0], None, *dates[2:]], "x": rng.random(40).tolist()}
    model = kernelfit.fit(kind(X), 10.0 * (lots == "b") + 0.1 * days + rng.normal(0, 0.05, 40))
    assert model.inputs[0].levels == ("a", "b")
    assert model.predict(kind(X))[0] == pytest.approx(5 + 0.1 * days[0], abs=1)


def test_a_blank_that_means_zero_stays_so_for_the_saved_model(rng, folder):
    X = {"additive": np.where(np.arange(30) % 3, rng.uniform(1, 5, 30), np.nan), "T": rng.random(30)}
    zeros = X | {"additive": np.nan_to_num(X["additive"])}
    y = zeros["additive"] + X["T"] + rng.normal(0, 0.05, 30)
    kernelfit.fit(X, y, blank="zero").save(folder / "model.kfit")
    assert_array_equal(kernelfit.load(folder / "model.kfit").predict(X), kernelfit.fit(zeros, y).predict(zeros))
    assert "blank='zero'" in kernelfit.fit(X, y).summary("en")
    picks = [kernelfit.suggest(own, y, blank="zero").inputs for own in (X, zeros)]
    assert picks[0] == picks[1]


def test_what_cannot_take_a_blank_says_so():
    for refused in (
        lambda: kernelfit.fit([1, 2, np.nan, 4], [1, 2, 3, 4]),
        lambda: kernelfit.solve([[1, 2], [np.nan, 3], [3, 1]], [1, 2, 3], "linear", 0.1),
        lambda: kernelfit.fit({"a": [1, 2, 3], "b": [np.nan] * 3}, [1, 2, 3]),
        lambda: kernelfit.fit([[1, 2], [np.inf, 3], [3, 1]], [1, 2, 3]),
    ):
        with pytest.raises(InputError):
            refused()


def test_the_estimator_and_suggestions_take_blanks(rng):
    X = rng.random((40, 2))
    y = -((X - [0.3, 0.7]) ** 2).sum(axis=1) + rng.normal(0, 0.005, 40)
    X[::6, 1] = np.nan
    assert_array_equal(KernelRegressor().fit(X, y).predict(X), kernelfit.fit(X, y).predict(X))
    picks = kernelfit.suggest(X, y)
    assert_allclose(picks.inputs[0], [0.3, 0.7], atol=0.1)
    assert any("Blank inputs (7)" in note for note in picks.notes)


@pytest.fixture
def recipes(rng, folder):
    """An additive in every third row, a numbered machine, the mean of each three rows, and three odd cells."""
    lines = ["additive,T,machine,mean,y"]
    for row in range(36):
        additive, heat, machine = round(rng.uniform(1, 5), 1) * (row % 3 == 0), rng.integers(50, 99), 1 + row % 4
        y = 2 * additive + 0.1 * heat + 5 * (machine == 2) + rng.normal(0, 0.05)
        cell = {4: "n.d.", 5: "hot", 7: ">99"}.get(row, heat)
        lines.append(f"{additive or ''},{cell},{machine},{f'{y:.1f}' if row % 3 == 1 else ''},{y:.2f}")
    (folder / "runs.csv").write_text("\n".join(lines))
    return folder / "runs.csv"


def test_the_reader_keeps_blanks_and_skips_what_it_cannot_read(recipes):
    table = kernelfit.read_table(recipes, y="y", category="machine")
    assert table.X.columns == ["additive", "T", "machine"]
    assert [skip.row for skip in table.skipped] == [7, 9]
    assert np.isnan(table.inputs["T"]).sum() == 1 and table.X["machine"].dtype == pl.String
    assert len(table.without_blanks()) == 12


def test_the_commands_take_a_blank_for_zero_and_a_number_for_a_name(run, recipes, folder):
    stated = "--y", "y", "--category", "machine", "--blank", "zero"
    recipes.write_text(recipes.read_text().replace("n.d.", "warm"))
    assert run("fit", recipes, *stated, "--out", folder / "fit", "--json").json["cv"]["rmse"] < 0.2
    (folder / "new.csv").write_text("additive,T,machine\n,70,2.0\n,70,3\n")
    found = run("predict", folder / "fit/model.kfit", folder / "new.csv", "--json").json
    assert_allclose(found["mean"], [12, 7], atol=0.15)
    (pick,) = run("suggest", recipes, "--maximize", *stated[1:], "--json").json["suggestions"]
    assert pick["inputs"]["machine"] == "2"
    notes = run("suggest", recipes, "--maximize", "y", "--out", folder / "unknown.xlsx", "--json").json["notes"]
    assert any("--blank zero" in note for note in notes)


@pytest.mark.parametrize("log", [None, "x1"])
def test_blanks_below_a_limit_of_detection_are_taken_to_lie_there(rng, tmp_path, log):
    def table(n_rows):
        X = rng.random((n_rows, 3))
        y = 10 * X[:, 0] + 3 * X[:, 1] + rng.normal(0, 0.3, n_rows)
        X[X[:, 0] < 0.3, 0] = np.nan
        return X, y

    kernelfit.fit(*table(80), log=log).save(tmp_path / "model.kfit")
    model, (X, y) = kernelfit.load(tmp_path / "model.kfit"), table(400)
    is_blank = np.isnan(X[:, 0])
    assert rmse(model.predict(X[is_blank]), y[is_blank]) < 1.2
    assert "outside its recorded values" in model.summary("en")


def test_blanks_at_random_are_not(rng):
    X = rng.random((80, 3))
    y = 10 * X[:, 0] + 3 * X[:, 1] + rng.normal(0, 0.3, 80)
    X[rng.random(X.shape) < [0.3, 0.1, 0]] = np.nan
    assert not any(column.blanks_within for column in kernelfit.fit(X, y).inputs)


def test_a_blank_in_a_recipe_makes_no_further_specimen(rng):
    X = np.c_[np.repeat(rng.random((8, 2)), 12, axis=0), np.tile(np.arange(12.0), 8)]
    y = X[:, 2] + np.repeat(rng.normal(0, 3, 8), 12) + rng.normal(0, 0.2, 96)
    X[::17, 0] = np.nan
    assert "holds 8 specimens" in kernelfit.fit(X, y).summary("en")
