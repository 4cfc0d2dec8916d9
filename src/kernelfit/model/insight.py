"""What a model says beyond predictions: slopes, and which inputs matter and how."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices, blocks
from kernelfit.data.columns import Column
from kernelfit.data.ties import Ties
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.estimate import score_of, tail_of

_AVERAGED_ROWS, _MOST_SHUFFLES = 300, 100
# As a share of the value, of which a smaller step would be lost to rounding.
_LEAST_STEP = 1e-14
_SMOOTH_WEIGHT = 0.1


class Surface(NamedTuple):
    """An ensemble, and the training points among which it is explored."""

    ensemble: Ensemble
    columns: Sequence[Column]
    points: Array
    ties: Ties

    def typical(self, points: Array, held: Sequence[int]) -> Array:
        """With the inputs that are not held brought back into their ties."""
        return self.ensemble.typical(self.ties.kept(points, held))


def slopes(surface: Surface, points: Array, with_std: bool, only: Sequence[int] | None = None) -> tuple[Array, Array]:
    """By central differences, which pass through warps, transforms and the ensemble alike. NaN for a category."""
    (ensemble, columns, *_), (means, deviations) = surface, np.full((2, *points.shape), np.nan)
    spans = np.array([column.span or 1.0 for column in columns])
    scales = np.min([member.kernel.local_scales(points, spans) for member in ensemble.members], axis=0)
    for j in (j for j in (range(len(columns)) if only is None else only) if columns[j].kind != "category"):
        below, above, width = _bracket(surface, points, j, 1e-3 * scales[:, j])
        means[:, j] = (ensemble.mean(above) - ensemble.mean(below)) / width
        if with_std:
            # A variance is a second difference, so it needs a longer step to stay clear of rounding.
            below, above, width = _bracket(surface, points, j, 1e-2 * scales[:, j])
            deviations[:, j] = slope_deviation(ensemble, below, above, width)
            if (beyond := ensemble.is_beyond(points)).any():
                # There the slope is at least as unsure as the band is quick to widen.
                low, high = (ensemble.predictive(each[beyond]).std(noise=False) for each in (below, above))
                deviations[beyond, j] = np.maximum(deviations[beyond, j], np.abs(high - low) / width[beyond])
    return means, deviations


def slope_band(surface: Surface, points: Array, only: Sequence[int], level: float = 0.95) -> Array:
    """The slope, its standard deviation and the ends of its interval: each by point, and by those inputs."""
    mean, std = (each[:, only] for each in slopes(surface, points, True, only))
    reach = score_of(tail_of(level), surface.ensemble.freedom) * std
    return np.array([mean, std, mean - reach, mean + reach])


def _bracket(surface: Surface, points: Array, column: int, step: Array) -> tuple[Array, Array, Array]:
    """From within the data, it does not reach into a tail. The other parts of a mixture make room."""
    ensemble, mixtures = surface.ensemble, Ties(surface.ties.mixtures)
    below, above, is_within = points.copy(), points.copy(), ~ensemble.is_beyond(points)
    for end, side in ((below, -1), (above, 1)):
        end[:, column] += side * np.maximum(step, _LEAST_STEP * np.abs(points[:, column]))
        np.copyto(end, points, where=(is_within & ensemble.is_beyond(end))[:, None])
    return mixtures.kept(below, [column]), mixtures.kept(above, [column]), above[:, column] - below[:, column]


def slope_deviation(ensemble: Ensemble, below: Array, above: Array, width: Array) -> Array:
    own_slopes, variances = np.empty((2, len(ensemble.members), len(width)))
    for place, member in enumerate(ensemble.members):
        for rows in blocks(len(width), 128):
            ends, count = np.vstack([below[rows], above[rows]]), rows.stop - rows.start
            covariance, centre = member.covariance(ends, ends), member.curve(ends)
            step, backward = 1e-3 * np.sqrt(member.amplitude), member.transform.backward
            gain = (backward(centre + step) - backward(centre - step)) / (2 * step)
            covariance *= np.outer(gain, gain)
            spread = covariance.diagonal()[:count] + covariance.diagonal()[count:] - 2 * covariance.diagonal(count)
            variances[place, rows] = spread.clip(0) / width[rows] ** 2
        own_slopes[place] = (member.median(above) - member.median(below)) / width
    # A curve that has a slope is none of a rough member's, so the others say how sure that slope is.
    smooth = ensemble.weights * [not any(leaf.is_rough for leaf in each.kernel.leaves()) for each in ensemble.members]
    weights = smooth / smooth.sum() if smooth.sum() >= _SMOOTH_WEIGHT else ensemble.weights
    return np.asarray(np.sqrt(weights @ (variances + (own_slopes - ensemble.weights @ own_slopes) ** 2)))


def some(points: Array, count: int) -> Array:
    """Rows that depend on the set of points, not on their order in the table."""
    points = points[:: len(points) // 50_000 + 1]
    return np.random.default_rng(0).permutation(points[np.lexsort(points.T)])[:count]


def importance(surface: Surface) -> Array:
    """Each input's share of the change in the prediction when it is shuffled.

    The other parts of a mixture make room in proportion. A copy goes with its source, which has the whole share.
    Many inputs are shuffled in bands. The band that matters most is halved again and again, and the rest share evenly.
    """
    points, count = surface.points, surface.points.shape[1]
    n_rows = _AVERAGED_ROWS if count <= _MOST_SHUFFLES else _AVERAGED_ROWS // 5
    rows = np.resize(some(points, n_rows), (n_rows, count))
    partners, base = np.random.default_rng(1).permutation(rows), surface.typical(rows, range(count))

    def change(band: Indices) -> float:
        mixed = rows.copy()
        mixed[:, band] = partners[:, band]
        return float(np.mean((surface.typical(mixed, band.tolist()) - base) ** 2))

    inputs = np.setdiff1d(np.arange(count), surface.ties.copied)
    parts = np.array_split(inputs, len(inputs) if count <= _MOST_SHUFFLES else _MOST_SHUFFLES // 2)
    bands = [(change(band), band) for band in parts]
    while len(bands) < _MOST_SHUFFLES and (wide := [place for place, (_, band) in enumerate(bands) if len(band) > 1]):
        whole, band = bands.pop(max(wide, key=lambda place: bands[place][0]))
        halves = [(change(half), half) for half in np.array_split(band, 2)]
        bands += [(whole * own / (sum(each for each, _ in halves) or 1.0), half) for own, half in halves]
    changes = np.zeros(count)
    for own, band in bands:
        changes[band] = own / len(band)
    return np.asarray(changes / (changes.sum() or 1.0))


def crossed(surface: Surface, columns: list[int], settings: Array, n_rows: int) -> Array:
    """So many of the rows, with some inputs at the first of these settings, then at the next, and so on."""
    n_inputs = len(surface.columns)
    rows = some(surface.points, 1 if len(columns) == n_inputs else n_rows)
    grid = np.repeat(rows[None], len(settings), axis=0)
    grid[:, :, columns] = settings[:, None, :]
    return surface.ties.kept(grid.reshape(-1, n_inputs), columns)


def average_effect(surface: Surface, columns: list[int], settings: Array) -> Array:
    """The prediction with some inputs at each of these settings, averaged over the data's other inputs."""
    count = min(max(8000 // len(settings), 8), 80)
    # Neighbours take a solve for each point.
    if any(member.posterior.solver == "neighbours" for member in surface.ensemble.members):
        count = min(count // 3, 20)
    points = crossed(surface, columns, settings, count)
    return np.asarray(surface.ensemble.typical(points).reshape(len(settings), -1).mean(axis=1))
