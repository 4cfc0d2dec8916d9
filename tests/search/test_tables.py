"""Tables of several inputs as laboratories keep them, each with a known truth or a simple model to beat."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LassoCV, RidgeCV
from support import rmse

import kernelfit
from kernelfit.data.columns import describe
from kernelfit.data.dataset import Dataset
from kernelfit.data.ties import Ties
from kernelfit.gp.learning import learn, space_for
from kernelfit.gp.objective import Objective
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Cliff, Matern
from kernelfit.kernels.components import View
from kernelfit.likelihoods import GaussianNoise
from kernelfit.search import policy
from kernelfit.search.kit import projection


def held(model, X, values):
    lower, upper = model.interval(X)
    return np.mean((lower <= values) & (values <= upper))


def reopened(model, folder):
    model.save(folder / "model.kfit")
    return kernelfit.load(folder / "model.kfit")


def spectra(rng, n_rows, n_channels=300):
    """Four overlapping bands on a sloping baseline, and the amount behind the third."""
    amounts, t = rng.random((n_rows, 4)), np.linspace(0, 1, n_channels)
    bands = np.exp(-0.5 * ((t - np.c_[[0.2, 0.45, 0.7, 0.76]]) / 0.03) ** 2)
    baselines = rng.normal(0, 0.5, (n_rows, 2)) @ [np.ones(n_channels), t]
    return amounts @ bands + baselines + rng.normal(0, 0.01, (n_rows, n_channels)), amounts[:, 2]


def test_spectra_are_fitted_as_well_as_by_ridge_regression_and_saved(rng, folder):
    (X, y), (new, truth) = spectra(rng, 70), spectra(rng, 200)
    y = y + rng.normal(0, 0.01, 70)
    model, peer = kernelfit.fit(X, y), RidgeCV(np.logspace(-4, 4, 30)).fit(X, y)
    assert rmse(model.predict(new), truth) < 1.2 * rmse(peer.predict(new), truth)
    assert held(model, new, truth + rng.normal(0, 0.01, 200)) > 0.88
    assert_array_equal(reopened(model, folder).interval(new), model.interval(new))
    shares = np.array([model.importance[column.name] for column in model.inputs])
    assert shares[180:240].sum() > 0.6


def test_the_few_inputs_that_matter_are_found_among_many(rng):
    X = rng.random((380, 200))
    truth = 3 * X[:, 7] - 2 * X[:, 90] + 12 * (X[:, 151] - 0.5) ** 2
    y = truth[:80] + rng.normal(0, 0.1, 80)
    model = kernelfit.fit(X[:80], y)
    assert rmse(model.predict(X[80:]), truth[80:]) < 0.3 * rmse(LassoCV().fit(X[:80], y).predict(X[80:]), truth[80:])
    assert set(list(model.importance)[:3]) == {"x8", "x91", "x152"}


def test_many_inputs_of_noise_are_not_said_to_predict(rng):
    assert not kernelfit.fit(rng.random((40, 500)), rng.normal(size=40)).cv.beats_the_mean


@pytest.mark.parametrize("kind", ["projection", "cliff"])
def test_gradients_match_differences(rng, kind):
    columns, points = describe({"a": rng.random(30), "b": rng.random(30), "lot": rng.choice(["p", "q", "r"], 30)})
    data, inner = Dataset.gather(columns, points, rng.normal(size=30)), Matern(nu=1.5, length_scale=1.0).freed()
    cliffs = Cliff(inner, along=(1, 1, 2), after=(0.2, 0.6, 0.3), before=(0.3, 0.61, 0.5))
    kernel = cliffs.with_values(gap=(0.5, 1.0, 2.0)) if kind == "cliff" else projection(inner, data, View())
    space = space_for(ModelSpec(kernel, GaussianNoise()), data)
    objective, steps = Objective(space, data), 1e-6 * np.eye(len(space.centre))
    expected = [(objective(space.centre + step).value - objective(space.centre - step).value) / 2e-6 for step in steps]
    assert_allclose(objective(space.centre).gradient, expected, rtol=1e-4, atol=1e-6)


def test_a_parameter_that_the_data_leaves_alone_costs_nothing(rng):
    x = rng.random(30)
    y, found = np.sin(20 * x) + rng.normal(0, 0.01, 30), []
    for n_idle in (0, 20):
        columns, points = describe(np.column_stack([x, np.ones((30, n_idle))]))
        data = Dataset.gather(columns, points, y)
        fit = learn(space_for(ModelSpec(Matern(nu=2.5).suited_to(columns), GaussianNoise()), data), data)
        found.append(fit.log_posterior - fit.evidence)
    assert found[1] < 3 and found[0] <= 1


@pytest.mark.parametrize("seed", range(3))
def test_the_blend_is_never_clearly_worse_than_a_line_that_is_right(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 3)) @ rng.normal(size=(3, 30)) + rng.normal(0, 0.01, (400, 30))
    y = X[:, :3].sum(axis=1) + rng.normal(0, 0.05, 400)
    model, peer = kernelfit.fit(X[:40], y[:40]), RidgeCV(np.logspace(-4, 4, 30)).fit(X[:40], y[:40])
    assert rmse(model.predict(X[40:]), y[40:]) < 1.15 * rmse(peer.predict(X[40:]), y[40:])


@pytest.mark.parametrize("seed", range(3))
def test_nothing_explodes_just_outside_the_data(seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(0, 1.2, (60, 3))
    y = (X[:, 0] / (1 + X[:, 0])) * 10 / (0.5 + X[:, 1]) ** 0.5 * rng.lognormal(0, 0.1, 60)
    beyond = np.where(np.eye(3, dtype=bool), X.min(axis=0) - 0.05 * np.ptp(X, axis=0), np.median(X, axis=0))
    predicted = kernelfit.fit(X, y).predict(beyond)
    assert (np.abs(predicted - y.mean()) < 1.5 * np.ptp(y)).all()


def test_a_trend_that_the_rows_pin_down_carries_on_without_a_step(rng):
    X = rng.random((40, 2))
    model = kernelfit.fit(X, 3 * X[:, 0] - X[:, 1] + rng.normal(0, 0.03, 40))
    assert_allclose(model.predict([[2, 0.5], [-1, 0.5]]), [5.5, -3.5], rtol=0.08)
    edge = X[:, 0].max()
    assert np.ptp(model.predict([[edge - 1e-7, 0.5], [edge + 1e-7, 0.5]])) < 1e-5


def test_cliffs_are_placed_and_beat_trees(rng, folder):
    X = rng.random((650, 4))
    truth = np.where(X[:, 0] > 0.6, 9 - 5 * X[:, 1], 2 + 3 * X[:, 2] ** 2) + 2 * (X[:, 3] > 0.3)
    y = truth[:150] + rng.normal(0, 0.2, 150)
    model, peer = kernelfit.fit(X[:150], y), ExtraTreesRegressor(100, random_state=0).fit(X[:150], y)
    assert rmse(model.predict(X[150:]), truth[150:]) < 0.8 * rmse(peer.predict(X[150:]), truth[150:])
    (first, *around_first), (second, *around_second) = sorted(model.leader.kernel.cliffs())
    assert (first, second) == (0, 3)
    assert around_first[0] < 0.6 < around_first[1] and around_second[0] < 0.3 < around_second[1]
    assert "The steps lie between x1" in model.summary("en")
    assert_array_equal(reopened(model, folder).predict(X), model.predict(X))


def specimens(rng, count, effect=0.0):
    filler, cure = np.repeat(rng.random((2, count)), 12, axis=1)
    X = {"filler": filler, "cure": cure, "T": np.tile(np.linspace(20, 200, 12), count)}
    own = np.repeat(rng.normal(0, 4, count), 12)
    return X, 100 - 0.1 * X["T"] + effect * filler + own + rng.normal(0, 0.3, 12 * count)


def test_specimens_are_scored_as_new_recipes_and_known_ones_keep_their_curves(rng, folder):
    (X, y), (new, readings) = specimens(rng, 10), specimens(rng, 100)
    model = kernelfit.fit(X, y)
    assert 0.6 < model.cv.rmse / rmse(model.predict(new), readings) < 1.6
    assert held(model, new, readings) > 0.85
    assert model.cv_known.rmse == pytest.approx(0.3, rel=0.3)
    assert rmse(model.predict(X), y) < 0.35
    assert model.importance["T"] > 0.8
    assert "for a new recipe" in model.summary("en")
    assert_array_equal(reopened(model, folder).predict(X), model.predict(X))


@pytest.mark.parametrize("seed", range(4))
def test_a_surface_through_a_few_specimens_is_not_trusted_for_new_ones(seed):
    rng = np.random.default_rng(seed)
    (X, y), (new, readings) = specimens(rng, 8), specimens(rng, 100)
    assert held(kernelfit.fit(X, y), new, readings) > 0.75


def test_a_real_effect_of_the_recipe_shows_through_the_specimens_own_errors(rng):
    importance = kernelfit.fit(*specimens(rng, 12, effect=60)).importance
    assert importance["filler"] > 0.7 and importance["cure"] < 0.05


@pytest.mark.parametrize("extra", ["1000 / T", "humidity", "frequency"])
def test_specimens_are_found_beside_another_input_that_varies_within_them(rng, extra):
    X, y = specimens(rng, 8)
    others = {"1000 / T": 1000 / X["T"], "humidity": rng.normal(40, 3, 96), "frequency": np.tile([1.0, 10, 100], 32)}
    model = kernelfit.fit(X | {extra: others[extra]}, y)
    assert model.cv.rmse > 2 and model.cv_known.rmse < 1


def test_specimens_are_found_in_a_large_table_and_named_beside_a_stated_kernel(rng, monkeypatch):
    monkeypatch.setattr(policy, "POLICY", replace(policy.POLICY, search_sites=120, nested_sites=200))
    X, y = specimens(rng, 40)
    model = kernelfit.fit(X, y)
    assert model.cv.rmse == pytest.approx(4, rel=0.3) and model.suspects == []
    assert "fitted to 200 rows" in model.summary("en")
    assert "far worse" in kernelfit.fit(X, y, "matern").summary("en")


@pytest.mark.parametrize(("n_heats", "n_times"), [(3, 6), (4, 5), (3, 12)])
def test_a_small_factorial_keeps_its_optimum(rng, n_heats, n_times):
    heat, time = (each.ravel() for each in np.meshgrid(np.linspace(100, 200, n_heats), np.linspace(10, 60, n_times)))
    y = 80 - 5 * ((heat - 150) / 50) ** 2 + time / 10 + rng.normal(0, 0.2, len(heat))
    assert kernelfit.fit({"heat": heat, "time": time}, y).maximum().inputs["heat"] == pytest.approx(150, abs=12)


@pytest.mark.parametrize("n_blanks", [0, 4])
def test_repeated_scans_do_not_flatter_the_scores(rng, n_blanks):
    (X, y), (new, truth) = spectra(rng, 20), spectra(rng, 100)
    scans = np.repeat(X, 3, axis=0) + rng.normal(0, 0.01, (60, 300))
    scans[np.arange(n_blanks) * 7, np.arange(n_blanks) * 50] = np.nan
    model = kernelfit.fit(scans, np.repeat(y + rng.normal(0, 0.1, 20), 3))
    assert model.cv.rmse > 0.5 * rmse(model.predict(new), truth + rng.normal(0, 0.1, 100))
    assert "repeated scans" in model.summary("en")


def test_scans_in_sets_of_any_size_are_averaged_and_rounded_targets_are_not(rng):
    X, y = spectra(rng, 20)
    counts = rng.integers(2, 6, 20)
    scans = np.repeat(X, counts, axis=0) + rng.normal(0, 0.01, (counts.sum(), 300))
    assert kernelfit.fit(scans, np.repeat(y + rng.normal(0, 0.1, 20), counts)).cv.rmse > 0.05
    X, y = spectra(rng, 100)
    assert not kernelfit.fit(X, y.round(1)).findings.averages_scans


@pytest.mark.parametrize("n_channels", [40, 200])
def test_a_few_standards_give_a_line_and_no_staircase(rng, n_channels):
    def measured(amounts):
        bands = np.exp(-(((np.linspace(0, 1, n_channels) - np.c_[[0.3, 0.38, 0.6]]) / 0.08) ** 2))
        return np.c_[amounts, rng.uniform(0, 0.3, (len(amounts), 2))] @ bands + rng.normal(
            0, 0.01, (len(amounts), n_channels)
        )

    standards, between = np.repeat([1, 1.5, 2], 12), rng.uniform(1, 2, 200)
    model, new = kernelfit.fit(measured(standards), standards), measured(between)
    assert rmse(model.predict(new), between) < 0.015
    assert n_channels <= 40 or model.outside(new).mean() < 0.2


@pytest.mark.parametrize(("n_recipes", "n_readings"), [(3, 12), (4, 12), (5, 6), (12, 3)])
def test_recipes_that_lie_on_a_plane_by_luck_do_not_flatter(rng, n_recipes, n_readings):
    filler, cure = (np.repeat(rng.permutation(n_recipes) + rng.random(n_recipes), n_readings) for _ in range(2))
    heat = np.tile(np.linspace(20, 200, n_readings), n_recipes)
    own = np.repeat(rng.normal(0, 3, n_recipes), n_readings) if n_recipes > 5 else 2 * filler
    model = kernelfit.fit(
        {"filler": filler, "cure": cure, "heat": heat}, own - 0.15 * heat + rng.normal(0, 0.3, len(heat))
    )
    assert model.cv.rmse > 0.6 * own.std() > 0.6 * model.cv_known.rmse


def test_runs_at_four_settings_of_an_oven_are_no_specimens(rng):
    heat, time, bar = rng.choice([100, 150, 200, 250], 48), rng.uniform(1, 10, 48), rng.uniform(1, 3, 48)
    y = 80 - ((heat - 190) / 15) ** 2 + time + 2 * bar + rng.normal(0, 0.3, 48)
    model = kernelfit.fit({"heat": heat, "time": time, "bar": bar}, y)
    assert model.cv_known is None
    assert model.predict([[190, 5, 2]]) == pytest.approx(89, abs=2)


def test_suggestions_keep_a_copy_in_step_and_a_total_that_one_row_misses(rng):
    parts, heat = np.round(100 * rng.dirichlet([2, 2, 2], 24)), rng.integers(20, 90, 24) * 1.0
    parts[:, 2] = 100 - parts[:, :2].sum(axis=1) + 5 * (np.arange(24) == 9)
    X = dict(zip("ABC", parts.T, strict=True)) | {"celsius": heat, "kelvin": heat + 273.15}
    y = parts[:, 0] + parts[:, 1] / 2 + heat + rng.normal(0, 0.5, 24)
    picks = kernelfit.suggest(X, y, n=3, constraints="kelvin <= 333.15").inputs
    assert_allclose(picks["A"] + picks["B"] + picks["C"], 100)
    assert_allclose(picks["kelvin"], picks["celsius"] + 273.15)
    assert 55 < picks["celsius"].max() <= 60
    assert "Check row 9" in kernelfit.fit(X, y).summary("en")


def test_a_noisy_grid_has_no_specimens(rng):
    a, b = (each.ravel() for each in np.meshgrid(np.arange(12.0), np.arange(7.0)))
    assert kernelfit.fit({"a": a, "b": b}, a + b + rng.normal(0, 1, 84)).cv_known is None


def test_the_best_mixture_adds_up_and_others_are_outside(rng):
    parts, best = 100 * rng.dirichlet([1, 1, 1], 40), np.array([50, 30, 20])
    X = dict(zip("ABC", parts.T, strict=True)) | {"T": rng.random(40)}
    model = kernelfit.fit(X, X["T"] - 0.01 * ((parts - best) ** 2).sum(axis=1) + rng.normal(0, 0.1, 40))
    found = [model.maximum().inputs[name] for name in "ABC"]
    assert sum(found) == pytest.approx(100)
    assert_allclose(found, best, atol=2)
    assert model.outside({"A": [60, 40], "B": [60, 30], "C": [60, 30], "T": [0.5, 0.5]}).tolist() == [True, False]


def test_an_input_in_two_units_counts_once(rng):
    X = {"celsius": rng.integers(20, 90, 30) * 1.0, "bar": rng.random(30)}
    y = -(((X["celsius"] - 55) / 20) ** 2) + X["bar"] + rng.normal(0, 0.05, 30)
    twice = X | {"fahrenheit": np.round(1.8 * X["celsius"] + 32, 1)}
    once, model = kernelfit.fit(X, y), kernelfit.fit(twice, y)
    assert_allclose(model.predict(twice), once.predict(X), atol=0.02)
    assert model.importance == pytest.approx(once.importance | {"fahrenheit": 0}, abs=0.05)
    best = model.maximum().inputs
    assert best["fahrenheit"] == pytest.approx(1.8 * best["celsius"] + 32)
    assert model.outside({"celsius": [50, 50], "bar": [0.5, 0.5], "fahrenheit": [122, 150]}).tolist() == [False, True]


def test_inputs_that_are_nearly_alike_are_no_copies(rng):
    before = rng.uniform(5, 15, 30).round(4)
    assert Ties.of(*describe({"before": before, "after": (before - rng.uniform(0, 0.005, 30)).round(4)})) == Ties()


@pytest.mark.parametrize("n_inputs", [5, 30])
def test_a_mixture_is_found_among_other_inputs(rng, n_inputs):
    X = rng.random((25, n_inputs))
    X[:, 1:4] = rng.dirichlet([2, 2, 2], 25).round(2)
    (mixture,) = Ties.of(*describe(X)).mixtures
    assert (mixture.parts, mixture.total) == ((1, 2, 3), 1)


def test_the_only_hit_of_a_screen_is_followed_there_alone(rng, folder):
    X, y = (
        pd.DataFrame({"ligand": np.repeat(list("ABCDEFGH"), 4), "base": np.tile(list("wxyz"), 8)}),
        rng.normal(8, 2, 32),
    )
    y[13] = 80
    model = reopened(kernelfit.fit(X, y), folder)
    predicted, (lower, upper) = model.predict(X), model.interval(X)
    assert model.suspects == []
    assert predicted[13] > 65 and lower[13] < 15 and upper[13] > 80
    assert np.delete(predicted, 13).max() < 13
    assert "may be the discovery" in model.summary("en") and "On the other rows" in model.summary("en")


def test_a_zero_among_readings_on_a_log_scale(rng):
    X = rng.random((30, 3))
    y = np.exp(4 * X[:, 0] + rng.normal(0, 0.03, 30))
    y[np.argsort(y)[20]] = 0.0
    assert_allclose(kernelfit.fit(X, y).predict(X[y > 0]), y[y > 0], rtol=0.25)
