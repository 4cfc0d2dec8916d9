"""Formulas whose noise is partly constant and partly in proportion to the reading, as over a wide calibration."""

from collections.abc import Iterator

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Linear, Polynomial, Reciprocal, Relaxation
from kernelfit.likelihoods.profile import NoiseProfile
from kernelfit.likelihoods.sites import summarise
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.search.baseline import WORTHWHILE
from kernelfit.search.moves.laws import formula
from kernelfit.search.noise_laws import NoiseLaw
from kernelfit.search.request import Scope

# The readings at which the two parts of the noise are equal, as shares of the highest.
_FLOORS = np.geomspace(1e-6, 0.3, 23)
_LEAST_SITES, _MOST_DEGREE, _PLACES_BETWEEN = 4, 3, 12
# The share of the variance that the weighted polynomial may leave.
_UNEXPLAINED = 0.05


def try_calibrations(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    if (profile := _two_part_noise(leader.data, scope)) is not None and (
        scale := scope.plain_spec.likelihood.transform
    ).kind == "identity":
        for kernel in (Linear(), Polynomial(degree=2), Reciprocal(Linear()), Relaxation(Linear())):
            yield formula(kernel, scale, scope).with_likelihood(profile=profile)


def try_two_part_noise(leader: FittedGP, scope: Scope) -> Iterator[ModelSpec]:
    """For a formula that the user named."""
    is_plain = leader.spec.kernel.core.is_parametric and leader.spec.likelihood.transform.kind == "identity"
    if is_plain and (profile := _two_part_noise(leader.data, scope)) is not None:
        yield leader.proposal.with_likelihood(profile=profile)


def _two_part_noise(data: Dataset, scope: Scope) -> NoiseProfile | None:
    """Rocke and Lorenzato's, if a weighted polynomial is clearly likelier than any plain one."""
    is_free = scope.is_curve and not scope.request.keeps_noise and data.errors is None and data.censored is None
    has_size = data.n_sites >= _LEAST_SITES and _LEAST_SITES < data.n_readings <= scope.policy.scored_readings
    if not (is_free and has_size and np.ptp(data.measured)):
        return None
    x, levels = data.sites[:, 0], summarise(data, TargetTransform()).means
    laws = [NoiseLaw(2, floor) for floor in (_FLOORS * np.abs(levels).max()).tolist()]
    gains = np.array([_log_likelihood(data, law.variances(levels)) for law in laws])
    if not gains.max() > _log_likelihood(data, np.ones(len(x))) + WORTHWHILE:
        return None
    # Of floors that do about as well, the highest claims least.
    law = laws[np.flatnonzero(gains > gains.max() - 0.5)[-1]]
    # The weights come from the readings, so any peak that a formula misses would pass for noise.
    roots = law.variances(levels)[data.site_of] ** -0.5
    if np.mean(np.square(_residuals(data, roots)[:, -1] / roots)) > _UNEXPLAINED * data.measured.var():
        return None
    places = np.interp(np.linspace(0, len(x) - 1, _PLACES_BETWEEN * len(x)), np.arange(len(x)), x)
    return NoiseProfile.following(places, law.variances(np.interp(places, x, levels)), law.trait)


def _log_likelihood(data: Dataset, variances: Array) -> float:
    """Of the best polynomial, less a price for each coefficient, at the best factor on the sites' variances."""
    roots, count = variances[data.site_of] ** -0.5, data.n_readings
    squares = np.square(_residuals(data, roots)).sum(axis=0)
    return float(
        np.log(roots).sum() - (count * np.log(squares + 1e-300) + np.log(count) * np.arange(len(squares))).min() / 2
    )


def _residuals(data: Dataset, roots: Array) -> Array:
    """Times the roots of their weights, with a column for each degree from the first."""
    x = data.points()[:, 0]
    powers = ((x - x.min()) / np.ptp(x))[:, None] ** np.arange(min(_MOST_DEGREE + 1, data.n_sites - 2))
    basis, readings = np.linalg.qr(powers * roots[:, None])[0], data.measured * roots
    return np.asarray(readings[:, None] - np.cumsum(basis * (readings @ basis), axis=1)[:, 1:])
