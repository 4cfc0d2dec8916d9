"""Ten curves on [0, 1] whose smoothness changes along x, as instruments draw them."""

import numpy as np
from scipy.special import erf, expit

LINES = [(1, 0.22, 0.006), (0.35, 0.41, 0.007), (0.6, 0.63, 0.008), (0.2, 0.655, 0.008), (0.12, 0.85, 0.01)]


def bell(x, centre, width):
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


def diffraction(x):
    return 0.1 * np.exp(-3 * x) + sum(height / (1 + ((x - centre) / width) ** 2) for height, centre, width in LINES)


def melting(x):
    return 0.3 * x + 0.15 * erf((x - 0.3) / 0.03) - np.where(x < 0.7, np.exp((x - 0.7) / 0.03), bell(x, 0.7, 0.008))


SHAPES = {
    "chirp": lambda x: np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.15)),
    "sine with jumps": lambda x: 4 * np.sin(4 * np.pi * x) - np.sign(x - 0.3) - np.sign(0.72 - x),
    "plateaus": lambda x: (x[:, None] > [0.1, 0.23, 0.4, 0.65, 0.81]) @ [4, -5, 3, -4, 2.1],
    "diffraction": diffraction,
    "line on a band": lambda x: 0.5 * bell(x, 0.35, 0.1) + 0.3 * x + bell(x, 0.7, 0.012),
    "weight loss": lambda x: 1 - 0.1 * expit((x - 0.2) / 0.03) - 0.55 * expit((x - 0.55) / 0.01) - 0.05 * x,
    "melting": melting,
    "yield point": lambda x: np.minimum(8 * x, 1 + 0.3 * x) - 8 * np.maximum(x - 0.8, 0) ** 2,
    "titration": lambda x: np.arcsinh((x - 0.5) * 400),
    "smooth": lambda x: np.sin(7 * x) + 0.5 * np.cos(13 * x),
}


def measured(shape, n_rows, seed):
    """x, the readings, the truth, and the noise's standard deviation."""
    generator = np.random.default_rng(seed)
    x = (np.arange(n_rows) + 0.5 + generator.uniform(-0.3, 0.3, n_rows)) / n_rows
    truth = shape(x)
    noise = truth.std() / 15
    return x, truth + generator.normal(0, noise, n_rows), truth, noise
