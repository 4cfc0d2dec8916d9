"""scikit-learn's kernel objects as ours, with the way back from our gradient to theirs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.gaussian_process import kernels as theirs

from kernelfit.arrays import Array
from kernelfit.kernels import Constant, Gaussian, Kernel, Linear, Matern, Periodic, Product, Radial, Sum, learnable
from kernelfit.kernels.parameters import one_or_each


@dataclass(frozen=True, kw_only=True)
class _RationalQuadratic(Radial, abstract=True):
    """k = (1 + r2 / (2 α))^-α."""

    alpha: float = learnable(1.0)

    def profile(self, r2: Array) -> Array:
        return np.exp(-self.alpha * np.log1p(r2 / (2 * self.alpha)))

    def slope(self, r2: Array) -> Array:
        return -self.profile(r2) / (2 + r2 / self.alpha)


class Translation(NamedTuple):
    """Each entry of `theta` has a place in our gradient, and a factor. Negative places are the white terms."""

    kernel: Kernel
    whites: list[float]
    places: list[int]
    factors: list[float]

    def gradient(self, by_parameters: Array, by_noise: float) -> Array:
        by_all = np.append(by_parameters, by_noise * np.array(self.whites[::-1]))
        return np.asarray(by_all[self.places] * self.factors)


def translated(kernel: Any, n_inputs: int) -> Translation | None:
    """None for a class of the user's own, for white noise within a product, and for what else we have no form of."""
    whites: list[float] = []
    places: list[tuple[int, float]] = []
    n_values = 0

    def leaf(given: Any) -> Kernel:
        nonlocal n_values
        ours, own = _leaf(given, n_inputs)
        for each in (each for each in given.hyperparameters if not each.fixed):
            first, factor = own[each.name]
            places.extend((n_values + first + step, factor) for step in range(each.n_elements))
        n_values += ours.n_all_values
        return ours

    def whole(given: Any, is_term: bool) -> Kernel | None:
        kind = type(given)
        if kind is theirs.Sum:
            terms = tuple(filter(None, [whole(given.k1, is_term), whole(given.k2, is_term)]))
            return Sum(terms) if len(terms) > 1 else next(iter(terms), None)
        if kind is theirs.Product:
            return Product(tuple(filter(None, [whole(given.k1, False), whole(given.k2, False)])))
        if kind is theirs.WhiteKernel and is_term:
            whites.append(float(given.noise_level))
            places.extend([] if given.hyperparameter_noise_level.fixed else [(-len(whites), 1.0)])
            return None
        return leaf(given)

    try:
        ours = whole(kernel, is_term=True)
    except (NotImplementedError, ValueError, TypeError):
        return None
    if ours is None or ours.is_constant:
        return None
    return Translation(ours.freed(), whites, [place for place, _ in places], [factor for _, factor in places])


def _leaf(given: Any, n_inputs: int) -> tuple[Kernel, dict[str, tuple[int, float]]]:
    """With where each hyperparameter starts among its values, and the factor on that gradient."""
    kind, first = type(given), (0, 1.0)
    if kind is theirs.ConstantKernel:
        return Constant(float(given.constant_value)), {"constant_value": first}
    if kind is theirs.DotProduct:
        return Sum((Constant(float(given.sigma_0) ** 2), Linear())), {"sigma_0": (0, 2.0)}
    if kind is theirs.ExpSineSquared and n_inputs == 1:
        cycle = Periodic(length_scale=float(given.length_scale), period=float(given.periodicity))
        return cycle, {"length_scale": first, "periodicity": (1, 1.0)}
    if kind is theirs.RationalQuadratic:
        mixture = _RationalQuadratic(length_scale=float(given.length_scale), alpha=float(given.alpha))
        return mixture, {"length_scale": first, "alpha": (1, 1.0)}
    if kind in (theirs.RBF, theirs.Matern) and np.size(given.length_scale) in (1, n_inputs):
        scales = one_or_each(np.ravel(given.length_scale))
        family = Gaussian(length_scale=scales) if kind is theirs.RBF else Matern(nu=given.nu, length_scale=scales)
        return family, {"length_scale": first}
    raise NotImplementedError
