from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import rmse, textbook

import kernelfit
from kernelfit import engines
from kernelfit.solvers import planner
from kernelfit.solvers.interface import Problem

KERNELS = [
    "matern(nu=2.5, length_scale=[0.5, 2], inputs=[1, 2]) * category(levels=3, length_scale=[1, 2, 3], inputs=3)",
    "2 * gaussian + 0.3 * exponential * polynomial(degree=2) + 1",
    "matern(nu=1.2) * periodic(period=0.7)",
    "warp(metric(matern(nu=1.5), length_scale=[1, 2], mixing=[0.1, -0.4, 0.3, 0], inputs=[1, 2]), strength=1)",
]


def surface(rng, n_inputs, scale):
    waves, phases = rng.standard_t(5, (n_inputs, 300)) / scale, rng.uniform(0, 2 * np.pi, 300)
    return lambda X: np.cos(X @ waves + phases).sum(axis=1) / np.sqrt(150)


@pytest.mark.parametrize("text", KERNELS)
@pytest.mark.parametrize("engine", [engines.NUMPY, engines.compiled_engine()], ids=lambda engine: engine.name)
def test_groups_hold_the_kernel_and_its_gradient(rng, engine, text):
    kernel, (first, second) = kernelfit.kernel(text).freed(), np.tril_indices(19)
    X, weights = np.column_stack([rng.random((57, 2)), rng.integers(0, 3, 57)]), rng.normal(size=(3, len(first)))

    def triangles(kernel):
        return np.array([kernel(group)[first, second] for group in X.reshape(3, 19, 3)])

    groups = engine.groups(kernel, X, 19)
    assert_allclose(groups.triangles(for_gradient=True), triangles(kernel), atol=1e-12)
    expected = [
        (weights * (triangles(kernel.nudged(place, 1e-5)) - triangles(kernel.nudged(place, -1e-5)))).sum() / 2e-5
        for place in range(kernel.n_all_values)
    ]
    assert_allclose(groups.contract(weights).parameters, expected, rtol=1e-5, atol=1e-6)


def test_the_metric_is_the_stated_map(rng):
    X, mixing = rng.random((6, 2)), rng.normal(size=(2, 2))
    metric = kernelfit.kernels.Metric(kernelfit.kernel("exponential"), length_scale=(2, 3), mixing=mixing.ravel())
    moved = X / [2, 3] @ (np.eye(2) + mixing)
    assert_allclose(metric(X), np.exp(-np.linalg.norm(moved[:, None] - moved, axis=2)), atol=1e-12)
    assert kernelfit.kernel(str(metric)) == metric
    with pytest.raises(kernelfit.InputError, match="mixing"):
        replace(metric, mixing=(1, 2, 3))(X)


@pytest.mark.parametrize(("n_inputs", "noise"), [(2, 0.2), (2, 0.001), (5, 0.02)])
def test_the_curve_has_no_steps(rng, n_inputs, noise):
    scale = 0.08 * n_inputs**2 / 4
    truth, X = surface(rng, n_inputs, scale), rng.random((3000, n_inputs))
    model = kernelfit.solve(
        X, truth(X) + rng.normal(0, noise, 3000), f"matern(length_scale={scale})", noise**2, "neighbours"
    )
    line = np.full((1500, n_inputs), 0.4)
    line[:, 0] = np.linspace(0.3, 0.6, 1500)
    for values in model.predict(line, return_std=True):
        # One changed neighbour would show as a second difference of about the noise over their number.
        assert np.abs(np.diff(values, 2)).max() < 0.001 * max(noise, 0.1)


def test_a_point_in_a_wide_gap_hears_from_both_sides(rng):
    X, across = rng.random((5000, 2)), np.column_stack([np.linspace(0.4, 0.6, 81), np.full(81, 0.5)])
    X = X[np.abs(X[:, 0] - 0.5) > 0.1]
    y, kernel = np.sign(X[:, 0] - 0.5) + rng.normal(0, 0.05, len(X)), kernelfit.kernel("exponential(length_scale=1)")
    mean, covariance, _ = textbook(kernel, X[:1500], y[:1500], np.array([0.0025]), across)
    found, deviation = kernelfit.solve(X, y, kernel, 0.0025, "neighbours").predict(across, return_std=True)
    # From one side alone it would stay near ±1, and step by 2 in the middle.
    assert np.abs(found - mean).max() < 0.25 and np.abs(np.diff(found)).max() < 0.12
    assert deviation[40] == pytest.approx(np.sqrt(covariance[40, 40]), rel=0.15)


def test_leaving_a_row_out_is_predicting_it_from_the_rest(rng):
    X, rows = rng.random((1500, 2)), np.arange(0, 1500, 100)
    kernel, y = kernelfit.kernel("exponential(length_scale=0.1)"), surface(rng, 2, 0.1)(X)
    problem = Problem(kernel, X, y[:, None], np.array([0.01]))
    precision = np.linalg.inv(kernel(X) + 0.01 * np.eye(1500))
    found = planner.condition(problem, "neighbours").held_out(problem, rows, free_constant=False)
    assert_allclose(found.residuals, (precision @ y / precision.diagonal())[rows], atol=0.02)
    assert_allclose(found.variances, 1 / precision.diagonal()[rows], rtol=0.01)


def test_a_point_does_not_depend_on_the_others_that_are_asked_about(rng):
    X, new = rng.random((2000, 3)), np.vstack([rng.random((300, 3)), np.full((1, 3), 1e9)])
    model = kernelfit.solve(X, X.sum(axis=1), "matern(length_scale=0.3)", 0.01, "neighbours")
    together = np.array(model.predict(new, return_std=True))
    assert_allclose(model.predict(new[5:9], return_std=True), together[:, 5:9], rtol=1e-11)
    assert_allclose(together[:, -1], [0, 1], atol=1e-12)


def test_many_copies_of_few_rows(rng):
    X = np.repeat(np.indices((6, 6)).reshape(2, -1).T, 200, axis=0).astype(float)
    y = np.sin(X[:, 0]) + X[:, 1] / 3
    model = kernelfit.solve(X, y + rng.normal(0, 0.1, len(y)), "matern(length_scale=4)", 0.01, "neighbours")
    between = X[::200][:29] + [0, 0.5] * (X[::200][:29, 1:] < 5)
    assert rmse(model.predict(between), np.sin(between[:, 0]) + between[:, 1] / 3) < 0.08
