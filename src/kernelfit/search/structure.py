"""Cycles, and a formula that explains nearly everything, carry on beyond the data.

Models that lack such a structure may fit the rows as well, but in an ensemble they would spoil its forecast.
"""

from collections.abc import Sequence

import numpy as np

from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.search.baseline import WORTHWHILE

# A formula that leaves less than this share of the variance is taken to be the law behind the data.
_LAW_RESIDUAL = 0.03
# Lifetimes and rates scatter widely, and the tails of their laws allow for any bend that this could hide.
_LOG_LAW_RESIDUAL = 0.15
# A straight line keeps that claim while freer models gain no more evidence than this, as they may by chance.
_LINE_MARGIN = 3.0


def shares_structure(fits: Sequence[FittedGP], evidence: Sequence[float] | None = None) -> list[bool]:
    """Which of the models may be blended. Evidence is given where they were learned on different rows."""
    scores = _scores(fits, evidence)
    if (law := _law(scores)) is not None:
        is_table = law.data.sites.shape[1] > 1
        return [_has_formula(fit.spec) and (is_table or _is_alike(fit.spec, law.spec)) for fit in fits]
    # With no law to hold it, a line on log scales would run away.
    modest = [fit for fit in fits if not _is_logarithmic(fit.spec)] or fits
    n_cycles = max(modest, key=scores.__getitem__).spec.kernel.n_periods
    return [fit in modest and fit.spec.kernel.n_periods >= n_cycles for fit in fits]


def has_structure(fits: Sequence[FittedGP]) -> bool:
    return all(fit.spec.kernel.n_periods for fit in fits) or _law(_scores(fits, None)) is not None


def carries_on(fits: Sequence[FittedGP], evidence: Sequence[float] | None = None) -> bool:
    """Whether these members share a structure to go by beyond the data."""
    if (law := _law(_scores(fits, evidence))) is None:
        return all(fit.spec.kernel.n_periods for fit in fits)
    # The doubt about a lifetime is in no member's variance, and beyond the data it would be the larger part.
    return "relaxation" not in law.spec.traits()


def _scores(fits: Sequence[FittedGP], evidence: Sequence[float] | None) -> dict[FittedGP, float]:
    return dict(zip(fits, [fit.evidence for fit in fits] if evidence is None else evidence, strict=True))


def _law(scores: dict[FittedGP, float]) -> FittedGP | None:
    leader = max(scores, key=scores.__getitem__)
    if leader.data.sites.shape[1] > 1:
        return leader if leader.spec.kernel.core.is_parametric and _explains(leader) else None
    # Over a short range every law is straight, so log scales must earn their place.
    lines = {
        fit: score - WORTHWHILE * sum(_scales(fit.spec)) for fit, score in scores.items() if _is_straight(fit.spec)
    }
    line = max(lines, key=lines.__getitem__, default=None)
    if line is not None and scores[line] > scores[leader] - _LINE_MARGIN and _explains(line):
        return line
    # A cubic passes through any short curve that levels off, so it must lead, and in the user's own units.
    plain = [fit for fit in scores if fit.spec.kernel.core.is_parametric and set(fit.spec.traits()) <= {"varying"}]
    if not plain or leader.data.censored is not None:
        return None
    polynomial = max(plain, key=scores.__getitem__)
    rivals = (fit for fit in scores if not fit.spec.kernel.core.is_parametric or "relaxation" in fit.spec.traits())
    is_evident = all(scores[polynomial] > scores[fit] for fit in rivals)
    return (
        polynomial
        if is_evident and scores[polynomial] > scores[leader] - _LINE_MARGIN and _explains(polynomial)
        else None
    )


def _explains(fit: FittedGP) -> bool:
    data, most = fit.data, _LOG_LAW_RESIDUAL if _is_logarithmic(fit.spec) else _LAW_RESIDUAL
    exact = np.flatnonzero(data.is_exact)
    expected = fit.solve(data).held_out(exact)
    readings, weights = expected.transform.forward(data.measured[exact]), data.reading_weights[exact]
    spread = np.average((readings - np.average(readings, weights=weights)) ** 2, weights=weights)
    return bool(np.average((readings - expected.mean) ** 2, weights=weights) < most * spread)


def _has_formula(spec: ModelSpec) -> bool:
    return any(leaf.is_parametric for leaf in spec.kernel.leaves())


def _is_straight(spec: ModelSpec) -> bool:
    core = spec.kernel.core
    is_line = core.is_parametric and core.n_monomials(1) == 1 if len(list(core.leaves())) == 1 else False
    return is_line and (spec.likelihood.transform.kind == "identity" or spec.likelihood.transform.is_unlimited)


def _is_logarithmic(spec: ModelSpec) -> bool:
    return _has_formula(spec) and any(_scales(spec)[:2])


def _is_alike(spec: ModelSpec, other: ModelSpec) -> bool:
    return _scales(spec) == _scales(other) and spec.likelihood.transform.kind == other.likelihood.transform.kind


def _scales(spec: ModelSpec) -> tuple[bool, bool, bool]:
    traits = spec.kernel.traits()
    return spec.likelihood.transform.is_unlimited, "logarithm" in traits, "relaxation" in traits
