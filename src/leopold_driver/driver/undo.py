"""One item's change: showing it, and taking it out again."""

from dataclasses import dataclass

import anyio

from leopold_driver.brief import Brief, Item, Plan
from leopold_driver.driver.events import Kind
from leopold_driver.driver.history import History
from leopold_driver.driver.ledger import Ledger, snapshots_of
from leopold_driver.driver.progress import Landing, Work
from leopold_driver.driver.states import State
from leopold_driver.errors import LeopoldError, UsageError


class UndoConflict(LeopoldError):
    """Later work has changed the same lines."""


@dataclass(frozen=True)
class Shown:
    item: Item
    where: str
    patch: str


def numbered(plan: Plan, number: int) -> Item:
    if item := plan.numbered(number):
        return item
    raise UsageError(f"The plan has no item {number}; its boxes run from 1 to {len(plan.boxes)}.")


def changes_of(brief: Brief, history: History, item: Item) -> list[Shown]:
    """Reads only, so it is safe while a drive runs."""
    snapshots = snapshots_of(brief)
    works = [("in the workspace", landing.work) for landing in history.landings_of(item.key)]
    works += history.unlanded(item.key)
    if dropped := history.items[item.key].dropped:
        works.append(("before a merge conflict", dropped))
    return [Shown(item, where, snapshots.diff(work.base, work.tree, binary=True)) for where, work in works]


async def undo(ledger: Ledger, item: Item, **more: object) -> list[str]:
    """Take the item's work out of the workspace and reopen it. Returns the paths that changed."""
    history, snapshots = ledger.history, ledger.snapshots
    landings = history.landings_of(item.key)
    works = [landing.work for landing in landings]
    progress = history.items[item.key]
    if progress.state is State.RUNNING and not progress.copy:
        tree = progress.paused_at or await anyio.to_thread.run_sync(snapshots.take, progress.base)
        works.append(Work(progress.base, tree))
    if not works:
        if item.key not in history.aside:
            raise UsageError(
                f"The driver has no work on record for item {item.number}: there is nothing to undo."
            )
        await reopen(ledger, item, undone=[], **more)
        return []
    now = target = await anyio.to_thread.run_sync(snapshots.take, works[-1].tree)
    for work in reversed(works):
        merged = await anyio.to_thread.run_sync(snapshots.merge, work.tree, target, work.base)
        if merged.conflicts:
            raise UndoConflict(_conflict(ledger, item, landings, set(merged.conflicts)))
        target = merged.tree
    await reopen(ledger, item, undone=[landing.id for landing in landings], move=[now, target], **more)
    return [change.path for change in snapshots.changes(now, target)]


async def reopen(ledger: Ledger, item: Item, **more: object) -> None:
    boxes = [item.key, *item.inner]
    await ledger.enact(Kind.ITEM_REOPENED, item, state=State.OPEN, untick=boxes, message="reopened", **more)


def later_landings(history: History, landings: list[Landing]) -> list[Landing]:
    after = history.landings[landings[0].id :] if landings else []
    return [landing for landing in after if not landing.undone and landing not in landings]


def paths_of(ledger: Ledger, landing: Landing) -> set[str]:
    return {change.path for change in ledger.snapshots.changes(landing.work.base, landing.work.tree)}


def _conflict(ledger: Ledger, item: Item, landings: list[Landing], paths: set[str]) -> str:
    later = [other for other in later_landings(ledger.history, landings) if paths_of(ledger, other) & paths]
    numbers = [(ledger.brief.plan.find(other.key) or other).number for other in reversed(later)]
    who = f"item {', '.join(map(str, numbers))}" if later else "an edit from outside the run"
    advice = "Undo that first" if later else "Take that edit out first"
    return (
        f"Item {item.number} was not undone, and nothing was changed: {who} has since changed the same"
        f" lines of {', '.join(sorted(paths))}. {advice}, or mend it by hand."
    )
