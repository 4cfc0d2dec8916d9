"""Every feature through every door, on a small and a large table, in seconds."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import main, row, timed

import kernelfit
from kernelfit import sklearn

SMALL, LARGE = 100, 20_000
INPUTS = ["a", "b", "c", "d", "lot"]


def table(n_rows, n_levels=4, seed=0):
    """A surface with a ridge and a kink, and a category."""
    generator = np.random.default_rng(seed)
    a, b, c, d = generator.random((4, n_rows))
    lots = generator.integers(0, n_levels, n_rows)
    y = np.sin(9 * (a + b / 2)) * np.exp(-c) + np.abs(d - 0.4) + np.sin(lots) / 2 + generator.normal(0, 0.05, n_rows)
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "lot": [f"lot {each}" for each in lots], "y": y})


def seconds(work):
    return timed(work, 1, 1.0)[0]


def both(work, prepared):
    """`prepared` gives the call that is timed, for a number of rows."""
    row(work, "", " and ".join(f"{seconds(prepared(n_rows)):.2g} s" for n_rows in (SMALL, LARGE)), None)


def python():
    tables, new = {n_rows: table(n_rows) for n_rows in (SMALL, LARGE)}, table(2000, seed=1)[INPUTS]

    def fit(n_rows, inputs=INPUTS, **options):
        return partial(kernelfit.fit, tables[n_rows][inputs], tables[n_rows]["y"], **options)

    models = {n_rows: fit(n_rows)() for n_rows in tables}
    # The first use of a compiled loop would be timed in place of the work.
    fit(SMALL, ["a"])()
    both("`fit`, five inputs", fit)
    both("`fit`, one input", partial(fit, inputs=["a"]))
    both("`fit` with a named kernel", partial(fit, kernel="matern(nu=1.5)"))
    both("`fit` with groups of 20", lambda n_rows: fit(n_rows, groups=np.arange(n_rows) // 20))
    both("`fit` with errors", lambda n_rows: fit(n_rows, errors=np.full(n_rows, 0.05)))
    both("`fit` with heavy tails", partial(fit, likelihood="student_t"))
    both("`fit` of two outcomes", lambda n: partial(kernelfit.fit, tables[n][INPUTS], (tables[n]["y"] > 0.3) * 1))
    # Each call gets new points, as a model remembers the last few.
    shifts = iter(np.linspace(0, 1e-3, 99))
    both("`predict` 2,000 points", lambda n: lambda: models[n].predict(new.assign(a=new["a"] + next(shifts))))
    both("`interval` at 2,000 points", lambda n: lambda: models[n].interval(new.assign(a=new["a"] + next(shifts))))
    both("`sample` 100 curves at 500 points", lambda n_rows: partial(models[n_rows].sample, new[:500], 100))
    both(
        "`derivative` with its error at 200 points", lambda n_rows: partial(models[n_rows].derivative, new[:200], True)
    )
    both("`maximum`", lambda n_rows: models[n_rows].maximum)
    both("`suggest` 5 of 2,000", lambda n: partial(kernelfit.suggest, tables[n][INPUTS], tables[n]["y"], new, n=5))
    both("`suggest` 5 anywhere", lambda n: partial(kernelfit.suggest, tables[n][INPUTS], tables[n]["y"], n=5))
    with tempfile.TemporaryDirectory() as folder:
        both("`save`", lambda n_rows: partial(models[n_rows].save, Path(folder, f"{n_rows}.kfit")))
        both("`load` and predict a point", lambda n: lambda: kernelfit.load(Path(folder, f"{n}.kfit")).predict(new[:1]))
    middling, levels, many = table(3000), table(1000, 500), table(20_000, seed=1)[INPUTS]
    model = kernelfit.fit(middling[INPUTS], middling["y"])
    row("`interval` at 20,000 points, from 3,000 rows", "", f"{seconds(partial(model.interval, many)):.2g} s", None)
    row(
        "`fit`, 1,000 rows with 500 levels",
        "",
        f"{seconds(partial(kernelfit.fit, levels[INPUTS], levels['y'])):.2g} s",
        None,
    )


def estimators():
    estimators = {
        "KernelRidge": (sklearn.KernelRidge(0.01, kernel="rbf", gamma=3), LARGE),
        "KernelRidgeCV": (sklearn.KernelRidgeCV(), 2000),
        "GaussianProcessRegressor": (sklearn.GaussianProcessRegressor(alpha=0.01), 2000),
        "KernelRegressor": (sklearn.KernelRegressor(), LARGE),
    }
    for name, (estimator, large) in estimators.items():
        times = []
        for rows in (table(SMALL), table(large)):
            X, y = rows[INPUTS[:4]], rows["y"]
            times.append(seconds(lambda estimator=estimator, X=X, y=y: estimator.fit(X, y).predict(X[:2000])))
        row(
            f"`{name}`, fit and predict, {SMALL} and {large:,} rows", "", f"{times[0]:.2g} s and {times[1]:.2g} s", None
        )


def commands():
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments):
            def prepared(n_rows):
                command = [sys.executable, "-m", "kernelfit", *(each.format(n_rows) for each in arguments)]
                return partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)

            return prepared

        for n_rows in (SMALL, LARGE):
            table(n_rows).to_csv(Path(folder, f"{n_rows}.csv"), index=False)
        table(2000, seed=1)[INPUTS].to_csv(Path(folder, "new.csv"), index=False)
        both("`inspect`", run("inspect", "{}.csv"))
        both("`fit`, with its figure, workbook and report", run("fit", "{}.csv", "--y", "y", "--force"))
        both("`predict` 2,000 points", run("predict", "{}-fit/model.kfit", "new.csv", "--out", "out.csv", "--force"))
        both("`suggest`", run("suggest", "{}.csv", "--maximize", "y", "--force"))


if __name__ == "__main__":
    main(__doc__, python, estimators, commands)
