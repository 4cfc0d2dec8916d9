"""Kernel matrices, dense fits and prediction, beside scikit-learn and GPy."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import peers
import xlsxwriter
from harness import agree, extra_memory, fastest, in_fresh_process, main, row, speed_row, timed
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV

import kernelfit
import kernelfit.sklearn
from kernelfit import engines
from kernelfit.kernels import Gaussian, Matern
from kernelfit.sklearn import KernelRidgeCV
from kernelfit.solvers.dense import likelihood_terms
from kernelfit.solvers.interface import Problem

RIDGE = 0.01
PLAIN_SCRIPT = """
import sys, pandas as pd, numpy as np, matplotlib.pyplot as plt
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
table = pd.read_excel(sys.argv[1])
x, y = table.iloc[:, :1].to_numpy(), table.iloc[:, 1].to_numpy()
model = GaussianProcessRegressor(ConstantKernel() * Matern(nu=2.5) + WhiteKernel(), normalize_y=True).fit(x, y)
grid = np.linspace(x.min(), x.max(), 400)
mean, sd = model.predict(grid[:, None], return_std=True)
plt.plot(x, y, "o", grid, mean)
plt.fill_between(grid, mean - 2 * sd, mean + 2 * sd, alpha=0.3)
plt.savefig("plain.png", dpi=200)
"""


def data(n_rows, n_inputs=8, seed=0):
    generator = np.random.default_rng(seed)
    X = generator.random((n_rows, n_inputs))
    return X, np.sin(3 * X).sum(axis=1) / np.sqrt(n_inputs) + generator.normal(0, 0.1, n_rows)


def matrices():
    import gpytorch
    import torch
    from himalaya import kernel_ridge

    X, _ = data(8000)

    def by_torch(kernel):
        kernel = kernel.double().initialize(lengthscale=1.0)
        return torch.no_grad()(lambda: kernel(torch.from_numpy(X)).to_dense().numpy())

    gaussian = {
        "scikit-learn": lambda: rbf_kernel(X, gamma=0.5),
        "himalaya": lambda: kernel_ridge.rbf_kernel(X, gamma=0.5),
        "GPyTorch": by_torch(gpytorch.kernels.RBFKernel()),
    }
    matern = {"scikit-learn": lambda: kernels.Matern(nu=2.5)(X), "GPyTorch": by_torch(gpytorch.kernels.MaternKernel())}
    cases = [
        ("Gaussian", Gaussian(), gaussian, 5),
        ("Matérn 2.5", Matern(nu=2.5), matern, 10),
        ("Matérn 1.2", Matern(nu=1.2), {"scikit-learn": lambda: kernels.Matern(nu=1.2)(X)}, 50),
    ]
    for name, kernel, rivals, wanted in cases:
        ours, matrix = timed(partial(kernel, X), 5)
        peer, theirs = fastest(rivals, partial(agree, matrix, tolerance=1e-10))
        speed_row(f"{name} matrix, 8,000²", peer, wanted, ours, theirs)


def fit_and_predict(n_rows, n_inputs, remark="", repeats=3):
    from himalaya import kernel_ridge

    (X, y), (new, _) = data(n_rows, n_inputs), data(5 * n_rows, n_inputs, seed=1)
    gamma, size = 4 / n_inputs, f"{n_rows:,} rows × {n_inputs}{remark}"
    # Of himalaya's solvers, this is the quickest that gives the same coefficients.
    solver = {"solver": "conjugate_gradient", "solver_params": {"tol": 1e-9, "max_iter": 5000}}
    rivals = {
        "`KernelRidge`": KernelRidge(RIDGE, kernel="rbf", gamma=gamma),
        "himalaya": kernel_ridge.KernelRidge(RIDGE, "rbf", {"gamma": gamma}, **solver),
    }
    ours, model = timed(lambda: kernelfit.solve(X, y, f"gaussian(gamma={gamma})", RIDGE, solver="dense"), repeats, 15)
    fits = {name: partial(each.fit, X, y) for name, each in rivals.items()}
    peer, theirs = fastest(fits, lambda found: agree(model.coefficients, found.dual_coef_, 1e-4), repeats, 15)
    speed_row(f"Fit, {size}", peer, 1, ours, theirs)
    predicting, mean = timed(lambda: model.predict(new), repeats)
    predictions = {name: partial(each.predict, new) for name, each in rivals.items()}
    peer, theirs = fastest(predictions, partial(agree, mean, tolerance=1e-6), repeats)
    speed_row(f"Predict {len(new):,} from {size}", peer, 1, predicting, theirs)


def fitting():
    (X, y), (new, _) = data(8000), data(40_000, seed=1)
    for gamma, wanted in ((0.5, 4), (4, 3)):
        ours, model = timed(partial(kernelfit.solve, X, y, f"gaussian(gamma={gamma})", RIDGE), 3)
        theirs, peer = timed(partial(KernelRidge(RIDGE, kernel="rbf", gamma=gamma).fit, X, y), 2, 12)
        remark = f"; coefficients within {agree(model.coefficients, peer.dual_coef_, 1e-7):.0e}"
        speed_row(f"`solve`, 8,000 rows × 8, γ = {gamma}", "`KernelRidge`", wanted, ours, theirs, remark)
    (ours, mean), (theirs, expected) = timed(partial(model.predict, new), 5), timed(partial(peer.predict, new), 2)
    agree(mean, expected, 1e-6)
    speed_row("Predict 40,000 from 8,000 rows × 8", "`KernelRidge`", 10, ours, theirs)


def drop_in():
    (X, y), (new, _) = data(1000, 5), data(20_000, 5, seed=1)
    kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(5)) + kernels.WhiteKernel(0.1)
    kinds = kernelfit.sklearn.GaussianProcessRegressor, GaussianProcessRegressor
    (ours, model), (theirs, peer) = (timed(partial(kind(kernel).fit, X, y), 2, 10) for kind in kinds)
    speed_row("`GaussianProcessRegressor`, 1,000 × 5, a scale for each input", "scikit-learn", 5, ours, theirs)
    (ours, found), (theirs, expected) = (timed(partial(each.predict, new, return_std=True)) for each in (model, peer))
    agree(found, np.array(expected), 1e-5)
    speed_row("Its prediction of 20,000, with error bars", "scikit-learn", 1, ours, theirs)
    many = data(10**6, 5, seed=2)[0]
    memory, _ = extra_memory(lambda: model.predict(many, return_std=True))
    row("Extra memory for a million", "bounded", f"{memory / 1e6:.0f} MB", memory < 2e8)


def _memory():
    X, y = data(8000)
    kernelfit.solve(X[:4000], y[:4000], "gaussian", RIDGE).predict(X)
    fit, model = extra_memory(lambda: kernelfit.solve(X, y, "gaussian", RIDGE, solver="dense"))
    tables = [data(n_rows, seed=1)[0] for n_rows in (40_000, 400_000)]
    return fit, *(extra_memory(lambda new=new: model.predict(new))[0] for new in tables)


def memory():
    fit, small, large = in_fresh_process(_memory)
    row("Peak memory of the fit to 8,000 rows", "1.15 matrices", f"{fit / 512e6:.2f}", fit <= 1.15 * 512e6)
    measured = f"{small / 1e6:.0f} MB and {large / 1e6:.0f} MB"
    row("Extra memory to predict 40,000 and 400,000", "under 100 MB", measured, max(small, large) < 1e8)


def likelihood():
    import GPy

    (X, y), scales = data(2000), np.linspace(0.8, 1.5, 8)
    problem = Problem(1.0 * Gaussian(length_scale=scales), X, y[:, None], np.array([RIDGE]))

    def ours():
        quadratic, log_determinant, gradient = likelihood_terms(problem, engines.compiled_engine())
        value = -(quadratic[0, 0] + log_determinant + len(y) * np.log(2 * np.pi)) / 2
        return value, *gradient(np.eye(1)).parameters

    gpy = GPy.models.GPRegression(X, y[:, None], GPy.kern.RBF(8, 1.0, scales, ARD=True), noise_var=RIDGE)
    peer_kernel = kernels.ConstantKernel() * kernels.RBF(scales) + kernels.WhiteKernel(RIDGE)
    peer = GaussianProcessRegressor(peer_kernel, alpha=0, optimizer=None).fit(X, y)
    our_time, result = timed(ours, 7)
    sklearn_time, (value, gradient) = timed(lambda: peer.log_marginal_likelihood(peer_kernel.theta, True))
    # Setting the parameters clears GPy's caches, as each step of its optimiser does.
    gpy_time, _ = timed(lambda: gpy._objective_grads(gpy.optimizer_array * (1 + 1e-14)), 5)
    agree(result, [value, *gradient[:-1]], 1e-5)
    agree(result[0], gpy.log_likelihood(), 1e-2)
    torch_time, value = timed(peers.gpytorch_likelihood(X, y, scales, RIDGE), 5)
    agree(result[0], value, 1e-2)
    times = {"scikit-learn": sklearn_time, "GPy": gpy_time, "GPyTorch": torch_time}
    peer = min(times, key=times.get)
    speed_row("Likelihood and gradient, 2,000 rows", peer, 3.5, our_time, times[peer])


def tuning():
    from himalaya import kernel_ridge

    (X, y), alphas, gammas = data(2000), np.logspace(-6, 1, 20), np.logspace(-2, 1, 8)
    new, truth = data(5000, seed=1)

    def error(model):
        return np.sqrt(np.mean((model.predict(new) - truth) ** 2))

    def by_himalaya():
        fits = (kernel_ridge.KernelRidgeCV(alphas, "rbf", {"gamma": gamma}, cv=5).fit(X, y) for gamma in gammas)
        return max(fits, key=lambda model: model.cv_scores_.mean())

    ours, model = timed(lambda: KernelRidgeCV(alphas=alphas, gammas=gammas).fit(X, y), 2)
    search = GridSearchCV(KernelRidge(kernel="rbf"), {"alpha": alphas, "gamma": gammas}, cv=5)
    rivals = {"`GridSearchCV`": partial(search.fit, X, y), "himalaya": by_himalaya}
    peer, theirs = fastest(rivals, lambda found: agree(error(model) / error(found), 1, 0.02), 1, 30)
    speed_row("8 widths × 20 ridges, 2,000 rows", peer, 15, ours, theirs)


def whole_process():
    with tempfile.TemporaryDirectory() as folder:
        X, y = data(100, 1)
        with xlsxwriter.Workbook(Path(folder, "data.xlsx")) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["x", *X[:, 0]])
            sheet.write_column(0, 1, ["y", *y])

        def run(*command):
            # An empty cache makes every run a first run.
            environment = {**os.environ, "NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
            subprocess.run([sys.executable, *command], cwd=folder, env=environment, check=True, capture_output=True)

        ours, _ = timed(lambda: run("-m", "kernelfit", "fit", "data.xlsx"), 5, 20)
        theirs, _ = timed(lambda: run("-c", PLAIN_SCRIPT, "data.xlsx"), 5, 20)
    speed_row("100-row workbook to saved results, whole process, first run", "a plain script", 1, ours, theirs)


def other_shapes():
    fit_and_predict(4000, 1)
    fit_and_predict(4000, 200)
    fit_and_predict(100, 8, repeats=200)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            fit_and_predict(4000, 8, ", one core busy")
        finally:
            busy.kill()


if __name__ == "__main__":
    main(__doc__, matrices, fitting, drop_in, memory, likelihood, tuning, whole_process, other_shapes)
