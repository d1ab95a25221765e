"""From the journal to the report: the latest run, with all of its drives."""

import shlex
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from leopold_driver.brief import Brief, Decision, Plan
from leopold_driver.driver.events import Event, Kind
from leopold_driver.driver.folder import StateFolder
from leopold_driver.driver.history import History
from leopold_driver.driver.journal import read_journal
from leopold_driver.driver.report.receipts import receipts_of
from leopold_driver.driver.report.trail import follow
from leopold_driver.driver.report.values import Doubt, Need, Report, Span, Step
from leopold_driver.driver.states import State, StopReason
from leopold_driver.driver.status import ItemStatus, Status, command_for, money, status_of
from leopold_driver.errors import UsageError
from leopold_driver.text import counted, duration

_COUNTED_AS = {
    State.VERIFIED: "verified",
    State.UNVERIFIED: "ticked unverified",
    State.DONE: "done",
    State.RUNNING: "running",
    State.PENDING: "pending",
    State.FAILED: "failed",
    State.PARKED: "question",
    State.WAITING: "waiting",
    State.OPEN: "open",
}


def read_report(brief: Brief) -> Report:
    """The report as of now. It only reads, so it is safe while a drive runs."""
    folder = StateFolder(brief.plan_path)
    claimed = folder.is_claimed()
    events = read_journal(folder.journal)
    history = History.of(events)
    if history.workspace is None:
        raise UsageError(f"No run has started, so there is no report yet: {command_for(brief, 'drive')}")
    status = status_of(brief.plan, history, running=claimed and history.stop_reason is None)
    return derive(brief, brief.plan, status, history, events)


def derive(brief: Brief, plan: Plan, status: Status, history: History, events: Sequence[Event]) -> Report:
    start = max((at for at, event in enumerate(events) if event.kind == Kind.RUN_STARTED), default=0)
    events = events[start:]
    trails, drives = follow(events, time.time() if status.running else None)
    items = {item.key: state for item, state in zip(plan.items, status.items, strict=True)}
    decisions = [Decision(**event.data["decision"]) for event in events if "decision" in event.data]
    doubts = [_doubt(brief, one) for one in decisions if one.review and one.number not in history.overruled]
    receipts = receipts_of(brief, items, trails, history, decisions, status.running)
    begun = {receipt.item for receipt in receipts}
    git = git_outcome(events, running=status.running)
    return Report(
        workspace=brief.workspace,
        status=status,
        headline=_headline(status, len(doubts), git),
        facts=tuple(_facts(brief, status, drives, events)),
        needs=tuple(_needs(brief, plan, status, history)),
        doubts=tuple(doubts),
        notices=tuple(dict.fromkeys(_notices(events, status))),
        receipts=receipts,
        not_begun=tuple(item for item in status.items if item not in begun and item.state is not State.DONE),
        drives=tuple(drives),
    )


def git_outcome(events: Sequence[Event], *, running: bool) -> str:
    """Git is called untouched only if every drive lived to make its last audit."""
    starts = [event.data["has_git"] for event in events if event.kind == Kind.DRIVE_STARTED]
    ends = [event.data["reason"] for event in events if event.kind == Kind.DRIVE_ENDED]

    parts = []
    if StopReason.BREACH in ends:
        parts.append("git lock breached")
    if any("git_changed" in event.data for event in events):
        parts.append("git changed from outside the run")
    if commits := sum("made_commit" in event.data for event in events):
        parts.append(f"{counted(commits, 'commit')} by the driver")
    if not parts and not any(starts):
        return "no git here"
    if len(starts) - running > len(ends):
        parts.append("git not audited when the driver was killed")
    return ", ".join(parts) or ("git untouched so far" if running else "git untouched")


def _headline(status: Status, doubts: int, git: str) -> str:
    counts = Counter(item.state for item in status.items)
    parts = [
        counted(counts[state], word) if state is State.PARKED else f"{counts[state]} {word}"
        for state, word in _COUNTED_AS.items()
        if counts[state]
    ]
    if doubts:
        parts.append(f"{counted(doubts, 'decision')} to review")
    return f"{', '.join(parts)}; {money(status)}; {git}"


def _facts(
    brief: Brief, status: Status, drives: Sequence[Span], events: Sequence[Event]
) -> Iterator[tuple[str, str]]:
    yield ("Under way", "A drive is running.") if status.running else ("Ended", status.detail)
    if drives:
        began, ended = (datetime.fromtimestamp(at).astimezone() for at in (drives[0].start, drives[-1].end))
        driven = duration(sum(drive.end - drive.start for drive in drives))
        span = f"{began:%a %d %b %Y %H:%M} to {ended:%a %H:%M %Z}"
        yield "When", f"{span}; {driven} in {counted(len(drives), 'drive')}"
    yield "Workspace", str(brief.workspace)
    for lock in dict.fromkeys(event.data["lock"] for event in events if event.kind == Kind.DRIVE_STARTED):
        yield "Lock", lock


def _needs(brief: Brief, plan: Plan, status: Status, history: History) -> Iterator[Need]:
    drive = command_for(brief, "drive")
    stuck = [
        _item_need(brief, state, human=item.human, has_work=item.key in history.aside)
        for item, state in zip(plan.items, status.items, strict=True)
        if state.state in (State.PARKED, State.FAILED, State.PENDING)
    ]
    match status.stop_reason:
        case None:
            pass
        case StopReason.FINISHED | StopReason.NEEDS_OWNER:
            if ready := sum(item.state is State.OPEN for item in status.items):
                yield Need("Ready to go on", f"{counted(ready, 'item')} can start.", (Step("Go on", drive),))
        case reason:
            steps = [Step("Go on", f"{drive} --budget-usd …" if reason is StopReason.BUDGET else drive)]
            if brief.stop_path.exists():
                steps.insert(0, Step("Clear the kill switch", f"rm {shlex.quote(str(brief.stop_path))}"))
            yield Need(f"The run stopped early ({reason})", status.detail, tuple(steps))
    yield from stuck


def _item_need(brief: Brief, item: ItemStatus, *, human: bool, has_work: bool) -> Need:
    answer, drive = command_for(brief, "answer", item.number, '"…"'), command_for(brief, "drive")
    look = [Step("See its set-aside work", command_for(brief, "diff", item.number))] if has_work else []
    if item.state is State.FAILED:
        title = "failed"
        steps = [*look, Step("Give the next worker a hint", answer), Step("Try it again", drive)]
    elif item.state is State.PENDING:
        title, steps = "is pending", [Step("Make that pass, then", drive)]
    elif human:
        title, steps = "is yours", [Step("When it is done, tick it", answer)]
    else:
        title, steps = "has a question", [Step("Answer it", answer), *look]
    return Need(f"Item {item.number} {title}: {item.text}", item.why, tuple(steps), item)


def _doubt(brief: Brief, decision: Decision) -> Doubt:
    if decision.by == "worker":
        grounds = "The worker decided this itself, without asking."
    elif not decision.clause:
        grounds = "The charter is silent on this."
    else:
        doubt = "The charter is not clear on this" if decision.reversible else "This cannot be undone"
        grounds = f"{doubt}. The judge went by: “{decision.clause}”"
    overrule = command_for(brief, "overrule", f"D{decision.number}", '"…"')
    return Doubt(decision, grounds, Step("Overrule it", overrule))


def _notices(events: Sequence[Event], status: Status) -> Iterator[str]:
    for event in events:
        data = event.data
        if event.kind in (Kind.NOTICE, Kind.BOXES_REOPENED):
            yield ("" if event.item is None else f"Item {event.item}: ") + data["message"]
        elif event.kind == Kind.BASELINE and not data["passed"]:
            yield f"`{data['command']}` was already failing before the first item ({data['result']})."
        elif data.get("reason") == StopReason.BREACH and data["detail"] != status.detail:
            yield f"An earlier drive stopped: {data['detail']}"
