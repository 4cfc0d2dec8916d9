"""The training data in a canonical order, with repeated readings gathered at their sites."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kernelfit.arrays import ALL, Array, Indices, Mask, number_rows
from kernelfit.data.columns import Column
from kernelfit.data.imputer import Imputer
from kernelfit.data.stream import Stream

# A step in the target below this share of its spread is too small to matter.
_RESOLUTION = 0.01


class Gaps(NamedTuple):
    imputer: Imputer
    points: Array  # By row of the table, with NaN for a blank.


@dataclass(frozen=True, eq=False)
class Dataset:
    """A site is one setting of the inputs, within one batch. It has one reading or several.

    Every part of a data set keeps the table's own `rows`, so a reading has one number throughout.
    """

    columns: tuple[Column, ...]
    sites: Array
    measured: Array
    site_of: Indices  # Of each reading, ascending.
    rows: Indices  # Of each reading.
    resolution: float
    errors: Array | None = None  # Of each reading: its stated standard deviation.
    batches: Indices | None = None  # Of each site.
    stream: Stream | None = None  # The whole table, if these rows are only a sample of one on a cluster.
    part_of_replicated: bool = False
    censored: Array | None = None  # Of each reading: -1 if the true value is below it, 1 if above, and else 0.
    weights: Array | None = None  # Of each reading: its precision, as a share of an ordinary one's.
    lone: tuple[float, ...] = ()  # Along a lone input, the places of far readings that are taken to be real.
    certainty: Array | None = None  # Of each reading: the part of its weight that is due to blanks among its inputs.
    gaps: Gaps | None = None  # Of the whole table, if it has blanks. Its sites then hold their likeliest values.

    @classmethod
    def gather(
        cls,
        columns: tuple[Column, ...],
        points: Array,
        measured: Array,
        errors: Array | None = None,
        batches: Indices | None = None,
        merge: bool = True,
        censored: Array | None = None,
    ) -> "Dataset":
        """The order does not depend on the order of rows or columns, nor on units, and so neither do folds."""
        gaps = Gaps(Imputer.of(columns, points), points) if np.isnan(points).any() else None
        points = points if gaps is None else gaps.imputer.filled(points)
        keys: list[Any] = [points] if batches is None else [points, batches]
        if not merge:
            keys += [measured, np.arange(len(points))]
        site_of = number_rows(np.column_stack(keys) if len(keys) > 1 else points)
        first = np.empty(site_of.max() + 1, dtype=np.int64)
        first[site_of] = np.arange(len(points))
        if points.shape[1] > 1:
            lowest = np.full(len(first), np.inf)
            np.minimum.at(lowest, site_of, measured)
            ranks = np.array([np.searchsorted(np.sort(column), column) for column in points[first].T])
            order = np.lexsort(((ranks**2).sum(axis=0), ranks.sum(axis=0), lowest))
            first, site_of = first[order], np.argsort(order)[site_of]
        rows = first if len(first) == len(points) else np.lexsort((measured, site_of))
        low, high = np.percentile(measured, [10, 90])
        resolution = _RESOLUTION * float(high - low or np.ptp(measured) or abs(measured[0]) or 1.0)
        stated = _taken(errors, rows), _taken(batches, first)
        return cls(
            columns,
            points[first],
            measured[rows],
            site_of[rows],
            rows,
            resolution,
            *stated,
            censored=_taken(censored, rows),
            gaps=gaps,
        )

    @classmethod
    def ungathered(cls, points: Array, measured: Array, resolution: float) -> "Dataset":
        """A block of a cluster's rows, each as a site of its own."""
        return cls((), points, measured, np.arange(len(points)), np.arange(len(points)), resolution)

    @property
    def n_sites(self) -> int:
        return len(self.sites)

    @property
    def n_readings(self) -> int:
        return len(self.measured)

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.site_of)

    @property
    def is_exact(self) -> Mask:
        return np.ones(self.n_readings, dtype=bool) if self.censored is None else self.censored == 0

    @property
    def reading_weights(self) -> Array:
        return np.ones(self.n_readings) if self.weights is None else self.weights

    @cached_property
    def site_weights(self) -> Array:
        return np.bincount(self.site_of, self.weights).astype(np.float64)

    @cached_property
    def has_replicates(self) -> bool:
        """Rows that were merely copied say nothing about the noise."""
        if self.errors is not None or self.n_sites == self.n_readings:
            return False
        return bool(((np.diff(self.site_of) == 0) & (np.diff(self.measured) != 0)).any())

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

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def without_copies(self) -> "Dataset":
        """The same sites, with one reading each unless their readings differ."""
        only_copies = not self.has_replicates and self.errors is None and self.censored is None
        return self.keep_readings(np.diff(self.site_of, prepend=-1) > 0) if only_copies else self

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """For what many models would each work out from these rows."""
        return {}

    def points(self, readings: Indices | Mask | slice = ALL) -> Array:
        return self.sites[self.site_of[readings]]

    def among(self, other: "Dataset") -> Mask:
        """Which readings another part of the same table has too."""
        return np.isin(self.rows, other.rows, kind="table")

    def keep_readings(self, kept: Mask) -> "Dataset":
        if kept.all():
            return self
        old = self.site_of[kept]
        firsts = np.diff(old, prepend=-1) > 0
        return self._part(old[firsts], kept, np.cumsum(firsts) - 1)

    def _part(self, sites: Indices, kept: Indices | Mask, site_of: Indices) -> "Dataset":
        readings = self.measured[kept], site_of, self.rows[kept], self.resolution, _taken(self.errors, kept)
        marks = _taken(self.censored, kept), _taken(self.weights, kept), self.lone, _taken(self.certainty, kept)
        return Dataset(
            self.columns, self.sites[sites], *readings, _taken(self.batches, sites), None, self.is_replicated, *marks
        )

    @cached_property
    def _ends(self) -> Indices:
        return np.cumsum(self.counts)

    def take_sites(self, sites: Indices) -> "Dataset":
        """In this order, and as often as each is listed."""
        counts = self.counts[sites]
        site_of = np.repeat(np.arange(len(sites)), counts)
        readings = np.arange(len(site_of)) + (self._ends[sites] - np.cumsum(counts))[site_of]
        return self._part(sites, readings, site_of)

    def keep_sites(self, kept: Mask) -> "Dataset":
        return self.keep_readings(kept[self.site_of])

    def without_sites(self, dropped: Mask) -> "Dataset":
        """Unlike a part that is kept, the rest still stands for the rows on a cluster."""
        return replace(self.keep_sites(~dropped), stream=self.stream and self.stream.without(self.sites[dropped]))


def may_merge(columns: tuple[Column, ...]) -> bool:
    """With one category as the only input, leaving its replicates out together would leave nothing to go by."""
    return [column.kind for column in columns] != ["category"]


def _taken(values: Any, chosen: Indices | Mask) -> Any:
    return None if values is None else values[chosen]
