"""Replays of real campaigns beside BoTorch and BayBE, test functions, random spaces, and the advice to stop."""

import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from harness import judged, main, row, speed_row
from release import in_release
from replays import CAMPAIGNS, START, alone, by_baybe, by_botorch, by_kernelfit, remembered, replay
from scipy.stats import gmean, sem

import kernelfit

SEEDS, FUNCTION_SEEDS, RUNS = 20, 8, 50


def in_parallel(work, jobs):
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        return np.array([each.result() for each in [pool.submit(alone, work, *job) for job in jobs]])


def replay_or_recall(*arguments):
    return (replay if arguments[2] is by_kernelfit else remembered)(*arguments)


def found_by(folder, choose, fails=False, batch=1):
    """By campaign and seed."""
    pairs = product(CAMPAIGNS.items(), range(SEEDS))
    jobs = [(folder.resolve() / f"{name}.csv", sign, choose, seed, fails, batch) for (name, sign), seed in pairs]
    return in_parallel(replay_or_recall, jobs)[:, 0].reshape(len(CAMPAIGNS), SEEDS)


def ratio_row(work, wanted, ours, theirs):
    """The geometric mean over the campaigns, with its standard error over paired seeds."""
    means = ours.mean(axis=1, keepdims=True), theirs.mean(axis=1, keepdims=True)
    ratio = gmean(means[0] / means[1]).item()
    error = ratio * np.linalg.norm(sem(ours / means[0] - theirs / means[1], axis=1)) / len(ours)
    tie, met = judged(ratio, 2 * error / ratio, wanted)
    row(work, f"{wanted}× or more", f"{ratio:.2f} ± {error:.2f}{', a tie' if tie else ''}", met)


def campaign_rows(counts):
    for place, name in enumerate(CAMPAIGNS):
        found = (f"{tool}{own[place].mean():.1f} ± {sem(own[place]):.1f}" for tool, own in counts.items())
        row(f"Best 5% found in {Path(name).name}", "", "; ".join(found), None)


def campaigns(folder):
    ours, botorch, baybe = (found_by(folder, choose) for choose in (by_kernelfit, by_botorch, by_baybe))
    campaign_rows({"": ours, "BoTorch ": botorch, "BayBE ": baybe})
    better = np.where((botorch.mean(axis=1) > baybe.mean(axis=1))[:, None], botorch, baybe)
    ratio_row("Over the better peer on each campaign", 1.3, ours, better)
    ratio_row("Over BoTorch", 1.3, ours, botorch)
    ratio_row("Over BayBE", 1.3, ours, baybe)
    ratios = dict(zip(CAMPAIGNS, ours.mean(axis=1) / better.mean(axis=1), strict=True))
    worst = min(ratios, key=ratios.get)
    row("On the worst campaign", "0.9× or more", f"{ratios[worst]:.2f} ({Path(worst).name})", ratios[worst] >= 0.9)
    ratio_row("Batches of five, over one at a time", 0.85, found_by(folder, by_kernelfit, batch=5), ours)


def failures(folder):
    ours, botorch = (found_by(folder, choose, fails=True) for choose in (by_kernelfit, by_botorch))
    campaign_rows({"": ours, "BoTorch ": botorch})
    ratio_row("Over BoTorch", 1.3, ours, botorch)


def by_any_release(X, y, rest, goal, count, seed):
    # Release 0.1.0 refuses results that are all alike, unless it is asked to explore.
    return kernelfit.suggest(X, y, rest, goal, count, seed, method="ei" if np.ptp(y) else "explore").index


def seconds(folder, choose=by_any_release):
    """The median over a campaign's rounds, averaged over the campaigns and two seeds."""
    with warnings.catch_warnings(action="ignore"):
        jobs = product(CAMPAIGNS.items(), range(2))
        return float(
            np.mean([replay(Path(folder) / f"{name}.csv", sign, choose, seed)[1] for (name, sign), seed in jobs])
        )


def timing(folder):
    ours = seconds(folder)
    speed_row("Time for one suggestion", "BoTorch", 1, ours, seconds(folder, by_botorch))
    speed_row("The same", "release 0.1.0", 1, ours, in_release("suggestions", f"seconds({str(folder.resolve())!r})"))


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
    regrets = in_parallel(optimise, list(product(names, (True, False), range(FUNCTION_SEEDS)))).reshape(2, 2, -1)
    for name, (ours, theirs) in zip(names, np.median(regrets, axis=2), strict=True):
        row(
            f"{name}, median regret after {RUNS} runs",
            "no worse than BoTorch",
            f"{ours:.2g} against {theirs:.2g}",
            ours <= theirs,
        )


def random_space(seed):
    """How many recipes were suggested, how many broke a rule, and how many were repeats that no note explained."""
    generator = np.random.default_rng(seed)
    count, step = generator.integers(4, 9), generator.choice([10, 5, 1, 0.5])
    parts, most, ratio = [f"p{j}" for j in range(count)], generator.integers(2, 4), generator.choice([0.4, 1.5])
    space = dict.fromkeys(parts, (0, 100, step)) | {"heat": (82, 200, 5), "dose": (0.001, 10), "lot": ["a", "b"]}
    is_mixture, has_ratio = generator.random(2) < 0.6
    rules = [f"{' + '.join(parts)} {'=' if is_mixture else '<='} 100", "100 * DOSE + heat <= 400"]
    stated = {"constraints": rules + [f"p1 / p0 <= {ratio}"] * int(has_ratio), "at_most": (most, parts), "same": "heat"}
    table, y, broken, explained = None, None, 0, 0
    for _ in range(3):
        picks = kernelfit.suggest(table, y, space=space, n=5, seed=seed, **stated)
        new, explained = pd.DataFrame(picks.inputs), explained + any("repeats it" in note for note in picks.notes)
        totals = new[parts].sum(axis=1)
        kept = ((totals == 100) if is_mixture else (totals <= 100)) & ((new[parts] > 0).sum(axis=1) <= most)
        kept &= (new[parts] % step == 0).all(axis=1) & (new[parts] >= 0).all(axis=1) & new.dose.between(0.001, 10)
        kept &= (100 * new.dose + new.heat <= 400 + 1e-9) & new.heat.isin(range(85, 201, 5)) & (new.heat.nunique() == 1)
        broken += (~(kept & ((new.p1 / new.p0 <= ratio) | (not has_ratio)))).sum()
        table = pd.concat([table, new], ignore_index=True)
        y = np.where(table.heat > 185, 9999, table.p2 / 30 - np.log10(table.dose) ** 2 + table.heat / 50)
    return len(table), broken, table.duplicated().sum() - explained


def spaces(_):
    total, broken, repeats = in_parallel(random_space, [(seed,) for seed in range(60)]).sum(axis=0)
    row(
        f"Violations and repeats among {total} recipes, in 60 random spaces",
        "none",
        f"{broken} and {repeats}",
        not broken + repeats,
    )


def until_told_to_stop(seed):
    """On a random smooth surface with noise: whether it was told to, and what was left, over the surface's range."""
    generator, count = np.random.default_rng(seed), 2 + seed % 3
    waves, phases = generator.normal(0, 2.5, (count, 30)), generator.uniform(0, 2 * np.pi, 30)

    def truth(X):
        return np.cos(X @ waves + phases).sum(axis=1)

    everywhere, X = truth(generator.random((100_000, count))), generator.random((START, count)).round(2)
    noise, space = generator.normal(0, 0.01 * np.ptp(everywhere), 60), {f"x{j}": (0, 1, 0.01) for j in range(count)}
    while (
        not (picks := kernelfit.suggest(X, truth(X) + noise[: len(X)], space=space, n=3)).is_exhausted and len(X) < RUNS
    ):
        X = np.vstack([X, picks.inputs])
    return picks.is_exhausted, (everywhere.max() - truth(X).max()) / np.ptp(everywhere), len(X)


def stopping(_):
    told, left, runs = in_parallel(until_told_to_stop, [(seed,) for seed in range(45)]).T
    told = told > 0
    row(
        f"Campaigns told to stop within {RUNS} runs",
        "",
        f"{told.sum()} of {len(told)}, after {np.median(runs[told]):.0f} runs",
        None,
    )
    row("Of those, within 5% of the range from the optimum", "", f"{np.mean(left[told] < 0.05):.0%}", None)


if __name__ == "__main__":
    main(__doc__, campaigns, failures, timing, functions, spaces, stopping, needs_data=True)
