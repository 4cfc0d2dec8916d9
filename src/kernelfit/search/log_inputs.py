"""Inputs that the user put on a log scale. The search sees their logarithms, and its result is turned back."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset, Gaps
from kernelfit.data.imputer import Imputer
from kernelfit.kernels import Kernel, Logarithm
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.extrapolation import Edge
from kernelfit.model.findings import Findings, Jump


def logged(table: Dataset, chosen: Sequence[int]) -> Dataset:
    def taken(points: Array) -> Array:
        points = points.copy()
        points[:, chosen] = np.log(points[:, chosen])
        return points

    columns, gaps = list(table.columns), table.gaps
    for j in chosen:
        low, high, within = columns[j].low, columns[j].high, columns[j].blanks_within
        # Zero has no logarithm, so blanks below the lowest value reach down to a tenth of it.
        within = within and (math.log(max(within[0], low / 10)), math.log(within[1]))
        columns[j] = replace(columns[j], low=math.log(low), high=math.log(high), blanks_within=within)
    if gaps is not None:
        incomplete = taken(gaps.points)
        gaps = Gaps(Imputer.of(columns, incomplete), incomplete)
    return replace(table, sites=taken(table.sites), columns=tuple(columns), gaps=gaps)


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
    is_logged = np.isin(np.arange(len(table.columns)), chosen)

    def undone(values: Array) -> Array:
        return np.where(is_logged, np.exp(np.where(is_logged, values, 0.0)), values)

    box = None if ensemble.box is None else undone(ensemble.box)
    hits = tuple(
        replace(
            hit, point=undone(hit.point), widths=undone(hit.point) * is_logged * hit.widths + ~is_logged * hit.widths
        )
        for hit in ensemble.hits
    )
    return replace(ensemble, members=tuple(members), tails=tails, box=box, hits=hits), findings
