"""How far one curve lies above another, with a band."""

from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array
from kernelfit.model.answers.section import Section
from kernelfit.model.estimate import DRAWS, tail_of

_DRAWN_PLACES = 120


class Difference(NamedTuple):
    """At each of the places `x`."""

    x: Array
    mean: Array
    lower: Array
    upper: Array


def shared_grid(first: Section, second: Section) -> Array:
    """Over the range in which both were measured, which may be empty."""
    x = np.union1d(first.grid, second.grid)
    return np.asarray(
        x[(x >= max(first.column.low, second.column.low)) & (x <= min(first.column.high, second.column.high))]
    )


def difference(first: Section, second: Section, x: Array, level: float = 0.95) -> Difference:
    """The first less the second."""
    if first.ensemble is second.ensemble and len(x):
        # Two levels of one model err together, which narrows the band.
        tail, drawn = tail_of(level), first.thinned(x, _DRAWN_PLACES)
        curves = first.ensemble.with_draws(np.vstack([first.points(drawn), second.points(drawn)]), DRAWS)
        gaps = curves[:, : len(drawn)] - curves[:, len(drawn) :]
        below, above = (np.interp(x, drawn, each) for each in np.quantile(gaps[1:] - gaps[0], [tail, 1 - tail], axis=0))
        mean = first.mean(x) - second.mean(x)
        return Difference(x, mean, mean + below, mean + above)
    one, other = first.predictive(x), second.predictive(x)
    (one_below, one_above), (other_below, other_above) = (
        np.array(each.interval(level, noise=False)) - each.mean for each in (one, other)
    )
    mean = one.mean - other.mean
    return Difference(x, mean, mean - np.hypot(one_below, other_above), mean + np.hypot(one_above, other_below))
