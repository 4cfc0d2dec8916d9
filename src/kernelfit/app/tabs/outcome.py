"""A fit: its verdict, its charts, its answers, and the files to take away."""

import json
from collections.abc import Callable
from functools import partial

from nicegui import ui

from kernelfit import storage
from kernelfit.app.state.fits import Fit
from kernelfit.app.view import Value, View
from kernelfit.app.widgets import controls, plots, texts
from kernelfit.app.widgets.charts import Chart, Drawing
from kernelfit.report import figures, page, ranking, results, style, workbook
from kernelfit.report.results import Overview, Results
from kernelfit.report.subject import Subject
from kernelfit.report.topic import Topic
from kernelfit.words import Words, abridged


def show(view: View, fit: Fit) -> None:
    overview = fit.overview(view.words)
    heading = texts.heading("")
    view.watch(
        heading,
        lambda: view.workspace.is_fit_stale,
        lambda own: heading.set_text(view.words("app_outcome_stale" if own else "app_outcome")),
    )
    which_fit(view)
    for number, subject in enumerate(overview.subjects):
        later = partial(_later, view, fit, number)
        later("verdict", partial(_verdict, overview, subject), partial(_show_verdict, subject))
        later("charts", partial(_plots, fit, subject), partial(_charts, view, fit, subject))
        later("topics", partial(_topics, overview, subject), partial(texts.topics, words=view.words))
        later("method", partial(results.method, subject), partial(_method, view, fit, number, subject))
    _files(view, fit, overview)
    # It stays at the foot of the window. Above, it would push a chart away from under the pointer.
    staleness(view, "at-foot")


def _later(
    view: View, fit: Fit, number: int, name: str, work: Callable[[], object], show: Callable[..., object]
) -> None:
    view.later((name, number), (fit, view.words), work, show, "answer")


def which_fit(view: View) -> None:
    workspace, words = view.workspace, view.words

    def choose(fits: tuple[Fit, ...]) -> None:
        if len(fits) > 1:
            labels = {number: _label(number, each, words) for number, each in enumerate(fits)}
            chosen = Value(
                lambda: fits.index(workspace.fit) if workspace.fit in fits else None,
                lambda at: workspace.changed(fit=fits[at]),
            )
            controls.choice(view, words("app_fits"), labels, chosen, "w-full")

    view.part(lambda: workspace.fits, choose)


def staleness(view: View, classes: str = "") -> None:
    workspace, words = view.workspace, view.words

    def stale(is_stale: bool) -> None:
        if is_stale:
            with controls.line().classes("caution").props("role=status"):
                ui.label(words("app_stale"))
                controls.button(words("app_fit_again"), workspace.fit_table)
                controls.quiet_button(words("app_restore"), workspace.restore)

    view.part(lambda: workspace.is_fit_stale, stale, f"stale {classes}")


def _label(number: int, fit: Fit, words: Words) -> str:
    model = fit.models[0]
    targets = abridged(list(dict.fromkeys(each.target.name for each in fit.models)), 3)
    inputs = abridged([column.name for column in model.inputs], 3)
    about = {
        "name": fit.name,
        "targets": targets,
        "inputs": inputs,
        "rows": len(fit.table) if fit.table else model.n_rows,
    }
    return words("app_fit_label", number=number + 1, kernel=model.kernel.label(words)[:40], **about)


def _verdict(overview: Overview, subject: Subject) -> tuple[list[str], list[str]]:
    return results.trust(subject), overview.cautions(subject)


def _topics(overview: Overview, subject: Subject) -> list[Topic]:
    return overview.topics[subject]


def _figure(subject: Subject) -> bytes:
    return style.render(figures.fit_figure(subject), "pdf")


def _show_verdict(subject: Subject, said: tuple[list[str], list[str]]) -> None:
    (headline, *rest), cautions = said
    is_poor = not all(each.cv.beats_the_mean for each in subject.models)
    with ui.element().classes("verdict poor" if is_poor else "verdict"):
        ui.label(headline).classes("headline")
        ui.label(" ".join(rest))
    if len(subject.models) == 1:
        with ui.element().classes("tiles"):
            for title, value in results.tiles(subject.model, subject.words).items():
                with ui.element():
                    ui.label(value).classes("tile-value")
                    texts.note(title)
    texts.cautions(cautions)


def _plots(fit: Fit, subject: Subject) -> tuple[plots.Plot, plots.Plot]:
    whole = fit.setup.table(with_left_out=True) if fit.setup and fit.setup.roles.left_out else None
    return plots.of_fit(fit, subject, whole)


def _charts(view: View, fit: Fit, subject: Subject, found: tuple[plots.Plot, plots.Plot]) -> None:
    workspace, words = view.workspace, view.words

    def is_open() -> bool:
        """Whether the fit's cells are those of the table that is open."""
        return bool(fit.setup and workspace.setup and fit.setup.file == workspace.setup.file)

    def chosen() -> tuple[tuple[str | int, ...], bool]:
        setup = workspace.setup if is_open() else fit.setup
        return (tuple(setup.roles.left_out), setup.form.keep_all) if setup else ((), False)

    def clicked(cell: str) -> None:
        if is_open():
            workspace.toggle(cell, found[0].suspects)

    def drawing(plot: plots.Plot) -> Drawing:
        return plot.drawing(*chosen(), words)

    titles = words("report_fit" if subject.curves else "parity"), words("residuals")
    charts: list[Chart] = []
    for plot, name, title, height in zip(found, ("fit", "residuals"), titles, (400, 240), strict=True):
        with ui.element().classes(f"part {name}-chart"):
            charts.append(Chart(view, (name, fit), title, fit.file_name(f"{name}.png"), drawing(plot), clicked, height))

    def redraw(_: object) -> None:
        for chart, plot in zip(charts, found, strict=True):
            chart.draw(drawing(plot))

    help_key = "report_chances_help" if subject.model.outcomes else "report_fit_help"
    view.watch(texts.note(words(help_key), words("app_chart_help") if fit.setup else ""), chosen, redraw)


def _method(view: View, fit: Fit, number: int, subject: Subject, sentences: list[str]) -> None:
    words, model = view.words, subject.model
    texts.heading(words("report_method"), 3)
    ui.label(("\n" if len(subject.models) > 1 else " ").join(sentences)).classes("method whitespace-pre-wrap")

    def pictures() -> None:
        def draw() -> list[str]:
            return list(map(page.data_address, figures.all_of(subject).values()))

        def show(addresses: list[str]) -> None:
            for each in addresses:
                texts.picture(each, words("app_figures"), "max-w-full max-h-[36rem]")

        _later(view, fit, number, "figures", draw, show)

    controls.on_demand(view, words("app_figures"), ("figures", fit, number), pictures)
    if len(subject.models) == 1 and model.ranking:
        with controls.folded(view, words("sheet_ranking"), ("ranking", number)):
            texts.note(*ranking.explanation(model, words))
            texts.table(*ranking.table(model, words), page=8)


def _files(view: View, fit: Fit, overview: Overview) -> None:
    words = view.words
    texts.heading(words("app_download"))
    with controls.line():
        if isinstance(overview, Results):
            controls.download(view, fit.file_name("report.html"), lambda: page.report(overview).encode())
            controls.download(view, fit.file_name("results.xlsx"), partial(workbook.workbook_bytes, overview))
            controls.download(view, fit.file_name("model.kfit"), partial(storage.to_bytes, fit.models))
        for number, subject in enumerate(overview.subjects):
            name = fit.file_name(f"figure-{number + 1}.pdf" if number else "figure.pdf")
            controls.download(view, name, partial(_figure, subject))
        controls.main_button(words("app_to_predict"), partial(view.workspace.changed, tab="predict"))
    if fit.command:
        with controls.folded(view, words("app_command"), "command"):
            ui.label(fit.command).classes("command")
            copy = f"() => navigator.clipboard.writeText({json.dumps(fit.command)})"
            controls.button(words("app_copy")).on("click", js_handler=copy)
