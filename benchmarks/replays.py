"""Real campaigns run again, with each tool choosing among the experiments that were really made."""

import os
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import peers
from threadpoolctl import threadpool_limits

import kernelfit

# Each with whether its target is to be large or small.
CAMPAIGNS = {
    "crossed_barrel": 1,
    "p3ht": 1,
    "perovskite": -1,
    "fullerenes": 1,
    "direct_arylation": 1,
    "more/alkox": 1,
    "more/hplc": 1,
    "more/colors_bob": -1,
    "more/photo_pce10": -1,
}
START, RUNS = 5, 25


def by_kernelfit(X, y, rest, goal, count, seed):
    """A failed run's result is NaN."""
    failed = {"failed": np.isnan(y)} if np.isnan(y).any() else {}
    return kernelfit.suggest(X, y, rest, goal, count, seed, **failed).index


def by_botorch(X, y, rest, goal, count, seed):
    import torch
    from botorch.acquisition import LogExpectedImprovement

    points = pd.get_dummies(pd.concat([X, rest])).to_numpy(float)
    y = y if goal == "max" else -y
    y = np.nan_to_num(y, nan=np.nanmin(y))
    model = peers.single_task_gp(points[: len(y)], y, np.array([points.min(axis=0), points.max(axis=0)]))
    with torch.no_grad():
        return [int(LogExpectedImprovement(model, y.max())(torch.tensor(points[len(y) :])[:, None]).argmax())]


def by_baybe(X, y, rest, goal, count, seed):
    from baybe import Campaign
    from baybe.searchspace import SearchSpace, SubspaceDiscrete
    from baybe.targets import NumericalTarget

    table = pd.concat([X, rest], ignore_index=True)
    campaign = Campaign(
        SearchSpace(SubspaceDiscrete.from_dataframe(table)), NumericalTarget("y", minimize=goal == "min")
    )
    campaign.allow_recommending_already_measured = False
    campaign.add_measurements(table.iloc[: len(y)].assign(y=y), numerical_measurements_must_be_within_tolerance=False)
    return campaign.recommend(count).index - len(y)


def by_chance(X, y, rest, goal, count, seed):
    return np.random.default_rng([seed, len(y)]).choice(len(rest), count, replace=False)


def failing_quarter(X, seed):
    """The quarter of the experiments that lies farthest in a random direction."""
    points = pd.get_dummies(X).to_numpy(float)
    along = points / np.ptp(points, axis=0) @ np.random.default_rng([seed, 1]).standard_normal(points.shape[1])
    return along > np.quantile(along, 0.75)


def replay(path: Path, sign, choose, seed, fails=False, batch=1):
    """How many of the best 5% were found, and the median time for a round."""
    table = pd.read_csv(path)
    table = table.groupby(list(table.columns[:-1]), as_index=False).mean()
    X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float)
    y = np.where(failing_quarter(X, seed), np.nan, y) if fails else y
    done, times = list(np.random.default_rng(seed).choice(len(y), START, replace=False)), []
    for _ in range(RUNS // batch):
        rest, began = np.setdiff1d(np.arange(len(y)), done), time.perf_counter()
        chooser = by_chance if np.isnan(y[done]).all() else choose
        done += list(rest[chooser(X.iloc[done], y[done], X.iloc[rest], "max" if sign > 0 else "min", batch, seed)])
        times.append(time.perf_counter() - began)
    assert len(set(done)) == START + RUNS
    return np.isin(done, np.argsort(-sign * y)[: round(0.05 * np.isfinite(y).sum())]).sum(), np.median(times)


def alone(work, *arguments):
    """Each process has one core, for any tool."""
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return work(*arguments)


# A peer's replays are slow, and never change. They are kept if this variable names a folder.
remembered = joblib.Memory(os.environ.get("PEER_REPLAYS"), verbose=0).cache(replay)
