"""Curves as instruments draw them, each with a known truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import bell, held, rmse

import kernelfit
from kernelfit import InputError


def half_widths(model, x):
    return np.diff(model.interval(x), axis=0)[0] / 3.92


# Smoothness that adapts.

X = np.linspace(0, 1, 300)


def sharp(x):
    return 2 * bell(x, 0.25, 0.012) + 1.5 * (x > 0.6) + np.minimum(4 * x, 3.2)


@pytest.fixture(scope="module")
def model():
    return kernelfit.fit(X, sharp(X) + np.random.default_rng(0).normal(0, 0.05, 300))


def test_a_line_a_jump_and_a_kink_stay_sharp_and_the_rest_is_smooth(model):
    assert rmse(model.predict(X), sharp(X)) < 0.35 * 0.05
    assert held(model, X, sharp(X), noise=False) > 0.88
    assert_allclose(model.derivative([0.1, 0.45, 0.7, 0.92]), [4, 4, 4, 0], atol=0.5)
    ((after, before, size),) = model.jumps
    assert after < 0.6 < before < after + 0.004 and size == pytest.approx(1.5, abs=0.08)
    assert "jumps by +1.5" in model.summary("en")


def test_its_draws_and_slopes_have_the_spread_that_it_states(model):
    places = [0.1, 0.25, 0.59, 0.6, 0.95, 1.2]
    (mean, sd), draws = model.predict(places, return_std=True), model.sample(places, 4000)
    assert (np.abs(draws.mean(axis=0) - mean) < 0.1 * sd).all()
    assert_allclose(draws.std(axis=0), sd, rtol=0.1)
    slopes = np.diff(model.sample([0.2495, 0.2505], 4000)) / 0.001
    assert model.derivative([0.25], return_std=True)[1] == pytest.approx(slopes.std(), rel=0.15)


def test_it_is_saved_whole(model, tmp_path):
    model.save(tmp_path / "m.kfit")
    opened, new = kernelfit.load(tmp_path / "m.kfit"), np.linspace(-1, 2, 50)
    assert_array_equal(opened.interval(new), model.interval(new))
    assert opened.summary("ja") == model.summary("ja") and kernelfit.kernel(str(model.kernel)) == model.kernel


def test_its_scores_do_not_flatter(rng):
    """Rates that had seen a row would make its leave-one-out error smaller than a new reading's."""
    x = np.sort(rng.random(1200))
    y = np.sin(2.1 * np.pi / (x + 0.15)) + rng.normal(0, 0.2, 1200)
    model = kernelfit.fit(x[::4], y[::4], "adaptive")
    assert model.diagnostics.solver == "wiener"
    assert model.cv.rmse == pytest.approx(rmse(model.predict(x[2::4]), y[2::4]), rel=0.12)


def test_a_long_scan_keeps_a_line_of_a_few_readings(rng):
    x = np.arange(60_000.0)
    truth = np.sin(x / 9000) + 3 * bell(x, 20_000.3, 2) + (x > 45_000)
    model = kernelfit.fit(x, truth + rng.normal(0, 0.1, len(x)))
    assert rmse(model.predict(x), truth) < 0.005 and not model.suspects
    assert model.predict([20_000])[0] == pytest.approx(truth[20_000], abs=0.3)
    assert [jump[:2] for jump in model.jumps] == [(45_000, 45_001)]


# Noise that follows the signal.


@pytest.mark.parametrize(("background", "unit"), [(100, 1), (40, 1 / 0.6), (0.4, 1)])
def test_counts_have_the_noise_of_counts_even_on_lines_too_narrow_to_show_it(rng, background, unit):
    x = np.arange(1300.0)
    truth = background + sum(height * bell(x, at, 1.3) for at, height in [(200.2, 9000), (655.5, 2500), (1010, 700)])
    model = kernelfit.fit(x, unit * rng.poisson(truth))
    assert not model.suspects and "square root of the signal" in model.summary("en")
    assert held(model, x[truth > 200], unit * truth[truth > 200], noise=False) >= 0.75
    assert 0.9 < half_widths(model, [200.0])[0] / (unit * np.sqrt(truth[200])) < 2
    assert model.predict(x[300:600]).mean() == pytest.approx(unit * background, abs=0.25 * unit * np.sqrt(background))


def test_errors_in_proportion_above_a_floor(rng):
    truth = 1000 * bell(X, 0.3, 0.03) + 300 * bell(X, 0.7, 0.05)
    noise = np.hypot(1, 0.04 * truth)
    ratios = half_widths(kernelfit.fit(X, truth + rng.normal(0, noise)), X) / noise
    assert ratios.min() > 0.7 and ratios.max() < 1.7


def test_coarse_rounding_is_an_error_and_no_staircase(rng):
    x = X[::2]
    model = kernelfit.fit(x, np.round(3 * np.sin(5 * x) + rng.normal(0, 0.1, 150)))
    assert not model.jumps and half_widths(model, x).min() > 0.25 and "rounded to steps of 1" in model.summary("en")
    assert rmse(model.predict(x), 3 * np.sin(5 * x)) < 0.2


@pytest.mark.parametrize(
    ("x", "curve", "noise"),
    [
        pytest.param(np.arange(60.0), lambda x: np.minimum(3 * x, 100), lambda y: 1.0 * (y < 100), id="stuck at 100%"),
        pytest.param(
            np.arange(50.0), lambda x: (x > 20) * (1 + x / 100), lambda y: y / 100, id="a vanishing resistance"
        ),
        pytest.param(
            np.arange(36.0), lambda x: 1e-12 * np.exp(x / 1.75), lambda y: np.hypot(1e-10, y / 50), id="a diode"
        ),
    ],
)
def test_very_quiet_readings_do_not_make_the_others_exact(rng, x, curve, noise):
    deviations = noise(curve(x))
    model, is_noisy = kernelfit.fit(x, rng.normal(curve(x), deviations)), deviations > 1e-3 * deviations.max()
    assert not model.suspects and 0.6 < np.median(half_widths(model, x[is_noisy]) / deviations[is_noisy]) < 2


def test_an_exact_curve_with_a_kink():
    x = np.linspace(0, 1, 35)
    y = np.minimum(8 * x, 1 + 0.3 * x) - 8 * np.maximum(x - 0.8, 0) ** 2
    assert_allclose(kernelfit.fit({"time": x}, y).predict(x), y, atol=1e-3)


def test_heavy_tails_on_a_log_scale_have_a_finite_mean(rng):
    x = np.linspace(1, 10, 20)
    model = kernelfit.fit(x, np.exp(x / 3 + rng.normal(0, 0.1, 20)), "linear", log="y", likelihood="student_t")
    assert model.predict([5.0])[0] == pytest.approx(np.exp(5 / 3), rel=0.1)


# Surprising readings.


@pytest.mark.parametrize(
    ("x", "curve", "noise"),
    [
        pytest.param(
            np.arange(10, 201, 10.0), lambda x: 1 / np.hypot(1 - (x / 100) ** 2, x / 5000), 0.05, id="resonance"
        ),
        pytest.param(
            np.arange(19.0), lambda x: 1000 + 20 * x + 9000 / (1 + ((x - 10) / 0.15) ** 2), 30, id="transition"
        ),
        pytest.param(np.arange(11.0), lambda x: 1 + 0.1 * x + np.exp((x - 9.4) * 8), 0.03, id="breakdown"),
        pytest.param(np.arange(60.0), lambda x: 5 + 100 * bell(x, 36.14, 0.4), 1, id="two readings"),
        pytest.param(np.arange(200.0), lambda x: np.exp(-np.abs(x - 120.5) / 5), 0.01, id="the tip of a cusp"),
    ],
)
def test_real_features_are_followed(rng, x, curve, noise):
    y = curve(x) + rng.normal(0, noise, len(x))
    model = kernelfit.fit(x, y)
    assert not model.suspects and model.cv_all == model.cv
    assert model.predict(x)[y.argmax()] > 0.85 * y.max()


def test_a_lone_reading_is_followed_and_named_and_leaves_the_rest_alone(rng):
    x = np.linspace(0, 1, 30)
    y = 2 + np.sin(4 * x) + rng.normal(0, 0.02, 30) + 1.3 * (np.arange(30) == 11)
    model = kernelfit.fit(x, y)
    assert not model.suspects and not model.jumps and "rests on one reading at row 11" in model.summary("en")
    assert_allclose(model.predict(x), y, atol=0.06)


def test_cosmic_rays_are_set_aside_and_scored_too_unless_all_is_kept(rng):
    x, hit = np.linspace(200, 1800, 200), [30, 100, 101, 160]
    truth = 50 + 200 * bell(x, 700, 50) + 120 * bell(x, 1350, 80)
    y = truth + rng.normal(0, 4, 200)
    y[hit] += [500, 700, 450, 300]
    model, kept = kernelfit.fit(x, y), kernelfit.fit(x, y, keep_all=True)
    assert model.suspects == hit and np.abs(model.predict(x) - truth)[hit].max() < 8
    assert model.cv.rmse < 5 and model.cv_all.rmse == pytest.approx(rmse(model.validation.mean, y))
    assert "With the rows that were set aside (4)" in model.summary("en")
    assert "With the 4 set aside" in model.plot(lang="en").get_suptitle()
    assert not kept.suspects and kept.cv_all == kept.cv and kept.cv.rmse > 40


def test_lines_of_one_reading_with_nothing_wider_beside_them_are_real(rng):
    masses, counts = np.arange(1.0, 101), np.full(100, 5.0)
    counts[[17, 27, 31, 39, 43]] += [300, 5000, 1200, 60, 45]
    model = kernelfit.fit(masses, rng.poisson(counts))
    assert model.suspects == []
    assert_allclose(model.predict([18, 28, 32]), [305, 5005, 1205], rtol=0.15)


def test_among_other_lines_one_of_ten_times_the_background_is_no_slip(rng):
    x = np.arange(20, 80, 0.1)
    lines = sum(height * bell(x, centre, 0.04) for height, centre in [(2000, 38.2), (900, 44.4), (500, 64.6)])
    assert kernelfit.fit(x, rng.poisson(100 + 900 * bell(x, 25, 3) + lines)).suspects == []


@pytest.mark.parametrize("hit", [300, 301, 303])
def test_a_cosmic_ray_on_a_peak_does_not_hide_the_others(rng, hit):
    x = np.arange(800.0)
    counts = rng.poisson(200 + 2000 * bell(x, 300, 4) + 900 * bell(x, 520, 5))
    counts[[100, hit, 700, 701]] += [800, 1500, 3000, 1200]
    assert kernelfit.fit(x, counts).suspects == [100, hit, 700, 701]


@pytest.mark.parametrize(("row", "factor"), [(0, 10), (11, 10), (11, 0.1)])
def test_a_slip_at_either_end_of_a_short_curve(rng, row, factor):
    x = np.geomspace(0.1, 100, 12)
    y = 10 * x / (3 + x) * rng.normal(1, 0.02, 12)
    y[row] *= factor
    assert kernelfit.fit(x, y).suspects == [row]


@pytest.mark.parametrize(("n_sites", "repeats"), [(8, 3), (12, 2)])
def test_replicates_that_agree_make_a_feature_and_lift_nothing_else(rng, n_sites, repeats):
    x = np.repeat(np.arange(float(n_sites)), repeats)
    truth = np.where(x == 4, 60, 2 + x)
    model = kernelfit.fit(x, truth * rng.normal(1, 0.05, len(x)))
    assert model.suspects == []
    assert_allclose(model.predict(x), truth, rtol=0.12)
    assert "one reading" not in model.summary()


def test_replicates_outvote_a_reading_that_no_slip_explains(rng):
    x = np.repeat(np.arange(8.0), 3)
    y = 10 + np.sin(x) + rng.normal(0, 0.03, 24) + 2.5 * (np.arange(24) == 13)
    assert kernelfit.fit(x, y).suspects == [13]


def test_wild_values_among_several_inputs_drop_no_row_and_bend_nothing(rng):
    inputs, new = rng.random((2, 60, 2))
    y = 5 + inputs[:, 0] ** 2 + np.sin(3 * inputs[:, 1]) + rng.normal(0, 0.02, 60)
    wild = np.argsort(np.abs(inputs - 0.5).max(axis=1))[[2, 20]]
    y[wild] += [2.0, -1.5]
    model = kernelfit.fit(inputs, y)
    assert not model.suspects and model.findings.wild == tuple(sorted(wild)) and model.cv.rmse > 0.25
    assert rmse(model.predict(new), 5 + new[:, 0] ** 2 + np.sin(3 * new[:, 1])) < 0.02


def test_heavy_tails_along_a_curve(rng):
    x = X[::2]
    model = kernelfit.fit(x, np.sin(7 * x) + 0.03 * rng.standard_cauchy(150))
    assert rmse(model.predict(x), np.sin(7 * x)) < 0.03


# Directions and scales.


@pytest.mark.parametrize("sign", [1, -1])
def test_a_direction_holds_for_the_curve_its_bands_and_its_draws(rng, sign, tmp_path):
    x, new = np.linspace(0, 10, 25), np.linspace(-8, 18, 700)
    y = sign * (np.tanh(3 * (x - 4)) + rng.normal(0, 0.15, 25))
    model = kernelfit.fit(x, y, monotone="increasing" if sign > 0 else "decreasing")
    mean, (lower, upper) = model.predict(new), model.interval(new, noise=False)
    for curve in (mean, lower, upper, *model.interval(new, 0.5), *model.sample(new[::10], 5)):
        assert (sign * np.diff(curve) >= 0).all()
    assert (
        (lower <= mean).all() and (mean <= upper).all() and rmse(model.predict(x), sign * np.tanh(3 * (x - 4))) < 0.13
    )
    model.save(tmp_path / "m.kfit")
    assert_array_equal(kernelfit.load(tmp_path / "m.kfit").predict(new), mean)


def test_a_direction_that_the_data_contradicts_shows_in_the_scores(rng):
    x = np.linspace(0, 1, 20)
    model = kernelfit.fit(x, -x + rng.normal(0, 0.02, 20), "linear", monotone="increasing")
    assert not model.cv.beats_the_mean and "go against the direction" in model.summary("en")


def test_each_category_keeps_the_direction(rng):
    inputs = {"x": np.tile(np.arange(8.0), 2), "lot": np.repeat(["a", "b"], 8)}
    y = np.minimum(inputs["x"], 4) + 3 * (inputs["lot"] == "b") + rng.normal(0, 0.2, 16)
    model, new = kernelfit.fit(inputs, y, "gaussian", monotone="increasing"), np.linspace(0, 12, 50)
    first, second = (model.predict({"x": new, "lot": [lot] * 50}) for lot in "ab")
    assert np.diff(first).min() >= 0 <= np.diff(second).min() and np.mean(second - first) == pytest.approx(3, abs=0.5)


def test_stated_log_scales_give_the_least_squares_line_in_logarithms(rng):
    x, new = np.geomspace(1, 100, 12), np.array([0.1, 10, 1e4])
    y = 3 * x**1.7 * rng.lognormal(0, 0.01, 12)
    expected = np.exp(np.polyval(np.polyfit(np.log(x), np.log(y), 1), np.log(new)))
    model = kernelfit.fit(x, y, "linear", log=["x", "y"])
    assert_allclose(model.predict(new), expected, rtol=0.002)
    assert_allclose(model.derivative(new), 1.7 * expected / new, rtol=0.01)
    with pytest.raises(InputError, match="above zero"):
        model.predict([0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log": "x1"}, "above zero"),
        ({"log": ["z"]}, "'z'"),
        ({"monotone": "up"}, "increasing"),
        ({"monotone": "increasing"}, "exactly one input"),
        ({"censored": [True] * 6}, "-1 where"),
        ({"censored": [-1, -1, -1, -1, 0, 0]}, "Only 2 readings"),
    ],
)
def test_statements_that_cannot_hold_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        kernelfit.fit(np.arange(12.0).reshape(6, 2), np.arange(1.0, 7), **options)


# Sweeps, and cycles that are none.


def test_noise_below_zero_is_not_taken_for_a_slipped_sign():
    # Without the first reading, all are positive and a square-root scale would do.
    x, noise = np.linspace(0, 10, 30), np.random.default_rng([7, 21]).normal(0, 0.1, 60)[30:]
    y = 0.1 * x + np.minimum(x, 4) / 3 + noise
    assert -0.2 < y[0] < 0 < y[1:].min()
    model = kernelfit.fit(x, y, "gaussian")
    assert not model.suspects and abs(model.predict([0.0])[0]) < 0.1
