"""Recipes as whole numbers of steps, and a random walk among those that keep every constraint.

The walk never leaves the steps, so nothing is rounded afterwards and no constraint can be broken by it.
"""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data.frames import Frame
from kernelfit.data.ties import Copy
from kernelfit.errors import InputError
from kernelfit.experiments import constraints
from kernelfit.experiments.constraints import Constraint
from kernelfit.experiments.space import Space
from kernelfit.words import Joined

_LISTED_RECIPES = 20_000
_CORNERS = 10


def _on_the_source(constraint: Constraint, copy: Copy) -> Constraint:
    weights, own = constraint.weights.copy(), constraint.weights[copy.column]
    weights[copy.source], weights[copy.column] = weights[copy.source] + own * copy.slope, 0.0
    return replace(constraint, weights=weights, bound=constraint.bound - own * copy.intercept)


class Walk:
    def __init__(self, space: Space, generator: np.random.Generator) -> None:
        self._factors, self._generator = space.factors, generator
        self._constraints = [each for text in space.constraints for each in constraints.parse(text, space.names)]
        self._top, self._copies = np.array([factor.count - 1 for factor in space.factors]), space.copies
        for copy in space.copies:
            self._top[copy.column] = 0
            self._constraints = [_on_the_source(each, copy) for each in self._constraints]
        self._lows, self._steps = np.array([(factor.low, factor.step) for factor in space.factors]).T
        self._unordered = np.array([factor.is_text for factor in space.factors])
        for each in self._constraints:
            for factor, weight in zip(space.factors, each.weights, strict=True):
                if weight and factor.choices:
                    raise InputError("constraint_choices", text=each.text, name=factor.name)
        self._rows, self._limits = self._in_steps(self._constraints)
        self._equal = np.array([each.equal for each in self._constraints], dtype=bool)
        self._corners = self._find_corners()
        self._directions = self._find_directions()

    def frame(self, recipes: Indices) -> Frame:
        values = [factor.values(column) for factor, column in zip(self._factors, recipes.T, strict=True)]
        for copy in self._copies:
            digits = max(-math.floor(math.log10(copy.slack)), 0) + 1
            values[copy.column] = np.round(copy.intercept + copy.slope * values[copy.source], digits)
        return {factor.name: own for factor, own in zip(self._factors, values, strict=True)}

    def nearest(self, frame: Frame) -> Indices:
        """The allowed recipes among those closest to some rows."""
        recipes = np.column_stack([factor.nearest(frame[factor.name]) for factor in self._factors]).clip(0, self._top)
        return recipes[self._allowed(recipes)]

    def spread(self, count: int) -> Indices:
        """All recipes of a small space, or else so many from all over it, with its corners."""
        if math.prod((self._top + 1).tolist()) <= _LISTED_RECIPES:
            recipes = np.indices(self._top + 1).reshape(len(self._top), -1).T
            return np.asarray(recipes[self._allowed(recipes)])
        if not self._constraints:
            return self._generator.integers(self._top + 1, size=(count, len(self._top)))
        starts = self._generator.choice(self._corners, count)
        return np.vstack([self._corners, self.wander(starts, math.inf, 8 * len(self._top))])

    def wander(self, starts: Indices, reach: float, moves: int) -> Indices:
        """Hit and run: each move picks a direction, and goes along it by about `reach` times the ranges."""
        recipes, generator = starts.copy(), self._generator
        rows = np.vstack([self._rows[~self._equal], np.eye(len(self._top)), -np.eye(len(self._top))])
        limits = np.concatenate([self._limits[~self._equal], self._top, np.zeros(len(self._top))])
        for _ in range(moves if len(self._directions) else 0):
            directions = generator.choice(self._directions, len(recipes))
            rates, room = directions @ rows.T, np.maximum(limits - recipes @ rows.T, 0) + 1e-9
            with np.errstate(divide="ignore"):
                most = np.floor(np.where(rates > 0, room / rates, np.inf).min(axis=1))
                least = np.ceil(np.where(rates < 0, room / rates, -np.inf).max(axis=1))
                across = np.where(directions != 0, np.maximum(self._top, 1) / np.abs(directions), np.inf).min(axis=1)
            lengths = anywhere = np.floor(generator.uniform(least, most + 1))
            if reach < math.inf:
                # Clipping lands on the faces, where optima often lie.
                near = np.rint(np.maximum(reach * across, 0.5) * generator.standard_normal(len(recipes))).clip(
                    least, most
                )
                jumps = generator.random(len(recipes)) < 0.3
                lengths = np.where((directions[:, self._unordered] != 0).any(axis=1), anywhere * jumps, near)
            recipes += directions * lengths.astype(np.int64)[:, None]
        # Rounding at the very edge of a constraint sends a walker back to where it began.
        return np.where(self._allowed(recipes)[:, None], recipes, starts)

    def _allowed(self, recipes: Indices) -> Mask:
        points = self._lows + self._steps * recipes
        return constraints.all_hold(self._constraints, points)

    def _in_steps(self, some: list[Constraint]) -> tuple[Array, Array]:
        """Scaled so that one step of the finest input counts one, which is far above the solver's tolerance."""
        rows = np.array([each.weights * self._steps for each in some]).reshape(-1, len(self._top))
        units = np.where(rows != 0, np.abs(rows), np.inf).min(axis=1, initial=np.inf)
        limits = np.array([each.bound - each.weights @ self._lows for each in some]) / units
        return rows / units[:, None], np.round(limits, 7) - 1e-3 * np.array([each.strict for each in some])

    def _extreme(self, some: list[Constraint], costs: Array, whole: bool = True) -> Indices | None:
        rows, limits = self._in_steps(some)
        kept = (
            LinearConstraint(rows, np.where([each.equal for each in some], limits, -np.inf), limits) if some else None
        )
        found = milp(
            costs,
            integrality=np.full(len(costs), whole),
            bounds=Bounds(0, self._top),
            constraints=kept,
            options={"node_limit": 5000, "mip_rel_gap": 0.05},
        )
        return None if found.x is None else np.rint(found.x).astype(np.int64)

    def _find_corners(self) -> Indices:
        nothing = np.zeros(len(self._top))
        if not self._constraints:
            return np.empty((0, len(self._top)), dtype=np.int64)
        if (first := self._extreme(self._constraints, nothing)) is None:
            clash = self._constraints
            for each in self._constraints:
                if self._extreme(rest := [other for other in clash if other is not each], nothing) is None:
                    clash = rest
            names = Joined("list_and", list(dict.fromkeys(f"'{each.text}'" for each in clash)))
            out_of_range = self._extreme(clash, nothing, whole=False) is None
            raise InputError("no_recipe_in_ranges" if out_of_range else "no_recipe_at_steps", constraints=names)
        costs = self._generator.standard_normal((_CORNERS, len(self._top))) / np.maximum(self._top, 1)
        found = [self._extreme(self._constraints, each) for each in costs]
        corners = np.unique([first, *(each for each in found if each is not None)], axis=0)
        if not self._allowed(corners).any():
            raise InputError("no_recipe_exactly")
        return np.asarray(corners[self._allowed(corners)])

    def _find_directions(self) -> Indices:
        """Moves that keep the equalities: one input, a trade between two, or the way from one corner to another."""
        units, equalities = np.eye(len(self._top), dtype=np.int64)[self._top > 0], self._rows[self._equal]
        options = list(units)
        for row in self._rows:
            for a, b in combinations(units[units @ row != 0], 2):
                options.append(round(1000 * float(row @ b)) * a - round(1000 * float(row @ a)) * b)
        if len(equalities) > 1:
            options += [a - b for a, b in combinations(self._corners, 2)]
        moves = np.array(options, dtype=np.int64).reshape(-1, len(self._top))
        moves //= np.maximum(np.gcd.reduce(moves, axis=1, keepdims=True), 1)
        usable = (
            (np.abs(moves @ equalities.T) < 1e-7).all(axis=1)
            & moves.any(axis=1)
            & (np.abs(moves) <= self._top).all(axis=1)
        )
        return np.asarray(np.unique(moves[usable], axis=0))
