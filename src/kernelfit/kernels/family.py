"""A kernel family is a scalar profile of a metric between features of the inputs.

Length scales are shared here, so a family states only its mathematics. Engines see features and profiles, never
parameters.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column, spans_of
from kernelfit.kernels import priors
from kernelfit.kernels.base import Lister, Part, Reads, Result, SpectralTerm, Visitor
from kernelfit.kernels.named import Named, positive
from kernelfit.kernels.parameters import PerInput, Role, each, learnable, one_or_each
from kernelfit.words import Words

# The length scale with which learning starts, as a share of the input's range.
_TYPICAL_SHARE = 0.4


def fold(gradient: Array, value: PerInput) -> Array:
    """The gradient for each input, summed if the inputs share one value."""
    return gradient if len(each(value)) > 1 else gradient.sum(keepdims=True)


def typical_scales(active: Sequence[Column], stretch: float) -> PerInput:
    # Distances grow with the number of inputs that vary, and length scales must keep up.
    n_varying = max(sum(column.span > 0 for column in active), 1)
    return one_or_each(_TYPICAL_SHARE * (spans_of(active) * stretch * np.sqrt(n_varying)))


@dataclass(frozen=True, kw_only=True)
class Family(Named, abstract=True):
    """The base of all families. To write your own, derive from `Radial` or `Dot`.

    Parameters
    ----------
    length_scale : float or sequence of float, optional
        Divides the inputs: one number, or one for each. `fit` learns it if it is left out, and elsewhere it is 1.
    inputs : sequence of int, optional
        Which inputs the kernel reads, counted from 1. By default all.

    Examples
    --------
    >>> from kernelfit.kernels import Linear
    >>> Linear(length_scale=2, inputs=[2])([[9, 4]]).item()
    4.0
    """

    length_scale: PerInput = learnable(prior=priors.LENGTH_SCALE)

    reads: ClassVar[Reads] = "numbers"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("length_scale", positive("length_scale", self.length_scale))

    @abstractmethod
    def profile(self, metric: Array, /) -> Array:
        """The kernel's value."""

    @abstractmethod
    def slope(self, metric: Array, /) -> Array:
        """The derivative of the profile with respect to the metric."""

    def profile_and_slope(self, metric: Array, /) -> tuple[Array, Array]:
        """Both at once. Override it where they share work."""
        return self.profile(metric), self.slope(metric)

    @abstractmethod
    def features(self, active: Array, origin: Array) -> Array:
        """The rows between which the metric is taken. `origin` is any point near the data."""

    def pull_back(self, active: Array, origin: Array, features: Array, gradient: Array) -> tuple[Array, Array]:
        """Turn a gradient for the features into those for the parameters and for the active inputs.

        It may stop short of the last parameters. Engines differentiate those numerically.
        """
        by_scale = -np.einsum("ij,ij->j", gradient, features)
        return fold(by_scale, self.length_scale), gradient / each(self.length_scale)

    def accept(self, visitor: Visitor[Result]) -> Result:
        return visitor.family(self)

    def at_unit_scale(self) -> Self:
        """This kernel less all that only makes features, so that equal profiles compare equal."""
        return replace(self, length_scale=None, inputs=None)

    def typical(self, active: Sequence[Column], stretch: float) -> dict[str, Any]:
        return {"length_scale": typical_scales(active, stretch)}

    def label(self, words: Words) -> str:
        marks = [f"{value:g}" for name in self.choices if (value := getattr(self, name))]
        return f"{self.title(words)}({', '.join(marks)})" if marks else self.title(words)

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        whole = "curve" if len(columns) == 1 else "surface"
        return words(f"shape_{whole if part == 'whole' else part}")

    def for_each_input(self, value: PerInput, n_inputs: int, default: float = 1.0) -> dict[int, float]:
        """A value by the position of each active input."""
        columns = self.columns(n_inputs)
        return dict(zip(columns, np.broadcast_to(each(value, default), len(columns)).tolist(), strict=True))


@dataclass(frozen=True, kw_only=True)
class Radial(Family, abstract=True):
    """A profile of r2, the squared distance in length scales.

    A new radial kernel needs only `profile`. Its float fields are parameters, which `fit` learns unless they are
    given. Stating `slope` as well makes the gradient for its length scales exact.

    Parameters
    ----------
    length_scale, inputs
        As for `Family`.

    Examples
    --------
    >>> from kernelfit.kernels import Radial
    >>> class Lorentzian(Radial):
    ...     def profile(self, r2):
    ...         return 1 / (1 + r2)
    >>> kernelfit.kernel("lorentzian(length_scale=2)")([0], [2]).item()
    0.5
    """

    length_scale: PerInput = learnable(prior=priors.LENGTH_SCALE, role=Role.DISTANCE)

    is_radial = True

    def slope(self, r2: Array, /) -> Array:
        step = 1e-5 * r2 + 1e-30
        slope = (self.profile(r2 + step) - self.profile(np.maximum(r2 - step, 0))) / (2 * step)
        # Equal points add nothing to a gradient, and a rough profile's infinite slope there would drown the rest.
        return np.where(r2 > 0, slope, 0.0)

    def spectrum(self, omega2: Array, n_inputs: int) -> Array | None:
        """The Fourier transform at unit length scale, against the squared angular frequency, if it is known."""
        return None

    def features(self, active: Array, origin: Array) -> Array:
        # Subtracting first keeps the digits that tell timestamps apart.
        return (active - origin) / each(self.length_scale)

    def diagonal(self, inputs: Array) -> Array:
        return np.full(len(inputs), self.profile(np.zeros(1))[0])

    def spectral_terms(self, n_inputs: int) -> list[SpectralTerm] | None:
        self.check(n_inputs)
        if self.spectrum(np.zeros(1), n_inputs) is None or self.columns(n_inputs) != list(range(n_inputs)):
            return None
        return [SpectralTerm(1.0, self, np.broadcast_to(each(self.length_scale), n_inputs))]

    def coordinates(self, points: Array, origin: Array) -> Array:
        return self.features(self.active_inputs(points), self.active_inputs(origin))

    def finest_scales(self, longest: Array) -> Array:
        scales, active = longest.copy(), self.columns(len(longest))
        scales[active] = np.minimum(scales[active], self.finest_active_scales())
        return scales

    def finest_active_scales(self) -> Array:
        return np.array(each(self.length_scale))

    def formula(self, new: Sequence[str], old: Sequence[str], listed: Lister) -> str | None:
        decay = self.closed_form()
        return decay and decay.formula(self.distance_formula(new, old))

    def distance_formula(self, new: Sequence[str], old: Sequence[str]) -> str:
        """r2 in a spreadsheet."""
        scales = self.for_each_input(self.length_scale, len(new))
        return "+".join(f"(({new[j]}-{old[j]})/{scale!r})^2" for j, scale in scales.items())
