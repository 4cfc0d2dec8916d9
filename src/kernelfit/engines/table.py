"""Any function of r2 as a table of polynomials, indexed by the leading bits of r2."""

from collections.abc import Callable

import numpy as np

from kernelfit.arrays import Array

# Each doubling of r2 is cut into 2**BITS pieces, and each piece holds a polynomial of TERMS coefficients.
BITS = 6
TERMS = 8
SMALLEST_EXPONENT, LARGEST_EXPONENT = -64, 40

_TOLERANCE = 2e-13


def tabulate(function: Callable[[Array], Array]) -> Array:
    """One row of coefficients for each piece, between a row for r2 = 0, and rows for r2 out of range.

    Each piece is checked against the function. Where it fails, at a kink for instance, and out of range,
    the row is NaN, which tells the caller to use the function itself.
    """
    octaves = 2.0 ** np.arange(SMALLEST_EXPONENT, LARGEST_EXPONENT)
    widths = np.repeat(octaves / 2**BITS, 2**BITS)[:, None]
    middles = widths * np.tile(2**BITS + np.arange(2**BITS) + 0.5, len(octaves))[:, None]
    nodes = np.cos(np.pi * (np.arange(TERMS) + 0.5) / TERMS) / 2
    probes = np.array([-0.5, 0.0, 0.5])
    with np.errstate(all="ignore"):
        values = function(middles + widths * np.concatenate([nodes, probes]))
        at_zero = function(np.zeros(1))[0]
    # Fitting the departure from the middle value keeps rounding in the fit from being amplified.
    level = values[:, TERMS + 1, None]
    pieces = np.linalg.solve(np.vander(nodes, increasing=True), (values[:, :TERMS] - level).T).T
    pieces[:, :1] += level
    error = np.abs(pieces @ np.vander(probes, TERMS, increasing=True).T - values[:, TERMS:]).max(axis=1)
    sound = error <= _TOLERANCE * np.abs(values).max(axis=1) + 1e-40 * np.abs(level[len(level) // 2])
    pieces[np.abs(values).max(axis=1) < 1e-290] = 0.0
    pieces[~sound] = np.nan
    unknown = np.full(TERMS, np.nan)
    beyond = unknown if pieces[-1].any() else np.zeros(TERMS)
    return np.vstack([np.eye(1, TERMS) * at_zero, unknown, pieces, beyond])
