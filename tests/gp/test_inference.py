"""Student-t noise, and expectation propagation over the solvers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import dataset, rmse

import kernelfit
from kernelfit import InputError
from kernelfit.gp import inference
from kernelfit.gp.learning import learn, space_for
from kernelfit.gp.objective import Objective
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Matern
from kernelfit.likelihoods import GaussianNoise, Likelihood, StudentT
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.model.predictive import PredictiveDistribution
from kernelfit.search import moves


class NormalByIteration(Likelihood):
    """Gaussian noise that does not say so."""

    def mixture(self):
        return np.ones(1), np.ones(1)


@pytest.fixture
def settled(monkeypatch):
    monkeypatch.setattr(inference, "_SETTLED", 1e-7)


def fitted(spec, data, solver="dense"):
    space = space_for(spec, data)
    return learn(space, data, [space.centre], steps=0).solve(data, solver).process


@pytest.mark.parametrize("freedom", [2.1, 4, 15, 49])
def test_the_mixture_is_students_t(freedom):
    errors = np.array([0, 0.5, 1, 3, 10])
    noise = StudentT(freedom=freedom, reading=1).about(np.zeros((5, 1)), np.zeros(5), np.zeros(5), 1.0, 0.0)
    assert_allclose(noise.log_density(errors), stats.t.logpdf(errors, freedom), atol=2e-3)
    assert_allclose(noise.tail(errors, -1, noise=True), stats.t.sf(errors, freedom), rtol=2e-3)


def test_gaussian_noise_by_iteration_is_the_exact_answer(rng, settled):
    x = rng.random(15)[rng.integers(0, 15, 40)]
    data, new = dataset(x, np.sin(5 * x) + rng.normal(0, 0.2, 40), batches=np.arange(40) % 2), rng.random((7, 1))
    kernel, noise = Matern(nu=2.5, length_scale=0.3), {"reading": 0.04, "specimen": 0.01, "batch": 0.02}
    found, exact = (fitted(ModelSpec(kernel, kind(**noise), 0.7), data) for kind in (NormalByIteration, GaussianNoise))
    assert_allclose(found.curve(new), exact.curve(new), atol=1e-4)
    assert_allclose(found.predictive(new).curve_variance, exact.predictive(new).curve_variance, rtol=1e-3)
    assert found.log_likelihood == pytest.approx(exact.log_likelihood, abs=1e-3)


def test_the_posterior_is_close_to_that_by_importance_sampling(rng):
    x, y = np.linspace(0, 1, 8), np.array([0.1, 0.5, 0.7, 4.0, 0.8, 0.4, 0.2, -0.3])
    kernel, scale = Matern(nu=2.5, length_scale=1), 0.3
    process = fitted(ModelSpec(kernel, StudentT(freedom=3, reading=scale**2), 1.0, 0.0), dataset(x, y))
    curves = rng.multivariate_normal(np.zeros(8), kernel(x), 400_000)
    weights = stats.t.pdf(y - curves, 3, scale=scale).prod(axis=1)
    mean = np.average(curves, axis=0, weights=weights)
    deviation = np.sqrt(np.average((curves - mean) ** 2, axis=0, weights=weights))
    assert_allclose(process.curve(x[:, None]), mean, atol=0.02)
    assert_allclose(np.sqrt(process.predictive(x[:, None]).curve_variance), deviation, rtol=0.1)
    assert process.log_likelihood == pytest.approx(np.log(weights.mean()), abs=0.1)


@pytest.mark.parametrize("solver", ["dense", "state_space", "neighbours"])
def test_the_gradient_matches_finite_differences(rng, settled, solver):
    x = rng.random(30)
    data = dataset(x, np.sin(5 * x) + rng.uniform(-0.1, 0.1, 30))
    space = space_for(ModelSpec(Matern(nu=1.5).suited_to(data.columns), StudentT()), data)
    objective, vector = Objective(space, data, solver), space.centre + 0.5
    expected = [(objective(vector + h).value - objective(vector - h).value) / 2e-3 for h in 1e-3 * np.eye(len(vector))]
    assert_allclose(objective(vector).gradient, expected, rtol=5e-3, atol=5e-3)


@pytest.mark.parametrize(("solver", "text"), [("state_space", "matern"), ("neighbours", "matern"), ("fourier", "rbf")])
def test_every_solver_gives_the_dense_answer(rng, settled, solver, text):
    x, new = rng.random(200), rng.random((20, 1))
    data = dataset(x, np.sin(5 * x) + 0.1 * rng.standard_t(2, 200))
    spec = ModelSpec(kernelfit.kernel(f"{text}(length_scale=0.3)"), StudentT(freedom=3, reading=0.01), 1.0, 0.0)
    assert_allclose(fitted(spec, data, solver).curve(new), fitted(spec, data).curve(new), atol=1e-5)


@pytest.mark.parametrize("rows", [150, 1500])
def test_heavy_tails_give_a_closer_curve_and_drop_no_row(rng, tmp_path, rows):
    x, new = rng.random(rows), rng.random(4000)
    y = np.sin(6 * x) + 0.1 * rng.standard_t(2, rows)
    model, usual = (kernelfit.fit(x, y, "matern(nu=2.5)", likelihood=name) for name in ("student_t", "gaussian"))
    assert rmse(model.predict(new), np.sin(6 * new)) < rmse(usual.predict(new), np.sin(6 * new))
    assert not model.suspects and model.leader.likelihood.freedom < 4
    lower, upper = model.interval(new)
    readings = np.sin(6 * new) + 0.1 * rng.standard_t(2, 4000)
    assert 0.92 < np.mean((lower < readings) & (readings < upper)) < 0.98
    assert "heavy tails" in model.summary() and "Expectation propagation" in model.diagnostics.notes[-1]
    model.save(tmp_path / "a.kfit")
    assert_allclose(kernelfit.load(tmp_path / "a.kfit").interval(new[:9]), model.interval(new[:9]), rtol=1e-9)


def test_a_stated_freedom_is_kept_and_bad_ones_are_refused(rng):
    x = rng.random(30)
    model = kernelfit.fit(x, x + rng.normal(0, 0.1, 30), "linear", ridge=0.02, likelihood=StudentT(freedom=7))
    assert (model.leader.likelihood.freedom, model.ridge) == (7, 0.02)
    with pytest.raises(InputError, match="between 3 and 50"):
        kernelfit.fit(x, x, likelihood=StudentT(freedom=1))
    with pytest.raises(InputError, match="student_t"):
        kernelfit.fit(x, x, likelihood="student")


def test_a_move_may_offer_another_likelihood_and_the_bounds_still_hold(rng, own_classes):
    moves.RIVALS.append(lambda leader, scope: [leader.proposal.with_likelihood(StudentT())])
    x = rng.random(60)
    model = kernelfit.fit(x, np.abs(np.sin(4 * x) + 1 + 0.05 * rng.standard_t(2, 60)), bounds=(0, None))
    assert any("student_t" in line.traits for line in model.ranking)
    assert {member.transform.lower for member in model.ensemble.members} == {0}


def test_sweeps_that_stay_adrift_give_no_score(rng, monkeypatch):
    x = rng.random(40)
    data = dataset(x, np.sin(5 * x) + 0.01 * rng.standard_t(3, 40))
    space = space_for(ModelSpec(Matern(nu=1.5).suited_to(data.columns), StudentT()), data)
    assert np.isfinite(Objective(space, data)(space.centre).value)
    monkeypatch.setattr(inference, "_DAMPING", 1e-9)
    monkeypatch.setattr(inference, "_ADRIFT", 0.05)
    assert Objective(space, data)(space.centre).value == np.inf


@pytest.mark.parametrize("kind", ["identity", "sqrt", "log"])
def test_intervals_are_students_on_any_scale(kind):
    transform, centre = TargetTransform(kind), np.linspace(0.5, 1, 9)
    noise = StudentT(freedom=3, reading=0.05**2, transform=transform).about(np.zeros((9, 1)), centre, 0 * centre, 1, 0)
    ends = PredictiveDistribution([noise], np.ones(1)).interval(0.95)
    assert_allclose(transform.forward(np.array(ends)), stats.t.interval(0.95, 3, centre, 0.05), atol=2e-4)


def test_a_wild_reading_gives_no_weight_to_a_poor_member():
    x = np.linspace(0, 10, 30)
    model = kernelfit.fit(x, np.sin(x) + 5 * (np.arange(30) == 15), likelihood="student_t")
    assert_allclose(model.predict(x), np.sin(x), atol=1e-3)


@pytest.mark.parametrize("apart", [0.1, 3, 1000])
@pytest.mark.parametrize("level", [0.2, 0.95, 1 - 1e-9])
def test_a_mixtures_interval_holds_its_chance_however_far_apart_the_members_lie(rng, apart, level):
    means, deviations = rng.normal(0, apart, (4, 300)), rng.lognormal(0, 2, (4, 300))
    weights = np.array([0.7, 0.26, 0.03, 0.01])
    members = [
        GaussianNoise().about(np.zeros((300, 1)), *each, 1, 0) for each in zip(means, deviations**2, strict=True)
    ]
    lower, upper = PredictiveDistribution(members, weights).interval(level)
    assert_allclose(weights @ stats.norm.cdf(lower, means, deviations), (1 - level) / 2, rtol=1e-5)
    assert_allclose(weights @ stats.norm.sf(upper, means, deviations), (1 - level) / 2, rtol=1e-5)
