"""Comparing members on a few readings, to spare those without a chance the solve of a large table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FittedGP
from kernelfit.likelihoods.distribution import Distribution
from kernelfit.search.members import BaseLearner
from kernelfit.search.request import Scope
from kernelfit.search.subsets import representative

# As multiples of the neighbours' error. A rival that errs the first as much on a sample of the rows will not catch up
# on all. On all of them, it adds nothing from the second, and is worth more centres below the third.
_HOPELESS, _BEHIND, _AHEAD = 1.5, 1.1, 0.9
_MORE_WORK, _POLISHING_STEPS = 4, 6
# Each dense member costs every prediction as much again, so a second must err no more than this times the best's.
_LEVEL = 1.02
# For a sample they are cheap, and rivals may be close. On all rows only the first so many are predicted.
_PROBED_READINGS, _DEAR_READINGS = 2000, 500


class Probe(NamedTuple):
    """A few readings, by whose mean absolute error members are compared before the dear work is done."""

    data: Dataset
    readings: Indices
    sample: Dataset  # Of the other rows.
    known: dict[BaseLearner, Distribution]

    @classmethod
    def of(cls, scope: Scope, learned: Dataset, generator: np.random.Generator) -> "Probe":
        data = scope.data
        sample = representative(learned, min(scope.policy.probe_sites, learned.n_sites // 2), generator)
        unseen = np.flatnonzero(~data.among(sample if learned is data else learned))
        return cls(data, generator.permutation(unseen)[:_PROBED_READINGS], sample, {})

    def on_sample(self, fit: FittedGP) -> float:
        predicted = fit.solve(self.sample, "dense").process.median(self.data.points(self.readings))
        return float(np.abs(predicted - self.data.measured[self.readings]).mean())

    def on_all(self, member: BaseLearner) -> float:
        expected, measured = self._expected(member)
        return float(np.abs(expected.transform.backward(expected.mean) - measured).mean())

    def log_density(self, member: BaseLearner) -> float:
        """On the member's own scale of the target."""
        expected, measured = self._expected(member)
        return float(expected.log_likelihoods(expected.transform.forward(measured), None).sum())

    def _expected(self, member: BaseLearner) -> tuple[Distribution, Array]:
        data, readings = self.data, np.sort(self.readings[:_DEAR_READINGS])
        if member not in self.known and data.stream is None and data.batches is None:
            self.known[member] = member.solution.held_out(readings)
        elif member not in self.known:
            rest = data.without_sites(np.isin(np.arange(data.n_sites), data.site_of[readings]))
            self.known[member] = member.solve(rest).predict(data, readings)
        return self.known[member], data.measured[readings]


def promising(members: list[BaseLearner], probe: Probe) -> list[BaseLearner]:
    """Of those that are dear to solve, only the best on a sample. It and the neighbours' must each add to the other."""
    dear = [each for each in members if each.solver in ("dense", "cg", "low_rank")]
    near = next((each for each in members if each.solver == "neighbours"), None)
    if not dear or (near is None and len(dear) == 1):
        return members
    errors = {each: probe.on_sample(each.fit) for each in dear}
    best, others = min(dear, key=errors.__getitem__), [each for each in members if each not in dear]
    if near is None:
        return [*others, *(each for each in dear if errors[each] <= _LEVEL * errors[best])]
    bar = probe.on_all(near)
    if errors[best] > _HOPELESS * bar:
        return others
    best = _polished(best) if errors[best] < bar else best
    if (error := probe.on_all(best)) > _BEHIND * bar:
        return others
    if error > bar:
        return [*others, best]
    # With batches, every fold would pay for those centres again.
    if error < _AHEAD * bar and probe.data.batches is None:
        best = replace(best, pass_flops=_MORE_WORK * best.pass_flops)
    return [*(each for each in others if each is not near), best]


def _polished(member: BaseLearner) -> BaseLearner:
    """A few exact steps, if they can take in a fair share of the rows. Small groups miss what is faint but general."""
    fit, policy = member.fit, member.scope.policy
    # Each further family of a sum would cost as much again.
    is_dear = sum(leaf.is_radial and leaf.reads == "numbers" for leaf in fit.spec.kernel.leaves()) != 1
    if is_dear or policy.polished_share * fit.data.n_sites > policy.polished_sites:
        return member
    rows = representative(fit.data, policy.polished_sites, np.random.default_rng(member.scope.request.seed))
    further = fit.continued(rows, _POLISHING_STEPS)
    return replace(member, fit=replace(further, data=fit.data)) if further.is_learned else member


def keeps_up(member: BaseLearner, other: BaseLearner, probe: Probe) -> bool:
    return probe.on_all(member) < _BEHIND * probe.on_all(other)
