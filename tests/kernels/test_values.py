import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz
from sklearn.gaussian_process import kernels as peer

import kernelfit
from kernelfit import engines
from kernelfit.kernels import Category, Gaussian, Linear, Matern, Periodic

A = np.repeat(np.arange(4.0), 2).reshape(4, 2)
CYCLE = [1, 0.791397, 0.437643, 0.223130, 0.143748]
REFERENCES = [
    ("gaussian(sigma=1)", A, toeplitz([1, 0.367879, 0.0183156, 0.000123410])),
    ("gaussian(gamma=1)", A, toeplitz([1, 0.135335, 0.000335463, 1.52300e-8])),
    ("matern(nu=1.5, rho=1)", A, toeplitz([1, 0.297821, 0.0439721, 0.00537288])),
    ("matern(nu=1.5, rho=0.816496581)", A, toeplitz([1, 0.199148, 0.0173513, 0.00123410])),
    ("exponential(sigma=0.1)", A, toeplitz([1, 1.95318e-31, 3.81492e-62, 7.45123e-93])),
    ("exponential(gamma=0.1)", A, toeplitz([1, 0.868123, 0.753638, 0.654251])),
    ("linear", A, [[0, 0, 0, 0], [0, 2, 4, 6], [0, 4, 8, 12], [0, 6, 12, 18]]),
    ("linear", A + 1, [[2, 4, 6, 8], [4, 8, 12, 16], [6, 12, 18, 24], [8, 16, 24, 32]]),
    ("polynomial(degree=2, offset=1)", A, [[1, 1, 1, 1], [1, 9, 25, 49], [1, 25, 81, 169], [1, 49, 169, 361]]),
    (
        "0.25 * polynomial(degree=2, offset=2)",
        A + 1,
        [[4, 9, 16, 25], [9, 25, 49, 81], [16, 49, 100, 169], [25, 81, 169, 289]],
    ),
    ("periodic(period=10, length_scale=1)", np.linspace(0, 10, 10)[:, None], toeplitz(CYCLE + CYCLE[::-1])),
]


@pytest.fixture(params=["numpy", "compiled"])
def engine(request):
    return engines.NUMPY if request.param == "numpy" else engines.compiled_engine()


@pytest.mark.parametrize(("text", "points", "expected"), REFERENCES)
def test_reference_values(engine, text, points, expected):
    assert_allclose(engine.block(kernelfit.kernel(text), points, points), expected, rtol=5e-6)


@pytest.mark.parametrize("nu", [0.3, 0.5, 0.999, 1, 1.2, 1.5, 2, 2.5, 3.7, 12, 19.99, 20, 57.5, 200])
def test_matern_matches_mpmath(engine, nu):
    def exact(r):
        z = mpmath.sqrt(2 * mpmath.mpf(nu)) * r
        return (
            float(mpmath.power(2, 1 - mpmath.mpf(nu)) / mpmath.gamma(nu) * z**nu * mpmath.besselk(nu, z)) if r else 1.0
        )

    for distances in ([0, 1e-30, 1e-13], [0, *np.geomspace(1e-8, 12, 30)]):
        with mpmath.workdps(40):
            expected = [exact(r) for r in distances]
        values = engine.block(Matern(nu=nu), np.array(distances)[:, None], np.zeros((1, 1)))
        assert_allclose(values[:, 0], expected, rtol=1e-11)


def test_matern_of_infinite_order_is_the_gaussian(rng):
    X = rng.random((9, 2))
    assert_allclose(Matern(nu=np.inf)(X), peer.RBF()(X), rtol=1e-14)
    assert_allclose(Matern(nu=1e9)(X), peer.RBF()(X), rtol=1e-8)


def test_sums_products_and_a_scale_for_each_input_match_scikit_learn(rng):
    X, Z, scales = rng.random((7, 3)), rng.random((5, 3)), [0.5, 2, 1]
    ours = np.float64(2) * Matern(nu=1.2, length_scale=scales) * (Gaussian() + 3) + Linear()
    theirs = 2 * peer.Matern(scales, nu=1.2) * (peer.RBF() + 3) + peer.DotProduct(0)
    assert_allclose(ours(X, Z), theirs(X, Z), rtol=1e-12)


def test_periodic_sums_over_inputs(rng):
    X = rng.random((20, 2)) * 9
    sines = np.sin(np.pi * (X[:, None] - X) / [2, 3]) ** 2
    assert_allclose(Periodic(period=[2, 3], length_scale=0.7)(X), np.exp(-2 * sines.sum(axis=2) / 0.49), rtol=1e-12)


def test_categories_are_alike_by_their_length_scales():
    between = np.exp(-(1 / 4 + 1 / 9) / 2)
    assert_allclose(Category(levels=2, length_scale=[2, 3])([0, 1, 1])[0], [1, between, between])


@pytest.mark.parametrize("n_inputs", [1, 40])
@pytest.mark.parametrize("text", ["gaussian(length_scale=0.7)", "exponential(length_scale=3)", "periodic(period=7.3)"])
def test_timestamps_lose_no_digits(engine, rng, text, n_inputs):
    X, kernel = rng.integers(0, 64, (30, n_inputs)) / 64, kernelfit.kernel(text)
    assert_allclose(engine.block(kernel, X + 1.7e9, X + 1.7e9), kernel(X), rtol=1e-12)


@pytest.mark.parametrize("text", ["gaussian", "matern", "matern(nu=1.2)", "matern(nu=200)", "exponential"])
def test_far_entries_are_zero(engine, text):
    values = engine.block(kernelfit.kernel(text), np.array([[1e3], [1e9], [1e100]]), np.zeros((1, 1)))
    assert not values.any()
