"""The owner's checkout, as the place that work starts from and lands in."""

import time
from dataclasses import dataclass

import anyio
from anyio import to_thread
from msgspec.structs import replace

from leopold_driver.artifacts import is_built
from leopold_driver.brief import Item
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.records import CheckoutLeft, Delivering, ItemReopened, TakenBack
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.driver.workspace.destination import Destination
from leopold_driver.driver.workspace.head import Head, read_head
from leopold_driver.driver.workspace.head_watch import Busy, HeadWatch, Left
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.progress_bar import with_progress
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.driver.workspace.sources import store_command
from leopold_driver.text import listed


@dataclass(frozen=True)
class _Sight:
    tree: str
    # Until then it is as fresh as a new snapshot would be once that was finished.
    good_until: float


class Checkout(Destination):
    def __init__(self, ledger: Ledger, watch: HeadWatch) -> None:
        self._ledger = ledger
        self._watch = watch
        self._look_seconds = 0.0
        self._delivered: _Sight | None = None

    async def look(self, since: str | None = None) -> str:
        delivered, self._delivered = self._delivered, None
        if delivered and since is None and time.monotonic() < delivered.good_until:
            return delivered.tree
        snapshots = self._ledger.snapshots
        began = time.monotonic()
        tree = await with_progress(
            self._ledger, "reading the checkout", lambda report: snapshots.take(since, on_progress=report)
        )
        self._look_seconds = time.monotonic() - began
        return tree

    def look_around(self, neighbours: Snapshots) -> str:
        return neighbours.take()

    def parent(self) -> str:
        return read_head(self._ledger.brief.workspace).commit

    async def require_ready(self) -> None:
        match await self._watch.look():
            case Busy(operation):
                raise Stop(
                    StopReason.NEEDS_OWNER,
                    f"Your checkout is in the middle of a {operation}, so nothing can land. All work is kept."
                    " Finish or abort that, then drive again.",
                )
            case Left(began, now):
                self._ledger.record(CheckoutLeft(began.branch, began.commit))
                raise Stop(
                    StopReason.NEEDS_OWNER,
                    f"Your checkout has gone from {_named(began)} to {_named(now)}, so nothing can land. All"
                    f" work is kept. Go back to {_named(began)} and drive again, or give --new-run to go"
                    " on here.",
                )

    async def undoing(self, record: ItemReopened, work: Work, landing: Landing) -> ItemReopened:
        return replace(record, move=work)

    async def deliver(self, item: Item, work: Work) -> list[str]:
        """Put the work in the checkout. If these files are not as in its base, none of it stays."""
        ledger = self._ledger
        await self.require_ready()
        if work.tree == work.base:
            return []
        ledger.record(Delivering(work), item)
        with anyio.CancelScope(shield=True):
            left_alone = await to_thread.run_sync(ledger.snapshots.restore, work.base, work.tree)
        if not left_alone:
            self._delivered = _Sight(work.tree, time.monotonic() + self._look_seconds)
            return []
        ignored = set(await to_thread.run_sync(ledger.snapshots.ignored_changes, work.base, work.tree))
        if ignored.issuperset(left_alone):
            ledger.notice(f"Kept your own, newer {listed(left_alone)} in place of this item's.", item)
            return []
        await self.take_back()
        return list(left_alone)

    async def has_lost(self, work: Work) -> list[str]:
        """The files that no longer hold this delivered work, as after a stash."""
        snapshots = self._ledger.snapshots
        now = await self.look(work.tree)
        await self.require_ready()
        again = await to_thread.run_sync(snapshots.merge, work.base, now, work.tree)
        changes = await to_thread.run_sync(snapshots.changes, now, again.tree)
        return [change.path for change in changes if not change.ignored]

    async def take_back(self) -> None:
        self._delivered = None
        await take_back(self._ledger)


async def take_back(ledger: Ledger) -> None:
    """Take out work that was delivered for an item that has not landed. Other edits stay."""
    delivering = ledger.history.delivering
    if delivering is None:
        return
    snapshots, work = ledger.snapshots, delivering.work
    with anyio.CancelScope(shield=True):
        await to_thread.run_sync(snapshots.abandon_restore, work.base, work.tree)
        now = await to_thread.run_sync(snapshots.take, work.tree)
        without = await to_thread.run_sync(snapshots.merge, work.tree, now, work.base)
        await ledger.enact(TakenBack(Work(now, without.tree), item=delivering.item, key=delivering.key))
        others = await to_thread.run_sync(snapshots.changes, work.base, without.tree)
    # Nothing tells a check's writes to the checkout from the owner's, so they stay.
    paths = [change.path for change in others if not is_built(change.path)]
    if paths:
        store = store_command(ledger.brief, ledger.folder)
        stuck = f" Its own edits to {listed(without.conflicts)} are still there." if without.conflicts else ""
        ledger.notice(
            f"The work of item {delivering.item} was taken out of your checkout again.{stuck} These changed"
            f" meanwhile, by you or by a check, and stay so: {listed(paths)}. As one was before:"
            f" `{store} show {work.base}:files/PATH`, or `ignored/PATH`."
        )


def _named(head: Head) -> str:
    return head.branch or f"commit {head.commit[:12]}"
