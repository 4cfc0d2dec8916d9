"""Scales on which a target may be closer to a Gaussian process than on its own."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, owens_t

from kernelfit.arrays import Array

Kind = Literal["identity", "sqrt", "log", "logit", "arcsine", "probit"]
KINDS = get_args(Kind)
# Past this many units, which is well above the data, the logarithm goes on as a straight line. An exponential
# tail would turn a wide error bar into a mean far above anything that was measured.
_REACH = 1.5
# The reach for a law, or a log scale that was stated. It only keeps squares of predictions finite.
_UNLIMITED, _FARTHEST = 1e50, 3.0
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()


@dataclass(frozen=True)
class TargetTransform:
    """z = g((y - origin) / unit), with y kept between `lower` and `upper` on the way back.

    A negative unit measures down from an upper bound. With a `knee`, the square root turns into a logarithm
    below that value, so that it never reaches zero.
    """

    kind: Kind = "identity"
    origin: float = 0.0
    unit: float = 1.0
    knee: float = 0.0
    lower: float | None = None
    upper: float | None = None
    reach: float = _REACH

    @property
    def is_logarithm(self) -> bool:
        """Whether it is that of the target itself, with no shift."""
        return self.kind == "log" and not self.origin and self.unit > 0

    @property
    def is_unlimited(self) -> bool:
        return self.reach > _REACH

    def unlimited(self) -> "TargetTransform":
        return replace(self, reach=_UNLIMITED)

    @property
    def is_linear(self) -> bool:
        return self.kind == "identity" and self.lower is None and self.upper is None

    def forward(self, values: Array) -> Array:
        """Rises with y, and is infinite where the way back cannot reach."""
        scaled = (values - self.origin) / self.unit
        with np.errstate(divide="ignore"):
            match self.kind:
                case "sqrt":
                    z = np.sqrt(np.maximum(scaled, 0))
                    z = z + self.knee * np.log(-np.expm1(-z / self.knee)) if self.knee else z
                case "log":
                    z = np.log(scaled.clip(0, self.reach)) + np.maximum(scaled / self.reach - 1, 0)
                case "logit":
                    z = logit(np.clip(scaled, 0, 1))
                case "probit":
                    z = ndtri(np.clip(scaled, 0, 1))
                case "arcsine":
                    z = np.arcsin(np.sqrt(np.clip(scaled, 0, 1)))
                case _:
                    z = scaled
        return np.asarray(z if self.unit > 0 else -z)

    def backward(self, transformed: Array) -> Array:
        z = transformed if self.unit > 0 else -transformed
        match self.kind:
            case "sqrt":
                scaled = (self.knee * np.logaddexp(0, z / self.knee) if self.knee else np.maximum(z, 0)) ** 2
            case "log":
                scaled = np.exp(np.minimum(z, np.log(self.reach))) * (1 + np.maximum(z - np.log(self.reach), 0))
            case "logit":
                scaled = expit(z)
            case "probit":
                scaled = ndtr(z)
            case "arcsine":
                scaled = np.sin(np.clip(z, 0, np.pi / 2)) ** 2
            case _:
                scaled = z
        values = self.origin + self.unit * scaled
        return np.asarray(
            values if self.lower is None and self.upper is None else np.clip(values, self.lower, self.upper)
        )

    def jacobian(self, values: Array, resolution: float) -> Array:
        """dz/dy, averaged over a step, which keeps it finite for a measurement of exactly zero."""
        if self.kind == "identity":
            return np.full(len(values), 1 / abs(self.unit))
        ends = (0.0, 1.0) if self.kind in ("logit", "arcsine", "probit") else (0.0, np.inf)
        low, high = sorted(self.origin + self.unit * end for end in ends)
        below = np.maximum(values - resolution, values - (values - low) / 2)
        above = np.minimum(values + resolution, values + (high - values) / 2)
        return np.asarray((self.forward(above) - self.forward(below)) / (above - below))

    def log_jacobian(self, values: Array, resolution: float) -> float:
        """What turns the log density of these readings on this scale into that in the user's units."""
        return float(np.log(self.jacobian(values, resolution)).sum())

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """The mean and variance of y when z is normal."""
        if self.is_linear:
            return self.backward(mean), variance * self.unit**2
        if self.kind == "probit":
            chance = ndtr(score := mean / np.sqrt(1 + variance))
            return chance, np.maximum(chance * (1 - chance) - 2 * owens_t(score, 1 / np.sqrt(1 + 2 * variance)), 0.0)
        centre, sd = self.backward(mean), np.sqrt(variance)
        first, second = np.zeros_like(centre), np.zeros_like(centre)
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            away = node * sd
            if self.is_unlimited:
                # As with the reach, but from each point's own level. Heavy tails would have no finite mean.
                away = np.minimum(away, _FARTHEST) + np.log1p(np.maximum(away - _FARTHEST, 0))
            step = self.backward(mean + away) - centre
            first += weight * step
            second += weight * step**2
        return centre + first, np.maximum(second - first**2, 0.0)
