"""How well a model predicts rows that it did not see."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from kernelfit.arrays import Array, Indices, Mask

# Of a textbook solution's rows, where its solver has no leave-one-out.
_HELD_SHARE, _MOST_HELD = 0.1, 10_000


@dataclass(frozen=True)
class Scores:
    """`coverage` is the share of measurements inside their 95% intervals; `r2_error` is R²'s standard error.

    For two outcomes the errors are those of the chances, and `accuracy` is the share of likelier ones that came true.
    """

    rmse: float
    r2: float
    coverage: float
    rmse_error: float
    r2_error: float
    log_loss: float | None = field(default=None, repr=False)
    accuracy: float | None = field(default=None, repr=False)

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
    scores_all: Scores | None = None  # With the rows that were set aside, if there are any.

    @classmethod
    def of(cls, n_rows: int, rows: Indices, predicted: Array, scores: Scores) -> "Validation":
        """From the mean, lower and upper for some rows."""
        parts = np.full((3, n_rows), np.nan)
        parts[:, rows] = predicted
        return cls(scores, *parts)


def rmse_with_error(
    residuals: Array, weights: Array | None = None, batches: Indices | None = None
) -> tuple[float, float]:
    size = float(np.abs(residuals).max())
    if not size:
        return 0.0, 0.0
    mean_square, error = _mean_with_error((residuals / size) ** 2, weights, batches)
    return size * math.sqrt(mean_square), size * error / (2 * math.sqrt(mean_square))


def hold_out(units: Indices) -> Mask:
    """Whole units, chosen at random, and never all."""
    counts = np.bincount(units)
    order = np.random.default_rng(0).permutation(len(counts))
    enough = 1 + int(np.searchsorted(np.cumsum(counts[order]), min(_HELD_SHARE * len(units), _MOST_HELD)))
    return np.isin(units, order[: min(enough, len(counts) - 1)], kind="table")


def shortfalls(measured: Array, predicted: Array, censored: Array | None) -> Array:
    """Measured less predicted. A bound has none where the prediction keeps it."""
    errors = measured - predicted
    return errors if censored is None else np.where(censored * errors < 0, 0.0, errors)


def score(
    measured: Array,
    predicted: Array,
    weights: Array | None = None,
    batches: Indices | None = None,
    censored: Array | None = None,
) -> Scores:
    """Each row stands for `weights` rows. A bound counts only where the prediction breaks it, so it cannot flatter."""
    if censored is not None:
        counts = (censored == 0) | (shortfalls(measured, predicted[0], censored) != 0)
        weights = counts * (1.0 if weights is None else weights)
    mean, lower, upper = predicted
    rmse, rmse_error = rmse_with_error(measured - mean, weights, batches)
    slack = 1e-12 * np.abs(measured)
    coverage = float(np.average((measured >= lower - slack) & (measured <= upper + slack), weights=weights))
    r2 = r2_error = 0.0
    if np.ptp(measured):
        departures = measured - np.average(measured, weights=weights)
        spread = rmse_with_error(departures, weights)[0]
        r2 = 1 - (rmse / spread) ** 2
        # Paired with the mean's own errors, so that a hard row counts against both.
        paired = ((measured - mean) / spread) ** 2 - (1 - r2) * (departures / spread) ** 2
        r2_error = _mean_with_error(paired, weights, batches)[1]
    return Scores(rmse, r2, coverage, rmse_error, r2_error)


def log_losses(passed: Array, chances: Array) -> Array:
    return np.asarray(-np.log(np.where(passed > 0, chances, 1 - chances).clip(1e-15)))


def score_chances(passed: Array, chances: Array, batches: Indices | None) -> Scores:
    """An outcome that was given under 5% counts as outside its interval."""
    scores = score(passed, np.array([chances, chances > 0.95, chances >= 0.05]), batches=batches)
    accuracy = float(np.mean((chances > 0.5) == passed))
    return replace(scores, log_loss=float(log_losses(passed, chances).mean()), accuracy=accuracy)


def _mean_with_error(values: Array, weights: Array | None, batches: Indices | None) -> tuple[float, float]:
    """The rows of a batch err together, so it is their sum that varies."""
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    departures = shares * (values - (mean := float(shares @ values)))
    return mean, float(np.linalg.norm(departures if batches is None else np.bincount(batches, departures)))
