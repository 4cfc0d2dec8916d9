"""Reading version 1, in which warps and transforms stood beside the kernel and the noise."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from kernelfit.arrays import Array
from kernelfit.gp.marginal import ProfileEstimate
from kernelfit.model.fitted import Fitted
from kernelfit.model.validation import score
from kernelfit.solvers.interface import Posterior

Keys = dict[str, Any]
Fetch = Callable[[str], Array]


def upgraded(model: Keys, fetch: Fetch) -> Keys:
    """One model's keys as version 2 has them."""
    members = [_member(member, model, fetch) for member in model["blend"]["members"]]
    learned = model["learned"] or {"ranking": []}
    findings = learned | {"ranking": list(map(_candidate, learned["ranking"])), "hides_warp": True}
    return model | {"ensemble": model["blend"] | {"members": members}, "findings": findings}


def completed(model: Fitted, old: Keys) -> Fitted:
    """With what version 1 recorded or worked out in a way of its own."""
    learned, leader = old["learned"] or {}, model.leader
    recorded = learned.get("log_likelihood")
    if recorded is None and leader.level_variance is not None:
        terms = leader.posterior.likelihood_terms()
        about_offset = ProfileEstimate.of(terms.quadratic[:1, :1], leader.remainder, leader.amplitude)
        recorded = about_offset.log_likelihood(terms.log_determinant)
    if recorded is not None and math.isfinite(leader.log_likelihood):
        # Version 1 kept the total, and none of the terms that the solver does not see.
        n_readings = leader.remainder.n_readings
        share = 1.0 if leader.level_variance is None else (n_readings - 1) / n_readings
        remainder = leader.remainder._replace(log_jacobian=(recorded - leader.log_likelihood) / share)
        members = replace(leader, remainder=remainder), *model.ensemble.members[1:]
        model = replace(model, ensemble=replace(model.ensemble, members=members))
    if model.suspect_places and (held := model.findings.validation) is not None:
        scored = np.isfinite(held.mean)
        with_suspects = score(model.measured[scored], np.array([held.mean, held.lower, held.upper])[:, scored])
        model = replace(model, findings=replace(model.findings, validation=replace(held, scores_all=with_suspects)))
    is_whole = learned == {} or (not model.ranking and len(model.points) == model.n_rows)
    if model.findings.coefficients is None and not is_whole:
        # The posterior's own rows are others, or in another order. Each row's residual over its noise needs none.
        rows = np.arange(len(model.points))
        columns = Posterior.row_coefficients(leader.posterior, leader.problem(model.points, model.measured), rows)
        coefficients = np.where(np.isin(rows, model.suspect_places), 0.0, leader.about_level(columns))
        model = replace(model, findings=replace(model.findings, coefficients=coefficients))
    return model


def _member(member: Keys, model: Keys, fetch: Fetch) -> Keys:
    noise, kernel = member["noise"], member["kernel"]
    if warp := member["warp"]:
        low, span, strength = (fetch(warp[key]).tolist() for key in ("lows", "spans", "strengths"))
        kernel = f"warp({kernel}, strength={strength}, low={low}, span={span})"
    likelihood = noise | {"kind": "gaussian", "transform": member["transform"]}
    if not noise["reading"]:
        # Without replicates, all the noise stood under this name.
        likelihood |= {"reading": noise["specimen"], "specimen": 0.0}
    if profiles := noise["profiles"]:
        likelihood["profile"] = {
            "columns": [each["column"] for each in profiles],
            "knots": [fetch(each["knots"]).tolist() for each in profiles],
            "are_categories": [model["inputs"][each["column"]]["kind"] == "category" for each in profiles],
            "logs": [value for each in profiles for value in fetch(each["logs"]).tolist()],
        }
    posterior = member["posterior"]
    if posterior["kind"] == "neighbours":
        posterior = posterior | {"kind": "cells"}
    return member | {
        "posterior": posterior,
        "kernel": kernel,
        "likelihood": likelihood,
        "remainder": {"n_readings": model["n_rows"]},
    }


def _candidate(line: Keys) -> Keys:
    scale = line["transform"]
    has = {"warp": line["warped"], "varying": line["varying_noise"], scale: scale != "identity"}
    return line | {"traits": [trait for trait, is_there in has.items() if is_there]}
