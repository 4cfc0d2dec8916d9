"""The automatic model on real tables, beside whichever of four simple models does best on each."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import peers
from harness import extra_memory, in_fresh_process, main, row, say, timed
from real_tables import real_tables, splits
from release import in_release
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import kernelfit

NARROW = 25


def compared(table):
    """Our error over the best peer's, the share inside our 95% intervals, and our claimed error over the real one."""
    _, X, y = table
    errors, inside, claimed = [], [], []
    with threadpool_limits(1):
        for train, test in splits(X):
            known, new = X.iloc[train], X.iloc[test]
            model = kernelfit.fit(known, y[train])
            lower, upper = model.interval(new)
            errors.append(np.array([model.predict(new), *peers.simple_models(known, y[train], new)]) - y[test])
            inside.append((lower <= y[test]) & (y[test] <= upper))
            claimed.append(model.cv.rmse)
    ours, *theirs = np.sqrt(np.mean(np.hstack(errors) ** 2, axis=1))
    return ours / min(theirs), np.concatenate(inside).mean(), np.mean(claimed) / ours


def accuracy(folder):
    tables = list(real_tables(folder))
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        found = np.array(list(pool.map(compared, tables)))
    ratios, coverage, claims = found.T
    row(
        f"Error over the best peer's, {len(tables)} tables",
        "0.90 or less",
        f"{gmean(ratios):.3f}",
        gmean(ratios) <= 0.9,
    )
    row("On the median table", "", f"{np.median(ratios):.2f}", None)
    row("On the worst table", "1.15 or less", f"{ratios.max():.2f}", ratios.max() <= 1.15)
    row("Claimed error over real error, least", "0.7 or more", f"{claims.min():.2f}", claims.min() >= 0.7)
    held = coverage[[len(y) >= 100 for _, _, y in tables]]
    is_met = held.min() >= 0.9 and held.max() <= 0.99
    row("Coverage on each table of 100 rows or more", "90 to 99%", f"{held.min():.1%} to {held.max():.1%}", is_met)
    say("\n| Table | Rows × inputs | Error ratio | Coverage | Claimed over real |\n" + "| --- " * 5 + "|")
    for (name, X, _), (ratio, share, claim) in zip(tables, found, strict=True):
        say(f"| {name} | {X.shape[0]:,} × {X.shape[1]:,} | {ratio:.2f} | {share:.0%} | {claim:.2f} |")


def fit_times(folder):
    """For the first split of each narrow table, the better of two fits."""
    times = {}
    for name, X, y in real_tables(Path(folder)):
        train = splits(X)[0][0]
        for _ in range(2 if 1 < X.shape[1] < NARROW else 0):
            began = time.perf_counter()
            kernelfit.fit(X.iloc[train], y[train])
            times[name] = min(time.perf_counter() - began, times.get(name, np.inf))
    return times


def wide_fit():
    generator, t = np.random.default_rng(0), np.linspace(0, 1, 2000)
    amounts = generator.random((300, 5))
    X = amounts @ np.exp(-0.5 * ((t - np.c_[[0.2, 0.35, 0.5, 0.55, 0.8]]) / 0.05) ** 2)
    X, y = X + generator.normal(0, 0.01, X.shape), amounts[:, 2] + generator.normal(0, 0.01, 300)
    memory, (seconds, _) = extra_memory(lambda: timed(lambda: kernelfit.fit(X, y), 2))
    return float(seconds), memory


def speed(folder):
    theirs, ours = in_release("tables", f"fit_times({str(folder.resolve())!r})"), fit_times(folder)
    ratios = {name: ours[name] / theirs[name] for name in ours}
    mean, slower = gmean(list(ratios.values())), [name for name, ratio in ratios.items() if ratio > 1.2]
    row(f"Time over release 0.1.0's, {len(ratios)} narrow tables", "", f"{mean:.2f}", None)
    listed = f" (over 1.2: {', '.join(slower)})" if slower else ""
    row("That of the worst", "1.2 or less", f"{max(ratios.values()):.2f}{listed}", not slower)
    seconds, memory = in_fresh_process(wide_fit)
    row("Spectra of 300 rows × 2,000 inputs", "seconds", f"{seconds:.1f} s, {memory / 1e9:.2f} GB", seconds < 10)


if __name__ == "__main__":
    main(__doc__, accuracy, speed, needs_data=True)
