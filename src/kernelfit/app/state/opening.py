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
from kernelfit.tables.roles import Roles
from kernelfit.tables.sheet import Sheet
from kernelfit.tables.usable import usable
from kernelfit.words import Remark


class Read(NamedTuple):
    """What was made of a file in a thread, and how the workspace is to take it in."""

    purpose: str
    sheet: Sheet | None
    take: Callable[[], object]


async def offer(workspace: Workspace, purpose: str, file: File, is_to_fit: bool = False) -> None:
    """`is_to_fit` says so of a table that would pass for points to predict at."""
    reader = partial(_data, may_be_points=False) if is_to_fit else READERS[purpose]

    def work() -> tuple[Read | None, Slot]:
        try:
            is_model = storage.is_model(Path(file.name), file.content)
            read = (_model if is_model else reader)(workspace, file)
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
            workspace.slots[read.purpose] = slot._replace(opened_for=workspace.fit.names if workspace.fit else ())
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


def _data(workspace: Workspace, file: File, may_be_points: bool = True) -> Read:
    stored, before = Stored.of(file), workspace.setup
    assert stored.data is not None
    sheet = stored.data.sheet(goals := [str(name) for name, _ in stored.brief.goals])
    is_again = before is not None and before.file.content == file.content
    if may_be_points and not (is_again or goals) and _holds_only_points(sheet, workspace.fit):
        return _points(workspace, file)
    alike, draft = before if before and _names(before.sheet) == _names(sheet) else None, None
    if alike and (is_again or not goals):
        roles, notices = _carried_over(alike, sheet, is_again)
    elif goals and sheet.has(goals):
        roles, draft = columns.of_campaign(stored, sheet), Draft.stored_in(stored, sheet)
        lost = left_out.found(sheet, stored.brief.left_out)[1]
        notices = [Remark("app_campaign_read"), *(Remark("next_left_out_gone", text=text) for text in lost)]
    else:
        roles, notices = columns.guessed(sheet)
    setup = Setup(stored.data, sheet, roles, alike.form if alike else Form())
    return Read("data", sheet, partial(workspace.open, setup, notices, draft))


def _carried_over(before: Setup, sheet: Sheet, is_same_file: bool) -> tuple[Roles, list[Remark]]:
    """The numbers of rows mean nothing in another file or sheet."""
    is_same = is_same_file and (sheet.grid.sheet, sheet.area) == (before.sheet.grid.sheet, before.sheet.area)
    if is_same or not before.roles.left_out:
        return before.roles, [Remark("app_roles_kept")]
    return replace(before.roles, left_out=()), [Remark("app_roles_kept"), Remark("app_left_out_dropped")]


def _names(sheet: Sheet) -> list[str]:
    return [field.name for field in sheet.fields]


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


READERS: dict[str, Callable[[Workspace, File], Read]] = {
    "data": _data,
    "points": _points,
    "readings": _readings,
    "candidates": _candidates,
    "space": _space,
}
