"""An item's worker: from a prompt to a report that the driver can act on."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from leopold_driver.brief import Item
from leopold_driver.brief.skills import offered
from leopold_driver.driver.briefing import worker_prompt
from leopold_driver.driver.claims import record_claim, standing_claim
from leopold_driver.driver.conversation import Conversation, converse
from leopold_driver.driver.endings import Claim, Held, Setback
from leopold_driver.driver.events import Kind
from leopold_driver.driver.forks import MAX_FORKS_AN_ATTEMPT, log_own_decision, settle_fork
from leopold_driver.driver.replies import WorkerReport
from leopold_driver.driver.run import Run
from leopold_driver.driver.schedule import unmet, waits_for
from leopold_driver.driver.states import State
from leopold_driver.gate import UNATTENDED_DISALLOWED_TOOLS, sharing
from leopold_driver.prompts import render
from leopold_driver.session import Outcome, Question, Reply, SessionOptions
from leopold_driver.text import duration, one_line

MAX_SLEEPS_AN_ATTEMPT = 10
_USUAL_SLEEP_SECONDS = 600.0
# How long background tasks may go on after the report. A server never ends, so the wait must.
_GRACE_SECONDS = 20.0
# After these the conversation is of no more use, and a fresh worker takes over.
_SPENT = (
    Outcome.CONTEXT_FULL,
    Outcome.CRASHED,
    Outcome.TIMED_OUT,
    Outcome.INTERRUPTED,
    Outcome.INVALID_REQUEST,
)


@asynccontextmanager
async def hire(run: Run, item: Item) -> AsyncIterator["Worker"]:
    worker, copy = Worker(run, item), run.copies.get(item.key)
    options = SessionOptions(
        cwd=run.brief.workspace,
        policy=sharing(run.gate, copy.shared) if copy and copy.shared else run.gate,
        model=run.brief.guardrails.model,
        append_system_prompt=render("worker_system"),
        disallowed_tools=tuple(UNATTENDED_DISALLOWED_TOOLS),
        reply_type=WorkerReport,
        max_turns=run.brief.guardrails.max_turns,
        on_question=worker.on_question,
    )
    async with converse(run, "worker", item, options) as worker.conversation:
        yield worker


class Worker:
    conversation: Conversation

    def __init__(self, run: Run, item: Item) -> None:
        self._run = run
        self._item = item
        self.skills: dict[str, str] = {}
        self._forks = 0
        self._deadline = 0.0
        # Set by a fork that parks the item, and acted on once the turn has ended.
        self._held: Held | None = None

    async def attempt(self) -> Claim | Setback | Held:
        """Give the worker the item, or what was wrong with its last attempt."""
        self._forks = 0
        if self.conversation.session:
            return await self.go_on(self._run.history.items[self._item.key].feedback)
        return await standing_claim(self._run, self._item) or await self.go_on("")

    async def try_also(self, text: str, claim: Claim) -> Claim:
        """Ask for more than the item. However that goes, the claim for the item itself stands."""
        ending, self._held = await self.go_on(text), None
        return ending if isinstance(ending, Claim) else await self._claim(claim.summary, claim.notes)

    async def go_on(self, text: str) -> Claim | Setback | Held:
        if self.conversation.session is None:
            listed = (await self.conversation.live_session()).skills
            self.skills = offered(self._run.brief.guardrails.skills, listed)
            text = f"{await worker_prompt(self._run, self._item, self.skills)}\n\n{text}".rstrip()
        self._deadline = self.conversation.clock() + self._run.brief.guardrails.item_timeout
        reminded, sleeps = False, 0
        while True:
            reply = await self.conversation.ask(text, self._time_left())
            if self._held:
                return self._held
            if reply.outcome is Outcome.NO_STRUCTURED_REPLY and not reminded:
                reminded, text = True, render("reminder")
            elif not isinstance(report := reply.data, WorkerReport):
                return await self._no_report(reply)
            elif ending := await self._take_in(report):
                return ending
            elif (sleeps := sleeps + 1) > MAX_SLEEPS_AN_ATTEMPT:
                return _stalled(f"the worker went to sleep more than {MAX_SLEEPS_AN_ATTEMPT} times")
            else:
                text = await self._sleep(report)

    async def on_question(self, question: Question) -> str | None:
        self._forks += 1
        if self._forks > MAX_FORKS_AN_ATTEMPT:
            why = f"The worker asked more than {MAX_FORKS_AN_ATTEMPT} questions. The last: {question.text}"
            self._held = Held(State.PARKED, why, fork=question.text)
            return None
        with self.conversation.off_the_clock():
            settled = await settle_fork(self._run, self._item, question)
        if isinstance(settled, Held):
            self._held = settled
            return None
        return render("fork_answer", decision=settled)

    async def _take_in(self, report: WorkerReport) -> Claim | Setback | Held | None:
        for own in report.decisions or ():
            await log_own_decision(self._run, self._item, own)
        if report.status != "done":
            self._run.ledger.record(Kind.REPORTED, self._item, status=report.status, summary=report.summary)
            return self._blocked(report) if report.status == "blocked" else None
        notes = " ".join(report.notes) if isinstance(report.notes, list) else report.notes
        return await self._claim(report.summary, notes or "")

    async def _claim(self, summary: str, notes: str) -> Claim:
        if self.conversation.session:
            await self.conversation.session.settle(min(_GRACE_SECONDS, self._time_left()))
        return await record_claim(self._run, self._item, summary, notes)

    def _blocked(self, report: WorkerReport) -> Setback | Held:
        if not report.needs:
            return Held(State.PARKED, report.summary, fork=report.summary)
        plan = self._run.plan.plan
        named = {item.key: item.number for number in report.needs if (item := plan.numbered(number))}
        history = self._run.history
        # A job's copy lacks what has landed since it was made, and gets it when the item is taken up again.
        unseen = {landing.key for landing in history.landings[history.items[self._item.key].landings_seen :]}
        needs = tuple({*unmet(named, self._run.plan.states), *unseen.intersection(named)})
        if not needs:
            return Setback("the worker waited for no unfinished item", render("needs_met"))
        numbers = ", ".join(map(str, sorted(named[key] for key in needs)))
        if waits_for(needs, self._item.key, plan, self._run.history):
            why = f"It needs item {numbers}, which cannot start before it: {report.summary}"
            return Held(State.PARKED, why, fork=why)
        return Held(State.WAITING, f"It needs item {numbers}: {report.summary}", needs=needs)

    async def _sleep(self, report: WorkerReport) -> str:
        wanted = _USUAL_SLEEP_SECONDS if report.sleep_seconds is None else report.sleep_seconds
        seconds = min(max(wanted, 0), self._time_left())
        why = f"asleep: {one_line(report.summary, 200)}"
        self._run.ledger.record(Kind.WAITING, self._item, until=time.time() + seconds, cause="sleep", why=why)
        session = self.conversation.session
        return render("awake", ended=bool(session and await session.wait_for_jobs(seconds)))

    async def _no_report(self, reply: Reply) -> Setback:
        guardrails = self._run.brief.guardrails
        if reply.outcome in _SPENT:
            await self.conversation.close()
        reasons = {
            Outcome.NO_STRUCTURED_REPLY: "the worker ended without a report",
            Outcome.OUT_OF_TURNS: f"the worker used all {guardrails.max_turns} turns (max_turns)",
            Outcome.TIMED_OUT: f"the worker ran out of time after {duration(guardrails.item_timeout)}"
            " (item_timeout)",
            Outcome.CONTEXT_FULL: "the worker's context overflowed",
            Outcome.INVALID_REQUEST: f"the API refused the worker's request: {one_line(reply.detail, 300)}",
        }
        return _stalled(reasons.get(reply.outcome, f"Claude Code died: {one_line(reply.detail, 300)}"))

    def _time_left(self) -> float:
        return max(self._deadline - self.conversation.clock(), 0)


def _stalled(why: str) -> Setback:
    return Setback(why, render("stalled", why=why))
