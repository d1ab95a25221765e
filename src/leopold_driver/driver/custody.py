"""Whose each change in the workspace is: taking an item's work up, landing it, and setting it aside."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import astuple
from pathlib import Path

import anyio

from leopold_driver.brief import Item
from leopold_driver.driver.endings import Claim, Earned, Held
from leopold_driver.driver.events import Event, Kind
from leopold_driver.driver.guard import Breach
from leopold_driver.driver.journal import read_journal
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import EARNED, State, Stop, StopReason
from leopold_driver.driver.status import command_for
from leopold_driver.processes.errand import run_errand

_NAMED_PATHS = 20


async def take_up(run: Run, item: Item) -> None:
    """Snapshot the workspace, and bring back the item's set-aside work if it still applies."""
    if run.history.items[item.key].state is State.RUNNING:
        return
    async with run.holding_workspace():
        base = tree = await _first_look(run)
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


async def record_claim(run: Run, item: Item, summary: str, notes: str) -> Claim:
    """Note the worker's word that it is done, with the tree that it speaks of."""
    base = run.history.items[item.key].base
    claim = Claim(summary, notes, await run.snapshot_of(item))
    run.ledger.record(Kind.REPORTED, item, status="done", **vars(claim), base=base, terms=item.fingerprint)
    return claim


async def standing_claim(run: Run, item: Item) -> Claim | None:
    """A claim that an earlier drive did not live to prove, if the item and its work are as they were."""
    progress = run.history.items[item.key]
    if not progress.begun:
        return None
    events = await anyio.to_thread.run_sync(read_journal, run.ledger.folder.journal)
    last = next(event for event in reversed(events) if _bears_on_claim(event, item))
    if last.kind != Kind.REPORTED or last.data.get("terms") != item.fingerprint:
        return None
    claimed, now = last.data["tree"], await run.snapshot_of(item)
    work = await run.changes(last.data["base"], claimed)
    since = await run.changes(claimed, now)
    if {change.path for change in work} & {change.path for change in since}:
        return None
    return Claim(last.data["summary"], last.data["notes"], now)


def _bears_on_claim(event: Event, item: Item) -> bool:
    if event.data.get("key") != item.key:
        return event.kind == Kind.RUN_STARTED or "overrules" in event.data
    if event.kind == Kind.TURN_STARTED:
        return bool(event.data["role"] == "worker")
    return event.kind in (
        Kind.REPORTED,
        Kind.ATTEMPT_FAILED,
        Kind.ITEM_STARTED,
        Kind.ITEM_REOPENED,
        Kind.DECIDED,
    )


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
    more = f" and {len(paths) - _NAMED_PATHS} more" if len(paths) > _NAMED_PATHS else ""
    where = command_for(run.brief, "diff", item.number)
    run.ledger.notice(f"Set aside the changes to {', '.join(paths[:_NAMED_PATHS])}{more}. See {where}", item)


async def hold(run: Run, item: Item, held: Held, **trees: list[str]) -> None:
    await run.ledger.enact(
        Kind.ITEM_SET_ASIDE, item, **vars(held), text=item.text, fingerprint=item.fingerprint, **trees
    )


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
        now = await _first_look(run, progress.base)
        changes = await run.changes(progress.paused_at or progress.base, now)
        owners = [
            change.path
            for change in changes
            if progress.paused_at or _changed_after(run.brief.workspace / change.path, last_alive)
        ]
        base = await anyio.to_thread.run_sync(snapshots.overlay, progress.base, now, owners)
        run.ledger.record(Kind.ITEM_RESUMED, item, state=State.RUNNING, text=item.text, base=base, tree=now)
    witness.unlink(missing_ok=True)


@asynccontextmanager
async def between_items(run: Run) -> AsyncIterator[None]:
    """For checks that run while no item's snapshot holds the owner's work."""
    before = await _first_look(run)
    try:
        yield
    finally:
        if breach := await run.guard.audit():
            raise await breached(run, breach, before)


async def breached(run: Run, breach: Breach, before: str | None = None) -> Stop:
    """Put the files back, or say how to. A breach beats any other reason to stop."""
    begun, advice = under_way(run), []
    with anyio.CancelScope(shield=True):
        for item in begun:
            if breach.head_moved:
                undo = command_for(run.brief, "undo", item.number)
                advice.append(f"`{undo}` puts the files back as they were.")
            else:
                held = Held(State.FAILED, "git was changed while it ran", spoiled=breach.wiped)
                await set_aside(run, item, held)
                advice.append(f"The files are back as they were before item {item.number}.")
        if before and breach.wiped and not begun:
            if breach.head_moved:
                store = run.ledger.folder.snapshots(run.brief.workspace)
                advice.append(
                    f"The tree {before}:files in the repository {store} has the files as they were."
                )
            else:
                advice.append("The files are back as they were before the checks.")
                move = [await run.snapshot(before), before]
                await run.ledger.enact(Kind.NOTICE, message=advice[-1], move=move)
    message = f"Git was changed during the run: {breach.what}"
    run.stop = Stop(StopReason.BREACH, " ".join([message, *advice, "If that was you, drive again to go on."]))
    return run.stop


async def _first_look(run: Run, since: str | None = None) -> str:
    """A drive's first snapshot reads every file. Nothing rests on it yet, so a stop need not wait for it."""
    return await run_errand(lambda: run.ledger.snapshots.take(since))


def _last_witness(run: Run) -> Path:
    return run.ledger.folder.witness.with_suffix(".last")


def under_way(run: Run) -> list[Item]:
    """The unfinished items whose edits are in the workspace itself."""
    states = run.plan.states
    running = (item for item in run.plan.plan.items if states[item.key] is State.RUNNING)
    return [item for item in running if not run.history.items[item.key].copy]


def _changed_after(path: Path, moment: float) -> bool:
    try:
        return path.lstat().st_ctime > moment
    except OSError:
        # Nothing says who deleted it, and bringing a file back loses nothing.
        return False
