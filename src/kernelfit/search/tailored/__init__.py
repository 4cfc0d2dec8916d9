"""Rivals for a table of several inputs, whose kernels are built from its rows. Each fold builds them afresh."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from kernelfit import progress
from kernelfit.gp.learning import FittedGP, TailoredGP
from kernelfit.search.request import Scope
from kernelfit.search.tailored import cliffs, projections, sparse, standards
from kernelfit.threads import spread

Tailor = Callable[[FittedGP, Scope], Iterable[TailoredGP]]

# The first are kept whatever their evidence.
TAILORS: list[Tailor] = [projections.steady, projections.other_views, sparse.on_few_inputs, cliffs.with_cliffs]
# Each costs as much again in every fold, so only so many stay, and none that is this far behind in evidence.
_MOST_OTHERS, _MARGIN = 4, 10.0


def tailored_rivals(leader: FittedGP, scope: Scope) -> list[TailoredGP]:
    """The steadiest comes first. The leader is the best model so far. If all are lines, only lines will do."""
    is_small = scope.policy.is_nested(scope.data)
    if not scope.may_tailor or scope.request.along or not (is_small or scope.has_many_inputs):
        return []
    found = spread(lambda tailor: list(tailor(leader, scope)), TAILORS, scope.policy.is_threaded(scope.data))
    groups = list(progress.track("rivals", found, len(TAILORS)))
    only_lines = standards.call_for_lines([fit for fits in groups for fit in fits])
    (first, *kept), *others = ([fit for fit in fits if standards.is_line(fit) or not only_lines] for fits in groups)
    # Inputs of two values look the same in every view.
    distinct = {round(fit.evidence, 6): fit for fits in others for fit in fits}
    bar = max(*(fit.evidence for fit in (first, *kept, first if only_lines else leader)), *distinct) - _MARGIN
    best = [distinct[evidence] for evidence in sorted(distinct, reverse=True)[:_MOST_OTHERS] if evidence > bar]
    return [replace(first, is_steady=True), *kept, *best]
