"""From one target's rows to its model: by branch for a sweep, as a chance for two outcomes, or else whole."""

from dataclasses import replace

import numpy as np

from kernelfit.data.dataset import Dataset, may_merge
from kernelfit.data.outcomes import Outcomes, are_switches
from kernelfit.data.specimens import averaged_scans
from kernelfit.data.targets import Data
from kernelfit.errors import InputError
from kernelfit.model import branches
from kernelfit.model.fitted import Fitted
from kernelfit.search import pass_fail, pipeline, sweeps
from kernelfit.search import policy as policies
from kernelfit.search.blanks import with_telling_blanks
from kernelfit.search.request import Request, Scope
from kernelfit.solvers.interface import TOLERANCE


def fitted(request: Request, data: Data) -> Fitted:
    is_unstated = replace(request, kernel=None, solver="auto", seed=0, tolerance=TOLERANCE, keep_all=False) == Request()
    is_unstated = is_unstated and data.errors is None and data.censored is None and data.stream is None
    if data.outcomes and not is_unstated:
        raise InputError("outcomes_options", name=data.target.name)
    if data.outcomes or (is_unstated and request.kernel is None and are_switches(data.measured)):
        return _classified(request, data)
    is_open = request.kernel is None and data.batches is None and data.stream is None
    is_curve = [column.kind for column in data.inputs] == ["number"]
    if is_open and is_curve and (found := sweeps.branches(data.points[:, 0], data.measured)):
        parts = []
        for name, places in found.items():
            part = _whole(replace(request, is_pooled=bool(np.diff(places).max() > 1)), data.part(places))
            parts.append(replace(part, findings=replace(part.findings, branch=name)))
        whole = Fitted.of(data, *branches.joined(parts, list(found.values()), data.measured))
        return replace(whole, parts=tuple(parts))
    are_spectra = is_open and policies.POLICY.are_spectra(data.inputs, data.n_rows)
    if are_spectra and (means := averaged_scans(data.points, data.measured)) is not None:
        model = _whole(request, replace(data, points=means))
        return replace(model, findings=replace(model.findings, averages_scans=True))
    return _whole(request, data)


def _whole(request: Request, data: Data) -> Fitted:
    readings = data.points, data.measured, data.errors, data.batches, may_merge(data.inputs), data.censored
    dataset = Dataset.gather(data.inputs, *readings)
    if dataset.gaps and (inputs := with_telling_blanks(Scope(request, policies.POLICY, dataset))) != data.inputs:
        data, dataset = replace(data, inputs=inputs), Dataset.gather(inputs, *readings)
    return Fitted.of(_filled(data, dataset), *pipeline.fit(request, replace(dataset, stream=data.stream)))


def _classified(request: Request, data: Data) -> Fitted:
    dataset = pass_fail.as_bounds(data.inputs, data.points, data.measured, data.batches)
    if not np.ptp(dataset.sites, axis=0).any():
        raise InputError("same_inputs")
    ensemble, findings = pass_fail.classifier(Scope(request, policies.POLICY, dataset))
    return Fitted.of(_filled(data, dataset), ensemble, replace(findings, outcomes=data.outcomes or Outcomes("0", "1")))


def _filled(data: Data, dataset: Dataset) -> Data:
    return data if dataset.gaps is None else replace(data, points=dataset.points(np.argsort(dataset.rows)))
