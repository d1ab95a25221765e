"""The owner's word: answers to parked items, and overrulings."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from anyio import to_thread

from leopold_driver.brief import Brief, Decision, Item, Plan, read_decisions
from leopold_driver.driver.control.charter_rules import rule_for, settles_a_fork
from leopold_driver.driver.control.claim import with_ledger
from leopold_driver.driver.control.owner_messages import Told, send
from leopold_driver.driver.control.undo import UndoConflict, later_items, undo
from leopold_driver.driver.journal.folder import Busy, StateFolder
from leopold_driver.driver.journal.guidance import is_guidance
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.inbox import Message, post, unread
from leopold_driver.driver.journal.records import Answered, Decided, ItemReopened, RuleWorded
from leopold_driver.driver.plan.decisions import unjudged
from leopold_driver.driver.plan.schedule import item_states
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.prompts import render

MAX_CHARACTERS = 20_000
_PATCH_BYTES = 60_000


def checked(text: str) -> str:
    # The commands that are printed for the owner have "…" where their words go.
    if not text.strip().strip(".…") or len(text) > MAX_CHARACTERS:
        raise UsageError(f"Say what you want done, in 1 to {MAX_CHARACTERS:,} characters.")
    return text.strip()


def why_unanswerable(item: Item, plan: Plan, history: History) -> str | None:
    state = item_states(plan, history)[item.key]
    if state in (State.PARKED, State.FAILED) or (item.human and not item.ticked):
        return None
    decisions = history.items[item.key].decisions.values()
    own = [past.number for past in decisions if past.by == "owner" and not is_guidance(past)]
    if own:
        return f"Item {item.number} has your answer already, as D{max(own)}. `leopold overrule` changes it."
    return (
        f"Item {item.number} is {state}, and has no question for you. `leopold status` shows those that do."
    )


def answer(brief: Brief, folder: StateFolder, item: Item, text: str) -> bool:
    """Log the owner's answer and reopen the item. True if a running drive took it."""
    if why_not := why_unanswerable(item, brief.plan, folder.history()):
        raise UsageError(why_not)
    message = Message("answer", item.key, checked(text))

    def between_drives() -> Told:
        post(folder, message)
        try:
            with_ledger(brief, folder, "answer", lambda ledger: take_answers(ledger, brief.plan))
        except Busy as busy:
            raise Busy(f"Your answer is kept for this brief's next drive. {busy}") from None
        return Told()

    return send(folder, message, between_drives).by_driver


async def take_answer(ledger: Ledger, plan: Plan, message: Message) -> None:
    history = ledger.history
    if message.id in history.messages:
        return
    item = plan.find(message.key)
    if item is None or item.nested or why_unanswerable(item, plan, history):
        ledger.notice(f"An answer came for an item that no longer waits for one: {message.text}", item)
        return
    progress = history.items[item.key]
    fork = progress.fork or (item.text if item.human else f"The item failed: {progress.why}")
    decision = unjudged(
        ledger.next_decision_number(), item, "owner", fork, message.text, "The owner's answer."
    )
    boxes = (item.key, *item.inner) if item.human else ()
    await ledger.enact(Answered(decision, message.id, boxes), item)


async def take_answers(ledger: Ledger, plan: Plan) -> None:
    """Those that wait in the inbox. Only while no agent is at work, since its scripts might write there."""
    async with ledger.reading_inbox:
        for path, message in unread(ledger.folder):
            if message.kind == "answer":
                await take_answer(ledger, plan, message)
                path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Overruled:
    ruling: Decision
    item: Item | None
    conflict: bool
    # Items that were finished after the old decision, and so may rest on it.
    later: Sequence[Item]


async def overrule(ledger: Ledger, name: str, text: str) -> Overruled:
    history, plan = ledger.history, ledger.brief.plan
    old = decision_named(ledger.brief, history, name)
    logged = history.logged.get(old.number)
    item = plan.find(logged.key) if logged else None
    item = item or next((item for item in plan.items if old.item.partition(". ")[2] == item.text), None)
    why = f"Overrules D{old.number}."
    ruling = unjudged(ledger.next_decision_number(), item, "owner", old.fork or old.title, checked(text), why)
    ruling = replace(ruling, title=f"Overrules D{old.number}: {old.title}", item=ruling.item or old.item)
    if item is None:
        await ledger.enact(Decided(ruling, overrules=old.number))
        return Overruled(ruling, None, False, ())
    starts = [landing.order for landing in history.landings_of(item.key)]
    starts.append(logged.landings_before if logged else len(history.landings))
    later = later_items(plan, history.landings[min(starts) :], item)
    boxes = (item.key, *item.inner)
    patch = await to_thread.run_sync(_old_patch, ledger, item)

    def reopening(*, undone: bool) -> ItemReopened:
        feedback = render("overruled", old=old, ruling=ruling, undone=undone, patch=patch)
        return ItemReopened(boxes, decision=ruling, overrules=old.number, feedback=feedback)

    try:
        await undo(ledger, item, reopening(undone=True))
    except (UndoConflict, UsageError) as error:
        await ledger.enact(reopening(undone=False), item)
        return Overruled(ruling, item, isinstance(error, UndoConflict), later)
    return Overruled(ruling, item, False, later)


def _old_patch(ledger: Ledger, item: Item) -> str:
    """The work that an overruling takes out or discards, oldest first."""
    history = ledger.history
    works = [landing.work for landing in history.landings_of(item.key)]
    if aside := history.aside.get(item.key):
        works.append(aside.work)
    # If an earlier overruling has taken it out, no worker has had it since.
    if not works and history.items[item.key].reopened_with:
        own = [landing for landing in history.landings if landing.key == item.key]
        works = [landing.work for landing in own if landing.first == own[-1].first]
    try:
        diffs = [ledger.snapshots.diff(one.base, one.tree, limit=_PATCH_BYTES // len(works)) for one in works]
    except LeopoldError:
        # Its snapshots are gone, which must not keep the ruling from being logged.
        return ""
    return "".join(diffs)


def rule_to_offer(history: History, ruling: Decision) -> str | None:
    if not settles_a_fork(ruling):
        return None
    return rule_for(ruling.fork, history.logged[ruling.number].kind_of_fork, ruling.decision)


def rules_replaced_by(history: History, ruling: Decision) -> list[str]:
    """The lines that were made of the owner's earlier rulings on the same fork."""
    earlier = [number for number in history.rules if history.logged[number].decision.fork == ruling.fork]
    return [history.rules[number] for number in earlier]


def keep_rule(brief: Brief, folder: StateFolder, ruling: Decision, line: str) -> None:
    """So that the next brief starts from the same words."""

    async def record(ledger: Ledger) -> None:
        ledger.record(RuleWorded(ruling.number, line))

    # A drive may have begun while the owner thought it over.
    with suppress(Busy):
        with_ledger(brief, folder, "overrule", record)


def decision_named(brief: Brief, history: History, name: str) -> Decision:
    known = {past.number: past for past in read_decisions(brief.decisions_path)}
    known |= {number: logged.decision for number, logged in history.logged.items()}
    match = re.fullmatch(r"[Dd]?(\d{1,9})", name)
    if match and int(match[1]) in known:
        return known[int(match[1])]
    last = f"The last is D{max(known)}." if known else "None has been logged yet."
    raise UsageError(f"There is no decision {name}. {last}")
