"""The table reader beside pandas."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import agree, main, row, speed_row, timed

import kernelfit


def compare(suffix, n_rows, write, read, peer, wanted):
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for size in (n_rows // 10, n_rows):
            path = Path(folder, f"{size}.{suffix}")
            write(pd.DataFrame(np.random.default_rng(0).normal(size=(size, 4)).round(6), columns=list("abcy")), path)
            seconds, table = timed(lambda path=path: kernelfit.read_table(path, y="y"), 5)
            times.append(seconds)
        theirs, frame = timed(lambda: read(path), 5)
    agree(np.column_stack([*table.inputs.values(), *table.targets.values()]), frame.to_numpy(), 1e-12)
    speed_row(f"Read {n_rows:,} rows × 4 of {suffix}", peer, wanted, times[1], theirs)
    row(
        f"Time over that for a tenth of the rows, {suffix}",
        "about 10",
        f"{times[1] / times[0]:.1f}",
        times[1] < 13 * times[0],
    )


def text():
    compare("csv", 1_000_000, lambda frame, path: frame.to_csv(path, index=False), pd.read_csv, "`read_csv`", 0.5)


def workbook():
    def write(frame, path):
        frame.to_excel(path, index=False, engine="xlsxwriter")

    compare("xlsx", 100_000, write, lambda path: pd.read_excel(path, engine="openpyxl"), "`read_excel`", 5)


if __name__ == "__main__":
    main(__doc__, text, workbook)
