"""Kernel matrices, dense fits and prediction, beside scikit-learn and GPy."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import xlsxwriter
from harness import agree, extra_memory, in_fresh_process, main, row, speed_row, timed
from scipy.linalg import lapack
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV

import kernelfit
from kernelfit import engines
from kernelfit.kernels import Gaussian, Matern
from kernelfit.sklearn import KernelRidgeCV
from kernelfit.solvers.dense import Dense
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
    X, _ = data(8000)
    cases = [
        ("Gaussian", Gaussian(), "`rbf_kernel`", lambda: rbf_kernel(X, gamma=0.5), 5),
        ("Matérn 2.5", Matern(nu=2.5), "scikit-learn", lambda: kernels.Matern(nu=2.5)(X), 10),
        ("Matérn 1.2", Matern(nu=1.2), "scikit-learn", lambda: kernels.Matern(nu=1.2)(X), 50),
    ]
    for name, kernel, peer, theirs, wanted in cases:
        ours, matrix = timed(lambda kernel=kernel: kernel(X), 5)
        their_time, expected = timed(theirs)
        agree(matrix, expected, 1e-10)
        speed_row(f"{name} matrix, 8,000²", peer, wanted, ours, their_time)


def fit_and_predict(n_rows=8000, n_inputs=8, targets=(1.8, 6), remark="", repeats=3):
    (X, y), (new, _) = data(n_rows, n_inputs), data(5 * n_rows, n_inputs, seed=1)
    gamma = 4 / n_inputs
    ours, model = timed(lambda: kernelfit.solve(X, y, f"gaussian(gamma={gamma})", RIDGE, solver="dense"), repeats, 15)
    theirs, peer = timed(lambda: KernelRidge(RIDGE, kernel="rbf", gamma=gamma).fit(X, y), repeats, 15)
    agree(model.coefficients, peer.dual_coef_, 1e-6)
    size = f"{n_rows:,} rows × {n_inputs}{remark}"
    speed_row(f"Fit, {size}", "`KernelRidge`", targets[0], ours, theirs)
    predicting, mean = timed(lambda: model.predict(new), repeats)
    theirs, expected = timed(lambda: peer.predict(new), repeats)
    agree(mean, expected, 1e-8)
    speed_row(f"Predict {len(new):,} from {size}", "`KernelRidge`", targets[1], predicting, theirs)
    return ours


def fitting():
    ours = fit_and_predict()
    matrix = Gaussian()(data(8000)[0]) + RIDGE * np.eye(8000)
    copies = [matrix.copy(order="F") for _ in range(3)]
    bare, _ = timed(lambda: lapack.dpotrf(copies.pop(), lower=1, clean=0, overwrite_a=1), 3, 15)
    row("Fit, 8,000 rows, over a bare `dpotrf`", "1.15 or less", f"{ours / bare:.2f}", ours / bare <= 1.15)


def _memory():
    X, y = data(8000)
    kernelfit.solve(X[:4000], y[:4000], "gaussian", RIDGE).predict(X)
    fit, model = extra_memory(lambda: kernelfit.solve(X, y, "gaussian", RIDGE, solver="dense"))
    tables = [data(n_rows, seed=1)[0] for n_rows in (40_000, 400_000)]
    return fit, *(extra_memory(lambda new=new: model.predict(new))[0] for new in tables)


def memory():
    fit, small, large = in_fresh_process(_memory)
    row("Peak memory of that fit", "1.15 matrices", f"{fit / 512e6:.2f}", fit <= 1.15 * 512e6)
    measured = f"{small / 1e6:.0f} MB and {large / 1e6:.0f} MB"
    row("Extra memory to predict 40,000 and 400,000", "under 100 MB", measured, max(small, large) < 1e8)


def likelihood():
    import GPy

    (X, y), scales = data(2000), np.linspace(0.8, 1.5, 8)
    problem = Problem(1.0 * Gaussian(length_scale=scales), X, y[:, None], np.array([RIDGE]))

    def ours():
        evidence = Dense().evidence(problem, engines.compiled_engine())
        return evidence.log_likelihood(2000), *evidence.gradient(np.eye(1)).parameters

    gpy = GPy.models.GPRegression(X, y[:, None], GPy.kern.RBF(8, 1.0, scales, ARD=True), noise_var=RIDGE)
    peer_kernel = kernels.ConstantKernel() * kernels.RBF(scales) + kernels.WhiteKernel(RIDGE)
    peer = GaussianProcessRegressor(peer_kernel, alpha=0, optimizer=None).fit(X, y)
    our_time, result = timed(ours, 7)
    sklearn_time, (value, gradient) = timed(lambda: peer.log_marginal_likelihood(peer_kernel.theta, True))
    # Setting the parameters clears GPy's caches, as each step of its optimiser does.
    gpy_time, _ = timed(lambda: gpy._objective_grads(gpy.optimizer_array * (1 + 1e-14)), 5)
    agree(result, [value, *gradient[:-1]], 1e-5)
    agree(result[0], gpy.log_likelihood(), 1e-2)
    speed_row("Likelihood and gradient, 2,000 rows", "GPy or scikit-learn", 3.5, our_time, min(gpy_time, sklearn_time))


def tuning():
    (X, y), alphas, gammas = data(2000), np.logspace(-6, 1, 20), np.logspace(-2, 1, 8)
    ours, model = timed(lambda: KernelRidgeCV(alphas=alphas, gammas=gammas).fit(X, y), 2)
    search = GridSearchCV(KernelRidge(kernel="rbf"), {"alpha": alphas, "gamma": gammas}, cv=5)
    theirs, _ = timed(lambda: search.fit(X, y), 1)
    new, truth = data(5000, seed=1)
    errors = [np.sqrt(np.mean((each.predict(new) - truth) ** 2)) for each in (model, search)]
    agree(errors[0], errors[1], 0.02 * errors[1])
    speed_row("8 widths × 20 ridges, 2,000 rows", "`GridSearchCV`", 15, ours, theirs)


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
    fit_and_predict(4000, 1, (1, 1))
    fit_and_predict(4000, 200, (1, 1))
    fit_and_predict(100, 8, (1, 1), repeats=200)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            fit_and_predict(4000, 8, (1, 1), ", one core busy")
        finally:
            busy.kill()


if __name__ == "__main__":
    main(__doc__, matrices, fitting, memory, likelihood, tuning, whole_process, other_shapes)
