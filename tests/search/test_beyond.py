"""Beyond the data: laws, plateaus, floors and forecasts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import rmse

import kernelfit


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize(
    ("x", "law", "far"),
    [
        pytest.param(
            np.repeat(np.linspace(2.4, 2.85, 7), 2), lambda x: np.exp(10.8 * x - 20.7), [2, 3.35], id="Arrhenius"
        ),
        pytest.param(np.geomspace(1, 100, 12), lambda x: 3 * x**1.7, [0.05, 2000], id="a power"),
        pytest.param(np.linspace(10, 100, 15), lambda x: 3 * x**-0.6, [2, 500], id="a falling power"),
    ],
)
def test_a_law_that_is_straight_on_log_scales_carries_on(rng, x, law, far):
    model, truth = kernelfit.fit(x, law(x) * rng.lognormal(0, 0.03, len(x))), law(np.array(far))
    lower, upper = model.interval(far)
    assert_allclose(model.predict(far), truth, rtol=0.2)
    assert (lower < truth).all() and (truth < upper).all() and (upper / lower < 300).all()


@pytest.mark.parametrize("curve", [lambda x: 1 - np.exp(-x / 2), lambda x: np.tanh(x / 2), lambda x: (x > 4) * 1.0])
def test_a_plateau_stays_level_and_its_interval_widens(rng, curve):
    x, far = np.linspace(0, 10, 24), np.array([10, 13, 20, 40])
    model = kernelfit.fit(x, curve(x) + rng.normal(0, 0.01, 24))
    lower, upper = model.interval(far)
    assert_allclose(model.predict(far), 1, atol=0.06)
    assert (lower < 1).all() and (upper > 1).all() and upper[-1] - lower[-1] > 1.3 * (upper[0] - lower[0])


def test_arrhenius_against_degrees_celsius(rng):
    celsius, use = np.repeat(np.linspace(80, 140, 7), 2), 25.0
    lifetimes = np.exp(10_800 / (np.append(celsius, use) + 273.15) - 20.7)
    model = kernelfit.fit({"温度 (℃)": celsius}, lifetimes[:-1] * rng.lognormal(0, 0.01, 14))
    assert model.predict([use])[0] == pytest.approx(lifetimes[-1], rel=0.1)


def test_a_law_from_four_readings(rng):
    x = np.linspace(1, 10, 4)
    assert kernelfit.fit(x, 2 * x**1.5 * rng.normal(1, 0.02, 4)).predict([30])[0] == pytest.approx(2 * 30**1.5, 0.15)


def test_a_few_doses_on_a_sigmoid_make_no_power_law(rng):
    doses = np.repeat([1.0, 2, 8, 16, 32], 3)
    growth = (0.4 + 7.4 / (1 + (doses / 3) ** 3)) * rng.normal(1, 0.1, 15)
    assert kernelfit.fit(doses, growth).predict([0.25])[0] < 11


def test_a_saturation_that_is_still_rising_is_within_its_band(rng):
    x = np.array([0.5, 1, 2, 4, 8, 12, 16, 20])
    lower, upper = kernelfit.fit(x, 10 * x / (2 + x) + rng.normal(0, 0.15, 8)).interval([40], noise=False)
    assert 8 < lower[0] < 400 / 42 < upper[0] < 11


def test_a_falling_power_law_does_not_explode_at_a_dose_of_zero(rng):
    x = np.geomspace(1, 30, 10)
    assert 8 < kernelfit.fit(x, 8 * x**-0.8 * rng.lognormal(0, 0.03, 10)).predict([0])[0] < 16


def test_the_curve_leaves_its_data_without_a_step(rng):
    x = np.linspace(0, 1, 60)
    model = kernelfit.fit(x, np.minimum(8 * x, 1 + 0.9 * x) + rng.normal(0, 0.01, 60))
    near = 1 + np.array([-1e-7, 0, 1e-7, 1e-4])
    assert np.ptp(model.predict(near)) < 1e-3 and np.ptp(model.interval(near)[1]) < 2e-3
    assert_allclose(model.derivative([0.99, 1, 1.1]), 0.9, atol=0.15)
    assert model.predict([1.3])[0] == pytest.approx(2.17, abs=0.05)


@pytest.mark.parametrize("curve", [lambda x: 60 * np.exp(-x / 3) - 3, lambda x: 60 / (1 + x) - 6])
def test_a_guessed_floor_makes_no_interval_certain(rng, curve):
    x = np.linspace(0, 8, 20)
    y = curve(x) + rng.normal(0, 0.1, 20)
    assert kernelfit.fit(x, y).interval([14.0])[0][0] < curve(14.0) < 0
    assert kernelfit.fit(x, y, bounds=(0, None)).interval([14.0])[0][0] >= 0


def test_days_that_differ_at_weekends():
    t, n = np.arange(8 * 35.0), 8 * 28
    truth = 20 + np.where(t // 8 % 7 < 5, 10, 2) * np.exp(-0.5 * (t % 8 - 4.3) ** 2)
    model = kernelfit.fit(t[:n], truth[:n] + np.random.default_rng(0).normal(0, 0.5, n))
    assert rmse(model.predict(t[n:]), truth[n:]) < 0.35


def test_the_verdict_gives_the_error_of_forecasts_and_their_intervals_allow_for_it(tmp_path):
    """The slope changes now and then, which no held-out row within the data can show."""
    rng, months = np.random.default_rng(0), np.arange(150)
    trend = np.cumsum(np.repeat([0.1, 0.5, -0.2, 0.6, 0.0, 0.5], 25))
    y, dates = trend + 2 * np.sin(np.pi * months / 6) + rng.normal(0, 0.1, 150), np.datetime64("2000-01") + months
    kernelfit.fit(dates[:120].astype("datetime64[D]"), y[:120]).save(tmp_path / "m.kfit")
    model, ahead = kernelfit.load(tmp_path / "m.kfit"), dates[120:].astype("datetime64[D]")
    assert model.backtest.rmse > 10 * model.cv.rmse and "up to 1.98 years ahead" in model.summary("en")
    lower, upper = model.interval(ahead)
    assert np.mean((lower < y[120:]) & (y[120:] < upper)) > 0.85
    assert_allclose(model.sample(ahead, 3000).std(axis=0), model.predict(ahead, return_std=True)[1], rtol=0.2)
    assert_array_equal(model.predict(ahead), model.predict(ahead, return_std=True)[0])


def test_a_curve_that_is_not_in_time_has_no_backtest(rng):
    x = np.linspace(0, 1, 30)
    y = np.sin(3 * x) + rng.normal(0, 0.02, 30)
    assert kernelfit.fit({"load": x}, y).backtest is None
    assert kernelfit.fit({"時間 (h)": x}, y).backtest.horizon == pytest.approx(0.2)
