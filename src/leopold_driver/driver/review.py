"""A second pair of eyes on one item's change."""

from collections.abc import Sequence

from leopold_driver.brief import Item
from leopold_driver.driver.briefing import review_prompt
from leopold_driver.driver.conversation import converse
from leopold_driver.driver.endings import Check, Claim, Setback
from leopold_driver.driver.events import Kind
from leopold_driver.driver.goalposts import Flag
from leopold_driver.driver.progress import Work
from leopold_driver.driver.replies import Review
from leopold_driver.driver.run import Run
from leopold_driver.gate import ReadOnly
from leopold_driver.prompts import render
from leopold_driver.session import SessionOptions


async def review(
    run: Run, item: Item, claim: Claim, work: Work, checks: Sequence[Check], flags: Sequence[Flag]
) -> Setback | None:
    """None only if the reviewer said, in so many words, that it approves."""
    guardrails = run.brief.guardrails
    options = SessionOptions(
        cwd=run.brief.workspace,
        policy=ReadOnly(),
        model=guardrails.review_model or guardrails.model,
        system_prompt=render("review_system"),
        tools=("Read", "Grep", "Glob"),
        project_context=False,
        reply_type=Review,
        max_turns=guardrails.max_turns,
    )
    prompt = await review_prompt(run, item, claim, work, checks, flags)
    async with converse(run, "reviewer", item, options) as conversation:
        reply = await conversation.ask(prompt, guardrails.item_timeout)
    if not isinstance(reply.data, Review):
        why = f"the reviewer gave no verdict ({reply.outcome.replace('_', ' ')})"
        run.ledger.record(Kind.REVIEWED, item, approved=False, findings=[why])
        return Setback(why, render("no_verdict"))
    verdict = reply.data
    run.ledger.record(Kind.REVIEWED, item, approved=verdict.approved, findings=verdict.findings)
    if verdict.approved:
        return None
    why = ": ".join(["the reviewer did not approve", *verdict.findings[:1]])
    return Setback(why, render("review_findings", findings=verdict.findings))
