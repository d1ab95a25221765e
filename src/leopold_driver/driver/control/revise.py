"""Reopening a finished item with its work kept."""

from leopold_driver.brief import Item, Plan
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.inbox import Message
from leopold_driver.driver.journal.records import ItemRevised
from leopold_driver.driver.plan.decisions import unjudged
from leopold_driver.driver.plan.schedule import item_states
from leopold_driver.driver.states import TICKED, State
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.errors import UsageError
from leopold_driver.prompts import render


def require_revisable(item: Item, plan: Plan, history: History) -> None:
    if item.human or item.tool:
        raise UsageError(f"Item {item.number} has no worker to revise it. Add an item for the change.")
    if history.workspace is None:
        raise UsageError(f"No run has started. Reword item {item.number} in the plan, and clear its box.")
    state = item_states(plan, history)[item.key]
    if state in (*TICKED, State.PENDING):
        return
    if state in (State.PARKED, State.FAILED):
        raise UsageError(f"Item {item.number} is {state}. `leopold answer` gives its next worker your words.")
    progress = history.items[item.key]
    if state is State.RUNNING or not (progress.revisions or progress.broken):
        raise UsageError(f"Item {item.number} is not finished. `leopold tell` gives its worker your words.")


async def take_revision(ledger: Ledger, plan: Plan, message: Message) -> None:
    history = ledger.history
    item = plan.find(message.key)
    if item is None or item.nested:
        raise UsageError("Its item is no longer in the plan.")
    require_revisable(item, plan, history)
    # Each has a fork of its own, since a later decision on the same fork would replace it.
    earlier = [one for one in history.logged.values() if one.key == item.key]
    count = sum(one.decision.is_revision for one in earlier) + 1
    fork = f'Revision {count} of "{item.text}": what should change?'
    decision = unjudged(ledger.next_decision_number(), item, "owner", fork, message.text, "")
    feedback = render("revised", revisions=(*history.items[item.key].revisions, message.text))
    await ledger.enact(ItemRevised(decision, message.id, (item.key, *item.inner), feedback), item)
