"""A long series in fewer readings, with next to nothing lost that learning needs."""

import numpy as np
from scipy.special import chdtri

from kernelfit.arrays import Array, Indices
from kernelfit.gp.diffusion import Series

# The series starts as about so many bins. A rough one is split in so many parts, until there are too many in all.
_BINS, _PARTS, _MOST_BINS = 6000, 6, 60_000
_CHANCE = 1e-4


def binned(series: Series) -> Series:
    """Neighbours are merged where a straight line fits them within the noise, so narrow features keep their rows."""
    n_rows = len(series.x)
    if (width := n_rows // _BINS) < 3:
        return series
    firsts, scale = np.arange(0, n_rows, width), series.scale
    while True:
        counts = np.diff(firsts, append=n_rows)
        merged, misfits, steps = _merged(series, firsts, counts)
        freedom = np.maximum(counts - 2, 1)
        scale = scale or float(np.median(misfits / chdtri(freedom, 0.5)))
        # A jump may fall between two bins, whose own lines then fail to meet. Its place needs their rows.
        is_rough = (misfits > scale * chdtri(freedom, _CHANCE)) | (steps > scale * chdtri(1, _CHANCE))
        is_rough &= counts > 1
        if not is_rough.any() or len(firsts) + _PARTS * is_rough.sum() > _MOST_BINS:
            return merged._replace(scale=scale or None)
        # Parts of under three rows could not show whether they are rough, so they are single rows.
        parts = np.arange(3 * _PARTS) if counts[is_rough].min() < 3 * _PARTS else np.arange(_PARTS)
        own = counts[is_rough, None]
        offsets = np.where(own < 3 * _PARTS, np.minimum(parts, own - 1), own * np.minimum(parts, _PARTS - 1) // _PARTS)
        firsts = np.union1d(firsts, firsts[is_rough, None] + offsets)


def _merged(series: Series, firsts: Indices, counts: Indices) -> tuple[Series, Array, Array]:
    """Each bin's mean, the squares that its line leaves, and the larger squared step to a neighbour's line."""
    weights = 1 / series.noise

    def total(values: Array | float) -> Array:
        return np.add.reduceat(weights * values, firsts)

    weight = total(1.0)
    offsets = series.x - np.repeat(series.x[firsts], counts)
    centres, means = total(offsets) / weight, total(series.y) / weight
    offsets -= np.repeat(centres, counts)
    departures = series.y - np.repeat(means, counts)
    spread = np.where(counts > 1, total(offsets**2), np.inf)
    slopes = total(offsets * departures) / spread
    misfits = total((departures - np.repeat(slopes, counts) * offsets) ** 2)
    centres += series.x[firsts]
    half = np.diff(centres) / 2
    gaps = np.diff(means) - half * (slopes[1:] + slopes[:-1])
    steps = gaps**2 / (1 / weight[1:] + 1 / weight[:-1] + half**2 * (1 / spread[1:] + 1 / spread[:-1]))
    return (
        series._replace(x=centres, y=means, noise=1 / weight),
        misfits,
        np.maximum(np.append(steps, 0), np.append(0, steps)),
    )
