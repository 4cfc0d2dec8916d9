"""The adaptive kernel and its filter, against quadrature and the textbook's formulas."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from support import assert_close, dataset, textbook

import kernelfit
from kernelfit import InputError
from kernelfit.gp.binning import binned
from kernelfit.gp.diffusion import Series
from kernelfit.gp.learning import space_for
from kernelfit.gp.objective import Objective
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Adaptive
from kernelfit.likelihoods import GaussianNoise
from kernelfit.likelihoods.profile import NoiseProfile
from kernelfit.solvers import filtering, planner, wiener_loops
from kernelfit.solvers.interface import Problem

KERNEL = Adaptive(
    knots=(2, 3.1, 3.2, 5, 7), value=(0, 9, 0, 0.1), slope=(4, 0, 50, 1), curvature=(100, 0, 3, 900), start=(1, 2, 3)
)


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr(filtering, "STRETCH", 13)


@pytest.mark.parametrize(("s", "t"), [(2.5, 2.5), (3.15, 6.0), (6.9, 4.0), (0.0, 9.0)])
def test_the_kernel_is_the_integral_of_its_greens_functions(s, t):
    a, b, *knots = ((np.clip([s, t, *KERNEL.knots], 2, 7) - 2) / 5).tolist()
    expected = 0.0
    for power, rates in enumerate([KERNEL.value, KERNEL.slope, KERNEL.curvature]):
        expected += KERNEL.start[power] * (a * b) ** power / math.factorial(power) ** 2
        for low, high, rate in zip(knots, knots[1:], rates, strict=False):
            if low < (high := min(high, a, b)):
                integral = quad(lambda u, power=power: ((a - u) * (b - u)) ** power, low, high)[0]
                expected += rate * integral / math.factorial(power) ** 2
    assert KERNEL([s], [t]).item() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_the_filter_gives_the_textbook_answer(seed):
    rng = np.random.default_rng(seed)
    x = np.append(rng.uniform(1.5, 7.5, 56), [3.1, 3.1, 5, 2])[:, None]
    y, noise, new = rng.normal(size=60), rng.uniform(0.01, 0.3, 60), np.append(rng.uniform(1, 8, 9), [3.1, 5])[:, None]
    problem = Problem(KERNEL, x, y[:, None], noise)
    posterior, (mean, covariance, likelihood) = planner.condition(problem), textbook(KERNEL, x, y, noise, new)
    assert posterior.solver == "wiener" and posterior.diagnostics().residual < 1e-12
    assert_close(posterior.mean(new)[:, 0], mean, 1e-10)
    assert_close(posterior.variance(new), covariance.diagonal(), 1e-10)
    assert_close(posterior.covariance(new, new), covariance, 1e-10)
    terms, inverse = posterior.likelihood_terms(), np.linalg.inv(KERNEL(x) + np.diag(noise))
    assert -(terms.quadratic.item() + terms.log_determinant + 60 * np.log(2 * np.pi)) / 2 == pytest.approx(likelihood)
    coefficients, precisions = posterior.leave_one_out(problem, np.arange(60))
    assert_close(coefficients[:, 0], inverse @ y, 1e-10)
    assert_close(precisions, inverse.diagonal(), 1e-10)


def test_the_gradient_for_the_noise_is_the_dense_one(rng):
    data = dataset(rng.uniform(2, 7, 30)[rng.integers(0, 30, 60)], rng.normal(size=60))
    space = space_for(ModelSpec(KERNEL, GaussianNoise(profile=NoiseProfile.flat(data, 3))), data)
    found, expected = (Objective(space, data, solver)(space.centre + 0.3) for solver in ("wiener", "dense"))
    assert found.value == pytest.approx(expected.value)
    assert_allclose(found.gradient, expected.gradient, atol=1e-7)


def test_python_and_compiled_loops_agree_to_the_last_bit(rng, monkeypatch):
    problem, answers = Problem(KERNEL, rng.uniform(2, 7, (40, 1)), rng.normal(size=(40, 2)), np.array([0.1])), []
    monkeypatch.setattr(wiener_loops, "_PASSED_ROWS", 0)
    for is_compiled in (True, False):
        monkeypatch.setattr(wiener_loops, "installed", lambda _, is_compiled=is_compiled: is_compiled)
        answers.append(planner.condition(replace(problem)).covariance(problem.inputs, problem.inputs))
    assert_array_equal(*answers)


def test_its_text_reads_back_and_bad_pieces_are_refused():
    assert kernelfit.kernel(str(KERNEL)) == KERNEL and f"{KERNEL:.3g}" == "adaptive(4 pieces)"
    for text in ("adaptive(knots=[1, 0])", "adaptive(knots=[0, 1, 2], value=[1, 2, 3])", "adaptive(slope=-1)"):
        with pytest.raises(InputError, match="ascending knots"):
            kernelfit.kernel(text)
    with pytest.raises(InputError, match="one input"):
        kernelfit.fit(np.eye(9), np.arange(9), "adaptive")


def test_binning_keeps_the_rows_of_a_narrow_line_and_of_a_jump(rng):
    x = np.arange(200_000.0)
    y = np.sin(x / 30_000) + 3 * (np.abs(x - 70_001) < 2) + 2 * (x > 150_015) + rng.normal(0, 0.1, len(x))
    short = binned(Series(x, y, np.ones(len(x))))
    assert len(short.x) < 8000 and short.scale == pytest.approx(0.01, rel=0.05)
    assert {70_000, 70_001, 70_002, 150_015, 150_016} <= set(short.x)
    assert (short.y / short.noise).sum() == pytest.approx(y.sum())
