"""A worker's word that it is done, which outlives the drive that heard it."""

import anyio

from leopold_driver.brief import Item
from leopold_driver.driver.endings import Claim
from leopold_driver.driver.events import Event, Kind
from leopold_driver.driver.journal import read_journal
from leopold_driver.driver.run import Run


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
