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


def simple_models(train: pd.DataFrame, y, test: pd.DataFrame):
    """The predictions of a Gaussian process, CatBoost, extra trees and partial least squares. Blanks are medians."""
    from catboost import CatBoostRegressor
    from sklearn.cross_decomposition import PLSRegression
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.model_selection import GridSearchCV, KFold

    known, new = one_hot(*(each.fillna(train.median(numeric_only=True)) for each in (train, test)))
    (n_rows, count), is_graded = known.shape, ~np.isin(known, (0, 1)).all(axis=0) & (known.std(axis=0) > 0)
    centre, scale, is_wide = known.mean(axis=0) * is_graded, np.where(is_graded, known.std(axis=0), 1), count > 30
    kernel = ConstantKernel() * Matern(np.sqrt(count) if is_wide else np.ones(count), nu=2.5) + WhiteKernel()
    ranks = range(1, int(min(np.linalg.matrix_rank(known - known.mean(axis=0)), 20, 0.7 * n_rows)) + 1)
    folds = KFold(5, shuffle=True, random_state=0)
    others = [
        CatBoostRegressor(verbose=0, allow_writing_files=False, rsm=0.1 if is_wide else 1, thread_count=1),
        ExtraTreesRegressor(150, random_state=0, max_features=0.3 if is_wide else 1.0),
        GridSearchCV(PLSRegression(), {"n_components": ranks}, cv=folds, scoring="neg_mean_squared_error"),
    ]
    with warnings.catch_warnings(action="ignore"):
        process = GaussianProcessRegressor(kernel, normalize_y=True).fit((known - centre) / scale, y)
        return [process.predict((new - centre) / scale), *(each.fit(known, y).predict(new).ravel() for each in others)]
