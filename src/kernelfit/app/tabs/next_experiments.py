"""The third tab: goals and ranges in, experiments out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from nicegui import ui

from kernelfit.app.state import marks
from kernelfit.app.state.drafts import DIRECTIONS, RELATIONS, Aim, Draft, Order, Proposal, Range
from kernelfit.app.state.fits import Form
from kernelfit.app.tabs import columns
from kernelfit.app.view import Value, View
from kernelfit.app.widgets import controls, files, texts
from kernelfit.experiments.acquisition import METHODS
from kernelfit.experiments.constraints import AtMost
from kernelfit.report import campaign_book, campaign_figure, page, suggestions
from kernelfit.tables.file import File
from kernelfit.tables.usable import usable
from kernelfit.words import Remark, abridged

_WAYS = (*DIRECTIONS, *RELATIONS)
# More inputs than this have too many ranges to edit here. A file of ranges serves for them.
_MOST_RANGES = 60


def show(view: View) -> None:
    workspace, words = view.workspace, view.words
    texts.note(words("app_next_help"))
    with controls.line():
        view.part(lambda: workspace.setup and workspace.setup.file.name, partial(_origin, view), "!w-96")
        files.opens(view, "data", controls.button(words("app_open_runs"), icon="folder_open"))
    files.state(view, "data")
    view.part(lambda: workspace.order.setup and workspace.order.setup.sheet, lambda _: _form(view))
    controls.main_button(words("app_suggest"), workspace.suggest)
    view.optional(lambda: workspace.proposal, partial(_proposal, view), "proposal")


def _origin(view: View, name: str | None) -> None:
    workspace, words = view.workspace, view.words
    options = {True: words("app_no_data")} | ({False: name} if name else {})
    origin = Value(lambda: workspace.order.setup is None, lambda own: workspace.changed(starts_fresh=own))
    controls.choice(view, words("app_runs"), options, origin, "w-full")


def _drafted(view: View, name: str) -> Value:
    return Value(lambda: getattr(view.workspace.order.draft, name), lambda own: view.workspace.redraft(**{name: own}))


def _form(view: View) -> None:
    workspace, words = view.workspace, view.words
    if workspace.order.setup is not None:
        columns.notices(view)
        view.optional(lambda: workspace.unsaved_draft, partial(_unsaved, view))
        view.optional(lambda: workspace.opened.form != Form(), lambda _: texts.cautions([words("app_form_unused")]))
    texts.heading(words("app_goal"))
    _rows(
        view,
        Value(lambda: workspace.order.aims, _drafted(view, "aims").put),
        Aim(),
        "app_add_goal",
        partial(_aim, view),
    )
    texts.heading(words("sheet_space"))
    view.part(
        lambda: (workspace.order.draft.candidates, workspace.order.setup and workspace.order.inputs),
        lambda own: _where(view, own[0]),
    )
    for purpose in ("candidates", "space"):
        view.optional(partial(_if_shown, view, purpose), partial(files.state, view))
    rules = ui.textarea(words("app_constraints")).props("autogrow dense outlined").classes("w-full max-w-2xl")
    controls.bound(view, rules, _drafted(view, "constraints"))
    with controls.folded(
        view, words("app_more_rules"), "rules", bool(workspace.order.draft.at_most or workspace.order.draft.same)
    ):
        view.part(lambda: workspace.order.inputs, partial(_further_rules, view))
    controls.text(view, words("app_count"), _drafted(view, "count"))


def _unsaved(view: View, draft: Draft) -> None:
    with controls.line().classes("caution unsaved"):
        ui.label(view.words("app_unsaved"))
        controls.button(
            view.words("app_unsaved_back"), partial(view.workspace.changed, draft=draft, unsaved_draft=None)
        )


def _if_shown(view: View, purpose: str) -> str | None:
    slot, candidates = view.workspace.slots.get(purpose), view.workspace.order.draft.candidates
    return purpose if slot is not None and (slot.refusal is not None or slot.file == candidates) else None


def _rows(view: View, items: Value, new: Any, add_key: str, row: Callable[[Value], object], least: int = 1) -> None:
    """A list whose rows can be added and removed."""

    def remove(place: int) -> None:
        items.put(items.get()[:place] + items.get()[place + 1 :])

    def build(count: int) -> None:
        for place in range(count):
            with controls.line():
                row(controls.item_of(items, place))
                if count > least:
                    controls.quiet_button(view.words("app_remove"), partial(remove, place))

    view.part(lambda: len(items.get()), build, f"rows-{add_key}")
    controls.quiet_button(view.words(add_key), lambda: items.put((*items.get(), new)))


def _aim(view: View, aim: Value) -> None:
    workspace, words, setup = view.workspace, view.words, view.workspace.order.setup
    column, way, value = (controls.field_of(aim, name) for name in ("column", "way", "value"))

    def choose(name: str) -> None:
        # A target that was only guessed must not be lost to the inputs.
        replaces_guess = workspace.is_target_guessed and column.get() in workspace.opened.roles.y
        column.put(name)
        if replaces_guess:
            workspace.assign(name, "target")

    if setup is None:
        controls.text(view, words("app_result_name"), column, "w-64")
    else:
        names = [field.name for field in setup.sheet.fields]
        controls.choice(
            view, words("app_result"), names, column._replace(put=choose), "w-64", with_input=len(names) > 20
        )
    controls.choice(
        view, words("app_way"), {key: words(f"way_{number}") for number, key in enumerate(_WAYS)}, way, "w-52"
    )
    box = controls.text(view, words("app_goal_value"), value, "w-36", "7, 6.5..7.5")
    view.watch(box, lambda: way.get() in RELATIONS, box.set_visibility)


def _where(view: View, candidates: File | None) -> None:
    workspace, words, order = view.workspace, view.words, view.workspace.order
    if candidates is not None:
        with controls.line():
            name = f"{candidates.name} [{candidates.options.sheet}]" if candidates.options.sheet else candidates.name
            ui.label(words("app_candidates_in", name=name)).classes("candidates")
            controls.quiet_button(words("app_use_ranges"), partial(workspace.redraft, candidates=None))
    elif order.setup is None:
        _rows(view, _drafted(view, "ranges"), Range(), "app_add_input", partial(_range, view, None))
        texts.note(words("app_ranges_help"))
    else:
        view.later("ranges", (order.setup.rows_key, order.inputs), order.drafted, partial(_ranges, view), "read")
    if order.setup is not None:
        _unused(view, order)
    with controls.line():
        for purpose in ("candidates", "space"):
            files.opens(view, purpose, controls.quiet_button(words(f"app_open_{purpose}")))


def _unused(view: View, order: Order) -> None:
    assert order.setup is not None
    sheet = order.setup.sheet

    def names() -> list[str]:
        taken = {*order.inputs, *(aim.column for aim in view.workspace.order.aims)}
        return [field.name for field in spare if field.name not in taken]

    spare = usable(sheet, [], 0)[0]
    view.part(
        names, lambda own: own and texts.note(view.words("app_unused", names=abridged(own, 10))).classes("unused")
    )


def _ranges(view: View, drafted: Sequence[Range]) -> None:
    workspace = view.workspace

    def get(own: Range) -> Range:
        return workspace.order.ranges([own])[0]

    def put(own: Range) -> None:
        workspace.redraft(ranges=(*(each for each in workspace.order.draft.ranges if each.name != own.name), own))

    for each in drafted[:_MOST_RANGES]:
        with controls.line().classes("range"):
            ui.label(each.name).classes("w-44")
            _range(view, each, Value(partial(get, each), put))
    texts.note(view.words("app_ranges_drafted"), view.words("app_ranges_help"))
    texts.first_rows(_MOST_RANGES, len(drafted), view.words)


def _range(view: View, drafted: Range | None, value: Value) -> None:
    if drafted is None:
        controls.text(view, view.words("app_input_name"), controls.field_of(value, "name"), "w-44")
    for key in ("choices",) if drafted and drafted.choices else ("low", "high", "step", "choices"):
        width = "w-24" if key != "choices" else "w-96" if drafted and drafted.choices else "w-36"
        controls.text(view, view.words(f"space_{key}"), controls.field_of(value, key), width)


def _further_rules(view: View, inputs: tuple[str, ...]) -> None:
    words = view.words

    def at_most(rule: Value) -> None:
        most, names = (controls.field_of(rule, name) for name in AtMost._fields)
        controls.choice(
            view, words("app_at_most_count"), {n: str(n) for n in range(1, max(len(inputs), 2))}, most, "w-44"
        )
        controls.choices(view, words("app_at_most_names"), inputs, names, "w-96")

    _rows(view, _drafted(view, "at_most"), AtMost(1, ()), "app_add_at_most", at_most, least=0)
    with controls.line():
        controls.choices(view, words("app_same"), inputs, _drafted(view, "same"), "w-80")
        methods = {each: words(f"choice_method_{each}") for each in METHODS}
        controls.choice(view, words("app_method"), methods, _drafted(view, "method"), "w-72")
    controls.switch(view, words("app_keep_ties"), _drafted(view, "keeps_ties"))
    controls.switch(view, words("option_replicates"), _drafted(view, "replicates"))


def _proposal(view: View, proposal: Proposal) -> None:
    workspace, words, (plan, source, remarks, order, listed) = view.workspace, view.words, proposal

    def stale(is_stale: bool) -> None:
        if is_stale:
            ui.label(words("app_stale_proposal")).classes("caution").props("role=status")

    def content() -> bytes:
        made, said = campaign_book.workbook_bytes(plan, source, words)
        workspace.message = Remark("verbatim", text=" ".join(each.say(words) for each in said)) if said else None
        return made

    texts.heading(words("sheet_suggestions"))
    view.part(lambda: workspace.order != order, stale, "stale")
    header, rows = suggestions.shown_table(plan, words)
    if listed is not None and plan.index is not None:
        titles = marks.titles_of(listed, plan.index, words)
        header, rows = (
            [words("sheet_candidates"), *header],
            [[title, *row] for title, row in zip(titles, rows, strict=True)],
        )
    texts.table(header, rows).classes("suggestions")
    with controls.line():
        controls.download(view, order.file_name, content)
        texts.note(words("app_fill_in"))
    for each in remarks:
        ui.label(each.say(words)).classes("caution" if each.key == "next_unexpected" else "remark")
    if len(plan.campaign.aims) > 1 and plan.is_modelled:
        texts.heading(words("next_pareto"), 3)
        texts.table(*suggestions.pareto_table(plan))
    show = partial(texts.picture, description=words("sheet_suggestions"))
    view.later("campaign", (plan, words), lambda: page.data_address(campaign_figure.figure(plan, words)), show, "write")
