"""The six kernels on show: what each looks like, and what it is good for."""

import io
from functools import cache

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import math_to_image

from kernelfit.arrays import Array
from kernelfit.kernels import Exponential, Family, Gaussian, Kernel, Linear, Matern, Periodic, Polynomial
from kernelfit.report.style import BLUE, GREEN, ORANGE, house_style
from kernelfit.words import Words

EXHIBITS: dict[str, Family] = {
    family.name(): family
    for family in (Gaussian(), Matern(nu=1.5), Exponential(), Periodic(period=2), Linear(), Polynomial(degree=3))
}
# Each with any other spellings of its length scale.
FORMULAS = {
    "gaussian": (
        r"k = \exp\left(-\dfrac{r^2}{2\ell^2}\right), \quad r = \Vert x - x' \Vert",
        r"\sigma = \ell, \qquad w = \sqrt{2}\,\ell, \qquad \gamma = 1 / (2\ell^2)",
    ),
    "matern": (
        r"k = \dfrac{2^{1-\nu}}{\Gamma(\nu)}\, z^\nu K_\nu(z), \quad z = \dfrac{\sqrt{2\nu}\; r}{\ell}",
        r"r = \Vert x - x' \Vert, \qquad \rho = \ell",
    ),
    "exponential": (
        r"k = \exp\left(-\dfrac{r}{\ell}\right), \quad r = \Vert x - x' \Vert",
        r"2\sigma^2 = \ell, \qquad \gamma = 1 / \ell",
    ),
    "periodic": (r"k = \exp\left(-\dfrac{2}{\ell^2} \sum_j \sin^2 \dfrac{\pi (x_j - x'_j)}{p}\right)",),
    "linear": (r"k = \dfrac{x \cdot x'}{\ell^2}",),
    "polynomial": (r"k = \left(\dfrac{x \cdot x'}{\ell^2} + c\right)^d",),
}
TOPICS = ("formula", "parameters", "strengths", "weaknesses", "choose")
GRID = np.linspace(-3, 3, 241)
POINTS = np.linspace(-2, 2, 9)


def guide(name: str, words: Words) -> dict[str, str]:
    return {words(f"topic_{topic}"): words(f"{name}_{topic}") for topic in TOPICS}


@cache
def typeset(formula: str) -> bytes:
    """As SVG, which needs no fonts of the reader's."""
    with house_style(), rc_context({"mathtext.fontset": "cm"}):
        math_to_image(f"${formula}$", content := io.BytesIO(), FontProperties(size=15), format="svg")
    return content.getvalue()


def shape(kernel: Kernel, grid: Array = GRID) -> tuple[Array, str]:
    """The kernel along the grid and its label. A dot product is zero against the origin, so it is shown against 1."""
    anchor = 0 if kernel.is_radial else 1
    return kernel(grid, [anchor])[:, 0], f"k(x, {anchor})"


def draws(kernel: Kernel, grid: Array = GRID, count: int = 3) -> Array:
    """By the symmetric square root, so that each curve changes smoothly as a parameter does."""
    values, vectors = np.linalg.eigh(kernel(grid))
    noise = np.random.default_rng(4).standard_normal((count, len(grid)))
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
