"""Every feature through every setting of the policy, whose thresholds are lowered to meet a small table."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support import rmse

import kernelfit
from kernelfit.search import policy
from kernelfit.solvers import planner

ROWS, NOISE = 240, 0.1
LARGE = {"nested_sites": 50, "search_sites": 80, "learning_sites": (120, 120)}
SETTINGS = {
    "searched in part": {"search_sites": 100},
    "learned in part": LARGE,
    "scored in part": LARGE | {"scored_readings": 150, "period_sites": 100},
    "approximated": LARGE | {"quick_flops": 0, "quick_flops_per_site": 0},
}


def truth(X):
    return 5 + np.sin(5 * X["a"]) + X.get("b", 0) ** 2 + (X.get("lot", "") == "B")


def table(feature, seed):
    """The inputs, the readings, and the options that go with them."""
    rng, options = np.random.default_rng(seed), {}
    X, errors = {"a": rng.random(ROWS)}, rng.normal(0, NOISE, ROWS)
    match feature:
        case "inputs":
            X["b"] = rng.random(ROWS)
        case "categories":
            X["lot"] = rng.choice(["A", "B", "C"], ROWS)
        case "errors":
            options["errors"] = rng.choice([0.3 * NOISE, 1.4 * NOISE], ROWS)
            errors = rng.normal(0, options["errors"])
        case "groups":
            options["groups"] = rng.integers(0, 40, ROWS)
            errors = 0.5 * errors + rng.normal(0, NOISE, 40)[options["groups"]]
        case "replicates":
            X["a"][ROWS // 2 :] = X["a"][: ROWS // 2]
        case "bounds":
            options["bounds"] = (3, 80)
        case "heavy tails":
            options["likelihood"], errors = "student_t", 0.8 * NOISE * rng.standard_t(5, ROWS)
    return X, truth(X) + errors, options


@cache
def fitted(feature, setting):
    X, y, options = table(feature, 0)
    if feature != "heavy tails":
        y[17] *= 10
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(policy, "POLICY", replace(policy.POLICY, **SETTINGS.get(setting, {})))
        return kernelfit.fit(X, y, "matern(nu=2.5)" if feature == "heavy tails" else "auto", **options), X


@pytest.mark.parametrize(
    "feature", ["plain", "inputs", "categories", "errors", "groups", "replicates", "bounds", "heavy tails"]
)
def test_answers_do_not_jump(feature):
    (whole, X), (new, readings, _) = fitted(feature, None), table(feature, 1)
    for setting in SETTINGS:
        model = fitted(feature, setting)[0]
        assert (model.diagnostics.solver in planner.APPROXIMATE) == (setting == "approximated"), setting
        assert model.suspects == whole.suspects == ([] if feature == "heavy tails" else [17]), setting
        assert rmse(model.predict(new), whole.predict(new)) < 0.25 * NOISE, setting
        assert model.cv.rmse == pytest.approx(whole.cv.rmse, rel=0.15), setting
        # The leader of a table may be another kind of model.
        assert model.log_likelihood == pytest.approx(whole.log_likelihood, abs=0.1 * ROWS), setting
        (lower, upper), widths = model.interval(new), np.diff(whole.interval(new), axis=0)
        assert np.mean(upper - lower) == pytest.approx(widths.mean(), rel=0.2), setting
        assert np.mean((lower < readings) & (readings < upper)) > 0.85, setting
        leader, points = model.leader, model.encode(new)
        by_hand = leader.level + leader.kernel(points, model.encode(X)) @ model.coefficients
        if model.diagnostics.mean == "exact":
            assert rmse(by_hand, leader.curve(points)) < 1e-5 * np.sqrt(leader.amplitude), setting


def test_suggestions_take_the_same_way(monkeypatch):
    X, y, _ = table("inputs", 0)
    candidates = table("inputs", 1)[0]
    for changes in ({}, *SETTINGS.values()):
        monkeypatch.setattr(policy, "POLICY", replace(policy.Policy(), **changes))
        assert truth(kernelfit.suggest(X, y, candidates).inputs)[0] > truth(candidates).max() - NOISE


@pytest.mark.parametrize("options", [{"solver": "primal"}, {"solver": "neighbours"}, {"ridge": 0.01}], ids=str)
def test_a_large_table_keeps_what_was_stated(monkeypatch, options):
    X, y, _ = table("inputs", 0)
    monkeypatch.setattr(policy, "POLICY", replace(policy.POLICY, **LARGE))
    model = kernelfit.fit(X, y, **options)
    assert rmse(model.predict(X), truth(X)) < 1.5 * NOISE
    assert model.diagnostics.solver == options.get("solver", "dense")
    assert model.ridge == options.get("ridge", model.ridge)
