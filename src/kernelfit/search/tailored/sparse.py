"""Models of the few inputs that matter among many.

Each of d inputs is in the model with the prior odds 1 / d, and forward selection looks for the set with the most
evidence under that prior.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FittedGP, TailoredGP, learn, space_for
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Family, Kernel, Linear, Matern
from kernelfit.likelihoods.sites import summarise
from kernelfit.search.request import Scope

_MOST_TERMS, _ROWS_PER_TERM, _STEPS = 20, 4, 25


def on_few_inputs(leader: FittedGP, scope: Scope) -> Iterator[TailoredGP]:
    if scope.has_many_inputs:
        yield _fitted(scope.plain_spec, Linear(), scope, scope.tailored_rows)
        yield _fitted(scope.baseline.proposal, Matern(nu=2.5), scope, scope.tailored_rows)


def _fitted(spec: ModelSpec, family: Family, scope: Scope, rows: Dataset) -> TailoredGP:
    kit, chosen = scope.kit, _selected(rows, spec, scope.kit.numeric, with_squares=not family.is_parametric)
    kernel: Kernel = kit.over(family, chosen)
    for category in map(kit.category, kit.categorical):
        kernel = kernel + 0.3 * category if family.is_parametric else kernel * category
    fit = learn(space_for(spec.with_values(kernel=kernel.freed()), rows), rows, steps=_STEPS)
    return TailoredGP.of(fit, partial(_fitted, spec, family, scope), len(chosen) * math.log(len(kit.numeric)))


def _selected(rows: Dataset, spec: ModelSpec, numeric: list[int], with_squares: bool) -> list[int]:
    """At least one. A square finds an input whose best value lies in the middle."""
    terms = rows.sites[:, numeric] - rows.sites[:, numeric].mean(axis=0)
    terms /= np.abs(terms).max(axis=0) + 1e-300
    terms = np.hstack([terms, terms**2 - (terms**2).mean(axis=0)]) if with_squares else terms
    left = summarise(rows, spec.likelihood.transform).means
    left, (n_rows, n_terms) = left - left.mean(), terms.shape
    least_sizes, least_left = 1e-8 * np.square(terms).sum(axis=0) + 1e-300, 1e-14 * left @ left + 1e-300
    path, scores = [], []
    for count in range(1, max(min(_MOST_TERMS, n_rows // _ROWS_PER_TERM, n_terms // 2), 1) + 1):
        sizes = np.einsum("ij,ij->j", terms, terms)
        path.append(int(((left @ terms) ** 2 / np.where(sizes > least_sizes, sizes, np.inf)).argmax()))
        unit = terms[:, path[-1]] / math.sqrt(sizes[path[-1]] + 1e-300)
        left, terms = left - unit * (unit @ left), terms - np.outer(unit, unit @ terms)
        misfit = (n_rows - 1) * math.log(left @ left + least_left) + count * math.log(n_rows)
        scores.append(misfit / 2 + count * math.log(n_terms))
    return sorted({numeric[term % len(numeric)] for term in path[: int(np.argmin(scores)) + 1]})
