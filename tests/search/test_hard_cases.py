"""Cases that must come out right by default, each with a known true curve."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import kernels as peer
from support import rmse

import kernelfit
from kernelfit.kernels import Periodic
from kernelfit.search.periods import joint_periods

GRID = np.linspace(0.03, 0.97, 200)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def wave(t):
    return np.sin(7 * t) + t


def found_periods(model):
    return sorted(np.ravel([leaf.period for leaf in model.kernel.leaves() if isinstance(leaf, Periodic)]))


@pytest.mark.parametrize(
    ("x_origin", "x_unit", "y_origin", "y_unit"),
    [
        pytest.param(1.7e9, 20, 0, 1, id="Unix seconds over 20 s"),
        pytest.param(1.7e9, 2.6e6, 0, 1, id="Unix seconds over a month"),
        pytest.param(1e-10, 1e-10, 3e-12, 1e-12, id="tiny x and y"),
        pytest.param(1e6, 10, 1e9, 1e8, id="huge x and y"),
        pytest.param(0, 1, -76543.21, 0.02, id="a large offset"),
    ],
)
def test_units(rng, x_origin, x_unit, y_origin, y_unit):
    t = rng.random(60)
    model = kernelfit.fit(x_origin + x_unit * t, y_origin + y_unit * (wave(t) + rng.normal(0, 0.05, 60)))
    mean, sd = model.predict(x_origin + x_unit * GRID, return_std=True, noise=True)
    assert rmse((mean - y_origin) / y_unit, wave(GRID)) < 0.04
    assert 0.035 < np.median(sd) / y_unit < 0.08


def test_kelvin_beside_molarity_with_a_constant_column_in_float32(rng):
    def rate(X):
        return np.sin((X[:, 0] - 300) / 40) + (X[:, 1] / 0.002) ** 2

    X, new = rng.uniform([300, 0, 5], [500, 0.002, 5], (2, 60, 3))
    model = kernelfit.fit(X.astype(np.float32), (rate(X) + rng.normal(0, 0.02, 60)).astype(np.float32))
    assert rmse(model.predict(new), rate(new)) < 0.03
    assert model.importance["x3"] == 0


@pytest.mark.parametrize("value", [0.0, 4.2, -1e9])
@pytest.mark.parametrize("kernel", ["auto", "gaussian"])
def test_constant_y(rng, value, kernel):
    model = kernelfit.fit(rng.random(12), np.full(12, value), kernel)
    mean, sd = model.predict([0.5, 3], return_std=True, noise=True)
    assert_allclose(mean, value, rtol=1e-12)
    assert sd.max() < 1e-6 * max(abs(value), 1)


def test_repeated_x(rng):
    x = np.repeat(np.linspace(0, 1, 15), 4)
    model = kernelfit.fit(x, wave(x) + rng.normal(0, 0.1, 60))
    assert rmse(model.predict(GRID), wave(GRID)) < 0.07
    assert 0.08 < model.cv.rmse < 0.2


def test_noise_free_points(rng):
    x = rng.random(150)
    mean, sd = kernelfit.fit(x, wave(x)).predict(GRID, return_std=True)
    assert np.abs(mean - wave(GRID)).max() < 1e-4
    assert (np.abs(mean - wave(GRID)) < 3 * sd).all()


def test_nine_cycles_in_a_hundred_points(rng):
    x = rng.random(100)
    model = kernelfit.fit(x, np.sin(18 * np.pi * x) + rng.normal(0, 0.1, 100))
    assert rmse(model.predict(GRID), np.sin(18 * np.pi * GRID)) < 0.05


def test_two_of_eight_inputs_matter(rng):
    def truth(X):
        return np.sin(4 * X[:, 2]) + 2 * X[:, 5] ** 2

    X, new = rng.random((60, 8)), rng.random((200, 8))
    model = kernelfit.fit(X, truth(X) + rng.normal(0, 0.05, 60))
    assert rmse(model.predict(new), truth(new)) < 0.05
    assert model.importance["x3"] + model.importance["x6"] > 0.99


@pytest.mark.parametrize("kernel", ["auto", "periodic"])
def test_an_unknown_period_is_found_and_forecast(rng, kernel):
    def truth(x):
        return np.sin(2 * np.pi * x / 7.3) + 0.5 * np.cos(4 * np.pi * x / 7.3)

    x, ahead = rng.uniform(0, 40, 100), np.linspace(40, 54.6, 100)
    model = kernelfit.fit(x, truth(x) + rng.normal(0, 0.1, 100), kernel)
    assert found_periods(model) == pytest.approx([7.3], rel=0.005)
    assert rmse(model.predict(ahead), truth(ahead)) < 0.1


def test_a_trend_and_two_periods(rng):
    def truth(x):
        return 0.02 * x + np.sin(2 * np.pi * x / 7) + 0.6 * np.sin(2 * np.pi * x / 30.4)

    x, ahead = np.arange(140.0), np.arange(140.0, 170)
    model = kernelfit.fit(x, truth(x) + rng.normal(0, 0.1, 140))
    assert found_periods(model) == pytest.approx([7, 30.4], rel=0.02)
    assert rmse(model.predict(ahead), truth(ahead)) < 0.15


@pytest.mark.parametrize("combine", [np.add, np.multiply])
@pytest.mark.parametrize("kernel", ["auto", "periodic"])
def test_periodic_in_two_inputs(rng, combine, kernel):
    def truth(X):
        return combine(np.sin(2 * np.pi * X[:, 0] / 2.5), np.cos(2 * np.pi * X[:, 1] / 3.1))

    X, beyond = rng.uniform(0, 10, (140, 2)), rng.uniform(10, 13, (100, 2))
    model = kernelfit.fit(X, truth(X) + rng.normal(0, 0.05, 140), kernel)
    assert rmse(model.predict(beyond), truth(beyond)) < 0.1


def test_stray_rows_do_not_make_a_bend_a_cycle(rng):
    X = np.vstack([rng.random((600, 2)), [[-3, 0.5], [5, 0.5], [0.5, -4], [0.5, 6]]])
    y = np.prod(np.sin(np.pi * X.clip(0, 1)), axis=1) + rng.normal(0, 0.02, 604)
    assert joint_periods(X, y) is None


@pytest.mark.parametrize("nu", [3.7, 200])
def test_matern_of_any_order(rng, nu):
    x = rng.random(50)
    model = kernelfit.fit(x, wave(x) + rng.normal(0, 0.05, 50), f"matern(nu={nu})")
    assert model.kernel.nu == nu
    assert rmse(model.predict(GRID), wave(GRID)) < 0.04


@pytest.mark.parametrize("kernel", ["auto", "polynomial", "polynomial(degree=3, offset=1)"])
def test_a_cubic_in_calendar_years(rng, kernel):
    def truth(year):
        return 0.002 * (year - 1995) ** 3 - 0.6 * (year - 1995) + 7

    years = np.arange(1970.0, 2021)
    model = kernelfit.fit(years, truth(years) + rng.normal(0, 0.2, 51), kernel)
    assert rmse(model.predict(years), truth(years)) < 0.13
    assert model.predict([2023])[0] == pytest.approx(truth(2023), abs=1.0)


@pytest.mark.parametrize("kernel", ["auto", "linear"])
def test_a_line_with_an_intercept(rng, kernel):
    x = rng.uniform(10, 20, 30)
    model = kernelfit.fit(x, 100 - 3 * x + rng.normal(0, 0.1, 30), kernel)
    assert_allclose(model.predict([0, 15, 30]), [100, 55, 10], atol=0.8)


def test_specimens_read_three_times(rng):
    x = np.repeat(rng.random(40), 3)
    model = kernelfit.fit(x, wave(x) + np.repeat(rng.normal(0, 0.3, 40), 3) + rng.normal(0, 0.01, 120))
    assert 0.2 < model.cv.rmse < 0.45
    assert rmse(model.predict(GRID), wave(GRID)) < 0.2
    assert 0.2 < np.median(model.predict(GRID, return_std=True, noise=True)[1]) < 0.5


@pytest.mark.parametrize(("factor", "row", "rows"), [(10, 17, 40), (0.1, 5, 15), (100, 0, 40), (-1, 39, 40)])
def test_a_slipped_decimal_point_is_named_and_does_not_bend_the_curve(rng, factor, row, rows):
    x = np.linspace(0, 1, rows)
    y = 5 + wave(x) + rng.normal(0, 0.05, rows)
    y[row] *= factor
    model = kernelfit.fit(x, y)
    assert model.suspects == [row]
    assert rmse(model.predict(GRID), 5 + wave(GRID)) < 0.06


def test_a_slip_among_replicates_in_several_inputs(rng):
    X = np.repeat(rng.random((25, 3)), 2, axis=0)
    y = 20 + 5 * X[:, 0] * X[:, 1] + rng.normal(0, 0.1, 50)
    y[7] *= 10
    assert kernelfit.fit(X, y).suspects == [7]


def test_a_narrow_peak_and_a_step_are_not_slips(rng):
    x = np.linspace(0, 1, 120)
    for truth in (5 / (1 + ((x - 0.4) / 0.012) ** 2), 1.0 * (x > 0.5)):
        assert kernelfit.fit(x, truth + rng.normal(0, 0.02, 120)).suspects == []


def test_three_rows():
    model = kernelfit.fit([1, 2, 3], [2.1, 3.9, 5.8])
    lower, upper = model.interval([2.5])
    assert model.predict([2.5])[0] == pytest.approx(4.85, abs=0.4)
    assert lower < 4.8 and upper > 4.9


def test_more_inputs_than_rows(rng):
    X, new = rng.random((20, 30)), rng.random((300, 30))
    model = kernelfit.fit(X, 3 * X[:, 4] + rng.normal(0, 0.05, 20))
    lower, upper = model.interval(new)
    assert rmse(model.predict(new), 3 * new[:, 4]) < 0.3
    assert np.mean((lower < 3 * new[:, 4]) & (3 * new[:, 4] < upper)) > 0.85


@pytest.mark.parametrize(("rows", "inputs"), [(15, 1), (80, 1), (30, 8), (20, 30)])
def test_pure_noise_does_not_look_good(rng, rows, inputs):
    model = kernelfit.fit(rng.random((rows, inputs)), rng.normal(size=rows))
    assert model.cv.r2 < 3 / rows
    assert not model.cv.beats_the_mean


def test_intervals_hold_on_draws_from_a_process(rng):
    X = rng.random((500, 2))
    y = rng.multivariate_normal(np.zeros(500), peer.Matern(0.4, nu=1.5)(X) + 0.01 * np.eye(500))
    model = kernelfit.fit(X[:90], y[:90])
    lower, upper = model.interval(X[90:])
    assert np.mean((lower < y[90:]) & (y[90:] < upper)) > 0.87
    assert np.mean(upper - lower) < 1.5 * 3.92 * rmse(model.predict(X[90:]), y[90:])
    assert model.cv.rmse == pytest.approx(rmse(model.predict(X[90:]), y[90:]), rel=0.3)
