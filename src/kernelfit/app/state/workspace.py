"""All that one browser tab holds. Its values never change in place, so a copy of it shares nothing that could."""

import asyncio
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, NamedTuple, Self

from kernelfit.app.state import roles as columns
from kernelfit.app.state.drafts import FROM_NOTHING, Draft, Order, Proposal
from kernelfit.app.state.fits import Fit, Form, Setup
from kernelfit.app.state.jobs import Jobs, Result, Superseded
from kernelfit.errors import InputError
from kernelfit.tables.file import File
from kernelfit.tables.roles import Roles
from kernelfit.words import Remark


class Slot(NamedTuple):
    """The last file that was offered for some purpose. One that is refused leaves the `earlier` one in use."""

    file: File
    sheets: list[str]
    areas: list[str]
    refusal: Remark | None = None
    earlier: "Slot | None" = None
    opened_for: tuple[str, ...] = ()  # The columns of the fit that was shown then.


@dataclass(eq=False)
class Workspace:
    owner: str
    tab: str = "fit"
    slots: dict[str, Slot] = field(default_factory=dict)
    setup: Setup | None = None
    notices: tuple[Remark, ...] = ()  # What was guessed about the columns, or changed with the last choice.
    is_target_guessed: bool = False
    fits: tuple[Fit, ...] = ()
    fit: Fit | None = None
    draft: Draft = field(default_factory=Draft)
    fresh_draft: Draft = FROM_NOTHING
    read_draft: Draft | None = None  # As the last workbook had it.
    unsaved_draft: Draft | None = None  # Edits that no workbook has, and that opening one has replaced.
    starts_fresh: bool = True
    proposal: Proposal | None = None
    controls: dict[Hashable, Any] = field(default_factory=dict)  # The values of all the lesser controls.
    message: Remark | None = None
    # These wait for a page that is connected.
    downloads: list[tuple[str, bytes]] = field(default_factory=list)
    to_reveal: str = ""
    listener: Callable[[], None] | None = None
    jobs: Jobs = field(default_factory=Jobs)
    _computed: dict[Hashable, tuple[object, asyncio.Task[Any]]] = field(default_factory=dict)

    def copied(self, owner: str) -> Self:
        """For a tab that was duplicated, or that the browser had put to sleep."""
        held = {each.name: copy(own) for each in fields(self) if isinstance(own := getattr(self, each.name), dict)}
        found = replace(self, **held)  # type: ignore[arg-type]
        found.owner, found.listener, found.jobs, found.downloads = owner, None, Jobs(), []
        found._computed = {name: pair for name, pair in self._computed.items() if pair[1].done()}
        return found

    def changed(self, **values: Any) -> None:
        vars(self).update(values)
        if self.listener is not None:
            self.listener()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """What goes wrong within is told to the user."""
        self.changed(message=None)
        try:
            yield
        except Superseded:
            pass
        except InputError as error:
            self.message = error.remark
        self.changed()

    def computed(self, name: Hashable, key: object, work: Callable[[], Result], stage: str) -> asyncio.Task[Result]:
        """The work is done once for as long as its key stays the same, unless it failed."""
        earlier, task = self._computed.get(name, (None, None))
        if task is None or earlier != key or (task.done() and task.exception()):
            task = asyncio.create_task(self.jobs.run(name, stage, work))
            # Whoever awaits it reports its failure. There may be nobody left.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._computed[name] = key, task
        return task

    async def download(self, name: str, make: Callable[[], bytes]) -> None:
        if name not in self.jobs.running:
            with self.reporting():
                content = await self.jobs.run(name, "write", make)
                self.downloads.append((name, content))

    @property
    def opened(self) -> Setup:
        """For what is only offered beside a table."""
        assert self.setup is not None
        return self.setup

    def accepted(self, purpose: str) -> Slot | None:
        slot = self.slots.get(purpose)
        return slot.earlier if slot and slot.refusal else slot

    def set_roles(self, roles: Roles, notices: list[Remark] | None = None) -> None:
        self.notices = self.notices if notices is None else tuple(notices)
        self.changed(setup=replace(self.opened, roles=roles))

    def assign(self, name: str, choice: str) -> None:
        sheet = self.opened.sheet
        self.is_target_guessed &= "target" not in choice
        self.set_roles(*columns.assign(self.opened.roles, sheet.with_short_columns(), name, choice))

    async def lay_out(self, layout: str) -> None:
        setup = self.opened
        with self.reporting():
            roles, notices = await self.jobs.run("layout", "read", partial(columns.laid_out, setup.sheet, layout))
            self.set_roles(replace(roles, left_out=setup.roles.left_out), notices)

    def leave_out(self, typed: list[str]) -> None:
        places = tuple(dict.fromkeys(each for text in typed for each in columns.places_in(text, self.opened.sheet)))
        with self.reporting():
            self.opened.sheet.leaving_out(places)
            self.set_roles(replace(self.opened.roles, left_out=places))

    def toggle(self, cell: str, suspects: list[str]) -> None:
        """To bring back one reading that the fit set aside, every reading counts, less the others among those."""
        setup = self.opened
        if cell not in suspects or setup.form.keep_all:
            self.set_roles(columns.toggled(setup.roles, cell))
            return
        left_out = tuple(each for each in dict.fromkeys([*setup.roles.left_out, *suspects]) if each != cell)
        roles, form = replace(setup.roles, left_out=left_out), replace(setup.form, keep_all=True)
        self.changed(setup=replace(setup, roles=roles, form=form))

    @property
    def is_fit_stale(self) -> bool:
        return self.fit is not None and self.fit.setup is not None and self.fit.setup != self.setup

    async def fit_table(self) -> None:
        setup = self.opened
        with self.reporting():
            slot, fit = self.accepted("data"), next((each for each in self.fits if each.setup == setup), None)
            fit = fit or await self.jobs.run("fit", "fit", partial(Fit.of, setup))
            self.controls["slot", fit] = slot
            self.add(fit)

    def add(self, fit: Fit) -> None:
        self.changed(fits=tuple(dict.fromkeys([*self.fits, fit])), fit=fit, to_reveal="outcome")

    def restore(self) -> None:
        """The table and the choices from which the fit was made."""
        assert self.fit is not None and self.fit.setup is not None
        self._use(self.fit.setup, ())
        self.slots["data"] = self.controls["slot", self.fit]
        self.changed()

    def open(self, setup: Setup, notices: list[Remark], stored: Draft | None) -> None:
        """`stored` is what a campaign's workbook says."""
        edited = self.order.draft
        is_unsaved = stored and self.proposal and edited not in (self.proposal.order.draft, self.read_draft, stored)
        self.unsaved_draft, self.read_draft = edited if is_unsaved else None, stored
        self._use(setup, tuple(notices))
        self.is_target_guessed = any(each.key == "app_guessed" for each in notices)
        self.draft, self.starts_fresh = stored or self.draft, False
        self.tab = self.tab if self.tab in ("next", "play") else "fit"

    def close(self, purpose: str) -> None:
        self.slots.pop(purpose, None)
        self.changed()

    def _use(self, setup: Setup, notices: tuple[Remark, ...]) -> None:
        """A draft belongs to its columns, and comes back with them."""
        before, after = (each and tuple(field.name for field in each.sheet.fields) for each in (self.setup, setup))
        self.controls["draft", before] = self.draft
        self.setup, self.notices, self.draft = setup, notices, self.controls.get(("draft", after), Draft())

    @property
    def order(self) -> Order:
        if self.starts_fresh or self.setup is None:
            return Order(self.fresh_draft, None)
        # Choices about the fit's model have no part in a campaign.
        return Order(self.draft, replace(self.setup, form=Form()))

    def redraft(self, **values: Any) -> None:
        self.changed(**{"draft" if self.order.setup else "fresh_draft": replace(self.order.draft, **values)})

    async def suggest(self) -> None:
        with self.reporting():
            self.changed(proposal=await self.jobs.run("suggest", "suggest", self.order.proposal), to_reveal="proposal")
