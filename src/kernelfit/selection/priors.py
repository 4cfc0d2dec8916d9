"""The vector that the optimiser sees, with its weak priors and bounds, and the settings that it stands for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.kernels import Category, Constant, Dot, Kernel, Periodic
from kernelfit.model.columns import Column
from kernelfit.model.noise import Noise, NoiseProfile
from kernelfit.model.warp import Warp
from kernelfit.selection.recipe import Recipe, spans_of, values_of, with_values
from kernelfit.selection.sample import Sample

# Standard deviations of log values: the part shared by a list of values, and each value's own part.
_AMPLITUDE = (2.5, 0.0)
_LENGTH_SCALE = (1.2, 1.0)
_UNIT_FREE_SCALE = (1.0, 0.5)
_PERIOD = (0.0, 0.1)
_RIDGE_CENTRE, _RIDGE_SPREAD = math.log(0.02), 4.0
_WARP_SPREAD = 1.5
_NOISE_SPREAD = 0.8
# How far a kernel parameter may move from its centre, in standard deviations.
_REACH = 6.0


@dataclass(frozen=True, eq=False)
class Settings:
    kernel: Kernel
    noise: Noise
    warp: Warp | None
    amplitude: float | None  # None where it follows in closed form.


class Space:
    """Lays out the free parameters of one recipe. Its priors depend on the inputs alone, never on the target."""

    def __init__(self, recipe: Recipe, columns: Sequence[Column], sample: Sample) -> None:
        self.recipe, self._columns = recipe, columns
        self.parts: dict[str, slice] = {}
        self._blocks: list[tuple[Array, Array, Array]] = []
        self._values = values_of(recipe.kernel)
        self.free = np.zeros(len(self._values), dtype=bool)
        self.is_scale = np.zeros(len(self._values), dtype=bool)
        self._add_kernel()
        self._add_noise(sample)
        self.warped_columns = [j for j in range(len(columns)) if recipe.warped and self._is_graded(j, sample)]
        self._add_warp(sample)
        self._knots = self._noise_knots(sample) if recipe.varying_noise else {}
        self._add_noise_profiles()
        self.centre = np.concatenate([np.empty(0), *(centre for centre, _, _ in self._blocks)])
        reach = np.concatenate([np.empty(0), *(reach for _, _, reach in self._blocks)])
        self.lower, self.upper = self.centre - reach, self.centre + reach
        self.precision = np.zeros((len(self.centre),) * 2)
        start = 0
        for centre, covariance, _ in self._blocks:
            place = slice(start, start + len(centre))
            self.precision[place, place], start = np.linalg.inv(covariance), place.stop
        # A period is pinned far more tightly than the rest, so the optimiser moves it in smaller steps.
        self.steps = np.where(np.diag(self.precision) > 50, 0.01, 1.0)

    def settings(self, vector: Array) -> Settings:
        values = self._values.copy()
        values[self.free] = np.exp(vector[: self.free.sum()])
        scalars = {name: math.exp(vector[self.parts[name]][0]) for name in _SCALARS if name in self.parts}
        profiles = tuple(NoiseProfile(j, knots, vector[self.parts[f"noise {j}"]]) for j, knots in self._knots.items())
        noise = Noise(
            specimen=scalars.get("specimen", 0.0),
            reading=scalars.get("reading", 0.0) if self.recipe.ridge is None else self.recipe.ridge,
            batch=scalars.get("batch", 0.0),
            profiles=profiles,
        )
        warp = None
        if self.warped_columns:
            strengths = np.zeros(len(self._columns))
            strengths[self.warped_columns] = vector[self.parts["warp"]]
            warp = Warp(np.array([column.low for column in self._columns]), spans_of(self._columns), strengths)
        amplitude = 1.0 if self.recipe.absolute else scalars.get("amplitude")
        return Settings(with_values(self.recipe.kernel, values), noise, warp, amplitude)

    def inherit(self, other: "Space", vector: Array) -> Array:
        """A start that takes over what a related fit learned: its noise, warps and main length scales."""
        start, same = self.centre.copy(), self.recipe.kernel == other.recipe.kernel
        for name in self.parts.keys() & other.parts.keys():
            mine, theirs = self.parts[name], other.parts[name]
            on_kernel = name[0].isdigit()
            if mine.stop - mine.start != theirs.stop - theirs.start:
                continue
            if same or not on_kernel:
                start[mine] += vector[theirs] - other.centre[theirs]
            elif name == "0 length_scale" and self.is_scale[0]:
                start[mine] = vector[theirs]
        return start

    def noise_basis(self, sites: Array) -> dict[str, Array]:
        """For each part of the vector that shapes the noise, its effect on the log noise at each site."""
        return {
            f"noise {j}": np.array([np.interp(sites[:, j], knots, unit) for unit in np.eye(len(knots))])
            for j, knots in self._knots.items()
        }

    def _add(self, name: str, centre: Array | float, covariance: Array | float, reach: float) -> None:
        centre = np.atleast_1d(centre)
        start = sum(len(block[0]) for block in self._blocks)
        self.parts[name] = slice(start, start + len(centre))
        self._blocks.append((centre, np.atleast_2d(covariance), np.full(len(centre), reach)))

    def _add_kernel(self) -> None:
        start = 0
        for number, leaf in enumerate(self.recipe.kernel.leaves()):
            for name, values in leaf.parameters().items():
                place, start = slice(start, start + len(values)), start + len(values)
                if (number, name) in self.recipe.kept:
                    continue
                shared, own = {"length_scale": _LENGTH_SCALE, "period": _PERIOD}.get(name, _AMPLITUDE)
                if name == "length_scale" and isinstance(leaf, Periodic | Category):
                    shared, own = _UNIT_FREE_SCALE
                self.free[place] = True
                self.is_scale[place] = name == "length_scale" and not isinstance(leaf, Periodic | Category | Dot)
                covariance = shared**2 + own**2 * np.eye(len(values))
                self._add(f"{number} {name}", np.log(values), covariance, _REACH * math.hypot(shared, own))

    def _add_noise(self, sample: Sample) -> None:
        centres = {"specimen": _RIDGE_CENTRE, "batch": _RIDGE_CENTRE}
        if sample.batches is None:
            del centres["batch"]
        if sample.is_replicated:
            # What replicates share is put down to the curve, unless the data shows that specimens differ.
            centres |= {"reading": _RIDGE_CENTRE, "specimen": _RIDGE_CENTRE - 3}
            if all(isinstance(leaf, Category | Constant) for leaf in self.recipe.kernel.leaves()):
                del centres["specimen"]
        scale = float(self.recipe.kernel.diagonal(sample.sites).mean()) if self.recipe.absolute else 1.0
        for name, centre in centres.items() if self.recipe.ridge is None else []:
            self._add(name, centre + math.log(scale), _RIDGE_SPREAD**2, 32.0)
        if sample.errors is not None and not self.recipe.absolute:
            # Stated errors fix the noise in the user's units, so the amplitude has no closed form.
            spread = float(self.recipe.transform.forward(sample.measured).var()) or 1.0
            self._add("amplitude", math.log(spread), 5.0**2, 30.0)

    def _is_graded(self, column: int, sample: Sample) -> bool:
        return self._columns[column].kind != "category" and len(np.unique(sample.sites[:, column])) > 2

    def _add_warp(self, sample: Sample) -> None:
        if self.warped_columns:
            centres = [evening_strength(self._columns[j], sample.sites[:, j]) for j in self.warped_columns]
            self._add("warp", np.array(centres), np.diag((_WARP_SPREAD + 0.2 * np.abs(centres)) ** 2), 12.0)

    def _noise_knots(self, sample: Sample) -> dict[int, Array]:
        varying = [j for j, column in enumerate(self._columns) if column.span > 0]
        count = 2 if len(varying) > 1 else int(np.clip(len(sample.measured) // 25, 2, 6))
        return {
            j: np.arange(-1.0, len(self._columns[j].levels))
            if self._columns[j].kind == "category"
            else np.unique(np.quantile(sample.sites[:, j], np.linspace(0, 1, count)))
            for j in varying
        }

    def _add_noise_profiles(self) -> None:
        for column, knots in self._knots.items():
            steps = np.arange(len(knots))
            if self._columns[column].kind == "category":
                covariance = _NOISE_SPREAD**2 * np.eye(len(knots))
            else:
                # A random walk from knot to knot, about a mean of zero, since the ridge sets the level.
                centring = np.eye(len(knots)) - 1 / len(knots)
                walk = centring @ np.minimum.outer(steps, steps) @ centring
                covariance = (2 * _NOISE_SPREAD) ** 2 * walk + 0.05
            self._add(f"noise {column}", np.zeros(len(knots)), covariance, 8.0)


_SCALARS = ("specimen", "reading", "batch", "amplitude")


def evening_strength(column: Column, values: Array) -> float:
    """The warp that spreads the values most evenly, if they are clearly uneven, as decades are."""
    places = np.linspace(0, 1, 21)
    quantiles = np.quantile(np.unique(values), places)[:, None]
    strengths = np.linspace(-30, 30, 121)
    warp = Warp(np.full(len(strengths), column.low), np.full(len(strengths), column.span), strengths)
    unevenness = np.abs((warp(quantiles) - column.low) / column.span - places[:, None]).mean(axis=0)
    return float(strengths[unevenness.argmin()]) if unevenness[60] > 0.1 else 0.0
