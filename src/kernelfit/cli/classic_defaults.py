"""Safe defaults for the teaching script: exp(-(r / width)²) with a ridge, neither centred nor scaled."""

import math
from dataclasses import dataclass, replace

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import Column
from kernelfit.data.dataset import Dataset
from kernelfit.kernels import Gaussian, Kernel, kernel
from kernelfit.likelihoods import GaussianNoise
from kernelfit.model.plain import checked_ridge
from kernelfit.search import pipeline
from kernelfit.search.policy import POLICY
from kernelfit.search.request import Request
from kernelfit.solvers import planner
from kernelfit.solvers.interface import Posterior, Problem

WIDTH, RIDGE = 0.1, 0.0
_LEAST_RIDGE = 1e-10
# Factors on learned values that give an unsound curve, nearest first.
_NEARBY_WIDTHS, _NEARBY_RIDGES = 2.0 ** np.array([0, 1, -1, 2, -2, 3, -3, 4, 6, 8]), 100.0 ** np.arange(6)

_SINGULAR = "the system is numerically singular"
_SWINGS = "the curve swings far beyond the data"
_COLLAPSES = "the curve collapses to zero between points"
_TOO_SMOOTH = "the curve is too smooth to follow the data"


@dataclass(frozen=True)
class Choice:
    width: float
    ridge: float
    notes: tuple[str, ...] = ()

    @property
    def kernel(self) -> Kernel:
        return kernel(f"gaussian(width={self.width!r})")


def choose(x: Array, y: Array, width: float | None, ridge: float | None) -> Choice:
    """Typed values are kept. The others stay at their defaults unless that gives an unsound curve."""
    start = Choice(WIDTH if width is None else width, checked_ridge(RIDGE if ridge is None else ridge))
    data = _Data(x, y)
    fault = data.fault(start)
    if fault is None:
        return start
    choice, faults = start, [fault]
    if ridge is None and (fault != _COLLAPSES or width is not None):
        choice = data.learn(width=start.width, ridge=None)
    if width is None and (fault != _SINGULAR or ridge is None or data.fault(choice, singular_is_fine=True)):
        freer = data.learn(width=None, ridge=ridge)
        remaining = data.fault(choice) or (_TOO_SMOOTH if data.misses(choice, freer) else None)
        if remaining and (ridge is None or not data.fault(freer, singular_is_fine=True)):
            choice, faults = freer, [*faults, remaining]
    why = f"At width {start.width:g} and lambda {start.ridge:g}, {' and '.join(dict.fromkeys(faults))}."
    notes = [
        f"{why} So {name} was learned from the data: {new:.6g}."
        for name, old, new in [
            ("gaussian_width", start.width, choice.width),
            ("ridge_lambda", start.ridge, choice.ridge),
        ]
        if new != old
    ]
    if remaining := data.fault(choice, singular_is_fine=True):
        notes.append(f"With these values {remaining}. Leave out the width and lambda to have them learned.")
    return replace(choice, notes=tuple(notes))


class _Data:
    def __init__(self, x: Array, y: Array) -> None:
        self.x, self.y = x[:, None], y
        self.distinct = np.unique(x)
        gaps = np.diff(self.distinct)
        self.between = (self.distinct[:-1, None] + gaps[:, None] * [0.25, 0.5, 0.75]).reshape(-1, 1)

    def solve(self, choice: Choice) -> Posterior:
        """The second target is ones: where their curve sags, so does that of any data."""
        targets = np.column_stack([self.y, np.ones(len(self.y))])
        return planner.condition(Problem(choice.kernel, self.x, targets, np.array([choice.ridge])))

    def fault(self, choice: Choice, singular_is_fine: bool = False) -> str | None:
        posterior = self.solve(choice)
        if math.isnan(posterior.likelihood_terms().log_determinant) and not singular_is_fine:
            return _SINGULAR
        if not len(self.between):
            return None
        curve, ones = posterior.mean(self.between).T
        if ones.min() < 0.8 * np.median(posterior.mean(self.x)[:, 1]):
            return _COLLAPSES
        # A typed ridge pulls the curve toward zero on purpose, so the range includes where it passes the points.
        heights = np.concatenate([self.y, posterior.mean(self.x)[:, 0]])
        margin = 0.3 * np.ptp(heights) or 0.02 * abs(heights[0])
        return _SWINGS if curve.max() > heights.max() + margin or curve.min() < heights.min() - margin else None

    def misses(self, choice: Choice, better: Choice) -> bool:
        own, other = (np.std(self.solve(each).mean(self.x)[:, 0] - self.y) for each in (choice, better))
        return bool(own > 1.5 * other + 0.01 * self.y.std())

    def learn(self, width: float | None, ridge: float | None) -> Choice:
        """The likeliest values, or if their curve is unsound the nearest that are sound."""
        noise = GaussianNoise() if ridge is None else GaussianNoise(reading=ridge)
        family = Gaussian() if width is None else Choice(width, 0.0).kernel
        best = Choice(width or WIDTH, _LEAST_RIDGE if ridge is None else ridge)
        if len(self.y) >= POLICY.least_readings and len(self.distinct) > 1:
            request = Request(family, noise, mean=0.0, literal=True)
            data = Dataset.gather((Column.of("x", self.x[:, 0]),), self.x, self.y, merge=False)
            found = pipeline.fit(request, data, validates=False)[0].members[0]
            (length_scale,) = found.kernel.parameters()["length_scale"].value
            learned_ridge = found.likelihood.ridge + found.likelihood.floor
            best = Choice(width or math.sqrt(2) * length_scale, learned_ridge if ridge is None else ridge)
        widths = [width] if width else best.width * _NEARBY_WIDTHS
        ridges = best.ridge * _NEARBY_RIDGES if ridge is None else [ridge]
        nearby = (Choice(float(width), float(ridge)) for width in widths for ridge in ridges)
        return next((choice for choice in nearby if not self.fault(choice)), best)
