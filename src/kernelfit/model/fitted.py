"""The fitted model as users meet it: named columns in, their own units out."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, overload

import numpy as np

from kernelfit.arguments import whole_number
from kernelfit.arrays import Array, Indices, Mask
from kernelfit.kernels import Kernel
from kernelfit.model import columns, insight
from kernelfit.model.blend import Blend
from kernelfit.model.columns import Column
from kernelfit.model.member import Member
from kernelfit.model.plain import cross_validate
from kernelfit.model.validation import Scores, Validation
from kernelfit.solvers.interface import Diagnostics, Problem
from kernelfit.words.shell import printable

_MOST_SAVED_ROWS = 20_000


@dataclass(frozen=True)
class Candidate:
    """One line of the ranking. `rmse` is by leave-one-out with the parameters as learned from all rows."""

    kernel: Kernel
    transform: str
    warped: bool
    varying_noise: bool
    rmse: float
    rmse_error: float
    log_density: float
    log_density_error: float
    weight: float


@dataclass(frozen=True, eq=False)
class Learned:
    """What was found out on the way to a model. What is None is worked out when it is asked for."""

    validation: Validation
    coefficients: Array | None = field(default=None, repr=False)
    log_likelihood: float | None = None
    ranking: tuple[Candidate, ...] = ()
    suspects: tuple[int, ...] = ()  # Places among the model's points.
    kept_positive: bool = False
    distant_suspects: int = 0  # How many were set aside among rows that stayed on a cluster.


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    inputs: tuple[Column, ...]
    target: Column
    named: bool  # Whether frames are matched by column name, as they are if the model was fitted on one.
    blend: Blend
    n_rows: int
    points: Array  # The training inputs, encoded.
    measured: Array
    learned: Learned | None = None
    kept_rows: Indices | None = None  # Which rows of X the points are, if they are only some.

    @overload
    def predict(self, X: Any, return_std: Literal[False] = False, noise: bool = False) -> Array: ...
    @overload
    def predict(self, X: Any, return_std: Literal[True], noise: bool = False) -> tuple[Array, Array]: ...
    def predict(self, X: Any, return_std: bool = False, noise: bool = False) -> Array | tuple[Array, Array]:
        """The mean, and with `return_std` the standard deviation of the curve, or with `noise` of a measurement."""
        if not return_std:
            return self.blend.mean(self.encode(X))
        forecast = self.blend.forecast(self.encode(X))
        return forecast.mean, forecast.std(noise)

    def interval(self, X: Any, level: float = 0.95, noise: bool = True) -> tuple[Array, Array]:
        """(lower, upper) for a new measurement, or without `noise` for the curve."""
        return self.blend.forecast(self.encode(X)).interval(level, noise)

    def outside(self, X: Any) -> Mask:
        """Which rows lie beyond the range of the data, or in a category that it lacks."""
        return np.asarray(columns.outside(self.inputs, self.encode(X)).any(axis=1))

    def sample(self, X: Any, n: int = 1, seed: int = 0) -> Array:
        """`n` curves drawn from the posterior, one in each row."""
        return self.blend.draws(self.encode(X), whole_number("n", n), np.random.default_rng(whole_number("seed", seed)))

    def derivative(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The slope of the mean: a vector for one input, or else a column for each. Per day for a date."""
        found = insight.slopes(self.blend, self.inputs, self.encode(X), return_std)
        mean, std = (part[:, 0] if len(self.inputs) == 1 else part for part in found)
        return (mean, std) if return_std else mean

    def maximum(self, seed: int = 0) -> insight.Optimum:
        """Where the curve is highest within the range of the data, and how sure that position is."""
        return insight.optimum(self.blend, self.inputs, self.points, 1.0, whole_number("seed", seed))

    def minimum(self, seed: int = 0) -> insight.Optimum:
        return insight.optimum(self.blend, self.inputs, self.points, -1.0, whole_number("seed", seed))

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each input's share in the variation of the curve, largest first."""
        shares = insight.importance(self.blend, self.points)
        return {self.inputs[j].name: float(shares[j]) for j in np.argsort(-shares, kind="stable")}

    def encode(self, X: Any) -> Array:
        return columns.encode(self.inputs, X, self.named)

    @property
    def leader(self) -> Member:
        """The member of the blend with the most weight."""
        return self.blend.members[0]

    @property
    def kernel(self) -> Kernel:
        return self.leader.kernel

    @property
    def ridge(self) -> float:
        """The noise variance over the kernel's variance."""
        return self.leader.noise.ridge

    @cached_property
    def coefficients(self) -> Array:
        """One for each row: the leader's curve is its level plus Σ cᵢ k(x, xᵢ)."""
        if self.learned is not None and self.learned.coefficients is not None:
            return self.learned.coefficients
        if self.learned is None:
            return self.leader.posterior.row_coefficients(self._problem())[:, 0]
        return self.leader.coefficients(self.points, self.measured) * ~np.isin(
            np.arange(len(self.points)), self.suspect_places
        )

    @property
    def log_likelihood(self) -> float:
        if self.learned is not None and self.learned.log_likelihood is not None:
            return self.learned.log_likelihood
        return self.leader.posterior.evidence().log_likelihood(self.n_rows, self.leader.amplitude)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Of the leading model's solver, with whatever was added to the system or kept out of it."""
        solved, floor = self.leader.posterior.diagnostics(), self.leader.noise.floor
        added = [f"{floor:.1e} was added to the ridge to keep the system solvable."] * bool(floor)
        aside = [f"Rows that look mistyped were left out: {self.suspects[:20]}."] * bool(self.suspects)
        return replace(solved, notes=(*solved.notes, *added, *aside))

    @cached_property
    def validation(self) -> Validation:
        """Each row's prediction from the other rows."""
        if self.learned is not None:
            return self.learned.validation
        return cross_validate(self.leader, self._problem())

    @property
    def cv(self) -> Scores:
        """Cross-validated `rmse`, `r2`, and `coverage` of the 95% intervals."""
        return self.validation.scores

    @property
    def ranking(self) -> tuple[Candidate, ...]:
        return () if self.learned is None else self.learned.ranking

    @property
    def rows(self) -> Indices:
        """Which row of X, counted from 0, each of the points is."""
        return np.arange(len(self.points)) if self.kept_rows is None else self.kept_rows

    @property
    def suspects(self) -> list[int]:
        """Rows, counted from 0, that look mistyped and were kept from bending the curve."""
        return self.suspect_places if self.kept_rows is None else self.kept_rows[self.suspect_places].tolist()

    @property
    def suspect_places(self) -> list[int]:
        return [] if self.learned is None else list(self.learned.suspects)

    def abridged(self) -> Self:
        """For saving: of a large table only enough rows to draw, half of them validated ones."""
        if len(self.points) <= _MOST_SAVED_ROWS:
            return self
        whole, known = self.validation, self.learned or Learned(self.validation)
        pools = np.arange(len(self.points)), np.flatnonzero(np.isfinite(whole.mean))
        rows = np.unique(
            np.concatenate([*(pool[:: len(pool) // 1000 + 1] for pool in pools), self.suspect_places])
        ).astype(np.int64)
        validation = Validation(whole.scores, whole.mean[rows], whole.lower[rows], whole.upper[rows])
        suspects = tuple(np.searchsorted(rows, self.suspect_places).tolist())
        learned = replace(known, validation=validation, coefficients=None, suspects=suspects)
        kept = self.rows[rows]
        return replace(self, points=self.points[rows], measured=self.measured[rows], learned=learned, kept_rows=kept)

    def coefficients_at(self, rows: Indices) -> Array:
        """Of some rows, without working out those of millions."""
        if len(self.points) <= _MOST_SAVED_ROWS:
            return self.coefficients[rows]
        return self.leader.coefficients(self.points[rows], self.measured[rows]) * ~np.isin(rows, self.suspect_places)

    def _problem(self) -> Problem:
        return Problem(self.kernel, self.points, self.measured[:, None], np.array([self.ridge]))

    def __repr__(self) -> str:
        names = ", ".join(column.name for column in self.inputs)
        return printable(f"<Model of {self.target.name} on {names}: {self.kernel:.4g}, ridge {self.ridge:.3g}>")
