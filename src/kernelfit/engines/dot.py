"""The dot product inside compiled loops. Unlike those in `loops`, it can be imported without Numba."""

from kernelfit.arrays import Array
from kernelfit.engines.jit import summing


@summing
def dot(values: Array, vector: Array) -> float:
    """Over the length of the first."""
    total = 0.0
    for j in range(len(values)):
        total += values[j] * vector[j]
    return total
