"""A drive's places of work, the checkout that they start from, and the lock around them all."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Self

import anyio
from anyio import to_thread

from leopold_driver.brief import Item
from leopold_driver.driver.journal.records import GitChanged, ItemStarted
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.states import State, Stop, StopReason
from leopold_driver.driver.workspace.branch.destination import Branch
from leopold_driver.driver.workspace.checkout import Checkout
from leopold_driver.driver.workspace.copy.files import Copy
from leopold_driver.driver.workspace.copy.layout import Layout
from leopold_driver.driver.workspace.copy.surroundings import Surroundings
from leopold_driver.driver.workspace.destination import Destination
from leopold_driver.driver.workspace.drafting import Drafter
from leopold_driver.driver.workspace.head_watch import HeadWatch
from leopold_driver.driver.workspace.hooks import Hooks
from leopold_driver.driver.workspace.in_copy import InCopy
from leopold_driver.driver.workspace.in_place import InPlace
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import Place
from leopold_driver.driver.workspace.probe import Probe
from leopold_driver.driver.workspace.snapshots import LeftOut
from leopold_driver.driver.workspace.sources import checkout_root, is_wanted, lock_of
from leopold_driver.errors import LeopoldError
from leopold_driver.files import remove_tree
from leopold_driver.gate.lock import Audit, Findings, brief_places
from leopold_driver.text import listed


class Places:
    def __init__(self, ledger: Ledger) -> None:
        brief, state = ledger.brief, ledger.folder
        self._ledger = ledger
        # Read now, before any command or worker can change a dotenv file.
        self._secrets = ledger.secrets
        self._in_place = brief.guardrails.in_place
        self.root = checkout_root(brief.workspace)
        self.lock = lock_of(brief, state, self.root)
        self.barrier = self.lock.in_checkout(brief_places(brief.folder, brief.files, brief.workspace))
        self._audit = Audit(self.lock.repositories, state.git_lock, keep_index=not self.lock.kernel)
        repository = next((one for one in self.lock.repositories if one.root == self.root), None)
        self._watch = HeadWatch(ledger, repository)
        self.destination: Destination = Checkout(ledger, self._watch)
        if name := brief.branch_name:
            self.destination = Branch(ledger, self.root, self._watch, name, exists=False)
        self.drafter: Drafter | None = None
        self._own_place: InPlace | None = None
        self._free: list[Place] = []
        self._taken: dict[Place, Item | None] = {}
        self._has_spare = False
        self._folders: list[Path] = []
        self._named: set[str] = set()
        self.probe = Probe(ledger, self.destination)
        # Whoever holds it is alone in reading or changing the destination.
        self._destination_lock = anyio.Lock()
        self._turn_to_land = anyio.Lock()
        self._auditing = anyio.Lock()

    @classmethod
    async def open(cls, ledger: Ledger) -> Self:
        """It may raise to refuse the drive."""
        return await to_thread.run_sync(cls, ledger)

    async def prepare_commits(self) -> None:
        """Call it once the run has its branch. The owner's hooks are taken as they are now."""
        self.drafter = await to_thread.run_sync(self._new_drafter)

    @asynccontextmanager
    async def borrow(self, item: Item | None = None) -> AsyncIterator[Place]:
        """If the block is cut short, the place stays taken until `close`."""
        place = self._free.pop() if self._free else await to_thread.run_sync(self._new_place)
        self._taken[place] = item
        yield place
        del self._taken[place]
        if place.is_spent:
            await place.launcher.aclose()
        else:
            self._free.append(place)

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Place]:
        """For commands on other code than the work's, whose installs must reach nobody."""
        async with self.borrow() as place:
            yield place
            await self.audit(place)
            await place.discard_installs()

    async def make_spare(self, tree: str) -> None:
        """Once in a drive, copy the files for a place that will be borrowed later."""
        if self._has_spare or self._free:
            return
        self._has_spare = True
        # A worker is at work, and must not be stopped for this. The next borrower will meet the error again.
        with suppress(LeopoldError, OSError):
            place = await to_thread.run_sync(self._new_place)
            await place.fill(tree)
            self._free.append(place)

    async def refresh(self, place: Place) -> str:
        """Have the place hold the destination's files as they are."""
        tree = await self.look()
        await place.show(tree)
        return tree

    async def take_up(self, place: Place, item: Item) -> None:
        """Start the item on the destination's files, with its set-aside work if that still applies."""
        base = await self.look()
        tree, patch = base, None
        aside = self._ledger.history.aside.get(item.key)
        if aside and not aside.discarded and not item.tool:
            work = aside.work
            merged = await to_thread.run_sync(self._ledger.snapshots.merge, work.base, base, work.tree)
            if merged.conflicts:
                patch = work
            else:
                tree = merged.tree
        await place.start(item, ItemStarted(item.text, item.checks, Work(base, tree), patch))

    async def second_place(self) -> Place | None:
        """Where commands that cannot see a copy can see delivered work, if there is such a place."""
        if self.destination.branch:
            return None
        return await to_thread.run_sync(self._checkout_place)

    async def audit(self, place: Place | None = None) -> None:
        """Stop the run if it has changed git. A change by the owner is only noted."""
        # A change is found only once, so a stop that arrives meanwhile must not swallow it.
        with anyio.CancelScope(shield=True):
            findings = await self._audit_checkout()
            if place:
                findings += await to_thread.run_sync(place.audit)
            if not findings:
                return
            sentences = [f"Git was changed during the run: {findings}"]
            if place:
                sentences = [place.for_owner(sentences[0]), await self._after_breach(place, findings)]
        sentences.append("Find the command that did it, then drive again.")
        raise Stop(StopReason.BREACH, " ".join(filter(None, sentences)))

    @asynccontextmanager
    async def landing(self) -> AsyncIterator[None]:
        """Landings queue apart, so that an item which is to start waits for one of them at most."""
        async with self._turn_to_land, self._destination_lock:
            yield

    @asynccontextmanager
    async def committing(self) -> AsyncIterator[None]:
        """For the driver's own commits, which the audit must not take for anyone else's."""
        async with self._destination_lock, self._auditing:
            await self.destination.require_ready()
            with anyio.CancelScope(shield=True):
                yield
                await to_thread.run_sync(self._audit.accept)
                await self._watch.follow_own_commit()

    async def close_launchers(self) -> None:
        for place in filter(None, (*self._taken, *self._free, self._own_place)):
            await place.launcher.aclose()

    async def wind_up(self) -> None:
        """Make the last audit, and put on record the work of each item that was cut short."""
        await self.close_launchers()
        await self.destination.take_back()
        breach: Stop | None = None
        places: list[Place | None] = [*self._taken, *self._free]
        for place in places or [None]:
            try:
                await self.audit(place)
            except Stop as stop:
                breach = breach or stop
            if place and (item := self._running_in(place)):
                await place.cut_short(item)
        if breach:
            raise breach

    async def remove_copies(self, *, older_too: bool) -> None:
        """With `older_too`, those of earlier drives go as well, so their work must be on record."""
        copies = self._ledger.folder.copies
        own = [path for folder in self._folders for path in (folder, folder.with_suffix(".json"))]
        for path in [copies] if older_too else own:
            await to_thread.run_sync(remove_tree, path)

    async def look(self) -> str:
        """A snapshot of the destination, which stops the drive if nothing can land there."""
        async with self._destination_lock:
            tree = await self.destination.look()
            await self.destination.require_ready()
        self._name_too_large()
        return tree

    def _name_too_large(self) -> None:
        left_out = self._ledger.snapshots.left_out
        paths = sorted({path for path, why in left_out.items() if why is LeftOut.TOO_BIG} - self._named)
        self._named.update(paths)
        fate = "not protected"
        if not self._in_place:
            paths = [path for path in paths if not is_wanted(self._ledger.brief, path)]
            there = "read-only in" if self.lock.mounts_copy else "absent from"
            fate = f"{there} the copy unless `copy` names it"
        if paths:
            self._ledger.notice(f"Too large or unreadable for a snapshot, so {fate}: {listed(paths)}")

    async def _audit_checkout(self) -> Findings:
        async with self._auditing:
            findings = await to_thread.run_sync(self._audit.look)
        cannot_tell = self._in_place and not self.lock.kernel
        if findings.by_run or cannot_tell or not findings:
            return findings
        own_refs = tuple(f"refs/{kind}/{self.destination.branch} " for kind in ("heads", "leopold"))
        if changes := "; ".join(change for change in findings.changes if not change.startswith(own_refs)):
            self._ledger.record(
                GitChanged(f"Git was changed from outside the run, which goes on: {changes}.")
            )
        return Findings()

    async def _after_breach(self, place: Place, findings: Findings) -> str:
        if item := self._running_in(place):
            delivering = self._ledger.history.delivering
            if delivering and delivering.key == item.key:
                await self.destination.take_back()
            return await place.after_breach(item, findings)
        return await place.after_breach_between_items(findings)

    def _running_in(self, place: Place) -> Item | None:
        item = self._taken.get(place)
        if item and self._ledger.history.items[item.key].state is State.RUNNING:
            return item
        return None

    def _new_drafter(self) -> Drafter | None:
        ledger, branch = self._ledger, self.destination.branch
        if not (branch or (ledger.brief.commits_each_item and (self.root / ".git").exists())):
            return None
        hooks = Hooks.find(
            ledger.brief, ledger.folder, self.lock, self.root, ledger.snapshots, self._secrets, branch=branch
        )
        return Drafter(ledger, self.destination, hooks) if branch or hooks else None

    def _new_place(self) -> Place:
        if self._in_place:
            return self._checkout_place()
        ledger, brief, state = self._ledger, self._ledger.brief, self._ledger.folder
        layout = Layout.new(state, self.root, brief.workspace)
        self._folders.append(layout.folder)
        copy = Copy(
            layout,
            brief,
            state,
            ledger.snapshots,
            mounted=self.lock.mounts_copy,
            look_around=self.destination.look_around,
        )
        surroundings = Surroundings(layout, brief, state, self.lock)
        return InCopy(ledger, self.destination, copy, surroundings, self.lock.credentials)

    def _checkout_place(self) -> InPlace:
        self._own_place = self._own_place or InPlace(
            self._ledger,
            self.destination,
            self.barrier,
            self.lock.credentials,
            own_pids=self.lock.mounts_copy,
        )
        return self._own_place
