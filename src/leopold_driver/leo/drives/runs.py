"""Answering, stopping and listing drives, from their state folders. Each call blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.driver.control import remote, rulings
from leopold_driver.driver.journal.file import read_journal
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.inbox import unread
from leopold_driver.driver.report.status import load_as_driven, read_status, tally
from leopold_driver.driver.states import State
from leopold_driver.errors import LeopoldError, explain
from leopold_driver.leo.drives.subjects import Subject, root_in
from leopold_driver.leo.drives.wording import literal
from leopold_driver.locks import lock_folder_of
from leopold_driver.text import fenced, one_line

MOST_ENDED = 8
_MOST_ITEMS = 5


@dataclass(frozen=True)
class Listed:
    name: str
    text: str
    changed: float
    # The drive to stop, if one is running.
    running: Subject | None = None
    # None if its journal cannot be read.
    folder: StateFolder | None = None


def answer(question: Subject, text: str) -> str:
    key = question.key or ""
    folder = StateFolder(Path(question.plan), root_in(question.state_home))
    # Of two presses at once, the second must see what the first did.
    with lock_folder_of(folder.journal):
        # The inbox is read first: an answer leaves it only once it is in the journal.
        waiting = [message for _, message in unread(folder) if message.key == key]
        if why_not := _why_stale(folder.history(), key, question.time):
            return literal(why_not)
        if waiting:
            return literal(f"Your answer waits for the driver already: {one_line(waiting[0].text, 300)}")
        brief, folder = load_as_driven(folder.plan_path, folder.root)
        item = brief.plan.find(key)
        if item is None:
            return "That item is no longer in the plan as it was, so nothing was changed."
        # Any answer ticks such an item, and "not yet" is an easy thing to reply.
        if item.human and not re.match(r"\s*done\b(?!\s*\?)", text, re.IGNORECASE):
            return "Not ticked. When you have done it, press Done, or start your reply with “done”."
        taken = rulings.answer(brief, folder, item, text)
    outcome = "is ticked" if item.human else f"has your answer: {one_line(text, 300)}"
    said = literal(f"{brief.workspace.name}: item {item.number} {outcome}")
    if taken:
        return f"{said}\n\nThe running drive took it."
    return f"{said}\n\nNo drive is running. To go on, type:\n\n{fenced(brief.command('drive'))}"


def _why_stale(history: History, key: str, asked_at: float) -> str | None:
    """Why the question that was asked at that time is no longer the one to answer."""
    if history.workspace is None:
        return "That question's run is no longer on this machine, so nothing was changed."
    if asked_at in history.answers:
        return f"That question was answered already: {one_line(history.answers[asked_at], 300)}"
    progress = history.items[key]
    if progress.held_at != asked_at or progress.state is not State.PARKED:
        return "That question is out of date, so nothing was changed. /drives shows what is open."
    return None


def stop(drive: Subject) -> str:
    folder = StateFolder(Path(drive.plan), root_in(drive.state_home))
    is_latest = [past.start for past in folder.history().drives[-1:]] == [drive.time]
    if not is_latest or not remote.stop(folder, after_item=False):
        return "That drive had ended already, so nothing was stopped. /drives shows what runs now."
    brief, _ = load_as_driven(folder.plan_path, folder.root)
    return f"Stopped, with all work kept. To go on, type:\n\n{fenced(brief.command('drive'))}"


def list_runs(state_home: str) -> list[Listed]:
    """Each running drive, and the latest that have ended. One whose plan is gone is left out."""
    root = root_in(state_home)
    running: list[Listed] = []
    ended: list[Listed] = []
    changed = {journal: journal.stat().st_mtime for journal in root.glob("briefs/*/journal.jsonl")}
    for journal in sorted(changed, key=changed.__getitem__, reverse=True):
        try:
            history = fold(read_journal(journal))
        except (LeopoldError, OSError) as error:
            ended.append(Listed("A run", explain(error), changed[journal]))
            continue
        plan, workspace = history.plan_path, history.workspace
        if plan is None or workspace is None:
            continue
        folder = StateFolder(plan, root)
        if history.drives and history.stop_reason is None and folder.is_claimed():
            drive = Subject(state_home, str(plan), history.drives[-1].start)
            running.append(Listed(workspace.name, _standing(plan, root), changed[journal], drive, folder))
        elif len(ended) < MOST_ENDED and plan.exists():
            ended.append(Listed(workspace.name, _standing(plan, root), changed[journal], None, folder))
    return running + ended


def _standing(plan: Path, root: Path) -> str:
    try:
        status = read_status(*load_as_driven(plan, root))
    except (LeopoldError, OSError) as error:
        return explain(error)
    state = "running" if status.running else (status.stop_reason or "not running").replace("_", " ")
    notable = [item for item in status.items if item.state in (State.RUNNING, State.PARKED, State.FAILED)]
    items = [f"Item {item.number}, {item.state}: {one_line(item.text, 80)}" for item in notable[:_MOST_ITEMS]]
    return "\n".join([f"{state}; {tally(status)}", str(plan), *items])
