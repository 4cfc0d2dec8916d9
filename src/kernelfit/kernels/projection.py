"""The principal components of many correlated inputs, evened out as far as the data asks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kernelfit.arrays import Array, Indices, blocks
from kernelfit.data.columns import Column
from kernelfit.errors import InputError
from kernelfit.kernels import priors
from kernelfit.kernels.parameters import learnable, setting
from kernelfit.kernels.transformed import Transformed

# A component below this share of the first is mostly rounding.
_LEAST_SIZE = 1e-6
# About Gavish and Donoho's threshold, for a table that is a few times as wide as it is long.
_ABOVE_NOISE = 2.0
_MOST_COMPONENTS, _MOST_ROWS = 400, 1200
# An input of two values, or a level of a category, is scaled as if either were equally common.
_SWITCH_SPREAD = 0.7
_BLOCK_ENTRIES = 4_000_000


@dataclass(frozen=True, eq=False)
class Components:
    """`sizes` are their standard deviations, as shares of the first's."""

    levels: Indices  # Of each input: its number of categories, or 0. Each becomes a column of its own.
    centre: Array
    directions: Array
    sizes: Array
    # The points that they were found from, and their scores, which learning asks for at every step.
    _own: list[Array] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def of(cls, columns: Sequence[Column], points: Array, standardised: bool) -> "Components":
        """Inputs in one unit, as a spectrum's are, may do better on their own scales than `standardised`."""
        levels = np.array([len(column.levels) for column in columns])
        rows = _spelt_out(points[:: len(points) // (_MOST_ROWS + 1) + 1], levels)
        centre, lows, highs = rows.mean(axis=0), rows.min(axis=0), rows.max(axis=0)
        spreads = np.ones(len(centre))
        if standardised:
            is_switch = ((rows == lows) | (rows == highs)).all(axis=0)
            spreads = np.where(is_switch, _SWITCH_SPREAD * (highs - lows), rows.std(axis=0))
        is_counted = np.repeat([column.span > 0 for column in columns], np.maximum(levels, 1)) & (highs > lows)
        weights = np.divide(1, spreads, out=np.zeros(len(centre)), where=is_counted)
        sizes, directions = _singular((rows - centre) * weights / np.sqrt(len(rows)))
        found = cls(levels, centre, directions * weights[:, None] / sizes[0], sizes / sizes[0])
        found._own.extend([points, found.scores(points)])
        return found

    def above_the_noise(self) -> "Components":
        """Noise in the inputs makes many components of nearly one size, and then the median one is among them."""
        count = max(int(np.count_nonzero(self.sizes > _ABOVE_NOISE * np.median(self.sizes))), 1)
        found = Components(self.levels, self.centre, self.directions[:, :count].copy(), self.sizes[:count])
        found._own.extend([self._own[0], self._own[1][:, :count]])
        return found

    def scores(self, points: Array) -> Array:
        if self._own and points is self._own[0]:
            return self._own[1]
        parts = blocks(len(points), _BLOCK_ENTRIES // len(self.centre))
        scores = ((_spelt_out(points[rows], self.levels) - self.centre) @ self.directions for rows in parts)
        return np.vstack([self.directions[:0], *scores])


@dataclass(frozen=True, kw_only=True)
class Projection(Transformed):
    """The inner kernel on zₖ / √(σₖ² + knee²), scaled to a total variance of 1, for scores zₖ of size σₖ.

    With a large knee distances are those of the inputs. With a small one the faint components of a spectrum count as
    much as its baseline. Its text leaves the components out, and a model file keeps them beside it.
    """

    knee: float = learnable(1.0, prior=priors.KNEE)
    components: Components | None = setting()

    def check(self, n_inputs: int) -> None:
        if self.components is None:
            raise InputError("kernel_projection")

    def transform(self, active: Array) -> Array:
        assert self.components is not None
        return self.components.scores(active) * self._weights(self.components.sizes)

    def transform_all(self, inputs: Array) -> Array:
        self.check(inputs.shape[1])
        return self.transform(inputs)

    def pull_back_all(self, inputs: Array, gradient: Array) -> tuple[Array, Array]:
        """It is learned with nothing around it, so nothing asks for the gradient for its inputs."""
        assert self.components is not None
        sizes = self.components.sizes
        pulls = self.knee**2 / (sizes**2 + self.knee**2)
        by_logs = (pulls * (sizes * self._weights(sizes)) ** 2).sum() - pulls
        return np.array([np.einsum("ij,ij->j", gradient, self.transform(inputs)) @ by_logs]), np.zeros(inputs.shape)

    def suited_to(self, columns: Sequence[Column], stretch: float = 1.0) -> Self:
        self.check(len(columns))
        return self

    def finest_scales(self, longest: Array) -> Array:
        return longest.copy()

    def text(self, number: Callable[[float], str]) -> str:
        return f"{self.name()}({self.inner.text(number)}, knee={number(self.knee)})"

    def _weights(self, sizes: Array) -> Array:
        weights = 1 / np.hypot(sizes, self.knee)
        return np.asarray(weights / np.linalg.norm(weights * sizes))


def _spelt_out(points: Array, levels: Indices) -> Array:
    if not levels.any():
        return points
    columns = np.repeat(points, np.maximum(levels, 1), axis=1)
    codes = np.concatenate([np.arange(count) if count else [-1] for count in levels])
    return np.where(codes < 0, columns, columns == codes)


def _singular(rows: Array) -> tuple[Array, Array]:
    """Singular values and right vectors, through the smaller of the two Gram matrices."""
    is_wide = rows.shape[1] > len(rows)
    squares, vectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    kept = np.flatnonzero(squares > _LEAST_SIZE**2 * squares[-1])[::-1][:_MOST_COMPONENTS]
    if not len(kept):
        return np.ones(1), np.zeros((rows.shape[1], 1))
    sizes = np.sqrt(squares[kept])
    return sizes, rows.T @ (vectors[:, kept] / sizes) if is_wide else vectors[:, kept]
