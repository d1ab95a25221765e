"""Each step is journalled, then carried out, then told. A crash in between is made good by the next drive."""

import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Literal

import anyio

from leopold_driver.brief import Brief, Decision, Item, append_decision, last_decision_number, set_boxes
from leopold_driver.brief.plan_file import PlanFile
from leopold_driver.driver.events import Event, Kind, Listener
from leopold_driver.driver.folder import StateFolder, state_root
from leopold_driver.driver.history import History
from leopold_driver.driver.journal import Journal, read_journal
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.text import one_line

log = logging.getLogger("leopold_driver")


def snapshots_of(brief: Brief) -> Snapshots:
    store = StateFolder(brief.plan_path).snapshots(brief.workspace)
    return Snapshots(brief.workspace, store, exclude=(*brief.files, state_root()))


def unjudged(item: Item | None, by: Literal["worker", "owner"], fork: str, choice: str, why: str) -> Decision:
    """A decision that no charter clause stands behind. The ledger gives it its number."""
    return Decision(
        number=0,
        title=one_line(fork, 80),
        item=f"{item.number}. {item.text}" if item else "",
        time=time.time(),
        by=by,
        fork=fork,
        reversible=None,
        clause="",
        decision=choice,
        why=why,
        reversal="",
        review=by == "worker",
    )


class Ledger:
    """For whoever holds the brief's claim."""

    def __init__(self, brief: Brief, listeners: Sequence[Listener] = ()) -> None:
        self.brief = brief
        self.folder = StateFolder(brief.plan_path)
        self.plan_file = PlanFile(brief.plan_path)
        self.snapshots = snapshots_of(brief)
        self.history = History.of(read_journal(self.folder.journal))
        self._journal = Journal(self.folder.journal)
        self._listeners = listeners
        self.one_at_a_time = anyio.Lock()
        self.reading_inbox = anyio.Lock()

    def tell(self, kind: Kind, item: Item | None = None, /, **data: Any) -> None:
        """Pass on what is of no use tomorrow."""
        self._tell(_event(kind, item, data))

    def record(self, kind: Kind, item: Item | None = None, /, **data: Any) -> None:
        self._tell(self._write(_event(kind, item, data)))

    def notice(self, message: str, item: Item | None = None) -> None:
        self.record(Kind.NOTICE, item, message=message)

    async def enact(self, kind: Kind, item: Item | None = None, /, **data: Any) -> None:
        """Record a step, and make the changes that its fields ask for.

        `move` takes the workspace from one snapshot to another, `tick` and `untick` name boxes, and
        `decision` is given its number and added to DECISIONS.md.
        """
        async with self.one_at_a_time:
            # Only the last step is made good after a crash, so none may follow one that failed.
            await self.finish_step()
            if "decision" in data:
                data["decision"] = asdict(self._numbered(data["decision"]))
            event = self._write(_event(kind, item, data))
            await self.finish_step()
        self._tell(event)

    async def finish_step(self) -> None:
        """Carry out the last step if the journal does not show it done. Doing so twice is harmless."""
        if event := self.history.unapplied:
            with anyio.CancelScope(shield=True):
                left_alone = await anyio.to_thread.run_sync(self._apply, event)
                self._write(Event(Kind.APPLIED, time.time()))
            if left_alone:
                self.notice(f"Left as they are, since something else changed them: {', '.join(left_alone)}")

    def _apply(self, event: Event) -> tuple[str, ...]:
        data = event.data
        left_alone = self.snapshots.restore(*data["move"]) if "move" in data else ()
        if "decision" in data:
            append_decision(self.brief.decisions_path, Decision(**data["decision"]))
        if "tick" in data:
            self.plan_file.tick(data["tick"])
        if "untick" in data:
            set_boxes(self.brief.plan_path, data["untick"], ticked=False)
        return left_alone

    def _numbered(self, decision: Decision) -> Decision:
        journalled = self.history.decisions[-1].number if self.history.decisions else 0
        return replace(decision, number=max(journalled, last_decision_number(self.brief.decisions_path)) + 1)

    def _write(self, event: Event) -> Event:
        self._journal.append(event)
        self.history.add(event)
        return event

    def _tell(self, event: Event) -> None:
        for listener in self._listeners:
            try:
                listener(event)
            # Printing to a pipe that has closed makes rich raise SystemExit.
            except (Exception, SystemExit):
                log.exception("A listener failed on a %s event; the run goes on", event.kind)


def _event(kind: Kind, item: Item | None, data: dict[str, Any]) -> Event:
    if item is None:
        return Event(kind, time.time(), None, data)
    return Event(kind, time.time(), item.number, {"key": item.key, **data})
