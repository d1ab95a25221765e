"""Forks: the judge rules, the driver checks the clause, and the table says what follows."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from leopold_driver.brief import Decision, Item, has_clause
from leopold_driver.driver.endings import Held
from leopold_driver.driver.journal.records import Decided
from leopold_driver.driver.roles.briefing import Briefing
from leopold_driver.driver.roles.conversation import Conversations
from leopold_driver.driver.roles.replies import Ruling
from leopold_driver.driver.roles.role import Role
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.place import Place
from leopold_driver.session import Outcome, Question
from leopold_driver.text import one_line

JUDGE = Role("judge", "judge_system", Ruling, tools="none", max_turns=4)
_JUDGE_SECONDS = 600.0


class Course(Enum):
    DECIDE = auto()
    DECIDE_FOR_REVIEW = auto()
    PARK = auto()


@dataclass(frozen=True)
class Judgement:
    ruling: Ruling
    # Empty unless the charter really holds it.
    clause: str
    course: Course

    @property
    def why_parked(self) -> str:
        if not self.ruling.ask_owner:
            return "This cannot be undone, and the charter does not settle it"
        if self.clause:
            return f'The charter keeps this for you ("{one_line(self.clause)}")'
        return "The judge leaves this to you"


def weigh(ruling: Ruling, charter: str) -> Judgement:
    clause = ruling.clause if has_clause(charter, ruling.clause) else ""
    if ruling.ask_owner:
        return Judgement(ruling, clause, Course.PARK)
    clear = ruling.charter_clear and bool(clause)
    if clear and ruling.reversible:
        return Judgement(ruling, clause, Course.DECIDE)
    if clear or ruling.reversible:
        return Judgement(ruling, clause, Course.DECIDE_FOR_REVIEW)
    return Judgement(ruling, clause, Course.PARK)


async def judge(
    conversations: Conversations, briefing: Briefing, place: Place, item: Item, question: Question
) -> Judgement | None:
    brief = conversations.ledger.brief
    timeout = min(_JUDGE_SECONDS, brief.guardrails.item_timeout)
    prompt = briefing.for_judge(item, question)
    reply = await conversations.ask(JUDGE, place, item, prompt, timeout)
    if reply.outcome is Outcome.INVALID_REQUEST:
        # A content filter may let the next answer pass, and no verdict would hold the item until morning.
        reply = await conversations.ask(JUDGE, place, item, prompt, timeout)
    ruling = JUDGE.answer_in(reply)
    if ruling is None or not (ruling.choice.strip() or ruling.ask_owner):
        return None
    return weigh(ruling, brief.charter)


async def settle_fork(
    conversations: Conversations, briefing: Briefing, place: Place, item: Item, question: Question
) -> Decision | Held:
    """Decide and log the fork, or say why the item must wait for its owner."""
    ledger = conversations.ledger
    labels = tuple(option.label for option in question.options)
    fork = f"{question.text} ({' / '.join(labels)})" if labels else question.text
    decisions = ledger.history.items[item.key].decisions
    if fork in decisions:
        return decisions[fork]
    judgement = await judge(conversations, briefing, place, item, question)
    if judgement is None:
        return Held(State.PARKED, f"The judge gave no verdict on: {fork}", fork=fork, options=labels)
    if judgement.course is Course.PARK:
        answer = _owners_answer(question, decisions.values())
        if answer and judgement.ruling.ask_owner:
            return answer
        return Held(State.PARKED, f"{judgement.why_parked}: {fork}", fork=fork, options=labels)
    ruling = judgement.ruling
    invented = ruling.clause.strip() and not judgement.clause
    decision = Decision(
        number=ledger.next_decision_number(),
        title=one_line(question.text, 80),
        item=f"{item.number}. {item.text}",
        time=time.time(),
        by="judge",
        fork=fork,
        reversible=ruling.reversible,
        clause=judgement.clause,
        decision=ruling.choice,
        why=ruling.why + (" (The judge quoted a clause that is not in the charter.)" if invented else ""),
        reversal=ruling.reversal or "",
        review=judgement.course is Course.DECIDE_FOR_REVIEW,
    )
    await ledger.enact(Decided(decision, kind_of_fork=ruling.kind_of_fork or ""), item)
    return decision


def _owners_answer(question: Question, decisions: Iterable[Decision]) -> Decision | None:
    """The worker that takes a parked item up may ask the same question with other options."""
    answers = [
        decision
        for decision in decisions
        if decision.by == "owner" and decision.fork.startswith(f"{question.text} (")
    ]
    return max(answers, key=lambda decision: decision.number, default=None)
