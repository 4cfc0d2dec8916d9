"""The fit of one named kernel, solved afresh for any values that the sliders give."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from kernelfit.app.state.dials import Dial, dials_of, turned
from kernelfit.arrays import Array, Indices
from kernelfit.data.targets import each_target
from kernelfit.errors import InputError
from kernelfit.gp.inference import Inference
from kernelfit.gp.solution import Solution
from kernelfit.kernels import Family, Kernel
from kernelfit.model.answers.profiler import Trace
from kernelfit.model.fitted import Fitted
from kernelfit.model.validation import rmse_with_error
from kernelfit.search.request import Request
from kernelfit.search.target import fitted
from kernelfit.solvers import planner
from kernelfit.tables.table import Table

_MOST_ROWS, _CURVE_POINTS = 1000, 300


@dataclass(frozen=True, eq=False)
class Turned:
    kernel: Kernel
    ridge: float
    curve: Trace | None
    coefficients: Array
    held_out: Array
    rmse: float


@dataclass(frozen=True, eq=False)
class Playground:
    """The level and the amplitude follow in closed form. All else that the fit learned stays as it is."""

    model: Fitted
    table: Table

    @classmethod
    def of(cls, table: Table, target: str, family: Family, is_literal: bool) -> "Playground":
        table = table.without_bounds().without_blanks()
        data = each_target(table.inputs, table.targets, table.errors, table.groups)[list(table.targets).index(target)]
        if data.outcomes or all(column.levels or not column.span for column in data.inputs):
            raise InputError("app_play_numbers")
        if data.n_rows > _MOST_ROWS:
            some = np.random.default_rng(0).choice(data.n_rows, _MOST_ROWS, replace=False)
            data = replace(data.part(np.sort(some)), inputs=data.inputs)
        return cls(fitted(Request(family, literal=is_literal), data), table)

    @cached_property
    def _solution(self) -> Solution:
        solution = self.model.findings.coefficients
        assert isinstance(solution, Solution)
        return solution

    @cached_property
    def family(self) -> Family:
        leaves = self._solution.system.spec.kernel.leaves()
        return cast(Family, next(leaf for leaf in leaves if leaf.reads == "numbers"))

    @cached_property
    def ridge(self) -> Dial:
        start = self.model.ridge
        return Dial("ridge", start, min(1e-8, start), max(100.0, start))

    @property
    def dials(self) -> list[Dial]:
        return [*dials_of(self.family, self.model.inputs), self.ridge]

    @property
    def rows(self) -> Indices:
        """The places of the readings that were not set aside."""
        return self._solution.system.data.rows

    @property
    def is_curve(self) -> bool:
        return len(self.model.inputs) == 1

    def turned(self, values: Mapping[Dial, float]) -> Turned:
        model, system, family = self.model, self._solution.system, turned(self.family, values)
        kernel = system.spec.kernel.map_leaves(lambda leaf: family if leaf is self.family else leaf)
        noise, factor = system.spec.likelihood, values.get(self.ridge, self.ridge.start) / self.ridge.start
        noise = noise.with_values(**{name: getattr(noise, name) * factor for name in ("reading", "specimen", "batch")})
        system = Inference(system.data, "dense").system(replace(system.spec, kernel=kernel, likelihood=noise))
        solution = Solution(system, planner.condition(system.problem))
        process = solution.process.finished(model.leader.calibration, model.leader.transform)
        curve = None
        if self.is_curve:
            x = np.linspace(model.inputs[0].low, model.inputs[0].high, _CURVE_POINTS)
            predictive = replace(model.ensemble, members=(process,)).predictive(x[:, None])
            curve = Trace(x, predictive.mean, *predictive.interval(0.95))
        held_out = solution.held_out(np.arange(len(self.rows))).moments(noise=True)[0]
        rmse = rmse_with_error(held_out - system.data.measured)[0]
        return Turned(family, process.likelihood.ridge, curve, solution.coefficients(self.rows), held_out, rmse)
