"""A reading that is one of two outcomes."""

from dataclasses import dataclass, field
from typing import Self

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.likelihoods.censored import CensoredNoise
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.likelihoods.transform import TargetTransform

_TYPICAL_BATCH = 0.1


@dataclass(frozen=True, kw_only=True)
class PassFail(CensoredNoise, name="pass_fail"):
    """The probit model: a run passes if the curve plus a standard normal is above zero.

    So each reading is only a bound on that sum, above or below a chance of one half. What is predicted is the chance.
    """

    transform: TargetTransform = field(default_factory=lambda: TargetTransform("probit"))

    def own_traits(self) -> tuple[str, ...]:
        return ()

    def suited_to(self, data: Dataset, scale: float, has_curve: bool) -> Self:
        return self.with_values(batch=0.0 if data.batches is None else _TYPICAL_BATCH)

    def about(
        self, points: Array, mean: Array, variance: Array, amplitude: float, added: Array | float
    ) -> Distribution:
        return super().about(points, mean, variance, amplitude, added + 1.0)

    def predictive(
        self, points: Array, mean: Array, variance: Array, amplitude: float, known: Array | None = None
    ) -> Distribution:
        return super().about(points, mean, variance + amplitude * self.batch, amplitude, 0.0)
