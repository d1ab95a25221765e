"""Forks: the judge rules, the driver checks the clause, and the table says what follows."""

import time
from dataclasses import dataclass
from enum import Enum, auto

from leopold_driver.brief import Decision, Item, has_clause
from leopold_driver.driver.briefing import judge_prompt
from leopold_driver.driver.conversation import converse
from leopold_driver.driver.endings import Held
from leopold_driver.driver.events import Kind
from leopold_driver.driver.ledger import unjudged
from leopold_driver.driver.replies import OwnDecision, Ruling
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import State
from leopold_driver.gate import ReadOnly
from leopold_driver.prompts import render
from leopold_driver.session import Question, SessionOptions
from leopold_driver.text import one_line

MAX_FORKS_AN_ATTEMPT = 12
_JUDGE_TURNS = 4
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


def weigh(ruling: Ruling, charter: str) -> Judgement:
    clause = ruling.clause if has_clause(charter, ruling.clause) else ""
    clear = ruling.charter_clear and bool(clause)
    if clear and ruling.reversible:
        return Judgement(ruling, clause, Course.DECIDE)
    return Judgement(ruling, clause, Course.DECIDE_FOR_REVIEW if clear or ruling.reversible else Course.PARK)


async def judge(run: Run, item: Item, question: Question) -> Judgement | None:
    options = SessionOptions(
        cwd=run.brief.workspace,
        policy=ReadOnly(),
        model=run.brief.guardrails.model,
        system_prompt=render("judge_system"),
        tools=(),
        project_context=False,
        reply_type=Ruling,
        max_turns=_JUDGE_TURNS,
    )
    async with converse(run, "judge", item, options) as conversation:
        timeout = min(_JUDGE_SECONDS, run.brief.guardrails.item_timeout)
        reply = await conversation.ask(judge_prompt(run, item, question), timeout)
    if isinstance(reply.data, Ruling) and reply.data.choice.strip():
        return weigh(reply.data, run.brief.charter)
    return None


async def settle_fork(run: Run, item: Item, question: Question) -> Decision | Held:
    """Decide and log the fork, or say why the item must wait for its owner."""
    labels = tuple(option.label for option in question.options)
    fork = f"{question.text} ({' / '.join(labels)})" if labels else question.text
    decisions = run.history.items[item.key].decisions
    if fork in decisions:
        return decisions[fork]
    judgement = await judge(run, item, question)
    if judgement is None:
        return Held(State.PARKED, f"The judge gave no verdict on: {fork}", fork=fork, options=labels)
    if judgement.course is Course.PARK:
        why = f"This cannot be undone, and the charter does not settle it: {fork}"
        return Held(State.PARKED, why, fork=fork, options=labels)
    ruling = judgement.ruling
    invented = ruling.clause.strip() and not judgement.clause
    decision = Decision(
        number=0,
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
    await run.ledger.enact(Kind.DECIDED, item, decision=decision)
    return decisions[fork]


async def log_own_decision(run: Run, item: Item, own: OwnDecision) -> None:
    earlier = run.history.items[item.key].decisions.get(own.fork)
    if earlier is None or earlier.decision != own.decision:
        decision = unjudged(item, "worker", own.fork, own.decision, own.why)
        await run.ledger.enact(Kind.DECIDED, item, decision=decision)
