import itertools

import mpmath
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from support import write_columns

import kernelfit
from kernelfit import InputError
from kernelfit.experiments.acquisition import Marginal, Standing, log_improvement
from kernelfit.experiments.goals import Goal
from kernelfit.experiments.space import Space

GRID = np.linspace(0, 1, 101)
X = GRID[[0, 12, 25, 40, 52, 66, 80, 91, 100]]


def test_log_improvement_is_exact_far_from_the_best():
    z = [-1e7, -2e4, -3000, -40, -1.01, -1, 0, 3, 50]
    with mpmath.workdps(60):
        expected = [float(mpmath.log(mpmath.npdf(each) + each * mpmath.ncdf(each))) for each in z]
    assert_allclose(log_improvement(np.array(z, dtype=float)), expected, rtol=1e-12)


def test_gains_match_simulation(rng):
    goals = [Goal.of("max"), Goal.of(0.3), Goal.of((None, 1.0))]
    results = np.array([[1.0, 1.3, 0], [0.2, 0.6, 0], [0.0, 2.0, 0], [9.0, 0.3, 5]])
    marginals = [Marginal(goal, np.array([0.5]), np.array([0.6])) for goal in goals]
    a, b, c = rng.normal(0.5, 0.6, (3, 400_000))
    # The two feasible leaders are (1, -1) and (0.2, -0.3), and the floor lies a tenth of each range below them.
    across, up = (a + 0.7).clip(0), (1.17 - abs(b - 0.3)).clip(0)
    covered = across.clip(0, 1.7) * up.clip(0, 0.17) + across.clip(0, 0.9) * (up - 0.17).clip(0, 0.7)
    standing, gain = Standing(goals, results), (across * up - covered) * (c < 1)
    assert np.exp(standing.log_gain(marginals)) == pytest.approx(gain.mean(), rel=0.01)
    assert np.exp(standing.log_gain(marginals, as_chance=True)) == pytest.approx((gain > 1e-12).mean(), rel=0.01)


@pytest.mark.parametrize("method", ["ei", "ucb", "probability"])
@pytest.mark.parametrize(
    ("goal", "sign", "expected"), [("max", -1, 0.33), ("min", 1, 0.33), (0.16, 1, 0.73), ((0.15, 0.17), 1, 0.73)]
)
def test_each_goal_and_method_goes_to_the_right_place(method, goal, sign, expected):
    picks = kernelfit.suggest(X, sign * (X - 0.33) ** 2, GRID, goal, method=method)
    assert (
        picks.inputs[0]
        == GRID[picks.index[0]]
        == pytest.approx(expected, abs=0.065 if method == "probability" else 0.05)
    )
    assert picks.lower[0] - 1e-3 < sign * (picks.inputs[0] - 0.33) ** 2 < picks.upper[0] + 1e-3


def test_exploring_goes_to_the_gap():
    assert kernelfit.suggest(X / 2, np.sin(9 * X), GRID, method="explore").inputs[0] > 0.8


def test_a_limit_on_another_column_holds_the_search_back():
    y = pd.DataFrame({"strength": X, "viscosity": 500 * X})
    picks = kernelfit.suggest(X, y, GRID, {"strength": "max", "viscosity": (None, 300)})
    assert 0.52 < picks.inputs[0] <= 0.6 and picks.mean.shape == (1, 2) and picks.chance[0] > 0.4


def test_several_goals_fill_the_front():
    picks = kernelfit.suggest(X, np.column_stack([(X - 0.2) ** 2, (X - 0.7) ** 2]), GRID, "min", n=4)
    assert picks.inputs.min() >= 0.15 and picks.inputs.max() <= 0.75 and np.ptp(picks.inputs) > 0.2


def test_a_batch_is_diverse_new_and_repeatable(rng):
    inputs = rng.random((20, 2)).round(2)
    y = -np.square(inputs - 0.4).sum(axis=1) + rng.normal(0, 0.03, 20)
    first, again = (kernelfit.suggest(inputs, y, n=5).inputs for _ in range(2))
    assert_array_equal(first, again)
    assert pdist(first).min() > 0.04
    later = kernelfit.suggest(np.vstack([inputs, first]), np.append(y, [np.nan] * 5), n=3).inputs
    assert pdist(np.vstack([first, later])).min() > 0.02


def test_a_loop_finds_the_optimum_of_a_mixed_space():
    space = {"heat": (20, 120, 1), "solvent": ["water", "ethanol", "oil"], "passes": (1, 6, 1), "bar": 2}

    def strength(table):
        return (table.solvent == "oil") - ((table.heat - 83) / 40) ** 2 - ((table.passes - 4) / 4) ** 2

    table = pd.DataFrame(kernelfit.suggest(None, None, space=space, n=6).inputs)
    assert table.solvent.nunique() == 3 and np.ptp(table.heat) > 70
    for _ in range(10):
        table = pd.concat([table, kernelfit.suggest(table, strength(table), space=space).inputs], ignore_index=True)
    assert strength(table).max() > 0.99 and not table.duplicated().any()


def test_no_violation_and_no_repeat_over_random_spaces(rng):
    for trial in range(25):
        count, step = rng.integers(3, 8), [0.1, 0.05, 0.01, 0.001][trial % 4]
        names = [f"part {j} (g)" for j in range(count)]
        space = {name: (0.0, 1.0, step * (2 if j == 2 and trial % 3 == 0 else 1)) for j, name in enumerate(names)}
        space |= {"温度": (25, 180, 5), "lot": ["a", "b"]}
        weights = rng.integers(1, 5, 2)
        rules = [" + ".join(names) + " = 1", f"{weights[0]} * {names[0]} + 温度 / 100 < {weights[1]}"]
        rules += [f"{names[0]} = 2 * {names[1]}"] * (trial % 5 == 0)
        table = pd.DataFrame(kernelfit.suggest(None, None, space=space, constraints=rules, n=6, seed=trial).inputs)
        y = table[names[0]] + table["温度"] / 50 + rng.normal(0, 0.01, 6)
        table = pd.concat([table, kernelfit.suggest(table, y, space=space, constraints=rules, n=2, seed=trial).inputs])
        units = (table[names].to_numpy() * 1000).round()
        assert not table.duplicated().any()
        assert_array_equal(units / 1000, table[names])
        assert (
            (units.sum(axis=1) == 1000).all()
            and units.min() >= 0
            and not (units % [round(space[n][2] * 1000) for n in names]).any()
        )
        assert (weights[0] * units[:, 0] + 10 * table["温度"] < 1000 * weights[1]).all() and table["温度"].isin(
            range(25, 181, 5)
        ).all()
        assert trial % 5 or (units[:, 0] == 2 * units[:, 1]).all()


def test_a_space_is_drafted_with_the_datas_precision_and_mixture(rng):
    parts = rng.dirichlet(np.ones(3), 12).round(2)
    drafted = Space.drafted(
        {
            "a": parts[:, 0],
            "heat": np.arange(12) * 15.0 + 20,
            "b": parts[:, 1],
            "c": parts[:, 2],
            "n": np.arange(12.0) % 3,
        }
    )
    assert drafted.constraints == ("a + b + c = 1",)
    assert [factor.step for factor in drafted.factors] == [0.01, 5, 0.01, 0.01, 1]
    assert Space.drafted(dict(zip("abc", rng.random((3, 12)).round(2), strict=True))).constraints == ()


def test_a_small_space_runs_out_unless_replicates_are_allowed():
    inputs = np.array(list(itertools.product([0, 1], [0, 1, 2])))
    assert kernelfit.suggest(inputs[:5], np.arange(5)).inputs.tolist() == [[1, 2]]
    with pytest.raises(InputError, match="only 1 recipes"):
        kernelfit.suggest(inputs[:5], np.arange(5), n=2)
    assert len(kernelfit.suggest(inputs, np.arange(6), n=2, replicates=True).inputs) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"constraints": ["a + b >= 9", "b <= 5", "a <= 2", "b >= 1"]},
            r"ranges given satisfies 'a \+ b >= 9' and 'a <= 2'\.",
        ),
        ({"constraints": ["a + b = 4.5"]}, "at the steps given"),
        ({"constraints": ["a * b <= 3"]}, "linear one"),
        ({"constraints": ["c <= 3"]}, "in these names: a, b"),
        ({"candidates": {"a": [1, 2]}}, "column in candidates named 'b'"),
        ({"candidates": {"a": [1, 3], "b": [5, 3]}, "n": 2}, "only 1 of the 2 candidates"),
        ({"y": list("pqrs")}, "needs numbers"),
        ({"goal": "best"}, "not a goal"),
        ({"space": {"a": (5, 1), "b": (0, 1)}}, "low end first"),
        ({"X": None, "y": None}, "no data to take ranges from"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        kernelfit.suggest(**{"X": {"a": [1, 2, 4, 5], "b": [5, 1, 4, 2]}, "y": [1, 3, 2, 5], **arguments})


def test_the_workbook_comes_back_in_the_users_columns_and_filled_results_are_safe(run, folder):
    write_columns(
        "runs.csv",
        試料=[f"s{i}" for i in range(9)],
        収率=[*(-((X[:8] - 0.4) ** 2)).round(4), "未測定"],
        温度=100 * X.round(2),
    )
    before = (folder / "runs.csv").read_bytes()
    outcome = run("suggest", "runs.csv", "--maximize", "収率", "-n", 2, "--json")
    book = openpyxl.load_workbook("runs-next.xlsx")
    rows = list(book["Data"].values)
    assert rows[0] == ("試料", "収率", "温度") and rows[9][1] == "未測定" and "own ranges" in outcome.err
    assert rows[10:] == [(None, None, each["inputs"]["温度"]) for each in outcome.json["suggestions"]]
    book["Data"]["B11"] = 0.0
    book.save("runs-next.xlsx")
    assert "would be overwritten" in run("suggest", "runs.csv", "--maximize", "収率").err
    assert run("suggest", "runs-next.xlsx", "--maximize", "収率").status == 0
    assert (folder / "runs-next2.png").exists() and (folder / "runs.csv").read_bytes() == before


def test_candidates_several_goals_and_an_edited_space(run, folder):
    write_columns("runs.csv", x=X, kind=list("ababababa"), cost=X**2, gain=X, ph=3 + 6 * X)
    write_columns("list.csv", note=["n"] * 101, kind=["a"] * 101, x=GRID)
    goals = ["--minimize", "cost", "--maximize", "gain", "--limit", "ph<6"]
    (pick,) = run("suggest", "runs.csv", *goals, "--candidates", "list.csv", "--json").json["suggestions"]
    assert pick["inputs"]["x"] == GRID[pick["candidate_row"] - 2] <= 0.5
    assert run("space", "runs.csv", "--y", "cost", "--y", "gain", "--y", "ph").out.splitlines()[1:] == [
        "x,0,1,0.01,",
        "kind,,,,a | b",
    ]
    (folder / "space.csv").write_text(
        "名前,下限,上限,刻み,選択肢\nx,0,2,0.25,\nkind,,,,c\nx ≧ 1.2,,,,\n", encoding="utf-8"
    )
    assert run("suggest", "runs.csv", "--target", "ph=12", "--space", "space.csv", "--json").json["suggestions"][0][
        "inputs"
    ] in [{"x": x, "kind": "c"} for x in (1.25, 1.5, 1.75, 2)]
    assert "Pareto front" in run("suggest", "runs.csv", *goals, "--out", "both.xlsx").out
    assert '--target "kind=a"' in run("suggest", "runs.csv", "--maximize", "kind").err
