"""What every part of one drive shares."""

import shlex
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field

import anyio

from leopold_driver.brief import Brief, Decision, Item
from leopold_driver.driver.caps import Caps
from leopold_driver.driver.copies import Copy
from leopold_driver.driver.events import Kind
from leopold_driver.driver.guard import Guard
from leopold_driver.driver.history import History
from leopold_driver.driver.ledger import Ledger
from leopold_driver.driver.live_plan import LivePlan
from leopold_driver.driver.progress import Work
from leopold_driver.driver.seats import Seats, stamp_of
from leopold_driver.driver.states import Stop
from leopold_driver.driver.workspace.snapshots import Change
from leopold_driver.gate import Gate
from leopold_driver.processes import Confinement
from leopold_driver.processes.errand import run_errand


@dataclass
class Run:
    ledger: Ledger
    plan: LivePlan
    caps: Caps
    gate: Gate
    guard: Guard
    auto_commit: bool
    # Decisions in DECISIONS.md that the journal has no record of, such as those made on another machine.
    inherited_decisions: tuple[Decision, ...] = ()
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    began: float = 0.0
    stop: Stop | None = None
    stop_after_item: bool = False
    # By item's key. An item that has none works in the workspace itself.
    copies: dict[str, Copy] = field(default_factory=dict)
    spare_copies: list[Copy] = field(default_factory=list)
    # The files that the owner has been told no snapshot holds.
    unheld: set[str] = field(default_factory=set)
    seats: Seats = field(default_factory=Seats)
    _workspace_lock: anyio.Lock = field(default_factory=anyio.Lock)

    @property
    def brief(self) -> Brief:
        return self.ledger.brief

    @property
    def history(self) -> History:
        return self.ledger.history

    @property
    def jobs(self) -> int:
        return self.brief.guardrails.jobs if self.guard.lock.kernel else 1

    @property
    def decisions(self) -> list[Decision]:
        """Those that still stand."""
        every = (*self.inherited_decisions, *self.history.decisions)
        return [decision for decision in every if decision.number not in self.history.overruled]

    def halt(self, stop: Stop) -> None:
        """End the drive from outside the loop's own task. The first reason stands."""
        self.stop = self.stop or stop
        self.scope.cancel()

    @asynccontextmanager
    async def holding_workspace(self) -> AsyncIterator[None]:
        """Be the only job that reads or changes the workspace itself. A task may nest this."""
        held = self._workspace_lock.statistics().owner == anyio.get_current_task()
        async with nullcontext() if held else self._workspace_lock:
            yield

    def confinement_of(self, item: Item | None) -> Confinement:
        copy = self.copies.get(item.key) if item else None
        return (copy or self.guard).confinement

    def stamp_of(self, item: Item) -> Hashable:
        """What a kept process must have been started under to serve this item. None if none can."""
        copy = self.copies.get(item.key)
        mounted = [mount.source for mount in (copy or self.guard.lock).mounts]
        # A shared folder's mount ends when the copy is cleared for its next item.
        return (
            None if copy and copy.shared else stamp_of(copy.folder if copy else self.brief.workspace, mounted)
        )

    async def snapshot_of(self, item: Item) -> str:
        """The item's files as they are now, wherever it works."""
        snapshots = (self.copies.get(item.key) or self.ledger).snapshots
        return await anyio.to_thread.run_sync(snapshots.take, self.history.items[item.key].base)

    async def snapshot(self, since: str | None = None) -> str:
        return await anyio.to_thread.run_sync(self.ledger.snapshots.take, since)

    async def first_look(self, since: str | None = None) -> str:
        """A drive's first snapshot reads every file. Nothing rests on it yet, so a stop need not wait."""
        return await run_errand(lambda: self.ledger.snapshots.take(since))

    async def changes(self, base: str, tree: str) -> list[Change]:
        return await anyio.to_thread.run_sync(self.ledger.snapshots.changes, base, tree)

    async def diff(self, base: str, tree: str, limit: int, paths: list[str] | None = None) -> str:
        snapshots = self.ledger.snapshots
        return await anyio.to_thread.run_sync(lambda: snapshots.diff(base, tree, paths, limit=limit))

    def patch_command(self, work: Work) -> str:
        """For work that belongs to no item, and that `leopold diff` therefore cannot show."""
        return f"{self.store_command} diff --binary {work.base}:files {work.tree}:files"

    @property
    def store_command(self) -> str:
        return f"git --git-dir={shlex.quote(str(self.ledger.folder.snapshots(self.brief.workspace)))}"

    async def wait_until(self, until: float, cause: str, why: str, item: Item) -> None:
        self.ledger.record(Kind.WAITING, item, until=until, cause=cause, why=why)
        # A sleeping laptop stops the monotonic clock, so the wall clock is looked at again and again.
        while (left := until - time.time()) > 0:
            await anyio.sleep(min(left, 5))
