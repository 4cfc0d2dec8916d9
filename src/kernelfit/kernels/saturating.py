"""Inputs that are bent toward a limit, so that a line in them approaches a plateau."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column, spans_of
from kernelfit.kernels import priors
from kernelfit.kernels.named import positive, real
from kernelfit.kernels.parameters import PerInput, each, learnable, one_or_each, setting
from kernelfit.kernels.transformed import Transformed

# These keep results finite: at a pole and beyond it, and far before the start of a relaxation.
_NEAREST, _MOST_LIFETIMES = 1e-6, 100.0


class Saturating(Transformed, abstract=True):
    """A subclass has the field `low`, from which the input is measured, and one for the scale on which it bends."""

    low: PerInput
    _scale_name: ClassVar[str]
    _typical_share: ClassVar[float]  # Learning starts with the scale at this share of the range.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(self._scale_name, positive(self._scale_name, getattr(self, self._scale_name)))
        self._set("low", real("low", self.low))

    @property
    def learns_plateau(self) -> bool:
        return not self.is_stated(self._scale_name)

    def typical(self, active: Sequence[Column], stretch: float) -> dict[str, Any]:
        lows = [column.low for column in active]
        return {self._scale_name: one_or_each(self._typical_share * spans_of(active)), "low": one_or_each(lows)}

    def finest_scales(self, longest: Array) -> Array:
        scales, active = longest.copy(), self.columns(len(longest))
        scales[active] = np.minimum(scales[active], each(getattr(self, self._scale_name)))
        return scales


@dataclass(frozen=True, kw_only=True)
class Reciprocal(Saturating):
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

    _scale_name, _typical_share = "distance", 0.2

    def transform(self, active: Array) -> Array:
        return 1 / np.maximum(1 + (active - each(self.low, 0.0)) / each(self.distance), _NEAREST)


@dataclass(frozen=True, kw_only=True)
class Relaxation(Saturating):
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

    _scale_name, _typical_share = "lifetime", 0.3

    def transform(self, active: Array) -> Array:
        return np.exp(np.minimum((each(self.low, 0.0) - active) / each(self.lifetime), _MOST_LIFETIMES))
