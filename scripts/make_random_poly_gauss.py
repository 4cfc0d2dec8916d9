"""Write random-poly-Gauss.xlsx: a random cubic plus a Gaussian peak, with a little noise."""

import sys

import numpy as np
import xlsxwriter


def main(path: str = "random-poly-Gauss.xlsx") -> None:
    generator = np.random.default_rng(5)
    # Points about one width apart keep the system well conditioned at width 0.1 and lambda 0.
    x = np.linspace(-1, 1, 26)
    peak = 1.5 * np.exp(-(((x - generator.uniform(-0.4, 0.4)) / 0.2) ** 2))
    y = np.polyval(generator.uniform(-1, 1, 4), x) + peak + generator.normal(0, 0.02, len(x))
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("data")
        sheet.write_column(0, 0, ["x", *x.round(2)])
        sheet.write_column(0, 1, ["y", *y.round(4)])


if __name__ == "__main__":
    main(*sys.argv[1:])
