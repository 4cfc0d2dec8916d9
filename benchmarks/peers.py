"""The models that an expert would build with other tools."""

import warnings

import numpy as np
import pandas as pd
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel


def one_hot(train: pd.DataFrame, test: pd.DataFrame):
    both = pd.get_dummies(pd.concat([train, test])).to_numpy(float)
    return both[: len(train)], both[len(train) :]


def careful(train, y, test, restarts=0):
    """Scaled inputs, one-hot categories, normalize_y, constant × Matérn 5/2 for each input + white noise."""
    X, new = one_hot(train, test)
    centre, scale = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    kernel = ConstantKernel() * Matern(np.ones(X.shape[1]), nu=2.5) + WhiteKernel(0.1, (1e-8, 1e2))
    with warnings.catch_warnings(action="ignore"):
        model = GaussianProcessRegressor(kernel, normalize_y=True, n_restarts_optimizer=restarts, random_state=0)
        return model.fit((X - centre) / scale, y).predict((new - centre) / scale, return_std=True)


def single_task_gp(X, y, bounds=None):
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.transforms import Normalize
    from gpytorch.mlls import ExactMarginalLogLikelihood

    normalise = Normalize(X.shape[1], bounds=None if bounds is None else torch.tensor(bounds))
    model = SingleTaskGP(torch.tensor(X), torch.tensor(y)[:, None], input_transform=normalise)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def botorch(train, y, test):
    import torch

    X, new = one_hot(train, test)
    torch.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):
        posterior = single_task_gp(X, y).posterior(torch.tensor(new), observation_noise=True)
    return posterior.mean.detach().numpy()[:, 0], posterior.variance.detach().sqrt().numpy()[:, 0]


def gpytorch_likelihood(X, y, scales, ridge):
    """A function that works out the exact log likelihood of a Gaussian kernel, with its gradient."""
    import gpytorch
    import torch

    kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=len(scales))).double()
    kernel.outputscale, kernel.base_kernel.lengthscale = 1.0, torch.tensor(scales)
    inputs, targets = torch.tensor(X), torch.tensor(y)

    def evaluate():
        with gpytorch.settings.max_cholesky_size(len(y)):
            prior = gpytorch.distributions.MultivariateNormal(0 * targets, kernel(inputs).add_jitter(ridge))
            (value := prior.log_prob(targets)).backward()
        return value.item()

    return evaluate
