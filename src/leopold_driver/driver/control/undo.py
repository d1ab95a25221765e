"""One item's change: showing it, and taking it out again."""

from collections.abc import Sequence
from dataclasses import dataclass

from anyio import to_thread
from msgspec.structs import replace

from leopold_driver.artifacts import is_built
from leopold_driver.brief import Item, Plan
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.records import ItemReopened
from leopold_driver.driver.journal.values import NewCommit, Work
from leopold_driver.driver.states import Stop
from leopold_driver.driver.workspace.branch.destination import Branch
from leopold_driver.driver.workspace.checkout import Checkout
from leopold_driver.driver.workspace.destination import Destination
from leopold_driver.driver.workspace.head_watch import HeadWatch
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.sources import checkout_root, store_command
from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.text import listed


class UndoConflict(LeopoldError):
    """Later work has changed the same lines."""


@dataclass(frozen=True)
class Undone:
    paths: Sequence[str] = ()
    # Ignored files that have changed again since, each with the command that prints its old content.
    left: Sequence[tuple[str, str]] = ()
    # The items that landed later, and so may rest on this one.
    later: Sequence[Item] = ()
    revert: NewCommit | None = None


def numbered(plan: Plan, number: int) -> Item:
    if item := plan.numbered(number):
        return item
    raise UsageError(f"The plan has no item {number}; its boxes run from 1 to {len(plan.boxes)}.")


def works_of(history: History, item: Item) -> list[tuple[str, Work]]:
    """All of the item's work, each with where it is in words."""
    works = [(landing.where, landing.work) for landing in history.landings_of(item.key)]
    works += history.unlanded(item.key)
    if dropped := history.items[item.key].dropped:
        works.append(("before a merge conflict", dropped))
    return works


async def undo(ledger: Ledger, item: Item, record: ItemReopened | None = None) -> Undone:
    """Take the item's work out of the workspace, and reopen it with `record`."""
    history, snapshots = ledger.history, ledger.snapshots
    record = record or ItemReopened(boxes=(item.key, *item.inner))
    landings = history.landings_of(item.key)
    if not landings:
        if item.key not in history.aside:
            raise UsageError(_nothing_to_undo(history, item))
        await ledger.enact(record, item)
        return Undone()
    later = later_items(ledger.brief.plan, history.landings[landings[0].order :], item)
    destination = await to_thread.run_sync(_destination_of, ledger, landings[-1])
    try:
        now = target = await destination.look(landings[-1].work.tree)
    except Stop:
        raise LeopoldError(
            f"Item {item.number} is on {destination.branch}, which is gone. Revert it by hand."
        ) from None
    left = []
    for work in reversed([landing.work for landing in landings]):
        merged = await to_thread.run_sync(snapshots.merge, work.tree, target, work.base)
        if merged.conflicts:
            raise UndoConflict(_conflict(ledger, item, landings, set(merged.conflicts)))
        show = f"{store_command(ledger.brief, ledger.folder)} show {work.base}:ignored/"
        left += [(path, show + path) for path in merged.ignored_conflicts if not is_built(path)]
        target = merged.tree
    undone = tuple(landing.id for landing in landings)
    record = await destination.undoing(replace(record, undone=undone), Work(now, target), landings[-1])
    await ledger.enact(record, item)
    changes = snapshots.changes(now, target)
    if destination.branch:
        return Undone([change.path for change in changes if not change.ignored], (), later, record.revert)
    return Undone([change.path for change in changes], left, later)


def _destination_of(ledger: Ledger, landing: Landing) -> Destination:
    watch = HeadWatch(ledger, None)
    if landing.branch:
        return Branch(ledger, checkout_root(ledger.brief.workspace), watch, landing.branch, exists=True)
    return Checkout(ledger, watch)


def later_items(plan: Plan, landings: Sequence[Landing], item: Item) -> list[Item]:
    """The other items whose work stands among these landings."""
    keys = {landing.key for landing in landings if not landing.undone}
    return [other for other in plan.items if other.key in keys and other.key != item.key]


def _nothing_to_undo(history: History, item: Item) -> str:
    if history.items[item.key].left_edits:
        return (
            f"Item {item.number} was cut short in your checkout itself, where nothing tells its edits from"
            " yours. Nothing was changed: take out by hand what you do not want."
        )
    return f"The driver has no work on record for item {item.number}: there is nothing to undo."


def _conflict(ledger: Ledger, item: Item, landings: list[Landing], paths: set[str]) -> str:
    def overlaps(landing: Landing) -> bool:
        changes = ledger.snapshots.changes(landing.work.base, landing.work.tree)
        return not paths.isdisjoint(change.path for change in changes)

    since = ledger.history.landings[landings[0].order :]
    later = [other for other in since if not other.undone and other not in landings and overlaps(other)]
    who, advice = "an edit from outside the run", "Take that edit out first"
    if later:
        numbers = [str((ledger.brief.plan.find(other.key) or other).number) for other in reversed(later)]
        who, advice = f"item {listed(numbers)}", "Undo that first"
    return (
        f"Item {item.number} was not undone, and nothing was changed: {who} has since changed the same"
        f" lines of {listed(sorted(paths))}. {advice}, or mend it by hand."
    )
