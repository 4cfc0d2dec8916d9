"""The table reader beside polars and pandas."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from harness import agree, main, row, speed_row, timed

import kernelfit


def compare(suffix, n_rows, write, peers, wanted):
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for size in (n_rows // 10, n_rows):
            path = Path(folder, f"{size}.{suffix}")
            write(pd.DataFrame(np.random.default_rng(0).normal(size=(size, 4)).round(6), columns=list("abcy")), path)
            seconds, table = timed(partial(kernelfit.read_table, path, y="y"), 5)
            times.append(seconds)
        found = np.column_stack([*table.inputs.values(), *table.targets.values()])
        # The slower peer has a row too, as it is the one that most users come from.
        for peer, read in peers.items():
            theirs, frame = timed(partial(read, path), 5)
            agree(found, frame.to_numpy(), 1e-12)
            speed_row(f"Read {n_rows:,} rows × 4 of {suffix}", peer, wanted, times[1], theirs)
    growth = times[1] / times[0]
    row(f"Time over that for a tenth of the rows, {suffix}", "about 10", f"{growth:.1f}", growth < 13)


def text():
    peers = {"polars": pl.read_csv, "pandas": pd.read_csv}
    compare("csv", 1_000_000, partial(pd.DataFrame.to_csv, index=False), peers, 0.5)


def workbook():
    peers = {"polars": pl.read_excel, "pandas with calamine": partial(pd.read_excel, engine="calamine")}
    compare("xlsx", 100_000, partial(pd.DataFrame.to_excel, index=False, engine="xlsxwriter"), peers, 5)


if __name__ == "__main__":
    main(__doc__, text, workbook)
