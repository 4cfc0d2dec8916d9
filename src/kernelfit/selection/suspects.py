"""Finding mistyped values: readings that the rest of the data flatly contradicts."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from kernelfit.arrays import Array, Indices, Mask
from kernelfit.model.member import Member
from kernelfit.selection.learn import Trial
from kernelfit.selection.sample import Sample

_FEWEST_READINGS = 8
_ROUNDS = 6
_NEIGHBOURS = 6
_GROSS = 10.0
_SLIPS = np.array([-1, 1e-3, 1e-2, 0.1, 10, 100, 1000])
# Errors of the curve count less than noise does, since a real peak surprises a smooth model too.
_CURVE_ALLOWANCE = 6.0


def set_aside(sample: Sample, pilots: Callable[[Sample], list[Trial]]) -> list[Trial]:
    """Pilot fits, best first, on the sample less its suspects.

    A gross error bends the fit that should expose it. So the worst readings are taken out, the pilots are
    learned again without them, and only a reading that is still far off then stays out.
    """
    trials, allowed = pilots(sample), max(2, len(sample.measured) // 20)
    for _ in range(_ROUNDS):
        current = trials[0].sample
        doubted = _doubted(trials, allowed - (len(sample.measured) - len(current.measured)))
        if not len(doubted):
            break
        without = pilots(_less(current, doubted))
        confirmed = _confirmed(without[0], current, doubted)
        if not len(confirmed):
            break
        trials = without if len(confirmed) == len(doubted) else pilots(_less(current, confirmed))
    return trials


def gross_errors(rough: Member, points: Array, measured: Array) -> Mask:
    """For a table too large to refit: readings far off a rough model, where their neighbours are not."""
    from scipy.spatial import cKDTree

    expected, found = rough.median(points), np.zeros(len(measured), dtype=bool)
    # On both scales, so that neither a long tail nor a value near a bound passes for a slip.
    with np.errstate(invalid="ignore"):
        scaled = np.nan_to_num(
            rough.transform.forward(measured) - rough.transform.forward(expected), posinf=1e100, neginf=1e100
        )
    errors = np.abs([measured - expected, scaled])
    least = np.maximum(_GROSS * 1.48 * np.median(errors, axis=1), [0.05 * np.ptp(expected), 0])
    if len(doubted := np.flatnonzero((errors > least[:, None]).all(axis=0))) and len(points) > 50:
        scaled_points = points / (np.ptp(points, axis=0) + 1e-300)
        doubted = doubted[np.argsort(-errors[0, doubted])[: len(points) // 100 + 1]]
        nearest = cKDTree(scaled_points, balanced_tree=False).query(scaled_points[doubted], 21)[1]
        around = np.where(nearest == doubted[:, None], 0.0, errors[:, nearest])
        found[doubted] = (errors[:, doubted] > _GROSS * np.sqrt(np.square(around).mean(axis=2))).all(axis=0)
    return found


def _less(sample: Sample, readings: Indices) -> Sample:
    return sample.keep_readings(~np.isin(np.arange(len(sample.measured)), readings))


def _scores(trial: Trial) -> Array:
    return np.abs(trial.likelihood.summary.readings - trial.held_out.mean) / np.sqrt(trial.held_out.variance + 1e-300)


def _doubted(trials: list[Trial], most: int) -> Indices:
    sample = trials[0].sample
    if most < 1 or len(sample.measured) < _FEWEST_READINGS or sample.units.max() < 3:
        return np.empty(0, dtype=np.int64)
    # The raw residual too: at the edge of the data a wide error bar can hide a slip from its score.
    residuals = np.abs(trials[0].likelihood.summary.readings - trials[0].held_out.mean)
    scores = _scores(trials[0])
    # In a small table a slip inflates every error bar, and so stands out less.
    if scores.max() < (4.5 if len(scores) > 40 else 3.0) * 1.48 * np.median(scores):
        return np.empty(0, dtype=np.int64)
    worst = np.union1d(np.flatnonzero(scores > 0.7 * scores.max()), [residuals.argmax()])
    return np.asarray(worst[np.argsort(-scores[worst])][: min(most, sample.units.max() - 2)])


def _confirmed(trial: Trial, sample: Sample, doubted: Indices) -> Indices:
    member, rest = trial.member(), trial.sample
    points, values = sample.sites[sample.site_of[doubted]], sample.measured[doubted]
    latent = member.latent(points)
    variance = latent.noise_variance + _CURVE_ALLOWANCE * latent.curve_variance
    if sample.errors is not None:
        expected = member.transform.backward(latent.mean)
        variance += (sample.errors[doubted] * member.transform.steepness(expected, sample.resolution)) ** 2
    scores = np.abs(member.transform.forward(values) - latent.mean) / np.sqrt(variance + 1e-300)
    threshold = max(6.0, -float(stdtrit(len(rest.measured) - 3, 1e-5)))
    # Where the neighbours scatter widely too, it is the noise that is large, or the curve that is sharp.
    others = _scores(trial)
    spans = np.ptp(sample.sites, axis=0) + 1e-300
    local = np.ones(len(doubted))
    for place, point in enumerate(points):
        nearest = np.argsort(np.square((rest.sites - point) / spans).sum(axis=1)[rest.site_of], kind="stable")
        local[place] = max(1.0, float(np.sqrt(np.mean(others[nearest[:_NEIGHBOURS]] ** 2))))
    matters = np.abs(values - member.median(points)) > 5 * sample.resolution
    # Past the end of the other rows the curve may really turn, as an isotherm does at the origin. There a
    # reading must look like a slip of the decimal point or the sign, or be far beyond all the others.
    beyond = ((points < rest.sites.min(axis=0)) | (points > rest.sites.max(axis=0))).any(axis=1)
    mended = member.transform.forward(values * _SLIPS[:, None])
    slipped = (np.abs(mended - latent.mean) < 4 * np.sqrt(variance)).any(axis=0)
    gross = np.abs(values - member.median(points)) > 3 * np.ptp(rest.measured)
    guilty = (scores > threshold * local) & matters & (~beyond | slipped | gross)
    return np.compress(guilty & ~_corroborated(sample, doubted, guilty, values - member.median(points)), doubted)


def _corroborated(sample: Sample, doubted: Indices, guilty: Mask, errors: Array) -> Mask:
    """Two readings at one site, or at adjacent ones, that are off the same way are a feature and not a slip."""
    spans = np.ptp(sample.sites, axis=0) + 1e-300
    sites = sample.site_of[doubted]
    backed = np.zeros(len(doubted), dtype=bool)
    for place, site in enumerate(sites):
        distances = np.square((sample.sites - sample.sites[site]) / spans).sum(axis=1)
        adjacent = distances[sites] <= np.partition(distances, 2)[2]
        backed[place] = (adjacent & guilty & (errors * errors[place] > 0)).sum() > 1
    return backed
