"""Normal noise, where some readings are only bounds."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.likelihoods.base import Likelihood


@dataclass(frozen=True, kw_only=True)
class CensoredNoise(Likelihood, name="censored"):
    """Tobit's model. The data says which readings are bounds, and each counts by its chance, not its density."""

    def mixture(self) -> tuple[Array, Array]:
        return np.ones(1), np.ones(1)

    def own_traits(self) -> tuple[str, ...]:
        return tuple(trait for trait in super().own_traits() if trait != self.name)
