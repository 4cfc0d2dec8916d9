"""Replays of real campaigns, and two test functions, beside BoTorch and random choice."""

import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
import peers
from harness import judged, main, row, speed_row
from scipy.stats import gmean, sem
from threadpoolctl import threadpool_limits

import kernelfit

CAMPAIGNS = {"crossed_barrel": 1, "p3ht": 1, "perovskite": -1, "fullerenes": 1, "direct_arylation": 1}
SEEDS, START, ROUNDS, RUNS = 8, 5, 25, 50


def by_kernelfit(X, y, done, rest, seed):
    # Equal results say nothing yet, and the tool then asks to explore.
    method = "ei" if np.ptp(y[done]) else "explore"
    return kernelfit.suggest(X.iloc[done], y[done], X.iloc[rest], seed=seed, method=method).index[0]


def by_botorch(X, y, done, rest, seed):
    import torch
    from botorch.acquisition import LogExpectedImprovement

    points = pd.get_dummies(X).to_numpy(float)
    model = peers.single_task_gp(points[done], y[done], np.array([points.min(axis=0), points.max(axis=0)]))
    with torch.no_grad():
        return int(LogExpectedImprovement(model, y[done].max())(torch.tensor(points[rest])[:, None]).argmax())


def by_chance(X, y, done, rest, seed):
    return np.random.default_rng([seed, len(done)]).integers(len(rest))


def alone(work, *arguments):
    """Each process has one core, for either tool."""
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return work(*arguments)


def replay(path, sign, choose, seed):
    table = pd.read_csv(path)
    table = table.groupby(list(table.columns[:-1]), as_index=False).mean()
    X, y = table.iloc[:, :-1], sign * table.iloc[:, -1].to_numpy(float)
    done, times = list(np.random.default_rng(seed).choice(len(y), START, replace=False)), []
    for _ in range(ROUNDS):
        rest, began = np.setdiff1d(np.arange(len(y)), done), time.perf_counter()
        done.append(rest[choose(X, y, done, rest, seed)])
        times.append(time.perf_counter() - began)
    return np.isin(done, np.argsort(-y)[: round(0.05 * len(y))]).sum(), np.median(times)


def in_parallel(work, jobs):
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        return np.array([each.result() for each in [pool.submit(alone, work, *job) for job in jobs]])


def campaigns(folder):
    jobs = product(CAMPAIGNS.items(), (by_kernelfit, by_botorch, by_chance), range(SEEDS))
    found = in_parallel(replay, [(folder / f"{name}.csv", sign, choose, seed) for (name, sign), choose, seed in jobs])
    counts = found[:, 0].reshape(len(CAMPAIGNS), 3, SEEDS)
    for name, each in zip(CAMPAIGNS, counts, strict=True):
        ours, theirs, chance = (
            f"{mean:.1f} ± {error:.1f}" for mean, error in zip(each.mean(axis=1), sem(each, axis=1), strict=True)
        )
        row(f"Best 5% found in {name}", "", f"{ours}; BoTorch {theirs}; random {chance}", None)
    means = counts.mean(axis=2)
    ratio = gmean(means[:, 0] / means[:, 1])
    error = (
        ratio * np.linalg.norm(sem(counts[:, 0] / means[:, :1] - counts[:, 1] / means[:, 1:2], axis=1)) / len(CAMPAIGNS)
    )
    # Within two standard errors.
    tie, met = judged(ratio, 2 * error / ratio, 1.1)
    measured = f"{ratio:.2f} ± {error:.2f}{', a tie' if tie else ''}"
    row("Best experiments found, geometric mean", "1.1× BoTorch", measured, met)


def timing(folder):
    """One at a time, on both cores: the median over a campaign's rounds, averaged over the campaigns."""
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = (
            np.mean([replay(folder / f"{name}.csv", sign, choose, 0)[1] for name, sign in CAMPAIGNS.items()])
            for choose in (by_kernelfit, by_botorch)
        )
    speed_row("Time for one suggestion", "BoTorch", 1, ours, theirs)


def optimise(name, ours, seed):
    import torch
    from botorch import test_functions
    from botorch.acquisition import LogExpectedImprovement
    from botorch.optim import optimize_acqf

    function = getattr(test_functions, name)()
    bounds = function.bounds.double().numpy()
    space = {f"x{j}": (low, high, 1e-5) for j, (low, high) in enumerate(bounds.T)}
    X = np.random.default_rng(seed).uniform(*bounds, (START, bounds.shape[1]))
    while len(y := -function(torch.tensor(X)).numpy()) < RUNS:
        if ours:
            X = np.vstack([X, kernelfit.suggest(X, y, space=space, seed=seed).inputs])
        else:
            promise = LogExpectedImprovement(peers.single_task_gp(X, y, bounds), y.max())
            X = np.vstack(
                [X, optimize_acqf(promise, torch.tensor(bounds), q=1, num_restarts=10, raw_samples=512)[0].numpy()]
            )
    return -y.max() - function.optimal_value


def functions(_):
    names = ("Branin", "Hartmann")
    regrets = in_parallel(optimise, list(product(names, (True, False), range(SEEDS)))).reshape(2, 2, SEEDS)
    for name, (ours, theirs) in zip(names, np.median(regrets, axis=2), strict=True):
        row(
            f"{name}, median regret after {RUNS} runs",
            "no worse than BoTorch",
            f"{ours:.2g} against {theirs:.2g}",
            ours <= theirs,
        )


if __name__ == "__main__":
    main(__doc__, campaigns, timing, functions, needs_data=True)
