"""Whole figures, put together from panels."""

import numpy as np
from matplotlib.figure import Figure

from kernelfit.arrays import Array
from kernelfit.kernels import Kernel
from kernelfit.model.fitted import Fitted
from kernelfit.report import panels
from kernelfit.report.style import BLUE, drawable, house_style, label_axis, plain
from kernelfit.report.verdict import MANY_INPUTS
from kernelfit.words import Words
from kernelfit.words.numbers import r_squared


def fit_figure(model: Fitted, words: Words) -> Figure:
    with house_style():
        figure = Figure(figsize=(9, 6.4), layout="constrained")
        if len(model.inputs) == 1:
            axes = figure.subplot_mosaic("AA;BC", height_ratios=[2, 1])
            panels.fit(axes["A"], model, words)
        else:
            axes = figure.subplot_mosaic("AB;AC", width_ratios=[3, 2])
            panels.parity(axes["A"], model, words)
        (panels.separation if model.outcomes else panels.residuals)(axes["B"], model, words)
        (panels.importance if len(model.inputs) > MANY_INPUTS else panels.coefficients)(axes["C"], model, words)
        lines = {"figure_scores": model.cv} | ({"figure_scores_all": model.cv_all} if model.suspect_places else {})
        said = (
            words(key, rmse=each.rmse, r2=r_squared(each.r2), coverage=each.coverage, count=len(model.suspect_places))
            for key, each in lines.items()
        )
        chances = model.outcomes and words("figure_chances", loss=model.cv.log_loss, accuracy=model.cv.accuracy)
        figure.suptitle(chances or "\n".join(said))
    return figure


def parity_figure(model: Fitted, words: Words) -> Figure:
    with house_style():
        # Fixed margins: working them out would take as long as the drawing.
        figure = Figure(figsize=(5, 4.2))
        panels.parity(figure.add_axes((0.18, 0.13, 0.79, 0.79)), model, words)
    return figure


def leading_inputs(model: Fitted) -> list[int]:
    """The positions of the inputs that vary, the most important first."""
    positions = {column.name: j for j, column in enumerate(model.inputs) if column.span and j not in model.ties.copied}
    return [positions[name] for name in model.importance if name in positions]


def effects_figure(model: Fitted) -> Figure:
    shown = leading_inputs(model)[:9]
    across = min(len(shown), 3) if len(shown) != 4 else 2
    down = -(-len(shown) // across)
    with house_style():
        figure = Figure(figsize=(9, 0.4 + 2.5 * down), layout="constrained")
        grid = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
        for axes, position in zip(grid, shown, strict=False):
            panels.effect(axes, model, position)
        for axes in grid[len(shown) :]:
            axes.remove()
        figure.supylabel(plain(model.target.name), fontsize=9.5)
    return figure


def contour_figure(model: Fitted) -> Figure:
    with house_style():
        figure = Figure(figsize=(6.6, 4.8), layout="constrained")
        drawn = panels.contour(figure.subplots(), model, *leading_inputs(model)[:2])
        figure.colorbar(drawn, label=plain(model.target.name))
    return figure


def classic_figure(figure: Figure, model: Fitted, points: Array, curve: Array) -> None:
    """The teaching script's two plots."""
    words, column = Words(), model.inputs[0]
    with house_style():
        left, right = figure.subplots(1, 2)
        x = drawable(column, model.points[:, 0])
        left.plot(x, model.measured, label=words("measured"), **panels.dots(model.n_rows))
        left.plot(drawable(column, points), curve, color=BLUE, label=words("curve"))
        label_axis(left.xaxis, column)
        left.set_ylabel(plain(model.target.name))
        left.legend()
        panels.coefficients(right, model, words)


def heat_map(matrix: Array, kernel: Kernel) -> Figure:
    step = len(matrix) // 1500 + 1
    with house_style():
        figure = Figure(figsize=(6.4, 5.4), layout="constrained")
        axes = figure.subplots()
        edge = len(matrix) + 0.5
        shown = np.asarray(matrix[::step, ::step])
        figure.colorbar(axes.imshow(shown, cmap="viridis", extent=(0.5, edge, edge, 0.5)), label="$k(x_i, x_j)$")
        axes.locator_params(integer=True)
        axes.set(title=plain(f"{kernel:.4g}"), xlabel="$j$", ylabel="$i$")
    return figure
