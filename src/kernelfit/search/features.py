"""What the summary points out along a curve: where it jumps, and where it rests on one reading."""

import numpy as np
from scipy import ndimage

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.likelihoods.sites import summarise
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.findings import Jump
from kernelfit.search.scan import Scan
from kernelfit.search.scoring import Stacked

# A jump is this many times as large and as steep as any change over two such steps on either side, and it is
# so many standard deviations.
_ABRUPT, _SURE = 5.0, 4.0
# It may span one more gap for each so many sites, up to a limit.
_SITES_PER_GAP, _MOST_GAPS = 300, 3
# A lone reading is this many times as far from the local level as those beside it.
_LONE = 4.0


def jumps(ensemble: Ensemble, data: Dataset) -> tuple[Jump, ...]:
    """Between neighbouring sites or, as an instrument smooths a dense scan, over a few. They are sought at knots."""
    kernel, x = ensemble.members[0].kernel, data.sites[:, 0]
    if (diffusion := kernel.core.diffusion) is None:
        return ()
    near_knots = np.unique(np.searchsorted(kernel.embed(data.sites)[:, 0], diffusion.knots)[:, None] + np.arange(-3, 2))
    found: list[Jump] = []
    for width in range(1, min(1 + data.n_sites // _SITES_PER_GAP, _MOST_GAPS) + 1):
        # Each row of sites is the jump's two ends, with two more steps of that width on either side.
        starts = near_knots[(near_knots >= 2 * width) & (near_knots < len(x) - 3 * width)]
        rows = starts[:, None] + width * np.arange(-2, 4)
        rows = rows[~np.isin(x[rows[:, 2:4]], data.lone).any(axis=1)]
        for jump in sorted(_abrupt(ensemble, x[rows]) if len(rows) else [], key=lambda each: -abs(each.size)):
            if all(jump.before <= other.after or other.before <= jump.after for other in found):
                found.append(jump)
    return tuple(sorted(found))


def _abrupt(ensemble: Ensemble, places: Array) -> list[Jump]:
    distinct, inverse = np.unique(places, return_inverse=True)
    predictive, inverse = ensemble.predictive(distinct[:, None]), inverse.reshape(places.shape)
    changes = np.diff(predictive.mean[inverse])
    is_jump = np.abs(changes[:, 2]) > _SURE * np.hypot(*predictive.std(noise=False)[inverse[:, 2:4]].T)
    for sizes in (np.abs(changes), np.abs(changes) / np.diff(places)):
        is_jump &= sizes[:, 2] > _ABRUPT * np.delete(sizes, 2, axis=1).max(axis=1)
    return [Jump(*each) for each in np.column_stack([places[:, 2:4], changes[:, 2]])[is_jump].tolist()]


def lone_rows(ensemble: Ensemble, stacked: Stacked) -> tuple[int, ...]:
    """The curve goes through these, though nothing else foretold them."""
    data, held_out = stacked.data, np.full(stacked.data.n_readings, np.nan)
    held_out[stacked.scored.readings] = stacked.predicted[0]
    scan = Scan(summarise(data, TargetTransform()).means)
    # Mirrored, so that the first and the last reading can stand out too.
    heights = np.abs(scan.values - ndimage.median_filter(scan.values, 5, mode="mirror"))
    beside = ndimage.maximum_filter(heights, footprint=[True, False, True], mode="mirror")
    # The end of a steep slope stands out in the mirror, though its step is like the one before.
    steps = np.abs(np.diff(scan.values))
    heights[[0, -1]] *= steps[[0, -1]] > _LONE * steps[[1, -2]]
    is_lone = (heights > _LONE * beside) & (heights > scan.far * scan.noise)
    readings = np.flatnonzero(((is_lone | np.isin(data.sites[:, 0], data.lone)) & (data.counts == 1))[data.site_of])
    if not len(readings):
        return ()
    measured, half = data.measured[readings], heights[data.site_of[readings]] / 2
    is_followed = np.abs(ensemble.mean(data.points(readings)) - measured) < half
    is_foretold = np.abs(held_out[readings] - measured) < half
    return tuple(np.sort(data.rows[readings[is_followed & ~is_foretold]]).tolist())
