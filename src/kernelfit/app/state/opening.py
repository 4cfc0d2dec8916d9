"""What becomes of a file that the user brings. One that is refused changes nothing else."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kernelfit import storage
from kernelfit.api.campaigns import Stored, read_space
from kernelfit.app.state import roles as columns
from kernelfit.app.state.drafts import Draft
from kernelfit.app.state.fits import Fit, Form, Setup
from kernelfit.app.state.workspace import Slot, Workspace
from kernelfit.errors import InputError
from kernelfit.report import left_out, typed
from kernelfit.tables.file import File
from kernelfit.tables.sheet import Sheet
from kernelfit.tables.usable import usable
from kernelfit.words import Remark


class Read(NamedTuple):
    """What was made of a file in a thread, and how the workspace is to take it in."""

    purpose: str
    sheet: Sheet | None
    take: Callable[[], object]


async def offer(workspace: Workspace, purpose: str, file: File) -> None:
    def work() -> tuple[Read | None, Slot]:
        try:
            is_model = storage.is_model(Path(file.name), file.content)
            read = (_model if is_model else READERS[purpose])(workspace, file)
        except InputError as error:
            return None, _slot(file, None)._replace(refusal=error.remark)
        return read, _slot(file, read.sheet) if read.sheet else Slot(file, [], [])

    with workspace.reporting():
        read, slot = await workspace.jobs.run(("open", purpose), "read", work)
        dismiss(workspace, purpose)
        if read is None:
            workspace.slots[purpose] = slot._replace(earlier=workspace.accepted(purpose))
            workspace.to_reveal = f"file-{purpose}"
        else:
            workspace.slots[read.purpose] = slot
            read.take()


def dismiss(workspace: Workspace, purpose: str) -> None:
    """Forget any file that was refused."""
    accepted = workspace.accepted(purpose)
    workspace.slots.pop(purpose, None)
    if accepted is not None:
        workspace.slots[purpose] = accepted


def _slot(file: File, sheet: Sheet | None) -> Slot:
    """Finding the tables takes a second reading, so only where there is a choice."""
    try:
        has_choice = sheet is None or file.options.range or sheet.block.others
        return Slot(file, file.sheet_titles(), file.areas() if has_choice else [])
    except InputError:
        return Slot(file, [], [])


def _model(workspace: Workspace, file: File) -> Read:
    fit = Fit(file.name, storage.read(Path(file.name), file.content))

    def take() -> None:
        workspace.tab = "predict" if workspace.tab == "predict" else "fit"
        workspace.add(fit)

    return Read("model", None, take)


def _data(workspace: Workspace, file: File) -> Read:
    stored, before = Stored.of(file), workspace.setup
    assert stored.data is not None
    sheet = stored.data.sheet([name for name, _ in stored.brief.goals])
    is_again = before is not None and before.file.content == file.content
    if not (is_again or stored.brief.goals) and _holds_only_points(sheet, workspace.fit):
        return _points(workspace, file)
    draft: Draft | None = None
    notices: list[Remark] = []
    if before and _names(before.sheet) == _names(sheet) and (is_again or not stored.brief.goals):
        # The numbers of rows mean nothing in another file or sheet.
        is_same = is_again and (sheet.grid.sheet, sheet.area) == (before.sheet.grid.sheet, before.sheet.area)
        setup = Setup(
            file, sheet, replace(before.roles, left_out=before.roles.left_out if is_same else ()), before.form
        )
        notices = [Remark("app_roles_kept")]
        notices += [Remark("app_left_out_dropped")] if before.roles.left_out and not is_same else []
    elif stored.brief.goals and sheet.has([str(name) for name, _ in stored.brief.goals]):
        form = before.form if before and _names(before.sheet) == _names(sheet) else Form()
        setup, draft = Setup(file, sheet, columns.of_campaign(stored, sheet), form), Draft.stored_in(stored, sheet)
        lost = left_out.found(sheet, stored.brief.left_out)[1]
        notices = [Remark("app_campaign_read"), *(Remark("next_left_out_gone", text=text) for text in lost)]
    else:
        roles, notices = columns.guessed(sheet)
        setup = Setup(file, sheet, roles)
    setup = replace(setup, file=stored.data)

    def take() -> None:
        edited, last = workspace.order.draft, workspace.proposal
        is_unsaved = (
            draft is not None and last is not None and edited not in (last.order.draft, workspace.read_draft, draft)
        )
        workspace.unsaved_draft, workspace.read_draft = edited if is_unsaved else None, draft
        workspace.use(setup, tuple(notices))
        workspace.is_target_guessed = any(each.key == "app_guessed" for each in notices)
        workspace.draft, workspace.starts_fresh = draft or workspace.draft, False
        workspace.tab = workspace.tab if workspace.tab in ("next", "play") else "fit"

    return Read("data", sheet, take)


def _names(sheet: Sheet) -> list[str]:
    return [field.name for field in sheet.fields] if sheet.block.header else [""] * len(sheet.fields)


def _holds_only_points(sheet: Sheet, fit: Fit | None) -> bool:
    """Whether it has a model's inputs, and no numbers besides them that could be fitted."""
    if fit is None or not sheet.has(names := [column.name for column in fit.models[0].inputs]):
        return False
    rest = usable(sheet, sheet.find(names), 0, blanks=True)[0]
    return all(field.is_text and field.name not in (each.target.name for each in fit.models) for field in rest)


def _points(workspace: Workspace, file: File) -> Read:
    if (fit := workspace.fit) is None:
        return _data(workspace, file)
    table = typed.points_in(file, fit.models)
    return Read("points", table.sheet, partial(workspace.changed, tab="predict", to_reveal="predictions"))


def _readings(workspace: Workspace, file: File) -> Read:
    return Read("readings", file.sheet(), partial(workspace.changed, to_reveal="file-readings"))


def _candidates(workspace: Workspace, file: File) -> Read:
    sheet = file.sheet(inputs := workspace.order.inputs if workspace.order.setup else ())
    sheet.find(inputs)
    return Read("candidates", sheet, partial(workspace.redraft, candidates=file))


def _space(workspace: Workspace, file: File) -> Read:
    order = workspace.order
    draft = order.draft.with_space(read_space(file), order.setup.sheet if order.setup else None)
    return Read("space", None, partial(workspace.redraft, **vars(draft)))


READERS = {"data": _data, "points": _points, "readings": _readings, "candidates": _candidates, "space": _space}
