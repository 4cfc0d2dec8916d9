"""The Gaussian kernel."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels.base import Decay
from kernelfit.kernels.family import Radial


class GaussianBase(Radial, abstract=True):
    """The profile exp(-r2 / 2), which several families apply to features of their own."""

    def profile(self, r2: Array) -> Array:
        return np.exp(r2 * -0.5)

    def slope(self, r2: Array) -> Array:
        return self.profile(r2) * -0.5

    def profile_and_slope(self, r2: Array) -> tuple[Array, Array]:
        values = self.profile(r2)
        return values, values * -0.5

    def closed_form(self) -> Decay:
        return Decay(0.5, of_distance=False)


@dataclass(frozen=True, kw_only=True)
class Gaussian(GaussianBase):
    """k = exp(-r² / (2 ℓ²)), with `length_scale` ℓ.

    Parameters
    ----------
    length_scale, inputs
        As for `Family`. In kernel text, `sigma`, `width` or `gamma` may stand for the length scale.

    Examples
    --------
    >>> from kernelfit.kernels import Gaussian
    >>> Gaussian(length_scale=1)([[0, 0]], [[1, 1]]).round(6).item()
    0.367879
    """

    spellings: ClassVar[Mapping[str, Callable[[float], float]]] = {
        "sigma": lambda sigma: sigma,
        "width": lambda width: width / math.sqrt(2),
        "gamma": lambda gamma: 1 / math.sqrt(2 * gamma),
    }

    def spectrum(self, omega2: Array, n_inputs: int) -> Array:
        return np.asarray((2 * np.pi) ** (n_inputs / 2) * np.exp(-omega2 / 2))
