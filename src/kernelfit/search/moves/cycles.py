"""The move that looks for cycles."""

from collections.abc import Iterator

import numpy as np

from kernelfit.data.columns import spans_of
from kernelfit.gp.learning import FittedGP
from kernelfit.gp.spec import ModelSpec
from kernelfit.kernels import Exponential, Gaussian, Kernel, Linear, Matern, Periodic, Polynomial
from kernelfit.search.kit import KernelKit
from kernelfit.search.periods import joint_periods, periods, sampling_step, series
from kernelfit.search.request import Scope

# Beside other inputs, fewer turns than this are far more often a plain curve than a cycle.
_FEWEST_TURNS = 3.5
# Among sharp features, fewer than this are a few peaks that happen to be evenly spaced.
_FEWEST_SHARP_TURNS = 5.0
_DETAIL = 1.5


def try_cycles(leader: FittedGP, scope: Scope) -> Iterator[list[ModelSpec]]:
    """Along the two inputs that matter most. The versions of each form differ in their periods."""
    kit, baseline = scope.kit, scope.baseline.spec
    if not kit.numeric:
        return
    sites, means = series(scope.data, baseline.likelihood.transform, scope.policy)
    shares = baseline.kernel.core.finest_scales(np.full(len(kit.columns), np.inf)) / spans_of(kit.columns)
    leading = [kit.numeric[place] for place in np.argsort(shares[kit.numeric])[:2]]
    trend = kit.joint(Matern(nu=2.5), 2.0)
    forms: list[list[Kernel]] = []
    lone: list[list[Kernel]] = []
    for column in leading:
        guesses = periods(sites[:, column], means, scope.policy, sampling_step(scope.data, column))
        shortest = min(map(min, guesses), default=0.0)
        for guess in guesses:
            turns = kit.columns[column].span / np.array(guess)
            if len(kit.columns) > 1 and turns.min() < _FEWEST_TURNS:
                continue
            if scope.is_sharp and turns[0] < _FEWEST_SHARP_TURNS:
                continue
            # The longer a period is beside the shortest that was found, the more detail each turn must hold.
            scales = [min(_DETAIL * shortest / period, _DETAIL) ** 0.7 for period in guess]
            cycles = [
                kit.over(Periodic(period=p, length_scale=s), [column]) for p, s in zip(guess, scales, strict=True)
            ]
            # Departures from a cycle that last about as long as one turn of it.
            brief = kit.over(Matern(nu=1.5, length_scale=guess[0] / 2), [column])
            if len(cycles) == 1:
                lone.append(_around(cycles[0], trend, brief, kit))
            else:
                both = trend + 1.0 * cycles[0] + 1.0 * cycles[1]
                forms += [[both], [both + 0.1 * brief]]
                if (within := guess[1] / guess[0]) > 2 and abs(within - round(within)) < 1e-9:
                    forms.append([0.1 * trend + 1.0 * cycles[0] + 1.0 * cycles[0] * cycles[1] + 0.1 * cycles[1]])
    forms += map(list, zip(*lone, strict=True))
    if len(leading) == 2 and (pair := joint_periods(sites[:, sorted(leading)], means)):
        forms.append([kit.over(Periodic(period=pair), sorted(leading)) + 0.1 * trend])
    # A warp would bend the period.
    straight = leader.proposal.with_values(kernel=leader.proposal.kernel.core)
    for versions in forms:
        yield [straight.with_kernel(kernel) for kernel in versions]


def _around(cycle: Kernel, trend: Kernel, brief: Kernel, kit: KernelKit) -> list[Kernel]:
    """The forms of kernel that hold one cycle. Their amplitudes are only starts, in the order of what is usual."""
    drifting = cycle * kit.joint(Gaussian(), 4.0)
    if len(kit.columns) > 1:
        return [trend + 1.0 * cycle, trend + 0.3 * drifting + 0.03 * brief]
    walk, evolving = _walk_and_evolving(cycle, kit)
    # A stationary trend falls back to the mean, so a series that keeps growing needs a polynomial under it.
    return [
        cycle,
        kit.over(Linear()) + 1.0 * cycle,
        kit.over(Linear()) + 0.3 * drifting + 0.03 * brief,
        kit.over(Polynomial(degree=2)) + 0.03 * kit.joint(Matern(nu=2.5), 0.3) + 0.3 * drifting + 0.03 * brief,
        trend + 0.3 * cycle * kit.joint(Matern(nu=1.5), 0.5),
        kit.joint(Matern(nu=1.5), 5.0) + 0.03 * walk + 0.03 * evolving,
    ]


def steady_forecaster(cycle: Kernel, kit: KernelKit) -> Kernel:
    """A random walk with a drift, under a cycle whose shape walks too."""
    walk, evolving = _walk_and_evolving(cycle, kit)
    return kit.over(Linear()) + 0.3 * walk + 0.3 * evolving


def _walk_and_evolving(cycle: Kernel, kit: KernelKit) -> tuple[Kernel, Kernel]:
    """Over much less than its length scale, the exponential kernel is a random walk."""
    return kit.joint(Exponential(), 5.0), cycle * kit.joint(Exponential(), 20.0)
