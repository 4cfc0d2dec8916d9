"""The scatter of measurements about the curve."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array


@dataclass(frozen=True, eq=False)
class NoiseProfile:
    """How the log of the noise variance varies with one input: straight lines between knots."""

    column: int
    knots: Array
    logs: Array


@dataclass(frozen=True, eq=False)
class Noise:
    """Variances, each as a multiple of the model's amplitude."""

    specimen: float  # Shared by repeated readings at the same inputs. Without replicates it is all the noise.
    reading: float = 0.0  # Between those readings.
    batch: float = 0.0  # Shared by the rows of one batch.
    known: float = 0.0  # The mean of the errors that the user stated.
    floor: float = 0.0  # Added to keep the system solvable, where the rest is next to nothing.
    profiles: tuple[NoiseProfile, ...] = ()

    @property
    def ridge(self) -> float:
        return self.specimen + self.reading + self.batch + self.known

    def variation(self, points: Array) -> Array:
        logs = np.zeros(len(points))
        for profile in self.profiles:
            values = points[:, profile.column]
            logs += np.interp(values, profile.knots, profile.logs)
        return np.exp(logs)

    def of_new_measurement(self, points: Array) -> Array:
        return (self.specimen + self.reading) * self.variation(points) + self.batch + self.known + self.floor
