"""Sweeps that return on another branch, and what must not pass for a cycle."""

import numpy as np
from support import bell, held, rmse

import kernelfit
from kernelfit.search import policy, sweeps
from kernelfit.search.periods import periods


def test_each_branch_of_a_sweep_has_its_own_curve(rng, tmp_path):
    up = np.arange(0, 1, 0.04)
    x, truths = np.r_[up, up[::-1] + 0.013], (1 + 3 * bell(up, 0.6, 0.1), -1 - 3 * bell(up, 0.4, 0.1))
    y = np.r_[truths[0], -1 - 3 * bell(x[25:], 0.4, 0.1)] + rng.normal(0, 0.02, 50)
    kernelfit.fit(x, y).save(tmp_path / "m.kfit")
    model = kernelfit.load(tmp_path / "m.kfit")
    assert "sweep" in model.summary("en") and model.cv.rmse < 0.08 and not model.kernel.n_periods
    for name, truth in zip(("rising", "falling"), truths, strict=True):
        assert rmse(model.branches[name].predict(up[1:]), truth[1:]) < 0.03
        assert held(model, up[1:], truth[1:]) > 0.85
    assert model.branches["falling"].rows.tolist() == list(range(25, 50))
    assert len(model.plot().axes[0].lines) == 4
    assert model.maximum().mean == max(branch.maximum().mean for branch in model.branches.values())


def test_only_a_return_on_another_branch_is_a_sweep(rng):
    up, noise = np.linspace(0, 1, 40), rng.normal(0, 0.02, 160)
    loop = np.tile(np.r_[up, up[::-1]], 2)
    lag = np.tile(np.repeat([0.2, -0.2], 40), 2)
    found = sweeps.branches(loop + rng.normal(0, 0.004, 160), np.tanh(9 * (loop - 0.5) - 9 * lag) + lag + noise)
    assert (lag[found["rising"]] > 0).all() and (lag[found["falling"]] < 0).all()
    assert not sweeps.branches(loop, np.tanh(30 * (loop - 0.5)) + noise)
    assert not sweeps.branches(np.tile(up, 4), lag + noise)
    assert not sweeps.branches(rng.permutation(loop), lag + noise)


def test_no_quick_cycle_is_found_in_the_noise_on_a_bent_curve():
    x = np.linspace(0, 1, 2000)
    scans = (np.minimum(8 * x, 1) + np.random.default_rng(seed).normal(0, 0.02, 2000) for seed in range(20))
    shortest = [min(map(min, periods(x, y, policy.POLICY)), default=1) for y in scans]
    assert np.count_nonzero(np.less(shortest, 0.05)) <= 1


def test_passes_that_differ_and_interleave_make_no_cycle(rng):
    x = np.concatenate([np.arange(30) + shift for shift in (0.0, 0.26, 0.49, 0.77)])
    y = np.exp(x / 10) * np.repeat([1.0, 1.2, 1.1, 0.85], 30) + rng.normal(0, 0.02, 120)
    assert not any(line.kernel.n_periods for line in kernelfit.fit(x, y).ranking)


def test_the_end_of_a_steep_slope_is_no_lone_reading(rng):
    x = np.arange(300.0)
    assert "one reading" not in kernelfit.fit(x, np.sqrt(x) + rng.normal(0, 1e-3, 300)).summary()


def test_no_cycle_is_made_of_the_sampling_step_or_of_a_few_peaks(rng):
    x = np.sort(np.r_[np.arange(50.0), np.arange(50) + 0.35])
    assert not periods(x, np.resize([1, -1], 100) + rng.normal(0, 0.02, 100), policy.POLICY)
    x = np.linspace(0, 1, 300)
    peaks = sum(bell(x, centre, 0.01) for centre in (0.15, 0.38, 0.61, 0.84))
    assert not periods(x, peaks + rng.normal(0, 0.02, 300), policy.POLICY)
    decembers = np.arange(120) % 12 == 11
    assert periods(np.arange(120.0), decembers + rng.normal(0, 0.1, 120), policy.POLICY)
