"""What the experiments so far say: a model for each result, and the chance that a run succeeds."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices, Mask, number_rows
from kernelfit.data.columns import Column
from kernelfit.data.dataset import Dataset
from kernelfit.experiments.acquisition import Gate
from kernelfit.experiments.campaign import Campaign
from kernelfit.kernels import Kernel, Matern
from kernelfit.likelihoods import GaussianNoise
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.findings import Findings
from kernelfit.search import pass_fail, pipeline
from kernelfit.search.policy import POLICY
from kernelfit.search.request import Request
from kernelfit.words import Remark

# Where this share of the results, and at least so many, equal the worst, they say only that it was not passed.
_PILED, _LEAST_PILED = 0.3, 3
# A best reading stands out if it leads by this many times what the next leads the median by.
_STANDS_OUT = 2.0
# The ridge of a model that must go through it, and its length scale as a share of the diagonal of the ranges.
_SLIGHT_NOISE, _LOCAL = 0.01, 0.15


class Tried(NamedTuple):
    """The campaign's inputs, encoded."""

    columns: tuple[Column, ...]
    given: Array  # With NaN for a blank.
    points: Array

    def at(self, rows: Mask) -> Array:
        """An input that only other rows have is settled by them."""
        return np.where(np.isnan(self.given[rows]).all(axis=0), self.points[rows], self.given[rows])


class Doubt(NamedTuple):
    """A best reading that is far from what the other rows say."""

    name: str
    row: int
    is_repeated: bool  # Whether its recipe has been run again, or is waiting to be.


@dataclass(eq=False)
class Surrogates:
    """There are no `ensembles` while some result has too little to learn from."""

    mistyped: Mask
    ensembles: dict[str, Ensemble] = field(default_factory=dict)
    outcomes: dict[str, Gate] = field(default_factory=dict)
    success: Gate | None = None
    doubt: Doubt | None = None
    notes: list[Remark] = field(default_factory=list)

    @property
    def gates(self) -> list[Gate]:
        return [*self.outcomes.values(), *filter(None, [self.success])]

    def counted(self, campaign: Campaign) -> Mask:
        """The rows that may be the best so far."""
        return campaign.feasible & ~self.mistyped

    def can_predict(self, campaign: Campaign) -> bool:
        return bool(self.ensembles) if campaign.measured else any(gate.classifier for gate in self.gates)


def learned(campaign: Campaign, tried: Tried, request: Request) -> Surrogates:
    found = Surrogates(np.zeros(len(campaign.rows), dtype=bool))
    found.outcomes = {name: _gate(tried, campaign.results[name], request) for name in campaign.wanted}
    if campaign.failed.any():
        found.success = _gate(tried, np.where(campaign.is_done, ~campaign.failed, np.nan), request)
    denied = {
        name: _denied(name, campaign, number_rows(tried.points), found)
        for name in campaign.measured
        if len(campaign.rows)
    }
    for name in campaign.measured:
        known = np.isfinite(measured := campaign.results[name])
        if len(np.unique(tried.points[known], axis=0)) < min(max(len(tried.columns) + 1, 3), 5):
            found.notes.append(Remark("next_design"))
            return found
        if not np.ptp(trusted := measured[known & ~denied[name]]):
            found.notes.append(Remark("next_constant", name=name, value=trusted[0]))
            return found
    found.ensembles = {
        name: _ensemble(name, campaign, tried, denied[name], request, found) for name in campaign.measured
    }
    return found


def _gate(tried: Tried, passed: Array, request: Request) -> Gate:
    known = np.isfinite(passed)
    # Laplace's rule of succession, where nothing shows which inputs matter.
    share = (passed[known].sum() + 1) / (known.sum() + 2)
    if len(np.unique(passed[known])) < 2 or len(np.unique(tried.points[known], axis=0)) < 3:
        return Gate(share)
    return Gate(
        share, pass_fail.brief_classifier(request, pass_fail.as_bounds(tried.columns, tried.at(known), passed[known]))
    )


def _ensemble(
    name: str, campaign: Campaign, tried: Tried, denied: Mask, request: Request, found: Surrogates
) -> Ensemble:
    """A far reading that is better than all the ordinary ones is learned from in full, unless its repeats deny it."""
    measured, utility, sites = campaign.results[name], campaign.utility(name), number_rows(tried.points)
    known, is_aim = np.isfinite(measured) & ~denied, name in campaign.aims
    is_piled = _piled(utility, known) & is_aim
    sides = np.where(is_piled, {"max": -1.0, "min": 1.0}.get(campaign.goals[name].kind, 0.0), 0.0)

    def fitted(rows: Mask, **stated: Any) -> tuple[Ensemble, Findings]:
        has_bounds = sides[rows].any() and np.count_nonzero(sides[rows] == 0) >= POLICY.least_readings
        data = Dataset.gather(
            tried.columns, tried.at(rows), measured[rows], censored=sides[rows] if has_bounds else None
        )
        return pipeline.fit(replace(request, **stated), data, tries_every_move=False, validates=False)

    def marked(places: tuple[int, ...]) -> Mask:
        return np.isin(np.arange(len(known)), np.flatnonzero(known)[list(places)])

    ensemble, findings = fitted(known, keep_all=bool(is_piled.any()))
    aside, wild = marked(findings.suspects), marked((*findings.wild, *findings.lone))
    is_ordinary = known & ~aside & ~wild
    is_hopeful = (aside | wild) & (utility > utility[is_ordinary].max(initial=-np.inf)) & is_aim
    is_hopeful &= ~np.isin(sites, sites[is_ordinary])
    if is_hopeful.any():
        aside, wild = aside & ~is_hopeful, np.zeros_like(wild)
        ensemble = fitted(known & ~aside, keep_all=True)[0]
    best = int(np.where(known & ~aside, utility, -np.inf).argmax())
    is_other = known & ~aside & (sites != sites[best])
    stands_out = is_aim and (is_hopeful.any() or _stands_out(utility[best], utility[is_other]))
    if needs_local_model := stands_out and (
        is_piled.any() or _takes_for_noise(ensemble, name, campaign, tried, best, is_other)
    ):
        ensemble = fitted(
            known & ~aside, kernel=_local(tried, request), likelihood=GaussianNoise(reading=_SLIGHT_NOISE)
        )[0]
    if (is_hopeful.any() or needs_local_model) and found.doubt is None and not campaign.excluded[best]:
        found.doubt = Doubt(name, best, bool(np.count_nonzero(sites == sites[best]) > 1))
    found.mistyped |= aside
    for key, rows in (("next_suspects", aside), ("next_wild", wild)):
        if rows.any():
            found.notes.append(Remark(key, name=name, values=[f"{value:g}" for value in measured[rows]]))
    return ensemble


def _takes_for_noise(ensemble: Ensemble, name: str, campaign: Campaign, tried: Tried, best: int, others: Mask) -> bool:
    """Whether the model gives the best row less than half of its lead."""
    utility, believed = campaign.utility(name), campaign.goals[name].utility(ensemble.typical(tried.points[[best]]))
    return bool(believed[0] < (utility[best] + np.median(utility[others])) / 2)


def _denied(name: str, campaign: Campaign, sites: Indices, found: Surrogates) -> Mask:
    """The best row, if it stands out and its repeats have less than half of its lead."""
    utility = campaign.utility(name)
    best, known = int(utility.argmax()), np.isfinite(utility)
    is_best, others = np.arange(len(sites)) == best, utility[known & (sites != sites[best])]
    repeats = utility[known & (sites == sites[best]) & ~is_best]
    stands_out = name in campaign.aims and len(repeats) > 0 and _stands_out(utility[best], others)
    if not (stands_out and repeats.max() < (utility[best] + np.median(others)) / 2):
        return np.zeros(len(sites), dtype=bool)
    found.mistyped[best] = True
    found.notes.append(Remark("next_denied", name=name, value=campaign.results[name][best], row=campaign.rows[best]))
    return np.asarray(is_best)


def _local(tried: Tried, request: Request) -> Kernel:
    """One reading cannot show which inputs matter, though learning would make it seem to."""
    numeric = {j: column for j, column in enumerate(tried.columns) if not column.levels}
    spans = [math.log(each.high / each.low) if j in request.log_inputs else each.span for j, each in numeric.items()]
    return Matern(nu=2.5, length_scale=tuple(_LOCAL * len(spans) ** 0.5 * (span or 1.0) for span in spans) or 1.0)


def _piled(utility: Array, known: Mask) -> Mask:
    """Such as the zeros of reactions that did not start."""
    is_worst = utility == utility[known].min()
    return np.asarray(is_worst & (is_worst.sum() >= max(_LEAST_PILED, _PILED * known.sum())))


def _stands_out(best: float, others: Array) -> bool:
    is_enough = len(others) >= POLICY.outlier_readings
    return bool(is_enough and best - others.max() > _STANDS_OUT * (others.max() - np.median(others)))
