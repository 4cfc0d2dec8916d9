"""Typed parameters, and the components that have them: kernels, input transforms and likelihoods."""

import math
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields, replace
from enum import Enum, auto
from functools import cache
from itertools import count
from types import FunctionType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from kernelfit.arguments import shown
from kernelfit.arrays import Array
from kernelfit.errors import InputError
from kernelfit.kernels import priors
from kernelfit.kernels.priors import Prior

# One number for all inputs, or one for each. None is a value left out.
PerInput = float | tuple[float, ...] | None


@dataclass(frozen=True)
class Constraint:
    """An open interval, and a smooth map from it onto the real line, where priors and gradients live.

    Parameters
    ----------
    low, high : float
        Either may be infinite.

    Examples
    --------
    >>> from kernelfit.kernels import Constraint
    >>> Constraint(0, 2).constrained(np.zeros(1)).item()
    1.0
    """

    low: float = -math.inf
    high: float = math.inf

    def unconstrained(self, values: Array) -> Array:
        if self.high == math.inf:
            return values if self.low == -math.inf else np.log(values - self.low)
        return np.asarray(self._log_above(values) - np.log(self.high - values))

    def constrained(self, free: Array) -> Array:
        if self.high == math.inf:
            return free if self.low == -math.inf else self.low + np.exp(free)
        if self.low == -math.inf:
            return self.high - np.exp(-free)
        return np.asarray(self.low + (self.high - self.low) / (1 + np.exp(-free)))

    def _log_above(self, values: Array) -> Array | float:
        return 0.0 if self.low == -math.inf else np.log(values - self.low)


REAL, POSITIVE = Constraint(), Constraint(low=0.0)


class Role(Enum):
    """What a parameter means, as far as a search needs to know.

    Learning scans a `DISTANCE` before it climbs. A `PERIOD` moves in small steps and, if its field is called
    `period`, starts from the periodogram's peaks.

    Examples
    --------
    >>> kernelfit.kernel("periodic").parameters()["period"].role
    <Role.PERIOD: 2>
    """

    DISTANCE = auto()  # In the inputs' units: how far apart points still are alike.
    PERIOD = auto()
    NOISE = auto()
    SHAPE = auto()  # A plain float field, whose valid range nobody has stated.
    OTHER = auto()


class Parameter(NamedTuple):
    """The prior is centred on the value with which learning starts. A fixed parameter is not learned."""

    value: tuple[float, ...]
    constraint: Constraint
    prior: Prior
    role: Role = Role.OTHER
    fixed: bool = False


def learnable(
    default: float | None = None,
    constraint: Constraint = POSITIVE,
    prior: Prior = priors.SHAPE,
    role: Role = Role.OTHER,
) -> Any:
    """A dataclass field that is a parameter, for when the constraint or prior of a plain float does not suit.

    Parameters
    ----------
    default : float, optional
        Where learning starts. None counts as 1 for a positive parameter, 0 for any real, or the middle of two limits.
    constraint : Constraint
        The values that it may take.
    prior : Prior
        Its spread about the start, on the unconstrained scale.
    role : Role
        What it means to the search.

    Returns
    -------
    dataclasses.Field

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from kernelfit.kernels import Constraint, Radial, learnable
    >>> @dataclass(frozen=True, kw_only=True)
    ... class Stable(Radial):
    ...     power: float = learnable(1.0, Constraint(0, 2))
    ...
    ...     def profile(self, r2):
    ...         return np.exp(-(r2 ** (self.power / 2)))
    >>> Stable().parameters()["power"].fixed, Stable(power=1.5).parameters()["power"].fixed
    (False, True)
    """
    unstated = tuple(constraint.constrained(np.zeros(1)).tolist())
    return field(default=default, metadata={Parameter: Parameter(unstated, constraint, prior, role)})


def setting(default: float | None = None) -> Any:
    """A dataclass field that holds numbers but is no parameter."""
    return field(default=default, metadata={Parameter: None})


def each(value: PerInput, default: float = 1.0) -> tuple[float, ...]:
    return value if isinstance(value, tuple) else (default if value is None else value,)


def one_or_each(values: Array | Sequence[float]) -> float | tuple[float, ...]:
    return tuple(np.asarray(values).tolist()) if len(values) > 1 else float(values[0])


class Component:
    """A frozen dataclass whose float fields are parameters. What its constructor is given is kept, the rest learned.

    Gradients are flat arrays: leaf after leaf, parameter after parameter, each on its unconstrained scale.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    __match_args__: ClassVar[tuple[str, ...]] = ()

    # For a parameter without a gradient, the values to try when it is left out.
    choices: ClassVar[Mapping[str, tuple[float, ...]]] = {}

    _stated: frozenset[str]

    def __new__(cls, *positional: Any, **named: Any) -> Self:
        # A default cannot be told from an equal value that was given, once the constructor has run.
        component = super().__new__(cls)
        given = named | dict(zip(cls.__match_args__, positional, strict=False))
        component._set("_stated", frozenset(name for name, value in given.items() if value is not None))
        return component

    @classmethod
    @cache
    def field_names(cls) -> tuple[str, ...]:
        return tuple(each.name for each in fields(cls))

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def parameters(self) -> dict[str, Parameter]:
        """This component's own, without those of any that it holds."""
        return {
            name: Parameter(each(getattr(self, name), unstated), constraint, prior, role, name in self._stated)
            for name, ((unstated,), constraint, prior, role, _) in _declared(self).items()
        }

    @property
    def n_values(self) -> int:
        """How many numbers its own parameters hold."""
        return sum(len(each(getattr(self, name))) for name in _declared(self))

    @property
    def n_all_values(self) -> int:
        """With those of the components that it holds: the length of its gradient."""
        return sum(leaf.n_values for leaf in self.leaves())

    def check_constraints(self) -> None:
        """Those that `learnable` declared. A value that is kept may lie on a limit, where learning could not start."""
        declared = {each.name for each in fields(self) if Parameter in each.metadata}
        for name, (values, limits, *_, is_kept) in self.parameters().items():
            for value in values if name in declared else ():
                is_inside = isinstance(value, numbers.Real) and limits.low < float(value) < limits.high
                if not is_inside and not (is_kept and value in (limits.low, limits.high)):
                    raise InputError("bad_parameter", name=name, low=limits.low, high=limits.high, value=shown(value))

    def is_stated(self, name: str) -> bool:
        return name in self._stated

    def with_values(self, **values: Any) -> Self:
        """With new values, of which those that were left to be learned still are."""
        changed = replace(self, **values)
        changed._set("_stated", self._stated)
        return changed

    def with_valid(self, **values: Any) -> Self:
        """`with_values` for learning, which would spend a sixth of its time on checking values that it made itself."""
        if not is_ours(type(self)):
            return self.with_values(**values)
        changed, own = object.__new__(type(self)), vars(self)
        vars(changed).update({name: own[name] for name in self.field_names()}, _stated=self._stated, **values)
        return changed

    def stating(self, **values: Any) -> Self:
        """With new values that are kept."""
        changed = self.with_values(**values)
        changed._set("_stated", self._stated | set(values))
        return changed

    def leaves(self) -> Iterator["Component"]:
        """Every component in this one that may have parameters. One that holds others follows them."""
        yield self

    def map_leaves(self, change: Callable[[Any], Any]) -> Self:
        changed: Self = change(self)
        return changed

    def fixed(self) -> Self:
        """With every value kept."""
        return self.map_leaves(replace)

    def freed(self) -> Self:
        """With every value only the start for learning."""

        def free(leaf: Component) -> Component:
            copy = leaf.with_values()
            copy._set("_stated", frozenset())
            return copy

        return self.map_leaves(free)

    def all_parameters(self) -> list[Parameter]:
        return [parameter for leaf in self.leaves() for parameter in leaf.parameters().values()]

    def free_places(self) -> list[int]:
        """Where in a gradient the values to be learned stand."""
        fixed = [parameter.fixed for parameter in self.all_parameters() for _ in parameter.value]
        return [place for place, is_fixed in enumerate(fixed) if not is_fixed]

    def nudged(self, place: int, step: float) -> Self:
        """With the value at that place of the gradient moved by the step, for a finite difference."""
        places = count()

        def move(leaf: Component) -> Component:
            for name, (value, constraint, *_) in leaf.parameters().items():
                steps = np.array([step if next(places) == place else 0.0 for _ in value])
                if steps.any():
                    moved = constraint.constrained(constraint.unconstrained(np.array(value)) + steps)
                    leaf = leaf.with_values(**{name: one_or_each(moved)})
            return leaf

        return self.map_leaves(move)

    def own_traits(self) -> tuple[str, ...]:
        """What sets a model with this component apart. The catalogue has words for each."""
        return ()

    def traits(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(trait for leaf in self.leaves() for trait in leaf.own_traits()))


def _declared(component: Any) -> dict[str, Parameter]:
    return _declared_by(component.__class__)


@cache
def _declared_by(kind: Any) -> dict[str, Parameter]:
    found = {}
    for declaration in fields(kind):
        name, default = declaration.name, declaration.default
        if Parameter in declaration.metadata:
            found[name] = declaration.metadata[Parameter]
        elif name not in kind.choices and ("float" in str(declaration.type) or isinstance(default, float)):
            is_signed = isinstance(default, int | float) and default <= 0
            found[name] = Parameter((1.0,), REAL if is_signed else POSITIVE, priors.SHAPE, Role.SHAPE)
    return {name: parameter for name, parameter in found.items() if parameter is not None}


def is_ours(kind: type) -> bool:
    return kind.__module__.startswith("kernelfit.")


def register(kind: type, name: str, registry: dict[str, Any], reserved: Sequence[str] = ()) -> str:
    """Lists a class under the name that text and model files know it by, which is returned.

    Ours keep their names whatever a user's class is called, or a saved model would change its meaning.
    """
    for own in kind.__annotations__:
        if any(isinstance(getattr(base, own, None), FunctionType | property) for base in kind.__bases__):
            raise InputError("field_taken", kind=kind.__name__, name=own)
    if not is_ours(kind) and (name in reserved or (name in registry and is_ours(registry[name]))):
        name = f"own_{name}"
    registry[name] = kind
    return name
