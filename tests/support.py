"""Independent answers, and small files, for tests."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from kernelfit.data.columns import describe
from kernelfit.data.dataset import Dataset
from kernelfit.kernels import Radial

ROOT = Path(__file__).parent.parent

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals, modes or terminals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it imitates a restricted Linux machine")


@dataclass(frozen=True, kw_only=True)
class Cauchy(Radial):
    """A user's own kernel."""

    def profile(self, r2):
        return 1 / (1 + r2)


def textbook(kernel, X, y, noise, new):
    """The mean, covariance and log likelihood by the plainest formulas."""
    system = kernel(X) + np.diag(np.broadcast_to(noise, len(y)))
    across, coefficients = kernel(new, X), np.linalg.solve(system, y)
    covariance = kernel(new) - across @ np.linalg.solve(system, across.T)
    likelihood = -(y @ coefficients + np.linalg.slogdet(system)[1] + len(y) * np.log(2 * np.pi)) / 2
    return across @ coefficients, covariance, likelihood


def dataset(X, y, errors=None, batches=None):
    return Dataset.gather(*describe(X), y, errors, batches)


def assert_close(found, expected, tolerance):
    """Within `tolerance` of the largest entry. That is how a solver errs: a small entry has no digits of its own."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def rounding(system):
    """The relative error that a stable direct solver may leave, whichever BLAS kernels it runs on: n ε cond(A)."""
    return len(system) * np.finfo(float).eps * np.linalg.cond(system)


def rmse(predicted, truth):
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))


def write_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    book.save(path)
    return path


def write_columns(path, **columns):
    rows = [list(columns), *zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)]
    if Path(path).suffix == ".xlsx":
        return write_workbook(path, rows)
    Path(path).write_text("".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def program(name):
    """The path of a program that a test drives. Without it the test is skipped, except in CI."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("KERNELFIT_ALL_TESTS") else pytest.skip)(f"{name} is not installed")


def recalculated_book(folder, book):
    """With the values that LibreOffice gives its formulas."""
    book.save("typed.xlsx")
    profile = f"-env:UserInstallation={folder.as_uri()}/profile"
    command = [program("soffice"), profile, "--headless", "--convert-to", "xlsx", "--outdir", "done", "typed.xlsx"]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    return openpyxl.load_workbook("done/typed.xlsx", data_only=True)


def bell(x, centre, width):
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


def held(model, x, values, **options):
    lower, upper = model.interval(x, **options)
    return np.mean((lower <= values) & (values <= upper))
