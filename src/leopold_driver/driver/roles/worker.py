"""An item's worker: from a prompt to a report that the driver can act on."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from anyio import to_thread

from leopold_driver.brief import Item
from leopold_driver.brief.skills import STUCK, offered
from leopold_driver.driver.endings import Held, Setback
from leopold_driver.driver.journal.findings import bounded
from leopold_driver.driver.journal.records import Decided, Found, Reported, Waiting
from leopold_driver.driver.journal.values import Claim
from leopold_driver.driver.plan.decisions import unjudged
from leopold_driver.driver.plan.live import LivePlan
from leopold_driver.driver.plan.schedule import unmet, waits_for
from leopold_driver.driver.roles.briefing import Briefing
from leopold_driver.driver.roles.conversation import Conversation, Conversations
from leopold_driver.driver.roles.judge import settle_fork
from leopold_driver.driver.roles.model_choice import ModelChoice, choose_model
from leopold_driver.driver.roles.replies import OwnDecision, WorkerReport
from leopold_driver.driver.roles.role import Role
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.place import Place, with_advice
from leopold_driver.prompts import render
from leopold_driver.session import Outcome, Question, Reply
from leopold_driver.text import duration, one_line

WORKER = Role("worker", "worker_system", WorkerReport, tools="all")
MAX_FORKS_AN_ATTEMPT = 12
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
async def hire(
    conversations: Conversations, briefing: Briefing, plan: LivePlan, place: Place, item: Item
) -> AsyncIterator["Worker"]:
    worker = Worker(conversations, briefing, plan, place, item)
    async with worker.stack:
        await worker.open_conversation()
        yield worker


class Worker:
    conversation: Conversation

    def __init__(
        self, conversations: Conversations, briefing: Briefing, plan: LivePlan, place: Place, item: Item
    ) -> None:
        self._conversations = conversations
        self._briefing = briefing
        self._plan = plan
        self._place = place
        self._item = item
        self._ledger = conversations.ledger
        self._guardrails = self._ledger.brief.guardrails
        self._progress = self._ledger.history.items[item.key]
        self.skill_when_stuck: str | None = None
        self.was_asked_for_more = False
        # Holds the conversation, which is replaced when the model changes.
        self.stack = AsyncExitStack()
        self._choice: ModelChoice | None = None
        self._last_summary = ""
        self._forks = 0
        self._deadline = 0.0
        # Set by a fork that parks the item, and acted on once the turn has ended.
        self._held: Held | None = None

    async def open_conversation(self) -> None:
        await self.stack.aclose()
        self._choice = self._choice_now()
        role = WORKER
        if self._choice:
            role = replace(WORKER, own_model=self._choice.model)
        opening = self._conversations.open(role, self._place, self._item, self.on_question)
        self.conversation = await self.stack.enter_async_context(opening)

    async def attempt(self) -> Claim | Setback | Held:
        """Give the worker the item, or what was wrong with its last attempt."""
        self._forks = 0
        if self._choice != self._choice_now():
            await self.open_conversation()
            return await self._go_on(self._briefing.for_successor(self._item, self._last_summary))
        if self.conversation.session:
            return await self._go_on(self._progress.feedback)
        # An earlier drive did not live to prove this claim, whose work has come back with the item.
        standing = self._progress.claim
        if standing and standing.whole and standing.terms == self._item.fingerprint:
            return await self._claim_again(standing)
        return await self._go_on("")

    async def try_also(self, text: str, claim: Claim) -> Claim:
        """Ask for more than the item. However that goes, the claim for the item itself stands."""
        self.was_asked_for_more = True
        ending = await self._go_on(text)
        self._held = None
        if isinstance(ending, Claim):
            return ending
        return await self._claim_again(claim)

    async def on_question(self, question: Question) -> str | None:
        self._forks += 1
        if self._forks > MAX_FORKS_AN_ATTEMPT:
            why = f"The worker asked more than {MAX_FORKS_AN_ATTEMPT} questions. The last: {question.text}"
            self._held = Held(State.PARKED, why, fork=question.text)
            return None
        with self.conversation.off_the_clock():
            settled = await settle_fork(
                self._conversations, self._briefing, self._place, self._item, question
            )
        if isinstance(settled, Held):
            self._held = settled
            return None
        return render("fork_answer", decision=settled)

    async def _go_on(self, text: str) -> Claim | Setback | Held:
        if self.conversation.session is None:
            text = f"{await self._first_prompt()}\n\n{text}".rstrip()
        self._deadline = self.conversation.clock() + self._guardrails.item_timeout
        reminded = False
        sleeps = 0
        while True:
            reply = await self.conversation.ask(text, self._time_left())
            if self._held:
                return self._held
            if self._choice and reply.lasting:
                return _model_refused(self._choice, reply)
            report = WORKER.answer_in(reply)
            if report:
                ending = await self._take_in(report)
                if ending:
                    return ending
            elif reply.outcome is not Outcome.NO_STRUCTURED_REPLY:
                return await self._no_report(reply)
            elif not await self._has_jobs():
                if reminded:
                    return await self._no_report(reply)
                reminded = True
                text = render("reminder")
                continue
            sleeps += 1
            if sleeps > MAX_SLEEPS_AN_ATTEMPT:
                return _stalled(f"the worker went to sleep more than {MAX_SLEEPS_AN_ATTEMPT} times")
            text = await self._sleep(report)

    def _choice_now(self) -> ModelChoice | None:
        return choose_model(self._item, self._guardrails, self._progress.failed_attempts)

    async def _first_prompt(self) -> str:
        session = await self.conversation.live_session()
        skills = offered(self._guardrails.skills, session.skills)
        self.skill_when_stuck = skills.get(STUCK)
        return await self._briefing.for_worker(self._place, self._item, skills)

    async def _take_in(self, report: WorkerReport) -> Claim | Setback | Held | None:
        for own in report.decisions or ():
            await self._log(own)
        if found := bounded(map(self._place.for_owner, report.found or ())):
            self._ledger.record(Found("worker", found), self._item)
        summary = self._place.for_owner(report.summary)
        if report.status == "done":
            self._last_summary = report.summary
            notes = " ".join(report.notes) if isinstance(report.notes, list) else report.notes
            message = self._place.for_owner(report.commit_message or "")
            notes = self._place.for_owner(notes or "")
            heard = self.conversation.guidance.heard
            return await self._claim(summary, notes, message, heard, refactoring=bool(report.refactoring))
        self._ledger.record(Reported(report.status, summary), self._item)
        if report.status == "blocked":
            advised = with_advice(summary, self._place.advice("", summary))
            return self._blocked(advised, report.needs or [])
        return None

    async def _log(self, own: OwnDecision) -> None:
        earlier = self._progress.decisions.get(own.fork)
        if earlier and earlier.decision == own.decision:
            return
        number = self._ledger.next_decision_number()
        decision = unjudged(number, self._item, "worker", own.fork, own.decision, own.why)
        await self._ledger.enact(Decided(decision, kind_of_fork=own.kind_of_fork or ""), self._item)

    async def _claim_again(self, claim: Claim) -> Claim:
        return await self._claim(
            claim.summary, claim.notes, claim.commit_message, claim.heard, refactoring=claim.refactoring
        )

    async def _claim(
        self, summary: str, notes: str, commit_message: str, heard: int, *, refactoring: bool
    ) -> Claim:
        if self.conversation.session:
            await self.conversation.session.settle(min(_GRACE_SECONDS, self._time_left()))
        tree = await self._place.snapshot(self._progress.base)
        unheld = await to_thread.run_sync(self._place.made_outside_snapshots)
        claim = Claim(
            summary,
            notes,
            tree,
            self._item.fingerprint,
            whole=not unheld,
            commit_message=commit_message,
            refactoring=refactoring,
            heard=heard,
        )
        self._ledger.record(Reported("done", summary, claim), self._item)
        return claim

    def _blocked(self, summary: str, numbers: list[int]) -> Setback | Held:
        if not numbers:
            return Held(State.PARKED, summary, fork=summary)
        plan, history = self._plan.plan, self._ledger.history
        named = {item.key: item.number for item in filter(None, map(plan.numbered, numbers))}
        # Its files lack what has landed since it began, and get that when the item is taken up again.
        unseen = {landing.key for landing in history.landings[self._progress.landings_seen :]}
        needs = tuple({*unmet(named, self._plan.states), *unseen.intersection(named)})
        if not needs:
            return Setback("the worker waited for no unfinished item", render("needs_met"))
        needed = ", ".join(map(str, sorted(named[key] for key in needs)))
        if waits_for(needs, self._item.key, plan, history):
            why = f"It needs item {needed}, which cannot start before it: {summary}"
            return Held(State.PARKED, why, fork=why)
        return Held(State.WAITING, f"It needs item {needed}: {summary}", needs=needs)

    async def _has_jobs(self) -> bool:
        session = self.conversation.session
        return bool(session and await session.has_jobs())

    async def _sleep(self, report: WorkerReport | None) -> str:
        """With no report, the worker ended its turn while something that it started was running."""
        wanted, summary = _USUAL_SLEEP_SECONDS, "something that the worker started is still running"
        if report:
            summary = one_line(report.summary, 200)
        if report and report.sleep_seconds is not None:
            wanted = report.sleep_seconds
        seconds = min(max(wanted, 0), self._time_left())
        self._ledger.record(Waiting(time.time() + seconds, "sleep", f"asleep: {summary}"), self._item)
        ended = await self.conversation.sleep(seconds, seen=report is None)
        if self.conversation.guidance.unheard():
            return render("told_meanwhile")
        return render("awake", ended=ended, asked=report is not None)

    async def _no_report(self, reply: Reply) -> Setback:
        guardrails = self._guardrails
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


def _model_refused(choice: ModelChoice, reply: Reply) -> Held:
    """Another attempt would only be refused again."""
    advice = f'the model "{choice.model}" was refused; correct {choice.setting} and drive again'
    return Held(State.FAILED, f"{advice} ({one_line(reply.detail, 300)})")


def _stalled(why: str) -> Setback:
    return Setback(why, render("stalled", why=why))
