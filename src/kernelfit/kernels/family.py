"""A kernel family is a scalar profile of a metric between features of the inputs.

Length scales, the choice of inputs, validation and text are shared here, so a family states only its
mathematics. Engines see features and profiles, never parameters.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from kernelfit.arrays import Array
from kernelfit.errors import InputError
from kernelfit.kernels.base import Kernel

# One number for all inputs, or one for each. None is a value left out.
PerInput = float | tuple[float, ...] | None

FAMILIES: dict[str, type["Family"]] = {}


class Decay(NamedTuple):
    """A profile of the form (a + b z + c z²) exp(-z), which engines evaluate without a table.

    z is `rate` times the distance if `of_distance`, or else times the squared distance.
    """

    rate: float
    of_distance: bool
    polynomial: tuple[float, float, float] = (1.0, 0.0, 0.0)


class Mode(NamedTuple):
    """variance · matern(rate · τ) · cos(frequency · τ), where the Matérn has ν = order + 1/2.

    A kernel on one input that is a sum of these has a state-space form.
    """

    variance: float
    order: int = 0
    rate: float = 0.0
    frequency: float = 0.0


def positive(name: str, value: Any, infinite: bool = False) -> PerInput:
    """A positive number, or a sequence of them as a tuple."""
    if value is None:
        return None
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        if len(value) == 0:
            raise InputError("kernel_empty_list", name=name)
        return tuple(one_positive(name, item, infinite) for item in value)
    return one_positive(name, value, infinite)


def one_positive(name: str, value: Any, infinite: bool = False) -> float:
    if not isinstance(value, int | float | np.number) or not (0 < value < math.inf or (infinite and value > 0)):
        raise InputError("not_positive", name=name, value=value)
    return float(value)


def whole(name: str, value: Any) -> int:
    if not one_positive(name, value).is_integer():
        raise InputError("not_whole", name=name, least=1, value=value)
    return int(value)


def each(value: PerInput, default: float = 1.0) -> tuple[float, ...]:
    return value if isinstance(value, tuple) else (default if value is None else value,)


def fold(gradient: Array, value: PerInput) -> Array:
    """The gradient for each input, summed if the inputs share one value."""
    return gradient if len(each(value)) > 1 else gradient.sum(keepdims=True)


@dataclass(frozen=True, kw_only=True)
class Family(Kernel):
    """`length_scale` divides the inputs. `inputs` picks the ones that the kernel sees, counted from 1."""

    length_scale: PerInput = None
    inputs: tuple[int, ...] | None = None

    # Other names for the length scale in kernel text, each with its conversion.
    spellings: ClassVar[Mapping[str, Callable[[float], float]]] = {}
    # For a parameter without a gradient, the values to try when it is left out.
    choices: ClassVar[Mapping[str, tuple[float, ...]]] = {}

    def __init_subclass__(cls, abstract: bool = False) -> None:
        if not abstract:
            FAMILIES[cls.name()] = cls

    def __post_init__(self) -> None:
        self._set("length_scale", positive("length_scale", self.length_scale))
        if self.inputs is not None:
            self._set("inputs", tuple(whole("inputs", item) for item in each(positive("inputs", self.inputs))))

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    @classmethod
    def name(cls) -> str:
        return cls.__name__.lower()

    @abstractmethod
    def profile(self, metric: Array, /) -> Array:
        """The kernel's value."""

    @abstractmethod
    def slope(self, metric: Array, /) -> Array:
        """The derivative of the profile with respect to the metric."""

    def profile_and_slope(self, metric: Array, /) -> tuple[Array, Array]:
        """Both at once. Override it where they share work."""
        return self.profile(metric), self.slope(metric)

    @abstractmethod
    def features(self, seen: Array, origin: Array) -> Array:
        """The rows between which the metric is taken. `origin` is any point near the data."""

    def pull_back(self, seen: Array, origin: Array, features: Array, gradient: Array) -> tuple[Array, Array]:
        """Turn a gradient for the features into those for the log parameters and for the inputs seen."""
        by_scale = -np.einsum("ij,ij->j", gradient, features)
        return fold(by_scale, self.length_scale), gradient / each(self.length_scale)

    def parameters(self) -> dict[str, tuple[float, ...]]:
        return {"length_scale": each(self.length_scale)}

    def modes(self, tolerance: float) -> list[Mode] | None:
        """The kernel on one input as a sum of modes, to within the tolerance, if it has such a form."""
        return None

    def columns(self, n_inputs: int) -> list[int]:
        """The positions, from 0, of the inputs that this kernel sees."""
        if self.inputs is not None and max(self.inputs) > n_inputs:
            raise InputError("kernel_input", kernel=str(self), position=max(self.inputs), count=n_inputs)
        return list(range(n_inputs)) if self.inputs is None else [position - 1 for position in self.inputs]

    def check(self, n_inputs: int) -> None:
        """Refuse a list of parameters that does not match the inputs."""
        n_seen = len(self.columns(n_inputs))
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, tuple) and len(value) not in (1, n_seen):
                raise InputError("kernel_values", kernel=str(self), found=len(value), name=field.name, count=n_seen)

    def seen(self, inputs: Array) -> Array:
        return inputs if self.inputs is None else inputs[..., self.columns(inputs.shape[-1])]

    def shape(self) -> Self:
        """This kernel less all that only makes features, so that equal profiles compare equal."""
        return replace(self, length_scale=None, inputs=None)

    def text(self, number: Callable[[float], str]) -> str:
        def written(value: Any) -> str:
            return f"[{', '.join(map(written, value))}]" if isinstance(value, tuple) else number(value)

        shared = ["length_scale", "inputs"]
        names = [field.name for field in fields(self) if field.name not in shared] + shared
        given = [f"{name}={written(value)}" for name in names if (value := getattr(self, name)) is not None]
        return f"{self.name()}({', '.join(given)})" if given else self.name()


class Radial(Family, abstract=True):
    """A profile of r2, the squared distance in length scales.

    A new radial kernel needs only `profile`. Stating `slope` as well makes its gradients exact.
    """

    def slope(self, r2: Array, /) -> Array:
        step = 1e-5 * r2 + 1e-30
        return (self.profile(r2 + step) - self.profile(np.maximum(r2 - step, 0))) / (2 * step)

    def decay(self) -> Decay | None:
        return None

    def spectrum(self, omega2: Array, n_inputs: int) -> Array | None:
        """The Fourier transform at unit length scale, against the squared angular frequency, if it is known."""
        return None

    def features(self, seen: Array, origin: Array) -> Array:
        # Subtracting first keeps the digits that tell timestamps apart.
        return (seen - origin) / each(self.length_scale)

    def diagonal(self, inputs: Array) -> Array:
        return np.full(len(inputs), self.profile(np.zeros(1))[0])
