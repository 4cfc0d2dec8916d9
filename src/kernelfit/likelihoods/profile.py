"""Noise that varies with the inputs."""

from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.dataset import Dataset
from kernelfit.kernels import priors
from kernelfit.kernels.parameters import REAL, Component, Parameter, PerInput, each, learnable, setting

_ROUNDING, _MOST_KNOTS = 0.1, 20_000


@dataclass(frozen=True)
class NoiseProfile(Component):
    """The log of the noise variance as a sum over inputs, each in straight lines between its knots."""

    columns: tuple[int, ...]
    knots: tuple[tuple[float, ...], ...] = setting()
    are_categories: tuple[bool, ...] = ()
    logs: PerInput = learnable(constraint=REAL)  # At every knot, input after input.
    # Unless it is empty, the logs are not learned, and this trait says where they came from.
    source: str = ""
    logarithmic: tuple[int, ...] = ()  # The inputs whose knots are in their logarithms.

    @classmethod
    def following(cls, x: Array, variances: Array, source: str) -> "NoiseProfile":
        """Along a lone input, with knots wherever the variance has changed enough to matter."""
        logs, rounding = np.log(variances / np.median(variances)), _ROUNDING
        while len(changes := np.flatnonzero(np.diff(np.round(logs / rounding)))) > _MOST_KNOTS / 2:
            rounding *= 2
        kept = np.unique(np.concatenate([[0, len(x) - 1], changes, changes + 1]))
        return cls((0,), (tuple(x[kept].tolist()),), (False,), tuple(logs[kept].round(3).tolist()), source)

    @classmethod
    def flat(cls, data: Dataset, n_knots: int) -> "NoiseProfile":
        """A category has a knot for each level, and one at -1 for a level that was not seen."""
        knots = {
            j: np.arange(-1.0, len(column.levels))
            if column.kind == "category"
            else np.unique(np.quantile(data.sites[:, j], np.linspace(0, 1, n_knots)))
            for j, column in enumerate(data.columns)
            if column.span > 0
        }
        places = tuple(tuple(own.tolist()) for own in knots.values())
        kinds = tuple(data.columns[j].kind == "category" for j in knots)
        return cls(tuple(knots), places, kinds).with_values(logs=(0.0,) * sum(map(len, places)))

    def __call__(self, points: Array) -> Array:
        logs, total, start = each(self.logs), np.zeros(len(points)), 0
        for column, knots in zip(self.columns, self.knots, strict=True):
            values = np.log(np.maximum(points[:, column], 1e-300)) if column in self.logarithmic else points[:, column]
            total += np.interp(values, knots, logs[start : start + len(knots)])
            start += len(knots)
        return np.exp(total)

    def gradient(self, data: Dataset, by_logs: Array) -> Array:
        """From the gradient for the log of the noise at each site."""
        if self.source:
            return np.empty(0)
        if self.knots not in data.memo:
            pairs = zip(self.columns, self.knots, strict=True)
            hats = [np.interp(data.sites[:, j], knots, unit) for j, knots in pairs for unit in np.eye(len(knots))]
            data.memo[self.knots] = np.array(hats)
        return np.asarray(data.memo[self.knots] @ by_logs)

    def parameters(self) -> dict[str, Parameter]:
        if self.source:
            return {}
        prior = priors.noise_profile(tuple(zip(self.are_categories, map(len, self.knots), strict=True)))
        return {"logs": super().parameters()["logs"]._replace(prior=prior)}

    @property
    def n_values(self) -> int:
        return 0 if self.source else super().n_values

    def own_traits(self) -> tuple[str, ...]:
        return (self.source or "varying",)
