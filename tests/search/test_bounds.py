"""Readings beyond a limit, from the cell to the curve."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from support import write_columns

import kernelfit
from kernelfit import InputError


@pytest.mark.parametrize("side", [-1, 1])
def test_a_line_is_that_of_tobits_likelihood(rng, side):
    x = rng.random(120)
    y = 2 * x + rng.normal(0, 0.3, 120)
    is_bound = side * (y - 1) > 0
    y[is_bound] = 1.0

    def misfit(values):
        mean, sd = values[0] + values[1] * x, np.exp(values[2])
        return -np.where(is_bound, stats.norm.logcdf(side * (mean - 1) / sd), stats.norm.logpdf(y, mean, sd)).sum()

    intercept, slope, _ = optimize.minimize(misfit, [0, 1, 0]).x
    model = kernelfit.fit(x, y, "linear", censored=side * is_bound)
    assert_allclose(model.predict([0, 1]), [intercept, intercept + slope], atol=0.03)
    # Bounds that the prediction keeps are no evidence of a small error.
    assert model.cv.rmse > 0.8 * np.sqrt(np.mean((model.predict(x) - y)[~is_bound] ** 2))


def test_a_decay_below_the_detection_limit_does_not_rise_again(run, rng):
    days = np.repeat(np.arange(0, 21.0, 2), 2)
    y = 10 * np.exp(-days / 3) + 0.1 + rng.normal(0, 0.15, 22)
    write_columns("d.csv", day=days, residue=["<0.5" if each < 0.5 else f"{each:.2f}" for each in y])
    found = run("fit", "d.csv", "--json").json
    assert found["rows"] == 22 and not found["skipped"] and "count as bounds" in " ".join(found["summary"])
    late = kernelfit.load("d-fit/model.kfit").predict([14.0, 20.0, 30.0])
    assert (late >= 0).all() and (late < 0.4).all()
    plain = run("fit", "d.csv", "--plain", "--kernel", "gaussian", "--ridge", "0.1", "--json").json
    assert plain["rows"] == (y >= 0.5).sum() == 22 - len(plain["skipped"])


@pytest.mark.parametrize(
    ("cells", "values", "sides"),
    [
        (["<0.5", "1.5", "> 100", "≦2", "≥3"], [0.5, 1.5, 100, 2, 3], [-1, 0, 1, -1, 1]),
        (["０．５未満", "1.5", "100以上", "2 以下", "＜３"], [0.5, 1.5, 100, 2, 3], [-1, 0, 1, -1, -1]),
        (["<0,5", "1,5", "2,25", "<1,250", "3"], [0.5, 1.5, 2.25, 1.25, 3], [-1, 0, 0, -1, 0]),
        (["<1%", "12%", "50%", ">99%", "3%"], [0.01, 0.12, 0.5, 0.99, 0.03], [-1, 0, 0, 1, 0]),
        (["<0.5 ppm", "2 ppm", "3 ppm", "<LOD", "~4"], [0.5, 2, 3], [-1, 0, 0]),
    ],
)
def test_cells_that_state_a_bound(read, cells, values, sides):
    table = read([["x", "y"], *enumerate(cells)])
    assert table.y.to_list() == values and next(iter(table.censored.values())).tolist() == sides
    assert len(table.without_bounds()) == sides.count(0)


def test_a_bound_in_an_input_is_no_value(read):
    assert [skip.row for skip in read("x,y\n1,2\n<2,3\n3,4\n4,5\n").skipped] == [3]


def test_the_targets_of_a_table_bring_their_bounds(read):
    table = read("x,a,b\n1,1.1,<3\n2,1.9,<3\n3,3.1,3.1\n4,>3.5,3.9\n5,>3.5,5.1\n6,>3.5,5.9\n", y=["a", "b"])
    found = kernelfit.fit(table.X, table.y, "linear")
    assert_allclose(found.predict([1, 6]), [[1, 1], [6, 6]], atol=0.6)
    with pytest.raises(InputError, match="without_bounds"):
        kernelfit.solve(table.X, table.y, "linear", 0.1)


def test_the_corner_at_a_limit_is_no_cycle():
    days = np.arange(16.0)
    y = 100 * np.exp(-days / 2) * np.random.default_rng(0).normal(1, 0.04, 16)
    assert kernelfit.fit(days, y.clip(0.5), censored=-1 * (y < 0.5)).kernel.n_periods == 0


def test_a_slip_among_bounds_is_still_found(rng):
    x = np.arange(20.0)
    y = 20 - x + rng.normal(0, 0.1, 20)
    y[5] *= 10
    assert kernelfit.fit(x, y.clip(4), "linear", censored=-1 * (y < 4)).suspects == [5]
