import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import cho_factor, cho_solve
from support import assert_close

import kernelfit
from kernelfit.solvers import lapack, refinement

ROWS = 1200


@pytest.fixture(autouse=True)
def small_tables_pay(monkeypatch):
    monkeypatch.setattr(refinement, "_PAYING", 1)


@pytest.mark.parametrize(
    ("text", "ridge", "way"),
    [
        ("gaussian(gamma=0.5)", 0.01, "pivoted columns"),
        ("1e40 * polynomial(degree=3)", 1e39, "pivoted columns"),
        ("gaussian(gamma=40)", 0.01, "float32"),
        ("1e-50 * matern(nu=1.5, length_scale=0.001)", 1e-52, "float32"),
        ("exponential", 1e-6, None),
        ("gaussian(gamma=40)", 1e-9, None),
    ],
)
def test_the_coefficients_are_those_of_the_plain_factor(rng, text, ridge, way):
    X, y = rng.random((ROWS, 3)), rng.normal(size=ROWS)
    model, matrix = kernelfit.solve(X, y, text, ridge, "dense"), kernelfit.kernel(text)(X) + ridge * np.eye(ROWS)
    assert_close(model.coefficients, cho_solve(cho_factor(matrix), y), 1e-9 if way else 1e-4)
    notes = " ".join(model.diagnostics.notes)
    assert way in notes if way else not notes


def test_the_full_factor_waits_until_it_is_needed(rng, monkeypatch, tmp_path):
    X, y, sizes, factorise = rng.random((ROWS, 3)), rng.normal(size=ROWS), [], lapack.factorise
    monkeypatch.setattr(lapack, "factorise", lambda matrix: sizes.append(len(matrix)) or factorise(matrix))
    model = kernelfit.solve(X, y, "gaussian(gamma=40)", 0.01, "dense")
    model.save(tmp_path / "a.kfit")
    loaded = kernelfit.load(tmp_path / "a.kfit")
    assert_array_equal(loaded.predict(X[:5]), model.predict(X[:5]))
    assert ROWS not in sizes
    matrix = model.kernel(X) + 0.01 * np.eye(ROWS)
    expected = -(y @ np.linalg.solve(matrix, y) + np.linalg.slogdet(2 * np.pi * matrix)[1]) / 2
    across = model.kernel(X, X[:5])
    for each in (model, loaded):
        assert each.log_likelihood == pytest.approx(expected, rel=1e-9)
        assert_allclose(each.predict(X[:5], True)[1] ** 2, 1 - (across * np.linalg.solve(matrix, across)).sum(axis=0))


def test_a_refinement_that_stalls_gives_way_to_the_plain_factor(rng, monkeypatch):
    monkeypatch.setattr(refinement, "_MOST_STEPS", 1)
    X, y = rng.random((ROWS, 3)), rng.normal(size=ROWS)
    diagnostics = kernelfit.solve(X, y, "gaussian(gamma=40)", 0.01, "dense").diagnostics
    assert diagnostics.residual < 1e-11 and not diagnostics.notes
