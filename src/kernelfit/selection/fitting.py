"""From encoded data to a blend, with its cross-validation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernelfit.arrays import Array
from kernelfit.errors import InputError
from kernelfit.kernels import Kernel, Matern
from kernelfit.model.blend import Blend
from kernelfit.model.columns import Column
from kernelfit.model.fitted import Learned
from kernelfit.model.forecast import Forecast
from kernelfit.model.validation import validate
from kernelfit.selection.learn import learn_recipe
from kernelfit.selection.recipe import from_user
from kernelfit.selection.sample import Sample


def fit(
    columns: Sequence[Column],
    points: Array,
    measured: Array,
    kernel: Kernel | None,
    ridge: float | None,
    solver: str,
) -> tuple[Blend, Learned]:
    sample = Sample.gather(points, measured, None, None)
    if sample.n_sites < 2:
        raise InputError("A fit needs at least 2 rows with different inputs.")
    recipes = [replace(recipe, ridge=ridge) for recipe in from_user(kernel or Matern(nu=2.5), columns)]
    best = max((learn_recipe(recipe, columns, sample) for recipe in recipes), key=lambda trial: trial.score)
    member, order = best.member(solver), np.argsort(sample.rows)
    latent = type(best.held_out)(*(part[order] for part in best.held_out))
    validation = validate(measured, Forecast([member.transform], [latent], np.ones(1)))
    coefficients = (measured - member.mean(points)) / (member.noise.ridge + member.noise.floor)
    return Blend((member,), np.ones(1)), Learned(
        validation, coefficients, best.score, (), np.empty(0, dtype=np.int64)
    )
