"""Where each specimen gave a whole curve, a recipe that was measured is known far better than a new one."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array, Mask, number_rows
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.validation import Scores


@dataclass(frozen=True, eq=False)
class KnownRecipes:
    """The ensemble that answers for them, and its scores for a new reading of one."""

    along: int
    inputs: tuple[int, ...]
    recipes: Array
    ensemble: Ensemble
    scores: Scores
    n_general_rows: int  # Those that the model for new recipes was fitted to.
    are_too_few: bool

    def include(self, points: Array) -> Mask:
        numbers = number_rows(np.vstack([self.recipes, points[:, self.inputs]]))
        return np.isin(numbers[len(self.recipes) :], numbers[: len(self.recipes)]) & ~np.isnan(points).any(axis=1)
