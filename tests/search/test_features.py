"""Kinds of input, target and noise, and what can be asked of the model."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_close, rmse

import kernelfit
from kernelfit import InputError


def test_given_values_are_kept_and_the_curve_is_the_textbook_one_about_a_constant(rng):
    x, new = rng.integers(0, 20, 30) / 20, rng.random(5)
    y = 40 + np.sin(5 * x) + rng.normal(0, 0.1, 30)
    model = kernelfit.fit(x, y, "gaussian(width=0.3)", ridge=0.05)
    kernel = kernelfit.kernel("gaussian(width=0.3)")
    assert (model.kernel, model.ridge) == (kernel, 0.05)
    solved = np.linalg.solve(kernel(x) + 0.05 * np.eye(30), np.column_stack([y, np.ones(30)]))
    level = solved[:, 0].sum() / solved[:, 1].sum()
    assert_close(model.coefficients, solved @ [1, -level], 1e-9)
    assert_allclose(model.predict(new), level + kernel(new, x) @ model.coefficients, rtol=1e-10)


def test_a_stated_amplitude_is_kept(rng):
    x = rng.random(30)
    model = kernelfit.fit(x, np.sin(5 * x) + rng.normal(0, 0.1, 30), "4 * gaussian + linear")
    assert str(model.kernel).startswith("4 * gaussian(length_scale=") and model.leader.amplitude == 1
    assert model.ridge == pytest.approx(0.01, rel=0.6)


def test_results_depend_on_neither_units_nor_order(rng):
    X, new = rng.random((45, 3)), rng.random((20, 3))
    y = np.exp(np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(0, 0.05, 45))
    expected, rows = kernelfit.fit(X, y).predict(new, return_std=True), rng.permutation(45)
    assert_array_equal(kernelfit.fit(X[rows], y[rows]).predict(new, return_std=True), expected)

    def converted(inputs):
        return (inputs * [1e-6, 1.8, 3600] + [0, 32, 1.7e9])[:, [2, 0, 1]]

    found = kernelfit.fit(converted(X), 1e9 * y).predict(converted(new), return_std=True)
    assert_allclose(np.array(found) / 1e9, expected, atol=1e-3)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_with_categories_are_matched_by_name(rng, frame):
    shifts = {"water": 0.0, "ethanol": 1.0, "アセトン": -0.5}
    solvent, heat = rng.choice(list(shifts), 60).tolist(), rng.random(60)
    y = np.sin(4 * heat) + [shifts[name] for name in solvent] + rng.normal(0, 0.03, 60)
    model = kernelfit.fit(frame({"solvent": solvent, "heat": heat}), y)
    new = frame({"note": ["a"] * 4, "heat": [0.5] * 4, "solvent": [*shifts, "oil"]})
    mean, sd = model.predict(new, return_std=True)
    assert_allclose(mean[:3], np.sin(2) + np.array(list(shifts.values())), atol=0.06)
    assert sd[3] > 8 * sd[:3].max()
    assert model.outside(new).tolist() == [False, False, False, True]
    with pytest.raises(InputError, match="Did you mean 'Heat'"):
        model.predict(frame({"Heat": [0.5], "solvent": ["water"]}))


def test_categories_alone(rng):
    lots = np.repeat(["a", "b", "c", "d"], 6)
    model = kernelfit.fit(lots, np.repeat([1.0, 5, 2, 9], 6) + rng.normal(0, 0.1, 24))
    assert_allclose(model.predict(["d", "a"]), [9, 1], atol=0.3)


def test_dates_in_any_form(rng):
    days = pd.date_range("2020-01-01", periods=100, freq="15D")
    y = np.sin(2 * np.pi * np.arange(100) * 15 / 365.25) + rng.normal(0, 0.05, 100)
    model = kernelfit.fit(pd.DataFrame({"day": days}), y)
    expected = np.sin(2 * np.pi * (datetime.date(2024, 4, 1) - datetime.date(2020, 1, 1)).days / 365.25)
    for form in ([datetime.date(2024, 4, 1)], ["2024-04-01"], np.array(["2024-04-01"], "datetime64[D]")):
        assert model.predict(form)[0] == pytest.approx(expected, abs=0.08)
    assert "a cycle of 1.00 year" in model.summary("en")


def test_an_input_that_spans_decades(rng):
    dose, grid = 10 ** rng.uniform(-9, -2, 50), np.geomspace(1e-8, 1e-3, 50)
    model = kernelfit.fit(dose, 1 / (1 + 1e-6 / dose) + rng.normal(0, 0.02, 50))
    assert rmse(model.predict(grid), 1 / (1 + 1e-6 / grid)) < 0.02


def test_a_positive_skewed_target_gets_a_positive_interval_in_its_own_units(rng):
    x, grid = rng.random(100), np.linspace(0, 1, 30)
    model = kernelfit.fit(x, np.exp(5 * x + rng.normal(0, 0.4, 100)))
    assert model.interval(np.linspace(-1, 2, 30), 0.999)[0].min() > 0
    assert_allclose(model.predict(grid), np.exp(5 * grid + 0.08), rtol=0.3)


def test_stated_bounds_hold_everywhere(rng):
    x = rng.random(60)
    y = (100 / (1 + np.exp(-14 * (x - 0.5))) + rng.normal(0, 3, 60)).clip(0, 100)
    model = kernelfit.fit(x, y, bounds=(0, 100))
    lower, upper = model.interval(np.linspace(-1, 2, 50))
    assert lower.min() >= 0 and upper.max() <= 100
    assert model.predict([0.5])[0] == pytest.approx(50, abs=5)
    with pytest.raises(InputError, match="outside the bounds 0 to 50"):
        kernelfit.fit(x, y, bounds=(0, 50))


def test_known_errors_weigh_the_rows(rng):
    x, errors, grid = rng.random(60), np.tile([0.01, 1.0], 30), np.linspace(0.05, 0.95, 30)
    model = kernelfit.fit(x, np.sin(5 * x) + rng.normal(0, errors), errors=errors)
    assert rmse(model.predict(grid), np.sin(5 * grid)) < 0.015


def test_noise_that_varies(rng):
    x = rng.random(140)
    model = kernelfit.fit(x, np.sin(5 * x) + rng.normal(0, 0.02 + 0.4 * x**2))
    assert_allclose(model.predict([0.1, 0.9], return_std=True, noise=True)[1], [0.024, 0.344], rtol=0.5)


def test_batches_are_left_out_whole(rng):
    batch = np.repeat(np.arange(14), 6)
    x = (batch + rng.random(84)) / 14
    y = x + rng.normal(0, 0.5, 14)[batch] + rng.normal(0, 0.02, 84)
    assert kernelfit.fit(x, y, groups=batch).cv.rmse > 0.3 > kernelfit.fit(x, y).cv.rmse


def test_several_targets(rng, tmp_path):
    x = rng.random(30)
    kernelfit.fit(x, pd.DataFrame({"up": 2 * x, "down": -x})).save(tmp_path / "both.kfit")
    models = kernelfit.load(tmp_path / "both.kfit")
    assert list(models) == ["up", "down"]
    assert_allclose(models.predict([0.5]), [[1, -0.5]], atol=1e-4)
    assert_allclose(models.interval([0.5]), [[[1, -0.5]]] * 2, atol=1e-3)


def test_derivatives_draws_and_the_maximum(rng):
    x, grid = rng.uniform(0, 3, 80), np.linspace(0.3, 2.7, 9)
    model = kernelfit.fit(x, np.sin(x) + rng.normal(0, 0.02, 80))
    slope, slope_sd = model.derivative(grid, return_std=True)
    assert (np.abs(slope - np.cos(grid)) < 3.5 * slope_sd).all() and slope_sd.max() < 0.06
    curves, (mean, sd) = model.sample(np.r_[grid, grid + 0.01], 4000), model.predict(grid, return_std=True)
    assert_allclose(curves[:, :9].mean(axis=0), mean, atol=0.1 * sd.max())
    assert_allclose(curves[:, :9].std(axis=0), sd, rtol=0.1)
    assert_allclose((curves[:, 9:] - curves[:, :9]).std(axis=0) / 0.01, slope_sd, rtol=0.15)
    peak = model.maximum()
    assert peak.lower["x"] < np.pi / 2 < peak.upper["x"] < peak.lower["x"] + 0.15
    assert peak.mean == pytest.approx(1, abs=0.02)


def test_the_ranking_covers_all_six_families(rng):
    x = rng.random(60)
    ranking = kernelfit.fit(x, np.sin(30 * x) + rng.normal(0, 0.1, 60)).ranking
    names = {leaf.name() for line in ranking for leaf in line.kernel.leaves() if hasattr(leaf, "name")}
    assert names == {"gaussian", "matern", "exponential", "periodic", "linear", "polynomial"}
    assert sum(line.weight for line in ranking) == pytest.approx(1)
    assert ranking[0].rmse == pytest.approx(0.1, abs=3 * ranking[0].rmse_error)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [1, 2], "y": [1, 2]}, "at least 3 rows"),
        ({"X": [1, 1, 1]}, "same inputs"),
        ({"groups": ["a"] * 3}, "same group"),
        ({"errors": [1, -1, 1]}, "negative error"),
        ({"ridge": -1}, "ridge must be"),
        ({"solver": "dens"}, "Did you mean 'dense'"),
        ({"X": pd.DataFrame({"t": [1, "n.d.", 3]})}, "'n.d.' at index 1"),
        ({"X": pl.DataFrame({"t": ["a", None, "b"]})}, "missing a value"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        kernelfit.fit(**{"X": [1, 2, 3], "y": [1, 3, 2], **arguments})


def test_a_ridge_of_zero_passes_through_every_point():
    y = [1, 3, 3.2, 5, 5.1, 7, 7.3, 9]
    assert_allclose(kernelfit.fit(np.arange(8), y, ridge=0).predict(np.arange(8)), y, atol=1e-4)


def test_periods_and_times_are_not_categories_and_numbers_as_text_are_refused():
    y = np.arange(8.0)
    months, hours = pd.period_range("2024-01", periods=8, freq="M"), [datetime.time(hour) for hour in range(8)]
    for X in (pd.DataFrame({"t": months}), pl.DataFrame({"t": hours})):
        assert kernelfit.fit(X, y).cv.r2 > 0.99
    with pytest.raises(InputError, match="numbers or dates as text"):
        kernelfit.fit(pd.DataFrame({"a": ["1", "2", "3", "n.d.", "5", "6", "7", "8"]}), y)


@pytest.mark.parametrize("solver", ["state_space", "fourier", "primal", "cg", "low_rank", "neighbours"])
def test_a_named_solver_narrows_the_search_to_kernels_that_it_takes(rng, solver):
    x = rng.random(50)
    model = kernelfit.fit(x, (x - 0.3) ** 2 + rng.normal(0, 0.01, 50), solver=solver)
    assert model.diagnostics.solver == solver
    assert_allclose(model.predict([0.3, 0.8]), [0, 0.25], atol=0.015)
