"""A kernel bound to its points: sums and products of families, evaluated and differentiated on tiles."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from operator import add, mul

import numpy as np

from kernelfit.arrays import ALL, Array
from kernelfit.engines.evaluator import Evaluator
from kernelfit.kernels import Family, Kernel, Transformed

Tile = Array | float
Evaluators = Callable[[Family, Array, Array], Evaluator]
# For each leaf, the gradient for its features on the tile's rows and columns. A constant uses the first alone.
Pulled = list[tuple[Array, Array]]
Trace = tuple[Tile, Callable[[Array], Pulled]]


class Node:
    def totals(self) -> list[Array]:
        """Zeros in which to add up what the tiles carry back, one for each family and constant."""
        raise NotImplementedError

    def pull_back(self, totals: Iterator[Array], by_inputs: Array) -> list[Array]:
        """The gradient for each leaf's parameters, NaN where it has no formula. That for the inputs is added up."""
        raise NotImplementedError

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

    def totals(self) -> list[Array]:
        return [np.zeros(1)]

    def pull_back(self, totals: Iterator[Array], by_inputs: Array) -> list[Array]:
        return [next(totals)]

    def values(self, rows: slice, columns: slice) -> Tile:
        return self.value

    def trace(self, rows: slice, columns: slice) -> Trace:
        return self.value, lambda weights: [(weights.sum() * self.value, np.empty(0))]


class FamilyNode(Node):
    def __init__(self, family: Family, left: Array, right: Array, evaluator: Evaluators) -> None:
        family.check(right.shape[1])
        self.family = family
        self.active = family.active_inputs(right)
        # A row near the middle of the data: a mean would round, and so cost timestamps their exact differences.
        self.origin = self.active[len(right) // 2]
        self.features = family.features(self.active, self.origin)
        left_features = self.features if left is right else family.features(family.active_inputs(left), self.origin)
        self.evaluator = evaluator(family, left_features, self.features)

    def totals(self) -> list[Array]:
        return [np.zeros(self.features.shape)]

    def pull_back(self, totals: Iterator[Array], by_inputs: Array) -> list[Array]:
        by_parameters, by_active = self.family.pull_back(self.active, self.origin, self.features, next(totals))
        by_inputs[:, ALL if self.family.inputs is None else self.family.columns(by_inputs.shape[1])] += by_active
        return [by_parameters, np.full(self.family.n_values - len(by_parameters), np.nan)]

    def values(self, rows: slice, columns: slice) -> Tile:
        return self.evaluator.values(rows, columns)

    def trace(self, rows: slice, columns: slice) -> Trace:
        values, slopes = self.evaluator.values_and_slopes(rows, columns)
        return values, lambda weights: [self.evaluator.pull_back(rows, columns, weights * slopes)]

    def fill(self, rows: slice, columns: slice, scale: float, matrix: Array) -> None:
        self.evaluator.fill(rows, columns, scale, matrix)

    def product(self, rows: slice, columns: slice, vectors: Array) -> Array:
        return self.evaluator.product(rows, columns, vectors)


class ExplicitNode(Node):
    """A kernel with no parameters, which gives its own values."""

    def __init__(self, between: Callable[[Array, Array], Array], left: Array, right: Array) -> None:
        self.between, self.left, self.right = between, left, right

    def totals(self) -> list[Array]:
        return []

    def pull_back(self, totals: Iterator[Array], by_inputs: Array) -> list[Array]:
        return [np.empty(0)]

    def values(self, rows: slice, columns: slice) -> Tile:
        return self.between(self.left[rows], self.right[columns])

    def trace(self, rows: slice, columns: slice) -> Trace:
        return self.values(rows, columns), lambda weights: []


class Branch(Node):
    def __init__(self, parts: list[Node]) -> None:
        self.parts = parts

    def totals(self) -> list[Array]:
        return [total for part in self.parts for total in part.totals()]

    def pull_back(self, totals: Iterator[Array], by_inputs: Array) -> list[Array]:
        return [gradient for part in self.parts for gradient in part.pull_back(totals, by_inputs)]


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

    def __init__(self, amplitude: float, rest: Node) -> None:
        super().__init__([ConstantNode(amplitude), rest])
        self.amplitude, self.rest = amplitude, rest

    def values(self, rows: slice, columns: slice) -> Tile:
        return self.amplitude * self.rest.values(rows, columns)

    def trace(self, rows: slice, columns: slice) -> Trace:
        values, pull_rest = self.rest.trace(rows, columns)

        def pull(weights: Array) -> Pulled:
            own = np.einsum("ij,ij->", weights, values) if isinstance(values, np.ndarray) else weights.sum() * values
            return [(self.amplitude * a, self.amplitude * b) for a, b in [(own, np.empty(0)), *pull_rest(weights)]]

        return self.amplitude * values, pull

    def fill(self, rows: slice, columns: slice, scale: float, matrix: Array) -> None:
        self.rest.fill(rows, columns, scale * self.amplitude, matrix)

    def product(self, rows: slice, columns: slice, vectors: Array) -> Array:
        return self.amplitude * self.rest.product(rows, columns, vectors)


class TransformedNode(SumNode):
    """The inner kernel, bound to the transformed points. Only its gradient has a step of its own."""

    def __init__(self, kernel: Transformed, inputs: Array, inner: Node) -> None:
        super().__init__([inner])
        self.kernel, self.inputs = kernel, inputs

    def pull_back(self, totals: Iterator[Array], by_inputs: Array) -> list[Array]:
        by_transformed = np.zeros(self.inputs.shape)
        by_inner = super().pull_back(totals, by_transformed)
        by_own, by_original = self.kernel.pull_back_all(self.inputs, by_transformed)
        by_inputs += by_original
        return [*by_inner, by_own]


@dataclass(frozen=True, eq=False)
class _Binder:
    left: Array
    right: Array
    evaluator: Evaluators

    def constant(self, value: float) -> Node:
        return ConstantNode(value)

    def family(self, family: Family) -> Node:
        return FamilyNode(family, self.left, self.right, self.evaluator)

    def explicit(self, between: Callable[[Array, Array], Array]) -> Node:
        return ExplicitNode(between, self.left, self.right)

    def sum(self, terms: Sequence[Kernel]) -> Node:
        return SumNode([term.accept(self) for term in terms])

    def product(self, factors: Sequence[Kernel]) -> Node:
        first, *rest = (factor.accept(self) for factor in factors)
        if isinstance(first, ConstantNode):
            return ScaledNode(first.value, rest[0] if len(rest) == 1 else ProductNode(rest))
        return ProductNode([first, *rest])

    def transformed(self, kernel: Transformed) -> Node:
        right = kernel.transform_all(self.right)
        left = right if self.left is self.right else kernel.transform_all(self.left)
        return TransformedNode(kernel, self.right, bind(kernel.inner, left, right, self.evaluator))


def bind(kernel: Kernel, left: Array, right: Array, evaluator: Evaluators) -> Node:
    return kernel.accept(_Binder(left, right, evaluator))
