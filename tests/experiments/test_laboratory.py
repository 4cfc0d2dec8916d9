"""Campaigns with failed runs, doubtful readings and little to go by."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import write_columns

import kernelfit
from kernelfit import InputError
from kernelfit.experiments.goals import Goal
from kernelfit.experiments.results import read_results

GRID = np.linspace(0, 1, 101)


def read(*cells, goal="max"):
    numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in cells], dtype=float)
    texts = np.array([cell if isinstance(cell, str) else "" for cell in cells])
    return read_results("y", numbers, texts, Goal.of(goal), lambda row: f"B{row + 2}")


@pytest.mark.parametrize(
    "cell", ["failed", "gelled", "失敗", "ゲル化", "NG", "×", "測定不能", 9999, -999, -99, 999.9, 9.9e37]
)
def test_failures(cell):
    found = read(12, 40, 31, 25, cell)
    assert found.failed.tolist() == [False] * 4 + [True] and np.isnan(found.values[4])


@pytest.mark.parametrize("cell", ["", "-", "n/a", "Not measured", "pending", "TBD", "未測定", "測定中", "#DIV/0!"])
def test_pending(cell):
    found = read(12, 40, 31, cell)
    assert not found.failed.any() and np.isnan(found.values[3])


@pytest.mark.parametrize("cells", [(1200, 850, 999), (3, 5, 99), (2, 3, 99.9), (1e3, 1e5, 1e9, 1e15)])
def test_real_values_are_no_codes(cells):
    assert_array_equal(read(*cells).values, cells)


@pytest.mark.parametrize("cell", ["47.5 (cracked)", "47.5割れ", "n.d.", "runout", "同上", "OK"])
def test_unclear_cells_are_named(run, cell):
    write_columns("a.csv", x=range(6), y=np.array([1, 2, cell, 4, 3, 2], dtype=object))
    outcome = run("suggest", "a.csv", "--maximize", "y")
    assert outcome.status == 2 and f"B4 holds '{cell}'" in outcome.err


def test_a_column_of_mostly_failures_is_still_one_of_numbers(run):
    write_columns("a.csv", x=range(0, 70, 10), y=[5, "<2", "failed", "gelled", "cracked", "失敗", ""])
    found = run("suggest", "a.csv", "--maximize", "y", "--json").json
    assert (found["failed"], found["pending"], found["best_row"]) == ([4, 5, 6, 7], [8], 2)
    assert found["suggestions"][0]["inputs"]["x"] < 20


def test_suggestions_keep_away_from_failures_however_they_are_given(rng):
    def result(X):
        return np.where(X[:, 0] > 0.7, np.nan, 10 * X[:, 0] - 8 * (X[:, 1] - 0.4) ** 2)

    X = rng.random((14, 2)).round(2)
    words = [value if np.isfinite(value) else "gelled" for value in result(X).tolist()]
    ways = {"y": words}, {"y": np.nan_to_num(result(X), nan=-999)}, {"y": result(X), "failed": np.isnan(result(X))}
    first, *others = (kernelfit.suggest(X, n=2, **each) for each in ways)
    assert all(np.array_equal(first.inputs, each.inputs) for each in others) and (first.chance <= first.success).all()
    for _ in range(5):
        X = np.vstack([X, kernelfit.suggest(X, result(X), n=2, failed=np.isnan(result(X))).inputs])
    assert np.isnan(result(X[14:])).mean() <= 0.4 and np.nanmax(result(X)) > 6.5


@pytest.mark.parametrize("y", [["failed"] * 6, [3.0] * 6])
def test_with_nothing_to_learn_from_it_looks_elsewhere(y):
    assert kernelfit.suggest(GRID[:30:5], y, GRID).inputs[0] > 0.9


@pytest.mark.parametrize(("words", "goal"), [(("OK", "NG"), "max"), (("clear", "cloudy"), "Clear"), ((0, 1), "min")])
def test_an_outcome_as_the_goal_and_as_a_limit(words, goal):
    x = GRID[::5]
    state = np.where(np.abs(x - 0.35) < 0.22, *words)
    alone = kernelfit.suggest(x, state, GRID, goal)
    assert abs(alone.inputs[0] - 0.35) < 0.1 and alone.mean[0] == pytest.approx(alone.chance[0]) and alone.mean[0] > 0.8
    both = kernelfit.suggest(x, {"strength": x, "state": state}, GRID, {"strength": "max", "state": goal})
    assert 0.5 < both.inputs[0] < 0.6 and both.best == 11


def test_a_misspelt_outcome_is_refused():
    with pytest.raises(InputError, match="Did you mean 'clear'"):
        kernelfit.suggest([1, 2, 3], ["clear", "cloudy", "clear"], goal="cleer")


def test_a_best_reading_in_doubt_is_repeated_and_set_aside_only_if_the_repeat_denies_it():
    x, y = GRID[::5], 5 - (GRID[::5] - 0.3) ** 2 + 0.002 * np.cos(np.arange(21) ** 2)
    slipped = np.where(np.arange(21) == 16, 10 * y, y)
    picks = kernelfit.suggest(x, slipped, GRID, n=3)
    assert picks.inputs[0] == 0.8 and np.abs(picks.inputs - 0.8).max() < 0.2 and "repeats it" in picks.notes[0]
    for again in (np.nan, slipped[16] + 0.1):
        picks = kernelfit.suggest(np.append(x, 0.8), np.append(slipped, again), GRID)
        assert 0 < abs(picks.inputs[0] - 0.8) < 0.1
    picks = kernelfit.suggest(np.append(x, 0.8), np.append(slipped, y[16]), GRID)
    assert abs(picks.inputs[0] - 0.3) < 0.1 and "did not bear out" in picks.notes[0] and picks.best == 6


@pytest.mark.parametrize("sign", [1, -1])
def test_mostly_zeros_climb_from_the_one_success(rng, sign):
    def truth(X):
        return np.maximum(0, 60 - 1200 * np.square(X - [0.35, 0.6]).sum(axis=1)).round(1)

    X = rng.random((40, 2)).round(2)
    X = np.vstack([X[truth(X) == 0][:12], [0.5, 0.7]])
    for _ in range(3):
        X = np.vstack([X, kernelfit.suggest(X, sign * truth(X), goal="max" if sign > 0 else "min", n=4).inputs])
    assert truth(X).max() > 55


def test_the_expected_gain_is_what_is_left_and_a_finished_campaign_says_so(rng):
    def truth(x):
        return 10 - 40 * (x - 0.5) ** 2

    x = np.array([0, 0.1, 0.2, 0.3, 0.7, 0.8, 0.9, 1])
    early = kernelfit.suggest(x, truth(x), GRID)
    assert early.expected_gain == pytest.approx(10 - truth(0.3), rel=0.2) and not early.is_exhausted
    x = np.r_[x, 0.5, 0.47, 0.52, 0.45, 0.55, 0.49]
    late = kernelfit.suggest(x, truth(x) + rng.normal(0, 0.01, 14), GRID)
    assert late.is_exhausted and late.best in (8, 13) and "unlikely to pay" in late.notes[-1]


def test_the_figure_marks_failures_and_broken_limits():
    from kernelfit.experiments.campaign import Campaign, Settings
    from kernelfit.experiments.plan import plan
    from kernelfit.report.campaign_figure import figure
    from kernelfit.words import Words

    x, goals = GRID[::10], {"a": Goal("max"), "b": Goal("min"), "c": Goal.of((None, 0.55))}
    results = {"a": read(*x[:-1], "failed"), "b": read(*x**2), "c": read(*x)}
    drawn = figure(plan(Campaign.of({"x": x}, results, goals, np.arange(11)), {"x": GRID}, Settings()), Words())
    lines = pd.Series({line.get_label(): line for axes in drawn.axes for line in axes.lines})
    assert_array_equal(lines["Breaks a limit"].get_ydata(), x[6:] ** 2)
    assert_array_equal(lines["Failed"].get_ydata(), [1.0])


def test_a_run_that_may_not_be_made_again_sets_no_bar():
    x = GRID[::8]
    picks = kernelfit.suggest(x, np.sin(2 * x), GRID, constraints="x <= 0.45")
    assert picks.inputs[0] == 0.45 and picks.best == 5 and picks.chance[0] > 0.9 and not picks.is_exhausted


def test_results_over_decades_are_not_finished_while_the_best_may_be_halved():
    x = np.r_[0:0.35:0.05, 0.7:1.01:0.05]
    assert not kernelfit.suggest(
        x[np.argsort(np.abs(x - 0.5))], np.sort(10 * np.exp(50 * (x - 0.5) ** 2)), GRID, "min"
    ).is_exhausted


def test_a_limit_out_of_reach_is_said_to_be_and_approached(rng):
    x = np.r_[0, 0.3:0.75:0.05, 1]
    picks = kernelfit.suggest(x, 50 - 40 * (x - 0.52) ** 2 + rng.normal(0, 0.1, len(x)), GRID, (60, None))
    assert abs(picks.inputs[0] - 0.52) < 0.1 and "out of reach" in picks.notes[-1]


def test_a_lone_success_is_believed_and_nothing_beats_zero_defects(rng):
    X, y = rng.random((14, 2)).round(2), 4.0 * (np.arange(14) == 3)
    picks = kernelfit.suggest(X, y)
    assert_array_equal(picks.inputs[0], X[3])
    assert picks.mean[0] == pytest.approx(4, abs=0.4)
    assert kernelfit.suggest(X, np.maximum(20 * X[:, 0] - 8, 0).round(), goal="min").chance[0] == 0


def test_all_usual_words_for_a_pass_are_one_outcome():
    words = ["合格", "ok", "○", "〇", "不合格", "NG"]
    assert_array_equal(read(*words, goal="pass").values, [1, 1, 1, 1, 0, 0])
    assert_array_equal(kernelfit.fit(np.arange(6.0), words).measured, [1, 1, 1, 1, 0, 0])
