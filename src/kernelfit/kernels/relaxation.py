"""An input as the share of a first-order process that is still to come."""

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

# Learning starts from a lifetime of this share of the range.
_TYPICAL_SHARE = 0.3
# Keeps the result finite, far before the start.
_MOST_LIFETIMES = 100.0


@dataclass(frozen=True, kw_only=True)
class Relaxation(Transformed):
    """The inner kernel on exp(-(x - `low`) / `lifetime`). A line in that is an exponential approach to a plateau.

    Parameters
    ----------
    lifetime : float or sequence of float, optional
        `fit` learns it if it is left out, and elsewhere it is 1.
    low : float or sequence of float, optional
        `fit` takes the lowest value of the input, and elsewhere it is 0.
    inner, inputs
        As for `Transformed`.

    Examples
    --------
    >>> kernelfit.kernel("relaxation(linear, lifetime=2)")([0], [2]).round(3).item()
    0.368
    """

    lifetime: PerInput = learnable(prior=priors.LENGTH_SCALE)
    low: PerInput = setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("lifetime", positive("lifetime", self.lifetime))
        self._set("low", real("low", self.low))

    def transform(self, active: Array) -> Array:
        return np.exp(np.minimum((each(self.low, 0.0) - active) / each(self.lifetime), _MOST_LIFETIMES))

    def typical(self, active: Sequence[Column], stretch: float) -> dict[str, Any]:
        lows = [column.low for column in active]
        return {"lifetime": one_or_each(_TYPICAL_SHARE * spans_of(active)), "low": one_or_each(lows)}

    def finest_scales(self, longest: Array) -> Array:
        scales, active = longest.copy(), self.columns(len(longest))
        scales[active] = np.minimum(scales[active], each(self.lifetime))
        return scales
