import numpy as np
import pytest
from support import rmse

import kernelfit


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


def test_noise_that_varies_is_kept_at_scale(rng):
    x = rng.random(30_000)
    model = kernelfit.fit(x, np.sin(9 * x) + rng.normal(0, 0.1 + 0.2 * x))
    assert model.predict([0.1, 0.9], return_std=True, noise=True)[1] == pytest.approx([0.12, 0.28], rel=0.12)
