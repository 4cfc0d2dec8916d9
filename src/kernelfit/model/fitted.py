"""The fitted model as users meet it: named columns in, their own units out."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, overload

import numpy as np

from kernelfit.arguments import whole_number
from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data import columns
from kernelfit.data.columns import Column
from kernelfit.data.imputer import Imputer
from kernelfit.data.outcomes import Outcomes
from kernelfit.data.targets import Data
from kernelfit.data.ties import Ties
from kernelfit.errors import InputError
from kernelfit.gp.process import GaussianProcess
from kernelfit.gp.solution import Solution
from kernelfit.kernels import Kernel
from kernelfit.model import insight, patchwork, plain
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.findings import Backtest, Candidate, Findings, Jump
from kernelfit.model.patchwork import Patchwork
from kernelfit.model.predictive import PredictiveDistribution
from kernelfit.model.validation import Scores, Validation
from kernelfit.solvers.interface import Diagnostics
from kernelfit.words import abridged
from kernelfit.words.shell import printable

# A model of more rows is saved with about twice the second number, which is enough to draw.
MOST_SAVED_ROWS, DRAWN_ROWS = 20_000, 1000
_LISTED = 20


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    inputs: tuple[Column, ...]
    target: Column
    named: bool  # Whether frames are matched by column name, as they are if the model was fitted on one.
    ensemble: Ensemble
    n_rows: int
    points: Array  # The training inputs, encoded.
    measured: Array
    findings: Findings
    kept_rows: Indices | None = None  # Which rows of X the points are, if they are only some.
    parts: tuple["Fitted", ...] = ()  # The branches of a sweep.

    @classmethod
    def of(cls, data: Data, ensemble: Ensemble, findings: Findings) -> Self:
        rows = data.n_rows, data.points, data.measured
        return cls(data.inputs, data.target, data.named, ensemble, *rows, findings, data.rows)

    @overload
    def predict(self, X: Any, return_std: Literal[False] = False, noise: bool = False) -> Array: ...
    @overload
    def predict(self, X: Any, return_std: Literal[True], noise: bool = False) -> tuple[Array, Array]: ...
    def predict(self, X: Any, return_std: bool = False, noise: bool = False) -> Array | tuple[Array, Array]:
        """The expected value of a new measurement.

        Parameters
        ----------
        X : array-like or frame
            The points, in any form that `fit` takes.
        return_std : bool
            Whether to give the standard deviation of the curve too.
        noise : bool
            Whether that is of a new measurement instead.

        Returns
        -------
        mean, or (mean, std) : ndarray

        Examples
        --------
        >>> kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9], "linear").predict([2.5]).round(1).tolist()
        [5.0]
        """
        points = self.encode(X)
        if not return_std:
            return self.mean(points)
        predictive = self.predictive(points)
        return predictive.mean, predictive.std(noise)

    def interval(self, X: Any, level: float = 0.95, noise: bool = True) -> tuple[Array, Array]:
        """Where a new measurement will fall.

        Parameters
        ----------
        X : array-like or frame
        level : float
            The chance that it falls inside.
        noise : bool
            If false, the interval is for the curve itself.

        Returns
        -------
        lower, upper : ndarray

        Examples
        --------
        >>> lower, upper = kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9], "linear").interval([3])
        >>> bool(5 < lower[0] < 6 < upper[0] < 7)
        True
        """
        return self.predictive(self.encode(X)).interval(level, noise)

    def outside(self, X: Any) -> Mask:
        """Which points lie beyond the range of the data, in a category that it lacks, or off its mixture.

        Parameters
        ----------
        X : array-like or frame

        Returns
        -------
        ndarray of bool

        Examples
        --------
        >>> kernelfit.solve([1, 2, 3], [2, 4, 6], "linear", 0.1).outside([2, 9]).tolist()
        [False, True]
        """
        points = self.encode(X)
        return np.asarray(columns.outside(self.inputs, points).any(axis=1) | self.ties.broken(points))

    def sample(self, X: Any, n: int = 1, seed: int = 0) -> Array:
        """Curves that could have produced the data, drawn from the posterior.

        Parameters
        ----------
        X : array-like or frame
        n : int
            How many.
        seed : int

        Returns
        -------
        ndarray
            A row for each curve, and a column for each point.

        Examples
        --------
        >>> kernelfit.solve([1, 2, 3], [2, 4, 5], "gaussian", 0.1).sample([1.5, 2.5], n=5).shape
        (5, 2)
        """
        generator = np.random.default_rng(whole_number("seed", seed))
        return self.ensemble.draws(self.encode(X, blanks=False), whole_number("n", n), generator)

    def derivative(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The slope of the mean, by central differences. It is per day for a date, and NaN for a category.

        Parameters
        ----------
        X : array-like or frame
        return_std : bool
            Whether to give the slope's standard deviation too.

        Returns
        -------
        slope, or (slope, std) : ndarray
            A vector for one input, or else a column for each.

        Examples
        --------
        >>> kernelfit.fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.0, 8.1, 9.9], "linear").derivative([3]).round(1).tolist()
        [2.0]
        """
        found = insight.slopes(self.surface, self.encode(X, blanks=False), return_std)
        mean, std = (part[:, 0] if len(self.inputs) == 1 else part for part in found)
        return (mean, std) if return_std else mean

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each input's share in the variation of the curve, largest first."""
        shares = insight.importance(self.surface)
        return {self.inputs[j].name: float(shares[j]) for j in np.argsort(-shares, kind="stable")}

    def encode(self, X: Any, blanks: bool = True) -> Array:
        points = columns.encode(self.inputs, X, self.named, blanks)
        for j in self.findings.log_inputs:
            if (lowest := np.nanmin(points[:, j], initial=np.inf)) <= 0:
                raise InputError("log_not_positive", name=self.inputs[j].name, value=lowest)
        return points

    def is_logarithmic(self, position: int) -> bool:
        """Whether that input is best shown by its logarithm. It may still have zeros, as standards have a blank."""
        values = np.unique(self.points[:, position])
        return position in self.findings.log_inputs or columns.spans_decades(self.inputs[position], values)

    def require_numbers(self) -> None:
        if self.outcomes:
            raise InputError("outcomes_question", name=self.target.name)

    @property
    def label(self) -> str:
        # What sets it apart from the other models of its file.
        return self.findings.sample[1] if self.findings.sample else self.target.name

    def mean(self, points: Array) -> Array:
        is_plain = self.findings.known_recipes is None and not np.isnan(points).any()
        return self.ensemble.mean(points) if is_plain else self.predictive(points).mean

    def predictive(self, points: Array) -> PredictiveDistribution | Patchwork:
        return patchwork.predictive(self.ensemble, points, lambda: self._imputer, self.findings.known_recipes)

    @property
    def given_points(self) -> Array:
        """The training inputs with NaN for each blank."""
        return self.points if self.findings.blanks is None else np.where(self.findings.blanks, np.nan, self.points)

    @property
    def input_sample(self) -> Array:
        # The same rows before and after saving, among which every input has a value.
        if self.findings.input_sample is not None:
            return self.findings.input_sample
        if len(points := self.given_points) <= MOST_SAVED_ROWS:
            return points
        evenly = np.arange(0, len(points), len(points) // (2 * DRAWN_ROWS))
        return np.asarray(points[np.union1d(evenly, np.isnan(points).argmin(axis=0))])

    @cached_property
    def _imputer(self) -> Imputer:
        return Imputer.of(self.inputs, self.input_sample)

    @cached_property
    def ties(self) -> Ties:
        return Ties.of(self.inputs, self.input_sample)

    @property
    def surface(self) -> insight.Surface:
        return insight.Surface(self.ensemble, self.inputs, self.points, self.ties)

    @property
    def leader(self) -> GaussianProcess:
        """The member that stands for the blend. Its covariance is `amplitude` × (K + ridge I), about its `level`."""
        return self.ensemble.members[0]

    @cached_property
    def kernel(self) -> Kernel:
        """The leader's, within any warp or projection that the search added. `leader.kernel` has that too."""
        return (self.leader.kernel.core if self.findings.hides_warp else self.leader.kernel).fixed()

    @property
    def ridge(self) -> float:
        """The leader's noise variance, stated errors included, over its kernel's. Heavy tails count by their scale."""
        return self.leader.likelihood.ridge

    @cached_property
    def coefficients(self) -> Array:
        """One for each row: the leader's curve is its level plus Σ cᵢ k(x, xᵢ), unless its solver is approximate."""
        return self.coefficients_at(np.arange(len(self.points)))

    def coefficients_at(self, rows: Indices) -> Array:
        if (source := self.findings.coefficients) is not None:
            return source.coefficients(rows) if isinstance(source, Solution) else source[rows]
        coefficients = self.leader.coefficients(self.leader.problem(self.points, self.measured), rows)
        return np.where(np.isin(rows, self.findings.suspects), 0.0, coefficients)

    @property
    def log_likelihood(self) -> float:
        """Of the readings under the leader, in their own units."""
        return self.leader.log_likelihood

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Of the leader's solver, with whatever was approximated, added to the system or kept out of it."""
        solved = self.leader.posterior.diagnostics()
        notes = [*solved.notes, *self.leader.notes]
        if floor := self.leader.likelihood.floor:
            notes.append(f"{floor:.1e} was added to the ridge to keep the system solvable.")
        if self.suspects:
            notes.append(f"Rows were set aside: {self.suspects[:_LISTED]}.")
        return replace(solved, notes=tuple(notes))

    @cached_property
    def validation(self) -> Validation:
        """Each row's `mean`, `lower` and `upper` as predicted from the other rows."""
        return self.findings.validation or plain.cross_validate(self.leader, self.points, self.measured)

    @property
    def cv(self) -> Scores:
        """Cross-validated `rmse`, `r2`, and `coverage` of the 95% intervals."""
        return self.validation.scores

    @property
    def cv_all(self) -> Scores:
        """Those scores with the rows that were set aside. If none was, they are `cv`."""
        return self.validation.scores_all or self.cv

    @property
    def cv_known(self) -> Scores | None:
        """With one curve for each specimen, `cv` is for a new recipe, and this for a new reading of a known one."""
        return None if self.findings.known_recipes is None else self.findings.known_recipes.scores

    @property
    def outcomes(self) -> Outcomes | None:
        """For a target of two outcomes: `predict` gives the chance of the `counted` one, and not of the `other`."""
        return self.findings.outcomes

    @property
    def backtest(self) -> Backtest | None:
        """For a series in time: the `rmse` of forecasts up to `horizon` ahead, made from its own past."""
        return self.findings.backtest

    @property
    def jumps(self) -> tuple[Jump, ...]:
        """Where the curve jumps: each by its `size`, `after` one value of the input and `before` the next."""
        return self.findings.jumps

    @property
    def branches(self) -> dict[str, "Fitted"]:
        """For a sweep, the models of its "rising" and its "falling" branch. This one answers for either."""
        return {part.findings.branch: part for part in self.parts}

    @property
    def bound_sides(self) -> Array:
        return np.zeros(len(self.points)) if self.findings.censored is None else self.findings.censored

    @property
    def ranking(self) -> tuple[Candidate, ...]:
        """The models that were tried, best first, each with its `kernel`, `traits`, `rmse` and `weight`."""
        return self.findings.ranking

    @property
    def rows(self) -> Indices:
        return np.arange(len(self.points)) if self.kept_rows is None else self.kept_rows

    @property
    def suspects(self) -> list[int]:
        """Rows of X, counted from 0, that were set aside as mistyped or as spikes."""
        return self.suspect_places if self.kept_rows is None else self.kept_rows[self.suspect_places].tolist()

    @property
    def suspect_places(self) -> list[int]:
        return list(self.findings.suspects)

    def __repr__(self) -> str:
        names = ", ".join(map(str, abridged([column.name for column in self.inputs], _LISTED)))
        names += f", for {self.label}" if self.findings.sample else ""
        return printable(f"<Model of {self.target.name} on {names}: {self.kernel:.4g}, ridge {self.ridge:.3g}>")
