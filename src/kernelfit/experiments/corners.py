"""Recipes at the extremes of a constrained space, by integer programming, or the reason why there is none."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from kernelfit.arrays import Array, Indices
from kernelfit.errors import InputError
from kernelfit.experiments import constraints
from kernelfit.experiments.constraints import Constraint, Rule, Sparsity
from kernelfit.experiments.space import Factor
from kernelfit.words import Joined, Remark

# A limit on the ingredients splits the space into pieces, each of which needs a start.
_CORNERS, _SPARSE_CORNERS = 10, 25


class Lattice:
    """Each input is its low end plus a whole number of steps, up to its `top`."""

    def __init__(self, factors: Sequence[Factor], top: Indices) -> None:
        self._factors, self._top = factors, top
        self.lows, self.steps = np.array([(factor.low, factor.step) for factor in factors]).T

    def in_steps(self, some: Sequence[Constraint]) -> tuple[Array, Array]:
        """Scaled so that one step of the finest input counts one, which is far above the solver's tolerance."""
        rows = np.array([each.weights * self.steps for each in some]).reshape(-1, len(self._top))
        units = np.where(rows != 0, np.abs(rows), np.inf).min(axis=1, initial=np.inf)
        limits = np.array([each.bound - each.weights @ self.lows for each in some]) / units
        return rows / units[:, None], np.round(limits, 7) - 1e-3 * np.array([each.strict for each in some])

    def corners(self, rules: list[Rule], generator: np.random.Generator) -> Indices:
        if not rules:
            return np.empty((0, len(self._top)), dtype=np.int64)
        if (first := self._extreme(rules)) is None:
            raise self._reason(rules)
        count = _SPARSE_CORNERS if any(isinstance(each, Sparsity) for each in rules) else _CORNERS
        costs = generator.standard_normal((count, len(self._top))) / np.maximum(self._top, 1)
        found = (self._extreme(rules, each) for each in costs)
        return np.unique([first, *(each for each in found if each is not None)], axis=0)

    def _extreme(self, rules: Sequence[Rule], costs: Array | float = 0.0, whole: bool = True) -> Indices | None:
        """After the steps come switches, one for each input, without which it stays at its first step."""
        linear, count = [each for each in rules if isinstance(each, Constraint)], len(self._top)
        sparse = [each for each in rules if isinstance(each, Sparsity)]
        rows, limits = self.in_steps(linear)
        kept, n_switches = [], count * bool(sparse)
        if linear:
            least = np.where([each.equal for each in linear], limits, -np.inf)
            kept.append(LinearConstraint(np.pad(rows, ((0, 0), (0, n_switches))), least, limits))
        for each in sparse:
            kept.append(LinearConstraint(np.isin(np.arange(2 * count) - count, each.places) * 1.0, ub=each.count))
            kept.append(LinearConstraint(np.hstack([np.eye(count), -np.diag(self._top)])[each.places], ub=0))
        found = milp(
            np.pad(np.broadcast_to(costs, count), (0, n_switches)),
            integrality=np.append(np.full(count, whole), np.ones(n_switches)),
            bounds=Bounds(
                np.append(np.zeros(count), self.lows[:n_switches] != 0), np.append(self._top, np.ones(n_switches))
            ),
            constraints=kept,
            options={"node_limit": 5000, "mip_rel_gap": 0.05},
        )
        return None if found.x is None else np.rint(found.x[:count]).astype(np.int64)

    def _reason(self, rules: list[Rule]) -> InputError:
        clash = rules
        for each in rules:
            if self._extreme(rest := [other for other in clash if other is not each]) is None:
                clash = rest
        texts = Joined("list_and", constraints.listed(clash))
        if len(clash) == 1 and isinstance(sparsity := clash[0], Sparsity):
            present = [self._factors[j].name for j in sparsity.places if self.lows[j]]
            return InputError("always_present", constraint=sparsity.text, names=present)
        if self._extreme(clash, whole=False) is None:
            return InputError("no_recipe_in_ranges", constraints=texts)
        linear = [each for each in clash if isinstance(each, Constraint)]
        used = (self._factors[j] for j in np.flatnonzero(np.any([each.weights for each in linear], axis=0)).tolist())
        steps = [Remark("steps_of", name=each.name, low=each.low, step=each.step) for each in used]
        return InputError("no_recipe_at_steps", constraints=texts, steps=steps, misses=self._misses(clash))

    def _misses(self, clash: list[Rule]) -> Remark | str:
        """By how much the nearest recipe on either side misses an equality."""
        if (wanted := next((each for each in clash if isinstance(each, Constraint) and each.equal), None)) is None:
            return ""
        misses = []
        for side in (1, -1):
            one_sided = Constraint("", side * wanted.weights, side * wanted.bound)
            rules = [one_sided if each is wanted else each for each in clash]
            if (nearest := self._extreme(rules, -one_sided.weights * self.steps)) is not None:
                misses.append(f"{wanted.weights @ (self.lows + self.steps * nearest) - wanted.bound:+.6g}")
        return Remark("steps_miss", misses=Joined("list_or", misses)) if misses else ""
