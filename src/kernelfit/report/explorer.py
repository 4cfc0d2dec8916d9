"""The six kernels on show: what each looks like, and what it is good for."""

import numpy as np
from matplotlib.figure import Figure

from kernelfit.arrays import Array
from kernelfit.kernels import Exponential, Family, Gaussian, Kernel, Linear, Matern, Periodic, Polynomial
from kernelfit.report.style import BLUE, GREEN, ORANGE, house_style
from kernelfit.words import Words

EXHIBITS: dict[str, Family] = {
    family.name(): family
    for family in (Gaussian(), Matern(nu=1.5), Exponential(), Periodic(period=2), Linear(), Polynomial(degree=3))
}
TOPICS = ("formula", "parameters", "strengths", "weaknesses", "choose")
GRID = np.linspace(-3, 3, 241)
POINTS = np.linspace(-2, 2, 9)


def guide(name: str, words: Words) -> dict[str, str]:
    return {words(f"topic_{topic}"): words(f"{name}_{topic}") for topic in TOPICS}


def shape(kernel: Kernel) -> tuple[Array, str]:
    """The kernel along GRID and its label. A dot product is zero against the origin, so it is shown against 1."""
    anchor = 0 if kernel.is_radial else 1
    return kernel(GRID, [anchor])[:, 0], f"k(x, {anchor})"


def draws(kernel: Kernel, count: int = 3) -> Array:
    """By the symmetric square root, so that each curve changes smoothly as a parameter does."""
    values, vectors = np.linalg.eigh(kernel(GRID))
    noise = np.random.default_rng(4).standard_normal((count, len(GRID)))
    return np.asarray(noise @ (vectors * np.sqrt(values.clip(0))) @ vectors.T)


def figure(words: Words) -> Figure:
    with house_style():
        drawn = Figure(figsize=(13, 6.4), layout="constrained")
        grid = drawn.subplots(3, len(EXHIBITS))
        for (top, middle, bottom), (name, kernel) in zip(grid.T, EXHIBITS.items(), strict=True):
            values, label = shape(kernel)
            top.plot(GRID, values, color=BLUE)
            top.set(title=f"{name}: {label}", xlabel="x")
            middle.imshow(kernel(POINTS), cmap="viridis")
            middle.set(xticks=[], yticks=[])
            for curve, colour in zip(draws(kernel), (BLUE, ORANGE, GREEN), strict=True):
                bottom.plot(GRID, curve, color=colour, linewidth=1.1)
            bottom.set_xlabel("x")
        for axes, key in zip(grid[:, 0], ("explorer_shape", "explorer_matrix", "explorer_draws"), strict=True):
            axes.set_ylabel(words(key))
    return drawn
