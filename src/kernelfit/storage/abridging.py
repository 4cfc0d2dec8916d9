"""A model as it is saved: with its coefficients worked out, and of a large table only enough rows to draw."""

from dataclasses import replace

import numpy as np

from kernelfit.model import fitted
from kernelfit.model.fitted import Fitted


def abridged(model: Fitted) -> Fitted:
    parts, findings = tuple(map(abridged, model.parts)), model.findings
    if len(model.points) <= fitted.MOST_SAVED_ROWS:
        coefficients = None if findings.coefficients is None else model.coefficients
        return replace(model, findings=replace(findings, coefficients=coefficients), parts=parts)
    whole = model.validation
    marked = {name: np.array(getattr(findings, name), dtype=np.int64) for name in ("suspects", "wild", "lone")}
    # Half of the rows that are kept are validated ones.
    pools = np.arange(len(model.points)), np.flatnonzero(np.isfinite(whole.mean))
    rows = np.unique(
        np.concatenate([*marked.values(), *(pool[:: len(pool) // fitted.DRAWN_ROWS + 1] for pool in pools)])
    )
    findings = replace(
        findings,
        validation=replace(whole, mean=whole.mean[rows], lower=whole.lower[rows], upper=whole.upper[rows]),
        coefficients=model.coefficients_at(rows),
        censored=None if findings.censored is None else findings.censored[rows],
        blanks=None if findings.blanks is None else findings.blanks[rows],
        input_sample=model.input_sample if len(model.inputs) > 1 else None,
        **{name: tuple(np.searchsorted(rows, places).tolist()) for name, places in marked.items()},  # type: ignore[arg-type]
    )
    points, measured = model.points[rows], model.measured[rows]
    return replace(model, points=points, measured=measured, findings=findings, kept_rows=model.rows[rows], parts=parts)
