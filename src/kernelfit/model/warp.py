"""A smooth stretch of each input, for curves that change faster at one end than at the other."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array


@dataclass(frozen=True, eq=False)
class Warp:
    """w = low + span · log(1 + (eˢ - 1) t) / s, where t runs from 0 to 1 over the data.

    The `strength` s is the log of how much longer the length scale is at the high end than at the low end:
    0 leaves the input alone, and log(high / low) takes its logarithm. The range is kept, so length scales
    stay in the user's units. Beyond the data the warp goes on as a straight line.
    """

    lows: Array
    spans: Array
    strengths: Array

    def __call__(self, inputs: Array) -> Array:
        return self.with_derivative(inputs)[0]

    def with_derivative(self, inputs: Array) -> tuple[Array, Array]:
        """The warped inputs and, within the data's range, their derivative with respect to the strength."""
        active = self.strengths != 0
        # Near zero the formula divides noise by noise, and its first-order form is exact enough.
        weak = np.abs(self.strengths) < 1e-5
        s = np.where(weak, 1.0, self.strengths)
        position = (inputs - self.lows) / self.spans
        t = position.clip(0, 1)
        stretch = (1 - t) + np.exp(s) * t
        bent = np.where(weak, t + self.strengths * t * (1 - t) / 2, np.log(stretch) / s)
        steepness = np.where(weak, 1.0, np.expm1(s) / (s * stretch))
        derivative = np.where(weak, t * (1 - t) / 2, (np.exp(s) * t / stretch - bent) / s)
        warped = self.lows + self.spans * (bent + steepness * (position - t))
        return np.where(active, warped, inputs), self.spans * derivative
