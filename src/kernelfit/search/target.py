"""From one target's rows to its model: a sweep is fitted by branch, and repeated scans of a spectrum are averaged."""

from dataclasses import replace

import numpy as np

from kernelfit.data.dataset import Dataset
from kernelfit.data.specimens import averaged_scans
from kernelfit.data.targets import Data
from kernelfit.model import branches
from kernelfit.model.fitted import Fitted
from kernelfit.search import pipeline, sweeps
from kernelfit.search import policy as policies
from kernelfit.search.blanks import with_telling_blanks
from kernelfit.search.request import Request, Scope


def fitted(request: Request, data: Data) -> Fitted:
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
    # With one category as the only input, leaving its replicates out together would leave nothing to go by.
    merge = [column.kind for column in data.inputs] != ["category"]
    readings = data.points, data.measured, data.errors, data.batches, merge, data.censored
    dataset = Dataset.gather(data.inputs, *readings)
    if dataset.gaps and (inputs := with_telling_blanks(Scope(request, policies.POLICY, dataset))) != data.inputs:
        data, dataset = replace(data, inputs=inputs), Dataset.gather(inputs, *readings)
    data = data if dataset.gaps is None else replace(data, points=dataset.points(np.argsort(dataset.rows)))
    return Fitted.of(data, *pipeline.fit(request, replace(dataset, stream=data.stream)))
