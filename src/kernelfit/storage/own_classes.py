"""A file holds only the name of a user's own kernel or likelihood, so a few of its values vouch for the class."""

from typing import Any

import numpy as np

from kernelfit.errors import InputError
from kernelfit.kernels.parameters import is_ours
from kernelfit.model.fitted import Fitted

_POINTS = 5


def probe(model: Fitted) -> list[float]:
    if not _names(model):
        return []
    points = model.points[:: -(-len(model.points) // _POINTS)]
    parts = [part for each in model.ensemble.members for part in (each.kernel(points), *each.likelihood.mixture())]
    return [float(value) for part in parts for value in np.ravel(part)]


def check(model: Fitted, recorded: Any, path: str) -> None:
    found = probe(model)
    if len(found) != len(recorded) or not np.allclose(found, recorded, rtol=1e-6, atol=1e-12):
        raise InputError("model_differs", path=path, names=_names(model))


def _names(model: Fitted) -> list[str]:
    parts = [part for each in model.ensemble.members for part in (*each.kernel.leaves(), each.likelihood)]
    return sorted({type(part).__name__ for part in parts if not is_ours(type(part))})
