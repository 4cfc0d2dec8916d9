"""One kernel on one table, solved afresh for any values that a slider gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.gp.solution import Solution
from kernelfit.gp.spec import ModelSpec
from kernelfit.gp.system import LinearSystem
from kernelfit.kernels import Kernel
from kernelfit.kernels.parameters import Role, one_or_each
from kernelfit.likelihoods import GaussianNoise
from kernelfit.model.fitted import Fitted
from kernelfit.model.predictive import PredictiveDistribution
from kernelfit.model.validation import rmse_with_error
from kernelfit.search import pipeline
from kernelfit.search.request import Request
from kernelfit.solvers import planner

# How far a dial goes either way from the learned value, as a factor.
_REACH, _USUAL_REACH = {Role.PERIOD: 3.0, Role.DISTANCE: 30.0}, 10.0
MOST_ROWS = 1000


@dataclass(frozen=True)
class Dial:
    """A value that can be turned: over `choices`, or else on a log scale from `low` to `high`."""

    name: str
    value: float
    low: float = 0.0
    high: float = 0.0
    choices: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class View:
    kernel: Kernel
    curve: PredictiveDistribution
    coefficients: Array
    held_out: Array
    rmse: float


def dials_of(family: Kernel) -> list[Dial]:
    """Where each input has its own value, one dial scales them all, and shows their geometric mean."""
    dials = [
        Dial(name, getattr(family, name), choices=tuple(sorted(options))) for name, options in family.choices.items()
    ]
    for name, parameter in family.parameters().items():
        middle, reach = float(np.exp(np.log(parameter.value).mean())), _REACH.get(parameter.role, _USUAL_REACH)
        dials.append(Dial(name, middle, middle / reach, middle * reach))
    return dials


def turned(family: Kernel, values: Mapping[str, float]) -> Kernel:
    starts = {dial.name: dial.value for dial in dials_of(family)}
    scaled = {
        name: one_or_each(np.array(parameter.value) * values[name] / starts[name])
        for name, parameter in family.parameters().items()
    }
    return family.with_values(**scaled, **{name: values[name] for name in family.choices})


class Playground:
    """The level and the amplitude follow in closed form. There is no warp, transform or ensemble."""

    def __init__(self, model: Fitted, family: Kernel) -> None:
        usable = np.setdiff1d(np.arange(len(model.points)), model.suspect_places)
        self.rows = usable[:: math.ceil(len(usable) / MOST_ROWS)]
        self._data = Dataset.gather(model.inputs, model.points[self.rows], model.measured[self.rows])
        learned = pipeline.fit(Request(family, literal=True), self._data, validates=False)[0].members[0]
        self._kernel, ridge = learned.kernel, learned.likelihood.ridge
        self._family = next(learned.kernel.leaves())
        self.dials = [*dials_of(self._family), Dial("ridge", ridge, min(1e-8, ridge), max(100.0, ridge))]

    def view(self, values: Mapping[str, float], points: Array) -> View:
        kernel = self._kernel.map_leaves(lambda leaf: turned(leaf, values) if leaf is self._family else leaf)
        data = self._data
        system = LinearSystem.of(ModelSpec(kernel, GaussianNoise(reading=values["ridge"])), data)
        solution, places = Solution(system, planner.condition(system.problem)), np.arange(len(self.rows))
        held_out = solution.held_out(places).mean[np.argsort(data.rows)]
        curve = PredictiveDistribution([solution.process.predictive(points)], np.ones(1))
        rmse = rmse_with_error(held_out[data.rows] - data.measured)[0]
        return View(kernel, curve, solution.coefficients(places), held_out, rmse)
