"""Redraw every figure in the manual. Run it from the root of the clone. It needs Chromium."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import kernelfit
from kernelfit.api.campaigns import gather
from kernelfit.experiments.campaign import Settings
from kernelfit.experiments.goals import Goal
from kernelfit.experiments.plan import plan
from kernelfit.report import campaign_figure, explorer, figures, style
from kernelfit.report.brief import Brief
from kernelfit.report.subject import Subject
from kernelfit.tables.file import File
from kernelfit.words import Words

sys.path.append("tests")
from browsing import new_user

EXAMPLES = Path("src/kernelfit/examples")


def length_scales() -> Figure:
    generator = np.random.default_rng(3)
    x, grid = generator.uniform(0, 10, 30), np.linspace(0, 10, 400)
    y = np.sin(x) + 0.1 * x + generator.normal(0, 0.15, 30)
    figure = Figure(figsize=(11, 3), layout="constrained")
    choices = [("gaussian(length_scale=0.2)", 1e-4), ("gaussian", None), ("gaussian(length_scale=8)", 0.1)]
    for axes, (kernel, ridge) in zip(figure.subplots(1, 3, sharey=True), choices, strict=True):
        model = kernelfit.fit(x, y, kernel, ridge)
        axes.fill_between(grid, *model.interval(grid), color=style.SKY, alpha=0.3, linewidth=0)
        axes.plot(grid, model.predict(grid), color=style.BLUE)
        axes.plot(x, y, ".", color=style.INK)
        axes.set(
            title=f"ℓ = {model.kernel.length_scale:.2g}, λ = {model.ridge:.1g}: RMSE {model.cv.rmse:.2f}", ylim=(-2, 3)
        )
    return figure


def growth() -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    time, memory = figure.subplots(1, 2)
    measured = json.loads(Path("benchmarks/growth.json").read_text())
    for (name, runs), colour in zip(measured.items(), (style.BLUE, style.RED, style.GREEN), strict=True):
        rows, seconds, sizes = np.array(runs).T
        time.loglog(rows, seconds, "o-", color=colour, label=name)
        memory.loglog(rows, np.maximum(sizes / 1e6, 1), "o-", color=colour)
    time.set(xlabel="Rows", ylabel="Seconds to solve and predict")
    memory.set(xlabel="Rows", ylabel="Peak memory (MB; 1 or less shown as 1)")
    time.legend()
    return figure


def screenshots(folder: Path, suffix: str, words: Words) -> None:
    size = {"width": 1100, "height": 900}
    with tempfile.TemporaryDirectory() as home, new_user(Path(home), locale=words.language, viewport=size) as user:
        user.press(words("example_spectrum"))
        user.fit(words("app_fit"))
        user.page.screenshot(path=folder / f"page{suffix}.png", clip={"x": 0, "y": 0, "width": 1100, "height": 720})
        user.page.get_by_text(words("app_examples"), exact=True).click()
        user.page.get_by_text(words("example_coating")).click()
        user.sees("simulated-coating", ".reading")
        user.fit(words("app_fit"))
        user.go_to(words("tab_predict"))
        user.sees(":", ".prediction")
        user.rests()
        user[".profiler"].screenshot(path=folder / f"profiler{suffix}.png")


def main(folder: Path) -> None:
    table = kernelfit.read_table(EXAMPLES / "mauna-loa-co2.xlsx")
    model = kernelfit.fit(table.X, table.y)
    campaign = gather(
        File.at(EXAMPLES / "simulated-coating.csv"), Brief([("strength", Goal("max"))]), None, None
    ).campaign
    planned = plan(campaign, None, Settings(count=3))
    with style.house_style():
        drawn = {"length-scales": length_scales(), "growth": growth()}
    drawn["co2"] = figures.fit_figure(Subject([model], Words()))
    folder.mkdir(exist_ok=True)
    for suffix, words in (("", Words("en")), (".ja", Words("ja"))):
        screenshots(folder, suffix, words)
        drawn[f"kernels{suffix}"] = explorer.figure(words)
        drawn[f"next{suffix}"] = campaign_figure.figure(planned, words)
    for name, figure in drawn.items():
        (folder / f"{name}.png").write_bytes(style.render(figure, "png", dpi=100))


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "docs/figures"))
