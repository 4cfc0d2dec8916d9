"""A model before its parameters are learned."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels import Category, Constant, Dot, Family, Kernel, Periodic, Polynomial, Product, Sum
from kernelfit.model.columns import Column
from kernelfit.model.transform import Transform


@dataclass(frozen=True)
class Recipe:
    """`kernel` has every value filled in, and those are the centres of the priors.

    `kept` lists the values that the user gave, by leaf number and parameter name.
    """

    kernel: Kernel
    kept: frozenset[tuple[int, str]] = frozenset()
    transform: Transform = field(default_factory=Transform)
    warped: bool = False
    varying_noise: bool = False
    ridge: float | None = None
    # Whether the kernel's own amplitudes are in the user's units, so that no overall one is learned.
    absolute: bool = False


def with_values(kernel: Kernel, values: Array) -> Kernel:
    """The same kernel with new continuous parameters, in the order of `Kernel.parameters`."""
    remaining = iter(values.tolist())

    def change(leaf: Any) -> Kernel:
        taken = {name: tuple(itertools.islice(remaining, len(old))) for name, old in leaf.parameters().items()}
        changed: Kernel = replace(leaf, **{name: new if len(new) > 1 else new[0] for name, new in taken.items()})
        return changed

    return kernel.map_leaves(change)


def values_of(kernel: Kernel) -> Array:
    return np.array([value for leaf in kernel.leaves() for part in leaf.parameters().values() for value in part])


def spans_of(columns: Sequence[Column]) -> Array:
    return np.array([column.span or abs(column.low) or 1.0 for column in columns])


def typical(family: Family, columns: Sequence[Column], stretch: float = 1.0) -> Family:
    """The family with what was left out set to values that suit the range of the data."""
    seen = [columns[j] for j in family.columns(len(columns))]
    # Distances grow with the number of inputs that vary, and length scales must keep up.
    spans = spans_of(seen) * stretch * np.sqrt(max(sum(column.span > 0 for column in seen), 1))
    guesses: dict[str, Any] = {"length_scale": _one_or_each(0.4 * spans)}
    if isinstance(family, Category):
        guesses = {"length_scale": 1.5 * stretch}
    if isinstance(family, Periodic):
        guesses = {"length_scale": _one_or_each(np.full(len(seen), 1.5)), "period": _one_or_each(spans_of(seen) / 3)}
    if isinstance(family, Dot):
        guesses["center"] = _one_or_each(np.array([(column.low + column.high) / 2 for column in seen]))
    if isinstance(family, Polynomial):
        guesses["offset"] = 1.0
    return replace(family, **{name: value for name, value in guesses.items() if getattr(family, name) is None})


def from_user(kernel: Kernel, columns: Sequence[Column]) -> Iterator[Recipe]:
    """Recipes that keep what the user gave: one for each way to choose a left-out ν or degree."""
    absolute = any(isinstance(term.factors[0], Constant) for term in kernel.terms)
    stated = {id(leaf) for leaf in kernel.leaves()}
    kernel = _with_amplitudes(kernel, absolute)
    leaves: list[Any] = list(kernel.leaves())
    kept = frozenset(
        (number, name)
        for number, leaf in enumerate(leaves)
        for name in leaf.parameters()
        if id(leaf) in stated and getattr(leaf, name) is not None
    )
    open_choices = {
        name: values
        for leaf in leaves
        for name, values in getattr(leaf, "choices", {}).items()
        if getattr(leaf, name) is None
    }
    for chosen in itertools.product(*open_choices.values()):
        picks = dict(zip(open_choices, chosen, strict=True))

        def fill(leaf: Kernel, picks: dict[str, float] = picks) -> Kernel:
            if not isinstance(leaf, Family):
                return leaf
            leaf.check(len(columns))
            own: dict[str, Any] = {name: picks[name] for name in leaf.choices if getattr(leaf, name) is None}
            return typical(replace(leaf, **own), columns)

        yield Recipe(kernel.map_leaves(fill), kept, absolute=absolute)


def _with_amplitudes(kernel: Kernel, absolute: bool) -> Kernel:
    """Give each term of a sum an amplitude to learn, but for the first, which sets the scale of the others."""
    if isinstance(kernel, Product):
        return Product(tuple(_with_amplitudes(part, False) for part in kernel.parts))
    if not isinstance(kernel, Sum):
        return kernel
    terms = [_with_amplitudes(term, False) for term in kernel.parts]
    given = [term.factors[0].value for term in terms if isinstance(term.factors[0], Constant)]
    scaled = [
        term
        if isinstance(term.factors[0], Constant) or (number == 0 and not absolute and not given)
        else Product((Constant(max(given, default=1.0)), *term.factors))
        for number, term in enumerate(terms)
    ]
    return Sum(tuple(scaled))


def _one_or_each(values: Array) -> float | tuple[float, ...]:
    return tuple(values.tolist()) if len(values) > 1 else float(values[0])
