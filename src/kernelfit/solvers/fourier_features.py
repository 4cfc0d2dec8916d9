"""A stationary kernel as a sum of waves on an even grid of frequencies, and transforms between rows and that grid."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from kernelfit.arrays import Array, Indices, Mask, blocks
from kernelfit.kernels.base import SpectralTerm
from kernelfit.solvers import nonuniform
from kernelfit.solvers.features import Basis, Sums, log_noise
from kernelfit.solvers.interface import Problem
from kernelfit.solvers.nonuniform import Complex

BLOCK_ROWS = 500_000
_RADII = np.geomspace(0.5, 1e6, 700)


def reach_and_band(terms: list[SpectralTerm], tolerance: float) -> tuple[Array, Array]:
    """For each input, the distance beyond which the kernel is negligible, and likewise the angular frequency."""
    reaches, bands = [], []
    for _, family, scales in terms:
        spectrum = family.spectrum(_RADII**2, len(scales))
        assert spectrum is not None
        # The spectrum times the volume of a shell is about the variance that lies beyond it.
        small = np.array([family.profile(_RADII**2), spectrum * (_RADII / 4) ** len(scales)]) < tolerance
        reach, band = (_RADII[min(np.flatnonzero(~each).max(initial=0) + 1, len(_RADII) - 1)] for each in small)
        reaches.append(reach * scales)
        bands.append(band / scales)
    return np.max(reaches, axis=0), np.max(bands, axis=0)


@dataclass(frozen=True, eq=False)
class Lattice:
    """The frequencies 2π j / period, with |j| up to `half` along each input.

    Waves repeat, so the period leaves the kernel's reach free on both sides of the data. Farther out the
    data has no say, and the features are zero.
    """

    centre: Array
    period: Array
    half: Indices

    @classmethod
    def around(cls, extent: tuple[Array, Array], reach: Array, band: Array) -> "Lattice":
        period = extent[1] - extent[0] + 2 * reach
        return cls(
            (extent[0] + extent[1]) / 2, period, np.ceil(np.minimum(band * period / (2 * np.pi), 1e15)).astype(np.int64)
        )

    @property
    def count(self) -> float:
        """About how many frequencies lie in the ellipsoid that is kept."""
        return float(np.prod(2.0 * self.half + 1)) * (1.0, 0.79, 0.53)[len(self.half) - 1]

    def frequencies(self) -> Indices:
        """Zero, and then one of each pair ±j."""
        grid = np.indices(tuple(2 * self.half + 1)).reshape(len(self.half), -1).T - self.half
        grid = grid[len(grid) // 2 :]
        return np.asarray(grid[np.square(grid / self.half).sum(axis=1) <= 1])

    def angles(self, points: Array) -> Array:
        return (points - self.centre) * (2 * np.pi / self.period)

    def transform(self, kind: int, points: Array, data: Complex, modes: Indices) -> Complex:
        """From rows to frequencies (kind 1), or back (kind 2), with e^(+i j·angle)."""
        return nonuniform.transform(kind, self.angles(points), data, modes)


@dataclass(frozen=True, eq=False)
class Moments:
    """Σ e^(i j·angle) / noise times 1 and times each target, for j out to twice the lattice.

    They hold all that any kernel on this lattice needs of the data, so one pass serves a whole search.
    """

    spectra: Complex
    squares: Array
    log_noise: float

    @classmethod
    def of(cls, lattice: Lattice, part: Problem) -> "Moments":
        columns = np.vstack(
            [np.ones(part.n_rows), part.targets.T, np.zeros((1 - part.targets.shape[1] % 2, part.n_rows))]
        )
        columns /= part.noise
        # Two real columns share one complex transform, at equal size so that neither drowns the other.
        sizes = np.abs(columns).max(axis=1) + 1e-300
        packed = columns[::2] / sizes[::2, None] + 1j * (columns[1::2] / sizes[1::2, None])
        joint = lattice.transform(1, part.inputs, packed, 4 * lattice.half + 1)
        mirrored = np.flip(joint, tuple(range(1, joint.ndim))).conj()
        apart = np.stack([joint + mirrored, (joint - mirrored) / 1j], axis=1).reshape(len(columns), *joint.shape[1:])
        used = 1 + part.targets.shape[1]
        return cls((apart.T * sizes / 2).T[:used], columns[1:used] @ part.targets, log_noise(part))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.spectra + other.spectra, self.squares + other.squares, self.log_noise + other.log_noise)


@dataclass(frozen=True, eq=False)
class FourierFeatures(Basis):
    """φ = height · cos(j·angle) for every frequency, then height · sin(j·angle) for all but zero."""

    tag: ClassVar[str] = "fourier"

    lattice: Lattice
    frequencies: Indices = field(repr=False)
    heights: Array = field(repr=False)

    @classmethod
    def of(cls, terms: list[SpectralTerm], lattice: Lattice) -> "FourierFeatures":
        frequencies = lattice.frequencies()
        omega, density = 2 * np.pi * frequencies / lattice.period, np.zeros(len(frequencies))
        for amplitude, family, scales in terms:
            spectrum: Any = family.spectrum(np.square(omega * scales).sum(axis=1), len(scales))
            density += amplitude * np.prod(scales / lattice.period) * spectrum
        density[1:] *= 2
        return cls(lattice, frequencies, np.sqrt(density))

    @property
    def size(self) -> int:
        return 2 * len(self.heights) - 1

    @property
    def scaling(self) -> Array:
        return np.concatenate([self.heights, self.heights[1:]])

    def __call__(self, points: Array) -> Array:
        angles, count = self.lattice.angles(points), len(self.heights)
        if angles.shape[1] == 1:
            # The frequencies are 0, 1, 2 and so on, and a product costs a tenth of a sine.
            waves = np.empty((len(points), count), dtype=np.complex128)
            waves[:, :1], waves[:, 1:] = 1.0, np.exp(1j * angles)
            np.cumprod(waves, axis=1, out=waves)
        else:
            waves = np.exp(1j * (angles @ self.frequencies.T))
        features = np.hstack([waves.real, waves.imag[:, 1:]]) * self.scaling
        features[~self._reached(points).ravel()] = 0.0
        return np.asarray(features)

    def combine(self, points: Array, weights: Array) -> Array:
        grid, modes = self.to_grid(weights), 2 * self.lattice.half + 1
        parts = (
            self.lattice.transform(2, np.clip(points[rows], *self._ends), grid, modes).real.T
            for rows in blocks(len(points), BLOCK_ROWS)
        )
        return np.asarray(np.concatenate([weights[:0], *parts]) * self._reached(points))

    def to_grid(self, weights: Array) -> Complex:
        """The coefficients of e^(i j·angle) for each column of weights, on the whole lattice."""
        scaled, count = weights.T * self.scaling / 2, len(self.heights)
        grid = np.zeros((len(scaled), *(2 * self.lattice.half + 1)), dtype=np.complex128)
        grid[:, *(self.frequencies + self.lattice.half).T] = scaled[:, :count] - 1j * np.insert(
            scaled[:, count:], 0, 0, axis=1
        )
        return np.asarray(grid + np.flip(grid, tuple(range(1, grid.ndim))).conj())

    def from_grid(self, spectra: Complex) -> Array:
        """Φᵀ v, from Σ v e^(i j·angle) on a centred grid of any size, with one grid for each v."""
        picked = spectra[:, *(self.frequencies + np.array(spectra.shape[1:]) // 2).T]
        return np.asarray((np.hstack([picked.real, picked.imag[:, 1:]]) * self.scaling).T)

    def sums(self, moments: Moments) -> Sums:
        """Products of waves are waves at the sum and the difference of their frequencies."""
        flat, count = moments.spectra[0].ravel(), len(self.heights)
        offsets = np.ravel_multi_index(tuple((self.frequencies + 2 * self.lattice.half).T), moments.spectra.shape[1:])
        gram = np.zeros((self.size, self.size))
        for rows in blocks(count, 256):
            apart, together = (flat[offsets[rows, None] + sign * (offsets - len(flat) // 2)] / 2 for sign in (-1, 1))
            gram[rows, :count] = apart.real + together.real
            first = int(rows.start == 0)
            sines = slice(count - 1 + rows.start + first, count - 1 + rows.stop)
            gram[sines, :count] = (together.imag + apart.imag)[first:]
            gram[sines, count:] = (apart.real - together.real)[first:, 1:]
        gram *= self.scaling
        gram *= self.scaling[:, None]
        return Sums(gram, self.from_grid(moments.spectra[1:]), moments.squares, moments.log_noise)

    @property
    def _ends(self) -> tuple[Array, Array]:
        return self.lattice.centre - self.lattice.period / 2, self.lattice.centre + self.lattice.period / 2

    def _reached(self, points: Array) -> Mask:
        return np.asarray(((points >= self._ends[0]) & (points <= self._ends[1])).all(axis=1, keepdims=True))
