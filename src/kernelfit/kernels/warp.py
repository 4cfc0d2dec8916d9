"""A smooth stretch of each input, for curves that change faster at one end than at the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column, spans_of
from kernelfit.kernels import priors
from kernelfit.kernels.family import fold
from kernelfit.kernels.named import positive, real
from kernelfit.kernels.parameters import REAL, Parameter, PerInput, each, learnable, one_or_each, setting
from kernelfit.kernels.transformed import Transformed

# Below this strength the formula divides rounding by rounding. The warp is then no warp to within a millionth.
_WEAKEST = 1e-5
_TRIED_STRENGTHS = np.linspace(-30, 30, 121)
# Values are uneven if their quantiles lie this share of the range from an even spacing, on average.
_UNEVEN = 0.1
# The log of how many times steeper it is at one end than at the other.
_NOTABLE = 1.0


@dataclass(frozen=True, kw_only=True)
class Warp(Transformed):
    """The inner kernel on w = low + span · log(1 + (eˢ - 1) t) / s, where t = (x - low) / span.

    The range is kept, so length scales stay in the user's units. Beyond it the warp goes on as a straight line.

    Parameters
    ----------
    inner : Kernel
    strength : float or sequence of float, optional
        s: the log of how much longer the length scale is at the high end than at the low end. 0 leaves the input
        alone, and log(high / low) takes its logarithm. `fit` learns it if it is left out, and elsewhere it is 0.
    low, span : float or sequence of float, optional
        The range of each input. `fit` takes them from the data, and elsewhere they are 0 and 1.
    inputs : sequence of int, optional
        Which inputs are warped, counted from 1. By default all.

    Examples
    --------
    >>> logarithmic = kernelfit.kernel(f"warp(gaussian(length_scale=50), strength={np.log(100)}, low=1, span=99)")
    >>> logarithmic([10], [1, 100]).round(3).tolist()
    [[0.613, 0.613]]
    """

    strength: PerInput = learnable(constraint=REAL)
    low: PerInput = setting()
    span: PerInput = setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("strength", real("strength", self.strength))
        self._set("low", real("low", self.low))
        self._set("span", positive("span", self.span))

    def parameters(self) -> dict[str, Parameter]:
        strength = super().parameters()["strength"]
        return {"strength": strength._replace(prior=priors.warp_strength(strength.value))}

    def transform(self, active: Array) -> Array:
        low, span, strength = self._arrays
        moved = low + span * _bend((active - low) / span, strength)[0]
        return moved if strength.all() else np.where(strength == 0, active, moved)

    def pull_back(self, active: Array, gradient: Array) -> tuple[Array, Array]:
        low, span, strength = self._arrays
        position = (active - low) / span
        t, weak = position.clip(0, 1), np.abs(strength) < _WEAKEST
        (bent, jacobian), s = _bend(t, strength), np.where(weak, 1.0, strength)
        by_active, high_share = gradient * jacobian, t * jacobian * (-s / np.expm1(-s))
        by_bent, by_log_jacobian = (high_share - bent) / s, (-1 / np.expm1(-s) - 1 / s) - high_share
        if weak.any():
            by_bent, by_log_jacobian = (
                np.where(weak, t * (1 - t) / 2, by_bent),
                np.where(weak, 0.5 - t, by_log_jacobian),
            )
        by_strength = np.einsum("ij,ij->j", gradient, by_bent) + np.einsum(
            "ij,ij,ij->j", by_active, by_log_jacobian, position - t
        )
        return fold(span * by_strength, self.strength), by_active

    def typical(self, active: Sequence[Column], stretch: float) -> dict[str, Any]:
        typical = {"strength": np.zeros(len(active)), "low": [each.low for each in active], "span": spans_of(active)}
        return {name: one_or_each(np.asarray(values)) for name, values in typical.items()}

    def moved_inputs(self, n_inputs: int) -> list[int]:
        active = self.columns(n_inputs)
        return list(compress(active, np.resize(np.abs(self._arrays[2]), len(active)) > _NOTABLE))

    def finest_scales(self, longest: Array) -> Array:
        scales = super().finest_scales(longest)
        scales[self.columns(len(longest))] *= np.exp(-np.abs(self._arrays[2]).clip(0, 12) / 2)
        return scales

    def embedding_formula(self, column: int, cell: str) -> str | None:
        active = self.columns(max(column + 1, *(self.inputs or (1,))))
        if column in active:
            place = active.index(column)
            cell = _formula(cell, *(float(values[min(place, len(values) - 1)]) for values in self._arrays))
        return self.inner.embedding_formula(column, cell)

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        return np.array(each(self.low, 0.0)), np.array(each(self.span)), np.array(each(self.strength, 0.0))


def evening_strength(column: Column, values: Array) -> float:
    """The warp that spreads the values most evenly, if they are clearly uneven, as decades are."""
    places = np.linspace(0, 1, 21)[:, None]
    positions = (np.quantile(np.unique(values), places) - column.low) / column.span
    if np.abs(positions - places).mean() <= _UNEVEN:
        return 0.0
    unevenness = np.abs(_bend(positions, _TRIED_STRENGTHS)[0] - places).mean(axis=0)
    return float(_TRIED_STRENGTHS[unevenness.argmin()])


def _bend(position: Array, strength: Array) -> tuple[Array, Array]:
    """The warp of the unit interval, and its derivative."""
    weak = np.abs(strength) < _WEAKEST
    s, t = np.where(weak, 1.0, strength), position.clip(0, 1)
    stretch = (1 - t) + np.exp(s) * t
    bent, jacobian = np.log(stretch) * (1 / s), (np.expm1(s) / s) / stretch
    if weak.any():
        bent = np.where(weak, t + strength * t * (1 - t) / 2, bent)
        jacobian = np.where(weak, 1 + strength * (0.5 - t), jacobian)
    return bent + jacobian * (position - t), jacobian


def _formula(cell: str, low: float, span: float, strength: float) -> str:
    if not strength:
        return cell
    position = f"(({cell}-({low!r}))/{span!r})"
    inside, growth = f"MEDIAN(0,{position},1)", f"(EXP({strength!r})-1)"
    stretch = f"(1+{growth}*{inside})"
    return f"({low!r}+{span!r}*(LN({stretch})+{growth}*({position}-{inside})/{stretch})/({strength!r}))"
