"""What every kernel can do. Other layers ask a kernel these things, and never for its class."""

from __future__ import annotations

import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.columns import Column
from kernelfit.kernels.parameters import Component, Role
from kernelfit.words import Remark, Words

if TYPE_CHECKING:
    from kernelfit.kernels.family import Family, Radial
    from kernelfit.kernels.transformed import Transformed

Result = TypeVar("Result", covariant=True)
# What a kernel accounts for in its model: all of it, or the slow or the quick part of a sum.
Part = Literal["whole", "trend", "local"]
# Puts numbers in a spreadsheet, under a title, and gives their range.
Lister = Callable[[str, tuple[float, ...]], str]
Reads = Literal["numbers", "categories", "nothing"]


class Mode(NamedTuple):
    """variance · matern(rate · τ) · cos(frequency · τ), where the Matérn has ν = order + 1/2.

    A kernel on one input that is a sum of these has a state-space form.
    """

    variance: float
    order: int = 0
    rate: float = 0.0
    frequency: float = 0.0


@dataclass(frozen=True, eq=False)
class Diffusion:
    """The rates at which a curve's value, slope and curvature wander, in a row each, with a column for each piece."""

    knots: Array
    rates: Array
    start: Array  # Their variances at the first knot.

    # Where each entry of a symmetric 3 × 3 matrix stands in its upper triangle.
    ENTRIES: ClassVar[Indices] = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])

    def scaled(self, x: Array) -> Array:
        """Times: 0 up to the first knot, and 1 from the last."""
        return np.asarray(((x - self.knots[0]) / (self.knots[-1] - self.knots[0])).clip(0, 1))

    def pieces_at(self, times: Array) -> Indices:
        return np.searchsorted(self.scaled(self.knots[1:-1]), times, side="right")

    @staticmethod
    def increments(steps: Array) -> Array:
        """The covariance that the state gains at a rate of 1: by rate, entry of the upper triangle, and step."""
        found, square = np.zeros((3, 6, len(steps))), steps * steps
        found[0, 0] = found[1, 3] = found[2, 5] = steps
        found[1, 1] = found[2, 4] = square / 2
        found[1, 0] = found[2, 3] = cube = square * steps / 3
        found[2, :3] = cube * square * 0.15, square * square / 8, cube / 2
        return found


class Decay(NamedTuple):
    """A profile of the form (a + b z + c z²) exp(-z), which engines evaluate without a table.

    z is `rate` times the distance if `of_distance`, or else times the squared distance.
    """

    rate: float
    of_distance: bool
    polynomial: tuple[float, float, float] = (1.0, 0.0, 0.0)

    def formula(self, r2: str) -> str:
        z = f"({self.rate!r}*{'SQRT' if self.of_distance else ''}({r2}))"
        terms = [f"{factor!r}*{z}^{power}" for power, factor in enumerate(self.polynomial) if power and factor]
        # LibreOffice takes an underflow for an error.
        return f"({'+'.join(['1', *terms])})*EXP(-MIN({z},700))"


class SpectralTerm(NamedTuple):
    """amplitude · family, over all inputs with these length scales."""

    amplitude: float
    family: Radial
    scales: Array


class Visitor(Protocol[Result]):
    """Builds something of a kernel's shape, as an engine does to evaluate it."""

    def constant(self, value: float) -> Result: ...
    def family(self, family: Family) -> Result: ...
    def explicit(self, between: Callable[[Array, Array], Array]) -> Result: ...
    def sum(self, terms: Sequence[Kernel]) -> Result: ...
    def product(self, factors: Sequence[Kernel]) -> Result: ...
    def transformed(self, kernel: Transformed) -> Result: ...


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


class Kernel(Component, ABC):
    """A covariance function k(x, x'), as an immutable value.

    Call it for a matrix. Add kernels, multiply them, or multiply one by an amplitude. `str` gives its text.

    Examples
    --------
    >>> from kernelfit.kernels import Gaussian, Linear
    >>> str(2 * Gaussian(length_scale=3) + Linear())
    '2 * gaussian(length_scale=3) + linear'
    """

    # Of a leaf: the kind of input that it reads.
    reads: ClassVar[Reads] = "nothing"
    # Whether it is a profile of the distance between features.
    is_radial: ClassVar[bool] = False
    # Whether it is a formula with a few coefficients, which carries on beyond the data, as a line does.
    is_parametric: ClassVar[bool] = False
    is_straight: ClassVar[bool] = False
    # Whether it sees principal components, so that its numbers are not in the units of the inputs.
    is_on_components: ClassVar[bool] = False

    # Makes `numpy.float64(2) * kernel` reach __rmul__.
    __array_ufunc__ = None

    def __call__(self, X: Any, Z: Any = None) -> Array:
        """The kernel matrix. A parameter left out counts as its default.

        Parameters
        ----------
        X, Z : array-like
            A row for each point, or a vector for one input. Z is X unless given.

        Returns
        -------
        ndarray
            k(xᵢ, zⱼ) at row i and column j.

        Examples
        --------
        >>> kernelfit.kernel("linear")([1, 2], [3]).tolist()
        [[3.0], [6.0]]
        """
        # This call is a door for users, and the one place where a kernel reaches up, for the engines' speed.
        matrix: Array = import_module("kernelfit.engines").matrix(self, X, Z)
        return matrix

    @abstractmethod
    def diagonal(self, inputs: Array) -> Array:
        """k(x, x) for each row."""

    def accept(self, visitor: Visitor[Result]) -> Result:
        raise TypeError(str(Remark("kernel_no_family", kind=type(self).__name__)))

    # Its structure.

    def leaves(self) -> Iterator[Kernel]:
        yield self

    @property
    def terms(self) -> tuple[Kernel, ...]:
        return (self,)

    @property
    def factors(self) -> tuple[Kernel, ...]:
        return (self,)

    @property
    def leading_constant(self) -> float | None:
        """The number that it starts with, as `2 * gaussian` does."""
        return None

    @property
    def is_constant(self) -> bool:
        return all(leaf.reads == "nothing" for leaf in self.leaves())

    @property
    def is_blank(self) -> bool:
        """Whether it is an adaptive kernel whose pieces are all left to be learned."""
        return False

    @property
    def is_rough(self) -> bool:
        """Of a leaf: whether its curves have no slope."""
        return False

    @property
    def learns_plateau(self) -> bool:
        """Whether it bends its inputs toward a limit, on a scale that is learned."""
        return False

    @property
    def n_periods(self) -> int:
        return sum(parameter.role is Role.PERIOD for parameter in self.all_parameters())

    @property
    def core(self) -> Kernel:
        """What is left within any transforms of the inputs. Solvers get this, on inputs that `embed` has moved."""
        return self

    def embed(self, inputs: Array) -> Array:
        return inputs

    def with_core(self, core: Kernel) -> Kernel:
        return core

    def moved_inputs(self, n_inputs: int) -> list[int]:
        """Of a leaf: those that it transforms by enough to speak of, from 0."""
        return []

    def cliffs(self) -> list[tuple[int, float, float]]:
        """Where its transforms let the surface step: the input, from 0, and the values on either side."""
        return []

    def pull_back_embedding(self, inputs: Array, gradient: Array) -> tuple[Array, Array]:
        """Turn a gradient for the embedded inputs into those for the transforms' parameters and for the inputs."""
        return np.empty(0), gradient

    # Getting ready to be learned.

    def suited_to(self, columns: Sequence[Column], stretch: float = 1.0) -> Self:
        """With what was left out set to suit the range of the data, and its length scales times `stretch`."""
        return self

    def restricted_to(self, inputs: tuple[int, ...]) -> Self:
        """A leaf that reads only these inputs, counted from 1, unless it has chosen its own."""
        return self

    def with_amplitudes(self, absolute: bool) -> Kernel:
        """With an amplitude to learn for each term of a sum. Unless `absolute`, the first term sets the scale."""
        return self

    # Forms that engines and solvers exploit. Each is None for a kernel that has no such form.

    def closed_form(self) -> Decay | None:
        """Of a radial leaf: its profile in closed form."""
        return None

    def modes(self, tolerance: float) -> list[Mode] | None:
        """On one input, as a sum of modes, to within the tolerance."""
        return None

    @property
    def diffusion(self) -> Diffusion | None:
        """On one input, as an integrated Wiener process."""
        return None

    def spectral_terms(self, n_inputs: int) -> list[SpectralTerm] | None:
        """As a sum of radial kernels, each over all inputs and with a known spectrum."""
        return None

    def n_monomials(self, n_inputs: int) -> int | None:
        """The length of φ, where k(x, x') = φ(x) · φ(x') exactly."""
        return None

    def monomials(self, points: Array) -> Array:
        """That φ, one row for each point."""
        raise NotImplementedError

    def coordinates(self, points: Array, origin: Array) -> Array:
        """Of a radial leaf: the points placed so that their distances are in length scales."""
        raise NotImplementedError

    def finest_scales(self, longest: Array) -> Array:
        """For each input, the shortest distance over which a curve can change much, and no more than `longest`."""
        return longest.copy()

    def local_scales(self, points: Array, longest: Array) -> Array:
        """Those distances at each of the points."""
        return np.broadcast_to(self.finest_scales(longest), points.shape)

    # Its own words.

    @abstractmethod
    def text(self, number: Callable[[float], str]) -> str:
        """In the text grammar, with its numbers written by `number`."""

    def written(self, write: Callable[[Kernel], str]) -> str:
        """Its sums and products as arithmetic, on whatever `write` makes of their operands."""
        return write(self)

    @abstractmethod
    def label(self, words: Words) -> str:
        """Its name in a ranking, without most of its numbers."""

    @abstractmethod
    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        """Such as "a smooth trend plus a cycle of 1.00 year"."""

    def formula(self, new: Sequence[str], old: Sequence[str], listed: Lister) -> str | None:
        """Of a leaf: its value in a spreadsheet, between two rows of cells, if a spreadsheet can express it."""
        return None

    def embedding_formula(self, column: int, cell: str) -> str | None:
        """`embed` for one input in a spreadsheet."""
        return cell

    def __str__(self) -> str:
        return self.text(number_text)

    def __format__(self, specification: str) -> str:
        """`f"{kernel:.3g}"` rounds every number, for people to read."""
        return self.text(lambda value: format(value, specification)) if specification else str(self)

    def __add__(self, other: Kernel | float) -> Kernel:
        from kernelfit.kernels.combination import Sum

        return Sum((*self.terms, *_as_kernel(other).terms))

    def __radd__(self, other: float) -> Kernel:
        # The built-in sum() starts from zero.
        return self if other == 0 else _as_kernel(other) + self

    def __mul__(self, other: Kernel | float) -> Kernel:
        from kernelfit.kernels.combination import Product

        return Product.of((*self.factors, *_as_kernel(other).factors))

    __rmul__ = __mul__


def _as_kernel(value: Kernel | float) -> Kernel:
    from kernelfit.kernels.combination import Constant

    if isinstance(value, Kernel):
        return value
    if isinstance(value, numbers.Real):
        return Constant(float(value))
    raise TypeError(str(Remark("kernel_operand", kind=type(value).__name__)))
