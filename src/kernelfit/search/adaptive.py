"""The rivals whose smoothness adapts along a lone input. They cost little for each row, so they see every row."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from kernelfit import progress
from kernelfit.arrays import Array, Indices
from kernelfit.data.dataset import Dataset
from kernelfit.gp.adaptation import AdaptedGP, adapted, thinned
from kernelfit.gp.learning import FURTHER_STEPS, learn
from kernelfit.gp.spec import ModelSpec, ParameterSpace
from kernelfit.likelihoods.profile import NoiseProfile
from kernelfit.likelihoods.sites import summarise
from kernelfit.search.baseline import WORTHWHILE
from kernelfit.search.noise_laws import NoiseLaw, local_variances, noise_laws
from kernelfit.search.request import Scope
from kernelfit.search.scan import Scan
from kernelfit.threads import spread

# Noise is chosen with the middle order, which has both jumps and kinks.
_FIRST_ORDER, _OTHER_ORDERS = 2, (3, 1)
# In evidence: how far behind a kind of noise stays in the running, and how far behind a model stays a rival.
_NOISE_MARGIN, _MARGIN = 3.0, 20.0
# With this gain over a constant rate, stationary kernels have no chance.
_SHARP = 25.0
# The highest reading stands alone if it is so many times the top of the lower four fifths.
_TALL = 2.0


def adaptive_rivals(scope: Scope) -> list[AdaptedGP]:
    """Best first, or none if the table is no curve that calls for them."""
    if not scope.may_adapt:
        return []
    data, threaded = scope.data, scope.policy.is_threaded(scope.data)
    firsts = sorted(_by_noise(scope), key=lambda fit: -fit.evidence)
    firsts = [fit for fit in firsts if fit.evidence > firsts[0].evidence - _NOISE_MARGIN]
    if len(firsts) > 2:
        # Of those that the data cannot tell apart, the second is the one that is least sure of the highest reading.
        highest = np.array([np.abs(data.measured).argmax()])
        firsts[1:] = [max(firsts[1:], key=lambda fit: _noise_at(fit, highest))]
    if not _has_merit(firsts[0], scope, -WORTHWHILE):
        return []
    wanted = [(fit.origin, order) for fit in firsts for order in _OTHER_ORDERS]
    others = progress.track("adapt", spread(lambda each: adapted(*each, data), wanted, threaded), len(wanted))
    fits = sorted([*firsts, *others], key=lambda fit: -fit.evidence)
    if not _has_merit(fits[0], scope, WORTHWHILE):
        return []
    # The best of each kind of noise comes before a second of any.
    best = [next(fit for fit in fits if fit.origin is first.origin) for first in firsts]
    fits = list(dict.fromkeys([fits[0], *best, *fits]))
    return [fit for fit in fits[: scope.policy.n_adaptive(data)] if fit.evidence > fits[0].evidence - _MARGIN]


def _noise_at(fit: AdaptedGP, readings: Indices) -> float:
    likelihood, data = fit.spec.likelihood, fit.data
    variance = fit.best.amplitude * likelihood.ridge * likelihood.variation(data.points(readings))
    return float((variance / likelihood.transform.jacobian(data.measured[readings], data.resolution) ** 2).item())


def _has_merit(fit: AdaptedGP, scope: Scope, least_gain: float) -> bool:
    """At a constant rate it is only a spline, which adds nothing to the stationary kernels but its kinds of noise."""
    profile = fit.origin.likelihood.profile
    is_needed = bool(fit.data.lone) or scope.request.solver == "wiener"
    return is_needed or fit.gain > least_gain or (profile is not None and bool(profile.source))


def is_sharp(rivals: Sequence[AdaptedGP], scope: Scope) -> bool:
    if not rivals:
        return False
    best, baseline = rivals[0], scope.baseline
    is_ahead = baseline.data is not best.data or best.evidence > baseline.evidence + _SHARP
    return (best.gain > _SHARP and is_ahead) or bool(best.data.lone) or scope.request.solver == "wiener"


def _by_noise(scope: Scope) -> list[AdaptedGP]:
    """With noise that is constant, follows the signal, or varies along x, and on a log or a bounded scale."""
    data = scope.data
    origins = [fit.proposal if fit.spec.likelihood.is_conjugate else fit.spec for fit in scope.baselines]
    plain = next((each for each in origins if each.likelihood.transform.kind == "identity"), origins[0])
    may_vary = data.n_readings >= scope.policy.varying_noise_readings
    may_follow = may_vary and data.errors is None and plain.likelihood.is_conjugate and not scope.request.log_target
    laws = noise_laws(data) if may_follow else [None]

    def fitted(law: NoiseLaw | None) -> AdaptedGP:
        return adapted(plain, _FIRST_ORDER, data) if law is None else _following(plain, law, scope)

    fits = list(spread(fitted, laws, scope.policy.is_threaded(data)))
    if laws[0] is not None and laws[0].is_of_counts:
        return fits
    # A peak is a simpler shape on a log scale, which would win for that alone, whatever it claims of the noise.
    may_grow = not may_follow or laws != [None]
    for origin in (each for each in origins if each is not plain):
        scale = origin.likelihood.transform
        is_bounded = scale.lower is not None or scale.upper is not None
        if (origin is origins[0] and (is_bounded or not may_vary)) or (scale.is_logarithm and may_grow):
            fits.append(adapted(origin, _FIRST_ORDER, data))
    if may_follow and not _is_tall(data, laws) and (variances := local_variances(data)) is not None:
        profile = NoiseProfile.following(data.sites[:, 0], variances, "varying")
        fits.append(adapted(plain.with_likelihood(profile=profile), _FIRST_ORDER, data))
    if may_vary and None in laws:
        fits += _varying(
            max((fit for fit in fits if not fit.origin.likelihood.profile), key=lambda fit: fit.evidence), scope
        )
    return fits


def _is_tall(data: Dataset, laws: Sequence[NoiseLaw | None]) -> bool:
    """Whether a law holds that reaches beyond the few readings at the top, which a local estimate would pass over."""
    heights = np.abs(data.measured)
    return None not in laws and bool(heights.max() > _TALL * np.quantile(heights, 0.8))


def _following(plain: ModelSpec, law: NoiseLaw, scope: Scope) -> AdaptedGP:
    """The level is first that of the readings, a little smoothed, and then that of the curve which this gives."""
    data = scope.data

    def fitted(levels: Array) -> AdaptedGP:
        profile = NoiseProfile.following(data.sites[:, 0], law.variances(levels), law.trait)
        return adapted(plain.with_likelihood(profile=profile), _FIRST_ORDER, data)

    means = np.abs(summarise(data, plain.likelihood.transform).means)
    baseline = fitted(np.maximum(ndimage.uniform_filter1d(means, 3), law.first_floor))
    curve = baseline.solve(data).process.predictive(data.sites)
    # A curve that took a wide peak for noise would otherwise leave that noise with no signal to follow.
    return fitted(np.maximum(np.sqrt(curve.mean**2 + curve.curve_variance), Scan(means).level / 2))


def _varying(fit: AdaptedGP, scope: Scope) -> list[AdaptedGP]:
    """Tried in full only if it pays with the rates as they are."""
    data = scope.data
    profile = NoiseProfile.flat(data, scope.policy.n_knots(data))
    spaces = ParameterSpace(fit.spec), ParameterSpace(fit.spec.with_likelihood(profile=profile))
    constant, varying = (learn(space, thinned(data), [space.centre], FURTHER_STEPS) for space in spaces)
    if varying.evidence < constant.evidence + WORTHWHILE:
        return []
    return [adapted(fit.origin.with_likelihood(profile=profile), _FIRST_ORDER, data)]
