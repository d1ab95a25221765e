"""The owner's word: answers to parked items, and overrulings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leopold_driver.brief import Brief, Decision, Item, Plan, read_decisions
from leopold_driver.driver.control.claim import with_ledger
from leopold_driver.driver.control.remote import deliver
from leopold_driver.driver.control.undo import UndoConflict, later_items, undo
from leopold_driver.driver.journal.folder import Busy, StateFolder
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.inbox import Message, unread
from leopold_driver.driver.journal.records import Answered, Decided, ItemReopened
from leopold_driver.driver.plan.decisions import unjudged
from leopold_driver.driver.plan.schedule import item_states
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.errors import UsageError
from leopold_driver.files import replace_file
from leopold_driver.prompts import render
from leopold_driver.text import one_line

MAX_CHARACTERS = 20_000
_RULINGS = "## Rulings"


def checked(text: str) -> str:
    # The commands that are printed for the owner have "…" where their words go.
    if not text.strip().strip(".…") or len(text) > MAX_CHARACTERS:
        raise UsageError(f"Say what you want done, in 1 to {MAX_CHARACTERS:,} characters.")
    return text.strip()


def why_unanswerable(item: Item, plan: Plan, history: History) -> str | None:
    state = item_states(plan, history)[item.key]
    if state in (State.PARKED, State.FAILED) or (item.human and not item.ticked):
        return None
    own = [past.number for past in history.items[item.key].decisions.values() if past.by == "owner"]
    if own:
        return f"Item {item.number} has your answer already, as D{max(own)}. `leopold overrule` changes it."
    return (
        f"Item {item.number} is {state}, and has no question for you. `leopold status` shows those that do."
    )


def answer(brief: Brief, folder: StateFolder, item: Item, text: str) -> bool:
    """Log the owner's answer and reopen the item. True if a running drive took it."""
    if why_not := why_unanswerable(item, brief.plan, folder.history()):
        raise UsageError(why_not)
    if deliver(folder, Message("answer", item.key, checked(text))):
        return True
    try:
        with_ledger(brief, folder, "answer", lambda ledger: take_answers(ledger, brief.plan))
    except Busy as busy:
        raise Busy(f"Your answer is kept for this brief's next drive. {busy}") from None
    return False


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
    old = _decision_named(ledger, name)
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

    def reopening(*, undone: bool) -> ItemReopened:
        feedback = render("overruled", old=old, ruling=ruling, undone=undone)
        return ItemReopened(boxes, decision=ruling, overrules=old.number, feedback=feedback)

    try:
        await undo(ledger, item, reopening(undone=True))
    except (UndoConflict, UsageError) as error:
        await ledger.enact(reopening(undone=False), item)
        return Overruled(ruling, item, isinstance(error, UndoConflict), later)
    return Overruled(ruling, item, False, later)


def _decision_named(ledger: Ledger, name: str) -> Decision:
    known = {past.number: past for past in read_decisions(ledger.brief.decisions_path)}
    known |= {number: logged.decision for number, logged in ledger.history.logged.items()}
    match = re.fullmatch(r"[Dd]?(\d{1,9})", name)
    if match and int(match[1]) in known:
        return known[int(match[1])]
    last = f"The last is D{max(known)}." if known else "None has been logged yet."
    raise UsageError(f"There is no decision {name}. {last}")


def charter_line(question: str, answer: str) -> str:
    return f"- {one_line(question)} → {one_line(answer)}".replace("<!--", "&lt;!--")


def add_to_charter(path: Path, line: str) -> None:
    """Append the line under a heading of its own, keeping every byte and the file's line ends."""
    before = path.read_bytes() if path.exists() else b"# Charter\n"
    end = b"\r\n" if b"\r\n" in before else b"\n"
    headings = re.findall(rb"(?m)^#.*?(?=\s*$)", before)
    lines = [line] if headings[-1:] == [_RULINGS.encode()] else ["", _RULINGS, "", line]
    opening = b"" if before.endswith(b"\n") else end
    replace_file(path, before + opening + b"".join(text.encode() + end for text in lines))
