"""What the summary points out along a curve: where it jumps, and where it rests on one reading."""

import math

import numpy as np
from scipy import ndimage

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.likelihoods.sites import summarise
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.findings import Jump
from kernelfit.search.scan import FAR, Scan

# A jump is this many times as large and as steep as any change over the two gaps on either side.
_ABRUPT = 5.0
# A lone reading is this many times as far from the local level as those beside it.
_LONE = 4.0


def jumps(ensemble: Ensemble, data: Dataset) -> tuple[Jump, ...]:
    """Between neighbouring sites. They are sought only where the leader's rates change."""
    if (diffusion := ensemble.members[0].kernel.core.diffusion) is None:
        return ()
    x = data.sites[:, 0]
    gaps = np.unique(np.searchsorted(x, diffusion.knots)[:, None] + np.arange(-2, 2))
    gaps = gaps[(gaps >= 2) & (gaps < len(x) - 3)]
    if not len(gaps):
        return ()
    sites, places = np.unique(gaps[:, None] + np.arange(-2, 4), return_inverse=True)
    predictive, places = ensemble.predictive(data.sites[sites]), places.reshape(len(gaps), -1)
    changes = np.diff(predictive.mean[places])
    is_jump = np.abs(changes[:, 2]) > FAR * np.hypot(*predictive.std(noise=False)[places[:, 2:4]].T)
    for sizes in (np.abs(changes), np.abs(changes) / np.diff(x[sites][places])):
        is_jump &= sizes[:, 2] > _ABRUPT * np.delete(sizes, 2, axis=1).max(axis=1)
    found = zip(x[gaps].tolist(), x[gaps + 1].tolist(), changes[:, 2].tolist(), strict=True)
    return tuple(Jump(*each) for each, is_kept in zip(found, is_jump, strict=True) if is_kept)


def lone_rows(ensemble: Ensemble, data: Dataset, held_out: Array) -> tuple[int, ...]:
    """The curve goes through these, though nothing else foretold them. `held_out` is by the table's rows."""
    scan = Scan(summarise(data, TargetTransform()).means)
    # Mirrored, so that the first and the last reading can stand out too.
    heights = np.abs(scan.values - ndimage.median_filter(scan.values, 5, mode="mirror"))
    beside = ndimage.maximum_filter(heights, footprint=[True, False, True], mode="mirror")
    is_lone = (
        (heights > _LONE * beside) & (heights > (FAR + math.log10(data.n_sites)) * scan.noise) & (data.counts == 1)
    )
    readings = np.flatnonzero(is_lone[data.site_of])
    if not len(readings):
        return ()
    measured, half = data.measured[readings], heights[data.site_of[readings]] / 2
    is_followed = np.abs(ensemble.mean(data.points(readings)) - measured) < half
    is_foretold = np.abs(held_out[data.rows[readings]] - measured) < half
    return tuple(np.sort(data.rows[readings[is_followed & ~is_foretold]]).tolist())
