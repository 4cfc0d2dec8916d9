"""One model for a sweep, from those of its branches."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kernelfit.arrays import Array, Indices
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.findings import Findings
from kernelfit.model.fitted import Fitted
from kernelfit.model.validation import Validation, score


def joined(branches: Sequence[Fitted], places: Sequence[Indices], measured: Array) -> tuple[Ensemble, Findings]:
    """A new reading is as likely to lie on one as on the other, but each row is scored by its own."""
    first, share = branches[0], 1 / len(branches)
    members = tuple(member for branch in branches for member in branch.ensemble.members)
    weights = share * np.concatenate([branch.ensemble.weights for branch in branches])
    ensemble = Ensemble(members, weights, first.ensemble.freedom, direction=first.ensemble.direction)

    def gathered(parts: Sequence[Any]) -> Array:
        return np.asarray(np.concatenate(parts, axis=-1)[..., np.argsort(np.concatenate(places))])

    def marked(name: str) -> tuple[int, ...]:
        pairs = zip(branches, places, strict=True)
        return tuple(sorted(int(own[place]) for branch, own in pairs for place in getattr(branch.findings, name)))

    predicted = gathered([[each.validation.mean, each.validation.lower, each.validation.upper] for each in branches])
    censored = None
    if any(each.findings.censored is not None for each in branches):
        censored = gathered([each.bound_sides for each in branches])
    suspects, rows = marked("suspects"), np.flatnonzero(np.isfinite(predicted[0]))
    scores = [
        score(measured[own], predicted[:, own], censored=None if censored is None else censored[own])
        for own in (np.setdiff1d(rows, suspects), rows)
    ]
    findings = replace(
        first.findings,
        validation=replace(Validation(scores[0], *predicted), scores_all=scores[1] if suspects else None),
        coefficients=gathered([each.coefficients for each in branches]),
        suspects=suspects,
        wild=marked("wild"),
        lone=marked("lone"),
        censored=censored,
        jumps=(),
        backtest=None,
        branch="",
    )
    return ensemble, findings
