"""Inputs that the user put on a log scale. The search sees their logarithms, and its result is turned back."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernelfit.data.dataset import Dataset
from kernelfit.kernels import Kernel, Logarithm
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.extrapolation import Edge
from kernelfit.model.findings import Findings, Jump


def logged(table: Dataset, chosen: Sequence[int]) -> Dataset:
    sites, columns = table.sites.copy(), list(table.columns)
    for j in chosen:
        sites[:, j] = np.log(sites[:, j])
        columns[j] = replace(columns[j], low=math.log(columns[j].low), high=math.log(columns[j].high))
    return replace(table, sites=sites, columns=tuple(columns))


def restored(
    ensemble: Ensemble, findings: Findings, table: Dataset, chosen: Sequence[int]
) -> tuple[Ensemble, Findings]:
    inputs = None if len(chosen) == len(table.columns) else tuple(j + 1 for j in chosen)

    def wrapped(kernel: Kernel) -> Kernel:
        return Logarithm(kernel, inputs=inputs)

    def edge(old: Edge) -> Edge:
        return Edge(table.columns[0].high if old.side > 0 else table.columns[0].low, old.side, logarithmic=True)

    members = []
    for member in ensemble.members:
        profile = member.likelihood.profile and replace(member.likelihood.profile, logarithmic=tuple(chosen))
        members.append(
            replace(member, kernel=wrapped(member.kernel), likelihood=member.likelihood.with_values(profile=profile))
        )
    tails = tuple(replace(tail, edge=edge(tail.edge)) for tail in ensemble.tails)
    findings = replace(
        findings,
        ranking=tuple(replace(line, kernel=wrapped(line.kernel)) for line in findings.ranking),
        jumps=tuple(Jump(math.exp(jump.after), math.exp(jump.before), jump.size) for jump in findings.jumps),
        hides_warp=False,
        log_inputs=tuple(chosen),
    )
    return replace(ensemble, members=tuple(members), tails=tails), findings
