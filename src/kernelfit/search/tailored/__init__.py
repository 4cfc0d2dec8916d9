"""Rivals for a table of several inputs, whose kernels are built from its rows. Each fold builds them afresh."""

from collections.abc import Callable, Iterable

from kernelfit import progress
from kernelfit.gp.learning import FittedGP, TailoredGP
from kernelfit.search.request import Scope
from kernelfit.search.tailored import cliffs, projections, sparse
from kernelfit.threads import spread

# Given the baseline as the search learned it.
Tailor = Callable[[FittedGP, Scope], Iterable[TailoredGP]]

TAILORS: list[Tailor] = [projections.projected, cliffs.with_cliffs, sparse.on_few_inputs]
# Past the size at which folds are learned again, only those that are not flattered by their own rows.
OF_LARGE_TABLES: list[Tailor] = [projections.projected, sparse.on_few_inputs]


def tailored_rivals(baseline: FittedGP, scope: Scope) -> list[TailoredGP]:
    tailors = TAILORS if scope.policy.is_nested(scope.data) else OF_LARGE_TABLES if scope.has_many_inputs else []
    if not scope.may_tailor or not tailors or scope.request.along is not None:
        return []
    found = spread(lambda tailor: list(tailor(baseline, scope)), tailors, scope.policy.is_threaded(scope.data))
    return [fit for fits in progress.track("rivals", found, len(tailors)) for fit in fits]
