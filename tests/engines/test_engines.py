"""One set of checks for every kernel, on both engines, with tiles small enough to have edges."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import Cauchy, assert_close

import kernelfit
from kernelfit import InputError, engines
from kernelfit.kernels import Gaussian, Matern, Radial

TEXTS = [
    "gaussian(length_scale=SCALES)",
    "matern(nu=0.7, length_scale=SCALES)",
    "matern(nu=1.5, length_scale=0.8)",
    "matern(nu=2.5, length_scale=SCALES)",
    "matern(nu=3.7)",
    "matern(nu=40)",
    "exponential(length_scale=SCALES)",
    "periodic(period=SCALES, length_scale=2)",
    "periodic(period=0.9, length_scale=SCALES)",
    "linear(length_scale=SCALES, center=0.4)",
    "polynomial(degree=3, offset=0.5, length_scale=3)",
    "cauchy(length_scale=SCALES)",
    "warp(matern(nu=1.5) + linear, strength=SCALES, low=0.1, span=0.8)",
    "gaussian + 0.5 * warp(warp(cauchy, strength=-2), strength=1, inputs=1)",
    "2 * linear + 0.5 * periodic * gaussian(inputs=1) * (1 + 3 * matern)",
]


@pytest.fixture(params=["numpy", "compiled"])
def engine(request):
    return replace(
        engines.NUMPY if request.param == "numpy" else engines.compiled_engine(), tile_rows=5, tile_columns=7
    )


@pytest.fixture(params=[1, 2, 5, 30])
def X(request, rng):
    return rng.random((17, request.param))


@pytest.fixture(params=TEXTS)
def kernel(request, X):
    return kernelfit.kernel(request.param.replace("SCALES", str(np.linspace(0.7, 2, X.shape[1]).tolist())))


def test_blocks_products_and_diagonals_agree(engine, kernel, X, rng):
    matrix = engine.block(kernel, X, X)
    assert_close(matrix, kernel(X), 1e-12)
    assert_close(matrix, matrix.T, 1e-12)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-12 * matrix.trace()
    assert_allclose(kernel.diagonal(X), matrix.diagonal(), rtol=1e-12)
    assert_close(np.tril(engine.gram(kernel, X).lower()), np.tril(matrix), 1e-12)
    for vectors in (rng.random((17, 2)), rng.random((17, 6))):
        assert_close(engine.product(kernel, X[:9], X, vectors), matrix[:9] @ vectors, 1e-12)


def test_gradients_match_finite_differences(engine, kernel, X, rng):
    weights = rng.normal(size=(17, 17))
    weights += weights.T
    kernel = kernel.freed()
    gradient = engine.gram(kernel, X).contract(np.tril(weights) + np.triu(np.full((17, 17), 9.0), 1))
    size = len(gradient.parameters)

    def moved(steps):
        return reduce(lambda each, place: each.nudged(place, steps[place]), range(size), kernel)

    assert size == len(kernel.free_places())
    for by_parameters, by_inputs in [(rng.normal(size=size), 0 * X), (np.zeros(size), rng.normal(size=X.shape))]:
        ends = [moved(h * by_parameters)(X + h * by_inputs) for h in (1e-6, -1e-6)]
        expected = (weights * (ends[0] - ends[1])).sum() / 4e-6
        found = gradient.parameters @ by_parameters + (gradient.inputs * by_inputs).sum()
        assert found == pytest.approx(expected, rel=2e-5, abs=1e-7)


def test_threaded_work_matches_the_formula(rng):
    X, vectors = rng.random((2500, 3)), rng.random((2500, 1))
    expected = 1 / (1 + np.square(X[:, None] - X).sum(axis=2))
    for engine in (engines.NUMPY, engines.compiled_engine()):
        assert np.abs(engine.block(Cauchy(), X, X) - expected).max() < 1e-13
        assert_allclose(engine.product(Cauchy(), X, X, vectors), expected @ vectors, rtol=1e-12)


def test_a_profile_with_a_kink_is_still_exact(rng):
    @dataclass(frozen=True, kw_only=True)
    class Tent(Radial):
        def profile(self, r2):
            return np.maximum(1 - np.sqrt(r2) / 0.77, 0)

    x = rng.random((400, 1))
    assert_allclose(engines.compiled_engine().block(Tent(), x, x), np.maximum(1 - abs(x - x.T) / 0.77, 0), atol=1e-13)


def test_small_work_never_waits_for_the_compiler_and_large_work_is_compiled():
    assert engines.engine_for(Matern(nu=1.2), 200**2).name == "numpy"
    assert engines.engine_for(Gaussian(), 8000**2).name == engines.engine_for(Cauchy(), 2000**2).name == "compiled"


def test_a_matrix_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match=r"3,000,000 × 3,000,000 matrix needs 72,000\.0 GB"):
        Gaussian()(np.zeros(3_000_000))
