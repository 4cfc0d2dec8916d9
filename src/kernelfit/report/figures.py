"""Whole figures, put together from panels."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from kernelfit.arrays import Array
from kernelfit.data.frames import Frame
from kernelfit.kernels import Kernel
from kernelfit.model.fitted import Fitted
from kernelfit.report import curve_panels, effect_panels, panels
from kernelfit.report.style import BLUE, drawable, house_style, label_axis, plain
from kernelfit.report.subject import Subject, chosen_samples, leading_inputs, subjects_of
from kernelfit.report.verdict import target_label
from kernelfit.words import Words
from kernelfit.words.numbers import r_squared, significant

_MOST_TARGETS, _MOST_PROFILES = 3, 6


def fit_figure(subject: Subject) -> Figure:
    model, words, curves = subject.model, subject.words, subject.curves
    with house_style():
        figure = Figure(figsize=(9, 6.4), layout="constrained")
        if curves or len(model.inputs) == 1:
            axes = figure.subplot_mosaic("AA;BC", height_ratios=[2, 1])
            curve_panels.fit(axes["A"], curves, words) if curves else effect_panels.levels(axes["A"], model, words)
            curve_panels.answers(axes["A"], subject)
            curve_panels.legend(axes["A"])
        else:
            axes = figure.subplot_mosaic("AB;AC", width_ratios=[4, 3], height_ratios=[2, 3])
            panels.parity(axes["A"], model, words)
        if model.outcomes and len(subject.models) == 1:
            panels.separation(axes["B"], model, words)
        else:
            curve_panels.residuals(axes["B"], curves, words) if curves else panels.residuals(axes["B"], model, words)
        _last_panel(axes["C"], subject)
        if len(subject.models) == 1:
            figure.suptitle(_scores(model, words))
    return figure


def all_of(subject: Subject) -> dict[str, Figure]:
    return {"fit": fit_figure(subject), **further_figures(subject)}


def further_figures(subject: Subject) -> dict[str, Figure]:
    """Those that a report has besides that of the fit."""
    model, found = subject.model, {}
    if len(model.inputs) > 1 and subject.effects:
        found["effects"] = _effects_figure(subject)
        if len(subject.effects) > 1 and not subject.curves:
            found["contour"] = _contour_figure(model)
    if len(subject.models) == 1 and (subject.curves or len(model.inputs) == 1):
        found["parity"] = _parity_figure(model, subject.words)
    return found


def _last_panel(axes: Axes, subject: Subject) -> None:
    model, words, curves = subject.model, subject.words, subject.curves
    if len(subject.models) > 1 or (len(curves) > 1 and model.ranking and not model.parts):
        curve_panels.differences(axes, curves, words)
    elif subject.is_wide:
        panels.importance(axes, model, words)
    elif not model.ranking and not model.outcomes:
        panels.coefficients(axes, model, words)
    elif curves:
        curve_panels.slopes(axes, curves, words)
    else:
        effect_panels.sizes(axes, model, subject.effects, words)


def _scores(model: Fitted, words: Words) -> str:
    if model.outcomes:
        return words("figure_chances", loss=model.cv.log_loss, accuracy=model.cv.accuracy)
    lines = {"figure_scores": model.cv} | ({"figure_scores_all": model.cv_all} if model.suspect_places else {})
    return "\n".join(
        words(
            key,
            rmse=significant(each.rmse),
            r2=r_squared(each.r2),
            coverage=each.coverage,
            count=len(model.suspect_places),
        )
        for key, each in lines.items()
    )


def prediction_figure(models: Sequence[Fitted], inputs: Frame, words: Words) -> Figure:
    """The points on their curves. Among several inputs, how the prediction changes as each leaves the first point."""
    chosen = chosen_samples(
        models, {name: values[0] for name, values in inputs.items() if len(set(values.tolist())) == 1}
    )[0]
    subjects = subjects_of(chosen, words)[:_MOST_TARGETS]
    with house_style():
        figure = Figure(figsize=(9, 1.6 + 3.2 * len(subjects)), layout="constrained")
        for part, subject in zip(figure.subfigures(len(subjects), squeeze=False).ravel(), subjects, strict=True):
            model = subject.model
            points = model.encode({column.name: inputs[column.name] for column in model.inputs})
            if subject.curves:
                curve_panels.predicted(part.subplots(), subject.curves, points, words)
                continue
            shown = [j for j in leading_inputs(model) if not np.isnan(points[0, j])][:_MOST_PROFILES]
            for axes, position in zip(_panels(part, len(shown), model, words), shown, strict=True):
                effect_panels.profile(axes, model, points[0], position)
            part.suptitle(words("profile_title"), fontsize=9.5)
    return figure


def _panels(figure: Figure | SubFigure, count: int, model: Fitted, words: Words) -> list[Axes]:
    """With one axis of the target."""
    across = 2 if count == 4 else min(max(count, 1), 3)
    grid = figure.subplots(max(-(-count // across), 1), across, sharey=True, squeeze=False).ravel().tolist()
    for axes in grid[count:]:
        axes.remove()
    figure.supylabel(plain(target_label(model, words)), fontsize=9.5)
    return list(grid[:count])


def _parity_figure(model: Fitted, words: Words) -> Figure:
    with house_style():
        # Fixed margins: working them out would take as long as the drawing.
        figure = Figure(figsize=(5, 4.2))
        panels.parity(figure.add_axes((0.18, 0.13, 0.79, 0.79)), model, words)
    return figure


def _effects_figure(subject: Subject) -> Figure:
    effects = subject.effects
    with house_style():
        figure = Figure(figsize=(9, 0.6 + 2.5 * -(-len(effects) // 3)), layout="constrained")
        for axes, effect in zip(_panels(figure, len(effects), subject.model, subject.words), effects, strict=True):
            effect_panels.effect(axes, subject.model, effect)
    return figure


def _contour_figure(model: Fitted) -> Figure:
    with house_style():
        figure = Figure(figsize=(6.6, 4.8), layout="constrained")
        drawn = effect_panels.contour(figure.subplots(), model, *leading_inputs(model)[:2])
        figure.colorbar(drawn, label=plain(model.target.name))
    return figure


def classic_figure(figure: Figure, model: Fitted, points: Array, curve: Array, width: float) -> None:
    """The teaching script's two plots."""
    words, column = Words(), model.inputs[0]
    with house_style():
        left, right = figure.subplots(1, 2)
        x = drawable(column, model.points[:, 0])
        left.plot(x, model.measured, label=words("measured"), **panels.dots(model.n_rows))
        left.plot(drawable(column, points), curve, color=BLUE, label=words("curve"))
        label_axis(left.xaxis, column)
        left.set_ylabel(plain(model.target.name))
        left.set_title(f"w = {width:.4g}, λ = {model.ridge:.4g}")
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
