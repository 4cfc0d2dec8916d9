"""A curve whose smoothness changes along its one input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.errors import InputError
from kernelfit.kernels.base import Diffusion, Part, Result, Visitor, number_text
from kernelfit.kernels.named import Named, real
from kernelfit.kernels.parameters import PerInput, each, setting
from kernelfit.words import Words

_RATES = ("value", "slope", "curvature")


@dataclass(frozen=True, kw_only=True)
class Adaptive(Named):
    """An integrated Wiener process: the curve's value, slope and curvature each wander, at rates that change along x.

    With x scaled so that the knots span 1, each gains its rate in variance for each unit of x. A high rate of the
    value over a short piece is a jump, and one of the slope is a kink. Beyond the knots the process stands still.

    Parameters
    ----------
    knots : sequence of float, optional
        Ascending ends of the pieces. If they are left out `fit` learns everything, and elsewhere they are 0 and 1.
    value, slope, curvature : float or sequence of float, optional
        The rate in each piece. One that is left out is zero.
    start : sequence of float, optional
        The variances of value, slope and curvature at the first knot.
    inputs : sequence of int, optional
        It reads the only input, so there is none to choose.

    Examples
    --------
    >>> kernelfit.kernel("adaptive(knots=[0, 0.5, 1], value=[1, 10])")([0.25, 1]).tolist()
    [[0.25, 0.25], [0.25, 5.5]]
    """

    knots: PerInput = setting()
    value: PerInput = setting()
    slope: PerInput = setting()
    curvature: PerInput = setting()
    start: PerInput = setting()

    reads = "numbers"

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("knots", *_RATES, "start"):
            self._set(name, real(name, getattr(self, name)))
        knots, rates = self._knots, [each(getattr(self, name), 0.0) for name in _RATES]
        is_ordered = len(knots) > 1 and (np.diff(knots) > 0).all()
        fits = all(len(rate) in (1, len(knots) - 1) for rate in rates) and len(each(self.start)) in (1, len(_RATES))
        if not (is_ordered and fits) or min(map(min, (*rates, each(self.start)))) < 0:
            raise InputError("kernel_adaptive")

    @classmethod
    def of(cls, diffusion: Diffusion) -> "Adaptive":
        rates = {name: rate if rate.any() else None for name, rate in zip(_RATES, diffusion.rates, strict=True)}
        return cls(knots=diffusion.knots, start=diffusion.start, **rates)  # type: ignore[arg-type]

    @property
    def _knots(self) -> Array:
        return np.array((0.0, 1.0) if self.knots is None else each(self.knots))

    @cached_property
    def diffusion(self) -> Diffusion:
        knots = self._knots
        rates = np.array([np.broadcast_to(each(getattr(self, name), 0.0), len(knots) - 1) for name in _RATES])
        return Diffusion(knots, rates, np.zeros(len(_RATES)) + each(self.start, 0.0))

    @property
    def is_blank(self) -> bool:
        return self.knots is None

    def check(self, n_inputs: int) -> None:
        if n_inputs != 1:
            raise InputError("adaptive_one_input")

    def accept(self, visitor: Visitor[Result]) -> Result:
        return visitor.explicit(self.between)

    def between(self, left: Array, right: Array) -> Array:
        """For s ≤ t, the covariance of the value at s with the state there, carried on to t."""
        self.check(left.shape[1])
        s, t = self.diffusion.scaled(left[:, 0]), self.diffusion.scaled(right[:, 0])
        gaps = t - s[:, None]
        first = np.where(gaps >= 0, self._with_state(s).T[:, :, None], self._with_state(t).T[:, None, :])
        return np.asarray(first[0] + np.abs(gaps) * (first[1] + np.abs(gaps) * first[2] / 2))

    def diagonal(self, inputs: Array) -> Array:
        self.check(inputs.shape[1])
        return self._with_state(self.diffusion.scaled(inputs[:, 0]))[:, 0]

    def _with_state(self, times: Array) -> Array:
        """The first row of the state's covariance at each time."""
        pieces = self.diffusion.pieces_at(times)
        steps = times - self.diffusion.scaled(self._knots)[pieces]
        return _moved(self._at_knots[pieces], steps, self.diffusion.rates[:, pieces])[:, 0]

    @cached_property
    def _at_knots(self) -> Array:
        diffusion = self.diffusion
        found = [np.diag(diffusion.start)[None]]
        for piece, step in enumerate(np.diff(diffusion.scaled(diffusion.knots))[:-1, None]):
            found.append(_moved(found[-1], step, diffusion.rates[:, piece, None]))
        return np.concatenate(found)

    def finest_scales(self, longest: Array) -> Array:
        return longest.clip(max=float(np.diff(self._knots).min()))

    def text(self, number: Callable[[float], str]) -> str:
        """Rounded knots could coincide, and nobody would read them, so people are told only their number."""
        if number is number_text or self.is_blank:
            return super().text(number)
        return f"{self.name()}({len(self._knots) - 1} pieces)"

    @property
    def is_rough(self) -> bool:
        return bool(self.diffusion.rates[0].any())

    def label(self, words: Words) -> str:
        order = int(np.flatnonzero(self.diffusion.rates.any(axis=1)).max(initial=0)) + 1
        return f"{self.title(words)}({order})"

    def describe(self, columns: Sequence[Column], words: Words, part: Part = "whole") -> str:
        return words("shape_adaptive")


def _moved(covariances: Array, steps: Array, rates: Array) -> Array:
    """A P Aᵀ + Q, for each step."""
    moves = np.tile(np.eye(3), (len(steps), 1, 1))
    moves[:, 0, 1] = moves[:, 1, 2] = steps
    moves[:, 0, 2] = steps**2 / 2
    gained = np.einsum("kn,ken->ne", rates, Diffusion.increments(steps))[:, Diffusion.ENTRIES]
    return np.asarray(moves @ covariances @ moves.transpose(0, 2, 1) + gained)
