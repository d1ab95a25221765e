"""A half-done item between two drives: telling its edits from those that the owner makes meanwhile."""

from pathlib import Path

import anyio

from leopold_driver.driver.custody import under_way
from leopold_driver.driver.events import Kind
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import State


async def pause(run: Run) -> None:
    """Note the tree as the drive leaves it, so that the next can tell the owner's edits from the item's."""
    if _last_witness(run).exists():
        return  # This drive never got as far as telling them apart, so the next must.
    for item in under_way(run):
        progress = run.history.items[item.key]
        if progress.paused_at is None:
            run.ledger.record(Kind.ITEM_PAUSED, item, tree=await run.snapshot(progress.base))


def keep_witness(run: Run) -> None:
    """Put by the moment at which the last drive ended, until `resume` has had the use of it."""
    witness, kept = run.ledger.folder.witness, _last_witness(run)
    if witness.exists() and not kept.exists():
        witness.rename(kept)


async def resume(run: Run) -> None:
    """Move a half-done item's base under what the owner has changed since, so no rollback takes that out."""
    snapshots, witness = run.ledger.snapshots, _last_witness(run)
    last_alive = witness.stat().st_mtime if witness.exists() else 0.0
    begun = under_way(run)
    for key, progress in run.history.items.items():
        if progress.state is State.RUNNING and all(key != item.key for item in begun):
            message = "An item that was under way is no longer open in the plan. Its edits stay in place."
            run.ledger.record(Kind.NOTICE, key=key, state=State.OPEN, message=message)
    for item in begun:
        progress = run.history.items[item.key]
        now = await run.first_look(progress.base)
        changes = await run.changes(progress.paused_at or progress.base, now)
        owners = [
            change.path
            for change in changes
            if progress.paused_at or _changed_after(run.brief.workspace / change.path, last_alive)
        ]
        base = await anyio.to_thread.run_sync(snapshots.overlay, progress.base, now, owners)
        run.ledger.record(Kind.ITEM_RESUMED, item, state=State.RUNNING, text=item.text, base=base, tree=now)
    witness.unlink(missing_ok=True)


def _last_witness(run: Run) -> Path:
    return run.ledger.folder.witness.with_suffix(".last")


def _changed_after(path: Path, moment: float) -> bool:
    try:
        return path.lstat().st_ctime > moment
    except OSError:
        # Nothing says who deleted it, and bringing a file back loses nothing.
        return False
