"""The questions that a model answers, as users ask them in Python."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

from kernelfit.arguments import one_number, specification, whole_number
from kernelfit.arrays import Array
from kernelfit.model import optimum
from kernelfit.model.answers import inverse, line, peaks, steps
from kernelfit.model.answers.inverse import Limits
from kernelfit.model.answers.line import Line
from kernelfit.model.answers.peaks import Peak
from kernelfit.model.answers.section import Section, stated_values
from kernelfit.model.answers.steps import Step
from kernelfit.model.estimate import Estimate
from kernelfit.model.fitted import Fitted
from kernelfit.words import Remark
from kernelfit.words.shell import printable

At = Mapping[str, Any] | None
_Feature = TypeVar("_Feature", Peak, Step)


class Solutions(list[Estimate]):
    """A list that can say why it is empty, or what is odd about its items."""

    note = ""

    def __repr__(self) -> str:
        return printable(f"{super().__repr__()}  # {self.note}") if self.note else super().__repr__()


class Questions(Fitted):
    def inverse(self, reading: float, level: float = 0.95, *, at: At = None, along: str | None = None) -> Solutions:
        """Each value of an input at which a new reading could have been taken.

        Parameters
        ----------
        reading : float
        level : float
            The chance that an interval holds the true value.
        at : mapping, optional
            Among several inputs, the values at which the others are held.
        along : str, optional
            The input to solve for, if `at` leaves out several. The rest then stay at their medians.

        Returns
        -------
        list of Estimate
            Empty if the reading is off the curve. The list's `note` says so, or that the reading is on a plateau.

        Examples
        --------
        >>> model = kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9], "linear")
        >>> [round(each.value, 1) for each in model.inverse(5)], len(model.inverse(50))
        ([2.5], 0)
        """
        reading = one_number("reading", reading)
        solvers = [inverse.Inverse(each, level) for each in self._sections(along, at)]
        found = Solutions(sorted((each for solve in solvers for each in solve(reading)), key=lambda each: each.value))
        remarks = [Remark(f"inverse_{each.note}") for each in found if each.note] if found else [solvers[0].missed()]
        found.note = " ".join(dict.fromkeys(map(str, remarks)))
        return found

    def limits(self, *, at: At = None, along: str | None = None) -> Limits:
        """The detection and quantitation limits of a calibration.

        Parameters
        ----------
        at, along
            As for `inverse`.

        Returns
        -------
        Limits
            `detection` and `quantitation` in the input's units, and the `critical` reading.

        Examples
        --------
        >>> found = kernelfit.fit([0, 1, 2, 3, 4, 5], [0.0, 2.1, 3.9, 6.0, 8.1, 9.9], "linear").limits()
        >>> 0.1 < found.detection < found.quantitation < 1
        True
        """
        return inverse.limits(Section.of(self, along, at))

    def peaks(self, level: float = 0.95, *, at: At = None, along: str | None = None) -> list[Peak]:
        """The peaks and dips that the posterior is sure of, by position.

        Parameters
        ----------
        level, at, along
            As for `inverse`.

        Returns
        -------
        list of Peak
            Each has `position`, `height`, `width` at half height and `area`, as Estimates, above its local baseline. A
            dip's height and area are negative.

        Examples
        --------
        >>> x = np.linspace(0, 10, 100)
        >>> y = 3 * np.exp(-((x - 4) ** 2) / 0.5) + np.random.default_rng(0).normal(0, 0.03, 100)
        >>> [(round(each.position.value, 1), round(each.height.value)) for each in kernelfit.fit(x, y).peaks()]
        [(4.0, 3)]
        """
        return _by_position(peaks.peaks(each, level) for each in self._sections(along, at))

    def steps(self, level: float = 0.95, *, at: At = None, along: str | None = None) -> list[Step]:
        """The steps from one plateau to another, by position.

        Parameters
        ----------
        level, at, along
            As for `inverse`.

        Returns
        -------
        list of Step
            Each has `onset`, `position`, `end` and `size`, as Estimates. The onset is where the tangent half way up
            meets the line of the plateau before.

        Examples
        --------
        >>> x = np.linspace(0, 10, 100)
        >>> y = -np.tanh(3 * (x - 6)) + np.random.default_rng(0).normal(0, 0.02, 100)
        >>> [(round(each.position.value), round(each.size.value)) for each in kernelfit.fit(x, y).steps()]
        [(6, -2)]
        """
        return _by_position(steps.steps(each, level) for each in self._sections(along, at))

    def integral(self, a: Any, b: Any, level: float = 0.95, *, at: At = None, along: str | None = None) -> Estimate:
        """The area between the curve and zero. Dates count in days, and times in seconds.

        Parameters
        ----------
        a, b
            The values of the input from which and to which it is taken.
        level, at, along
            As for `inverse`.

        Returns
        -------
        Estimate

        Examples
        --------
        >>> round(kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9], "linear").integral(1, 3).value)
        8
        """
        section = Section.of(self, along, at)
        return section.integral(section.place(a), section.place(b), level)

    @cached_property
    def line(self) -> Line | None:
        """If the model is straight, also on log scales: its `intercept` and its `slopes` by name, as Estimates."""
        return line.line(self)

    def chance(self, X: Any, low: float | None = None, high: float | None = None) -> Array:
        """The chance that a new measurement meets a specification.

        Parameters
        ----------
        X : array-like or frame
        low, high : float, optional
            The limits, of which one may be left out.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> model = kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9], "linear")
        >>> model.chance([2, 3, 4], low=6).round(1).tolist()
        [0.0, 0.5, 1.0]
        """
        return self.predictive(self.encode(X)).chance(*self._specification(low, high))

    def likeliest(self, low: float | None = None, high: float | None = None, *, at: At = None) -> dict[str, Any]:
        """The recipe with the best `chance` of meeting a specification, within the range of the data.

        Parameters
        ----------
        low, high
            As for `chance`.
        at : mapping, optional
            Inputs to hold at these values.

        Returns
        -------
        dict
            The value of each input.

        Examples
        --------
        >>> round(kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9], "linear").likeliest(4.9, 5.1)["x"], 1)
        2.5
        """
        return optimum.likeliest(self.surface, *self._specification(low, high), stated_values(self, at))

    def maximum(self, seed: int = 0, level: float = 0.95, *, at: At = None) -> optimum.Optimum:
        """Where the curve is highest within the range of the data.

        Parameters
        ----------
        seed : int
        level : float
            Of the intervals.
        at : mapping, optional
            Inputs to hold at these values.

        Returns
        -------
        Optimum
            The best `inputs`, `lower` and `upper` bounds on them, and the curve there: its `mean` and `std`, and its
            `value` as an Estimate.

        Examples
        --------
        >>> round(kernelfit.fit([0, 1, 2, 3, 4], [0, 3, 4, 3, 0], "gaussian").maximum().inputs["x"], 1)
        2.0
        """
        return self._optimum(1.0, seed, level, at)

    def minimum(self, seed: int = 0, level: float = 0.95, *, at: At = None) -> optimum.Optimum:
        """Where the curve is lowest within the range of the data.

        Parameters
        ----------
        seed, level, at
            As for `maximum`.

        Returns
        -------
        Optimum

        Examples
        --------
        >>> round(kernelfit.fit([0, 1, 2, 3, 4], [4, 1, 0, 1, 4], "gaussian").minimum().inputs["x"], 1)
        2.0
        """
        return self._optimum(-1.0, seed, level, at)

    def _optimum(self, sign: float, seed: int, level: float, at: At) -> optimum.Optimum:
        held, seed = stated_values(self, at), whole_number("seed", seed)
        found = (optimum.optimum(each.surface, sign, level, held, seed) for each in self.parts or [self])
        return max(found, key=lambda each: sign * each.mean)

    def _sections(self, along: str | None, at: At) -> list[Section]:
        return [Section.of(each, along, at) for each in self.parts or [self]]

    def _specification(self, low: object, high: object) -> tuple[float, float]:
        self.require_numbers()
        return specification(low, high)


def _by_position(of_branches: Iterable[list[_Feature]]) -> list[_Feature]:
    return sorted(chain.from_iterable(of_branches), key=lambda each: each.position.value)
