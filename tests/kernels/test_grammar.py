import numpy as np
import pytest

import kernelfit
from kernelfit import InputError
from kernelfit.kernels import Exponential, Gaussian, Linear, Matern, Periodic, Polynomial


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("matern(nu=1.5, length_scale=1)", Matern(nu=1.5, length_scale=1)),
        ("RBF", Gaussian()),
        ("Matern(nu=3/2, rho=[3, 0.1])", Matern(nu=1.5, length_scale=np.array([3, 0.1]))),
        ("matern(nu=inf)", Matern(nu=np.inf)),
        ("ｇａｕｓｓｉａｎ（gamma＝２）", Gaussian(length_scale=0.5)),
        ("2 * linear + periodic(period=12) * gaussian", 2 * Linear() + Periodic(period=12) * Gaussian()),
        ("(linear + 1) * 2 * gaussian * 3", 6 * ((Linear() + 1) * Gaussian())),
    ],
)
def test_text_gives_the_kernel(text, expected):
    assert kernelfit.kernel(text) == expected


def random_kernel(rng, depth):
    if depth:
        left, right = random_kernel(rng, depth - 1), random_kernel(rng, rng.integers(depth))
        return [left + right, left * right, rng.lognormal(0, 9) * left][rng.integers(3)]
    scale = [None, rng.lognormal(0, 20), tuple(rng.random(2)), [0.5]][rng.integers(4)]
    families = [
        Gaussian(length_scale=scale, inputs=(1, 3)),
        Matern(nu=rng.lognormal(), length_scale=scale),
        Periodic(period=scale),
        Linear(center=rng.normal()),
        Polynomial(degree=3, offset=0),
        Exponential(length_scale=scale),
    ]
    return families[rng.integers(6)]


def test_text_parses_back_to_an_equal_kernel(rng):
    for _ in range(200):
        kernel = random_kernel(rng, rng.integers(4))
        assert kernelfit.kernel(str(kernel)) == kernel


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gausian", "Did you mean 'gaussian'"),
        ("gaussian(widht=1)", "Did you mean 'width'"),
        ("gaussian(width=0)", "width must be a positive number, not 0"),
        ("gaussian(width=1, gamma=2)", "twice"),
        ("gaussian(0.1)", "Name each parameter"),
        ("matern(nu=-1)", "nu must be a positive"),
        ("matern(nu=[1, 2])", "nu must be a positive"),
        ("polynomial(degree=2.5)", "whole number"),
        ("-2 * linear", "amplitude"),
        ("gaussian +", "Cannot read"),
        ("", "Cannot read"),
        ("__import__('os').getcwd()", "Cannot read"),
        ("(" * 500 + "linear" + ")" * 500, "Cannot read"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError, match=message):
        kernelfit.kernel(text)


def test_lists_must_match_the_inputs():
    with pytest.raises(InputError, match="2 values of length_scale for 3 inputs"):
        Gaussian(length_scale=[1, 2])(np.ones((4, 3)))
