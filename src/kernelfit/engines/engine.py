"""The engine interface: blocks of K, products K v, and gradient contractions, tile by tile."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelfit import progress
from kernelfit.arrays import ALL, Array, blocks
from kernelfit.engines.evaluator import Evaluator, GroupEvaluator
from kernelfit.engines.expression import Node, Pulled, Trace, bind
from kernelfit.kernels import Kernel
from kernelfit.threads import single_threaded_blas, spread

# Below this many pairs, starting threads costs more than they save.
_THREADED_PAIRS = 400_000
# Up to this many pairs times families, the forward pass is kept for the gradient.
_KEPT_PAIRS = 4_000_000
# Of a tile that is used again at once.
_CACHED_COLUMNS = 1024
# The step of a central difference, for a parameter whose derivative no formula gives.
_STEP = 1e-5


class Gradient(NamedTuple):
    """With respect to the kernel's unconstrained parameters, leaf after leaf, and to every input of every row."""

    parameters: Array
    inputs: Array


@dataclass(frozen=True)
class Engine:
    """Cuts a job into tiles that fit the cache, and hands bands of them to the cores."""

    name: str
    evaluator: type[Evaluator]
    group_evaluator: type[GroupEvaluator]
    tile_rows: int
    tile_columns: int

    def block(self, kernel: Kernel, left: Array, right: Array) -> Array:
        """The matrix of k(leftᵢ, rightⱼ)."""
        matrix = np.empty((len(left), len(right)))
        if matrix.size:
            self.fill(bind(kernel, left, right, self.evaluator), matrix, lower=False)
        return matrix

    def product(self, kernel: Kernel, left: Array, right: Array, vectors: Array) -> Array:
        """K(left, right) times a matrix of column vectors, without holding K."""
        result = np.zeros((len(left), vectors.shape[1]))
        # Binding a part of the rows at a time bounds the memory that their features take.
        parts = list(blocks(len(left), max(2**19 // right.shape[1], self.tile_rows)))
        for part in progress.track("predict", parts, len(parts)) if len(parts) > 1 else parts:
            self._multiply(bind(kernel, left[part], right, self.evaluator), vectors, result[part])
        return result

    def gram(self, kernel: Kernel, inputs: Array) -> "Gram":
        return Gram(self, kernel, inputs)

    def groups(self, kernel: Kernel, inputs: Array, size: int) -> "GroupGram":
        return GroupGram(self, kernel, inputs, size)

    def fill(self, node: Node, matrix: Array, lower: bool) -> None:
        def band(rows: slice) -> None:
            for columns in blocks(rows.stop if lower else matrix.shape[1], self.tile_columns):
                node.fill(rows, columns, 1.0, matrix)

        # Wide bands keep two threads from faulting in the same huge page.
        def bands(wide: slice) -> None:
            for rows in blocks(wide.stop, self.band_rows(matrix.shape[1]), wide.start):
                band(rows)

        with single_threaded_blas():
            wide = blocks(len(matrix), max(self.band_rows(matrix.shape[1]), len(matrix) // 32))
            list(spread(bands, reversed(list(wide)), matrix.size > _THREADED_PAIRS))

    def band_rows(self, n_columns: int) -> int:
        return self.tile_rows * max(self.tile_columns // n_columns, 1)

    def _multiply(self, node: Node, vectors: Array, result: Array) -> None:
        def band(rows: slice) -> None:
            for columns in blocks(len(vectors), self.tile_columns):
                result[rows] += node.product(rows, columns, vectors)

        with single_threaded_blas():
            bands = blocks(len(result), self.band_rows(len(vectors)))
            list(spread(band, bands, len(result) * len(vectors) > _THREADED_PAIRS))


class Gram:
    """The kernel among one set of points, by its lower triangle."""

    def __init__(self, engine: Engine, kernel: Kernel, inputs: Array) -> None:
        self._engine, self._kernel, self._inputs = engine, kernel, inputs
        self._node = bind(kernel, inputs, inputs, engine.evaluator)
        # A gradient holds several arrays for each tile, and together they must fit the cache.
        self._width = min(engine.tile_columns, 256)
        self._traces: dict[tuple[int, int], Trace] = {}

    def lower(self, for_gradient: bool = False) -> Array:
        """A matrix whose lower triangle is K's. What lies above the diagonal is finite, and means nothing."""
        n_rows = len(self._inputs)
        matrix = np.zeros((n_rows, n_rows))
        if for_gradient and matrix.size * len(list(self._kernel.leaves())) <= _KEPT_PAIRS:
            for band in self._bands():
                for columns in blocks(band.stop, self._width):
                    trace = self._traces[band.start, columns.start] = self._node.trace(band, columns)
                    matrix[band, columns] = trace[0]
        else:
            self._engine.fill(self._node, matrix, lower=True)
        return matrix

    def single_precision(self, factor: float, lift: float) -> NDArray[np.float32]:
        """The lower triangle of factor · K + lift."""
        matrix = np.zeros((len(self._inputs),) * 2, dtype=np.float32)

        def band(rows: slice) -> None:
            for columns in blocks(rows.stop, _CACHED_COLUMNS):
                matrix[rows, columns] = factor * self._node.values(rows, columns) + lift

        list(spread(band, reversed(list(self._bands()))))
        return matrix

    def product(self, vectors: Array) -> Array:
        """K times column vectors, with each pair evaluated once."""

        def band(rows: slice) -> Array:
            result = np.zeros((rows.stop, vectors.shape[1]))
            result[rows] = self._node.product(rows, rows, vectors)
            for columns in blocks(rows.start, _CACHED_COLUMNS):
                tile = np.broadcast_to(self._node.values(rows, columns), (len(vectors[rows]), len(vectors[columns])))
                result[rows] += tile @ vectors[columns]
                result[columns] += tile.T @ vectors[rows]
            return result

        total = np.zeros(vectors.shape)
        for part in spread(band, reversed(list(self._bands())), len(vectors) ** 2 > _THREADED_PAIRS):
            total[: len(part)] += part
        return total

    def contract(self, weights: Array) -> Gradient:
        """The gradient of Σᵢⱼ Wᵢⱼ Kᵢⱼ / 2 for a symmetric W, of which only the lower triangle is read."""

        def band(rows: slice) -> list[tuple[slice, slice, Pulled]]:
            pulled = []
            for columns in blocks(rows.stop, self._width):
                _, pull = self._traces.get((rows.start, columns.start)) or self._node.trace(rows, columns)
                pulled.append((rows, columns, pull(_lower_part(weights, rows, columns))))
            return pulled

        # With the forward pass kept, what is left is mostly Python.
        is_worth_threads = weights.size > _THREADED_PAIRS and not self._traces
        with single_threaded_blas():
            tiles = (tile for tiles in spread(band, self._bands(), is_worth_threads) for tile in tiles)
            return _gradient(self._node, self._kernel, self._inputs, tiles, partial(self._numerically, weights=weights))

    def _bands(self) -> Iterator[slice]:
        # Two bands of a small matrix skip a quarter of it; more would cost more in calls than they skip.
        n_rows = len(self._inputs)
        return blocks(n_rows, n_rows if n_rows <= 128 else min(128, (n_rows + 1) // 2))

    def _numerically(self, place: int, weights: Array) -> float:
        # NumPy's evaluator, since a compiled one would tabulate each nudged profile anew.
        above, below = (
            bind(self._kernel.nudged(place, step), self._inputs, self._inputs, Evaluator) for step in (_STEP, -_STEP)
        )

        def band(rows: slice) -> float:
            total = 0.0
            for columns in blocks(rows.stop, self._width):
                change = above.values(rows, columns) - below.values(rows, columns)
                total += float((_lower_part(weights, rows, columns) * change).sum())
            return total

        return sum(spread(band, self._bands(), weights.size > _THREADED_PAIRS)) / (2 * _STEP)


class GroupGram:
    """The kernel within each run of `size` points."""

    def __init__(self, engine: Engine, kernel: Kernel, inputs: Array, size: int) -> None:
        self._kernel, self._inputs, self._size = kernel, inputs, size
        self._node = bind(kernel, inputs, inputs, partial(engine.group_evaluator, size=size))

    def triangles(self, for_gradient: bool = False) -> Array:
        """A row for each group, which holds the lower triangle of its K."""
        if for_gradient:
            values, self._pull = self._node.trace(ALL, ALL)
            return np.asarray(values)
        return np.asarray(self._node.values(ALL, ALL))

    def contract(self, weights: Array) -> Gradient:
        """The gradient of the sum of those entries, each times its weight."""

        def numerically(place: int) -> float:
            nudged = (self._kernel.nudged(place, step) for step in (_STEP, -_STEP))
            evaluator = partial(GroupEvaluator, size=self._size)
            above, below = (bind(each, self._inputs, self._inputs, evaluator).values(ALL, ALL) for each in nudged)
            return float((weights * (above - below)).sum()) / (2 * _STEP)

        return _gradient(self._node, self._kernel, self._inputs, [(ALL, ALL, self._pull(weights))], numerically)


def _gradient(
    node: Node,
    kernel: Kernel,
    inputs: Array,
    tiles: Iterable[tuple[slice, slice, Pulled]],
    numerically: Callable[[int], float],
) -> Gradient:
    """From what each tile carried back to the features. A parameter without a formula is left to `numerically`."""
    totals = node.totals()
    for rows, columns, pulled in tiles:
        for total, (by_rows, by_columns) in zip(totals, pulled, strict=True):
            if total.ndim == 1:
                total += by_rows
            else:
                total[rows] += by_rows
                total[columns] += by_columns
    by_inputs = np.zeros(inputs.shape)
    by_parameters = np.concatenate(node.pull_back(iter(totals), by_inputs))
    if (unknown := np.isnan(by_parameters)).any():
        by_parameters[unknown] = 0.0
        for place in filter(unknown.__getitem__, kernel.free_places()):
            by_parameters[place] = numerically(place)
    return Gradient(by_parameters, by_inputs)


def _lower_part(weights: Array, rows: slice, columns: slice) -> Array:
    """A tile of the lower triangle. Each pair appears once, so the diagonal counts half."""
    tile = weights[rows, columns]
    if columns.stop <= rows.start:
        return tile
    return tile * _triangle(*tile.shape, rows.start - columns.start)


@lru_cache(maxsize=32)
def _triangle(n_rows: int, n_columns: int, offset: int) -> Array:
    return np.tri(n_rows, n_columns, offset) - np.eye(n_rows, n_columns, offset) / 2
