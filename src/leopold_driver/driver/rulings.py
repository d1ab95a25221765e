"""The owner's word: answers to parked items, and overrulings."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from leopold_driver.brief import Decision, Item, Plan, read_decisions
from leopold_driver.driver.events import Kind
from leopold_driver.driver.history import History
from leopold_driver.driver.inbox import Message, unread
from leopold_driver.driver.ledger import Ledger, unjudged
from leopold_driver.driver.schedule import item_states
from leopold_driver.driver.states import State
from leopold_driver.driver.undo import UndoConflict, later_landings, reopen, undo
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
    decision = unjudged(item, "owner", fork, message.text, "The owner's answer.")
    outcome = {"state": State.DONE, "tick": [item.key, *item.inner]} if item.human else {"state": State.OPEN}
    await ledger.enact(Kind.DECIDED, item, decision=decision, message_id=message.id, **outcome)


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
    later: tuple[Item, ...]


async def overrule(ledger: Ledger, name: str, text: str) -> Overruled:
    history, plan = ledger.history, ledger.brief.plan
    old = _decision_named(ledger, name)
    item = plan.find(history.decided_for.get(old.number, "")) or next(
        (item for item in plan.items if old.item.partition(". ")[2] == item.text), None
    )
    ruling = unjudged(item, "owner", old.fork or old.title, checked(text), f"Overrules D{old.number}.")
    ruling = replace(ruling, title=f"Overrules D{old.number}: {old.title}", item=ruling.item or old.item)
    if item is None:
        await ledger.enact(Kind.DECIDED, decision=ruling, overrules=old.number)
        return Overruled(history.decisions[-1], None, False, ())
    since = history.landings[history.landings_before.get(old.number, len(history.landings)) :]
    keys = {
        other.key
        for other in (*since, *later_landings(history, history.landings_of(item.key)))
        if not other.undone
    }
    later = tuple(other for other in plan.items if other.key in keys - {item.key})

    def fields(*, undone: bool) -> dict[str, object]:
        feedback = render("overruled", old=old, ruling=ruling, undone=undone)
        return {"decision": ruling, "overrules": old.number, "feedback": feedback}

    try:
        await undo(ledger, item, **fields(undone=True))
    except (UndoConflict, UsageError) as error:
        await reopen(ledger, item, undone=[], **fields(undone=False))
        return Overruled(history.decisions[-1], item, isinstance(error, UndoConflict), later)
    return Overruled(history.decisions[-1], item, False, later)


def _decision_named(ledger: Ledger, name: str) -> Decision:
    known = {
        past.number: past
        for past in (*read_decisions(ledger.brief.decisions_path), *ledger.history.decisions)
    }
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
