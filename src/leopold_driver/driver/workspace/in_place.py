"""Working in the checkout itself, for checks that can run nowhere else."""

from anyio import to_thread

from leopold_driver.brief import Item
from leopold_driver.driver.endings import Held
from leopold_driver.driver.journal.records import FilesMoved, ItemPaused, ItemStarted
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.destination import Destination
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import Merged, Place, set_aside_record
from leopold_driver.driver.workspace.sources import store_command
from leopold_driver.gate import Gate
from leopold_driver.gate.credentials import Credentials
from leopold_driver.gate.lock import Barrier, Findings
from leopold_driver.text import listed


class InPlace(Place):
    """Make it in a worker thread."""

    name = None

    def __init__(
        self,
        ledger: Ledger,
        destination: Destination,
        barrier: Barrier,
        credentials: Credentials,
        *,
        own_pids: bool,
    ) -> None:
        super().__init__(ledger, destination, credentials)
        brief, rules = ledger.brief, ledger.brief.guardrails
        self.cwd = brief.workspace
        self.folder = brief.workspace
        self.snapshots = ledger.snapshots
        self.barrier = barrier
        self._shown: str | None = None
        locked = (*brief.files, ledger.folder.root)
        self.gate = Gate(
            self.cwd,
            protect=rules.protect,
            allow=rules.allow,
            deny=rules.deny,
            locked=locked,
            credentials=rules.credentials,
            own_pids=own_pids,
        )

    async def show(self, tree: str) -> None:
        self._shown = tree

    async def start(self, item: Item, started: ItemStarted) -> None:
        # In this order, a kill in between leaves the set-aside work on record.
        if started.work.tree != started.work.base:
            await self._ledger.enact(FilesMoved(started.work))
        self._ledger.record(started, item)

    async def catch_up(self, item: Item, tree: str) -> Merged:
        return Merged(tree, needs_checks=False)

    async def deliver(self, item: Item, work: Work) -> list[str]:
        await self._destination.require_ready()
        self._shown = work.tree
        return []

    async def set_aside(self, item: Item, held: Held) -> None:
        ledger = self._ledger
        base = ledger.history.items[item.key].base
        if not held.spoiled:
            # On another branch, putting the files back would write the old one's over it.
            await self._destination.require_ready()
        tree = await self.snapshot(base)
        changes = await to_thread.run_sync(self.snapshots.changes, base, tree)
        # An ignored file, such as a database, may be in use by whatever the checks need the checkout for.
        paths = [change.path for change in changes if not change.ignored]
        without = await to_thread.run_sync(self.snapshots.overlay, tree, base, paths)
        await ledger.enact(set_aside_record(item, held, Work(without, tree), Work(tree, without)), item)
        # Nothing can tell the owner's edits from the item's here, so each path is named.
        if paths:
            where = ledger.brief.command("diff", item.number)
            ledger.notice(f"Set aside the changes to {listed(paths)}. See {where}", item)
        if ignored := [change.path for change in changes if change.ignored]:
            ledger.notice(f"These ignored files changed while it ran, and stay so: {listed(ignored)}", item)

    async def cut_short(self, item: Item) -> None:
        tree = await self.snapshot(self._ledger.history.items[item.key].base)
        self._ledger.record(ItemPaused(tree), item)

    async def after_breach(self, item: Item, findings: Findings) -> str:
        if findings.head_moved:
            await self.cut_short(item)
            patch = self._ledger.brief.command("diff", item.number)
            return f"The files are left as they are; `{patch}` shows how they differ from before the item."
        await self.set_aside(item, Held(State.FAILED, "git was changed while it ran", spoiled=findings.wiped))
        return f"The files are back as they were before item {item.number}."

    async def after_breach_between_items(self, findings: Findings) -> str:
        ledger, before = self._ledger, self._shown
        if not (before and findings.wiped):
            return ""
        if findings.head_moved:
            git = store_command(ledger.brief, ledger.folder)
            return f"`{git} show {before}:files/PATH` gives a file as it was."
        await ledger.enact(FilesMoved(Work(await self.snapshot(before), before)))
        return "The files are back as they were before the checks."
