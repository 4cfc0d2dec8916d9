"""The curve along one input, with any others held."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from kernelfit.arguments import one_of, shown
from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.data.frames import as_frame
from kernelfit.errors import InputError, unknown_name
from kernelfit.model.ensemble import Ensemble
from kernelfit.model.estimate import DRAWS, Estimate
from kernelfit.model.fitted import Fitted
from kernelfit.model.predictive import PredictiveDistribution
from kernelfit.words import Remark, abridged

# Evenly spaced places: among several inputs, and the fewest and most along a lone one.
_SECTION_PLACES, _CURVE_PLACES = 150, (300, 1500)
# A step of the grid is halved while its chord misses the curve by this share of the curve's range.
_CHORD, _MOST_HALVINGS, _MOST_PLACES = 1e-3, 8, 10_000
_FEW_READINGS, _MOST_SHARP = 30, 5000
_AREA_PLACES = 400


class Outline(NamedTuple):
    """The curve and its standard deviation, at places so close that straight lines between them do."""

    x: Array
    mean: Array
    std: Array


@dataclass(frozen=True, eq=False)
class Section:
    model: Fitted
    along: int
    held: Array  # A point, whose own value of that input does not count.

    @classmethod
    def of(cls, model: Fitted, along: str | None = None, at: Mapping[str, Any] | None = None) -> Self:
        """By default along the one number that `at` leaves out. Other numbers that it leaves out stay typical."""
        names, stated = [column.name for column in model.inputs], stated_values(model, at)
        free = [j for j, column in enumerate(model.inputs) if column.span and j not in (*stated, *model.ties.copied)]
        if levels := [model.inputs[j] for j in free if model.inputs[j].levels]:
            raise InputError("needs_level", name=levels[0].name, example=levels[0].levels[0])
        if not free:
            raise InputError("nothing_along")
        if along is None and len(free) > 1:
            raise InputError("which_along", names=abridged([names[j] for j in free], 5), name=names[free[0]])
        chosen = (
            free[0] if along is None else names.index(one_of(Remark("a_free_input"), along, [names[j] for j in free]))
        )
        held = np.median(model.points[:: len(model.points) // 20_000 + 1], axis=0)
        held[list(stated)] = list(stated.values())
        return cls(model, chosen, model.ties.kept(held[None], list(stated))[0])

    @property
    def column(self) -> Column:
        return self.model.inputs[self.along]

    @cached_property
    def ensemble(self) -> Ensemble:
        known = self.model.findings.known_recipes
        is_known = known is not None and self.along not in known.inputs and known.include(self.held[None])[0]
        return known.ensemble if known and is_known else self.model.ensemble

    @cached_property
    def sites(self) -> Array:
        """The values of the input that were measured."""
        return np.unique(self.model.points[:, self.along])

    @cached_property
    def is_logarithmic(self) -> bool:
        """Whether even steps along it are by a factor."""
        return self.column.low > 0 and self.model.is_logarithmic(self.along)

    def place(self, value: object) -> float:
        """What a user gave as a value of the input."""
        return encoded(self.model, self.along, value)

    def points(self, x: Array) -> Array:
        """The other parts of a mixture make room."""
        points = np.repeat(self.held[None], len(x), axis=0)
        points[:, self.along] = x
        return self.model.ties.kept(points, [self.along])

    def predictive(self, x: Array) -> PredictiveDistribution:
        return self.ensemble.predictive(self.points(x))

    def mean(self, x: Array) -> Array:
        return self.ensemble.mean(self.points(x))

    def curves(self, x: Array) -> Array:
        """The mean in the first row, and draws in the others."""
        return self.ensemble.with_draws(self.points(x), DRAWS)

    def about_readings(self, x: Array) -> tuple[Array, Array]:
        """As `curves`, but under a flat prior, from the readings nearest to each of these sites. And their precisions.

        Among several inputs no reading lies on the section, so the curve stands for them.
        """
        model, predictive = self.model, self.predictive(x)
        variances = np.maximum(predictive.std(noise=True) ** 2 - predictive.std(noise=False) ** 2, 0.0)
        variances += (1e-7 * np.ptp(predictive.mean)) ** 2
        if len(self.held) > 1 or len(model.points) < model.n_rows or model.leader.likelihood.batch:
            return self.curves(x), np.gradient(x) / variances
        places = model.points[:, 0]
        is_used = (places >= x[0]) & (places <= x[-1]) & (model.bound_sides == 0)
        is_used[[*model.suspect_places, *model.findings.wild]] = False
        sites, site_of, counts = np.unique(places[is_used], return_inverse=True, return_counts=True)
        residuals = np.bincount(site_of, model.measured[is_used]) / counts - self.mean(sites)
        nearest = np.searchsorted((x[1:] + x[:-1]) / 2, sites)
        # Replicates may share an error, and then count as one.
        shares = (
            np.ones(len(sites)) if model.leader.likelihood.specimen > model.leader.likelihood.reading / 4 else counts
        )
        totals = np.bincount(nearest, shares, len(x)) + 1e-6
        centre = predictive.mean + np.bincount(nearest, shares * residuals, len(x)) / totals
        noise = np.random.default_rng(0).standard_normal((DRAWS, len(x))) * np.sqrt(variances / totals)
        return np.vstack([centre, centre + noise]), totals / variances

    def spaced(self, low: float, high: float, count: int) -> Array:
        return np.asarray((np.geomspace if self.is_logarithmic and low > 0 else np.linspace)(low, high, count))

    @cached_property
    def grid(self) -> Array:
        """Over the range of the data: evenly, more densely where the rows are, and finely enough to clip no peak."""
        is_lone = sum(not column.levels for column in self.model.inputs) == 1
        count = int(np.clip(2 * len(self.sites), *_CURVE_PLACES)) if len(self.held) == 1 else _SECTION_PLACES
        crowded = np.quantile(self.sites, np.linspace(0, 1, count // 2 * is_lone))
        x = np.unique(np.concatenate([self.spaced(self.column.low, self.column.high, count), crowded, self._sharp()]))
        # Places that differ by rounding alone would give any slope.
        x = x[np.append(np.diff(x) > 1e-9 * np.minimum(np.abs(x[1:]), self.column.span), True)]
        y, steps = self.ensemble.typical(self.points(x)), np.arange(len(x) - 1)
        for _ in range(_MOST_HALVINGS):
            if not 0 < len(steps) < _MOST_PLACES - len(x):
                break
            middles = (x[steps] + x[steps + 1]) / 2
            values = self.ensemble.typical(self.points(middles))
            is_bent = np.abs(values - (y[steps] + y[steps + 1]) / 2) > _CHORD * np.ptp(y) + 1e-12 * np.abs(values)
            steps = steps[is_bent]
            x, y = np.insert(x, steps + 1, middles[is_bent]), np.insert(y, steps + 1, values[is_bent])
            steps = ((steps + np.arange(len(steps)))[:, None] + [0, 1]).ravel()
        return x

    @cached_property
    def on_grid(self) -> PredictiveDistribution:
        return self.predictive(self.grid)

    @cached_property
    def outline(self) -> Outline:
        mean = self.on_grid.mean
        return Outline(self.grid, mean, np.maximum(self.on_grid.std(noise=False), 1e-7 * np.ptp(mean)))

    def beyond(self, share: float, count: int) -> tuple[Array, Array]:
        """Places below and above the data, as far as that share of its range."""
        low, high, shares = self.column.low, self.column.high, share * np.linspace(0, 1, count + 1)[1:]
        if self.is_logarithmic:
            return low * (low / high) ** shares[::-1], high * (high / low) ** shares
        return low - (high - low) * shares[::-1], high + (high - low) * shares

    def reaching(self, x: Array) -> Array:
        """The grid, carried on to these places."""
        low, high = min(x.min(), self.column.low), max(x.max(), self.column.high)
        ends = (
            self.spaced(low, self.column.low, _CURVE_PLACES[0]),
            self.spaced(self.column.high, high, _CURVE_PLACES[0]),
        )
        return np.unique(np.concatenate([self.grid, *ends, x[:: len(x) // _MOST_SHARP + 1]]))

    def thinned(self, x: Array, count: int) -> Array:
        """About so many places over the range of these: half of them even, and half where these crowd."""
        shares = np.linspace(0, 1, count // 2)
        return np.unique(np.concatenate([self.spaced(x[0], x[-1], count // 2), np.quantile(x, shares[1:-1])]))

    def integral(self, start: float, end: float, level: float) -> Estimate:
        low, high = sorted((start, end))
        within = self.grid[(self.grid > low) & (self.grid < high)]
        fine = np.union1d(self.spaced(low, high, _AREA_PLACES), within)
        values, middles = self.mean(fine), self.mean((fine[1:] + fine[:-1]) / 2)
        area = float(np.diff(fine) @ (values[:-1] + 4 * middles + values[1:])) / 6
        # The doubt about an area comes from slow changes, for which fewer places do.
        coarse = self.thinned(fine, _AREA_PLACES)
        drawn = np.asarray(np.trapezoid(self.curves(coarse), coarse))
        way = 1.0 if end >= start else -1.0
        found = Estimate.of(way * (area + drawn[1:] - drawn[0]), level, way * area)
        is_beyond = low < self.column.low or high > self.column.high
        return replace(found, note="beyond") if is_beyond else found

    def _sharp(self) -> Array:
        """The readings in the pieces of an adaptive kernel that hold few, where a line may be very narrow."""
        kernel = self.ensemble.members[0].kernel
        if (diffusion := kernel.core.diffusion) is None:
            return np.empty(0)
        pieces = np.searchsorted(diffusion.knots, kernel.embed(self.points(self.sites))[:, 0])
        places = self.sites[np.bincount(pieces)[pieces] <= _FEW_READINGS]
        return np.asarray(places[:: len(places) // _MOST_SHARP + 1])


def stated_values(model: Fitted, at: Mapping[str, Any] | None) -> dict[int, float]:
    """By the inputs' positions."""
    if not isinstance(at, Mapping | None):
        raise InputError("bad_at", value=shown(at))
    names = [column.name for column in model.inputs]
    places = {name: names.index(one_of(Remark("an_input"), str(name), names)) for name in at or {}}
    return {places[name]: encoded(model, places[name], value) for name, value in (at or {}).items()}


def encoded(model: Fitted, position: int, value: object) -> float:
    column = model.inputs[position]
    if np.ndim(value):  # type: ignore[arg-type]
        raise InputError("not_one_value", name=column.name, value=shown(value))
    (found,) = column.encode(as_frame({column.name: [value]}, "X")[column.name]).tolist()
    if column.levels and found < 0:
        raise unknown_name(Remark("a_level_of", name=column.name), value, column.levels)
    if position in model.findings.log_inputs and found <= 0:
        raise InputError("log_not_positive", name=column.name, value=found)
    return float(found)
