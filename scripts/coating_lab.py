"""A simulated laboratory for the tutorial: a coating of resin, hardener and filler, cured at some temperature.

python scripts/coating_lab.py WORKBOOK    fills in the strength of every row that lacks one
python scripts/coating_lab.py             writes the example table
"""

import sys
from pathlib import Path

import numpy as np
import openpyxl


def strength(resin: float, hardener: float, filler: float, temperature: float) -> float:
    """In MPa. The best is 62, at 55, 25 and 20% and 140 °C. A recipe always gets the same noise."""
    miss = ((hardener - 25) / 16) ** 2 + ((filler - 20) / 24) ** 2 + ((temperature - 140) / 55) ** 2
    noise = np.random.default_rng([round(each) for each in (resin, hardener, filler, temperature)]).normal(0, 0.5)
    return round(12 + 50 * np.exp(-miss) + noise, 1)


def fill_in(path: str) -> None:
    book = openpyxl.load_workbook(path)
    for *recipe, result in book.worksheets[0].iter_rows(min_row=2):
        if result.value is None:
            result.value = strength(*(cell.value for cell in recipe))
    book.save(path)


def write_example() -> None:
    generator, lines = np.random.default_rng(1), ["resin,hardener,filler,temperature (°C),strength (MPa)"]
    for hardener, filler, heat in generator.integers([5, 0, 16], [46, 41, 37], (14, 3)):
        recipe = 100 - hardener - filler, hardener, filler, 5 * heat
        lines.append(",".join(map(str, [*recipe, strength(*recipe)])))
    Path("src/kernelfit/examples/simulated-coating.csv").write_text("\n".join(lines) + "\n", encoding="utf-8-sig")


if __name__ == "__main__":
    fill_in(sys.argv[1]) if sys.argv[1:] else write_example()
