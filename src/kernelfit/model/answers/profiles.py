"""Measuring a peak through pseudo-Voigt profiles on a baseline, wherever those lie within the curve's band.

Their flanks place a peak more closely than its summit does, they count its wings, and they part overlapping peaks.
"""

import math
from collections.abc import Sequence

import numpy as np

from kernelfit.arrays import Array
from kernelfit.model.answers.turns import Feature

_LN_2 = math.log(2)
# The area of a Gaussian and of a Lorentzian of unit height and unit width at half height.
_AREAS = math.sqrt(math.pi / (4 * _LN_2)), math.pi / 2
_BASELINE_DEGREES = (1, 2, 3)
# The mean may lie as far from the profiles as all but this share of the draws lie from the mean. A lean of the peak or
# a bend of the baseline may be so many standard deviations.
_STRAYING, _LEANING = 0.002, 3.3
_MOST_STEPS = 40


def measured(x: Array, curves: Array, weights: Array, group: Sequence[Feature]) -> Array | None:
    """The position, height, width and area of the group's first peak on each curve, or None if profiles do not fit.

    The profiles are fitted to the first curve, which is the mean. One Gauss-Newton step carries them to each other one.
    """
    own = group[0]
    u, scaled, roots = (x - own.place) / own.width, (curves - curves[0].mean()) / own.prominence, np.sqrt(weights)
    start = [
        (
            each.sign * each.prominence / own.prominence,
            (each.place - own.place) / own.width,
            each.width / own.width,
            0.3,
        )
        for each in group
    ]
    profiles, powers = np.array(start), np.interp(u, u[[0, -1]], [-1, 1]) ** np.arange(5.0)[:, None]
    for degree in _BASELINE_DEGREES:
        profiles = _fitted(u, scaled[0], roots, profiles, powers[: degree + 1])
        values, jacobian, lean = _profiles(u, profiles)
        design = (np.vstack([jacobian, powers[: degree + 1]]) * roots).T
        departures, inverse = (scaled - values) * roots, np.linalg.pinv(design)
        moves = departures @ inverse.T
        residuals = departures - moves @ design.T
        misfit, scatter = residuals[0], residuals[1:] - residuals[0]
        leans, bends = (
            abs(misfit @ way) > _LEANING * (scatter @ way).std() for way in (lean * roots, powers[degree + 1] * roots)
        )
        if not (leans or bends) and misfit @ misfit <= np.quantile(np.square(scatter).sum(axis=1), 1 - _STRAYING):
            height, centre, width, share = _between_the_shapes(profiles[0] + moves[:, :4]).T
            is_the_same = height[0] * own.sign > 0 and abs(centre[0]) < 1 / 2 and (width > 0).all()
            height, width = height * own.prominence, width * own.width
            area = height * width * np.interp(share, (0, 1), _AREAS)
            return np.array([own.place + centre * own.width, height, width, area]) if is_the_same else None
    return None


def _profiles(u: Array, profiles: Array) -> tuple[Array, Array, Array]:
    """Their sum, its derivative for each height, centre, width and Lorentzian share, and for the first one's lean."""
    height, centre, width, share = profiles.T[:, :, None]
    away = 2 * (u - centre) / width
    gaussian, lorentzian = np.exp(-_LN_2 * away**2), 1 / (1 + away**2)
    shape = (1 - share) * gaussian + share * lorentzian
    fall = 2 * away * height * ((1 - share) * _LN_2 * gaussian + share * lorentzian**2)
    jacobian = np.stack([shape, 2 * fall / width, fall * away / width, height * (lorentzian - gaussian)], axis=1)
    return (height * shape).sum(axis=0), jacobian.reshape(-1, len(u)), (fall * np.abs(away))[0]


def _fitted(u: Array, mean: Array, roots: Array, start: Array, baseline: Array) -> Array:
    from scipy.optimize import least_squares

    basis = np.linalg.qr((baseline * roots).T)[0]

    def off_the_baseline(columns: Array) -> Array:
        return np.asarray(columns - basis @ (basis.T @ columns))

    found = least_squares(
        lambda flat: off_the_baseline((_profiles(u, flat.reshape(-1, 4))[0] - mean) * roots),
        start.ravel(),
        lambda flat: off_the_baseline((_profiles(u, flat.reshape(-1, 4))[1] * roots).T),
        bounds=(np.tile([-np.inf, -np.inf, 1e-3, 0], len(start)), np.tile([np.inf, np.inf, np.inf, 1], len(start))),
        max_nfev=_MOST_STEPS,
        ftol=1e-4,
    )
    return np.asarray(found.x.reshape(-1, 4))


def _between_the_shapes(profiles: Array) -> Array:
    """A share past 0 or 1 is brought back, and the other values move with it as they do among the draws."""
    excess = profiles[:, 3] - profiles[:, 3].clip(0, 1)
    covariance = np.cov(profiles[1:].T)[3]
    return np.asarray(profiles - np.outer(excess, covariance / (covariance[3] or 1.0)))
