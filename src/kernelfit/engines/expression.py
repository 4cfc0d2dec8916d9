"""A kernel bound to its points: sums and products of families, evaluated and differentiated on tiles."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import accumulate
from operator import add, mul

import numpy as np

from kernelfit.arrays import Array
from kernelfit.engines.evaluator import Evaluator
from kernelfit.engines.metric import pull_back_metric
from kernelfit.kernels import Constant, Family, Kernel, Product, Sum
from kernelfit.words import Remark

Tile = Array | float
# For each leaf, the gradient for its features on the tile's rows and columns. A constant uses the first alone.
Pulled = list[tuple[Array, Array]]
Trace = tuple[Tile, Callable[[Array], Pulled]]


class Node:
    def leaves(self) -> Iterator[Node]:
        yield self

    def values(self, rows: slice, columns: slice) -> Tile:
        raise NotImplementedError

    def trace(self, rows: slice, columns: slice) -> Trace:
        """The values, and the function that carries weights on them back to the leaves."""
        raise NotImplementedError

    def fill(self, rows: slice, columns: slice, scale: float, matrix: Array) -> None:
        np.multiply(self.values(rows, columns), scale, out=matrix[rows, columns])

    def product(self, rows: slice, columns: slice, vectors: Array) -> Array:
        shape = (rows.stop - rows.start, columns.stop - columns.start)
        return np.asarray(np.broadcast_to(self.values(rows, columns), shape) @ vectors[columns])


class ConstantNode(Node):
    def __init__(self, value: float) -> None:
        self.value = value

    def values(self, rows: slice, columns: slice) -> Tile:
        return self.value

    def trace(self, rows: slice, columns: slice) -> Trace:
        return self.value, lambda weights: [(weights.sum() * self.value, np.empty(0))]


class FamilyNode(Node):
    def __init__(self, family: Family, left: Array, right: Array, evaluator: type[Evaluator]) -> None:
        family.check(right.shape[1])
        self.family = family
        self.seen = family.seen(right)
        # A row near the middle of the data: a mean would round, and so cost timestamps their exact differences.
        self.origin = self.seen[len(right) // 2]
        self.features = family.features(self.seen, self.origin)
        left_features = self.features if left is right else family.features(family.seen(left), self.origin)
        self.evaluator = evaluator(family, left_features, self.features)

    def values(self, rows: slice, columns: slice) -> Tile:
        return self.evaluator.values(rows, columns)

    def trace(self, rows: slice, columns: slice) -> Trace:
        values, slopes = self.evaluator.values_and_slopes(rows, columns)
        left, right = self.evaluator.left[rows], self.features[columns]
        return values, lambda weights: [pull_back_metric(self.family, left, right, weights * slopes)]

    def fill(self, rows: slice, columns: slice, scale: float, matrix: Array) -> None:
        self.evaluator.fill(rows, columns, scale, matrix)

    def product(self, rows: slice, columns: slice, vectors: Array) -> Array:
        return self.evaluator.product(rows, columns, vectors)


class Branch(Node):
    def __init__(self, parts: list[Node]) -> None:
        self.parts = parts

    def leaves(self) -> Iterator[Node]:
        for part in self.parts:
            yield from part.leaves()


class SumNode(Branch):
    def values(self, rows: slice, columns: slice) -> Tile:
        return reduce(add, (part.values(rows, columns) for part in self.parts))

    def trace(self, rows: slice, columns: slice) -> Trace:
        values, pulls = zip(*(part.trace(rows, columns) for part in self.parts), strict=True)
        return reduce(add, values), lambda weights: [leaf for pull in pulls for leaf in pull(weights)]

    def product(self, rows: slice, columns: slice, vectors: Array) -> Array:
        return reduce(add, (part.product(rows, columns, vectors) for part in self.parts))


class ProductNode(Branch):
    def values(self, rows: slice, columns: slice) -> Tile:
        return reduce(mul, (part.values(rows, columns) for part in self.parts))

    def trace(self, rows: slice, columns: slice) -> Trace:
        values, pulls = zip(*(part.trace(rows, columns) for part in self.parts), strict=True)
        before = list(accumulate(values, mul))

        def pull(weights: Array) -> Pulled:
            # Each factor's weight is the product of the others. Dividing the total would fail on zeros.
            pulled: Pulled = []
            for position in range(len(values) - 1, 0, -1):
                pulled[:0] = pulls[position](weights * before[position - 1])
                weights = weights * values[position]
            return [*pulls[0](weights), *pulled]

        return before[-1], pull


class ScaledNode(Branch):
    """An amplitude times the rest. Kept apart from other products so that the rest stays fused."""

    def __init__(self, amplitude: ConstantNode, rest: Node) -> None:
        super().__init__([amplitude, rest])
        self.amplitude, self.rest = amplitude.value, rest

    def values(self, rows: slice, columns: slice) -> Tile:
        return self.amplitude * self.rest.values(rows, columns)

    def trace(self, rows: slice, columns: slice) -> Trace:
        values, pull_rest = self.rest.trace(rows, columns)

        def pull(weights: Array) -> Pulled:
            own = np.einsum("ij,ij->", weights, np.broadcast_to(values, weights.shape))
            return [(self.amplitude * a, self.amplitude * b) for a, b in [(own, np.empty(0)), *pull_rest(weights)]]

        return self.amplitude * values, pull

    def fill(self, rows: slice, columns: slice, scale: float, matrix: Array) -> None:
        self.rest.fill(rows, columns, scale * self.amplitude, matrix)

    def product(self, rows: slice, columns: slice, vectors: Array) -> Array:
        return self.amplitude * self.rest.product(rows, columns, vectors)


def bind(kernel: Kernel, left: Array, right: Array, evaluator: type[Evaluator]) -> Node:
    match kernel:
        case Constant(value):
            return ConstantNode(value)
        case Family():
            return FamilyNode(kernel, left, right, evaluator)
        case Sum(parts) | Product(parts):
            nodes = [bind(part, left, right, evaluator) for part in parts]
            if isinstance(kernel, Sum):
                return SumNode(nodes)
            if isinstance(nodes[0], ConstantNode):
                return ScaledNode(nodes[0], nodes[1] if len(nodes) == 2 else ProductNode(nodes[1:]))
            return ProductNode(nodes)
    raise TypeError(str(Remark("kernel_no_family", kind=type(kernel).__name__)))
