"""A model apart from any data, and the vector of its free parameters."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.kernels import Kernel, priors
from kernelfit.kernels.parameters import Component, Parameter, Role, learnable, one_or_each, setting
from kernelfit.likelihoods import Likelihood

# The central 80% of a normal spans this many standard deviations.
_DECILE_RANGE = 2.56


@dataclass(frozen=True)
class ModelSpec(Component):
    """The curve is a Gaussian process about `mean`, with covariance amplitude · kernel. The likelihood adds noise.

    A mean of None is integrated out, and an amplitude of None takes its best value in closed form.
    """

    kernel: Kernel
    likelihood: Likelihood
    amplitude: float | None = learnable(prior=priors.OVERALL_AMPLITUDE)
    mean: float | None = setting()

    def parameters(self) -> dict[str, Parameter]:
        return {} if self.amplitude is None else super().parameters()

    def leaves(self) -> Iterator[Component]:
        yield from (*self.kernel.leaves(), *self.likelihood.leaves(), self)

    def map_leaves(self, change: Callable[[Any], Any]) -> Self:
        parts = {"kernel": self.kernel.map_leaves(change), "likelihood": self.likelihood.map_leaves(change)}
        changed: Self = change(self.with_valid(**parts))
        return changed

    def with_kernel(self, kernel: Kernel) -> Self:
        """With another kernel inside the same transforms of the inputs. Its values are only where learning starts."""
        return self.with_values(kernel=self.kernel.with_core(kernel.freed()))

    def with_likelihood(self, other: Likelihood | None = None, **values: Any) -> Self:
        """With new values for its likelihood, or with another kind that keeps this one's transform and errors."""
        likelihood = self.likelihood if other is None else other.in_place_of(self.likelihood)
        return self.with_values(likelihood=likelihood.with_values(**values))

    def suited_to(self, data: Dataset) -> Self:
        """With a start for the noise, and for the amplitude unless it has a closed form."""
        is_absolute = self.is_stated("amplitude")
        scale = float(self.kernel.diagonal(data.sites).mean()) if is_absolute else 1.0
        has_curve = any(leaf.reads == "numbers" for leaf in self.kernel.leaves())
        suited = self.with_values(likelihood=self.likelihood.suited_to(data, scale, has_curve))
        if is_absolute or (self.likelihood.is_conjugate and data.errors is None):
            return suited
        # By deciles, as heavy tails or an outlier yet to be found would swamp a variance.
        readings = self.likelihood.transform.forward(data.measured)
        spread = np.ptp(np.quantile(readings, [0.1, 0.9])) / _DECILE_RANGE or readings.std() or 1.0
        return suited.with_values(amplitude=float(spread) ** 2)


class Slot(NamedTuple):
    """One free parameter's place in the vector. `identity` finds the same one in a related model."""

    leaf: int
    name: str
    parameter: Parameter
    place: slice
    identity: tuple[type, int, str]


class ParameterSpace:
    """The free parameters of a model as one unconstrained vector, with its prior and its bounds."""

    def __init__(self, start: ModelSpec) -> None:
        self.start, self.free_places = start, start.free_places()
        self.slots: list[Slot] = []
        occurrences: Counter[type] = Counter()
        for number, leaf in enumerate(start.leaves()):
            leaf.check_constraints()
            occurrences[type(leaf)] += 1
            for name, parameter in leaf.parameters().items():
                if not parameter.fixed:
                    first = self.slots[-1].place.stop if self.slots else 0
                    place, identity = slice(first, first + len(parameter.value)), (type(leaf), occurrences[type(leaf)])
                    self.slots.append(Slot(number, name, parameter, place, (*identity, name)))
        free = [slot.parameter for slot in self.slots]
        self.centre = np.concatenate([[], *(each.constraint.unconstrained(np.array(each.value)) for each in free)])
        limits = np.concatenate([[], *(each.prior.limits(len(each.value)) for each in free)])
        self.lower, self.upper = self.centre - limits, self.centre + limits
        self.precision = block_diag(np.empty((0, 0)), *(each.prior.precision(len(each.value)) for each in free))

    def spec_at(self, vector: Array) -> ModelSpec:
        changes: list[dict[str, Any]] = [{} for _ in self.start.leaves()]
        for slot in self.slots:
            changes[slot.leaf][slot.name] = one_or_each(slot.parameter.constraint.constrained(vector[slot.place]))
        remaining = iter(changes)
        return self.start.map_leaves(lambda leaf: leaf.with_valid(**own) if (own := next(remaining)) else leaf)

    def places(self, role: Role) -> list[int]:
        return [
            i for slot in self.slots if slot.parameter.role is role for i in range(slot.place.start, slot.place.stop)
        ]

    def with_value(self, name: str, value: float, vector: Array) -> Array:
        changed = vector.copy()
        for slot in (slot for slot in self.slots if slot.name == name):
            changed[slot.place] = slot.parameter.constraint.unconstrained(np.array([value]))
        return changed

    def shared_places(self, other: "ParameterSpace") -> tuple[list[int], list[int]]:
        """Of the values that a related model has too: their places here, and there."""
        theirs = {(slot.identity, len(slot.parameter.value)): slot.place for slot in other.slots}
        pairs = [(slot.place, theirs.get((slot.identity, len(slot.parameter.value)))) for slot in self.slots]
        own = [i for place, source in pairs if source for i in range(place.start, place.stop)]
        return own, [i for _, source in pairs if source for i in range(source.start, source.stop)]

    def inherit(self, other: "ParameterSpace", vector: Array, scales: bool) -> Array:
        """A start that takes over what a related model learned: all it can, if the two have the same core kernel.

        Otherwise that is its noise and its transforms of the inputs, and with `scales` its first length scales.
        """
        start, core = self.centre.copy(), self.start.kernel.core
        n_differing = 0 if core == other.start.kernel.core else len(list(core.leaves()))
        learned = {slot.identity: slot for slot in other.slots}
        for slot in self.slots:
            is_first_scale = scales and slot.leaf == 0 < n_differing and slot.parameter.role is Role.DISTANCE
            source = other.slots[0] if is_first_scale and other.slots else learned.get(slot.identity)
            if source is None or len(source.parameter.value) != len(slot.parameter.value):
                continue
            if slot.leaf >= n_differing:
                start[slot.place] += vector[source.place] - other.centre[source.place]
            elif is_first_scale and source.parameter.role is Role.DISTANCE:
                start[slot.place] = vector[source.place]
        return start
