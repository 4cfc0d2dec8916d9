"""Targets of two outcomes."""

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from scipy.stats import multivariate_normal, norm
from support import rmse, write_columns

import kernelfit
from kernelfit import InputError
from kernelfit.data.columns import describe
from kernelfit.data.outcomes import Outcomes
from kernelfit.gp.learning import learn, space_for
from kernelfit.gp.spec import ModelSpec
from kernelfit.likelihoods import PassFail
from kernelfit.likelihoods.transform import TargetTransform
from kernelfit.search.pass_fail import as_bounds


def test_the_chance_and_its_variance_match_quadrature():
    mean, variance = TargetTransform("probit").moments(np.array([0.7]), np.array([30.0]))
    first, second = (quad(lambda z, k=k: norm.cdf(z) ** k * norm.pdf(z, 0.7, 30**0.5), -50, 50)[0] for k in (1, 2))
    assert_allclose([mean[0], variance[0]], [first, second - first**2], rtol=1e-7)


def test_the_evidence_and_a_prediction_match_the_exact_orthant_probabilities():
    x, passed, kernel = (
        np.array([0.0, 0.5, 1, 2, 3]),
        np.array([1.0, 1, 0, 1, 0]),
        kernelfit.kernel("gaussian(gamma=0.5)"),
    )

    def orthant(x, passed):
        signs = 2 * passed - 1
        return multivariate_normal(cov=(kernel(x) + np.eye(len(x))) * np.outer(signs, signs), seed=0).cdf(0 * x)

    data = as_bounds(*describe(x), passed)
    fit = learn(space_for(ModelSpec(kernel, PassFail(), mean=0.0).stating(amplitude=1.0), data), data, steps=0)
    assert fit.log_posterior == pytest.approx(np.log(orthant(x, passed)), abs=0.01)
    exact = orthant(np.append(x, 0.2), np.append(passed, 1)) / orthant(x, passed)
    assert fit.solve(data).process.mean(np.array([[0.2]]))[0] == pytest.approx(exact, abs=0.005)


def test_chances_are_close_to_the_truth_and_its_scores_to_those_of_new_rows(rng, tmp_path):
    def table(n_rows):
        X = rng.uniform(-1, 1, (n_rows, 3))
        chances = norm.cdf(2 - 5 * X[:, 0] ** 2 + X[:, 1])
        return X, np.where(rng.random(n_rows) < chances, "合格", "不合格"), chances

    X, y, _ = table(200)
    X[:5, 2] = np.nan
    kernelfit.fit(X, y).save(tmp_path / "model.kfit")
    model, (X, y, chances) = kernelfit.load(tmp_path / "model.kfit"), table(2000)
    assert model.outcomes == ("不合格", "合格") and list(model.importance) == ["x1", "x2", "x3"]
    assert rmse(predicted := model.predict(X), chances) < 0.1
    assert model.cv.log_loss == pytest.approx(-np.log(np.where(y == "合格", predicted, 1 - predicted)).mean(), abs=0.08)
    lower, upper = model.interval(X)
    assert np.mean((lower - 0.01 < chances) & (chances < upper + 0.01)) > 0.85


def test_outcomes_that_no_input_explains_get_their_share_and_no_praise(rng):
    model = kernelfit.fit(rng.random((80, 4)), passed := rng.random(80) < 0.25)
    assert "Do not rely" in model.summary("en")
    assert rmse(model.predict(rng.random((100, 4))), passed.mean()) < 0.12


def test_replicates_in_categories_give_their_shares():
    model = kernelfit.fit({"lot": np.repeat(["a", "b"], 40)}, np.r_[np.arange(40) < 32, np.arange(40) < 10])
    assert_allclose(model.predict({"lot": ["a", "b"]}), [0.8, 0.25], atol=0.04)


def test_a_large_table(rng):
    x = rng.uniform(-3, 3, 1500)
    model = kernelfit.fit(x, rng.random(1500) < norm.cdf(x))
    assert rmse(model.predict(x), norm.cdf(x)) < 0.03


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["pass", "fail"], ("fail", "pass")),
        (["NG", "OK", "未測定", ""], ("NG", "OK")),
        (["○", "×"], ("×", "○")),
        (["+", "-"], ("-", "+")),
        (["gel", "clear"], ("clear", "gel")),
        (["a", "b", "c"], None),
    ],
)
def test_which_outcome_is_counted(labels, expected):
    assert Outcomes.among(labels) == expected


def test_a_named_kernel_keeps_numbers_as_numbers_and_words_take_no_ridge():
    x, y = np.arange(8.0), np.arange(8) > 3
    assert kernelfit.fit(x, y * 1.0, "linear").outcomes is None
    assert kernelfit.fit(x, np.where(y, "yes", "no"), "linear").predict([7])[0] > 0.9
    with pytest.raises(InputError, match="two outcomes"):
        kernelfit.fit(x, np.where(y, "yes", "no"), ridge=0.1)


def test_the_commands(run):
    heat = np.arange(100, 200, 4)
    write_columns("a.csv", heat=heat, 判定=["OK"] * 12 + ["未測定"] + ["NG"] * 12)
    found = run("fit", "a.csv", "--json").json
    assert found["rows"] == 24 and found["cv"]["accuracy"] > 0.9 and found["skipped"][0]["row"] == 14
    assert "Predict" not in openpyxl.load_workbook("a-fit/results.xlsx").sheetnames
    outcome = run("predict", "a-fit/model.kfit", "a.csv", "--json")
    assert_array_equal(np.delete(np.round(outcome.json["mean"]), 12), np.delete(heat < 148, 12))
    assert "is 'OK' and not 'NG'" in outcome.err
