"""From the history to the report: the latest run, with all of its drives."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime

from leopold_driver.brief import Brief, Decision, Plan
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.trail import Span
from leopold_driver.driver.report.ending import Ending, criteria, ending_of
from leopold_driver.driver.report.findings import findings_of, left_out
from leopold_driver.driver.report.needs import what_needs_owner
from leopold_driver.driver.report.next_steps import next_steps
from leopold_driver.driver.report.receipts import receipts_of
from leopold_driver.driver.report.status import Status, money, status_of
from leopold_driver.driver.report.values import Doubt, Report, Step
from leopold_driver.driver.states import State, StopReason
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


def read_report(brief: Brief, folder: StateFolder) -> Report:
    """The report as of now. It only reads, so it is safe while a drive runs."""
    claimed = folder.is_claimed()
    history = folder.history()
    if history.workspace is None:
        raise UsageError(f"No run has started, so there is no report yet: {brief.command('drive')}")
    status = status_of(brief.plan, history, running=claimed and history.stop_reason is None)
    return derive(brief, folder, brief.plan, status, history)


def derive(brief: Brief, folder: StateFolder, plan: Plan, status: Status, history: History) -> Report:
    drives = [Span(drive.start, drive.end) for drive in history.drives]
    if status.running and drives:
        drives[-1] = Span(drives[-1].start, time.time())
    items = {item.key: state for item, state in zip(plan.items, status.items, strict=True)}
    doubtful = [one for one in history.decisions if history.awaits_review(one)]
    receipts = receipts_of(brief, folder, items, history, status.running)
    begun = {receipt.item for receipt in receipts}
    ending = ending_of(history)
    return Report(
        workspace=brief.workspace,
        status=status,
        headline=_headline(status, ending, len(doubtful), git_outcome(history, running=status.running)),
        facts=tuple(_facts(brief, status, drives, history)),
        next_steps=tuple(next_steps(brief, history)),
        needs=tuple(what_needs_owner(brief, plan, status, history)),
        doubts=tuple(_doubt(brief, decision) for decision in doubtful),
        findings=tuple(findings_of(brief, plan, history)),
        findings_left_out=left_out(history),
        notices=tuple(dict.fromkeys(_notices(history, status))),
        ending=ending,
        receipts=receipts,
        not_begun=tuple(item for item in status.items if item not in begun and item.state is not State.DONE),
        drives=tuple(drives),
    )


def git_outcome(history: History, *, running: bool) -> str:
    """Git is called untouched only if every drive lived to make its last audit."""
    ends = [drive.reason for drive in history.drives]
    parts = []
    if StopReason.BREACH in ends:
        parts.append("git lock breached")
    if history.git_changed:
        parts.append("git changed from outside the run")
    if history.commits:
        where = f"on {history.branch.name}" if history.branch else "by the driver"
        parts.append(f"{counted(history.commits, 'commit')} {where}")
    if not parts and not any(drive.has_git for drive in history.drives):
        return "no git here"
    if ends.count(None) > running:
        parts.append("git not audited when the driver was killed")
    return ", ".join(parts) or ("git untouched so far" if running else "git untouched")


def _headline(status: Status, ending: Ending, doubts: int, git: str) -> str:
    counts = status.counts()
    parts = [
        counted(counts[state], word) if state is State.PARKED else f"{counts[state]} {word}"
        for state, word in _COUNTED_AS.items()
        if counts[state]
    ]
    if ending.unmet:
        parts.insert(0, f"{criteria(len(ending.unmet))} not met")
    if ending.blocking:
        parts.append(f"{counted(len(ending.blocking), 'check')} failing on the final code")
    if doubts:
        parts.append(f"{counted(doubts, 'decision')} to review")
    return f"{', '.join(parts)}; {money(status)}; {git}"


def _facts(
    brief: Brief, status: Status, drives: Sequence[Span], history: History
) -> Iterator[tuple[str, str]]:
    yield ("Under way", "A drive is running.") if status.running else ("Ended", status.detail)
    if drives:
        began, ended = (datetime.fromtimestamp(at).astimezone() for at in (drives[0].start, drives[-1].end))
        driven = duration(sum(drive.end - drive.start for drive in drives))
        span = f"{began:%a %d %b %Y %H:%M} to {ended:%a %H:%M %Z}"
        yield "When", f"{span}; {driven} in {counted(len(drives), 'drive')}"
    yield "Workspace", str(brief.workspace)
    if branch := history.branch:
        yield (
            "Branch",
            f"`{branch.name}`, from {branch.base_branch or 'no branch'} at {branch.base_commit[:7]}",
        )
    for payer in dict.fromkeys(drive.payer for drive in history.drives if drive.payer):
        yield "Paid by", payer
    for lock in dict.fromkeys(drive.lock for drive in history.drives):
        yield "Lock", lock


def _doubt(brief: Brief, decision: Decision) -> Doubt:
    if decision.by == "worker":
        grounds = "The worker decided this itself, without asking."
    elif not decision.clause:
        grounds = "The charter is silent on this."
    else:
        doubt = "The charter is not clear on this" if decision.reversible else "This cannot be undone"
        grounds = f"{doubt}. The judge went by: “{decision.clause}”"
    accept = brief.command("accept", f"D{decision.number}")
    overrule = brief.command("overrule", f"D{decision.number}", '"…"')
    return Doubt(decision, grounds, (Step("Agree with it", accept), Step("Overrule it", overrule)))


def _notices(history: History, status: Status) -> Iterator[str]:
    yield from history.notices
    for drive in history.drives:
        if drive.reason is StopReason.BREACH and drive.detail != status.detail:
            yield f"An earlier drive stopped: {drive.detail}"
