"""The owner's checkout, as the place that work starts from and lands in."""

import os
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass

import anyio
from anyio import to_thread

from leopold_driver.artifacts import is_built
from leopold_driver.brief import Item
from leopold_driver.driver.journal.records import CheckoutLeft, Delivering, TakenBack
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.driver.workspace.head import Head, read_head, unfinished_operation
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.progress_bar import with_progress
from leopold_driver.driver.workspace.sources import store_command
from leopold_driver.gate.lock.reading import stamp
from leopold_driver.gate.lock.repositories import Repository
from leopold_driver.git import git
from leopold_driver.text import listed


def has_left(began: Head, tip: str, now: Head) -> bool:
    """Whether the checkout is on another branch, with other commits. `tip` is where the first one is now."""
    if now.branch and now.branch == began.branch:
        return False
    return now.commit not in (began.commit, tip)


@dataclass(frozen=True)
class _Sight:
    tree: str
    # Until then it is as fresh as a new snapshot would be once that was finished.
    good_until: float


class Checkout:
    """`repository` is the one that holds the workspace, if any does."""

    def __init__(self, ledger: Ledger, repository: Repository | None) -> None:
        self._ledger = ledger
        self._repository = repository
        self._root = repository.root if repository else ledger.brief.workspace
        self._head: Head | None = None
        self._ready_with: Hashable = None
        self._look_seconds = 0.0
        self._delivered: _Sight | None = None

    async def look(self, since: str | None = None) -> str:
        """A snapshot of the files as they are."""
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

    async def require_ready(self) -> None:
        """Stop the drive unless the checkout is still where the work is meant to go."""
        try:
            await self._compare_head()
        except Stop:
            # A tick written there would be false, and would keep git from going back.
            self._ledger.brief_is_elsewhere = self._ledger.brief.folder.is_relative_to(self._root)
            raise

    async def _compare_head(self) -> None:
        if self._repository is None:
            return
        git_files = await to_thread.run_sync(_git_files, self._repository)
        if git_files == self._ready_with:
            return
        operation = await to_thread.run_sync(unfinished_operation, self._repository.root)
        if operation:
            raise Stop(
                StopReason.NEEDS_OWNER,
                f"Your checkout is in the middle of a {operation}, so nothing can land. All work is kept."
                " Finish or abort that, then drive again.",
            )
        now = await to_thread.run_sync(read_head, self._repository.root)
        began = self._head or await to_thread.run_sync(self._awaited) or now
        if began != now and has_left(began, await to_thread.run_sync(self._tip, began), now):
            self._ledger.record(CheckoutLeft(began.branch, began.commit))
            raise Stop(
                StopReason.NEEDS_OWNER,
                f"Your checkout has gone from {_named(began)} to {_named(now)}, so nothing can land. All work"
                f" is kept. Go back to {_named(began)} and drive again, or give --new-run to go on here.",
            )
        self._head = now
        self._ready_with = git_files

    async def follow_own_commit(self) -> None:
        """On no branch, the driver's own commit would look like a move to another."""
        if self._repository and self._head and not self._head.branch:
            self._head = await to_thread.run_sync(read_head, self._repository.root)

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

    def _awaited(self) -> Head | None:
        """Where an earlier drive left work waiting, unless that branch is gone."""
        left = self._ledger.history.checkout_left
        if left is None:
            return None
        head = Head(left.branch, left.commit)
        if head.branch and not self._tip(head):
            return None
        return head

    def _tip(self, head: Head) -> str:
        if not (head.branch and self._repository):
            return head.commit
        answer = git(
            "rev-parse",
            "--quiet",
            "--verify",
            f"refs/heads/{head.branch}",
            cwd=self._repository.root,
            ok=(0, 1),
        )
        return answer.decode().strip()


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


def _git_files(repository: Repository) -> Hashable:
    """While this stays the same, so would git's answers."""
    with suppress(FileNotFoundError):
        return stamp(repository), frozenset(os.listdir(repository.git_dir))
    return ()


def _named(head: Head) -> str:
    return head.branch or f"commit {head.commit[:12]}"
