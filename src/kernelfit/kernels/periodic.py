"""The periodic kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column, spans_of
from kernelfit.kernels import priors
from kernelfit.kernels.base import Mode, Part
from kernelfit.kernels.family import fold
from kernelfit.kernels.gaussian import GaussianBase
from kernelfit.kernels.named import positive
from kernelfit.kernels.parameters import PerInput, Role, each, learnable, one_or_each
from kernelfit.words import Words


@dataclass(frozen=True, kw_only=True)
class Periodic(GaussianBase):
    """k = exp(-2 Σⱼ sin²(π (xⱼ - x'ⱼ) / p) / ℓ²), with `period` p and `length_scale` ℓ.

    It is the Gaussian kernel after each input is wound round a circle of radius 1 / ℓ.

    Parameters
    ----------
    period : float or sequence of float, optional
        p: one number, or one for each input. `fit` finds it if it is left out, and elsewhere it is 1.
    length_scale, inputs
        As for `Family`. Here the length scale has no unit: a short one allows sharp detail within each turn.

    Examples
    --------
    >>> from kernelfit.kernels import Periodic
    >>> Periodic(period=12)([0], [6, 12]).round(3).tolist()
    [[0.135, 1.0]]
    """

    length_scale: PerInput = learnable(prior=priors.UNIT_FREE_SCALE)
    period: PerInput = learnable(prior=priors.PERIOD, role=Role.PERIOD)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("period", positive("period", self.period))

    def at_unit_scale(self) -> Self:
        return replace(super().at_unit_scale(), period=None)

    def modes(self, tolerance: float) -> list[Mode] | None:
        """exp(a cos θ) expands in harmonics whose weights are modified Bessel functions of a."""
        from scipy.special import ive

        self.check(1)
        harmonics = np.arange(200)
        weights = ive(harmonics, each(self.length_scale)[0] ** -2) * np.where(harmonics, 2, 1)
        needed = np.cumsum(weights[::-1])[::-1] > tolerance
        base = 2 * np.pi / each(self.period)[0]
        modes = [Mode(float(weights[k]), frequency=base * int(k)) for k in harmonics[needed]]
        return modes if modes and not needed[-1] else None

    def features(self, active: Array, origin: Array) -> Array:
        period = np.array(each(self.period))
        phase = 2 * np.pi * np.fmod(active - origin, period) / period
        return np.hstack([np.cos(phase) / each(self.length_scale), np.sin(phase) / each(self.length_scale)])

    def pull_back(self, active: Array, origin: Array, features: Array, gradient: Array) -> tuple[Array, Array]:
        count = active.shape[1]
        cosine, sine = features[:, :count], features[:, count:]
        by_cosine, by_sine = gradient[:, :count], gradient[:, count:]
        by_scale = -(by_cosine * cosine + by_sine * sine).sum(axis=0)
        by_input = (by_sine * cosine - by_cosine * sine) * (2 * np.pi) / each(self.period)
        by_period = -(by_input * (active - origin)).sum(axis=0)
        return np.concatenate([fold(by_scale, self.length_scale), fold(by_period, self.period)]), by_input

    def typical(self, active: Sequence[Column], stretch: float) -> dict[str, Any]:
        return {"length_scale": one_or_each([1.5] * len(active)), "period": one_or_each(spans_of(active) / 3)}

    def finest_active_scales(self) -> Array:
        return np.asarray(np.minimum(each(self.length_scale), 1) * each(self.period) / (2 * np.pi))

    def label(self, words: Words) -> str:
        return f"{self.title(words)}({', '.join(f'{period:.3g}' for period in each(self.period))})"

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        lengths = []
        for j, period in self.for_each_input(self.period, len(columns)).items():
            length = columns[j].show_length(period, words)
            lengths.append(words("shape_in", length=length, name=columns[j].name) if len(columns) > 1 else length)
        return words("shape_cycle", period=words.join(lengths))

    def distance_formula(self, new: Sequence[str], old: Sequence[str]) -> str:
        scales, periods = (self.for_each_input(value, len(new)) for value in (self.length_scale, self.period))
        return "+".join(f"(2*SIN(PI()*({new[j]}-{old[j]})/{periods[j]!r})/{scales[j]!r})^2" for j in scales)
