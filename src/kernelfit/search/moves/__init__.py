"""The search is rounds of moves. A move is a function that proposes variations of the leading model.

It yields models, or lists of versions of one model, of which only the one that starts out best is learned.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.search.baseline import WORTHWHILE, try_choices
from kernelfit.search.moves import calibrations, cycles, families, laws, recipes, shapes
from kernelfit.search.request import Scope

Move = Callable[[FittedGP, Scope], Iterable[ModelSpec | list[ModelSpec]]]

SHAPES: list[Move] = [shapes.try_warp, shapes.try_varying_noise]
CLOSEST_RIVALS: list[Move] = [families.try_input_by_input, families.try_smoother]
RIVALS: list[Move] = [
    families.try_rougher,
    families.try_scale_for_each_level,
    families.try_polynomials,
    families.try_two_scales,
]
# Those that carry on beyond the data, and so are tried even on a curve that is too sharp for the rest.
STRUCTURES: list[Move] = [laws.try_laws, laws.try_plateaus, calibrations.try_calibrations, cycles.try_cycles]
REFINEMENTS: list[Move] = [shapes.try_other_transforms, laws.try_departures, families.try_the_mean_alone]


class Round(NamedTuple):
    """A model takes the lead if it has the most evidence, and its log posterior beats the leader's by the `price`.

    In a race every model gets a few steps, and only those near the best go on. Otherwise all are learned in full,
    and moves that each pay their price are also tried together.
    """

    stage: str
    moves: Sequence[Move]
    price: float = -math.inf
    is_race: bool = False


def rounds_for(scope: Scope) -> list[Round]:
    if scope.request.kernel is not None:
        # One who names a kernel wants a plain model, so more has to pay double.
        noises = [[shapes.try_varying_noise], [calibrations.try_two_part_noise]]
        return [Round("rivals", [try_choices]), *(Round("shapes", moves, 2 * WORTHWHILE) for moves in noises)]
    if scope.request.along:
        return [Round("rivals", [recipes.try_recipes])]
    if scope.is_wide:
        return [Round("refine", [families.try_the_mean_alone])]
    if not scope.policy.tries_every_move:
        return [Round("rivals", CLOSEST_RIVALS, is_race=True)]
    if scope.is_sharp:
        return [] if scope.request.solver == "wiener" else [Round("rivals", STRUCTURES, is_race=True)]
    rivals = Round("rivals", [*CLOSEST_RIVALS, *RIVALS, *STRUCTURES], is_race=True)
    return [Round("shapes", SHAPES, WORTHWHILE), rivals, Round("refine", REFINEMENTS)]
