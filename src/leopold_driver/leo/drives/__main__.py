"""The errands' far end, which runs with the drive's XDG_STATE_HOME."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from leopold_driver.driver import remote
from leopold_driver.driver.events import Event, Kind
from leopold_driver.driver.folder import StateFolder, state_root
from leopold_driver.driver.inbox import unread
from leopold_driver.driver.journal import read_journal
from leopold_driver.driver.states import State
from leopold_driver.driver.status import command_for, load_as_driven, read_status, tally
from leopold_driver.errors import LeopoldError
from leopold_driver.leo.drives.errands import MOST_ENDED
from leopold_driver.leo.drives.wording import literal
from leopold_driver.locks import lock_folder_of
from leopold_driver.text import fenced, one_line

_MOST_ITEMS = 5


def answer(plan: str, time: float, key: str, text: str) -> str:
    folder = StateFolder(Path(plan))
    # Of two presses at once, the second must see what the first did.
    with lock_folder_of(folder.journal):
        # The inbox is read first: an answer leaves it only once it is in the journal.
        waiting = [message for _, message in unread(folder) if message.key == key]
        if why_not := _why_stale(read_journal(folder.journal), key, time):
            return literal(why_not)
        if waiting:
            return literal(f"Your answer waits for the driver already: {one_line(waiting[0].text, 300)}")
        brief = load_as_driven(Path(plan))
        if (item := brief.plan.find(key)) is None:
            return "That item is no longer in the plan as it was, so nothing was changed."
        # Any answer ticks such an item, and "not yet" is an easy thing to reply.
        if item.human and not re.match(r"\s*done\b(?!\s*\?)", text, re.IGNORECASE):
            return "Not ticked. When you have done it, press Done, or start your reply with “done”."
        taken = remote.answer(brief, item, text)
    outcome = "is ticked" if item.human else f"has your answer: {one_line(text, 300)}"
    said = literal(f"{brief.workspace.name}: item {item.number} {outcome}")
    if taken:
        return f"{said}\n\nThe running drive took it."
    return f"{said}\n\nNo drive is running. To go on, type:\n\n{fenced(command_for(brief, 'drive'))}"


def _why_stale(events: Sequence[Event], key: str, time: float) -> str | None:
    """Why the question that was asked at that time is no longer the one to answer."""
    own = [event for event in events if event.data.get("key") == key or event.kind == Kind.RUN_STARTED]
    asked = [at for at, event in enumerate(own) if (event.kind, event.time) == (Kind.ITEM_SET_ASIDE, time)]
    if not asked:
        return "That question's run is no longer on this machine, so nothing was changed."
    for event in own[asked[-1] + 1 :]:
        if event.kind == Kind.DECIDED:
            return f"That question was answered already: {one_line(event.data['decision']['decision'], 300)}"
        if event.kind in (Kind.RUN_STARTED, Kind.ITEM_STARTED) or "state" in event.data:
            return "That question is out of date, so nothing was changed. /drives shows what is open."
    return None


def stop(plan: str, time: float) -> str:
    path = Path(plan)
    if _began(read_journal(StateFolder(path).journal)) != time or not remote.stop(path, after_item=False):
        return "That drive had ended already, so nothing was stopped. /drives shows what runs now."
    again = command_for(load_as_driven(path), "drive")
    return f"Stopped, with all work kept. To go on, type:\n\n{fenced(again)}"


def list_runs() -> list[dict[str, Any]]:
    """Each running drive, and the latest that have ended. One whose plan is gone is left out."""
    running: list[dict[str, Any]] = []
    ended: list[dict[str, Any]] = []
    changed = {journal: journal.stat().st_mtime for journal in state_root().glob("briefs/*/journal.jsonl")}
    for journal in sorted(changed, key=changed.__getitem__, reverse=True):
        try:
            events = read_journal(journal)
        except (LeopoldError, OSError) as error:
            run = {"name": "A run", "text": str(error), "running": False}
            ended.append(run | {"changed": changed[journal]})
            continue
        start = next((event.data for event in reversed(events) if event.kind == Kind.RUN_STARTED), {})
        if "plan" not in start:
            continue
        plan = Path(start["plan"])
        is_running = StateFolder(plan).is_claimed() and not _has_ended(events)
        if is_running or (len(ended) < MOST_ENDED and plan.exists()):
            run = {"name": Path(start["workspace"]).name, "plan": str(plan), "text": _standing(plan)}
            when = {"running": is_running, "began": _began(events), "changed": changed[journal]}
            (running if is_running else ended).append(run | when)
    return running + ended


def _standing(plan: Path) -> str:
    try:
        status = read_status(load_as_driven(plan))
    except (LeopoldError, OSError) as error:
        return str(error)
    state = "running" if status.running else (status.stop_reason or "not running").replace("_", " ")
    notable = [item for item in status.items if item.state in (State.RUNNING, State.PARKED, State.FAILED)]
    items = [f"Item {item.number}, {item.state}: {one_line(item.text, 80)}" for item in notable[:_MOST_ITEMS]]
    return "\n".join([f"{state}; {tally(status)}", str(plan), *items])


def _began(events: Sequence[Event]) -> float:
    return next((event.time for event in reversed(events) if event.kind == Kind.DRIVE_STARTED), 0.0)


def _has_ended(events: Sequence[Event]) -> bool:
    kinds = [event.kind for event in events if event.kind in (Kind.DRIVE_STARTED, Kind.DRIVE_ENDED)]
    return kinds[-1:] != [Kind.DRIVE_STARTED]


_ERRANDS: dict[str, Callable[..., object]] = {"answer": answer, "stop": stop, "list": list_runs}

if __name__ == "__main__":
    try:
        print(json.dumps(_ERRANDS[sys.argv[1]](**json.load(sys.stdin))))
    except (LeopoldError, OSError) as error:
        sys.exit(one_line(str(error)))
