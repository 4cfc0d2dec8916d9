"""What families and input transforms share: a name in the text grammar, a choice of inputs, and checks."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from kernelfit.arrays import Array, as_numbers
from kernelfit.data.columns import Column
from kernelfit.errors import InputError
from kernelfit.kernels.base import Kernel
from kernelfit.kernels.parameters import PerInput, each, one_or_each, register
from kernelfit.words import Remark, Words, catalogue

NAMES: dict[str, type["Named"]] = {}
SYNONYMS = {"rbf": "gaussian", "matérn": "matern"}


def positive(name: str, value: Any, infinite: bool = False) -> PerInput:
    """A positive number, or a sequence of them as a tuple."""
    if value is None:
        return None
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        if len(value) == 0:
            raise InputError("kernel_empty_list", name=name)
        return tuple(one_positive(name, item, infinite) for item in value)
    return one_positive(name, value, infinite)


def one_positive(name: str | Remark, value: Any, infinite: bool = False) -> float:
    if not isinstance(value, int | float | np.number) or not (0 < value < math.inf or (infinite and value > 0)):
        raise InputError("not_positive", name=name, value=value)
    return float(value)


def real(name: str, value: Any) -> PerInput:
    """A finite number, or a sequence of them as a tuple."""
    if value is None:
        return None
    numbers = as_numbers(value, name)
    return tuple(numbers.ravel().tolist()) if numbers.ndim else float(numbers)


def whole(name: str, value: Any) -> int:
    if not one_positive(name, value).is_integer():
        raise InputError("not_whole", name=name, least=1, value=value)
    return int(value)


@dataclass(frozen=True, kw_only=True)
class Named(Kernel):
    """`inputs` picks the active inputs, counted from 1. Defining a subclass adds it to the grammar."""

    inputs: tuple[int, ...] | None = None

    # Other names for the length scale in kernel text, each with its conversion.
    spellings: ClassVar[Mapping[str, Callable[[float], float]]] = {}
    _name: ClassVar[str]

    def __init_subclass__(cls, abstract: bool = False) -> None:
        if not abstract:
            cls._name = register(cls, cls.__name__.lower(), NAMES, reserved=list(SYNONYMS))

    def __post_init__(self) -> None:
        if self.inputs is not None:
            self._set("inputs", tuple(whole("inputs", item) for item in each(positive("inputs", self.inputs))))

    @classmethod
    def name(cls) -> str:
        return cls._name

    @classmethod
    def title(cls, words: Words) -> str:
        """Its name in the user's language. A user's own kernel has only the one."""
        return words(key) if (key := f"name_{cls._name}") in catalogue() else cls._name

    def columns(self, n_inputs: int) -> list[int]:
        """The positions of the active inputs, from 0."""
        if self.inputs is not None and max(self.inputs) > n_inputs:
            raise InputError("kernel_input", kernel=str(self), position=max(self.inputs), count=n_inputs)
        return list(range(n_inputs)) if self.inputs is None else [position - 1 for position in self.inputs]

    def active_inputs(self, inputs: Array) -> Array:
        return inputs if self.inputs is None else inputs[..., self.columns(inputs.shape[-1])]

    def suited_to(self, columns: Sequence[Column], stretch: float = 1.0) -> Self:
        self.check(len(columns))
        unstated = {name: one_or_each(parameter.value) for name, parameter in self.parameters().items()}
        typical = unstated | self.typical([columns[j] for j in self.columns(len(columns))], stretch)
        return self.with_values(**{name: value for name, value in typical.items() if getattr(self, name) is None})

    def typical(self, active: Sequence[Column], stretch: float) -> dict[str, Any]:
        """Values for fields that are left out, where they should follow the range of the active inputs."""
        return {}

    def restricted_to(self, inputs: tuple[int, ...]) -> Self:
        return self.with_values(inputs=inputs) if self.inputs is None else self

    def check(self, n_inputs: int) -> None:
        """Refuse a list of parameters that does not match the inputs."""
        count = len(self.columns(n_inputs))
        for name in self.field_names():
            if isinstance(value := getattr(self, name), tuple) and len(value) not in (
                wanted := self.n_wanted(name, count)
            ):
                raise InputError("kernel_values", kernel=str(self), found=len(value), name=name, count=wanted[-1])

    def n_wanted(self, name: str, count: int) -> tuple[int, ...]:
        """The lengths that a field's list may have, for so many active inputs."""
        return 1, count

    def text(self, number: Callable[[float], str]) -> str:
        def argument(name: str, value: Any) -> str:
            if isinstance(value, Kernel):
                return value.text(number)
            return (
                f"{name}=[{', '.join(map(number, value))}]" if isinstance(value, tuple) else f"{name}={number(value)}"
            )

        last = {"length_scale": 1, "inputs": 2}
        names = sorted(self.field_names(), key=lambda name: last.get(name, 0))
        given = [argument(name, value) for name in names if (value := getattr(self, name)) is not None]
        return f"{self.name()}({', '.join(given)})" if given else self.name()
