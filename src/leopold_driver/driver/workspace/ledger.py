"""Each step is journalled, then carried out, then told. A crash in between is made good by the next drive."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import anyio
from anyio import to_thread
from msgspec.structs import replace

from leopold_driver.brief import Brief, Item, append_decision, last_decision_number
from leopold_driver.brief.plan_file import PlanFile
from leopold_driver.driver.journal import fold
from leopold_driver.driver.journal.activity import Listener
from leopold_driver.driver.journal.file import Journal
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.records import Applied, Event, Notice, Record
from leopold_driver.driver.journal.values import Edits
from leopold_driver.driver.workspace.branch.refs import Refs
from leopold_driver.driver.workspace.secrets import secrets_of
from leopold_driver.driver.workspace.sources import checkout_root, snapshots_of
from leopold_driver.known_secrets import KnownSecrets
from leopold_driver.text import listed

log = logging.getLogger("leopold_driver")

E = TypeVar("E", bound=Event)


class Ledger:
    """For whoever holds the brief's claim. Unless `keep`, it knows the past but leaves no mark on it."""

    def __init__(
        self, brief: Brief, folder: StateFolder, listeners: Sequence[Listener] = (), *, keep: bool = True
    ) -> None:
        self.brief = brief
        self.folder = folder
        self.plan_file = PlanFile(brief.plan_path, brief.plan.format)
        self.snapshots = snapshots_of(brief, folder, self._redact)
        self.history = folder.history()
        self._journal = Journal(folder.journal) if keep else None
        self._listeners = listeners
        self._last_decision = 0
        # Whether the files in its place belong to another branch.
        self.brief_is_elsewhere = False
        self.one_at_a_time = anyio.Lock()
        self.reading_inbox = anyio.Lock()

    @property
    def has_plan(self) -> bool:
        """A checkout or a stash may have taken the brief away. It is brought up to date when it is back."""
        return not self.brief_is_elsewhere and self.brief.plan_path.exists()

    @cached_property
    def secrets(self) -> KnownSecrets:
        """As they are when first asked for. That blocks, and so may their use."""
        workspace = self.brief.workspace
        return secrets_of(checkout_root(workspace), workspace)

    async def redact(self, text: str) -> str:
        return await to_thread.run_sync(self._redact, text)

    def tell(self, event: Event, item: Item | None = None) -> None:
        """Pass on what is of no use tomorrow."""
        event = _about(event, item)
        for listener in self._listeners:
            try:
                listener(event)
            # Printing to a pipe that has closed makes rich raise SystemExit.
            except (Exception, SystemExit):
                log.exception("A listener failed on a %s event; the run goes on", event.kind)

    def record(self, record: Record, item: Item | None = None) -> None:
        """For a record that asks for no edits."""
        record = _about(record, item)
        self._write(record)
        self.tell(record)

    def notice(self, message: str, item: Item | None = None) -> None:
        self.record(Notice(message), item)

    async def enact(self, record: Record, item: Item | None = None) -> None:
        """Record a step, and make the edits that it asks for."""
        record = _about(record, item)
        async with self.one_at_a_time:
            # Only the last step is made good after a crash, so none may follow one that failed.
            await self.finish_step()
            self._write(record)
            await self.finish_step()
        self.tell(record)

    def next_decision_number(self) -> int:
        """Each call gives another, so that two jobs cannot be given the same."""
        journalled = max(self.history.logged, default=0)
        logged = last_decision_number(self.brief.decisions_path)
        self._last_decision = max(self._last_decision, journalled, logged) + 1
        return self._last_decision

    async def finish_step(self) -> None:
        """Carry out the last step if the journal does not show it done."""
        edits = self.history.unapplied
        if edits is None:
            return
        with anyio.CancelScope(shield=True):
            left_alone = await to_thread.run_sync(self._apply, edits)
            self._write(Applied())
        if left_alone:
            self.notice(f"Left as they are, since something else changed them: {listed(left_alone)}")

    def _redact(self, text: str) -> str:
        return self.secrets.redact(text)

    def _apply(self, edits: Edits) -> Sequence[str]:
        left_alone: Sequence[str] = ()
        if edits.move:
            left_alone = self.snapshots.restore(edits.move.base, edits.move.tree)
        if edits.advance:
            Refs(self.brief.workspace, edits.advance.branch).advance(edits.advance)
        if not self.has_plan:
            return left_alone
        if edits.decision:
            append_decision(self.brief.decisions_path, edits.decision)
        if edits.tick:
            self.plan_file.tick(edits.tick)
        if edits.untick:
            self.plan_file.reopen(edits.untick)
        return left_alone

    def _write(self, record: Record) -> None:
        if self._journal:
            self._journal.append(record)
        fold.add(self.history, record)


def _about(event: E, item: Item | None) -> E:
    if item is None:
        return event
    return replace(event, item=item.number or None, key=item.key)
