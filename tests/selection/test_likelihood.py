from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

import kernelfit
from kernelfit.model.columns import describe
from kernelfit.model.transform import Transform
from kernelfit.selection.learn import Objective, Trial
from kernelfit.selection.priors import Space
from kernelfit.selection.recipe import from_user
from kernelfit.selection.sample import Sample


def prepare(rng, text="matern(nu=2.5) + periodic", errors=False, batches=False, **options):
    X = rng.random((14, 2))[rng.integers(0, 14, 30)]
    columns, points = describe(X)
    stated = rng.uniform(0.05, 0.2, 30) if errors else None
    sample = Sample.gather(points, rng.lognormal(size=30), stated, (X[:, 0] * 4).astype(int) if batches else None)
    space = Space(replace(next(from_user(kernelfit.kernel(text), columns)), **options), columns, sample)
    return Objective(space, sample), space.centre + rng.normal(0, 0.3, len(space.centre)) * space.steps


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"text": "3 * gaussian + polynomial(offset=2)"},
        {"warped": True, "varying_noise": True, "transform": Transform("log")},
        {"errors": True, "batches": True},
        {"ridge": 0.3},
    ],
)
def test_the_gradient_matches_finite_differences(rng, options):
    objective, vector = prepare(rng, **options)
    expected = [(objective(vector + h).value - objective(vector - h).value) / 2e-6 for h in 1e-6 * np.eye(len(vector))]
    assert_allclose(objective(vector).gradient, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("batches", [False, True])
def test_gathered_replicates_give_the_likelihood_and_folds_of_all_the_readings(rng, batches):
    objective, vector = prepare(rng, batches=batches)
    trial = Trial(objective.space, objective.likelihood, vector, 0.0, objective(vector).amplitude)
    member, sample = trial.member(), trial.sample
    sites, units, noise = sample.site_of, sample.units[sample.site_of], member.noise
    shared = noise.specimen * (sites[:, None] == sites) + noise.batch * (units[:, None] == units)
    # A very wide prior on the constant stands for the flat one.
    wide = 1e6
    covariance = member.amplitude * (member.kernel(sample.sites[sites]) + shared + noise.reading * np.eye(30)) + wide
    expected = multivariate_normal(cov=covariance, allow_singular=False).logpdf(sample.measured)
    stated = trial.likelihood.state(trial.space.settings(vector))
    found = trial.likelihood.estimate(stated, member.posterior.evidence()).log_likelihood
    assert found == pytest.approx(expected + np.log(2 * np.pi * wide) / 2, abs=1e-3)
    for row in range(30):
        rest = units != units[row]
        weights = np.linalg.solve(covariance[np.ix_(rest, rest)], covariance[rest, row])
        assert trial.held_out.mean[row] == pytest.approx(weights @ sample.measured[rest], abs=1e-3)
        variance = covariance[row, row] - weights @ covariance[rest, row]
        assert trial.held_out.variance[row] == pytest.approx(variance, rel=1e-3)
