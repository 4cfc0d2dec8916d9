import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import lognorm
from support import rmse

import kernelfit
from kernelfit.search import policy


def coverage(model, X, y):
    lower, upper = model.interval(X)
    return np.mean((lower < y) & (y < upper))


def test_structure_far_below_the_noise_and_a_slip_in_a_long_series(rng):
    def truth(x):
        return np.sin(6 * x) + 0.1 * np.sin(500 * x**2)

    x, new = rng.random(100_000), rng.random(5000)
    y = truth(x) + rng.normal(0, 0.3, len(x))
    y[777] = 1e5
    model = kernelfit.fit(x, y)
    assert model.suspects == [777] and model.diagnostics.mean == "exact"
    assert rmse(model.predict(new), truth(new)) < 0.04
    assert 0.935 < coverage(model, new, truth(new) + rng.normal(0, 0.3, 5000)) < 0.965
    assert model.cv.rmse == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize(("rows", "solver"), [(1400, "dense"), (12_000, "neighbours")])
def test_rough_data_with_a_short_length_scale(rng, rows, solver):
    waves, phases = rng.standard_t(3, (2, 400)) * np.sqrt(rows) / 4, rng.uniform(0, 6.3, 400)
    X = rng.random((rows + 1000, 2))
    y = np.cos(X @ waves + phases).sum(axis=1) / 14 + rng.normal(0, 0.05, len(X))
    model = kernelfit.fit(X[:rows], y[:rows], "matern(nu=1.5)")
    error = rmse(model.predict(X[rows:]), y[rows:])
    assert model.diagnostics.solver == solver and error < 0.25
    assert model.cv.rmse == pytest.approx(error, rel=0.25)
    assert 0.92 < coverage(model, X[rows:], y[rows:]) < 0.98


@pytest.mark.parametrize("rows", [300, 1300])
def test_many_wild_readings_do_not_hide_one_another(rng, rows):
    x, wild = np.linspace(0, 10, rows), np.arange(12, rows, 25)
    y = np.sin(x) + rng.normal(0, 0.1, rows)
    y[wild] += rng.choice([-1, 1], len(wild)) * rng.uniform(3, 30, len(wild))
    assert kernelfit.fit(x, y, "matern(nu=2.5)").suspects == wild.tolist()


def test_noise_that_varies_is_kept_at_scale(rng):
    x = rng.random(30_000)
    model = kernelfit.fit(x, np.sin(9 * x) + rng.normal(0, 0.1 + 0.2 * x))
    assert model.predict([0.1, 0.9], return_std=True, noise=True)[1] == pytest.approx([0.12, 0.28], rel=0.12)


@pytest.mark.parametrize("option", ["errors", "groups"])
def test_coefficients_give_the_curve_and_a_slip_is_found(rng, option):
    x, new = rng.random(1300), np.linspace(0.1, 0.9, 9)
    errors, groups = np.tile([0.02, 0.3], 650), np.arange(1300) // 20
    y = 5 + np.sin(6 * x) + (rng.normal(0, errors) if option == "errors" else rng.normal(0, 0.1, 1300))
    if option == "groups":
        y += rng.normal(0, 0.1, 65)[groups]
    y[400] *= 100
    stated = {"errors": errors, "groups": groups}[option]
    model = kernelfit.fit(x, y, "matern(nu=2.5, length_scale=0.5)", bounds=(None, None), **{option: stated})
    assert model.suspects == [400] and model.cv.r2 > 0.85
    assert model.leader.level + model.kernel(new, x) @ model.coefficients == pytest.approx(model.predict(new))


def test_the_likelihood_is_in_the_users_units(rng):
    x = rng.random(1300)
    logs = 2 * np.sin(6 * x)
    y = 1000 * np.exp(logs + rng.normal(0, 0.2, 1300))
    model = kernelfit.fit(x, y, "gaussian")
    assert model.leader.transform.kind == "log"
    assert model.log_likelihood == pytest.approx(lognorm.logpdf(y, 0.2, scale=1000 * np.exp(logs)).sum(), abs=40)


@pytest.mark.parametrize(("rows", "n_batches"), [(7000, 35), (40_000, 400)])
def test_intervals_hold_a_new_batch(rng, rows, n_batches):
    x, groups, new = np.sort(rng.random(rows)), np.arange(rows) * n_batches // rows, rng.random(5000)
    offsets = rng.normal(size=n_batches)
    offsets *= 0.3 / offsets.std()
    model = kernelfit.fit(x, np.sin(6 * x) + offsets[groups] + rng.normal(0, 0.05, rows), groups=groups)
    assert 0.9 < coverage(model, new, np.sin(6 * new) + rng.normal(0, np.hypot(0.3, 0.05), 5000)) < 0.99
    # The standard error is that of so many batches, not of so many rows.
    assert abs(model.cv.rmse - 0.31) < 3 * model.cv.rmse_error < 3 * 0.31 * 2 / np.sqrt(n_batches)


def test_many_readings_at_few_sites_take_little_memory(rng):
    x = np.repeat(np.linspace(0, 1, 50), 10_000)
    y = np.sin(6 * x) + rng.normal(0, 0.1, len(x))
    kernelfit.fit(x[::5000], y[::5000])
    tracemalloc.start()
    try:
        model = kernelfit.fit(x, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 25 * y.nbytes
    assert model.cv.rmse == pytest.approx(0.1, rel=0.03) and rmse(model.predict(x[::999]), np.sin(6 * x[::999])) < 0.002


def test_a_surface_that_varies_along_combinations_of_the_inputs(rng, tmp_path):
    def truth(X):
        return np.sin(8 * (X["a"] + X["b"] - X["c"])) * np.cos(7 * (X["c"] - X["d"] + X["e"])) + (X["lot"] == "B")

    X, new = (
        {name: rng.random(rows) for name in "abcde"} | {"lot": rng.choice(["A", "B"], rows)} for rows in (7000, 1500)
    )
    noise, new_noise = (0.01 + 0.1 * each["a"] ** 2 for each in (X, new))
    model = kernelfit.fit(X, truth(X) + rng.normal(0, noise))
    readings = truth(new) + rng.normal(0, new_noise)
    assert "metric" in model.leader.kernel.traits() and rmse(model.predict(new), truth(new)) < 0.03
    assert model.cv.rmse == pytest.approx(rmse(model.predict(new), readings), rel=0.15)
    assert 0.92 < coverage(model, new, readings) < 0.98
    deviations = model.predict(new, return_std=True, noise=True)[1]
    assert deviations[new["a"] > 0.8].mean() > 2 * deviations[new["a"] < 0.2].mean()
    model.save(tmp_path / "a.kfit")
    assert kernelfit.load(tmp_path / "a.kfit").predict(new) == pytest.approx(model.predict(new), abs=1e-9)


def test_a_learned_metric_finds_nothing_in_noise(rng):
    X, y = rng.random((2600, 12)), rng.normal(size=2600)
    model = kernelfit.fit(X[:1600], y[:1600])
    assert model.cv.r2 < 0.01 and rmse(model.predict(X[1600:]), 0 * y[1600:]) < 0.15


def test_slips_that_lie_side_by_side_by_chance_do_not_back_each_other(rng):
    X = rng.random((1500, 2))
    X[1] = X[0] + 1e-3
    y = np.sin(6 * X[:, 0]) * X[:, 1] + rng.normal(0, 0.1, 1500) + 50 * (np.arange(1500) < 20)
    assert kernelfit.fit(X, y, "matern(nu=2.5)").suspects == list(range(20))


def test_a_smooth_rival_replaces_the_neighbours(rng, monkeypatch):
    def truth(X):
        return np.sin(3 * X[:, 0]) * X[:, 1] + X[:, 2]

    monkeypatch.setattr(
        policy, "POLICY", replace(policy.POLICY, quick_flops=0, quick_flops_per_site=0, polished_sites=900)
    )
    X = rng.random((2500, 6))
    model = kernelfit.fit(X[:1500], truth(X[:1500]) + rng.normal(0, 0.05, 1500))
    assert model.diagnostics.solver == "low_rank" and rmse(model.predict(X[1500:]), truth(X[1500:])) < 0.01
