"""Write the simulated spectrum and calibration that the page and the recipes use."""

from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[1] / "src/kernelfit/examples"
# The position, height and half width of each Lorentzian line.
LINES = [(395, 420, 11), (517, 260, 12), (639, 900, 13), (802, 130, 22)]


def main() -> None:
    generator = np.random.default_rng(0)
    shift = np.arange(250, 1001, 2.0)
    background = 120 + 160 * np.exp(-(shift - 250) / 400)
    counts = generator.poisson(
        background + sum(height / (1 + ((shift - at) / half) ** 2) for at, height, half in LINES)
    )
    _write("simulated-spectrum.csv", "Raman shift (1/cm),counts", shift, counts)
    # Three readings of each standard, from a detector that begins to saturate.
    concentration = np.repeat([0, 0.5, 1, 2, 4, 6, 8, 10], 3)
    absorbance = 0.01 + 0.13 * concentration / (1 + concentration / 25) + generator.normal(0, 0.005, 24)
    _write("simulated-calibration.csv", "concentration (mg/L),absorbance", concentration, absorbance.round(3))


def _write(name: str, header: str, x: np.ndarray, y: np.ndarray) -> None:
    np.savetxt(EXAMPLES / name, np.column_stack([x, y]), "%g", ",", header=header, comments="")


if __name__ == "__main__":
    main()
