"""An input as its reciprocal, about a pole below its range."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column, spans_of
from kernelfit.kernels import priors
from kernelfit.kernels.named import positive, real
from kernelfit.kernels.parameters import PerInput, each, learnable, one_or_each, setting
from kernelfit.kernels.transformed import Transformed

# Learning starts with the pole this share of the range away.
_TYPICAL_SHARE = 0.2
# Keeps the result finite at the pole and beyond it.
_NEAREST = 1e-6


@dataclass(frozen=True, kw_only=True)
class Reciprocal(Transformed):
    """The inner kernel on 1 / (1 + (x - `low`) / `distance`), whose pole lies that distance below `low`.

    A line in that is Langmuir's or Michaelis and Menten's saturation and, for the log of a rate, Arrhenius's law.

    Parameters
    ----------
    distance : float or sequence of float, optional
        `fit` learns it if it is left out, and elsewhere it is 1.
    low : float or sequence of float, optional
        `fit` takes the lowest value of the input, and elsewhere it is 0.
    inner, inputs
        As for `Transformed`.

    Examples
    --------
    >>> kernelfit.kernel("reciprocal(linear, distance=2)")([0], [6]).item()
    0.25
    """

    distance: PerInput = learnable(prior=priors.LENGTH_SCALE)
    low: PerInput = setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("distance", positive("distance", self.distance))
        self._set("low", real("low", self.low))

    def transform(self, active: Array) -> Array:
        return 1 / np.maximum(1 + (active - each(self.low, 0.0)) / each(self.distance), _NEAREST)

    def typical(self, active: Sequence[Column], stretch: float) -> dict[str, Any]:
        lows = [column.low for column in active]
        return {"distance": one_or_each(_TYPICAL_SHARE * spans_of(active)), "low": one_or_each(lows)}

    def finest_scales(self, longest: Array) -> Array:
        scales, active = longest.copy(), self.columns(len(longest))
        scales[active] = np.minimum(scales[active], each(self.distance))
        return scales
