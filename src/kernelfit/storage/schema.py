"""The keys of the model file, and which field of which class each holds. A change to a key is a new version."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

import cattrs
import numpy as np
from cattrs.cols import namedtuple_dict_structure_factory, namedtuple_dict_unstructure_factory
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.data.outcomes import Outcomes
from kernelfit.errors import unknown_name
from kernelfit.gp.process import GaussianProcess
from kernelfit.gp.solution import Solution
from kernelfit.kernels import Kernel, kernel
from kernelfit.kernels.components import Components, Features, View
from kernelfit.kernels.parameters import PerInput
from kernelfit.kernels.projection import Projection
from kernelfit.likelihoods.base import LIKELIHOODS, Likelihood
from kernelfit.likelihoods.profile import NoiseProfile
from kernelfit.likelihoods.sites import Remainder
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.extrapolation import Edge, Forecast, Tail
from kernelfit.model.findings import Backtest, Candidate, Findings, Jump
from kernelfit.model.fitted import Fitted
from kernelfit.model.hits import Hit
from kernelfit.model.monotone import Direction
from kernelfit.model.recipes import KnownRecipes
from kernelfit.model.validation import Scores, Validation
from kernelfit.solvers.cells import CellPosterior
from kernelfit.solvers.dense import DensePosterior
from kernelfit.solvers.features import Basis, FeaturePosterior
from kernelfit.solvers.fourier_features import FourierFeatures, Lattice
from kernelfit.solvers.interface import Posterior, Problem
from kernelfit.solvers.iterative import IterativePosterior
from kernelfit.solvers.low_rank import Centres
from kernelfit.solvers.neighbours import NeighbourPosterior, ScatteredNeighbours
from kernelfit.solvers.primal import Monomials
from kernelfit.solvers.state_space import StateSpacePosterior
from kernelfit.solvers.wiener import WienerPosterior
from kernelfit.words import Remark


def _keys(same: str, **renamed: str) -> dict[str, str]:
    """Each key with its field: first those that are called alike, then key=field."""
    return {key: key for key in same.split()} | renamed


RECORDS: dict[type, dict[str, str]] = {
    Fitted: _keys("inputs target named ensemble n_rows points measured findings kept_rows", branches="parts"),
    Column: _keys("name kind low high levels blank_is_zero blanks_within"),
    Findings: _keys(
        "validation coefficients ranking suspects distant_suspects kept_positive hides_warp wild lone censored jumps "
        "backtest rounding log_inputs fights_direction branch blanks input_sample known_recipes "
        "has_specimens averages_scans outcomes sample"
    ),
    Outcomes: _keys("other counted"),
    Jump: _keys("after before size"),
    Backtest: _keys("horizon rmse coverage widening"),
    Validation: _keys("scores mean lower upper scores_all"),
    Scores: _keys("rmse r2 coverage rmse_error r2_error log_loss accuracy"),
    Candidate: _keys("kernel traits rmse rmse_error log_density log_density_error weight n_rows"),
    Ensemble: _keys("members weights freedom tails forecast direction box hits usual_variances"),
    Hit: _keys("point widths value noise_variance"),
    KnownRecipes: _keys("along inputs recipes ensemble scores n_general_rows are_too_few"),
    Components: _keys("view features centre directions sizes"),
    View: _keys("standardised denoised in_steps"),
    Features: _keys("inputs levels lows highs"),
    Tail: _keys("edge weight fade transform distances means deviations noise_variance"),
    Forecast: _keys("edge horizon factor second share"),
    Edge: _keys("place side logarithmic to_zero"),
    Direction: _keys("sign column places"),
    GaussianProcess: _keys(
        "kernel likelihood posterior remainder amplitude offset level level_variance calibration notes"
    ),
    Remainder: _keys("n_readings quadratic log_determinant log_jacobian rounding"),
    Likelihood: _keys("reading specimen batch known floor profile transform"),
    NoiseProfile: _keys("columns knots are_categories logs source logarithmic"),
    TargetTransform: _keys("kind origin unit knee lower upper reach"),
    Problem: _keys("kernel inputs targets noise batches batch_noise"),
    DensePosterior: _keys("problem coefficients log_determinant rank refinement"),
    FeaturePosterior: _keys("kernel basis weights factor quadratic log_determinant residual kernel_error"),
    IterativePosterior: _keys("problem basis weights quadratic log_determinant residual iterations low_rank"),
    NeighbourPosterior: _keys("problem count coarse dimension"),
    CellPosterior: _keys("problem count coarse dimension"),
    StateSpacePosterior: _keys("problem kernel_tolerance"),
    WienerPosterior: _keys("problem"),
    Centres: _keys("kernel centres root"),
    Monomials: _keys("kernel n_inputs"),
    FourierFeatures: _keys("lattice frequencies heights"),
    Lattice: _keys("centre period half"),
}
# Where any of several classes may stand, the key "kind" says which.
_KINDS: dict[str, type] = {
    "dense": DensePosterior,
    "features": FeaturePosterior,
    "iterative": IterativePosterior,
    "neighbours": NeighbourPosterior,
    "cells": CellPosterior,
    "state_space": StateSpacePosterior,
    "wiener": WienerPosterior,
    "low_rank": Centres,
    "primal": Monomials,
    "fourier": FourierFeatures,
}
_COEFFICIENTS = Array | Solution | None
# A class can name itself only in text.
_BRANCHES = tuple["Fitted", ...]


def writer(store: Callable[[Any], str]) -> cattrs.Converter:
    """`store` puts an array in the archive, and gives its path."""
    converter, kinds = cattrs.Converter(unstruct_collection_overrides={tuple: list}), {v: k for k, v in _KINDS.items()}

    def record(kind: Any) -> Any:
        if issubclass(kind, tuple):
            return namedtuple_dict_unstructure_factory(kind, converter, False, True, **_overrides(kind))
        return make_dict_unstructure_fn(kind, converter, **_overrides(kind))

    def with_kind(value: Any) -> dict[str, Any]:
        value = value.gathered() if isinstance(value, ScatteredNeighbours) else value
        name = value.name if isinstance(value, Likelihood) else kinds[type(value)]
        return {"kind": name, **record(type(value))(value)}

    converter.register_unstructure_hook_factory(_is_record, lambda kind: record(kind))
    converter.register_unstructure_hook_func(_is_array, store)
    converter.register_unstructure_hook_func(lambda kind: kind == _COEFFICIENTS, lambda a: a if a is None else store(a))
    converter.register_unstructure_hook_func(
        lambda kind: kind == _BRANCHES, lambda parts: list(map(record(Fitted), parts))
    )
    converter.register_unstructure_hook_func(lambda kind: kind is Kernel, partial(_kernel_keys, converter))
    converter.register_unstructure_hook_func(lambda kind: kind in (Posterior, Basis, Likelihood), with_kind)
    return converter


def reader(fetch: Callable[[str], Any]) -> cattrs.Converter:
    converter = cattrs.Converter(detailed_validation=False)

    def record(kind: Any) -> Any:
        if issubclass(kind, tuple):
            return namedtuple_dict_structure_factory(kind, converter, False, True, **_overrides(kind))
        return make_dict_structure_fn(kind, converter, **_overrides(kind))

    def of_kind(keys: dict[str, Any], base: type) -> Any:
        if base is Likelihood and keys["kind"] not in LIKELIHOODS:
            raise unknown_name(Remark("a_likelihood"), keys["kind"], LIKELIHOODS)
        kind = (LIKELIHOODS if base is Likelihood else _KINDS)[keys["kind"]]
        return record(kind)(keys, kind)

    converter.register_structure_hook_factory(_is_record, lambda kind: record(kind))
    converter.register_structure_hook_func(
        lambda kind: _is_array(kind) or kind == _COEFFICIENTS, lambda path, _: path and fetch(path)
    )
    converter.register_structure_hook_func(
        lambda kind: kind == _BRANCHES, lambda parts, _: tuple(converter.structure(part, Fitted) for part in parts)
    )
    converter.register_structure_hook_func(lambda kind: kind is Kernel, lambda keys, _: _kernel_of(converter, keys))
    converter.register_structure_hook_func(
        lambda kind: kind == PerInput, lambda value, _: tuple(value) if isinstance(value, list) else value
    )
    converter.register_structure_hook_func(lambda kind: kind in (Posterior, Basis, Likelihood), of_kind)
    return converter


def _kernel_keys(converter: cattrs.Converter, value: Kernel) -> str | dict[str, Any]:
    """Its text, with the components of any projection beside it."""
    found = [converter.unstructure(leaf.components) for leaf in value.leaves() if isinstance(leaf, Projection)]
    return {"text": str(value), "components": found} if found else str(value)


def _kernel_of(converter: cattrs.Converter, keys: str | dict[str, Any]) -> Kernel:
    if isinstance(keys, str):
        return kernel(keys)
    found = (converter.structure(each, Components) for each in keys["components"])

    def completed(leaf: Kernel) -> Kernel:
        return replace(leaf, components=next(found)) if isinstance(leaf, Projection) else leaf

    return kernel(keys["text"]).map_leaves(completed)


def _overrides(kind: Any) -> dict[str, Any]:
    """The parameters that one kind of likelihood adds go by their own names, as those of a kernel do in its text."""
    listed: Any = Likelihood if issubclass(kind, Likelihood) else kind
    names = getattr(listed, "_fields", None) or [field.name for field in fields(listed) if field.init]
    assert set(names) == set(RECORDS[listed].values()), f"The schema does not match the fields of {listed.__name__}."
    return {field: override(rename=key) for key, field in RECORDS[listed].items()}


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and kind in RECORDS


def _is_array(annotation: Any) -> bool:
    origin = getattr(annotation, "__origin__", annotation)
    return origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray"
