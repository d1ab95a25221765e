"""The owner's guidance, from their command to the journal, whether or not a drive is running."""

from dataclasses import replace

import anyio

from leopold_driver.brief import Brief, Item, Plan
from leopold_driver.driver.control.owner_messages import Told, send
from leopold_driver.driver.control.rulings import checked
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.guidance import fork_of, guidance_for
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.inbox import Message
from leopold_driver.driver.journal.records import Decided
from leopold_driver.driver.plan.decisions import unjudged
from leopold_driver.driver.plan.schedule import item_states
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.text import one_line, printable


def tell(brief: Brief, folder: StateFolder, item: Item | None, text: str) -> Told:
    message = Message("tell", item.key if item else "", printable(checked(text)))

    async def log() -> Told:
        # Only a step that a crash left half-done would touch the workspace, which another brief may be using.
        workspace = brief.workspace if folder.history().unapplied else None
        with folder.claim(workspace, "tell"):
            return await take_guidance(Ledger(brief, folder), brief.plan, message, by_driver=False)

    return send(folder, message, lambda: anyio.run(log))


def _why_untellable(item: Item | None, plan: Plan, history: History) -> str | None:
    if item is None or item.nested:
        return "That item is no longer in the plan as it was. `leopold status` shows the items."
    if item.human or item.tool:
        return f"Item {item.number} has no worker to tell. Edit it in the plan instead."
    if item.ticked or item_states(plan, history)[item.key] is State.PENDING:
        return f"Item {item.number} is finished. `leopold revise` reopens it with its work kept."
    return None


async def take_guidance(ledger: Ledger, plan: Plan, message: Message, *, by_driver: bool) -> Told:
    history, item, state = ledger.history, None, None
    if message.key:
        item = plan.find(message.key)
        if refusal := _why_untellable(item, plan, history):
            return Told(refusal=refusal)
        state = item_states(plan, history)[message.key]
    # A sender that missed the answer sends the same again.
    for last in guidance_for(history, message.key)[-1:]:
        if (last.decision, history.logged[last.number].key) == (message.text, message.key):
            return Told(last.number, by_driver, state)
    number = ledger.next_decision_number()
    decision = unjudged(number, item, "owner", fork_of(number), message.text, "")
    decision = replace(decision, title=f"Guidance: {one_line(message.text, 70)}")
    await ledger.enact(Decided(decision), item)
    return Told(number, by_driver, state)
