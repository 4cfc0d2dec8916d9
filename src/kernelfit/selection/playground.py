"""One kernel on one table, solved afresh for any values that a slider gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels import Dot, Family, Kernel, Periodic
from kernelfit.model.fitted import Fitted
from kernelfit.model.forecast import Forecast
from kernelfit.model.plain import with_categories
from kernelfit.model.validation import rmse_with_error
from kernelfit.selection.candidates import with_found_periods
from kernelfit.selection.learn import learn
from kernelfit.selection.priors import Space
from kernelfit.selection.recipe import Recipe, from_user
from kernelfit.selection.sample import Sample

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
    curve: Forecast
    coefficients: Array
    held_out: Array
    rmse: float


def dials_of(family: Family) -> list[Dial]:
    """Where each input has its own value, one dial scales them all, and shows their geometric mean."""
    dials = [
        Dial(name, getattr(family, name), choices=tuple(sorted(options))) for name, options in family.choices.items()
    ]
    for name, values in family.parameters().items():
        middle = float(np.exp(np.log(values).mean()))
        reach = 3.0 if name == "period" else 10.0 if isinstance(family, Periodic | Dot) else 30.0
        dials.append(Dial(name, middle, middle / reach, middle * reach))
    return dials


def turned(family: Family, values: Mapping[str, float]) -> Family:
    changes: dict[str, Any] = {}
    for dial in dials_of(family):
        value = values[dial.name]
        scaled = (
            (value,) if dial.choices else tuple(each * value / dial.value for each in family.parameters()[dial.name])
        )
        changes[dial.name] = scaled if len(scaled) > 1 else scaled[0]
    return replace(family, **changes)


class Playground:
    """The level and the amplitude follow in closed form. There is no warp, transform or blend."""

    def __init__(self, model: Fitted, family: Family) -> None:
        usable = np.setdiff1d(np.arange(len(model.points)), model.suspect_places)
        self.rows = usable[:: math.ceil(len(usable) / MOST_ROWS)]
        self._columns = model.inputs
        self._sample = sample = Sample.gather(model.points[self.rows], model.measured[self.rows], None, None)
        recipes = from_user(with_categories(family, model.inputs), model.inputs)
        versions = [
            version
            for recipe in recipes
            for version in with_found_periods(recipe, sample.sites, sample.summarise(recipe.transform).means)
        ]
        glances = sorted(
            (learn(Space(each, self._columns, sample), sample, steps=5) for each in versions),
            key=lambda each: -each.score,
        )
        learned = learn(glances[0].space, sample, [glances[0].vector]).settings
        self._kernel, ridge = learned.kernel, learned.noise.ridge
        self._family = next(leaf for leaf in learned.kernel.leaves() if isinstance(leaf, Family))
        self.dials = [*dials_of(self._family), Dial("ridge", ridge, min(1e-8, ridge), max(100.0, ridge))]

    def view(self, values: Mapping[str, float], points: Array) -> View:
        kernel = self._kernel.map_leaves(lambda leaf: turned(self._family, values) if leaf is self._family else leaf)
        kept = frozenset((number, name) for number, leaf in enumerate(kernel.leaves()) for name in leaf.parameters())
        space = Space(Recipe(kernel, kept, ridge=values["ridge"]), self._columns, self._sample)
        trial = learn(space, self._sample, [space.centre], steps=0)
        member, held_out = trial.member(), np.empty(len(self.rows))
        held_out[self._sample.rows] = trial.held_out.mean
        curve = Forecast([member.transform], [member.latent(points)], np.ones(1))
        rmse = rmse_with_error(trial.held_out.mean - self._sample.measured)[0]
        return View(kernel, curve, trial.explain(member, len(self.rows))[0], held_out, rmse)
