"""One item's life: worker, checks, review, landing. A @repeat item has one for each round."""

from dataclasses import replace

from leopold_driver.brief import Item
from leopold_driver.driver.endings import CUT_SHORT, Held, Setback
from leopold_driver.driver.evidence.checks import run_check
from leopold_driver.driver.evidence.examination import Examination
from leopold_driver.driver.evidence.round import RoundExamination
from leopold_driver.driver.evidence.verdict import Earned, failures
from leopold_driver.driver.journal.records import AttemptFailed, AttemptStarted
from leopold_driver.driver.journal.values import Claim
from leopold_driver.driver.landing import hold, land
from leopold_driver.driver.plan.schedule import is_last
from leopold_driver.driver.repeat import live_a_round
from leopold_driver.driver.roles.sealed_guidance import TOLD_LATE, overtaken
from leopold_driver.driver.roles.worker import Worker, hire
from leopold_driver.driver.run import Run
from leopold_driver.driver.scrutiny import Scrutiny
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.place import Place, set_aside_record
from leopold_driver.prompts import render

# Beyond those that other items' landings explain. Each costs a worker's turn and a review.
_MOST_CONFLICTS = 3
_IDLE = Held(State.FAILED, "it changed no file")


async def live(run: Run, item: Item) -> State:
    if item.human:
        held = Held(State.PARKED, "This one is yours to do.", fork=item.text)
        run.ledger.record(set_aside_record(item, held), item)
        return held.state
    if item.repeat:
        return await live_a_round(run, item, _work)
    async with run.places.borrow(item) as place:
        await run.places.take_up(place, item)
        life = _Life(run, place, item, Examination(run.ledger, place, item))
        ending = await (life.run_tool(item.tool) if item.tool else life.work())
        if isinstance(ending, Held):
            await hold(run, place, item, ending)
    return ending.state


async def _work(run: Run, place: Place, item: Item, examination: Examination) -> Earned | Held:
    return await _Life(run, place, item, examination).work()


class _Life:
    def __init__(self, run: Run, place: Place, item: Item, examination: Examination) -> None:
        self._run = run
        self._place = place
        self._item = item
        self._guardrails = run.ledger.brief.guardrails
        self._progress = run.ledger.history.items[item.key]
        self._examination = examination
        self._scrutiny = Scrutiny(run, place, item, self._examination)
        self._landings_at_start = len(run.ledger.history.landings)
        self._conflicts = 0

    async def work(self) -> Earned | Held:
        run, item, progress = self._run, self._item, self._progress
        most = self._guardrails.max_attempts
        async with hire(run.conversations, run.briefing, run.plan, self._place, item) as worker:
            while True:
                run.ledger.record(AttemptStarted(progress.failed_attempts + 1, most), item)
                ending = await self._attempt(worker)
                if not isinstance(ending, Setback):
                    return ending
                run.ledger.record(AttemptFailed(ending.why, ending.feedback, ending.blameless), item)
                if progress.failed_attempts >= most:
                    return Held(State.FAILED, ending.why)
                if ending.blameless and ending.why != TOLD_LATE and self._keeps_conflicting():
                    return _parked_for_conflicts(ending)
                if not ending.blameless and run.caps.take_attempt():
                    return CUT_SHORT

    async def run_tool(self, command: str) -> Earned | Held:
        """A command gets one attempt: with no worker to mend anything, a second would only repeat it."""
        run, place, item = self._run, self._place, self._item
        while True:
            run.ledger.record(AttemptStarted(1, 1), item)
            ending = await self._try_tool(command)
            if not isinstance(ending, Setback):
                return ending
            if not ending.blameless:
                return Held(State.FAILED, ending.why)
            run.ledger.record(AttemptFailed(ending.why, "", blameless=True), item)
            if self._keeps_conflicting():
                return _parked_for_conflicts(ending)
            await run.places.take_up(place, item)

    async def _attempt(self, worker: Worker) -> Earned | Setback | Held:
        async with self._scrutiny.getting_ready():
            claim = await worker.attempt()
        if not isinstance(claim, Claim):
            return claim
        earned = await self._examination.check(claim.tree, skill=worker.skill_when_stuck)
        if isinstance(earned, Earned) and self._should_ask_for_green(earned, worker):
            claim = await worker.try_also(render("turn_green", checks=earned.checks), claim)
            earned = await self._examination.check(claim.tree, skill=worker.skill_when_stuck)
        if isinstance(earned, Setback):
            return earned
        if told := overtaken(self._run.ledger.history, self._item.key, claim):
            return told
        if isinstance(self._examination, RoundExamination) and await self._examination.is_idle(earned):
            return _IDLE
        if objection := await self._scrutiny.objection(earned, claim):
            # The reviewer may have gone by guidance that the worker never had.
            if told := overtaken(self._run.ledger.history, self._item.key, claim):
                return replace(told, feedback=f"{objection.feedback}\n\n{told.feedback}")
            return objection
        return await land(self._run, self._place, self._item, self._examination, earned, claim)

    async def _try_tool(self, command: str) -> Earned | Setback | Held:
        run, place, item = self._run, self._place, self._item
        ran = []
        # If it was sent back, its work is there already, and what it does may not be safe to do twice.
        if not self._progress.broken:
            ran = [await run_check(run.ledger, place, item, command, self._guardrails.item_timeout)]
            if why := failures(ran):
                return Held(State.FAILED, why)
        earned = await self._examination.check(await place.snapshot(self._progress.base), already=ran)
        if isinstance(earned, Setback):
            return earned
        if objection := await self._scrutiny.objection(earned, None):
            return objection
        return await land(run, place, item, self._examination, earned, None)

    def _should_ask_for_green(self, earned: Earned, worker: Worker) -> bool:
        """The last worker is asked, once, to mend what has been red all along."""
        plan = self._run.plan
        if earned.state is not State.PENDING or worker.was_asked_for_more:
            return False
        return is_last(self._item, plan.plan, plan.states)

    def _keeps_conflicting(self) -> bool:
        """Count one more conflict."""
        self._conflicts += 1
        landed_since = len(self._run.ledger.history.landings) - self._landings_at_start
        return self._conflicts - landed_since >= _MOST_CONFLICTS


def _parked_for_conflicts(last: Setback) -> Held:
    why = f"Again and again, {last.why}. Answer when they will be left alone."
    return Held(State.PARKED, why, fork=why)
