"""How well a model predicts rows that it did not see."""

from dataclasses import dataclass, field

import numpy as np

from kernelfit.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class Scores:
    """`coverage` is the share of measurements inside their 95% intervals; `r2_error` is R²'s standard error."""

    rmse: float
    r2: float
    coverage: float
    rmse_error: float
    r2_error: float

    @property
    def beats_the_mean(self) -> bool:
        return self.r2 > max(1.65 * self.r2_error, 0.01)


@dataclass(frozen=True, eq=False)
class Validation:
    """Each row's prediction from other rows, NaN for rows that were never held out."""

    scores: Scores
    mean: Array = field(repr=False)
    lower: Array = field(repr=False)
    upper: Array = field(repr=False)


def rmse_with_error(residuals: Array) -> tuple[float, float]:
    size = float(np.abs(residuals).max())
    if not size:
        return 0.0, 0.0
    squares = (residuals / size) ** 2
    rmse = np.sqrt(squares.mean())
    return float(size * rmse), float(size * squares.std() / np.sqrt(len(squares)) / (2 * rmse))


def score(measured: Array, mean: Array, lower: Array, upper: Array, counted: Mask) -> Validation:
    truth, residuals = measured[counted], (measured - mean)[counted]
    rmse, rmse_error = rmse_with_error(residuals)
    slack = 1e-12 * np.abs(truth)
    coverage = float(np.mean((truth >= lower[counted] - slack) & (truth <= upper[counted] + slack)))
    r2 = r2_error = 0.0
    if np.ptp(truth):
        # Paired with the mean's own errors, so that a hard row counts against both.
        spread = truth.std()
        unexplained, baseline = (residuals / spread) ** 2, ((truth - truth.mean()) / spread) ** 2
        r2 = 1 - float(unexplained.mean())
        r2_error = float((unexplained - (1 - r2) * baseline).std() / np.sqrt(len(truth)))
    return Validation(Scores(rmse, r2, coverage, rmse_error, r2_error), mean, lower, upper)


def hold_out(units: Indices, seed: int, share: float = 0.1) -> Mask:
    """Whole units, chosen at random: that share of the rows, and no more than about 10,000."""
    counts = np.bincount(units)
    order = np.random.default_rng(seed).permutation(len(counts))
    chosen = np.zeros(len(counts), dtype=bool)
    chosen[
        order[: 1 + np.searchsorted(np.cumsum(counts[order]), min(share * len(units), 10_000))][: len(counts) - 1]
    ] = True
    return chosen[units]
