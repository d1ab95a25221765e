"""From work that has passed where it was made to a tick: merged, checked again if need be, and delivered."""

import secrets
from collections.abc import Sequence

import anyio

from leopold_driver.brief import Item
from leopold_driver.driver.endings import Held, Setback
from leopold_driver.driver.evidence.checks import verify_pending
from leopold_driver.driver.evidence.examination import Examination
from leopold_driver.driver.evidence.verdict import Earned
from leopold_driver.driver.journal.records import ItemLanded
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import EARNED, State
from leopold_driver.driver.workspace.place import Place
from leopold_driver.prompts import render
from leopold_driver.text import listed

# How often the owner may save one of the item's files at the very moment of its landing.
_MOST_DELIVERIES = 3


async def land(
    run: Run, place: Place, item: Item, examination: Examination, earned: Earned, notes: str
) -> Earned | Setback | Held:
    places = run.places
    base = run.ledger.history.items[item.key].base
    doubted = await places.probe.doubts(place, item, Work(base, earned.tree), earned.green)
    async with places.checkout_lock:
        ending = await _deliver(run, place, item, examination, earned, doubted)
        if not isinstance(ending, Earned):
            return ending
        await run.plan.refresh()
        with anyio.CancelScope(shield=True):
            await _record(run, item, ending, notes)
            await place.hand_over(item)
        if ending.state is State.VERIFIED and run.plan.pending:
            there = await places.checkout_place() if places.probe.found_blind else place
            await verify_pending(run.ledger, there, ending.tree, run.plan.pending)
            await places.audit(place)
    return ending


async def _deliver(
    run: Run, place: Place, item: Item, examination: Examination, earned: Earned, doubted: Sequence[str]
) -> Earned | Setback | Held:
    """The `doubted` commands must pass again once the work is in the checkout."""
    places, progress = run.places, run.ledger.history.items[item.key]
    in_the_way: list[str] = []
    for _ in range(_MOST_DELIVERIES):
        merged = await place.catch_up(item, earned.tree)
        if isinstance(merged, Setback):
            return merged
        again = await examination.after_merge(earned, merged)
        if isinstance(again, Setback):
            return Setback(f"once merged, {again.why}", render("merged", feedback=again.feedback))
        earned = again
        await places.audit(place)
        work = Work(progress.base, earned.tree)
        in_the_way = await place.deliver(item, work)
        if in_the_way:
            continue
        if not doubted:
            return earned
        again = await examination.check_again(await places.checkout_place(), earned, doubted)
        await places.audit(place)
        in_the_way = await places.checkout.has_lost(work)
        if isinstance(again, Earned) and not in_the_way:
            return again
        await places.checkout.take_back()
        if isinstance(again, Setback) and not in_the_way:
            return Setback(f"in your checkout, {again.why}", render("in_checkout", feedback=again.feedback))
    why = f"Its work could not be written to {listed(in_the_way)}. Clear the way, then answer."
    return Held(State.PARKED, why, fork=why)


async def _record(run: Run, item: Item, earned: Earned, notes: str) -> None:
    landed = ItemLanded(
        state=earned.state,
        why=earned.why,
        landing=secrets.token_hex(6),
        text=item.text,
        fingerprint=item.fingerprint,
        work=Work(run.ledger.history.items[item.key].base, earned.tree),
        notes=notes,
        green=earned.green,
        boxes=(item.key, *item.inner) if earned.state in EARNED else (),
    )
    await run.ledger.enact(landed, item)
