"""From work that has passed where it was made to a tick: merged, checked again if need be, and delivered."""

import secrets
from collections.abc import Sequence

import anyio
from msgspec.structs import replace

from leopold_driver.brief import Item
from leopold_driver.driver.endings import CUT_SHORT, Held, Setback
from leopold_driver.driver.evidence.checks import for_journal, verify_pending
from leopold_driver.driver.evidence.examination import Examination
from leopold_driver.driver.evidence.verdict import Earned, discounting
from leopold_driver.driver.journal.fold.endings import new_landing
from leopold_driver.driver.journal.records import ItemLanded
from leopold_driver.driver.journal.values import Claim, Goal, Round, Work
from leopold_driver.driver.plan.rounds import kept_round
from leopold_driver.driver.roles.sealed_guidance import overtaken
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import EARNED, State
from leopold_driver.driver.workspace.new_commit import Draft
from leopold_driver.driver.workspace.place import Place
from leopold_driver.prompts import render
from leopold_driver.text import listed

# How often the owner may change what the item lands on, at the very moment of its landing.
_MOST_DELIVERIES = 3


async def land(
    run: Run, place: Place, item: Item, examination: Examination, earned: Earned, claim: Claim | None
) -> Earned | Setback | Held:
    places = run.places
    base = run.ledger.history.items[item.key].base
    doubted = await places.probe.doubts(place, item, Work(base, earned.tree), earned.green)
    async with places.landing():
        ending = await _Landing(run, place, item, examination, claim, doubted).make(earned)
        if isinstance(ending, Earned) and run.plan.pending and _passes_verification(run, ending):
            await settle_pending(run, place, ending.tree)
    return ending


async def hold(run: Run, place: Place, item: Item, held: Held) -> None:
    """Keep work that is not to land."""
    await run.places.audit(place)
    if held is CUT_SHORT:
        await place.cut_short(item)
    else:
        await place.set_aside(item, held)


def _passes_verification(run: Run, earned: Earned) -> bool:
    if earned.state is not State.OPEN:
        return earned.state is State.VERIFIED
    passed = {check.command for check in earned.checks if check.passed}
    return passed.issuperset(run.ledger.brief.guardrails.verification)


async def settle_pending(run: Run, place: Place, tree: str) -> None:
    """The verification commands have just passed on `tree`, which the place holds."""
    blind = run.places.probe.blind
    there = await run.places.second_place() if blind else None
    await verify_pending(run.ledger, there or place, tree, run.plan.pending, () if there else blind)
    await run.places.audit(place)


class _Landing:
    """The pass of a `doubted` command counts only where it can see the work."""

    def __init__(
        self,
        run: Run,
        place: Place,
        item: Item,
        examination: Examination,
        claim: Claim | None,
        doubted: Sequence[str],
    ) -> None:
        self._run = run
        self._place = place
        self._item = item
        self._examination = examination
        self._claim = claim
        self._doubted = doubted
        self._destination = run.places.destination

    async def make(self, earned: Earned) -> Earned | Setback | Held:
        if self._destination.branch:
            committed = await self._examination.as_committed(earned)
            if isinstance(committed, Setback):
                return committed
            earned = committed
        in_the_way: list[str] = []
        for _ in range(_MOST_DELIVERIES):
            merged = await self._merge(earned)
            if isinstance(merged, Setback):
                return merged
            earned = merged
            ending = await self._deliver(earned)
            if not isinstance(ending, list):
                return ending
            in_the_way = ending
        why = f"Its work could not be written to {listed(in_the_way)}. Clear the way, then answer."
        return Held(State.PARKED, why, fork=why)

    async def _merge(self, earned: Earned) -> Earned | Setback:
        merged = await self._place.catch_up(self._item, earned.tree)
        if isinstance(merged, Setback):
            return merged
        again = await self._examination.after_merge(earned, merged)
        if isinstance(again, Setback):
            return Setback(f"once merged, {again.why}", render("merged", feedback=again.feedback))
        return again

    async def _deliver(self, earned: Earned) -> Earned | Setback | list[str]:
        """A list names what has changed under the work, which is then to be merged again."""
        places = self._run.places
        there = await places.second_place() if self._doubted else None
        if there is None:
            earned = discounting(earned, self._doubted)
        record = self._record_of(earned)
        draft = await self._draft(record)
        if isinstance(draft, Setback):
            return draft
        await places.audit(self._place)
        if told := self._overtaken():
            return told
        if in_the_way := await self._place.deliver(self._item, record.work):
            return in_the_way
        if there:
            again = await self._check_again(there, earned, record.work)
            if not isinstance(again, Earned):
                return again
            earned = again
            if told := self._overtaken():
                await self._destination.take_back()
                return told
        await self._run.plan.refresh()
        commit = await self._destination.seal(record.work, draft)
        with anyio.CancelScope(shield=True):
            await self._run.ledger.enact(replace(self._record_of(earned), commit=commit))
            await self._place.hand_over(self._item)
        if self._overtaken():
            late = (
                "It was landing as your guidance came, so it does not follow it. `leopold revise` reopens it."
            )
            self._run.ledger.notice(late, self._item)
        return earned

    def _overtaken(self) -> Setback | None:
        return overtaken(self._run.ledger.history, self._item.key, self._claim)

    async def _draft(self, record: ItemLanded) -> Draft | Setback | None:
        drafter = self._run.places.drafter
        if drafter is None:
            return None
        return await drafter.draft(self._item, new_landing(self._run.ledger.history, record))

    async def _check_again(self, there: Place, earned: Earned, work: Work) -> Earned | Setback | list[str]:
        again = await self._examination.check_again(there, earned, self._doubted)
        await self._run.places.audit(self._place)
        lost = await self._destination.has_lost(work)
        if isinstance(again, Earned) and not lost:
            return again
        await self._destination.take_back()
        if isinstance(again, Earned) or lost:
            return lost
        return Setback(f"in your checkout, {again.why}", render("in_checkout", feedback=again.feedback))

    def _record_of(self, earned: Earned) -> ItemLanded:
        item, claim = self._item, self._claim
        return ItemLanded(
            item=item.number,
            key=item.key,
            state=earned.state,
            why=earned.why,
            landing=secrets.token_hex(6),
            text=item.text,
            fingerprint=item.fingerprint,
            work=Work(self._run.ledger.history.items[item.key].base, earned.tree),
            notes=claim.notes if claim else "",
            commit_message=claim.commit_message if claim else "",
            green=earned.green,
            blind=earned.blind,
            boxes=(item.key, *item.inner) if earned.state in EARNED else (),
            branch=self._destination.branch,
            round=self._round_of(earned),
        )

    def _round_of(self, earned: Earned) -> Round | None:
        item = self._item
        if item.repeat is None or self._claim is None:
            return None
        by_command = {check.command: check for check in earned.checks}
        checks = tuple(for_journal(by_command[command], self._place) for command in item.checks)
        progress = self._run.ledger.history.items[item.key]
        return kept_round(progress, self._claim.summary, Goal(earned.tree, checks))
