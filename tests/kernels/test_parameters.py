import ast
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from support import ROOT, dataset

import kernelfit
from kernelfit import InputError, kernels
from kernelfit.gp.learning import space_for
from kernelfit.gp.objective import Objective
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Constraint, Kernel, Matern, Radial, Transformed, Warp, learnable
from kernelfit.kernels.named import NAMES
from kernelfit.likelihoods import GaussianNoise

pytestmark = pytest.mark.usefixtures("own_classes")


@pytest.mark.parametrize("constraint", [Constraint(), Constraint(0), Constraint(high=3), Constraint(-1, 2)])
def test_constraints_map_onto_the_line_and_back(rng, constraint):
    free = np.sort(rng.normal(0, 3, 50))
    values = constraint.constrained(free)
    assert (np.diff([constraint.low, *values, constraint.high]) > 0).all()
    assert_allclose(constraint.unconstrained(values), free, atol=1e-9)


def test_a_shape_is_learned_unless_it_is_stated(rng):
    @dataclass(frozen=True, kw_only=True)
    class Rational(Radial):
        alpha: float = 1.0

        def profile(self, r2):
            return (1 + r2 / (2 * self.alpha)) ** -self.alpha

    x = np.sort(rng.random(200))
    learned = {}
    for alpha in (0.05, 50):
        y = rng.multivariate_normal(np.zeros(200), Rational(alpha=alpha, length_scale=0.03)(x) + 1e-4 * np.eye(200))
        learned[alpha] = kernelfit.fit(x, y, "rational").kernel.alpha
    assert learned[0.05] < 0.7 and learned[50] > 3
    assert kernelfit.fit(x, y, Rational(alpha=1.0)).kernel.alpha == 1


def test_a_shape_at_the_end_of_its_valid_range_does_not_stop_learning(rng):
    @dataclass(frozen=True, kw_only=True)
    class Stable(Radial):
        power: float = 1.9

        def profile(self, r2):
            return np.exp(-(r2 ** (self.power / 2)))

    x = rng.uniform(0, 10, 60)
    y = np.sin(x) + rng.normal(0, 0.01, 60)
    assert kernelfit.fit(x, y, Stable()).log_likelihood > kernelfit.fit(x, y, Stable(power=1.95)).log_likelihood


def test_a_learned_kernel_is_kept_when_it_is_passed_back(rng):
    x = rng.random(40)
    first = kernelfit.fit(x, np.sin(5 * x) + rng.normal(0, 0.1, 40), "matern")
    assert kernelfit.fit(x, np.sin(20 * x), first.kernel).kernel == first.kernel


def test_a_warp_is_the_inner_kernel_on_the_logarithm(rng):
    x, span = rng.uniform(1, 100, 20), 99
    warp = Warp(Matern(nu=1.5, length_scale=30), strength=np.log(100), low=1, span=span)
    assert_allclose(warp(x), warp.inner(span * np.log(x) / np.log(100)), rtol=1e-10)
    assert kernelfit.kernel(str(warp)) == warp


def test_a_stated_warp_is_learned_and_shown(rng):
    x = rng.uniform(1, 1000, 150)
    model = kernelfit.fit(x, np.sin(3 * np.log(x)) + rng.normal(0, 0.02, 150), "warp(gaussian)", bounds=(None, None))
    assert model.kernel.strength == pytest.approx(np.log(x.max() / x.min()), rel=0.3)
    assert_allclose(model.leader.level + model.kernel(x) @ model.coefficients, model.predict(x), atol=1e-6)


def test_a_users_class_with_one_of_our_names_changes_no_saved_model(rng, tmp_path):
    x = rng.random(20)
    model = kernelfit.solve(x, np.sin(5 * x), "gaussian(length_scale=0.3)", 0.01)
    model.save(tmp_path / "ours.kfit")

    class Gaussian(Radial):
        def profile(self, r2):
            return 1 / (1 + r2)

    own = kernelfit.solve(x, np.sin(5 * x), Gaussian(length_scale=0.3), 0.01)
    own.save(tmp_path / "own.kfit")
    assert_array_equal(kernelfit.load(tmp_path / "ours.kfit").predict(x), model.predict(x))
    assert_array_equal(kernelfit.load(tmp_path / "own.kfit").predict(x), own.predict(x))

    class Gaussian(Radial):
        def profile(self, r2):
            return np.exp(-r2)

    with pytest.raises(InputError, match="your own Gaussian"):
        kernelfit.load(tmp_path / "own.kfit")


def test_no_other_layer_asks_for_a_kernels_class():
    classes = {name for name, kind in vars(kernels).items() if isinstance(kind, type) and issubclass(kind, Kernel)}
    classes = classes - {"Kernel"} | {"Sum", "Product"}
    asked = []
    for path in (ROOT / "src/kernelfit").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.MatchClass):
                asked.append((path.parent.name, ast.unparse(node.cls)))
            elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
                asked += [(path.parent.name, name) for name in ast.unparse(node.args[1]).split(" | ")]
    assert {package for package, name in asked if name in classes} <= {"kernels"}
    assert ("kernels", "Kernel") in asked


def test_a_rough_profile_without_a_slope_is_learned_as_the_built_in_one_is(rng):
    class Rough(Radial):
        def profile(self, r2):
            return np.exp(-np.sqrt(r2))

    X = rng.random((80, 2))
    y = np.sin(6 * X[:, 0]) + rng.normal(0, 0.1, 80)
    own, ours = (kernelfit.fit(X, y, kernel).kernel.length_scale for kernel in (Rough(), "exponential"))
    assert_allclose(own, ours, rtol=1e-3)


@pytest.fixture
def power():
    @dataclass(frozen=True, kw_only=True)
    class Power(Transformed):
        exponent: float = learnable(constraint=Constraint(0, 1))

        def transform(self, active):
            return active**self.exponent

    return Power


@pytest.mark.parametrize("text", ["power(gaussian, inputs=1)", "warp(power(matern)) + linear", "power(power(matern))"])
def test_a_transform_without_derivatives_has_the_gradient_of_finite_differences(rng, power, text):
    X = rng.uniform(1, 100, (30, 2))
    data = dataset(X, np.sin(np.sqrt(X[:, 0])) + rng.normal(0, 0.1, 30))
    kernel = kernelfit.kernel(text).map_leaves(lambda leaf: leaf.with_values(**dict.fromkeys(leaf.choices, 1.5)))
    space = space_for(ModelSpec(kernel.suited_to(data.columns), GaussianNoise()), data)
    objective, start = Objective(space, data), space.centre + 0.1
    assert_allclose(objective(start).gradient, approx_fprime(start, lambda at: objective(at).value, 1e-6), atol=2e-3)


def test_a_transform_may_change_the_range_and_leaves_other_inputs_alone(rng, power):
    X = np.column_stack([10 ** rng.uniform(0, 6, 100), rng.uniform(-1, 1, 100)])
    y = np.sin(X[:, 0] ** 0.2) + X[:, 1] + rng.normal(0, 0.02, 100)
    assert kernelfit.fit(X, y, "power(gaussian, exponent=0.2, inputs=1)").cv.r2 > 0.99


def test_a_value_outside_its_constraint_is_refused(power):
    with pytest.raises(InputError, match="exponent must be a number between 0 and 1, not 2"):
        kernelfit.fit([1, 2, 3, 4], [1, 2, 3, 5], "power(gaussian, exponent=2)")


def test_a_field_may_not_hide_a_method():
    with pytest.raises(InputError, match="cannot have a field called slope"):

        class Tilted(Radial):
            slope: float = 1.0


def test_a_file_whose_class_is_missing_says_so(power, tmp_path):
    kernelfit.solve([1, 2], [1, 2], "power(gaussian, exponent=0.5)", 0.1).save(tmp_path / "a.kfit")
    del NAMES["power"]
    with pytest.raises(InputError, match=r"a\.kfit uses power.*Import the class"):
        kernelfit.load(tmp_path / "a.kfit")
