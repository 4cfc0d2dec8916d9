"""Curves of one input: sharp shapes with a known truth, and forecasts of public seasonal series."""

import time
from pathlib import Path

import numpy as np
from harness import main, row, say, speed_row
from release import in_release
from scipy.stats import gmean
from series import by_statsforecast, seasonal_series
from shapes import SHAPES, measured

import kernelfit

SEEDS = 5
TARGETS = {380: 0.26, 4000: 0.10}


def scores(shape, n_rows, seed):
    """The error in standard deviations of the noise, and the share of the truth inside the curve's 95% band."""
    x, y, truth, noise = measured(shape, n_rows, seed)
    model = kernelfit.fit(x, y)
    lower, upper = model.interval(x, noise=False)
    return np.sqrt(np.mean((model.predict(x) - truth) ** 2)) / noise, np.mean((lower <= truth) & (truth <= upper))


def shapes():
    found = {}
    for n_rows, wanted in TARGETS.items():
        by_shape = np.array([[scores(shape, n_rows, seed) for seed in range(SEEDS)] for shape in SHAPES.values()])
        errors, held = found[n_rows] = by_shape.mean(axis=1).T
        size, error, smooth = f"{n_rows:,} rows", gmean(errors), errors[list(SHAPES).index("smooth")]
        row(f"Error in noise sd, {size}", f"{wanted:.2f} or less", f"{error:.3f}", error <= wanted)
        if n_rows == min(TARGETS):
            row(f"Error on the smooth shape, {size}", "0.20 or less", f"{smooth:.3f}", smooth <= 0.2)
        row(f"Truth within the band on the worst shape, {size}", "88% or more", f"{held.min():.0%}", held.min() >= 0.88)
    say("\n| Shape | Error, 380 | 4,000 | Within the band, 380 | 4,000 |\n" + "| --- " * 5 + "|")
    for name, (a, b), (c, d) in zip(SHAPES, *(each.T for each in found.values()), strict=True):
        say(f"| {name} | {a:.2f} | {c:.2f} | {b:.0%} | {d:.0%} |")


def fit_times():
    """For each shape at 4,000 rows, the better of two fits, of which the first also warms up."""
    times = np.empty((2, len(SHAPES)))
    for turn, place in np.ndindex(times.shape):
        x, y, *_ = measured(list(SHAPES.values())[place], 4000, 0)
        began = time.perf_counter()
        kernelfit.fit(x, y)
        times[turn, place] = time.perf_counter() - began
    return times.min(axis=0).tolist()


def speed():
    theirs = np.array(in_release("curves", "fit_times()"))
    ours = np.array(fit_times())
    speed_row("The whole fit, 4,000 rows, mean of the shapes", "release 0.1.0", 2, ours.mean(), theirs.mean())
    worst = int(np.argmax(ours / theirs))
    speed_row(f"That of the worst shape ({list(SHAPES)[worst]})", "release 0.1.0", 2, ours[worst], theirs[worst])


def forecasts():
    found = {}
    for name, times, values, season in seasonal_series():
        cut = int(0.8 * len(values))
        model, truth = kernelfit.fit(times[:cut], values[:cut]), values[cut:]
        ours = {"kernelfit": (model.predict(times[cut:]), *model.interval(times[cut:]))}
        found[name] = {
            who: (np.sqrt(np.mean((mean - truth) ** 2)), np.mean((lower <= truth) & (truth <= upper)))
            for who, (mean, lower, upper) in (ours | by_statsforecast(values[:cut], season, len(truth))).items()
        }
    errors, held = np.array([list(each.values()) for each in found.values()]).T
    for place, peer in enumerate(["AutoETS", "MSTL"], start=1):
        logs = np.log(errors[0] / errors[place])
        ratio = np.exp(logs.mean())
        figure = f"{ratio:.2f} ± {ratio * logs.std(ddof=1) / np.sqrt(len(logs)):.2f}; less on {(logs < 0).sum()}"
        row(f"RMSE over {peer}'s on {len(logs)} series, geometric mean", "under 1", figure, ratio < 1)
    figure = "{:.0%} (AutoETS {:.0%}, MSTL {:.0%})".format(*held.mean(axis=1))
    row("Coverage of their 95% intervals", "88% or more", figure, held[0].mean() >= 0.88)

    table = kernelfit.read_table(Path(kernelfit.__file__).parent / "examples/mauna-loa-co2.xlsx")
    values = table.y.to_numpy()

    def covered(cut):
        ahead = slice(cut, cut + round(cut / 4))
        lower, upper = kernelfit.fit(table.X[:cut], values[:cut]).interval(table.X[ahead])
        return np.mean((lower <= values[ahead]) & (values[ahead] <= upper))

    shares = [covered(int(share * len(table))) for share in np.linspace(0.4, 0.8, 9)]
    for what, share in (("the last fifth", shares[-1]), ("nine such forecasts, from 40 to 80%", np.mean(shares))):
        row(f"Coverage on {what} of the CO₂ example", "88% or more", f"{share:.0%}", share >= 0.88)


if __name__ == "__main__":
    main(__doc__, shapes, speed, forecasts)
