"""Items side by side: where each works, and catching its work up with what has landed meanwhile."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from leopold_driver.brief import Item
from leopold_driver.driver import custody
from leopold_driver.driver.copies import Copy
from leopold_driver.driver.endings import CUT_SHORT, Setback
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
        run.copies.pop(item.key, None)
        run.spare_copies.append(copy)


async def bring_in(run: Run, item: Item, work: str) -> str | Setback:
    """Merge a copy's work into the workspace, for its checks to be run there, and give the merged snapshot.

    If it conflicts, the workspace is left alone, and the copy moves to the new base for the worker.
    """
    base, copy, now = run.history.items[item.key].base, run.copies[item.key], await run.snapshot()
    merged = await anyio.to_thread.run_sync(run.ledger.snapshots.merge, base, now, work)
    if merged.conflicts:
        await _rebase(run, item, copy, now, merged.tree, dropped=[base, work])
        patch = await run.diff(base, work, _PATCH_BYTES, list(merged.conflicts))
        why = f"other work has changed the same lines of {', '.join(merged.conflicts)}"
        # Each conflict means that something else has landed, so they cannot go on for ever.
        return Setback(why, render("conflict", patch=patch, git=run.store_command, tree=work), blameless=True)
    await anyio.to_thread.run_sync(copy.hand_over)
    # From here the item is like one that has worked in the workspace, after a crash too.
    await run.ledger.enact(
        Kind.ITEM_REBASED, item, base=now, tree=merged.tree, copy=None, move=[now, merged.tree]
    )
    del run.copies[item.key]
    await anyio.to_thread.run_sync(copy.make_empty_folders)
    run.ledger.record(Kind.MERGED, item)
    return merged.tree


async def take_back(run: Run, item: Item, copy: Copy, merged: str) -> None:
    """Undo `bring_in`, and leave the merged work in the copy. Other edits in the workspace stay."""
    base, now = run.history.items[item.key].base, await run.snapshot_of(item)
    paths = [change.path for change in await run.changes(base, merged)]
    without = await anyio.to_thread.run_sync(run.ledger.snapshots.overlay, now, base, paths)
    await _rebase(run, item, copy, base, merged, move=[now, without])


async def _rebase(run: Run, item: Item, copy: Copy, base: str, tree: str, **more: list[str]) -> None:
    current = await anyio.to_thread.run_sync(copy.snapshots.take, tree)
    run.copies[item.key] = copy
    await run.ledger.enact(Kind.ITEM_REBASED, item, base=base, tree=tree, copy=copy.name, **more)
    await anyio.to_thread.run_sync(copy.move, current, tree)


async def shelve_copies(run: Run) -> None:
    """Set aside the work of each job that was cut short, by a stop or by a crash, for its next worker."""
    for key, progress in list(run.history.items.items()):
        if progress.state is State.RUNNING and progress.copy:
            await _shelve(run, key, progress.copy)
    run.copies.clear()


async def _shelve(run: Run, key: str, name: str) -> None:
    progress, in_plan = run.history.items[key], run.plan.plan.find(key)
    item = in_plan or Item(0, key, progress.text, "", 0, False)
    if not (run.ledger.folder.copies / name).is_dir():
        message = f"The copy that it worked in is gone, so this item starts again: {item.text}"
        run.ledger.record(Kind.NOTICE, item, state=State.OPEN, message=message)
        return
    run.copies[key] = run.copies.get(key) or Copy(run.ledger, run.guard, name)
    await custody.set_aside(run, item, CUT_SHORT)
    if not in_plan and (work := run.history.aside.get(key)):
        run.ledger.notice(f"For the work on an item that left the plan: {run.patch_command(work)}")


async def remove_copies(run: Run) -> None:
    await shelve_copies(run)
    run.spare_copies.clear()
    await anyio.to_thread.run_sync(remove_tree, run.ledger.folder.copies)
