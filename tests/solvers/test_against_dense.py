"""Every solver against the textbook formulas."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less
from scipy.integrate import quad
from scipy.special import j0
from support import assert_close, rmse, textbook

import kernelfit
from kernelfit import InputError
from kernelfit.solvers import filtering, planner
from kernelfit.solvers.interface import Budget, Problem

EXACT = [
    ("state_space", "exponential(length_scale=0.3)", 1),
    ("state_space", "2 * matern(nu=1.5, length_scale=0.2)", 1),
    ("state_space", "matern(nu=2.5, length_scale=0.001)", 1),
    ("state_space", "matern(length_scale=3) + 0.1 * exponential(length_scale=0.05) + 2", 1),
    ("state_space", "matern + periodic(period=0.3) * matern(nu=1.5)", 1),
    ("state_space", "periodic(period=0.17, length_scale=0.6)", 1),
    ("fourier", "gaussian(width=0.1)", 1),
    ("fourier", "3 * gaussian(length_scale=4) + matern(nu=6, length_scale=0.2)", 1),
    ("fourier", "gaussian(length_scale=[0.5, 2])", 2),
    ("primal", "linear", 4),
    ("primal", "2 * polynomial(degree=3, offset=0.5) + linear(inputs=1) * linear(center=0.5) + 1", 3),
]


def make(rng, text, n_inputs, n_rows=300, varying=True):
    """Unsorted, clustered and repeated inputs, two targets, and points beyond the data and on it."""
    X = rng.random((n_rows, n_inputs)) ** 3
    X[:20] = X[20:40]
    targets = np.column_stack([1e3 * (np.sin(5 * X.sum(axis=1)) + rng.normal(0, 0.1, n_rows)), np.ones(n_rows)])
    noise = rng.uniform(0.01, 0.05, n_rows if varying else 1)
    new = np.vstack([rng.uniform(-0.3, 1.3, (30, n_inputs)), X[:70], np.full((2, n_inputs), [[-40], [3]])])
    problem = Problem(kernelfit.kernel(text), X, targets, noise)
    return problem, new, textbook(problem.kernel, X, targets[:, 0], noise, new)


def assert_quadratic(found, expected, tolerance):
    """Entry (i, j) of YᵀA⁻¹Y is an inner product, so its error goes with √(Qᵢᵢ Qⱼⱼ), however small the entry is."""
    norms = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert_allclose(found / norms, expected / norms, rtol=0, atol=tolerance)


@pytest.mark.parametrize("varying", [False, True])
@pytest.mark.parametrize(("solver", "text", "n_inputs"), EXACT)
def test_direct_solvers_are_exact(rng, monkeypatch, solver, text, n_inputs, varying):
    monkeypatch.setattr(filtering, "STRETCH", 50)
    problem, new, (mean, covariance, likelihood) = make(rng, text, n_inputs, varying=varying)
    posterior = planner.condition(problem, solver)
    # Each point is judged on its own scale: the targets' or the prior's, which a polynomial raises far from the data.
    prior = np.sqrt(problem.kernel.diagonal(new) + problem.scale)
    assert_array_less(abs(posterior.mean(new)[:, 0] - mean), 1e-8 * (abs(mean) + problem.targets[:, 0].std()))
    assert_array_less(abs(posterior.variance(new) - covariance.diagonal()), 1e-9 * prior**2)
    assert_array_less(abs(posterior.covariance(new, new[::2]) - covariance[:, ::2]), 1e-9 * np.outer(prior, prior[::2]))
    quadratic, log_determinant, _ = posterior.likelihood_terms()
    misfit = quadratic[0, 0] + log_determinant + problem.n_rows * np.log(2 * np.pi)
    assert -misfit / 2 == pytest.approx(likelihood, rel=1e-8)
    dense = planner.condition(problem, "dense")
    assert_quadratic(posterior.likelihood_terms().quadratic, dense.likelihood_terms().quadratic, 1e-8)
    assert posterior.likelihood_terms().log_determinant == pytest.approx(
        dense.likelihood_terms().log_determinant, abs=1e-6
    )
    assert_close(posterior.row_coefficients(problem, np.arange(problem.n_rows)), dense.coefficients, 1e-8)
    found = posterior.diagnostics()
    assert (found.solver, found.variance) == (solver, "exact") and max(found.residual, found.kernel_error) < 1e-8


@pytest.mark.parametrize(
    ("solver", "text", "n_inputs"),
    [
        ("cg", "gaussian(length_scale=2)", 8),
        ("cg", "exponential(length_scale=0.2) + linear", 2),
        ("fourier", "gaussian(length_scale=0.0001)", 1),
        ("fourier", "0.01 * gaussian(length_scale=3)", 3),
    ],
)
def test_iterative_solvers_give_the_exact_mean_and_say_what_is_estimated(rng, solver, text, n_inputs):
    problem, new, (mean, covariance, _) = make(rng, text, n_inputs, 700)
    tolerance = 1e-8
    posterior = planner.condition(problem, solver, tolerance)
    # A residual r moves the mean by k(x)ᵀA⁻¹r, and yᵢᵀA⁻¹yⱼ by cᵢᵀrⱼ, where ‖r‖ ≤ tolerance ‖y‖.
    system = problem.kernel(problem.inputs) + np.diag(problem.noise)
    residuals = tolerance * np.linalg.norm(problem.targets, axis=0)
    leverage = np.linalg.norm(np.linalg.solve(system, problem.kernel(problem.inputs, new)), axis=0)
    assert_array_less(abs(posterior.mean(new)[:, 0] - mean), np.maximum(leverage, 1) * residuals[0])
    assert_allclose(np.sqrt(posterior.variance(new[:100])), np.sqrt(covariance.diagonal()[:100]), rtol=0.1)
    expected = planner.condition(problem, "dense").likelihood_terms()
    allowed = np.outer(np.linalg.norm(np.linalg.solve(system, problem.targets), axis=0), residuals)
    assert_array_less(abs(posterior.likelihood_terms().quadratic - expected.quadratic), np.maximum(allowed, allowed.T))
    assert posterior.likelihood_terms().log_determinant == pytest.approx(expected.log_determinant, rel=0.02)
    found = posterior.diagnostics()
    assert (found.solver, found.mean, found.variance) == (solver, "exact", "estimate") and found.residual <= tolerance


@pytest.mark.parametrize(
    ("solver", "text"), [("low_rank", "gaussian(length_scale=0.3)"), ("neighbours", "exponential(length_scale=0.05)")]
)
def test_approximations_are_close_where_they_suit(rng, solver, text):
    problem, new, (mean, covariance, _) = make(rng, text, 2, 1500)
    posterior = planner.condition(problem, solver)
    assert rmse(posterior.mean(new)[30:, 0], mean[30:]) < 10
    assert_allclose(posterior.variance(new)[30:], covariance.diagonal()[30:], rtol=0.1)
    assert_allclose(posterior.covariance(new, new).diagonal()[30:], covariance.diagonal()[30:], rtol=0.1)
    expected = planner.condition(problem, "dense").likelihood_terms()
    assert posterior.likelihood_terms().log_determinant == pytest.approx(expected.log_determinant, rel=0.005)
    assert posterior.diagnostics().mean == "estimate"


@pytest.mark.parametrize("text", ["gaussian", "matern(nu=1.2)", "exponential"])
def test_spectra_are_the_transforms_of_profiles(text):
    family = kernelfit.kernel(text)
    waves = [
        lambda r: 2 * np.cos(1.3 * r),
        lambda r: 2 * np.pi * r * j0(1.3 * r),
        lambda r: 4 * np.pi * r * np.sin(1.3 * r) / 1.3,
    ]
    for n_inputs, wave in enumerate(waves, start=1):
        expected = quad(lambda r, wave=wave: wave(r) * family.profile(np.array([r * r]))[0], 0, 60, limit=200)[0]
        assert family.spectrum(np.array([1.69]), n_inputs)[0] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("solver", "text"),
    [("fourier", "gaussian"), ("primal", "polynomial"), ("low_rank", "rbf"), ("neighbours", "matern")],
)
def test_batches_share_an_error(rng, solver, text):
    # So few rows that all are neighbours.
    problem, new, _ = make(rng, text, 1, 250)
    problem = replace(problem, batches=rng.integers(0, 12, problem.n_rows), batch_noise=0.2)
    system = (
        problem.kernel(problem.inputs) + np.diag(problem.noise) + 0.2 * (problem.batches[:, None] == problem.batches)
    )
    coefficients, posterior = np.linalg.solve(system, problem.targets), planner.condition(problem, solver)
    assert_close(posterior.mean(new[30:100]), problem.kernel(new[30:100], problem.inputs) @ coefficients, 1e-5)
    assert_close(posterior.row_coefficients(problem, np.arange(problem.n_rows)), coefficients, 1e-5)
    assert posterior.likelihood_terms().log_determinant == pytest.approx(np.linalg.slogdet(system)[1], abs=1e-3)


@pytest.mark.parametrize(
    ("text", "beyond"),
    [("gaussian(width=0.1)", "fourier"), ("polynomial", "primal"), ("matern(nu=1.5)", "state_space")],
)
def test_answers_do_not_jump_where_the_planner_switches(rng, text, beyond):
    x, new = rng.random(6000), np.linspace(0, 1, 50)
    y = np.sin(6 * x) + rng.normal(0, 0.1, 6000)

    def plan(n):
        problem = Problem(kernelfit.kernel(text), x[:n, None], y[:n, None], np.array([0.01]))
        return next(iter(planner.exact_plans(problem, Budget(1e10))))

    switch = next(n for n in range(1001, 6000, 50) if plan(n) != "dense")
    chosen, dense = (kernelfit.solve(x[:switch], y[:switch], text, 0.01, solver) for solver in ("auto", "dense"))
    assert chosen.diagnostics.solver == beyond
    assert_allclose(chosen.predict(new, return_std=True), dense.predict(new, return_std=True), atol=1e-8)
    assert chosen.log_likelihood == pytest.approx(dense.log_likelihood, abs=1e-5)


def test_the_planner_keeps_within_memory_and_never_approximates_unasked(rng):
    problem = Problem(kernelfit.kernel("gaussian"), rng.random((15_000, 8)), np.zeros((15_000, 1)), np.array([0.01]))
    assert list(planner.exact_plans(problem, Budget(memory=1e10))) == ["dense", "cg"]
    assert list(planner.exact_plans(problem, Budget(memory=1e9))) == ["cg"]
    with pytest.raises(InputError, match=r"cg: it would take days.*choose the solver 'low_rank' or 'neighbours'"):
        kernelfit.solve(np.zeros((2_000_000, 4)), np.zeros(2_000_000), "gaussian", 0.01)
    with pytest.raises(InputError, match="'state_space' cannot be used: it takes one input"):
        kernelfit.solve([1, 2], [1, 2], "gaussian", 0.1, "state_space")


@pytest.mark.parametrize(
    ("solver", "text"),
    [
        ("state_space", "matern"),
        ("fourier", "gaussian"),
        ("primal", "polynomial"),
        ("cg", "gaussian"),
        ("low_rank", "gaussian"),
        ("neighbours", "matern"),
    ],
)
def test_every_solver_validates_saves_and_loads(rng, tmp_path, solver, text):
    x = rng.random(800)
    model = kernelfit.solve(x, x**2 + rng.normal(0, 0.1, 800), text, 0.01, solver)
    model.save(tmp_path / "a.kfit")
    loaded = kernelfit.load(tmp_path / "a.kfit")
    assert_array_equal(loaded.predict(x[:9], return_std=True), model.predict(x[:9], return_std=True))
    assert loaded.diagnostics == model.diagnostics and loaded.cv.rmse == pytest.approx(0.1, rel=0.25)


def test_a_large_saved_model_keeps_only_what_prediction_needs(rng, tmp_path):
    x = rng.random(200_000)
    model = kernelfit.solve(x, np.sin(6 * x) + rng.normal(0, 0.1, len(x)), "gaussian(width=0.1)", 0.01)
    model.save(tmp_path / "a.kfit")
    loaded = kernelfit.load(tmp_path / "a.kfit")
    assert (tmp_path / "a.kfit").stat().st_size < 300_000
    assert (loaded.n_rows, loaded.cv, loaded.log_likelihood) == (200_000, model.cv, model.log_likelihood)
    assert_allclose(loaded.coefficients, model.coefficients[loaded.kept_rows], atol=1e-8)
    loaded.plot(tmp_path / "a.png")
