"""Finding readings that are far from what the rest of the data says. `surprises` decides what becomes of them."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import stdtrit

from kernelfit.arrays import Array, Indices, Mask
from kernelfit.data.dataset import Dataset
from kernelfit.gp.learning import FittedGP
from kernelfit.gp.process import GaussianProcess
from kernelfit.likelihoods import GaussianNoise
from kernelfit.likelihoods.censored import CensoredNoise
from kernelfit.likelihoods.sites import stated_variances
from kernelfit.search.baseline import fit_baselines
from kernelfit.search.request import Scope
from kernelfit.search.scan import MEDIAN_TO_DEVIATION, lattice_step
from kernelfit.search.subsets import representative
from kernelfit.search.surprises import Surprise, judged, slipped_ends

_ROUNDS = 6
# More than this share of the readings are no slips of the hand, but what the data is like.
_MOST_SHARE = 0.05
# In robust standard deviations of the scores: from where a refit is worth its time, in a small table and in others.
_DOUBT_IN_SMALL, _DOUBT = 3.0, 4.5
# A round doubts the readings that are at least this share as far off as the worst, or this many robust standard
# deviations. Without the second, many outliers would hide one another by the noise that they make together.
_NEAR_WORST, _FLAGRANT = 0.7, 10.0
# An outlier is this many standard deviations off, and so rare under Student's t for the rows at hand.
_BAR, _CHANCE = 6.0, 1e-5
# Real errors have tails like those of a t with about this ν, so the bar rises with the rows that a baseline never saw.
_TAIL = 8
# The readings around a doubted one by which the local scatter is judged, and the sites among which they are sought.
_NEIGHBOURS, _SOUGHT, _CHANCE_PAIRS = 6, 24, 0.05
# An error matters from so many steps of the target's resolution and of its rounding. It is gross from this many
# times its range.
_MATTERS, _STEPS, _GROSS = 5, 2.5, 3


def screen(scope: Scope, generator: np.random.Generator) -> Scope:
    """With the baselines, which may be learned on a part, and with the outliers of the whole table dealt with.

    The table holds `learning`, for the finalists. That holds `part`, for the baselines, which leave the far readings
    out of it. In a small table the first three are the same.
    """
    request, policy = scope.request, scope.policy
    if isinstance(request.likelihood, CensoredNoise):
        scope = replace(scope, data=_screened_by_exact_readings(scope, generator))
    table = scope.data
    learning = representative(table, policy.n_learning_sites(table), generator)
    part = representative(learning, policy.n_baseline_sites(table), generator)
    is_wanted = request.likelihood.is_conjugate and not (request.keeps_noise or request.keep_all)
    is_whole = part is table and table.stream is None
    baselines = _robust_baselines(part, scope, is_whole, is_wanted)
    learned = baselines[0].data
    solution = baselines[0].solve(learned)
    if is_whole:

        def without(readings: Mask) -> GaussianProcess:
            rest = table.keep_readings(~readings)
            return baselines[0].continued(rest).solve(rest).process if rest.n_sites > 2 else solution.process

        clean = judged(scope, ~table.among(learned), solution.process, without) if is_wanted else table
        if is_wanted and scope.may_adapt and clean.has_replicates and not policy.is_dense(clean):
            clean = _with_lone_sites(replace(scope, data=clean), generator)
        if clean.weights is table.weights and not clean.lone and np.array_equal(clean.rows, learned.rows):
            clean = learned
        elif clean is not learned:
            baselines = fit_baselines(clean, replace(scope, data=clean))
        misses = np.abs(clean.measured - solution.process.median(clean.sites)[clean.site_of])
        return replace(scope, data=clean, baselines=baselines, misses=misses)

    # In the sparse part a narrow peak looks like an outlier, so every reading is judged anew among all its neighbours.
    unsure = float(np.median(solution.held_out(np.arange(learned.n_readings)).curve_variance))
    judge = partial(_beyond_the_part, solution.process, unsure, _BAR * (table.n_sites / learned.n_sites) ** (1 / _TAIL))
    far, misses = judge(table, is_wanted)
    clean = table
    if is_wanted and table.stream is not None:
        sound = table.stream.where(partial(_is_sound, judge, table.resolution))
        clean = replace(table.keep_readings(~far), stream=sound)
    elif is_wanted:
        clean = judged(scope, far, solution.process, lambda _: solution.process)
    scope = replace(scope, data=clean, misses=misses[table.among(clean)])
    if clean is not table or learned is not part or part.stream is not None:
        baselines = fit_baselines(replace(clean.keep_readings(clean.among(part)), stream=None), scope)
    learning = baselines[0].data if policy.is_nested(table) else clean.keep_readings(clean.among(learning))
    return replace(scope, baselines=baselines, learning=learning)


def _with_lone_sites(scope: Scope, generator: np.random.Generator) -> Dataset:
    """Far replicates that agree hide one another, yet are surely a feature. So each site's middle one is judged."""
    table = scope.data
    is_middle = np.zeros(table.n_readings, dtype=bool)
    is_middle[np.cumsum(table.counts) - (table.counts + 1) // 2] = True
    middles = replace(table.keep_readings(is_middle), part_of_replicated=False, weights=None, lone=())
    clean = screen(replace(scope, data=middles), generator).data
    x = table.sites[:, 0]
    is_far = (~middles.among(clean) | np.isin(x, clean.lone)) & (table.counts > 1)
    return replace(table, lone=tuple(np.union1d(table.lone, x[is_far]).tolist())) if is_far.any() else table


def _screened_by_exact_readings(scope: Scope, generator: np.random.Generator) -> Dataset:
    """A bound is never an outlier, and the others are judged as if there were no bounds."""
    table, request = scope.data, scope.request
    exact = replace(table.keep_readings(table.is_exact), censored=None)
    if request.keep_all or request.keeps_noise or exact.n_sites < scope.policy.outlier_readings or exact.n_units < 2:
        return table
    plain = replace(request, likelihood=GaussianNoise().in_place_of(request.likelihood))
    clean = screen(replace(scope, request=plain, data=exact), generator).data
    if clean.weights is not None:
        weights = table.reading_weights.copy()
        weights[table.among(clean)] = clean.weights
        table = replace(table, weights=weights)
    return replace(table, lone=clean.lone).keep_readings(table.among(clean) | ~table.is_exact)


def _robust_baselines(part: Dataset, scope: Scope, is_whole: bool, is_wanted: bool) -> list[FittedGP]:
    """A gross error bends the fit that should expose it. So the worst readings are taken out, the baselines are
    learned again without them, and only a reading that is still far off then stays out."""

    def without(data: Dataset, readings: Indices) -> list[FittedGP]:
        rest = replace(data, stream=None) if data.stream else data
        rest = rest.keep_readings(~np.isin(np.arange(data.n_readings), readings))
        return fit_baselines(rest, replace(scope, data=rest) if is_whole else scope)

    baselines = without(part, np.empty(0, dtype=np.int64))
    for _ in range(_ROUNDS if is_wanted else 0):
        data = baselines[0].data
        allowed = max(2, int(_MOST_SHARE * part.n_readings)) - (part.n_readings - data.n_readings)
        if not len(doubted := _doubted(baselines[0], scope, min(allowed, data.n_units - 3))):
            break
        refitted = without(data, doubted)
        rest, scores = refitted[0].data, np.zeros(data.n_readings)
        solution = refitted[0].solve(rest)
        scores[data.among(rest)] = solution.held_out(np.arange(rest.n_readings)).normal_scores(rest.measured)
        bar = max(_BAR, -float(stdtrit(rest.n_readings - 3, _CHANCE)))
        if not len(outliers := _confirmed(solution.process, data, doubted, scores, bar, is_whole)):
            break
        baselines = refitted if len(outliers) == len(doubted) else without(data, outliers)
    return baselines


def _doubted(fit: FittedGP, scope: Scope, most: int) -> Indices:
    data, none = fit.data, np.empty(0, dtype=np.int64)
    if most < 1 or data.n_readings < scope.policy.outlier_readings:
        return none
    expected = fit.solve(data).held_out(np.arange(data.n_readings))
    scores = expected.normal_scores(data.measured)
    doubt = _DOUBT if data.n_readings > scope.policy.masking_readings else _DOUBT_IN_SMALL
    if scores.max() < doubt * (deviation := MEDIAN_TO_DEVIATION * np.median(scores)):
        # A short curve bends to a slip at its end so readily that no score shows it.
        return slipped_ends(data)[:most] if scope.is_curve else none
    # The raw residual too: at the edge of the data a wide error bar can hide a slip from its score.
    farthest = np.abs(expected.transform.forward(data.measured) - expected.mean).argmax()
    worst = np.union1d(np.flatnonzero(scores > min(_NEAR_WORST * scores.max(), _FLAGRANT * deviation)), [farthest])
    return np.asarray(worst[np.argsort(-scores[worst])][:most])


def _beyond_the_part(
    rough: GaussianProcess, unsure: float, bar: float, data: Dataset, is_wanted: bool
) -> tuple[Mask, Array]:
    """The outliers, and each reading's miss. With too many rows for a variance each, the curve gets a typical one."""
    curve, wrong = rough.curve(data.sites)[data.site_of], np.zeros(data.n_readings, dtype=bool)
    expected = rough.transform.backward(curve)
    if is_wanted:
        known = stated_variances(data, rough.transform, at=expected)
        typical = rough.likelihood.predictive(data.points(), curve, np.array([unsure]), rough.amplitude, known)
        scores = typical.normal_scores(data.measured)
        doubted = np.flatnonzero(scores > bar)
        doubted = doubted[np.argsort(-scores[doubted])][: int(_MOST_SHARE * data.n_readings)]
        wrong[_confirmed(rough, data, doubted, scores, bar) if len(doubted) else doubted] = True
    return wrong, np.abs(data.measured - expected)


def _is_sound(judge: partial[tuple[Mask, Array]], resolution: float, points: Array, measured: Array) -> Mask:
    return ~judge(Dataset.ungathered(points, measured, resolution), True)[0]


def _confirmed(
    process: GaussianProcess, data: Dataset, doubted: Indices, scores: Array, bar: float, is_whole: bool = True
) -> Indices:
    """The one test of an outlier, by a process that the doubted readings did not bend, and the others' scores.

    Readings back one another only in the whole table. In a part of it they are adjacent by chance.
    """
    points, trusted = data.points(doubted), np.ones(data.n_readings, dtype=bool)
    trusted[doubted] = False
    errors, signed, is_slip, _ = Surprise.of(process, data, doubted)
    surprise = np.abs(signed)
    # Past the end of the other rows the curve may really turn, as an isotherm does at the origin. There a
    # reading must look like a slip of the decimal point or the sign, or be far beyond all the others.
    others = data.points(trusted)
    is_inside = ((points >= others.min(axis=0)) & (points <= others.max(axis=0))).all(axis=1)
    # The curve's doubt is wide there and counts several times over, which already allows for there being few rows.
    bars = np.where(is_slip & ~is_inside, _BAR, bar)
    is_far = (surprise > bars) & (
        np.abs(errors) > max(_MATTERS * data.resolution, _STEPS * lattice_step(data.measured))
    )
    is_gross = np.abs(errors) > _GROSS * np.ptp(data.measured[trusted])
    if not (is_suspect := is_far & (is_inside | is_slip | is_gross)).any():
        return doubted[:0]
    scatter, is_backed = _surroundings(data, doubted, np.where(trusted, scores, np.nan), np.sign(errors) * is_far)
    # Among several inputs, neighbours that a rough model misses too cannot excuse an error beyond the whole range.
    stands_out = (surprise > bars * scatter) | (is_gross & (data.sites.shape[1] > 1))
    return np.asarray(doubted[is_suspect & stands_out & ~(is_backed & is_whole)])


def _surroundings(data: Dataset, doubted: Indices, scores: Array, sides: Array) -> tuple[Array, Mask]:
    """For each doubted reading, the typical score around it, and whether another one backs it.

    Where the neighbours scatter widely too, it is the noise that is large, or the curve that is sharp. Two readings
    at one site or at adjacent ones that are off the same way are a feature, unless their replicates outvote them.
    """
    from scipy.spatial import cKDTree

    scaled, sites = data.sites / (np.ptp(data.sites, axis=0) + 1e-300), data.site_of[doubted]
    distances, near = cKDTree(scaled, balanced_tree=False).query(scaled[sites], min(_SOUGHT, data.n_sites))
    counts = np.bincount(data.site_of, ~np.isnan(scores))[near]
    squares = np.bincount(data.site_of, np.nan_to_num(scores) ** 2)[near]
    is_needed = np.cumsum(counts, axis=1) - counts < _NEIGHBOURS
    scatter = np.sqrt((squares * is_needed).sum(axis=1) / np.maximum((counts * is_needed).sum(axis=1), 1))
    is_adjacent, is_backed = distances <= distances[:, 2:3] * (1 + 1e-9), np.zeros(len(doubted), dtype=bool)
    for side in (-1, 1):
        votes = np.bincount(sites, sides == side, data.n_sites)
        votes[2 * votes < data.counts] = 0
        agreeing = (sides == side) * votes[near].sum(axis=1, where=is_adjacent)
        # Among many lone slips, two will lie side by side by chance. Along one input the scan tells those apart.
        by_chance = np.count_nonzero(agreeing == 1) ** 2 / data.n_sites if data.sites.shape[1] > 1 else 0.0
        is_backed |= agreeing > (2 if by_chance > _CHANCE_PAIRS else 1)
    return np.maximum(scatter, 1.0), is_backed
