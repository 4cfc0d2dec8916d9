"""Cycles, and a formula that explains nearly everything, carry on beyond the data.

Models that lack such a structure may fit the rows as well, but in an ensemble they would spoil its forecast.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.search.baseline import WORTHWHILE
from kernelfit.search.moves.laws import is_line

# A formula that leaves less than this share of the variance is taken to be the law behind the data.
_LAW_RESIDUAL = 0.03
# Lifetimes and rates scatter widely, and the tails of their laws allow for any bend that this could hide.
# On log scales any falling curve is fairly straight at a few sites, so that allowance is earned between these numbers.
_LOG_LAW_RESIDUAL, _LOG_LAW_SITES = 0.15, (5, 12)
# A formula keeps that claim while freer models gain no more evidence than this, as they may by chance.
_MARGIN = 3.0


class Scales(NamedTuple):
    """Those of a formula. The axis is "plateau" for either approach to one, since few readings can tell which it is."""

    target: str
    axis: str

    @classmethod
    def of(cls, spec: ModelSpec) -> "Scales":
        scale, bent = spec.likelihood.transform, [trait for trait in spec.kernel.traits() if trait != "warp"]
        is_plateau = bool(bent) and bent[0] != "logarithm" and not scale.is_unlimited
        return cls("unlimited" if scale.is_unlimited else scale.kind, "plateau" if is_plateau else "".join(bent))

    @property
    def are_logarithmic(self) -> bool:
        return self.target == "unlimited" or self.axis == "logarithm"


def shares_structure(fits: Sequence[FittedGP], evidence: Sequence[float] | None = None) -> list[bool]:
    """Which of the models may be blended. Evidence is given where they were learned on different rows."""
    scores = _scores(fits, evidence)
    if (law := _law(scores)) is not None:
        is_table = law.data.sites.shape[1] > 1
        return [_has_formula(fit) and (is_table or Scales.of(fit.spec) == Scales.of(law.spec)) for fit in fits]
    # With no law to hold it, a line on log scales would run away.
    modest = [fit for fit in fits if not (_has_formula(fit) and Scales.of(fit.spec).are_logarithmic)] or fits
    n_cycles = max(modest, key=scores.__getitem__).spec.kernel.n_periods
    return [fit in modest and fit.spec.kernel.n_periods >= n_cycles for fit in fits]


def has_structure(fits: Sequence[FittedGP]) -> bool:
    return all(fit.spec.kernel.n_periods for fit in fits) or _law(_scores(fits, None)) is not None


def carries_on(fits: Sequence[FittedGP], evidence: Sequence[float] | None = None) -> bool:
    """Whether these members share a structure to go by beyond the data."""
    if (law := _law(_scores(fits, evidence))) is None:
        return all(fit.spec.kernel.n_periods for fit in fits)
    # The doubt about how soon a plateau comes is in no member's variance, and beyond the data it is the larger part.
    return Scales.of(law.spec).axis != "plateau"


def _scores(fits: Sequence[FittedGP], evidence: Sequence[float] | None) -> dict[FittedGP, float]:
    return dict(zip(fits, [fit.evidence for fit in fits] if evidence is None else evidence, strict=True))


def _law(scores: dict[FittedGP, float]) -> FittedGP | None:
    leader = max(scores, key=scores.__getitem__)
    if leader.data.sites.shape[1] > 1:
        return leader if leader.spec.kernel.core.is_parametric and _explains(leader) else None
    law = _best_line(scores)
    if law is None or scores[law] < scores[leader] - _MARGIN:
        # Bounds hold a polynomial from one side only.
        law = _leading_polynomial(scores) if leader.data.censored is None else None
    return law if law is not None and scores[law] >= scores[leader] - _MARGIN and _explains(law) else None


def _best_line(scores: dict[FittedGP, float]) -> FittedGP | None:
    """Over a short range every law is straight, so other scales must earn their place, and a learned one the most."""
    lines = {}
    for fit, score in scores.items():
        target, axis = Scales.of(fit.spec)
        if is_line(fit.spec.kernel.core) and target in ("identity", "unlimited"):
            changes = (target != "identity") + bool(axis) + 2 * (axis == "plateau")
            lines[fit] = score - WORTHWHILE * math.sqrt(changes)
    return max(lines, key=lines.__getitem__, default=None)


def _leading_polynomial(scores: dict[FittedGP, float]) -> FittedGP | None:
    """A cubic passes through any short curve that levels off, so it must lead, and in the user's own units."""
    formulas = [fit for fit in scores if fit.spec.kernel.core.is_parametric and not Scales.of(fit.spec).axis]
    best = max(
        (fit for fit in formulas if Scales.of(fit.spec).target == "identity"), key=scores.__getitem__, default=None
    )
    return best if best and all(scores[best] > scores[fit] for fit in scores if fit not in formulas) else None


def _explains(fit: FittedGP) -> bool:
    data, exact = fit.data, np.flatnonzero(fit.data.is_exact)
    expected = fit.solve(data).held_out(exact)
    readings, weights = expected.transform.forward(data.measured[exact]), data.reading_weights[exact]
    spread = np.average((readings - np.average(readings, weights=weights)) ** 2, weights=weights)
    allowed = _LOG_LAW_RESIDUAL if Scales.of(fit.spec).target == "unlimited" else _LAW_RESIDUAL
    most = np.interp(data.n_sites, _LOG_LAW_SITES, [_LAW_RESIDUAL, allowed])
    return bool(np.average((readings - expected.mean) ** 2, weights=weights) < most * spread)


def _has_formula(fit: FittedGP) -> bool:
    return any(leaf.is_parametric for leaf in fit.spec.kernel.leaves())
