"""The training data in a canonical order, with repeated readings gathered at their sites."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kernelfit.arrays import Array, Indices, Mask, number_rows
from kernelfit.model.blend import Blend
from kernelfit.model.transform import Transform
from kernelfit.model.validation import Validation


class Summary(NamedTuple):
    """The readings at each site, on a transformed scale."""

    readings: Array
    means: Array
    scatter: Array  # The sum of squares about the site's mean.
    known: Array | None  # The variance of that mean by the errors that the user stated.
    log_jacobian: float


@dataclass(frozen=True, eq=False)
class Sample:
    """A site is one setting of the inputs, within one batch. It has one reading or several."""

    sites: Array
    batches: Indices | None  # Of each site.
    measured: Array
    site_of: Indices  # Of each reading, ascending.
    rows: Indices  # Each reading's row in the user's table.
    errors: Array | None
    resolution: float  # A step in the target that is too small to matter.
    part_of_replicated: bool = False

    @classmethod
    def gather(
        cls, points: Array, measured: Array, errors: Array | None, batches: Indices | None, merge: bool = True
    ) -> "Sample":
        """The order does not depend on the order of rows or columns, nor on units, and so neither do folds."""
        keys = [points] + [batches] * (batches is not None) + [measured, np.arange(len(points))] * (not merge)
        site_of = number_rows(np.column_stack(keys) if len(keys) > 1 else points)
        sites = np.empty((site_of.max() + 1, points.shape[1]))
        sites[site_of] = points
        if points.shape[1] > 1:
            lowest = np.full(len(sites), np.inf)
            np.minimum.at(lowest, site_of, measured)
            ranks = np.array([np.searchsorted(np.sort(column), column) for column in sites.T])
            order = np.lexsort(((ranks**2).sum(axis=0), ranks.sum(axis=0), lowest))
            sites, site_of = sites[order], np.argsort(order)[site_of]
        rows = np.empty_like(site_of) if len(sites) == len(points) else np.lexsort((measured, site_of))
        if len(sites) == len(points):
            rows[site_of] = np.arange(len(points))
        site_batches = None
        if batches is not None:
            site_batches = np.empty(len(sites), dtype=np.int64)
            site_batches[site_of] = batches
        low, high = np.percentile(measured, [10, 90])
        resolution = 0.01 * float(high - low or np.ptp(measured) or abs(measured[0]) or 1.0)
        ordered_errors = None if errors is None else errors[rows]
        return cls(sites, site_batches, measured[rows], site_of[rows], rows, ordered_errors, resolution)

    @property
    def n_sites(self) -> int:
        return len(self.sites)

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.site_of)

    @cached_property
    def has_replicates(self) -> bool:
        """Rows that were merely copied say nothing about the noise."""
        differs = (np.diff(self.site_of) == 0) & (np.diff(self.measured) != 0)
        return self.errors is None and bool(differs.any())

    @property
    def is_replicated(self) -> bool:
        """Whether the table has replicates. A model learned on a part without any must still allow for them."""
        return self.part_of_replicated or self.has_replicates

    @cached_property
    def units(self) -> Indices:
        """For each site, the unit that cross-validation leaves out whole, numbered in order of appearance."""
        if self.batches is None:
            return np.arange(self.n_sites)
        _, first, places = np.unique(self.batches, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first))[places]

    def keep_readings(self, kept: Mask) -> "Sample":
        old = self.site_of[kept]
        firsts = np.diff(old, prepend=-1) > 0
        sites, site_of = old[firsts], np.cumsum(firsts) - 1
        batches = None if self.batches is None else self.batches[sites]
        errors = None if self.errors is None else self.errors[kept]
        return Sample(
            self.sites[sites],
            batches,
            self.measured[kept],
            site_of,
            self.rows[kept],
            errors,
            self.resolution,
            self.is_replicated,
        )

    def keep_sites(self, kept: Mask) -> "Sample":
        return self if kept.all() else self.keep_readings(kept[self.site_of])

    def in_table_order(
        self, validation: Validation, judged: "Sample", blend: Blend, clean: "Sample | None" = None
    ) -> tuple[Validation, tuple[int, ...]]:
        """The validation of a part as that of the whole table, and the suspects: the rows that `clean` lacks.

        A suspect took no part in the fit, so the model's own prediction of it is already held out.
        """
        parts, absent = np.full((3, len(self.rows)), np.nan), np.ones(len(self.rows), dtype=bool)
        parts[:, judged.rows] = validation.mean, validation.lower, validation.upper
        absent[(clean or judged).rows] = False
        if (aside := absent[self.rows]).any():
            forecast = blend.forecast(self.sites[self.site_of[aside]])
            parts[:, self.rows[aside]] = forecast.mean, *forecast.interval(0.95)
        return Validation(validation.scores, *parts), tuple(np.flatnonzero(absent).tolist())

    def summarise(self, transform: Transform) -> Summary:
        readings = transform.forward(self.measured)
        steepness = transform.steepness(self.measured, self.resolution)
        precision, known = np.ones(len(readings)), None
        if self.errors is not None:
            precision = 1 / (np.maximum(self.errors, 1e-9 * self.resolution) * steepness) ** 2
            known = 1 / np.bincount(self.site_of, precision)
        means = np.bincount(self.site_of, precision * readings) / np.bincount(self.site_of, precision)
        scatter = np.asarray(np.bincount(self.site_of, (readings - means[self.site_of]) ** 2), dtype=np.float64)
        # Where replicates say nothing of their own, a site counts once.
        shares = 1.0 if self.has_replicates else 1 / self.counts[self.site_of]
        return Summary(readings, means, scatter, known, float((shares * np.log(steepness)).sum()))
