"""The periodic kernel."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels.family import Mode, PerInput, each, fold, positive
from kernelfit.kernels.gaussian import Bell


@dataclass(frozen=True, kw_only=True)
class Periodic(Bell):
    """k = exp(-2 Σⱼ sin²(π (xⱼ - x'ⱼ) / p) / ℓ²), with `period` p and `length_scale` ℓ.

    It is the Gaussian kernel after each input is wound round a circle of radius 1 / ℓ.
    """

    period: PerInput = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("period", positive("period", self.period))

    def parameters(self) -> dict[str, tuple[float, ...]]:
        return {**super().parameters(), "period": each(self.period)}

    def shape(self) -> Self:
        return replace(super().shape(), period=None)

    def modes(self, tolerance: float) -> list[Mode] | None:
        """exp(a cos θ) expands in harmonics whose weights are modified Bessel functions of a."""
        from scipy.special import ive

        harmonics = np.arange(200)
        weights = ive(harmonics, each(self.length_scale)[0] ** -2) * np.where(harmonics, 2, 1)
        needed = np.cumsum(weights[::-1])[::-1] > tolerance
        base = 2 * np.pi / each(self.period)[0]
        modes = [Mode(float(weights[k]), frequency=base * int(k)) for k in harmonics[needed]]
        return modes if modes and not needed[-1] else None

    def features(self, seen: Array, origin: Array) -> Array:
        period = np.array(each(self.period))
        phase = 2 * np.pi * np.fmod(seen - origin, period) / period
        return np.hstack([np.cos(phase) / each(self.length_scale), np.sin(phase) / each(self.length_scale)])

    def pull_back(self, seen: Array, origin: Array, features: Array, gradient: Array) -> tuple[Array, Array]:
        n_seen = seen.shape[1]
        cosine, sine = features[:, :n_seen], features[:, n_seen:]
        by_cosine, by_sine = gradient[:, :n_seen], gradient[:, n_seen:]
        by_scale = -(by_cosine * cosine + by_sine * sine).sum(axis=0)
        by_input = (by_sine * cosine - by_cosine * sine) * (2 * np.pi) / each(self.period)
        by_period = -(by_input * (seen - origin)).sum(axis=0)
        return np.concatenate([fold(by_scale, self.length_scale), fold(by_period, self.period)]), by_input
