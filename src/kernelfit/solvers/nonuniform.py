"""Fourier sums between scattered angles and an even grid of frequencies: by FINUFFT, or directly without it."""

import math

import numpy as np
from numpy.typing import NDArray

from kernelfit.arrays import Array, Indices, blocks
from kernelfit.optional import installed

Complex = NDArray[np.complex128]

_BLOCK_ENTRIES = 1_000_000


def flops_per_row(modes: Array | Indices) -> float:
    if installed("finufft"):
        return 3000 + 100 * 16.0 ** len(modes)
    # A complex exponential takes as long as some thousand operations of a matrix product.
    return float(2000 * np.sum(modes) + 16 * np.prod(modes))


def transform(kind: int, angles: Array, data: Complex, modes: Indices) -> Complex:
    """Σ data · e^(+i j·angle): over the rows for each j (kind 1), or over a centred grid of j for each row (2)."""
    shape = (len(data), *(modes.tolist() if kind == 1 else [len(angles)]))
    if not installed("finufft"):
        return _directly(kind, angles, data, modes).reshape(shape)
    import finufft

    # Rounding in the angles limits the accuracy in proportion to the highest frequency.
    accuracy = max(1e-14, 5e-16 * float(modes.max()))
    plan = finufft.Plan(kind, tuple(modes.tolist()), len(data), eps=accuracy, isign=1, nthreads=1, upsampfac=2.0)
    plan.setpts(*np.ascontiguousarray(angles.T))
    return np.asarray(plan.execute(np.ascontiguousarray(data))).reshape(shape)


def _directly(kind: int, angles: Array, data: Complex, modes: Indices) -> Complex:
    """A wave is a product of one along each input, so the sum along the last is a matrix product."""
    leading, last = math.prod(modes[:-1].tolist()), int(modes[-1])
    out = np.zeros((len(data), leading, last) if kind == 1 else (len(data), len(angles)), dtype=np.complex128)
    for rows in blocks(len(angles), _BLOCK_ENTRIES // (len(data) * leading + last)):
        *others, along_last = (
            np.exp(1j * np.outer(np.arange(count) - count // 2, along))
            for count, along in zip(modes, angles[rows].T, strict=True)
        )
        across = np.ones((1, along_last.shape[1]), dtype=np.complex128)
        for waves in others:
            across = (across[:, None] * waves).reshape(-1, waves.shape[1])
        if kind == 1:
            out += (data[:, None, rows] * across) @ along_last.T
        else:
            out[:, rows] = ((data.reshape(len(data), leading, last) @ along_last) * across).sum(axis=1)
    return out
