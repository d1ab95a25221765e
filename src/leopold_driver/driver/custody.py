"""Whose each change in the workspace is: taking an item's work up, landing it, and setting it aside."""

from dataclasses import astuple

import anyio

from leopold_driver.brief import Item
from leopold_driver.driver.endings import Earned, Held
from leopold_driver.driver.events import Kind
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import EARNED, State
from leopold_driver.driver.status import command_for

_NAMED_PATHS = 20


async def take_up(run: Run, item: Item) -> None:
    """Snapshot the workspace, and bring back the item's set-aside work if it still applies."""
    if run.history.items[item.key].state is State.RUNNING:
        return
    async with run.holding_workspace():
        base = tree = await run.first_look()
    if unheld := sorted(set(run.ledger.snapshots.skipped) - run.unheld):
        run.unheld.update(unheld)
        run.ledger.notice(f"Too large or unreadable for a snapshot, so not protected: {_named(unheld)}")
    patch, copy = None, run.copies.get(item.key)
    if (aside := run.history.aside.get(item.key)) and aside not in run.history.spoiled:
        merged = await anyio.to_thread.run_sync(run.ledger.snapshots.merge, aside.base, base, aside.tree)
        tree, patch = (base, astuple(aside)) if merged.conflicts else (merged.tree, None)
    where = {"copy": copy.name} if copy else {"move": [base, tree]} if tree != base else {}
    await run.ledger.enact(
        Kind.ITEM_STARTED,
        item,
        state=State.RUNNING,
        text=item.text,
        base=base,
        tree=tree,
        patch=patch,
        **where,
    )
    if copy:
        await anyio.to_thread.run_sync(copy.show, tree, abandon_on_cancel=True)


async def land(run: Run, item: Item, earned: Earned) -> None:
    await run.plan.refresh()
    tick = {"tick": [item.key, *item.inner]} if earned.state in EARNED else {}
    await run.ledger.enact(
        Kind.ITEM_LANDED,
        item,
        state=earned.state,
        why=earned.why,
        text=item.text,
        fingerprint=item.fingerprint,
        tree=earned.tree,
        notes=earned.claim.notes,
        green=[check.command for check in earned.checks if check.passed],
        **tick,
    )


async def set_aside(run: Run, item: Item, held: Held) -> None:
    progress, in_copy = run.history.items[item.key], item.key in run.copies
    # While `paused_at` is set, a copy may be half-way to that snapshot.
    base, tree = progress.base, (in_copy and progress.paused_at) or await run.snapshot_of(item)
    if in_copy and not progress.paused_at:
        # With one job, too, what an item makes that git ignores stays in the workspace.
        await anyio.to_thread.run_sync(run.copies[item.key].hand_over)
    if tree == base or in_copy:
        await hold(run, item, held, **({"work": [base, tree]} if tree != base else {}))
        return
    await hold(run, item, held, work=[base, tree], move=[tree, base])
    # Nothing can tell the owner's edits during an item from the item's own, so each path is named.
    paths = [change.path for change in await run.changes(base, tree)]
    where = command_for(run.brief, "diff", item.number)
    run.ledger.notice(f"Set aside the changes to {_named(paths)}. See {where}", item)


async def hold(run: Run, item: Item, held: Held, **trees: list[str]) -> None:
    await run.ledger.enact(
        Kind.ITEM_SET_ASIDE, item, **vars(held), text=item.text, fingerprint=item.fingerprint, **trees
    )


def under_way(run: Run) -> list[Item]:
    """The unfinished items whose edits are in the workspace itself."""
    states = run.plan.states
    running = (item for item in run.plan.plan.items if states[item.key] is State.RUNNING)
    return [item for item in running if not run.history.items[item.key].copy]


def _named(paths: list[str]) -> str:
    more = f" and {len(paths) - _NAMED_PATHS} more" if len(paths) > _NAMED_PATHS else ""
    return ", ".join(paths[:_NAMED_PATHS]) + more
