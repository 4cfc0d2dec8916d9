"""Each answer against a formula, and its interval by simulation."""

import datetime as dt
import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import erf, expit
from support import bell, textbook

import kernelfit
from kernelfit import InputError
from kernelfit.model.answers.effects import effect

FWHM, BELL_AREA = math.sqrt(8 * math.log(2)), math.sqrt(2 * math.pi)


def holds(estimate, truth, slack=0.0):
    """With slack, the interval is that share wider on each side."""
    margin = slack * (estimate.upper - estimate.lower)
    return estimate.lower - margin <= truth <= estimate.upper + margin


def test_intervals_hold_the_truth_over_200_seeds():
    x, held = np.linspace(0, 3, 25), []
    for rng in map(np.random.default_rng, range(200)):
        curve = kernelfit.fit(x, np.sin(x / 2) + rng.normal(0, 0.03, 25), "matern(nu=2.5)")
        line = kernelfit.fit(x, 1 + 2 * x + rng.normal(0, 0.3, 25), "linear").line
        place = rng.uniform(0.3, 2)
        reading = np.sin(place / 2) + rng.normal(0, 0.03)
        held.append(
            [
                any(holds(each, place) for each in curve.inverse(reading)),
                0.025 < curve.chance([place], high=reading)[0] < 0.975,
                holds(line.intercept, 1),
                holds(line.slopes["x"], 2),
            ]
        )
    assert ((np.mean(held, axis=0) >= 0.9) & (np.mean(held, axis=0) <= 0.98)).all(), np.mean(held, axis=0)


def test_a_line_and_what_follows_from_it_are_those_of_least_squares(rng):
    x = np.linspace(0, 10, 40)
    y = 0.5 + 2 * x + rng.normal(0, 0.2, 40)
    model, ols, t = kernelfit.fit(x, y, "linear"), stats.linregress(x, y), stats.t.ppf(0.975, 38)
    for found, value, error in (
        (model.line.slopes["x"], *ols[::4]),
        (model.line.intercept, ols[1], ols.intercept_stderr),
    ):
        assert found.value == pytest.approx(value, abs=0.05 * error)
        assert found.upper - found.lower == pytest.approx(2 * t * error, rel=0.15)
    noise = np.std(y - ols.intercept - ols.slope * x, ddof=2)
    (found,) = model.inverse(ols.intercept + 5 * ols.slope)
    assert found.value == pytest.approx(5, abs=1e-3)
    assert found.upper - found.lower == pytest.approx(2 * t * noise * (1 + 1 / 40) ** 0.5 / ols.slope, rel=0.15)
    limits = model.limits()
    assert (limits.detection, limits.quantitation) == pytest.approx(np.array([3.5, 10.4]) * noise / ols.slope, rel=0.15)


def test_a_falling_calibration_has_the_limits_of_its_mirror_image(rng):
    x = np.linspace(0, 10, 20)
    y = 2 * x + rng.normal(0, 0.2, 20)
    rising, falling = (kernelfit.fit(x, own, "linear", bounds=(None, None)).limits() for own in (y, 100 - y))
    assert (falling.detection, 100 - falling.critical) == pytest.approx((rising.detection, rising.critical), rel=1e-3)
    with pytest.raises(InputError, match="calibration"):
        kernelfit.fit(x, np.sin(x), "gaussian").limits()


@pytest.mark.parametrize(
    ("name", "law", "scale", "factor", "slope"),
    [
        ("t", lambda x: 5 * np.exp(-0.04 * x), "linear", 5, -0.04),
        ("d", lambda x: 0.3 * x**1.5, "log", 0.3, 1.5),
        ("T (°C)", lambda x: 1e9 * np.exp(-7000 / (x + 273.15)), "reciprocal", 1e9, -7000),
    ],
)
def test_a_law_is_found_as_a_line_on_log_scales(rng, name, law, scale, factor, slope):
    x = np.linspace(5, 120, 20)
    line = kernelfit.fit({name: x}, law(x) * np.exp(rng.normal(0, 0.03, 20))).line
    assert line.is_logarithmic and line.scales == {name: scale}
    assert holds(line.intercept, factor, 0.25) and holds(line.slopes[name], slope, 0.25)


def test_lines_among_categories_and_along_dates_and_none_for_a_curve(rng):
    days, lots, noise = np.arange(40), np.array(["a", "b"] * 20), rng.normal(0, 0.05, 40)
    X = {"day": np.datetime64("2024-01-01") + days, "lot": lots}
    line = kernelfit.fit(X, 3 + 0.1 * days + noise, "linear").line
    assert line.scales == {"day": "elapsed"} and holds(line.slopes["day"], 0.1, 0.25) and holds(line.intercept, 3, 0.25)
    assert kernelfit.fit(days, np.sin(days / 7) + noise).line is None
    assert kernelfit.fit(days, (days - 9.0) ** 2 + noise, "polynomial(degree=2)").line is None


def test_an_integral_is_that_of_the_textbook_posterior(rng):
    x, kernel, grid = np.sort(rng.uniform(0, 5, 15)), kernelfit.kernel("matern(nu=2.5)"), np.linspace(1, 4, 601)
    y = np.sin(x) + rng.normal(0, 0.1, 15)
    mean, covariance, _ = textbook(kernel, x, y, 0.01, grid)
    weights = np.trapezoid(np.eye(601), grid)
    model = kernelfit.solve(x, y, kernel, 0.01)
    found = model.integral(1, 4, level=0.9)
    assert found.value == pytest.approx(weights @ mean, rel=1e-4) == -model.integral(4, 1).value
    assert found.upper - found.lower == pytest.approx(2 * 1.645 * (weights @ covariance @ weights) ** 0.5, rel=0.06)
    assert not found.note and model.integral(1, 9).note == "beyond"


def test_chance_undoes_the_interval_and_finds_its_best_recipe(rng):
    X = rng.random((40, 2))
    model = kernelfit.fit(X, np.exp(2 * X[:, 0] - 3 * (X[:, 1] - 0.5) ** 2 + rng.normal(0, 0.05, 40)))
    for point in ([[0.3, 0.6]], [[0.3, np.nan]]):
        (lower,), (upper,) = model.interval(point, 0.8)
        chances = [model.chance(point, *limits)[0] for limits in ((lower, upper), (None, lower), (upper, None))]
        assert chances == pytest.approx([0.8, 0.1, 0.1], abs=1e-6)
    best = model.likeliest(2.0, 2.4, at={"x2": 0.5})
    assert best["x2"] == 0.5 and best["x1"] == pytest.approx(math.log(2.19) / 2, abs=0.03)
    top = model.maximum(at={"x1": 0.5})
    assert (
        top.inputs["x1"] == 0.5 and top.lower["x2"] < 0.52 and top.upper["x2"] > 0.48 and holds(top.value, math.e, 0.5)
    )
    for limits in ((), (3, 2), ("a", None), (np.nan, 1)):
        with pytest.raises(InputError, match="specification"):
            model.chance(X, *limits)


def test_inverse_gives_every_solution_and_says_what_is_odd(rng):
    x = np.linspace(0, 20, 120)
    model = kernelfit.fit(x, 4 * bell(x, 5, 1) + 2 * expit(3 * (x - 12)) + rng.normal(0, 0.04, 120))
    reach = math.sqrt(2 * math.log(4))
    found = model.inverse(1)
    assert len(found) == 3 and not found.note
    assert all(holds(each, truth, 0.25) for each, truth in zip(found, (5 - reach, 5 + reach, 12), strict=True))
    assert model.predict([each.value for each in found]) == pytest.approx(1, abs=0.005)
    flat = model.inverse(2)
    assert (flat[-1].note, flat[-1].upper) == ("plateau", math.inf) and "plateau" in flat.note
    assert [each.note for each in model.inverse(model.maximum().mean + 0.03)] == ["grazes"]
    assert model.inverse(9) == [] and "off the curve" in repr(model.inverse(9))


def test_inverse_among_several_inputs_and_along_dates(rng):
    X = {"a": rng.random(40), "b": rng.random(40), "lot": np.array(["p", "q"] * 20)}
    model = kernelfit.fit(X, 2 * X["a"] + X["b"] + (X["lot"] == "q") + rng.normal(0, 0.01, 40), "gaussian")
    assert holds(model.inverse(2.5, at={"b": 0.5, "lot": "q"})[0], 0.5, 0.25)
    assert holds(model.inverse(1, at={"lot": "p"}, along="a")[0], (1 - np.median(X["b"])) / 2, 0.25)
    for at, cause in (
        ({"b": 0.5}, "which level"),
        ({"lot": "p"}, "Several inputs"),
        ({"lot": "r"}, "no level"),
        ({"c": 1}, "no input"),
    ):
        with pytest.raises(InputError, match=cause):
            model.inverse(1, at=at)
    days = np.datetime64("2024-01-01") + np.arange(30)
    (found,) = kernelfit.fit(days, np.arange(30) + rng.normal(0, 0.1, 30), "linear").inverse(10.5)
    assert found.lower < dt.datetime(2024, 1, 11, 12) < found.upper < found.lower + dt.timedelta(1)


def test_a_plateau_law_that_is_not_quite_right_is_not_too_sure_of_its_slope():
    x, places, scores = np.repeat(np.linspace(0, 14, 8), 3), np.arange(1.0, 14, 2), []
    for rng in map(np.random.default_rng, range(4)):
        slope, error = kernelfit.fit(x, 2 * np.tanh(x / 12) + rng.normal(0, 0.03, 24)).derivative(places, True)
        scores.append((slope - 1 / 6 / np.cosh(places / 12) ** 2) / error)
    assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.7


def test_peaks_and_a_dip_on_a_sloping_baseline(rng):
    x = np.linspace(0, 100, 900)
    y = 20 - 0.03 * x + 8 * bell(x, 15, 1) + 5 * bell(x, 19, 1) - 6 * bell(x, 50, 2) + 4 / (1 + (x - 80) ** 2)
    found = kernelfit.fit(x, y + rng.normal(0, 0.05, 900)).peaks()
    truths = [
        (15, 8, FWHM, 8 * BELL_AREA),
        (19, 5, FWHM, 5 * BELL_AREA),
        (50, -6, 2 * FWHM, -12 * BELL_AREA),
        (80, 4, 2, 4 * math.pi),
    ]
    assert len(found) == 4
    for peak, truth in zip(found, truths, strict=True):
        estimates = peak.position, peak.height, peak.width, peak.area
        assert all(holds(*pair, 0.5) for pair in zip(estimates, truth, strict=True)), peak
        assert peak.area.upper - peak.area.lower < 0.2 * abs(truth[3])


def test_a_tailing_peak_is_measured_by_its_outline(rng):
    def shape(x):
        return 5 * np.exp(1 / 8 - (x - 15) / 2) * (1 + erf((x - 15.5) / math.sqrt(2)))

    x, fine = np.linspace(0, 50, 500), np.linspace(0, 50, 50_001)
    (peak,) = kernelfit.fit(x, 1 + shape(x) + rng.normal(0, 0.03, 500)).peaks()
    assert peak.by == "outline" and holds(peak.area, 20, 0.5) and holds(peak.position, fine[shape(fine).argmax()], 0.5)
    assert holds(peak.width, np.ptp(fine[shape(fine) > shape(fine).max() / 2]), 0.5)


def test_the_crests_of_a_wave_are_no_higher_than_it_is(rng):
    x = np.linspace(0, 1, 300)
    found = kernelfit.fit(x, np.sin(40 * x**2) + rng.normal(0, 0.05, 300)).peaks()
    assert len(found) >= 6 and all(0.9 < abs(each.height.value) < 2.3 for each in found)


@pytest.mark.parametrize("curve", [lambda x: 0 * x, lambda x: 3 * x, lambda x: 5 * x / (x + 0.1)])
def test_noise_and_plain_curves_have_no_peak_and_no_step(rng, curve):
    x = np.linspace(0, 1, 150)
    model = kernelfit.fit(x, curve(x) + rng.normal(0, 0.1, 150))
    assert model.peaks() == [] == model.steps()


def test_steps_on_a_slope_and_a_jump(rng):
    x = np.linspace(0, 100, 500)
    model = kernelfit.fit(x, 10 - 0.005 * x - 4 * expit((x - 30) / 2) + 2 * (x > 70.05) + rng.normal(0, 0.03, 500))
    gentle, jump = model.steps()
    pairs = (gentle.onset, 26), (gentle.position, 30), (gentle.end, 34), (gentle.size, -4), (jump.size, 2)
    assert all(holds(*pair, 0.5) for pair in pairs), (gentle, jump)
    assert holds(jump.position, 70.05) and jump.position.upper - jump.position.lower < 0.5


def test_an_effect_has_its_size_its_turn_and_its_levels_in_order(rng):
    X = {"a": rng.random(90), "b": rng.random(90), "lot": np.array(list("pqr") * 30)}
    y = 3 * X["a"] - 8 * (X["b"] - 0.5) ** 2 + np.array([1, -1, 0] * 30) + rng.normal(0, 0.05, 90)
    model = kernelfit.fit(X, y, "gaussian")
    straight, turning, levels = (effect(model, j) for j in range(3))
    assert holds(straight.changes[0].size, 3 * np.ptp(X["a"]), 0.25) and (straight.lower < straight.upper).all()
    rise, fall = turning.changes
    assert rise.end == pytest.approx(0.5, abs=0.03) and rise.size.lower > 1.5 and fall.size.upper < -1.5
    assert levels.settings.tolist() == [1, 2, 0] and holds(levels.changes[0].size, 2, 0.25)


def test_the_band_of_a_difference_is_that_of_two_independent_curves(rng, tmp_path):
    x, names = np.tile(np.linspace(0, 5, 20), 2), np.repeat(["10 °C", "5 °C"], 20)
    y = np.sin(x) + np.repeat([0.5, 0], 20) + rng.normal(0, 0.05, 40)
    kernelfit.solve({"x": x, "T": names}, y, "gaussian", 0.01, by="T").save(tmp_path / "a.kfit")
    curves, places = kernelfit.load(tmp_path / "a.kfit"), np.array([1.0, 2.5])
    assert list(curves) == ["5 °C", "10 °C"]
    (warm, first, _), (cold, second, _) = (
        textbook(curves["5 °C"].kernel, x[:20], own, 0.01, places) for own in np.split(y, 2)
    )
    found = curves.difference("10 °C", "5 °C", places)
    assert found.mean == pytest.approx(warm - cold)
    assert found.upper - found.mean == pytest.approx(1.96 * np.sqrt(np.diag(first + second)), rel=1e-3)


@pytest.mark.parametrize("kernel", ["auto", "linear"])
def test_a_wide_calibration_with_a_blank_is_as_sure_as_its_noise_at_each_level(kernel):
    # Three blanks say little of their noise, and those of the first seed lie five times as close as is usual.
    rng = np.random.default_rng(1)
    x = np.repeat([0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000.0], 3)
    model = kernelfit.fit(x, 100 * x * rng.normal(1, 0.03, 33) + rng.normal(0, 5, 33), kernel)
    for truth in (3, 300):
        (found,) = model.inverse(100 * truth)
        assert holds(found, truth) and found.upper - found.lower < 0.25 * truth
    assert holds(model.line.slopes["x"], 100, 0.25) and 0.08 < model.limits().detection < 0.6


def test_without_a_blank_the_noise_is_not_taken_to_vanish_at_zero(rng):
    x = np.repeat([1, 2, 5, 10, 20, 50, 100.0], 2)
    model = kernelfit.fit(x, 100 * x * np.exp(rng.normal(0, 0.03, 14)), "linear", log=["x", "y"])
    assert 0.05 < model.limits().detection < 0.3


def test_a_decay_with_constant_noise_gives_its_rate(rng):
    x = np.linspace(0, 60, 13)
    assert holds(kernelfit.fit(x, 10 * np.exp(-0.05 * x) + rng.normal(0, 0.05, 13)).line.slopes["x"], -0.05, 0.25)


def test_a_peak_is_not_put_down_to_noise_that_grows_with_the_reading(rng):
    x = np.linspace(0, 1.6, 100)
    y = 0.005 * x - 0.01 - 0.05 * bell(x, 0.64, 0.07)
    assert kernelfit.fit(x, y * rng.normal(1, 0.15, 100)).predict([0.64]) == pytest.approx(-0.057, rel=0.2)


def test_each_of_a_run_of_overlapping_peaks_has_its_whole_area(rng):
    x, heights = np.linspace(0, 100, 300), np.array([1, 0.8, 1.2, 0.9, 1, 1.1, 0.7, 1])
    y = heights @ bell(x, np.arange(8, 95, 12)[:, None], 3) + rng.normal(0, 0.01, 300)
    assert [each.area.value for each in kernelfit.fit(x, y).peaks()] == pytest.approx(3 * BELL_AREA * heights, rel=0.15)


def test_smoothed_noise_beside_a_real_peak_gives_no_peaks(rng):
    x, noise = np.linspace(0, 100, 1000), np.convolve(rng.normal(0, 0.001, 1019), np.hanning(20), "valid")
    found = kernelfit.fit(x, bell(x, 30, 2) + noise + rng.normal(0, 0.0003, 1000)).peaks()
    assert [round(each.position.value) for each in found] == [30]


def test_a_step_that_overshoots_is_no_peak_and_one_over_decades_is_found(rng):
    x = np.linspace(0, 100, 300)
    glass = kernelfit.fit(
        x, 0.002 * x + 0.3 * expit((x - 50) / 2) + 0.08 * bell(x, 55, 2.5) + rng.normal(0, 0.003, 300)
    )
    assert glass.peaks() == [] and holds(glass.steps()[0].size, 0.3, 0.5)
    doses = np.geomspace(1e-3, 1e3, 25)
    (step,) = kernelfit.fit(doses, 100 / (1 + doses) + rng.normal(0, 2, 25)).steps()
    assert holds(step.position, 1, 0.25) and holds(step.size, -100, 0.5)
