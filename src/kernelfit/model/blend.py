"""Members with weights. Works on encoded points; `Model` adds names and checks."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.memory import require_memory
from kernelfit.model.forecast import Forecast
from kernelfit.model.member import Member
from kernelfit.words import Remark


@dataclass(frozen=True, eq=False)
class Blend:
    """The leading member comes first."""

    members: tuple[Member, ...]
    weights: Array
    freedom: float | None = None

    def mean(self, points: Array) -> Array:
        return self._mixed([member.mean(points) for member in self.members])

    def typical(self, points: Array) -> Array:
        """The mean, less the small shift that uncertainty gives a transformed target. Needs no variances."""
        return self._mixed([member.median(points) for member in self.members])

    def _mixed(self, values: list[Array]) -> Array:
        return values[0] if len(values) == 1 else values[0] + self.weights @ (np.array(values) - values[0])

    def forecast(self, points: Array) -> Forecast:
        transforms = [member.transform for member in self.members]
        return Forecast(transforms, [member.latent(points) for member in self.members], self.weights, self.freedom)

    def draws(self, points: Array, count: int, generator: np.random.Generator) -> Array:
        """Curves that could have produced the data, one in each row."""
        require_memory(32 * len(points) ** 2, Remark("work_draws", points=len(points)))
        curves = np.empty((count, len(points)))
        sources = generator.choice(len(self.members), size=count, p=self.weights)
        for source in np.unique(sources):
            member, chosen = self.members[source], sources == source
            latent = member.latent(points)
            values, vectors = np.linalg.eigh(member.covariance(points, points))
            spread = generator.standard_normal((chosen.sum(), len(points))) * np.sqrt(values.clip(0))
            drawn = latent.mean + spread @ vectors.T
            curves[chosen] = member.transform.moments(drawn, latent.noise_variance)[0]
        return curves
