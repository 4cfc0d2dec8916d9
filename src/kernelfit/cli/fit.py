"""kernelfit fit"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kernelfit.cli import options, terminal
from kernelfit.errors import InputError
from kernelfit.files import Outputs
from kernelfit.tables.options import Options

if TYPE_CHECKING:
    from kernelfit.api import Model
    from kernelfit.api.choices import Choices
    from kernelfit.model.findings import Candidate
    from kernelfit.model.fitted import Fitted
    from kernelfit.report.results import Results
    from kernelfit.report.subject import Subject
    from kernelfit.tables.roles import Roles
    from kernelfit.tables.table import Table

_RANKED, _LONGEST_KERNEL = 5, 200


def fit(
    data: options.Data,
    reading: Options,
    x: options.Inputs = None,
    y: options.Targets = None,
    by: options.By = None,
    category: options.Categories = None,
    blank: options.Blank = None,
    leave_out: options.LeftOut = None,
    kernel: Annotated[
        str, typer.Option(metavar="TEXT", help="Such as 'matern(nu=1.5)'. What it leaves out is learned.")
    ] = "auto",
    ridge: Annotated[
        float | None, typer.Option(metavar="L", help="Noise variance over the kernel's. Learned if left out.")
    ] = None,
    plain: Annotated[bool, typer.Option("--plain", help="Solve (K + ridge I) c = y, learning nothing.")] = False,
    bounds: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="Limits of the target; inf for none.")
    ] = None,
    errors: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Known standard deviations of the target.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="Batches, which cross-validation leaves out whole.")
    ] = None,
    log: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="An input or target to model on a log scale.")
    ] = None,
    increasing: Annotated[bool, typer.Option("--increasing", help="The curve and its band never fall.")] = False,
    decreasing: Annotated[bool, typer.Option("--decreasing", help="The curve and its band never rise.")] = False,
    keep_all: Annotated[bool, typer.Option("--keep-all", help="Count every reading, however surprising.")] = False,
    likelihood: Annotated[
        str, typer.Option(metavar="NAME", help="The noise: gaussian, or student_t for heavy tails.")
    ] = "gaussian",
    solver: Annotated[str, typer.Option(metavar="NAME", help="Overrides the choice of method.")] = "auto",
    tolerance: Annotated[
        float, typer.Option(metavar="T", help="The residual that an iterative solver must reach.")
    ] = 1e-6,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, or local, for Parquet files.")
    ] = None,
    seed: options.Seed = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for results. By default NAME-fit.")
    ] = None,
    figure: Annotated[
        Literal["png", "svg", "pdf"], typer.Option(metavar="png|svg|pdf", help="A further format for the figure.")
    ] = "png",
    force: options.Force = False,
    lang: options.Language = None,
    json: options.Json = False,
) -> None:
    """Fit a model, and write model.kfit, fit.png, results.xlsx and report.html."""
    from kernelfit.api.choices import Choices
    from kernelfit.report import bundle, results
    from kernelfit.tables.file import File, stem
    from kernelfit.tables.roles import Roles

    words, folder = terminal.words(lang), out or Path(f"{'data' if str(data) == '-' else stem(data)}-fit")
    if increasing and decreasing:
        raise InputError("both_directions")
    monotone: Any = "increasing" if increasing else "decreasing" if decreasing else None
    choices = Choices(kernel, ridge, plain, bounds, log or (), monotone, keep_all, likelihood, solver, tolerance, seed)
    roles = Roles(x or (), y or (), errors or (), group, by, category or (), bool(blank), leave_out or ())
    outputs = Outputs(
        [folder / name for name in bundle.file_names(1 if by else len(y or [None]), figure)], [data], force
    )
    with terminal.showing_progress(words):
        if scheduler or data.is_dir():
            table, models = _on_cluster(data, roles, choices, scheduler)
            terminal.note_reading(table, words)
        else:
            table = choices.usable(roles.table(File.at(data, reading).sheet(roles.named)))
            terminal.note_reading(table, words)
            models = choices.of_table(table, by is not None, roles.blank_is_zero)
        found = results.Results(models, words, table, terminal.command_line(), kernel == "auto")
        files = {folder / name: content for name, content in bundle.result_files(found, figure).items()}
    outdated = set(bundle.figures_in(folder)) - set(files)
    left = set(outputs.write(files, outdated))
    for key, paths in (("removed", outdated - left), ("left_alone", left)):
        if paths:
            terminal.note(words(key, files=sorted(path.name for path in paths)))
    if json:
        described = [_described(found, model) for model in models]
        for own, topics in zip(described, found.topics.values(), strict=False):
            own["answers"] = {topic.key: topic.described() for topic in topics}
        terminal.print_json(
            {
                **described[0],
                "rows": len(table) if by else models[0].n_rows,
                "skipped": terminal.skipped(table, words),
                "models": described,
            }
        )
    else:
        for subject in found.subjects:
            _show(found, subject)
    terminal.note(words("wrote", files=words.join([path.name for path in files]), folder=folder))


def _on_cluster(data: Path, roles: "Roles", choices: "Choices", scheduler: str | None) -> tuple["Table", list["Model"]]:
    from kernelfit.data.partitions import connected
    from kernelfit.tables.folder import open_folder, sample_table

    if roles.errors or roles.group or roles.left_out:
        raise InputError("dask_errors")
    if roles.by:
        raise InputError("dask_by")
    if roles.categories or roles.blank_is_zero:
        raise InputError("dask_blanks")
    with connected(scheduler):
        inputs, targets, incomplete = open_folder(data, list(map(str, roles.x)), list(map(str, roles.y)))
        (model,) = choices.fitted(inputs, targets, choices.log)
    sample = {column.name: column.decode(values) for column, values in zip(model.inputs, model.points.T, strict=True)}
    return sample_table(data, sample, {model.target.name: model.measured}, model.n_rows, incomplete), [model]


def _described(results: "Results", model: "Fitted") -> dict[str, Any]:
    return {
        **terminal.described(model),
        "inputs": [column.name for column in model.inputs],
        "target": model.target.name,
        "cv_all": asdict(model.cv_all),
        "cv_known": model.cv_known and asdict(model.cv_known),
        "summary": results.sentences(model),
        "suspects": results.table.rows[model.suspects].tolist(),
        "wild": results.table.rows[model.rows[list(model.findings.wild)]].tolist(),
        "lone": results.table.rows[model.rows[list(model.findings.lone)]].tolist(),
        "jumps": [jump._asdict() for jump in model.jumps],
        "backtest": model.backtest and model.backtest._asdict(),
        "branches": {name: _described(results, branch) for name, branch in model.branches.items()},
        "importance": model.importance,
        "ranking": [_ranked(line) for line in model.ranking],
        "diagnostics": asdict(model.diagnostics),
    }


def _ranked(line: "Candidate") -> dict[str, Any]:
    from kernelfit.likelihoods.transform import KINDS

    return vars(line) | {
        "kernel": str(line.kernel),
        "transform": next((trait for trait in line.traits if trait in KINDS), "identity"),
        "warped": "warp" in line.traits,
        "varying_noise": "varying" in line.traits,
    }


def _show(found: "Results", subject: "Subject") -> None:
    from kernelfit.report import ranking, results

    words, model = found.words, subject.model
    headline, *rest = results.trust(subject)
    terminal.print_lines("", headline, style="bold")
    terminal.print_lines(*rest, "")
    if cautions := found.cautions(subject):
        terminal.print_lines(*cautions, "", style="yellow")
    if topics := found.topics[subject]:
        terminal.print_topics(topics, words)
        terminal.print_lines("")
    terminal.print_lines(words("report_method"), style="bold")
    terminal.print_lines(*results.method(subject), "")
    if len(subject.models) > 1:
        return
    kernel = (
        text
        if len(text := f"{model.kernel:.4g}") <= _LONGEST_KERNEL
        else words("see_report", name=model.kernel.label(words))
    )
    facts = {"kernel": kernel, "ridge": f"{model.ridge:.3g}", "solver": model.diagnostics.solver}
    terminal.print_lines(*(f"{words(key)}: {value}" for key, value in facts.items()), "")
    if len(model.ranking) > 1:
        terminal.print_table(*ranking.table(model, words, _RANKED))
        terminal.print_lines(*ranking.explanation(model, words)[1:], style="dim")
