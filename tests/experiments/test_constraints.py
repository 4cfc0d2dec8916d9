"""Where suggestions may lie."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import write_columns

import kernelfit
from kernelfit import InputError
from kernelfit.experiments import constraints
from kernelfit.experiments.space import Factor, Space
from kernelfit.report.space_table import SPACE_COLUMNS, space_from_rows, space_rows


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("HARDENER / resin <= 0.4", lambda r, h, t: r > 0 and h / r <= 0.4),
        (
            "20 < 100 * hardener / (Resin(g) + hardener) <= 45",
            lambda r, h, t: r + h > 0 and 20 < 100 * h / (r + h) <= 45,
        ),
        ("hardener / resin * 2 + 1 >= 温度 / resin", lambda r, h, t: r > 0 and (2 * h + r) >= t),
        ("温度 (°C) - resin / 2 ≦ 1", lambda r, h, t: t - r / 2 <= 1),
    ],
)
def test_ratios_and_loose_names(text, holds):
    points = np.indices((8, 8, 8)).reshape(3, -1).T - 1.0
    found = constraints.all_hold(constraints.parse(text, ["Resin (g)", "Hardener [g]", "温度 (℃)"]), points)
    assert found.tolist() == [holds(*point) for point in points]


def test_letter_case_decides_where_it_must():
    assert constraints.parse("CO - Co <= 1", ["Co", "CO"])[0].weights.tolist() == [-1, 1]
    with pytest.raises(InputError, match="in these names"):
        constraints.parse("time <= 1", ["time (min)", "time (h)"])


@pytest.mark.parametrize(
    ("stated", "first"),
    [((82, 177, 5), [85, 90]), ((25, 125, 50), [25, 75]), ((0.5, 30.5, 1), [0.5, 1.5]), ((0.1234, 5), [0.124, 0.125])],
)
def test_steps_fall_on_round_values(stated, first):
    assert Factor.of("x", stated).values(np.arange(2)).tolist() == first


def test_a_range_over_decades_is_designed_and_searched_on_a_log_scale():
    space = {"dose": (1e-4, 10), "heat": (1, 100)}
    table = pd.DataFrame(kernelfit.suggest(None, None, space=space, n=8).inputs)
    assert np.histogram(np.log10(table.dose), [-4, -2.5, -1, 1.01])[0].min() >= 2 and (table.heat > 20).mean() > 0.5
    for _ in range(6):
        y = -((np.log10(table.dose) + 2.7) ** 2) + table.heat / 100
        table = pd.concat([table, kernelfit.suggest(table, y, space=space).inputs], ignore_index=True)
    assert np.abs(np.log10(table.dose) + 2.7).min() < 0.1
    assert all(float(f"{dose:.2g}") == dose for dose in table.dose)


def test_a_drafted_space_is_the_same_once_it_is_read_back(rng):
    drafted = Space.drafted({"log": 10 ** rng.uniform(-3, 1, 12), "even": np.r_[0.0002, rng.random(11).round(4)]})
    again = space_from_rows([dict(zip(SPACE_COLUMNS, row, strict=True)) for row in space_rows(drafted)])
    assert again == drafted and [factor.is_log for factor in again.factors] == [True, False]


@pytest.mark.parametrize("seed", range(6))
def test_no_violation_or_repeat_with_few_ingredients_and_a_shared_setting(seed):
    generator, parts, most = np.random.default_rng(seed), list("abcdef"), 2 + seed % 2
    space = dict.fromkeys(parts, (0, 100, [5, 1, 0.5][seed % 3])) | {"heat": (80, 200, 5), "dose": (0.01, 100)}
    rules = [f"{' + '.join(parts)} {'=' if seed < 4 else '<='} 100", "dose / heat <= 0.1"]
    table = y = None
    for _ in range(2):
        picks = kernelfit.suggest(table, y, space=space, constraints=rules, at_most=(most, parts), same="HEAT", n=6)
        table = pd.concat([table, new := pd.DataFrame(picks.inputs)])
        y = table.c - table.f + generator.normal(0, 5, len(table))
        assert new.heat.nunique() == 1
    totals = table[parts].sum(axis=1)
    assert ((totals == 100) if seed < 4 else (totals <= 100)).all() and (table.dose <= 0.1 * table.heat).all()
    assert (table[parts] > 0).sum(axis=1).max() <= most and (table[parts] > 0).any().sum() >= 5
    assert not table.duplicated().any()


def test_the_best_two_of_six_ingredients_are_found(rng):
    X = rng.random((20, 6)).round(1)
    pick = kernelfit.suggest(
        X,
        X @ [1, 5, 2, -1, 4, 0],
        at_most=(2, [f"x{j}" for j in range(1, 7)]),
        space={f"x{j}": (0, 1, 0.01) for j in range(1, 7)},
    )
    assert_array_equal(pick.inputs, [[0, 1, 0, 0, 1, 0]])


def test_among_candidates(run):
    write_columns("a.csv", a=[0, 1, 2, 3, 1], b=[1, 0, 2, 0, 3], heat=[10, 20, 30, 20, 10], y=[1, 2.1, 5, 4, 3.9])
    write_columns("c.csv", a=[3, 3, 0, 2, 0, 1], b=[3, 0, 3, 0, 2, 1], heat=[30, 30, 20, 10, 10, 10])
    found = run(
        "suggest",
        "a.csv",
        "--maximize",
        "y",
        "--candidates",
        "c.csv",
        "--at-most",
        1,
        "a",
        "b",
        "--same",
        "heat",
        "-n",
        2,
        "--json",
    )
    assert sorted(each["candidate_row"] for each in found.json["suggestions"]) == [5, 6]


def test_a_shared_setting_that_leaves_too_few_recipes_is_passed_over():
    X, space = {"heat": [0, 0, 1, 1, 2, 2], "time": [0, 3, 0, 2, 0, 1]}, {"heat": (0, 3, 1), "time": (0, 6, 1)}
    picks = kernelfit.suggest(
        X,
        np.array(X["heat"]) + 0.01 * np.array(X["time"]),
        space=space,
        constraints="2 * heat + time <= 6",
        same="heat",
        n=3,
    )
    assert set(picks.inputs["heat"]) == {1}


def test_a_mixture_stays_beside_an_equality_of_the_users(rng):
    parts = np.round(100 * rng.dirichlet([3, 3, 3], 12))
    parts[:, 2] = 100 - parts[:, :2].sum(axis=1)
    picks = kernelfit.suggest(parts, parts[:, 0], constraints="x1 = x2", n=2).inputs
    assert (picks.sum(axis=1) == 100).all() and (picks[:, 0] == picks[:, 1]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"constraints": "a + b = 12"}, r"'a' goes from 0 by 5, 'b' goes from 5 by 5\. .* miss by -2 or \+3"),
        ({"at_most": (1, ["b", "c"])}, "never zero: b, c"),
        ({"at_most": (1, ["a", "c"]), "constraints": "a >= 5"}, "'a >= 5' and at most 1 of a, c"),
        ({"at_most": (1, ["a", "d"])}, "no input 'd'"),
        ({"at_most": 2}, "how many of which"),
        ({"same": ["a", "b"], "n": 3}, "more than 2"),
    ],
)
def test_the_reason_is_given(arguments, message):
    with pytest.raises(InputError, match=message):
        kernelfit.suggest(None, None, space={"a": (0, 20, 5), "b": (5, 20, 5), "c": (1, 2, 1)}, **arguments)


def test_a_new_ingredient_of_a_mixture_is_asked_about():
    X = {"a (%)": [20, 50, 70, 40], "b (%)": [80, 50, 30, 60], "c (%)": [0] * 4}
    space = dict.fromkeys("abc", (0, 100, 5))
    with pytest.raises(InputError, match="part of that total"):
        kernelfit.suggest(X, [1, 2, 4, 3], space=space)
    assert sum(kernelfit.suggest(X, [1, 2, 4, 3], space=space, constraints="a + b + c = 100").inputs.values()) == 100


def test_recipes_that_gather_at_a_limit_are_no_mixture():
    X, space = {"a": [20, 50, 70, 40], "b": [80, 50, 30, 60]}, dict.fromkeys("ab", (0, 100, 5))
    picks = kernelfit.suggest(X, [1, 2, 4, 3], space=space, constraints="a + b <= 100", method="explore")
    assert sum(picks.inputs.values()) < 100


@pytest.mark.parametrize("rule", ["3 * x1 + 2 * x2 + x3 <= 220", "x1 / (x1 + x2 + x3) <= 0.4"])
def test_a_mixture_stays_beside_a_limit_on_its_cost_or_on_a_share(rng, rule):
    parts = np.round(100 * rng.dirichlet([3, 3, 3], 12))
    parts[:, 2] = 100 - parts[:, :2].sum(axis=1)
    assert (kernelfit.suggest(parts, parts[:, 0], constraints=rule, n=3).inputs.sum(axis=1) == 100).all()
