"""The marginal likelihood and its gradient, through each solver that can learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from support import dataset

import kernelfit
from kernelfit.gp.learning import learn, scan, space_for
from kernelfit.gp.objective import Objective
from kernelfit.gp.spec import ModelSpec
from kernelfit.gp.stochastic import LOCAL, learn_from_groups
from kernelfit.likelihoods import GaussianNoise
from kernelfit.likelihoods.profile import NoiseProfile
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.solvers import dense, filtering, vecchia

CASES = {
    "plain": {},
    "sum": {"text": "matern(nu=1.5) + 0.3 * exponential + 2"},
    "cycle": {"text": "matern(nu=2.5) + 0.5 * periodic * matern(nu=1.5)"},
    "warp": {"text": "warp(matern(nu=2.5))", "varying": True, "transform": TargetTransform("log")},
    "errors": {"errors": True},
    "ridge": {"reading": 0.3},
    "batches": {"batches": True},
    "errors and batches": {"errors": True, "batches": True},
    "polynomial": {"text": "3 * gaussian + polynomial(degree=2)"},
}
PAIRS = [
    (solver, case)
    for solver in ("dense", "state_space", "neighbours")
    for case in CASES
    if solver != "state_space" or not ("batches" in case or case == "polynomial")
]


def prepare(rng, n_inputs, text="matern(nu=2.5)", errors=False, batches=False, varying=False, **noise):
    X = rng.random((40, n_inputs))[rng.integers(0, 40, 70)]
    stated = rng.uniform(0.05, 0.2, 70) if errors else None
    data = dataset(X, rng.lognormal(size=70), stated, (X[:, 0] * 4).astype(int) if batches else None)
    kernel = kernelfit.kernel(text).suited_to(data.columns).freed()
    likelihood = GaussianNoise(**noise, profile=NoiseProfile.flat(data, 3) if varying else None)
    space = space_for(ModelSpec(kernel, likelihood), data)
    return space, data, space.centre + rng.normal(0, 0.2, len(space.centre))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(filtering, "STRETCH", 11)


@pytest.mark.parametrize(("solver", "case"), PAIRS)
def test_the_gradient_matches_finite_differences(rng, monkeypatch, small_blocks, solver, case):
    monkeypatch.setattr(vecchia, "FIRST_ROWS", 12)
    monkeypatch.setattr(vecchia, "GIVEN_ROWS", 9)
    space, data, vector = prepare(rng, 1 if solver == "state_space" else 2, **CASES[case])
    objective = Objective(space, data, solver)
    found = objective(vector).gradient
    expected = [(objective(vector + h).value - objective(vector - h).value) / 2e-5 for h in 1e-5 * np.eye(len(vector))]
    assert_allclose(found, expected, rtol=2e-4, atol=2e-4)


@pytest.mark.parametrize(("solver", "case"), [pair for pair in PAIRS if pair[0] != "dense"])
def test_the_objective_is_the_dense_one(rng, small_blocks, solver, case):
    """Vecchia's is too, as here every earlier row is a neighbour."""
    space, data, vector = prepare(rng, 1 if solver == "state_space" else 2, **CASES[case])
    found, expected = (Objective(space, data, name)(vector) for name in (solver, "dense"))
    assert found.value == pytest.approx(expected.value, abs=1e-5)
    assert_allclose(found.gradient, expected.gradient, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("solver", ["state_space", "neighbours"])
def test_learning_ends_where_dense_learning_does(rng, solver):
    x = rng.random(600)
    data = dataset(x, np.sin(20 * x) + rng.normal(0, 0.2, 600))
    space = space_for(ModelSpec(kernelfit.kernel("matern(nu=1.5)").suited_to(data.columns), GaussianNoise()), data)
    found, expected = (learn(space, data, solver=name).spec for name in (solver, "dense"))
    assert found.kernel.length_scale == pytest.approx(expected.kernel.length_scale, rel=0.1)
    assert found.likelihood.ridge == pytest.approx(expected.likelihood.ridge, rel=0.25)


@pytest.mark.parametrize(
    ("solver", "text", "batches"),
    [
        ("dense", "matern(nu=2.5) + periodic", False),
        ("dense", "matern(nu=2.5) + periodic", True),
        ("state_space", "matern(nu=2.5)", False),
        ("neighbours", "matern(nu=2.5)", False),
        ("fourier", "gaussian", False),
        ("primal", "polynomial(degree=3)", False),
        ("low_rank", "gaussian", False),
        ("cg", "gaussian", False),
    ],
)
def test_gathered_replicates_give_the_likelihood_and_held_out_values_of_all_the_readings(
    rng, small_blocks, solver, text, batches
):
    space, data, vector = prepare(rng, 1, text, batches=batches)
    fit = learn(space, data, [vector], steps=0)
    solution = fit.solve(data, solver, tolerance=1e-10)
    process, sites, units = solution.process, data.site_of, data.units[data.site_of]
    noise = process.likelihood
    shared = noise.specimen * (sites[:, None] == sites) + noise.batch * (units[:, None] == units)
    covariance = process.amplitude * (process.kernel(data.sites[sites]) + shared + noise.reading * np.eye(70))
    level, normaliser = process.level, 0.0
    if process.level_variance is not None:
        # A very wide prior on the constant stands for the flat one.
        covariance, level, normaliser = covariance + 1e6, 0.0, np.log(2 * np.pi * 1e6) / 2
    expected = multivariate_normal(cov=covariance, allow_singular=False).logpdf(data.measured - level)
    # Conjugate gradients only estimate the determinant.
    assert process.log_likelihood == pytest.approx(expected + normaliser, abs=0.05 if solver == "cg" else 1e-3)
    held_out = solution.held_out(np.arange(70))
    for row in range(70):
        rest = units != units[row]
        weights = np.linalg.solve(covariance[np.ix_(rest, rest)], covariance[rest, row])
        assert held_out.mean[row] == pytest.approx(level + weights @ (data.measured[rest] - level), abs=1e-3)
        variance = covariance[row, row] - weights @ covariance[rest, row]
        assert held_out.curve_variance[row] + held_out.noise_variance[row] == pytest.approx(variance, rel=1e-3)


@pytest.mark.parametrize(
    ("solver", "text", "n_inputs"),
    [
        ("fourier", "warp(gaussian + 0.3 * gaussian)", 1),
        ("fourier", "gaussian", 2),
        ("primal", "warp(polynomial + 1)", 3),
    ],
)
def test_learning_through_features_is_dense_learning(rng, solver, text, n_inputs):
    space, data, vector = prepare(rng, n_inputs, text, varying=True)
    found, expected = (Objective(space, data, name)(vector) for name in (solver, "dense"))
    assert found.value == pytest.approx(expected.value, abs=1e-5)
    assert_allclose(found.gradient, expected.gradient, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("text", ["matern(nu=1.5)", "gaussian", "polynomial(degree=3)"])
def test_one_input_is_learned_with_no_square_matrix(rng, monkeypatch, text):
    x = rng.random(900)
    data = dataset(x, np.sin(5 * x) + rng.normal(0, 0.2, 900))
    space = space_for(ModelSpec(kernelfit.kernel(text).suited_to(data.columns), GaussianNoise()), data)
    expected = learn(space, data, [space.centre], solver="dense").log_posterior
    monkeypatch.setattr(dense, "system", None)
    assert learn(space, data, [space.centre]).log_posterior == pytest.approx(expected, abs=1e-3)


def test_the_optimiser_ends_where_scipys_does_and_sooner_from_a_related_model(rng, monkeypatch):
    X = rng.random((80, 4))
    data = dataset(X, np.sin(5 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, 80))
    space = space_for(ModelSpec(kernelfit.kernel("matern").suited_to(data.columns), GaussianNoise()), data)
    objective, fit = Objective(space, data), learn(space, data, [space.centre])
    expected = minimize(lambda vector: objective(vector)[1:3], space.centre, jac=True, method="L-BFGS-B")
    assert fit.best.value == pytest.approx(expected.fun, abs=0.1)
    calls, evaluate, rest = [], Objective.__call__, data.keep_sites(np.arange(80) % 5 > 0)
    monkeypatch.setattr(Objective, "__call__", lambda *given: calls.append(1) or evaluate(*given))
    guided, n_guided = fit.continued(rest), len(calls)
    assert guided.best.value < learn(space, rest, [fit.best.vector]).best.value + 0.1
    assert n_guided < len(calls) - n_guided


def test_groups_of_neighbours_find_the_parameters_of_the_process(rng):
    X, kernel = rng.random((1500, 2)), kernelfit.kernel("matern(nu=1.5, length_scale=[0.05, 0.3])")
    y = 3 * np.linalg.cholesky(kernel(X) + 0.01 * np.eye(1500)) @ rng.normal(size=1500)
    data = dataset(X, y)
    space = space_for(ModelSpec(kernelfit.kernel("matern(nu=1.5)").suited_to(data.columns), GaussianNoise()), data)
    fit = learn_from_groups(space, data, scan(space, data, space.centre), LOCAL, seed=0)
    assert fit.spec.kernel.length_scale == pytest.approx((0.05, 0.3), rel=0.25)
    assert fit.best.amplitude * fit.spec.likelihood.ridge == pytest.approx(0.09, rel=0.2)
