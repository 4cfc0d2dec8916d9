"""kernelfit suggest, and kernelfit space"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from numpy.typing import NDArray

from kernelfit.cli import options, terminal
from kernelfit.errors import InputError
from kernelfit.files import Outputs
from kernelfit.tables.options import Options
from kernelfit.words import Remark, Words

if TYPE_CHECKING:
    from kernelfit.experiments.plan import Plan
    from kernelfit.tables.table import Table


def suggest(
    reading: Options,
    data: Annotated[
        Path | None, typer.Argument(metavar="DATA", help="The experiments so far. Leave it out to begin.")
    ] = None,
    maximize: Annotated[list[str] | None, typer.Option(metavar="COL", help="A result to make large.")] = None,
    minimize: Annotated[list[str] | None, typer.Option(metavar="COL", help="A result to make small.")] = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="COL=V", help="A value to hit, a range such as pH=6..7, or an outcome.")
    ] = None,
    limit: Annotated[
        list[str] | None, typer.Option(metavar="COL<V", help="A limit on a result, such as 'viscosity<300'.")
    ] = None,
    count: Annotated[
        int | None, typer.Option("-n", metavar="N", help="How many to suggest. By default as last time, or 1.")
    ] = None,
    x: options.Inputs = None,
    category: options.Categories = None,
    blank: options.Blank = None,
    leave_out: options.LeftOut = None,
    candidates: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of experiments to choose from.")
    ] = None,
    space: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of ranges. 'kernelfit space' drafts one.")
    ] = None,
    constraint: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Such as 'a + 2 * b <= 10' or 'a / b <= 0.4'.")
    ] = None,
    at_most: Annotated[
        list[str] | None, typer.Option(metavar="K COL...", help="At most K of these inputs are not zero.")
    ] = None,
    same: Annotated[list[str] | None, typer.Option(metavar="COL", help="An input that the whole batch shares.")] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="ei, ucb, probability or explore.")] = "ei",
    replicates: Annotated[
        bool, typer.Option("--replicates", help="Allow recipes that are measured or pending.")
    ] = False,
    mixture: Annotated[
        bool | None, typer.Option(help="Keep inputs that always add up, or go in step, doing so.")
    ] = None,
    seed: options.Seed = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The workbook to write. By default NAME-next.xlsx.")
    ] = None,
    force: options.Force = False,
    lang: options.Language = None,
    json: options.Json = False,
) -> None:
    """Say which experiments to run next, in a workbook to fill in and feed back."""
    from kernelfit.api.campaigns import gather, read_space
    from kernelfit.experiments.goals import Goal
    from kernelfit.experiments.plan import plan
    from kernelfit.report import campaign_book, campaign_figure, spreadsheet, style, suggestions
    from kernelfit.report.brief import Brief, at_most_of
    from kernelfit.tables.file import File, stem

    words = terminal.words(lang)
    goals = [(name, Goal.of(way)) for way, names in (("max", maximize), ("min", minimize)) for name in names or ()]
    goals += [Goal.parse(text) for text in (*(target or ()), *(limit or ()))]
    sets = [at_most_of(*text.split(options.BETWEEN)) for text in at_most or ()]
    said = Brief(goals, x or (), category or (), bool(blank), constraint or (), sets, same or (), count, mixture)
    name = campaign_book.next_name("experiments" if data is None or str(data) == "-" else stem(data))
    out = spreadsheet.checked_name(out or Path(name))
    outputs = Outputs([out, out.with_suffix(".png")], [data, candidates, space], force)
    if candidates and space:
        raise InputError("candidates_and_space")
    of_candidates = replace(reading, sheet=None, range=None, header=None)
    offered = File.at(candidates, of_candidates) if candidates else None
    runs, ranges = File.at(data, reading) if data else None, read_space(File.at(space)) if space else None
    campaign, table, where, listed, source = gather(runs, said, offered, ranges, leave_out or ())
    settings = source.brief.settings(method, seed, replicates)
    for each in filter(None, (table, listed)):
        terminal.note_reading(each, words)
    with terminal.showing_progress(words):
        found = plan(campaign, where, settings)
    if out.suffix.lower() == ".xlsx":
        content, remarks = campaign_book.workbook_bytes(found, source, words)
    else:
        content, remarks = spreadsheet.table_bytes(out, *suggestions.to_fill_in(found, source.sheet)), []
    outputs.write({out: content, out.with_suffix(".png"): style.render(campaign_figure.figure(found, words), "png")})
    for remark in (*found.notes, *remarks):
        terminal.note(remark.say(words))
    if json:
        _print_json(found, listed, [*(table.remarks if table else ()), *found.notes, *remarks], words)
    else:
        if found.convergence.remarks:
            terminal.print_lines("", *(remark.say(words) for remark in found.convergence.remarks), "")
        if len(campaign.aims) > 1 and found.is_modelled:
            terminal.print_lines(words("next_pareto"), style="bold")
            terminal.print_table(*suggestions.pareto_table(found))
        terminal.print_lines(words("sheet_suggestions"), style="bold")
        terminal.print_table(*suggestions.shown_table(found, words))
    terminal.note(words("next_wrote", path=out, figure=out.with_suffix(".png")))


def space(
    data: options.Data,
    reading: Options,
    y: Annotated[list[str], typer.Option("--y", metavar="COL", help="A measured result. Repeat it for several.")],
    x: options.Inputs = None,
    category: options.Categories = None,
    blank: options.Blank = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .csv or .xlsx file. By default, CSV is printed.")
    ] = None,
    force: options.Force = False,
    lang: options.Language = None,
) -> None:
    """Draft a space from the data's own ranges and precision, to edit and give to suggest --space."""
    from kernelfit.api.campaigns import read_campaign
    from kernelfit.experiments.goals import Goal
    from kernelfit.experiments.space import Space
    from kernelfit.report import spreadsheet, suggestions
    from kernelfit.report.brief import Brief
    from kernelfit.tables.file import File

    outputs = Outputs([spreadsheet.checked_name(out)] if out else [], [data], force)
    words = terminal.words(lang)
    said = Brief([(name, Goal("max")) for name in y], x or (), category or (), bool(blank))
    campaign, table = read_campaign(File.at(data, reading).sheet([*said.inputs, *y]), said)
    terminal.note_reading(table, words)
    drafted = suggestions.space_table(Space.drafted(campaign.inputs), words)
    if out:
        outputs.write({out: spreadsheet.table_bytes(out, *drafted)})
        terminal.note(words("wrote_file", path=out))
    else:
        terminal.print_data(spreadsheet.csv_text(*drafted))


def _print_json(found: "Plan", listed: "Table | None", notes: list[Remark], words: Words) -> None:
    def at(values: NDArray[Any], row: int) -> object:
        return None if values[row] != values[row] else values[row].item()

    rows = [
        {
            "inputs": {name: at(values, row) for name, values in found.recipes.items()},
            "predicted": {
                name: {key: at(values, row) for key, values in vars(outcome).items()}
                for name, outcome in found.outcomes.items()
            },
            "chance": at(found.chance, row),
            "success": None if found.success is None else at(found.success, row),
            "candidate_row": None if listed is None or found.index is None else int(listed.rows[found.index[row]]),
        }
        for row in range(len(found.chance))
    ]
    campaign, going = found.campaign, found.convergence
    terminal.print_json(
        {
            "suggestions": rows,
            "notes": [remark.say(words) for remark in (*notes, *going.remarks)],
            "failed": campaign.rows[campaign.failed],
            "pending": campaign.rows[~campaign.is_done],
            "best_row": None if going.best is None else campaign.rows[going.best],
            "expected_gain": going.gain,
            "is_exhausted": going.is_exhausted,
        }
    )
