"""Recipes as whole numbers of steps, and a random walk among those that keep every constraint.

The walk never leaves the steps, so nothing is rounded afterwards and no constraint can be broken by it.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Self

import numpy as np

from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data.frames import Frame
from kernelfit.data.ties import Copy
from kernelfit.errors import InputError
from kernelfit.experiments import constraints
from kernelfit.experiments.constraints import Constraint
from kernelfit.experiments.corners import Lattice
from kernelfit.experiments.space import Space

_LISTED_RECIPES = 20_000
# The share of moves in which a category changes, or two ingredients of a limited set change places.
_JUMPS = 0.3


def _on_the_source(constraint: Constraint, tied: Copy) -> Constraint:
    weights, own = constraint.weights.copy(), constraint.weights[tied.column]
    weights[tied.source], weights[tied.column] = weights[tied.source] + own * tied.slope, 0.0
    return replace(constraint, weights=weights, bound=constraint.bound - own * tied.intercept)


class Walk:
    def __init__(self, space: Space, generator: np.random.Generator) -> None:
        self._factors, self._generator = space.factors, generator
        linear = constraints.parse_all(space.constraints, space.names)
        self._top, self._copies = np.array([factor.count - 1 for factor in space.factors]), space.copies
        for tied in space.copies:
            self._top[tied.column] = 0
            linear = [_on_the_source(each, tied) for each in linear]
        for each in linear:
            for factor, weight in zip(space.factors, each.weights, strict=True):
                if weight and factor.choices:
                    raise InputError("constraint_choices", text=each.text, name=factor.name)
        self._sparsities = [each.among(space.names) for each in space.at_most]
        for factor in (space.factors[j] for each in self._sparsities for j in each.places):
            if factor.is_text or factor.low < 0:
                raise InputError("at_most_amounts", name=factor.name)
        self._rules: list[constraints.Rule] = [*linear, *self._sparsities]
        self._lattice = Lattice(space.factors, self._top)
        self._unordered = np.array([factor.is_text for factor in space.factors])
        self._rows, self._limits = self._lattice.in_steps(linear)
        self._equal = np.array([each.equal for each in linear], dtype=bool)
        # An input over decades keeps to round values, unless it has to make up a total.
        is_free = ~self._rows[self._equal].any(axis=0) & (self._top > 0)
        self._rungs = {j: factor.rungs for j, factor in enumerate(space.factors) if factor.is_log and is_free[j]}
        self._sizes: list[int] = [
            len(self._rungs[j]) if j in self._rungs else top + 1 for j, top in enumerate(self._top.tolist())
        ]
        self._corners = self._find_corners()
        self._directions, self._held = self._find_directions(), np.zeros(len(self._top), dtype=bool)

    @property
    def finest_step(self) -> float:
        """As a share of its range."""
        return 1 / max(self._sizes)

    def frame(self, recipes: Indices) -> Frame:
        values = [factor.values(column) for factor, column in zip(self._factors, recipes.T, strict=True)]
        for tied in self._copies:
            digits = max(-math.floor(math.log10(tied.slack)), 0) + 1
            values[tied.column] = np.round(tied.intercept + tied.slope * values[tied.source], digits)
        return {factor.name: own for factor, own in zip(self._factors, values, strict=True)}

    def nearest(self, frame: Frame) -> Indices:
        """The allowed recipes among those closest to some rows."""
        recipes = np.column_stack([factor.nearest(frame[factor.name]) for factor in self._factors]).clip(0, self._top)
        return recipes[self._allowed(recipes)]

    def spread(self, count: int) -> Indices:
        """All recipes of a small space, or else so many from all over it, with its corners."""
        sizes = self._sizes
        is_small = math.prod(sizes) <= _LISTED_RECIPES
        if self._rules and not is_small:
            starts = self._generator.choice(self._corners, count)
            return np.vstack([self._corners, self.wander(starts, math.inf, 8 * len(self._top))])
        shape = count, len(sizes)
        recipes = (
            np.indices(sizes).reshape(len(sizes), -1).T if is_small else self._generator.integers(sizes, size=shape)
        )
        for j, rungs in self._rungs.items():
            recipes[:, j] = rungs[recipes[:, j]]
        return np.vstack([recipes[self._allowed(recipes)], self._corners])

    def holding(self, inputs: Sequence[int]) -> Self:
        """A walk that leaves these inputs as they are."""
        held = copy.copy(self)
        held._held = self._with_sources(inputs)
        held._directions = self._directions[~self._directions[:, held._held].any(axis=1)]
        return held

    def sharing(self, recipe: Indices, others: Indices, inputs: Sequence[int]) -> Indices:
        """Allowed recipes that agree with this one in those inputs."""
        moved = np.where(self._with_sources(inputs), recipe, others)
        reached = self.holding(inputs).wander(np.tile(recipe, (300, 1)), math.inf, 8 * len(self._top))
        return np.unique(np.vstack([moved[self._allowed(moved)], reached]), axis=0)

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
            lengths = self._lengths(least, most, reach * across)
            if reach < math.inf and (is_jump := (directions[:, self._unordered] != 0).any(axis=1)).any():
                anywhere = self._lengths(least, most, math.inf) * (generator.random(len(recipes)) < _JUMPS)
                lengths = np.where(is_jump, anywhere, lengths)
            for j, rungs in self._rungs.items():
                own = directions[:, j] != 0
                lengths[own] = self._climbs(rungs, recipes[own, j], least[own], most[own], reach)
            moved = recipes + directions * lengths[:, None]
            if self._sparsities:
                # One that would bring in an ingredient too many goes on until another runs out.
                ends = recipes + directions * np.where(lengths > 0, most, least).astype(np.int64)[:, None]
                moved = self._swapped(self._first_allowed(moved, ends, recipes))
            recipes = moved
        # Rounding at the very edge of a constraint sends a walker back to where it began.
        return self._first_allowed(recipes, starts)

    def _lengths(self, least: Array, most: Array, reach: Array | float) -> Indices:
        if np.isinf(reach).all():
            return np.floor(self._generator.uniform(least, most + 1)).astype(np.int64)
        # Clipping lands on the faces, where optima often lie.
        near = np.rint(np.maximum(reach, 0.5) * self._generator.standard_normal(len(least)))
        return np.asarray(near.clip(least, most).astype(np.int64))

    def _climbs(self, rungs: Indices, here: Indices, least: Array, most: Array, reach: float) -> Indices:
        """The lengths of moves from rung to rung."""
        own, lowest = np.searchsorted(rungs, here), np.searchsorted(rungs, here + least)
        highest = np.searchsorted(rungs, here + most, "right") - 1
        room = np.array([lowest - own, np.maximum(highest, lowest) - own], dtype=np.float64)
        found = self._lengths(room[0], room[1], reach * len(rungs)) + own.astype(np.int64)
        return np.where(lowest <= highest, rungs[found.clip(0, len(rungs) - 1)] - here, 0)

    def _swapped(self, recipes: Indices) -> Indices:
        """With some ingredients in the place of others, which no straight move could do."""
        everyone, lattice = np.arange(len(recipes)), self._lattice
        for each in self._sparsities:
            if len(places := [j for j in each.places if not self._held[j]]) > 1:
                pairs, swapped = self._generator.choice(places, (2, len(recipes))), recipes.copy()
                amounts = lattice.lows[pairs] + lattice.steps[pairs] * recipes[everyone, pairs]
                steps = np.rint((amounts[::-1] - lattice.lows[pairs]) / lattice.steps[pairs]).clip(0, self._top[pairs])
                swapped[everyone, pairs] = np.where(
                    self._generator.random(len(recipes)) < _JUMPS, steps, recipes[everyone, pairs]
                )
                recipes = self._first_allowed(swapped, recipes)
        return recipes

    def _first_allowed(self, *choices: Indices) -> Indices:
        """For each walker, or else the last."""
        found = choices[-1]
        for each in choices[-2::-1]:
            found = np.where(self._allowed(each)[:, None], each, found)
        return found

    def _allowed(self, recipes: Indices) -> Mask:
        return constraints.all_hold(self._rules, self._lattice.lows + self._lattice.steps * recipes)

    def _with_sources(self, inputs: Sequence[int]) -> Mask:
        sources = [tied.source for tied in self._copies if tied.column in inputs]
        return np.isin(np.arange(len(self._top)), [*inputs, *sources])

    def _find_corners(self) -> Indices:
        corners = self._lattice.corners(self._rules, self._generator)
        if len(corners) and not len(corners := corners[self._allowed(corners)]):
            raise InputError("no_recipe_exactly")
        for j, rungs in self._rungs.items():
            below, above = corners.copy(), corners.copy()
            below[:, j] = rungs[np.searchsorted(rungs, corners[:, j], "right") - 1]
            above[:, j] = rungs[np.searchsorted(rungs, corners[:, j])]
            corners = self._first_allowed(below, above, corners)
        return corners

    def _find_directions(self) -> Indices:
        """Moves that keep the equalities: one input, a trade between two, or the way from one corner to another."""
        units, equalities = np.eye(len(self._top), dtype=np.int64)[self._top > 0], self._rows[self._equal]
        options, is_even = list(units), ~np.isin(np.arange(len(self._top)), list(self._rungs))
        for row in self._rows:
            for a, b in combinations(units[units @ (row * is_even) != 0], 2):
                options.append(round(1000 * float(row @ b)) * a - round(1000 * float(row @ a)) * b)
        if len(equalities) > 1:
            options += [(a - b) * equalities.any(axis=0) for a, b in combinations(self._corners, 2)]
        moves = np.array(options, dtype=np.int64).reshape(-1, len(self._top))
        moves //= np.maximum(np.gcd.reduce(moves, axis=1, keepdims=True), 1)
        usable = (
            (np.abs(moves @ equalities.T) < 1e-7).all(axis=1)
            & moves.any(axis=1)
            & (np.abs(moves) <= self._top).all(axis=1)
        )
        return np.asarray(np.unique(moves[usable], axis=0))
