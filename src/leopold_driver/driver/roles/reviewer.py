"""A second pair of eyes on one item's change."""

from leopold_driver.brief import Item
from leopold_driver.driver.endings import Setback
from leopold_driver.driver.journal.findings import bounded
from leopold_driver.driver.journal.records import Found, Reviewed
from leopold_driver.driver.roles.conversation import Conversations
from leopold_driver.driver.roles.replies import Review
from leopold_driver.driver.roles.role import Role
from leopold_driver.driver.workspace.place import Place
from leopold_driver.prompts import render
from leopold_driver.session import Outcome
from leopold_driver.text import one_line

REVIEWER = Role("reviewer", "review_system", Review, tools="reading", reviews=True)


async def review(conversations: Conversations, place: Place, item: Item, prompt: str) -> Setback | None:
    """None only if the reviewer said, in so many words, that it approves."""
    ledger = conversations.ledger
    reply = await conversations.ask(REVIEWER, place, item, prompt, ledger.brief.guardrails.item_timeout)
    verdict = REVIEWER.answer_in(reply)
    if verdict is None:
        why = f"the reviewer gave no verdict ({reply.outcome.replace('_', ' ')})"
        if reply.outcome is Outcome.INVALID_REQUEST:
            why += f": {one_line(reply.detail, 300)}"
        ledger.record(Reviewed(approved=False, findings=(why,)), item)
        return Setback("it was not approved", render("no_verdict"))
    findings = tuple(map(place.for_owner, verdict.findings))
    ledger.record(Reviewed(verdict.approved, findings), item)
    if notes := bounded(map(place.for_owner, verdict.notes or ())):
        ledger.record(Found("reviewer", notes), item)
    if verdict.approved:
        return None
    return Setback("the reviewer did not approve", render("review_findings", findings=verdict.findings))
