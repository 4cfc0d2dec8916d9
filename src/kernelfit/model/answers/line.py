"""The intercept and slopes of a model that is straight, on its own scales or on logarithmic ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from kernelfit.arrays import Array
from kernelfit.data.columns import ZERO_CELSIUS, Column
from kernelfit.data.ties import Ties
from kernelfit.gp.process import GaussianProcess
from kernelfit.model.estimate import Estimate, score_of, tail_of
from kernelfit.model.fitted import Fitted

# In a blend, a line counts if it lies within so many standard deviations of the curve at this share of the rows.
_WITHIN, _SHARE, _CHECKED_ROWS = 2.0, 0.95, 200
_LEAST_WEIGHT = 0.03
_MOST_POINTS, _ROUNDING = 600, 1e-6


@dataclass(frozen=True)
class Line:
    """y = intercept + Σ slope · u or, if it `is_logarithmic`, y = intercept · exp(Σ slope · u).

    For each input, `scales` says what u is: "linear" is the input itself, "log" its natural logarithm, "reciprocal" one
    over it in kelvin, and "elapsed" the days since its first date. So the slope of a logarithmic line is a rate, an
    exponent, or minus an activation energy over R. With categories, it is the mean line of the rows.
    """

    intercept: Estimate
    slopes: dict[str, Estimate]
    scales: dict[str, str]
    is_logarithmic: bool


def line(model: Fitted, level: float = 0.95, levels: Mapping[int, float] | None = None) -> Line | None:
    """From the heaviest member that is straight. `levels` fixes categories, by their positions."""
    tail = tail_of(level)
    if model.parts or model.outcomes:
        return None
    ensemble = model.ensemble
    for place in np.argsort(-ensemble.weights, kind="stable").tolist():
        member = ensemble.members[place]
        if (
            ensemble.weights[place] >= _LEAST_WEIGHT
            and _has_only_formulas(member)
            and (found := _line_of(member, model, tail, levels or {}))
        ):
            return found if len(ensemble.members) == 1 or _stands_for_the_blend(member, model) else None
    return None


def _has_only_formulas(member: GaussianProcess) -> bool:
    numeric = [leaf for leaf in member.kernel.core.leaves() if not leaf.is_constant and leaf.reads == "numbers"]
    is_plain = member.transform.kind == "identity" or member.transform.is_logarithm
    return is_plain and bool(numeric) and all(leaf.is_parametric for leaf in numeric)


def _stands_for_the_blend(member: GaussianProcess, model: Fitted) -> bool:
    points = model.points[:: len(model.points) // _CHECKED_ROWS + 1]
    blend = model.ensemble.predictive(points)
    slack = _WITHIN * blend.std(noise=False) + _ROUNDING * model.target.span
    return bool(np.mean(np.abs(member.mean(points) - blend.mean) <= slack) >= _SHARE)


def _axes(column: Column) -> dict[str, Callable[[Array], Array]]:
    if column.kind == "date":
        return {"elapsed": lambda x: x - column.low}
    axes: dict[str, Callable[[Array], Array]] = {"linear": np.asarray}
    if column.low > 0:
        axes["log"] = np.log
    if column.low + (zero := ZERO_CELSIUS * column.is_celsius) > 0:
        axes["reciprocal"] = lambda x: 1 / (x + zero)
    return axes


def _line_of(member: GaussianProcess, model: Fitted, tail: float, levels: Mapping[int, float]) -> Line | None:
    columns, copies = model.inputs, Ties(copies=model.ties.copies)
    numeric = [j for j, each in enumerate(columns) if each.span and not each.levels and j not in copies.copied]
    lows, spans = np.array([(each.low, each.span) for each in columns]).T
    categories = [j for j, each in enumerate(columns) if each.levels]
    rows = model.points[:: len(model.points) // 20_000 + 1].copy()
    rows[:, list(levels)] = list(levels.values())
    mixes, counts = np.unique(rows[:, categories], axis=0, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: max(_MOST_POINTS // (len(numeric) + 1), 1)]
    weights = counts[commonest] / counts[commonest].sum()

    def points(shares: Array) -> Array:
        """For each mix of categories, with the numbers at these shares of their ranges."""
        found = np.tile(lows, (len(weights), len(shares), 1))
        found[:, :, numeric] += shares * spans[numeric]
        found[:, :, categories] = mixes[commonest][:, None]
        return copies.kept(found.reshape(-1, len(columns)))

    def curve(shares: Array) -> Array:
        return np.asarray(weights @ member.curve(points(shares)).reshape(len(weights), -1))

    corners = np.vstack([np.zeros(len(numeric)), np.eye(len(numeric))])
    values, inner = curve(corners), np.array([curve(share * corners[1:]) for share in (0.3, 0.7)])
    rises, slack = values[1:] - values[0], _ROUNDING * np.ptp(values) + 1e-12 * np.abs(values).max()
    if not numeric or abs(curve(np.ones((1, len(numeric))))[0] - values[0] - rises.sum()) > len(numeric) * slack:
        return None
    scales, contrasts = {}, np.zeros((len(corners),) * 2)
    contrasts[0, 0] = 1.0
    for k, j in enumerate(numeric):
        for scale, axis in _axes(columns[j]).items():
            start, *between, end = axis(lows[j] + spans[j] * np.array([0, 0.3, 0.7, 1]))
            if np.abs(inner[:, k] - values[0] - rises[k] * (np.array(between) - start) / (end - start)).max() <= slack:
                scales[columns[j].name], contrasts[k + 1, [0, k + 1]] = scale, np.array([-1, 1]) / (end - start)
                contrasts[0] -= start * contrasts[k + 1]
                break
        else:
            return None
    places, averaged = points(corners), np.kron(weights, contrasts)
    variances = np.einsum("ij,ij->i", averaged @ member.covariance(places, places), averaged)
    # Student's t allows for few rows here, as in least squares, in place of the factor that predictions were given.
    variances /= member.calibration
    freedom = model.ensemble.freedom and max(model.ensemble.freedom - 1 - len(corners), 1)
    ends = (contrasts @ values)[:, None] + np.outer(score_of(tail, freedom) * np.sqrt(variances.clip(0)), [0, -1, 1])
    transform = member.transform
    with np.errstate(over="ignore"):
        intercept = (
            transform.unit * np.exp(ends[0])
            if transform.is_logarithm
            else transform.origin + abs(transform.unit) * ends[0]
        )
    slopes = ends[1:] * (1.0 if transform.is_logarithm else abs(transform.unit))
    named = {name: Estimate(*each) for name, each in zip(scales, slopes.tolist(), strict=True)}
    return Line(Estimate(*intercept.tolist()), named, scales, transform.is_logarithm)
