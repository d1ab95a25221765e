"""Items side by side: where each works, and catching its work up with what has landed meanwhile."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from leopold_driver.brief import Item
from leopold_driver.driver import custody
from leopold_driver.driver.copies import Copy
from leopold_driver.driver.endings import Held, Setback
from leopold_driver.driver.events import Kind
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import State
from leopold_driver.files import remove_tree
from leopold_driver.prompts import render

_PATCH_BYTES = 60_000


@asynccontextmanager
async def placed(run: Run, item: Item) -> AsyncIterator[None]:
    """Give the item a private copy, or else the workspace to itself.

    A @tool item stays in the workspace, since what it makes may be ignored, and so in no snapshot.
    """
    if item.human:
        yield
    elif run.jobs == 1 or item.tool or run.history.items[item.key].state is State.RUNNING:
        async with run.holding_workspace():
            yield
    else:
        copy = (
            run.spare_copies.pop() if run.spare_copies else Copy(run.ledger, run.guard, secrets.token_hex(4))
        )
        run.copies[item.key] = copy
        yield
        run.spare_copies.append(run.copies.pop(item.key))


async def rebase(run: Run, item: Item, work: str, onto: str) -> Setback | None:
    """Put the item's work on top of a newer workspace, in its copy. What conflicts is left for the worker."""
    base, copy = run.history.items[item.key].base, run.copies[item.key]
    current = await run.snapshot_of(item)
    merged = await anyio.to_thread.run_sync(run.ledger.snapshots.merge, base, onto, work)
    run.ledger.record(Kind.ITEM_REBASED, item, base=onto, tree=merged.tree)
    await anyio.to_thread.run_sync(copy.move, current, merged.tree)
    if not merged.conflicts:
        return None
    patch = await run.diff(base, work, _PATCH_BYTES, list(merged.conflicts))
    why = f"other work has changed the same lines of {', '.join(merged.conflicts)}"
    # Each conflict means that something else has landed, so they cannot go on for ever.
    return Setback(why, render("conflict", patch=patch), blameless=True)


async def overlap(run: Run, base: str, one: str, other: str) -> bool:
    mine, theirs = [{change.path for change in await run.changes(base, tree)} for tree in (one, other)]
    return bool(mine & theirs)


async def shelve_copies(run: Run) -> None:
    """Set aside the work of each job that was cut short, by a stop or by a crash, for its next worker."""
    for key, progress in list(run.history.items.items()):
        if progress.state is State.RUNNING and progress.copy and (item := run.plan.plan.find(key)):
            run.copies[key] = run.copies.get(key) or Copy(run.ledger, run.guard, progress.copy)
            await custody.set_aside(run, item, Held(State.OPEN, "begun; its work so far is kept"))
    run.copies.clear()


async def remove_copies(run: Run) -> None:
    await shelve_copies(run)
    run.spare_copies.clear()
    await anyio.to_thread.run_sync(remove_tree, run.ledger.folder.copies)
